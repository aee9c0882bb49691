//! What tox would install and run, as shell commands.

use regex::regex;
use serde_json::Value;

use crate::project::shell::{self, Call};
use crate::project::tree::{Folder, keys, texts};

/// The calls of the environments that `call` names. One that has no section of its own is the base environment.
pub fn calls(folder: Folder<'_>, call: &Call) -> Option<Vec<Call>> {
    let (base, named) = environments(folder)?;
    let mut chosen: Vec<_> = call.values_of(&["-e"]).flat_map(|list| list.split(',')).collect();
    if chosen.is_empty() {
        chosen.push("");
    }
    let scripts = chosen.into_iter().map(|name| script(&named[name], &base));
    Some(scripts.flat_map(|script| shell::calls(&script, folder.path)).collect())
}

fn environments(folder: Folder<'_>) -> Option<(Value, Value)> {
    let native = [folder.toml("tox.toml"), folder.toml("pyproject.toml")["tool"]["tox"].clone()];
    if let Some(config) = native.iter().find(|config| config["env_run_base"].is_object()) {
        return Some((config["env_run_base"].clone(), config["env"].clone()));
    }
    let sections = ini(&folder.text("tox.ini"));
    let named =
        keys(&sections).filter_map(|name| Some((name.strip_prefix("testenv:")?, sections[name].clone())));
    sections["testenv"].is_object().then(|| (sections["testenv"].clone(), named.collect()))
}

/// Sections of keys, each with a list of lines.
fn ini(text: &str) -> Value {
    let mut sections = Value::Null;
    let (mut section, mut key) = (String::new(), String::new());
    for line in text.replace("\\\n", " ").lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let mut value = line;
        if let Some(name) = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = name.to_owned();
            continue;
        } else if let Some((name, rest)) = line.split_once('=').filter(|_| !line.starts_with([' ', '\t'])) {
            (key, value) = (name.trim().to_owned(), rest);
        }
        // A line such as `py39: mock` is only for some environments.
        if !value.trim().is_empty() && !regex!(r"^\s*[A-Za-z0-9!{},.-]+: ").is_match(value) {
            match &mut sections[&section][&key] {
                Value::Array(lines) => lines.push(value.trim().into()),
                empty => *empty = vec![value.trim()].into(),
            }
        }
    }
    sections
}

fn script(own: &Value, base: &Value) -> String {
    let setting = |key: &str| if own[key].is_null() { &base[key] } else { &own[key] };
    let requirement =
        |line: &str| if line.starts_with('-') { line.replacen("-r", "-r ", 1) } else { shell::quote(line) };
    let words = texts(setting("deps")).map(|line| requirement(&line.replace("{toxinidir}/", "")));
    let words = words.chain(texts(setting("extras")).map(|extra| format!("'.[{extra}]'")));
    let words = words.chain(texts(setting("dependency_groups")).map(|group| format!("--group {group}")));
    let commands =
        setting("commands").as_array().into_iter().flatten().map(|command| match command.as_str() {
            Some(line) => regex!(r"\{posargs:?([^{}]*)\}").replace_all(line, "$1").into_owned(),
            None => texts(command).map(shell::quote).collect::<Vec<_>>().join(" "),
        });
    let lines: Vec<_> = [format!("pip install {}", words.collect::<Vec<_>>().join(" "))]
        .into_iter()
        .chain(commands)
        .collect();
    // tox's own substitutions are as unknown as the shell's.
    lines.join("\n").replace('{', "${")
}
