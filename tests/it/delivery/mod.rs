//! How a result reaches the working copy, in every kind of clone.

mod commits;
mod meanwhile;

use crate::support::*;

fn project() -> World {
    let world =
        World::new().file("nightcrew.yml", "test: '! grep -r BROKEN src'\n").file(".gitignore", "*.log\n");
    world.file("src/a", "1\n2\n3\n4\n5\n").file("docs/b", "docs\n").commit()
}

fn lead(command: &str) -> ModelServer {
    ModelServer::new().agent("lead", [bash(command), done("Did it.")])
}

fn shell(world: &World, script: &str) -> String {
    Run::of(world.program("sh").args(["-ec", script])).ok().stdout
}

#[test]
fn what_arrives_is_the_tested_tree_and_head_and_index_stay() {
    let model = lead(
        r#"mv docs/b docs/moved; chmod +x src/a; ln -s src/a link; printf '\0\1' > binary
           for name in 'sp ace' '-dash' '*' 'é"'; do echo x > "./$name"; done"#,
    );
    let world = project().file("src/mine", "uncommitted\n").model(&model);
    let fingerprint = "git rev-parse HEAD; cksum .git/index";
    let before = shell(&world, fingerprint);
    let result = world.run(["run", "do it", "--unattended", "--json"]).ok().json();

    assert_eq!(shell(&world, fingerprint), before);
    assert_eq!(shell(&world, "git add -A; git write-tree").trim(), result["tests"]["tree"]);
    assert!(world.exists("*") && world.exists("src/mine") && !world.exists("docs/b"));
}

#[test]
fn a_dry_run_applies_nothing_and_can_be_approved_or_discarded() {
    let model = lead("echo new > new");
    let world = project().model(&model);
    world.run(["run", "do it", "--unattended", "--dry-run"]).ok().says("+new");
    assert!(!world.exists("new"));
    assert_has(&world.git(["branch"]), "nightcrew/");

    world.run(["approve"]).ok();
    world.run(["discard"]).ok();
    assert_eq!(
        (world.git(["status", "--short"]).as_str(), world.git(["branch"]).as_str()),
        ("?? new", "* main")
    );
}

#[test]
fn edits_made_meanwhile_are_merged_and_verified_or_else_nothing_changes() {
    let model = lead("printf 'one\\n2\\n3\\n4\\n5\\n' > src/a; echo new > x.log; rm .gitignore");
    let world = project().model(&model);
    world.run(["run", "do it"]).ok();
    for (path, mine, complaint) in [
        ("src/a", "mine\n2\n3\n4\n5\n", "clash"),
        ("src/a", "1\n2\n3\n4\nBROKEN\n", "tests fail"),
        ("x.log", "mine\n", "x.log"),
    ] {
        world.git(["checkout", "--quiet", "."]);
        world.write(path, mine);
        world.run(["approve"]).exits(1).says(complaint);
        assert!(world.read(path) == mine && world.exists(".gitignore"));
        assert_has(&world.git(["branch"]), "nightcrew/");
    }
    shell(&world, "rm x.log; echo 6 >> src/a");
    world.run(["approve"]).ok();
    assert_eq!(world.read("src/a"), "one\n2\n3\n4\n5\n6\n");
}

#[test]
fn odd_clones_work_and_an_agents_git_works_in_them() {
    let origin = project();
    origin.git(["config", "uploadpack.allowFilter", "true"]);
    origin.commit_all("More history");
    for (clone, folder) in [
        ("git clone -q --depth 1 $ORIGIN .; git checkout -q --detach", "src"),
        ("git clone -q --filter=blob:none --sparse $ORIGIN .; git sparse-checkout set src", "."),
        ("git clone -q --ref-format=reftable $ORIGIN . || git clone -q $ORIGIN .", "."),
        ("git clone -q $ORIGIN ../first; git -C ../first worktree add -q ../repo", "."),
        ("git clone -q $ORIGIN .; [ $(id -u) != 0 ] || chown -R 65534 .", "."),
    ] {
        let model = lead("cat docs/b >> src/a; git diff --name-only > src/seen");
        let world = World::without_repository()
            .env("ORIGIN", format!("file://{}", origin.repo().display()))
            .model(&model);
        shell(&world, clone);
        world
            .run(
                ["-C", folder, "run", "do it", "--unattended", "--out", "../../out"]
                    .map(|word| word.replace("../..", &world.root().display().to_string())),
            )
            .ok();
        assert_eq!(shell(&world, "tail -n 1 src/a; cat src/seen"), "docs\nsrc/a\n", "{clone}");
        assert!(world.exists("../out/mission.bundle"));
    }
}

#[test]
fn an_agent_reads_a_submodule_and_is_told_to_undo_an_edit_to_it() {
    let library = World::new().file("lib", "library\n").commit();
    let turns = [
        bash("cp sub/lib copy; echo x >> sub/lib"),
        done("Did it."),
        bash("cp copy sub/lib"),
        done("Did it."),
    ];
    let model = ModelServer::new().agent("lead", turns);
    let world = project().model(&model);
    world.git([
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "--quiet",
        library.repo().to_str().unwrap(),
        "sub",
    ]);
    world.commit_all("Add a submodule");
    world.run(["run", "do it", "--unattended"]).ok();
    assert_has(&model.last("lead").text(), "cannot change a submodule");
    assert_eq!(world.git(["status", "--short"]), "?? copy");
    assert_eq!(world.read("copy"), "library\n");
}
