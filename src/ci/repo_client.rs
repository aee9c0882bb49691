//! A job's access to its repository, through the forge's API and through git.

use async_trait::async_trait;

use super::event::{FORK_NOTICE, Place, Request};
use super::marker::Marker;
use super::{Error, Job};
use crate::checkpoint::RemoteCheckpoints;
use crate::domain::Oid;
use crate::forge::{self, ErrorKind, Forge, Kind, Token, TokenSource};
use crate::store::{self, Checkout, Password, Push, Remote, Store};

pub struct RepoClient<'a> {
    pub job: &'a Job,
    /// Where fetched commits go, so that none reaches the checkout.
    pub store: Store,
    pub remote: Remote,
    forge: Option<Box<dyn Forge>>,
}

#[async_trait(?Send)]
impl Password for Token {
    async fn current(&self) -> Result<String, store::Error> {
        self.value().await.map_err(|error| store::Error::Login(error.to_string()))
    }
}

impl<'a> RepoClient<'a> {
    pub fn open(job: &'a Job, checkout: &Checkout, store: Store) -> Result<Self, Error> {
        let forge = job.token.clone().map(|token| forge::connect(&job.address, token)).transpose()?;
        Ok(Self { job, store, remote: Self::remote_of(job, checkout)?, forge })
    }

    /// The repository that the job belongs to, with the job's token.
    pub fn remote_of(job: &Job, checkout: &Checkout) -> Result<Remote, Error> {
        let remote = checkout.remote().filter(|remote| !job.is_foreign(remote.url()));
        let remote = remote.or_else(|| Some(Remote::at(&job.clone_url()?))).ok_or(Error::NoRemote)?;
        let remote = job.address.authorities.iter().fold(remote, |remote, file| remote.trusting(file));
        Ok(job
            .token
            .iter()
            .fold(remote, |remote, token| remote.logging_in(job.kind().git_user(), token.clone())))
    }

    pub fn forge(&self) -> Result<&dyn Forge, Error> {
        self.forge.as_deref().ok_or(Error::NoToken(self.job.kind().token_variable()))
    }

