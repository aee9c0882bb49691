//! The lead's step: it plans the goal for a team, or does a small piece of work itself.

use crate::context::{briefing, conventions};
use crate::domain::session::Agent;
use crate::mission::Result;
use crate::mission::session::{SessionRunner, SessionSpec};
use crate::settings::Team;
use crate::store::Store;
use crate::text::count;
use crate::tools::ending::Ending;

/// With `Team::Auto`, a plan is accepted only if `threshold` of its tasks could run at once.
pub async fn run(sessions: SessionRunner<'_>, store: &Store, team: Team, threshold: u32) -> Result<()> {
    // A reviewer has seen the finished change, so it describes that where there is one.
    let conventions = if sessions.state().options.review {
        String::new()
    } else {
        conventions::request(store, &sessions.state().spec.trusted)?
    };
    let input = briefing::lead(&sessions.state(), team, threshold, &conventions);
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
