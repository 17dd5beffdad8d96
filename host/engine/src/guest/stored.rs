//! Reads a run's own stored things from a guest's thread, which waits for each.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tokio::runtime::Handle;

use crate::keys::{Keys, Sealed};
use crate::store::{Arrival, Message, Store, ahead_of_disk};
use crate::{Code, Engine, Error, Result, RunKey};

#[derive(Clone)]
pub struct Stored {
    pub run: RunKey,
    store: Store,
    pub keys: Arc<Keys>,
    runtime: Handle,
    /// Messages after this one are left for the next slice, which their arrival causes.
    last_message: i64,
    /// All of its messages, if they came with its row.
    inbox: Option<Vec<Message>>,
    arrivals: HashMap<String, Known>,
    /// The message last read, by its number. A body is read in many small steps.
    message: Option<(i64, Vec<u8>)>,
}

/// What has been read of one topic.
#[derive(Clone, Default)]
struct Known {
    oldest: VecDeque<Arrival>,
    read_to: i64,
    is_all: bool,
}

impl Stored {
    pub fn new(
        engine: &Engine,
        run: RunKey,
        last_message: i64,
        inbox: Option<Vec<Message>>,
    ) -> Self {
        Self {
            run,
            store: engine.store.clone(),
            keys: engine.keys.clone(),
            runtime: Handle::current(),
            last_message,
            inbox,
            arrivals: HashMap::new(),
            message: None,
        }
    }

    pub fn forget(&mut self) {
        (self.inbox, self.arrivals, self.message) = (None, HashMap::new(), None);
    }

    pub fn seal(&self, what: Sealed<'_>, plain: &[u8]) -> Vec<u8> {
        self.keys.seal(&self.run, what, plain)
    }

    pub fn open(&self, what: Sealed<'_>, sealed: &[u8]) -> Result<Vec<u8>> {
        self.keys.open(&self.run, what, sealed)
    }

    pub fn read<'a, T, F: Future<Output = Result<T>>>(
        &'a self,
        read: impl FnOnce(&'a Store, &'a RunKey) -> F,
    ) -> Result<T> {
        self.runtime
            .block_on(ahead_of_disk(read(&self.store, &self.run)))
    }

    pub fn piece(&self, id: u64) -> Result<Vec<u8>> {
        let sealed = self.read(|store, run| store.piece(run, id))?;
        self.open(
            Sealed::Piece(id),
            &sealed.ok_or_else(|| missing("piece of the snapshot"))?,
        )
    }

    /// The message of this topic that has `earlier` others before it, not counting those taken.
    pub fn arrival(&mut self, topic: &str, earlier: usize) -> Result<Option<Arrival>> {
        if self.last_message == 0 {
            return Ok(None);
        }
        let known = self.arrivals.entry(topic.to_owned()).or_default();
        if known.oldest.len() <= earlier && !known.is_all {
            let wanted = earlier + 2;
            let mut more = match &self.inbox {
                Some(inbox) => (inbox.iter())
                    .filter(|it| it.topic == topic && it.message > known.read_to)
                    .map(|it| Arrival {
                        message: it.message,
                        arrived_at: it.arrived_at,
                    })
                    .collect(),
                None => {
                    let read = self.store.arrivals(&self.run, topic, known.read_to, wanted);
                    self.runtime.block_on(ahead_of_disk(read))?
                }
            };
            more.retain(|arrival| arrival.message <= self.last_message);
            known.is_all = more.len() < wanted;
            known.read_to = more.last().map_or(known.read_to, |last| last.message);
            known.oldest.extend(more);
        }
        Ok(known.oldest.get(earlier).copied())
    }

    /// Reads a message that [`Self::arrival`] gave, and hides it for the rest of the slice.
    pub fn take(&mut self, topic: &str, number: i64) -> Result<Vec<u8>> {
        if let Some(Known { oldest, .. }) = self.arrivals.get_mut(topic)
            && let Ok(position) = oldest.binary_search_by_key(&number, |arrival| arrival.message)
        {
            oldest.remove(position);
        }
        self.message(topic, number).map(<[u8]>::to_vec)
    }

    pub fn message(&mut self, topic: &str, number: i64) -> Result<&[u8]> {
        if self
            .message
            .as_ref()
            .is_none_or(|(held, _)| *held != number)
        {
            let mut inbox = self.inbox.iter().flatten();
            let sealed = match inbox
                .find(|it| it.message == number)
                .and_then(|it| it.bytes.clone())
            {
                None => self.read(|store, run| store.message(run, topic, number))?,
                small => small,
            };
            let plain = self.open(
                Sealed::Message { topic },
                &sealed.ok_or_else(|| missing("message"))?,
            )?;
            self.message = Some((number, plain));
        }
        Ok(self.message.as_ref().map_or(&[], |(_, plain)| plain))
    }
}

fn missing(what: &str) -> Error {
    Code::DamagedData.error(format!("a stored {what} is missing"))
}
