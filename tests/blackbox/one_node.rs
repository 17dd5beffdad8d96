//! One node for all of a database's runs, through the engine's own interface.

use std::sync::Arc;
use std::time::Duration;

use hibernal_engine::{
    Config, Deploy, Engine, Json, Limits, Node, NodeConfig, RunKey, Scope, SkippingClock, Start,
    TenantId, Update,
};
use serde_json::{Value, json};

use crate::harness::*;

/// More than a node advances at once.
const RUNS: usize = 300;

/// The first few runs misbehave after their first park.
fn misdeed(number: usize) -> Option<(&'static str, &'static str)> {
    let misdeeds = [
        ("trap", "trap"),
        ("spin", "cpu-limit"),
        ("recurse", "stack-limit"),
    ];
    (number < 9).then(|| misdeeds[number % 3])
}

async fn start(engine: &Engine, script: Value) -> RunKey {
    let start = Start {
        input: Some(Json::parse(&script.to_string(), "the script").unwrap()),
        ..Start::new("script".parse().unwrap())
    };
    TenantId::DEFAULT.run(
        engine
            .start(TenantId::DEFAULT, start, None)
            .await
            .unwrap()
            .id,
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_that_trap_spin_or_recurse_do_not_keep_the_others_from_finishing() {
    for host in Host::both() {
        let config = Config {
            database: host.postgres_url().map(Into::into),
            clock: Arc::new(SkippingClock::default()),
            ..Config::new(host.data())
        };
        let engine = Engine::open(config).await.unwrap();
        let component = std::fs::read(guests::script()).unwrap().into();
        let deploy = engine.deploy(
            TenantId::DEFAULT,
            Deploy {
                name: "script".parse().unwrap(),
                component,
                grants: None,
            },
            || (),
        );
        deploy.await.unwrap();
        let mut runs = Vec::new();
        for number in 0..RUNS {
            let (operation, _) = misdeed(number).unwrap_or(("print", ""));
            let script = json!([
                {"write": "number", "text": number.to_string()},
                {"pause": "1d"},
                {operation: "text"},
                {"pause_random": ["1ms", "1d"]},
                {"read": "number"},
            ]);
            runs.push(start(&engine, script).await);
        }

        let config = NodeConfig {
            limits: Limits {
                cpu: Duration::from_millis(200),
                ..Limits::default()
            },
            keep_warm: Duration::ZERO,
            ..NodeConfig::new(Scope::All)
        };
        let (node, mut updates) = Node::claim(engine.clone(), config)
            .await
            .unwrap()
            .start()
            .await
            .unwrap();
        let mut ended = 0;
        while ended < RUNS {
            let update = tokio::time::timeout(PATIENCE, updates.recv());
            match update.await.unwrap().unwrap() {
                Update::Advanced { status, .. } => ended += usize::from(status.has_ended()),
                Update::Trouble(error) => panic!("{error}"),
            }
        }
        node.finish().await;

        for (number, run) in runs.iter().enumerate() {
            let shown = json!(engine.run(run).await.unwrap());
            match misdeed(number) {
                Some((_, code)) => assert_eq!(shown["failure"]["code"], code),
                None => assert_eq!(shown["result"][4], number.to_string(), "{shown}"),
            }
        }
    }
}
