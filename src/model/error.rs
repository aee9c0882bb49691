//! Why a model cannot be used as it is set up.

use std::num::ParseIntError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no model key is set: set one of {keys}, or name a local or cloud model with --model")]
    NoModel { keys: String },
    #[error("model `{name}` is not PROVIDER/NAME, where PROVIDER is one of {providers}")]
    Name { name: String, providers: String },
    #[error("model `{model}` needs {need}: set {remedy}")]
    Missing { model: String, need: &'static str, remedy: String },
    #[error("{0} holds characters that no key has: copy the key again")]
    MalformedKey(&'static str),
    /// The value is not shown, since it may hold a secret.
    #[error("{variable} must be {expected}")]
    Variable { variable: &'static str, expected: &'static str },
    #[error("{variable} must be a duration such as 90s: {cause}")]
    Duration { variable: &'static str, cause: humantime::DurationError },
    #[error("{variable} must be a number of tokens such as 32000: {cause}")]
    Tokens { variable: &'static str, cause: ParseIntError },
    #[error("cannot use Google's credentials file {file}: {cause}")]
    GoogleCredentials { file: String, cause: String },
    #[error("cannot play the script {file}: {cause}")]
    Script { file: String, cause: String },
}
