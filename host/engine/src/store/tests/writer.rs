//! On one thread, writes that are joined all queue up before the writer runs, and so share a batch.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;

use super::*;
use crate::Status;

/// Runs statements, and gives how many times it has been applied.
struct Counted(&'static [&'static str], Arc<AtomicU32>);

impl Write for Counted {
    type Output = u32;

    fn tenant(&self) -> TenantId {
        TenantId::DEFAULT
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<u32> {
        for sql in self.0 {
            tx.db().script(sql).await?;
        }
        Ok(self.1.fetch_add(1, Ordering::Relaxed) + 1)
    }
}

#[tokio::test]
async fn a_stale_commit_does_not_fail_its_batch() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        let other = start(&store, "other").await;
        let outcomes = tokio::join!(
            store.write(Counted(&[], Arc::default())),
            commits(&store, slice(&run, 0, parked())),
            commits(&store, slice(&run, 0, parked())),
            commits(&store, slice(&other, 0, parked())),
        );
        assert_eq!(outcomes.0.unwrap(), 1, "nothing was rolled back");
        assert_eq!([outcomes.1, outcomes.2, outcomes.3], [true, false, true]);
        assert_eq!(numbers(&store, "SELECT version FROM runs").await, [1, 1]);
    }
}

#[tokio::test]
async fn a_write_that_the_database_rejects_fails_alone_and_whole() {
    const ADD_2: &str = "INSERT INTO tenants VALUES (2, 'two', 'UTC', 0)";
    const ADD_3: &str = "INSERT INTO tenants VALUES (3, 'three', 'UTC', 0)";
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        let (before, rejected, after) = tokio::join!(
            store.write(Counted(&[ADD_2], Arc::default())),
            store.write(Counted(&[ADD_3, ADD_3], Arc::default())),
            commits(&store, slice(&run, 0, parked())),
        );
        assert_eq!(before.unwrap(), 2, "it shared the batch");
        assert_eq!(rejected.unwrap_err().code, Code::Unavailable);
        assert!(after);
        let tenants = numbers(&store, "SELECT tenant FROM tenants ORDER BY tenant");
        assert_eq!(tenants.await, [1, 2]);
    }
}

#[tokio::test]
async fn writes_whose_statements_are_merged_each_get_their_own_outcome() {
    for database in Database::both() {
        let (store, _) = database.with_a_run().await;
        let ids = Vec::from_iter((0..100).map(|number| format!("r{number:02}")));
        let runs = join_all(ids.iter().map(|id| start(&store, id))).await;
        let commit = |(number, run): (u64, &RunKey)| {
            let is_stale = number % 3 == 0;
            commits(
                &store,
                slice(run, is_stale.into(), with_pieces([number], 9)),
            )
        };
        let outcomes = join_all((0..).zip(&runs).map(commit)).await;
        assert_eq!(
            outcomes,
            Vec::from_iter((0..100).map(|number| number % 3 != 0))
        );
        let stored =
            "SELECT piece FROM pieces WHERE piece = CAST(substr(run, 2) AS BIGINT) ORDER BY piece";
        assert_eq!(
            numbers(&store, stored).await,
            Vec::from_iter((0..100).filter(|number| number % 3 != 0))
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_slice_sees_a_commit_that_is_not_on_disk() {
    let sqlite = Database::both().next().unwrap();
    let (store, run) = sqlite.with_a_run().await;
    store.syncs().hold(true);
    let mut write = pin!(commits(&store, slice(&run, 0, parked())));
    while ahead_of_disk(store.status(&run)).await.unwrap() != Status::Waiting {
        assert_eq!(write.as_mut().now_or_never(), None);
        tokio::task::yield_now().await;
    }
    let (mut read, mut answer) = (
        pin!(store.status(&run)),
        pin!(store.syncs().answering(store.status(&run))),
    );
    tokio::select! {
        _ = &mut write => panic!("the write was answered"),
        _ = &mut read => panic!("a read gave it away"),
        _ = &mut answer => panic!("an answer gave it away"),
        () = tokio::time::sleep(Duration::from_millis(100)) => store.syncs().hold(false),
    }
    assert!(write.await);
    assert_eq!(
        [read.await.unwrap(), answer.await.unwrap()],
        [Status::Waiting; 2]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_early_answer_has_a_mark_that_waits_for_the_disk() {
    let sqlite = Database::both().next().unwrap();
    let (store, run) = sqlite.with_a_run().await;
    store.syncs().hold(true);
    let commit = Commit {
        is_answered_early: true,
        ..slice(&run, 0, parked())
    };
    let mark = store.commit(commit).await.unwrap().unwrap().mark;
    let mut on_disk = pin!(store.syncs().reach(mark));
    let patience = Duration::from_millis(100);
    assert!(tokio::time::timeout(patience, &mut on_disk).await.is_err());
    store.syncs().hold(false);
    on_disk.await;
}

#[tokio::test]
async fn the_row_that_a_short_park_leaves_ready_is_the_one_that_a_read_gives() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        let (waker, _notes) = crate::node::Waker::of_nobody();
        let (hub, mut compared) = (database.hub.get().unwrap(), 0);
        *hub.waker.lock().unwrap() = Some(waker);
        // The timeline outgrows the row several times, and every third slice's row is out of date.
        for version in 0..30 {
            let row = Arc::new(due(&store, &run).await);
            if version % 3 == 0 {
                signal(&store, &run).await.unwrap();
                let zone = ["Asia/Tokyo", "UTC"][version as usize % 2].parse().unwrap();
                store.write(SetZone(run.tenant, zone)).await.unwrap();
            }
            let mut parked = parked();
            parked.wait = Wait::checkpoint(NOW.get());
            parked.wait.is_checkpoint = version % 2 == 0;
            let mut commit = slice(&run, version, parked);
            commit.journal = vec![commit.next.entry(NOW.get()); version as usize % 5];
            commit.deadline = Some(Time(NOW.get().0 + version));
            commit.seen.row = Some(row);
            assert!(commits(&store, commit).await);
            // On a busy machine it may be too old by now.
            if let Some(ready) = hub.fresh.take(&run) {
                assert_eq!(*ready.due, due(&store, &run).await);
                compared += 1;
            }
        }
        assert!(compared >= 10);
    }
}

#[tokio::test]
async fn a_start_sees_what_an_earlier_write_of_its_batch_did_to_its_workflow() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        let workflow: crate::Name = "workflow".parse().unwrap();
        let start = || store.write(NewRun::new(run.tenant, Start::new(workflow.clone()), ""));
        let pause = store.write(SetState {
            tenant: run.tenant,
            name: workflow.clone(),
            state: crate::WorkflowState::Paused,
        });
        let (before, paused, after) = tokio::join!(biased; start(), pause, start());
        before.and(paused).unwrap();
        assert_eq!(after.unwrap_err().code, Code::WorkflowInactive);
    }
}
