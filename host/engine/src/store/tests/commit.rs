use super::*;
use crate::{Entry, Scope, Stream};

const MIB: usize = 1 << 20;

#[tokio::test]
async fn of_two_slices_from_one_version_the_second_changes_nothing() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        signal(&store, &run).await.unwrap();
        assert!(commits(&store, slice(&run, 0, with_pieces([1], 1))).await);
        let stale = Commit {
            journal: vec![Entry {
                at: START,
                stream: Stream::Output,
                bytes: b"twice".into(),
            }],
            taken: vec![(TOPIC.into(), 1)],
            requests: vec![("response:0.1".into(), b"request".into())],
            next: Next::Parked(Parked {
                snapshot: b"stale".into(),
                removed: vec![1],
                ..with_pieces([2], 1)
            }),
            ..slice(&run, 0, parked())
        };
        assert!(!commits(&store, stale).await);
        assert!(!commits(&store, slice(&run, 0, with_pieces(3..9, MIB))).await);

        let due = due(&store, &run).await;
        assert_eq!((due.version, due.snapshot), (1, Some(b"saved".into())));
        assert_eq!([pieces(&store).await, messages(&store).await], [[1], [1]]);
        assert!(store.journal(&run, 1, i64::MAX).await.unwrap().is_empty());
        assert!(
            store
                .unanswered(&Scope::All, NodeId::NONE)
                .await
                .unwrap()
                .is_empty()
        );
    }
}

#[tokio::test]
async fn of_two_nodes_that_commit_at_once_one_wins_and_only_its_pieces_stay() {
    for database in Database::both() {
        let (one, run) = database.with_a_run().await;
        let other = database.open().await.unwrap();
        let won = tokio::join!(
            commits(&one, slice(&run, 0, with_pieces(0..6, MIB))),
            commits(&other, slice(&run, 0, with_pieces(10..16, MIB))),
        );
        assert_ne!(won.0, won.1);
        let winners = if won.0 { 0..6 } else { 10..16 };
        assert_eq!(pieces(&one).await, Vec::from_iter(winners));
    }
}

/// Stages pieces, and then has its commit rejected, for a request's topic that is given twice.
async fn die_after_staging(store: &Store, run: &RunKey, version: i64) {
    let doomed = Commit {
        requests: vec![("topic".into(), Vec::new()); 2],
        ..slice(run, version, with_pieces(100..106, MIB))
    };
    store.commit(doomed).await.unwrap_err();
    assert!(pieces(store).await.contains(&105));
    assert_eq!(due(store, run).await.version, version);
}

#[tokio::test]
async fn what_a_dead_attempt_staged_is_dropped_however_the_next_one_ends() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        die_after_staging(&store, &run, 0).await;
        assert!(commits(&store, slice(&run, 0, with_pieces(0..5, MIB))).await);
        assert_eq!(pieces(&store).await, [0, 1, 2, 3, 4]);
        assert!(store.piece(&run, 4).await.unwrap() == Some(vec![4; MIB]));

        die_after_staging(&store, &run, 1).await;
        assert!(commits(&store, slice(&run, 1, with_pieces([5], 1))).await);
        assert_eq!(pieces(&store).await, [0, 1, 2, 3, 4, 5]);

        die_after_staging(&store, &run, 2).await;
        let fails = Commit {
            next: Next::failed(Code::Trap.error("it crashed")),
            ..slice(&run, 2, parked())
        };
        assert!(commits(&store, fails).await);
        assert_eq!(pieces(&store).await, [0, 1, 2, 3, 4, 5]);
        assert_eq!(due(&store, &run).await.snapshot, Some(b"saved".into()));
    }
}

#[tokio::test]
async fn a_run_that_succeeds_keeps_no_state_and_takes_no_signal() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        assert!(commits(&store, slice(&run, 0, with_pieces([1], 1))).await);
        signal(&store, &run).await.unwrap();
        let succeeds = Commit {
            next: Next::succeeded(None),
            ..slice(&run, 1, parked())
        };
        assert!(commits(&store, succeeds).await);

        let refusal = signal(&store, &run).await.unwrap_err();
        assert_eq!(refusal.code, Code::RunEnded);
        let due = due(&store, &run).await;
        assert_eq!((due.snapshot, due.wake_at), (None, None));
        assert!(pieces(&store).await.is_empty() && messages(&store).await.is_empty());
    }
}

#[tokio::test]
async fn a_handover_replaces_an_input_of_either_size_with_one_of_either() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        for (version, letters) in (0..).zip([198, 199, 5000, 3, 7]) {
            let input = Json::of(&"x".repeat(letters));
            let next = Next::HandedOver {
                program: [1; 32],
                input: input.clone(),
                carried: Vec::new(),
            };
            assert!(
                commits(
                    &store,
                    Commit {
                        next,
                        ..slice(&run, version, parked())
                    }
                )
                .await
            );
            let shown = store.run(&run).await.unwrap().unwrap().input.unwrap();
            assert_eq!(shown.as_str(), input.as_str());
            assert_eq!(store.input(&run).await.unwrap().unwrap(), input.as_str());
            let rows = numbers(&store, "SELECT COUNT(*) FROM inputs").await;
            assert_eq!(rows, [i64::from(letters > 198)]);
        }
    }
}
