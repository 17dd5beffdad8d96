//! One seed: which task goes next, what goes wrong, and when time passes.

use std::collections::VecDeque;
use std::fmt::Write;
use std::pin::Pin;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Tally;
use super::check::{self, Broken, Invariant, Verdict};
use super::plan::{Plan, draw_millis};
use super::rig::Rig;
use super::seam::{Gate, Point};
use crate::node::schedule::Note;
use crate::node::sweep::Swept;
use crate::store::Outgoing;
use crate::{Clock, Code, Error, Result, RunKey, Time};

/// Far more than any plan needs once the faults have stopped.
const MAX_TURNS: usize = 5000;
const HANG: Duration = Duration::from_secs(120);

/// A full set of seeds must have each, or the seam has been bypassed.
pub const HAPPENINGS: [&str; 9] = [
    "a failed read",
    "a failed read in a guest",
    "a failed write",
    "a failed statement",
    "a lost answer",
    "a crash",
    "a crash after a commit",
    "a request",
    "slices of one run at once",
];

#[derive(Debug, Clone, PartialEq)]
enum Job {
    Slice(RunKey),
    Send(RunKey, String),
    Sweep,
    Client(usize),
}

enum Done {
    Slice(RunKey, Result<(Option<Time>, Vec<Outgoing>)>),
    Send,
    Sweep(Result<Swept>),
    Client(usize, Result<()>),
}

struct Task {
    node: usize,
    job: Job,
    work: Pin<Box<dyn Future<Output = Done>>>,
    gate: Option<Gate>,
    /// Its chance of going next. A low one is a node that freezes.
    weight: u32,
}

#[derive(Clone)]
enum Turn {
    Resume(usize),
    Begin(usize, Job),
    Tick,
}

/// What a node's scheduler would hold in memory.
#[derive(Default)]
struct Memory {
    agenda: Vec<(Time, RunKey)>,
    to_send: VecDeque<Outgoing>,
}

pub struct World<'a> {
    rig: &'a Rig,
    random: StdRng,
    plans: Vec<Plan>,
    tasks: Vec<Task>,
    nodes: [Memory; 2],
    faulty_turns: usize,
    fault_percent: u32,
    arrived: Vec<String>,
    /// No plan makes a call that should be refused.
    refusal: Option<Error>,
    story: String,
    tally: &'a mut Tally,
}

impl<'a> World<'a> {
    pub fn new(rig: &'a Rig, seed: u64, tally: &'a mut Tally) -> Self {
        rig.reset();
        let mut random = StdRng::seed_from_u64(seed);
        let runs = random.random_range(1..=3);
        Self {
            rig,
            plans: (0..runs)
                .map(|number| Plan::draw(number, &mut random))
                .collect(),
            tasks: Vec::new(),
            nodes: Default::default(),
            faulty_turns: random.random_range(20..300),
            fault_percent: random.random_range(1..25),
            arrived: Vec::new(),
            refusal: None,
            story: String::new(),
            tally,
            random,
        }
    }

    pub fn story(&self) -> String {
        format!("{}{:?}", self.story, self.plans)
    }

    pub async fn run(&mut self) -> Verdict {
        let verdict = self.play().await;
        for node in 0..self.nodes.len() {
            self.crash(node).await;
        }
        verdict
    }

    async fn play(&mut self) -> Verdict {
        let engine = &self.rig.machines[0].shared.engine;
        for _ in 0..MAX_TURNS {
            self.faulty_turns = self.faulty_turns.saturating_sub(1);
            match self.draw_turn() {
                Some(Turn::Resume(task)) => self.resume(task).await,
                Some(Turn::Begin(node, job)) => self.begin(node, job).await,
                Some(Turn::Tick) => {
                    let millis = [1, 2, 39, 999][self.random.random_range(0..4)];
                    self.pass_time(self.rig.clock.now().plus(Duration::from_millis(millis)));
                }
                None if self.idle().await => {}
                None => return check::end(engine, &self.plans, &self.arrived).await,
            }
            if let Some(error) = self.refusal.take() {
                return Err(Broken(Invariant::NothingAcknowledgedIsLost, error.message));
            }
            self.hear_notes();
            let arrived = self.rig.seam.lock().arrived.pop();
            if let Some(url) = arrived {
                self.note("a request");
                check::request(engine, &self.plans, &url).await?;
                self.arrived.push(url);
            }
        }
        Err(Broken(
            Invariant::EveryRunEnds,
            "the nodes never come to rest".into(),
        ))
    }

    fn is_faulty(&mut self) -> bool {
        self.faulty_turns > 0 && self.random.random_ratio(self.fault_percent, 100)
    }

    fn note(&mut self, happening: &'static str) {
        *self.tally.entry(happening).or_default() += 1;
        _ = writeln!(self.story, "  {happening}");
    }

    fn pass_time(&mut self, time: Time) {
        self.rig.clock.move_to(time);
        _ = writeln!(self.story, "it is {}", self.rig.clock.now());
    }

