//! What each agent used, over all its attempts.

use std::collections::BTreeMap;

use crate::domain::money::{Usage, Usd};
use crate::domain::session::Agent;
use crate::domain::state::{SessionRecord, State};

/// `Cached` is the share of the prompts' tokens that were read from the provider's cache.
pub const COST_COLUMNS: [&str; 7] =
    ["Agent", "Cost", "Cached", "Tokens in", "Tokens out", "Calls", "Attempts"];

/// A row for each agent that called a model, lead first and reviewer last, and then the total.
pub fn costs(state: &State) -> Vec<[String; 7]> {
    let mut agents: BTreeMap<&Agent, Tally> = BTreeMap::new();
    let mut total = Tally::default();
    for (session, record) in
        state.sessions.iter().filter(|(_, record)| record.calls > 0 || record.cost > Usd::ZERO)
    {
        agents.entry(&session.agent).or_default().add(record);
        total.add(record);
    }
    // It also holds what a lost run may have spent.
    total.cost = state.spent;
    let total = (!agents.is_empty()).then(|| total.row("total".to_owned()));
    agents.iter().map(|(agent, tally)| tally.row(agent.to_string())).chain(total).collect()
}

#[derive(Default)]
struct Tally {
    attempts: u64,
    calls: u64,
    usage: Usage,
    cost: Usd,
}

impl Tally {
    fn add(&mut self, record: &SessionRecord) {
        self.attempts += 1;
        self.calls += u64::from(record.calls);
        self.usage += record.usage;
        self.cost += record.cost;
    }

    fn row(&self, name: String) -> [String; 7] {
        let Self { attempts, calls, usage, cost } = self;
        let cached = match usage.prompt() {
            0 => "–".to_owned(),
            prompt => format!("{:.0}%", usage.cache_read as f64 * 100.0 / prompt as f64),
        };
        let grouped = |number: u64| indicatif::HumanCount(number).to_string();
        let [input, output, calls, attempts] = [usage.prompt(), usage.output, *calls, *attempts].map(grouped);
        [name, cost.to_string(), cached, input, output, calls, attempts]
    }
}
