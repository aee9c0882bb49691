//! The demo: an ordinary unattended run, on a sample project and with a scripted model.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::start::{self, Request};
use super::{RunOptions, RunResult};
use crate::app::{App, Error, Result, flag_layer};
use crate::domain::spec::{Delivery, MissionId, Scope};
use crate::settings::{Environment, Layer, Settings};
use crate::store::Checkout;

static DEMO: Dir = include_dir!("$CARGO_MANIFEST_DIR/demo");

const GOAL: &str = "Add a `top` command that lists categories by spending and a `months` command that sums each \
                    month, separate thousands in all amounts, and document the commands";

/// Returns the run's result, the sample project's folder and the folder of the reports.
pub async fn run(
    app: &App,
    dir: Option<&Path>,
    options: RunOptions<'_>,
) -> Result<(RunResult, PathBuf, PathBuf)> {
    // Only the flag spends money: a key or a model in the environment does not.
    let flags = Settings::resolve(flag_layer(options.flags)?, Layer::default())?;
    let dir = unpack(dir)?;
    let project = dir.join("tally");
    Checkout::init(&project, &app.environment, "Start tally").await?;

    app.note(format_args!("The sample project is {}.", project.display()));
    let environment = if flags.model.is_some() {
        app.environment.clone()
    } else {
        app.note(
                "The model's replies are scripted. The rest is real: the worktrees, the commands, the merges and the \
                 tests. Add --model PROVIDER/NAME to use a real model.\n",
            );
        scripted(&app.environment, &dir, crate::process::sandbox::probe().is_ok())
    };

    let out = options.out.map_or_else(|| dir.join("out"), Path::to_owned);
    let request = Request {
        id: MissionId::generate(),
        goal: Some(GOAL.into()),
        mission_file: None,
        delivery: Delivery::Unattended,
        skills: Vec::new(),
        scope: Scope::Whole,
    };
    let inside = App { environment, directory: project.clone(), ..app.clone() };
    Ok((start::run(&inside, request, RunOptions { out: Some(&out), ..options }).await?, project, out))
}

/// Gives the folder's real path.
fn unpack(dir: Option<&Path>) -> Result<PathBuf> {
    if let Some(dir) = dir.filter(|dir| fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some())) {
        return Err(Error::usage(format!("{} is not empty; name a new folder, or none", dir.display())));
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
        Error::could_not_run(format!("cannot write the sample project ({error}); name another folder"))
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
