//! Seeded values must lie in a guest's memory just as wasmtime's component runtime lays
//! them out, and come back unchanged.

use std::task::Poll;

use hibernal_snapshot::{Host, Limits, Linker, flags, record, rewrite, variant};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use wasmtime::component::{self, Component, Val};

use crate::harness::{PLAIN, RUNTIME};

flags! {
    #[derive(Debug, Clone, PartialEq)]
    struct Access { read, write, run }
}

variant! {
    #[derive(Debug, Clone, PartialEq)]
    enum Shape { Empty, Narrow(u8), Wide(f64), Text(String) }
}

record! {
    #[derive(Debug, Clone, PartialEq)]
    struct Sample {
        access: Access,
        shape: Shape,
        odd: bool,
        maybe: Option<u16>,
        shapes: Vec<Option<Shape>>,
        last: i32,
    }
}

/// Takes samples from the host, hands them back, and gives its memory up to the last allocation.
const GUEST: &str = r#"(component
    (import "test:abi/host" (instance $host
        (type $a (flags "read" "write" "run")) (export "access" (type $access (eq $a)))
        (type $s (variant (case "empty") (case "narrow" u8) (case "wide" f64) (case "text" string)))
        (export "shape" (type $shape (eq $s)))
        (type $r (record (field "access" $access) (field "shape" $shape) (field "odd" bool)
            (field "maybe" (option u16)) (field "shapes" (list (option $shape))) (field "last" s32)))
        (export "sample" (type $sample (eq $r)))
        (export "give" (func (result (list $sample))))
        (export "take" (func (param "samples" (list $sample))))))
    (core module $heap (memory (export "memory") 1)
        (data (i32.const 4) "\10")
        (func (export "realloc") (param i32 i32) (param $align i32) (param $bytes i32) (result i32) (local $at i32)
            (local.set $at (i32.and (i32.add (i32.load (i32.const 4)) (i32.sub (local.get $align) (i32.const 1)))
                (i32.sub (i32.const 0) (local.get $align))))
            (i32.store (i32.const 4) (i32.add (local.get $at) (local.get $bytes)))
            (local.get $at)))
    (core instance $heap (instantiate $heap))
    (alias core export $heap "memory" (core memory $memory))
    (alias core export $heap "realloc" (core func $realloc))
    (core func $give (canon lower (func $host "give") (memory $memory) (realloc $realloc)))
    (core func $take (canon lower (func $host "take") (memory $memory)))
    (core module $main
        (import "heap" "memory" (memory 1))
        (import "host" "give" (func $give (param i32))) (import "host" "take" (func $take (param i32 i32)))
        (func (export "run") (result i32)
            (call $give (i32.const 8))
            (call $take (i32.load (i32.const 8)) (i32.load (i32.const 12)))
            (i32.const 0)))
    (core instance $main (instantiate $main (with "heap" (instance $heap))
        (with "host" (instance (export "give" (func $give)) (export "take" (func $take))))))
    (func (export "run") (result (list u8)) (canon lift (core func $main "run") (memory $memory))))"#;

struct Samples(Vec<Sample>);

impl Host for Samples {
    fn drop_resource(&mut self, _: u32) -> anyhow::Result<()> {
        Ok(())
    }
}

fn few<T>(rng: &mut StdRng, item: impl Fn(&mut StdRng) -> T) -> Vec<T> {
    (0..rng.random_range(0..5)).map(|_| item(rng)).collect()
}

fn shape(rng: &mut StdRng) -> Shape {
    match rng.random_range(0..4) {
        0 => Shape::Empty,
        1 => Shape::Narrow(rng.random()),
        2 => Shape::Wide(rng.random()),
        _ => Shape::Text(String::from_iter(few(rng, StdRng::random::<char>))),
    }
}

fn sample(rng: &mut StdRng) -> Sample {
    let [read, write, run, odd, some] = rng.random();
    Sample {
        access: Access { read, write, run },
        shape: shape(rng),
        odd,
        maybe: some.then(|| rng.random()),
        shapes: few(rng, |rng| rng.random_bool(0.7).then(|| shape(rng))),
        last: rng.random(),
    }
}

fn shape_value(shape: &Shape) -> Val {
    let (case, payload) = match shape {
        Shape::Empty => ("empty", None),
        Shape::Narrow(number) => ("narrow", Some(Val::U8(*number))),
        Shape::Wide(number) => ("wide", Some(Val::Float64(*number))),
        Shape::Text(text) => ("text", Some(Val::String(text.clone()))),
    };
    Val::Variant(case.into(), payload.map(Box::new))
}

fn sample_value(sample: &Sample) -> Val {
    let option = |value: Option<Val>| Val::Option(value.map(Box::new));
    let Access { read, write, run } = sample.access;
    let flags = [("read", read), ("write", write), ("run", run)].into_iter();
    let flags = flags.filter(|(_, set)| *set).map(|(name, _)| name.into());
    let shapes = (sample.shapes.iter()).map(|shape| option(shape.as_ref().map(shape_value)));
    let fields = [
        ("access", Val::Flags(flags.collect())),
        ("shape", shape_value(&sample.shape)),
        ("odd", Val::Bool(sample.odd)),
        ("maybe", option(sample.maybe.map(Val::U16))),
        ("shapes", Val::List(shapes.collect())),
        ("last", Val::S32(sample.last)),
    ];
    Val::Record(fields.map(|(name, value)| (name.into(), value)).into())
}

fn memory_under_wasmtime(guest: &Component, samples: &[Sample]) -> wasmtime::Result<Vec<u8>> {
    let list = Val::List(samples.iter().map(sample_value).collect());
    let mut linker = component::Linker::new(&PLAIN);
    let mut host = linker.instance("test:abi/host")?;
    host.func_new("take", |_, _, _, _| Ok(()))?;
    host.func_new("give", move |_, _, _, results| {
        results[0] = list.clone();
        Ok(())
    })?;
    let mut store = wasmtime::Store::new(&PLAIN, ());
    let instance = linker.instantiate(&mut store, guest)?;
    let run = instance.get_typed_func::<(), (Vec<u8>,)>(&mut store, "run")?;
    Ok(run.call(&mut store, ())?.0)
}

#[test]
fn values_are_laid_out_as_wasmtime_lays_them_out() {
    let mut linker = Linker::default();
    linker
        .interface("test:abi/host")
        .func("give", |host: &mut Samples| Ok(std::mem::take(&mut host.0)))
        .func("take", |host: &mut Samples, samples: Vec<Sample>| {
            host.0 = samples;
            Ok(())
        });
    let guest = wat::parse_str(GUEST).unwrap();
    let plain = Component::from_binary(&PLAIN, &guest).unwrap();
    let rewritten = rewrite(&guest, &linker).unwrap();
    let program = RUNTIME.load(&rewritten.bytes, &linker).unwrap();
    let entry = program.world().entry::<(), Vec<u8>>("", "run").unwrap();
    for seed in 0..500 {
        let samples = few(&mut StdRng::seed_from_u64(seed), sample);
        let host = Samples(samples.clone());
        let mut instance = program.instantiate(host, Limits::default()).unwrap();
        let Poll::Ready(memory) = instance.run(&entry, |_| Ok(())) else {
            panic!("nothing here parks");
        };
        let expected = memory_under_wasmtime(&plain, &samples).unwrap();
        assert_eq!(memory.unwrap(), expected, "seed {seed}");
        assert_eq!(instance.host().0, samples, "seed {seed}");
    }
}
