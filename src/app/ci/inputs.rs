//! The goal or mission file that a workflow gives `ci` and `publish`.

use std::path::{Path, PathBuf};

use crate::app::settings_files::{committed_text, read_mission_file, unreadable};
use crate::app::{Error, Result};
use crate::ci::{CiRevisions, Job, Name, RepoClient};
use crate::files::lexical;
use crate::settings::{Environment, MissionFile};
use crate::store::Checkout;

pub struct Inputs {
    pub goal: Option<String>,
    mission: Option<PathBuf>,
}

impl Inputs {
    pub fn new(goal: Option<String>, mission: Option<PathBuf>, environment: &Environment) -> Self {
        let goal = goal.or_else(|| environment.var("NIGHTCREW_GOAL").map(str::to_owned));
        let mission = mission.or_else(|| environment.var("NIGHTCREW_MISSION").map(PathBuf::from));
        Self { goal: goal.filter(|goal| !goal.trim().is_empty()), mission }
    }

    pub fn is_empty(&self) -> bool {
        self.goal.is_none() && self.mission.is_none()
    }

    /// The name of a mission that no thread asked for.
    pub fn name(&self, file: &MissionFile, job: &Job) -> Name {
        let stem = self.mission.as_deref().and_then(Path::file_stem).map(|stem| stem.to_string_lossy());
        match (file.name.as_deref().or(stem.as_deref()), &self.goal) {
            (Some(name), _) => Name::new(name),
            (None, Some(goal)) => Name::of_goal(goal),
            (None, None) => Name::new(job.title().unwrap_or("mission")),
        }
    }

    /// A pull request's checkout may hold its own version of the file, so there only the trusted commit counts.
    pub fn file(
        &self,
        checkout: &Checkout,
        client: &RepoClient,
        revisions: &CiRevisions,
    ) -> Result<MissionFile> {
        let Some(path) = &self.mission else { return Ok(MissionFile::default()) };
        let absolute = std::path::absolute(path).map_err(|error| unreadable(path, &error))?;
        let within =
            |path: PathBuf| Some(path.strip_prefix(checkout.root()).ok()?.to_string_lossy().into_owned());
        let inside = within(lexical(&absolute)).or_else(|| within(path.canonicalize().ok()?));
        let committed =
            inside.as_ref().map(|inside| committed_text(&client.store, &revisions.trusted, inside));
        match committed.transpose()?.flatten() {
            Some(text) => Ok(MissionFile::parse(&path.to_string_lossy(), &text)?),
            None if inside.is_some() && revisions.pull().is_some() => Err(Error::usage(format!(
                "{} is not on the pull request's base branch, which is where a mission file is read from",
                path.display()
            ))),
            None => read_mission_file(path),
        }
    }
}
