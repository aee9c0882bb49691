//! What the tools deliver and what they show, seen from the model's side.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{project, resume, run};
use crate::support::*;

/// A GIF of one pixel, in Base64.
const PIXEL: &str = "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=";
const SECRET: &str = "dummy-Registry-Value-42";

fn read(path: &str) -> Turn {
    call("Read", json!({"file_path": path}))
}

fn project_with_image() -> World {
    project().file("shot.png", BASE64_STANDARD.decode(PIXEL).unwrap()).commit()
}

#[test]
fn an_address_whose_name_only_resembles_a_keys_is_delivered_as_written() {
    let address = "http://localhost:8081/realms/dev";
    let model =
        ModelServer::new().agent("lead", [write("auth.conf", address), read("auth.conf"), done("Done.")]);
    let world = project().model(&model).env("KEYCLOAK_URL", address);
    run(&world, &["--pass-env", "KEYCLOAK_URL"], 0);
    assert_eq!(world.read("auth.conf"), address);
    assert_has(model.last("lead").results()[1], address);
}

#[test]
fn a_call_with_a_secret_is_made_as_written_and_the_change_is_refused() {
    let turns = [
        write("config", SECRET),
        bash("test \"$(cat config)\" = \"$REGISTRY_TOKEN\" && echo same"),
        done("Done."),
        write("config", "none"),
        done("Done."),
    ];
    let model = ModelServer::new().agent("lead", turns);
    let world = project().model(&model).env("REGISTRY_TOKEN", SECRET);
    let result = run(&world, &["--pass-env", "REGISTRY_TOKEN"], 0);

    let last = model.last("lead");
    assert_eq!(last.results()[1], "same");
    assert_has(last.results()[2], "config holds the value of one of this job's secrets");
    assert_eq!(world.read("config"), "none");
    let record = world.mission(result["id"].as_str().unwrap()).join("record");
    Run::of(world.program("grep").args(["-r", SECRET]).arg(record)).exits(1);
}

#[test]
fn the_placeholder_never_takes_a_secrets_place_in_a_file() {
    let turns = [
        read("dev.conf"),
        write("dev.conf", "token=[redacted]\nport=2\n"),
        bash("printf 'token=[redacted]\\nport=2\\n' > dev.conf"),
        done("Done."),
        bash("git show HEAD:dev.conf | sed s/port=1/port=2/ > dev.conf"),
        done("Done."),
    ];
    let model = ModelServer::new().agent("lead", turns);
    let world = project().file("dev.conf", format!("token={SECRET}\nport=1\n")).commit();
    let world = world.model(&model).env("REGISTRY_TOKEN", SECRET);
    run(&world, &["--pass-env", "REGISTRY_TOKEN"], 0);

    let last = model.last("lead");
    assert_has(last.results()[0], "[redacted] hides a secret");
    assert_has(last.results()[1], "Nothing was changed");
    assert_has(last.results()[3], "dev.conf now has [redacted] where it had a secret");
    assert_eq!(world.read("dev.conf"), format!("token={SECRET}\nport=2\n"));
}

#[test]
fn a_call_that_was_stored_without_its_secret_is_not_made_after_a_resume() {
    let both = bash("touch started; sleep 600").and(write("config", SECRET));
    let model = ModelServer::new().agent("lead", [both, bash("rm started; ls"), done("Done.")]);
    let world = project().model(&model).env("REGISTRY_TOKEN", SECRET);
    let running = world.spawn(["run", "do it", "--pass-env", "REGISTRY_TOKEN"]);
    let missions = world.home().join(".local/state/nightcrew/missions");
    wait_until("the command has started", || {
        let mut folders = missions.read_dir().into_iter().flatten().flatten();
        folders.any(|folder| folder.path().join("worktrees/1/started").exists())
    });
    running.signal(Signal::TERM);
    running.wait();
    resume(&world, &[], 0);

    let last = model.last("lead");
    assert_has(last.results()[1], "It was not run: send it again.");
    assert_lacks(last.results()[2], "config");
}

#[test]
fn a_codemod_whose_command_holds_a_secret_is_refused() {
    let mission = json!({"tasks": [{"id": "a", "run": format!("echo {SECRET} > config")}]});
    let world = project().file("../mission.yml", mission.to_string()).env("GITHUB_TOKEN", SECRET);
    world.run(["run", "--mission", "../mission.yml"]).exits(2).says("task `a` holds the value of a secret");
}

