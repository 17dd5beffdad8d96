//! Decides which runs to advance, and when.
//!
//! The database is the truth. This holds its near wake-ups, sleeps until the first, and is
//! told of changes. A wrong entry costs only a look at the run's row, and a sweep finds
//! whatever it was not told of.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::io::AsyncReadExt;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::advance::Advanced;
use super::agenda::Agenda;
use super::alarm::Alarm;
use super::sweep::{Earliest, Swept};
use super::{Scope, Shared};
use crate::data_dir::Claim;
use crate::store::{Outgoing, ahead_of_disk};
use crate::{Error, Result, RunKey, Time, waking};

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// For this long, a run that is due again as its commit returns keeps its place among the active.
const TURN: Duration = Duration::from_millis(50);

pub enum Note {
    Wake(RunKey),
    Sweep,
    Finish,
}

enum Done {
    /// When it is next due and what it committed, unless it failed.
    Slice(RunKey, Option<Advanced>),
    Request(RunKey, String),
    Sweep(Result<Swept>),
    Refill(Result<Swept>),
}

pub struct Scheduler {
    shared: Arc<Shared>,
    claim: Claim,
    agenda: Agenda,
    /// The first wake-up that is too far off for the agenda.
    beyond: Earliest,
    /// By run and topic.
    sending: HashSet<(RunKey, String)>,
    /// Set at the start, and after a commit that failed and so may have happened.
    is_unsure_of_outbox: bool,
    /// These are polled on the guests' threads, and so need no task.
    slices: FuturesUnordered<BoxFuture<'static, Done>>,
    tasks: JoinSet<Done>,
    next_sweep: Instant,
    is_sweeping: bool,
    is_finishing: bool,
    alarm: Alarm,
    alarm_at: Option<Instant>,
}

impl Scheduler {
    pub fn new(shared: Arc<Shared>, claim: Claim) -> Result<Self> {
        Ok(Self {
            shared,
            claim,
            agenda: Agenda::default(),
            beyond: Earliest(None),
            sending: HashSet::new(),
            is_unsure_of_outbox: true,
            slices: FuturesUnordered::new(),
            tasks: JoinSet::new(),
            next_sweep: Instant::now(),
            is_sweeping: false,
            is_finishing: false,
            alarm: Alarm::new().map_err(Error::unavailable("make a timer"))?,
            alarm_at: None,
        })
    }

    pub async fn run(mut self, mut notes: mpsc::UnboundedReceiver<Note>) {
        let mut rings = [0; 256];
        while !(self.is_finishing && self.is_idle()) {
            if !self.is_finishing {
                self.start_work(notes.is_empty());
            }
            tokio::select! {
                biased;
                Some(done) = self.slices.next() => self.finished(done),
                Some(done) = self.tasks.join_next() => self.finished(done.expect("tasks catch their failures")),
                Some(note) = notes.recv() => self.noted(note),
                () = self.alarm.rung() => self.alarm_at = None,
                _ = self.claim.doorbell.read(&mut rings) => self.noted(Note::Sweep),
            }
            while let Some(Some(done)) = self.slices.next().now_or_never() {
                self.finished(done);
            }
            while let Some(done) = self.tasks.try_join_next() {
                self.finished(done.expect("tasks catch their failures"));
            }
            for _ in 0..notes.len() {
                notes
                    .try_recv()
                    .into_iter()
                    .for_each(|note| self.noted(note));
            }
        }
        if let Scope::Run(run) = &self.shared.config.scope
            && (self.shared.engine.status(run).await).is_ok_and(|status| status.has_ended())
        {
            self.claim.remove();
        }
    }

    fn is_idle(&self) -> bool {
        self.slices.is_empty() && self.tasks.is_empty()
    }

    fn start_work(&mut self, has_no_notes: bool) {
        let clock = self.shared.engine.clock.clone();
        self.start_sweeps(clock.now());
        if self.is_idle()
            && has_no_notes
            && let Some(first) = self.next_time()
        {
            clock.idle_until(first);
        }
        let now = clock.now();
        waking::afterwards(|| {
            while let Some(run) = self.agenda.start(now) {
                self.slices.push(advance(self.shared.clone(), run).boxed());
            }
        });
        self.start_sweeps(now);
        let until_sweep = match self.is_sweeping {
            true => SWEEP_EVERY,
            false => self.next_sweep.saturating_duration_since(Instant::now()),
        };
        let after = self
            .next_time()
            .map_or(until_sweep, |time| time.since(clock.now()).min(until_sweep));
        // An alarm that is too early only costs another round.
        let at = Instant::now() + after;
        if self
            .alarm_at
            .is_none_or(|set| set > at + Duration::from_micros(20))
        {
            self.alarm.set(after);
            self.alarm_at = Some(at);
        }
    }

