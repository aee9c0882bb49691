//! Where a mission lives on this machine, and which process has it.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Error, Result, worktree_folder};
use crate::domain::event::Millis;
use crate::domain::spec::MissionId;
use crate::files::{At, Lock};
use crate::journal::{self, Record};
use crate::settings::Layer;
use crate::store::Checkout;
use crate::{files, process};

const REGISTRATION: &str = "home.json";
const LOCK: &str = "lock";
const CANCEL: &str = "cancel";
const HOLDERS: &str = "holders";
const ENDED: &str = "ended";
const WORKTREES: &str = "worktrees";
const RESERVED_SPACE: &str = "ballast";
const RESERVED_SPACE_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Folder {
    pub id: MissionId,
    state_dir: PathBuf,
    path: PathBuf,
}

/// What ties a mission to this machine. It never enters a checkpoint.
#[derive(Serialize, Deserialize)]
struct Registration {
    checkout: PathBuf,
    /// The checkout folder's inode and time of birth, by which it is known once it has been renamed.
    #[serde(default)]
    identity: Option<(u64, SystemTime)>,
    /// The branch that was checked out when the mission began. It is empty for a detached HEAD.
    #[serde(default)]
    branch: Option<String>,
    opened: Millis,
    /// The operator's settings, so that a resume need not repeat them.
    operator: Layer,
}

impl Registration {
    fn is_of(&self, root: &Path) -> bool {
        self.checkout == root || self.identity.is_some() && self.identity == identity(root)
    }
}

fn identity(root: &Path) -> Option<(u64, SystemTime)> {
    let folder = root.metadata().ok()?;
    Some((folder.ino(), folder.created().ok()?))
}

impl Folder {
    /// `state` is nightcrew's state folder. The mission's own need not exist yet.
    pub fn new(state: &Path, id: MissionId) -> Self {
        Self { path: state.join("missions").join(id.as_str()), state_dir: state.to_owned(), id }
    }

    /// The mission `id` of the checkout at `root`, or else its latest.
    pub fn find(state: &Path, root: &Path, id: Option<&MissionId>) -> Result<Self> {
        let Some(id) = id else {
            let stranded = || {
                let all = Self::everywhere(state)
                    .filter(|(found, folder)| !found.checkout.exists() && !folder.path.join(ENDED).exists());
                let (found, folder) = all.max_by_key(|(found, _)| found.opened)?;
                Some(Error::Stranded { id: folder.id, checkout: found.checkout })
            };
            return Self::all(state, root).pop().ok_or_else(|| stranded().unwrap_or(Error::NoMission));
        };
        let folder = Self::new(state, id.clone());
        if folder.belongs_to(root) { Ok(folder) } else { Err(Error::UnknownMission(id.clone())) }
    }

    /// The missions of the checkout at `root`, by when they were last opened.
    pub fn all(state: &Path, root: &Path) -> Vec<Self> {
        let ours = Self::everywhere(state).filter(|(found, _)| found.is_of(root));
        ours.sorted_by_key(|(found, _)| found.opened).map(|(_, folder)| folder).collect()
    }

    fn everywhere(state: &Path) -> impl Iterator<Item = (Registration, Self)> {
        let names = fs::read_dir(state.join("missions")).into_iter().flatten().flatten();
        let folders =
            names.filter_map(|entry| Some(Self::new(state, entry.file_name().to_str()?.parse().ok()?)));
        folders.filter_map(|folder| Some((folder.registration().ok()?, folder)))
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
        worktree_folder::resolve(self.path.join(WORKTREES))
    }

    pub(super) fn create_worktrees(&self, home: Option<&Path>) -> Result<()> {
        let entry = self.path.join(WORKTREES);
        Ok(worktree_folder::create(&entry, home).at(&entry)?)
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
    pub(super) fn register(&self, checkout: &Checkout, operator: Layer) -> Result<()> {
        let path = self.path.join(REGISTRATION);
        let (root, branch) =
            (checkout.root(), self.first_branch().or(Some(checkout.branch().unwrap_or_default().into())));
        let registration = Registration {
            checkout: root.to_owned(),
            identity: identity(root),
            branch,
            opened: journal::now(),
            operator,
        };
        let write = || files::replace(&path, &serde_json::to_vec(&registration)?, files::PRIVATE);
        Ok(write().at(&path)?)
    }

    /// The branch on which the mission was first opened here. It is empty for a detached HEAD.
    pub(super) fn first_branch(&self) -> Option<String> {
        self.registration().ok()?.branch
    }

    pub async fn lock(&self) -> Result<Lock> {
        // Conversations hold the repository's code, so the folder is the user's alone.
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.path)
            .map_err(|source| Error::StateFolder { path: self.state_dir.clone(), source })?;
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

    /// Whoever names a mission whose checkout is gone may go on with it in another.
    pub(super) fn belongs_to(&self, root: &Path) -> bool {
        self.registration().is_ok_and(|found| found.is_of(root) || !found.checkout.exists())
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

    /// Removes the worktrees, wherever they lie, with their environments and any unfinished work.
    pub(super) fn clear_worktrees(&self) {
        [self.worktrees(), self.path.join(WORKTREES), self.environments()]
            .iter()
            .for_each(|path| remove_path(path));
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
        self.clear_worktrees();
        self.release_disk_space();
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

    pub fn remove(&self) {
        self.clear_worktrees();
        remove_path(&self.path);
    }

    /// Removes every mission of a state folder, with what they keep outside it.
    pub fn remove_all(state: &Path) {
        Self::everywhere(state).for_each(|(_, folder)| folder.remove());
    }

    fn try_lock(&self) -> Result<Option<Lock>> {
        let path = self.path.join(LOCK);
        Ok(Lock::try_new(&path).at(&path)?)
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
