//! Splits shell text into simple commands, well enough to tell which programs it names.
//!
//! Nothing is expanded or run, and any text is accepted: an open quote ends with the text. A full parser
//! would reject text with a syntax error, although bash runs the lines before the error.

mod lexer;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use lexer::parse;

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];

/// Words that come before the program without being it.
const KEYWORDS: [&str; 9] = ["!", "{", "if", "then", "elif", "else", "while", "until", "do"];

/// Programs that run the rest of their arguments, each with those of its options that take a value.
const WRAPPERS: [(&str, &[&str]); 12] = [
    ("builtin", &[]),
    ("busybox", &[]),
    ("command", &[]),
    ("env", &["-u", "-C"]),
    ("exec", &["-a"]),
    ("nice", &["-n"]),
    ("nohup", &[]),
    ("setsid", &[]),
    ("stdbuf", &[]),
    ("time", &[]),
    ("timeout", &["-k", "-s"]),
    ("xargs", &["-I", "-n", "-P", "-d", "-L"]),
];

/// How deep `sh -c` and substitutions are followed, and how far back a pipeline.
const MAX_DEPTH: usize = 8;

/// One program with its arguments and redirections.
#[derive(Debug, Default)]
pub struct SimpleCommand {
    pub words: Vec<Word>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// Its input is the previous command's output.
    pub piped: bool,
    /// The text of its here-document or here-string.
    pub document: Option<String>,
    /// The text inside each of its `$(…)`, `<(…)` and backquotes.
    pub substitutions: Vec<String>,
}

#[derive(Debug)]
pub struct Word {
    /// Without quotes.
    pub text: String,
    /// Where it stands in the source, quotes included.
    pub span: Range<usize>,
}

/// A command, with the programs whose output it is given.
#[derive(Debug)]
pub struct Invocation {
    pub command: SimpleCommand,
    pub sources: Vec<String>,
}

/// Every command in `text`, with those that it hands to `eval`, to another shell or to a substitution.
pub fn commands(text: &str) -> Vec<Invocation> {
    let mut found = Vec::new();
    collect(text, MAX_DEPTH, &mut found);
    found
}

impl SimpleCommand {
    /// The program and its arguments, without the keywords, assignments and wrappers before them.
    pub fn call(&self) -> &[Word] {
        let mut words = self.words.as_slice();
        while let Some((first, rest)) = words.split_first() {
            let name = file_name(&first.text);
            if KEYWORDS.contains(&name) || is_assignment(&first.text) {
                words = rest;
            } else if let Some((_, valued)) = WRAPPERS.iter().find(|(wrapper, _)| *wrapper == name)
                && !(name == "command"
                    && rest.first().is_some_and(|word| word.text.eq_ignore_ascii_case("-v")))
            {
                words = after_options(rest, valued);
                if name == "timeout" {
                    words = words.get(1..).unwrap_or_default();
                }
            } else {
                break;
            }
        }
        words
    }

    /// The program's file name up to its first dot, so `mkfs` for `/sbin/mkfs.ext4`. Empty if there is none.
    pub fn program(&self) -> &str {
        let name = self.call().first().map_or("", |word| file_name(&word.text));
        name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(name)
    }

    pub fn arguments(&self) -> &[Word] {
        self.call().get(1..).unwrap_or_default()
    }

    pub fn is_shell(&self) -> bool {
        SHELLS.contains(&self.program())
    }

    /// The argument of `sh -c`.
    pub fn inline_script(&self) -> Option<&Word> {
        let is_option = |text: &str| text.starts_with('-') && !text.starts_with("--") && text.contains('c');
        self.arguments().iter().skip_while(|word| !is_option(&word.text)).nth(1).filter(|_| self.is_shell())
    }

    /// The shell text that this command would run.
    fn script(&self) -> Option<String> {
        if self.program() == "eval" {
            return Some(joined(self.arguments()));
        }
        let document = || self.document.clone().filter(|_| self.is_shell());
        self.inline_script().map(|word| word.text.clone()).or_else(document)
    }
}

/// The words without their quotes, separated by spaces.
pub fn joined(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// Skips leading options. Those in `valued` take the next word with them.
pub fn after_options<'a>(mut words: &'a [Word], valued: &[&str]) -> &'a [Word] {
    while let Some(option) = words.first().filter(|word| word.text.starts_with('-')) {
        let taken = if valued.contains(&option.text.as_str()) { 2 } else { 1 };
        words = words.get(taken..).unwrap_or_default();
    }
    words
}

fn collect(text: &str, depth: usize, found: &mut Vec<Invocation>) {
    let mut pipeline: Vec<String> = Vec::new();
    for command in parse(text) {
        if !command.piped {
            pipeline.clear();
        }
        let mut sources = pipeline[pipeline.len().saturating_sub(MAX_DEPTH)..].to_vec();
        if let Some(depth) = depth.checked_sub(1) {
            let first = found.len();
            command.substitutions.iter().for_each(|inner| collect(inner, depth, found));
            let script = command.script();
            // `sh -c 'echo $(curl …)'` only prints what it fetched.
            if script.as_ref().is_none_or(|script| script.starts_with(['$', '`'])) {
                sources.extend(found[first..].iter().map(|inner| inner.command.program().to_owned()));
            }
            script.iter().for_each(|script| collect(script, depth, found));
        }
        pipeline.push(command.program().to_owned());
        found.push(Invocation { command, sources });
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}
