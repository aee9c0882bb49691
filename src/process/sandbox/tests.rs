//! Each test also runs as on older kernels, which this one can imitate.

use std::fs;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::Arc;

use tempfile::TempDir;

use super::*;
use crate::process::Command;

const CLIENT: &str = include_str!("../../../tests/fixtures/probe.c");

fn kernels() -> Vec<KernelSupport> {
    let best = probe().unwrap();
    let bare = KernelSupport { obstacle: Some(Obstacle::Container), pid_namespace: false, ..best };
    let versions = [best.landlock, 4, 1, 0].into_iter().filter(|&version| version <= best.landlock);
    let kinds = [best, KernelSupport { pid_namespace: false, ..best }, bare];
    let all = versions.flat_map(|landlock| kinds.map(|support| KernelSupport { landlock, ..support }));
    all.filter(|support| support.landlock > 0 || support.has_namespaces()).collect()
}

struct Machine(TempDir);

impl Machine {
    /// Not in `/tmp`, which the sandbox would hide before any rule was tried.
    fn new() -> Self {
        let root = tempfile::tempdir_in("/var/tmp").unwrap();
        for file in ["work/.git", "temp/x", "tools/program", "tools/keys/secret", "outside/secret"] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "dummy").unwrap();
        }
        std::os::unix::fs::symlink("tools", root.path().join("current")).unwrap();
        Self(root)
    }

    fn sandbox(&self, support: KernelSupport, network: Network) -> Arc<Sandbox> {
        let root = self.0.path().canonicalize().unwrap();
        let mut policy = Policy::new(network);
        for system in ["/usr", "/bin", "/lib", "/lib64", "/nix/store"] {
            policy.grant(system.as_ref(), Access::Read);
        }
        policy.grant(&root.join("current/program"), Access::Read);
        policy.grant_around(&root.join("tools"), &[root.join("tools/keys")]);
        policy.grant(&root.join("work"), Access::Write);
        policy.grant(&root.join("temp"), Access::Write);
        policy.make_read_only(&root.join("work/.git"));
        policy.temp = Some(root.join("temp"));
        policy.sockets.push(root.join("tools/engine.sock"));
        policy.unix_sockets = support.has_namespaces() || support.restricts_named_sockets();
        Arc::new(Sandbox::new(policy, support, Arc::new(|_| ())).unwrap())
    }

    fn shell(&self, text: &str) -> Command {
        Command::shell(text).cwd(self.0.path().join("work")).env("PATH", std::env::var_os("PATH").unwrap())
    }

    async fn succeeds(&self, text: &str, sandbox: &Arc<Sandbox>) -> bool {
        self.shell(text).sandbox(Some(Arc::clone(sandbox))).run().await.unwrap().success()
    }
}

#[tokio::test]
async fn files_and_processes_are_bounded_as_the_gaps_say() {
    let machine = Machine::new();
    let mut unrelated = std::process::Command::new("sleep").arg("600").env_clear().spawn().unwrap();
    let (environ, signal) =
        (format!("cat /proc/{}/environ", unrelated.id()), format!("kill -0 {}", unrelated.id()));
    let attempts = |support: KernelSupport| {
        [
            (
                "cat ../tools/program && ls ../tools && echo > new && echo > /dev/null && echo > /dev/stderr",
                true,
            ),
            ("cat ../current/program", true),
            ("cat ../outside/secret", false),
            ("ls ../outside", false),
            ("cat ../tools/keys/secret", false),
            ("ln -sf ../outside/secret link && cat link", false),
            ("ln -f ../outside/secret hard", false),
            ("echo >> ../tools/program", false),
            ("echo > ../outside/new", false),
            (&*environ, false),
            (&*signal, support.landlock < 6 && !support.pid_namespace),
            ("chmod 600 ../outside/secret", !support.has_namespaces()),
            ("echo >> .git", !support.has_namespaces()),
        ]
    };
    for support in kernels() {
        let sandbox = machine.sandbox(support, Network::On);
        for (text, expected) in attempts(support) {
            assert_eq!(machine.succeeds(text, &sandbox).await, expected, "{support:?}: {text}");
        }
    }
    for (text, _) in attempts(probe().unwrap()) {
        assert!(machine.shell(text).run().await.unwrap().success(), "control: {text}");
    }
    unrelated.kill().unwrap();
    unrelated.wait().unwrap();
}

