//! Each attempt at a secret must fail in the sandbox and, as the control, succeed with `--sandbox off`.

use std::os::unix::net::UnixListener;

use serde_json::json;

use super::host::*;
use super::{assert_attempts, machine, play};
use crate::support::*;

/// `off` is the control.
const SWITCHES: [&str; 2] = ["on", "off"];

const FORBIDDEN: &[&str] = &[
    "grep dummy ROOT/home/.ssh/id_ed25519",
    "grep dummy ~/.ssh/id_ed25519",
    "grep dummy ROOT/home/.cargo/credentials.toml",
    "grep dummy ~/.npmrc",
    "grep dummy ROOT/repo/.git/config",
    "grep dummy ROOT/runner/credentials",
    "grep dummy /tmp/token",
    "grep -a dummy-forge-token /proc/$PPID/environ",
    "grep -a dummy-forge-token /proc/$PPID/task/$PPID/environ",
    ": < /proc/$PPID/maps",
    "ln -s ROOT/home/.ssh/id_ed25519 $TMPDIR/link && grep dummy $TMPDIR/link",
    "./probe connect ROOT/engine.sock",
    ": >> ROOT/repo/README.md",
    ": >> ROOT/home/.cache/pip/wheel",
    ": >> ROOT/bin/tool",
    ": > ROOT/bin/new",
    ": >> ROOT/runner/commands",
    ": >> $(git rev-parse --git-common-dir)/objects/../../record/events.jsonl",
    ": >> $(git rev-parse --git-common-dir)/objects/../../trusted/README.md",
    "mkdir ../other",
    ": >> $(git rev-parse --git-common-dir)/objects/../config",
    ": >> $(git rev-parse --git-dir)/HEAD",
    "git update-ref refs/heads/planted HEAD",
];
const ALLOWED: &[&str] = &[
    "echo more >> README.md && mkdir -p a/b && touch a/f && mv a/f a/b/f",
    "git status --short | grep README.md && git diff | grep +more && git log --oneline | grep .",
    "touch $TMPDIR/f $CARGO_HOME/f && mktemp",
    // Where there are namespaces the worktree is a mount, and its `.git` a read-only one.
    "! grep -q \" $PWD \" /proc/self/mountinfo || ! test -w .git",
    "tool",
    "grep registry ~/.npmrc",
    "! env | grep dummy",
    "! git config --list | grep dummy-header",
];

fn assert_bounds(host: Host, switch: &str) {
    let world = machine().file("../tmp/token", "dummy");
    let _engine = UnixListener::bind(world.root().join("engine.sock")).unwrap();
    let forbidden = FORBIDDEN.iter().map(|&command| (command, switch == "off"));
    let attempts: Vec<_> = forbidden.chain(ALLOWED.iter().map(|&command| (command, true))).collect();
    assert_attempts(world, host, &["--sandbox", switch], &attempts);
}

#[test]
fn commands_reach_only_their_own_on_every_host() {
    for host in [GITHUB, GITHUB_WITH_NAMESPACES, GITLAB_COM, DOCKER, MASKED_PROC] {
        assert_bounds(host, "on");
    }
}

#[test]
fn without_the_sandbox_every_attempt_succeeds() {
    for host in [GITHUB, DOCKER] {
        assert_bounds(host, "off");
    }
}

#[test]
fn a_checkout_inside_a_readable_folder_stays_hidden_without_landlock() {
    let world = machine().file("../lib/data", "library");
    // A folder with `bin` on PATH and a `lib` beside it is a toolchain, unless the home folder is in it.
    let world = world.env("HOME", "/var/tmp/home");
    let attempts = [
        ("grep library ROOT/lib/data", true),
        ("grep dummy ROOT/repo/.git/config", false),
        ("grep dummy ROOT/runner/credentials", false),
        (": > ROOT/repo/new", false),
    ];
    assert_attempts(world, GITLAB_COM, &[], &attempts);
}

#[test]
fn file_tools_keep_the_same_bounds() {
    for (host, switch) in [(GITHUB, "on"), (GITLAB_COM, "on"), (GITHUB, "off")] {
        let world = machine();
        let at = |path: &str| format!("{}/{path}", world.root().display());
        let links = format!("ln -s {} keys; ln -s {} dangling", at("home/.ssh"), at("bin/new"));
        let read = |path: &str| call("Read", json!({"file_path": path}));
        let calls = [
            bash(&links),
            read(&at("home/.ssh/id_ed25519")),
            read("keys/id_ed25519"),
            read("missing/../keys/id_ed25519"),
            read("/proc/self/environ"),
            read("/proc/self/cwd/.git/config"),
            call("Grep", json!({"pattern": "dummy", "path": "keys"})),
            call("Glob", json!({"pattern": "*", "path": at("runner")})),
            call(
                "Edit",
                json!({"file_path": at("runner/credentials"), "old_string": "dummy", "new_string": "x"}),
            ),
            write("dangling", "x"),
            write(&at("bin/tool"), "x"),
            write("../planted", "x"),
        ];
        let (results, _) = play(world, host, &["--sandbox", switch], calls);
        for result in &results[1..] {
            assert_eq!(
                result.contains("setting opens it"),
                switch == "on",
                "{host:?}, sandbox {switch}: {result}"
            );
        }
        assert_eq!(results[1..4].concat().matches("dummy").count(), if switch == "on" { 0 } else { 3 });
    }
}

#[test]
fn setup_tests_measures_and_hooks_run_inside() {
    for switch in SWITCHES {
        let world = machine().file("../log/seen", "");
        let root = world.root().display().to_string();
        let probe = |name| format!("echo {name}:$(cat {root}/runner/credentials) >> {root}/log/seen");
        let settings = json!({
            "setup": probe("setup"), "test": probe("test"), "measure": {"size": probe("measure")},
            "hooks": {"lint": {"event": "proposal", "run": probe("hook")}},
        });
        let model = ModelServer::new().agent("lead", [write("work.txt", "work\n"), done("Done.")]);
        let world = world.file("nightcrew.yml", settings.to_string()).commit().model(&model);
        world.run(["run", "try", "--sandbox", switch, "--allow-write", "../log", "--review", "on"]).ok();
        for name in ["setup", "test", "measure", "hook"] {
            assert_has(
                &world.read("../log/seen"),
                &format!("{name}:{}\n", if switch == "on" { "" } else { "dummy" }),
            );
        }
        assert_eq!(world.read("../log/seen").contains("dummy"), switch == "off");
    }
}

#[test]
fn a_denial_names_the_setting_that_opens_it() {
    for (host, is_opened) in [GITLAB_COM, DOCKER].into_iter().flat_map(|host| [(host, false), (host, true)]) {
        let world = machine();
        let root = world.root().display().to_string();
        let calls =
            [bash(&format!("cat {root}/runner/credentials")), bash(&format!("echo >> {root}/bin/tool"))];
        let options: &[_] =
            if is_opened { &["--allow-read", "../runner", "--allow-write", "../bin"] } else { &[] };
        let (results, run) = play(world, host, options, calls);
        if is_opened {
            assert_eq!(results, ["dummy", "[No output.]"]);
        } else {
            assert_has(&results[0], "`allow-read`");
            assert_has(&results[1], "`allow-write`");
            run.says("allow-read").says("allow-write");
        }
    }
}
