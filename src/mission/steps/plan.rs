//! The lead's step: it plans the goal for a team, or does a small piece of work itself.

use crate::context::briefing;
use crate::domain::session::Agent;
use crate::mission::Result;
use crate::mission::session::{SessionRunner, SessionSpec};
use crate::settings::Team;
use crate::text::count;
use crate::tools::ending::Ending;

/// With `Team::Auto`, a plan is accepted only if `threshold` of its tasks could run at once.
pub async fn run(sessions: SessionRunner<'_>, team: Team, threshold: u32) -> Result<()> {
    let input = briefing::lead(&sessions.state(), team, threshold);
    let goal = sessions.state().spec.goal.clone();
    let check = async |ending: &mut Ending, _: &_| {
        let Ending::Plan(plan) = ending else { return Ok(None) };
        let width = plan.tasks.width();
        Ok((team == Team::Auto && width < threshold as usize).then(|| {
            format!(
                "At most {} of this plan could run at once, and a team needs {threshold}. Do the tasks yourself, \
                 in your worktree, and then call `Done`.",
                count(width, "task")
            )
        }))
    };
    sessions.run_checked(SessionSpec::new(Agent::Lead, input, &goal), check).await
}
