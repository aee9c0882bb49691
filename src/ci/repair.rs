//! Decides whether failed CI on one of our pull requests is repaired. The count of rounds is kept in its comments.

use itertools::Itertools;

use super::marker::Marker;
use super::{Error, RepoClient, wording};
use crate::domain::Oid;
use crate::forge::{Pull, PullState};

impl RepoClient<'_> {
    pub const REPAIR_ROUNDS: usize = 2;

    /// The open pull request from one of the repository's own branches that is now at `commit`.
    pub async fn pull_at(&self, commit: &Oid) -> Result<Option<u64>, Error> {
        let branches = self.store.list_remote(&self.remote, "refs/heads/*").await?;
        for (name, _) in branches.iter().filter(|(_, tip)| *tip == commit) {
            let pulls = self.forge()?.pulls_from(name.trim_start_matches("refs/heads/")).await?;
            if let Some(pull) = pulls.iter().find(|pull| pull.state == PullState::Open) {
                return Ok(Some(pull.number));
            }
        }
        Ok(None)
    }

    /// Why this pull request is none to repair, if so.
    pub async fn reason_not_to_repair(&self, pull: &Pull) -> Result<Option<&'static str>, Error> {
        // GitLab's variables hold only the start of the description, and do not say everything else.
        let (forge, head) = (self.forge()?, &pull.head);
        let now = forge.pull(pull.number).await?;
        if !matches!(Marker::find(&now.body), Some(Marker::Proposal(_))) || now.fork || now.draft {
            return Ok(Some("Only a finished pull request of nightcrew's own is repaired."));
        } else if now.head != *head
            || forge.failed_jobs(pull, self.job.title().unwrap_or_default()).await?.is_empty()
        {
            return Ok(Some(
                "No job of the project's own has failed on the pull request's head, or the token may not see it.",
            ));
        }
        Ok(None)
    }

    /// Takes the next round for this job, or says why there is none.
    pub async fn claim_repair(&self, pull: &Pull) -> Result<Option<&'static str>, Error> {
        const TAKEN: &str = "This commit has had its repair.";
        let (forge, head) = (self.forge()?, &pull.head);
        let rounds = async || -> Result<Vec<_>, Error> {
            let round =
                |marker| if let Marker::Repair(head, job) = marker { Some((head, job)) } else { None };
            let comments = forge.comments(pull.number).await?;
            Ok(comments
                .iter()
                .filter_map(Marker::of)
                .filter_map(round)
                .unique_by(|(head, _)| head.clone())
                .collect())
        };
        let before = rounds().await?;
        if before.iter().any(|(repaired, _)| repaired == head) {
            return Ok(Some(TAKEN));
        } else if before.len() >= Self::REPAIR_ROUNDS {
            let why =
                "CI still fails, and the repairs are used up. `/nightcrew revise` asks for another try.";
            return self.upsert_comment(pull.number, &Marker::Answer(0), why).await.map(|()| Some(why));
        }
        // Several workflows may fail at once. The job whose comment stands first has the round.
        let own = (head.clone(), format!("{:08x}", fastrand::u32(..)));
        let (round, link) = (before.len() + 1, wording::link(self.job));
        let text = format!(
            "CI failed on {}. This is repair {round} of at most {}.{link}",
            head.short(),
            Self::REPAIR_ROUNDS
        );
        self.upsert_comment(pull.number, &Marker::Repair(own.0.clone(), own.1.clone()), &text).await?;
        Ok((!rounds().await?.contains(&own)).then_some(TAKEN))
    }
}
