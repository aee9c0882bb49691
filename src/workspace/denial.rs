//! Applies the sandbox's policy to the paths that a model names, and explains what the sandbox refused.

use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::PoisonError;

use super::Workspace;
use crate::process::sandbox::{Access, Network};

/// The kernel's own limit on links in one path.
const MAX_LINKS: u8 = 40;
const REFUSED: &[&str] = &["permission denied", "eacces", "accessdenied"];
const READ_ONLY: &[&str] = &["read-only file system", "erofs"];
const OFFLINE: &[&str] = &[
    "network is unreachable",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "enetunreach",
    "eai_again",
    "enotfound",
    "unknownhost",
    "unknown host",
];

/// Why a path may not be used.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("The sandbox does not let commands read {0:?}; the `allow-read` setting opens it.")]
    Read(PathBuf),
    #[error("The sandbox does not let commands write to {0:?}; the `allow-write` setting opens it.")]
    Write(PathBuf),
    #[error(
        "Git's own files are read-only: leave your changes in the worktree, and the runner commits them."
    )]
    Git,
    #[error("The path goes through more than {MAX_LINKS} symlinks, probably in a loop.")]
    Loop,
}

impl Workspace {
    /// The real file that `path` means to a command, if a command would have `access` to it. The answer holds
    /// until the workspace next runs a command.
    pub fn locate(&self, path: &Path, access: Access) -> Result<PathBuf, Refusal> {
        let mut path = self.resolve(path, &mut 0)?;
        if let Some(sandbox) = &self.sandbox
            && sandbox.means().has_private_tmp()
            && !sandbox.policy().allows(&path, Access::Read)
            && let Ok(rest) = path.strip_prefix("/tmp")
        {
            path = self.resolve(&self.temp().join(rest), &mut 0)?;
        }
        if access == Access::Write && self.is_in_git(&path) {
            return Err(Refusal::Git);
        }
        match &self.sandbox {
            Some(sandbox) if !sandbox.policy().allows(&path, access) => Err(self.refuse(path, access)),
            _ => Ok(path),
        }
    }

    /// If a failed command's output shows that the sandbox stopped it, names the setting that allows it.
    pub fn denial_hint(&self, output: &str) -> Option<String> {
        let is_offline = self.factory.containment.network == Network::Off && mentions(output, OFFLINE);
        let offline =
            || self.note("The network is off for all but `setup`; the `network` setting opens it.".into());
        self.path_hint(output).or_else(|| is_offline.then(offline))
    }

    pub(super) fn path_hint(&self, output: &str) -> Option<String> {
        let policy = self.sandbox.as_ref()?.policy();
        let lines = output.lines().filter(|line| mentions(line, REFUSED) || mentions(line, READ_ONLY));
        lines.take(20).find_map(|line| {
            let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c));
            words.filter(|word| word.starts_with('/') && !word.starts_with("//")).find_map(|word| {
                let path = self.resolve(word.as_ref(), &mut 0).ok()?;
                // The first word is often the program that complains.
                if policy.allows(&path, Access::Write) || line.starts_with(word) && path.is_file() {
                    return None;
                }
                if path.ends_with("index.lock")
                    || self.factory.readable.iter().any(|own| path.starts_with(own))
                {
                    return Some(Refusal::Git.to_string());
                }
                let wrote = mentions(line, READ_ONLY) || !path.exists() || policy.allows(&path, Access::Read);
                Some(self.refuse(path, if wrote { Access::Write } else { Access::Read }).to_string())
            })
        })
    }

    fn refuse(&self, path: PathBuf, access: Access) -> Refusal {
        let refusal = if access == Access::Write { Refusal::Write(path) } else { Refusal::Read(path) };
        self.note(refusal.to_string());
        refusal
    }

    fn note(&self, denial: String) -> String {
        self.factory.denials.lock().unwrap_or_else(PoisonError::into_inner).insert(denial.clone());
        denial
    }

    fn is_in_git(&self, path: &Path) -> bool {
        let is_git = |name: &OsStr| name.eq_ignore_ascii_case(".git");
        path.strip_prefix(self.path()).is_ok_and(|inside| inside.iter().any(is_git))
    }

    /// Like `canonicalize`, but for a file that need not exist, behind a link that may dangle.
    fn resolve(&self, path: &Path, links: &mut u8) -> Result<PathBuf, Refusal> {
        let mut real = self.path().to_owned();
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                _ => real.push(component),
            }
            if let Ok(target) = fs::read_link(&real) {
                *links += 1;
                if *links > MAX_LINKS {
                    return Err(Refusal::Loop);
                }
                real.pop();
                real = self.resolve(&real.join(target), links)?;
            }
        }
        Ok(real)
    }
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}
