//! What a repository is and how it is tested: `setup` and `test`, worked out from the files at its root.

mod python;
#[cfg(test)]
mod tests;
mod walk;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use self::walk::{CACHES, PACKAGES, walk};
use crate::files::read_text;
use crate::settings::{Settings, Step};
use crate::text::one_line;

/// The commands that prepare and test a repository.
#[derive(Clone, Debug)]
pub struct Project {
    pub setup: Option<String>,
    pub test: Option<String>,
    /// The build tools found, by name.
    tools: Vec<&'static str>,
    /// What the detected commands need on `PATH`.
    pub programs: Vec<&'static str>,
    pub root: PathBuf,
    pub python: Python,
}

/// Which Python a worktree's commands get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Python {
    /// The user's, for a project that is not in Python.
    Unused,
    /// The user's, with the worktree ahead of anything installed in it: there is no `setup` to fill another.
    Inherited,
    /// A virtualenv of the worktree's own.
    Own,
}

/// The commands that one build tool needs.
struct BuildTool {
    tool: &'static str,
    program: &'static str,
    setup: Option<String>,
    test: Option<String>,
}

impl Project {
    /// Takes the settings' commands where it has any, and detects the rest.
    pub fn detect(root: &Path, settings: &Settings) -> Self {
        let offline = !settings.network;
        let found =
            [cargo(root), node(root), go(root), maven(root, offline).or_else(|| gradle(root, offline))];
        let mut found: Vec<_> = found.into_iter().flatten().collect();
        let python = python::detect(root, found.is_empty() && settings.test == Step::Detect);
        let is_python = python.is_some();
        found.extend(python);
        // A Makefile beside another tool's manifest usually just calls that tool.
        if found.iter().all(|found| found.test.is_none()) {
            found.extend(make(root));
        }
        let setup = choose(&settings.setup, found.iter().map(|found| &found.setup));
        let test = choose(&settings.test, found.iter().map(|found| &found.test));
        let python = match &setup {
            Some(setup) if is_python || python::installs_packages(setup) => Python::Own,
            _ if is_python => Python::Inherited,
            _ => Python::Unused,
        };
        let is_used = |found: &&BuildTool| {
            settings.setup == Step::Detect && found.setup.is_some()
                || settings.test == Step::Detect && found.test.is_some()
        };
        let programs = found.iter().filter(is_used).map(|found| found.program).collect();
        Self {
            setup,
            test,
            tools: found.iter().map(|found| found.tool).collect(),
            programs,
            root: root.into(),
            python,
        }
    }

    pub fn uses(&self, tool: &str) -> bool {
        self.tools.contains(&tool) || self.setup.as_ref().is_some_and(|setup| setup.contains(tool))
    }

    /// One line for the user.
    pub fn describe(&self) -> String {
        let step = |name, command: &Option<String>| match command {
            Some(command) => format!("{name} `{command}`"),
            None => format!("no {name} command"),
        };
        let tools = if self.tools.is_empty() { "no known build tool".into() } else { self.tools.join(", ") };
        let syntax_errors: String = self.syntax_errors().map(|flaw| format!("; {flaw}")).collect();
        format!(
            "detected {tools}; {}; {}{syntax_errors}",
            step("setup", &self.setup),
            step("test", &self.test)
        )
    }

    /// The manifests that do not parse, from which little could be detected.
    fn syntax_errors(&self) -> impl Iterator<Item = String> {
        let text = |name| read_text(&self.root.join(name));
        let json = text("package.json").and_then(|text| serde_json::from_str::<Value>(&text).err());
        let toml = text("pyproject.toml").and_then(|text| text.parse::<toml::Table>().err());
        let json = json.map(|error| format!("package.json is not JSON: {error}"));
        json.into_iter().chain(
            toml.map(|error| format!("pyproject.toml is not TOML: {}", one_line(&error.to_string(), 200))),
        )
    }
}

