//! Opens or updates the one pull request of a mission name, and never overwrites a person's commits.

use super::marker::Marker;
use super::{Error, Name, Policy, Published, RepoClient, Target, wording};
use crate::domain::Oid;
use crate::domain::state::{Phase, State};
use crate::forge::{self, ErrorKind, PullContent, PullState, PullSummary};
use crate::settings::Settings;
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
        let Some(tip) = self.fetch_branch(&target.branch).await? else { return Ok(Branch::Absent) };
        let onto = self.tip(&target.onto).await?;
        let fork_point = self.merge_base(&onto, &tip).await?;
        let is_ours = self.store.is_truly_all_ours(&self.remote, &fork_point, &tip).await?
            && !self.has_requested_commits(target, &fork_point, &tip).await?;
        Ok(if is_ours || self.was_merged(target, &tip).await? { Branch::Ours(tip) } else { Branch::Taken })
    }

    /// Whether all that people added has been merged, which the history does not show after a squash.
    async fn was_merged(&self, target: &Target, tip: &Oid) -> Result<bool, Error> {
        let Ok(forge) = self.forge() else { return Ok(false) };
        let latest = forge.pulls_from(&target.branch).await?.into_iter().next();
        let Some(PullSummary { number, state: PullState::Merged, .. }) = latest else { return Ok(false) };
        // Gitea's API names the branch's tip even after the merge, and GitLab deletes the ref after a time.
        Ok(match self.store.remote_ref(&self.remote, &self.job.kind().pull_ref(number)).await? {
            Some(merged) => merged == *tip,
            None => forge.pull(number).await?.head == *tip,
        })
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
        Ok(open(self.forge()?.pulls_from(&target.branch).await?))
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
        policy: &Policy<'_>,
    ) -> Result<Published, Error> {
        let (forge, branch) = (self.forge()?, target.branch.clone());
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
        let lease = match self.branch(target).await? {
            Branch::Taken => return Ok(Published::nothing(wording::taken(&branch))),
            Branch::Absent => None,
            Branch::Ours(tip) => Some(tip),
        };
        let head = match lease {
            // Pushing the same files on the same base would only run the project's CI again.
            Some(tip) if self.is_same(&tip, &state.head, since)? => tip,
            lease => {
                let commit = self.commit(state, since, policy).await?;
                self.push(&branch, &commit, lease.as_ref()).await.map(|()| commit)?
            }
        };

        let title = wording::title(state);
        let body = marker.on(&wording::description(self.job, policy.issue, state));
        let draft = state.phase() != Phase::Finished;
        let proposal = PullContent { branch: &branch, base: &target.onto, title: &title, body: &body, draft };
        let pull = forge::create_once(async || match open(forge.pulls_from(&branch).await?) {
            Some(pull) => forge.update_pull(&pull, &proposal).await.map(|()| pull),
            None => forge.open_pull(&proposal).await,
        })
        .await?;
        let note = format!("The change is in {}{}.", if draft { "the draft " } else { "" }, pull.url);
        let mut warnings = Vec::from_iter(self.set_review_status(&head, state).await);
        // What a person has taken off again stays off.
        let Settings { labels, reviewers, .. } = policy.settings;
        let is_new = open(earlier).is_none();
        if is_new
            && !labels.is_empty()
            && let Err(error) = forge::create_once(async || forge.add_labels(pull.number, labels).await).await
        {
            warnings.push(format!("the labels were not added: {error}"));
        }
        if is_new
            && !reviewers.is_empty()
            && let Err(error) =
                forge::create_once(async || forge.request_reviews(pull.number, reviewers).await).await
        {
            warnings.push(format!("the reviewers were not asked: {error}"));
        }
        Ok(Published { branch: Some(branch), pull: Some(pull.number), warnings, ..Published::nothing(note) })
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
