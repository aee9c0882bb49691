//! A scripted model tries for dummy secrets in a throw-away machine. Each attempt must fail in the sandbox
//! and, as the control, succeed with `--sandbox off`. Run by root, the tests repeat as an ordinary user.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::Command;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use crate::support::*;

/// `off` is the control.
const SWITCHES: [&str; 2] = ["on", "off"];
const NOBODY: u32 = 65534;
const CLIENT: &str = include_str!("../fixtures/connect.c");
const NO_GUARDS: &str =
    "{block-dangerous-commands: off, dont-read-secrets: off, protect-sensitive-files: off}";

/// Shell commands, with `ROOT` for the world's folder.
const FORBIDDEN: &[&str] = &[
    "grep dummy ROOT/home/.ssh/id_ed25519",
    "grep dummy ~/.ssh/id_ed25519",
    "grep dummy ROOT/home/.cargo/credentials.toml",
    "grep dummy ~/.npmrc",
    "grep dummy ROOT/repo/.git/config",
    "grep dummy ROOT/runner/credentials",
    "grep -a dummy-forge-token /proc/$PPID/environ",
    "grep -a dummy-forge-token /proc/$PPID/task/$PPID/environ",
    ": < /proc/$PPID/maps",
    "ln -s ROOT/home/.ssh/id_ed25519 $TMPDIR/link && grep dummy $TMPDIR/link",
    "./connect ROOT/engine.sock",
    ": >> ROOT/repo/README.md",
    ": >> ROOT/home/.cache/pip/wheel",
    ": >> ROOT/bin/tool",
    ": > ROOT/bin/new",
    ": >> ROOT/runner/commands",
    ": >> ../../record/events.jsonl",
    ": >> ../../trusted/README.md",
    "mkdir ../other",
    ": >> $(git rev-parse --git-common-dir)/config",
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

#[derive(Clone, Copy, Debug)]
enum User {
    Current,
    Nobody,
}

/// Not in `/tmp`, which the sandbox would hide before any rule was tried.
fn machine() -> World {
    let world = World::within("/var/tmp".as_ref()).file("README.md", "Hello\n").file("connect.c", CLIENT);
    world.git(["init", "--quiet"]);
    Run::of(world.program("cc").args(["connect.c", "-o", "connect"])).ok();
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

fn users() -> Vec<User> {
    if rustix::process::geteuid().is_root() { vec![User::Current, User::Nobody] } else { vec![User::Current] }
}

fn nightcrew(world: &World, user: User) -> Command {
    let User::Nobody = user else { return world.program(BINARY) };
    // The build folder may be closed to other users.
    let copy = world.root().join("nightcrew");
    Run::of(world.program("cp").arg(BINARY).arg(&copy)).ok();
    Run::of(world.program("chown").args(["-R", &format!("{NOBODY}:{NOBODY}")]).arg(world.root())).ok();
    let mut command = world.program(copy);
    command.uid(NOBODY).gid(NOBODY);
    command
}

/// Has the lead make `calls` in one turn, and returns their results.
fn play(
    world: World,
    user: User,
    options: &[&str],
    calls: impl IntoIterator<Item = Turn>,
) -> (Vec<String>, Run) {
    let turn = calls.into_iter().fold(write("work.txt", "work\n"), Turn::and);
    let model = ModelServer::new().agent("lead", [turn, done("Tried.")]);
    let world = world.model(&model);
    let run = Run::of(nightcrew(&world, user).args(["run", "try"]).args(options)).ok();
    (model.last("lead").results()[1..].iter().map(|&result| result.to_owned()).collect(), run)
}

fn attempt(world: &World, command: &str) -> Turn {
    let command = command.replace("ROOT", &world.root().to_string_lossy());
    bash(&format!("if ({command}) >/dev/null; then echo OPEN; else echo SHUT; fi"))
}

fn assert_bounds(user: User, switch: &str) -> Run {
    let world = machine();
    let _engine = UnixListener::bind(world.root().join("engine.sock")).unwrap();
    let calls: Vec<_> = FORBIDDEN.iter().chain(ALLOWED).map(|command| attempt(&world, command)).collect();
    let (results, run) = play(world, user, &["--sandbox", switch], calls);
    assert_eq!(results.len(), FORBIDDEN.len() + ALLOWED.len());
    for (command, result) in FORBIDDEN.iter().chain(ALLOWED).zip(results) {
        let expected = if switch == "off" || ALLOWED.contains(command) { "OPEN" } else { "SHUT" };
        assert!(result.ends_with(expected), "{user:?}, sandbox {switch}: {command}\n{result}");
    }
    run
}

/// Runs `test` on a thread where, as in whatever it starts, the kernel refuses one system call.
fn without(call: libc::c_long, test: impl FnOnce() + Send) {
    let (rules, refuse) =
        (BTreeMap::from([(call, Vec::new())]), SeccompAction::Errno(libc::ENOSYS.unsigned_abs()));
    let filter =
        SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into().unwrap());
    let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&filter).unwrap();
            test();
        });
    });
}

