//! Points a hook's command at its trusted scripts.
//!
//! A hook runs in the agent's worktree, so that it can read and format the files there. Taken as written,
//! `node hooks/check.js` would then run the agent's copy of the script.

use std::path::{Path, PathBuf};

use super::shell::{self, SimpleCommand, Word};

/// Programs, and their verbs, that run the file which comes next.
const LAUNCHERS: &[&str] = &[
    ".", "source", "sh", "bash", "zsh", "dash", "node", "deno", "bun", "npx", "pnpm", "yarn", "tsx",
    "ts-node", "python", "python3", "uv", "poetry", "ruby", "perl", "php", "pwsh", "run", "exec",
];

/// Their options that take a value.
const VALUED: &[&str] =
    &["-o", "-eo", "-euo", "-r", "--require", "--import", "--with", "--python", "-W", "-X"];

/// After one of these comes code or a module's name, not a file.
const INLINE: &[&str] = &["-c", "-m", "-e", "-p", "-ne", "-pe", "--eval"];

const NODE_EXTENSIONS: [&str; 3] = ["js", "mjs", "cjs"];
const OTHER_EXTENSIONS: [&str; 8] = ["ts", "mts", "py", "sh", "bash", "rb", "pl", "php"];

/// What `setup` makes is in no commit, so it is taken from the worktree.
const INSTALLED: [&str; 5] = ["node_modules", ".venv", "venv", "vendor", "target"];

/// The variables by which other tools' hooks name the project's root.
pub const PROJECT_VARIABLES: [&str; 2] = ["CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR"];

/// A hook's command, ready to run in any worktree.
#[derive(Debug)]
pub struct Resolved {
    pub command: String,
    pub scripts: Vec<PathBuf>,
}

/// Makes each script in `run` absolute: under `home`, or under `trusted` if it is named from the project's root.
pub fn resolve(run: &str, home: &Path, trusted: &Path) -> Resolved {
    resolve_from(run, Some(home.to_owned()), trusted)
}

/// `folder` follows the command's `cd`s, and is `None` once it cannot.
fn resolve_from(run: &str, mut folder: Option<PathBuf>, trusted: &Path) -> Resolved {
    let mut resolved = Resolved { command: String::new(), scripts: Vec::new() };
    let mut copied = 0;
    for command in shell::parse(run) {
        let locate = |word: &Word| locate(&word.text, folder.as_deref(), trusted);
        let (word, launcher, replacement) = if command.program() == "cd" {
            folder = command.arguments().first().and_then(locate);
            continue;
        } else if let Some(word) = command.inline_script() {
            (word, "", resolve_from(&word.text, folder.clone(), trusted))
        } else if let Some((word, launcher)) = script_of(&command, locate)
            && let Some(script) = locate(word)
        {
            let command = script.to_string_lossy().into_owned();
            (word, launcher, Resolved { command, scripts: vec![script] })
        } else {
            continue;
        };
        if let (false, Ok(quoted)) = (replacement.scripts.is_empty(), shlex::try_quote(&replacement.command))
        {
            resolved.command.extend([&run[copied..word.span.start], launcher, &quoted]);
            resolved.scripts.extend(replacement.scripts);
            copied = word.span.end;
        }
    }
    resolved.command.push_str(&run[copied..]);
    resolved
}

