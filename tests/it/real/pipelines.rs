//! The Action under act, the GitLab example under gitlab-ci-local, and the image under podman.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::descriptions::rig;
use crate::ci::scene::{Event, Scene, lines, project, reviewer, writer};
use crate::ci::stand_in::{Service, TOKEN};
use crate::support::http::{Response, Server};
use crate::support::*;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

pub fn example(name: &str) -> String {
    fs::read_to_string(Path::new(PROJECT).join("examples").join(name)).unwrap()
}

/// A pull request that changes line 10, on a project that has `workflow` at `path`.
fn with_workflow(service: Service, path: &str, workflow: &str) -> (Scene, Event<'static>) {
    let scene = Scene::new(service);
    scene.push("main", path, workflow);
    scene.push("topic", "app.txt", &lines(&[(10, "ten")]));
    let event = Event::Pull(scene.open("topic"));
    (scene, event)
}

/// Serves a release of this source, whose binary hands over to the one under test.
fn release(is_intact: bool) -> Server {
    let folder =
        World::without_repository().executable("nightcrew", format!("#!/bin/sh\nexec '{BINARY}' \"$@\"\n"));
    let pack = format!(
        "archive=nightcrew-$(uname -m)-unknown-linux-musl.tar.gz; tar -czf $archive nightcrew; \
         sha256sum $archive >SHA256SUMS; {is_intact} || echo >>$archive; \
         '{PROJECT}/.github/action/install.sh' digest >SOURCE"
    );
    Run::of(folder.program("sh").args(["-ec", &pack])).ok();
    let prefix = format!("/OWNER/nightcrew/releases/download/v{}/", env!("CARGO_PKG_VERSION"));
    Server::start(move |request| {
        match request.path.strip_prefix(&prefix).map(|name| fs::read(folder.path(name))) {
            Some(Ok(bytes)) => Response::new(200, bytes),
            _ => Response::new(404, ""),
        }
    })
}

/// Runs the checkout's workflows on this machine. `server` stands for github.com, and GitHub's own actions for
/// caches and artifacts are empty ones.
pub fn act(
    scene: &Scene,
    event: Event,
    model: &ModelServer,
    server: &Server,
    wait: fn(Running) -> Run,
) -> Run {
    let (machine, (name, payload)) = (scene.machine().toolchains().registries(), scene.payload(event));
    machine.write("../event.json", payload.to_string());
    let empty =
        "name: empty\ndescription: empty\nruns: {using: composite, steps: [{run: 'true', shell: sh}]}\n";
    ["", "restore/", "save/"]
        .iter()
        .for_each(|folder| machine.write(format!("../empty/{folder}action.yml"), empty));
    let action = machine.root().join("action");
    fs::create_dir(&action).unwrap();
    let source =
        "action.yml .github Cargo.toml Cargo.lock build.rs src demo examples hooks prompts rules skills";
    Run::of(Command::new("cp").current_dir(PROJECT).arg("-R").args(source.split(' ')).arg(&action)).ok();

    let mut act = machine.program("act");
    act.env("ACT_DISABLE_VERSION_CHECK", "1").args([name, "--eventpath", "../event.json"]);
    act.args(["--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"]);
    act.args(["--action-offline-mode", "--no-cache-server", "--secret", &format!("GITHUB_TOKEN={TOKEN}")]);
    act.args(["--github-instance", server.url().trim_start_matches("http://")]);
    for (name, folder) in [
        ("OWNER/nightcrew@v0", "action"),
        ("actions/cache@v6", "empty"),
        ("actions/upload-artifact@v7", "empty"),
    ] {
        act.args(["--local-repository", &format!("{name}={}", machine.root().join(folder).display())]);
    }
    let job = [
        ("GITHUB_API_URL", format!("{}/api/v3", scene.forge.url())),
        ("GITHUB_GRAPHQL_URL", format!("{}/api/graphql", scene.forge.url())),
        ("GITHUB_SERVER_URL", server.url()),
        ("GITHUB_REPOSITORY", REPOSITORY.into()),
    ];
    for (name, value) in job.into_iter().chain(model.variables()) {
        act.args(["--env", &format!("{name}={value}")]);
    }
    wait(Running::start(&mut act))
}

