//! Carries out the tools by running this same program, so that they do exactly what its commands do.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::request::{MAX_WAIT_SECONDS, Request};
use crate::domain::spec::MissionId;
use crate::journal;
use crate::mission::{self, Folder};
use crate::process::{self, Capture, Command};
use crate::report::{self, Layout};
use crate::settings::Environment;

const POLL: Duration = Duration::from_millis(50);
/// In the mission's folder: what its latest detached process printed.
const LOG: &str = "mcp.log";

/// The missions of one working copy.
pub struct Team {
    environment: Environment,
    /// The working copy's root.
    root: PathBuf,
    /// nightcrew's state folder.
    state: PathBuf,
    /// A new mission is known by its being new, so one starts at a time.
    launching: Mutex<()>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("wrong arguments: {0}")]
    Arguments(#[from] serde_json::Error),
    #[error("mission {0} is still running; follow it with team_status")]
    Running(MissionId),
    /// What a command said when it failed.
    #[error("{0}")]
    Command(String),
    #[error("cannot run nightcrew: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Process(#[from] process::Error),
    #[error(transparent)]
    Mission(#[from] mission::Error),
    #[error(transparent)]
    Journal(#[from] journal::Error),
}

impl Team {
    pub fn new(environment: Environment, root: PathBuf, state: PathBuf) -> Self {
        Self { environment, root, state, launching: Mutex::new(()) }
    }

    /// Every answer is the mission's `result.json`, with `running` beside its fields.
    pub(super) async fn answer(&self, request: Request) -> Result<Value, Error> {
        match request {
            Request::Start { goal, mission, budget, unattended } => {
                let mut arguments = vec!["run".to_owned()];
                arguments.extend(option("mission", mission).chain(option("budget", budget)));
                arguments.extend(unattended.unwrap_or_default().then(|| "--unattended".to_owned()));
                arguments.extend(["--".to_owned()].into_iter().chain(goal));
                self.ask("status", &self.start(&arguments).await?).await
            }
            Request::Resume { id, budget, task_budget } => {
                let folder = self.stopped(id)?;
                let options = option("budget", budget).chain(option("task-budget", task_budget));
                self.resume(&folder, options).await?;
                self.ask("status", &folder).await
            }
            Request::Status { id, wait } => {
                let folder = self.find(id)?;
                let deadline = Instant::now() + Duration::from_secs(wait.unwrap_or(0).min(MAX_WAIT_SECONDS));
                while Instant::now() < deadline && folder.is_running()? {
                    sleep(POLL).await;
                }
                self.ask("status", &folder).await
            }
            Request::Result { id } => {
                let folder = self.stopped(id)?;
                let mut result = self.ask("status", &folder).await?;
                result["report"] = report::markdown(&folder.record().load()?.1, &Layout::default()).into();
                Ok(result)
            }
            Request::Approve { id } => self.ask("approve", &self.stopped(id)?).await,
            Request::Cancel { id } => self.ask("cancel", &self.find(id)?).await,
        }
    }

    async fn start(&self, arguments: &[String]) -> Result<Folder, Error> {
        let _turn = self.launching.lock().await;
        let all = || Folder::all(&self.state, &self.root).into_iter();
        let before: Vec<_> = all().map(|folder| folder.id).collect();
        self.launch(arguments, || all().find(|folder| !before.contains(&folder.id))).await
    }

    async fn resume(&self, folder: &Folder, options: impl Iterator<Item = String>) -> Result<(), Error> {
        if folder.record().load()?.1.has_ended() {
            return Ok(());
        }
        let arguments: Vec<_> =
            ["resume".to_owned(), folder.id.to_string()].into_iter().chain(options).collect();
        let length = || fs::metadata(folder.record().events()).map(|file| file.len()).ok();
        let before = length();
        self.launch(&arguments, || (length() != before).then(|| folder.clone())).await.map(drop)
    }

    /// Starts a process that outlives this one, and waits until it has `taken_up` a mission or has failed to.
    async fn launch(
        &self,
        arguments: &[String],
        taken_up: impl Fn() -> Option<Folder>,
    ) -> Result<Folder, Error> {
        fs::create_dir_all(&self.state)?;
        let log = NamedTempFile::new_in(&self.state)?;
        let mut child = self.command()?.args(arguments).detach(log.reopen()?)?;
        loop {
            let has_exited = child.try_wait()?.is_some();
            if let Some(folder) = taken_up() {
                log.persist(folder.path().join(LOG)).map_err(io::Error::from)?;
                return Ok(folder);
            }
            if has_exited {
                return Err(Error::Command(fs::read_to_string(&log)?));
            }
            sleep(POLL).await;
        }
    }

    async fn ask(&self, verb: &str, folder: &Folder) -> Result<Value, Error> {
        // Asked first, so that `false` never stands beside a state from before the stop.
        let was_running = verb == "status" && folder.is_running()?;
        let output =
            self.command()?.args([verb, folder.id.as_str(), "--json"]).capture(Capture::Whole).run().await?;
        match serde_json::from_slice(&output.stdout) {
            Ok(Value::Object(mut result)) if output.success() => {
                result.insert("running".to_owned(), json!(was_running));
                Ok(result.into())
            }
            _ => Err(Error::Command(output.stderr_text().into_owned())),
        }
    }

    fn command(&self) -> io::Result<Command> {
        Ok(Command::new(std::env::current_exe()?).envs(self.environment.vars()))
    }

    fn find(&self, id: Option<MissionId>) -> Result<Folder, Error> {
        Ok(Folder::find(&self.state, &self.root, id.as_ref())?)
    }

    fn stopped(&self, id: Option<MissionId>) -> Result<Folder, Error> {
        let folder = self.find(id)?;
        if folder.is_running()? { Err(Error::Running(folder.id)) } else { Ok(folder) }
    }
}

/// With `=`, so that a value is never taken for a flag.
fn option(name: &str, value: Option<impl ToString>) -> impl Iterator<Item = String> {
    value.map(|value| format!("--{name}={}", value.to_string())).into_iter()
}
