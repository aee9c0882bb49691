use std::fs;

use serde_json::json;

use super::*;
use crate::model::ToolSpec;
use crate::process::sandbox::{self, KernelSupport};
use crate::workspace::testing::TestWorkspace;

const SECRET: &str = "dummy-Secret-42";

async fn answer(workspace: &Workspace, name: &str, arguments: Value) -> Result<String, String> {
    let secrets = Redactor::new([SECRET]).unwrap();
    let Outcome { text, is_error, .. } = Tools::new(workspace, &secrets, true).call(name, &arguments).await;
    if is_error { Err(text) } else { Ok(text) }
}

async fn bash(workspace: &Workspace, command: &str) -> Result<String, String> {
    answer(workspace, "Bash", json!({"command": command})).await
}

#[test]
fn the_definitions_are_small() {
    let size = |tool: &ToolSpec| {
        json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema})
            .to_string()
            .len()
    };
    assert!(definitions().iter().map(size).sum::<usize>() < 3000);
}

#[tokio::test]
async fn bash_says_how_a_command_ended_and_where_long_output_is() {
    let fixture = TestWorkspace::new(&[]);
    let workspace = fixture.open("").await;
    assert_eq!(bash(&workspace, "true").await.unwrap(), "[No output.]");
    assert_eq!(
        bash(&workspace, "echo a; echo b >&2; exit 2").await.unwrap_err(),
        "a\nb\n[The command exited with status 2.]"
    );
    assert_eq!(bash(&workspace, r"printf '\033[1;31mred\033[0m\n'").await.unwrap(), "red");
    let hung = answer(&workspace, "Bash", json!({"command": "sleep 600", "timeout": 50})).await.unwrap_err();
    assert!(hung.contains("timed out after 50 ms"), "{hung}");
    let long = bash(&workspace, "seq 50000").await.unwrap();
    let file = long.rsplit(' ').next().unwrap().trim_end_matches(".]");
    let middle = answer(&workspace, "Read", json!({"file_path": file, "offset": 20000, "limit": 1})).await;
    assert_eq!(middle.unwrap(), "20000\t20000\n[The file has 50000 lines. Go on with offset 20001.]");
}

#[tokio::test]
async fn an_edit_changes_only_what_it_matched() {
    let fixture = TestWorkspace::new(&[]);
    let (workspace, path) = (fixture.open("").await, fixture.path("worktree/f"));
    let check = async |before: &[u8], old, new, all, expected: Result<&[u8], &str>| {
        fs::write(&path, before).unwrap();
        let arguments = json!({"file_path": "f", "old_string": old, "new_string": new, "replace_all": all});
        let said = answer(&workspace, "Edit", arguments).await;
        assert_eq!(fs::read(&path).unwrap(), expected.unwrap_or(before), "{old:?}: {said:?}");
        assert!(expected.err().is_none_or(|cause| said.clone().unwrap_err().contains(cause)), "{said:?}");
    };
    check(b"a\nb\n", "b", "c\nd", false, Ok(b"a\nc\nd\n")).await;
    check(b"\xef\xbb\xbfa\r\nb\r\n", "a\nb", "c\nd", false, Ok(b"\xef\xbb\xbfc\r\nd\r\n")).await;
    check(b"a\r\nb", "b", "b\nc", false, Ok(b"a\r\nb\r\nc")).await;
    check(b"a\r\nb\nc\n", "b\nc", "d\ne", false, Ok(b"a\r\nd\ne\n")).await;
    check(b"\xe9 a", "a", "b", false, Ok(b"\xe9 b")).await;
    check(b"a\na\n", "a", "$0", true, Ok(b"$0\n$0\n")).await;
    check(b"a\na\n", "a", "b", false, Err("2 times, at lines 1, 2")).await;
    check(b"aaa", "aa", "b", false, Err("2 times")).await;
    check(
        b"x\n\ta\n\tb",
        "  a\n  b",
        "c",
        false,
        Err("at line 2; copy it exactly, whitespace included:\n2\t\ta\n3\t\tb\n"),
    )
    .await;
    check(
        b"one()\nlet total = sum(values);\n",
        "let total = sum(value);",
        "c",
        false,
        Err("\n2\tlet total = sum(values);\n"),
    )
    .await;
    check(b"\xe9 a", "a", "è", false, Err("not UTF-8")).await;
    check(b"a=dummy-Secret-42", "a=[redacted]", "b=[redacted]", false, Err("holds a secret")).await;
    check(b"a=dummy-Secret-42", "a=", "b=", false, Ok(b"b=dummy-Secret-42")).await;
    check(b"a", "z", "b", false, Err("not in the file")).await;
    check(b"a", "", "b", false, Err("empty")).await;
    check(b"\xff\xfea\0", "a", "b", false, Err("UTF-16")).await;
}

