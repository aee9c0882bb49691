//! `nightcrew resume`

use std::path::PathBuf;

use super::interrupts::Interrupts;
use super::job::{self, JobArgs, Which};
use super::{Failure, Invocation, Outcome, adopt};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,

    /// Go on from what --out wrote to DIR; name the folders of all shards to join them
    #[arg(long, value_name = "DIR", num_args = 1..)]
    from: Vec<PathBuf>,

    #[command(flatten)]
    job: JobArgs,
}

impl Args {
    /// A mission that has already ended is only reported, so a script may always resume.
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let (given, interrupts) = (invocation.given(&self.job.settings)?, Interrupts::listen()?);
        let (resume_sources, held) = adopt::resume_sources(invocation, &self.from).await?;
        let id = match (self.which.id.clone(), held) {
            (Some(id), Some(held)) if id != held => {
                return Err(Failure::usage(format!(
                    "--from holds mission {held}, not {id}; leave the id out"
                )));
            }
            (Some(id), _) | (None, Some(id)) => id,
            (None, None) => self.which.find(invocation)?.id,
        };
        let adopted = adopt::resume(invocation, &id, resume_sources, given, |_| {});
        let mission = interrupts.in_time("fetching the mission", adopted).await?;
        job::carry_out(invocation, &mission, &interrupts, self.job.out.as_deref()).await
    }
}
