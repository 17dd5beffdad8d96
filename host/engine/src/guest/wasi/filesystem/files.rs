//! Opening, reading and writing files.

use anyhow::{Result, bail, ensure};
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::Own;

use super::types::{Advice, DescriptorFlags, OpenFlags, PathFlags};
use super::{Answer, Descriptor, ErrorCode, This, answer, place};
use crate::guest::Host;
use crate::guest::scratch::{Content, NodeId};
use crate::guest::wasi::streams::{InputStream, OutputStream};

pub fn link(types: &mut Interface<Host>) {
    // Files become durable with the run's next commit, and cannot be sooner.
    let sync = |_: &mut Host, _: This| -> Answer<()> { Ok(Ok(())) };
    let stream_to = |host: &mut Host, this: This, position| {
        answer(|| {
            host.add(OutputStream::File {
                node: writable(host, this)?,
                position,
            })
        })
    };
    types
        .func("[method]descriptor.open-at", open_at)
        .func(
            "[method]descriptor.read-via-stream",
            |host: &mut Host, this: This, position: u64| {
                answer(|| {
                    host.add(InputStream::File {
                        node: readable(host, this)?,
                        position,
                    })
                })
            },
        )
        .func(
            "[method]descriptor.write-via-stream",
            move |host: &mut Host, this: This, position: u64| stream_to(host, this, Some(position)),
        )
        .func(
            "[method]descriptor.append-via-stream",
            move |host: &mut Host, this: This| stream_to(host, this, None),
        )
        .func(
            "[method]descriptor.read",
            |host: &mut Host, this: This, length: u64, start: u64| {
                answer(|| {
                    let file = readable(host, this)?;
                    let bytes = host.state.scratch.read(
                        file,
                        start,
                        length as usize,
                        &host.context.stored,
                    )?;
                    Ok((bytes, start >= host.state.scratch.size(file)))
                })
            },
        )
        .func(
            "[method]descriptor.write",
            |host: &mut Host, this: This, bytes: Vec<u8>, start: u64| {
                answer(|| {
                    Ok(host
                        .write_file(writable(host, this)?, start, &bytes)?
                        .map(|()| bytes.len() as u64)?)
                })
            },
        )
        .func(
            "[method]descriptor.set-size",
            |host: &mut Host, this: This, size: u64| {
                answer(|| resize(host, writable(host, this)?, size))
            },
        )
        .func(
            "[method]descriptor.advise",
            move |host: &mut Host, this: This, _: u64, _: u64, _: Advice| sync(host, this),
        )
        .func("[method]descriptor.sync", sync)
        .func("[method]descriptor.sync-data", sync);
}

impl Host {
    pub(in crate::guest::wasi) fn write_file(
        &mut self,
        file: NodeId,
        start: u64,
        bytes: &[u8],
    ) -> Answer<()> {
        self.state.scratch.node_mut(file).modified = Some(self.now().into());
        Ok(self
            .state
            .scratch
            .write(file, start, bytes, &self.context.stored)?)
    }
}

fn resize(host: &mut Host, file: NodeId, size: u64) -> Result<()> {
    host.state.scratch.node_mut(file).modified = Some(host.now().into());
    Ok(host
        .state
        .scratch
        .resize(file, size, &host.context.stored)??)
}

fn readable(host: &Host, this: This) -> Result<NodeId> {
    file_with(host, this, |flags| flags.read)
}

fn writable(host: &Host, this: This) -> Result<NodeId> {
    file_with(host, this, |flags| flags.write)
}

fn file_with(host: &Host, this: This, allows: fn(DescriptorFlags) -> bool) -> Result<NodeId> {
    let Descriptor { node, flags } = *host.get(this)?;
    ensure!(!host.state.scratch.is_folder(node), ErrorCode::IsDirectory);
    ensure!(allows(flags), ErrorCode::BadDescriptor);
    Ok(node)
}

fn open_at(
    host: &mut Host,
    this: This,
    path_flags: PathFlags,
    path: String,
    open: OpenFlags,
    mut flags: DescriptorFlags,
) -> Answer<Own<Descriptor>> {
    answer(|| {
        let must_be_new = open.create && open.exclusive;
        let (place, now) = (
            place(host, this, &path, path_flags.symlink_follow && !must_be_new)?,
            host.now(),
        );
        let scratch = &mut host.state.scratch;
        let node = match place.node {
            Some(_) if must_be_new => bail!(ErrorCode::Exist),
            None if open.create && (open.directory || place.wants_folder) => {
                bail!(ErrorCode::Invalid)
            }
            None if open.create => scratch.create(&place, Content::file(), now.into())?,
            _ => place.existing()?,
        };
        match scratch.node(node).content {
            Content::Link(_) => bail!(ErrorCode::Loop),
            Content::Folder { .. } if flags.write || open.truncate => bail!(ErrorCode::IsDirectory),
            // The whole folder is the guest's own, so no folder in it is read-only.
            Content::Folder { .. } => flags.mutate_directory = true,
            Content::File { .. } if open.directory => bail!(ErrorCode::NotDirectory),
            Content::File { .. } if open.truncate => resize(host, node, 0)?,
            Content::File { .. } => {}
        }
        flags.read |= !flags.write;
        host.add(Descriptor { node, flags })
    })
}
