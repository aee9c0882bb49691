//! Follows a command into the script, Make target or tox environment that it names.

use std::collections::HashSet;

use serde_json::Value;

use super::make::Makefile;
use super::tox;
use crate::project::shell::{self, Call};
use crate::project::tree::{Folder, Tree, file_name, join, keys, texts};

/// How many scripts are followed from one command.
const MAX_SCRIPTS: usize = 100;
const FOLDER_OPTIONS: &[&str] = &["--prefix", "--dir", "--cwd", "-C", "--directory"];

/// What `call` runs in the end, in order.
pub fn leaves(tree: &Tree, call: &Call) -> Vec<Call> {
    let (mut leaves, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![call.clone()]);
    while let Some(call) = pending.pop() {
        match body(tree, &call) {
            Some(_)
                if seen.len() >= MAX_SCRIPTS || !seen.insert((call.folder.clone(), call.words.clone())) => {}
            Some(inner) => {
                let inherit = |inner: Call| if call.is_conditional { inner.conditional() } else { inner };
                pending.extend(inner.into_iter().rev().map(inherit));
            }
            None => leaves.push(call),
        }
    }
    leaves
}

/// The folder and the name of the `package.json` script that `call` runs.
pub fn package_script(tree: &Tree, call: &Call) -> Option<(String, String)> {
    let ["npm" | "pnpm" | "yarn" | "bun", ..] = [call.program()] else { return None };
    let (mut folder, mut operands) = operands(call)?;
    let is_member = |name: &&str| tree.folder(&folder).has(&format!("{name}/package.json"));
    let member = call.values_of(&["--filter", "--workspace", "-w"]).next().filter(is_member);
    if let Some(member) = member {
        folder = join(&folder, member)?;
        operands.retain(|operand| *operand != member);
    }
    let name = match operands[..] {
        ["run" | "run-script", name, ..] => name,
        // `bun test` is bun's own runner, and npm runs no other script without `run`.
        ["test" | "build", ..] if call.program() == "bun" => return None,
        [name, ..] if name == "test" || call.program() != "npm" => name,
        _ => return None,
    };
    let in_members = ["-r", "--recursive", "--filter", "--workspaces", "--workspace", "-w"];
    let is_own = member.is_some() || !in_members.iter().any(|flag| call.mentions(flag));
    let exists = tree.folder(&folder).json("package.json")["scripts"][name].is_string();
    (is_own && exists).then(|| (folder, name.to_owned()))
}

/// The name of the script or target that `call` runs, if it runs one.
pub fn name(tree: &Tree, call: &Call) -> Option<String> {
    body(tree, call)?;
    let last = || operands(call)?.1.last().copied().or(Some(call.program()));
    let name = package_script(tree, call).map(|(_, name)| name);
    name.or_else(|| Some(file_name(last()?).trim_end_matches(".sh").to_owned()))
}

/// Where the call's options send it, and its arguments that are not options.
fn operands(call: &Call) -> Option<(String, Vec<&str>)> {
    let target = call.values_of(FOLDER_OPTIONS).next();
    let words = call.words.iter().skip(1).map(String::as_str);
    let words = words.filter(|word| !word.starts_with('-') && !word.contains('=') && Some(*word) != target);
    Some((join(&call.folder, target.unwrap_or("."))?, words.collect()))
}

fn body(tree: &Tree, call: &Call) -> Option<Vec<Call>> {
    if let Some((folder, name)) = package_script(tree, call) {
        let manifest = tree.folder(&folder).json("package.json");
        let scripts = ["pre", "", "post"].map(|stage| &manifest["scripts"][format!("{stage}{name}")]);
        return Some(
            scripts.into_iter().flat_map(texts).flat_map(|text| shell::calls(text, &folder)).collect(),
        );
    }
    let (path, operands) = operands(call)?;
    let folder = tree.folder(&path);
    match (call.program(), &operands[..]) {
        ("run-s" | "run-p" | "npm-run-all" | "npm-run-all2", patterns) => {
            Some(matching_scripts(folder, patterns))
        }
        ("make", targets) => {
            let makefile = Makefile::read(folder)?;
            targets
                .iter()
                .filter_map(|target| makefile.calls(target))
                .reduce(|all, more| [all, more].concat())
        }
        ("composer", ["run" | "run-script", name, ..] | [name, ..]) => {
            let manifest = folder.json("composer.json");
            let lines = texts(manifest["scripts"].get(name)?)
                .map(|line| line.replace("@php ", "").replace('@', "composer "));
            Some(lines.flat_map(|line| shell::calls(&line, &path)).collect())
        }
        ("pdm", ["run", name, ..] | [name, ..]) if !call.mentions("tox") => {
            pdm_script(&folder.toml("pyproject.toml")["tool"]["pdm"]["scripts"][name], &path)
        }
        _ if call.mentions("tox") && !call.mentions("install") => tox::calls(folder, call),
        ("sh" | "bash", [script, ..])
        | ("uv" | "poetry", ["run", "sh" | "bash", script, ..] | ["run", script, ..]) => {
            shell_script(folder, script)
        }
        (script, _) => shell_script(folder, script).filter(|_| script.contains('/')),
    }
}

fn matching_scripts(folder: Folder<'_>, patterns: &[&str]) -> Vec<Call> {
    let manifest = folder.json("package.json");
    let matches = |name: &&str| {
        let matches = |pattern: &&str| {
            pattern.split_once('*').map_or(name == pattern, |(start, _)| name.starts_with(start))
        };
        patterns.iter().any(matches)
    };
    let call = |name| Call::new(folder.path, &format!("npm run {}", shell::quote(name)));
    keys(&manifest["scripts"]).filter(matches).map(call).collect()
}

fn pdm_script(script: &Value, folder: &str) -> Option<Vec<Call>> {
    let parts = texts(&script["composite"]).map(|part| format!("pdm run {part}"));
    let texts =
        [script, &script["shell"], &script["cmd"]].into_iter().filter_map(Value::as_str).map(Into::into);
    let calls: Vec<_> = parts.chain(texts).flat_map(|text: String| shell::calls(&text, folder)).collect();
    (!calls.is_empty()).then_some(calls)
}

fn shell_script(folder: Folder<'_>, path: &str) -> Option<Vec<Call>> {
    let text = folder.tracks(path).then(|| folder.text(path))?;
    let is_shell = path.ends_with(".sh")
        || text.lines().next()?.split(['/', ' ']).any(|word| word == "sh" || word == "bash");
    // The wrappers of Maven and Gradle stand for those tools.
    (is_shell && !["mvnw", "gradlew"].contains(&file_name(path))).then(|| shell::calls(&text, folder.path))
}
