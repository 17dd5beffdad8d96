//! A seeded mutation fuzzer, which the tests of several crates include.
//!
//! It has no coverage feedback. An input joins the corpus when the target describes its outcome in
//! words that it has not used before. `docs/security.md` says how to run it for long.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::time::{ClockId, clock_gettime};

const MAX_CORPUS: usize = 5000;
const REPORT_EVERY: Duration = Duration::from_secs(30);
/// Edges of bytes, and of LEB128.
const EDGES: [u8; 8] = [0, 1, 2, 0x3f, 0x40, 0x7f, 0x80, 0xff];

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap())
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap()
}

fn mutate(rng: &mut StdRng, input: &mut Vec<u8>, other: &[u8]) {
    if input.is_empty() || other.is_empty() {
        return input.push(rng.random());
    }
    let (at, from) = (
        rng.random_range(..input.len()),
        rng.random_range(..other.len()),
    );
    let length = 1 << rng.random_range(0..6);
    let (here, part) = (
        at..input.len().min(at + length),
        &other[from..other.len().min(from + length)],
    );
    // Most keep the length, since binary formats state theirs.
    match rng.random_range(0..12) {
        0 | 1 => input[at] ^= 1 << rng.random_range(0..8),
        2 | 3 => input[at] = input[at].wrapping_add_signed(rng.random_range(-4..=4)),
        4 => input[at] = EDGES[rng.random_range(..EDGES.len())],
        5 => input[at] = rng.random(),
        6 | 7 => input[here]
            .iter_mut()
            .zip(part)
            .for_each(|(to, from)| *to = *from),
        8 => _ = input.drain(here),
        9 => _ = input.splice(at..at, part.iter().copied()),
        10 => _ = input.splice(at..at, vec![input[at]; length]),
        _ => _ = input.splice(at..=at, std::iter::repeat_n(0xff, length.min(9)).chain([1])),
    }
}

/// Tries `quick` inputs, or goes on for `FUZZ_SECONDS` of CPU time. `target` must not panic.
/// Gives how many kinds of outcome it saw.
pub fn fuzz(
    name: &str,
    quick: u64,
    mut corpus: Vec<Vec<u8>>,
    mut target: impl FnMut(&[u8]) -> String,
) -> usize {
    let (seed, budget) = (
        setting("FUZZ_SEED").unwrap_or(0),
        setting("FUZZ_SECONDS").map(Duration::from_secs),
    );
    let (mut rng, seeds) = (StdRng::seed_from_u64(seed), corpus.len());
    let (mut outcomes, mut failures) = (HashSet::new(), Vec::new());
    let (started, mut reported) = (cpu_time(), Instant::now());
    for executions in 1.. {
        let choices = if rng.random() { seeds } else { corpus.len() };
        let mut input = corpus[rng.random_range(..choices)].clone();
        for _ in 0..1 << rng.random_range(0..3) {
            let other = &corpus[rng.random_range(..corpus.len())];
            mutate(&mut rng, &mut input, other);
        }
        match catch_unwind(AssertUnwindSafe(|| target(&input))) {
            Ok(outcome) => {
                // Its words, less the numbers and what it quotes from the input.
                let words = outcome.split(['"', '`']).step_by(2).flat_map(str::chars);
                let kind: String = words
                    .filter(|letter| letter.is_ascii_alphabetic() && !letter.is_ascii_hexdigit())
                    .take(80)
                    .collect();
                if outcomes.insert(kind) && corpus.len() < MAX_CORPUS {
                    corpus.push(input);
                }
            }
            Err(_) => {
                let file = format!(
                    "{}/fuzz-{name}-{seed}-{executions}",
                    env!("CARGO_TARGET_TMPDIR")
                );
                std::fs::write(&file, input).unwrap();
                eprintln!("that input is in {file}");
                failures.push(file);
            }
        }
        let spent = cpu_time() - started;
        let is_done =
            budget.map_or(executions >= quick, |budget| spent >= budget) || failures.len() >= 20;
        if is_done || reported.elapsed() > REPORT_EVERY {
            reported = Instant::now();
            eprintln!(
                "{name}: {executions} inputs in {spent:.0?} of CPU, {} kinds of outcome, {} failures",
                outcomes.len(),
                failures.len()
            );
        }
        if is_done {
            break;
        }
    }
    assert!(failures.is_empty(), "these inputs failed: {failures:?}");
    outcomes.len()
}
