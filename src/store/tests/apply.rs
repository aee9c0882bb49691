use super::Fixture;
use crate::store::Error;

const ODD_WORK: &str = r#"mv src/a src/moved; mkdir src/a; echo in > src/a/b; rm -r docs; echo file > docs
    ln -s src/moved link; printf '\0\1\377' > binary; echo run > tool; chmod +x tool .gitignore
    for name in 'sp ace' '-dash' '*' 'é"\' ':(top)x' "$(printf 'new\nline')"; do echo x > "./$name"; done"#;
const TREE: &str = "git add -A; git write-tree";

#[tokio::test]
async fn every_kind_of_change_arrives_exactly_and_so_does_the_patch() {
    let fixture = Fixture::new().await;
    let (checkout, store, base) = fixture.open("origin").await;
    let result = fixture.work(&store, &base, ODD_WORK).await;
    let tree = store.tree_of(&result).unwrap();

    checkout.apply(&checkout.lock().await.unwrap(), &store, &base, &result).await.unwrap();
    assert_eq!(fixture.sh("origin", TREE).await, tree.as_str());

    std::fs::write(fixture.path("patch"), store.patch(&base, &result).await.unwrap()).unwrap();
    assert_eq!(
        fixture.sh("", &format!("git clone -q origin other; cd other; git apply ../patch; {TREE}")).await,
        tree.as_str()
    );
}

#[tokio::test]
async fn an_apply_that_was_killed_is_finished_by_the_next() {
    let fixture = Fixture::new().await;
    let (checkout, store, base) = fixture.open("origin").await;
    let result = fixture.work(&store, &base, ODD_WORK).await;
    fixture.sh("origin", "rm -r docs src/a; echo a > src/moved; mkdir -p .nightcrew-apply/new").await;
    for _ in 0..2 {
        checkout.apply(&checkout.lock().await.unwrap(), &store, &base, &result).await.unwrap();
    }
    assert_eq!(fixture.sh("origin", TREE).await, store.tree_of(&result).unwrap().as_str());
}

#[tokio::test]
async fn nothing_of_the_users_is_overwritten_and_nothing_else_changes() {
    for (theirs, ours, path) in [
        ("echo mine > src/a", "echo new > src/a", "src/a"),
        ("echo mine > src/a", "rm src/a", "src/a"),
        ("rm src/a", "echo new > src/a", "src/a"),
        ("git update-index --assume-unchanged src/a; echo mine > src/a", "echo new > src/a", "src/a"),
        ("echo mine > x.log", "rm .gitignore; echo new > x.log", "x.log"),
        ("echo mine > docs/x.log", "rm -r docs; echo new > docs", "docs/x.log"),
        ("ln -s .. out", "mkdir out; echo new > out/file", "out"),
    ] {
        let fixture = Fixture::new().await;
        let (checkout, store, base) = fixture.open("origin").await;
        let result = fixture.work(&store, &base, &format!("touch also; {ours}")).await;
        let look = "find . -name .git -prune -o -type f -exec cksum {} + | sort";
        let before = fixture.sh("origin", &format!("{theirs}; {look}")).await;
        let outcome = checkout.apply(&checkout.lock().await.unwrap(), &store, &base, &result).await;
        assert!(matches!(&outcome, Err(Error::Clash(paths)) if paths == &[path]), "{theirs}: {outcome:?}");
        assert_eq!(fixture.sh("origin", look).await, before);
    }
}

#[tokio::test]
async fn a_deletion_outside_a_sparse_checkout_is_refused() {
    let fixture = Fixture::new().await;
    fixture.sh("origin", "git sparse-checkout set src").await;
    let (checkout, store, base) = fixture.open("origin").await;
    let result = fixture.work(&store, &base, "rm docs/b").await;
    assert!(matches!(
        checkout.apply(&checkout.lock().await.unwrap(), &store, &base, &result).await,
        Err(Error::OutsideSparseCheckout(_))
    ));
}
