//! `network: off` and `allow-hosts`, against servers on loopback.

use std::net::TcpListener;

use super::host::*;
use super::{assert_attempts, machine};
use crate::support::http::{Response, Server};
use crate::support::*;

/// Every name that these tests use leads to loopback.
const HOSTS: &str = "127.0.0.1 localhost db.test a.packages.test packages.test other.test\n";

fn server() -> (Server, String) {
    let server = Server::start(|request| Response::new(200, format!("served {}", request.path)));
    let port = server.url().rsplit(':').next().unwrap().to_owned();
    (server, port)
}

#[test]
fn only_setup_has_the_network_when_it_is_off() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let outside = format!("./probe connect {}", server.local_addr().unwrap().port());
    for (host, network) in [(GITLAB_COM, "on"), (GITLAB_COM, "off"), (DOCKER, "on"), (DOCKER, "off")] {
        let options = ["--network", network, "--setup", &outside];
        assert_attempts(machine(), host, &options, &[(&outside, network == "on")]);
    }
}

#[test]
fn commands_reach_the_listed_hosts_and_nothing_else() {
    for host in [GITHUB_WITH_NAMESPACES, GITLAB_COM] {
        let ((_listed, open), (unlisted, shut)) = (server(), server());
        let get = |options: &str, name: &str, port: &str| {
            format!("curl -fsS {options} http://{name}:{port}/page | grep 'served /page'")
        };
        let attempts = [
            (get("", "localhost", &open), true),
            (format!("./probe connect {open}"), true),
            (get("--noproxy '*'", "db.test", &open), true),
            (get("", "a.packages.test", &open), true),
            (get("--proxytunnel", "a.packages.test", &open), true),
            ("./probe serve 0".into(), true),
            (format!("./probe connect {shut}"), false),
            (get("--noproxy ''", "localhost", &shut), false),
            (get("", "db.test", &shut), false),
            (get("--noproxy '*'", "db.test", &shut), false),
            (get("", "packages.test", &open), false),
            (get("--proxytunnel", "other.test", &shut), false),
        ];
        let list = format!("localhost:{open}, db.test:{open}, *.packages.test");
        let setup = format!("curl -fsS http://other.test:{shut}/setup");
        let options = ["--network", "off", "--allow-hosts", &list, "--setup", &setup];
        let attempts = attempts.each_ref().map(|(command, is_open)| (command.as_str(), *is_open));
        assert_attempts(machine().file("../hosts", HOSTS), host, &options, &attempts);
        let paths: Vec<_> = unlisted.requests().into_iter().map(|request| request.path).collect();
        assert!(!paths.is_empty() && paths.iter().all(|path| path == "/setup"), "{paths:?}");
    }
}

#[test]
fn a_refused_host_is_named_to_the_agent_and_in_the_report() {
    let ((_listed, open), (_unlisted, shut)) = (server(), server());
    let world = machine().file("../hosts", HOSTS);
    let calls = [
        format!("curl -fs --proxytunnel http://other.test:{shut}/"),
        format!("./probe connect {shut}"),
        format!("curl -s http://packages.test:{shut}/"),
    ];
    let turn = calls.iter().map(|command| bash(command)).fold(write("work.txt", "work\n"), Turn::and);
    let model = ModelServer::new().agent("lead", [turn, done("Tried.")]);
    let (world, list) = (world.model(&model), format!("localhost:{open}"));
    let arguments = ["run", "try", "--network", "off", "--allow-hosts", &list, "--out", "../out"];
    GITLAB_COM.run(&world, &arguments).ok();
    for (result, name) in
        model.last("lead").results()[1..].iter().zip(["other.test", "localhost", "packages.test"])
    {
        [&format!("{name}:{shut}"), "`allow-hosts`"].iter().for_each(|said| assert_has(result, said));
        assert_has(&world.read("../out/report.html"), &format!("{name}:{shut}"));
    }
}

#[test]
fn a_list_that_cannot_be_enforced_stops_the_run_before_it_spends() {
    let model = ModelServer::new();
    let world = machine().model(&model).env("NIGHTCREW_ALLOW_HOSTS", "localhost:5432");
    GITHUB
        .run(&world, &["run", "try", "--network", "off"])
        .exits(4)
        .says("cannot enforce `allow-hosts`")
        .says("sysctl");
    GITHUB.run(&world, &["doctor"]).ok().says("`allow-hosts` limits nothing");
    assert!(model.calls().is_empty());
}

#[test]
fn a_repository_cannot_list_hosts() {
    let world =
        World::new().file("nightcrew.yml", "allow-hosts: [a.test]\n").commit().model(&ModelServer::new());
    world.run(["run", "try"]).exits(2).says("allow-hosts");
}
