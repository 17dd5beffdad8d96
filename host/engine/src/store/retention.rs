//! Removes what is old and can no longer matter. Nothing that a live run could read is touched.

use std::time::Duration;

use super::pending::FORGET_UNANSWERED;
use super::sql::{across_tenants, run_sql, sql};
use super::tallies::{self, FoldTallies};
use super::{Digest, Store, Tx, Write};
use crate::{Name, Result, TenantId, Time};

/// Small, so that other writes get their turn.
const BATCH: i64 = 200;
const KEEP_AUDIT: Duration = Duration::from_secs(400 * 24 * 60 * 60);
const KEEP_REPEATS: Duration = Duration::from_secs(24 * 60 * 60);

impl Store {
    /// Removes what has been finished or unused since `before`. Gives the programs that went.
    pub async fn prune(&self, before: Time, now: Time) -> Result<Vec<Digest>> {
        self.prune_runs(before).await?;
        let a_day_ago = now.minus(KEEP_REPEATS);
        let mut programs = Vec::new();
        for tenant in across_tenants!("SELECT tenant FROM tenants")
            .column(&self.pool)
            .await?
        {
            self.prune_events(tenant, before).await?;
            let repeats = "DELETE FROM repeats WHERE tenant = $1 AND hash IN
                           (SELECT hash FROM repeats WHERE tenant = $1 AND first_at < $2 LIMIT $3)";
            let questions = "DELETE FROM questions WHERE tenant = $1 AND question IN
                             (SELECT question FROM questions WHERE tenant = $1 AND run IS NULL AND asked_at < $2 LIMIT $3)";
            for sql in [repeats, questions] {
                while self.write(DeleteSome(sql, tenant, a_day_ago.0)).await? {}
            }
            let audit = "DELETE FROM audit WHERE tenant = $1 AND done_at < $2 AND entry IN
                         (SELECT entry FROM audit WHERE tenant = $1 ORDER BY entry LIMIT $3)";
            while self
                .write(DeleteSome(audit, tenant, now.minus(KEEP_AUDIT).0))
                .await?
            {}
            while self
                .write(DeleteSome(FORGET_UNANSWERED, tenant, now.0))
                .await?
            {}
            while self.write(FoldTallies(tenant, self.pool.dialect())).await? {}
            programs.extend(self.prune_versions(tenant, before).await?);
        }
        Ok(programs)
    }

    /// A child stays for as long as its parent could ask how it ended.
    async fn prune_runs(&self, before: Time) -> Result<()> {
        let sql = "SELECT tenant, run, ended_at FROM runs r WHERE ended_at >= $3 AND ended_at < $1
                       AND NOT EXISTS (SELECT 1 FROM runs p WHERE p.tenant = r.tenant AND p.run = r.parent
                           AND (p.ended_at IS NULL OR p.status = 'failed'))
                       AND NOT EXISTS (SELECT 1 FROM outbox o WHERE o.tenant = r.tenant AND o.run = r.run)
                   ORDER BY ended_at LIMIT $2";
        let mut from = Time(0);
        loop {
            let mut old: Vec<(TenantId, Name, Time)> = across_tenants!(sql, before, BATCH, from)
                .all(self.pool.slow())
                .await?;
            let Some(&(.., last)) = old.last() else {
                return Ok(());
            };
            from = last;
            old.sort_by_key(|(tenant, ..)| *tenant);
            for runs in old.chunk_by(|one, other| one.0 == other.0) {
                let ids = runs.iter().map(|(_, id, _)| id.clone()).collect();
                self.write(DeleteRuns(runs[0].0, ids, before)).await?;
            }
        }
    }

    /// An event stays for as long as a run that started before it could still reach a wait for it.
    async fn prune_events(&self, tenant: TenantId, before: Time) -> Result<()> {
        let oldest = "SELECT published_at FROM events WHERE tenant = $1 ORDER BY event LIMIT 1";
        if sql!(oldest, tenant)
            .value::<Time>(&self.pool)
            .await?
            .is_none_or(|oldest| oldest >= before)
        {
            return Ok(());
        }
        // One statement, so that a run which starts meanwhile sees only later events than these.
        let sql = "SELECT COALESCE(MAX(event), 0) FROM events WHERE tenant = $1 AND published_at < $2 AND event <= COALESCE(
                       (SELECT MIN(first_event) FROM runs WHERE tenant = $1 AND (ended_at IS NULL OR status = 'failed')), event)";
        let up_to = sql!(sql, tenant, before)
            .value(self.pool.slow())
            .await?
            .unwrap_or(0);
        let delete = "DELETE FROM events WHERE tenant = $1 AND event IN
                      (SELECT event FROM events WHERE tenant = $1 AND event <= $2 LIMIT $3)";
        while self.write(DeleteSome(delete, tenant, up_to)).await? {}
        Ok(())
    }

    async fn prune_versions(&self, tenant: TenantId, before: Time) -> Result<Vec<Digest>> {
        let sql = "SELECT program FROM versions WHERE tenant = $1
                       AND program NOT IN (SELECT program FROM workflows WHERE tenant = $1 AND state <> 'deleted')
                       AND program NOT IN (SELECT program FROM runs WHERE tenant = $1)
                   GROUP BY program HAVING MAX(deployed_at) < $2";
        let mut gone = Vec::new();
        for program in sql!(sql, tenant, before).column(self.pool.slow()).await? {
            if self.write(DeleteProgram(tenant, program)).await? {
                gone.push(program);
            }
        }
        Ok(gone)
    }
}

/// A statement of a tenant, a bound and a limit.
struct DeleteSome(&'static str, TenantId, i64);

impl Write for DeleteSome {
    /// Whether there may be more.
    type Output = bool;

    fn tenant(&self) -> TenantId {
        self.1
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<bool> {
        Ok(sql!(self.0, self.1, self.2, BATCH).on(tx.db()).await? == BATCH as u64)
    }
}

struct DeleteRuns(TenantId, Vec<Name>, Time);

impl Write for DeleteRuns {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.0
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        macro_rules! from_each {
            ($($table:literal)*) => { [$(concat!("DELETE FROM ", $table, " WHERE tenant = $1 AND run = $2")),*] };
        }
        for id in &self.1 {
            let run = self.0.run(id.clone());
            let delete = "DELETE FROM runs WHERE tenant = $1 AND run = $2 AND ended_at < $3";
            let delete = run_sql!(delete, run, self.2).on(tx.db());
            // It may have been retried since it was chosen.
            if tallies::around(tx, &run, delete).await? == 0 {
                continue;
            }
            for sql in from_each!("inputs" "labels" "pieces" "inbox" "journal" "questions" "links" "sent_messages")
            {
                run_sql!(sql, run).on(tx.db()).await?;
            }
        }
        Ok(())
    }
}

struct DeleteProgram(TenantId, Digest);

impl Write for DeleteProgram {
    /// False if it has come into use again.
    type Output = bool;

    fn tenant(&self) -> TenantId {
        self.0
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<bool> {
        let sql = "DELETE FROM programs WHERE tenant = $1 AND digest = $2
                       AND NOT EXISTS (SELECT 1 FROM workflows WHERE tenant = $1 AND program = $2 AND state <> 'deleted')
                       AND NOT EXISTS (SELECT 1 FROM runs WHERE tenant = $1 AND program = $2)";
        let unused = sql!(sql, self.0, self.1).on(tx.db()).await? == 1;
        if unused {
            sql!(
                "DELETE FROM versions WHERE tenant = $1 AND program = $2",
                self.0,
                self.1
            )
            .on(tx.db())
            .await?;
        }
        Ok(unused)
    }
}
