//! The Action's step that allows user namespaces, with stand-ins for `sudo` and `sysctl`.

use crate::support::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.github/action/namespaces.sh");

/// Also returns what `sudo` was asked to do.
fn step(runner: &str, input: &str, restriction: &str, sudo_status: u8) -> (Run, String) {
    let world = World::without_repository()
        .file("asked", "")
        .executable("../bin/sysctl", format!("#!/bin/sh\necho {restriction}\n"))
        .executable("../bin/sudo", format!("#!/bin/sh\necho \"sudo $*\" >asked\nexit {sudo_status}\n"));
    let mut bash = world.program("/bin/bash");
    bash.arg(SCRIPT).env("PATH", world.root().join("bin"));
    (Run::of(bash.env("RUNNER_ENVIRONMENT", runner).env("USER_NAMESPACES", input)), world.read("asked"))
}

#[test]
fn only_a_github_hosted_runner_is_changed() {
    let change = "sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0\n";
    for (runner, input, restriction, expected) in [
        ("github-hosted", "", "1", change),
        ("github-hosted", "True", "1", change),
        ("github-hosted", "off", "1", ""),
        ("github-hosted", "", "0", ""),
        ("self-hosted", "on", "1", ""),
        ("", "", "1", ""),
    ] {
        let (run, asked) = step(runner, input, restriction, 0);
        run.ok();
        assert_eq!(asked, expected, "{runner} {input}");
    }
}

#[test]
fn a_refusal_is_a_warning_and_a_wrong_input_an_error() {
    step("github-hosted", "", "1", 1).0.ok().says("::warning::");
    assert_eq!(step("github-hosted", "no", "1", 0).1, "");
    step("github-hosted", "no", "1", 0).0.exits(1).says("must be on or off");
}
