//! Takes one scenario from its start to its end.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::TENANT;
use super::format::length;
use super::world::{JumpingClock, World};
use crate::file::tree::Fields;
use crate::link::Auth;
use crate::node::{Observer, Stepper};
use crate::{
    Action, Call, Callback, Clock, Code, Engine, Event, Grants, Json, LinkKind, Mailer, Name,
    NamePattern, NodeConfig, Receipt, Result, RunKey, Scope, Signal, Start, Time,
};

const MAX_SLICES: usize = 20_000;

pub struct Play<'a> {
    pub engine: Arc<Engine>,
    pub scenario: &'a Fields,
    pub observer: Arc<Observer>,
    pub world: World,
    pub run: RunKey,
    clock: Arc<JumpingClock>,
    stepper: Stepper,
}

impl<'a> Play<'a> {
    pub fn new(
        engine: Arc<Engine>,
        clock: Arc<JumpingClock>,
        scenario: &'a Fields,
    ) -> Result<Self> {
        let observer = Arc::<Observer>::default();
        let all: Vec<NamePattern> = vec!["*".parse()?];
        let config = NodeConfig {
            // Nothing leaves, and the mailer only gives mail its sender.
            grants: Grants {
                http: vec!["*".parse()?],
                secrets: all.clone(),
                variables: all.clone(),
                start: all,
                mail: true,
                ..Grants::default()
            },
            mailer: Some(Mailer::new("smtp://localhost", "hibernal@example.com")?),
            keep_warm: Duration::ZERO,
            observer: Some(observer.clone()),
            ..NodeConfig::new(Scope::All)
        };
        Ok(Self {
            stepper: Stepper::new(engine.clone(), config)?,
            world: World::new(scenario, clock.clone(), observer.clone()),
            run: TENANT.run("test".parse()?),
            engine,
            scenario,
            observer,
            clock,
        })
    }

    /// An error that is no fault is the scenario's failure.
    pub async fn through(&mut self, workflow: &Name) -> Result<()> {
        let mut events = self.begin(workflow).await?;
        let stop = self
            .scenario
            .text("stop_after")
            .map(|text| length(&text))
            .transpose()?;
        let stop = stop.map_or(Time::MAX, |length| self.clock.now().plus(length));
        for _ in 0..MAX_SLICES {
            let event_at = events.front().map(|(at, _)| *at).filter(|&at| at <= stop);
            let wake = self.stepper.next_wake(TENANT).await?;
            // What is due at the moment of an event comes before it.
            if let Some((at, run)) = wake.filter(|(at, _)| *at <= event_at.unwrap_or(stop)) {
                self.clock.set(at.max(self.clock.now()));
                self.stepper.advance(&run, &mut self.world).await?;
            } else if let Some((at, event)) = event_at.and_then(|_| events.pop_front()) {
                self.clock.set(at);
                let happened = self.happen(&event).await;
                happened.map_err(|error| {
                    error
                        .code
                        .error(format!("the event at {at} was refused: {error}"))
                })?;
            } else {
                return Ok(());
            }
            if let Some(request) = &self.world.unanswered {
                return Err(Code::NotFound.error(format!("nothing under http answers {request}")));
            }
        }
        Err(Code::TooLarge.error(format!(
            "it is still going after {MAX_SLICES} parks; give the scenario a stop_after"
        )))
    }

    /// Starts the run, and gives the events in the order of their times.
    async fn begin(&self, workflow: &Name) -> Result<VecDeque<(Time, Fields)>> {
        let (engine, it) = (&self.engine, self.scenario);
        let zone = hibernal_when::zone(it.text("zone").as_deref().unwrap_or("UTC"))?;
        let instant = |text: &str| {
            Result::<Time>::Ok(
                hibernal_when::until(text, &Default::default(), self.clock.now().to_utc(), zone)?
                    .into(),
            )
        };
        self.clock.set(instant(&it.string("now"))?);
        engine.set_zone(TENANT, zone).await?;
        for (name, value) in it.pairs("secrets") {
            engine
                .set_secret(TENANT, name.parse()?, value.as_str())
                .await?;
        }
        for (name, value) in it.pairs("variables") {
            engine
                .set_variable(TENANT, name.parse()?, Json::of(&value), None)
                .await?;
        }
        let start = Start {
            id: Some(self.run.id.clone()),
            input: it.get("input").map(|input| Json::of(&input)),
            key: it.text("key").map(|key| key.parse()).transpose()?,
            ..Start::new(workflow.clone())
        };
        engine.start(TENANT, start, None).await?;
        let (mut events, now) = (Vec::new(), self.clock.now());
        for event in it.list("events").into_iter().map(Fields) {
            let at = match (event.text("after"), event.text("at")) {
                (Some(after), None) => now.plus(length(&after)?),
                (None, at) => instant(&at.unwrap_or_default())?,
                _ => {
                    return Err(
                        Code::InvalidInput.error("an event has both after and at; remove one")
                    );
                }
            };
            if at < now {
                return Err(Code::InvalidTime
                    .error(format!("an event at {at} is before the run's start, {now}")));
            }
            events.push((at, event));
        }
        events.sort_by_key(|(at, _)| *at);
        Ok(events.into())
    }

