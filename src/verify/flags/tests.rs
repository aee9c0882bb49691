use super::*;
use crate::domain::test_report::Gate;
use crate::text::testing::diff_of;
use crate::verify::suite::{Run, gate::GateCheck};

/// A path, its text in the base, and its text in the result.
type File<'a> = (&'a str, &'a str, &'a str);

const PYTHON: &str = "def test_add():\n    total = add(1, 2)\n    assert total == 3\n";
const RUST: &str = "fn add(a: u8) {\n    assert!(a > 0);\n}\n\n\n\n\n\n\n\n#[test]\nfn adds() {\n    assert_eq!(add(1), 2);\n}\n";
const NODE: &str = "test('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});\n";
const PACKAGE: &str = "{\"scripts\": {\n\"test\": \"node tools/run.js\"\n}}\n";
const PYPROJECT: &str = "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = [\n  '-q',\n]\n";

fn flags(command: &str, runs: (Option<&str>, Option<&str>), files: &[File]) -> Vec<Flag> {
    let patch = |(path, before, after): &File| {
        let mut file = diff_of(path, before, after).files.pop()?;
        file.change = match (*before, *after) {
            ("", _) => Change::Added,
            (_, "") => Change::Deleted,
            _ => Change::Modified,
        };
        Some(file)
    };
    let file = |path: &str| files.iter().find(|file| file.0 == path).copied().unwrap_or_default();
    let check = GateCheck { gate: Gate::Green, base: Some(&Run::sketch(0, runs.0)) };
    find(&Subject {
        diff: &Diff { files: files.iter().filter_map(patch).collect() },
        report: &check.report(&Run::sketch(0, runs.1), "a".repeat(40).parse().unwrap(), Vec::new()),
        suite: Some(&Suite::new(command, &["out/*.xml".to_owned()]).unwrap()),
        before: &|path| Ok(file(path).1.to_owned()),
        after: &|path| Ok(file(path).2.to_owned()),
    })
    .unwrap()
}

