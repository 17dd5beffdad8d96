//! A component as it was built, in wasmtime's own component runtime.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use hibernal_snapshot::Settings;
use serde_json::Value;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, InstancePre, Linker, ResourceTable, ResourceType, Val};
use wasmtime::{Engine, Store, UpdateDeadline};
use wasmtime_wasi::p2::bindings::sync::Command;
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

/// As often as the host's own.
const EPOCH: Duration = Duration::from_millis(10);

pub struct Plain(InstancePre<Wasi>);

struct Wasi(WasiCtx, ResourceTable);

impl WasiView for Wasi {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.0,
            table: &mut self.1,
        }
    }
}

/// With the host's settings, but for this one.
pub fn engine(epochs: bool) -> Result<Engine> {
    let engine = Engine::new(
        Settings::default()
            .wasmtime_config()
            .epoch_interruption(epochs),
    )?;
    let weak = engine.weak();
    thread::spawn(move || {
        while let Some(engine) = weak.upgrade() {
            engine.increment_epoch();
            thread::sleep(EPOCH);
        }
    });
    Ok(engine)
}

/// `define_unknown_imports_as_traps` would also hide WASI from a guest of another patch version.
fn trap_the_rest(linker: &mut Linker<Wasi>, component: &Component) -> Result<()> {
    let (engine, ty) = (component.engine(), component.component_type());
    let mut known_resources = Vec::new();
    for (interface, import) in ty.imports(engine) {
        let ComponentItem::ComponentInstance(items) = import.ty else {
            continue;
        };
        let provided = interface.starts_with("wasi:") && !interface.starts_with("wasi:http/");
        let mut traps = (!provided)
            .then(|| linker.instance(interface))
            .transpose()?;
        for (name, item) in items.exports(engine) {
            match (item.ty, &mut traps) {
                (ComponentItem::ComponentFunc(_), Some(traps)) => {
                    let why = format!("the plain guest called {interface}#{name}");
                    traps.func_new(name, move |_, _, _, _| {
                        Err(wasmtime::Error::msg(why.clone()))
                    })?;
                }
                (ComponentItem::Resource(ty), traps) if !known_resources.contains(&ty) => {
                    known_resources.push(ty);
                    if let Some(traps) = traps {
                        traps.resource(name, ResourceType::host::<()>(), |_, _| Ok(()))?;
                    }
                }
                _ => {}
            }
        }
    }
    Ok(())
}

impl Plain {
    pub fn compile(engine: &Engine, component: &[u8]) -> Result<Self> {
        let component = Component::from_binary(engine, component)?;
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
        trap_the_rest(&mut linker, &component)?;
        Ok(Self(linker.instantiate_pre(&component)?))
    }

    /// Gives a step's result, or what a command printed.
    pub fn output(&self, input: &Value) -> Result<String> {
        let stdout = MemoryOutputPipe::new(1 << 20);
        let wasi = WasiCtx::builder()
            .stdin(MemoryInputPipe::new(input.to_string()))
            .stdout(stdout.clone())
            .build();
        let mut store = Store::new(self.0.engine(), Wasi(wasi, ResourceTable::new()));
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::Continue(1)));
        let instance = self.0.instantiate(&mut store)?;
        let Some(step) = instance.get_func(&mut store, "run") else {
            let ended = Command::new(&mut store, &instance)?
                .wasi_cli_run()
                .call_run(&mut store)?;
            ended.map_err(|()| anyhow!("the command failed"))?;
            return String::from_utf8(stdout.contents().into()).context("it printed no text");
        };
        let mut results = [Val::Bool(false)];
        step.call(&mut store, &[Val::String(input.to_string())], &mut results)?;
        match &results {
            [Val::Result(Ok(Some(result)))] if let Val::String(text) = &**result => {
                Ok(text.clone())
            }
            other => bail!("the step gave {other:?}"),
        }
    }
}
