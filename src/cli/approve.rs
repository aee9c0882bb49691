//! `nightcrew approve`

use super::job::{self, Which};
use super::{Exit, Failure, Invocation, Outcome, SettingFlags};
use crate::domain::state::{Phase, State};
use crate::report::Summary;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    settings: SettingFlags,
}

impl Args {
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let (given, folder) = (invocation.given(&self.settings)?, self.which.find(invocation)?);
        let (id, lock) = (folder.id.clone(), folder.lock().await?);
        let (_, before) = folder.record().load()?;
        if let Some(reason) = nothing_to_approve(&before) {
            return Err(Failure::usage(format!("mission {id} {reason}")));
        }
        if before.phase() == Phase::WithProblems {
            invocation
                .output
                .warn(format_args!("mission {id} ended with problems; `nightcrew status` names them"));
        }

        let mission = job::take_up(invocation, folder, lock, given).await?;
        job::watch(invocation, &mission);
        let refusal = mission.approve().await?;
        mission.recorder.dismiss_observers();
        mission.clean_up()?;
        if let Some(refusal) = refusal {
            return Err(Failure::new(Exit::WithProblems, refusal.message));
        }
        let done = match (before.changed_nothing(), before.applied.is_some()) {
            (true, _) => "changed nothing",
            (false, true) => "was already applied",
            (false, false) => "is applied to the working copy, uncommitted",
        };
        invocation.output.print(&Summary::of(&mission.state()), format_args!("Mission {id} {done}."))?;
        Ok(Exit::Success)
    }
}

fn nothing_to_approve(state: &State) -> Option<&'static str> {
    match state.phase() {
        _ if state.spec.is_review() => Some("is a review, which has no result to apply"),
        _ if state.discarded => Some("was discarded; run it again"),
        Phase::Finished | Phase::WithProblems => None,
        Phase::Cancelled => Some("was cancelled; run it again"),
        _ => Some("has not ended; go on with `nightcrew resume`"),
    }
}
