//! The id of a git object.

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// A full hexadecimal object id. It is checked when read, so it is safe as an argument to git.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Oid(String);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a full git object id")]
pub struct NotAnOid(String);

impl Oid {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The abbreviation shown to people.
    pub fn short(&self) -> &str {
        &self.0[..8]
    }
}

impl TryFrom<String> for Oid {
    type Error = NotAnOid;

    fn try_from(text: String) -> Result<Self, NotAnOid> {
        let hex = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        if hex && matches!(text.len(), 40 | 64) { Ok(Self(text)) } else { Err(NotAnOid(text)) }
    }
}

impl FromStr for Oid {
    type Err = NotAnOid;

    fn from_str(text: &str) -> Result<Self, NotAnOid> {
        text.to_owned().try_into()
    }
}
