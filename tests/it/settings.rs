//! Which source wins in a real mission, and that a wrong setting costs nothing.

use crate::support::*;

const PERSONAL: &str = "../home/.config/nightcrew/config.yml";

#[test]
fn each_source_wins_over_those_after_it() {
    let sources = ["flag", "variable", "mission", "project", "personal"];
    for (first, winner) in sources.iter().enumerate() {
        // Only the winner's test command passes. The sources before it are present, but empty.
        let [flag, variable, mission, project, personal] = sources.map(|source| {
            if sources[first..].contains(&source) { format!("grep -q {source} a.txt") } else { String::new() }
        });
        let world = World::new()
            .env("NIGHTCREW_TEST", variable)
            .file("m.yml", format!("test: {mission}\ntasks: [{{id: a, run: echo {winner} > a.txt}}]"))
            .file("nightcrew.yml", format!("test: {project}"))
            .file(PERSONAL, format!("test: {personal}"))
            .commit();

        let result = world.run(["run", "--mission", "m.yml", "--test", &flag, "--json"]).ok().json();

        assert_eq!(result["tests"]["outcome"], "passed", "{winner}");
    }
}

#[test]
fn a_wrong_setting_is_placed_before_any_model_is_called() {
    let model = ModelServer::new();
    let world = || World::new().file("m.yml", "goal: x").commit().model(&model);
    let run =
        |world: World, flags: &[&str]| world.run(["run", "--mission", "m.yml"].iter().chain(flags)).exits(2);

    for (file, text, message) in [
        ("nightcrew.yml", "review: on\nbugdet: 5", "nightcrew.yml:2: bugdet: unknown setting"),
        ("nightcrew.yml", "sandbox: off", "nightcrew.yml:1: sandbox: only the operator"),
        ("m.yml", "goal: x\npass-env: [A]", "m.yml:2: pass-env: only the operator"),
        ("m.yml", "tasks:\n- {id: a, brief: x, needs: [a]}", "m.yml:1: tasks: the tasks form a cycle"),
        (PERSONAL, "\nparallel: 0", "config.yml:2: parallel: expected a whole number from 1 to 8"),
    ] {
        run(world().file(file, text), &[]).says(message);
    }
    run(world().env("NIGHTCREW_ATTEMPTS", "6"), &[])
        .says("NIGHTCREW_ATTEMPTS: expected a whole number from 1 to 5");
    run(world(), &["--budget", "-1"]).says("--budget: expected an amount");
    world().run(["run", "--mission", "gone.yml"]).exits(2).says("cannot read gone.yml");

    assert!(model.calls().is_empty());
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let aliases = |count| format!("[{}]", "*a,".repeat(count));
    let world = World::new().commit();
    for (text, message) in [
        (
            format!("a: &a {}\nb: {}", "x".repeat(50_000), aliases(2_000)),
            "aliases expand to more than 32 MiB",
        ),
        (format!("a: !t &a [{}]\nb: {}", "1,".repeat(2_000), aliases(2_000)), "aliases expand"),
        (format!("\njunit: {}", "[".repeat(5_000)), "nightcrew.yml:2: more than 1000 brackets"),
        (format!("junit: {}{}", "[".repeat(200), "]".repeat(200)), "more than 128 levels"),
        (format!("junit: {}", "a,".repeat(1_001)), "junit: it has 1001 entries"),
        (
            format!("hooks:{}", (0..1_001).map(|n| format!("\n  h{n}: off")).collect::<String>()),
            "hooks: it has 1001",
        ),
        (format!("# {}", "x".repeat(1 << 20)), "1 MiB"),
    ] {
        world.write("nightcrew.yml", text);
        world.run(["hook", "list"]).exits(2).says(message);
    }
    world.write("nightcrew.yml", "hooks: {a: &a {event: proposal, run: ls *}, b: {<<: *a, timeout: 5}}");
    world.run(["hook", "show", "b"]).ok().says("ls *");
}