    pub fn checkpoints(&self) -> RemoteCheckpoints<'_> {
        RemoteCheckpoints { store: &self.store, remote: &self.remote }
    }

    /// Why the person who made `request`, if one did, cannot be served by this job.
    pub async fn refusal(&self, request: &Request) -> Result<Option<String>, Error> {
        let Some(login) = &request.sender else { return Ok(None) };
        let forge = self.forge()?;
        match (forge.can_write(login).await, &request.place) {
            (Ok(true), _) => Ok(None),
            (Ok(false), _) => {
                Ok(Some(format!("{login} has no write access, and so cannot command nightcrew.")))
            }
            // Gitea gives no secrets to the job for a comment on a fork's pull request.
            (Err(error), Place::PullNumber(number))
                if self.job.kind() == Kind::Gitea
                    && error.kind == ErrorKind::Forbidden
                    && forge.pull(*number).await.is_ok_and(|pull| pull.fork) =>
            {
                Ok(Some(FORK_NOTICE.into()))
            }
            (Err(error), _) => Err(error.into()),
        }
    }

    /// Posts our comment with this marker, or edits it in place.
    pub(super) async fn upsert_comment(&self, thread: u64, marker: &Marker, text: &str) -> Result<(), Error> {
        self.update_comment(thread, marker, |_| Some(text.to_owned())).await
    }

    /// As [`Self::upsert_comment`], with text that depends on what the comment says now. `None` leaves things as they are.
    pub(super) async fn update_comment(
        &self,
        thread: u64,
        marker: &Marker,
        write: impl Fn(Option<&str>) -> Option<String>,
    ) -> Result<(), Error> {
        let forge = self.forge()?;
        let attempt = async || {
            let mut comments = forge.comments(thread).await?.into_iter();
            let found = comments.find(|it| Marker::of(it).is_some_and(|it| it.shares_comment_with(marker)));
            let text = write(found.as_ref().map(|comment| Marker::strip(&comment.body)));
            match (text.map(|text| marker.on(&text)), found) {
                (Some(body), Some(comment)) => forge.edit_comment(thread, &comment, &body).await,
                (Some(body), None) => forge.comment(thread, &body).await,
                (None, _) => Ok(()),
            }
        };
        Ok(forge::create_once(attempt).await?)
    }

    /// Tells the person who made `request`, if one did, why it is not carried out.
    pub async fn answer(&self, request: &Request, why: &str) -> Result<(), Error> {
        match request.thread().filter(|_| request.sender.is_some()) {
            Some(thread) => {
                self.upsert_comment(thread, &Marker::Answer(request.comment.unwrap_or_default()), why).await
            }
            None => Ok(()),
        }
    }

    pub(super) async fn fetch_branch(&self, branch: &str) -> Result<Option<Oid>, Error> {
        let name = format!("refs/heads/{branch}");
        let Some(tip) = self.store.remote_ref(&self.remote, &name).await? else { return Ok(None) };
        self.fetch_commit(&tip).await.map(|()| Some(tip))
    }

    pub(super) async fn tip(&self, branch: &str) -> Result<Oid, Error> {
        self.fetch_branch(branch).await?.ok_or_else(|| Error::NoBranch(branch.to_owned()))
    }

    pub(super) async fn fetch_commit(&self, commit: &Oid) -> Result<(), Error> {
        Ok(self.store.fetch_commit(&self.remote, commit).await?)
    }

    /// Both commits must be on the remote.
    pub async fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Oid, Error> {
        Ok(self.store.true_merge_base(&self.remote, one, other).await?)
    }

    /// Whether `commit` is in the history of `tip`. Both must be on the remote.
    pub(super) async fn contains(&self, tip: &Oid, commit: &Oid) -> Result<bool, Error> {
        match self.store.true_merge_base(&self.remote, tip, commit).await {
            Err(store::Error::Unrelated(..)) => Ok(false),
            common => Ok(common? == *commit),
        }
    }

    /// Moves `branch` to `commit` if it is still at `lease`.
    pub(super) async fn push(&self, branch: &str, commit: &Oid, lease: Option<&Oid>) -> Result<(), Error> {
        let name = format!("refs/heads/{branch}");
        match self.store.push(&self.remote, &name, Some(commit), lease).await {
            Ok(Push::Done) => Ok(()),
            Ok(Push::LeaseLost) => Err(Error::BranchMoved(branch.to_owned())),
            Err(error) => Err(self.push_error(branch, error)),
        }
    }

    pub(super) async fn probe_push(&self, branch: &str, commit: &Oid) -> Result<(), Error> {
        let name = format!("refs/heads/{branch}");
        let probed = self.store.probe_push(&self.remote, &name, commit).await;
        probed.map_err(|error| self.push_error(branch, error))
    }

    pub(super) fn push_error(&self, branch: &str, error: store::Error) -> Error {
        let store::Error::Refused(said) = error else { return error.into() };
        let remedy = match self.job.kind() {
            Kind::GitHub if said.contains("workflow") => {
                "A job's own token may not change .github/workflows: set NIGHTCREW_FORGE_TOKEN to an App's token \
                 with the `workflows` permission"
            }
            _ if ["signature", "unverified", "unsigned"].iter().any(|word| said.contains(word)) => {
                "The branch takes only signed commits: set NIGHTCREW_SIGNING_KEY or, on GitHub, `signed-commits`"
            }
            Kind::GitHub => "Give the job `contents: write`, and see that no rule protects the branch",
            Kind::GitLab => {
                "GITLAB_TOKEN needs the Developer role and the `api` scope, and the branch no protection"
            }
            Kind::Gitea => {
                "The token needs write access and `write:repository`, and the branch no protection"
            }
        };
        Error::Push { branch: branch.to_owned(), remedy, said }
    }
}
