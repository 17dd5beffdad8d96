use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hibernal::Failure;
use hibernal::run::{self, Level};
use serde_json::{Value, json};

use crate::{Operation, Performed, Script};

pub fn perform(script: &mut Script, it: Operation) -> Performed {
    Ok(Some(match it.name {
        "steps" => script.perform_all(it.argument),
        "repeat" => (0..it.number())
            .map(|_| script.perform(&it.options["each"]))
            .collect(),
        "guarded" => {
            let _guard = PrintsOnDrop;
            script.perform_all(it.argument)
        }
        "now" => json!(millis(SystemTime::now())),
        "now_us" => json!(UNIX_EPOCH.elapsed().unwrap().as_micros()),
        "random" => {
            let drawn = RandomState::new().hash_one(0);
            println!("drew {drawn}");
            json!(drawn)
        }
        "edition" => json!(include_str!("edition.txt").trim()),
        "handover" => match run::handover(it.argument)? {},
        _ => return perform_for_effect(script, it),
    }))
}

fn perform_for_effect(script: &mut Script, it: Operation) -> Performed {
    match it.name {
        "print" => println!("{}", it.text()),
        "log" => run::log(Level::Info, &it.text()),
        "sleep_ms" => std::thread::sleep(Duration::from_millis(it.number())),
        "checkpoint" => run::checkpoint(),
        "deadline" => run::set_deadline(it.text())?,
        "fail" => script.failure = Some(Failure::new(it.text())),
        _ => return Ok(None),
    }
    Ok(Some(Value::Null))
}

struct PrintsOnDrop;

impl Drop for PrintsOnDrop {
    fn drop(&mut self) {
        println!("the guard was dropped");
    }
}

pub fn millis(time: SystemTime) -> u128 {
    time.duration_since(UNIX_EPOCH).unwrap().as_millis()
}
