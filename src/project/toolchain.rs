//! Tells a fault of this machine's tools from a fault of the project.

use regex::regex;

use super::declared::{self, scripts};
use super::programs;
use super::shell::{self, Call, quote};
use super::tree::{Tree, join};
use crate::domain::event::StopCause;
use crate::text::one_line;

/// What a tool prints when its version, or that of another, does not suit the project.
const VERSION_COMPLAINTS: &[(&str, &[&str])] = &[
    ("rustc", &["requires rustc ", "feature `edition2024` is required", "error: toolchain '"]),
    ("go", &["go.mod requires go >=", "toolchain not available"]),
    ("node", &["The engine \"node\" is incompatible", "code EBADENGINE", "ERR_PNPM_UNSUPPORTED_ENGINE"]),
    ("pnpm", &["ERR_PNPM_LOCKFILE_BREAKING_CHANGE", "ERR_PNPM_BAD_PM_VERSION"]),
    ("yarn", &["However the current global version of Yarn is"]),
    ("uv", &["Required uv version"]),
    (
        "python",
        &[
            "requires a different Python",
            "No interpreter found for Python",
            "is not supported by the project",
            "pyenv: version `",
        ],
    ),
    (
        "java",
        &[
            "invalid target release",
            "invalid source release",
            "error: release version ",
            "Cannot find a Java installation",
        ],
    ),
    ("cmake", &["or higher is required.  You are running version"]),
    ("ruby", &["Your Ruby version is ", "requires ruby version "]),
    ("php", &["your php version ("]),
    ("dotnet", &["NETSDK1045", "A compatible .NET SDK was not found"]),
    ("elixir", &["it supports only Elixir"]),
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ToolFault {
    #[error(
        "`{0}` is missing on this machine; install it on PATH or in `setup`, or open its folder with `allow-read`"
    )]
    Missing(String),
    #[error(
        "this machine has the wrong version of `{tool}` ({detail}); install the one that the project asks for"
    )]
    Version { tool: &'static str, detail: String },
}

/// The oldest version of a program that a manifest allows, for programs that do not refuse to install without it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MinimumVersion {
    program: &'static str,
    version: Vec<u32>,
    folder: String,
    /// The manifest, and what it says.
    source: String,
}

/// A command that succeeds if a tool is there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    pub tool: String,
    pub command: String,
}

impl ToolFault {
    /// The fault that the output of a failed command shows, if it shows one.
    pub fn in_output(output: &str) -> Option<Self> {
        let complaint = output.lines().find_map(|line| {
            let (tool, _) =
                VERSION_COMPLAINTS.iter().find(|(_, signs)| signs.iter().any(|sign| line.contains(sign)))?;
            Some(Self::Version { tool, detail: one_line(line, 300) })
        });
        let missing = [
            regex!(
                r"(?m)^(?:[^\s:]+: (?:line )?[0-9]+|[^\s:]*sh|pyenv|bundler): (?:exec: )?([A-Za-z0-9_.+-]+): (?:command )?not found$"
            ),
            regex!(
                r"(?m)^(?:g?make(?:\[[0-9]+\])?|\S*env): [‘']?([A-Za-z0-9_.+-]+)[’']?: (?:No such file or directory|Command not found)$"
            ),
            regex!(r"(?m)^\S*python[0-9.]*: No module named ([A-Za-z0-9_]+)$"),
            regex!(
                r"(?m)^error: (?:no such command: `|'|linker `)([a-z0-9-]+)(?:`$|' is not installed|` not found)"
            ),
            regex!(
                r"No (CMAKE_[A-Z]+_COMPILER) could be found|(ensurepip) is not\s+available|(JAVA_HOME) is not set"
            ),
        ];
        let tool = || {
            missing.iter().find_map(|pattern| pattern.captures(output)).map(|found| found.extract::<1>().1[0])
        };
        complaint.or_else(|| tool().map(|tool| Self::Missing(tool.to_owned())))
    }

    pub fn tool(&self) -> &str {
        match self {
            Self::Missing(tool) => tool,
            Self::Version { tool, .. } => tool,
        }
    }

    pub fn cause(&self) -> StopCause {
        match self {
            Self::Missing(_) => StopCause::MissingTool,
            Self::Version { .. } => StopCause::WrongToolchain,
        }
    }
}

impl MinimumVersion {
    /// `range` is a version, or a range as npm writes them. `None` if it has no lower end.
    pub fn new(program: &'static str, range: &str, folder: &str, manifest: &str) -> Option<Self> {
        let lowest = |part: &str| numbers(part).filter(|_| !part.trim_start().starts_with('<'));
        let version = range.split("||").map(lowest).min()??;
        let source = format!("{} asks for {}", join(folder, manifest)?, one_line(range, 60));
        Some(Self { program, version, folder: folder.to_owned(), source })
    }

