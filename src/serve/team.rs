//! Answers the tools with the use cases that the commands call. Only a mission itself runs in a child process.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::request::{MAX_WAIT_SECONDS, Request};
use crate::app::mission::manage;
use crate::app::{App, Error, Result};
use crate::domain::spec::MissionId;
use crate::domain::state::State;
use crate::mission::{Approval, Folder};
use crate::process::Command;
use crate::report::{self, Layout, summary};

const POLL: Duration = Duration::from_millis(50);
/// In the mission's folder: what its latest detached process printed.
const LOG: &str = "mcp.log";

/// The missions of one working copy.
pub struct Team {
    /// Calls take turns, because a process loses a mission's lock when it asks whether that mission is running.
    app: Mutex<App>,
    state_dir: PathBuf,
}

impl Team {
    pub fn new(app: App) -> Result<Self> {
        Ok(Self { state_dir: app.environment.state_dir()?, app: Mutex::new(app) })
    }

    /// Every answer is the mission's `result.json`, with `running` beside its fields.
    pub async fn answer(&self, request: Request) -> Result<Value> {
        if let Request::Status { id, wait: Some(wait) } = &request {
            let deadline = Instant::now() + Duration::from_secs(MAX_WAIT_SECONDS.min(*wait));
            while Instant::now() < deadline
                && self.app.lock().await.find_mission(id.as_ref())?.is_running()?
            {
                sleep(POLL).await;
            }
        }
        let app = &*self.app.lock().await;
        let id = match request {
            Request::Start { goal, mission, budget, unattended } => {
                let id = MissionId::generate();
                let mut arguments = vec!["run".to_owned(), format!("--id={id}")];
                arguments.extend(option("mission", mission).chain(option("budget", budget)));
                arguments.extend(unattended.unwrap_or_default().then(|| "--unattended".to_owned()));
                arguments.extend(["--".to_owned()].into_iter().chain(goal));
                self.detach(app, &arguments, || app.find_mission(Some(&id)).ok()).await?;
                Some(id)
            }
            Request::Resume { id, budget, task_budget } => {
                let folder = stopped(app, id)?;
                let mut arguments = vec!["resume".to_owned(), folder.id.to_string()];
                arguments.extend(option("budget", budget).chain(option("task-budget", task_budget)));
                let length = || fs::metadata(folder.record().events()).map(|file| file.len()).ok();
                let before = length();
                if !folder.record().load()?.1.has_ended() {
                    self.detach(app, &arguments, || (length() != before).then(|| folder.clone())).await?;
                }
                Some(folder.id)
            }
            Request::Status { id, .. } => id,
            Request::Result { id } => {
                let folder = stopped(app, id)?;
                let mut result = result(manage::status(app, Some(&folder.id), false).await?);
                result["report"] = report::markdown(&folder.record().load()?.1, &Layout::default()).into();
                return Ok(result);
            }
            Request::Approve { id } => {
                let (state, _) =
                    manage::approve(app, Some(&stopped(app, id)?.id), Approval::Apply, &[]).await?;
                return Ok(result((state, false)));
            }
            Request::Cancel { id } => {
                let id = app.find_mission(id.as_ref())?.id;
                manage::cancel(app, Some(&id)).await?;
                Some(id)
            }
        };
        manage::status(app, id.as_ref(), false).await.map(result)
    }

    /// Starts a process that outlives this one, and waits until it has `opened` a mission or has failed to.
    async fn detach(
        &self,
        app: &App,
        arguments: &[String],
        opened: impl Fn() -> Option<Folder>,
    ) -> Result<()> {
        let failed = |error| Error::could_not_run(format!("cannot run nightcrew: {error}"));
        let log = fs::create_dir_all(&self.state_dir).and_then(|()| NamedTempFile::new_in(&self.state_dir));
        let (log, program) = (log.map_err(failed)?, std::env::current_exe().map_err(failed)?);
        let command = Command::new(program).envs(app.environment.vars()).args(arguments);
        let mut child = command.detach(log.reopen().map_err(failed)?).map_err(Error::could_not_run)?;
        loop {
            let has_exited = child.try_wait().map_err(failed)?.is_some();
            if let Some(folder) = opened() {
                return log.persist(folder.path().join(LOG)).map(drop).map_err(|it| failed(it.error));
            }
            if has_exited {
                return Err(Error::could_not_run(fs::read_to_string(&log).map_err(failed)?));
            }
            sleep(POLL).await;
        }
    }
}

fn stopped(app: &App, id: Option<MissionId>) -> Result<Folder> {
    let folder = app.find_mission(id.as_ref())?;
    if folder.is_running()? {
        return Err(Error::usage(format!(
            "mission {} is still running; follow it with team_status",
            folder.id
        )));
    }
    Ok(folder)
}

fn result((state, running): (State, bool)) -> Value {
    let mut result = summary(&state);
    result["running"] = running.into();
    result
}

/// With `=`, so that a value is never taken for a flag.
fn option(name: &str, value: Option<impl ToString>) -> impl Iterator<Item = String> {
    value.map(|value| format!("--{name}={}", value.to_string())).into_iter()
}