#[tokio::test]
async fn a_write_keeps_how_the_file_was_saved_or_is_refused() {
    let fixture = TestWorkspace::new(&[]);
    let (workspace, path) = (fixture.open("").await, fixture.path("worktree/f"));
    let check = async |before: &[u8], content: &str, expected: Result<&[u8], &str>| {
        fs::write(&path, before).unwrap();
        let said = answer(&workspace, "Write", json!({"file_path": "f", "content": content})).await;
        assert_eq!(fs::read(&path).unwrap(), expected.unwrap_or(before), "{content:?}: {said:?}");
        assert!(expected.err().is_none_or(|cause| said.clone().unwrap_err().contains(cause)), "{said:?}");
    };
    check(b"a\n", "b\nc", Ok(b"b\nc")).await;
    check(b"a", "b\n", Ok(b"b\n")).await;
    check(b"\xef\xbb\xbfa\r\nb\r\n", "a\nc\n\nd", Ok(b"\xef\xbb\xbfa\r\nc\r\n\r\nd")).await;
    check(b"\xef\xbb\xbfa\r\n", "\u{feff}b\r\n", Ok(b"\xef\xbb\xbfb\r\n")).await;
    check(b"a\nb\r\nc\rd\n", "a\nb\nnew\nc\nd\n", Ok(b"a\nb\r\nnew\nc\rd\n")).await;
    check(b"a\n", "a\r\n", Ok(b"a\r\n")).await;
    check(b"\xff\xfea\0\r\0\n\0", "é\n", Ok(b"\xff\xfe\xe9\0\r\0\n\0")).await;
    check(b"caf\xe9\n", "caf\u{fffd}\nmore\n", Err("Use Edit")).await;
    check(b"key=dummy-Secret-42\n", "key=[redacted]\nmore\n", Err("holds a secret")).await;
    check(b"plain\n", "log('[redacted]')\n", Ok(b"log('[redacted]')\n")).await;
    let long = "x".repeat(3000);
    check(long.as_bytes(), &crate::text::clip(&long, 2000), Err("start of line 1")).await;
}

#[tokio::test]
async fn a_file_that_is_too_long_to_show_comes_with_an_outline_of_the_rest() {
    let text = format!("def first():\n{}def last():\n    pass\n", "    pass\n".repeat(3000));
    let fixture = TestWorkspace::new(&[("worktree/long.py", &text)]);
    let said = answer(&fixture.open("").await, "Read", json!({"file_path": "long.py"})).await.unwrap();
    assert!(said.ends_with("offset 2001.]\n[An outline of the rest:]\n3002\tdef last():\n"), "{said}");
}

#[tokio::test]
async fn a_background_command_is_read_in_pieces_and_stopped() {
    let fixture = TestWorkspace::new(&[]);
    let (workspace, secrets) = (fixture.open("").await, Redactor::default());
    let mut tools = Tools::new(&workspace, &secrets, true);
    let mut call = async |name, arguments: Value| tools.call(name, &arguments).await.text;
    let start = |command| json!({"command": command, "run_in_background": true});

    let started = call("Bash", start("until [ -e go ]; do sleep 0.01; done; echo saw it >&2; exit 3")).await;
    assert_eq!(started, "[Background command 1 is running.]");
    call("Bash", json!({"command": "touch go"})).await;
    let ended = call("BashOutput", json!({"bash_id": "1", "timeout": 180_000})).await;
    assert_eq!(ended, "saw it\n[Background command 1 exited with status 3.]");

    assert_eq!(call("Bash", start("sleep 600 &")).await, "[Background command 2 is running.]");
    assert!(call("BashOutput", json!({"bash_id": "1"})).await.ends_with("Running: 2 (`sleep 600 &`)."));
    assert_eq!(call("KillShell", json!({"shell_id": "2"})).await, "[Background command 2 has stopped.]");
    assert!(call("KillShell", json!({"shell_id": "2"})).await.ends_with("Running: none."));

    let flood = call("Bash", start("yes")).await + &call("BashOutput", json!({"bash_id": "3"})).await;
    assert!(flood.len() < 60_000 && flood.contains("bytes left out"));
}

#[tokio::test]
async fn a_write_makes_folders_keeps_modes_and_goes_through_links() {
    let fixture = TestWorkspace::new(&[("worktree/run", "")]);
    let workspace = fixture.open("").await;
    bash(&workspace, "chmod +x run; ln -s run link").await.unwrap();
    for (path, content) in [("link", "cat a/b/c"), ("a/b/c", "written")] {
        answer(&workspace, "Write", json!({"file_path": path, "content": content})).await.unwrap();
    }
    assert_eq!(bash(&workspace, "test -L link && ./run").await.unwrap(), "written");
}

