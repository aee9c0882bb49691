//! Real build tools install, build and test inside the sandbox with no settings. In each project a scripted
//! lead sees the tests fail, mends one file and sees them pass; then only that file may be delivered.

use std::fs;

use crate::support::http::{Response, Server};
use crate::support::*;

const PYPROJECT: &str = "[project]\nname = 'answer'\nversion = '1'\ndependencies = ['six']\n\
                         [build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n";
const ANSWER_PY: (&str, &str) = ("src/answer/__init__.py", "import six\nANSWER = 41\n");
const ANSWER_JS: (&str, &str) = ("answer.js", "exports.answer = 41;\n");
const ANSWER_JAVA: (&str, &str) =
    ("src/main/java/Answer.java", "class Answer { static int get() { return 41; } }\n");
const JAVA_TEST: (&str, &str) = (
    "src/test/java/AnswerTest.java",
    "public class AnswerTest { @org.junit.Test public void is42() { org.junit.Assert.assertEquals(42, Answer.get()); } }\n",
);

/// With this machine's toolchains and its way to the package registries.
fn world(files: &[(&str, &str)]) -> World {
    files.iter().fold(World::new().toolchains().registries(), |world, (path, text)| world.file(path, text))
}

/// Changes 41 to 42 in `source`.
#[track_caller]
fn mend(world: World, source: &str, test: &str, options: &[&str]) -> World {
    let fix = format!("sed -i s/41/42/ {source}");
    let model =
        ModelServer::new().agent("lead", [bash(test).and(bash(&fix)).and(bash(test)), done("Mended.")]);
    let world = world.model(&model);
    let run =
        Run::of(world.command(["run", "mend", "--unattended", "--json", "--sandbox", "on"]).args(options))
            .ok();
    assert_eq!(run.json()["tests"]["outcome"], "passed", "{run}");
    let call = model.last("lead");
    assert_has(call.results()[0], "41");
    assert_has(call.results()[0], "exited with status");
    assert_lacks(call.results()[2], "exited with status");
    assert_eq!(world.git(["status", "--porcelain"]), format!(" M {source}"));
    world
}

fn python() -> World {
    let test = "import answer\ndef test_answer():\n    assert answer.ANSWER == 42\n";
    world(&[("pyproject.toml", PYPROJECT), ANSWER_PY, ("tests/test_answer.py", test)])
}

fn node(manager: &str, lock: &[&str]) {
    let manifest = r#"{"scripts": {"test": "node test.js"}, "dependencies": {"is-number": "7.0.0"}}"#;
    let test = "require('is-number'); require('assert').strictEqual(require('./answer').answer, 42);\n";
    let world = world(&[("package.json", manifest), ANSWER_JS, ("test.js", test)]);
    if !lock.is_empty() {
        Run::of(world.program(manager).args(lock)).ok();
        fs::remove_dir_all(world.path("node_modules")).unwrap();
    }
    mend(world.commit(), ANSWER_JS.0, &format!("{manager} test"), &["--network", "off"]);
}

/// Debian's Maven repository, served over HTTP.
fn maven_mirror() -> Server {
    Server::start(|request| match fs::read(format!("/usr/share/maven-repo{}", request.path)) {
        Ok(bytes) => Response::new(200, bytes),
        Err(_) => Response::new(404, ""),
    })
}

#[test]
#[ignore = "needs a Cargo registry"]
fn cargo_shares_no_build_folder() {
    let manifest = "[package]\nname = 'answer'\nedition = '2021'\n[dependencies]\nitoa = '1'\n";
    let source = "pub const ANSWER: u8 = 41;\n#[test]\nfn answer() { assert_eq!(itoa::Buffer::new().format(ANSWER), \"42\"); }\n";
    let world = world(&[("Cargo.toml", manifest), ("src/lib.rs", source)]).commit();
    let shared = world.path("../target");
    world.write("../home/.cargo/config.toml", format!("build.target-dir = {shared:?}\n"));
    let world =
        mend(world.env("CARGO_TARGET_DIR", &shared), "src/lib.rs", "cargo test", &["--network", "off"]);
    assert!(!shared.exists() && !world.exists("../home/.cargo/registry"));
}