/// Runs the checkout's GitLab pipeline, which must pass, and returns its machine.
fn pipeline(scene: &Scene, event: Event, model: &ModelServer, variables: &[(&'static str, &str)]) -> World {
    let machine = scene.machine();
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut runner = machine.program("gitlab-ci-local");
    runner.env("PATH", path).args(["--force-shell-executor", "--shell-isolation"]);
    let own = variables.iter().map(|&(name, value)| (name, value.into())).collect();
    for (name, value) in [scene.pipeline(event), model.variables(), own].concat() {
        runner.args(["--variable", &format!("{name}={value}")]);
    }
    Run::of(&mut runner).ok();
    machine
}

#[test]
#[ignore = "needs act"]
fn the_default_workflow_takes_the_release_and_posts_its_comment() {
    let (scene, event) =
        with_workflow(Service::GitHub, ".github/workflows/nightcrew.yml", &example("github/nightcrew.yml"));
    let model = reviewer([finding("app.txt", 10, "minor", "style")]);
    act(&scene, event, &model, &release(false), Running::wait).exits(1).says("does not match its checksum");
    assert_eq!(model.calls().len(), 0);

    act(&scene, event, &model, &release(true), Running::wait).ok();
    assert_has(&scene.forge.comment(1), "of $5.00");
    assert_eq!(scene.forge.remarks().len(), 1);
}

#[test]
#[ignore = "needs act"]
fn the_actions_inputs_stay_text_and_its_outputs_reach_later_steps() {
    let goal = "Greet $(echo them) \"all\" `now`; exit 9";
    let workflow = format!(
        r#"
on: schedule
jobs:
  mission:
    runs-on: ubuntu-latest
    env: {{NIGHTCREW_BUDGET: 7}}
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/nightcrew@v0
        id: work
        with: {{binary: '{BINARY}', goal: '{goal}', args: '--no-publish --test "test -s hello.txt"'}}
      - uses: OWNER/nightcrew@v0
        id: publish
        with: {{binary: '{BINARY}', goal: '{goal}', command: publish, args: '${{{{ steps.work.outputs.out }}}}'}}
      - run: >-
          echo "got ${{{{ steps.work.outputs.state }}}} ${{{{ steps.work.outputs.cost-usd }}}}
          ${{{{ steps.publish.outputs.pull-request }}}} ${{{{ steps.publish.outputs.branch }}}}"
"#
    );
    let (scene, server) = (Scene::new(Service::GitHub), Server::start(|_| Response::new(404, "")));
    scene.push("main", ".github/workflows/mission.yml", &workflow);
    let run = act(&scene, Event::Schedule, &writer("hello.txt", "Hello\n"), &server, Running::wait).ok();

    let [pull] = scene.forge.pulls().try_into().unwrap();
    run.says(&format!("| got finished 0.0033 1 {}", pull.branch));
    assert_eq!(pull.title, goal);
    ["`test -s hello.txt` passed", "of $7.00"].iter().for_each(|said| assert_has(&pull.body, said));
}

#[test]
#[ignore = "needs gitlab-ci-local"]
fn the_gitlab_example_reviews_and_runs_a_scheduled_mission() {
    let (scene, event) = with_workflow(Service::GitLab, ".gitlab-ci.yml", &example("gitlab/nightcrew.yml"));
    let machine = pipeline(&scene, event, &reviewer([finding("app.txt", 10, "minor", "style")]), &[]);
    assert_has(&scene.forge.comment(1), "of $5.00");
    assert_eq!(scene.forge.remarks().len(), 1);
    assert_eq!(machine.read_json("nightcrew-out/codequality.json")[0]["location"]["path"], "app.txt");
    assert_has(&machine.read("nightcrew-out/junit.xml"), "<testsuite");

    pipeline(&scene, Event::Schedule, &writer("hello.txt", "Hello\n"), &[("NIGHTCREW_GOAL", "Greet people")]);
    assert_eq!(scene.forge.pulls()[1].title, "Greet people");
}

#[test]
#[ignore = "needs gitlab-ci-local"]
fn the_gitlab_shards_pass_when_they_pause_resume_or_have_nothing_to_do() {
    let scene = Scene::new(Service::GitLab);
    scene.push("main", ".gitlab-ci.yml", &example("gitlab/shards.yml"));
    let tasks = "[{id: hello, run: echo Hello >hello.txt}, {id: bye, brief: Say bye}]";
    scene.push("main", "greet.yml", &format!("goal: Greet\ntasks: {tasks}\n"));
    let model = ModelServer::new().agent("task:bye", [write("bye.txt", "Bye\n"), done("Wrote it.")]);
    let mission = ("NIGHTCREW_MISSION", "greet.yml");
    pipeline(&scene, Event::Schedule, &model, &[mission, ("NIGHTCREW_BUDGET", "0.0001")]);
    assert_has(&scene.forge.comment(1), "NIGHTCREW_RESUME=greet");

    pipeline(&scene, Event::Schedule, &model, &[("NIGHTCREW_RESUME", "greet")]);
    let [pull] = scene.forge.pulls().try_into().unwrap();
    assert!(!pull.draft);
    assert_has(&pull.body, "of $40.00");

    let theirs = scene.push(&pull.branch, "hello.txt", "Good day\n");
    pipeline(&scene, Event::Schedule, &model, &[mission]);
    assert_eq!(scene.tip(&pull.branch), Some(theirs));
}

#[test]
#[ignore = "needs buildah, podman and a Debian root file system"]
fn the_image_runs_a_mission_as_gitlab_would_start_it() {
    let world = project().file("../base/Dockerfile", "FROM scratch\nADD debian.tar /\n");
    let storage = |program| {
        let mut command = world.program(program);
        command.args(["--storage-driver", "vfs", "--root"]).arg(world.root().join("images"));
        command.arg("--runroot").arg(world.root().join("containers"));
        command
    };
    let build = |tag, arguments: &str| {
        let options = ["bud", "--isolation", "chroot", "--pull-never", "--tag", tag];
        Run::of(storage("buildah").args(options).args(arguments.split(' '))).ok();
    };
    fs::copy(rig().join("debian.tar"), world.path("../base/debian.tar")).unwrap();
    build("base", "../base");
    world.write("../image/Dockerfile", fs::read(Path::new(PROJECT).join("Dockerfile")).unwrap());
    let binary = world.path(format!(
        "../image/dist/{}/nightcrew",
        if cfg!(target_arch = "x86_64") { "amd64" } else { "arm64" }
    ));
    fs::create_dir_all(binary.parent().unwrap()).unwrap();
    fs::copy(BINARY, binary).unwrap();
    build("nightcrew", "--build-arg BASE_IMAGE=localhost/base --build-arg BINARY=prebuilt ../image");

    // GitLab's helper clones as root, with every file open to all.
    Run::of(world.program("chmod").args(["-R", "a+rwX", "."])).ok();
    let model = writer("hello.txt", "Hello\n");
    let mut podman = storage("podman");
    podman.args(
        "--runtime runc run --rm --pull never --network host --http-proxy=false --workdir /builds".split(' '),
    );
    podman.args(["--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024"]);
    podman.args(["--volume", &format!("{}:/builds", world.repo().display())]);
    for (name, value) in model.variables() {
        podman.args(["--env", &format!("{name}={value}")]);
    }
    let script =
        "test $(id -u) != 0 && node --version >&2 && nightcrew run 'Greet people' --unattended --json";
    let result = Run::of(podman.args(["localhost/nightcrew", "sh", "-c", script])).ok().json();
    assert_eq!((&result["state"], &result["tests"]["outcome"]), (&"finished".into(), &"passed".into()));
    assert_eq!(world.read("hello.txt"), "Hello\n");

    // The demo's model needs no network, so here podman's own network stays too. It is made in a namespace, so that
    // this machine gets no bridge.
    let defaults = storage("podman");
    let mut podman = world.program("unshare");
    podman.args(["--net", "podman"]).args(defaults.get_args());
    podman.args("--runtime runc run --rm --pull never".split(' '));
    podman.args(["--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024"]);
    Run::of(podman.args(["localhost/nightcrew", "nightcrew", "demo"])).ok().says("seccomp and namespaces");
}
