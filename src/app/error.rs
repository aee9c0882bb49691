//! The error of every use case, and how each module's errors are classified.

use std::fmt::Display;

use crate::domain::event::StopCause;
use crate::learn::evolve;
use crate::{ci, learn, mission, store, workspace};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request or the settings are wrong.
    Usage,
    /// A hook or a guard said no.
    Refused,
    CouldNotRun,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: Option<StopCause>,
    message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, cause: None, message: message.to_string() }
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub fn could_not_run(message: impl Display) -> Self {
        Self::new(ErrorKind::CouldNotRun, message)
    }

    /// The error's message, followed by each cause that it does not already quote.
    pub fn caused_by(kind: ErrorKind, error: &dyn std::error::Error) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string) {
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self { kind, cause: None, message }
    }
}

/// Lets `?` convert each listed error. It has the first kind, or `Usage` if it matches the pattern.
macro_rules! classify {
    ($kind:ident: $($error:ty $(where $usage:pat)?),+) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                $(if matches!(error, $usage) {
                    return Self::caused_by(ErrorKind::Usage, &error);
                })?
                Self::caused_by(ErrorKind::$kind, &error)
            }
        }
    )+};
}

classify!(Usage: crate::settings::Error, crate::settings::NoHome, crate::model::Error, crate::plugins::Error);
classify!(Usage: crate::knowledge::Warning, crate::knowledge::memory::Error, crate::knowledge::file_set::Error);
classify!(Usage: crate::knowledge::skills::Error, crate::knowledge::skills::install::DuplicateError);
classify!(CouldNotRun: crate::checkpoint::Error, crate::journal::Error, crate::report::Error);
classify!(CouldNotRun:
    store::Error where store::Error::NoRepository(_) | store::Error::Empty(_) | store::Error::UnknownRevision(_),
    ci::Error where ci::Error::NotInCi | ci::Error::Variable { .. } | ci::Error::Declined(_),
    learn::Error where learn::Error::NothingEvolved | learn::Error::Edited(_)
);

impl From<workspace::Error> for Error {
    fn from(error: workspace::Error) -> Self {
        let kind = match error {
            workspace::Error::Allowed { .. } | workspace::Error::NetworkNeedsSandbox => ErrorKind::Usage,
            _ => ErrorKind::CouldNotRun,
        };
        Self { cause: error.cause(), ..Self::caused_by(kind, &error) }
    }
}

impl From<evolve::Error> for Error {
    fn from(error: evolve::Error) -> Self {
        let kind = match error {
            evolve::Error::HandWritten(_) | evolve::Error::Budget => ErrorKind::Usage,
            evolve::Error::Model(_) => ErrorKind::CouldNotRun,
            evolve::Error::Refused(_) => ErrorKind::Refused,
        };
        Self::caused_by(kind, &error)
    }
}

impl From<mission::Error> for Error {
    fn from(error: mission::Error) -> Self {
        use mission::Error::{NoMission, NoModel, Skill, Store, UnknownMission, Workspace};
        match error {
            Workspace(error) => error.into(),
            Store(error) => error.into(),
            NoMission
            | NoModel
            | UnknownMission(_)
            | mission::Error::Stranded { .. }
            | mission::Error::Interval { .. }
            | mission::Error::SecretInCommand(_)
            | Skill(_) => Self::caused_by(ErrorKind::Usage, &error),
            _ => Self { cause: error.cause(), ..Self::caused_by(ErrorKind::CouldNotRun, &error) },
        }
    }
}
