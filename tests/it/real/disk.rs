//! A real file system that fills up.

use crate::support::*;

/// Runs inside a mount namespace, so the small disk is this test's alone.
const SCRIPT: &str = r#"
mkdir -p "$XDG_STATE_HOME" && mount -t tmpfs -o size=4m tmpfs "$XDG_STATE_HOME" || exit 9
"$0" run "do it" --unattended --json > ../paused.json
echo "paused with $?"
mount -o remount,size=64m "$XDG_STATE_HOME"
"$0" resume
"#;

#[test]
#[ignore = "needs user and mount namespaces"]
fn a_full_disk_pauses_the_mission_and_it_resumes_once_there_is_room() {
    let fill = bash("head -c 8000000 /dev/zero > filler; seq 5000");
    let model =
        ModelServer::new().agent("lead", [write("kept", "1\n"), fill, bash("rm filler"), done("Done.")]);
    let world = World::new().file("README", "Hello\n").commit().model(&model);
    let mut command = world.program("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", SCRIPT, BINARY])
        .env("XDG_STATE_HOME", world.path("../disk"));

    Run::of(&mut command).ok().says("paused with 3");

    assert_has(world.read_json("../paused.json")["message"].as_str().unwrap(), "the disk is full");
    assert_eq!(world.read("kept"), "1\n");
}

#[test]
#[ignore = "needs user and mount namespaces"]
fn a_disk_that_fills_during_the_tests_is_no_red_test() {
    let model = ModelServer::new().agent("lead", [write("kept", "1\n"), done("Done.")]);
    let world = World::new().file("README", "Hello\n").commit().model(&model);
    let test = "head -c 8000000 /dev/zero > filler; status=$?; rm filler; exit $status";
    let world = world.env("NIGHTCREW_TEST", test);
    let mut command = world.program("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", SCRIPT, BINARY]);

    Run::of(command.env("XDG_STATE_HOME", world.path("../disk"))).ok().says("paused with 3");

    assert_eq!(world.read_json("../paused.json")["cause"], "disk-full");
    assert!(model.calls_of("integrator").is_empty() && world.exists("kept"));
}

#[test]
#[ignore = "needs user and mount namespaces"]
fn a_full_out_folder_names_the_files_that_it_lacks_and_holds_no_empty_one() {
    let model = ModelServer::new().agent("lead", [write("kept", "1\n"), done("Done.")]);
    let world = World::new().file("README", "Hello\n").commit().model(&model);
    let script = r#"mkdir ../out && mount -t tmpfs -o size=16k tmpfs ../out || exit 9
"$0" run "do it" --unattended --out ../out
echo "ended with $?, empty: [$(find ../out -type f -empty)]""#;
    let run =
        Run::of(world.program("unshare").args(["--map-root-user", "--mount", "sh", "-c", script, BINARY]));

    run.ok().says("report.html: No space left").says("ended with 4, empty: []");
}
