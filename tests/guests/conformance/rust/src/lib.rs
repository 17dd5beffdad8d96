//! See ../../README.md for each case's input and output.

mod server;

use std::cell::Cell;
use std::hint::black_box;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hibernal::{Condition, Error, Failure, Snooze, all, any, http, pause, run, signal};
use serde_json::{Value, json};

hibernal::step!(step);

fn step(input: Value) -> Result<Value, Failure> {
    let text = |name: &str| input[name].as_str().unwrap_or_default();
    let length = text("pause");
    match text("case") {
        "scenario" => scenario(text("url"), length),
        "fail" => {
            pause(length)?.wait()?;
            println!("failing");
            black_box(outer(input["retryable"] == true))
        }
        "concurrent" => concurrent(length),
        "api" => api(),
        "server" => server::parent(text("workflow")),
        "server-child" => server::child(),
        "cancelled" => server::cancelled(),
        "handover" => {
            pause(length)?.wait()?;
            println!("handing over");
            match run::handover(json!({ "case": "handed-over", "count": 7 }))? {}
        }
        "handed-over" => Ok(json!({ "handed_over": run::input::<Value>()?["count"] })),
        "parks" => {
            for _ in 0..input["count"].as_u64().unwrap_or_default() {
                pause(length)?.wait()?;
            }
            Ok(json!({ "parks": input["count"] }))
        }
        other => Err(Failure::new(format!("no such case: {other}"))),
    }
}

fn recurse(depth: u32, length: &str) -> Result<u32, Error> {
    if depth == 0 {
        return Ok(0);
    }
    let below = recurse(depth - 1, length)?;
    pause(length)?.wait()?;
    Ok(depth + below)
}

struct Cleanup<'a>(&'a Cell<u32>);

impl Drop for Cleanup<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
        println!("cleanup");
    }
}

fn guarded(length: &str, cleanups: &Cell<u32>) -> Result<(), Failure> {
    let _cleanup = Cleanup(cleanups);
    println!("try");
    pause(length)?.wait()?;
    Err(Failure::new("boom"))
}

fn scenario(url: &str, length: &str) -> Result<Value, Failure> {
    let got = http::get(url).send()?;
    println!("get {}", got.status);
    let mut total = 0;
    for lap in 1..=3 {
        pause(length)?.wait()?;
        total += lap;
        println!("loop {lap}");
    }
    let sum = recurse(3, length)?;
    total += sum;
    println!("recursion {sum}");
    for square in (1..=3).map(|n| pause(length)?.wait().map(|_| n * n)) {
        let square = square?;
        total += square;
        println!("generator {square}");
    }
    let cleanups = Cell::new(0);
    if let Err(caught) = guarded(length, &cleanups) {
        pause(length)?.wait()?;
        println!("caught {caught}");
    }
    let posted = http::post(url).json(json!({ "total": total }))?.send()?;
    println!("post {}", posted.status);
    Ok(
        json!({ "get": got.text(), "post": posted.text(), "total": total, "cleanups": cleanups.get() }),
    )
}

#[inline(never)]
fn outer(retryable: bool) -> Result<Value, Failure> {
    black_box(middle(retryable))
}

#[inline(never)]
fn middle(retryable: bool) -> Result<Value, Failure> {
    black_box(inner(retryable))
}

#[inline(never)]
fn inner(retryable: bool) -> Result<Value, Failure> {
    assert!(retryable, "the order is lost");
    Err(Failure::new("the order is lost").retryable())
}

fn concurrent(length: &str) -> Result<Value, Failure> {
    let winner = any(&[&signal("go")?, &pause(length)?], "520w")?.wait()?.met[0];
    let race = ["signal", "pause"][winner];
    println!("race {race}");

    let mut sleepers = Vec::new();
    for units in [3, 1, 2] {
        sleepers.push((units, pause(Duration::from_millis(300) * units)?));
    }
    let mut order = Vec::new();
    while !sleepers.is_empty() {
        let conditions: Vec<_> = sleepers.iter().map(|(_, condition)| condition).collect();
        let (units, _) = sleepers.remove(any(&conditions, "1h")?.wait()?.met[0]);
        println!("woke {units}");
        order.push(units);
    }

    println!("waiting");
    // Not `all`: it needs a timeout, which a skipping clock would reach before the signal came.
    let go = signal("go")?;
    pause(length)?.wait()?;
    Ok(json!({ "race": race, "order": order, "payload": go.wait()?.data::<Value>()? }))
}

fn was_due(condition: Condition) -> Result<bool, Error> {
    let outcome = condition.wait()?;
    let due = outcome
        .target
        .is_some_and(|target| target <= outcome.resumed_at);
    Ok(due && outcome.waited >= Duration::from_millis(10) && condition.subscribe().ready())
}

fn api() -> Result<Value, Failure> {
    run::log(run::Level::Info, "api");
    run::checkpoint();
    run::set_deadline("30d")?;
    let key = run::idempotency_key;
    let pauses = [
        was_due(pause(Duration::from_millis(10))?)?,
        was_due(hibernal::pause_amount(0.01, "seconds")?)?,
        was_due(hibernal::pause_random("10ms", "20ms")?)?,
    ];
    let moved = Snooze::new()
        .zone("Europe/Paris")
        .modifiers("+1h")
        .tz_offset("60");
    let until = moved
        .until("2020-01-01 00:00")?
        .wait()?
        .target
        .unwrap_or(UNIX_EPOCH);
    let morning = Snooze::new().zone("UTC").business_day().at_time("09:00")?;
    let soon = SystemTime::now() + Duration::from_millis(300);
    let late = signal("never")?
        .timeout_at(soon)?
        .continue_on_timeout(7)?
        .wait()?;
    Ok(json!({
        "id": run::id(),
        "input": run::input::<Value>()?["case"],
        "keys": key("a") == key("a") && key("a") != key("b"),
        "pauses": pauses,
        "until": until.duration_since(UNIX_EPOCH)?.as_millis(),
        "at_time": morning.timeout("10ms")?.wait().err().map(|error| error.code),
        "default": late.timed_out.then_some(late.data::<u32>()?),
        "any": any(&[&signal("never")?, &pause("10ms")?], "1h")?.wait()?.met,
        "all": all(&[&pause("20ms")?, &pause("10ms")?], "1h")?.wait()?.met,
        "refused": pause("soon").err().map(|error| error.code),
    }))
}
