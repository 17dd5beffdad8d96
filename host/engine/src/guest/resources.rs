//! The host's resources, by number.
//!
//! One that another refers to lives until both are dropped. WASI lets a host trap when a
//! parent goes before its child, but garbage-collected guests drop them in any order.

use anyhow::{Context, Result};
use hibernal_snapshot::abi::{self, Borrow, Own};
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::scratch::NodeId;
use super::wasi::filesystem::{Descriptor, Listing};
use super::wasi::http::{
    Fields, FutureResponse, FutureTrailers, IncomingBody, IncomingResponse, OutgoingBody,
    OutgoingRequest, RequestContent, Timeouts,
};
use super::wasi::poll::Pollable;
use super::wasi::sockets::Network;
use super::wasi::streams::{InputStream, IoError, OutputStream};
use super::workflow::{
    CallbackOptions, ChildOptions, Draft, EventOptions, PageOptions, SnoozeOptions,
};
use crate::{Code, limits};

pub trait Kept: abi::Resource + Into<Resource> {
    fn within(resource: &Resource) -> Option<&Self>;
    fn within_mut(resource: &mut Resource) -> Option<&mut Self>;
}

macro_rules! resources {
    ($($ty:ident $name:literal,)*) => {
        /// A stored format: add to the end only.
        #[derive(Serialize, Deserialize)]
        pub enum Resource { $($ty($ty),)* }

        $(impl abi::Resource for $ty {
            const NAME: &str = $name;
        }

        impl From<$ty> for Resource {
            fn from(resource: $ty) -> Self {
                Self::$ty(resource)
            }
        }

        impl Kept for $ty {
            fn within(resource: &Resource) -> Option<&Self> {
                if let Resource::$ty(it) = resource { Some(it) } else { None }
            }

            fn within_mut(resource: &mut Resource) -> Option<&mut Self> {
                if let Resource::$ty(it) = resource { Some(it) } else { None }
            }
        })*
    };
}

resources! {
    Condition "condition",
    SnoozeOptions "options",
    Pollable "pollable",
    InputStream "input-stream",
    OutputStream "output-stream",
    IoError "error",
    Descriptor "descriptor",
    Listing "directory-entry-stream",
    Network "network",
    Fields "fields",
    OutgoingRequest "outgoing-request",
    OutgoingBody "outgoing-body",
    RequestContent "",
    Timeouts "request-options",
    FutureResponse "future-incoming-response",
    IncomingResponse "incoming-response",
    IncomingBody "incoming-body",
    FutureTrailers "future-trailers",
    EventOptions "event-options",
    CallbackOptions "callback-options",
    PageOptions "page",
    ChildOptions "options",
    Draft "message",
}

impl Resource {
    /// The resources that this one keeps alive.
    pub fn holds(&self) -> Vec<u32> {
        let one = match self {
            Self::Condition(condition) => return condition.members().to_vec(),
            Self::Pollable(Pollable(condition)) => *condition,
            Self::InputStream(InputStream::Response { body, .. })
            | Self::IncomingResponse(IncomingResponse { body, .. })
            | Self::IncomingBody(IncomingBody { body, .. }) => Some(body.exchange),
            Self::OutputStream(OutputStream::Request { content })
            | Self::OutgoingBody(OutgoingBody { content, .. }) => Some(*content),
            Self::OutgoingRequest(request) => request.content,
            Self::FutureResponse(future) => Some(future.exchange),
            Self::RequestContent(content) => content.exchange(),
            _ => None,
        };
        one.into_iter().collect()
    }

    /// The scratch file or folder that this one keeps open.
    pub fn open_node(&self) -> Option<NodeId> {
        match self {
            Self::Descriptor(Descriptor { node, .. })
            | Self::Listing(Listing { node, .. })
            | Self::InputStream(InputStream::File { node, .. })
            | Self::OutputStream(OutputStream::File { node, .. }) => Some(*node),
            _ => None,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Resources {
    /// Each with the number of its holders.
    entries: Vec<Option<(Resource, u32)>>,
    free: Vec<u32>,
}

impl Resources {
    fn insert(&mut self, resource: Resource) -> Result<u32> {
        for held in resource.holds() {
            self.retain(held)?;
        }
        let id = self.free.pop().unwrap_or(self.entries.len() as u32);
        if id as usize == self.entries.len() {
            if self.entries.len() == limits::RESOURCES {
                let message = format!(
                    "the step has more than {} resources open",
                    limits::RESOURCES
                );
                return Err(Code::TooLarge.error(message).into());
            }
            self.entries.push(None);
        }
        self.entries[id as usize] = Some((resource, 1));
        Ok(id)
    }

    pub fn conditions(&mut self) -> impl Iterator<Item = &mut Condition> {
        self.entries
            .iter_mut()
            .flatten()
            .filter_map(|(resource, _)| Condition::within_mut(resource))
    }

    fn retain(&mut self, id: u32) -> Result<()> {
        self.entry(id)?.1 += 1;
        Ok(())
    }

    /// Gives the resource if that was its last holder.
    pub fn release(&mut self, id: u32) -> Result<Option<Resource>> {
        let holders = &mut self.entry(id)?.1;
        *holders -= 1;
        if *holders > 0 {
            return Ok(None);
        }
        self.free.push(id);
        Ok(self.entries[id as usize]
            .take()
            .map(|(resource, _)| resource))
    }

    fn entry(&mut self, id: u32) -> Result<&mut (Resource, u32)> {
        (self.entries.get_mut(id as usize).and_then(Option::as_mut))
            .context("the step used a resource that is gone")
    }
}

/// A number, or a handle of either kind.
pub trait Id<R> {
    fn id(&self) -> u32;
}

impl<R> Id<R> for u32 {
    fn id(&self) -> u32 {
        *self
    }
}

impl<R> Id<R> for Borrow<R> {
    fn id(&self) -> u32 {
        self.0
    }
}

impl<R> Id<R> for &Own<R> {
    fn id(&self) -> u32 {
        self.0
    }
}

impl super::Host {
    pub fn add<R: Kept>(&mut self, resource: R) -> Result<Own<R>> {
        let resource = resource.into();
        if let Some(node) = resource.open_node() {
            self.state.scratch.open(node);
        }
        self.state.resources.insert(resource).map(Own::new)
    }

    pub fn get<R: Kept>(&self, id: impl Id<R>) -> Result<&R> {
        let entry = self
            .state
            .resources
            .entries
            .get(id.id() as usize)
            .and_then(Option::as_ref);
        entry
            .and_then(|(resource, _)| R::within(resource))
            .with_context(wrong_type::<R>)
    }

    pub fn get_mut<R: Kept>(&mut self, id: impl Id<R>) -> Result<&mut R> {
        R::within_mut(&mut self.state.resources.entry(id.id())?.0).with_context(wrong_type::<R>)
    }

    /// Ends the host's own hold on a resource.
    pub fn discard<R>(&mut self, resource: Own<R>) -> Result<()> {
        hibernal_snapshot::Host::drop_resource(self, resource.0)
    }
}

fn wrong_type<R: Kept>() -> String {
    format!("the step passed a handle that is no {}", R::NAME)
}
