use super::*;
use crate::limits::LOG_ENTRIES_PER_RUN;
use crate::{Entry, Stream};

#[tokio::test]
async fn the_oldest_logs_are_trimmed_and_output_never_is() {
    const PER_SLICE: i64 = 700;
    const SLICES: i64 = LOG_ENTRIES_PER_RUN / PER_SLICE + 4;
    let is_output = |number: i64| number % 100 == 0;
    let entry = |number| Entry {
        at: START,
        stream: if is_output(number) {
            Stream::Output
        } else {
            Stream::Info
        },
        bytes: number.to_string().into(),
    };
    for database in Database::both() {
        let (store, run) = database.with_a_run().await;
        for version in 0..SLICES {
            let numbers = (version * PER_SLICE + 1).max(2)..=(version + 1) * PER_SLICE;
            let logs = Commit {
                journal: numbers.map(entry).collect(),
                ..slice(&run, version, parked())
            };
            assert!(commits(&store, logs).await);
        }

        let (mut kept, last) = (vec![1], SLICES * PER_SLICE);
        while let Some(&after) = kept.last().filter(|&&after| after < last) {
            let page = store.journal(&run, after, last).await.unwrap();
            assert!(!page.is_empty());
            for (number, read) in page {
                assert_eq!(read.bytes, entry(number).bytes);
                kept.push(number);
            }
        }
        // The first entry is the run's start.
        let oldest_log = *kept[1..]
            .iter()
            .find(|&&number| !is_output(number))
            .unwrap();
        assert!((LOG_ENTRIES_PER_RUN..LOG_ENTRIES_PER_RUN + 1000).contains(&(last - oldest_log)));
        let expected =
            (1..=last).filter(|&number| number == 1 || is_output(number) || number >= oldest_log);
        assert_eq!(kept, Vec::from_iter(expected));
    }
}
