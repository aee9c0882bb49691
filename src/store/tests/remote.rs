use super::Fixture;
use crate::store::{Error, Push};

#[tokio::test]
async fn a_push_keeps_to_its_lease_and_a_refusal_has_the_remotes_words() {
    let fixture = Fixture::new().await;
    fixture.sh("", "git clone -q --depth 1 file://$PWD/origin work").await;
    let (checkout, store, base) = fixture.open("work").await;
    let (remote, name) = (checkout.remote().unwrap(), "refs/heads/topic");
    let one = fixture.work(&store, &base, "touch one").await;
    let two = fixture.work(&store, &base, "touch two").await;

    assert_eq!(store.fetch(&remote, name).await.unwrap(), None);
    for (commit, lease, expected) in [
        (&one, None, Push::Done),
        (&two, None, Push::LeaseLost),
        (&two, Some(&base), Push::LeaseLost),
        (&two, Some(&one), Push::Done),
    ] {
        assert_eq!(store.push(&remote, name, Some(commit), lease).await.unwrap(), expected);
    }
    assert_eq!(store.fetch(&remote, name).await.unwrap(), Some(two.clone()));
    assert!(store.is_all_ours(&base, &two).await.unwrap());

    fixture.sh("origin/.git", "mkdir -p hooks; printf '#!/bin/sh\\necho protected; false' > hooks/pre-receive; chmod +x hooks/pre-receive").await;
    let refused = store.push(&remote, name, Some(&one), Some(&two)).await;
    assert!(matches!(&refused, Err(Error::Refused(words)) if words.contains("protected")), "{refused:?}");
}

#[tokio::test]
async fn a_shallow_history_is_deepened_to_the_true_merge_base() {
    let fixture = Fixture::new().await;
    let history = "git checkout -qb topic; git commit -qm topic --allow-empty; git checkout -q main
                   for n in $(seq 60); do git commit -qm $n --allow-empty; done
                   git clone -q --depth 1 file://$PWD ../work; git merge-base main topic";
    let expected = fixture.sh("origin", history).await;
    let (checkout, store, main) = fixture.open("work").await;
    let remote = checkout.remote().unwrap();
    let topic = store.fetch(&remote, "refs/heads/topic").await.unwrap().unwrap();
    assert_eq!(store.true_merge_base(&remote, &main, &topic).await.unwrap().as_str(), expected);
    assert!(!store.is_all_ours(&main, &topic).await.unwrap());
}
