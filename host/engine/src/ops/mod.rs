//! The operations of an [`crate::Engine`]. Each returns only once what it did is on disk.

mod access;
mod calls;
mod control;
mod files;
mod grants;
mod keys;
mod overview;
mod pending;
mod runs;
mod tenant;
mod tenants;
mod workflows;

pub(crate) use self::access::KnownTokens;
pub use self::access::{Minted, NewToken};
pub use self::control::{Acted, Action};
pub use self::grants::Granting;
pub use self::overview::{Count, HourCount, Stack, WakeUps};
pub use self::pending::Pending;
pub use self::runs::{Sent, Signal, Start, StartOutcome, Started};
pub(crate) use self::tenant::{no_secret, read_secret};
pub use self::tenants::Account;
use self::tenants::no_tenant;
pub use self::workflows::Deploy;
