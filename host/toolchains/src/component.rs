//! Makes components from the core modules that C and Go compile to.

use anyhow::Result;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
    WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasm_encoder::{ComponentSection, CustomSection};
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::{Resolve, WorldId};

use crate::plugin::Plugin;

/// The world that the SDKs are built against.
pub fn guest_world(plugin: &Plugin) -> Result<(Resolve, WorldId)> {
    let mut resolve = Resolve::new();
    let (package, _) = resolve.push_dir(plugin.sdk().join("wit"))?;
    let world = resolve.select_world(&[package], Some("guest"))?;
    Ok((resolve, world))
}

pub fn step(plugin: &Plugin, mut module: Vec<u8>) -> Result<Vec<u8>> {
    let (resolve, world) = guest_world(plugin)?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    adapt(&module, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)
}

pub fn command(module: &[u8]) -> Result<Vec<u8>> {
    adapt(module, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER)
}

fn adapt(module: &[u8], adapter: &[u8]) -> Result<Vec<u8>> {
    ComponentEncoder::default()
        .module(module)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, adapter)?
        .encode()
}

pub fn append_manifest(component: &mut Vec<u8>, manifest: &[u8]) {
    let section = CustomSection {
        name: "hibernal:manifest".into(),
        data: manifest.into(),
    };
    section.append_to_component(component);
}
