use std::fs;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;

use super::*;

const SAMPLE: &str = "\
diff --git a/query.sql b/query.sql
index 1111111..2222222 100644
--- a/query.sql
+++ b/query.sql
@@ -2,3 +2,4 @@ select
 two
--- a/comment
+++ b/comment
+new
 four
@@ -20,2 +21 @@
-twenty
 last
\\ No newline at end of file
";

#[test]
fn numbers_lines_on_both_sides() {
    let diff = Diff::parse(SAMPLE);
    let lines: Vec<_> = diff.files[0].lines().map(|line| (line.old, line.new, line.text.as_str())).collect();
    assert_eq!(
        lines,
        [
            (Some(2), Some(2), "two"),
            (Some(3), None, "-- a/comment"),
            (None, Some(3), "++ b/comment"),
            (None, Some(4), "new"),
            (Some(4), Some(5), "four"),
            (Some(20), None, "twenty"),
            (Some(21), Some(21), "last"),
        ]
    );
    assert_eq!(diff.files[0].hunks[0].heading, "select");
}

#[test]
fn a_range_is_covered_only_within_one_hunk() {
    let diff = Diff::parse(SAMPLE);
    for (first, last, covered) in
        [(2, 5, true), (21, 21, true), (1, 2, false), (5, 6, false), (5, 21, false), (4, 3, false)]
    {
        assert_eq!(diff.files[0].hunk_covering(first..=last).is_some(), covered, "{first}..={last}");
    }
}

#[test]
fn reads_what_git_prints_for_odd_files() {
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &[u8]| {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    };
    let odd = ["a b/c b/d.txt", "caf\u{e9}.txt", "new\nline", "quo\"te\\", "tab\tand space "];
    git(dir.path(), &["init", "-q"]);
    odd.iter().for_each(|name| write(name, name.as_bytes()));
    write("gone", b"gone\n");
    write("image", b"\0one");
    write("old name", b"one\ntwo\nthree\n");
    git(dir.path(), &["add", "-A"]);
    let base = git(dir.path(), &["write-tree"]);
    odd.iter().for_each(|name| write(name, b"changed\r\n"));
    fs::remove_file(dir.path().join("gone")).unwrap();
    fs::rename(dir.path().join("old name"), dir.path().join("\u{fc}ber")).unwrap();
    write("empty", b"");
    write("image", b"\0two");
    git(dir.path(), &["add", "-A"]);

    for quoting in ["core.quotePath=true", "core.quotePath=false"] {
        let args = ["-c", quoting, "diff", "--cached", "--binary", "-M", base.trim()];
        let diff = Diff::parse(&git(dir.path(), &args));
        assert_eq!(diff.files.len(), 9);
        for name in odd {
            let added: Vec<_> = diff.file(name).unwrap().added().map(|line| &line.text).collect();
            assert_eq!(added, ["changed"], "{name:?}");
        }
        assert_eq!(diff.file("gone").unwrap().change, Change::Deleted);
        assert_eq!(diff.file("empty").unwrap().change, Change::Added);
        assert!(diff.file("image").unwrap().binary);
        assert_eq!(diff.file("\u{fc}ber").unwrap().base_path(), Some("old name"));
        assert_eq!(diff.file("gone").unwrap().map_line(1), None);
    }
}

crate::text::testing::seeded_proptest! {
    /// Every line is unique, so the only right place for a kept line is where its text now is.
    #[test]
    fn a_base_line_maps_to_the_same_text(
        edits in prop::collection::vec((prop::bool::weighted(0.8), prop::bool::weighted(0.15)), 1..60),
        context in 0..4u32,
    ) {
        let old: Vec<String> = (0..edits.len()).map(|n| format!("-- line {n}\n")).collect();
        let mut new = Vec::new();
        for (line, (keep, insert)) in old.iter().zip(edits) {
            new.extend(insert.then(|| format!("++ before {line}")));
            new.extend(keep.then(|| line.clone()));
        }
        let (before, after, name) = (old.concat(), new.concat(), Some(Path::new("f")));
        let mut options = git2::DiffOptions::new();
        options.context_lines(context);
        let mut patch =
            git2::Patch::from_buffers(before.as_bytes(), name, after.as_bytes(), name, Some(&mut options))?;
        let diff = Diff::parse(&String::from_utf8_lossy(&patch.to_buf()?));
        for (number, line) in (1..).zip(&old) {
            let expected = (1..).zip(&new).find(|(_, text)| *text == line).map(|(number, _)| number);
            prop_assert_eq!(diff.file("f").map_or(Some(number), |file| file.map_line(number)), expected);
        }
    }

    #[test]
    fn any_name_and_any_lines_come_back(
        name in r#"([aé "\\\t\n]| b/a){0,6}z"#,
        lines in prop::collection::vec(r"(\+\+ |@@ -1 \+1 @@|diff --git |\\ |.){0,3}", 1..6),
    ) {
        let (after, path) = (lines.join("\n") + "\n", Some(Path::new(&name)));
        let mut patch = git2::Patch::from_buffers(b"", path, after.as_bytes(), path, Some(git2::DiffOptions::new().force_text(true)))?;
        let diff = Diff::parse(&String::from_utf8_lossy(&patch.to_buf()?));
        prop_assert_eq!(diff.files.iter().map(|file| &file.path).collect::<Vec<_>>(), [&name]);
        prop_assert!(diff.files[0].added().map(|line| line.text.as_str()).eq(after.lines()));
    }

    #[test]
    fn any_text_gives_lines_inside_their_hunks(
        text in r#"(diff --git [ab/"\\0-7é ]{0,12}\n|@@ -(0|3|4294967295)(,[0-3])? \+(0|3|4294967294)(,[0-3])? @@\n|[-+ \\é]?.{0,3}\n){0,30}"#,
    ) {
        let diff = Diff::parse(&text);
        for file in &diff.files {
            for number in file.lines().filter_map(|line| line.new) {
                prop_assert!(file.hunk_covering(number..=number).is_some());
            }
            for line in [0, 3, u32::MAX] {
                file.map_line(line);
            }
        }
    }
}

fn git(dir: &Path, args: &[&str]) -> String {
    let output = Command::new("git")
        .current_dir(dir)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .args(args)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
