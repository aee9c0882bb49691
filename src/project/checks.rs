//! Chooses a repository's checks: the linters, formatters and type checkers that it runs itself.

use std::collections::BTreeMap;

use itertools::Itertools;
use regex::regex;

use super::declared::{self, Ci, Makefile, Step, pre_commit, scripts};
use super::programs::{self, Ecosystem, LINTERS, Linter};
use super::shell::{self, Call, in_folder, quote};
use super::subproject::Subproject;
use super::tree::{Folder, Tree, is_within, keys};

const FIX_FLAGS: [&str; 5] = ["--fix", "--write", "-w", "--apply", "--autocorrect"];

/// Whether a script or Make target of this name is meant to check.
pub fn is_check_name(name: &str) -> bool {
    let names = regex!(
        r"^((run|ci|test|check)[:_-])?(lint|type[:_-]?check|check[:_-]?types?|tsc|vet)$|^(format|fmt|prettier)[:_-]check$|^check[:_-](format|fmt)$"
    );
    names.is_match(name)
}

/// The commands by name. What `test` already runs is not run again.
pub fn detect(tree: &Tree, ci: &Ci, subprojects: &[Subproject], test: &[Step]) -> BTreeMap<String, String> {
    let runs = test.iter().flat_map(|step| step.leaves.clone()).collect();
    let mut chooser = Chooser { tree, ci, subprojects, runs, checks: BTreeMap::new() };
    let usual = subprojects.iter().flat_map(|project| chooser.usual_scripts(project)).collect_vec();
    // Whole scripts come first, so that a linter which one of them runs is not added again.
    let others = ci.steps().chain(&usual).filter(|step| !chooser.add_script(step)).collect_vec();
    others.iter().flat_map(|step| &step.leaves).for_each(|call| chooser.add_call(call));
    // Without settings of its own, pre-commit's mypy sees none of the project's packages, and so finds less.
    let is_comparable = |call: &Call| {
        programs::linter(call).is_some_and(|it| it.name != "mypy" || is_configured(tree.root(), it))
    };
    pre_commit::hooks(tree)
        .iter()
        .filter(|hook| is_comparable(&hook.call))
        .for_each(|hook| chooser.add_call(&hook.call));
    // Where the CI lints, it decides. A linter that it does not run may have been given up long ago.
    for project in subprojects.iter().filter(|project| !lints(ci, project)) {
        let own = LINTERS.iter().filter(|linter| linter.ecosystem == project.ecosystem);
        for linter in own.filter(|linter| is_configured(tree.folder(&project.folder), linter)) {
            chooser.add_linter(project, linter, None);
        }
    }
    chooser.checks
}

struct Chooser<'a> {
    tree: &'a Tree,
    ci: &'a Ci,
    subprojects: &'a [Subproject],
    /// What the tests and the checks so far run.
    runs: Vec<Call>,
    checks: BTreeMap<String, String>,
}

impl<'a> Chooser<'a> {
    fn usual_scripts(&self, project: &Subproject) -> Vec<Step> {
        let folder = self.tree.folder(&project.folder);
        let named = |manifest, runner: &str| -> Vec<String> {
            let manifest = folder.json(manifest);
            keys(&manifest["scripts"])
                .filter(|name| is_check_name(name))
                .map(|name| format!("{runner} run {name}"))
                .collect()
        };
        let mut commands = match project.ecosystem {
            Ecosystem::Node => named("package.json", project.tool),
            Ecosystem::Php => named("composer.json", "composer"),
            _ => Vec::new(),
        };
        if let Some(makefile) = Makefile::read(folder).filter(|_| !lints(self.ci, project)) {
            let targets = ["lint", "typecheck", "vet"].into_iter().filter(|target| makefile.has(target));
            commands.extend(targets.map(|target| format!("make {target}")));
        }
        commands.iter().flat_map(|command| declared::steps(self.tree, command, folder.path)).collect()
    }

