//! The `test` target of a Makefile, alone or as a project's own way to call its test runner.

use crate::project::declared::{Makefile, Step};
use crate::project::programs::Ecosystem;
use crate::project::shell::Call;
use crate::project::subproject::{Candidate, Subproject};

pub fn detect(at: Candidate<'_>) -> Option<Subproject> {
    let makefile = Makefile::read(at.folder)?;
    let target = ["test", "check"].into_iter().find(|name| makefile.has(name));
    let test = target.map(|target| format!("make {target}"));
    Some(Subproject { test, ..at.subproject(Ecosystem::Other, "Make", "make") })
}

/// `make test`, if it runs this ecosystem's tests and the CI does not run them in another way.
pub fn test_target(at: Candidate<'_>, ecosystem: Ecosystem) -> Option<Step> {
    let step = Step::new(at.folder.tree, Call::new(at.folder.path, "make test"));
    let own: Vec<_> = step.test_calls(at.folder.path, ecosystem).map(|call| &call.text).collect();
    let mut in_ci = at.ci.test_calls(at.folder.path, ecosystem).peekable();
    let is_used = in_ci.peek().is_none() || in_ci.any(|call| own.contains(&&call.text));
    (!own.is_empty() && is_used && step.is_self_contained()).then_some(step)
}

/// The command of [`test_target`]. A recipe of one line is taken as it is, so that options can be added to it.
pub fn test_command(at: Candidate<'_>, ecosystem: Ecosystem) -> Option<String> {
    let step = test_target(at, ecosystem)?;
    Some(match &step.leaves[..] {
        [only] if only.is_literal() => only.text.clone(),
        _ => step.call.text,
    })
}
