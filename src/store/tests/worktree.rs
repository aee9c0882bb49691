use std::path::Path;

use super::{Fixture, NOTHING};
use crate::store::{Error, Merge, Status, Worktree};

fn is_product(path: &Path, is_folder: bool) -> bool {
    if is_folder { path.ends_with("build") } else { path.extension().is_some_and(|end| end == "pyc") }
}

#[tokio::test]
async fn build_products_are_named_left_out_and_kept_for_the_next_task() {
    let fixture = Fixture::new().await;
    fixture.sh("origin", "mkdir src/build; touch src/build/old").await;
    let (_, store, base) = fixture.open("origin").await;
    let worktree = fixture.worktree(&store, &base).await;
    fixture.sh("worktree", "mkdir -p build/x new; touch build/x/1 build/2 src/c.pyc src/build/new new/file run.log; echo b >> src/a").await;

    let captured = worktree.capture(&is_product, &[], None).await.unwrap();
    assert_eq!(captured.left_out, ["build/", "src/c.pyc"]);
    let paths: Vec<_> =
        store.changes(&base, &captured.tree).await.unwrap().into_iter().map(|change| change.path).collect();
    assert_eq!(paths, ["new/file", "src/a", "src/build/new"]);
    assert_eq!(fixture.sh("worktree", "git diff --name-only").await, "src/a");

    let untracked = "git diff --exit-code; git ls-files --others --directory | xargs";
    worktree.reset(&base, &is_product).await.unwrap();
    assert_eq!(fixture.sh("worktree", untracked).await, "build/ run.log src/c.pyc");
}

#[tokio::test]
async fn half_done_work_is_restored_uncommitted_after_a_crash() {
    let fixture = Fixture::new().await;
    let (_, store, base) = fixture.open("origin").await;
    let snapshot = fixture.work(&store, &base, "echo b >> src/a; rm docs/b; echo new > new").await;
    fixture.sh("", "rm -r worktree/src worktree/.git; touch worktree/stray; for w in origin.store/worktrees/*; do touch $w/index.lock; done").await;

    store.clear_locks().unwrap();
    let worktree = Worktree::open(&store, &fixture.path("worktree")).unwrap();
    worktree.reset(&base, NOTHING).await.unwrap();
    worktree.restore(&base, &snapshot).await.unwrap();
    assert_eq!(fixture.sh("worktree", "git status --short").await, "D  docs/b\nA  new\n M src/a");
    assert_eq!(worktree.capture(NOTHING, &[], None).await.unwrap().tree, store.tree_of(&snapshot).unwrap());
}

#[tokio::test]
async fn merges_go_forward_join_or_leave_markers() {
    let fixture = Fixture::new().await;
    let (_, store, base) = fixture.open("origin").await;
    let one = fixture.work(&store, &base, "echo one > src/a").await;
    let two = fixture.work(&store, &base, "echo two > src/a").await;
    let moved = fixture.work(&store, &base, "mv src/a src/z; printf '\\0' > blob").await;

    assert_eq!(store.merge(&base, &one, "m").await.unwrap(), Merge::Clean(one.clone()));
    assert_eq!(store.merge(&one, &base, "m").await.unwrap(), Merge::Clean(one.clone()));
    let Merge::Clean(joined) = store.merge(&one, &moved, "m").await.unwrap() else { panic!("a conflict") };
    assert_eq!(store.read(&joined, "src/z").unwrap().unwrap(), b"one\n");
    assert_eq!(store.merge(&one, &two, "m").await.unwrap(), Merge::Conflict(vec!["src/a".into()]));
    let worktree = fixture.worktree(&store, &one).await;
    worktree.begin_merge(&one, &two, None).await.unwrap();
    assert_eq!(fixture.sh("worktree", "cut -c1-3 src/a | xargs").await, "<<< one === two >>>");
    let versions =
        "git status --short; git status | grep -c 'You have unmerged'; git show :1:src/a :2:src/a :3:src/a";
    assert_eq!(fixture.sh("worktree", versions).await, "UU src/a\n1\na\none\ntwo");
    fixture.sh("worktree", "echo both > src/a").await;
    assert_eq!(
        store.read(&worktree.capture(NOTHING, &[], None).await.unwrap().tree, "src/a").unwrap().unwrap(),
        b"both\n"
    );
    worktree.reset(&two, NOTHING).await.unwrap();
    assert_eq!(
        fixture.sh("worktree", "git status | tail -n +2").await,
        "nothing to commit, working tree clean"
    );

    let changes = store.changes(&base, &moved).await.unwrap();
    assert_eq!(changes[0].size, 1);
    assert_eq!(changes[1].status, Status::Renamed { from: "src/a".into() });
}

