//! Takes shell text apart, far enough to see which programs it runs and in which folders. Nothing here is a guard:
//! text that is not understood only makes detection fall back to its defaults.

use std::collections::HashMap;

use regex::{Captures, regex};

use super::tree::join;

/// One command of a script, with any pipe or `||` that follows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// Where it runs, relative to the repository's root.
    pub folder: String,
    pub text: String,
    /// The program and its arguments, without the variables that are set for it.
    pub words: Vec<String>,
    /// Whether it might not run, or not in `folder`, as inside an `if` or a loop.
    pub is_conditional: bool,
}

impl Call {
    pub fn new(folder: &str, text: &str) -> Self {
        let words = shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(Into::into).collect());
        let words = words.into_iter().skip_while(|word| assignment(word).is_some());
        let words =
            words.take_while(|word| !word.starts_with(['|', '>']) && !word.starts_with("2>")).collect();
        Self { folder: folder.to_owned(), text: text.to_owned(), words, is_conditional: false }
    }

    pub fn conditional(self) -> Self {
        Self { is_conditional: true, ..self }
    }

    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// Whether it can be run by itself as it is written.
    pub fn is_literal(&self) -> bool {
        !self.is_conditional && is_literal(&self.text)
    }

    /// Whether these words follow each other in it, however they are quoted and whatever path leads to them.
    pub fn mentions(&self, sign: &str) -> bool {
        let tokens = self.text.split(|c: char| !c.is_alphanumeric() && !"-_./:+".contains(c));
        let tokens: Vec<_> = tokens
            .filter(|token| !token.is_empty() && !token.starts_with('+'))
            .map(|token| token.rsplit_once("bin/").map_or(token.trim_start_matches("./"), |(_, name)| name))
            .collect();
        let wanted: Vec<_> = sign.split(' ').collect();
        tokens.windows(wanted.len()).any(|window| window == wanted)
    }

    /// The text from `program` on, which leaves out a launcher such as `uv run` or `npx`.
    pub fn starting_at(&self, program: &str) -> Option<&str> {
        let mut found = self.text.match_indices(program).map(|(at, _)| self.text.split_at(at));
        let stands_alone = |(before, rest): &(&str, &str)| {
            (before.is_empty() || before.ends_with([' ', '/', '}', ')']))
                && !before.trim_end().ends_with("--with")
                && rest[program.len()..].chars().next().is_none_or(char::is_whitespace)
        };
        found.find(stands_alone).map(|(_, rest)| rest)
    }

    /// The values of an option, whether written `--name VALUE` or `--name=VALUE`.
    pub fn values_of<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.words.iter().enumerate().filter_map(move |(at, word)| match word.split_once('=') {
            Some((name, value)) => names.contains(&name).then_some(value),
            None => self.words.get(at + 1).filter(|_| names.contains(&word.as_str())).map(String::as_str),
        })
    }
}

/// Whether `text` has no variable, substitution, pipe or redirection.
pub fn is_literal(text: &str) -> bool {
    !text.contains(['$', '`', '|', '<', '>', '\n']) && !text.contains("()")
}

/// The commands of a script that starts in `folder`. Variables that it sets to plain text are filled in.
pub fn calls(script: &str, folder: &str) -> Vec<Call> {
    const MAX_NESTING: usize = 8;
    nested_calls(&script.replace("\\\n", " "), folder, MAX_NESTING)
}

fn nested_calls(script: &str, folder: &str, nesting: usize) -> Vec<Call> {
    let (mut calls, mut folder, mut variables) = (Vec::new(), folder.to_owned(), HashMap::new());
    let (mut blocks, mut is_lost) = (0_usize, false);
    for segment in split(script, &["&&", ";", "\n"]) {
        let (keyword, rest) = segment.split_once(' ').unwrap_or((segment, ""));
        match keyword {
            "if" | "for" | "while" | "case" => blocks += 1,
            "fi" | "done" | "esac" => blocks = blocks.saturating_sub(1),
            _ => {}
        }
        let text = match keyword {
            "if" | "elif" | "then" | "else" | "do" | "time" | "exec" => rest.trim_start(),
            "fi" | "done" | "esac" | "for" | "case" => "",
            _ => segment,
        };
        let text = fill_in(text, &variables);
        let call = Call::new(&folder, &text);
        let found = match (&call.words[..], subshell(&text)) {
            (_, Some(inner)) if nesting > 0 => nested_calls(inner, &folder, nesting - 1),
            ([cd, target], _) if cd == "cd" || cd == "pushd" => {
                let target = join(&folder, target).filter(|target| is_literal(target));
                is_lost |= target.is_none();
                folder = target.unwrap_or(folder);
                continue;
            }
            _ => {
                if let Some(Some([word])) = shlex::split(text.trim_start_matches("export ")).map(single)
                    && let Some((name, value)) = assignment(&word)
                {
                    let known = (blocks == 0 && is_literal(value)).then(|| value.to_owned());
                    variables.insert(name.to_owned(), known);
                }
                Vec::from_iter((!text.is_empty()).then_some(call))
            }
        };
        calls.extend(
            found.into_iter().map(|call| if blocks > 0 || is_lost { call.conditional() } else { call }),
        );
    }
    calls
}

