//! Seeded signals, slices and stale slices, against a model of what should be stored.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

const SEED: u64 = 2027;
const STEPS: i64 = 400;

#[derive(Default)]
struct Model {
    version: i64,
    last_message: i64,
    messages: Vec<i64>,
    pieces: Vec<i64>,
    listening: bool,
    wake_at: Option<Time>,
}

impl Model {
    fn receive(&mut self, now: Time) {
        self.last_message += 1;
        self.messages.push(self.last_message);
        if self.listening {
            self.wake_at = self.wake_at.into_iter().chain([now]).min();
        }
    }

    fn commit(&mut self, commit: &Commit, now: Time) {
        let Next::Parked(parked) = &commit.next else {
            unreachable!("every slice here parks");
        };
        self.version += 1;
        self.messages
            .retain(|&message| !commit.taken.iter().any(|taken| taken.1 == message));
        self.pieces
            .retain(|&piece| !parked.removed.contains(&(piece as u64)));
        self.pieces
            .extend(parked.added.iter().map(|(id, _)| *id as i64));
        self.listening = parked.wait.listening;
        self.wake_at = match parked.wait.listening && self.last_message > commit.seen.message {
            true => Some(now),
            false => parked.wait.wake_at.into_iter().chain(commit.deadline).min(),
        };
    }

    fn random_slice(&self, run: &RunKey, now: Time, random: &mut StdRng) -> Commit {
        let mut some_time = || {
            random
                .random_bool(0.5)
                .then(|| Time(now.0 + random.random_range(0..5)))
        };
        let (wake_at, deadline) = (some_time(), some_time());
        let mut some_of =
            |all: &[i64]| Vec::from_iter(all.iter().copied().filter(|_| random.random_bool(0.3)));
        let (taken, removed) = (some_of(&self.messages), some_of(&self.pieces));
        let parked = Parked {
            wait: Wait {
                wake_at,
                listening: random.random(),
                ..Wait::default()
            },
            removed: removed.into_iter().map(|piece| piece as u64).collect(),
            ..with_pieces([now.0 as u64], 8)
        };
        Commit {
            seen: seen(
                self.version - i64::from(random.random_bool(0.2)),
                self.last_message - random.random_range(0..2),
            ),
            deadline,
            taken: taken
                .into_iter()
                .map(|message| (TOPIC.into(), message))
                .collect(),
            ..slice(run, self.version, parked)
        }
    }
}

#[tokio::test]
async fn the_store_agrees_with_a_model() {
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        let mut random = StdRng::seed_from_u64(SEED);
        let mut model = Model {
            wake_at: Some(START),
            ..Model::default()
        };
        for now in (START.0..START.0 + STEPS).map(Time) {
            NOW.set(now);
            if random.random_bool(0.4) {
                model.receive(now);
                signal(&store, &run).await.unwrap();
            } else {
                let commit = model.random_slice(&run, now, &mut random);
                let is_current = commit.seen.version == model.version;
                if is_current {
                    model.commit(&commit, now);
                }
                assert_eq!(commits(&store, commit).await, is_current, "at {now:?}");
            }
            let due = due(&store, &run).await;
            assert_eq!(
                (due.version, due.wake_at),
                (model.version, model.wake_at),
                "at {now:?}"
            );
            assert_eq!(messages(&store).await, model.messages, "at {now:?}");
            assert_eq!(pieces(&store).await, model.pieces, "at {now:?}");
            let pending = numbers(&store, "SELECT pending_signals FROM runs").await;
            assert_eq!(pending, [model.messages.len() as i64], "at {now:?}");
        }
    }
}
