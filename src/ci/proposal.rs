//! Opens or updates the one pull request of a mission name, and never overwrites a person's commits.

use super::marker::Marker;
use super::{Error, Name, Published, RepoClient, Target, wording};
use crate::domain::Oid;
use crate::domain::state::{Phase, State};
use crate::forge::{self, ErrorKind, PullContent, PullState, PullSummary};
use crate::text::diff::{Diff, LineKind};
use crate::text::digest;

/// A mission's branch on the remote.
pub enum Branch {
    Absent,
    Ours(Oid),
    /// It has a commit that someone else made or asked for.
    Taken,
}

impl RepoClient<'_> {
    pub(super) async fn branch(&self, target: &Target) -> Result<Branch, Error> {
        let Some(tip) = self.fetch_branch(&target.name.branch()).await? else { return Ok(Branch::Absent) };
        let onto = self.tip(&target.onto).await?;
        let fork_point = self.merge_base(&onto, &tip).await?;
        let is_ours = self.store.is_truly_all_ours(&self.remote, &fork_point, &tip).await?
            && !self.has_requested_commits(target, &fork_point, &tip).await?;
        Ok(if is_ours { Branch::Ours(tip) } else { Branch::Taken })
    }

    /// Whether a person has had us add to the open pull request. That is their push, though the commits are ours.
    async fn has_requested_commits(
        &self,
        target: &Target,
        fork_point: &Oid,
        tip: &Oid,
    ) -> Result<bool, Error> {
        let Ok(forge) = self.forge() else { return Ok(false) };
        let Some(pull) = self.open_pull_of(target).await? else { return Ok(false) };
        let requested = Some(Marker::Mission(Name::of_pull(pull.number)));
        Ok(forge.comments(pull.number).await?.iter().any(|comment| Marker::of(comment) == requested)
            && Marker::find(&pull.body) != Some(Marker::Proposal(self.change_digest(fork_point, tip).await?)))
    }

    pub(super) async fn open_pull_of(&self, target: &Target) -> Result<Option<PullSummary>, Error> {
        Ok(open(self.forge()?.pulls_from(&target.name.branch()).await?))
    }

    /// Asks for a pull request from a branch to itself. Every forge checks the right before it declines that.
    pub(super) async fn probe_pull_request(&self, target: &Target) -> Result<(), Error> {
        let forge = self.forge()?;
        let empty = PullContent {
            branch: &target.onto,
            base: &target.onto,
            title: "nightcrew",
            body: "",
            draft: false,
        };
        match forge::create_once(async || forge.open_pull(&empty).await).await {
            Err(error) if error.kind != ErrorKind::Invalid => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Pushes the result, which changes what `since` holds, and opens or updates its pull request.
    pub(super) async fn propose(
        &self,
        target: &Target,
        state: &State,
        since: &Oid,
    ) -> Result<Published, Error> {
        let (forge, branch) = (self.forge()?, target.name.branch());
        let marker = Marker::Proposal(self.change_digest(since, &state.head).await?);
        let earlier = forge.pulls_from(&branch).await?;
        let is_rejected = |pull: &&PullSummary| {
            pull.state == PullState::Closed && Marker::find(&pull.body).as_ref() == Some(&marker)
        };
        if let Some(closed) = earlier.iter().find(is_rejected).filter(|_| open(earlier.clone()).is_none()) {
            return Ok(Published::nothing(format!(
                "The same change was closed in {}, so it stays closed.",
                closed.url
            )));
        }
        match self.branch(target).await? {
            Branch::Taken => return Ok(Published::nothing(wording::taken(&branch))),
            Branch::Absent => self.push(&branch, &state.head, None).await?,
            // Pushing the same files on the same base would only run the project's CI again.
            Branch::Ours(tip) if self.is_same(&tip, &state.head, since)? => {}
            Branch::Ours(tip) => self.push(&branch, &state.head, Some(&tip)).await?,
        }

        let title = wording::title(&target.name, state);
        let body = marker.on(&wording::description(self.job, &target.name, state));
        let draft = state.phase() != Phase::Finished;
        let proposal = PullContent { branch: &branch, base: &target.onto, title: &title, body: &body, draft };
        let pull = forge::create_once(async || match open(forge.pulls_from(&branch).await?) {
            Some(pull) => forge.update_pull(&pull, &proposal).await.map(|()| pull),
            None => forge.open_pull(&proposal).await,
        })
        .await?;
        let note = format!("The change is in {}{}.", if draft { "the draft " } else { "" }, pull.url);
        Ok(Published { branch: Some(branch), pull: Some(pull.number), note, inline: Vec::new() })
    }

    fn is_same(&self, tip: &Oid, result: &Oid, base: &Oid) -> Result<bool, Error> {
        Ok(self.store.tree_of(tip)? == self.store.tree_of(result)? && self.store.is_ancestor(base, tip)?)
    }

    /// The same for the same edits on any base: line numbers and context are left out.
    async fn change_digest(&self, from: &Oid, to: &Oid) -> Result<String, Error> {
        let mut edits = Vec::new();
        for file in Diff::parse(&self.store.diff(from, to).await?).files {
            edits.extend(format!("{:?} {:?}\n", file.path, file.change).bytes());
            if file.binary {
                edits.extend(self.store.read(to, &file.path)?.unwrap_or_default());
            }
            for line in file.lines().filter(|line| line.kind != LineKind::Context) {
                edits.push(if line.kind == LineKind::Added { b'+' } else { b'-' });
                edits.extend(line.text.bytes().chain([b'\n']));
            }
        }
        Ok(digest(edits)[..16].to_owned())
    }
}

fn open(pulls: Vec<PullSummary>) -> Option<PullSummary> {
    pulls.into_iter().find(|pull| pull.state == PullState::Open)
}
