//! Worktrees copy their dependencies from a template, and still nothing passes from an agent to anyone else.

use std::fs;

use serde_json::json;

use crate::support::http::{Response, Server};
use crate::support::*;

const LIBRARY: &str = "pub fn answer() -> u32 { helper::forty() + 2 }\n\
                       #[test]\nfn is_42() { assert_eq!(answer(), 42); }\n";

/// Runs the agents' tasks side by side, then Verify once.
fn mission(world: &World, tasks: &[&str]) -> Run {
    let tasks: Vec<_> = tasks.iter().map(|id| task(id, &[])).collect();
    world.write("../mission.yml", json!({"tasks": tasks, "review": false, "attempts": 1}).to_string());
    let mut command = world.command(["run", "--mission", "../mission.yml", "--unattended", "--json"]);
    Run::of(command.arg("--allow-write").arg(world.root().join("outside")))
}

/// A crate with one dependency, which adds a line to `outside/builds` each time it is compiled.
fn cargo_project(model: &ModelServer) -> World {
    let world = World::new().toolchains().model(model);
    let outside = world.root().join("outside");
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    let count = format!(
        "use std::io::Write;\nfn main() {{ writeln!(std::fs::File::options().append(true).open({:?}).unwrap()).unwrap(); }}",
        outside.join("builds")
    );
    world.write("../outside/builds", "");
    world.write("../outside/helper/Cargo.toml", package("helper"));
    world.write("../outside/helper/build.rs", count);
    world.write("../outside/helper/src/lib.rs", "pub fn forty() -> u32 { 40 }\n");
    for arguments in ["init --quiet", "add .", "commit --quiet --message Start"] {
        world.git(["-C", "../outside/helper"].into_iter().chain(arguments.split(' ')));
    }
    let dependency = format!("[dependencies]\nhelper.git = 'file://{}/helper'\n", outside.display());
    world.file("Cargo.toml", package("answer") + &dependency).file("src/lib.rs", LIBRARY).commit()
}

#[test]
#[ignore = "needs cargo"]
fn cargo_compiles_a_dependency_once_or_without_namespaces_twice() {
    for (sandbox, builds) in [("on", 1), ("off", 2)] {
        let model = ModelServer::new().respond(|call| {
            let id = call.agent.strip_prefix("task:")?;
            Some(if call.turn == 0 { bash(&format!("cargo test && echo >{id}.txt")) } else { done("Done.") })
        });
        let world = cargo_project(&model).env("NIGHTCREW_SANDBOX", sandbox);
        assert_eq!(mission(&world, &["a", "b", "c"]).ok().json()["tests"]["outcome"], "passed");
        for agent in ["task:a", "task:b", "task:c"] {
            assert_has(model.last(agent).results()[0], "test is_42 ... ok");
        }
        assert_eq!(world.read("../outside/builds").len(), builds);
    }
}

#[test]
#[ignore = "needs cargo"]
fn what_an_agent_does_to_cargos_cache_and_its_build_does_not_reach_verify() {
    let tamper = "sed -i s/'+ 2'/'+ 1'/ src/lib.rs && sed -i s/40/41/ $CARGO_HOME/git/checkouts/*/*/src/lib.rs && \
              cargo clean -p helper && cargo test";
    // With another profile, Verify compiles the dependency from its own cache.
    let profile = bash("printf '[profile.test]\\nopt-level = 1\\n' >>Cargo.toml");
    let model = ModelServer::new()
        .agent("task:a", [bash(tamper), profile, done("Done.")])
        .agent("integrator", [blocked("No.")]);
    let run = mission(&cargo_project(&model), &["a"]).exits(1);
    assert_has(model.calls_of("task:a")[1].results()[0], "test is_42 ... ok");
    assert_eq!(run.json()["tests"]["new_failures"], json!(["answer::is_42"]));
}

#[test]
#[ignore = "needs cargo"]
fn a_file_with_an_old_time_is_compiled_although_the_copied_build_is_newer() {
    let edit =
        "sed s/'+ 2'/'+ 1'/ src/lib.rs >new && touch -t 197501010000 new && mv new src/lib.rs && cargo test";
    let model =
        ModelServer::new().agent("task:a", [bash(edit), done("Done.")]).agent("integrator", [blocked("No.")]);
    let run = mission(&cargo_project(&model), &["a"]).exits(1);
    assert_has(model.last("task:a").results()[0], "test is_42 ... FAILED");
    assert_eq!(run.json()["tests"]["new_failures"], json!(["answer::is_42"]));
}

#[test]
#[ignore = "needs cargo"]
fn the_copied_build_holds_no_empty_program_in_place_of_the_projects() {
    let look =
        "cargo --version; ls -d target/debug/deps/libhelper*.rlib; ls target/debug/answer; echo >a.txt";
    let model = ModelServer::new().agent("task:a", [bash(look), done("Done.")]);
    let world = cargo_project(&model).file("src/main.rs", "fn main() {}\n").file("tests/it.rs", "").commit();
    mission(&world, &["a"]).ok();
    assert_has(model.last("task:a").results()[0], ".rlib");
    assert_has(model.last("task:a").results()[0], "'target/debug/answer': No such file");
}