#[tokio::test]
async fn searches_skip_what_is_ignored() {
    let fixture = TestWorkspace::new(&[
        ("worktree/.gitignore", "out/"),
        ("worktree/.github/ci.yml", "needle"),
        ("worktree/out/a.rs", "needle"),
        ("worktree/src/a.rs", "one\r\nNeedle\r\n"),
        ("worktree/src/deep/b.rs", "needle"),
        ("worktree/app/[id]/page.tsx", "page"),
        ("worktree/odd[1.txt", ""),
        ("worktree/data.bin", "\0needle"),
        ("home/secret", "needle"),
    ]);
    std::os::unix::fs::symlink(fixture.path("home/secret"), fixture.path("worktree/link")).unwrap();
    let workspace = fixture.open("").await;
    for (name, arguments, expected) in [
        ("Grep", json!({"pattern": "needle"}), ".github/ci.yml:1:needle\nsrc/deep/b.rs:1:needle\n"),
        ("Grep", json!({"pattern": "(?i)^needle$", "glob": "src/*.rs"}), "src/a.rs:2:Needle\n"),
        ("Grep", json!({"pattern": "needle", "path": "out/a.rs"}), "out/a.rs:1:needle\n"),
        ("Glob", json!({"pattern": "*.rs"}), "src/a.rs\nsrc/deep/b.rs\n"),
        ("Glob", json!({"pattern": "deep/*", "path": "src"}), "src/deep/b.rs\n"),
        ("Glob", json!({"pattern": "app/[id]/*.tsx"}), "app/[id]/page.tsx\n"),
        ("Grep", json!({"pattern": "page", "glob": "app/[id]/**"}), "app/[id]/page.tsx:1:page\n"),
        ("Glob", json!({"pattern": "odd[1.txt"}), "odd[1.txt\n"),
        ("Glob", json!({"pattern": "*.go"}), "[Nothing matches.]"),
    ] {
        assert_eq!(answer(&workspace, name, arguments.clone()).await.unwrap(), expected, "{arguments}");
    }
}

#[tokio::test]
async fn each_command_has_a_new_shell_and_its_text_as_written() {
    let fixture = TestWorkspace::new(&[]);
    let workspace = fixture.open("").await;
    let secrets = Redactor::default();
    let mut tools = Tools::new(&workspace, &secrets, true);
    for (command, expected) in [
        ("cd /; a=1; set -e; echo \"it's\" 'a \"b\"' \\\\ # }", "it's a \"b\" \\"),
        ("echo [$a]; false; test $PWD != / && cat <<'END'\n$a 'é'\nEND", "[]\n$a 'é'"),
        ("cat; test /dev/stdin -ef /dev/null && echo none", "none"),
        ("echo $LINENO $#\n\necho $LINENO", "1 0\n3"),
        ("printf 'a\\necho ran\\n' > data; exec < data; read first; echo $first", "a"),
        ("grep -c needle /proc/$$/cmdline || true", "0"),
    ] {
        let outcome = tools.call("Bash", &json!({"command": command})).await;
        assert_eq!(outcome, Outcome::text(expected), "{command}");
    }
    let unclosed = tools.call("Bash", &json!({"command": "echo '; }"})).await;
    assert!(unclosed.is_error && unclosed.text.contains("unexpected EOF"), "{unclosed:?}");
}

#[tokio::test]
async fn failures_name_their_cause() {
    let fixture = TestWorkspace::new(&[("worktree/.git", "gitdir: x"), ("worktree/one", "1")]);
    let workspace = fixture.open("").await;
    bash(&workspace, "mkfifo pipe; ln -s loop loop; ln -s .git alias").await.unwrap();
    for (name, arguments, cause) in [
        ("Read", json!({"path": "one"}), "missing field `file_path`"),
        ("Read", json!({"file_path": "none"}), "does not exist"),
        ("Read", json!({"file_path": "pipe"}), "not a file"),
        ("Read", json!({"file_path": "loop"}), "loop"),
        ("Read", json!({"file_path": "one", "offset": 9}), "ends at line 1"),
        ("Write", json!({"file_path": "alias", "content": ""}), "runner commits"),
        ("Write", json!({"file_path": "sub/.GIT/config", "content": ""}), "runner commits"),
        ("Grep", json!({"pattern": "f("}), "backslash"),
        ("Bash", json!({"command": "a\0"}), "NUL"),
        ("Fetch", json!({}), "no tool"),
    ] {
        let said = answer(&workspace, name, arguments).await.unwrap_err();
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn file_tools_and_commands_share_one_tmp() {
    if sandbox::probe().is_ok_and(KernelSupport::has_namespaces) {
        let fixture = TestWorkspace::new(&[]);
        let workspace = fixture.open("").await;
        answer(&workspace, "Write", json!({"file_path": "/tmp/note", "content": "hi"})).await.unwrap();
        assert_eq!(bash(&workspace, "cat /tmp/note $TMPDIR/note").await.unwrap(), "hihi");
    }
}
