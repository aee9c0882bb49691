//! How a request to a forge fails, and what the person who reads the log can do about it.

use std::fmt::Display;

use reqwest::StatusCode;

use super::Kind;
use crate::text::one_line;

#[derive(Debug, thiserror::Error)]
#[error("{request} failed: {cause}{}", remedy.map(|remedy| format!(". {remedy}")).unwrap_or_default())]
pub struct Error {
    pub kind: ErrorKind,
    request: String,
    cause: String,
    remedy: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The token lacks a right.
    Forbidden,
    /// Also how forges hide what the token may not see.
    NotFound,
    /// The forge understood the request and declined it.
    Invalid,
    /// The answer was lost, so the request may or may not have taken effect.
    Unsure,
    /// The forge cannot be reached, keeps limiting us, or answers with something else than its API.
    Unavailable,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, request: impl Display, cause: impl Display) -> Self {
        Self { kind, request: request.to_string(), cause: one_line(&cause.to_string(), 600), remedy: None }
    }

    /// An answer outside 2xx that trying again would not change.
    pub(super) fn refusal(kind: Kind, request: impl Display, status: StatusCode, body: &str) -> Self {
        let (kind, remedy) = match status {
            StatusCode::UNAUTHORIZED => (ErrorKind::Forbidden, Some(bad_token(kind))),
            StatusCode::FORBIDDEN => (ErrorKind::Forbidden, Some(missing_right(kind, body))),
            StatusCode::NOT_FOUND => (ErrorKind::NotFound, Some(missing_right(kind, body))),
            _ if status.is_client_error() => (ErrorKind::Invalid, None),
            _ => (ErrorKind::Unavailable, None),
        };
        Self { remedy, ..Self::new(kind, request, format_args!("{status}: {body}")) }
    }

    /// The same failure, where it was an App's token that was asked for.
    pub(super) fn of_app(self) -> Self {
        let remedy =
            "Check NIGHTCREW_APP_ID and NIGHTCREW_APP_KEY, and that the App is installed on this repository";
        Self { remedy: self.remedy.map(|_| remedy), ..self }
    }

    /// The same failure, where it was the members of a Gitea team that were asked for.
    pub(super) fn of_team(self) -> Self {
        let remedy = "To tell writers from this team's readers, add the token's account to the team or make it an admin of the repository";
        Self { remedy: self.remedy.map(|_| remedy), ..self }
    }

    /// Whether the token may not do this, or this version of the forge cannot.
    pub(super) fn is_out_of_reach(&self) -> bool {
        matches!(self.kind, ErrorKind::Forbidden | ErrorKind::NotFound | ErrorKind::Invalid)
    }

    pub(super) fn mentions(&self, words: &str) -> bool {
        self.cause.contains(words)
    }
}

fn bad_token(kind: Kind) -> &'static str {
    if kind == Kind::GitHub {
        "The token is wrong or has expired: set NIGHTCREW_FORGE_TOKEN to one that works. An App's token lasts only \
         an hour, so give nightcrew the App's NIGHTCREW_APP_ID and NIGHTCREW_APP_KEY instead, and it renews the token"
    } else {
        "The token is wrong or has expired: set NIGHTCREW_FORGE_TOKEN to one that works"
    }
}

fn missing_right(kind: Kind, body: &str) -> &'static str {
    match kind {
        Kind::GitHub if body.contains("not permitted to create") => {
            "Turn on \"Allow GitHub Actions to create and approve pull requests\" under Settings > Actions > \
             General, or pass an App's token"
        }
        Kind::GitHub => {
            "Give the job `pull-requests: write` and, to answer on an issue, `issues: write` under `permissions:`"
        }
        Kind::GitLab => {
            "Set GITLAB_TOKEN to an access token with the `api` scope and the Developer role; CI_JOB_TOKEN \
             cannot post"
        }
        Kind::Gitea => {
            "Use a token with the scopes `write:repository`, `write:issue` and `read:user`, of an account with \
             write access"
        }
    }
}