#[test]
#[ignore = "needs Python and PyPI"]
fn pip_ignores_the_users_editable_install() {
    let world = with_editable_install(python().commit());
    mend(world, ANSWER_PY.0, "pytest", &["--network", "off"]);
}

#[test]
#[ignore = "needs Python and PyPI"]
fn with_setup_off_the_users_virtualenv_imports_the_worktree() {
    let world = with_editable_install(python().commit());
    mend(world, ANSWER_PY.0, "pytest", &["--setup", "off", "--allow-read", "."]);
}

#[test]
#[ignore = "needs Python"]
fn an_edit_that_keeps_size_and_time_is_not_hidden_by_bytecode() {
    let import = "touch -t 202001010000 a.py; python3 -c 'import a'";
    let edit = format!("echo 'print(41)' > a.py; {import}; echo 'print(42)' > a.py; {import}");
    let control = format!("unset PYTHONDONTWRITEBYTECODE; {edit}");
    let model = ModelServer::new().agent("lead", [bash(&edit).and(bash(&control)), done("Edited.")]);
    world(&[("README.md", "")]).commit().model(&model).run(["run", "edit"]).ok();
    assert_eq!(model.last("lead").results(), ["41\n42", "41\n41"]);
}

fn with_editable_install(world: World) -> World {
    world.write(".git/info/exclude", ".venv\n*.egg-info\n");
    Run::of(world.program("sh").args(["-c", "uv venv --python python3 && uv pip install -e . pytest"])).ok();
    let venv = world.path(".venv");
    world
        .env("PATH", format!("{}/bin:{}", venv.display(), std::env::var("PATH").unwrap()))
        .env("VIRTUAL_ENV", venv)
}

#[test]
#[ignore = "needs uv and PyPI"]
fn uv() {
    let world = python();
    Run::of(world.program("uv").arg("lock")).ok();
    mend(world.commit(), ANSWER_PY.0, "uv run pytest", &[]);
}

#[test]
#[ignore = "needs npm and its registry"]
fn npm() {
    node("npm", &[]);
    node("npm", &["install", "--no-audit"]);
}

#[test]
#[ignore = "needs pnpm and npm's registry"]
fn pnpm() {
    node("pnpm", &["install"]);
}

#[test]
#[ignore = "needs yarn and npm's registry"]
fn yarn() {
    node("yarn", &["install"]);
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let test = "package a\nimport \"testing\"\nfunc TestAnswer(t *testing.T) { if Answer != 42 { t.Fatal(Answer) } }\n";
    let files = [
        ("go.mod", "module example.test/a\ngo 1.21\n"),
        ("a.go", "package a\nconst Answer = 41\n"),
        ("a_test.go", test),
    ];
    mend(world(&files).commit(), "a.go", "go test ./...", &[]);
}

#[test]
#[ignore = "needs make"]
fn make() {
    let source = "#include <stdio.h>\nint main(void) { return puts(\"41\") < 0; }\n";
    let makefile = "test: answer\n\t./answer; ./answer | grep -q 42\nanswer: answer.o\n";
    mend(world(&[("Makefile", makefile), ("answer.c", source)]).commit(), "answer.c", "make test", &[]);
}

#[test]
#[ignore = "needs Maven and Debian's Maven repository"]
fn maven_behind_a_mirror() {
    let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>\
        <version>1</version><properties><maven.compiler.source>8</maven.compiler.source>\
        <maven.compiler.target>8</maven.compiler.target></properties><dependencies><dependency>\
        <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>\
        </dependencies></project>";
    let mirror = maven_mirror();
    let settings = format!(
        "<settings><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>{}</url></mirror></mirrors></settings>",
        mirror.url()
    );
    let files = [("pom.xml", pom), ANSWER_JAVA, JAVA_TEST, ("../home/.m2/settings.xml", &settings)];
    mend(world(&files).commit(), ANSWER_JAVA.0, "mvn -B -q test", &["--network", "off"]);
}

