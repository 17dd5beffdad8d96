//! A node's part in a PostgreSQL database that others may serve too: its lease, and the notices between them.
//!
//! Neither decides what is stored. A notice that is lost only delays a run until a sweep, and
//! a node that is wrongly thought dead finds that its commits are refused.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::Shared;
use crate::hub::{Hub, Notice};
use crate::store::Member;
use crate::{Engine, Error, Result};

const RENEW_EVERY: Duration = Duration::from_secs(1);
const LEASE: Duration = Duration::from_secs(5);
/// After the database was away, the others get this long to renew before their leases count.
const SETTLE: Duration = Duration::from_secs(2);
const RECONNECT_AFTER: Duration = Duration::from_millis(200);
const NOTICES_HELD: usize = 65_536;

pub struct Membership {
    member: Member,
    place: i64,
    notices: mpsc::Receiver<Notice>,
}

impl Membership {
    /// `place` is the same for a process and the one that it replaces, which is then known to be dead.
    pub async fn join(engine: &Engine, place: i64) -> Result<Self> {
        let (sender, notices) = mpsc::channel(NOTICES_HELD);
        let member = connect(engine, place, true).await?;
        engine.hub.join(sender);
        Ok(Self {
            member,
            place,
            notices,
        })
    }

    pub async fn keep(mut self, shared: Arc<Shared>) {
        loop {
            let Err(lost) = self.serve(&shared.engine.hub).await else {
                return;
            };
            shared.report(lost);
            self.member = loop {
                match connect(&shared.engine, self.place, false).await {
                    Ok(member) => break member,
                    Err(_) => tokio::time::sleep(RECONNECT_AFTER).await,
                }
            };
        }
    }

    async fn serve(&mut self, hub: &Hub) -> Result<()> {
        let (mut steady_since, mut renewed, mut notices) =
            (Instant::now(), Instant::now(), Vec::new());
        loop {
            let due = tokio::time::Instant::from_std(renewed + RENEW_EVERY);
            let received =
                tokio::time::timeout_at(due, self.notices.recv_many(&mut notices, 1024)).await;
            if received == Ok(0) {
                return Ok(());
            }
            let round = async {
                self.member
                    .tell(&Notice::pack(hub.node, notices.drain(..)))
                    .await?;
                if renewed.elapsed() >= RENEW_EVERY {
                    if renewed.elapsed() > SETTLE {
                        steady_since = Instant::now();
                    }
                    renewed = Instant::now();
                    hub.set_others(
                        self.member
                            .renew(LEASE, steady_since.elapsed() >= SETTLE)
                            .await?,
                    );
                }
                Ok::<(), Error>(())
            };
            tokio::time::timeout(LEASE, round)
                .await
                .map_err(Error::unavailable("reach the database"))??;
        }
    }
}

async fn connect(engine: &Engine, place: i64, is_new: bool) -> Result<Member> {
    let hub = engine.hub.clone();
    let member = engine
        .store
        .listen(hub.node, place, move |payload| hub.heard(payload))
        .await?;
    if is_new {
        member.replace_earlier().await?;
    }
    engine.hub.set_others(member.renew(LEASE, false).await?);
    member
        .tell(&Notice::pack(engine.hub.node, [Notice::Here]))
        .await?;
    Ok(member)
}