    /// Takes a script whole if it only checks, and says whether it does.
    fn add_script(&mut self, step: &Step) -> bool {
        let Some(name) = scripts::name(self.tree, &step.call).filter(|name| self.only_checks(step, name))
        else {
            return false;
        };
        let is_new =
            |call: &Call| !self.runs.iter().any(|run| run.folder == call.folder && run.text == call.text);
        if !step.leaves.iter().any(is_new) {
            return true;
        }
        let command = match scripts::package_script(self.tree, &step.call).zip(self.node_project(&step.call))
        {
            Some(((folder, _), project)) => {
                // The members of a workspace see each other's types only once they are built.
                let is_this = |other: &Step| other.call == step.call;
                let builds =
                    self.ci.jobs.iter().any(|job| job.builds_before(self.tree.folder(&folder), is_this));
                let build = if builds && !project.members.is_empty() {
                    format!("{} run build && ", project.tool)
                } else {
                    String::new()
                };
                (folder, format!("{build}{} run {}", project.tool, quote(&name)))
            }
            None => (step.call.folder.clone(), step.call.text.clone()),
        };
        self.insert(&command.0, &name, &command.1);
        true
    }

    fn node_project(&self, call: &Call) -> Option<&'a Subproject> {
        let (folder, _) = scripts::package_script(self.tree, call)?;
        self.owner(&folder, Ecosystem::Node)
    }

    fn only_checks(&self, step: &Step, name: &str) -> bool {
        let is_harmless = |call: &Call| match programs::linter(call) {
            Some(linter) => {
                let rewrites =
                    FIX_FLAGS.iter().any(|flag| call.mentions(flag)) || !has_check_flag(linter, &call.text);
                !rewrites && self.owner(&call.folder, linter.ecosystem).is_some()
            }
            None if is_check_name(name) => programs::test_runner(call).is_none() && !call.mentions("--fix"),
            None => ["", "set", "export", "echo", "["].contains(&call.program()),
        };
        let lints = is_check_name(name) || step.leaves.iter().any(|call| programs::linter(call).is_some());
        let is_script = scripts::package_script(self.tree, &step.call).is_some();
        lints
            && !name.starts_with("build")
            && step.is_self_contained()
            && step.leaves.iter().all(is_harmless)
            && (!is_script || self.node_project(&step.call).is_some())
    }

    fn add_call(&mut self, call: &Call) {
        let Some(linter) = programs::linter(call) else { return };
        let own = call.starting_at(linter.program()).filter(|_| !call.is_conditional);
        let own = own
            .filter(|text| shell::is_literal(text) && has_check_flag(linter, text) && !text.contains(" +"));
        let owner = self.owner(&call.folder, linter.ecosystem);
        if let (Some(owner), Some(text)) = (owner, own) {
            let command =
                text.split(' ').filter(|word| !word.is_empty() && !FIX_FLAGS.contains(word)).join(" ");
            return self.add_linter(owner, linter, Some(Call::new(&call.folder, &command)));
        }
        // A command that cannot be read, as in a loop over modules, stands for every project that it may reach.
        let is_reached = |project: &&Subproject| {
            project.ecosystem == linter.ecosystem && is_within(&project.folder, &call.folder)
        };
        let beneath = self
            .subprojects
            .iter()
            .filter(is_reached)
            .filter(|_| owner.is_none() || linter.ecosystem == Ecosystem::Go);
        owner.into_iter().chain(beneath).for_each(|project| self.add_linter(project, linter, None));
    }

    fn add_linter(&mut self, project: &Subproject, linter: &'static Linter, own: Option<Call>) {
        let folder = self.tree.folder(&project.folder);
        let call = own.unwrap_or_else(|| Call::new(folder.path, &usual_command(folder, linter)));
        let is_run = self.runs.iter().any(|run| {
            (run.folder == call.folder || run.is_conditional && is_within(&call.folder, &run.folder))
                && programs::linter(run) == Some(linter)
        });
        if !is_run && !call.text.is_empty() && self.is_installed(project, linter) {
            self.insert(&call.folder, linter.name, &format!("{}{}", project.launcher, call.text));
        }
    }

    fn insert(&mut self, folder: &str, name: &str, command: &str) {
        let name = if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") };
        if !self.checks.contains_key(&name) {
            self.runs
                .extend(declared::steps(self.tree, command, folder).into_iter().flat_map(|step| step.leaves));
            self.checks.insert(name, in_folder(folder, command));
        }
    }

    /// The innermost project of that ecosystem that holds `folder`.
    fn owner(&self, folder: &str, ecosystem: Ecosystem) -> Option<&'a Subproject> {
        self.subprojects
            .iter()
            .rfind(|project| project.ecosystem == ecosystem && is_within(folder, &project.folder))
    }

    /// Whether `setup` brings the linter, where that depends on the project's manifest.
    fn is_installed(&self, project: &Subproject, linter: &Linter) -> bool {
        let (manifests, package): (&[&str], _) = match (linter.ecosystem, linter.name) {
            (Ecosystem::Node, "tsc") => (&["package.json"], "\"typescript\":".to_owned()),
            (Ecosystem::Node, name) => (&["package.json"], format!("{name}\":")),
            (Ecosystem::Ruby, name) => (&["Gemfile", ".gemspec"], name.trim_end_matches("rb").to_owned()),
            (Ecosystem::Php, "phpcs") => (&["composer.json"], "php_codesniffer".to_owned()),
            (Ecosystem::Php, name) => (&["composer.json"], name.to_owned()),
            _ => return true,
        };
        [self.tree.folder(&project.folder), self.tree.root()].into_iter().any(|folder| {
            let mut files =
                folder.names().filter(|name| manifests.iter().any(|manifest| name.ends_with(manifest)));
            files.any(|name| folder.text(name).contains(&package))
        })
    }
}

