//! Exports a resource that sleeps.

use std::cell::RefCell;
use std::thread::sleep;
use std::time::Duration;

use exports::test::composed::tallies::{Guest, GuestTally};

wit_bindgen::generate!("inner");

struct Tally {
    name: String,
    items: RefCell<Vec<String>>,
}

impl GuestTally for Tally {
    fn new(name: String) -> Self {
        let items = RefCell::default();
        Self { name, items }
    }

    fn add(&self, item: String, sleep_ms: u64) -> Vec<String> {
        let mut items = self.items.borrow_mut();
        sleep(Duration::from_millis(sleep_ms));
        items.push(item);
        items.clone()
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        sleep(Duration::from_millis(1));
        println!("inner: {} had {}", self.name, self.items.borrow().len());
    }
}

struct Inner;

impl Guest for Inner {
    type Tally = Tally;
}

export!(Inner);
