//! Each tenant's quotas, and what it uses of them.

use std::sync::Arc;
use std::time::Instant;

use super::sql::{Db, across_tenants, rows, sql};
use super::{Store, Tx, Write, damaged};
use crate::quotas::{Counted, Meter};
use crate::{Code, Json, QuotaChange, Quotas, Result, TenantId, Time, Usage};

/// The pause after a measurement, in times its own length: usually, and when the quota is near.
const PAUSE: (i64, i64) = (1000, 5);
/// What a row takes beside its values of any size.
const ROW_BYTES: usize = 100;

/// Each table that a tenant can fill, and its values of any size.
const MEASURED: [(&str, &[&str]); 19] = [
    ("audit", &["detail"]),
    ("events", &["data"]),
    ("inbox", &["bytes"]),
    ("inputs", &["input"]),
    ("journal", &["bytes"]),
    ("labels", &["value"]),
    ("links", &["kind"]),
    ("listeners", &["matcher"]),
    ("outbox", &["bytes"]),
    ("pieces", &["bytes"]),
    ("polled_records", &["url", "record"]),
    ("programs", &["code", "manifest"]),
    ("questions", &["answer", "reply"]),
    ("repeats", &["answer"]),
    (
        "runs",
        &[
            "snapshot",
            "result",
            "failure",
            "carried",
            "recent",
            "small_input",
        ],
    ),
    ("secrets", &["bytes"]),
    ("sent_messages", &["message_id"]),
    ("variables", &["value"]),
    ("workflows", &["grants"]),
];

rows! {
    struct Account {
        tenant: TenantId,
        quotas: String,
        live_runs: i64,
        stored_bytes: i64,
        written_bytes: i64,
        measured_at: Time,
        measure_micros: i64,
    }
}

impl Account {
    async fn read(db: impl Db<'_>, tenant: TenantId) -> Result<Self> {
        let found = sql!("SELECT * FROM accounts WHERE tenant = $1", tenant)
            .one(db)
            .await?;
        found.ok_or_else(|| Code::NotFound.error("there is no such tenant"))
    }

    fn quotas(&self) -> Result<Quotas> {
        serde_json::from_str(&self.quotas).map_err(damaged)
    }

    fn usage(&self) -> Usage {
        Usage {
            live_runs: self.live_runs,
            stored_bytes: self.stored_bytes,
        }
    }

    fn is_due(&self, refused: bool, now: Time) -> Result<bool> {
        let is_near =
            refused || self.written_bytes * 2 >= self.quotas()?.stored_bytes() - self.stored_bytes;
        let pause = self.measure_micros * if is_near { PAUSE.1 } else { PAUSE.0 };
        Ok(!(0..pause).contains(&(now.0 - self.measured_at.0)))
    }
}

impl Store {
    /// It is loaded at first need. From then on a node keeps it up to date.
    pub(crate) async fn meter(&self, tenant: TenantId) -> Result<Arc<Meter>> {
        let meter = self.meters.of(tenant);
        if !meter.is_loaded() {
            Box::pin(self.account(tenant)).await?;
        }
        Ok(meter)
    }

    /// Brings the tenant's meter up to date too.
    pub async fn account(&self, tenant: TenantId) -> Result<(Quotas, Usage)> {
        let (account, meter) = (
            Account::read(&self.pool, tenant).await?,
            self.meters.of(tenant),
        );
        let (quotas, mut usage) = (account.quotas()?, account.usage());
        meter.load(quotas, usage, Counted::default());
        usage.live_runs = (usage.live_runs + meter.counted().live_runs).max(0);
        Ok((quotas, usage))
    }

    /// As [`Self::write`], for what a tenant may add only while it has room.
    pub async fn grow<W: Write>(&self, write: W) -> Result<W::Output> {
        self.meter(write.tenant())
            .await?
            .admit_bytes(write.bytes())?;
        self.write(write).await
    }

    /// Reads what other nodes have changed, stores what this process has counted, and measures the tenants for whom that is due.
    pub async fn settle_accounts(&self, now: Time) -> Result<()> {
        for account in across_tenants!("SELECT * FROM accounts")
            .all::<Account>(&self.pool)
            .await?
        {
            self.meters.of(account.tenant).load(
                account.quotas()?,
                account.usage(),
                Counted::default(),
            );
        }
        for (tenant, meter) in self.meters.active() {
            let counted = meter.counted();
            let mut settle = Settle {
                tenant,
                counted,
                measured: None,
            };
            if Account::read(&self.pool, tenant)
                .await?
                .is_due(counted.refused, now)?
            {
                let started = Instant::now();
                let usage = self.measure(tenant).await?;
                settle.measured = Some((usage, started.elapsed().as_micros() as i64));
            }
            // Past the meter, or it would never come to rest.
            let account = self.writer.submit(settle).await?;
            meter.load(account.quotas()?, account.usage(), counted);
        }
        Ok(())
    }

    async fn measure(&self, tenant: TenantId) -> Result<Usage> {
        let live = sql!(
            "SELECT COUNT(*) FROM runs WHERE tenant = $1 AND ended_at IS NULL",
            tenant
        );
        let live_runs = live.value(self.pool.slow()).await?.unwrap_or(0);
        let mut stored_bytes = 0;
        for (table, columns) in MEASURED {
            let lengths: Vec<_> = columns
                .iter()
                .map(|column| format!("COALESCE(octet_length({column}), 0)"))
                .collect();
            let sum = format!(
                "SELECT CAST(COALESCE(SUM({ROW_BYTES} + {}), 0) AS BIGINT) FROM {table} WHERE tenant = $1",
                lengths.join(" + ")
            );
            stored_bytes += sql!(sum, tenant)
                .value::<i64>(self.pool.slow())
                .await?
                .unwrap_or(0);
        }
        Ok(Usage {
            live_runs,
            stored_bytes,
        })
    }
}

struct Settle {
    tenant: TenantId,
    counted: Counted,
    /// With the microseconds that it took. It takes the place of all counts so far.
    measured: Option<(Usage, i64)>,
}

impl Write for Settle {
    type Output = Account;

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Account> {
        let update = match self.measured {
            Some((usage, micros)) => sql!(
                "UPDATE accounts SET live_runs = $2, stored_bytes = $3, written_bytes = 0, measured_at = $4, measure_micros = $5
                 WHERE tenant = $1",
                self.tenant, usage.live_runs, usage.stored_bytes, tx.now, micros
            ),
            None => sql!(
                "UPDATE accounts SET live_runs = live_runs + $2, written_bytes = written_bytes + $3 WHERE tenant = $1",
                self.tenant, self.counted.live_runs, self.counted.written_bytes
            ),
        };
        update.on(tx.db()).await?;
        Account::read(tx.db(), self.tenant).await
    }
}

pub struct SetQuotas(pub TenantId, pub QuotaChange);

impl Write for SetQuotas {
    type Output = Quotas;

    fn tenant(&self) -> TenantId {
        self.0
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Quotas> {
        let quotas = Account::read(tx.db(), self.0).await?.quotas()?.with(self.1);
        sql!(
            "UPDATE accounts SET quotas = $2 WHERE tenant = $1",
            self.0,
            Json::of(&quotas)
        )
        .on(tx.db())
        .await?;
        Ok(quotas)
    }
}
