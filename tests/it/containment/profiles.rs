//! On each kind of machine, ordinary commands work, or the user is told what would make them work.

use std::os::unix::net::UnixListener;

use super::host::*;
use super::{assert_attempts, machine, play};
use crate::support::*;

const SYSCTL: &str = "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0";
const DOCKER_OPTION: &str = "--security-opt seccomp=unconfined";

const UNIX_SOCKET: &str = "./probe serve $TMPDIR/own.sock";
const TMP: &str = "echo hi > /tmp/note && grep hi /tmp/note";
const TERMINAL: &str = "./probe terminal";
const SHARED_MEMORY: &str = "f=$(mktemp -p /dev/shm) && rm $f";
const LOOPBACK: &str = "./probe serve 0";

#[test]
fn with_namespaces_ordinary_commands_work_even_offline() {
    let ordinary = [UNIX_SOCKET, "./probe serve /tmp/other.sock", TMP, TERMINAL, SHARED_MEMORY, LOOPBACK];
    let more =
        ["cat <(echo hi) > /dev/stderr", "ls / /dev /proc/self/fd", "id -u", "cc probe.c -o /tmp/probe"];
    let attempts: Vec<_> = ordinary.into_iter().chain(more).map(|command| (command, true)).collect();
    for host in [GITHUB_WITH_NAMESPACES, GITLAB_COM, MASKED_PROC] {
        assert_attempts(machine(), host, &["--network", "off"], &attempts);
    }
}

#[test]
fn root_cannot_use_the_kernels_files_without_landlock() {
    let attempts = [
        ("test -w /proc/sys/kernel/hostname", false),
        ("find /sys -maxdepth 4 -writable 2>&- | grep .", false),
        ("find /dev -type b | grep .", false),
        (": < /etc/shadow", false),
        ("grep -a dummy /proc/[0-9]*/environ", false),
        ("grep '^Cap\\(Prm\\|Eff\\)' /proc/self/status /proc/1/status | grep -v '0\\{16\\}'", false),
    ];
    assert_attempts(machine(), GITLAB_COM, &[], &attempts);
}

#[test]
fn a_clean_container_shares_its_own_tmp_terminals_and_sockets() {
    let attempts = [UNIX_SOCKET, TMP, TERMINAL, SHARED_MEMORY, LOOPBACK, "[[ $TMPDIR != /tmp/* ]]"];
    let world = machine().file("../tmp/node-compile-cache/a", "");
    assert_attempts(world, DOCKER, &[], &attempts.map(|command| (command, true)));
}

#[test]
fn what_would_expose_something_is_withheld_with_the_reason_and_the_remedy() {
    for (host, remedy, why_no_tmp) in
        [(GITHUB, SYSCTL, "other programs"), (DOCKER, DOCKER_OPTION, "/tmp/token")]
    {
        let world = machine().file("../tmp/token", "dummy").model(&ModelServer::new());
        let _engine = UnixListener::bind(world.root().join("engine.sock")).unwrap();
        host.run(&world, &["doctor"])
            .ok()
            .says("Protected: ")
            .says("engine.sock")
            .says(why_no_tmp)
            .says(remedy);

        let calls = [TERMINAL, "./probe serve $TMPDIR/own.sock", TMP, LOOPBACK].map(bash);
        let (results, _) = play(world, host, &["--network", "off"], calls);
        assert_eq!(results[0], "[No output.]");
        for (result, facility) in results[1..].iter().zip(["use Unix sockets", "use /tmp", "use loopback"]) {
            [facility, remedy].iter().for_each(|said| assert_has(result, said));
        }
    }
}

#[test]
fn with_neither_namespaces_nor_landlock_a_run_refuses_before_spending() {
    let model = ModelServer::new().agent("lead", [write("work.txt", "work\n"), done("Done.")]);
    let (world, host) = (machine().model(&model), DOCKER_WITHOUT_LANDLOCK);
    host.run(&world, &["run", "try"]).exits(4).says(DOCKER_OPTION).says("--sandbox off");
    host.run(&world, &["doctor"]).exits(1).says(DOCKER_OPTION);
    assert!(model.calls().is_empty());
    host.run(&world, &["run", "try", "--sandbox", "off"]).ok();
    host.run(&world, &["demo", "../demo"]).ok().says("sandbox off");
}
