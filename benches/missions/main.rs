//! Whole missions through the release binary, against a scripted model on loopback: `cargo bench`.
//!
//! It prints the tables of `docs/performance.md`. Linux only, since memory is read from `/proc`.

#![allow(clippy::unwrap_used)]

mod library;
mod memory;
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
#[path = "../../tests/it/support/mod.rs"]
mod support;

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::support::*;

const AGENTS: usize = 8;
const TURNS: usize = 10;
const MIB: f64 = (1 << 20) as f64;

/// A mission of tasks in layers of [`AGENTS`], each needing two of the layer before.
#[derive(Clone, Copy)]
struct Shape {
    files: usize,
    tasks: usize,
    skills: usize,
    lines_per_task: usize,
    latency: Duration,
}

struct Figures {
    seconds: f64,
    memory: f64,
    journal: f64,
    bundle: f64,
    setups: usize,
    test_runs: usize,
}

/// `cargo bench -- NAME` runs one of them. `library` runs only when it is named, since it needs a repository.
fn main() {
    let chosen = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    if chosen.as_deref() == Some("library") {
        library::compare();
    }
    for (name, bench) in [("schedule", schedule as fn()), ("scale", scale), ("delivery", delivery)] {
        if chosen.as_ref().is_none_or(|chosen| chosen == name) {
            bench();
        }
    }
}

fn schedule() {
    let shape =
        Shape { files: 100, tasks: 32, skills: 0, lines_per_task: 10, latency: Duration::from_millis(200) };
    // Every agent is busy all the time, and then the reviewer takes one turn.
    let best = shape.latency.as_secs_f64() * (shape.tasks / AGENTS * TURNS + 1) as f64;
    let seconds = median([(); 3].map(|()| shape.run(false).seconds));
    let Figures { memory, setups, test_runs, .. } = shape.run(true);
    println!(
        "| best possible | median of 3 | ratio | peak memory | `setup` runs | test runs |\n|---|---|---|---|---|---|"
    );
    println!(
        "| {best:.1} s | {seconds:.2} s | {:.2} | {memory:.0} MiB | {setups} | {test_runs} |\n",
        seconds / best
    );
}

fn scale() {
    println!(
        "| files | tasks | turns | diff lines | skills | time | peak memory | record | bundle | `setup` runs | test runs |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|---|");
    for (repository, mission) in [(1, 1), (10, 1), (1, 10), (10, 10)] {
        let shape = Shape {
            files: 5000 * repository,
            skills: 100 * repository,
            tasks: 20 * mission,
            lines_per_task: 100,
            latency: Duration::ZERO,
        };
        let Shape { files, tasks, skills, lines_per_task, .. } = shape;
        let Figures { seconds, memory, journal, bundle, setups, test_runs } = shape.run(true);
        println!(
            "| {files} | {tasks} | {} | {} | {skills} | {seconds:.1} s | {memory:.0} MiB | {journal:.1} MiB | {bundle:.2} MiB | {setups} | {test_runs} |",
            tasks * TURNS,
            tasks * lines_per_task,
        );
    }
}

/// One command changes many files of one folder, and the result is applied to the working copy.
fn delivery() {
    let seconds = |files: usize| {
        let world = (0..files)
            .fold(World::new(), |world, file| world.file(format!("src/{file}.txt"), "old\n"))
            .commit();
        world.write("../mission.yml", "tasks: [{id: all, run: 'sed -i s/old/new/ src/*'}]");
        let began = Instant::now();
        world
            .run(["run", "--mission", "../mission.yml", "--unattended", "--test", "true", "--review", "off"])
            .ok();
        let seconds = began.elapsed().as_secs_f64();
        assert_eq!(world.git(["status", "--short"]).lines().count(), files);
        seconds
    };
    let [few, many] = [300, 3000].map(|files| median([(); 3].map(|()| seconds(files))));
    println!(
        "| 300 files | 3,000 files | ratio |\n|---|---|---|\n| {few:.2} s | {many:.2} s | {:.1} |\n",
        many / few
    );
}

fn median(mut values: [f64; 3]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[1]
}

impl Shape {
    /// Sampling memory and writing the bundle take processor time, so only a run that takes `sizes` does so.
    fn run(self, sizes: bool) -> Figures {
        let model = self.model();
        let world = self.world().model(&model);
        let counts = world.root().join("counts");
        let count = |name: &str| format!("echo >> {}/{name}", counts.display());
        let mut command = world.command(["run", "--mission", "../mission.yml", "--unattended", "--json"]);
        command.args(sizes.then_some("--out=../out"));
        command.args(["--setup", &count("setup"), "--test", &count("test"), "--allow-write"]).arg(&counts);

        let began = Instant::now();
        let mut running = Running::start(&mut command);
        let mut peak = 0;
        while !running.has_ended() {
            peak = peak.max(if sizes { memory::of_tree(running.id()) } else { 0 });
            std::thread::sleep(Duration::from_millis(10));
        }
        let seconds = began.elapsed().as_secs_f64();
        let result = running.wait().ok().json();
        assert_eq!(world.git(["status", "--short", "--untracked-files"]).lines().count(), self.tasks);

        Figures {
            seconds,
            memory: peak as f64 / MIB,
            journal: bytes_in(&world.mission(result["id"].as_str().unwrap()).join("record")) / MIB,
            bundle: if sizes { bytes_in(&world.path("../out/mission.bundle")) / MIB } else { 0.0 },
            setups: world.read("../counts/setup").len(),
            test_runs: world.read("../counts/test").len(),
        }
    }

    fn model(self) -> ModelServer {
        ModelServer::new().respond(move |call| {
            std::thread::sleep(self.latency);
            let id = call.agent.strip_prefix("task:")?;
            Some(match call.turn {
                0 => {
                    write(&format!("new/{id}.txt"), &format!("a line of {id}\n").repeat(self.lines_per_task))
                }
                turn if turn + 1 < TURNS => bash(&format!("head -n {turn} new/{id}.txt")),
                _ => done("Done."),
            })
        })
    }

    fn world(self) -> World {
        let world = World::new();
        for file in 0..self.files {
            world
                .write(format!("src/{}/{file}.txt", file / 100), format!("line of file {file}\n").repeat(10));
        }
        for skill in 0..self.skills {
            let text = format!(
                "---\nname: skill-{skill}\ndescription: Does job {skill} of this project.\n---\nDo it well.\n"
            );
            world.write(format!(".agents/skills/skill-{skill}/SKILL.md"), text);
        }
        let task = |number: usize| {
            let layer = (number / AGENTS).checked_sub(1).map(|layer| layer * AGENTS);
            let needs = layer
                .into_iter()
                .flat_map(|first| [0, 1].map(|next| format!("t{}", first + (number + next) % AGENTS)));
            json!({"id": format!("t{number}"), "brief": "Write your file.", "needs": needs.collect::<Vec<_>>()})
        };
        let mission = json!({"parallel": AGENTS, "tasks": (0..self.tasks).map(task).collect::<Value>()});
        world.write("../mission.yml", mission.to_string());
        world.write("../counts/setup", "");
        world.git(["config", "gc.auto", "0"]);
        let world = world.commit();
        // Packed, as a clone is.
        world.git(["gc", "--quiet"]);
        world
    }
}

fn bytes_in(path: &Path) -> f64 {
    let files = ignore::WalkBuilder::new(path).standard_filters(false).build();
    files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() as f64
}
