//! What `skill evolve` replaced in one checkout, so that `skill rollback` can put it back.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::files::At;
use crate::knowledge::skills::FILE;
use crate::knowledge::{checkout_state_dir, write_beneath};
use crate::learn::{Error, read};

pub struct History {
    file: PathBuf,
    /// The project's folder of skills.
    skills: PathBuf,
    /// Oldest first.
    changes: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub name: String,
    /// `None` if the skill was new.
    pub before: Option<String>,
    after: String,
}

impl History {
    pub fn open(state: &Path, checkout: &Path, skills: PathBuf) -> Result<Self, Error> {
        let file = checkout_state_dir(state, checkout).join("evolved.json");
        let changes = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).at(&file)?,
        };
        Ok(Self { file, skills, changes })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.skills.join(name).join(FILE)
    }

    pub fn current(&self, name: &str) -> Result<Option<String>, Error> {
        read(&self.skills, &format!("{name}/{FILE}"))
    }

    /// Records the skill's present text before it writes the new one.
    pub fn write(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.changes.push(Change {
            name: name.to_owned(),
            before: self.current(name)?,
            after: text.to_owned(),
        });
        self.save()?;
        self.put(name, text)
    }

    /// Undoes the latest change, of the skill `name` if one is given.
    pub fn roll_back(&mut self, name: Option<&str>, force: bool) -> Result<Change, Error> {
        let latest = self.changes.iter().rposition(|change| name.is_none_or(|name| name == change.name));
        let change = self.changes.remove(latest.ok_or(Error::NothingEvolved)?);
        let (path, current) = (self.path(&change.name), self.current(&change.name)?);
        if !force && current.as_ref().is_some_and(|text| *text != change.after) {
            return Err(Error::Edited(path));
        }
        match &change.before {
            Some(text) => self.put(&change.name, text)?,
            None if current.is_some() => {
                fs::remove_file(&path).at(&path)?;
                // The folder stays if the user has put files of their own in it.
                let _ = fs::remove_dir(self.skills.join(&change.name));
            }
            None => {}
        }
        self.save()?;
        Ok(change)
    }

    fn put(&self, name: &str, text: &str) -> Result<(), Error> {
        Ok(write_beneath(&self.skills, &format!("{name}/{FILE}"), text.as_bytes()).at(&self.path(name))?)
    }

    fn save(&self) -> Result<(), Error> {
        let folder = self.file.parent().unwrap_or(&self.file);
        let json = serde_json::json!(self.changes).to_string();
        Ok(fs::create_dir_all(folder).and_then(|()| fs::write(&self.file, json)).at(&self.file)?)
    }
}
