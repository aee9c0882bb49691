//! Applies the sandbox's policy to the paths that a model names.

use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Workspace;
use super::refusal::{MAX_LINKS, Refusal};
use crate::process::sandbox::Access;

impl Workspace {
    /// The real file that `path` means to a command, if a command would have `access` to it. The answer holds
    /// until the workspace next runs a command.
    pub fn locate(&self, path: &Path, access: Access) -> Result<PathBuf, Refusal> {
        let mut path = self.resolve(path, &mut 0)?;
        if let Some(sandbox) = &self.sandbox
            && sandbox.support().has_namespaces()
            && !sandbox.policy().allows(&path, Access::Read)
            && let Ok(rest) = path.strip_prefix("/tmp")
        {
            path = self.resolve(&self.temp().join(rest), &mut 0)?;
        }
        if access == Access::Write && self.is_in_git(&path) {
            return Err(Refusal::Git);
        }
        match &self.sandbox {
            Some(sandbox) if !sandbox.policy().allows(&path, access) => Err(self.noted(match access {
                Access::Write => Refusal::Write(path),
                Access::Read | Access::List => Refusal::Read(path),
            })),
            _ => Ok(path),
        }
    }

    fn is_in_git(&self, path: &Path) -> bool {
        let is_git = |name: &OsStr| name.eq_ignore_ascii_case(".git");
        path.strip_prefix(self.path()).is_ok_and(|inside| inside.iter().any(is_git))
    }

    /// Like `canonicalize`, but for a file that need not exist, behind a link that may dangle.
    pub(super) fn resolve(&self, path: &Path, links: &mut u8) -> Result<PathBuf, Refusal> {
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