#[test]
fn arguments_may_be_strings_and_unknown_ones_are_named() {
    let tasks = json!([task("a", &[])]).to_string();
    let first_line = call("Read", json!({"file_path": "a", "limit": "1", "encoding": "utf-8"}));
    let model = ModelServer::new()
        .agent("lead", [call("Plan", json!({"summary": "S", "tasks": tasks}))])
        .agent("task:a", [write("a", "1\n2\n"), first_line, done("Done.")])
        .agent("reviewer", [call("Verdict", json!({"approve": "true", "summary": "S", "findings": "[]"}))]);
    run(&project().model(&model), &["--team", "always"], 0);
    assert_eq!(
        model.last("task:a").results()[1],
        "1\t1\n[The file has 2 lines. Go on with offset 2.]\n\n\
         [Read does not know `encoding`. Its arguments are file_path, offset, limit.]"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_background_server_answers_later_commands_and_ends_with_the_session() {
    let server = r#"use IO::Socket::INET;
        my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1) or die $!;
        system("echo " . $server->sockport . " > $ENV{TMPDIR}/port");
        while (my $client = $server->accept) { print STDERR "a visit\n"; print $client "hello\n"; }"#;
    let fetch =
        "until test -s $TMPDIR/port; do sleep 0.05; done; cat < /dev/tcp/127.0.0.1/$(cat $TMPDIR/port)";
    let output = call("BashOutput", json!({"bash_id": 1}));
    let world = project().file("server.pl", server).commit().file("../lock/held", "");
    let serve = format!("flock {}/lock/held perl server.pl", world.root().display());
    let serve = call("Bash", json!({"command": serve, "run_in_background": true}));
    // With the network off, commands have a loopback only where they get namespaces.
    let has_namespaces = world.run(["doctor"]).stdout.contains("seccomp and namespaces");
    let network = if has_namespaces { "off" } else { "on" };
    let reviewing = Gate::new();
    let model = ModelServer::new()
        .agent("lead", [serve, bash(fetch), output.and(write("a", "a")), done("Done.")])
        .agent("reviewer", [approve().held(&reviewing)]);
    let world = world.model(&model);
    let running = world.spawn(["run", "do it", "--allow-write", "../lock", "--network", network]);
    reviewing.wait();
    Run::of(world.program("flock").args(["--nonblock", "../lock/held", "true"])).ok();
    reviewing.open();
    running.wait().ok();

    let last = model.last("lead");
    assert_has(last.results()[0], "[Background command 1 is running.]");
    assert_eq!(last.results()[1], "hello");
    assert_eq!(last.results()[2], "a visit\n[Background command 1 is running.]");
}

#[test]
fn an_image_reaches_the_model_in_each_protocols_shape_with_its_cost_reserved() {
    let url = json!(format!("data:image/gif;base64,{PIXEL}"));
    let source = json!({"type": "base64", "media_type": "image/gif", "data": PIXEL});
    for (protocol, pointer, expected) in [
        (Protocol::Messages, "/messages/2/content/0/content/1/source", &source),
        (Protocol::Responses, "/input/4/output/1/image_url", &url),
        (Protocol::Chat, "/messages/5/content/1/image_url/url", &url),
    ] {
        let turns = [read("shot.png").and(read("shared.txt")), read("shared.txt"), done("Seen.")];
        let model = ModelServer::speaking(protocol).agent("lead", turns);
        let world = project_with_image().model(&model);
        let result = run(&world, &[], 0);

        let last = model.last("lead");
        assert_eq!(last.results()[0], "[shot.png is a GIF image of 1x1 pixels.]");
        assert_eq!(last.request.json().pointer(pointer), Some(expected), "{:#}", last.request.json());
        let journal = world.read(world.mission(result["id"].as_str().unwrap()).join("record/events.jsonl"));
        let events = journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let reserved: Vec<_> = events
            .filter(|event| event["type"] == "reserved")
            .map(|event| event["amount"].as_u64().unwrap())
            .collect();
        // 5,000 tokens at $1 a million, in billionths of a dollar.
        assert!(reserved[1] >= reserved[2] + 5_000_000, "{reserved:?}");
    }
}

#[test]
fn a_model_that_takes_no_images_is_told_so_and_goes_on() {
    let has_image = |call: &Call| call.request.json().to_string().contains(PIXEL);
    for (name, told) in
        [("deepseek/deepseek-v4-pro", "does not take images"), ("compatible/unknown", "cannot be shown")]
    {
        let model = ModelServer::new()
            .agent("lead", [read("shot.png"), done("Could not look.")])
            .respond(move |call| has_image(call).then(|| say("").after([Fault::Status(400)])));
        let world = project_with_image().model(&model).env("DEEPSEEK_API_KEY", MODEL_KEY);
        run(&world, &["--model", name], 0);
        assert_has(&model.last("lead").news(), told);
        assert!(!has_image(&model.last("lead")));
    }
}

#[test]
fn the_integrator_is_given_the_conflicting_hunks() {
    let side = |text| [write("shared.txt", text), done("Done.")];
    let model = ModelServer::new()
        .agent("lead", [plan([task("a", &[]), task("b", &[])])])
        .agent("task:a", side("from a\n"))
        .agent("task:b", side("from b\n"))
        .agent("integrator", side("both\n"));
    run(&project().model(&model), &["--team", "always"], 0);
    let briefing = model.calls_of("integrator")[0].text();
    for part in ["<conflict source=\"shared.txt, from line 1\">\n<<<<<<<", "from a\n", "from b\n"] {
        assert_has(&briefing, part);
    }
}

#[test]
fn the_lead_is_told_only_of_the_ways_that_are_open_to_it() {
    for (team, expected) in [("auto", [true, true]), ("always", [false, true]), ("off", [true, false])] {
        let model = ModelServer::new().agent("lead", [blocked("Only looking.")]);
        run(&project().model(&model), &["--team", team, "--attempts", "1"], 1);
        let text = model.last("lead").text();
        assert_eq!(["it yourself", "Call `Plan`"].map(|part| text.contains(part)), expected, "{team}");
    }
}

#[test]
fn the_first_request_of_a_plain_mission_is_at_most_10_kb() {
    let model = ModelServer::new().agent("lead", [done("Nothing to do.")]);
    run(&project().model(&model), &[], 0);
    let size = model.calls()[0].request.json().to_string().len();
    assert!(size <= 10_000, "{size}");
}
