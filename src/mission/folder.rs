//! Where a mission lives on this machine, and which process has it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use rustix::fs::FlockOperation;
use serde::{Deserialize, Serialize};

use super::{Error, Result};
use crate::domain::event::Millis;
use crate::domain::spec::MissionId;
use crate::files::At;
use crate::journal::{self, Record};
use crate::settings::Layer;
use crate::{files, process};

const REGISTRATION: &str = "home.json";
const LOCK: &str = "lock";
const CANCEL: &str = "cancel";
const HOLDERS: &str = "holders";
const ENDED: &str = "ended";
const RESERVED_SPACE: &str = "ballast";
const RESERVED_SPACE_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Folder {
    pub id: MissionId,
    state_dir: PathBuf,
    path: PathBuf,
}

/// The right to write the mission. The kernel takes it back when the process ends, however it ends.
pub struct Lock {
    _file: File,
}

/// What ties a mission to this machine. It never enters a checkpoint.
#[derive(Serialize, Deserialize)]
struct Registration {
    checkout: PathBuf,
    opened: Millis,
    /// The operator's settings, so that a resume need not repeat them.
    operator: Layer,
}

impl Folder {
    /// `state` is nightcrew's state folder. The mission's own need not exist yet.
    pub fn new(state: &Path, id: MissionId) -> Self {
        Self { path: state.join("missions").join(id.as_str()), state_dir: state.to_owned(), id }
    }

    /// The mission `id` of the checkout at `root`, or else its latest.
    pub fn find(state: &Path, root: &Path, id: Option<&MissionId>) -> Result<Self> {
        let mut all = Self::all(state, root);
        match id {
            Some(id) => all
                .into_iter()
                .find(|folder| folder.id == *id)
                .ok_or_else(|| Error::UnknownMission(id.clone())),
            None => all.pop().ok_or(Error::NoMission),
        }
    }

    /// The missions of the checkout at `root`, by when they were last opened.
    pub fn all(state: &Path, root: &Path) -> Vec<Self> {
        let names = fs::read_dir(state.join("missions")).into_iter().flatten().flatten();
        let folders =
            names.filter_map(|entry| Some(Self::new(state, entry.file_name().to_str()?.parse().ok()?)));
        let mut ours: Vec<_> = folders
            .filter_map(|folder| {
                Some((folder.registration().ok().filter(|found| found.checkout == root)?.opened, folder))
            })
            .collect();
        ours.sort_by_key(|(opened, _)| *opened);
        ours.into_iter().map(|(_, folder)| folder).collect()
    }

    /// The checkout's other missions.
    pub(super) fn siblings(&self, root: &Path) -> impl Iterator<Item = Self> {
        Self::all(&self.state_dir, root).into_iter().filter(|other| other.id != self.id)
    }

