//! Plants small faults in the added source, one at a time, until the new tests notice one.

use std::path::Path;
use std::time::Duration;

use tokio::time::Instant;

use super::extra_run::{CutShort, Tested};
use super::{failure, faults};
use crate::domain::Oid;
use crate::domain::measure::Mutants;
use crate::process::Exit;
use crate::verify::Error;
use crate::verify::change::Change;
use crate::verify::suite::Run;
use crate::verify::test_names::is_named_as_tests;
use crate::verify::verifier::Verifier;

/// The time for all mutants is this much for each one that the setting allows.
const TIME_PER_MUTANT: Duration = Duration::from_secs(10);

enum Reaction {
    Noticed,
    Survived,
    DoesNotBuild,
}

impl Verifier {
    /// `new` names the new tests. It is `None` where the runner names no tests, and the exit status decides.
    pub(super) async fn try_mutants(
        &self,
        tested: Tested<'_>,
        new: Option<&[&str]>,
    ) -> Result<(Mutants, Option<CutShort>), Error> {
        let mut mutants = Mutants::default();
        if self.max_mutants == 0 || new.map_or_else(|| !gains_test_code(tested.change), <[_]>::is_empty) {
            return Ok((mutants, None));
        }
        let faults = faults::choose(tested.change, self.max_mutants as usize);
        let limit = self.time_limit(TIME_PER_MUTANT * self.max_mutants.max(6));
        let tree = match new {
            Some(new) if !faults.is_empty() && tested.result.took > TIME_PER_MUTANT => {
                self.narrow(tested, new, limit).await?
            }
            _ => tested.commit.clone(),
        };
        for fault in faults {
            let mutant = self.store.tree_with(Some(&tree), &[(fault.path, fault.apply())])?;
            let hung = Instant::now() + tested.result.took * 5 + 2 * TIME_PER_MUTANT;
            let reaction = match self.extra_run(tested, &mutant, limit.min(hung)).await? {
                Ok(ran) => reaction(&ran.run, new),
                Err(CutShort) if hung < limit => Reaction::Noticed,
                Err(cut_short) => return Ok((mutants, Some(cut_short))),
            };
            match reaction {
                Reaction::Noticed => {
                    return Ok((Mutants { noticed: Some(fault.to_string()), ..mutants }, None));
                }
                Reaction::Survived => mutants.survived.push(fault.to_string()),
                Reaction::DoesNotBuild => mutants.unbuilt += 1,
            }
        }
        Ok((mutants, None))
    }

    /// The result without the test files that the change left alone, if the new tests pass without them.
    /// This makes a slow suite quick, whatever its runner.
    async fn narrow(&self, tested: Tested<'_>, new: &[&str], limit: Instant) -> Result<Oid, Error> {
        let is_touched = |path: &Path| tested.change.files.iter().any(|file| Path::new(&file.path) == path);
        let is_other_test = |path: &Path| is_named_as_tests(&path.to_string_lossy()) && !is_touched(path);
        let nothing = self.store.tree_with(None, &[("", ""); 0])?;
        let tree = self.store.tree_taking(tested.commit, &nothing, is_other_test)?;
        let ran = self.extra_run(tested, &tree, limit).await?;
        let passes = ran.is_ok_and(|ran| matches!(reaction(&ran.run, Some(new)), Reaction::Survived));
        Ok(if passes { tree } else { tested.commit.clone() })
    }
}

fn gains_test_code(change: &Change) -> bool {
    change.edits().any(|edit| {
        let [lost, gained] = [&edit.before, &edit.after].map(|version| {
            version.changed().filter(|statement| statement.is_test && !statement.is_comment()).count()
        });
        gained > lost
    })
}

fn reaction(run: &Run, new: Option<&[&str]>) -> Reaction {
    let by_failure = |why: &str| {
        let is_invalid = !run.started || failure::is_missing_name(why) || failure::is_ill_typed(why);
        if is_invalid { Reaction::DoesNotBuild } else { Reaction::Noticed }
    };
    let Some(new) = new else {
        return if run.exit == Exit::Code(0) { Reaction::Survived } else { by_failure(&run.output) };
    };
    let Some(results) = &run.results else { return Reaction::DoesNotBuild };
    match new.iter().find(|test| results.of(test).failed > 0) {
        Some(test) => by_failure(results.explanation(test).unwrap_or_default()),
        None if new.iter().all(|test| results.of(test).passed > 0) => Reaction::Survived,
        None => Reaction::DoesNotBuild,
    }
}
