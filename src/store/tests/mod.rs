//! The store against real git. Fixtures are shell scripts, as a user would type them.

mod apply;
mod clones;
mod remote;
mod worktree;

use std::path::PathBuf;

use super::status::IsProduct;
use super::{Checkout, Store, Worktree};
use crate::domain::Oid;
use crate::process::Command;
use crate::settings::Environment;

const NOTHING: IsProduct<'static> = &|_, _| false;

/// A folder with a home, and a repository `origin` of two commits.
pub struct Fixture {
    root: tempfile::TempDir,
    pub environment: Environment,
}

impl Fixture {
    pub async fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let environment = Environment::from_iter([
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", root.path().display().to_string()),
            ("GIT_CONFIG_NOSYSTEM", "1".to_owned()),
        ]);
        let fixture = Self { root, environment };
        fixture
            .sh(
                "",
                "git init -qb main origin; cd origin; git config uploadpack.allowFilter true
             mkdir src docs; echo old > src/a; echo docs > docs/b; echo '*.log' > .gitignore
             git add -A; git commit -qm one; echo a > src/a; git commit -qam two",
            )
            .await;
        fixture
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Only fixtures have a git identity.
    pub async fn sh(&self, folder: &str, script: &str) -> String {
        let identity = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        let command = Command::shell(&format!("set -e; {script}")).cwd(self.path(folder));
        let command = command.envs(self.environment.vars()).envs(identity.map(|name| (name, "test")));
        let output = command.run().await.unwrap();
        assert!(output.success(), "{script}: {}", output.stderr_text());
        output.stdout_text().trim_end().to_owned()
    }

    /// The checkout at `folder`, a store for it, and its snapshot.
    pub async fn open(&self, folder: &str) -> (Checkout, Store, Oid) {
        let checkout = Checkout::discover(&self.path(folder), &self.environment).await.unwrap();
        let store = Store::create(&self.path(&format!("{}.store", folder.replace('/', "-"))), &checkout)
            .await
            .unwrap();
        let base = store.snapshot(&checkout).await.unwrap();
        (checkout, store, base)
    }

    /// The worktree `worktree`, at `commit`.
    pub async fn worktree(&self, store: &Store, commit: &Oid) -> Worktree {
        let worktree = Worktree::open(store, &self.path("worktree")).unwrap();
        worktree.reset(commit, NOTHING).await.unwrap();
        worktree
    }

    /// A child of `commit` with what `script` does to it.
    pub async fn work(&self, store: &Store, commit: &Oid, script: &str) -> Oid {
        let worktree = self.worktree(store, commit).await;
        self.sh("worktree", script).await;
        store
            .commit_tree(&worktree.capture(NOTHING, &[], None).await.unwrap().tree, &[commit], "Work")
            .unwrap()
    }
}
