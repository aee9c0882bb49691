//! How a result is to be published. All of it comes from the trusted tree and the job.

use crate::hooks::Hooks;
use crate::mission::commits::CommitStyle;
use crate::settings::Settings;

pub struct Policy<'a> {
    pub settings: &'a Settings,
    pub hooks: Hooks,
    pub style: CommitStyle,
    /// The issue that the pull request closes.
    pub issue: Option<u64>,
    /// Whether a result may be proposed in a pull request of its own.
    pub may_propose: bool,
}
