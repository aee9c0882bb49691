//! `nightcrew work`

use std::path::PathBuf;

use super::interrupts::Interrupts;
use super::job::{self, JobArgs};
use super::{Failure, Invocation, Outcome, adopt};
use crate::domain::money::Usd;
use crate::domain::shard::Shard;
use crate::domain::spec::Scope;
use crate::mission::{ResumeSources, RunConfig};

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.required(true)))]
pub struct Args {
    /// The --out folder of the job that stopped after the plan
    #[arg(long, value_name = "DIR")]
    from: PathBuf,

    /// Which share of the tasks to do, counted from 1
    #[arg(long, value_name = "K/N")]
    shard: Shard,

    #[command(flatten)]
    job: JobArgs,
}

impl Args {
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let (given, interrupts) = (invocation.given(&self.job.settings)?, Interrupts::listen()?);
        let (resume_sources, id) =
            adopt::resume_sources(invocation, std::slice::from_ref(&self.from)).await?;
        let (_, planned) = crate::journal::Record::at(&self.from).load()?;
        let is_planned = planned.plan.is_some() || planned.solo.is_some() || planned.has_ended();
        let Some(id) = id.filter(|_| is_planned && planned.shard.is_none()) else {
            return Err(Failure::usage(format!(
                "{} holds no plan to share out; name the --out folder of a job that ran with `--stop-after plan` and exited 0",
                self.from.display()
            )));
        };
        let take_share = |run_config: &mut RunConfig| {
            let graph = planned.plan.as_ref().map(|plan| &plan.tasks);
            run_config.scope = Scope::Tasks(graph.map(|graph| self.shard.tasks(graph)).unwrap_or_default());
            if let Some(graph) = graph.filter(|_| run_config.settings.budget != Usd::ZERO) {
                let share =
                    self.shard.budget(graph, run_config.settings.budget.saturating_sub(planned.spent));
                // A budget of nothing would mean no limit.
                run_config.settings.budget = (planned.spent + share).max(Usd::from_nanos(1));
            }
        };
        let adopted = adopt::resume(
            invocation,
            &id,
            ResumeSources { shard: Some(self.shard), ..resume_sources },
            given,
            take_share,
        );
        let mission = interrupts.in_time("fetching the mission", adopted).await?;
        let outcome = job::carry_out(invocation, &mission, &interrupts, self.job.out.as_deref()).await;
        // The record and the commits stay, since a bundle may have been withheld.
        outcome.and_then(|exit| Ok(mission.folder.tidy().map(|()| exit)?))
    }
}
