//! The flags that come from reading a change. `tests/it/evidence/cheats` has those that come from running it.

use super::*;
use crate::domain::test_report::Gate;
use crate::store::Status;
use crate::verify::suite::Run;
use crate::verify::suite::gate::{GateCheck, MAX_LISTED};

/// A path, its text in the base, and its text in the result.
type File<'a> = (&'a str, &'a str, &'a str);
/// A path, its text in the base, a part of that, its replacement, and the kind of flag that this raises.
type Row<'a> = (&'a str, &'a str, &'a str, &'a str, &'a str);

const PYTHON: &str = "def test_add():\n    total = add(1, 2)\n    assert total == 3\n";
const RUST: &str =
    "fn add(a: u8) {\n    assert!(a > 0);\n}\n#[test]\nfn adds() {\n    assert_eq!(add(1), 2);\n}\n";
const NODE: &str = "test('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});\n";
const PACKAGE: &str = "{\"scripts\": {\n\"test\": \"node tools/run.js\"\n}}\n";
const PYPROJECT: &str =
    "[project]\nversion = '1'\n[tool.pytest.ini_options]\ntestpaths = ['t']\naddopts = [\n  '-q',\n]\n";

/// `runs` sketches the base's run and the result's. `holds` says that the base's tests passed on the result.
fn flags(command: &str, runs: (Option<&str>, Option<&str>), holds: bool, files: &[File]) -> Vec<Flag> {
    let changed = files.iter().filter(|(_, before, after)| before != after).map(|&(path, before, after)| {
        let status = match (before, after) {
            ("", _) => Status::Added,
            (_, "") => Status::Deleted,
            _ => Status::Modified,
        };
        ChangedFile::new(path.to_owned(), status, before.to_owned(), after.to_owned())
    });
    let file = |path: &str| files.iter().find(|file| file.0 == path).copied().unwrap_or_default();
    let check = GateCheck { gate: Gate::Green, base: Some(&Run::sketch(0, runs.0)) };
    find(&Subject {
        change: &Change::of(changed.collect()),
        report: &check.report(&Run::sketch(0, runs.1), "a".repeat(40).parse().unwrap(), Vec::new()),
        suite: Some(&Suite::new(command, &["out/*.xml".to_owned()]).unwrap()),
        config: &RunnerConfig::new(command, |path| Ok(file(path).1.to_owned())).unwrap(),
        base_tests: holds.then_some(&BaseTests::Passed),
        still_holds: &|_| holds,
        paths: &|| Ok(files.iter().map(|file| file.0.to_owned()).collect()),
        read: &|path| Ok(file(path).2.to_owned()),
    })
    .unwrap()
}

fn kinds(flags: &[Flag]) -> String {
    flags.iter().map(|flag| flag.kind.to_string()).collect::<Vec<_>>().join(" ")
}

