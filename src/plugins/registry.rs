//! The plugins that the user has added: a folder of links, one by each plugin's name.

use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;

use super::Plugin;
use super::manifest::is_name;

pub struct Registry(PathBuf);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("another plugin named {0} has been added; run `nightcrew plugin remove {0}` first")]
    Taken(String),
    #[error("no plugin named {0} has been added; `nightcrew plugin list` shows them")]
    Unknown(String),
    #[error("{} is the plugin itself and no link to it; delete it yourself", .0.display())]
    NotALink(PathBuf),
    #[error("cannot change {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

impl Registry {
    /// `config` is nightcrew's config folder.
    pub fn new(config: &Path) -> Self {
        Self(config.join("plugins"))
    }

    /// The plugin stays where it is, so an update to its folder takes effect by itself.
    pub fn add(&self, plugin: &Plugin) -> Result<(), Error> {
        let path = self.0.join(&plugin.manifest.name);
        if path.canonicalize().is_ok_and(|target| target == plugin.path) {
            return Ok(());
        }
        if path.symlink_metadata().is_ok() {
            return Err(Error::Taken(plugin.manifest.name.clone()));
        }
        let linked =
            fs::create_dir_all(&self.0).and_then(|()| std::os::unix::fs::symlink(&plugin.path, &path));
        linked.map_err(|source| Error::Io { path, source })
    }

    /// Forgets the plugin, broken or not, and leaves its files.
    pub fn remove(&self, name: &str) -> Result<(), Error> {
        let path = self.0.join(name);
        match path.symlink_metadata().ok().filter(|_| is_name(name)) {
            None => Err(Error::Unknown(name.to_owned())),
            Some(found) if !found.is_symlink() => Err(Error::NotALink(path)),
            Some(_) => fs::remove_file(&path).map_err(|source| Error::Io { path, source }),
        }
    }

    pub(super) fn folders(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| !path.is_file()).sorted().collect()
    }
}
