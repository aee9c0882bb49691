//! How a plan is divided among several CI jobs. Each computes its own share, with the same result.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::graph::{Graph, TaskId};
use super::money::Usd;

const MOST_SHARDS: usize = 256;

/// Job `K` of `N`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[display("{number}/{count}")]
pub struct Shard {
    number: usize,
    count: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a shard; write K/N with K from 1 to N and N at most {MOST_SHARDS}, such as 2/4")]
pub struct NotAShard(String);

impl Shard {
    /// All the shards of the same division.
    pub fn all(self) -> impl Iterator<Item = Self> {
        (1..=self.count).map(move |number| Self { number, ..self })
    }

    /// A name that is safe for a file or a ref.
    pub fn slug(self) -> String {
        format!("shard-{}-of-{}", self.number, self.count)
    }

    /// Whole parts of the graph, assigned from the largest down, each to the shard that has the fewest tasks.
    pub fn tasks(self, graph: &Graph) -> Vec<TaskId> {
        let mut parts = parts(graph);
        parts.sort_by_key(|part| Reverse(part.len()));
        let mut shares = vec![Vec::new(); self.count];
        for part in parts {
            shares
                .iter_mut()
                .min_by_key(|share| share.len())
                .into_iter()
                .for_each(|share| share.extend_from_slice(&part));
        }
        shares.swap_remove(self.number - 1)
    }

    /// Its part of the money `left`, by number of tasks. A quarter is set aside for the last job.
    pub fn budget(self, graph: &Graph, left: Usd) -> Usd {
        let for_each_task = left.nanos() / 4 * 3 / graph.tasks().len() as u64;
        Usd::from_nanos(for_each_task * self.tasks(graph).len() as u64)
    }
}

/// Each task that needs nothing, with those that descend from it alone. A task that joins parts is in none.
fn parts(graph: &Graph) -> Vec<Vec<TaskId>> {
    let roots = || graph.tasks().iter().filter(|task| task.needs.is_empty());
    let mut origins: BTreeMap<&TaskId, usize> = BTreeMap::new();
    for task in roots().flat_map(|root| graph.dependants(&root.id)) {
        *origins.entry(&task.id).or_default() += 1;
    }
    let part = |root| {
        let below = graph.dependants(root).map(|task| &task.id).filter(|id| origins.get(id) == Some(&1));
        [root].into_iter().chain(below).cloned().collect()
    };
    roots().map(|root| part(&root.id)).collect()
}

impl FromStr for Shard {
    type Err = NotAShard;

    fn from_str(text: &str) -> Result<Self, NotAShard> {
        let numbers =
            text.split_once('/').and_then(|(k, n)| k.trim().parse().ok().zip(n.trim().parse().ok()));
        match numbers {
            Some((number @ 1.., count @ ..=MOST_SHARDS)) if number <= count => Ok(Self { number, count }),
            _ => Err(NotAShard(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = NotAShard;

    fn try_from(text: String) -> Result<Self, NotAShard> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    /// Task `tN` needs the tasks numbered in item N.
    fn graph(needs: &[Vec<usize>]) -> Graph {
        let name = |number: usize| format!("t{number}");
        let task = |(number, needs): (usize, &Vec<usize>)| json!({"id": name(number), "run": "true", "needs": needs.iter().map(|&need| name(need)).collect::<Vec<_>>()});
        serde_json::from_value(needs.iter().enumerate().map(task).collect()).unwrap()
    }

    #[test]
    fn a_chain_stays_together_and_a_task_that_joins_parts_waits() {
        let graph = graph(&[vec![], vec![], vec![1], vec![], vec![0, 2], vec![4]]);
        let shares: Vec<_> = "1/2".parse::<Shard>().unwrap().all().map(|shard| shard.tasks(&graph)).collect();
        assert_eq!(json!(shares), json!([["t1", "t2"], ["t0", "t3"]]));
    }

    #[test]
    fn only_k_of_n_is_a_shard() {
        for text in ["0/4", "5/4", "1/0", "1", "a/b", "1/257", "-1/2", "1/2/3", ""] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, ..crate::text::testing::seeded() })]

        #[test]
        fn shards_share_no_task_wait_for_no_other_and_keep_within_the_budget(
            picks in prop::collection::vec(prop::collection::vec(any::<prop::sample::Index>(), 0..3), 1..20),
            count in 1..6usize,
            left: u64,
        ) {
            let earlier = |(number, picks): (usize, &Vec<prop::sample::Index>)| {
                picks.iter().filter(|_| number > 0).map(|pick| pick.index(number)).collect()
            };
            let graph = graph(&picks.iter().enumerate().map(earlier).collect::<Vec<_>>());
            let (mut dealt, mut money) = (Vec::new(), 0);
            for shard in format!("1/{count}").parse::<Shard>().unwrap().all() {
                let hand = shard.tasks(&graph);
                for id in &hand {
                    prop_assert!(!dealt.contains(id));
                    prop_assert!(graph.task(id).unwrap().needs.iter().all(|need| hand.contains(need)));
                    dealt.push(id.clone());
                }
                money += shard.budget(&graph, Usd::from_nanos(left)).nanos();
            }
            prop_assert!(money <= left);
        }
    }
}