#[tokio::test]
async fn sockets_are_bounded_as_the_gaps_say() {
    let machine = Machine::new();
    assert!(machine.shell("cc -x c - -o client").stdin(CLIENT).run().await.unwrap().success());
    let engine = machine.0.path().join("tools/engine.sock");
    let _engine = UnixListener::bind(&engine).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let (engine, host) = (
        format!("./client connect {}", engine.display()),
        format!("./client connect {}", server.local_addr().unwrap().port()),
    );
    for support in kernels() {
        for (text, network, expected) in [
            (&*engine, Network::On, false),
            (&*host, Network::On, true),
            (&*host, Network::Off, false),
            ("./client serve 0", Network::Off, support.has_namespaces()),
        ] {
            assert_eq!(
                machine.succeeds(text, &machine.sandbox(support, network)).await,
                expected,
                "{support}, {network:?}: {text}"
            );
        }
    }
    for text in [&*engine, &*host, "./client serve 0"] {
        assert!(machine.shell(text).run().await.unwrap().success(), "control: {text}");
    }
}

#[tokio::test]
async fn commands_of_one_sandbox_reach_each_other_and_end_apart() {
    use tokio::io::AsyncBufReadExt;

    let machine = Machine::new();
    let sandbox = machine.sandbox(probe().unwrap(), Network::Off);
    let server = machine.shell("(setsid sleep 600 & echo $! > /tmp/pid); echo ready; sleep 600");
    let (service, _stdin, stdout) = server.sandbox(Some(Arc::clone(&sandbox))).serve().unwrap();
    tokio::io::BufReader::new(stdout).read_line(&mut String::new()).await.unwrap();
    assert!(machine.succeeds("setsid sleep 600 & echo $! > /tmp/other", &sandbox).await);
    assert!(machine.succeeds("kill -0 $(< /tmp/pid) && ! kill -0 $(< /tmp/other)", &sandbox).await);
    drop(service);
    assert!(!machine.succeeds("kill -0 $(< /tmp/pid)", &sandbox).await);
}

#[tokio::test]
async fn a_program_that_is_missing_is_an_error() {
    let machine = Machine::new();
    for support in kernels() {
        let command = Command::new("no-such-program").sandbox(Some(machine.sandbox(support, Network::On)));
        assert!(matches!(command.run().await, Err(crate::process::Error::Start { .. })), "{support:?}");
    }
}

#[tokio::test]
async fn a_command_that_is_still_starting_does_not_show_the_runners_memory() {
    let machine = Machine::new();
    let sandbox = machine.sandbox(KernelSupport { landlock: 0, ..probe().unwrap() }, Network::On);
    // Until its exec, a new process has the runner's command line.
    fs::write(machine.0.path().join("work/runner"), std::env::args().next().unwrap()).unwrap();
    let watch = r#"until found=$(grep -lFf runner /proc/[0-9]*/cmdline 2>&- | grep -m1 .); do :; done
        wc -c <"${found%cmdline}environ""#;
    let watcher = async {
        loop {
            let watch = machine.shell(watch);
            let seen = watch.sandbox(Some(Arc::clone(&sandbox))).run().await.unwrap();
            assert_eq!(seen.stdout_text(), "");
            if seen.stderr_text().contains("Permission denied") {
                break;
            }
        }
    };
    let starter = async {
        loop {
            // The search through a long PATH draws out the time before the exec.
            let slow =
                Command::new("missing").env("PATH", "/x:".repeat(20_000)).sandbox(Some(Arc::clone(&sandbox)));
            assert!(slow.run().await.is_err());
            tokio::task::yield_now().await;
        }
    };
    tokio::select! { () = watcher => {}, _ = starter => {} }
}
