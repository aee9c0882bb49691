//! Imports skills, base prompts, Claude Code commands and Copilot prompts, and copies skills.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{FILE, Files, Header, Invalid, Skill, embedded_files};
use crate::knowledge::file_set::{self, Content};
use crate::knowledge::folder::{beneath, is_hidden, split};
use crate::knowledge::frontmatter::Document;
use crate::knowledge::{FileSet, MAX_NAME, Prompt, Warning, slug};
use crate::text;

const BASE_PROMPT: &str = "PROMPT.md";
const COPILOT_ENDING: &str = ".prompt.md";
/// Nothing is expanded or run when a skill loads, so a command that relied on that says what to do instead.
const PLACEHOLDERS: &str = "Placeholders above, such as `$ARGUMENTS`, `$1` and `${input:name}`, stand for details of \
                            the work you were given. A command written as !`command` has not been run.";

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
            let is_command = folders.is_empty() || folder.split('/').any(|part| part == "commands");
            let added = match folders.iter().find(|folder| beneath(folder, path).is_some()) {
                Some(skill) if *skill == folder && name == FILE => {
                    import.skill(found, folder, folder_name, content)
                }
                Some(_) => Ok(()),
                None if name == BASE_PROMPT => import.prompt(folder_name, content),
                None => match name
                    .strip_suffix(COPILOT_ENDING)
                    .or(name.strip_suffix(".md").filter(|_| is_command))
                {
                    Some(stem) if !stem.eq_ignore_ascii_case("readme") => import.command(stem, content),
                    _ => Err("it is no skill, prompt or command".into()),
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

    fn command(&mut self, stem: &str, file: &Content) -> Result<(), Cause> {
        let text = file.text()?;
        let document = Document::parse(&text)?;
        let paragraphs = || document.body.split("\n\n");
        let opening =
            paragraphs().find(|text| !text.starts_with('#')).or(paragraphs().next()).unwrap_or_default();
        let description = document.text("description").unwrap_or_else(|| text::one_line(opening, 200));
        let name = slug(&document.text("name").unwrap_or(stem.to_owned()), MAX_NAME);

        let mut fields =
            Map::from_iter([("name".into(), name.into()), ("description".into(), description.into())]);
        if document.flag("disable-model-invocation") {
            fields.insert("disable-model-invocation".into(), true.into());
        }
        let expands = ["$ARGUMENTS", "$0", "$1", "${", "!`"].iter().any(|mark| document.body.contains(mark));
        let body = if expands { &format!("{}\n\n{PLACEHOLDERS}", document.body) } else { document.body };
        let text = Document { fields, body }.to_string();
        let name = self.unused_name(Header::parse(&text, stem)?.name)?;
        self.skills.add(format!("{name}/{FILE}"), text);
        Ok(())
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
            Files::Rule(_) => {}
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
