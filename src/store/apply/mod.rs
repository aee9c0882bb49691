//! Brings a result into the user's working copy, with no commit and no change to the index.
//!
//! New files are written in full beside the working copy and then renamed into place, so after a crash each
//! path is either as it was or as it should be, and applying again completes it.

mod lock;
mod replace;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use git2::FileMode;

pub use self::lock::DeliveryLock;
use self::replace::{Replacement, Stamp, replace_all};
use super::changes::compare;
use super::git::{as_path, fields};
use super::{At, Checkout, Error, Lookup, Result, Store, path_text, remove};
use crate::domain::Oid;

/// In the working copy, since a rename cannot cross file systems.
const STAGING: &str = ".nightcrew-apply";

/// A file's blob and mode, or `None` where there is no file.
type Version = Option<(git2::Oid, i32)>;

struct Step {
    path: PathBuf,
    before: Version,
    after: Version,
    /// The file in the working copy, from just before it was compared with `before`.
    checked: Option<Stamp>,
}

impl Checkout {
    /// Turns the working copy from the snapshot `from` into `to`, wholly or not at all. A path that is in
    /// neither state, such as an ignored file or one edited since, is an [`Error::Clash`].
    pub async fn apply(&self, _: &DeliveryLock, store: &Store, from: &Oid, to: &Oid) -> Result<()> {
        let staging = self.root().join(STAGING);
        remove(&staging)?;
        match self.apply_through(&staging, store, from, to).await {
            // The folder holds the files that could not be put back.
            Err(error @ Error::HalfApplied { .. }) => Err(error),
            outcome => outcome.and(remove(&staging)),
        }
    }

    async fn apply_through(&self, staging: &Path, store: &Store, from: &Oid, to: &Oid) -> Result<()> {
        let mut steps = steps(store, from, to)?;
        let (new, old) = (staging.join("new"), staging.join("old"));
        fs::create_dir_all(staging)
            .and_then(|()| fs::write(staging.join(".gitignore"), "*\n"))
            .at(staging)?;
        [&new, &old].into_iter().try_for_each(fs::create_dir).at(staging)?;

        let git = store.git().within(&new).index(&staging.join("to"));
        git.clone().run(&["read-tree", to.as_str()]).await?;
        let written = steps.iter().filter(|step| step.after.is_some()).map(|step| &step.path);
        git.paths(written).run(&["checkout-index", "-z", "--stdin"]).await?;

        for step in &mut steps {
            step.checked = Stamp::of(&self.root().join(&step.path));
        }
        let mut steps = self.still_to_do(steps, store, from, &staging.join("from")).await?;
        // Deletions come first, since a folder may take the place of a file.
        steps.sort_by_key(|step| step.after.is_some());
        let replacements = steps.iter().enumerate().map(|(number, step)| Replacement {
            path: &step.path,
            checked: step.checked,
            staged: if step.after.is_some() { new.join(&step.path) } else { old.join(number.to_string()) },
        });
        replace_all(self, replacements)
    }

    /// The steps not taken yet, or the reason why one cannot be.
    async fn still_to_do(
        &self,
        steps: Vec<Step>,
        store: &Store,
        from: &Oid,
        index: &Path,
    ) -> Result<Vec<Step>> {
        let present: BTreeSet<_> =
            steps.iter().map(|step| step.path.clone()).filter(|path| self.has_file(path)).collect();
        // Hashing the files themselves also sees what `git status` hides: ignored and assume-unchanged ones.
        let git = store.git_in_checkout(self).index(index).config("core.sparseCheckout", "false");
        git.clone().run(&["read-tree", from.as_str()]).await?;
        git.clone()
            .paths(&present)
            .run(&["update-index", "--add", "--replace", "--info-only", "-z", "--stdin"])
            .await?;
        let on_disk = git.oid(&["write-tree", "--missing-ok"]).await?;
        let sparse = self.outside_sparse_checkout().await?;

        let repository = store.repository()?;
        let mut on_disk = Lookup::new(&repository, &on_disk)?;
        let deleted: BTreeSet<_> =
            steps.iter().filter(|step| step.after.is_none()).map(|step| step.path.clone()).collect();
        let (mut to_do, mut clashes, mut unreachable) = (Vec::new(), Vec::new(), Vec::new());
        for step in steps {
            let now = on_disk.entry(&step.path)?.filter(|_| present.contains(&step.path));
            let now = now.map(|entry| (entry.id(), entry.filemode()));
            let hidden = now.is_none() && sparse.contains(&step.path);
            if hidden && step.after.is_none() {
                unreachable.push(path_text(&step.path));
            } else if now == step.after {
                continue;
            } else if now != step.before && !hidden {
                clashes.push(path_text(&step.path));
            } else if let Some(obstacle) = self.obstacle(&step.path, &deleted) {
                clashes.push(path_text(&obstacle));
            } else {
                to_do.push(step);
            }
        }
        match (clashes.is_empty(), unreachable.is_empty()) {
            (true, true) => Ok(to_do),
            (true, false) => Err(Error::OutsideSparseCheckout(unreachable)),
            (false, _) => Err(Error::Clash(clashes)),
        }
    }

    async fn outside_sparse_checkout(&self) -> Result<BTreeSet<PathBuf>> {
        if self.config.get("core.sparsecheckout").is_none() {
            return Ok(BTreeSet::new());
        }
        let listing = self.git().run(&["ls-files", "-t", "-z"]).await?;
        Ok(fields(&listing)
            .filter_map(|line| line.strip_prefix(b"S "))
            .map(|path| as_path(path).into())
            .collect())
    }

    /// Whether `path` is a file or symlink that is reached through real folders only.
    fn has_file(&self, path: &Path) -> bool {
        self.is_folder(path) == Some(false)
            && path.ancestors().skip(1).all(|above| self.is_folder(above) == Some(true))
    }

    fn is_folder(&self, path: &Path) -> Option<bool> {
        self.root().join(path).symlink_metadata().ok().map(|found| found.is_dir())
    }

    /// A file that will still be there where `path` needs a folder, or in a folder that `path` replaces.
    fn obstacle(&self, path: &Path, deleted: &BTreeSet<PathBuf>) -> Option<PathBuf> {
        if let Some(above) = path.ancestors().skip(1).find(|above| self.has_file(above)) {
            return (!deleted.contains(above)).then(|| above.to_owned());
        }
        self.is_folder(path).filter(|&is_folder| is_folder)?;
        let inside =
            ignore::WalkBuilder::new(self.root().join(path)).standard_filters(false).build().flatten();
        let mut inside =
            inside.filter_map(|entry| Some(entry.path().strip_prefix(self.root()).ok()?.to_owned()));
        inside.find(|path| self.has_file(path) && !deleted.contains(path))
    }
}

/// Submodules are left to `git submodule update`.
fn steps(store: &Store, from: &Oid, to: &Oid) -> Result<Vec<Step>> {
    let version = |file: git2::DiffFile| {
        (file.exists() && file.mode() != FileMode::Commit).then(|| (file.id(), i32::from(file.mode())))
    };
    let repository = store.repository()?;
    let diff = compare(&repository, from, to)?;
    let steps = diff.deltas().filter_map(|delta| {
        let path = delta.new_file().path()?.to_owned();
        Some(Step {
            path,
            before: version(delta.old_file()),
            after: version(delta.new_file()),
            checked: None,
        })
    });
    Ok(steps.filter(|step| step.before != step.after).collect())
}
