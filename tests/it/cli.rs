//! What every command shares: `-C`, `--json`, errors, and settings files as people save them.

use std::process::Stdio;

use crate::support::*;

#[test]
fn completions_cover_commands_and_settings() {
    let world = World::without_repository();
    for shell in ["bash", "zsh", "fish"] {
        let script = world.run(["completions", shell]).ok().says("task-budget").says("import").stdout;
        assert_eq!(world.run(["completions", shell, "--json"]).ok().json()["script"], script);
    }
}

#[test]
fn under_json_an_error_is_one_json_value_too() {
    let world = World::new();
    for (arguments, cause) in [
        (["hook", "list", "--libary"], "--library"),
        (["hook", "list", "--library=bot"], "did you mean `both`?"),
        (["hook", "list", "-Cnowhere"], "nowhere"),
    ] {
        let run = world.run(arguments.into_iter().chain(["--json"]));
        let error = run.exits(2).json();
        assert_has(error["error"].as_str().unwrap(), cause);
        assert_eq!(error["status"], 2);
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let world = World::new();
    let ended =
        world.command(["completions", "bash"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_repositorys_text_drives_neither_the_terminal_nor_the_ci() {
    let world = World::new().file("nightcrew.yml", r#""\e[2J\n::error::x ##[group]": 1"#);
    let run = world.run(["hook", "list", "--json"]).exits(2);
    for forbidden in ["\u{1b}", "\n::", "##["] {
        assert_lacks(&format!("{}{}", run.stdout, run.stderr), forbidden);
    }
    assert_has(run.json()["error"].as_str().unwrap(), "\u{1b}[2J\n::error::x ##[group]");
}

#[test]
fn settings_are_found_from_a_subfolder_however_the_file_was_saved() {
    let text =
        "\u{feff}hooks:\r\n  mine:\r\n    event: proposal\r\n    run: |\r\n      echo é\r\n      true\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let world = World::new().file("nightcrew.yml", bytes).file("sub/a.txt", "");
        let hook = world.run(["-C", "sub", "hook", "show", "mine", "--json"]).ok().json();
        assert_eq!(hook["definition"]["run"], "echo é\ntrue\n");
    }
}

#[test]
fn a_settings_file_that_would_go_unread_is_an_error() {
    World::new().file("nightcrew.yaml", "budget: 1").run(["hook", "list"]).exits(2).says("rename it");
    World::new().file("nightcrew.yml", "#".repeat(2 << 20)).run(["hook", "list"]).exits(2).says("1 MiB");
    for (target, cause) in [("nowhere.yml", "cannot read"), ("../outside.yml", "leaves the repository")] {
        let world = World::new().file("../outside.yml", "budget: 1");
        std::os::unix::fs::symlink(target, world.path("nightcrew.yml")).unwrap();
        world.run(["hook", "list"]).exits(2).says(cause);
    }
}

#[test]
fn help_is_as_published() {
    let world = World::without_repository();
    insta::assert_snapshot!("help", world.run(["--help"]).ok().stdout);
    insta::assert_snapshot!("help_of_run", world.run(["run", "--help"]).ok().stdout);
}

#[test]
fn the_manual_lists_every_command_and_only_flags_that_exist() {
    let world = World::without_repository();
    let (tables, _) =
        include_str!("../../docs/reference/commands.md").split_once("## Shared options").unwrap();
    let mut listed = vec!["help"];
    for usage in tables.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()) {
        let mut words = usage.split([' ', '[', ']']);
        let command = words.next().unwrap();
        let help = world.run([command, "--help"]).ok().stdout;
        words.filter(|word| word.starts_with("--")).for_each(|flag| assert_has(&help, flag));
        listed.push(command);
    }

    let help = world.run(["--help"]).ok().stdout;
    let rows =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let mut commands: Vec<_> = rows.filter_map(|row| row.strip_prefix("  ")?.split(' ').next()).collect();
    commands.retain(|command| !command.is_empty());
    commands.sort_unstable();
    listed.sort_unstable();
    assert_eq!(listed, commands);
}