    /// It runs in the project's folder, where a version manager may choose another version.
    pub fn command(&self) -> String {
        shell::in_folder(&self.folder, &format!("{} --version", self.program))
    }

    /// `printed` is the output of [`command`](Self::command).
    pub fn fault(&self, printed: &str) -> Option<ToolFault> {
        let mut found = numbers(printed)?;
        let detail = format!("it is {}, and {}", one_line(printed, 60), self.source);
        found.resize(3, 0);
        (found < self.version).then_some(ToolFault::Version { tool: self.program, detail })
    }
}

fn numbers(text: &str) -> Option<Vec<u32>> {
    regex!(r"[0-9]+(\.[0-9]+){0,2}")
        .find(text)?
        .as_str()
        .split('.')
        .map(|number| number.parse().ok())
        .collect()
}

/// The programs that `command` is sure to run. The list ends where the command may change what is on `PATH`.
pub fn probes(tree: &Tree, command: &str) -> Vec<Probe> {
    let keeps_path = |call: &Call| {
        let is_plain = regex!(r"^[A-Za-z0-9_][A-Za-z0-9_.+-]*$").is_match(call.program());
        let changes = ["source", "export", "eval", "alias", "function"].contains(&call.program());
        call.is_literal() && is_plain && !changes && !call.text.contains("PATH=") && !programs::installs(call)
    };
    let mut probes = Vec::new();
    for call in shell::calls(command, "").into_iter().take_while(keeps_path) {
        probes.push(Probe::program(call.program(), ""));
        match &call.words[..] {
            [python, option, module, ..]
                if python.starts_with("python") && option == "-m" && module == "pytest" =>
            {
                let find = "import importlib.util as util, sys; sys.exit(not util.find_spec('pytest'))";
                probes.push(Probe { tool: module.clone(), command: format!("{python} -c {}", quote(find)) });
            }
            // yarn and bun find a script's programs in ways of their own.
            [manager, ..]
                if ["npm", "pnpm"].contains(&manager.as_str())
                    && scripts::package_script(tree, &call).is_some() =>
            {
                let leaves =
                    declared::Step::new(tree, call.clone()).leaves.into_iter().take(1).filter(keeps_path);
                let folders = std::path::Path::new(&call.folder).ancestors();
                let path: String =
                    folders.map(|it| format!("{}:", it.join("node_modules/.bin").display())).collect();
                probes.extend(
                    leaves
                        .filter(|it| it.folder == call.folder)
                        .map(|it| Probe::program(it.program(), &path)),
                );
            }
            _ => {}
        }
    }
    probes
}

impl Probe {
    /// For a program that is a file, which the sandbox may hide even where `PATH` names it.
    pub fn readable(name: &str) -> Self {
        Self { tool: name.to_owned(), command: format!(r#": < "$(command -v {name})""#) }
    }

    /// `more_path` is put before `PATH`.
    fn program(name: &str, more_path: &str) -> Self {
        let path =
            if more_path.is_empty() { String::new() } else { format!("PATH={}$PATH ", quote(more_path)) };
        Self { tool: name.to_owned(), command: format!("{path}command -v {name}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_or_old_tool_is_named_and_a_failing_test_is_not() {
        for (output, tool) in [
            ("/bin/bash: line 1: poetry: command not found", Some("poetry")),
            ("> jest\n\nsh: 1: jest: not found\n", Some("jest")),
            (
                "make: protoc: No such file or directory\nmake: *** [Makefile:2: test] Error 127",
                Some("protoc"),
            ),
            ("/usr/bin/env: ‘node’: No such file or directory", Some("node")),
            ("/venv/bin/python: No module named pytest", Some("pytest")),
            ("error: 'cargo-clippy' is not installed for the toolchain 'stable'", Some("cargo-clippy")),
            ("error: no such command: `nextest`\n", Some("nextest")),
            ("go: go.mod requires go >= 1.99 (running go 1.22.1; GOTOOLCHAIN=local)", Some("go")),
            ("ERROR: Package 'a' requires a different Python: 3.11.7 not in '>=4'", Some("python")),
            ("/bin/bash: line 1: ./run.sh: No such file or directory", None),
            ("error: user: not found", None),
            ("ModuleNotFoundError: No module named 'answer'", None),
        ] {
            assert_eq!(ToolFault::in_output(output).as_ref().map(ToolFault::tool), tool, "{output}");
        }
    }

    #[test]
    fn only_a_version_below_the_whole_range_is_wrong() {
        for (range, is_wrong) in [
            (">=22", true),
            (">= 20.21", true),
            (">=20", false),
            ("^18.1 || >=22", false),
            ("<21", false),
            ("*", false),
        ] {
            let fault =
                MinimumVersion::new("node", range, "", "package.json").and_then(|it| it.fault("v20.20.2\n"));
            assert_eq!(fault.is_some(), is_wrong, "{range}");
        }
    }
}
