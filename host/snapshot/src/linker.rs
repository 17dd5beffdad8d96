//! The host's functions, by interface and name.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Poll, ready};

use anyhow::{Result, anyhow};

use crate::Refusal;
use crate::abi::{self, MAX_FLAT_PARAMS, MAX_FLAT_RESULTS, Reader, Value, Writer};
use crate::layout::Function;

/// The state that host functions act on. Saving it is the host's own job.
pub trait Host: Send + 'static {
    /// The guest has dropped a resource that it owned.
    fn drop_resource(&mut self, resource: u32) -> Result<()>;

    /// Called every few milliseconds while the guest computes. An error stops it.
    fn check_in(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A guest in a call to the host.
pub(crate) trait Caller<T>: abi::Guest {
    fn host(&mut self) -> &mut T;
}

/// From core arguments to the core result, if there is one.
type Call<T> = dyn Fn(&mut dyn Caller<T>, &[u64]) -> Poll<Result<u64>> + Send + Sync;

pub(crate) struct HostFunction<T> {
    /// None matches any.
    signature: Option<String>,
    pub may_park: bool,
    pub call: Box<Call<T>>,
}

pub struct Linker<T> {
    interfaces: HashMap<String, Interface<T>>,
}

pub struct Interface<T> {
    functions: HashMap<&'static str, Arc<HostFunction<T>>>,
    otherwise: Option<Arc<HostFunction<T>>>,
}

impl<T> Default for Linker<T> {
    fn default() -> Self {
        Self {
            interfaces: HashMap::new(),
        }
    }
}

impl<T: Host> Linker<T> {
    /// `wasi:io/poll@0.2` serves every 0.2.x, and `a:b/c@1` every 1.x.y.
    pub fn interface(&mut self, name: &str) -> &mut Interface<T> {
        self.interfaces
            .entry(name.to_owned())
            .or_insert_with(|| Interface {
                functions: HashMap::new(),
                otherwise: None,
            })
    }

    pub(crate) fn provides(&self, interface: &str) -> bool {
        self.interfaces.contains_key(interface)
    }

    pub(crate) fn find(&self, import: &Function) -> Result<&Arc<HostFunction<T>>, Refusal> {
        let function = (self.interfaces.get(&import.interface))
            .and_then(|i| {
                i.functions
                    .get(import.name.as_str())
                    .or(i.otherwise.as_ref())
            })
            .ok_or_else(|| Refusal::UnknownImport(import.full_name()))?;
        match &function.signature {
            Some(provided) if *provided != import.signature => Err(Refusal::ImportType {
                name: import.full_name(),
                found: import.signature.clone(),
                provided: provided.clone(),
            }),
            _ => Ok(function),
        }
    }
}

impl<T: Host> Interface<T> {
    /// Adds a function that answers at once. An error traps the guest.
    pub fn func<P: Value, R: Value>(
        &mut self,
        name: &'static str,
        function: impl HostFn<T, P, Result<R>>,
    ) -> &mut Self {
        self.add(name, false, move |host, params| {
            Poll::Ready(function.call(host, params))
        })
    }

    /// Adds a function that parks the guest by giving `Pending`. When the guest is
    /// resumed it is called again with the same arguments, so it can own no handle.
    pub fn parking<P: Value, R: Value>(
        &mut self,
        name: &'static str,
        function: impl HostFn<T, P, Poll<Result<R>>>,
    ) -> &mut Self {
        let params = abi::signature::<P, ()>();
        assert!(
            !params.contains("own("),
            "{name} may park, and so cannot take a handle"
        );
        self.add(name, true, move |host, params| function.call(host, params))
    }

    /// Links the rest of the interface to a trap: for methods of resources that the host never gives out.
    pub fn trap_otherwise(&mut self, why: &'static str) -> &mut Self {
        self.otherwise = Some(Arc::new(HostFunction {
            signature: None,
            may_park: false,
            call: Box::new(move |_, _| Poll::Ready(Err(anyhow!(why)))),
        }));
        self
    }

    fn add<P: Value, R: Value>(
        &mut self,
        name: &'static str,
        may_park: bool,
        function: impl Fn(&mut T, P) -> Poll<Result<R>> + Send + Sync + 'static,
    ) -> &mut Self {
        let call = move |caller: &mut dyn Caller<T>, arguments: &[u64]| {
            let params = Reader::flat(caller, arguments).all(MAX_FLAT_PARAMS)?;
            let result = ready!(function(caller.host(), params))?;
            let mut flat = [0];
            let mut to = Writer::flat(caller, &mut flat);
            match arguments.last() {
                Some(&pointer) if R::LAYOUT.flat > MAX_FLAT_RESULTS => {
                    to.in_memory(pointer as u32, R::LAYOUT, 1, |to| result.lower(to))?;
                }
                _ => result.lower(&mut to)?,
            }
            Poll::Ready(Ok(flat[0]))
        };
        let function = HostFunction {
            signature: Some(abi::signature::<P, R>()),
            may_park,
            call: Box::new(call),
        };
        self.functions.insert(name, Arc::new(function));
        self
    }
}

/// A function of the host's state and then of each parameter.
pub trait HostFn<T, Params, Output>: Send + Sync + 'static {
    fn call(&self, host: &mut T, params: Params) -> Output;
}

macro_rules! host_fns {
    ($(($($ty:ident $position:tt),*))*) => {$(
        impl<T, $($ty,)* Output, Func> HostFn<T, ($($ty,)*), Output> for Func
        where
            Func: Fn(&mut T, $($ty),*) -> Output + Send + Sync + 'static,
        {
            fn call(&self, host: &mut T, _params: ($($ty,)*)) -> Output {
                self(host, $(_params.$position),*)
            }
        }
    )*};
}

host_fns! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
