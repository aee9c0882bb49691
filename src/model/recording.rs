//! A model that gives one recorded conversation's answers again, in order, whatever it is asked.

use std::cell::RefCell;
use std::collections::VecDeque;

use tokio_util::sync::CancellationToken;

use super::{Failure, FailureKind, Reply};

/// One recorded answer.
pub struct RecordedReply {
    pub answer: Result<Reply, Failure>,
    /// The window was nearly full, so the model had been asked for notes.
    pub full: bool,
}

pub struct Recording {
    replies: RefCell<VecDeque<RecordedReply>>,
    may_end: CancellationToken,
}

impl Recording {
    pub fn new(replies: Vec<RecordedReply>, may_end: CancellationToken) -> Self {
        Self { replies: RefCell::new(replies.into()), may_end }
    }

    pub fn is_full(&self) -> bool {
        self.replies.borrow().front().is_some_and(|recorded| recorded.full)
    }

    pub async fn play(&self) -> Result<Reply, Failure> {
        if self.replies.borrow().len() == 1 {
            self.may_end.cancelled().await;
        }
        let spent = || Failure::new(FailureKind::Rejected, "the recording has no further reply");
        self.replies.borrow_mut().pop_front().ok_or_else(spent)?.answer
    }
}
