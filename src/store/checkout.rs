//! The user's repository. Only the git program reads it, since it may be in any format git knows, and nothing
//! here changes its files, index or HEAD.

use std::path::{Path, PathBuf};

use super::config::Config;
use super::git::{Git, as_path, failure};
use super::{Error, Remote, Result, parse_oid};
use crate::domain::Oid;
use crate::domain::identity::Identity;
use crate::settings::Environment;

/// The first version with `merge-tree --write-tree`.
const OLDEST_GIT: [u32; 2] = [2, 38];

#[derive(Clone)]
pub struct Checkout {
    root: PathBuf,
    prefix: String,
    pub(super) head: Oid,
    branch: Option<String>,
    pub(super) git_dir: PathBuf,
    /// Holds the objects and refs. It differs from `git_dir` in a linked worktree.
    pub(super) common_dir: PathBuf,
    pub(super) config: Config,
    pub(super) environment: Environment,
}

impl Checkout {
    /// Makes a repository of `folder`, with its files as the first commit.
    pub async fn init(folder: &Path, environment: &Environment, message: &str) -> Result<()> {
        let us = Identity::default();
        let git =
            Git::new(environment, folder).config("user.name", us.name()).config("user.email", us.email());
        git.clone().run(&["init", "--initial-branch=main", "--object-format=sha1"]).await?;
        git.clone().run(&["add", "--all", "--force"]).await?;
        git.run(&["commit", "--no-gpg-sign", "--message", message]).await.map(drop)
    }

    /// The repository that `folder` is in.
    pub async fn discover(folder: &Path, environment: &Environment) -> Result<Self> {
        let git = || Git::new(environment, folder);
        let places =
            ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix"];
        let query = [&["rev-parse"][..], &places, &["HEAD", "--symbolic-full-name", "HEAD", "--"]].concat();
        let (found, config, version) =
            tokio::join!(git().attempt(&query), Config::read(git()), git().text(&["version"]));
        check_version(&version?)?;
        let found = found?;
        let lines: Vec<&[u8]> = found.stdout.split(|&byte| byte == b'\n').collect();
        let text = |line| String::from_utf8_lossy(line).into_owned();
        match lines[..] {
            [root, git_dir, common_dir, prefix, head, name, ..] if found.success() => {
                let (root, head) = (as_path(root).to_owned(), parse_oid(&text(head))?);
                if head.as_str().len() > 40 {
                    return Err(Error::Sha256(root));
                }
                Ok(Self {
                    root,
                    prefix: text(prefix).trim_end_matches('/').to_owned(),
                    head,
                    branch: text(name).strip_prefix("refs/heads/").map(str::to_owned),
                    git_dir: as_path(git_dir).to_owned(),
                    common_dir: as_path(common_dir).to_owned(),
                    config: config?,
                    environment: environment.clone(),
                })
            }
            [root, _, _, _, ..] => Err(Error::Empty(as_path(root).to_owned())),
            _ if ["not a git repository", "work tree"]
                .iter()
                .any(|words| found.stderr_text().contains(words)) =>
            {
                Err(Error::NoRepository(std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned())))
            }
            _ => Err(failure("rev-parse", &found)),
        }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder given to [`discover`](Self::discover), relative to the root: `a/b`, or empty.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// HEAD as it was at discovery.
    pub fn head(&self) -> &Oid {
        &self.head
    }

    /// `None` when HEAD is detached.
    pub fn branch(&self) -> Option<&str> {
        self.branch.as_deref()
    }

    /// `origin`, or else the first remote, with this repository's way of logging in.
    pub fn remote(&self) -> Option<Remote> {
        let url = self.config.remote_url()?;
        let url = if url.contains(':') { url.to_owned() } else { super::path_text(&self.root.join(url)) };
        Some(Remote::new(&url, self.config.transport()))
    }

    pub async fn resolve(&self, revision: &str) -> Result<Oid> {
        let commit = format!("{revision}^{{commit}}");
        let found =
            self.git().attempt(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).await?;
        let id = parse_oid(&found.stdout_text()).ok().filter(|_| found.success());
        id.ok_or_else(|| Error::UnknownRevision(revision.to_owned()))
    }

    pub async fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Oid> {
        let found = self.git().attempt(&["merge-base", one.as_str(), other.as_str()]).await?;
        parse_oid(&found.stdout_text()).map_err(|_| Error::Unrelated(one.clone(), other.clone()))
    }

    /// The identity in the user's git configuration.
    pub fn user(&self) -> Option<Identity> {
        Identity::new(self.config.get("user.name")?, self.config.get("user.email")?)
    }

    pub(super) fn git(&self) -> Git {
        Git::new(&self.environment, &self.root)
    }

    /// Gives something we made to the checkout's owner. Only root may, and only root needs to.
    pub(super) fn give_to_owner(&self, path: &Path) {
        use std::os::unix::fs::{MetadataExt, lchown};
        if let Ok(root) = self.root.metadata()
            && rustix::process::geteuid().is_root()
        {
            lchown(path, Some(root.uid()), Some(root.gid())).ok();
        }
    }
}

fn check_version(banner: &str) -> Result<()> {
    let version = banner.trim().trim_start_matches("git version ");
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    if numbers[..] >= OLDEST_GIT[..] { Ok(()) } else { Err(Error::OldGit(version.to_owned())) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_old_git_is_refused() {
        for (version, accepted) in
            [("2.34.1", false), ("2.38.0", true), ("2.39.5 (Apple Git-154)", true), ("3.0", true)]
        {
            let checked = super::check_version(&format!("git version {version}\n"));
            assert_eq!(checked.is_ok(), accepted, "{version}");
        }
    }
}
