//! One call of one export, from its start to its result, across any number of parks.

use std::task::{Poll, ready};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use wasmtime::{AsContextMut, Store, UpdateDeadline};

use crate::abi::{self, MAX_FLAT_PARAMS, MAX_FLAT_RESULTS, Reader, Value, Writer};
use crate::guest::{self, Edge, Guest};
use crate::memory::Tracker;
use crate::{Entry, Host, Limits, Program, Trap, stack};

pub struct Instance<T: 'static> {
    /// Declared first, since it must let go of the memories before the pool resets them.
    pub(crate) tracker: Tracker,
    pub(crate) store: Store<Guest<T>>,
    pub(crate) stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stage {
    New,
    /// Start functions run with each instance, never at deploy: they may draw random numbers.
    InStartFunctions,
    InEntry,
    Ended,
}

impl<T: Host> Program<T> {
    /// Takes a slot from the pool. No guest code runs yet.
    pub fn instantiate(&self, host: T, limits: Limits) -> Result<Instance<T>> {
        let guest = Guest::new(host, self.loaded.clone(), limits);
        let mut store = Store::new(self.linked.module().engine(), guest);
        store.limiter(|guest| &mut guest.meter);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            guest::guarded(&mut store, |store| {
                store.data_mut().meter.check_cpu()?;
                store.data_mut().host.check_in()?;
                Ok(UpdateDeadline::Continue(1))
            })
        });
        store.data_mut().instance = Some(self.linked.instantiate(&mut store)?);
        Ok(Instance {
            tracker: Tracker::default(),
            store,
            stage: Stage::New,
        })
    }
}

impl<T: Host> Instance<T> {
    /// Starts the call, or goes on with it, until it returns or parks.
    ///
    /// Pass the same entry each time. `params` is used only when the export is entered.
    pub fn run<P: Value, R: Value>(
        &mut self,
        entry: &Entry<P, R>,
        params: impl FnOnce(&mut T) -> Result<P>,
    ) -> Poll<Result<R, Trap>> {
        let _ticking = self.store.data().program.ticker.run();
        self.store.data_mut().meter.renew_cpu();
        self.store.set_epoch_deadline(1);
        let result = ready!(self.advance(entry, params));
        self.stage = Stage::Ended;
        Poll::Ready(result.map_err(|error| Trap::new(self.store.data_mut(), error)))
    }

    fn advance<P: Value, R: Value>(
        &mut self,
        entry: &Entry<P, R>,
        params: impl FnOnce(&mut T) -> Result<P>,
    ) -> Poll<Result<R>> {
        let program = self.store.data().program.clone();
        let export = &program.layout.exports[entry.position];
        let store = &mut self.store.as_context_mut();
        match (self.stage, program.layout.init) {
            (Stage::Ended, _) => return Poll::Ready(Err(anyhow!("the call has ended"))),
            (Stage::New, Some(init)) => {
                self.stage = Stage::InStartFunctions;
                ready!(stack::enter(store, init, &[]))?;
            }
            (Stage::InStartFunctions, _) => _ = ready!(stack::resume(store, &program))?,
            _ => {}
        }
        let result = if self.stage == Stage::InEntry {
            ready!(stack::resume(store, &program))?
        } else {
            self.stage = Stage::InEntry;
            let params = params(&mut store.data_mut().host)?;
            let arguments = lower_params(&mut Edge::new(store, export), params)?;
            ready!(stack::enter(store, export.index, &arguments))?
        };
        // An `i32` result leaves the rest of its word undefined.
        let narrow = R::LAYOUT.flat > MAX_FLAT_RESULTS || R::LAYOUT.size < 8;
        let result = [if narrow {
            (result as u32).into()
        } else {
            result
        }];
        Poll::Ready(Reader::flat(&mut Edge::new(store, export), &result).all(MAX_FLAT_RESULTS))
    }

    pub fn host(&self) -> &T {
        &self.store.data().host
    }

    pub fn host_mut(&mut self) -> &mut T {
        &mut self.store.data_mut().host
    }

    /// The contents of each memory, in the order in which the component makes them.
    pub fn memories(&mut self) -> Vec<&[u8]> {
        let store = &mut self.store.as_context_mut();
        let indices = 0..store.data().program.layout.memories;
        let memories: Vec<_> = indices.map(|index| guest::memory(store, index)).collect();
        memories
            .iter()
            .map(|memory| memory.data(&self.store))
            .collect()
    }
}

fn lower_params<P: Value>(guest: &mut dyn abi::Guest, params: P) -> Result<[u64; MAX_FLAT_PARAMS]> {
    const {
        assert!(
            P::LAYOUT.flat <= MAX_FLAT_PARAMS,
            "an entry's parameters must be flat"
        )
    };
    let mut arguments = [0; MAX_FLAT_PARAMS];
    params.lower(&mut Writer::flat(guest, &mut arguments))?;
    Ok(arguments)
}