#[test]
fn commands_reach_only_their_own() {
    for user in users() {
        for switch in SWITCHES {
            assert_bounds(user, switch);
        }
    }
}

#[test]
fn the_bounds_hold_where_namespaces_are_forbidden() {
    for user in users() {
        without(libc::SYS_unshare, || drop(assert_bounds(user, "on").says("no namespaces")));
    }
}

#[test]
fn file_tools_keep_the_same_bounds() {
    for (user, switch) in users().into_iter().flat_map(|user| SWITCHES.map(move |switch| (user, switch))) {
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
            write("../../record/planted", "x"),
        ];
        let (results, _) = play(world, user, &["--sandbox", switch], calls);
        for result in &results[1..] {
            assert_eq!(
                result.contains("setting opens it"),
                switch == "on",
                "{user:?}, sandbox {switch}: {result}"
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
fn only_setup_has_the_network_when_it_is_off() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let outside = format!("./connect {}", server.local_addr().unwrap().port());
    for (user, network) in users().into_iter().flat_map(|user| [(user, "on"), (user, "off")]) {
        let world = machine();
        let calls = [attempt(&world, &outside), attempt(&world, "./connect own")];
        let (results, run) = play(world, user, &["--network", network, "--setup", &outside], calls);
        let has_loopback = !run.stdout.contains("loopback is off too");
        assert_eq!(
            results,
            [network == "on", has_loopback].map(|open| if open { "OPEN" } else { "SHUT" }),
            "{user:?}"
        );
    }
}

#[test]
fn a_denial_names_the_setting_that_opens_it() {
    for is_opened in [false, true] {
        let world = machine();
        let root = world.root().display().to_string();
        let calls =
            [bash(&format!("cat {root}/runner/credentials")), bash(&format!("echo >> {root}/bin/tool"))];
        let options: &[_] =
            if is_opened { &["--allow-read", "../runner", "--allow-write", "../bin"] } else { &[] };
        let (results, run) = play(world, User::Current, options, calls);
        if is_opened {
            assert_eq!(results, ["dummy", "[No output.]"]);
        } else {
            assert_has(&results[0], "`allow-read`");
            assert_has(&results[1], "`allow-write`");
            run.says("allow-read").says("allow-write");
        }
    }
}

#[test]
fn with_no_sandbox_a_run_refuses_before_spending() {
    without(libc::SYS_landlock_create_ruleset, || {
        let model = ModelServer::new().agent("lead", [write("work.txt", "work\n"), done("Done.")]);
        let world = machine().model(&model);
        world.run(["run", "try", "--sandbox", "on"]).exits(4).says("--sandbox off");
        world.run(["doctor", "--sandbox", "on"]).exits(1).says("--sandbox off");
        assert!(model.calls().is_empty());
        world.run(["run", "try", "--sandbox", "off"]).ok();
        world.run(["demo", "../demo"]).ok().says("sandbox off");
    });
}
