//! Listing folders, and changing what is in them.

use std::ops::Bound;

use anyhow::{Result, bail};
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::Borrow;
use serde::{Deserialize, Serialize};

use super::types::{DirectoryEntry, PathFlags};
use super::{Answer, ErrorCode, This, answer, node_at, place, type_of};
use crate::guest::Host;
use crate::guest::scratch::{Content, NodeId, Place, Scratch};
use crate::guest::wasi::clocks::Datetime;

/// Goes by name, so entries may come and go while it is open.
#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub node: NodeId,
    last_name: String,
}

pub fn link(types: &mut Interface<Host>) {
    let removing = |folder| {
        move |host: &mut Host, this: This, path: String| {
            change(host, this, &path, |scratch, place, now| {
                scratch.remove(place, folder, now)
            })
        }
    };
    types
        .func(
            "[method]descriptor.read-directory",
            |host: &mut Host, this: This| {
                answer(|| {
                    let node = host.get(this)?.node;
                    host.state.scratch.entries(node)?;
                    host.add(Listing {
                        node,
                        last_name: String::new(),
                    })
                })
            },
        )
        .func(
            "[method]directory-entry-stream.read-directory-entry",
            |host: &mut Host, this: Borrow<Listing>| answer(|| next_entry(host, this)),
        )
        .func(
            "[method]descriptor.create-directory-at",
            |host: &mut Host, this: This, path: String| {
                change(host, this, &path, |scratch, place, now| {
                    scratch
                        .create(place, Content::folder(place.folder), now)
                        .map(drop)
                })
            },
        )
        .func("[method]descriptor.remove-directory-at", removing(true))
        .func("[method]descriptor.unlink-file-at", removing(false))
        .func(
            "[method]descriptor.rename-at",
            |host: &mut Host, this: This, old: String, other: This, new: String| {
                answer(|| {
                    let from = place(host, this, &old, false)?;
                    Ok(change(host, other, &new, |scratch, to, now| {
                        scratch.rename(&from, to, now)
                    })??)
                })
            },
        )
        .func(
            "[method]descriptor.link-at",
            |host: &mut Host,
             this: This,
             flags: PathFlags,
             old: String,
             other: This,
             new: String| {
                answer(|| {
                    let node = node_at(host, this, flags, &old)?;
                    Ok(change(host, other, &new, |scratch, place, now| {
                        scratch.link(place, node, now)
                    })??)
                })
            },
        )
        .func(
            "[method]descriptor.symlink-at",
            |host: &mut Host, this: This, target: String, path: String| {
                change(host, this, &path, |scratch, place, now| {
                    Scratch::check_link_target(&target)?;
                    scratch.create(place, Content::Link(target), now).map(drop)
                })
            },
        )
        .func(
            "[method]descriptor.readlink-at",
            |host: &mut Host, this: This, path: String| {
                answer(|| {
                    match &host
                        .state
                        .scratch
                        .node(place(host, this, &path, false)?.existing()?)
                        .content
                    {
                        Content::Link(target) => Ok(target.clone()),
                        _ => bail!(ErrorCode::Invalid),
                    }
                })
            },
        );
}

fn change(
    host: &mut Host,
    start: This,
    path: &str,
    change: impl FnOnce(&mut Scratch, &Place, Datetime) -> Result<(), ErrorCode>,
) -> Answer<()> {
    answer(|| {
        let (place, now) = (place(host, start, path, false)?, host.now());
        Ok(change(&mut host.state.scratch, &place, now.into())?)
    })
}

fn next_entry(host: &mut Host, this: Borrow<Listing>) -> Result<Option<DirectoryEntry>> {
    let Listing { node, last_name } = host.get(this)?;
    let later = (Bound::Excluded(last_name.as_str()), Bound::Unbounded);
    let Some((name, &node)) = host
        .state
        .scratch
        .entries(*node)?
        .range::<str, _>(later)
        .next()
    else {
        return Ok(None);
    };
    let entry = DirectoryEntry {
        r#type: type_of(host, node),
        name: name.clone(),
    };
    host.get_mut(this)?.last_name.clone_from(&entry.name);
    Ok(Some(entry))
}
