use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::prepare::Prepared;
use super::testing::TestWorkspace;
use super::*;

async fn output(workspace: &Workspace, text: &str) -> String {
    workspace.shell(text).merge_stderr().run().await.unwrap().stdout_text().into_owned()
}

#[tokio::test]
async fn setup_runs_once_per_change_of_dependencies_across_runs() {
    let fixture = TestWorkspace::new(&[
        ("worktree/app/package.json", "1"),
        ("worktree/main.js", ""),
        ("worktree/app/boot", "mkdir -p ../deps"),
    ]);
    let settings = "setup: (cd app; sh \"./boot\") && date > yarn.lock";
    assert_eq!(fixture.open(settings).await.prepare().await.unwrap(), Prepared::Ran);
    let workspace = fixture.open(settings).await;
    for (change, expected) in [
        ("true", Prepared::Unchanged),
        ("echo 2 > main.js; rm yarn.lock", Prepared::Unchanged),
        ("echo 2 > app/package.json", Prepared::Ran),
        ("echo >> app/boot", Prepared::Ran),
        ("rmdir deps", Prepared::Ran),
        ("touch requirements-dev.txt", Prepared::Ran),
        ("true", Prepared::Unchanged),
    ] {
        output(&workspace, change).await;
        assert_eq!(workspace.prepare().await.unwrap(), expected, "{change}");
    }
}

#[tokio::test]
async fn a_lock_file_that_setup_rewrites_is_put_back() {
    let fixture = TestWorkspace::new(&[("worktree/package-lock.json", "as committed")]);
    let workspace = fixture.open("setup: echo restyled > package-lock.json").await;
    assert_eq!(workspace.prepare().await.unwrap(), Prepared::Ran);
    assert_eq!(output(&workspace, "cat package-lock.json").await, "as committed");
    assert_eq!(workspace.prepare().await.unwrap(), Prepared::Unchanged);
}

#[tokio::test]
async fn an_ignored_lock_file_counts_as_a_manifest_unless_setup_made_it() {
    for (tracked, after_a_change) in
        [("worktree/Cargo.lock", Prepared::Ran), ("worktree/other", Prepared::Unchanged)]
    {
        let fixture = TestWorkspace::new(&[
            ("worktree/.gitignore", "*.lock\n"),
            ("worktree/Cargo.toml", ""),
            (tracked, "1"),
        ]);
        let workspace = fixture.open("setup: touch Cargo.lock").await;
        workspace.prepare().await.unwrap();
        output(&workspace, "echo 2 >Cargo.lock").await;
        assert_eq!(workspace.prepare().await.unwrap(), after_a_change, "{tracked}");
    }
}

#[tokio::test]
async fn a_failed_setup_shows_its_output_and_runs_again() {
    let fixture = TestWorkspace::new(&[]);
    let workspace = fixture.open("setup: echo no such package; test -e mended").await;
    let error = workspace.prepare().await.unwrap_err().to_string();
    assert!(error.contains("exited with status 1") && error.ends_with("\nno such package\n"), "{error}");
    output(&workspace, "touch mended").await;
    assert_eq!(workspace.prepare().await.unwrap(), Prepared::Ran);
}

#[tokio::test]
async fn products_are_told_from_source() {
    let fixture = TestWorkspace::new(&[
        ("trusted/.worktreeinclude", "\u{feff}.env\r\nlocal/\r\n"),
        ("trusted/dist/index.js", ""),
        ("checkout/.env", "A=1\n"),
        ("checkout/local/deep/data", "B\n"),
        ("checkout/unlisted", ""),
    ]);
    let workspace = fixture.open("setup: touch Cargo.lock").await;
    workspace.prepare().await.unwrap();
    assert_eq!(
        output(&workspace, "cat .env local/deep/data; test -e unlisted && echo copied").await,
        "A=1\nB\n"
    );
    let products = [
        ".env",
        "Cargo.lock",
        "target/debug/x",
        "a/node_modules/x",
        "a/b.pyc",
        "env/pyvenv.cfg",
        "bin/app",
        "liba.so.1",
    ];
    let sources = [
        "Cargo.toml",
        "package.json",
        "Makefile",
        "src/target/mod.rs",
        "build/run.js",
        "dist/new.js",
        "LICENSE",
    ];
    for file in products.iter().chain(&sources) {
        output(&workspace, &format!("mkdir -p $(dirname {file}); touch {file}")).await;
    }
    for name in ["bin/app", "liba.so.1"] {
        fs::write(workspace.path().join(name), b"\x7fELF").unwrap();
    }
    let found = workspace.products();
    let is_product = |file: &&&str| {
        Path::new(file).ancestors().enumerate().any(|(above, path)| found.contains(path, above > 0))
    };
    assert_eq!(products.iter().chain(&sources).filter(is_product).copied().collect::<Vec<_>>(), products);
}