fn choose<'a>(step: &Step, detected: impl Iterator<Item = &'a Option<String>>) -> Option<String> {
    match step {
        Step::Off => None,
        Step::Run(command) => Some(command.clone()),
        Step::Detect => detected.flatten().cloned().reduce(|first, next| format!("{first} && {next}")),
    }
}

fn cargo(root: &Path) -> Option<BuildTool> {
    root.join("Cargo.toml").exists().then(|| BuildTool {
        tool: "Cargo",
        program: "cargo",
        setup: Some("cargo fetch".into()),
        test: Some("cargo test --workspace --no-fail-fast".into()),
    })
}

fn node(root: &Path) -> Option<BuildTool> {
    // A manifest that does not parse still goes to the package manager, which says where it is wrong.
    let manifest: Value = serde_json::from_str(&read_text(&root.join("package.json"))?).unwrap_or_default();
    let has = |name| root.join(name).exists();
    let declared =
        |name| manifest["packageManager"].as_str().is_some_and(|manager| manager.starts_with(name));
    let (tool, setup) = if has("pnpm-lock.yaml") {
        ("pnpm", "pnpm install --frozen-lockfile")
    } else if has("yarn.lock") {
        let modern = has(".yarnrc.yml") || (declared("yarn@") && !declared("yarn@1."));
        ("yarn", if modern { "yarn install --immutable" } else { "yarn install --frozen-lockfile" })
    } else if has("package-lock.json") || has("npm-shrinkwrap.json") {
        ("npm", "npm ci --no-audit --no-fund")
    } else if declared("pnpm@") {
        ("pnpm", "pnpm install --no-frozen-lockfile")
    } else if declared("yarn@") {
        ("yarn", "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install")
    } else {
        ("npm", "npm install --no-package-lock --no-audit --no-fund")
    };
    let script = manifest["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"));
    Some(BuildTool {
        tool,
        program: tool,
        setup: Some(setup.into()),
        test: script.map(|_| format!("{tool} test")),
    })
}

fn go(root: &Path) -> Option<BuildTool> {
    root.join("go.mod").exists().then(|| BuildTool {
        tool: "Go",
        program: "go",
        setup: Some("go mod download".into()),
        test: Some("go test ./...".into()),
    })
}

/// Maven and Gradle fetch their test runners only when tests start, so for a mission without network
/// `setup` starts a run that selects no test.
fn maven(root: &Path, offline: bool) -> Option<BuildTool> {
    let mvn = if root.join("mvnw").exists() { "sh ./mvnw" } else { "mvn" };
    root.join("pom.xml").exists().then(|| BuildTool {
        tool: "Maven",
        program: if mvn == "mvn" { mvn } else { "java" },
        setup: offline.then(|| {
            format!("{mvn} -B -q --fail-never test '-Dtest=*#none' -Dsurefire.failIfNoSpecifiedTests=false")
        }),
        test: Some(format!("{mvn} -B test")),
    })
}

fn gradle(root: &Path, offline: bool) -> Option<BuildTool> {
    let gradle = if root.join("gradlew").exists() { "bash ./gradlew" } else { "gradle" };
    let scripts = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    scripts.iter().any(|name| root.join(name).exists()).then(|| BuildTool {
        tool: "Gradle",
        program: if gradle == "gradle" { gradle } else { "java" },
        setup: offline.then(|| format!("{{ {gradle} --continue test --tests none || true; }}")),
        test: Some(format!("{gradle} --continue test")),
    })
}

fn make(root: &Path) -> Option<BuildTool> {
    let text = ["GNUmakefile", "makefile", "Makefile"].iter().find_map(|name| read_text(&root.join(name)))?;
    let rules =
        text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let rules = rules
        .filter(|(targets, rest)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('='));
    let targets: Vec<_> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
    let target = ["test", "check"].into_iter().find(|name| targets.contains(name));
    Some(BuildTool {
        tool: "Make",
        program: "make",
        setup: None,
        test: target.map(|target| format!("make {target}")),
    })
}