fn has_check_flag(linter: &Linter, text: &str) -> bool {
    linter.check_flags.is_empty()
        || linter.check_flags.iter().any(|flag| format!("{text} ").contains(&format!(" {flag} ")))
}

/// Whether the CI runs any linter for the project.
fn lints(ci: &Ci, project: &Subproject) -> bool {
    let mut calls = ci.leaves().filter(|call| is_within(&project.folder, &call.folder));
    calls.any(|call| programs::linter(call).is_some_and(|linter| linter.ecosystem == project.ecosystem))
}

fn is_configured(folder: Folder<'_>, linter: &Linter) -> bool {
    linter.configs.iter().any(|config| match config.split_once(':') {
        Some((file, text)) => folder.text(file).contains(text),
        None => folder.names().any(|name| name.starts_with(config)),
    })
}

fn usual_command(folder: Folder<'_>, linter: &Linter) -> String {
    match linter.name {
        "mypy" => {
            let settings =
                ["pyproject.toml", "mypy.ini", ".mypy.ini", "setup.cfg"].map(|name| folder.text(name));
            let names_files =
                regex!(r"(?m)^\[(tool\.)?mypy\]\n([^\[\n].*\n|\n)*?(files|packages|modules) *=");
            let name =
                folder.toml("pyproject.toml")["project"]["name"].as_str().unwrap_or("src").replace('-', "_");
            let source = ["src", &name].into_iter().find(|name| folder.has(name)).unwrap_or(".");
            if settings.iter().any(|text| names_files.is_match(text)) {
                "mypy".into()
            } else {
                format!("mypy {}", quote(source))
            }
        }
        // Such a file lists no sources of its own, so without `-b` nothing would be checked.
        "tsc" | "vue-tsc" if folder.text("tsconfig.json").contains("\"references\"") => {
            format!("{} -b", linter.name)
        }
        _ => linter.command.to_owned(),
    }
}
