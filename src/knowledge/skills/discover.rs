//! Where skills are looked for, and which one wins a name.

use std::collections::BTreeSet;
use std::collections::btree_map::Entry;
use std::path::Path;

use include_dir::{Dir, include_dir};

use super::install::is_unedited_copy;
use super::{FILE, Files, Header, IN_CONFIG, IN_PROJECT, Origin, Skill, Skills};
use crate::knowledge::folder::{Folder, split};
use crate::knowledge::rules::{Rule, Scope};
use crate::knowledge::{BUILT_IN, FileSet, Sources, Warning};

const MAX_SKILLS: usize = 10_000;
/// In the project and at home.
pub const FOLDERS: [&str; 3] = [IN_PROJECT, ".deepcode/skills", ".claude/skills"];

static EMBEDDED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/skills");

impl Skills {
    pub fn load(sources: &Sources<'_>, warnings: &mut Vec<Warning>) -> Self {
        let mut skills = Self::default();
        if sources.library.has_custom() {
            let mut scan = |origin, folder: Option<Folder>, paths: &[&str]| {
                let Some(folder) = folder else { return };
                paths.iter().for_each(|path| skills.scan(origin, &folder, path, warnings));
            };
            scan(Origin::Project, Some(sources.project()), &FOLDERS);
            scan(Origin::Personal, sources.config(), &[IN_CONFIG]);
            scan(Origin::Personal, sources.home(), &FOLDERS);
            for plugin in sources.plugin_skills {
                scan(Origin::Plugin, Some(Folder::confined(plugin, &sources.label(plugin))), &[""]);
            }
        }
        if sources.library.has_builtin() {
            for dir in EMBEDDED.dirs() {
                let text = dir.get_file(dir.path().join(FILE)).and_then(|file| file.contents_utf8());
                let (text, folder) = (text.unwrap_or_default(), dir.path().to_string_lossy());
                skills.add(text, &folder, Origin::BuiltIn, BUILT_IN.into(), Files::Embedded(dir), warnings);
            }
        }
        skills
    }

    /// Lists as skills the rules that apply by their description, so that agents load them from the trusted tree too.
    pub fn add_rules(&mut self, rules: &[Rule], warnings: &mut Vec<Warning>) {
        for rule in rules {
            let Scope::Described { name, description } = rule.scope.clone() else { continue };
            let (source, files) = (rule.source.clone(), Files::Rule(rule.text.clone()));
            let skill = Skill { name, description, origin: Origin::Project, source, manual: false, files };
            match self.by_name.entry(skill.name.clone()) {
                Entry::Vacant(free) => _ = free.insert(skill),
                Entry::Occupied(taken) => warnings.push(taken.get().shadows(skill.source)),
            }
        }
    }

    /// Warns of each of the user's `new` skills that will lose its name to one of the project's.
    pub fn shadowed_by_project(&self, new: &FileSet) -> impl Iterator<Item = Warning> {
        new.paths().filter_map(|path| {
            let winner = self.by_name.get(path.strip_suffix(FILE)?.strip_suffix('/')?)?;
            let message = format!("not used in this project, where {} has the same name", winner.source);
            (winner.origin == Origin::Project).then(|| Warning::new(path, message))
        })
    }

    fn scan(&mut self, origin: Origin, parent: &Folder, path: &str, warnings: &mut Vec<Warning>) {
        let files = parent.files(path, warnings);
        let folders: BTreeSet<_> =
            files.iter().map(|file| split(file)).filter(|(_, name)| *name == FILE).collect();
        for file in &files {
            let (folder, name) = split(file);
            // Another skill's folder may hold an example or a template.
            let nested = || {
                let mut above = Path::new(folder).ancestors().skip(1).filter_map(Path::to_str);
                above.any(|above| above != path && folders.contains(&(above, FILE)))
            };
            if !name.eq_ignore_ascii_case(FILE) || nested() {
                continue;
            }
            let source = parent.source(file);
            if name != FILE || folder == path {
                let cause = format!("a skill is a folder of its own with {FILE} in it");
                warnings.push(Warning::skipped(source, cause));
            } else if self.by_name.len() >= MAX_SKILLS {
                let cause = format!("at most {MAX_SKILLS} skills load, so neither does any after it");
                return warnings.push(Warning::skipped(source, cause));
            } else if let Some(text) = parent.optional(file, warnings).filter(|text| !is_unedited_copy(text))
            {
                let files = Files::OnDisk { parent: parent.clone(), path: folder.to_owned() };
                self.add(&text, split(folder).1, origin, source, files, warnings);
            }
        }
    }

    /// Of two skills with one name, the first wins.
    fn add(
        &mut self,
        text: &str,
        folder: &str,
        origin: Origin,
        source: String,
        files: Files,
        warnings: &mut Vec<Warning>,
    ) {
        let Header { name, description, manual, remarks } = match Header::parse(text, folder) {
            Ok(header) => header,
            Err(cause) => return warnings.push(Warning::skipped(source, cause)),
        };
        match self.by_name.entry(name.clone()) {
            Entry::Vacant(free) => {
                self.remarks.extend(remarks.iter().map(|remark| Warning::new(&source, remark)));
                free.insert(Skill { name, description, origin, source, manual, files });
            }
            // Replacing a built-in skill is what `library` is for, and the same text twice is no clash.
            Entry::Occupied(taken)
                if origin == Origin::BuiltIn || taken.get().text(FILE).is_ok_and(|own| own == text) => {}
            Entry::Occupied(taken) => warnings.push(taken.get().shadows(source)),
        }
    }
}

impl Skill {
    fn shadows(&self, source: String) -> Warning {
        Warning::skipped(source, format!("{} is also named {}", self.source, self.name))
    }
}
