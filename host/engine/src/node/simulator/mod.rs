//! Two nodes and their clients, on one SQLite database and a virtual clock, with faults drawn from a seed.
//!
//! Slices, sweeps, the dispatcher, the store and the guest are the real ones. The simulator takes the
//! place of the scheduler and the network. It runs one task at a time, and stops it at each read, before and
//! after each write, and before and after each request. There the operation may fail, its answer may be lost, or its
//! node may crash. No lease keeps the nodes apart, so their slices race as those of a frozen node do.
//!
//! `HIBERNAL_TEST_SEEDS` is a count, or a range such as `71..72`. A seed fixes the plans, the order and the faults,
//! and not the ids and nonces that the engine draws.

mod check;
mod plan;
mod rig;
pub mod seam;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;

use self::check::{Broken, Invariant};
use self::rig::Rig;
use self::seam::Planted;
use self::world::World;

const SEEDS: Range<u64> = 0..200;

/// How often each kind of thing happened.
type Tally = BTreeMap<&'static str, u64>;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("HIBERNAL_TEST_SEEDS") else {
        return SEEDS;
    };
    let (from, to) = text.split_once("..").unwrap_or(("0", &text));
    from.parse().unwrap()..to.parse().unwrap()
}

#[tokio::test]
async fn no_seed_breaks_an_invariant() {
    let (rig, seeds, mut tally) = (Rig::new().await, seeds(), Tally::new());
    for seed in seeds.clone() {
        let mut world = World::new(&rig, seed, &mut tally);
        if let Err(Broken(invariant, how)) = world.run().await {
            panic!("{}\nseed {seed} breaks {invariant:?}: {how}", world.story());
        }
    }
    println!("seeds {seeds:?} passed: {tally:#?}");
    for kind in world::HAPPENINGS {
        assert!(
            seeds.end - seeds.start < SEEDS.end || tally.contains_key(kind),
            "no seed had {kind}"
        );
    }
}

#[tokio::test]
async fn planted_faults_are_caught() {
    const NO_FENCE: (&str, &str) = ("run = $2 AND version = $3 AND", "run = $2 AND $3 = $3 AND");
    let faults: [(&str, Planted, Invariant); 7] = [
        ("no fence", &[NO_FENCE], Invariant::EachWaitResolvesOnce),
        (
            "a signal that was taken stays",
            &[(
                "DELETE FROM inbox WHERE tenant = $1 AND run = $2 AND topic = $3 AND message = $4",
                "SELECT $1",
            )],
            Invariant::EachWaitResolvesOnce,
        ),
        (
            "timers fire 2 ms early",
            &[(
                "ended_at = $6, wake_at = $7,",
                "ended_at = $6, wake_at = $7 - 2000, woken_at = $7 - 2000,",
            )],
            Invariant::NoTimerFiresEarly,
        ),
        (
            "a start is acknowledged without its input",
            &[
                ("$20, $21,", "$20, NULLIF($21, $21),"),
                (
                    "inputs VALUES ($1, $2,",
                    "inputs VALUES ($1, $2 || '-lost',",
                ),
            ],
            Invariant::NothingAcknowledgedIsLost,
        ),
        (
            "half of a failed transaction stays",
            &[("ROLLBACK", "COMMIT")],
            Invariant::NothingAcknowledgedIsLost,
        ),
        (
            "a stale slice's commands are carried out, and its log dropped",
            &[
                NO_FENCE,
                ("last_entry + $22", "last_entry + $22 * (version = $3)"),
                ("recent || $23", "recent || iif(version = $3, $23, '')"),
                ("INSERT INTO journal", "INSERT OR IGNORE INTO journal"),
            ],
            Invariant::NoEffectWithoutACommit,
        ),
        (
            "a commit overlooks what came during its slice",
            &[("last_message = $28", "$28 = $28")],
            Invariant::EveryRunEnds,
        ),
    ];
    let (rig, mut tally) = (Rig::new().await, Tally::new());
    'faults: for (name, planted, expected) in faults {
        rig.seam.lock().planted = planted;
        let mut others = Vec::new();
        for seed in SEEDS {
            match World::new(&rig, seed, &mut tally).run().await {
                Err(Broken(invariant, how)) if invariant == expected => {
                    println!("{name}: seed {seed} breaks {invariant:?}: {how:.200}");
                    continue 'faults;
                }
                outcome => others.extend(outcome.err().map(|broken| broken.0)),
            }
        }
        panic!(
            "no seed caught {name:?} as {expected:?}, only as {others:?}; has its statement changed?"
        );
    }
}
