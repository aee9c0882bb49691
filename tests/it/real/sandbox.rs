//! Real programs that need sockets, terminals and services, on imitations of the machines that people use.

use std::net::TcpStream;

use crate::containment::host::*;
use crate::containment::{machine, play};
use crate::support::http::free_port;
use crate::support::*;

const FORKSERVER: &str = r#"
import multiprocessing, pty
if __name__ == "__main__":
    pty.openpty()
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        print(pool.map(abs, [-42])[0])
"#;
/// What Mockito does to load its agent.
const ATTACH: &str = r#"
public class Attach {
    public static void main(String[] arguments) throws Exception {
        com.sun.tools.attach.VirtualMachine.attach("" + ProcessHandle.current().pid()).detach();
        System.out.println(42);
    }
}
"#;

#[test]
#[ignore = "needs Python, tsx and a JDK"]
fn programs_that_need_unix_sockets_and_tmp_work() {
    for host in [GITLAB_COM, DOCKER] {
        let world = machine().toolchains().file("pool.py", FORKSERVER).file("Attach.java", ATTACH);
        let world = world.file("answer.ts", "const answer: number = 42;\nconsole.log(answer);\n").commit();
        let calls =
            ["python3 pool.py", "tsx answer.ts", "java -Djdk.attach.allowAttachSelf=true Attach.java"];
        let (results, _) = play(world, host, &["--setup", "off", "--test", "off"], calls.map(bash));
        assert_eq!(results, ["42"; 3], "{host:?}");
    }
}

/// PostgreSQL refuses to run as root, so it is shown another user's id.
fn start_postgres(world: &World, port: u16) -> Running {
    let as_nobody = |program: &str| {
        let mut command = world.program("unshare");
        command.args(["--map-user=65534", "--map-group=65534", program, "-D", &format!("../data-{port}")]);
        command
    };
    Run::of(as_nobody("initdb").args(["--auth=trust", "--username=postgres", "--no-sync"])).ok();
    let server =
        Running::start(as_nobody("postgres").args(["-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]));
    wait_until("PostgreSQL is ready", || server.stderr().contains("ready to accept connections"));
    server
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_is_reached_through_allow_hosts_and_a_second_one_is_not() {
    let (databases, [listed, unlisted]) = (World::without_repository(), [free_port(), free_port()]);
    let servers = [listed, unlisted].map(|port| start_postgres(&databases, port));
    TcpStream::connect(("127.0.0.1", unlisted)).unwrap();
    let query = |port| format!("psql -h localhost -p {port} -U postgres -Atc 'select 6 * 7'");
    let list = format!("localhost:{listed}");
    let options = ["--network", "off", "--allow-hosts", &list, "--test", &query(listed), "--json"];

    let (results, run) =
        play(machine(), GITLAB_COM, &options, [listed, unlisted].map(|port| bash(&query(port))));

    assert_eq!(results[0], "42");
    assert_has(&results[1], &format!("does not let commands reach localhost:{unlisted}"));
    assert_eq!(run.json()["tests"]["outcome"], "passed");
    for server in servers {
        server.signal(Signal::INT);
        server.wait();
    }
}
