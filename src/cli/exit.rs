//! Exit statuses, and which one an error or a mission's state gives.

use crate::app::{self, ErrorKind};
use crate::domain::event::StopKind;
use crate::domain::state::State;

/// How a command ends.
pub type Outcome = app::Result<Exit>;

/// Scripts depend on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The mission finished, or the command did what was asked.
    Success = 0,
    WithProblems = 1,
    /// Wrong usage or settings.
    Usage = 2,
    Paused = 3,
    /// Could not run or publish.
    CouldNotRun = 4,
    Cancelled = 5,
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Usage => Self::Usage,
            ErrorKind::Refused => Self::WithProblems,
            ErrorKind::CouldNotRun => Self::CouldNotRun,
        }
    }
}

impl From<&State> for Exit {
    fn from(state: &State) -> Self {
        match state.stop.as_ref().map(|stop| stop.kind) {
            _ if app::mission::is_handed_over(state) => Self::Success,
            Some(StopKind::Finished) => Self::Success,
            Some(StopKind::WithProblems(_)) => Self::WithProblems,
            Some(StopKind::Paused(_)) => Self::Paused,
            Some(StopKind::Cancelled) => Self::Cancelled,
            None => Self::CouldNotRun,
        }
    }
}
