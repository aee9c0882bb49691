//! Runs `setup` in a worktree when its dependencies have changed.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::manifests::{Manifests, manifest_matcher, unlisted_manifests};
use super::{At, Error, Fault, Products, Refusal, Workspace, blocking};
use crate::process::{Capture, Command};

const SETUP_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prepared {
    Ran,
    /// There is no `setup`, or it has run on these manifests already.
    Unchanged,
}

/// What the last `setup` in a worktree did, stored where no command can reach it.
#[derive(Default, Serialize, Deserialize)]
struct Stamp {
    /// Empty unless it succeeded.
    fingerprint: String,
    /// Files that it made and git does not ignore, such as a lock file that the project does not track.
    left: BTreeSet<PathBuf>,
    /// The folders that it added at the worktree's root. If any has been cleaned away, it runs again.
    installed: BTreeSet<PathBuf>,
    /// Whether it has ever run whole here. A copy of the shared packages might not replace all that it installed then.
    #[serde(default)]
    ran_whole: bool,
}

impl Workspace {
    /// Makes the worktree ready for commands. Call it after each checkout.
    pub async fn prepare(&self) -> Result<Prepared, Error> {
        self.prepare_after(None).await
    }

    /// As [`prepare`](Self::prepare). Knowing the paths that have `changed` since it last succeeded usually
    /// saves a walk of the worktree.
    pub async fn prepare_after(&self, changed: Option<&[String]>) -> Result<Prepared, Error> {
        self.copy_includes().await?;
        let Some(setup) = &self.factory.project.setup else { return Ok(Prepared::Unchanged) };
        let (mut stamp, folders) = (self.stamp(), root_folders(self.path()));
        let is_installed = !stamp.fingerprint.is_empty() && stamp.installed.is_subset(&folders);
        let is_manifest = manifest_matcher(setup);
        // A folder among the changes is a submodule, which may hold manifests.
        let matters = |path: &String| is_manifest(path.as_ref()) || self.path().join(path).is_dir();
        if is_installed && changed.is_some_and(|paths| !paths.iter().any(matters)) {
            return Ok(Prepared::Unchanged);
        }
        let before = self.sources().await;
        let manifests = Manifests::read(self.path(), before.iter(), setup);
        let fingerprint = manifests.fingerprint(setup);
        if is_installed && stamp.fingerprint == fingerprint {
            return Ok(Prepared::Unchanged);
        }
        // A setup that is cut short may have removed what the last one installed.
        stamp.fingerprint.clear();
        self.save(&stamp)?;
        let result = self.run_setup(setup, &fingerprint, &mut stamp).await;
        manifests.restore(self.path()).at(self.path())?;
        let known: HashSet<_> = before.iter().collect();
        let made = self.sources().await.into_iter().filter(|path| !known.contains(path));
        stamp.left.extend(made.filter(|path| path.to_str().is_some()));
        stamp.installed.retain(|name| folders.contains(name));
        stamp.installed.extend(root_folders(self.path()).difference(&folders).cloned());
        if result.is_ok() {
            stamp.fingerprint = fingerprint;
        }
        self.save(&stamp)?;
        result.map(|()| Prepared::Ran)
    }

    /// Makes the next [`prepare`](Self::prepare) run `setup`, whatever has changed.
    pub fn forget_setup(&self) -> Result<(), Error> {
        self.save(&Stamp { fingerprint: String::new(), ..self.stamp() })
    }

    /// The untracked files that are no part of an agent's work: what `.worktreeinclude` lists, what `setup`
    /// left, caches and build products.
    pub fn products(&self) -> Products {
        let (trusted, included) = (&self.factory.project.root, &self.factory.includes.patterns);
        Products::new(self.path(), trusted, included, self.stamp().left.iter())
    }

    pub(super) async fn copy_includes(&self) -> Result<(), Error> {
        let (factory, worktree) = (self.factory.clone(), self.path().to_owned());
        blocking(move || factory.includes.copy_to(&worktree)).await
    }

    /// Tells these manifests from any others.
    pub(super) async fn fingerprint(&self) -> String {
        let setup = self.factory.project.setup.as_deref().unwrap_or_default();
        Manifests::read(self.path(), self.sources().await.iter(), setup).fingerprint(setup)
    }

    async fn run_setup(&self, setup: &str, fingerprint: &str, stamp: &mut Stamp) -> Result<(), Error> {
        if self.factory.project.needs_virtualenv() {
            self.setup_step(r#"[ -x "$VIRTUAL_ENV/bin/pip" ] || python3 -m venv "$VIRTUAL_ENV""#).await?;
        }
        if !stamp.ran_whole && self.set_up_from_template(fingerprint).await {
            return Ok(());
        }
        stamp.ran_whole = true;
        self.save(stamp)?;
        self.setup_step(setup).await
    }

    /// Runs `command` with the network and the variables of `setup`.
    pub(super) async fn setup_step(&self, command: &str) -> Result<(), Error> {
        self.run_step(command, self.setup_shell(command)).await
    }

    /// As [`setup_step`](Self::setup_step), with no more rights than any command has.
    pub(super) async fn step(&self, command: &str) -> Result<(), Error> {
        self.run_step(command, self.shell(command)).await
    }

    async fn run_step(&self, command: &str, shell: Command) -> Result<(), Error> {
        let step = shell.merge_stderr().timeout(SETUP_TIMEOUT).capture(Capture::HeadAndTail(8 * 1024));
        let done = step.run().await?;
        if done.success() {
            return Ok(());
        }
        let output = done.stdout_text().into_owned();
        if self.ran_out_of_room(&output) {
            return Err(Fault::DiskFull.into());
        }
        let refused = || self.setup_refusal(&output).filter(Refusal::has_remedy).map(Fault::Sandbox);
        let fault = Fault::in_output(&output).or_else(refused).map(Box::new);
        Err(Error::Setup { command: command.into(), exit: done.exit, output, fault })
    }

    /// The worktree's files that are neither ignored nor products, relative to it and in a fixed order. Ignored manifests
    /// count too, since many a lock file is tracked although `.gitignore` lists it.
    async fn sources(&self) -> Vec<PathBuf> {
        let products = self.products();
        let mut files = blocking(move || products.others()).await;
        let products = self.products();
        let is_source = |path: &PathBuf| self.path().join(path).is_file() && !products.contains(path, false);
        files.extend(unlisted_manifests(&files).into_iter().filter(is_source));
        files
    }

    /// A stamp that is missing or incomplete means that `setup` has not run.
    fn stamp(&self) -> Stamp {
        serde_json::from_slice(&fs::read(self.layout.stamp()).unwrap_or_default()).unwrap_or_default()
    }

    fn save(&self, stamp: &Stamp) -> Result<(), Error> {
        let (path, bytes) = (self.layout.stamp(), serde_json::to_vec(stamp).map_err(Into::into));
        Ok(bytes.and_then(|bytes| fs::write(&path, bytes)).at(&path)?)
    }
}

fn root_folders(worktree: &Path) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(worktree).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.filter_map(|entry| entry.file_name().to_str().map(PathBuf::from)).collect()
}