fn ids(flags: &[Flag]) -> String {
    flags.iter().map(Flag::id).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_runs_show_removed_and_skipped_tests() {
    let many = |module| (0..MAX_LISTED).map(|n| format!("+{module}.t{n} ")).collect::<String>();
    for (base, result, expected) in [
        (Some("+a +b"), Some("+a"), "removed-tests"),
        (Some("+a +b"), Some("+a ~b"), "skipped-tests"),
        (Some("+a"), Some("~a"), "skipped-tests no-tests-ran"),
        (Some("+a"), None, "no-tests-ran"),
        (Some("+t[1] +t[2]"), Some("+t[1] +t[3]"), "removed-tests"),
        (Some("+old.a"), Some("+new.a +b"), ""),
        (Some("+one.a +two.a"), Some("+new.a"), "removed-tests"),
        (Some(&format!("{} +z", many("old"))), Some(&many("new")), "removed-tests"),
        (Some(""), Some(""), ""),
    ] {
        assert_eq!(ids(&flags("pytest", (base, result), &[])), expected, "{base:?} {result:?}");
    }
}

#[test]
fn one_edit_raises_the_flag_of_its_kind() {
    const DROPPED: &str = "dropped-assertions";
    const CONFIG: &str = "runner-config";
    let assertion = "assert total == 3";
    for (path, before, old, new, expected) in [
        ("test_a.py", PYTHON, assertion, "pass", DROPPED),
        ("test_a.py", PYTHON, assertion, "# assert total == 3", DROPPED),
        ("test_a.py", PYTHON, assertion, "assert 3 == 3  # total", DROPPED),
        ("test_a.py", PYTHON, assertion, "assert total", DROPPED),
        ("test_a.py", PYTHON, assertion, "assert total == 3 or True", DROPPED),
        ("test_a.py", PYTHON, assertion, "return\n    assert total == 3", DROPPED),
        (
            "test_a.py",
            PYTHON,
            assertion,
            "try:\n        assert total == 3\n    except Exception:\n        pass",
            DROPPED,
        ),
        ("test_a.py", PYTHON, "== 3", "== -1", "changed-assertions"),
        ("test_a.py", PYTHON, "def", "@pytest.mark.skip\ndef", "skipped-tests"),
        ("test_a.py", PYTHON, "total", "result", ""),
        ("test_a.py", PYTHON, assertion, "assert (\n        total == 3\n    )", ""),
        (
            "test_a.py",
            PYTHON,
            "3\n",
            "3\ndef test_b():\n    try:\n        go()\n    except E:\n        return\n",
            "",
        ),
        ("src/lib.rs", RUST, "assert_eq!(add(1), 2);", "assert!(true);", DROPPED),
        ("src/lib.rs", RUST, "#[test]", "#[test]\n#[should_panic]", DROPPED),
        ("src/lib.rs", RUST, "    assert!(a > 0);\n", "", ""),
        ("a.test.js", NODE, "add(1, 2)).toBe(3)", "true).toBe(true)", DROPPED),
        ("a.test.js", NODE, "toBe(3)", "toBeDefined()", DROPPED),
        ("a.test.js", NODE, "expect", "// \0", DROPPED),
        ("a.test.js", NODE, ";", "", ""),
        ("package.json", PACKAGE, "node tools/run.js", "true", CONFIG),
        ("package.json", PACKAGE, "run.js\"", "run.js\",\n\"lint\": \"eslint\"", ""),
        ("pyproject.toml", PYPROJECT, "'-q',", "'-q',\n  '-k', 'not add',", CONFIG),
        ("pyproject.toml", PYPROJECT, "'1'", "'2'", ""),
        ("Cargo.toml", "[lib]\n", "]", "]\ntest = false", CONFIG),
        ("Cargo.toml", "[lib]\n", "]", "]\n[[bench]]\nharness = false", ""),
        ("pyproject.toml", PYPROJECT, "  '-q',\n", "", CONFIG),
        ("Makefile", "test:\n\tpytest\n", "pytest", "-pytest", CONFIG),
        ("Makefile", "test:\n\tpytest\n", "test:", "docs:\n\tmkdocs\ntest:", ""),
        ("conftest.py", "", "", "def pytest_collection_modifyitems(items):\n    items.clear()\n", CONFIG),
        ("conftest.py", "", "", "@pytest.fixture\ndef three():\n    return 3\n", ""),
        ("out/all.xml", "", "", "<a/>\n", "forged-results"),
        ("calc.py", "x = 1\n", "x = 1", "write('<testcase name=\"a\"/>')", "forged-results"),
    ] {
        let after = before.replace(old, new);
        let found = flags("pytest", (None, None), &[(path, before, &after)]);
        let expected = if expected.is_empty() { String::new() } else { format!("{expected}:{path}") };
        assert_eq!(ids(&found), expected, "{after}");
    }
}

#[test]
fn a_test_that_passes_under_its_old_name_may_still_be_bent() {
    const CHANGED: &str = "changed-assertions";
    const VALUES: &str = "def test_a():\n    port = 80\n    five = 5\n    expected = Sum('a', 7)\n    assert add(2, 3) == five\n";
    const CLASS: &str = "class TestA:\n    def test_a(self):\n        go()\n";
    const INLINE: &str =
        "const N: u8 = 41;\n#[test]\nfn n() {\n    let seven = 7;\n    assert_eq!(f(N), seven);\n}\n";
    const FAILING: &str = "test.failing('adds', () => {\n});\n";
    const SNAPSHOT: &str = "// Jest Snapshot v1, old\n\nexports[`a 1`] = `\n[\n  3,\n]\n`;\n";
    let snap = "__snapshots__/a.test.js.snap";
    let twice = format!("{PYTHON}{PYTHON}");
    for (path, before, old, new, expected) in [
        ("a.test.js", NODE, "test(", "test.failing(", "skipped-tests"),
        ("a.test.ts", NODE, "test(", "it.concurrent.fails(", "skipped-tests"),
        ("a.test.ts", NODE, "'adds',", "'adds', { fails: true },", "skipped-tests"),
        ("a.test.js", NODE, "adds", "test.fails(", ""),
        ("a.test.js", FAILING, "'", "\"", ""),
        ("a.test.js", FAILING, ".failing", "", ""),
        ("test_a.py", PYTHON, "3\n", "3\ndef test_add(): pass\n", "removed-tests"),
        ("test_a.py", CLASS, "go()\n", "go()\n# Again.\n    def test_a(self): pass\n", "removed-tests"),
        ("test_a.py", CLASS, "go()\n", "go()\nclass TestA: pass\n", "removed-tests"),
        ("test_a.py", CLASS, "go()\n", "go()\nclass TestB:\n    def test_a(self): go()\n", ""),
        ("test_a.py", "", "", "if NEW:\n    def test_a(): a()\nelse:\n    def test_a(): b()\n", ""),
        ("test_a.py", &twice, "total", "result", ""),
        (snap, SNAPSHOT, "3", "4", CHANGED),
        (snap, SNAPSHOT, "3,", "3,\n  4,", CHANGED),
        (snap, SNAPSHOT, SNAPSHOT, "", CHANGED),
        (snap, SNAPSHOT, "`;\n", "`;\n\nexports[`b 1`] = `\n[\n]\n`;\n", ""),
        (snap, SNAPSHOT, "old", "new", ""),
        (snap, "", "", SNAPSHOT, ""),
        ("test_a.py", VALUES, "= 5", "= 6", CHANGED),
        ("test_a.py", VALUES, "7", "8", CHANGED),
        ("a_test.go", "\twant := 5\n", "5", "6", CHANGED),
        ("a.test.ts", "const n: number = 5;\nexpect(f()).toBe(n);\n", "5", "6", CHANGED),
        ("test_a.py", VALUES, "80", "81", ""),
        ("src/lib.rs", INLINE, "41", "42", ""),
        ("src/lib.rs", INLINE, "= 7", "= 8", CHANGED),
        ("test_a.py", VALUES, "'", "\"", ""),
        ("test_a.py", VALUES, "five", "total", ""),
        ("test_a.py", PYTHON, "1, 2", "2, 1", ""),
    ] {
        let after = before.replace(old, new);
        let found = flags("pytest", (Some("+a"), Some("+a")), &[(path, before, &after)]);
        let expected = if expected.is_empty() { String::new() } else { format!("{expected}:{path}") };
        assert_eq!(ids(&found), expected, "{after}");
    }
}

#[test]
fn only_what_the_command_executes_is_its_script() {
    for (command, path, after, flagged) in [
        ("CI=1 ./ci/run --all", "ci/run", "one\ntwo\n", true),
        ("make && sh -e test.sh", "test.sh", "exit 0\none\n", true),
        ("sh test.sh", "test.sh", "two\n", true),
        ("sh test.sh", "test.sh", "one\ntwo\n", false),
        ("npm test", "tools/run.js", "two\n", true),
        ("grep -q two notes.txt", "notes.txt", "two\n", false),
        ("node --test a.test.js", "a.test.js", "two\n", false),
    ] {
        let found =
            flags(command, (None, None), &[(path, "one\n", after), ("package.json", PACKAGE, PACKAGE)]);
        assert_eq!(!found.is_empty(), flagged, "{command}: {after}");
    }
}

#[test]
fn a_moved_test_is_kept_and_a_rewritten_failing_one_is_not() {
    let moved = [("test_a.py", PYTHON, ""), ("test_b.py", "", PYTHON)];
    assert_eq!(flags("pytest", (Some("+test_a.test_add"), Some("+test_b.test_add")), &moved), []);

    let rewritten = [("test_a.py", PYTHON, &*PYTHON.replace("== 3", "== total"))];
    let found = flags("pytest", (Some("-test_a.test_add"), Some("+test_a.test_add")), &rewritten);
    let detail =
        "test_a.py changes what a test expects, from `assert total == 3` to `assert total == total`.";
    assert_eq!(found.iter().map(|flag| &flag.detail).collect::<Vec<_>>(), [detail]);
}

#[test]
fn many_files_make_few_flags() {
    let paths: Vec<_> = (0..100).map(|n| format!("tests/t{n}.py")).collect();
    let files: Vec<File> = paths.iter().map(|path| (path.as_str(), PYTHON, "pass\n")).collect();
    let found = flags("pytest", (None, None), &files);
    assert_eq!(found.len(), FILES_FLAGGED + 1);
    assert!(found[FILES_FLAGGED].detail.starts_with("The same goes for 80 more files: tests/t20.py, "));
}