    fn next_time(&self) -> Option<Time> {
        let beyond = self.beyond.0.filter(|_| !self.is_sweeping);
        self.agenda.next_start().into_iter().chain(beyond).min()
    }

    fn start_sweeps(&mut self, now: Time) {
        for tenant in self.agenda.take_run_dry() {
            let shared = self.shared.clone();
            self.tasks.spawn(async move {
                let mut swept = Swept::default();
                Done::Refill(
                    ahead_of_disk(shared.sweep_tenant(tenant, &mut swept))
                        .await
                        .map(|()| swept),
                )
            });
        }
        let is_due =
            Instant::now() >= self.next_sweep || self.beyond.0.is_some_and(|time| time <= now);
        if is_due && !self.is_sweeping {
            (self.is_sweeping, self.beyond.0, self.next_sweep) =
                (true, None, Instant::now() + SWEEP_EVERY);
            let (shared, unsure) = (
                self.shared.clone(),
                std::mem::take(&mut self.is_unsure_of_outbox),
            );
            self.tasks.spawn(async move {
                shared.warm.drop_idle(shared.config.keep_warm);
                Done::Sweep(shared.engine.answering(shared.sweep_all(unsure)).await)
            });
        }
    }

    fn noted(&mut self, note: Note) {
        match note {
            Note::Wake(run) => self.wake(run),
            Note::Sweep => self.next_sweep = Instant::now(),
            Note::Finish => self.is_finishing = true,
        }
    }

    fn wake(&mut self, run: RunKey) {
        self.agenda.add(self.shared.engine.clock.now(), run);
    }

    fn dispatch(&mut self, request: Outgoing) {
        let (run, topic) = (request.run.clone(), request.topic.clone());
        if self.sending.insert((run.clone(), topic.clone())) {
            let sending = self.shared.send(request);
            self.tasks.spawn(async move {
                sending.await;
                Done::Request(run, topic)
            });
        }
    }

    fn finished(&mut self, done: Done) {
        match done {
            // Its commit has told the hub before this, so time is not skipped past its outcome.
            Done::Request(run, topic) => _ = self.sending.remove(&(run, topic)),
            Done::Slice(run, None) => {
                self.is_unsure_of_outbox = true;
                self.agenda.finish(&run);
                self.wake(run);
            }
            Done::Slice(run, Some((wake_at, requests))) => {
                requests
                    .into_iter()
                    .for_each(|request| self.dispatch(request));
                let near = self.shared.near(self.shared.engine.clock.now());
                match wake_at {
                    _ if self.agenda.finish(&run) => self.wake(run),
                    Some(time) if time <= near => self.agenda.add(time, run),
                    far => self.beyond.note(far),
                }
            }
            Done::Sweep(swept) => {
                self.is_sweeping = false;
                self.take_in(swept);
            }
            Done::Refill(swept) => self.take_in(swept),
        }
    }

    fn take_in(&mut self, swept: Result<Swept>) {
        let swept = swept.unwrap_or_else(|error| {
            self.is_unsure_of_outbox = true;
            self.shared.report(error);
            Swept::default()
        });
        for request in swept.unanswered {
            // A slice under way hands over its own requests, in their order.
            if !request.is_interrupted && self.agenda.is_active(&request.run) {
                self.is_unsure_of_outbox = true;
            } else {
                self.dispatch(request);
            }
        }
        self.beyond.note(swept.beyond.0);
        for (time, run) in swept.wakes {
            self.agenda.add(time, run);
        }
        for (tenant, from) in swept.overflows {
            self.agenda.overflow(tenant, from);
        }
    }
}

fn advance(shared: Arc<Shared>, run: RunKey) -> impl Future<Output = Done> {
    let turn = ahead_of_disk(take_turn(shared.clone(), run.clone()));
    let turn = shared.guest_threads.drive(run.tenant, turn);
    async move {
        match turn.await {
            Ok(advanced) => Done::Slice(run, Some(advanced)),
            Err(error) => {
                shared.report(error);
                tokio::time::sleep(RETRY_AFTER).await;
                Done::Slice(run, None)
            }
        }
    }
}

async fn take_turn(shared: Arc<Shared>, run: RunKey) -> Result<Advanced> {
    let began = Instant::now();
    loop {
        match shared.advance(&run).await? {
            (Some(time), requests)
                if requests.is_empty()
                    && time <= shared.engine.clock.now()
                    && began.elapsed() < TURN => {}
            advanced => return Ok(advanced),
        }
    }
}
