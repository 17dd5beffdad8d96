//! Makes components from the core modules that C and Go compile to.

use anyhow::Result;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
    WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasm_encoder::{ComponentSection, CustomSection, Module, RawSection};
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::{Resolve, WorldId};

use crate::plugin::Plugin;

/// One of the worlds in the SDK's `guest.wit`.
pub fn world(plugin: &Plugin, name: &str) -> Result<(Resolve, WorldId)> {
    let mut resolve = Resolve::new();
    let (package, _) = resolve.push_dir(plugin.sdk().join("wit"))?;
    let world = resolve.select_world(&[package], Some(name))?;
    Ok((resolve, world))
}

/// For a module that exports its world's functions.
pub fn reactor(plugin: &Plugin, world_name: &str, mut module: Vec<u8>) -> Result<Vec<u8>> {
    let (resolve, world) = world(plugin, world_name)?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    adapt(&module, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)
}

/// For a module that has `_start`.
pub fn command(module: &[u8]) -> Result<Vec<u8>> {
    adapt(module, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER)
}

fn adapt(module: &[u8], adapter: &[u8]) -> Result<Vec<u8>> {
    ComponentEncoder::default()
        .module(&without_dwarf(module)?)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, adapter)?
        .encode()
}

/// Zig's own stripping also takes the function names, which the trace of a trap needs.
fn without_dwarf(module: &[u8]) -> Result<Vec<u8>> {
    let mut stripped = Module::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        if matches!(&payload, Payload::CustomSection(custom) if custom.name().starts_with(".debug_"))
        {
            continue;
        }
        if let Some((id, range)) = payload.as_section() {
            stripped.section(&RawSection {
                id,
                data: &module[range],
            });
        }
    }
    Ok(stripped.finish())
}

pub fn append_manifest(component: &mut Vec<u8>, manifest: &[u8]) {
    let section = CustomSection {
        name: "hibernal:manifest".into(),
        data: manifest.into(),
    };
    section.append_to_component(component);
}
