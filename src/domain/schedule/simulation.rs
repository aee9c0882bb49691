//! Plays whole missions against the scheduler and the budget, with random graphs, failures,
//! conflicts, crashes and orders of completion, and checks the invariants after every move.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Step, next};
use crate::domain::budget::{self, Answer, CostRange};
use crate::domain::event::Entry;
use crate::domain::money::Usd;
use crate::domain::session::Agent;
use crate::domain::state::{Progress, State};

const ASK: CostRange = CostRange { wanted: Usd::from_nanos(10), least: Usd::from_nanos(3) };

struct Simulation {
    rng: fastrand::Rng,
    journal: Vec<Entry>,
    state: State,
    running: Vec<Step>,
    held: Vec<Step>,
    commits: u32,
}

impl Simulation {
    fn new(tasks: &Value, parallel: usize, attempts: u32, seed: u64) -> Self {
        let base = format!("{:040}", 0);
        let spec = json!({
            "id": "m", "goal": "", "assignment": {"kind": "tasks", "tasks": tasks}, "base": base, "base_tree": base,
            "trusted": base, "source": "ci", "delivery": "branch", "folder": "", "skills": [], "settings": {},
        });
        let options = json!({
            "model": "m", "budget": 60, "task_budget": 15, "parallel": parallel, "attempts": attempts,
            "gate": "green", "review": true, "scope": "whole",
        });
        let journal: Vec<Entry> = serde_json::from_value(json!([
            {"at": 0, "type": "started", "version": 1, "charter": spec},
            {"at": 0, "type": "opened", "terms": options},
        ]))
        .unwrap();
        let state = State::fold(&journal).unwrap();
        Self {
            rng: fastrand::Rng::with_seed(seed),
            journal,
            state,
            running: vec![],
            held: vec![],
            commits: 0,
        }
    }

    fn record(&mut self, mut event: Value) {
        event["at"] = json!(0);
        let entry = serde_json::from_value(event).unwrap();
        self.state.apply(&entry);
        self.journal.push(entry);
    }

    fn commit(&mut self) -> String {
        self.commits += 1;
        format!("{:040}", self.commits)
    }

    /// A new run, which knows only the journal.
    fn resume(&mut self, more: u64) {
        self.state = State::fold(&self.journal).unwrap();
        let mut options = self.state.options.clone();
        options.budget = options.budget.map(|cap| cap + Usd::from_nanos(more));
        options.task_budget = options.task_budget.map(|cap| cap + Usd::from_nanos(more / 4));
        self.record(json!({"type": "opened", "terms": options}));
        self.running.clear();
        self.held.clear();
    }

    fn start(&mut self, step: Step) {
        if let Step::Work(id) = &step {
            for need in &self.state.task(id).unwrap().needs {
                assert_eq!(self.state.progress[need], Progress::Merged, "{id} started before {need}");
            }
        }
        if let Some(agent) = agent_of(&step) {
            let (session, from) = (self.state.next_session(agent), self.state.head.clone());
            self.record(json!({"type": "began", "session": session, "from": from}));
        }
        self.running.push(step);
    }

    /// Takes one move of `step`, and says whether it goes on.
    fn advance(&mut self, step: &Step) -> bool {
        let (head, commit, lucky) = (self.state.head.clone(), self.commit(), self.rng.u8(..4) > 0);
        let event = match (step, agent_of(step)) {
            (_, Some(agent)) => return self.advance_agent(step, agent, lucky),
            (Step::Merge(task), _) if lucky => json!({"type": "merged", "task": task, "commit": commit}),
            (Step::Merge(task), _) => json!({"type": "conflicted", "task": task, "paths": ["f"]}),
            (Step::Verify, _) => {
                let tests = json!({"outcome": if lucky { "passed" } else { "failed" }, "tree": head});
                json!({"type": "verified", "commit": head, "markers": [], "tests": tests})
            }
            (Step::Measure, _) => json!({"type": "measured", "commit": head, "evidence": {}}),
            (Step::Learn, _) => {
                json!({"type": "kept", "commit": if lucky { json!(head) } else { json!(commit) }})
            }
            _ => {
                assert!(self.state.verified().is_some(), "delivered a tree that was not tested");
                let could_review = self.state.verified().and_then(super::fault).is_none()
                    && !self.state.is_out_of_attempts(&Agent::Reviewer);
                assert!(
                    !(could_review && self.state.has_stale_approval()),
                    "delivered code that was not reviewed"
                );
                json!({"type": "stopped", "state": "finished", "message": ""})
            }
        };
        self.record(event);
        false
    }

