//! Runs a core module plainly, and as a component that is saved and restored at every park.
//!
//! The module may import `host.tick`, and `host.echo`, which records and returns an `i64`.
//! Both park. It exports `run`, and any memories that should be compared.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::task::Poll;

use hibernal_snapshot::{
    Entry, Host, Instance, Limits, Linker, PieceId, Program, Runtime, Save, Settings, Snapshot,
    Trap, rewrite,
};

#[derive(Default)]
pub struct Recorder {
    pub echoed: Vec<u64>,
    woken: bool,
}

impl Host for Recorder {
    fn drop_resource(&mut self, _: u32) -> anyhow::Result<()> {
        Ok(())
    }
}

impl Recorder {
    fn tick(&mut self) -> Poll<anyhow::Result<()>> {
        if std::mem::take(&mut self.woken) {
            Poll::Ready(Ok(()))
        } else {
            Poll::Pending
        }
    }

    fn echo(&mut self, value: u64) -> Poll<anyhow::Result<u64>> {
        self.tick().map_ok(|()| {
            self.echoed.push(value);
            value
        })
    }
}

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let settings = Settings {
        memories: 100,
        ..Settings::default()
    };
    Runtime::new(&settings).unwrap()
});

pub static LINKER: LazyLock<Linker<Recorder>> = LazyLock::new(|| {
    let mut linker = Linker::default();
    linker
        .interface("test:park/host")
        .parking("tick", Recorder::tick)
        .parking("echo", Recorder::echo);
    linker
});

pub static PLAIN: LazyLock<wasmtime::Engine> = LazyLock::new(|| {
    let mut config = wasmtime::Config::new();
    config.wasm_exceptions(true).wasm_wide_arithmetic(true);
    wasmtime::Engine::new(&config).unwrap()
});

pub const IMPORT_HOST: &str = r#"
    (import "test:park/host" (instance $imported
        (export "tick" (func))
        (export "echo" (func (param "value" u64) (result u64)))))
    (core func $tick (canon lower (func $imported "tick")))
    (core func $echo (canon lower (func $imported "echo")))
    (core instance $host (export "tick" (func $tick)) (export "echo" (func $echo)))"#;

/// A module with both imports, around these fields.
pub fn module(fields: &str) -> Vec<u8> {
    let imports = r#"(import "host" "tick" (func $tick))
        (import "host" "echo" (func $echo (param i64) (result i64)))"#;
    wat::parse_str(format!("(module {imports} {fields})")).unwrap()
}

pub fn component(module: &[u8]) -> Vec<u8> {
    use wasm_encoder::{ComponentSectionId, Encode};
    let rest = wat::parse_str(format!(
        r#"(component (core module) {IMPORT_HOST}
            (core instance $main (instantiate 0 (with "host" (instance $host))))
            (func (export "run") (canon lift (core func $main "run"))))"#
    ))
    .unwrap();
    // The header, then the empty module's section, which the real one replaces.
    let (header, rest) = (&rest[..8], &rest[8 + 2 + 8..]);
    let mut bytes = [header, &[ComponentSectionId::CoreModule.into()]].concat();
    module.encode(&mut bytes);
    [&bytes, rest].concat()
}

pub fn load(component: &[u8]) -> Program<Recorder> {
    RUNTIME
        .load(&rewrite(component, &LINKER).unwrap().bytes, &LINKER)
        .unwrap()
}

/// An instance, and a store for its saves.
pub struct Run {
    pub program: Program<Recorder>,
    pub instance: Instance<Recorder>,
    pub pieces: HashMap<PieceId, Vec<u8>>,
    pub root: Vec<u8>,
    pub parks: usize,
    entry: Entry<(), ()>,
    limits: Limits,
}

impl Run {
    pub fn new(program: &Program<Recorder>, limits: Limits) -> Self {
        Self {
            program: program.clone(),
            instance: program.instantiate(Recorder::default(), limits).unwrap(),
            pieces: HashMap::new(),
            root: Vec::new(),
            parks: 0,
            entry: program.world().entry("", "run").unwrap(),
            limits,
        }
    }

    pub fn step(&mut self) -> Poll<Result<(), Trap>> {
        self.instance.host_mut().woken = self.parks > 0;
        let step = self.instance.run(&self.entry, |_| Ok(()));
        self.parks += usize::from(step.is_pending());
        step
    }

    /// Gives the bytes written.
    pub fn save(&mut self) -> usize {
        let echoed = postcard::to_stdvec(&self.instance.host().echoed).unwrap();
        let Save {
            root,
            added,
            removed,
        } = self.instance.save(echoed).unwrap();
        let written = root.len() + added.iter().map(|piece| piece.bytes.len()).sum::<usize>();
        for id in removed {
            self.pieces
                .remove(&id)
                .expect("only a stored piece is removed");
        }
        self.pieces
            .extend(added.into_iter().map(|piece| (piece.id, piece.bytes)));
        self.root = root;
        written
    }

    pub fn restored(&self) -> anyhow::Result<Instance<Recorder>> {
        let snapshot = Snapshot::decode(&self.root)?;
        let host = Recorder {
            echoed: postcard::from_bytes(snapshot.host_state())?,
            woken: false,
        };
        let piece = |id| {
            self.pieces
                .get(&id)
                .cloned()
                .ok_or_else(|| anyhow::anyhow!("no piece"))
        };
        self.program.restore(snapshot, host, self.limits, piece)
    }

    pub fn finish(&mut self) -> Result<(), Trap> {
        loop {
            if let Poll::Ready(result) = self.step() {
                return result;
            }
            self.save();
            self.instance = self.restored().unwrap();
        }
    }
}

pub fn trap_code(error: &wasmtime::Error) -> wasmtime::Trap {
    match error.downcast_ref() {
        Some(&trap) => trap,
        None if error.is::<wasmtime::ThrownException>() => wasmtime::Trap::UncaughtException,
        None => panic!("{error:?}"),
    }
}

/// Checks that the two runs agree in output, trap and final memory.
pub fn agrees(module: &[u8]) -> Run {
    let mut linker = wasmtime::Linker::<Vec<u64>>::new(&PLAIN);
    linker.func_wrap("host", "tick", || {}).unwrap();
    let echo = |mut caller: wasmtime::Caller<'_, Vec<u64>>, value: u64| {
        caller.data_mut().push(value);
        value
    };
    linker.func_wrap("host", "echo", echo).unwrap();
    let mut store = wasmtime::Store::new(&PLAIN, Vec::new());
    let instance = linker.instantiate(&mut store, &wasmtime::Module::new(&PLAIN, module).unwrap());
    let result = instance.as_ref().map_err(trap_code).and_then(|instance| {
        let run = instance
            .get_typed_func::<(), ()>(&mut store, "run")
            .unwrap();
        run.call(&mut store, ()).map_err(|error| trap_code(&error))
    });

    let mut run = Run::new(&load(&component(module)), Limits::default());
    let parked_result = run.finish().map_err(|trap| {
        *trap
            .cause
            .downcast_ref()
            .unwrap_or_else(|| panic!("{trap}"))
    });
    assert_eq!(&run.instance.host().echoed, store.data());
    assert_eq!(parked_result, result);
    if let Ok(instance) = instance {
        let plain: Vec<_> = instance
            .exports(&mut store)
            .filter_map(|e| e.into_memory())
            .collect();
        for (plain, parked) in plain.iter().zip(run.instance.memories()) {
            assert!(plain.data(&store) == parked, "the final memories differ");
        }
    }
    run
}
