//! The lead's step: it plans the goal for a team, or does a small job itself.

use super::seat::SessionSpec;
use super::{Mission, Result};
use crate::context::briefing;
use crate::domain::session::Agent;
use crate::settings::Team;
use crate::text::count;
use crate::tools::ending::Ending;

impl Mission {
    pub(super) async fn lead(&self) -> Result<()> {
        let (team, threshold) = (self.services.settings.team, self.services.settings.team_threshold);
        let input = briefing::lead(&self.state(), team, threshold);
        let goal = self.state().spec.goal.clone();
        let session_spec = SessionSpec { agent: Agent::Lead, input, title: &goal, merging: None };
        self.seat(session_spec, async |ending, _| {
            let Ending::Plan(plan) = ending else { return Ok(None) };
            let width = plan.tasks.width();
            Ok((team == Team::Auto && width < threshold as usize).then(|| {
                format!(
                    "At most {} of this plan could run at once, and a team needs {threshold}. Do the tasks yourself, \
                     in your worktree, and then call `Done`.",
                    count(width, "task")
                )
            }))
        })
        .await
    }
}
