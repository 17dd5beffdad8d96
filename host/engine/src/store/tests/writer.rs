//! On one thread, writes that are joined all queue up before the writer runs, and so share a batch.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::*;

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