    async fn happen(&self, it: &Fields) -> Result<()> {
        let (engine, data) = (&self.engine, Json::of(&it.data("data")));
        if let Some(name) = it.text("event") {
            let key = it.text("key").map(|key| key.parse()).transpose()?;
            engine
                .publish(TENANT, Event::new(name.parse()?, key, data), None)
                .await
                .map(drop)
        } else if let Some(name) = it.text("signal") {
            let signal = Signal {
                name: name.parse()?,
                payload: data,
            };
            engine
                .signal(&self.run, &signal, false, None)
                .await
                .map(drop)
        } else if let Some(name) = it.text("link") {
            self.use_link(&name, it).await
        } else if let Some(kind) = it.text("receipt") {
            let given = it.text("message_id").map(|id| id.parse()).transpose()?;
            let message_id = (given.or(self.world.last_message_id.clone())).ok_or_else(|| {
                Code::NotFound.error("no mail has been sent; give the receipt a message_id")
            })?;
            engine
                .report(
                    TENANT,
                    Receipt {
                        message_id,
                        r#type: kind.parse()?,
                        data,
                    },
                    None,
                )
                .await
                .map(drop)
        } else if let Some(name) = it.text("variable") {
            engine
                .set_variable(TENANT, name.parse()?, Json::of(&it.data("value")), None)
                .await
                .map(drop)
        } else {
            let action = match &it.string("action")[..] {
                "wake" => Action::Wake,
                "cancel" => Action::Cancel,
                _ => Action::Halt,
            };
            engine.act(&self.run, action).await.map(drop)
        }
    }

    async fn use_link(&self, name: &str, it: &Fields) -> Result<()> {
        let is_theirs = |kind: &LinkKind| match kind {
            LinkKind::Approval { approver, .. } => {
                !it.has("approver") || *approver == it.text("approver")
            }
            _ => true,
        };
        let (_, token, kind) = (self.observer.seen().links.iter().rev())
            .find(|(its, _, kind)| its.as_str() == name && is_theirs(kind))
            .cloned()
            .ok_or_else(|| Code::NotFound.error(format!("no such link {name} has been minted")))?;
        let mut call = Call {
            method: http::Method::POST,
            query: it.string("query"),
            headers: [(
                http::header::CONTENT_TYPE,
                http::HeaderValue::from_static("application/json"),
            )]
            .into_iter()
            .collect(),
            body: it
                .get("data")
                .map(|data| Json::of(&data).as_str().into())
                .unwrap_or_default(),
        };
        let (engine, link) = (&self.engine, self.engine.link(&token, &call).await?);
        match kind {
            LinkKind::Callback(callback) => {
                call.method = callback.method.parse().unwrap_or_default();
                // The scenario stands for a caller who has the credentials.
                engine
                    .call_back(
                        &link,
                        &Callback {
                            auth: Auth::None,
                            ..callback
                        },
                        &call,
                    )
                    .await
                    .map(drop)
            }
            LinkKind::Approval { approver, .. } => {
                let approved = !it.has("approved") || it.flag("approved");
                engine
                    .decide(
                        &link,
                        approver.as_deref(),
                        approved,
                        it.text("comment").as_deref(),
                    )
                    .await
            }
            LinkKind::Form(page) => {
                let typed = it
                    .pairs("data")
                    .into_iter()
                    .map(|(name, value)| (name, value.to_string()));
                let values = page
                    .read(&typed.collect())
                    .map_err(|problems| Code::InvalidInput.error(format!("{problems:?}")))?;
                engine.submit(&link, &values).await
            }
        }
    }
}
