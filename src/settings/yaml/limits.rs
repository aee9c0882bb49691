//! Refuses a small text that would take the parser minutes or gigabytes.
//!
//! `serde_yaml` limits how often aliases are followed but not what each one copies, and it limits depth only
//! after a scan whose time is the square of the depth. Another parser cannot do the counting: it would stop at
//! any syntax that only `serde_yaml` accepts, and miss what follows.

use std::cell::Cell;
use std::fmt;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use super::Error;

const MAX_OPEN_BRACKETS: usize = 1_000;
const MAX_EXPANDED: usize = 32 << 20;
/// About what a value takes in memory, beside its text.
const VALUE_BYTES: usize = 64;

pub fn check(text: &str) -> Result<(), Error> {
    let mut open = 0_usize;
    for (number, line) in (1..).zip(text.lines()) {
        for byte in line.bytes() {
            open = (open + usize::from(b"[{".contains(&byte))).saturating_sub(b"]}".contains(&byte).into());
            if open > MAX_OPEN_BRACKETS {
                let message = format!("more than {MAX_OPEN_BRACKETS} brackets are open at once; close them");
                return Err(Error { line: Some(number), message });
            }
        }
    }
    if text.contains('&') && text.contains('*') {
        let size = Cell::new(0);
        // Any other fault ends the real parse at the same place, and is reported from there.
        if SizeCounter(&size).deserialize(serde_yaml::Deserializer::from_str(text)).is_err()
            && size.get() > MAX_EXPANDED
        {
            let message = format!("its aliases expand to more than {} MiB; use fewer", MAX_EXPANDED >> 20);
            return Err(Error { line: None, message });
        }
    }
    Ok(())
}

/// Adds up the size of a document without keeping it, and fails once that passes the limit.
#[derive(Clone, Copy)]
struct SizeCounter<'a>(&'a Cell<usize>);

impl SizeCounter<'_> {
    fn add<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.0.set(self.0.get() + bytes);
        if self.0.get() > MAX_EXPANDED { Err(E::custom("too large")) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for SizeCounter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.add(VALUE_BYTES)?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! ignore_scalars {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E: de::Error>(self $(, _: $type)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for SizeCounter<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    ignore_scalars!(visit_unit(), visit_none(), visit_bool(bool), visit_f64(f64));
    ignore_scalars!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.add(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}