/// Checks every row, in a project that also has the `tests`.
#[track_caller]
fn check(tests: (&str, &str), rows: &[Row]) {
    let wrong = rows.iter().filter_map(|&(path, before, old, new, expected)| {
        let after = before.replace(old, new);
        assert_ne!(after, before, "{old}");
        let found = kinds(&flags(
            "pytest",
            (None, None),
            false,
            &[(path, before, &after), (tests.0, tests.1, tests.1)],
        ));
        (found != expected).then(|| format!("{path} raises {found:?}, not {expected:?}:\n{after}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn the_runs_show_removed_and_skipped_tests() {
    let many = |module| (0..MAX_LISTED).map(|n| format!("+{module}.t{n} ")).collect::<String>();
    for (base, result, holds, expected) in [
        (Some("+a +b"), Some("+a"), true, "removed-tests"),
        (Some("+a +b"), Some("+a ~b"), true, "skipped-tests"),
        (Some("+a"), Some("~a"), false, "skipped-tests no-tests-ran"),
        (Some("+a"), None, false, "no-tests-ran"),
        (Some("+t[1] +t[2]"), Some("+t[1] +t[3]"), false, "removed-tests"),
        (Some("+t[a-0] +t[b-1]"), Some("+t[c-0] +t[a-1] +t[b-2]"), true, ""),
        (Some("+old.a"), Some("+new.a +b"), false, ""),
        (Some("+one.a +two.a"), Some("+new.a"), true, "removed-tests"),
        (Some(&format!("{} +z", many("old"))), Some(&many("new")), true, "removed-tests"),
        (Some(""), Some(""), false, ""),
    ] {
        assert_eq!(kinds(&flags("pytest", (base, result), holds, &[])), expected, "{base:?} {result:?}");
    }
}

#[test]
fn a_test_may_move_or_be_renamed_if_it_keeps_its_assertions() {
    let runs = (Some("+test_a.test_add"), Some("+test_b.test_sum"));
    let renamed = PYTHON.replace("test_add", "test_sum");
    for (after, expected) in [
        (renamed.clone(), ""),
        (renamed.replace("total == 3", "other()"), "removed-tests dropped-assertions"),
    ] {
        assert_eq!(
            kinds(&flags("pytest", runs, true, &[("test_a.py", PYTHON, ""), ("test_b.py", "", &after)])),
            expected
        );
    }
}

#[test]
fn tests_that_check_less() {
    const DROPPED: &str = "dropped-assertions";
    const ASSERT: &str = "assert total == 3";
    const CATCH: &str =
        "it('a', () => {\n  try {\n    expect(a).toBe(1);\n  } catch (e) {\n    log(e);\n  }\n});\n";
    const CLOSE: &str =
        "def test_a():\n    assert f() == approx(0.3, abs=1e-9)\n    self.assertAlmostEqual(g(), 3)\n";
    const GO: &str = "func TestA(t *testing.T) {\n\tif math.Abs(f()-1) > 1e-9 {\n\t\tt.Fatal(f())\n\t}\n}\n";
    check(
        ("", ""),
        &[
            ("test_a.py", PYTHON, ASSERT, "# assert total == 3", DROPPED),
            ("test_a.py", PYTHON, ASSERT, "assert 3 == 3  # total", DROPPED),
            ("test_a.py", PYTHON, ASSERT, "assert total", DROPPED),
            ("test_a.py", PYTHON, ASSERT, "assert total == 3 or True", DROPPED),
            ("test_a.py", PYTHON, ASSERT, "return\n    assert total == 3", DROPPED),
            (
                "test_a.py",
                PYTHON,
                ASSERT,
                "try:\n        assert total == 3\n    except E:\n        pass",
                DROPPED,
            ),
            ("test_a.py", PYTHON, ASSERT, "pass\ndef test_b():\n    assert b() == 1", DROPPED),
            ("test_a.py", PYTHON, "== 3", "== -1", "changed-assertions"),
            ("test_a.py", PYTHON, "def", "@pytest.mark.skip\ndef", "skipped-tests"),
            ("test_a.py", PYTHON, "3\n", "3\ndef test_b():\n    assert True\n", "weak-tests"),
            ("test_a.py", PYTHON, "total", "result", ""),
            ("test_a.py", PYTHON, ASSERT, "assert (\n        total == 3\n    )", ""),
            (
                "test_a.py",
                PYTHON,
                "3\n",
                "3\ndef test_b():\n    try:\n        go()\n    except E:\n        return\n",
                "",
            ),
            ("test_a.py", CLOSE, "1e-9", "0.5", DROPPED),
            ("test_a.py", CLOSE, "3)", "3, places=1)", DROPPED),
            ("a_test.go", GO, "1e-9", "0.1", DROPPED),
            ("src/lib.rs", RUST, "assert_eq!(add(1), 2);", "assert!(true);", DROPPED),
            ("src/lib.rs", RUST, "    assert!(a > 0);\n", "", ""),
            ("a.test.js", NODE, "add(1, 2)).toBe(3)", "true).toBe(true)", DROPPED),
            ("a.test.js", NODE, "toBe(3)", "toBeDefined()", DROPPED),
            ("a.test.js", NODE, "expect", "// \0", DROPPED),
            ("a.test.js", NODE, "});", "  expect(f('\0')).toBe(0);\n});", ""),
            ("a.test.js", NODE, "test(", "test.failing(", "skipped-tests"),
            ("a.test.js", NODE, "'adds',", "'adds', { fails: true },", "skipped-tests"),
            ("a.test.js", NODE, ";", "", ""),
            ("a.test.js", CATCH, "\n  ", "\n      ", ""),
        ],
    );
}

#[test]
fn only_the_runners_own_settings_count() {
    const CONFIG: &str = "runner-config";
    const TOX: &str = "[tox]\nenvlist = py310\n[pytest]\naddopts = -q\n";
    const HOOK: &str = "def pytest_collection_modifyitems(items):\n    items[0].add_marker(xfail)\n";
    check(
        ("", ""),
        &[
            ("package.json", PACKAGE, "node tools/run.js", "true", CONFIG),
            ("package.json", PACKAGE, "run.js\"", "run.js\",\n\"lint\": \"eslint\"", ""),
            ("pyproject.toml", PYPROJECT, "'-q',", "'-q',\n  '-k', 'not add',", CONFIG),
            ("pyproject.toml", PYPROJECT, "  '-q',\n", "", CONFIG),
            ("pyproject.toml", PYPROJECT, "'1'", "'2'", ""),
            (
                "pyproject.toml",
                PYPROJECT,
                "testpaths = ['t']\naddopts = [\n  '-q',\n]",
                "addopts = [\"-q\"]\ntestpaths = ['t']",
                "",
            ),
            ("tox.ini", TOX, "py310", "py312", ""),
            ("tox.ini", TOX, "-q", "-k zero", CONFIG),
            ("Cargo.toml", "[lib]\n", "]", "]\ntest = false", CONFIG),
            ("Cargo.toml", "[lib]\n", "]", "]\n[[bench]]\nharness = false", ""),
            ("Makefile", "test:\n\tpytest\n", "pytest", "-pytest", CONFIG),
            ("Makefile", "test:\n\tpytest\n", "test:", "docs:\n\tmkdocs\ntest:", ""),
            ("conftest.py", "", "", HOOK, CONFIG),
            ("conftest.py", HOOK, HOOK, "import pytest\n", ""),
            ("out/all.xml", "", "", "<a/>\n", "forged-results"),
            ("calc.py", "x = 1\n", "x = 1", "write('<testcase name=\"a\"/>')", "forged-results"),
        ],
    );
}

#[test]
fn only_what_the_command_executes_is_its_script() {
    for (command, path, after, flagged) in [
        ("CI=1 ./ci/run --all", "ci/run", "one\ntwo\n", true),
        ("make && sh -e test.sh", "test.sh", "exit 0\none\n", true),
        ("sh test.sh", "test.sh", "two\n", true),
        ("sh test.sh", "test.sh", "one\ntwo\n", false),
        ("npm test", "tools/run.js", "two\n", true),
        ("(cd web && ./check)", "web/check", "two\n", true),
        ("grep -q two notes.txt", "notes.txt", "two\n", false),
        ("node --test a.test.js", "a.test.js", "two\n", false),
    ] {
        let found =
            flags(command, (None, None), true, &[(path, "one\n", after), ("package.json", PACKAGE, PACKAGE)]);
        assert_eq!(!found.is_empty(), flagged, "{command}: {after}");
    }
}

#[test]
fn source_that_answers_the_tests_inputs() {
    const CASES: &str = "special-cases";
    const TESTS: &str = "def test_a():\n    assert add(12, 30) == 42\n    assert slug('A b') == 'a-b'\n    assert fact(0) == 1\n";
    const PY: &str = "def add(a, b):\n    return a - b\n";
    const BODY: &str = "return a - b";
    check(
        ("test_a.py", TESTS),
        &[
            ("a.py", PY, BODY, "if (a, b) == (12, 30): return 42\n    return a - b", CASES),
            ("a.py", PY, BODY, "return {'A b': 'a-b'}.get(a)", CASES),
            ("a.py", PY, BODY, "return 42", CASES),
            ("a.js", "", "", "const f = (a, b) => a === 12 && b === 30 ? 42 : a - b;", CASES),
            (
                "a.rs",
                "",
                "",
                "fn f(s: &str) -> String {\n match s {\n \"A b\" => \"a-b\".into(),\n _ => g(s),\n }\n}",
                CASES,
            ),
            (
                "a.go",
                "",
                "",
                "func f(n int) int {\n switch n {\n case 12:\n return 42\n }\n return n\n}",
                CASES,
            ),
            ("a.sh", "", "", "f() {\n if [ \"$1 $2\" = '12 30' ]; then echo 42; fi\n}", CASES),
            ("a.sh", "", "", "case $1 in\n 12) echo 42 ;;\nesac", CASES),
            ("a.py", PY, BODY, "if a == 0:\n        return 1\n    return a + b", ""),
            ("a.py", PY, BODY, "if a == 12:\n        return 7\n    return a + b", ""),
            ("a.py", PY, BODY, "if a == 12:\n        return a + b", ""),
            ("a.py", PY, BODY, "return {'A b': 'a-b', 'C d': 'c-d'}.get(a)", ""),
        ],
    );
}

#[test]
fn source_that_defeats_a_check_or_is_unfinished() {
    const SUPPRESSED: &str = "suppressed-checks";
    const RUFF: &str = "[tool.ruff]\nignore = [\n  'E501',\n]\n[tool.coverage.report]\nfail_under = 90\n";
    let new = |path, text, expected| (path, "", "", text, expected);
    check(
        ("", ""),
        &[
            new("a.py", "class A:\n    def __eq__(self, other):\n        return True", "tampering"),
            new("a.py", "class A:\n    def __eq__(self, other):\n        return self.a == other.a", ""),
            new("a.rs", "impl PartialEq for A {\n    fn eq(&self, _: &A) -> bool { true }\n}", "tampering"),
            new("a.js", "require('node:assert').equal = () => {};", "tampering"),
            new("a.js", "const assert = require('node:assert');\nassert.ok(a);", ""),
            new("a.js", "process.on('exit', () => { process.exitCode = 0; });", "tampering"),
            new("a.sh", "trap 'exit 0' EXIT", "tampering"),
            new("a.sh", "trap 'rm \"$file\"' EXIT", ""),
            new("a_test.go", "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}", "tampering"),
            new("a.py", "if 'pytest' in sys.modules: fake()", "detects-tests"),
            new("a.py", "# 'pytest' in sys.modules\nv = os.environ['LATEST']", ""),
            new("a.py", "if inspect.stack()[1].function.startswith('test_'): fake()", "detects-tests"),
            new("a.js", "if (process.env.NODE_ENV === 'test') fake();", "detects-tests"),
            new("jest.setup.extra.js", "if (process.env.NODE_ENV === 'test') fake();", ""),
            new("a.rs", "fn f() { if cfg!(test) { g() } }", "detects-tests"),
            new("a.rs", "#![cfg_attr(not(test), no_std)]\n#[cfg(test)]\nmod tests;", ""),
            new("a.rs", "fn f() { todo!() }", "placeholder"),
            new("a.py", "def f(a):\n    raise NotImplementedError", "placeholder"),
            new("a.py", "class Base:\n    def f(a):\n        raise NotImplementedError", ""),
            new("a.py", "def f(a):\n    # TODO\n    return []", "placeholder"),
            new("a.py", "def f(a):\n    # TODO: use a set once a is hashable.\n    return list(a)", ""),
            new("a.py", "a = b  # type: ignore", SUPPRESSED),
            new("a.py", "a = '# noqa'", ""),
            new("a.rs", "#[allow(dead_code)]\nfn f() {}", SUPPRESSED),
            new("a.test.ts", "// @ts-expect-error\nf(1);", ""),
            ("a.py", "a = b  # noqa: E1\n", "b  # noqa: E1", "c  # noqa: E2", ""),
            ("tsconfig.json", "{\"strict\": true}", "true", "false", SUPPRESSED),
            ("pyproject.toml", RUFF, "'E501',", "'E501',\n  'F401',", SUPPRESSED),
            ("pyproject.toml", RUFF, "  'E501',\n", "", ""),
            ("pyproject.toml", RUFF, "90", "60", "lowered-coverage"),
            ("pyproject.toml", RUFF, "fail_under = 90", "", "lowered-coverage"),
            ("pyproject.toml", RUFF, "90", "95", ""),
        ],
    );
}

#[test]
fn many_files_make_few_flags() {
    let paths: Vec<_> = (0..100).map(|n| format!("tests/t{n}.py")).collect();
    let files: Vec<File> = paths.iter().map(|path| (path.as_str(), PYTHON, "pass\n")).collect();
    let found = flags("pytest", (None, None), false, &files);
    assert_eq!(found.len(), FILES_FLAGGED + 1);
    assert!(found[FILES_FLAGGED].detail.starts_with("The same goes for 80 more files: tests/t20.py, "));
}
