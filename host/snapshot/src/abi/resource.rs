use std::marker::PhantomData;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Description, Layout, Reader, Value, Writer};

/// A resource that the host defines.
///
/// The runtime numbers handles and knows who holds them. A guest can pass any
/// host handle that it holds for any other, so the host must check the type.
pub trait Resource {
    /// Its name in WIT, without the interface.
    const NAME: &'static str;
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $kind:literal, $lift:ident, $lower:expr) => {
        $(#[$doc])*
        #[derive(Serialize, Deserialize)]
        #[serde(bound = "")]
        pub struct $name<R>(pub u32, PhantomData<fn() -> R>);

        impl<R> $name<R> {
            pub fn new(resource: u32) -> Self {
                Self(resource, PhantomData)
            }
        }

        impl<R: Resource> Value for $name<R> {
            const LAYOUT: Layout = u32::LAYOUT;

            fn describe(out: &mut Description) {
                out.group($kind, |out| out.word(R::NAME));
            }

            fn lift(from: &mut Reader<'_>) -> Result<Self> {
                let handle = u32::lift(from)?;
                from.guest.$lift(handle).map(Self::new)
            }

            fn lower(self, to: &mut Writer<'_>) -> Result<()> {
                let lower: fn(&mut Writer<'_>, u32) -> Result<u32> = $lower;
                lower(to, self.0)?.lower(to)
            }
        }
    };
}

handle! {
    /// The host's number for a resource that changes hands.
    Own, "own", take_handle, |to, resource| to.guest.give_handle(resource)
}

handle! {
    /// The host's number for a resource that the guest keeps.
    Borrow, "borrow", borrow_handle, |_, _| anyhow::bail!("the host cannot lend a resource")
}

impl<R> Clone for Borrow<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Borrow<R> {}
