//! Publishes a review: one summary that is edited in place, and each finding once, on its lines.

use super::findings::{anchor, fingerprint, pair};
use super::marker::Marker;
use super::{Error, Published, RepoClient, reviewed, wording};
use crate::domain::Oid;
use crate::domain::finding::{EarlierReview, Finding};
use crate::domain::spec::Assignment;
use crate::domain::state::{Phase, State};
use crate::forge::{self, CommitStatus, ErrorKind, Forge, LineComment, Pull, Thread};
use crate::report;
use crate::text::diff::Diff;
use crate::text::one_line;

/// More on one push would be too many to read. The most severe go inline, and the rest into the summary.
const MAX_LINE_COMMENTS: usize = 30;

/// A finding that an earlier review left on a line.
struct PostedFinding {
    thread: Thread,
    fingerprint: String,
    head: Oid,
}

impl RepoClient<'_> {
    /// Says above the summary that a review is under way, which also proves the right to post.
    pub async fn begin_review(&self, pull: &Pull) -> Result<(), Error> {
        self.set_review_banner(pull, &wording::working(self.job)).await
    }

    pub async fn abandon_review(&self, pull: &Pull) -> Result<(), Error> {
        self.set_review_banner(pull, &wording::failed(self.job)).await
    }

    async fn set_review_banner(&self, pull: &Pull, line: &str) -> Result<(), Error> {
        let now = self.forge()?.pull(pull.number).await?;
        self.update_summary(&now, &pull.head, |summary| wording::with_banner(line, summary)).await
    }

    /// Rewrites the summary for the review of `head`, unless a later head's review has written it.
    async fn update_summary(
        &self,
        now: &Pull,
        head: &Oid,
        write: impl Fn(Option<&str>) -> String,
    ) -> Result<(), Error> {
        let is_older = |other: &Oid| self.store.is_ancestor(other, head).unwrap_or(false);
        let update = |summary: Option<&str>| match summary {
            Some(summary)
                if now.head != *head && reviewed::head(summary).is_some_and(|other| !is_older(&other)) =>
            {
                summary
                    .starts_with(&wording::working(self.job))
                    .then(|| wording::without_banner(summary).to_owned())
            }
            summary => Some(write(summary)),
        };
        self.update_comment(now.number, &Marker::Review, update).await
    }

    /// The last review, if commits have only been added since and `base` is still their merge base.
    pub async fn earlier_review(&self, pull: &Pull, base: &Oid) -> Result<Option<EarlierReview>, Error> {
        let Ok(forge) = self.forge() else { return Ok(None) };
        let mut comments = forge.comments(pull.number).await?.into_iter();
        let summary = comments.find(|comment| Marker::of(comment) == Some(Marker::Review));
        let leads_to =
            |one: &Oid, other: &Oid| one != other && self.store.is_ancestor(one, other).unwrap_or(false);
        let review = summary.and_then(|summary| reviewed::review(&summary.body));
        Ok(review.filter(|review| leads_to(base, &review.head) && leads_to(&review.head, &pull.head)))
    }

    /// Returns a warning if the status could not be set.
    pub(super) async fn set_review_status(&self, head: &Oid, state: &State) -> Option<String> {
        let status = CommitStatus {
            passed: state.phase() == Phase::Finished,
            description: one_line(&report::headline(state).replace(|c: char| c.len_utf8() > 3, ""), 130),
            link: self.job.page(),
        };
        let error = self.forge().ok()?.set_status(head, &status).await.err()?;
        Some(match error.kind {
            ErrorKind::Forbidden | ErrorKind::NotFound => {
                "no commit status was set; on GitHub, give the job `statuses: write`".into()
            }
            _ => format!("no commit status was set: {error}"),
        })
    }

    /// A pull request enters the merge queue only with its required checks passed, so it is not paid for again.
    pub async fn pass_merge_group(&self, commit: &Oid) -> Result<String, Error> {
        let description = "Each pull request was reviewed before it entered the queue.".to_owned();
        let status = CommitStatus { passed: true, description, link: self.job.page() };
        self.forge()?.set_status(commit, &status).await?;
        Ok(status.description)
    }

    /// `trusted` is the tip of the pull request's base.
    pub async fn publish_review(
        &self,
        pull: &Pull,
        trusted: &Oid,
        state: &State,
    ) -> Result<Published, Error> {
        let Assignment::Review { head } = &state.spec.assignment else {
            return Err(Error::InvalidResult(
                "this event asks for a review, and the result is a mission's".into(),
            ));
        };
        // The last summary stays until another has a verdict.
        if state.verdict.is_none() && !state.has_ended() {
            self.set_review_banner(pull, &wording::unreviewed(self.job, head, state)).await?;
            let note = format!("The review of {} did not finish.", pull.url);
            return Ok(Published { pull: Some(pull.number), ..Published::nothing(note) });
        }
        // The pull request may have been pushed to while the review ran.
        let (asked, pull) = (&pull.head, &self.forge()?.pull(pull.number).await?);
        let inline = match &state.verdict {
            Some(verdict) if *head == pull.head => {
                self.post_findings(pull, trusted, &verdict.findings).await?
            }
            _ => Vec::new(),
        };
        // The state may come from another job, so it speaks for no commit but the event's.
        let is_asked = head == asked;
        let hidden = reviewed::line(head, state.verdict.as_ref().filter(|_| is_asked));
        self.update_summary(pull, head, |_| wording::review(self.job, pull, head, state, &inline, &hidden))
            .await?;
        let warnings =
            if is_asked { Vec::from_iter(self.set_review_status(head, state).await) } else { Vec::new() };
        let note = format!("The review is in {}.", pull.url);
        Ok(Published { branch: None, pull: Some(pull.number), inline, note, warnings })
    }

    /// Returns the indices of the findings that now have a line comment, whichever review put them there.
    async fn post_findings(
        &self,
        pull: &Pull,
        trusted: &Oid,
        findings: &[Finding],
    ) -> Result<Vec<usize>, Error> {
        let forge = self.forge()?;
        let fingerprints: Vec<_> =
            findings.iter().map(|it| fingerprint(it, &self.line_of(it, &pull.head))).collect();
        let posted = async || -> forge::Result<_> {
            let earlier = earlier(forge, pull.number).await?;
            let paired =
                pair(&fingerprints, &earlier.iter().map(|it| it.fingerprint.as_str()).collect::<Vec<_>>());
            Ok((earlier, paired))
        };
        let (earlier, paired) = posted().await?;

        // On the very commit where it was made, a finding that is missing now was overlooked, not fixed.
        for (index, old) in earlier.iter().enumerate() {
            if old.head != pull.head && !paired.contains(&Some(index)) {
                let body =
                    Marker::Fixed.on(&wording::fixed(&pull.head, Marker::strip(&old.thread.first.body)));
                forge.edit_thread(pull.number, &old.thread, &body).await?;
                forge.resolve(pull.number, &old.thread).await?;
            }
        }

        let base = self.merge_base(trusted, &pull.head).await?;
        let diff = Diff::parse(&self.store.diff(&base, &pull.head).await?);
        let (mut inline, mut new): (Vec<_>, Vec<_>) =
            (0..findings.len()).partition(|it| paired[*it].is_some());
        new.sort_by_key(|index| findings[*index].severity);
        let line_comment = |index: usize| {
            let mut place = anchor(&findings[index], &diff)?;
            let text = wording::finding(self.job.kind(), &findings[index], &place);
            place.body = Marker::Finding(fingerprints[index].clone(), pull.head.clone()).on(&text);
            Some((index, place))
        };
        let line_comments: Vec<_> =
            new.into_iter().filter_map(line_comment).take(MAX_LINE_COMMENTS).collect();

        // Whether the forge took them all.
        let post = async |line_comments: &[(usize, LineComment)]| {
            let attempt = async || {
                let paired = posted().await?.1;
                let missing = line_comments.iter().filter(|(index, _)| paired[*index].is_none());
                match missing.map(|(_, line_comment)| line_comment).collect::<Vec<_>>() {
                    missing if missing.is_empty() => Ok(()),
                    missing => forge.start_threads(pull.number, &pull.head, &missing).await,
                }
            };
            match forge::create_once(attempt).await {
                Err(error) if error.kind == ErrorKind::Invalid => Ok(false),
                outcome => outcome.map(|()| true),
            }
        };
        // The forge's diff may differ from ours, and one bad line fails a whole review without being named.
        let together = line_comments.is_empty() || post(&line_comments).await?;
        for one in line_comments.chunks(1) {
            if together || post(one).await? {
                inline.push(one[0].0);
            }
        }
        Ok(inline)
    }

    /// Empty where the finding names no line of a file.
    fn line_of(&self, finding: &Finding, head: &Oid) -> String {
        let file = self.store.read(head, &finding.path).ok().flatten().unwrap_or_default();
        let line = file.split(|byte| *byte == b'\n').nth(finding.line.saturating_sub(1) as usize);
        String::from_utf8_lossy(line.unwrap_or_default()).into_owned()
    }
}

async fn earlier(forge: &dyn Forge, number: u64) -> forge::Result<Vec<PostedFinding>> {
    let ours = |thread: Thread| match Marker::of(&thread.first)? {
        Marker::Finding(fingerprint, head) => Some(PostedFinding { thread, fingerprint, head }),
        _ => None,
    };
    Ok(forge.threads(number).await?.into_iter().filter_map(ours).collect())
}