    /// None if all is at rest.
    fn draw_turn(&mut self) -> Option<Turn> {
        let (now, any_node) = (
            self.rig.clock.now(),
            self.random.random_range(0..self.nodes.len()),
        );
        let mut turns = Vec::from_iter(
            (self.tasks.iter().enumerate()).map(|(at, task)| (Turn::Resume(at), task.weight)),
        );
        for (node, memory) in self.nodes.iter().enumerate() {
            let tasks = || self.tasks.iter().filter(|task| task.node == node);
            let due = memory.agenda.iter().filter(|(time, _)| *time <= now);
            let slices = due
                .map(|(_, run)| Job::Slice(run.clone()))
                .filter(|job| tasks().all(|task| task.job != *job));
            // The dispatcher holds a request back until the one before it has been loaded.
            let is_loading = tasks().any(|task| {
                matches!(task.job, Job::Send(..))
                    && task
                        .gate
                        .as_ref()
                        .is_some_and(|gate| gate.point == Point::Read)
            });
            let send = memory
                .to_send
                .front()
                .filter(|_| !is_loading)
                .map(Job::send);
            turns.extend(slices.chain(send).map(|job| (Turn::Begin(node, job), 30)));
        }
        for (number, plan) in self.plans.iter().enumerate() {
            let is_under_way = |job| self.tasks.iter().any(|task| task.job == job);
            if !plan.calls.is_empty() && !is_under_way(Job::Client(number)) {
                let is_time = plan.call_at <= now || is_under_way(Job::Slice(plan.run.clone()));
                turns.extend(is_time.then_some((
                    Turn::Begin(any_node, Job::Client(number)),
                    if plan.call_at <= now { 30 } else { 3 },
                )));
            }
        }
        if turns.is_empty() {
            return None;
        }
        turns.extend([
            (Turn::Tick, 2),
            (
                Turn::Begin(any_node, Job::Sweep),
                u32::from(self.faulty_turns > 0),
            ),
        ]);
        Some(
            turns
                .choose_weighted(&mut self.random, |(_, weight)| *weight)
                .unwrap()
                .0
                .clone(),
        )
    }

    /// Sweeps, and jumps to the first wake-up. False if the database holds no more work.
    async fn idle(&mut self) -> bool {
        let node = self.random.random_range(0..self.nodes.len());
        let swept = self.rig.machines[node]
            .shared
            .sweep_all(true)
            .await
            .unwrap();
        let first = swept
            .wakes
            .iter()
            .map(|(time, _)| *time)
            .chain(swept.beyond.0)
            .chain(
                self.plans
                    .iter()
                    .filter(|plan| !plan.calls.is_empty())
                    .map(|plan| plan.call_at),
            )
            .min();
        match (swept.unanswered.is_empty(), first) {
            (true, None) => return false,
            (true, Some(time)) => {
                self.pass_time(time);
                // Both nodes find it due, as they do when a lease has just run out.
                for (time, run) in &swept.wakes {
                    if self.is_faulty() {
                        self.add_wake(1 - node, *time, run.clone());
                    }
                }
            }
            (false, _) => {}
        }
        self.finished(node, Done::Sweep(Ok(swept)));
        true
    }

    /// A hint may be lost, or reach both nodes.
    fn hear_notes(&mut self) {
        let rig = self.rig;
        for (node, machine) in rig.machines.iter().enumerate() {
            while let Ok(Note::Wake(run)) = machine.notes.borrow_mut().try_recv() {
                if self.faulty_turns > 0 && self.random.random_ratio(1, 3) {
                    self.add_wake(1 - node, rig.clock.now(), run.clone());
                }
                if !self.is_faulty() {
                    self.add_wake(node, rig.clock.now(), run);
                }
            }
        }
    }

    fn add_wake(&mut self, node: usize, time: Time, run: RunKey) {
        let agenda = &mut self.nodes[node].agenda;
        match agenda.iter_mut().find(|(_, held)| *held == run) {
            Some((held, _)) => *held = time.min(*held),
            None => agenda.push((time, run)),
        }
    }

    async fn begin(&mut self, node: usize, job: Job) {
        let shared = self.rig.machines[node].shared.clone();
        let work: Pin<Box<dyn Future<Output = Done>>> = match job.clone() {
            Job::Slice(run) => {
                self.nodes[node].agenda.retain(|(_, held)| *held != run);
                if self.tasks.iter().any(|task| task.job == job) {
                    self.note("slices of one run at once");
                }
                Box::pin(async move { Done::Slice(run.clone(), shared.advance(&run).await) })
            }
            Job::Send(..) => {
                let sending = shared.send(self.nodes[node].to_send.pop_front().unwrap());
                Box::pin(async move {
                    sending.await;
                    Done::Send
                })
            }
            Job::Sweep => Box::pin(async move { Done::Sweep(shared.sweep_all(true).await) }),
            Job::Client(number) => {
                let plan = &self.plans[number];
                let calling = plan.call(plan.calls[0], shared.engine.clone());
                Box::pin(async move { Done::Client(number, calling.await) })
            }
        };
        let weight = [2, 30, 30, 200][self.random.random_range(0..4)];
        self.drive(
            Task {
                node,
                job,
                work,
                gate: None,
                weight,
            },
            true,
        )
        .await;
    }

