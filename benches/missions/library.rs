//! A mission of four tasks on a real repository, beside the same commands run by hand in one checkout.
//!
//! `LIBRARY` names the repository, and `FILES` four of its source files. Each task adds a comment to one of them,
//! and runs the tests and the checks.

use std::env;
use std::time::Instant;

use serde_json::Value;

use crate::median;
use crate::support::*;

pub fn compare() {
    let library = env::var("LIBRARY").expect("LIBRARY must name a git repository");
    let files = env::var("FILES").expect("FILES must name four of its source files");
    let world = World::without_repository().toolchains().registries();
    world.git(["clone", "--quiet", &library, "."]);

    let lead =
        || ModelServer::new().agent("lead", [plan((0..4).map(|number| task(&format!("t{number}"), &[])))]);
    let planner = lead();
    let world = world.model(&planner);
    world.run(["run", "Edit four files", "--stop-after", "plan", "--out", "../out"]);
    let events = world.read("../out/events.jsonl");
    let mut events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let commands = events.find(|event| event["type"] == "opened").unwrap()["terms"].take();
    let text = |command: &Value| command.as_str().expect("the repository needs a setup and tests").to_owned();
    let checks = commands["checks"].as_object().into_iter().flatten().map(|(_, check)| check);
    // Like the runner, this lets a check fail that fails on the base.
    let checks: String = checks.map(|check| format!("({}) || true\n", text(check))).collect();
    let verify = format!("({}) || exit\n{checks}", text(&commands["test"]));
    let edit =
        |file: &str| format!("sed -i '1i {} Edited.' {file}", if file.ends_with(".py") { "#" } else { "//" });
    let steps: Vec<_> = files.split_whitespace().map(|file| format!("{}\n{verify}", edit(file))).collect();

    let by_hand = format!(
        "export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH CI=true\n{} || exit\n",
        text(&commands["setup"])
    );
    let floor = format!("{by_hand}{}{verify}", steps.concat());
    let model = lead().respond(move |call| {
        let step = &steps[call.agent.strip_prefix("task:t")?.parse::<usize>().ok()?];
        Some(if call.turn == 0 { bash(step) } else { done("Done.") })
    });
    let world = world.model(&model);

    let timed = |work: &dyn Fn() -> Run| {
        let began = Instant::now();
        work().ok();
        let seconds = began.elapsed().as_secs_f64();
        world.git(["reset", "--quiet", "--hard"]);
        world.git(["clean", "--quiet", "-dxf"]);
        seconds
    };
    let shell = |script: &str| Run::of(world.program("bash").args(["-c", script]));
    let mission = || world.run(["run", "Edit four files", "--unattended", "--parallel", "4"]);
    // Fills the download caches, which later runs keep.
    timed(&|| shell(&by_hand));
    timed(&mission);

    let rounds = [(); 3].map(|()| (timed(&|| shell(&floor)), timed(&mission)));
    println!("| by hand | mission | ratio | each round's ratio |\n|---|---|---|---|");
    let ratios = rounds.map(|(floor, mission)| mission / floor);
    let (floor, mission) = (median(rounds.map(|round| round.0)), median(rounds.map(|round| round.1)));
    println!("| {floor:.1} s | {mission:.1} s | {:.2} | {ratios:.2?} |", median(ratios));
}
