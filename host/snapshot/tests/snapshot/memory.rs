//! Incremental saves, on a guest that writes random words at random places.

use hibernal_snapshot::{Limits, Snapshot};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::harness::{Run, component, load, module};

/// Fills `pages` WebAssembly pages, then between parks overwrites `burst` bytes somewhere, or zeroes them.
fn scribbler(pages: u32, burst: u32) -> Run {
    let span = (pages << 16) - burst;
    let fields = format!(
        r#"(memory {pages}) (data (i32.const 4090) "image bytes") (global $x (mut i64) (i64.const 1))
        (func $random (result i64)
            (global.set $x (i64.add (i64.mul (global.get $x) (i64.const 6364136223846793005)) (i64.const 1)))
            (i64.xor (global.get $x) (i64.shr_u (global.get $x) (i64.const 33))))
        (func $fill (param $at i32) (param $end i32)
            (loop (i64.store (local.get $at) (call $random))
                (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (local.get $end)))))
        (func (export "run") (local $at i32)
            (call $fill (i32.const 8192) (i32.const {span}))
            (loop (call $tick)
                (local.set $at (i32.rem_u (i32.wrap_i64 (call $random)) (i32.const {span})))
                (if (i64.eqz (i64.and (call $random) (i64.const 7)))
                    (then (memory.fill (local.get $at) (i32.const 0) (i32.const {burst})))
                    (else (call $fill (local.get $at) (i32.add (local.get $at) (i32.const {burst})))))
                (br 0)))"#
    );
    Run::new(&load(&component(&module(&fields))), Limits::default())
}

#[test]
fn every_save_restores_the_same_memory_warm_or_cold() {
    // The last is large enough for the kernel to be asked to note writes.
    for (seed, pages, burst, parks) in [(1, 1, 16, 200), (2, 4, 9000, 200), (3, 96, 40_000, 60)] {
        let (mut run, mut rng) = (scribbler(pages, burst), StdRng::seed_from_u64(seed));
        for park in 0..parks {
            assert!(run.step().is_pending());
            run.save();
            let mut restored = run.restored().unwrap();
            assert!(
                restored.memories() == run.instance.memories(),
                "seed {seed}, park {park}"
            );
            assert_eq!(
                Snapshot::decode(&run.root).unwrap().pieces().len(),
                run.pieces.len()
            );
            if rng.random_bool(0.2) {
                run.instance = restored;
            }
        }
    }
}

#[test]
fn writes_follow_the_change_and_storage_follows_the_heap() {
    let (mut run, parks) = (scribbler(96, 4096), 3000);
    assert!(run.step().is_pending());
    let heap = run.save();
    for park in 0..parks {
        assert!(run.step().is_pending());
        let written = run.save();
        assert!(written < 64_000, "{written} bytes at park {park}");
        assert!(run.pieces.values().map(Vec::len).sum::<usize>() < heap * 2);
    }
    assert!(run.restored().unwrap().memories() == run.instance.memories());
}

#[test]
fn a_watched_memory_may_grow_and_write_pages_that_it_never_touched() {
    let fields = r#"(memory 100) (data (i32.const 0x500000) "image") (data (i32.const 0x600000) "image")
        (func (export "run") (local $n i32)
            (memory.fill (i32.const 0) (i32.const 1) (i32.const 0x480000))
            (loop (call $tick)
                (local.set $n (i32.add (local.get $n) (i32.const 4096)))
                (i32.store offset=0x480000 (local.get $n) (local.get $n))
                (i32.store offset=0x500000 (local.get $n) (i32.add (local.get $n) (i32.load offset=0x501000 (local.get $n))))
                (i32.store (i32.sub (i32.shl (memory.grow (i32.const 1)) (i32.const 16)) (i32.const 4)) (local.get $n))
                (i32.store (i32.sub (i32.shl (memory.size) (i32.const 16)) (i32.const 9000)) (local.get $n))
                (br 0)))"#;
    let mut run = Run::new(&load(&component(&module(fields))), Limits::default());
    for park in 0..12 {
        assert!(run.step().is_pending());
        run.save();
        let mut restored = run.restored().unwrap();
        assert!(
            restored.memories() == run.instance.memories(),
            "park {park}"
        );
        if park % 4 == 3 {
            run.instance = restored;
        }
    }
}

#[test]
fn a_reused_slot_shows_nothing_of_its_last_instance() {
    let program = scribbler(96, 4096).program;
    let pristine = Run::new(&program, Limits::default()).instance.memories()[0].to_vec();
    for _ in 0..3 {
        let mut run = Run::new(&program, Limits::default());
        assert!(run.instance.memories()[0] == pristine);
        for _ in 0..4 {
            assert!(run.step().is_pending());
            run.save();
        }
    }
}

#[test]
fn a_damaged_or_misplaced_snapshot_is_an_error() {
    let mut run = scribbler(1, 16);
    assert!(run.step().is_pending());
    run.save();
    let (root, mut rng) = (run.root.clone(), StdRng::seed_from_u64(7));
    for length in 0..root.len() {
        assert!(Snapshot::decode(&root[..length]).is_err());
    }
    // Changed under the compression, so that the decoder itself meets the damage.
    let plain = zstd::decode_all(&root[1..]).unwrap();
    let refused = (0..500).filter(|_| {
        let mut damaged = plain.clone();
        damaged[rng.random_range(0..plain.len())] = rng.random();
        run.root = [&root[..1], &zstd::bulk::compress(&damaged, 1).unwrap()].concat();
        run.restored().is_err()
    });
    assert!(refused.count() > 100);

    run.root = root;
    run.program = scribbler(2, 16).program;
    assert!(
        run.restored()
            .err()
            .unwrap()
            .to_string()
            .contains("another program")
    );
}
