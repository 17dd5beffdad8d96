//! The rewriter and the snapshot decoder, on mutations of what is valid.

#[path = "../../../../tests/fuzz/mutation.rs"]
mod mutation;

use std::task::Poll;
use std::time::Duration;

use hibernal_snapshot::{Limits, rewrite};
use wasmparser::{Validator, WasmFeatures};

use crate::harness::{LINKER, Run, component, load, module};
use crate::{composed, generated};

const LIMITS: Limits = Limits {
    memory_bytes: 8 << 20,
    cpu: Duration::from_millis(10),
};

fn composed_component() -> Vec<u8> {
    wat::parse_str(composed::library_and_app()).unwrap()
}

#[test]
fn the_rewriter_gives_a_valid_module_or_refuses() {
    let generated = (0..200).map(|seed| component(&generated::with_parks(seed)));
    let seeds = generated.chain(vec![composed_component(); 100]).collect();
    let kinds = mutation::fuzz("rewriter", 1000, seeds, |input| {
        match rewrite(input, &LINKER) {
            Ok(rewritten) => {
                let mut validator = Validator::new_with_features(WasmFeatures::all());
                validator.validate_all(&rewritten.bytes).unwrap();
                "taken".to_owned()
            }
            Err(refusal) => refusal.to_string(),
        }
    });
    assert!(kinds > 20, "the inputs reach too little");
}

/// Frames of every type, globals, a changed table, a held exception, and memory that needs pieces.
const EVERY_STATE: &str = r#"
    (memory 1 8) (table 2 10 funcref) (elem declare func $leaf) (tag $oops (param i64))
    (global $count (mut i64) (i64.const 0)) (global $chosen (mut funcref) (ref.null func))
    (func $leaf (param $depth i32) (result i64) (local $vector v128) (local $function funcref)
        (local.set $vector (i64x2.splat (global.get $count))) (local.set $function (ref.func $leaf))
        (if (local.get $depth) (then (drop (call_indirect (param i32) (result i64)
            (i32.sub (local.get $depth) (i32.const 1)) (i32.const 0)))))
        (global.set $chosen (local.get $function))
        (call $echo (i64x2.extract_lane 1 (local.get $vector))))
    (func (export "run") (local $caught exnref)
        (table.set (i32.const 0) (ref.func $leaf)) (drop (memory.grow (i32.const 1)))
        (memory.fill (i32.const 100) (i32.const 7) (i32.const 20000))
        (local.set $caught (block (result exnref) (try_table (catch_all_ref 0) (throw $oops (i64.const 3))) (unreachable)))
        (loop (i64.store (i32.const 70000) (global.get $count))
            (global.set $count (i64.add (call $leaf (i32.const 2)) (i64.const 1)))
            (br_if 0 (i64.lt_u (global.get $count) (i64.const 3))))
        (throw_ref (local.get $caught)))"#;

/// An input's first byte picks a program, and its second whether the rest is the root or a piece.
/// The rest is not yet compressed, so that mutations get past zstd.
#[test]
fn a_damaged_snapshot_is_refused_or_runs_within_its_limits() {
    let (mut runs, mut seeds) = (Vec::new(), Vec::new());
    for (number, component) in (0..).zip([component(&module(EVERY_STATE)), composed_component()]) {
        let mut run = Run::new(&load(&component), LIMITS);
        for _ in 0..3 {
            assert!(run.step().is_pending());
            run.save();
            seeds.push([vec![number, 0], zstd::decode_all(&run.root[1..]).unwrap()].concat());
        }
        let pieces = run
            .pieces
            .values()
            .map(|piece| zstd::decode_all(&piece[..]).unwrap());
        seeds.extend(pieces.map(|piece| [vec![number, 1], piece].concat()));
        let sound = (run.root.clone(), run.pieces.clone());
        runs.push((run, sound));
    }
    let kinds = mutation::fuzz("snapshot", 2000, seeds, |input| {
        let Some((&[program, part], plain)) = input.split_first_chunk() else {
            return String::new();
        };
        let (run, sound) = &mut runs[usize::from(program % 2)];
        (run.root, run.pieces) = sound.clone();
        let packed = zstd::bulk::compress(plain, 1).unwrap();
        match (part % 3, run.pieces.values_mut().next()) {
            (1, Some(piece)) => *piece = packed,
            (2, _) => _ = run.root.splice(1.., plain.iter().copied()),
            _ => _ = run.root.splice(1.., packed),
        }
        run.instance = match run.restored() {
            Ok(instance) => instance,
            Err(error) => return format!("{error:#}"),
        };
        for _ in 0..20 {
            match run.step() {
                Poll::Pending => _ = run.instance.save(Vec::new()),
                Poll::Ready(ended) => {
                    return ended.map_or_else(|trap| trap.to_string(), |()| "returned".into());
                }
            }
        }
        "still parking".to_owned()
    });
    assert!(kinds > 8, "the inputs reach too little");
}
