//! `wasi:filesystem` over the run's scratch folder, which is `/`.

mod files;
mod folders;
mod types;

use anyhow::Result;
use hibernal_snapshot::Linker;
use hibernal_snapshot::abi::Borrow;
use serde::{Deserialize, Serialize};

pub use self::folders::Listing;
pub use self::types::ErrorCode;
use self::types::{DescriptorFlags, DescriptorType, MetadataHash, NewTimestamp, PathFlags, Stat};
use super::streams::IoError;
use crate::guest::Host;
use crate::guest::scratch::{Content, NodeId, Place, ROOT};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Descriptor {
    pub node: NodeId,
    flags: DescriptorFlags,
}

type This = Borrow<Descriptor>;

/// The outer error traps the guest.
type Answer<T> = Result<Result<T, ErrorCode>>;

/// Lets `?` carry both kinds of error.
fn answer<T>(work: impl FnOnce() -> Result<T>) -> Answer<T> {
    work().map(Ok).or_else(|error| error.downcast().map(Err))
}

pub fn link(linker: &mut Linker<Host>) {
    linker
        .interface("wasi:filesystem/preopens@0.2")
        .func("get-directories", |host: &mut Host| {
            let flags = DescriptorFlags {
                read: true,
                mutate_directory: true,
                ..DescriptorFlags::default()
            };
            Ok(vec![(
                host.add(Descriptor { node: ROOT, flags })?,
                "/".to_owned(),
            )])
        });
    let types = linker.interface("wasi:filesystem/types@0.2");
    files::link(types);
    folders::link(types);
    types
        .func(
            "[method]descriptor.get-flags",
            |host: &mut Host, this: This| answer(|| Ok(host.get(this)?.flags)),
        )
        .func(
            "[method]descriptor.get-type",
            |host: &mut Host, this: This| answer(|| Ok(type_of(host, host.get(this)?.node))),
        )
        .func("[method]descriptor.stat", |host: &mut Host, this: This| {
            answer(|| Ok(stat(host, host.get(this)?.node)))
        })
        .func(
            "[method]descriptor.stat-at",
            |host: &mut Host, this: This, flags: PathFlags, path: String| {
                answer(|| Ok(stat(host, node_at(host, this, flags, &path)?)))
            },
        )
        .func(
            "[method]descriptor.metadata-hash",
            |host: &mut Host, this: This| answer(|| Ok(hash(host.get(this)?.node))),
        )
        .func(
            "[method]descriptor.metadata-hash-at",
            |host: &mut Host, this: This, flags: PathFlags, path: String| {
                answer(|| Ok(hash(node_at(host, this, flags, &path)?)))
            },
        )
        .func(
            "[method]descriptor.set-times",
            |host: &mut Host, this: This, accessed: NewTimestamp, modified: NewTimestamp| {
                answer(|| {
                    host.get(this)
                        .map(|it| it.node)
                        .map(|node| set_times(host, node, accessed, modified))
                })
            },
        )
        .func(
            "[method]descriptor.set-times-at",
            |host: &mut Host,
             this: This,
             flags: PathFlags,
             path: String,
             accessed: NewTimestamp,
             modified: NewTimestamp| {
                answer(|| {
                    node_at(host, this, flags, &path)
                        .map(|node| set_times(host, node, accessed, modified))
                })
            },
        )
        .func(
            "[method]descriptor.is-same-object",
            |host: &mut Host, this: This, other: This| {
                Ok(host.get(this)?.node == host.get(other)?.node)
            },
        )
        .func(
            "filesystem-error-code",
            |host: &mut Host, error: Borrow<IoError>| match host.get(error)? {
                IoError::File(code) => Ok(Some(*code)),
                IoError::Http(_) => Ok(None),
            },
        );
}

fn place(host: &Host, start: This, path: &str, follow: bool) -> Result<Place> {
    Ok(host
        .state
        .scratch
        .resolve(host.get(start)?.node, path, follow)?)
}

fn node_at(host: &Host, start: This, flags: PathFlags, path: &str) -> Result<NodeId> {
    Ok(place(host, start, path, flags.symlink_follow)?.existing()?)
}

fn type_of(host: &Host, node: NodeId) -> DescriptorType {
    match host.state.scratch.node(node).content {
        Content::File { .. } => DescriptorType::RegularFile,
        Content::Folder { .. } => DescriptorType::Directory,
        Content::Link(_) => DescriptorType::SymbolicLink,
    }
}

fn stat(host: &Host, id: NodeId) -> Stat {
    let node = host.state.scratch.node(id);
    Stat {
        r#type: type_of(host, id),
        link_count: node.links.into(),
        size: match &node.content {
            Content::Link(target) => target.len() as u64,
            _ => host.state.scratch.size(id),
        },
        data_access_timestamp: node.accessed,
        data_modification_timestamp: node.modified,
        status_change_timestamp: node.modified,
    }
}

/// C libraries take `lower` as the inode number, and zero as "no entry".
fn hash(node: NodeId) -> MetadataHash {
    MetadataHash {
        lower: node + 1,
        upper: 0,
    }
}

fn set_times(host: &mut Host, node: NodeId, accessed: NewTimestamp, modified: NewTimestamp) {
    let now = host.now().into();
    let node = host.state.scratch.node_mut(node);
    for (time, new) in [
        (&mut node.accessed, accessed),
        (&mut node.modified, modified),
    ] {
        match new {
            NewTimestamp::NoChange => {}
            NewTimestamp::Now => *time = Some(now),
            NewTimestamp::Timestamp(given) => *time = Some(given),
        }
    }
}
