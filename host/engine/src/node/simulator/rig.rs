//! What is made once and serves every seed: the database, the compiled guest and the nodes' threads.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tempfile::TempDir;
use tokio::sync::{Mutex, mpsc};

use super::plan::{SITE, WORKFLOW};
use super::seam::{Gate, Seam};
use crate::node::schedule::Note;
use crate::node::{Shared, Waker};
use crate::{Clock, Config, Deploy, Engine, Node, NodeConfig, Scope, TenantId, Time};

/// In 2030, at a whole millisecond.
const BEGINNING: Time = Time(1_900_000_000_000_000);

pub struct VirtualClock(AtomicI64);

impl VirtualClock {
    pub fn move_to(&self, time: Time) {
        self.0.fetch_max(time.0, Ordering::Relaxed);
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Time {
        Time(self.0.load(Ordering::Relaxed))
    }
}

pub struct Machine {
    pub shared: Arc<Shared>,
    pub notes: RefCell<mpsc::UnboundedReceiver<Note>>,
}

pub struct Rig {
    pub machines: [Machine; 2],
    pub clock: Arc<VirtualClock>,
    pub seam: Arc<Seam>,
    pub gates: Mutex<mpsc::UnboundedReceiver<Gate>>,
    sqlite: rusqlite::Connection,
    /// Deletes all that came after the deploy.
    clear: String,
    _folder: TempDir,
}

impl Rig {
    pub async fn new() -> Self {
        let (folder, (seam, gates)) = (TempDir::new().unwrap(), Seam::for_this_runtime());
        let clock = Arc::new(VirtualClock(BEGINNING.0.into()));
        let machines = [
            Machine::new(folder.path(), &clock, Duration::MAX).await,
            Machine::new(folder.path(), &clock, Duration::ZERO).await,
        ];
        let sqlite =
            rusqlite::Connection::open(machines[0].shared.engine.data.sqlite_file()).unwrap();
        sqlite.execute_batch("PRAGMA synchronous = OFF").unwrap();
        let mut tables = sqlite
            .prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")
            .unwrap();
        let clear = (tables.query_map([], |row| row.get::<_, String>(0)).unwrap())
            .map(Result::unwrap)
            .filter(|table| {
                sqlite
                    .query_row(&format!("SELECT 1 FROM {table}"), [], |_| Ok(()))
                    .is_err()
            })
            .map(|table| format!("DELETE FROM {table};"))
            .collect();
        drop(tables);
        Self {
            machines,
            clock,
            seam,
            gates: Mutex::new(gates),
            sqlite,
            clear,
            _folder: folder,
        }
    }

    pub fn reset(&self) {
        self.sqlite
            .execute_batch(&format!("BEGIN; {} COMMIT", self.clear))
            .unwrap();
        self.clock.0.store(BEGINNING.0, Ordering::Relaxed);
        self.machines.iter().for_each(Machine::forget);
    }

    /// Leaves of a node only what a new process would find: requests that some other process committed.
    pub fn restart(&self, node: usize) {
        let machine = &self.machines[node];
        machine.forget();
        let sql = "UPDATE outbox SET sender = 0 WHERE sender = ?1";
        self.sqlite
            .execute(sql, [machine.shared.engine.hub.node.0])
            .unwrap();
    }
}

impl Machine {
    async fn new(data: &Path, clock: &Arc<VirtualClock>, keep_warm: Duration) -> Self {
        let config = Config {
            clock: clock.clone(),
            ..Config::new(data)
        };
        let engine = Engine::open(config).await.unwrap();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/guests/script");
        let component =
            std::fs::read(hibernal_toolchains::build(&source, &|_| {}).unwrap()).unwrap();
        let deploy = Deploy {
            name: WORKFLOW.parse().unwrap(),
            component: component.into(),
            grants: None,
        };
        engine
            .deploy(TenantId::DEFAULT, deploy, || {})
            .await
            .unwrap();

        // So that no seed has this read to do.
        engine.account(TenantId::DEFAULT).await.unwrap();
        let config = NodeConfig {
            keep_warm,
            grants: serde_json::from_value(serde_json::json!({"http": [SITE], "variables": ["*"]}))
                .unwrap(),
            ..NodeConfig::new(Scope::All)
        };
        let (mut node, _) = Node::claim(engine.clone(), config)
            .await
            .unwrap()
            .start()
            .await
            .unwrap();
        // The scheduler holds the folder's lock, which the other node needs next.
        node.chores.abort_all();
        node.scheduler.abort();
        _ = (&mut node.scheduler).await;
        let (notes, heard) = mpsc::unbounded_channel();
        *engine.hub.waker.lock().unwrap() = Some(Waker {
            scope: Scope::All,
            notes,
        });
        Self {
            shared: node.shared.clone(),
            notes: RefCell::new(heard),
        }
    }

    fn forget(&self) {
        self.shared.warm.drop_idle(Duration::ZERO);
        self.shared.engine.hub.fresh.replace(|_| true, Vec::new());
        while self.notes.borrow_mut().try_recv().is_ok() {}
    }
}
