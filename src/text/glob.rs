//! Globs, as every setting, rule and tool reads them: `*` stays within a folder, and `a{,.min}` has two forms.
//! Brackets and braces also match themselves, since real folders are named `[id]` and `{{name}}`.

use globset::{Error, Glob, GlobBuilder, GlobSet};

/// A glob that starts at the folder which paths are relative to.
pub fn one(pattern: &str) -> Result<Glob, Error> {
    let pattern = or_as_written(pattern.trim_start_matches("./"));
    GlobBuilder::new(&pattern).literal_separator(true).empty_alternates(true).build()
}

/// Use this for a single glob too: `Glob::compile_matcher` panics on one that is too large.
pub fn set(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<GlobSet, Error> {
    GlobSet::new(patterns.into_iter().map(|pattern| one(pattern.as_ref())).collect::<Result<Vec<_>, _>>()?)
}

/// `pattern` with each `[…]` and each outermost `{…}` made to match its own text too. It suits a `.gitignore` line.
pub fn or_as_written(pattern: &str) -> String {
    let mut widened = String::new();
    // Where the outermost open brace stands in `pattern` and in `widened`.
    let (mut at, mut depth, mut opening) = (0, 0_usize, (0, 0));
    while let Some(token) = token(&pattern[at..]) {
        let closes_outermost = token == "}" && depth == 1;
        match token {
            "{" if depth == 0 => (depth, opening) = (1, (at, widened.len())),
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += token.len();
        if closes_outermost {
            widened.insert(opening.1, '{');
            widened += &format!("}},{}}}", escaped(&pattern[opening.0..at]));
        } else if !(token.starts_with('[') && token.ends_with(']')) {
            widened += token;
        } else if Glob::new(token).is_ok() {
            widened += &format!("{{{token},{}}}", escaped(token));
        } else {
            // `[user-id]` is no class, because `r-i` is no range.
            widened += &escaped(token);
        }
    }
    widened
}

/// The start of `pattern`: a class, an escaped character or a plain one. A class that is never closed takes the rest.
fn token(pattern: &str) -> Option<&str> {
    let mut characters = pattern.chars();
    let length = match characters.next()? {
        '\\' => 1 + characters.next().map_or(0, char::len_utf8),
        '[' => class_length(pattern.as_bytes()).unwrap_or(pattern.len()),
        other => other.len_utf8(),
    };
    Some(&pattern[..length])
}

/// A `]` does not close a class if it is the first member, or ends a name such as `[:alpha:]`.
fn class_length(class: &[u8]) -> Option<usize> {
    let first = if matches!(class.get(1)?, b'!' | b'^') { 2 } else { 1 };
    (first + 1..class.len()).find(|&at| class[at] == b']' && class[at - 1] != b':').map(|end| end + 1)
}

fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| "[]{},*?\\".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// `pattern` as `.gitignore` reads it: a name with no folder before it matches at any depth.
pub fn anywhere(pattern: &str) -> String {
    if pattern.trim_end_matches('/').contains('/') { pattern.to_owned() } else { format!("**/{pattern}") }
}

/// The items of a list, split at commas and line breaks but not within a glob's braces.
pub fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    text.split(move |c| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == '\n' || (c == ',' && depth == 0)
    })
    .map(str::trim)
    .filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_glob_means_one_thing() {
        for (pattern, path, matches) in [
            ("./src/*.js", "src/a.js", true),
            ("src/*.js", "src/sub/a.js", false),
            ("src/a{,.min}.js", "src/a.js", true),
            ("*.js", "src/sub/a.js", true),
            ("./*.js", "src/a.js", false),
            ("app/[id]/*.tsx", "app/[id]/page.tsx", true),
            ("app/[id]/*.tsx", "app/id/page.tsx", false),
            ("app/[user-id]/*.[jt]s", "app/[user-id]/route.ts", true),
            ("app/[[...slug]]/**", "app/[[...slug]]/a/page.tsx", true),
            ("app/{[id],new}/*", "app/[id]/page.tsx", true),
            ("{{project.name}}/*.{py,md}", "{{project.name}}/setup.py", true),
            ("{**/a,b}/*", "x/y/a/z", true),
            ("[[:digit:]]-[!a].sql", "1-b.sql", true),
            (r"\[id\].ts", "[id].ts", true),
        ] {
            assert_eq!(set([anywhere(pattern)]).unwrap().is_match(path), matches, "{pattern} {path}");
        }
    }

    #[test]
    fn a_glob_that_is_too_large_is_an_error() {
        assert!(set(["?".repeat(400_000)]).is_err());
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn a_path_matches_itself(path in r"(a|é|/x|\[[a-z.-]{1,6}\]|\[\[a\]\]|\{[a-z,]{0,4}\}|\{\{a\}\}|\(b\)){1,6}") {
            prop_assert!(set([&path]).unwrap().is_match(&path));
        }

        #[test]
        fn items_come_back_as_written(written in prop::collection::vec(r"[a-z*/]{1,5}(\{a,b\})?", 0..6)) {
            let joined = written.join(", ");
            prop_assert_eq!(items(&joined).collect::<Vec<_>>(), written);
        }
    }
}
