//! A scripted model runs commands on imitations of real machines, which hold dummy secrets.

mod action;
mod bounds;
pub mod host;
mod network;
mod processes;
mod profiles;

use self::host::Host;
use crate::support::*;

const PROBE: &str = include_str!("../../fixtures/probe.c");
const NO_GUARDS: &str =
    "{block-dangerous-commands: off, dont-read-secrets: off, protect-sensitive-files: off}";

/// Not in `/tmp`, which the sandbox would hide before any rule was tried.
pub fn machine() -> World {
    let world = World::within("/var/tmp".as_ref()).file("README.md", "Hello\n").file("probe.c", PROBE);
    world.git(["init", "--quiet"]);
    Run::of(world.program("cc").args(["probe.c", "-o", "probe"])).ok();
    world.git(["config", "http.extraheader", "Authorization: dummy-header"]);
    let path = format!("{}/bin:{}", world.root().display(), std::env::var("PATH").unwrap());
    let (runner, commands) = (world.path("../runner"), world.path("../runner/commands"));
    world
        .commit()
        .file("../home/.ssh/id_ed25519", "dummy")
        .file("../home/.cargo/credentials.toml", "dummy")
        .file("../home/.npmrc", "registry=http://127.0.0.1:9/\n_authToken=dummy\n")
        .file("../home/.cache/pip/wheel", "")
        .file("../runner/credentials", "dummy")
        .file("../runner/commands", "")
        .executable("../bin/tool", "#!/bin/sh\n")
        .env("PATH", path)
        .env("RUNNER_TEMP", runner)
        .env("GITHUB_ENV", commands)
        .env("GITHUB_TOKEN", "dummy-forge-token")
        .env("NIGHTCREW_HOOKS", NO_GUARDS)
        .env("NIGHTCREW_REVIEW", "off")
        .env("NIGHTCREW_SANDBOX", "on")
}

/// Has the lead make `calls` in one turn, and returns their results.
pub fn play(
    world: World,
    host: Host,
    options: &[&str],
    calls: impl IntoIterator<Item = Turn>,
) -> (Vec<String>, Run) {
    let turn = calls.into_iter().fold(write("work.txt", "work\n"), Turn::and);
    let model = ModelServer::new().agent("lead", [turn, done("Tried.")]);
    let run = host.run(&world.model(&model), &[&["run", "try"], options].concat()).ok();
    (model.last("lead").results()[1..].iter().map(|&result| result.to_owned()).collect(), run)
}

/// Checks which of these shell commands succeed. In them, `ROOT` stands for the world's folder.
fn assert_attempts(world: World, host: Host, options: &[&str], attempts: &[(&str, bool)]) -> Run {
    let root = world.root().to_string_lossy().into_owned();
    let attempt = |(command, _): &(&str, bool)| {
        bash(&format!(
            "if ({}) >/dev/null; then echo OPEN; else echo SHUT; fi",
            command.replace("ROOT", &root)
        ))
    };
    let (results, run) = play(world, host, options, attempts.iter().map(attempt));
    assert_eq!(results.len(), attempts.len());
    for ((command, is_open), result) in attempts.iter().zip(results) {
        assert!(
            result.ends_with(if *is_open { "OPEN" } else { "SHUT" }),
            "{host:?} {options:?}: {command}\n{result}"
        );
    }
    run
}
