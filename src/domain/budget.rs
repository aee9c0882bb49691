//! Whether a model call may be sent. Its worst-case cost is reserved first, so the caps hold.

use super::money::Usd;
use super::session::Agent;
use super::state::State;

/// The worst-case cost of one call, with the usual output cap and with the smallest useful one.
#[derive(Clone, Copy, Debug)]
pub struct CostRange {
    pub wanted: Usd,
    pub least: Usd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Between `least` and `wanted`.
    Granted(Usd),
    /// Other calls in flight hold the money, and will most likely give some back.
    Wait,
    TaskSpent,
    MissionSpent,
}

pub fn answer(state: &State, agent: &Agent, ask: CostRange) -> Answer {
    let left = |cap: Option<Usd>, spent| cap.map_or(Usd::MAX, |cap| cap.saturating_sub(spent));
    let for_task = match agent {
        Agent::Task(_) => left(state.options.task_budget, state.cost_of(agent)),
        _ => Usd::MAX,
    };
    let for_mission = left(state.options.budget, state.spent);
    let amount = ask.wanted.min(for_task).min(for_mission);

    if for_task < ask.least {
        Answer::TaskSpent
    } else if for_mission < ask.least {
        Answer::MissionSpent
    } else if amount > for_mission.saturating_sub(state.reserved) {
        Answer::Wait
    } else {
        Answer::Granted(amount)
    }
}
