use super::*;
use crate::{Scope, limits};

const LATER: Time = Time(5_000);

#[tokio::test]
async fn f1_a_message_that_arrives_during_a_slice_wakes_the_run() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        let seen_message = due(&store, &run).await.last_message;
        signal(&store, &run).await.unwrap();
        NOW.set(LATER);
        let unaware = Commit {
            seen: seen(0, seen_message),
            ..slice(&run, 0, parked())
        };
        assert!(commits(&store, unaware).await);
        let wakes = store
            .next_wakes(run.tenant, &Scope::All, NodeId::NONE, Time::MAX, 10)
            .await
            .unwrap();
        assert_eq!(wakes, [(LATER, run.id.clone())]);

        let aware = Commit {
            seen: seen(1, 1),
            ..slice(&run, 1, parked())
        };
        assert!(commits(&store, aware).await);
        assert_eq!(due(&store, &run).await.wake_at, None);
    }
}

#[tokio::test]
async fn f1_a_message_that_races_a_commit_from_another_process_is_never_missed() {
    for database in Database::both() {
        let (node, run) = database.with_a_run().await;
        let sender = database.open().await.unwrap();
        for version in 0..50 {
            let commit = Commit {
                seen: seen(version, version),
                ..slice(&run, version, parked())
            };
            let (committed, sent) = tokio::join!(commits(&node, commit), signal(&sender, &run));
            assert!(committed && sent.is_ok());
            assert_eq!(due(&node, &run).await.wake_at, Some(START));
        }
    }
}

#[tokio::test]
async fn a_run_refuses_signals_past_its_limit_until_it_takes_one() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        let nearly_full = sql::across_tenants!(
            "UPDATE runs SET pending_signals = $1",
            limits::PENDING_SIGNALS - 1
        );
        nearly_full.on(&store.pool).await.unwrap();
        signal(&store, &run).await.unwrap();
        assert_eq!(signal(&store, &run).await.unwrap_err().code, Code::TooLarge);
        let takes = Commit {
            taken: vec![(TOPIC.into(), 1)],
            ..slice(&run, 0, parked())
        };
        assert!(commits(&store, takes).await);
        signal(&store, &run).await.unwrap();
        assert_eq!(messages(&store).await, [2]);
    }
}

#[tokio::test]
async fn an_answer_is_delivered_once_and_only_if_it_is_still_wanted() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        let sends = Commit {
            requests: ["wanted", "abandoned"]
                .map(|topic| (topic.into(), vec![1]))
                .into(),
            abandoned: vec!["abandoned".into()],
            ..slice(&run, 0, parked())
        };
        assert!(commits(&store, sends).await);
        let unanswered = store.unanswered(&Scope::All, NodeId::NONE).await.unwrap();
        let topics = unanswered.iter().map(|outgoing| &outgoing.topic);
        assert_eq!(Vec::from_iter(topics), ["wanted", "abandoned"]);
        for to in unanswered.iter().chain(&unanswered) {
            let answer = Settle {
                of: to.clone(),
                outcome: Outcome::Response([b"response".into()].into()),
                note: String::new(),
            };
            store.write(answer).await.unwrap();
        }
        assert_eq!(messages(&store).await, [1]);
        assert!(store.message(&run, "wanted", 1).await.unwrap().is_some());
        assert!(
            store
                .unanswered(&Scope::All, NodeId::NONE)
                .await
                .unwrap()
                .is_empty()
        );
    }
}