#[tokio::test]
async fn a_file_deleted_on_one_side_is_resolved_by_keeping_or_removing_it() {
    let fixture = Fixture::new().await;
    let (_, store, base) = fixture.open("origin").await;
    let edited = fixture.work(&store, &base, "echo more >> src/a").await;
    let deleted = fixture.work(&store, &base, "rm src/a").await;
    for (ours, theirs, status) in [(&edited, &deleted, "UD src/a"), (&deleted, &edited, "DU src/a")] {
        for (resolution, expected) in [("true", &edited), ("rm src/a", &deleted)] {
            let worktree = fixture.worktree(&store, ours).await;
            worktree.begin_merge(ours, theirs, None).await.unwrap();
            assert_eq!(fixture.sh("worktree", &format!("git status --short; {resolution}")).await, status);
            assert_eq!(
                worktree.capture(NOTHING, &[], None).await.unwrap().tree,
                store.tree_of(expected).unwrap()
            );
        }
    }
}

#[tokio::test]
async fn a_conflict_is_resolved_by_whatever_is_on_disk() {
    let fixture = Fixture::new().await;
    let (_, store, base) = fixture.open("origin").await;
    for (one, two, resolution, alone) in [
        ("mv src/a one", "mv src/a two", "mkdir -p src; mv one src/a; rm two", "true"),
        (
            "echo 1 > src/a",
            "echo 2 > src/a",
            "rm src/a; mkdir src/a; touch src/a/b",
            "rm src/a; mkdir src/a; touch src/a/b",
        ),
    ] {
        let (ours, theirs) = (fixture.work(&store, &base, one).await, fixture.work(&store, &base, two).await);
        let expected = store.tree_of(&fixture.work(&store, &base, alone).await).unwrap();
        let worktree = fixture.worktree(&store, &ours).await;
        worktree.begin_merge(&ours, &theirs, None).await.unwrap();
        fixture.sh("worktree", resolution).await;
        assert_eq!(worktree.capture(NOTHING, &[], None).await.unwrap().tree, expected, "{resolution}");
    }
}

#[tokio::test]
async fn a_file_that_was_written_or_moved_is_work_wherever_it_lies() {
    let fixture = Fixture::new().await;
    let (_, store, base) = fixture.open("origin").await;
    let worktree = fixture.worktree(&store, &base).await;
    fixture
        .sh("worktree", "mkdir -p build/other; mv src/a build/; echo x | tee build/other/a build/written")
        .await;

    let captured = worktree.capture(&is_product, &["build/written".into()], None).await.unwrap();
    let changes = store.changes(&base, &captured.tree).await.unwrap();
    assert_eq!(Vec::from_iter(changes.into_iter().map(|change| change.path)), ["build/a", "build/written"]);
    assert_eq!(captured.left_out, ["build/"]);
}

#[tokio::test]
async fn nothing_in_a_worktree_makes_our_git_run_code() {
    let fixture = Fixture::new().await;
    let (_, store, base) = fixture.open("origin").await;
    let worktree = fixture.worktree(&store, &base).await;
    let rig = "rig() { git init -q $1; (cd $1; echo x > f; git add f; git commit -qm x; echo y > f; echo '* filter=x' > .gitattributes
                 git config core.fsmonitor 'touch ~/ran'; git config filter.x.clean 'touch ~/ran'); }
               rm .git; rig nested; rig docs; rig .";
    fixture.sh("worktree", rig).await;
    assert_eq!(worktree.capture(NOTHING, &[], None).await.unwrap().left_out, ["nested/"]);
    worktree.reset(&base, NOTHING).await.unwrap();
    fixture.sh("worktree", "test ! -e ~/ran -a ! -e nested -a -f .git").await;
}

#[tokio::test]
async fn submodules_are_filled_and_may_not_be_edited() {
    let fixture = Fixture::new().await;
    let setup = "git config --global protocol.file.allow always; git clone -q origin inner; git clone -q origin outer
                 git -C outer submodule add -q ../inner deep; git -C outer commit -qm deep
                 cd origin; git submodule add -q ../outer lib/sub; git commit -qm sub; git submodule update -q --init --recursive";
    fixture.sh("", setup).await;
    let (_, store, base) = fixture.open("origin").await;
    for edit in ["echo x >> lib/sub/src/a", "touch lib/sub/deep/new", "rm -r lib/sub"] {
        let worktree = fixture.worktree(&store, &base).await;
        assert_eq!(
            fixture
                .sh("worktree", "touch lib/sub/x.log lib/sub/x.pyc; cat lib/sub/src/a lib/sub/deep/src/a")
                .await,
            "a\na"
        );
        assert_eq!(
            worktree.capture(&is_product, &[], None).await.unwrap().tree,
            store.tree_of(&base).unwrap()
        );
        fixture.sh("worktree", edit).await;
        assert!(
            matches!(worktree.capture(&is_product, &[], None).await, Err(Error::SubmoduleEdited(_))),
            "{edit}"
        );
    }

    let worktree = fixture.worktree(&store, &base).await;
    fixture
        .sh("worktree", "mkdir gen kept; echo '*' > gen/.gitignore; touch gen/a kept/a lib/sub/x.log")
        .await;
    worktree.check_out_clean(&base, |path| path.starts_with("kept")).await.unwrap();
    assert_eq!(
        fixture.sh("worktree", "echo * lib/sub/*").await,
        "docs kept lib src lib/sub/deep lib/sub/docs lib/sub/src"
    );
}