/// The word that names the file which `command` executes, and what must be put before it.
fn script_of(
    command: &SimpleCommand,
    locate: impl Fn(&Word) -> Option<PathBuf>,
) -> Option<(&Word, &'static str)> {
    let program = command.call().first()?;
    if has_extension(program, &NODE_EXTENSIONS) {
        return Some((program, "node "));
    }
    if has_extension(program, &OTHER_EXTENSIONS) {
        return Some((program, ""));
    }
    if !LAUNCHERS.contains(&command.program()) {
        return program.text.contains('/').then_some((program, ""));
    }
    let mut words = shell::after_options(command.arguments(), VALUED);
    while LAUNCHERS.contains(&words.first()?.text.as_str()) {
        words = shell::after_options(&words[1..], VALUED);
    }
    let script = words.first()?;
    let option = command.words.iter().take_while(|word| word.span != script.span).last()?;
    if INLINE.contains(&option.text.as_str()) && !command.is_shell() {
        return None;
    }
    let is_path = script.text.contains('/') && !script.text.starts_with('@');
    let is_file = is_path
        || has_extension(script, &NODE_EXTENSIONS)
        || has_extension(script, &OTHER_EXTENSIONS)
        || locate(script).is_some_and(|path| path.is_file());
    is_file.then_some((script, ""))
}

/// `None` for a path that is absolute, installed, or known only once the shell has expanded it.
fn locate(path: &str, folder: Option<&Path>, trusted: &Path) -> Option<PathBuf> {
    let roots = PROJECT_VARIABLES.iter().flat_map(|name| [format!("${name}"), format!("${{{name}}}")]);
    let from_root = roots
        .chain(["$(git rev-parse --show-toplevel)".to_owned()])
        .find_map(|root| path.strip_prefix(&root).filter(|rest| rest.is_empty() || rest.starts_with('/')));
    let (base, rest) = match from_root {
        Some(rest) => (trusted, rest.trim_start_matches('/')),
        None => (folder?, path),
    };
    let is_plain = !rest.starts_with(['/', '~']) && !rest.contains(['$', '`', '*']);
    let is_installed = rest.split('/').any(|part| INSTALLED.contains(&part));
    (is_plain && !is_installed).then(|| base.join(rest).components().collect())
}

fn has_extension(word: &Word, extensions: &[&str]) -> bool {
    word.text.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_are_resolved_and_other_words_are_left_to_the_worktree() {
        for (run, expected) in [
            ("node hooks/a.js src/b.js", "node /home/hooks/a.js src/b.js"),
            ("a.mjs", "node /home/a.mjs"),
            ("X=1 ./check | python3 -u 'my hook.py'", "X=1 /home/check | python3 -u '/home/my hook.py'"),
            ("\"$CLAUDE_PROJECT_DIR\"/.claude/a.sh", "/trusted/.claude/a.sh"),
            ("uv run ${CLAUDE_PROJECT_DIR}/a.py", "uv run /trusted/a.py"),
            ("cd scripts && ./a.sh", "cd scripts && /home/scripts/a.sh"),
            ("cd \"$CLAUDE_PROJECT_DIR\" && sh a.sh", "cd \"$CLAUDE_PROJECT_DIR\" && sh /trusted/a.sh"),
            (".venv/bin/python a.py", ".venv/bin/python /home/a.py"),
            ("bash -euo pipefail a.sh; sh -e b.sh", "bash -euo pipefail /home/a.sh; sh -e /home/b.sh"),
            ("bash -c 'cd sub; node a.js'", "bash -c 'cd sub; node /home/sub/a.js'"),
            (r#"sh -c "grep 'a\.b' x; ./a.sh""#, r#"sh -c "grep 'a\\.b' x; /home/a.sh""#),
            ("pnpm exec tsx a.ts", "pnpm exec tsx /home/a.ts"),
            ("uv run --with x a.py", "uv run --with x /home/a.py"),
            ("perl -pe 's/a/b/' src/a.js", ""),
            ("sh -c 'cargo fmt'", ""),
            ("npx prettier --write src/a.js", ""),
            ("./node_modules/.bin/eslint src/a.js", ""),
            ("python -m black src/a.py", ""),
            ("grep -q TODO src/a.js", ""),
            ("/usr/bin/true; sh ~/a.sh; sh $X/a.sh", ""),
        ] {
            let expected = if expected.is_empty() { run } else { expected };
            assert_eq!(resolve(run, Path::new("/home"), Path::new("/trusted")).command, expected);
        }
    }
}