fn single(words: Vec<String>) -> Option<[String; 1]> {
    words.try_into().ok()
}

/// Replaces `$NAME`, `${NAME}` and Make's `$(NAME)` where the value is known.
pub fn fill_in(text: &str, variables: &HashMap<String, Option<String>>) -> String {
    let value = |found: &Captures| {
        let (whole, [name]) = found.extract();
        variables.get(name).cloned().flatten().unwrap_or_else(|| whole.to_owned())
    };
    regex!(r"\$(?:([A-Za-z0-9_]+)|\{([A-Za-z0-9_]+)\}|\(([A-Za-z0-9_]+)\))")
        .replace_all(text, value)
        .into_owned()
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').filter(|(name, _)| is_name(name))
}

/// The parts of `script` between the `separators` that stand outside quotes and parentheses, without comments.
pub fn split<'a>(script: &'a str, separators: &[&str]) -> Vec<&'a str> {
    let (mut parts, mut start, mut skip_to) = (Vec::new(), 0, 0);
    let (mut quote, mut depth) = (None, 0_usize);
    for (at, c) in script.char_indices() {
        let (before, rest) = script.split_at(at);
        match (quote, c) {
            _ if at < skip_to => {}
            (None | Some('"'), '\\') => skip_to = at + 2,
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '#') if before.chars().next_back().is_none_or(char::is_whitespace) => {
                skip_to = at + rest.find('\n').unwrap_or(rest.len());
                if depth == 0 {
                    parts.push(&script[start..at]);
                    start = skip_to;
                }
            }
            (None, '(') => depth += 1,
            (None, ')') => depth = depth.saturating_sub(1),
            _ => {
                if let Some(separator) = separators.iter().find(|it| depth == 0 && rest.starts_with(**it)) {
                    parts.push(&script[start..at]);
                    start = at + separator.len();
                    skip_to = start;
                }
            }
        }
    }
    parts.push(&script[start..]);
    parts.into_iter().map(str::trim).filter(|part| !part.is_empty()).collect()
}

fn subshell(text: &str) -> Option<&str> {
    text.strip_prefix('(')?.strip_suffix(')').filter(|_| split(text, &["&&", "||", ";", " "]).len() == 1)
}

/// The command of one project, for a chain that starts at the repository's root.
pub fn in_folder(folder: &str, command: &str) -> String {
    match folder {
        "" => command.to_owned(),
        _ if folder.starts_with('-') => format!("(cd {} && {command})", quote(&format!("./{folder}"))),
        _ => format!("(cd {} && {command})", quote(folder)),
    }
}

/// The folder and the command of a subshell, such as [`in_folder`] writes.
pub fn folder_and_command(text: &str) -> Option<(String, &str)> {
    let inner = subshell(text)?;
    let moved = || {
        let (first, rest) = inner.split_once("&&")?;
        let [cd, folder] = <[String; 2]>::try_from(shlex::split(first)?).ok()?;
        Some((join("", &folder).filter(|folder| cd == "cd" && is_literal(folder))?, rest.trim()))
    };
    Some(moved().unwrap_or((String::new(), inner)))
}

pub fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_script_is_read_with_its_folders_and_variables() {
        let script = "set -e # it's strict\nexport SRC='a b'\n(cd web && A=1 npm test) && cd ./api/\n\
                      if [ -d v ]; then BIN=v/; fi\n${BIN}mypy \\\n $SRC; echo 'x && y'";
        let listing: Vec<_> = calls(script, "")
            .iter()
            .map(|call| format!("{}:{}", call.folder, call.words.join(",")))
            .collect();
        let expected = [
            ":set,-e",
            ":export,SRC=a b",
            "web:npm,test",
            "api:[,-d,v,]",
            "api:",
            "api:${BIN}mypy,a,b",
            "api:echo,x && y",
        ];
        assert_eq!(listing, expected);
    }

    proptest! {
        #[test]
        fn a_folder_reads_back_and_no_text_panics(folder in "[a-c' (é-]{1,6}", text in "[a-c'\"\\\\ ()#&;=$é\n]{0,24}") {
            let command = in_folder(&folder, "a && b");
            prop_assert_eq!(folder_and_command(&command), Some((folder, "a && b")));
            calls(&text, "");
        }
    }
}
