//! A benchmark: stdin gives a number of rounds of mixed work, and stdout gets a checksum.
//!
//! It never sleeps, but no compiler can know that: every hot callback may reach the sleep in
//! [`maybe_sleep`], and so pays whatever being ready to sleep costs.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::hint::black_box;

use regex::{Captures, Regex};
use serde_json::{Value, json};

const ORDERS_PER_ROUND: u64 = 200;

fn maybe_sleep() {
    if black_box(false) {
        guests::sleep();
    }
}

fn mix(state: u64, value: u64) -> u64 {
    (state.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn mix_text(state: u64, text: &str) -> u64 {
    text.bytes().map(u64::from).fold(state, mix)
}

struct Order {
    customer: String,
    cents: u64,
    note: String,
}

impl Order {
    fn from_json(value: &Value) -> Option<Self> {
        maybe_sleep();
        Some(Self {
            customer: value["customer"].as_str()?.into(),
            cents: value["price"]["cents"].as_u64()?,
            note: value["note"].as_str()?.into(),
        })
    }
}

trait PriceRule {
    fn apply(&self, cents: u64) -> u64;
}

struct Tax(f64);

impl PriceRule for Tax {
    fn apply(&self, cents: u64) -> u64 {
        maybe_sleep();
        (cents as f64 * (1.0 + self.0)).round() as u64
    }
}

struct Rebate(u64);

impl PriceRule for Rebate {
    fn apply(&self, cents: u64) -> u64 {
        maybe_sleep();
        cents.saturating_sub(self.0)
    }
}

fn print_orders(seed: u64) -> String {
    let orders = (0..ORDERS_PER_ROUND).map(|id| {
        maybe_sleep();
        let random = mix(mix(seed, id), id) >> 16;
        json!({
            "id": id,
            "customer": format!("customer-{}", random % 37),
            "price": {"cents": random % 100_000, "currency": "EUR"},
            "note": format!("send bin-{} to dock {}", random % 977, random % 9),
        })
    });
    orders.collect::<Value>().to_string()
}

fn parse_orders(document: &str) -> Option<Vec<Order>> {
    let values: Vec<Value> = serde_json::from_str(document).ok()?;
    values.iter().map(Order::from_json).collect()
}

fn round(seed: u64, bins: &Regex, rules: &[Box<dyn PriceRule>]) -> u64 {
    let mut orders = parse_orders(&print_orders(seed)).expect("printed orders parse");
    orders.sort_by(|left, right| {
        maybe_sleep();
        (&left.customer, left.cents).cmp(&(&right.customer, right.cents))
    });

    // Fixed keys make every run do the same work.
    let mut totals = HashMap::<&str, u64, BuildHasherDefault<DefaultHasher>>::default();
    let mut checksum = seed;
    for order in &orders {
        let due = rules.iter().fold(order.cents, |due, rule| rule.apply(due));
        let total = totals.entry(&order.customer).or_default();
        *total += due;
        let note = bins.replace_all(&order.note, |found: &Captures| {
            maybe_sleep();
            format!("{}/{}", &found[2], &found[1])
        });
        checksum = mix_text(mix(checksum, *total), &note);
    }
    checksum
}

fn main() -> Result<(), regex::Error> {
    let bins = Regex::new("([a-z]+)-([0-9]+)")?;
    let rules: Vec<Box<dyn PriceRule>> =
        black_box(vec![Box::new(Rebate(250)), Box::new(Tax(0.19))]);
    let checksum =
        (0..guests::input()).fold(1, |seed, index| round(mix(seed, index), &bins, &rules));
    println!("{checksum:016x}");
    Ok(())
}
