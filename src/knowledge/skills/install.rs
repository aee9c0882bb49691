//! Imports skills, base prompts, other coding agents' commands and sub-agents, and copies skills.

use std::collections::BTreeSet;

use serde_json::Value;

use super::command::{self, Converted};
use super::{FILE, Files, Header, Invalid, Skill, embedded_files};
use crate::knowledge::file_set::{self, Content};
use crate::knowledge::folder::{beneath, is_hidden, split};
use crate::knowledge::frontmatter::Document;
use crate::knowledge::{FileSet, MAX_NAME, Prompt, Warning, slug};
use crate::text;

const BASE_PROMPT: &str = "PROMPT.md";

/// Opens the last line of a copy made for another agent. A digest of the text above it follows.
const COPY_MARKER: &str = "<!-- nightcrew:copy ";

/// Files to write, relative to a folder of skills and to the folder of base prompts.
#[derive(Debug, Default)]
pub struct Import {
    pub skills: FileSet,
    pub prompts: FileSet,
}

#[derive(Debug, thiserror::Error)]
pub enum DuplicateError {
    #[error(transparent)]
    FileSet(#[from] file_set::Error),
    #[error(transparent)]
    Skill(#[from] super::Error),
    #[error("cannot copy the skill: {0}")]
    Invalid(#[from] Invalid),
}

type Cause = Box<dyn std::error::Error>;

impl Import {
    /// `origin` names the folder that `found` came from, for a file at its top that does not name itself.
    pub fn from(found: &FileSet, origin: &str, warnings: &mut Vec<Warning>) -> Self {
        let folders = found.paths().map(split).filter(|(_, name)| *name == FILE);
        let folders: BTreeSet<_> = folders.map(|(folder, _)| folder).collect();
        let mut import = Self::default();
        for (path, content) in &found.0 {
            let (folder, name) = split(path);
            let folder_name = if folder.is_empty() { origin } else { split(folder).1 };
            let is_command =
                folders.is_empty() || folder.split('/').any(|part| matches!(part, "commands" | "agents"));
            let added = match folders.iter().find(|folder| beneath(folder, path).is_some()) {
                Some(skill) if *skill == folder && name == FILE => {
                    import.skill(found, folder, folder_name, content)
                }
                Some(_) => Ok(()),
                None if name == BASE_PROMPT => import.prompt(folder_name, content),
                None => match command::stem(name)
                    .filter(|stem| is_command || stem.len() + ".md".len() < name.len())
                {
                    Some(stem) => import.command(stem, content).map(|ignored| {
                        warnings.extend(ignored.map(|message| Warning::new(path, message)));
                    }),
                    None => Err("it is no skill, prompt or command".into()),
                },
            };
            warnings.extend(added.err().map(|cause| Warning::skipped(path, cause)));
        }
        import
    }

    fn skill(
        &mut self,
        found: &FileSet,
        folder: &str,
        folder_name: &str,
        file: &Content,
    ) -> Result<(), Cause> {
        let name = self.unused_name(Header::parse(&file.text()?, folder_name)?.name)?;
        let own = found.0.iter().filter_map(|(path, content)| Some((beneath(folder, path)?, content)));
        self.skills.0.extend(own.map(|(path, content)| (format!("{name}/{path}"), content.clone())));
        Ok(())
    }

    fn prompt(&mut self, folder_name: &str, file: &Content) -> Result<(), Cause> {
        let text = file.text()?;
        Prompt::parse("", "", &text, &Prompt::default())?;
        let name = slug(&Document::parse(&text)?.text("name").unwrap_or(folder_name.to_owned()), MAX_NAME);
        let path = format!("{}.md", if name.is_empty() { "prompt" } else { &name });
        if self.prompts.0.contains_key(&path) {
            return Err(format!("another prompt is imported as {name}").into());
        }
        self.prompts.add(path, text);
        Ok(())
    }

    /// Returns a message if some of its fields have no effect.
    fn command(&mut self, stem: &str, file: &Content) -> Result<Option<String>, Cause> {
        let Converted { text, ignored } = command::convert(stem, &file.text()?)?;
        let name = self.unused_name(Header::parse(&text, stem)?.name)?;
        self.skills.add(format!("{name}/{FILE}"), text);
        Ok(ignored)
    }

    fn unused_name(&self, name: String) -> Result<String, Cause> {
        match self.skills.0.contains_key(&format!("{name}/{FILE}")) {
            true => Err(format!("another skill is imported as {name}").into()),
            false => Ok(name),
        }
    }
}

impl Skill {
    /// A copy for another agent. It is marked, because nightcrew reads some of the same folders.
    pub fn marked_copy(&self, warnings: &mut Vec<Warning>) -> Result<FileSet, DuplicateError> {
        let (mut copy, text) = (self.duplicate(&self.name, warnings)?, self.text(FILE)?);
        copy.add(
            format!("{}/{FILE}", self.name),
            format!("{}\n\n{COPY_MARKER}{}\n", text.trim_end(), copy_digest(&text)),
        );
        Ok(copy)
    }

    /// A copy named `name`, relative to a folder of skills. Hidden files stay behind, since they may hold secrets.
    pub fn duplicate(&self, name: &str, warnings: &mut Vec<Warning>) -> Result<FileSet, DuplicateError> {
        let name = Some(slug(name, MAX_NAME)).filter(|name| !name.is_empty()).ok_or(Invalid::NoName)?;
        let mut files = FileSet::default();
        match &self.files {
            Files::OnDisk { parent, path } => files = FileSet::read(&parent.root().join(path), warnings)?,
            Files::Embedded(dir) => {
                for file in embedded_files(dir, dir) {
                    files.add(&file, self.text(&file)?);
                }
            }
            Files::Command { .. } | Files::Rule(_) => {}
        }
        for (path, _) in files.0.extract_if(.., |path, _| is_hidden(path)) {
            warnings.push(Warning::skipped(path, "hidden files are not copied, since they may hold secrets"));
        }
        let mut text = self.text(FILE)?;
        if name != self.name {
            let mut document = Document::parse(&text).map_err(Invalid::from)?;
            document.fields.retain(|key, _| !key.eq_ignore_ascii_case("name"));
            document.fields.shift_insert(0, "name".into(), Value::from(name.as_str()));
            text = document.to_string();
        }
        files.add(FILE, text);
        Ok(FileSet(files.0.into_iter().map(|(path, content)| (format!("{name}/{path}"), content)).collect()))
    }
}

/// Whether `text` is the `SKILL.md` of a [marked copy](Skill::marked_copy) that nobody has edited.
pub(super) fn is_unedited_copy(text: &str) -> bool {
    text.rsplit_once(COPY_MARKER).is_some_and(|(copied, rest)| rest.trim_end() == copy_digest(copied))
}

fn copy_digest(text: &str) -> String {
    format!("{} -->", &text::digest(text.trim_end())[..16])
}
