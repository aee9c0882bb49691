//! The branches of the user's repository: the result's, and the one that they work on.

use std::path::Path;

use super::git::failure;
use super::{Checkout, Result, Store};
use crate::domain::Oid;

/// What git leaves in its folder while an operation waits for the user.
const OPERATIONS: [(&str, &str); 6] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("BISECT_LOG", "a bisection"),
];

impl Checkout {
    /// The operation that git is in the middle of, such as "a rebase".
    pub fn operation(&self) -> Option<&'static str> {
        OPERATIONS.iter().find(|(file, _)| self.git_dir.join(file).exists()).map(|(_, name)| *name)
    }

    /// The branch that is checked out at this moment.
    pub async fn current_branch(&self) -> Result<Option<String>> {
        let found = self.git().attempt(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(found.stdout_text().trim_end().strip_prefix("refs/heads/").map(str::to_owned))
    }

    pub async fn tip_of(&self, branch: &str) -> Option<Oid> {
        self.resolve(&format!("refs/heads/{branch}")).await.ok()
    }

    /// The commits of `branch` beyond `result` that no other branch, tag or remote has, each as its id and subject.
    pub async fn commits_only_on(&self, branch: &str, result: &Oid) -> Result<Vec<String>> {
        let (tip, itself) = (format!("refs/heads/{branch}"), format!("--exclude={branch}"));
        let list = [
            "rev-list",
            "--no-commit-header",
            "--format=%h %s",
            "--ignore-missing",
            &tip,
            "--not",
            result.as_str(),
        ];
        let listing =
            self.git().text(&[&list[..], &[&itself, "--branches", "--tags", "--remotes"]].concat()).await?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// Moves HEAD and the index from `old` to `new`, and leaves the files and all else that is staged. A `dry_run` only
    /// fails if that cannot be done.
    pub async fn advance(&self, store: &Store, old: &Oid, new: &Oid, dry_run: bool) -> Result<()> {
        let merge = ["read-tree", "-m", "-i", old.as_str(), new.as_str()];
        if dry_run {
            return store.git_in_checkout(self).run(&[&merge[..], &["--dry-run"]].concat()).await.map(drop);
        }
        store.pack_into(&self.common_dir.join("objects/pack"), new, old).await?;
        self.git()
            .run(&["update-ref", "-m", "nightcrew approve", "HEAD", new.as_str(), old.as_str()])
            .await?;
        self.git().run(&merge).await?;
        self.give_to_owner(&self.git_dir.join("index"));
        Ok(())
    }

    /// `wanted`, with dashes for its slashes if a branch has the name of one of its folders.
    pub async fn possible_branch(&self, wanted: &str) -> String {
        for (end, _) in wanted.match_indices('/') {
            if self.tip_of(&wanted[..end]).await.is_some() {
                return wanted.replace('/', "-");
            }
        }
        wanted.to_owned()
    }

    /// Creates or moves `branch` to a commit of `store`.
    pub async fn set_branch(&self, store: &Store, branch: &str, commit: &Oid) -> Result<()> {
        // A fetch takes five processes at once, but only it can extend a shallow history.
        if store.shallow_boundary().is_empty() && store.has(&self.head) {
            store.pack_into(&self.common_dir.join("objects/pack"), commit, &self.head).await?;
            self.git().run(&["branch", "--force", "--no-track", "--", branch, commit.as_str()]).await?;
        } else {
            self.fetch_branch(store, branch, commit).await?;
        }
        for folder in ["refs/heads", "logs/refs/heads"] {
            let names = Path::new(branch).ancestors().filter(|name| !name.as_os_str().is_empty());
            names.for_each(|name| self.give_to_owner(&self.common_dir.join(folder).join(name)));
        }
        Ok(())
    }

    async fn fetch_branch(&self, store: &Store, branch: &str, commit: &Oid) -> Result<()> {
        let refspec = format!("+{commit}:refs/heads/{branch}");
        let quietly =
            ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no"];
        let known = format!("--negotiation-tip={}", self.head);
        let from = super::path_text(store.dir());
        // One pack leaves no object folders behind that the checkout's owner could not write to.
        let git = self.git().config("fetch.unpackLimit", "1").config("protocol.file.allow", "always");
        git.run(&[&["fetch"][..], &quietly, &["--update-shallow", &known, &from, &refspec]].concat()).await?;
        Ok(())
    }

    /// A branch that is not there is no error; one that is checked out is.
    pub async fn delete_branch(&self, branch: &str) -> Result<()> {
        let output = self.git().attempt(&["branch", "--delete", "--force", "--", branch]).await?;
        let gone = output.success() || output.stderr_text().contains("not found");
        if gone { Ok(()) } else { Err(failure("branch", &output)) }
    }
}