    async fn resume(&mut self, position: usize) {
        let task = self.tasks.remove(position);
        let (node, point) = (task.node, task.gate.as_ref().unwrap().point);
        if !self.is_faulty() {
            return self.drive(task, true).await;
        }
        let happening = match (point, self.random.random_range(0..4)) {
            (Point::Network, _) | (_, 0) => {
                self.note(if point == Point::Answer {
                    "a crash after a commit"
                } else {
                    "a crash"
                });
                self.tasks.push(task);
                return self.crash(node).await;
            }
            (Point::Write, 1 | 2) => {
                // The writer tries once more, and that try may fail too.
                self.note("a failed statement");
                self.rig.seam.lock().failing =
                    (0..16).map(|_| self.random.random_ratio(1, 4)).collect();
                return self.drive(task, true).await;
            }
            (Point::Write, _) => "a failed write",
            (Point::Answer, _) => "a lost answer",
            (Point::Read, _) if task.is_in_guest() => "a failed read in a guest",
            (Point::Read, _) => "a failed read",
        };
        self.note(happening);
        self.drive(task, false).await;
    }

    async fn drive(&mut self, mut task: Task, mut pass: bool) {
        let point = task.gate.as_ref().map(|gate| gate.point);
        _ = writeln!(
            self.story,
            "node {}: {:?} from {point:?}",
            task.node, task.job
        );
        loop {
            if let Some(done) = task.step(self.rig, pass).await {
                return self.finished(task.node, done);
            }
            // A node has few threads for guests, and waiting for another would take real time.
            let holds_thread = |other: &Task| other.node == task.node && other.is_in_guest();
            if !(task.is_in_guest() && self.tasks.iter().any(holds_thread)) {
                return self.tasks.push(task);
            }
            pass = true;
        }
    }

    async fn crash(&mut self, node: usize) {
        for mut task in Vec::from_iter(self.tasks.extract_if(.., |task| task.node == node)) {
            // A guest's thread cannot be dropped, so its reads fail until it gives up.
            while task.is_in_guest() && task.step(self.rig, false).await.is_none() {}
        }
        self.nodes[node] = Memory::default();
        self.rig.restart(node);
    }

    fn finished(&mut self, node: usize, done: Done) {
        let now = self.rig.clock.now();
        let (wakes, requests) = match done {
            Done::Slice(run, Ok((wake_at, requests))) => {
                (Vec::from_iter(wake_at.map(|time| (time, run))), requests)
            }
            Done::Slice(run, Err(error)) => {
                _ = writeln!(self.story, "  {error}");
                (vec![(now, run)], Vec::new())
            }
            Done::Sweep(Ok(swept)) => (swept.wakes, swept.unanswered),
            Done::Send | Done::Sweep(Err(_)) => return,
            Done::Client(number, answer) => {
                let plan = &mut self.plans[number];
                if answer.is_ok() {
                    plan.call_at = Time(now.0 + 1000 * draw_millis(&mut self.random));
                }
                match answer.map_err(|error| (error.code, error)) {
                    Ok(()) => plan
                        .acknowledged
                        .extend(plan.calls.pop_front().map(|call| (call, now))),
                    Err((Code::Unavailable, _)) => {}
                    Err((Code::RunEnded, _)) => _ = plan.calls.pop_front(),
                    Err((_, error)) => self.refusal = Some(error),
                }
                return;
            }
        };
        for (time, run) in wakes {
            self.add_wake(node, time, run);
        }
        for request in requests {
            let (job, queue) = (Job::send(&request), &mut self.nodes[node].to_send);
            let is_sending = self
                .tasks
                .iter()
                .any(|task| task.node == node && task.job == job);
            if !is_sending && queue.iter().all(|queued| Job::send(queued) != job) {
                queue.push_back(request);
            }
        }
    }
}

impl Job {
    fn send(request: &Outgoing) -> Self {
        Self::Send(request.run.clone(), request.topic.clone())
    }
}

impl Task {
    fn is_in_guest(&self) -> bool {
        self.gate.as_ref().is_some_and(|gate| gate.is_in_guest)
    }

    /// To its next gate, or its end.
    async fn step(&mut self, rig: &Rig, pass: bool) -> Option<Done> {
        rig.seam.lock().stops = true;
        if let Some(gate) = self.gate.take() {
            _ = gate.pass.send(pass);
        }
        let (mut gates, mut done) = (rig.gates.lock().await, None);
        tokio::select! {
            biased;
            outcome = &mut self.work => done = Some(outcome),
            gate = gates.recv() => self.gate = gate,
            () = tokio::time::sleep(HANG) => panic!("{:?} waits for something that is not simulated", self.job),
        }
        let mut seam = rig.seam.lock();
        (seam.stops, seam.failing) = (false, Vec::new());
        done
    }
}
