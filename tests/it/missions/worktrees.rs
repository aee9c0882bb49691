//! What `setup` and earlier work leave in a worktree, and what of it is tested or delivered.

use super::{ending, project, run};
use crate::support::*;

#[test]
fn what_setup_built_from_an_earlier_tree_never_passes_for_a_later_one() {
    for (ignored, breakage) in [("dist/", "echo wrong > source"), ("dist/", "rm source"), ("", "rm source")] {
        let model = ModelServer::new()
            .agent("lead", [write("notes", "n\n"), done("Done.")])
            .agent("reviewer", [bash(breakage), approve()])
            .agent("integrator", [done("Looks fine.")]);
        let world = project().file(".gitignore", ignored).file("source", "right\n").commit().model(&model);
        let flags =
            ["--setup", "mkdir -p dist; cp source dist/ || true", "--test", "grep -q right dist/source"];
        assert_eq!(ending(&run(&world, &flags, 1)), ("with-problems", Some("tests-failed")), "{breakage}");
    }
}

#[test]
fn a_rerun_tests_the_tracked_files_as_setup_makes_them() {
    let runner =
        "grep -q right generated && echo '<testsuite><testcase name=\"t\"/></testsuite>' > r.xml && exit
        echo '<testsuite><testcase name=\"t\"><failure/></testcase></testsuite>' > r.xml; exit 1";
    let model = ModelServer::new()
        .agent("lead", [write("schema", "wrong\n"), done("Done.")])
        .agent("integrator", [done("Looks fine.")]);
    let world = project().file("schema", "right\n").file("generated", "right\n").commit().model(&model);
    let flags = ["--setup", "cat sch* > gen*", "--test", runner, "--junit", "r.xml"];
    assert_eq!(ending(&run(&world, &flags, 1)), ("with-problems", Some("tests-failed")));
}

#[test]
fn what_setup_does_to_a_tracked_file_is_not_delivered() {
    let model = ModelServer::new().agent("lead", [write("a", "a\n"), done("Done.")]);
    let world = project().model(&model);
    run(&world, &["--setup", "echo stamped >> shared.txt"], 0);
    assert_eq!(world.git(["status", "--short"]), "?? a");
}

#[test]
fn a_retry_does_not_inherit_damage_to_what_setup_made() {
    let model = ModelServer::new()
        .attempt("lead", 1, [bash("echo damaged > deps/x"), blocked("it broke")])
        .attempt("lead", 2, [bash("cp deps/x seen"), done("Done.")]);
    let world = project().file(".gitignore", "deps/").commit().model(&model);
    run(&world, &["--setup", "mkdir -p deps; echo sound > deps/x"], 0);
    assert_eq!(world.read("seen"), "sound\n");
}

#[test]
fn setup_runs_again_in_a_reused_worktree_only_for_a_changed_manifest() {
    let model = ModelServer::new()
        .agent("lead", [plan([task("a", &[]), task("b", &["a"]), task("c", &["b"])])])
        .agent("task:a", [write("a", "a\n"), done("Done.")])
        .agent("task:b", [bash("cp runs.log b; echo 2 > go.sum"), done("Done.")])
        .agent("task:c", [bash("cp runs.log c"), done("Done.")]);
    let world = project().file(".gitignore", "*.log").commit().model(&model);
    run(&world, &["--setup", "echo ran >> runs.log", "--team", "always"], 0);
    assert_eq!([world.read("b"), world.read("c")], ["ran\n", "ran\nran\n"]);
}

#[test]
fn a_file_made_with_write_is_delivered_though_it_looks_like_a_product() {
    let work = bash("mkdir -p coverage; touch coverage/litter")
        .and(write("coverage/index.js", "code\n"))
        .and(write(".env.example", "A=\n"));
    let model = ModelServer::new()
        .attempt("lead", 1, [work.clone(), blocked("not yet")])
        .agent("lead", [work, done("Done.")]);
    let world = project().file("package.json", "{}").file(".worktreeinclude", ".env*").commit().model(&model);
    run(&world, &["--setup", "off"], 0);
    assert_eq!(
        world.git(["status", "--short", "--untracked-files"]),
        "?? .env.example\n?? coverage/index.js"
    );
}
