//! A machine that lacks something is named as the cause, with its remedy.

use super::{project, team};
use crate::support::*;

#[test]
fn a_low_limit_on_open_files_is_named_wherever_it_strikes() {
    let model = team(&["a", "b", "c"]);
    let world = project().model(&model);
    let limited = |limit: u32| {
        let script = format!("ulimit -n {limit}; exec \"$0\" run 'do it'");
        Run::of(world.program("sh").args(["-c", &script, BINARY])).to_string()
    };
    let failures: Vec<_> = (12..60).step_by(2).map(limited).filter(|said| said.contains("error:")).collect();
    assert!(failures.len() > 3);
    for said in failures {
        assert_has(&said, "ulimit -n");
        ["--sandbox off", "installed"].iter().for_each(|advice| assert_lacks(&said, advice));
    }
}

#[test]
fn the_limit_on_open_files_that_is_advised_is_enough_for_the_largest_team() {
    let model = team(&["a", "b", "c", "d", "e", "f", "g", "h"]);
    let world = project().model(&model);
    let script = "ulimit -n 256; exec \"$0\" run 'do it' --parallel 8";
    assert_lacks(&Run::of(world.program("sh").args(["-c", script, BINARY])).ok().to_string(), "ulimit");
}

#[test]
fn a_home_that_cannot_be_written_is_answered_with_the_variables_that_replace_it() {
    let model = team(&["a", "b", "c"]);
    let world = project().model(&model).file("../home/.local", "").file("../home/.cache", "");
    world.run(["run", "do it"]).exits(4).says("set XDG_STATE_HOME");
    let (state, cache) = (world.path("../state"), world.path("../cache"));
    let world = world.env("XDG_STATE_HOME", state);
    world.run(["run", "do it"]).exits(4).says("set XDG_CACHE_HOME");
    world.env("XDG_CACHE_HOME", cache).run(["resume"]).ok();
}
