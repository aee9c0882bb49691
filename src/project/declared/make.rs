//! The rules of a Makefile, read without running Make.

use std::collections::HashMap;

use regex::regex;

use crate::project::shell::{self, Call};
use crate::project::tree::Folder;

pub struct Makefile {
    /// Each target's prerequisites, as calls of Make, and then its recipe.
    rules: HashMap<String, Vec<String>>,
    variables: HashMap<String, Option<String>>,
    folder: String,
}

impl Makefile {
    pub fn read(folder: Folder<'_>) -> Option<Self> {
        let name = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| folder.has(name))?;
        let variables = HashMap::from([("MAKE".to_owned(), Some("make".to_owned()))]);
        let mut makefile = Self { rules: HashMap::new(), variables, folder: folder.path.to_owned() };
        let mut targets = Vec::new();
        for line in folder.text(name).replace("\\\n", " ").lines().filter(|line| !line.starts_with('#')) {
            if let Some(recipe) = line.strip_prefix('\t') {
                makefile.add(&targets, recipe.trim_start_matches(['@', '-', '+', ' ', '\t']));
            } else if let Some(found) =
                regex!(r"^(?:export )?([A-Za-z0-9_]+)[ \t]*([:?+]*)=([^#]*)").captures(line)
            {
                let (_, [name, operator, value]) = found.extract();
                let value = shell::fill_in(value.trim(), &makefile.variables);
                // A variable that is set twice may depend on a condition.
                let is_known =
                    !makefile.variables.contains_key(name) && operator != "+" && value.len() < 1000;
                makefile.variables.insert(name.to_owned(), is_known.then_some(value));
            } else if let Some(found) = regex!(r"^([^:=#]+)::?([^=#;]*)(?:;(.*)|#.*)?$").captures(line) {
                targets = found[1].split_whitespace().map(str::to_owned).collect();
                makefile.add(&targets, "");
                for needed in found[2].split_whitespace().filter(|needed| *needed != "|") {
                    makefile.add(&targets, &format!("make {needed}"));
                }
                makefile.add(&targets, found.get(3).map_or("", |recipe| recipe.as_str()));
            }
        }
        Some(makefile)
    }

    fn add(&mut self, targets: &[String], line: &str) {
        targets.iter().for_each(|target| self.rules.entry(target.clone()).or_default().push(line.to_owned()));
    }

    pub fn has(&self, target: &str) -> bool {
        self.rules.contains_key(target)
    }

    pub fn calls(&self, target: &str) -> Option<Vec<Call>> {
        let lines = self.rules.get(target)?.iter().map(|line| shell::fill_in(line, &self.variables));
        Some(lines.flat_map(|line| shell::calls(&line, &self.folder)).collect())
    }
}
