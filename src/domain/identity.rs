//! A person as git names them.

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// Neither part is empty, or holds a character that would end it in a commit.
#[derive(Clone, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[display("{name} <{email}>")]
#[serde(try_from = "String", into = "String")]
pub struct Identity {
    name: String,
    email: String,
}

impl Identity {
    pub fn new(name: &str, email: &str) -> Option<Self> {
        let (name, email) = (name.trim(), email.trim());
        let is_plain =
            |part: &str| !part.is_empty() && !part.contains(|c: char| c.is_control() || "<>".contains(c));
        (is_plain(name) && is_plain(email) && email.contains('@'))
            .then(|| Self { name: name.into(), email: email.into() })
    }

    /// Reads `Name <address>`.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, email) = text.trim().strip_suffix('>')?.split_once('<')?;
        Self::new(name, email)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn email(&self) -> &str {
        &self.email
    }
}

/// nightcrew itself, so that no commit depends on the user's git identity.
impl Default for Identity {
    fn default() -> Self {
        Self { name: "nightcrew".into(), email: "nightcrew@noreply.invalid".into() }
    }
}

impl TryFrom<String> for Identity {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("expected Name <address>")
    }
}

impl From<Identity> for String {
    fn from(identity: Identity) -> Self {
        identity.to_string()
    }
}
