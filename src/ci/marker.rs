//! The hidden first line by which we know what we posted. It is a stored format: later releases must read it.

use super::Name;
use crate::domain::Oid;
use crate::forge::Comment;

const OPEN: &str = "<!-- nightcrew:";
const CLOSE: &str = " -->";

#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{OPEN}{_variant}{CLOSE}")]
pub enum Marker {
    /// The summary of a pull request's review.
    #[display("review")]
    Review,
    /// The status of the latest mission that was started in this thread.
    #[display("mission {_0}")]
    Mission(Name),
    /// The answer to the comment with this id, which asked for something that cannot be done.
    #[display("answer {_0}")]
    Answer(u64),
    /// A pull request's description, with the digest of the change.
    #[display("proposal {_0}")]
    Proposal(String),
    /// An open finding, with its fingerprint and the head on which it was made.
    #[display("finding {_0} {_1}")]
    Finding(String, Oid),
    /// A finding that a later review no longer made.
    #[display("fixed")]
    Fixed,
    /// A reply to a thread, with the id of the last comment that it answers.
    #[display("reply {_0}")]
    Reply(u64),
    /// The start of a repair of this head, with a random word that tells two jobs apart.
    #[display("repair {_0} {_1}")]
    Repair(Oid, String),
    /// A mission's question, with a digest of it.
    #[display("question {_0}")]
    Question(String),
}

impl Marker {
    /// Only the first marker counts, so that quoted text further down cannot pose as one.
    pub fn find(body: &str) -> Option<Self> {
        let line = body.lines().find_map(|line| line.strip_prefix(OPEN))?;
        let words: Vec<_> = line.trim_end().strip_suffix(CLOSE)?.split(' ').collect();
        Some(match words[..] {
            ["review"] => Self::Review,
            ["mission", name] => Self::Mission(Name::new(name)),
            ["answer", id] => Self::Answer(id.parse().ok()?),
            ["proposal", change] => Self::Proposal(change.into()),
            ["finding", fingerprint, head] => Self::Finding(fingerprint.into(), head.parse().ok()?),
            ["fixed"] => Self::Fixed,
            ["reply", id] => Self::Reply(id.parse().ok()?),
            ["repair", head, job] => Self::Repair(head.parse().ok()?, job.into()),
            ["question", digest] => Self::Question(digest.into()),
            _ => return None,
        })
    }

    /// The marker of a comment that we wrote. In anyone else's it means nothing, and every bot may
    /// pass for us, so one that echoes a marker further down does not count either.
    pub fn of(comment: &Comment) -> Option<Self> {
        Self::find(&comment.body).filter(|_| comment.ours && comment.body.starts_with(OPEN))
    }

    /// Whether both mark the same comment. A thread has one comment for all its missions.
    pub fn shares_comment_with(&self, other: &Self) -> bool {
        self == other || matches!((self, other), (Self::Mission(_), Self::Mission(_)))
    }

    pub fn on(&self, text: &str) -> String {
        format!("{self}\n\n{}", text.trim())
    }

    /// What people see of a body that starts with a marker.
    pub fn strip(body: &str) -> &str {
        body.strip_prefix(OPEN).and_then(|rest| rest.split_once(CLOSE)).map_or(body, |(_, text)| text).trim()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_marker_survives_the_web_editor_and_counts_only_in_our_comments() {
        let body = "<!-- nightcrew:mission issue-3 -->\r\n\r\nWorking.";
        let comment = |ours| Comment { id: 1, author: "someone".into(), ours, body: body.into() };
        assert_eq!(Marker::of(&comment(true)), Some(Marker::Mission(Name::of_issue(3))));
        assert_eq!(Marker::of(&comment(false)), None);
        assert_eq!(Marker::find("> <!-- nightcrew:review -->"), None);
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn no_text_changes_the_marker_above_it(
            name in ".{0,20}",
            text in "(<!-- nightcrew:fixed -->|<!-- nightcrew:| -->|\n|.){0,12}",
        ) {
            let finding = Marker::Finding("00ff".into(), "a".repeat(40).parse().unwrap());
            let others = [Marker::Review, Marker::Answer(9), Marker::Proposal("0f".into()), finding];
            for marker in others.into_iter().chain([Marker::Mission(Name::new(&name))]) {
                let body = marker.on(&text);
                prop_assert_eq!(Marker::strip(&body), text.trim());
                prop_assert_eq!(Marker::find(&body), Some(marker));
            }
        }
    }
}
