//! The runtime's own functions that rewritten code calls.

use anyhow::{Context, Result};
use wasmtime::{AsContextMut, Caller, Func, Linker, Trap};

use crate::guest::{self, Guest, Running};
use crate::layout::{BUILTIN_MODULE, Builtin, SiteTag};
use crate::{Host, stack};

pub fn link<T: Host>(linker: &mut Linker<Guest<T>>) -> Result<()> {
    macro_rules! builtin {
        ($builtin:ident, |$store:ident $(, $arg:ident: $ty:ty)*| $body:expr) => {
            linker.func_wrap(
                BUILTIN_MODULE,
                &Builtin::$builtin.name(),
                |mut caller: Caller<'_, Guest<T>> $(, $arg: $ty)*| {
                    guest::guarded(&mut caller.as_context_mut(), |$store: &mut Running<'_, T>| $body)
                },
            )?;
        };
    }

    builtin!(SaveFrame, |store, tag: u32, function: u32| {
        stack::save_frame(store, function, SiteTag::unpack(tag))
    });
    builtin!(ReferenceId, |store, function: Option<Func>| Ok(u64::from(
        guest::reference_id(store, function)
    )));
    builtin!(HandleNew, |store, resource: u32, table: u32| {
        let guest = store.data_mut();
        guest
            .handles
            .insert(guest.handle_table(table), resource, true)
    });
    builtin!(HandleRep, |store, handle: u32, table: u32| {
        let guest = store.data();
        Ok(guest
            .handles
            .get(guest.handle_table(table), handle)?
            .resource)
    });
    builtin!(HandleDrop, |store, handle: u32, table: u32| {
        let guest = store.data_mut();
        let table = guest.handle_table(table);
        let entry = guest.handles.remove(table, handle)?;
        if entry.owned && table.guest_type.is_none() {
            guest.host.drop_resource(entry.resource)?;
        }
        Ok(if entry.owned {
            i64::from(entry.resource)
        } else {
            -1
        })
    });
    builtin!(TransferOwn, |store, handle: u32, from: u32, to: u32| {
        let guest = store.data_mut();
        let resource = guest.handles.take_owned(guest.handle_table(from), handle)?;
        guest.handles.insert(guest.handle_table(to), resource, true)
    });
    builtin!(TransferBorrow, |store, handle: u32, from: u32, to: u32| {
        let guest = store.data_mut();
        let resource = guest
            .handles
            .get(guest.handle_table(from), handle)?
            .resource;
        match guest.handle_table(to) {
            to if to.defined_by_owner => Ok(resource),
            to => guest.handles.insert(to, resource, false),
        }
    });
    builtin!(EnterCall, |store, _from: u32, _is_async: u32, _to: u32| {
        store.data_mut().handles.enter_call();
        Ok(())
    });
    builtin!(ExitCall, |store| store.data_mut().handles.exit_call());
    builtin!(CheckUtf8, |store, memory: u32, start: u32, length: u32| {
        let bytes = guest::memory(store, memory).data(&*store);
        let bytes = bytes.get(start as usize..start as usize + length as usize);
        let text = bytes.and_then(|bytes| std::str::from_utf8(bytes).ok());
        text.map(drop)
            .context("a component passed a string that is not UTF-8")
    });
    builtin!(Trap, |_store, code: u32| {
        // The number is wasmtime's own, as of the rewrite. It only words the message.
        Err::<(), _>(Trap::from_u8(code as u8).unwrap_or(Trap::UnreachableCodeReached))
            .context("a call between components failed")
    });
    Ok(())
}
