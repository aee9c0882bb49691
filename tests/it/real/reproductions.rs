//! Which failures of real Python and pytest earn a finding the label *reproduced*.

use crate::support::*;

#[test]
#[ignore = "needs pytest"]
fn python_that_does_not_load_is_a_reproduction_only_where_the_change_broke_it() {
    let commands = [
        ("pytest test_a.py::test_nope", false),
        ("pytest -k nothing test_a.py", false),
        ("pytest --no-such-option", false),
        ("python3 -c 'print(1,'", false),
        ("python3 -c 'import new, never_installed'", false),
        ("python3 -c 'import garbled'", true),
        ("python3 -c 'import deleted'", true),
        ("python3 -c 'import needy'", true),
        ("pytest test_new.py::test_b", true),
    ];
    let findings = commands.map(|(command, _)| {
        let mut finding = finding("new.py", 1, "major", "broken");
        finding["reproduce"] = command.into();
        finding
    });
    let send = || verdict(false, findings.clone());
    let model = ModelServer::new().agent("reviewer", [send(), send()]);
    let world =
        World::new().file("test_a.py", "def test_a(): pass\n").file("garbled.py", "").file("deleted.py", "");
    let world = world
        .commit()
        .file("garbled.py", "(\n")
        .file("new.py", "a = 1\n")
        .file("needy.py", "import absent\n")
        .file("test_new.py", "import garbled\ndef test_b(): pass\n")
        .toolchains()
        .model(&model);
    world.git(["rm", "deleted.py"]);
    world.commit_all("Change");

    let result = world
        .run(["review", "--base", "HEAD~1", "--setup", "off", "--test", "off", "--json"])
        .exits(1)
        .json();
    for (at, (command, reproduced)) in commands.into_iter().enumerate() {
        assert_eq!(result["findings"][at]["reproduced"], reproduced, "{command}");
    }
}