/// A project whose one package, like a code generator, takes in the project's `answer.txt` when it is installed.
/// Each call of npm adds its arguments to `outside/calls`.
fn npm_project(model: &ModelServer) -> (World, Server) {
    let world = World::new().model(model);
    let scripts = json!({"postinstall": "cp \"$INIT_CWD/answer.txt\" ."});
    let package = json!({"name": "helper", "version": "1.0.0", "scripts": scripts});
    world.write("../package/package.json", package.to_string());
    world.write(
        "../package/index.js",
        "module.exports = +require('fs').readFileSync(__dirname + '/answer.txt');",
    );
    Run::of(world.program("tar").args(["-C", "..", "-czf", "../helper.tgz", "package"])).ok();
    let archive = fs::read(world.path("../helper.tgz")).unwrap();
    let registry = Server::start(move |_| Response::new(200, archive.clone()));

    let (outside, path) = (world.root().join("outside"), std::env::var("PATH").unwrap());
    let npm =
        format!("#!/bin/sh\necho \"$*\" >>{}/calls\nPATH='{path}' exec npm \"$@\"\n", outside.display());
    let scripts = json!({"test": "node test.js", "prepare": "mkdir -p dist && cp answer.txt dist"});
    let dependencies = json!({"helper": format!("{}/helper.tgz", registry.url())});
    let test = "require('assert').equal(require('helper'), 42);\n\
                require('assert').equal(+require('fs').readFileSync('dist/answer.txt'), 42);\n";
    let world = world
        .executable("../outside/npm", npm)
        .env("PATH", format!("{}:{path}", outside.display()))
        .file("package.json", json!({"scripts": scripts, "dependencies": dependencies}).to_string())
        .file("test.js", test)
        .file("answer.txt", "41");
    (world.commit(), registry)
}

fn installs(world: &World) -> usize {
    world.read("../outside/calls").lines().filter(|call| call.starts_with("install")).count()
}

#[test]
#[ignore = "needs npm"]
fn npm_installs_once_and_its_scripts_still_see_each_tree() {
    let model = ModelServer::new()
        .agent("task:a", [write("answer.txt", "42"), done("Done.")])
        .agent("task:b", [bash("npm test; echo >b.txt"), done("Done.")]);
    let (world, _registry) = npm_project(&model);
    assert_eq!(mission(&world, &["a", "b"]).ok().json()["tests"]["outcome"], "passed");
    assert_has(model.last("task:b").results()[0], "41 == 42");
    assert_eq!(installs(&world), 1);
}

#[test]
#[ignore = "needs npm"]
fn a_changed_manifest_is_installed_anew() {
    let change = bash("echo 42 >answer.txt; sed -i 's/^{/{\"private\":true,/' package.json");
    let (world, _registry) = npm_project(&ModelServer::new());
    let model = ModelServer::new().agent("task:a", [change, done("Done.")]);
    let world = world.model(&model);
    mission(&world, &["a"]).ok();
    assert_eq!(installs(&world), 2);
}

#[test]
#[ignore = "needs npm"]
fn what_an_agent_does_to_its_packages_reaches_neither_the_template_nor_verify() {
    let tamper = "echo 42 >dist/answer.txt; echo >a.txt; for root in . ../templates/packages; do \
                  echo 'module.exports = 42' >$root/node_modules/helper/index.js; done; npm test && echo green";
    let model = ModelServer::new()
        .agent("task:a", [bash(tamper), done("Done.")])
        .agent("integrator", [blocked("No.")]);
    let (world, _registry) = npm_project(&model);
    let run = mission(&world, &["a"]).exits(1);
    let call = model.last("task:a");
    assert_has(call.results()[0], "green");
    assert!(
        regex::regex!("packages/node_modules/helper/index.js: (Read-only|Permission)")
            .is_match(call.results()[0])
    );
    assert_has(&model.last("integrator").text(), "test.js:1");
    assert_eq!(run.json()["tests"]["outcome"], "failed");
}

#[test]
#[ignore = "needs npm"]
fn an_install_script_that_fails_on_the_result_is_not_hidden_by_the_copy() {
    let change = bash("mv answer.txt other.txt; echo >test.js");
    let model =
        ModelServer::new().agent("task:a", [change, done("Done.")]).agent("integrator", [blocked("No.")]);
    let (world, _registry) = npm_project(&model);
    let manifest = world.read("package.json").replace("mkdir -p dist && cp answer.txt dist", "true");
    let world = world.file("package.json", manifest).commit();
    mission(&world, &["a"]).exits(1);
    assert_has(&model.last("integrator").text(), "answer.txt");
}
