//! A write of any kind, from its submission to its answer.

use std::pin::Pin;

use tokio::sync::oneshot;

use super::refusable;
use super::write::{Noted, Tx, Write};
use crate::{Name, Result, TenantId};

type Applying<'a> = Pin<Box<dyn Future<Output = Result<Noted>> + Send + 'a>>;
pub(super) type Batch = Vec<Box<dyn Queued>>;

pub(super) trait Queued: Send {
    fn bytes(&self) -> usize;
    fn reach(&self) -> (TenantId, Option<&Name>);
    fn apply<'a>(&'a mut self, tx: Tx<'a>) -> Applying<'a>;
    fn is_postponed(&self) -> bool;
    fn is_answered_early(&self) -> bool;
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Job<W: Write> {
    write: W,
    wants_tenant: bool,
    output: Option<Result<W::Output>>,
    reply: oneshot::Sender<Result<W::Output>>,
}

pub(super) fn new<W: Write>(write: W) -> (Box<dyn Queued>, oneshot::Receiver<Result<W::Output>>) {
    let (reply, answer) = oneshot::channel();
    let job = Job {
        write,
        wants_tenant: false,
        output: None,
        reply,
    };
    (Box::new(job), answer)
}

impl<W: Write> Queued for Job<W> {
    fn bytes(&self) -> usize {
        self.write.bytes()
    }

    fn reach(&self) -> (TenantId, Option<&Name>) {
        (
            self.write.tenant(),
            self.write.only_run().filter(|_| !self.wants_tenant),
        )
    }

    fn apply<'a>(&'a mut self, mut tx: Tx<'a>) -> Applying<'a> {
        Box::pin(async move {
            let output = refusable(self.write.apply(&mut tx).await)?;
            self.output = Some(output).filter(|_| !tx.wants_tenant);
            self.wants_tenant |= tx.wants_tenant;
            Ok(tx.noted)
        })
    }

    fn is_postponed(&self) -> bool {
        self.output.is_none()
    }

    fn is_answered_early(&self) -> bool {
        self.write.is_answered_early()
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let Self { reply, output, .. } = *self;
        _ = reply.send(committed.and_then(|()| output.expect("applied before the commit")));
    }
}
