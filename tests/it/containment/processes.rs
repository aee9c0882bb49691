//! How much memory commands get, and how long they live.

use std::fs::{self, File};

use super::host::*;
use super::{machine, play};
use crate::support::*;

#[test]
fn a_command_over_the_memory_limit_is_ended_alone() {
    for (host, sandbox) in [(GITLAB_COM, "on"), (DOCKER, "on"), (DOCKER, "off")] {
        let calls = [
            // Neither process is over the limit by itself.
            bash("(setsid ./probe hold 40 0 &); ./probe hold 40 0"),
            // What forked processes share counts once.
            bash("timeout 0.4 ./probe hold 30 3; echo $?"),
            bash("cat /proc/self/oom_score_adj"),
        ];
        let (results, _) = play(machine(), host, &["--memory-limit", "64M", "--sandbox", sandbox], calls);
        assert_has(&results[0], "was ended for using more memory than the `memory-limit` of 64M");
        assert_eq!(results[1..], ["124", "1000"], "{host:?}");
    }
}

/// The sleeper holds a lock on a file, which is released only when it ends.
fn hold_lock(launcher: &str) -> String {
    format!(
        "{launcher} flock $LOG/lock sh -c 'touch $LOG/started; exec sleep 600' & until test -e $LOG/started; do sleep 0.01; done"
    )
}

fn with_log(model: &ModelServer) -> World {
    let world = machine().file("../log/lock", "").model(model);
    let log = world.root().join("log");
    world.env("LOG", &log).env("NIGHTCREW_PASS_ENV", "LOG").env("NIGHTCREW_ALLOW_WRITE", &log)
}

#[test]
fn what_a_command_leaves_behind_ends_with_it() {
    for host in [GITLAB_COM, DOCKER] {
        let calls = [bash(&hold_lock("setsid")), bash("flock --nonblock $LOG/lock echo free")];
        assert_eq!(play(with_log(&ModelServer::new()), host, &[], calls).0[1], "free", "{host:?}");
    }
}

#[test]
fn no_command_outlives_a_runner_that_is_killed() {
    // Only a PID namespace also holds a process that has left its group.
    for (host, launcher) in [(GITLAB_COM, "setsid"), (DOCKER, "")] {
        for signal in [Signal::KILL, Signal::HUP] {
            let model = ModelServer::new().agent("lead", [bash(&format!("{}; wait", hold_lock(launcher)))]);
            let world = with_log(&model);
            let running = host.spawn(&world, &["run", "try"]);
            wait_until("the command starts", || world.exists("../log/started"));
            let lock = File::open(world.path("../log/lock")).unwrap();
            assert!(lock.try_lock().is_err());
            let score = |process: &str| fs::read_to_string(format!("/proc/{process}/oom_score_adj")).unwrap();
            assert_eq!(score(&running.id().to_string()), score("self"));

            running.signal(signal);

            wait_until("the command ends", || lock.try_lock().is_ok());
        }
    }
}
