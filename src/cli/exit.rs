//! Exit statuses, and which one each module's error earns.

use std::error::Error;
use std::fmt::{self, Display};
use std::process::ExitCode;

use crate::learn::evolve;
use crate::{ci, learn, mission, store, workspace};

/// How a command ends.
pub type Outcome = Result<Exit, Failure>;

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

/// Why a command stopped, in words for the user.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string() }
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new(Exit::Usage, message)
    }

    pub fn could_not_run(message: impl Display) -> Self {
        Self::new(Exit::CouldNotRun, message)
    }

    /// The error's message, followed by each cause that it does not already quote.
    pub fn caused_by(exit: Exit, error: &dyn Error) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string) {
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self { exit, message }
    }
}

/// Lets `?` convert each listed error. One whose variants earn different statuses has its own `From`.
macro_rules! earns {
    ($exit:ident: $($error:ty),+ $(,)?) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::caused_by(Exit::$exit, &error)
            }
        }
    )+};
}

earns!(Usage: crate::settings::Error, crate::settings::NoHome, crate::model::Error);
earns!(Usage: crate::plugins::Error, crate::serve::Error);
earns!(Usage: crate::knowledge::Warning, crate::knowledge::memory::Error, crate::knowledge::file_set::Error);
earns!(Usage: crate::knowledge::skills::Error, crate::knowledge::skills::install::DuplicateError);
earns!(CouldNotRun: crate::checkpoint::Error, crate::journal::Error, crate::report::Error);

impl From<store::Error> for Failure {
    fn from(error: store::Error) -> Self {
        use store::Error::{Empty, NoRepository, UnknownRevision};
        let misused = matches!(error, NoRepository(_) | Empty(_) | UnknownRevision(_));
        Self::caused_by(if misused { Exit::Usage } else { Exit::CouldNotRun }, &error)
    }
}

impl From<workspace::Error> for Failure {
    fn from(error: workspace::Error) -> Self {
        let misused =
            matches!(error, workspace::Error::Allowed { .. } | workspace::Error::NetworkNeedsSandbox);
        Self::caused_by(if misused { Exit::Usage } else { Exit::CouldNotRun }, &error)
    }
}

impl From<ci::Error> for Failure {
    fn from(error: ci::Error) -> Self {
        let is_usage =
            matches!(error, ci::Error::NotInCi | ci::Error::Variable { .. } | ci::Error::Declined(_));
        Self::caused_by(if is_usage { Exit::Usage } else { Exit::CouldNotRun }, &error)
    }
}

impl From<evolve::Error> for Failure {
    fn from(error: evolve::Error) -> Self {
        let exit = match error {
            evolve::Error::HandWritten(_) | evolve::Error::Budget => Exit::Usage,
            evolve::Error::Model(_) => Exit::CouldNotRun,
            evolve::Error::Refused(_) => Exit::WithProblems,
        };
        Self::caused_by(exit, &error)
    }
}

impl From<learn::Error> for Failure {
    fn from(error: learn::Error) -> Self {
        let misused = matches!(error, learn::Error::NothingEvolved | learn::Error::Edited(_));
        Self::caused_by(if misused { Exit::Usage } else { Exit::CouldNotRun }, &error)
    }
}

impl From<mission::Error> for Failure {
    fn from(error: mission::Error) -> Self {
        use mission::Error::{NoMission, NoModel, Skill, Store, UnknownMission, Workspace};
        match error {
            Workspace(error) => error.into(),
            Store(error) => error.into(),
            NoMission | NoModel | UnknownMission(_) | mission::Error::Interval { .. } | Skill(_) => {
                Self::caused_by(Exit::Usage, &error)
            }
            _ => Self::caused_by(Exit::CouldNotRun, &error),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
