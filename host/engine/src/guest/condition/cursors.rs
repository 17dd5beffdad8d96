//! How far a run has read the tenant's events. An event is stored once for all runs,
//! so each run remembers for itself which it has taken.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::event::{Matcher, unmatched_note};
use crate::guest::Host;
use crate::{Name, Stream, Time, versioned};

/// For each name and key. A run that uses more filters than this reads some events again.
const MAX_REMEMBERED_MATCHERS: usize = 8;
const MAX_PAGE: i64 = 32;

/// By an event's name and its key, which is empty for none.
#[derive(Default, Serialize, Deserialize)]
pub struct Cursors(BTreeMap<(Name, String), Cursor>);

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Cursor {
    /// All up to this one are taken, and those in the set.
    taken_to: i64,
    taken: BTreeSet<i64>,
    /// By a matcher's hash: all up to this one are taken or do not match.
    rejected_to: BTreeMap<[u8; 16], i64>,
}

#[derive(Clone)]
pub struct FoundEvent {
    stream: (Name, String),
    pub number: i64,
    pub at: Time,
    data: String,
}

impl Cursors {
    pub fn take(&mut self, event: FoundEvent) -> String {
        self.0
            .entry(event.stream)
            .or_default()
            .taken
            .insert(event.number);
        event.data
    }
}

impl Host {
    /// The oldest, with this key or with none, that matches and is neither taken nor `allotted`.
    pub(super) fn next_event(
        &mut self,
        name: &Name,
        key: &str,
        matcher: &Matcher,
        explain: bool,
        allotted: &HashSet<i64>,
    ) -> Result<Option<FoundEvent>> {
        let mut found = Vec::new();
        for key in BTreeSet::from([key, ""]) {
            let stream = (name.clone(), key.to_owned());
            let mut cursor = self
                .state
                .carried
                .cursors
                .0
                .remove(&stream)
                .unwrap_or_default();
            found.extend(self.scan(&stream, &mut cursor, matcher, explain, allotted)?);
            if cursor != Cursor::default() {
                self.state.carried.cursors.0.insert(stream, cursor);
            }
        }
        Ok(found.into_iter().min_by_key(|event| event.number))
    }

    fn scan(
        &mut self,
        stream: &(Name, String),
        cursor: &mut Cursor,
        matcher: &Matcher,
        explain: bool,
        allotted: &HashSet<i64>,
    ) -> Result<Option<FoundEvent>> {
        let hash = *blake3::hash(&versioned::encode(matcher))
            .as_bytes()
            .first_chunk()
            .expect("it is longer");
        let (rejected_to, last) = (
            cursor.rejected_to.get(&hash).copied().unwrap_or(0),
            self.context.run.last_event,
        );
        let mut after = self
            .context
            .run
            .first_event
            .max(cursor.taken_to)
            .max(rejected_to);
        // Whether all so far have been taken, and whether none so far has matched.
        let (mut all_taken, mut none_matched, mut page) = (rejected_to <= cursor.taken_to, true, 2);
        while after < last {
            let (name, key) = stream;
            let events = self
                .context
                .stored
                .read(|store, run| store.events(run.tenant, name, key, after, last, page))?;
            after = if events.len() as i64 == page {
                events[events.len() - 1].event
            } else {
                last
            };
            page = (page * 4).min(MAX_PAGE);
            for event in events {
                if all_taken && cursor.taken.remove(&event.event) {
                    cursor.taken_to = event.event;
                    continue;
                }
                all_taken = false;
                if cursor.taken.contains(&event.event) {
                    continue;
                }
                let input = if matcher.needs_input() {
                    self.input()?
                } else {
                    None
                };
                match matcher.check(&event.data, input) {
                    Ok(()) if allotted.contains(&event.event) => none_matched = false,
                    Ok(()) => {
                        return Ok(Some(FoundEvent {
                            stream: stream.clone(),
                            number: event.event,
                            at: event.published_at,
                            data: event.data,
                        }));
                    }
                    Err(why) if none_matched => {
                        if explain {
                            self.print(
                                Stream::Unmatched,
                                unmatched_note(name, &why.message).as_bytes(),
                            )?;
                        }
                        if !cursor.rejected_to.contains_key(&hash)
                            && cursor.rejected_to.len() == MAX_REMEMBERED_MATCHERS
                        {
                            cursor.rejected_to.pop_first();
                        }
                        cursor.rejected_to.insert(hash, event.event);
                    }
                    Err(_) => {}
                }
            }
        }
        Ok(None)
    }
}
