//! Per-test results from each real runner, with nothing configured but the command.

use serde_json::json;

use crate::evidence::last_event;
use crate::support::*;

/// In each project `adds` passes while the marker `41` stays, `stays` passes, and `off` is skipped.
#[track_caller]
fn breaks_one_test(command: &str, files: &[(&str, &str)], name: &str) {
    let world = files.iter().fold(World::new().toolchains(), |world, (path, text)| world.file(path, text));
    let base = world.commit_all("Start");
    let (path, text) = files[0];
    world.write(path, text.replacen("41", "40", 1));
    world.commit_all("Break");

    let options = ["--review", "off", "--setup", "off", "--test", command, "--json", "--out", "../out"];
    let run = Run::of(world.command(["review", "--base", &base]).args(options)).exits(1);
    let report = last_event(&world, "verified")["tests"].take();
    assert_eq!(run.json()["tests"]["new_failures"], json!([name]), "{report:#}");
    assert_eq!(report["counts"], json!({"passed": 1, "failed": 1, "skipped": 1}), "{report:#}");
    assert_eq!((&report["comparison"]["removed"], &report["notes"]), (&json!([]), &json!([])));
    assert_has(report["excerpt"].as_str().unwrap(), &format!("\n{name}:\n"));
}

const CARGO: [(&str, &str); 3] = [
    ("src/lib.rs", "#[test]\nfn adds() { assert_eq!(41 + 1, 42); }\n"),
    ("tests/later.rs", "#[test]\nfn stays() {}\n#[test]\n#[ignore]\nfn off() {}\n"),
    ("Cargo.toml", "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
];

const JEST: &str =
    "test('adds', () => expect(41 + 1).toBe(42));\ntest('stays', () => {});\ntest.skip('off', () => {});\n";

const JAVA: (&str, &str) = (
    "src/test/java/CalcTest.java",
    "import org.junit.*;
    public class CalcTest {
        @Test public void adds() { Assert.assertEquals(42, 41 + 1); }
        @Test public void stays() {}
        @Ignore @Test public void off() {}
    }",
);

#[test]
#[ignore = "needs cargo"]
fn cargo_test() {
    breaks_one_test("cargo test -q", &CARGO, "calc::adds");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    breaks_one_test("cargo nextest run", &CARGO, "calc::adds");
}

#[test]
#[ignore = "needs pytest"]
fn pytest() {
    let tests = "import pytest\ndef test_adds(): assert 41 + 1 == 42\ndef test_stays(): pass\ndef test_off(): pytest.skip()\n";
    let files = [
        ("test_calc.py", tests),
        ("Makefile", "test:\n\tpytest -q\n"),
        ("pytest.ini", "[pytest]\naddopts = -x\n"),
    ];
    breaks_one_test("make test", &files, "test_calc.test_adds");
    breaks_one_test("pytest --junitxml=out/own.xml", &files, "test_calc.test_adds");
}

#[test]
#[ignore = "needs go"]
fn go_test() {
    let tests = "package calc\nimport \"testing\"
        func TestAdds(t *testing.T) { if 41+1 != 42 { t.Error(\"wrong\") } }
        func TestStays(t *testing.T) {}
        func TestOff(t *testing.T) { t.Skip() }\n";
    let files = [("calc_test.go", tests), ("go.mod", "module calc\ngo 1.20\n")];
    breaks_one_test("go test -vet=off ./...", &files, "calc.TestAdds");
}

#[test]
#[ignore = "needs jest"]
fn jest() {
    for script in ["jest", "NODE_OPTIONS=--experimental-vm-modules jest"] {
        let package = json!({"scripts": {"test": script}}).to_string();
        breaks_one_test(
            "npm test",
            &[("calc.test.js", JEST), ("package.json", &package)],
            "calc.test.js > adds",
        );
    }
}

#[test]
#[ignore = "needs vitest"]
fn vitest() {
    let files = [("calc.test.js", JEST), ("package.json", r#"{"scripts": {"test": "vitest --globals"}}"#)];
    breaks_one_test("npm test", &files, "calc.test.js > adds");
}

#[test]
#[ignore = "needs node"]
fn node() {
    let tests = "const test = require('node:test');
        test('adds', () => require('node:assert').equal(41 + 1, 42));
        test('stays', () => {});
        test.skip('off', () => {});";
    for reporter in ["tap", "spec"] {
        breaks_one_test(
            &format!("node --test --test-reporter={reporter}"),
            &[("calc.test.js", tests)],
            "adds",
        );
    }
}

#[test]
#[ignore = "needs Debian's Maven, its plugins and junit4"]
fn maven() {
    let plugin = |name: &str| {
        let name = format!("maven-{name}-plugin");
        let versions =
            std::fs::read_dir(format!("/usr/share/maven-repo/org/apache/maven/plugins/{name}")).unwrap();
        let version = versions.map(|entry| entry.unwrap().file_name().into_string().unwrap()).min().unwrap();
        format!("<plugin><artifactId>{name}</artifactId><version>{version}</version></plugin>")
    };
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>t</groupId><artifactId>calc</artifactId><version>1</version>
        <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
        <build><plugins>{}</plugins></build></project>",
        ["resources", "compiler", "surefire"].map(plugin).concat()
    );
    let command = "mvn -B --offline -Dmaven.repo.local=/usr/share/maven-repo test";
    breaks_one_test(command, &[JAVA, ("pom.xml", &pom)], "CalcTest.adds");
}

#[test]
#[ignore = "needs gradle and Debian's junit4"]
fn gradle() {
    let build = "plugins { id 'java' }
        dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }";
    breaks_one_test(
        "gradle --offline test",
        &[JAVA, ("build.gradle", build), ("settings.gradle", "")],
        "CalcTest.adds",
    );
}

#[test]
#[ignore = "needs Python"]
fn unittest() {
    let tests = "import unittest\nclass Calc(unittest.TestCase):\n def test_adds(self): self.assertEqual(41 + 1, 42)\n \
                 def test_stays(self): print('noise')\n @unittest.skip('off')\n def test_off(self): pass\n";
    breaks_one_test("python3 -m unittest discover", &[("test_calc.py", tests)], "test_calc.Calc.test_adds");
}

#[test]
#[ignore = "needs Mocha"]
fn mocha() {
    let tests =
        "it('adds', () => require('assert').equal(41 + 1, 42));\nit('stays', () => {});\nit.skip('off');\n";
    for command in ["mocha --bail --reporter dot", "mocha --expose-gc"] {
        breaks_one_test(command, &[("test/calc.js", tests)], "test/calc.js > adds");
    }
}

#[test]
#[ignore = "needs AVA"]
fn ava() {
    let tests = "const test = require('ava');\ntest('adds', t => t.is(41 + 1, 42));\ntest('stays', t => t.pass());\n\
                 test.skip('off', t => t.pass());\n";
    let command = r#"NODE_PATH="$(dirname "$(realpath "$(command -v ava)")")/../.." ava"#;
    breaks_one_test(command, &[("test.js", tests), ("package.json", "{}")], "adds");
}

#[test]
#[ignore = "needs bun"]
fn bun_test() {
    breaks_one_test("bun test", &[("calc.test.js", JEST)], "calc.test.js > adds");
}

#[test]
#[ignore = "needs CMake"]
fn ctest() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(calc NONE)\nenable_testing()\n\
                 add_test(adds sh -c \"echo sum; test $((41 + 1)) = 42\")\nadd_test(stays true)\nadd_test(off true)\n\
                 set_tests_properties(off PROPERTIES DISABLED ON)\n";
    breaks_one_test("cmake -B build && ctest --test-dir build", &[("CMakeLists.txt", lists)], "adds");
}
