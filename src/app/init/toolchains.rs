//! The steps that give a workflow's job the project's toolchains.

use itertools::Itertools;
use serde_json::Value;

use crate::files::read_text;
use crate::project::{Ecosystem, Project, Subproject};

/// The comment in an example workflow that the steps replace.
const PLACE: &str = "# Install the project's toolchains here.";

pub fn add_to(workflow: &str, project: &Project) -> String {
    let used = project.subprojects.iter().filter(|it| !it.is_member);
    let steps = used
        .flat_map(|it| steps(project, it))
        .unique_by(|step| step.lines().next().map(str::to_owned))
        .join("\n");
    let replace = |line: &str| match line.strip_suffix(PLACE).filter(|_| !steps.is_empty()) {
        Some(indent) => steps.lines().map(|step| format!("{indent}{step}\n")).collect(),
        None => format!("{line}\n"),
    };
    workflow.lines().map(replace).collect()
}

/// Hosted runners have rustup, which follows `rust-toolchain.toml`, and CMake, Maven and Gradle.
fn steps(project: &Project, part: &Subproject) -> Vec<String> {
    let path = |name: &str| std::path::Path::new(&part.folder).join(name);
    let file = |names: &[&str]| {
        let paths = names.iter().flat_map(|name| [path(name), name.into()]);
        paths
            .into_iter()
            .find(|path| project.root.join(path).is_file())
            .map(|path| Value::from(path.to_string_lossy()))
    };
    let action = |name: &str, inputs: &[&str]| {
        let with = if inputs.is_empty() { "" } else { "\n  with:" };
        format!("- uses: {name}{with}{}", inputs.iter().map(|input| format!("\n    {input}")).join(""))
    };
    let version = |key: &str, files: &[&str], otherwise: &str| {
        file(files).map_or(otherwise.to_owned(), |file| format!("{key}: {file}"))
    };
    let node = || {
        action(
            "actions/setup-node@v6",
            &[&version("node-version-file", &[".nvmrc", ".node-version"], "node-version: lts/*")],
        )
    };
    let python = || {
        action(
            "actions/setup-python@v6",
            &[&version("python-version-file", &[".python-version"], "python-version: 3.x")],
        )
    };
    let run = |command: &str| format!("- run: {command}");
    match (part.ecosystem, part.tool) {
        (Ecosystem::Node, "bun") => vec![action("oven-sh/setup-bun@v2", &[])],
        (Ecosystem::Node, "npm") => vec![node()],
        (Ecosystem::Node, manager) => {
            // Corepack would download the manager into a home folder that commands cannot see.
            let manifest: Value = serde_json::from_str(
                &read_text(&project.root.join(path("package.json"))).unwrap_or_default(),
            )
            .unwrap_or_default();
            let pinned = manifest["packageManager"]
                .as_str()
                .and_then(|pinned| regex::regex!(r"^pnpm@[0-9.]+").find(pinned));
            let package = match manager {
                "yarn" if part.setup.as_ref().is_some_and(|setup| setup.contains("--immutable")) => {
                    "corepack"
                }
                _ => pinned.map_or(manager, |pinned| pinned.as_str()),
            };
            vec![node(), run(&format!("npm install --global --force {package}"))]
        }
        (Ecosystem::Python, "uv") => vec![python(), action("astral-sh/setup-uv@v7", &[])],
        (Ecosystem::Python, "pip") => vec![python()],
        (Ecosystem::Python, _) => vec![python(), run(&format!("pipx install {}", part.program))],
        (Ecosystem::Go, _) => vec![action(
            "actions/setup-go@v6",
            &[&version("go-version-file", &["go.mod"], ""), "cache: false"],
        )],
        (Ecosystem::Maven | Ecosystem::Gradle, _) => {
            let version = version("java-version-file", &[".java-version"], "java-version: 21");
            vec![action("actions/setup-java@v5", &["distribution: temurin", &version])]
        }
        (Ecosystem::Ruby, _) if file(&[".ruby-version"]).is_some() => vec![action("ruby/setup-ruby@v1", &[])],
        (Ecosystem::Ruby, _) => vec![action("ruby/setup-ruby@v1", &["ruby-version: ruby"])],
        (Ecosystem::Php, _) => vec![action("shivammathur/setup-php@v2", &["php-version: latest"])],
        (Ecosystem::Dotnet, _) => vec![action(
            "actions/setup-dotnet@v5",
            &[&version("global-json-file", &["global.json"], "dotnet-version: 10.x")],
        )],
        (Ecosystem::Elixir, _) => {
            vec![action("erlef/setup-beam@v1", &["otp-version: '28'", "elixir-version: '1'"])]
        }
        (Ecosystem::Cargo | Ecosystem::CMake | Ecosystem::Other, _) => Vec::new(),
    }
}
