//! Worktrees look like the user's clone.

use super::*;

#[test]
fn commands_see_the_user_s_tags_and_branches() {
    let model = lead("git describe --tags; echo a > a.txt");
    let world = World::new().file("a.txt", "").commit();
    world.git(["tag", "--annotate", "--message", "Release", "v1.2"]);
    world.git(["switch", "--quiet", "--create", "topic"]);
    let world = world.model(&model);

    mission(&world, &["--test", "git describe | grep -q ^v1.2 && git diff --stat main"]).ok();
    assert_eq!(model.last("lead").results()[0], "v1.2");
}

#[test]
fn setup_may_configure_git_and_install_hooks_without_touching_the_user_s() {
    let model = lead("git config core.hooksPath; echo a > a.txt");
    let world = World::new().file("a.txt", "").commit().model(&model);
    let config = world.read(".git/config");
    let setup =
        r#"touch "$(git rev-parse --git-path hooks)/pre-commit" && git config --local core.hooksPath .husky"#;

    mission(&world, &["--setup", setup]).ok();
    assert_eq!(model.last("lead").results()[0], ".husky");
    assert!(world.read(".git/config") == config && !world.exists(".git/hooks/pre-commit"));
}

#[test]
fn a_file_that_merges_by_union_needs_no_integrator() {
    let tasks = ["a", "b", "c"].map(|id| format!("{{id: {id}, run: echo {id} >> docs/CHANGES}}")).join(", ");
    let world =
        World::new().file(".gitattributes", "CHANGES merge=union\n").file("docs/CHANGES", "old\n").commit();
    world.write("../mission.yml", format!("tasks: [{tasks}]"));

    world.run(["run", "--mission", "../mission.yml", "--unattended"]).ok();
    let changes = world.read("docs/CHANGES");
    let mut lines = Vec::from_iter(changes.lines());
    lines.sort_unstable();
    assert_eq!(lines, ["a", "b", "c", "old"]);
}

#[test]
fn a_branch_named_nightcrew_does_not_stop_the_delivery() {
    let model = lead("echo a > a.txt");
    let world = World::new().file("a.txt", "").commit().model(&model);
    world.git(["branch", "nightcrew"]);

    let branch = mission(&world, &[]).ok().json()["branch"].as_str().unwrap().to_owned();
    assert_eq!(world.git(["show", &format!("{branch}:a.txt")]), "a");
    world.run(["discard"]).ok();
    assert_eq!(world.git(["branch", "--format=%(refname:short)"]), "main\nnightcrew");
}
