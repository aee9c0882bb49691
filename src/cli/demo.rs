//! `nightcrew demo`: an ordinary unattended run, on a sample project and with a scripted model.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::job::JobArgs;
use super::{Failure, Invocation, Outcome, run};
use crate::settings::{Environment, Layer, Settings};
use crate::store::Checkout;
use crate::workspace::Containment;

static DEMO: Dir = include_dir!("$CARGO_MANIFEST_DIR/demo");

const GOAL: &str = "Add a `top` command that lists categories by spending and a `months` command that sums each \
                    month, separate thousands in all amounts, and document the commands";

#[derive(clap::Args)]
pub struct Args {
    /// An empty or new folder for the sample project and the reports [default: a temporary one, which is kept]
    dir: Option<PathBuf>,

    #[command(flatten)]
    job: JobArgs,
}

impl Args {
    pub async fn run(mut self, invocation: &Invocation) -> Outcome {
        // Only the flag spends money: a key or a model in the environment does not.
        let flags = Settings::resolve(self.job.settings.layer()?, Layer::default())?;
        let dir = unpack(self.dir.as_deref())?;
        let project = dir.join("tally");
        Checkout::found(&project, &invocation.environment, "Start tally").await?;

        let output = invocation.output;
        output.note(format_args!("The sample project is {}.", project.display()));
        let environment = if flags.model.is_some() {
            invocation.environment.clone()
        } else {
            output.note(
                "The model's replies are scripted. The rest is real: the worktrees, the commands, the merges and the \
                 tests. Add --model PROVIDER/NAME to use a real model.\n",
            );
            scripted(&invocation.environment, &dir, Containment::probe(&flags).is_ok())
        };

        let page = self.job.out.get_or_insert_with(|| dir.join("out")).join("report.html");
        let inside = Invocation { environment, directory: project.clone(), output };
        let outcome = run::Args::unattended(GOAL, self.job).run(&inside).await?;
        output.note(format_args!(
            "\nThe full report: {}\nThe change:      git -C {} status",
            page.display(),
            project.display()
        ));
        Ok(outcome)
    }
}

/// Gives the folder's real path.
fn unpack(dir: Option<&Path>) -> Result<PathBuf, Failure> {
    if let Some(dir) = dir.filter(|dir| fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some())) {
        return Err(Failure::usage(format!("{} is not empty; name a new folder, or none", dir.display())));
    }
    let write = || -> io::Result<_> {
        let dir = match dir {
            Some(dir) => fs::create_dir_all(dir).map(|()| dir.to_owned())?,
            None => tempfile::Builder::new().prefix("nightcrew-demo-").tempdir()?.keep(),
        };
        DEMO.extract(&dir)?;
        dir.canonicalize()
    };
    write().map_err(|error| {
        Failure::could_not_run(format!("cannot write the sample project ({error}); name another folder"))
    })
}

/// The script fits one course of events, so the user's own settings stay out of it. Its commands are ours,
/// so it may run where there is no sandbox.
fn scripted(environment: &Environment, dir: &Path, sandbox: bool) -> Environment {
    let (model, config) = (format!("script/{}", dir.join("replies.yml").display()), dir.join("config"));
    let ours = [
        ("NIGHTCREW_MODEL", model.as_str()),
        ("NIGHTCREW_SANDBOX", if sandbox { "on" } else { "off" }),
        ("XDG_CONFIG_HOME", &config.to_string_lossy()),
    ];
    environment.vars().filter(|(name, _)| !name.starts_with("NIGHTCREW_")).chain(ours).collect()
}
