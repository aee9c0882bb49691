//! What GitHub's API and Gitea's have in common. Their event payloads hold the same shapes.

use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;
use url::Url;

use super::api::Api;
use super::{Address, Comment, Error, ErrorKind, Kind, Pull, PullState, PullSummary, Result};
use crate::domain::identity::Identity;

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(default)]
    pub(super) id: i64,
    #[serde(default, rename = "type")]
    pub(super) kind: String,
    #[serde(default)]
    pub(super) email: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    #[serde(default)]
    html_url: String,
    #[serde(default)]
    title: String,
    body: Option<String>,
    state: Option<String>,
    merged_at: Option<String>,
    draft: Option<bool>,
    base: Side,
    head: Side,
    #[serde(default)]
    pub labels: Vec<Label>,
}

#[derive(Debug, Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Debug, Deserialize)]
pub struct Repository {
    full_name: String,
    pub default_branch: Option<String>,
}

#[derive(Debug, Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    label: Option<String>,
    sha: String,
    /// `None` when the fork was deleted.
    repo: Option<Repository>,
}

#[derive(Debug, Deserialize)]
pub struct Note {
    pub id: u64,
    pub user: Option<User>,
    pub body: Option<String>,
}

pub(super) struct GithubCompat {
    pub api: Api,
    kind: Kind,
    repository: String,
    login: OnceCell<Option<String>>,
}

impl User {
    /// Gitea gives its own accounts negative ids; both forges call a deleted account "ghost".
    pub fn is_person(&self) -> bool {
        !self.is_bot() && self.id >= 0 && !self.login.eq_ignore_ascii_case("ghost")
    }

    /// How to name them in a commit, so that the forge links it to their account.
    pub fn identity(&self, kind: Kind) -> Option<Identity> {
        let private = format!("{}+{}@users.noreply.github.com", self.id, self.login);
        Identity::new(&self.login, if kind == Kind::GitHub { &private } else { self.email.as_deref()? })
    }

    fn is_bot(&self) -> bool {
        self.kind == "Bot" || self.login.ends_with("[bot]")
    }
}

impl PullRequest {
    pub(super) fn is_from(&self, branch: &str) -> bool {
        // Once the branch is deleted, Gitea keeps its name in the label alone.
        !self.is_fork() && (self.head.branch == branch || self.head.label.as_deref() == Some(branch))
    }

    fn is_fork(&self) -> bool {
        match (&self.head.repo, &self.base.repo) {
            (Some(head), Some(base)) => head.full_name != base.full_name,
            _ => true,
        }
    }

    fn state(&self) -> PullState {
        PullState::of(self.merged_at.is_some(), self.state.as_deref() == Some("closed"))
    }
}

impl TryFrom<PullRequest> for Pull {
    type Error = Error;

    fn try_from(pull: PullRequest) -> Result<Self> {
        let unreadable = |error| {
            Error::new(ErrorKind::Unavailable, format_args!("Reading pull request {}", pull.number), error)
        };
        Ok(Self {
            head: pull.head.sha.parse().map_err(unreadable)?,
            state: pull.state(),
            fork: pull.is_fork(),
            draft: pull.draft.unwrap_or_default(),
            number: pull.number,
            url: pull.html_url,
            title: pull.title,
            body: pull.body.unwrap_or_default(),
            base_branch: pull.base.branch,
            head_branch: pull.head.branch,
        })
    }
}

impl From<PullRequest> for PullSummary {
    fn from(pull: PullRequest) -> Self {
        let state = pull.state();
        Self { number: pull.number, url: pull.html_url, body: pull.body.unwrap_or_default(), state }
    }
}

impl GithubCompat {
    pub fn new(api: Api, address: &Address) -> Self {
        Self { api, kind: address.kind, repository: address.repository.clone(), login: OnceCell::new() }
    }

    pub fn owner(&self) -> &str {
        self.repository.split('/').next().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    /// The address of `route`, which holds only fixed words and numbers, below the repository.
    pub fn url(&self, route: &str) -> Url {
        self.api.url(["repos", self.owner(), self.name()].into_iter().chain(route.split_terminator('/')))
    }

    pub async fn can_write(&self, login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        let url = self.api.url(["repos", self.owner(), self.name(), "collaborators", login, "permission"]);
        match self.api.get::<Access>(&url).await {
            Ok(access) => Ok(matches!(access.permission.as_str(), "write" | "admin" | "owner")),
            Err(error) if error.kind == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub async fn default_branch(&self) -> Result<String> {
        Ok(self.api.get::<Repository>(&self.url("")).await?.default_branch.unwrap_or_default())
    }

    pub async fn pull(&self, number: u64) -> Result<Pull> {
        self.api.get::<PullRequest>(&self.url(&format!("pulls/{number}"))).await?.try_into()
    }

    pub fn comments_url(&self, number: u64) -> Url {
        self.url(&format!("issues/{number}/comments"))
    }

    pub async fn comment(&self, number: u64, body: &str) -> Result<()> {
        self.api.post(&self.comments_url(number), &json!({"body": body})).await
    }

    pub async fn edit_comment(&self, comment: &Comment, body: &str) -> Result<()> {
        self.api.update(&self.url(&format!("issues/comments/{}", comment.id)), &json!({"body": body})).await
    }

    pub async fn review_texts(&self, number: u64) -> Result<Vec<Comment>> {
        let notes: Vec<Note> = self.api.list(&self.url(&format!("pulls/{number}/reviews"))).await?;
        Ok(notes
            .into_iter()
            .map(self.converter().await?)
            .filter(|it| !it.ours && !it.body.trim().is_empty())
            .collect())
    }

    pub async fn add_labels(&self, number: u64, labels: &[String]) -> Result<()> {
        self.api.post(&self.url(&format!("issues/{number}/labels")), &json!({"labels": labels})).await
    }

    pub async fn request_reviews(&self, number: u64, reviewers: &[String]) -> Result<()> {
        let teams: Vec<_> = reviewers.iter().filter_map(|name| Some(name.split_once('/')?.1)).collect();
        let people: Vec<_> = reviewers.iter().filter(|name| !name.contains('/')).collect();
        let request = json!({"reviewers": people, "team_reviewers": teams});
        self.api.post(&self.url(&format!("pulls/{number}/requested_reviewers")), &request).await
    }

    /// Returns a converter from notes to comments. It needs the token's own login to recognise ours.
    pub async fn converter(&self) -> Result<impl Fn(Note) -> Comment> {
        let login = self.login.get_or_try_init(|| self.own_login()).await?;
        Ok(move |note: Note| Comment {
            id: note.id,
            ours: note.user.as_ref().is_some_and(|user| match login {
                Some(login) => user.login == *login,
                None => user.is_bot(),
            }),
            author: note.user.map_or_else(|| "ghost".into(), |user| user.login),
            body: note.body.unwrap_or_default(),
        })
    }

    /// `None` for a GitHub App or a job's own token, which may not ask and always post as a bot.
    async fn own_login(&self) -> Result<Option<String>> {
        match self.api.get::<User>(&self.api.url(["user"])).await {
            Err(error) if error.kind == ErrorKind::Forbidden && self.kind == Kind::GitHub => Ok(None),
            user => Ok(Some(user?.login)),
        }
    }
}