    pub(super) fn state_dir(&self) -> &Path {
        &self.state_dir
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn record(&self) -> Record {
        Record::at(self.path.join("record"))
    }

    pub fn repository(&self) -> PathBuf {
        self.path.join("repo.git")
    }

    pub(super) fn trusted(&self) -> PathBuf {
        self.path.join("trusted")
    }

    pub(super) fn worktrees(&self) -> PathBuf {
        self.path.join("worktrees")
    }

    pub(super) fn environments(&self) -> PathBuf {
        self.path.join("envs")
    }

    pub(super) fn processes(&self) -> PathBuf {
        self.path.join("processes")
    }

    pub fn operator_settings(&self) -> Result<Layer> {
        Ok(self.registration().map(|found| found.operator).at(&self.path.join(REGISTRATION))?)
    }

    /// Makes this the latest mission of the checkout at `root`. Only then can it be found.
    pub(super) fn register(&self, root: &Path, operator: Layer) -> Result<()> {
        let path = self.path.join(REGISTRATION);
        let registration = Registration { checkout: root.to_owned(), opened: journal::now(), operator };
        let write = || files::replace(&path, &serde_json::to_vec(&registration)?, files::PRIVATE);
        Ok(write().at(&path)?)
    }

    pub async fn lock(&self) -> Result<Lock> {
        // Conversations hold the repository's code, so the folder is the user's alone.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.path).at(&self.path)?;
        // `is_running` in another process holds the lock for a moment.
        for _ in 0..10 {
            if let Some(lock) = self.try_lock()? {
                return Ok(lock);
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Err(Error::Running(self.id.clone()))
    }

    /// Whether another process has the mission. Its holder must not ask: that would release the lock.
    pub fn is_running(&self) -> Result<bool> {
        Ok(self.try_lock()?.is_none())
    }

    /// Ends the commands that outlived a killed run.
    pub fn end_leftovers(&self) -> Result<()> {
        Ok(process::end_leftovers(&self.processes()).map(drop)?)
    }

    pub fn request_cancel(&self) -> Result<()> {
        self.write(CANCEL, &[])
    }

    pub async fn cancel_requested(&self) {
        while !self.path.join(CANCEL).exists() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub(super) fn belongs_to(&self, root: &Path) -> bool {
        self.registration().is_ok_and(|found| found.checkout == root)
    }

    /// Whether a run here has pushed checkpoints.
    pub fn has_pushed(&self) -> bool {
        self.path.join(HOLDERS).exists()
    }

    /// The names under which this folder's runs have claimed the mission, one to a line.
    pub(super) fn holders(&self) -> String {
        fs::read_to_string(self.path.join(HOLDERS)).unwrap_or_default()
    }

    pub(super) fn add_holder(&self, name: &str) -> Result<()> {
        self.write(HOLDERS, format!("{}{name}\n", self.holders()).as_bytes())
    }

    /// Drops unfinished files that belong to a record which is being replaced.
    pub(super) fn clear_worktrees(&self) {
        [self.worktrees(), self.environments()].iter().for_each(|path| remove_path(path));
    }

    /// Sets space aside, so that a full disk still has room to record the pause.
    pub(super) fn reserve_disk_space(&self) -> Result<()> {
        self.write(RESERVED_SPACE, &vec![0; RESERVED_SPACE_BYTES])
    }

    pub(super) fn release_disk_space(&self) {
        remove_path(&self.path.join(RESERVED_SPACE));
    }

    /// Starts the retention period and frees the disk space. Its record and commits stay, for `approve` and `replay`.
    pub fn mark_ended(&self) -> Result<()> {
        let checkouts =
            fs::read_dir(self.worktrees()).into_iter().flatten().flatten().map(|entry| entry.path());
        // Removing a file is mostly waiting for the disk, so all go at once.
        thread::scope(|scope| {
            for path in checkouts.chain([self.environments(), self.trusted()]) {
                scope.spawn(move || remove_path(&path));
            }
        });
        [self.worktrees(), self.path.join(RESERVED_SPACE)].iter().for_each(|path| remove_path(path));
        self.write(ENDED, &[])
    }

    /// Removes the mission if it ended longer ago than `retention`.
    pub(super) fn prune(&self, retention: Duration) {
        let ended = fs::metadata(self.path.join(ENDED)).and_then(|file| file.modified());
        let expired =
            ended.is_ok_and(|at| SystemTime::now().duration_since(at).is_ok_and(|age| age > retention));
        if expired && let Ok(Some(_lock)) = self.try_lock() {
            self.remove();
        }
    }

    pub(super) fn remove(&self) {
        remove_path(&self.path);
    }

    /// A POSIX lock, because a child that outlives a crash does not inherit one.
    fn try_lock(&self) -> Result<Option<Lock>> {
        let path = self.path.join(LOCK);
        let file = File::options().create(true).append(true).open(&path).at(&path)?;
        match rustix::fs::fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(Some(Lock { _file: file })),
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::ACCESS) => Ok(None),
            Err(errno) => Ok(Err(io::Error::from(errno)).at(&path)?),
        }
    }

    fn registration(&self) -> io::Result<Registration> {
        Ok(serde_json::from_slice(&fs::read(self.path.join(REGISTRATION))?)?)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path.join(name);
        Ok(fs::write(&path, bytes).at(&path)?)
    }
}

/// Removes what is no longer needed. Failing to costs only space, so it does not fail the mission.
fn remove_path(path: &Path) {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    if let Err(error) = removed
        && error.kind() != ErrorKind::NotFound
    {
        tracing::warn!(path = %path.display(), %error, "cannot remove");
    }
}