#[test]
#[ignore = "needs Gradle and Debian's Maven repository"]
fn gradle() {
    let mirror = maven_mirror();
    let script = format!(
        "plugins {{ id 'java' }}\nrepositories {{ maven {{ url = '{}' }} }}\n\
         dependencies {{ testImplementation 'junit:junit:4.x' }}\n",
        mirror.url()
    );
    // Gradle is slow to start, so only the runner runs it, and with the quick compiler alone.
    let quick = ("gradle.properties", "org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n");
    let fix = bash(&format!("sed -i s/41/42/ {}", ANSWER_JAVA.0));
    let model = ModelServer::new().agent("lead", [fix, done("Mended.")]);
    let world = world(&[("build.gradle", &script), quick, ANSWER_JAVA, JAVA_TEST]).commit().model(&model);
    let result = world.run(["run", "mend", "--json", "--sandbox", "on"]).ok().json();
    assert_eq!(result["tests"]["outcome"], "passed");
    assert_has(&result["tests"]["fixed"].to_string(), "is42");
}

#[test]
#[ignore = "needs curl"]
fn a_proxy_is_used_without_its_password() {
    let proxy = Server::start(|_| Response::new(200, "through the proxy"));
    let model =
        ModelServer::new().agent("lead", [bash("curl -s http://registry.test/ > seen"), done("Fetched.")]);
    let world = world(&[("README.md", "")]).commit().model(&model).env("no_proxy", "127.0.0.1");
    let world = world.env("http_proxy", proxy.url().replace("://", "://user:dummy@"));
    world.run(["run", "fetch", "--unattended", "--sandbox", "on"]).ok();
    assert_eq!(world.read("seen"), "through the proxy");
    assert_eq!(proxy.requests()[0].header("proxy-authorization"), None);
}

#[test]
#[ignore = "needs Poetry, PDM and PyPI"]
fn poetry_and_pdm_install_from_their_lock_files() {
    for manager in ["poetry", "pdm"] {
        let world = python().file(
            "pyproject.toml",
            PYPROJECT.replace("dependencies", "requires-python = '>=3.9'\ndependencies"),
        );
        Run::of(
            world.program(manager).arg("lock").env("PDM_USE_VENV", "0").env("POETRY_VIRTUALENVS_CREATE", "0"),
        )
        .ok();
        world.git([
            "clean",
            "--force",
            "-d",
            "--exclude=*.lock",
            "--exclude=*.toml",
            "--exclude=src",
            "--exclude=tests",
        ]);
        let world = world.commit();
        world.run(["doctor"]).says(&format!("setup `{manager} install"));
        mend(world, ANSWER_PY.0, "pytest", &["--network", "off"]);
    }
}

#[test]
#[ignore = "needs bun and the npm registry"]
fn bun() {
    let test = "require('is-number');\ntest('answer', () => expect(require('./answer').answer).toBe(42));\n";
    let world = world(&[
        ("package.json", r#"{"dependencies": {"is-number": "7.0.0"}}"#),
        ANSWER_JS,
        ("a.test.js", test),
    ]);
    Run::of(world.program("bun").args(["install", "--lockfile-only"])).ok();
    mend(world.commit(), ANSWER_JS.0, "bun test", &["--network", "off"]);
}

#[test]
#[ignore = "needs CMake and a C compiler"]
fn cmake() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(answer C)\nenable_testing()\n\
                 add_executable(answer answer.c)\nadd_test(answer answer)\n";
    let source = "#include <stdio.h>\nint main() { int answer = 41; printf(\"%d\", answer); return answer != 6 * 7; }\n";
    let world = world(&[("CMakeLists.txt", lists), ("answer.c", source)]).commit();
    mend(world, "answer.c", "cmake --build build && ctest --test-dir build --output-on-failure", &[]);
}

#[test]
#[ignore = "needs cargo"]
fn cargo_can_list_the_files_of_a_package_with_a_build_script() {
    let world = World::new()
        .toolchains()
        .file("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n")
        .file("build.rs", "fn main() {}\n")
        .file("src/lib.rs", "#[test]\nfn adds() {\n    assert_eq!(1 + 1, 2);\n}\n")
        .commit();
    world.model(&ModelServer::new()).run(["doctor", "--run"]).ok().says("1 test passed");
}
