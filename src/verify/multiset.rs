//! A set that counts, for pairing what a change removed with what it added.

use std::collections::HashMap;
use std::hash::Hash;

use itertools::Itertools;

pub struct Multiset<T>(HashMap<T, usize>);

impl<T: Eq + Hash> Multiset<T> {
    /// Takes one `item` out, and says whether there was one.
    pub fn take(&mut self, item: &T) -> bool {
        self.0.get_mut(item).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    }
}

impl<T: Eq + Hash> FromIterator<T> for Multiset<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().counts())
    }
}
