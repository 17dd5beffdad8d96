//! Operations that use up the CPU, the stack or memory.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::{Operation, Performed, Script};

const WORDS_PER_MIB: usize = 1 << 17;
const WORDS_PER_PAGE: usize = 512;

pub fn perform(script: &mut Script, it: Operation) -> Performed {
    match it.name {
        "compute_ms" => {
            let end = Instant::now() + Duration::from_millis(it.number());
            while Instant::now() < end {}
        }
        "spin" => spin(),
        "spin_unless" => {
            if !script.held[&it.text()].subscribe().ready() {
                spin();
            }
        }
        "recurse" if it.argument == "in memory" => return Ok(Some(json!(recurse_in_memory(0)))),
        "recurse" => return Ok(Some(json!(recurse(black_box(0))))),
        "trap" => panic!("{}", it.text()),
        "allocate_mib" => {
            let words = it.number() * WORDS_PER_MIB as u64;
            script.heap.extend((0..words).map(scramble));
        }
        // This many pages, from a place that differs each time but is the same in every run.
        "change_heap" => {
            let heap = &mut script.heap;
            heap[0] = scramble(heap[0]);
            let (start, size) = (heap[0] as usize % heap.len(), heap.len());
            for at in start..start + it.number() as usize * WORDS_PER_PAGE {
                heap[at % size] = scramble(heap[at % size]);
            }
        }
        "heap_checksum" => {
            let checksum = script.heap.iter().fold(0, |sum, word| scramble(sum ^ word));
            return Ok(Some(json!(checksum)));
        }
        _ => return Ok(None),
    }
    Ok(Some(Value::Null))
}

fn spin() {
    while black_box(true) {}
}

/// Uses only WebAssembly's own call stack.
fn recurse(depth: u64) -> u64 {
    match depth {
        u64::MAX => 0,
        _ => scramble(recurse(depth + 1)) ^ depth,
    }
}

/// Takes a local's address, and so uses up the stack that Rust keeps in linear memory.
fn recurse_in_memory(depth: u64) -> u64 {
    match black_box(true) {
        true => black_box(recurse_in_memory(depth + 1)) ^ depth,
        false => depth,
    }
}

/// Gives bits that do not compress.
fn scramble(word: u64) -> u64 {
    let mixed = word.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}
