//! A wall clock that steps, through the engine's own interface.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use hibernal_engine::{
    Clock, Config, Engine, Node, NodeConfig, Scope, SystemClock, TenantId, Time,
};
use serde_json::json;

use crate::harness::*;

/// This many milliseconds ahead of the system's.
#[derive(Default)]
struct Stepped(AtomicI64);

impl Clock for Stepped {
    fn now(&self) -> Time {
        Time(SystemClock.now().0 + 1000 * self.0.load(Ordering::Relaxed))
    }
}

#[test]
fn f18_a_wall_clock_that_steps_back_and_forward_fires_no_timer_early_and_loses_none() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for mut server in Server::both() {
        server.start("near", json!([{"signal": "go"}, {"pause": "2s"}]));
        server.start("far", json!([{"pause": "1d"}]));
        server.parked("far", "pause");
        server.take_process().kill();
        let (host, clock) = (&server.host, Arc::new(Stepped::default()));
        let config = Config {
            database: host.postgres_url().map(Into::into),
            clock: clock.clone(),
            ..Config::new(host.data())
        };
        let (engine, _node) = runtime.block_on(async {
            let engine = Engine::open(config).await.unwrap();
            let claimed = Node::claim(engine.clone(), NodeConfig::new(Scope::All)).await;
            (engine, claimed.unwrap().start().await.unwrap())
        });
        let run = |id: &str, wait| {
            json!(
                runtime
                    .block_on(engine.ended(&TenantId::DEFAULT.run(id.parse().unwrap()), wait))
                    .unwrap()
            )
        };
        let go = serde_json::from_str(r#"{"name": "go"}"#).unwrap();
        runtime
            .block_on(engine.signal(
                &TenantId::DEFAULT.run("near".parse().unwrap()),
                &go,
                false,
                None,
            ))
            .unwrap();
        wait_until("it pauses", || {
            run("near", Default::default())["waiting_for"][0]["kind"] == "pause"
        });

        clock.0.store(-HOUR, Ordering::Relaxed);
        assert_eq!(
            run("near", std::time::Duration::from_secs(3))["status"],
            "snoozed"
        );
        clock.0.store(DAY, Ordering::Relaxed);
        assert_waited(&run("near", PATIENCE)["result"][1], 2 * SECOND);
        assert_waited(&run("far", PATIENCE)["result"][0], DAY);
    }
}
