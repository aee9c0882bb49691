//! Tells which values are secrets, and takes them out of text that is shown or stored.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, MatchKind};

pub const PLACEHOLDER: &str = "[redacted]";
/// Shorter values are dummies such as `none` or `ollama`, and hiding them would garble ordinary text.
const SHORTEST_SECRET: usize = 8;

/// The variables in which CI systems and users put a token or key for the forge.
pub const FORGE_TOKENS: [&str; 9] = [
    "NIGHTCREW_APP_KEY",
    "NIGHTCREW_SIGNING_KEY",
    "NIGHTCREW_FORGE_TOKEN",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITLAB_TOKEN",
    "GITEA_TOKEN",
    "CI_JOB_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
];

/// The words that mark a variable's name as a secret's: some at the end of a word, as in `APIKEY`, and some anywhere.
const SECRET_ENDINGS: [&str; 4] = ["KEY", "KEYS", "PASS", "AUTH"];
const SECRET_PARTS: [&str; 7] =
    ["TOKEN", "SECRET", "PASSW", "PASSPHRASE", "PASSCODE", "AUTHORIZATION", "_PWD"];
/// A name that ends in one of these, such as `AUTH_URL`, says where a secret is used and does not hold it.
const PLACES: [&str; 10] =
    ["URL", "URI", "ENDPOINT", "ISSUER", "HOST", "DOMAIN", "PATH", "FILE", "DIR", "NAME"];

#[derive(Clone, Debug, Default)]
pub struct Redactor {
    secrets: Option<AhoCorasick>,
    /// Whether JSON writes some secret with escapes.
    escaped: bool,
}

impl Redactor {
    /// Each line of a secret counts as a secret, since output is often cut or indented by line.
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, aho_corasick::BuildError> {
        let lines = |secret: &str| secret.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>();
        let mut values: Vec<String> = secrets.into_iter().flat_map(|secret| lines(secret.as_ref())).collect();
        values.retain(|value| value.len() >= SHORTEST_SECRET);
        let escaped = values.iter().any(|value| value.contains(|c| matches!(c, '"' | '\\' | ..' ')));
        let secrets = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(values)?;
        Ok(Self { secrets: Some(secrets), escaped })
    }

    pub fn finds_secret(&self, bytes: &[u8]) -> bool {
        self.secrets.as_ref().is_some_and(|secrets| secrets.is_match(bytes))
    }

    /// Whether the text `json` may hold a secret, and so needs [`apply_to_json`](Self::apply_to_json).
    pub fn suspects(&self, json: &[u8]) -> bool {
        self.escaped || self.finds_secret(json)
    }

    pub fn apply<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let Some(secrets) = self.secrets.as_ref().filter(|secrets| secrets.is_match(text)) else {
            return text.into();
        };
        secrets.replace_all(text, &vec![PLACEHOLDER; secrets.patterns_len()]).into()
    }

    pub fn apply_to_bytes<'b>(&self, bytes: &'b [u8]) -> Cow<'b, [u8]> {
        let Some(secrets) = self.secrets.as_ref().filter(|secrets| secrets.is_match(bytes)) else {
            return bytes.into();
        };
        secrets.replace_all_bytes(bytes, &vec![PLACEHOLDER; secrets.patterns_len()]).into()
    }

    /// Redacts every string in `value`. Working on strings, not on JSON text, finds secrets that JSON escapes.
    pub fn apply_to_json(&self, value: &mut serde_json::Value) {
        use serde_json::Value;
        match value {
            Value::String(text) => {
                if let Cow::Owned(redacted) = self.apply(text) {
                    *text = redacted;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply_to_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.apply_to_json(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

/// Whether a variable or a header holds a secret, to judge by its name.
pub fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphabetic()).collect();
    let is_marked = SECRET_PARTS.iter().any(|part| name.contains(part))
        || words.iter().any(|word| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending)));
    // An address can carry a secret in its query or its user name.
    let is_place = words.last().is_some_and(|last| PLACES.contains(last)) && !value.contains(['?', '@']);
    is_marked && (!is_place || name.contains("SECRET"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_the_longest_secret_and_each_line_but_not_stand_ins() {
        let redactor =
            Redactor::new(["sk-12345678", "sk-12345678-more", "none", "line one\r\nline two"]).unwrap();
        assert_eq!(
            redactor.apply("none sk-12345678-more, sk-12345678\n  line two"),
            "none [redacted], [redacted]\n  [redacted]"
        );
    }

    #[test]
    fn a_name_marks_a_secret_by_its_words() {
        let address = "http://localhost:8081/realms/dev";
        for name in ["KEYCLOAK_URL", "AUTH_URL", "TOKEN_ENDPOINT", "GIT_AUTHOR_EMAIL", "PASSENGER_APP_ENV"] {
            assert!(!looks_secret(name, address), "{name}");
        }
        for name in
            ["APIKEY", "KEY2", "PGPASSWORD", "KEYCLOAK_PWD", "x-api-key", "authorization", "SECRET_URL"]
        {
            assert!(looks_secret(name, address), "{name}");
        }
        assert!(looks_secret("AUTH_URL", "https://example.test/?code=dummy"));
    }

    #[test]
    fn finds_a_secret_that_json_would_escape() {
        let mut value = serde_json::json!({"a": ["x pass\"word\\1 y"]});
        let redactor = Redactor::new(["pass\"word\\1"]).unwrap();
        assert!(redactor.suspects(value.to_string().as_bytes()));
        redactor.apply_to_json(&mut value);
        assert_eq!(value["a"][0], "x [redacted] y");
    }
}
