//! Checks to run before a release. They compile a release build, which takes too long for `.ci/run`.

use std::time::Duration;

use crate::ci::scene::{Event, Scene, writer};
use crate::ci::stand_in::Service;
use crate::real::pipelines::act;
use crate::support::http::{Response, Server};
use crate::support::*;

const WORKFLOW: &str = "
on: schedule
jobs:
  mission:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/nightcrew@v0
        with: {goal: Greet people, test: test -s hello.txt}
";

#[test]
#[ignore = "needs act, and compiles a release build"]
fn without_a_release_the_action_compiles_its_source_and_runs_a_mission() {
    let (scene, no_release) = (Scene::new(Service::GitHub), Server::start(|_| Response::new(404, "")));
    scene.push("main", ".github/workflows/mission.yml", WORKFLOW);

    let wait_for_a_build = |act: Running| act.wait_for(Duration::from_secs(60 * 60));
    act(&scene, Event::Schedule, &writer("hello.txt", "Hello\n"), &no_release, wait_for_a_build)
        .ok()
        .says("it is compiled once");

    let [pull] = scene.forge.pulls().try_into().unwrap();
    assert_has(&pull.body, "`test -s hello.txt` passed");
}
