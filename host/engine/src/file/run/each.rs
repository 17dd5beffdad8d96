//! `for_each`. Each lane has one item under way, and takes the next when that ends.

use serde::{Deserialize, Serialize};

use super::Slice;
use super::names::Local;
use super::steps::Place;
use super::stop::{Flow, Stop};
use super::values::{Cell, Collected, Queue, Scope};
use crate::file::tree::Step;
use crate::template::to_json;

#[derive(Serialize, Deserialize)]
pub struct Each {
    length: usize,
    begun: usize,
    queue: Queue,
    lanes: Vec<Option<Item>>,
    collected: Collected,
}

#[derive(Serialize, Deserialize)]
struct Item {
    index: usize,
    value: Cell,
    scope: Scope,
    place: Place,
}

impl<'a> Slice<'a> {
    pub(super) fn begin_each(&mut self, step: &Step) -> Flow<Each> {
        let (list, mut length) = (self.value(Some(step.main()))?, 0);
        let items = list
            .try_iter()
            .into_iter()
            .flatten()
            .inspect(|_| length += 1);
        let items = items.map(|item| to_json(&item).map_err(Stop::at(step.main().at)));
        let queue = Queue::new(items, self.values)?;
        let lanes = (0..step.concurrency().min(length)).map(|_| None).collect();
        Ok(Each {
            length,
            begun: 0,
            queue,
            lanes,
            collected: Collected::default(),
        })
    }

    pub(super) fn each(&mut self, step: &'a Step, each: &mut Each) -> Flow<()> {
        let Each {
            length,
            begun,
            queue,
            lanes,
            collected,
        } = each;
        let collect = step.args.get("collect");
        self.side_by_side(lanes, |slice, _, lane| {
            while lane.is_some() || begun < length {
                if lane.is_none() {
                    slice.take_turn()?;
                    let value = queue.pop(slice.values)?;
                    *lane = Some(Item {
                        index: *begun,
                        value,
                        scope: Scope::default(),
                        place: Place::default(),
                    });
                    *begun += 1;
                }
                let Item {
                    index,
                    value,
                    scope,
                    place,
                } = lane.as_mut().expect("it was filled");
                let body = |slice: &mut Self| {
                    slice.within(scope, |slice| {
                        slice.block(step.args.block("do"), place)?;
                        slice.json(collect)
                    })
                };
                let (item, count) = (
                    Local::Cell(value.clone()),
                    Local::Loop {
                        index: *index,
                        length: Some(*length),
                    },
                );
                let result = slice.with("loop", count, |slice| {
                    slice.with(step.item_name(), item, body)
                })?;
                if collect.is_some() && slice.is_read(step) {
                    collected.add(*index, result.as_str(), slice.values)?;
                }
                slice.release_item(lane.take())?;
            }
            Ok(())
        })?;
        let list = collected.take(self.values)?;
        self.output_json(step, if collect.is_some() { &list } else { "null" })
    }

    fn release_item(&mut self, item: Option<Item>) -> Flow<()> {
        let Some(Item {
            value,
            scope,
            place,
            ..
        }) = item
        else {
            return Ok(());
        };
        self.values.free(value)?;
        scope.free(self.values)?;
        self.abandon(place)
    }

    pub(super) fn release_each(&mut self, mut each: Each) -> Flow<()> {
        each.queue.free(self.values)?;
        each.collected.take(self.values)?;
        each.lanes
            .into_iter()
            .try_for_each(|item| self.release_item(item))
    }
}
