//! The part of `setup` and of the build that depends on the manifests alone, and so is done once for all worktrees.

use itertools::Itertools;
use regex::regex;
use serde_json::Value;

use super::declared;
use super::shell::{self, Call, folder_and_command, in_folder};
use super::subproject::Subproject;
use super::tree::{Folder, Tree};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sharing {
    pub packages: Option<Packages>,
    pub build: Option<Build>,
}

/// `setup` in two parts. Install scripts may read any file of the project, so they belong to the second.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packages {
    /// Unpacks npm's packages.
    pub install: String,
    /// Does the rest in a worktree that has a copy of them.
    pub finish: String,
}

/// Compiles a Cargo project as its tests and checks do, and runs no test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    /// The part of `setup` that downloads the dependencies. It may be empty.
    pub fetch: String,
    pub compile: String,
}

impl Sharing {
    /// `commands` are the test command and the checks.
    pub fn find<'a>(
        tree: &Tree,
        projects: &[Subproject],
        setup: &str,
        commands: impl Iterator<Item = &'a String>,
    ) -> Self {
        Self { packages: packages(tree, projects, setup), build: build(tree, setup, commands) }
    }
}

fn packages(tree: &Tree, projects: &[Subproject], setup: &str) -> Option<Packages> {
    let npm =
        regex!(r"^npm (ci|install)( --(no-audit|no-fund|no-package-lock|prefer-offline|legacy-peer-deps))*$");
    let (mut install, mut finish, mut is_known) = (Vec::new(), Vec::new(), true);
    for part in shell::split(setup, &["&&"]) {
        let (folder, command) = folder_and_command(part).unwrap_or((String::new(), part));
        if is_known && npm.is_match(command) {
            install.push(in_folder(&folder, &format!("{command} --ignore-scripts")));
            finish.push(in_folder(&folder, install_scripts(tree.folder(&folder))?));
        } else {
            // A command of the user's own may change what a later `npm` installs.
            is_known &= projects.iter().any(|project| project.setup.as_deref() == Some(command));
            finish.push(part.to_owned());
        }
    }
    (!install.is_empty()).then(|| Packages { install: install.join(" && "), finish: finish.join(" && ") })
}

/// The command that runs what `--ignore-scripts` left out, or `None` where the two parts would differ from the whole.
fn install_scripts(folder: Folder<'_>) -> Option<&'static str> {
    let manifest = folder.json("package.json");
    let has_script = |name: &str| manifest["scripts"][name].is_string();
    // `npm rebuild` would run these at another moment than an install does, or not at all.
    let has_own_scripts = ["preinstall", "install", "postinstall", "prepublish"].into_iter().any(has_script);
    if has_own_scripts || !manifest["workspaces"].is_null() || !installs_only_archives(folder, &manifest) {
        return None;
    }
    Some(match has_script("prepare") {
        true => r#"npm rebuild && { [ "$(npm config get ignore-scripts)" = true ] || npm run prepare; }"#,
        false => "npm rebuild",
    })
}

/// A local dependency differs from tree to tree, and one from git is built by a script while it is unpacked.
fn installs_only_archives(folder: Folder<'_>, manifest: &Value) -> bool {
    let is_archive = regex!(r"^(npm:.*|https?://.*\.(tgz|tar\.gz)|([^/:.][^/:]*)?)$");
    let is_other = regex!(r#""file:|: *"[^":]*\.(tgz|tar\.gz)"|"resolved": *"git|install-links"#);
    let lists =
        ["dependencies", "devDependencies", "optionalDependencies"].map(|kind| manifest[kind].as_object());
    let files = ["package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc"];
    lists
        .into_iter()
        .flatten()
        .flatten()
        .all(|(_, source)| source.as_str().is_some_and(|it| is_archive.is_match(it)))
        && !files.iter().any(|name| is_other.is_match(&folder.text(name)))
}

fn build<'a>(tree: &Tree, setup: &str, commands: impl Iterator<Item = &'a String>) -> Option<Build> {
    let fetches = shell::calls(setup, "").into_iter().filter(|call| call.program() == "cargo").collect_vec();
    // A `setup` that compiles fills the build folder before a copy could.
    if !fetches.iter().all(|call| call.is_literal() && call.mentions("cargo fetch")) {
        return None;
    }
    let calls = commands.flat_map(|command| declared::steps(tree, command, "")).flat_map(|step| step.leaves);
    let compile = calls.filter_map(|call| Some(in_folder(&call.folder, &without_running(&call)?)));
    let fetch = fetches.iter().map(|call| in_folder(&call.folder, &call.text)).join(" && ");
    Some(Build { fetch, compile: compile.unique().join("\n") }).filter(|build| !build.compile.is_empty())
}

fn without_running(call: &Call) -> Option<String> {
    let cargo = regex!(r"\bcargo (?:\+\S+ )?(?:(test|nextest run)|build|check|clippy)(?: |$)");
    let found = cargo.captures(&call.text).filter(|_| call.is_literal() && call.program() == "cargo")?;
    let mut text = call.text.clone();
    found.get(1).inspect(|runner| text.insert_str(runner.end(), " --no-run"));
    Some(text)
}