#[tokio::test]
async fn known_changes_spare_setup_unless_one_may_be_a_manifest() {
    let fixture = TestWorkspace::new(&[("worktree/package.json", "1"), ("worktree/module/Cargo.toml", "1")]);
    let workspace = fixture.open("setup: mkdir -p deps").await;
    workspace.prepare().await.unwrap();
    for (change, said, expected) in [
        ("echo 2 > package.json", "main.js", Prepared::Unchanged),
        ("true", "package.json", Prepared::Ran),
        ("echo 2 > module/Cargo.toml", "module", Prepared::Ran),
        ("rmdir deps", "main.js", Prepared::Ran),
    ] {
        output(&workspace, change).await;
        assert_eq!(workspace.prepare_after(Some(&[said.into()])).await.unwrap(), expected, "{change}");
    }
}

#[tokio::test]
async fn a_tracked_manifest_counts_in_a_folder_that_is_also_included() {
    let fixture = TestWorkspace::new(&[
        ("trusted/.worktreeinclude", "app/"),
        ("trusted/app/go.mod", ""),
        ("worktree/app/go.mod", ""),
    ]);
    let workspace = fixture.open("setup: ':'").await;
    workspace.prepare().await.unwrap();
    output(&workspace, "echo 2 > app/go.mod").await;
    assert_eq!(workspace.prepare().await.unwrap(), Prepared::Ran);
}

#[tokio::test]
async fn only_caches_stay_between_test_runs() {
    let fixture = TestWorkspace::new(&[("worktree/package.json", ""), ("worktree/target/CACHEDIR.TAG", "")]);
    let products = fixture.open("").await.products();
    let stays = ["target", "dist", "a/node_modules/b/dist", "A.class"]
        .map(|path| products.is_reusable(path.as_ref()));
    assert_eq!(stays, [true, false, true, false]);
}

#[tokio::test]
async fn nothing_is_written_through_a_planted_link() {
    let fixture = TestWorkspace::new(&[
        ("trusted/.worktreeinclude", "config/"),
        ("checkout/config/local", ""),
        ("home/.config/pip/pip.conf", "[global]"),
        ("own/home/.keep", ""),
    ]);
    fs::create_dir(fixture.path("outside")).unwrap();
    symlink(fixture.path("outside"), fixture.path("worktree/config")).unwrap();
    symlink(fixture.path("outside"), fixture.path("own/home/.config")).unwrap();
    assert!(matches!(fixture.open("").await.prepare().await, Err(Error::Include(_))));
    assert_eq!(fs::read_dir(fixture.path("outside")).unwrap().count(), 0);
}

#[tokio::test]
async fn commands_get_listed_variables_only() {
    let mut fixture = TestWorkspace::new(&[]);
    let vars = [
        ("KEY", "dummy"),
        ("PASSED", "p"),
        ("FOR_SETUP", "s"),
        ("PIP_INDEX_URL", "http://mirror.test/dummy/"),
        ("CARGO_TARGET_DIR", "/shared"),
        ("https_proxy", "http://u:dummy@proxy.test:1"),
    ];
    fixture.vars.extend(vars.map(|(name, value)| (name.into(), value.into())));
    let workspace = fixture
        .open("pass-env: [PASSED]\nsetup-env: [FOR_SETUP, PIP_INDEX_URL]\nsetup: echo $FOR_SETUP > seen")
        .await;
    workspace.prepare().await.unwrap();
    let seen = output(
        &workspace,
        "cat seen; echo $KEY,$PASSED,$FOR_SETUP$PIP_INDEX_URL,$CARGO_TARGET_DIR,$https_proxy,$NIGHTCREW_SLOT",
    )
    .await;
    assert_eq!(seen, "s\n,p,,,http://proxy.test:1,3\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the sandbox")]
async fn toolchains_in_the_home_folder_work_and_credentials_beside_them_do_not() {
    let mut fixture = TestWorkspace::new(&[
        ("home/.pyenv/version", "3.12\n"),
        ("home/sdk/bin/tool", ""),
        ("home/sdk/lib/data", "library\n"),
        ("home/.cloud/bin/tool", ""),
        ("home/linked/bin/tool", ""),
        ("home/linked/lib/data", "linked\n"),
        ("home/.cloud/login", "dummy\n"),
        ("home/.npmrc", "registry=mirror\n_authToken=dummy\n"),
        ("home/notes", "opened\n"),
    ]);
    let home = fixture.path("home").display().to_string();
    fs::set_permissions(fixture.path("home/linked/bin/tool"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("../../linked/bin/tool", fixture.path("home/.cloud/bin/link")).unwrap();
    fixture.vars[1].1 += &format!(":{home}/sdk/bin:{home}/.cloud/bin");
    let workspace = fixture.open(&format!("allow-read: [{home}/notes]")).await;
    let files = format!(
        "~/.pyenv/version {home}/{{sdk,linked}}/lib/data ~/.npmrc ~/notes {home}/.cloud/login {home}/.npmrc"
    );
    let seen = output(&workspace, &format!("cat {files} 2>/dev/null")).await;
    assert_eq!(seen, "3.12\nlibrary\nlinked\nregistry=mirror\nopened\n");
}
