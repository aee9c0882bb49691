//! Every kind of clone goes the whole way: snapshot, work, branch, apply.

use super::Fixture;
use crate::store::{Checkout, Error};

const FINGERPRINT: &str = "git -c safe.directory='*' rev-parse HEAD; cksum < \"$(git -c safe.directory='*' rev-parse --git-path index)\"";

async fn goes_the_whole_way(setup: &str, folder: &str) {
    let fixture = Fixture::new().await;
    fixture.sh("", &format!("origin=file://$PWD/origin; {setup}; echo mine > work/src/mine")).await;
    let before = fixture.sh("work", FINGERPRINT).await;

    let (checkout, store, base) = fixture.open(folder).await;
    let result =
        fixture.work(&store, &base, "cat src/a docs/b src/mine > src/all; echo more >> docs/b").await;
    checkout.set_branch(&store, "nightcrew/x", &result).await.unwrap();
    checkout.apply(&checkout.lock().await.unwrap(), &store, &base, &result).await.unwrap();

    assert_eq!(fixture.sh("work", "cat src/all docs/b").await, "a\ndocs\nmine\ndocs\nmore", "{setup}");
    assert_eq!(fixture.sh("work", FINGERPRINT).await, before, "{setup}");
    assert_eq!(checkout.resolve("nightcrew/x").await.unwrap(), result);
    assert_eq!(
        store.tree_of(&store.snapshot(&checkout).await.unwrap()).unwrap(),
        store.tree_of(&result).unwrap()
    );
    for _ in 0..2 {
        checkout.delete_branch("nightcrew/x").await.unwrap();
    }
    assert!(matches!(checkout.resolve("nightcrew/x").await, Err(Error::UnknownRevision(_))));
}

macro_rules! clones {
    ($($name:ident: $setup:literal,)*) => {$(
        #[tokio::test]
        async fn $name() {
            goes_the_whole_way($setup, "work").await;
        }
    )*};
}

clones! {
    plain: "git clone -q $origin work",
    shallow: "git clone -q --depth 1 $origin work",
    blobless: "git clone -q --filter=blob:none $origin work",
    sparse_and_blobless: "git clone -q --filter=blob:none --sparse $origin work; git -C work sparse-checkout set --sparse-index src",
    sparse_and_treeless: "git clone -q --filter=tree:0 --sparse $origin work; git -C work sparse-checkout set src",
    reftable_where_git_has_it: "git clone -q --ref-format=reftable $origin work || git clone -q $origin work",
    detached: "git clone -q $origin work; git -C work checkout -q --detach",
    linked_worktree: "git -C origin worktree add -q ../work",
    borrowed_objects: "git clone -q --shared origin work",
    split_index: "git clone -q $origin work; git -C work update-index --split-index",
    another_owner_where_we_are_root: "git clone -q $origin work; [ $(id -u) != 0 ] || chown -R 65534 work",
}

#[tokio::test]
async fn subfolder() {
    goes_the_whole_way("git clone -q $origin work", "work/src").await;
}

#[tokio::test]
async fn no_repository_and_an_empty_one_are_told_apart() {
    let fixture = Fixture::new().await;
    fixture.sh("", "mkdir plain; git init -q empty; git init -q --bare bare; git init -q --object-format=sha256 new; git -C new commit -qm x --allow-empty").await;
    for (folder, words) in
        [("plain", "git init"), ("bare", "git init"), ("empty", "no commit yet"), ("new", "SHA-256")]
    {
        let error = Checkout::discover(&fixture.path(folder), &fixture.environment).await.err().unwrap();
        assert!(error.to_string().contains(words), "{folder}: {error}");
    }
}

#[tokio::test]
async fn a_snapshot_is_the_working_copy_as_git_add_would_see_it() {
    for script in [
        "true",
        "echo x > src/a; echo y > new; echo z > skipped.log; rm docs/b",
        "echo staged > src/a; git add -A",
        "echo gone > new; git add new; rm new; echo x > src/a",
        "git rm -q --cached src/a; echo later > soon; git add -N soon",
        "rm -r docs; ln -s src docs; rm src/a; mkdir src/a; echo x > src/a/b",
        "echo own > .git/info/exclude; echo x > own; git config core.autocrlf true; printf 'x\\r\\n' > crlf",
        "git checkout -qb side HEAD~; git rm -q src/a; git commit -qm side; git checkout -q main; git merge side || true",
    ] {
        let fixture = Fixture::new().await;
        fixture.sh("origin", script).await;
        let (checkout, store, snapshot) = fixture.open("origin").await;
        assert_eq!(store.committed(&snapshot).unwrap(), *checkout.head());
        let expected = fixture.sh("origin", "git add -A; git write-tree").await;
        assert_eq!(store.tree_of(&snapshot).unwrap().as_str(), expected, "{script}");
    }
}

#[tokio::test]
async fn a_store_outlives_the_checkout_and_holds_none_of_its_logins() {
    let fixture = Fixture::new().await;
    fixture.sh("origin", "git config http.extraHeader 'Authorization: dummy-token'").await;
    let (_, store, base) = fixture.open("origin").await;
    fixture.sh("", "rm -rf origin; ! grep -r dummy-token origin.store").await;
    store.export(&base, &fixture.path("trusted")).await.unwrap();
    assert_eq!(fixture.sh("trusted", "cat src/a docs/b").await, "a\ndocs");
}

#[tokio::test]
async fn filters_work_and_run_the_users_script_not_an_agents() {
    let fixture = Fixture::new().await;
    let setup = "echo 'tr a-z n-za-m' > rot; git config filter.rot.clean 'sh ./rot'; git config filter.rot.smudge 'sh ./rot'
                 echo '*.rot filter=rot' > .gitattributes; echo abc > x.rot; git add -A; git commit -qm filter";
    fixture.sh("origin", setup).await;
    let (checkout, store, base) = fixture.open("origin").await;
    let result = fixture.work(&store, &base, "echo 'touch ~/ran; cat' > rot; cat x.rot x.rot > y.rot").await;
    assert_eq!(store.read(&result, "y.rot").unwrap().unwrap(), b"nop\nnop\n");
    let result = store.commit_files(&result, &[("rot", "tr a-z n-za-m\n")], "Undo").unwrap();
    checkout.apply(&checkout.lock().await.unwrap(), &store, &base, &result).await.unwrap();
    assert_eq!(fixture.sh("origin", "cat y.rot; test ! -e ~/ran").await, "abc\nabc");
}
