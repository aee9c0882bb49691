//! Each test also runs as on older kernels, which this one can imitate.

use std::fs;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::Arc;

use tempfile::TempDir;

use super::*;
use crate::process::Command;

const CLIENT: &str = include_str!("../../../tests/fixtures/connect.c");

fn kernels() -> Vec<Capabilities> {
    let best = Capabilities::probe().unwrap();
    let versions = [best.landlock, 7, 4, 1].into_iter().filter(|&version| version <= best.landlock);
    versions
        .flat_map(|landlock| [best.namespaces, false].map(|namespaces| Capabilities { landlock, namespaces }))
        .collect()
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
        Self(root)
    }

    fn sandbox(&self, means: Capabilities, network: Network) -> Arc<Sandbox> {
        let root = self.0.path().canonicalize().unwrap();
        let mut policy = Policy::new(network);
        for system in ["/usr", "/bin", "/lib", "/lib64", "/nix/store"] {
            policy.grant(system.as_ref(), Access::Read);
        }
        policy.grant_around(&root.join("tools"), &[root.join("tools/keys")]);
        policy.grant(&root.join("work"), Access::Write);
        policy.grant(&root.join("temp"), Access::Write);
        policy.make_read_only(&root.join("work/.git"));
        policy.temp = Some(root.join("temp"));
        Arc::new(Sandbox::new(policy, means).unwrap())
    }

    fn shell(&self, text: &str) -> Command {
        Command::shell(text).cwd(self.0.path().join("work")).env("PATH", std::env::var_os("PATH").unwrap())
    }

    async fn succeeds(&self, text: &str, sandbox: &Arc<Sandbox>, network: Network) -> bool {
        self.shell(text).sandbox(Arc::clone(sandbox), network).run().await.unwrap().success()
    }
}

#[tokio::test]
async fn files_and_processes_are_bounded_as_the_gaps_say() {
    let machine = Machine::new();
    let mut unrelated = std::process::Command::new("sleep").arg("600").env_clear().spawn().unwrap();
    let (environ, signal) =
        (format!("cat /proc/{}/environ", unrelated.id()), format!("kill -0 {}", unrelated.id()));
    let attempts = |means: Capabilities| {
        [
            (
                "cat ../tools/program && ls ../tools && echo > new && echo > /dev/null && echo > /dev/stderr",
                true,
            ),
            ("cat ../outside/secret", false),
            ("ls ../outside", false),
            ("cat ../tools/keys/secret", false),
            ("ln -sf ../outside/secret link && cat link", false),
            ("ln -f ../outside/secret hard", false),
            ("echo >> ../tools/program", false),
            ("echo > ../outside/new", false),
            (&*environ, false),
            (&*signal, means.landlock < 6),
            ("chmod 600 ../outside/secret", !means.namespaces),
            ("echo >> .git", !means.namespaces),
        ]
    };
    for means in kernels() {
        let sandbox = machine.sandbox(means, Network::On);
        for (text, expected) in attempts(means) {
            assert_eq!(machine.succeeds(text, &sandbox, Network::On).await, expected, "{means}: {text}");
        }
    }
    for (text, _) in attempts(Capabilities { landlock: 0, namespaces: false }) {
        assert!(machine.shell(text).run().await.unwrap().success(), "control: {text}");
    }
    unrelated.kill().unwrap();
    unrelated.wait().unwrap();
}

#[tokio::test]
async fn sockets_are_bounded_as_the_gaps_say() {
    let machine = Machine::new();
    assert!(machine.shell("cc -x c - -o client").stdin(CLIENT).run().await.unwrap().success());
    let engine = machine.0.path().join("outside/engine.sock");
    let _engine = UnixListener::bind(&engine).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let (engine, host) = (
        format!("./client {}", engine.display()),
        format!("./client {}", server.local_addr().unwrap().port()),
    );
    for means in kernels() {
        let sandbox = machine.sandbox(means, Network::Off);
        for (text, network, expected) in [
            (&*engine, Network::On, false),
            (&*host, Network::On, true),
            (&*host, Network::Off, false),
            ("./client own", Network::Off, means.namespaces),
        ] {
            assert_eq!(
                machine.succeeds(text, &sandbox, network).await,
                expected,
                "{means}, {network:?}: {text}"
            );
        }
    }
    for text in [&*engine, &*host, "./client own"] {
        assert!(machine.shell(text).run().await.unwrap().success(), "control: {text}");
    }
}
