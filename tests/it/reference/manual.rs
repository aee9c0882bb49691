//! The generated tables of the reference pages.

use std::fs;

use super::help::{Help, OPERATOR_SETTINGS, SETTINGS};
use super::{assert_current, project_file};

#[test]
fn the_tables_of_settings_are_current() {
    let help = Help::of(&["run"]);
    let table = |heading| {
        let rows = help.settings(heading).into_iter().map(|it| {
            let default = it.default.as_deref().map(code).unwrap_or_default();
            row(&[&code(&it.name), &code(&it.placeholder), &default, &it.description])
        });
        format!("| Setting | Value | Default | Meaning |\n|---|---|---|---|\n{}", rows.collect::<String>())
    };
    let sections = [("settings", table(SETTINGS)), ("operator settings", table(OPERATOR_SETTINGS))];
    assert_sections("docs/reference/settings.md", &sections);
}

#[test]
fn the_list_of_options_is_current() {
    assert_sections("docs/reference/commands.md", &[("options", options(&[]))]);
}

/// A section for `command`, or one for each of its subcommands.
fn options(command: &[&str]) -> String {
    let help = Help::of(command);
    let subcommands = help.entries("Commands:");
    if !subcommands.is_empty() {
        let names = subcommands.iter().map(|entry| entry.usage.as_str()).filter(|name| *name != "help");
        return names.map(|name| options(&[command, &[name]].concat())).collect::<Vec<_>>().join("\n");
    }
    let entries = help.entries("Arguments:").into_iter().chain(help.entries("Options:"));
    let rows: String = entries
        .filter(|entry| !entry.usage.ends_with("--help"))
        .map(|entry| row(&[&code(&entry.usage), &entry.description]))
        .collect();
    let header = if rows.is_empty() { "" } else { "\n| Option | Meaning |\n|---|---|\n" };
    format!("### {}\n\n`{}`\n\n{}.\n{header}{rows}", command.join(" "), help.usage(), help.summary())
}

/// Checks the text between each `<!-- generated: NAME -->` of a page and the next `<!-- end -->`.
fn assert_sections(path: &str, sections: &[(&str, String)]) {
    let mut page = fs::read_to_string(project_file(path)).unwrap();
    for (name, text) in sections {
        let marker = format!("<!-- generated: {name} -->\n");
        let start = page.find(&marker).unwrap() + marker.len();
        let end = start + page[start..].find("<!-- end -->").unwrap();
        page.replace_range(start..end, &format!("\n{text}\n"));
    }
    assert_current(path, &page);
}

fn row(cells: &[&str]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

fn code(text: &str) -> String {
    format!("`{text}`")
}
