//! What each run does, and what its client sends it.

use std::collections::VecDeque;
use std::sync::Arc;

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use crate::{Action, Engine, Event, Json, Label, Result, RunKey, Signal, Start, TenantId, Time};

pub const WORKFLOW: &str = "script";
/// No resolver knows this name, and the seam answers before any is asked.
pub const SITE: &str = "simulated.invalid";
pub const COUNTER: &str = "counter";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Channel {
    Signal,
    Event,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    Pause {
        millis: i64,
    },
    Receive {
        by: Channel,
        timeout_millis: Option<i64>,
    },
    Post {
        has_key: bool,
    },
    Child,
    /// Of a variable that all runs share.
    Increment,
    Append,
    /// Large enough that its save is staged ahead of its commit.
    Grow,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Call {
    Start,
    /// Each channel's messages are 0, 1 and so on.
    Send(Channel, i64),
    Halt,
}

#[derive(Debug)]
pub struct Plan {
    pub run: RunKey,
    pub steps: Vec<Step>,
    /// The client repeats the first until it has an answer.
    pub calls: VecDeque<Call>,
    /// The next call waits for this, or else for a slice of its run to race with.
    pub call_at: Time,
    pub acknowledged: Vec<(Call, Time)>,
    pub may_halt: bool,
}

impl Plan {
    pub fn draw(number: usize, random: &mut StdRng) -> Self {
        let steps = Vec::from_iter((0..random.random_range(1..=5)).map(|_| Step::draw(random)));
        let (mut calls, mut sent) = (VecDeque::from([Call::Start]), [0, 0]);
        for step in &steps {
            if let Step::Receive { by, .. } = *step {
                calls.push_back(Call::Send(by, sent[by as usize]));
                sent[by as usize] += 1;
            }
        }
        let may_halt = random.random_ratio(1, 8);
        calls.extend(may_halt.then_some(Call::Halt));
        Self {
            run: TenantId::DEFAULT.run(format!("run-{number}").parse().unwrap()),
            steps,
            calls,
            call_at: Time(0),
            acknowledged: Vec::new(),
            may_halt,
        }
    }

    pub fn url(&self, step: usize) -> String {
        format!("http://{SITE}/{}/{step}", self.run.id)
    }

    /// Each step logs its number, and gives that, the time, its own outcome and the time again.
    fn script(&self) -> Value {
        let step = |(number, step): (usize, &Step)| {
            let operation = step.operation(number, self.url(number));
            json!({"steps": [{"log": format!("#{number}")}, {"now": null}, operation, {"now": null}]})
        };
        self.steps.iter().enumerate().map(step).collect()
    }

    /// Each has an identity, so that it is safe to repeat.
    pub fn call(
        &self,
        call: Call,
        engine: Arc<Engine>,
    ) -> impl Future<Output = Result<()>> + use<> {
        let (run, script) = (
            self.run.clone(),
            (call == Call::Start).then(|| Json::of(&self.script())),
        );
        async move {
            let label = |text: String| Some(text.parse::<Label>().unwrap());
            let (key, identity) = (
                label(run.id.to_string()),
                label(format!("{}-{call:?}", run.id)),
            );
            let name = "message".parse().unwrap();
            match call {
                Call::Start => {
                    let start = Start {
                        id: Some(run.id),
                        key,
                        input: script,
                        ..Start::new(WORKFLOW.parse().unwrap())
                    };
                    engine.start(run.tenant, start, None).await.map(drop)
                }
                Call::Send(Channel::Signal, number) => {
                    let signal = Signal {
                        name,
                        payload: Json::of(&number),
                    };
                    engine
                        .signal(&run, &signal, false, identity.as_ref())
                        .await
                        .map(drop)
                }
                Call::Send(Channel::Event, number) => {
                    let event = Event::new(name, key, Json::of(&number));
                    engine
                        .publish(run.tenant, event, identity.as_ref())
                        .await
                        .map(drop)
                }
                Call::Halt => engine.act(&run, Action::Halt).await.map(drop),
            }
        }
    }
}

/// So few that different things often fall due in one instant.
pub fn draw_millis(random: &mut StdRng) -> i64 {
    [3, 40, 1000, 60_000, 3_600_000][random.random_range(0..5)]
}

impl Step {
    fn draw(random: &mut StdRng) -> Self {
        let millis = draw_millis(random);
        match random.random_range(0..400) {
            0..80 => Self::Pause { millis },
            80..230 => Self::Receive {
                by: if random.random() {
                    Channel::Signal
                } else {
                    Channel::Event
                },
                timeout_millis: random.random::<bool>().then_some(millis),
            },
            230..310 => Self::Post {
                has_key: random.random(),
            },
            310..340 => Self::Child,
            340..370 => Self::Increment,
            370..399 => Self::Append,
            _ => Self::Grow,
        }
    }

    fn operation(self, number: usize, url: String) -> Value {
        let pause = json!({"pause": "5ms"});
        match self {
            Self::Pause { millis } => json!({"pause": format!("{millis}ms")}),
            Self::Receive { by, timeout_millis } => {
                let mut wait =
                    json!({(if by == Channel::Signal { "signal" } else { "event" }): "message"});
                if let Some(millis) = timeout_millis {
                    (wait["timeout"], wait["default"]) = (json!(format!("{millis}ms")), json!(-1));
                }
                wait
            }
            Self::Post { has_key: false } => json!({"http": url, "method": "POST"}),
            Self::Post { has_key: true } => {
                json!({"http": url, "method": "POST", "headers": {"Idempotency-Key": url}})
            }
            Self::Child => {
                json!({"steps": [{"start": WORKFLOW, "input": [pause]}, {"child": "$last"}]})
            }
            Self::Increment => json!({"increment": COUNTER}),
            Self::Append => {
                json!({"steps": [{"append": "file", "text": number.to_string()}, {"checkpoint": null}, {"read": "file"}]})
            }
            Self::Grow => {
                json!({"steps": [{"allocate_mib": 3}, {"heap_checksum": null}, pause, {"heap_checksum": null}]})
            }
        }
    }
}
