//! Which part of `setup` and of the build is done once for all worktrees.

use super::{NPM, detect};

#[test]
fn npm_is_split_only_where_the_parts_equal_the_whole() {
    let script = |name: &str| format!(r#"{{"scripts": {{"test": "jest", "{name}": "x"}}}}"#);
    let depends = |source: &str| format!(r#"{{"dependencies": {{"a": "{source}"}}}}"#);
    for (manifest, settings, finish) in [
        (NPM.to_owned(), "", Some("npm rebuild")),
        (NPM.to_owned(), "setup: npm ci && make", Some("npm rebuild && make")),
        (depends("https://example.test/a.tgz"), "", Some("npm rebuild")),
        (depends(">=1.2 <3"), "", Some("npm rebuild")),
        (depends("npm:@scope/b@1"), "", Some("npm rebuild")),
        (
            r#"{"scripts": {"test": "jest"}, "repository": "git+https://example.test/a.git"}"#.into(),
            "setup: npm ci",
            Some("npm rebuild"),
        ),
        (r#"{"scripts": {"test": "jest"}, "workspaces": ["a"]}"#.into(), "setup: npm ci", None),
        (script("preinstall"), "", None),
        (script("postinstall"), "", None),
        (depends("git+https://example.test/a.git"), "", None),
        (depends("owner/a#main"), "", None),
        (depends(".."), "", None),
        (depends("file:../a"), "", None),
        (depends("./vendor/a.tgz"), "", None),
        (NPM.to_owned(), "setup: cp a.json package.json && npm ci", None),
        (NPM.to_owned(), "setup: npm ci --omit=dev", None),
        (NPM.to_owned(), "setup: npm install left-pad", None),
        (NPM.to_owned(), "setup: off", None),
    ] {
        let packages = detect(&[("package.json", &manifest)], settings).sharing.packages;
        assert_eq!(packages.map(|it| it.finish).as_deref(), finish, "{manifest} {settings}");
    }
}

#[test]
fn cargo_compiles_what_the_tests_and_checks_would_and_runs_nothing() {
    let files =
        [("Cargo.toml", ""), ("Makefile", "check:\n\tcargo test --lib -- --nocapture\n\tcargo run\n")];
    for (settings, compile) in [
        ("", Some("cargo test --no-run --workspace --no-fail-fast")),
        ("test: make check", Some("cargo test --no-run --lib -- --nocapture")),
        (
            "test: cd a && A=1 cargo +beta nextest run\nchecks: {lint: cargo clippy, format: cargo fmt --check}",
            Some("(cd a && A=1 cargo +beta nextest run --no-run)\ncargo clippy"),
        ),
        ("test: cargo test $FLAGS", None),
        ("setup: cargo build", None),
    ] {
        let build = detect(&files, settings).sharing.build;
        assert_eq!(build.map(|it| it.compile).as_deref(), compile, "{settings}");
    }
}
