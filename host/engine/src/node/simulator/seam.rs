//! Where the store and the HTTP client meet the simulator. Outside its runtime, each function here does nothing.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread::ThreadId;

use tokio::runtime::{Handle, Id};
use tokio::sync::{mpsc, oneshot};

use crate::guest::http::{Request, Response};
use crate::{Code, Error, Result};

/// A fault in the store, as replacements in the text of its statements.
pub type Planted = &'static [(&'static str, &'static str)];

static SEAMS: Mutex<Vec<(Id, Weak<Seam>)>> = Mutex::new(Vec::new());

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Point {
    Read,
    Write,
    /// The write has committed, or been refused.
    Answer,
    Network,
}

/// Where a task has stopped.
pub struct Gate {
    pub point: Point,
    /// Whether it holds one of the guests' threads.
    pub is_in_guest: bool,
    /// False fails the operation.
    pub pass: oneshot::Sender<bool>,
}

pub struct Seam {
    gates: mpsc::UnboundedSender<Gate>,
    thread: ThreadId,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// False while the simulator looks at the database for itself.
    pub stops: bool,
    pub planted: Planted,
    /// For each of the next statements in a transaction, last first, whether it fails.
    pub failing: Vec<bool>,
    /// The URLs of the requests that have arrived.
    pub arrived: Vec<String>,
}

impl Seam {
    pub fn for_this_runtime() -> (Arc<Self>, mpsc::UnboundedReceiver<Gate>) {
        let (gates, receiver) = mpsc::unbounded_channel();
        let seam = Arc::new(Self {
            gates,
            thread: std::thread::current().id(),
            state: Mutex::default(),
        });
        SEAMS
            .lock()
            .unwrap()
            .push((Handle::current().id(), Arc::downgrade(&seam)));
        (seam, receiver)
    }

    fn current() -> Option<Arc<Self>> {
        let runtime = Handle::try_current().ok()?.id();
        let seams = SEAMS.lock().unwrap();
        seams.iter().rfind(|(id, _)| *id == runtime)?.1.upgrade()
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn plant<'a>(&self, mut text: Cow<'a, str>) -> Cow<'a, str> {
        for (sound, faulty) in self.lock().planted {
            if text.contains(sound) {
                text = text.replace(sound, faulty).into();
            }
        }
        text
    }
}

fn fault() -> Error {
    Code::Unavailable.error("a simulated fault")
}

async fn stop(point: Point) -> Result<()> {
    // The simulator spawns no task, so this is one of the store's own chores.
    if tokio::task::try_id().is_some() {
        return Ok(());
    }
    let Some(seam) = Seam::current().filter(|seam| seam.lock().stops) else {
        return Ok(());
    };
    let (pass, passed) = oneshot::channel();
    let is_in_guest = std::thread::current().id() != seam.thread;
    _ = seam.gates.send(Gate {
        point,
        is_in_guest,
        pass,
    });
    passed
        .await
        .unwrap_or(false)
        .then_some(())
        .ok_or_else(fault)
}

pub async fn statement(
    text: Cow<'static, str>,
    is_in_transaction: bool,
) -> Result<Cow<'static, str>> {
    let Some(seam) = Seam::current() else {
        return Ok(text);
    };
    if !is_in_transaction {
        stop(Point::Read).await?;
    } else if seam.lock().failing.pop() == Some(true) {
        return Err(fault());
    }
    Ok(seam.plant(text))
}

/// No simulated crash loses what the kernel holds, so nothing need reach the disk.
pub fn script(text: &str) -> Cow<'_, str> {
    match Seam::current() {
        Some(seam) => seam.plant(
            text.replace("synchronous = FULL", "synchronous = OFF")
                .into(),
        ),
        None => text.into(),
    }
}

pub async fn write<T>(write: impl Future<Output = Result<T>>) -> Result<T> {
    stop(Point::Write).await?;
    let answer = write.await;
    stop(Point::Answer).await.and(answer)
}

pub async fn request(request: &Request) -> Option<Response> {
    let seam = Seam::current()?;
    _ = stop(Point::Network).await;
    seam.lock().arrived.push(request.url.clone());
    _ = stop(Point::Network).await;
    Some(Response {
        status: 200,
        headers: Vec::new(),
        body: request.url.clone().into(),
    })
}
