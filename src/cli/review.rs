//! `nightcrew review`

use super::interrupts::Interrupts;
use super::job::{self, JobArgs};
use super::{Failure, Invocation, Outcome, sources};
use crate::domain::Oid;
use crate::domain::spec::MissionId;
use crate::domain::spec::{Assignment, Delivery, Source};
use crate::mission::{NewMission, PendingMission};
use crate::store::Checkout;
use crate::text;

const MESSAGE_BYTES: usize = 16 << 10;
const USUAL_BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

#[derive(clap::Args)]
pub struct Args {
    /// What the change is to be merged into; settings, rules and hooks come from here [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,

    /// The change; uncommitted work is no part of it
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,

    /// Give the reviewer a skill
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,

    #[command(flatten)]
    job: JobArgs,
}

impl Args {
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let given = invocation.given(&self.job.settings)?;
        let checkout = invocation.checkout().await?;
        let head = checkout.resolve(&self.head).await?;
        let trusted = match &self.base {
            Some(revision) => checkout.resolve(revision).await?,
            None => default_branch(&checkout).await?,
        };
        let base = checkout.merge_base(&trusted, &head).await?;

        let interrupts = Interrupts::listen()?;
        let pending = PendingMission::new(
            checkout.clone(),
            &invocation.environment.state_dir()?,
            MissionId::generate(),
        )
        .await?;
        for commit in [&trusted, &base, &head] {
            pending.store.import(&checkout, commit).await?;
        }
        // There is no goal, so the author's own words must say what the change is for.
        let messages = pending.store.messages(&base, &head).await?;
        let context = format!("The change's commit messages:\n{}", text::clip(&messages, MESSAGE_BYTES));
        let assignment = Assignment::Review { head };
        let run_config =
            job::run_config(invocation, given.over(sources::project_layer_at(&pending.store, &trusted)?))?;
        let run_config = job::with_models(run_config, &assignment)?;
        let new_mission = NewMission {
            name: None,
            goal: String::new(),
            context: Some(context),
            assignment,
            base,
            trusted,
            source: Source::WorkingCopy,
            delivery: Delivery::Branch,
            skills: self.skill,
        };
        let mission = pending.start(new_mission, run_config).await?;
        job::carry_out(invocation, &mission, &interrupts, self.job.out.as_deref()).await
    }
}

async fn default_branch(checkout: &Checkout) -> Result<Oid, Failure> {
    for name in USUAL_BASES {
        if let Ok(commit) = checkout.resolve(name).await {
            return Ok(commit);
        }
    }
    Err(Failure::usage("cannot tell which branch the change is for; name it with --base"))
}
