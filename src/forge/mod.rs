//! GitHub, GitLab and Gitea behind one trait. "Pull request" also means a GitLab merge request.
//!
//! Text arrives here escaped and cut to size. A call that only reads or overwrites is retried until it is
//! answered. One that creates something fails with [`ErrorKind::Unsure`] when its answer is lost: wrap it in [`create_once`].

mod api;
mod checks;
mod error;
mod gitea;
mod github;
pub mod github_compat;
mod gitlab;
mod retry;
mod token;

use async_trait::async_trait;
use url::Url;

pub use self::api::TokenSource;
pub use self::checks::{CommitStatus, FailedJob, STATUS_NAME, is_failure};
pub use self::error::{Error, ErrorKind};
pub use self::retry::create_once;
pub use self::token::Token;
use crate::domain::Oid;

pub type Result<T> = std::result::Result<T, Error>;

#[async_trait(?Send)]
pub trait Forge {
    /// Whether this account may push to the repository.
    async fn can_write(&self, login: &str) -> Result<bool>;
    async fn default_branch(&self) -> Result<String>;
    async fn pull(&self, number: u64) -> Result<Pull>;

    /// The pull requests from one of the repository's own branches, open or not, newest first.
    async fn pulls_from(&self, branch: &str) -> Result<Vec<PullSummary>>;
    async fn open_pull(&self, content: &PullContent<'_>) -> Result<PullSummary>;
    async fn update_pull(&self, existing: &PullSummary, content: &PullContent<'_>) -> Result<()>;

    /// The conversation on an issue or a pull request, oldest first.
    async fn comments(&self, number: u64) -> Result<Vec<Comment>>;
    async fn comment(&self, number: u64, body: &str) -> Result<()>;
    async fn edit_comment(&self, number: u64, comment: &Comment, body: &str) -> Result<()>;

    /// The conversations on lines of a pull request.
    async fn threads(&self, number: u64) -> Result<Vec<Thread>>;
    /// Starts a thread for each comment. Some may have been started even when this fails.
    async fn start_threads(&self, number: u64, head: &Oid, line_comments: &[&LineComment]) -> Result<()>;
    /// Rewrites a thread's first comment.
    async fn edit_thread(&self, number: u64, thread: &Thread, body: &str) -> Result<()>;
    async fn reply(&self, number: u64, thread: &Thread, body: &str) -> Result<()>;
    /// Does nothing where the forge or the token cannot resolve threads.
    async fn resolve(&self, number: u64, thread: &Thread) -> Result<()>;
    /// What reviewers wrote above their comments on lines, where that is not in the conversation.
    async fn review_texts(&self, number: u64) -> Result<Vec<Comment>>;

    async fn add_labels(&self, number: u64, labels: &[String]) -> Result<()>;
    /// A name with a slash is a team's.
    async fn request_reviews(&self, number: u64, reviewers: &[String]) -> Result<()>;

    /// The failed jobs on a pull request's head, other than those of the workflow named `own`.
    async fn failed_jobs(&self, pull: &Pull, own: &str) -> Result<Vec<FailedJob>>;
    async fn set_status(&self, commit: &Oid, status: &CommitStatus) -> Result<()>;

    /// Has the forge write and sign a commit of a tree that it has, and point `reference` at it.
    async fn sign_commit(&self, _message: &str, _tree: &Oid, _parent: &Oid, _reference: &str) -> Result<Oid> {
        Err(Error::new(
            ErrorKind::Invalid,
            "Signing a commit",
            "only GitHub signs for a token; set NIGHTCREW_SIGNING_KEY",
        ))
    }
}

pub fn connect(address: &Address, token: Token) -> Result<Box<dyn Forge>> {
    let api = api::Api::new(address, token)?;
    Ok(match address.kind {
        Kind::GitHub => Box::new(github::GitHub::new(api, address)),
        Kind::GitLab => Box::new(gitlab::GitLab::new(api, address)),
        Kind::Gitea => Box::new(gitea::Gitea { compat: github_compat::GithubCompat::new(api, address) }),
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    GitHub,
    GitLab,
    /// Also Forgejo.
    Gitea,
}

/// Where a repository's API is.
#[derive(Clone, Debug)]
pub struct Address {
    pub kind: Kind,
    pub api: Url,
    /// GitHub's GraphQL endpoint, where the CI names it.
    pub graphql: Option<Url>,
    /// `owner/name`, or on GitLab the project's id.
    pub repository: String,
    /// A file of the certificate authorities that vouch for the server, beside the usual ones.
    pub authorities: Option<String>,
}

/// An open pull request that is to be reviewed or worked on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub state: PullState,
    pub base_branch: String,
    pub head_branch: String,
    pub head: Oid,
    pub fork: bool,
    pub draft: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

/// What a mission's pull request should say.
#[derive(Clone, Copy, Debug)]
pub struct PullContent<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

/// A pull request from a mission's branch.
#[derive(Clone, Debug)]
pub struct PullSummary {
    pub number: u64,
    pub url: String,
    pub body: String,
    pub state: PullState,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    /// Whether the token's own account wrote it. Anyone can copy a marker; nobody can fake this.
    pub ours: bool,
    pub body: String,
}

#[derive(Clone, Debug)]
pub struct Thread {
    /// The forge's own name for the thread, where it has one.
    pub key: String,
    pub path: String,
    /// `None` once the line has left the diff.
    pub line: Option<u32>,
    pub first: Comment,
    pub replies: Vec<Comment>,
    pub resolved: bool,
}

/// A comment on lines of the new side of a diff, all in one hunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineComment {
    pub path: String,
    /// The path before a rename.
    pub old_path: String,
    pub first_line: u32,
    pub line: u32,
    /// The number of `line` on the old side, when the change left it as it was.
    pub old_line: Option<u32>,
    pub body: String,
}

impl Kind {
    /// The most bytes that we put in a comment or description. GitHub refuses more than 65,536 characters, and
    /// Gitea on MySQL has stored no more; GitLab takes 1,000,000, but we use one limit for all.
    pub const BODY_LIMIT: usize = 65_000;

    /// The tag of a fence that offers to replace a comment's lines, if the forge can apply one that long.
    pub fn suggestion_tag(self, lines: u32) -> Option<String> {
        match self {
            Self::GitHub => Some("suggestion".into()),
            Self::GitLab if lines <= 101 => Some(format!("suggestion:-{}+0", lines.saturating_sub(1))),
            Self::GitLab | Self::Gitea => None,
        }
    }

    /// The ref that keeps a pull request's last head.
    pub fn pull_ref(self, number: u64) -> String {
        format!("refs/{}/{number}/head", if self == Self::GitLab { "merge-requests" } else { "pull" })
    }

    /// The variable that holds a job's token.
    pub fn token_variable(self) -> &'static str {
        if self == Self::GitLab { "GITLAB_TOKEN" } else { "GITHUB_TOKEN" }
    }

    /// The user name that goes with a token in git's HTTP authentication.
    pub fn git_user(self) -> &'static str {
        match self {
            Self::GitHub | Self::Gitea => "x-access-token",
            Self::GitLab => "oauth2",
        }
    }
}

impl Thread {
    fn new(key: String, path: String, line: Option<u32>, first: Comment) -> Self {
        Self { key, path, line, first, replies: Vec::new(), resolved: false }
    }
}

impl PullState {
    fn of(merged: bool, closed: bool) -> Self {
        match (merged, closed) {
            (true, _) => Self::Merged,
            (_, true) => Self::Closed,
            _ => Self::Open,
        }
    }
}

impl PullContent<'_> {
    /// The title, for a forge that marks a draft with a prefix.
    fn title_with(&self, draft_prefix: &str) -> String {
        format!("{}{}", if self.draft { draft_prefix } else { "" }, self.title)
    }
}
