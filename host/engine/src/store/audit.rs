//! The audit log. A change and its entry are one transaction, so neither is there without the other.

use super::sql::sql;
use super::{Store, Tx, Write};
use crate::{AuditEntry, Result, TenantId, access};

/// The detail, or none if the write turned out to change nothing.
type Describe<T> = Box<dyn Fn(&T) -> Option<String> + Send + Sync>;

pub struct Audited<W: Write> {
    write: W,
    actor: String,
    action: String,
    subject: String,
    describe: Describe<W::Output>,
}

impl<W: Write> Audited<W> {
    pub fn new(action: impl ToString, subject: impl ToString, write: W) -> Self {
        Self {
            write,
            actor: access::actor(),
            action: action.to_string(),
            subject: subject.to_string(),
            describe: Box::new(|_| Some(String::new())),
        }
    }

    pub fn detail(self, detail: String) -> Self {
        self.described(move |_| Some(detail.clone()))
    }

    pub fn described(
        self,
        describe: impl Fn(&W::Output) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            describe: Box::new(describe),
            ..self
        }
    }
}

impl<W: Write> Write for Audited<W> {
    type Output = W::Output;

    fn tenant(&self) -> TenantId {
        self.write.tenant()
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<W::Output> {
        let output = self.write.apply(tx).await?;
        if let Some(detail) = (self.describe)(&output) {
            let sql = "INSERT INTO audit VALUES ($1, (SELECT COALESCE(MAX(entry), 0) + 1 FROM audit WHERE tenant = $1), $2, $3, $4, $5, $6)";
            // PostgreSQL's text cannot hold a NUL, and an approver's comment can.
            let [actor, detail] = [&self.actor, &detail].map(|text| text.replace('\0', ""));
            sql!(
                sql,
                self.tenant(),
                tx.now,
                actor,
                self.action,
                self.subject,
                detail
            )
            .on(tx.db())
            .await?;
        }
        Ok(output)
    }

    fn bytes(&self) -> usize {
        self.write.bytes()
    }
}

impl Store {
    /// Newest first.
    pub async fn audit(
        &self,
        tenant: TenantId,
        before: i64,
        limit: u32,
    ) -> Result<Vec<AuditEntry>> {
        let sql = "SELECT entry, done_at, actor, action, subject, detail FROM audit
                   WHERE tenant = $1 AND entry < $2 ORDER BY entry DESC LIMIT $3";
        let rows = sql!(sql, tenant, before, i64::from(limit))
            .all(&self.pool)
            .await?;
        let entry = |(number, at, actor, action, subject, detail)| AuditEntry {
            number,
            at,
            actor,
            action,
            subject,
            detail,
        };
        Ok(rows.into_iter().map(entry).collect())
    }
}
