use std::time::Duration;

use rustix::process::{Pid, test_kill_process};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::*;

fn shell(text: &str) -> Command {
    Command::shell(text).env("PATH", std::env::var_os("PATH").unwrap())
}

fn is_alive(pid: &str) -> bool {
    test_kill_process(Pid::from_raw(pid.trim().parse().unwrap()).unwrap()).is_ok()
}

#[tokio::test]
async fn keeps_streams_apart_or_in_order() {
    let text = "cat; echo two >&2; echo three; exit 3";
    let apart = shell(text).stdin("one\n").run().await.unwrap();
    assert_eq!(apart.exit, Exit::Code(3));
    assert_eq!((&*apart.stdout_text(), &*apart.stderr_text()), ("one\nthree\n", "two\n"));
    assert_eq!(shell(text).merge_stderr().run().await.unwrap().stdout_text(), "two\nthree\n");
}

#[tokio::test]
async fn inherits_no_variable() {
    let output = Command::new("/usr/bin/env").env("ONLY", "this").run().await.unwrap();
    assert_eq!(output.stdout_text(), "ONLY=this\n");
}

#[tokio::test]
async fn passes_more_input_than_a_pipe_holds() {
    let input = vec![b'x'; 1 << 20];
    assert_eq!(shell("cat").stdin(input.clone()).capture(Capture::Whole).run().await.unwrap().stdout, input);
    assert!(shell("true").stdin(input).run().await.unwrap().success());
}

#[tokio::test]
async fn keeps_the_ends_and_spills_the_whole() {
    let folder = tempfile::tempdir().unwrap();
    let whole: String = (1..=20_000).map(|n| format!("{n}\n")).collect();
    let output =
        shell("seq 20000").capture(Capture::HeadAndTail(16)).spill_into(folder.path()).run().await.unwrap();
    assert_eq!(
        output.stdout_text(),
        format!("1\n2\n\n[{} bytes left out]\n19999\n20000\n", whole.len() - 16)
    );
    assert_eq!(std::fs::read_to_string(output.spill.unwrap()).unwrap(), whole);
}

#[tokio::test]
async fn ends_endless_output_on_either_stream() {
    for text in ["yes", "yes >&2"] {
        assert_eq!(shell(text).run().await.unwrap().exit, Exit::Flooded, "{text}");
    }
}

#[tokio::test]
async fn kills_a_command_that_ignores_term() {
    let output = shell("trap '' TERM; sleep 600").timeout(Duration::from_millis(200)).run().await.unwrap();
    assert_eq!(output.exit, Exit::TimedOut);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn ends_what_a_command_leaves_behind() {
    for text in
        ["sleep 600 & echo $!", "read -r pid < <(setsid env -i sh -c 'sleep 600 & echo $!; wait'); echo $pid"]
    {
        let output = shell(text).run().await.unwrap();
        assert!(output.success() && !is_alive(&output.stdout_text()), "{text}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_daemon_lives_as_long_as_its_own_command() {
    let text = "(setsid sleep 600 & echo $!); read -r line; echo \"$line\" >&2; echo heard; sleep 600";
    let (service, mut stdin, stdout) = shell(text).serve().unwrap();
    let mut lines = BufReader::new(stdout).lines();
    let daemon = lines.next_line().await.unwrap().unwrap();
    shell("true").run().await.unwrap();
    assert!(is_alive(&daemon));
    stdin.write_all(b"last words\n").await.unwrap();
    lines.next_line().await.unwrap();
    assert!(service.stop().await.starts_with("last words\n"));
    assert!(!is_alive(&daemon));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn dropping_the_future_kills() {
    let folder = tempfile::tempdir().unwrap();
    let run = shell("setsid sleep 600 & echo $! > new; mv new pid; wait").cwd(folder.path()).run();
    let started = async {
        loop {
            match std::fs::read_to_string(folder.path().join("pid")) {
                Ok(pid) => break pid,
                Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    };
    let pid = tokio::select! { pid = started => pid, output = run => panic!("{output:?}") };
    assert!(!is_alive(&pid));
}

#[tokio::test]
async fn a_detached_child_is_left_alone() {
    let mut child = Command::new("/bin/sleep").arg("600").detach(tempfile::tempfile().unwrap()).unwrap();
    shell("true").run().await.unwrap();
    assert!(child.try_wait().unwrap().is_none());
    child.kill().await.unwrap();
}

#[tokio::test]
async fn names_what_is_missing() {
    assert!(matches!(Command::new("/no/such/program").run().await, Err(Error::Start { .. })));
    assert!(matches!(shell("true").cwd("/no/such/folder").run().await, Err(Error::NoFolder { .. })));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_warm_shell_that_was_ended_is_replaced() {
    use rustix::process::{Signal, WaitId, WaitIdOptions, kill_process, waitid};

    let folder = tempfile::tempdir().unwrap();
    let mut warm_shell = WarmShell::new(Command::bare_shell().cwd(folder.path()));
    warm_shell.run("true", Duration::MAX).await.unwrap();
    let is_here =
        |pid: &Pid| std::fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd == folder.path());
    let is_shell = |pid: &Pid| {
        std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.starts_with(b"/bin/"))
    };
    let waiting = loop {
        match procfs::pids().filter(is_here).find(is_shell) {
            Some(pid) => break pid,
            None => std::thread::yield_now(),
        }
    };
    kill_process(waiting, Signal::KILL).unwrap();
    waitid(WaitId::Pid(waiting), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();

    assert_eq!(warm_shell.run("echo ran", Duration::MAX).await.unwrap().stdout_text(), "ran\n");
}
