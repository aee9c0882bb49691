//! What an agent writes about a finished change, for its commit and its pull request.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeDescription {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<ThreadReply>,
}

/// The answer to a review thread that a revision was to deal with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadReply {
    /// The id of the thread's first comment.
    pub thread: u64,
    pub reply: String,
    #[serde(default)]
    pub resolved: bool,
}

impl ChangeDescription {
    /// Takes from `earlier` whatever this one leaves out.
    pub fn over(self, earlier: Self) -> Self {
        let either = |own: Option<String>, other: Option<String>| {
            own.into_iter().chain(other).find(|it| !it.trim().is_empty())
        };
        Self {
            title: either(self.title, earlier.title),
            description: either(self.description, earlier.description),
            replies: [self.replies, earlier.replies].concat(),
        }
    }
}