    fn advance_agent(&mut self, step: &Step, agent: Agent, lucky: bool) -> bool {
        let session = self.state.next_session(agent);
        let reserved = self.state.sessions[&session].reserved;
        if reserved == Usd::ZERO {
            match budget::answer(&self.state, &session.agent, ASK) {
                Answer::Granted(amount) => {
                    self.record(json!({"type": "reserved", "session": session, "amount": amount}))
                }
                Answer::Wait => assert!(self.state.reserved > Usd::ZERO, "waiting for nobody"),
                Answer::TaskSpent | Answer::MissionSpent => self.held.push(step.clone()),
            }
            return !self.held.contains(step);
        }
        let cost = self.rng.u64(..=reserved.nanos());
        self.record(json!({"type": "settled", "session": session, "cost": cost, "usage": {}}));
        if self.rng.bool() {
            return true;
        }
        let outcome = match (lucky, step) {
            (false, _) => json!({"result": "failed", "cause": "stuck", "reason": ""}),
            (true, Step::Review(_)) => {
                json!({"result": "judged", "verdict": {"approve": true, "summary": ""}, "commit": self.commit()})
            }
            (true, _) => json!({"result": "done", "summary": "", "commit": self.commit()}),
        };
        self.record(json!({"type": "concluded", "session": session, "outcome": outcome}));
        false
    }

    fn check(&self) {
        let (state, options) = (&self.state, &self.state.options);
        assert!(self.running.iter().filter_map(agent_of).count() <= options.parallel);
        assert!(
            self.running.iter().filter(|step| matches!(step, Step::Merge(_) | Step::Resolve(_))).count() <= 1
        );
        assert!(Some(state.spent + state.reserved) <= options.budget);
        for id in state.progress.keys() {
            let agent = Agent::Task(id.clone());
            assert!(
                Some(state.sessions_of(&agent).map(|(_, s)| s.cost + s.reserved).sum())
                    <= options.task_budget
            );
            assert!(state.sessions_of(&agent).count() <= options.attempts as usize);
        }
    }

    fn play(mut self) -> State {
        for _ in 0..20_000 {
            if self.state.has_ended() {
                return self.state;
            }
            next(&self.state, &self.running, &self.held).into_iter().for_each(|step| self.start(step));
            self.check();
            if self.running.is_empty() {
                assert!(!self.held.is_empty(), "stuck with nothing to wait for: {:#?}", self.state.progress);
                self.resume(40);
            } else if self.rng.u8(..40) == 0 {
                self.resume(0);
            } else {
                let step = self.running.swap_remove(self.rng.usize(..self.running.len()));
                if self.advance(&step) {
                    self.running.push(step);
                }
            }
        }
        panic!("the mission never ended");
    }
}

fn agent_of(step: &Step) -> Option<Agent> {
    match step {
        Step::ChooseCommands => Some(Agent::Setup),
        Step::Lead => Some(Agent::Lead),
        Step::Work(id) => Some(Agent::Task(id.clone())),
        Step::Resolve(id) => Some(Agent::Resolver(id.clone())),
        Step::Repair => Some(Agent::Integrator),
        Step::Review(_) => Some(Agent::Reviewer),
        Step::Merge(_) | Step::Verify | Step::Measure | Step::Learn | Step::Deliver => None,
    }
}

/// Each task needs some of those before it.
fn graphs() -> impl Strategy<Value = Value> {
    prop::collection::vec(prop::collection::vec(any::<prop::sample::Index>(), 0..3), 1..14).prop_map(
        |picks| {
            let task = |(i, picks): (usize, &Vec<prop::sample::Index>)| {
                let needs: Vec<_> = picks.iter().take(i).map(|pick| format!("t{}", pick.index(i))).collect();
                json!({"id": format!("t{i}"), "brief": "x", "needs": needs})
            };
            picks.iter().enumerate().map(task).collect()
        },
    )
}

proptest! {
    #![proptest_config(crate::text::testing::seeded())]

    #[test]
    fn every_mission_ends_within_its_limits(tasks in graphs(), parallel in 1..=8_usize, attempts in 1..=3_u32, seed: u64) {
        let state = Simulation::new(&tasks, parallel, attempts, seed).play();
        for (task, progress) in state.tasks() {
            let needs_met = task.needs.iter().all(|need| state.progress[need] == Progress::Merged);
            let tried = matches!(progress, Progress::Merged | Progress::Failed | Progress::Unmergeable { .. });
            prop_assert!(if needs_met { tried } else { *progress == Progress::Skipped }, "{}: {:?}", task.id, progress);
        }
    }
}

#[test]
fn the_longest_remaining_path_starts_first() {
    let tasks = json!([
        {"id": "short", "brief": "x"}, {"id": "long", "brief": "x"}, {"id": "then", "brief": "x", "needs": ["long"]},
    ]);
    let state = Simulation::new(&tasks, 1, 1, 0).state;
    assert_eq!(next(&state, &[], &[]), [Step::Work("long".to_owned().try_into().unwrap())]);
}
