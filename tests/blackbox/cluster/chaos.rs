//! Three nodes, and rounds of faults under runs of mixed waits. `HIBERNAL_CHAOS_ROUNDS=200` is the full form.

use std::collections::BTreeMap;
use std::thread::{scope, sleep};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::*;

const RUNS_PER_ROUND: usize = 50;
const CLIENTS: usize = 5;
const PAST_THE_LEASE: Duration = Duration::from_secs(7);

/// A wait of one of six kinds, whose data is the run's number, then a POST, then a pause.
fn script(number: usize, mock: &Mock) -> Value {
    let wait = match number % 6 {
        0 => json!({"signal": "go"}),
        1 => json!({"event": "go"}),
        2 => json!({"any": [{"signal": "go"}, {"pause": "1d"}], "timeout": "2d"}),
        3 => {
            json!({"signal": "never", "timeout": format!("{}ms", 1 + number % 900), "default": number})
        }
        4 => {
            json!({"steps": [{"start": "script", "input": [{"pause": "200ms"}]}, {"child": "$last"}]})
        }
        _ => json!({"repeat": 3, "each": {"pause_random": ["1ms", "500ms"]}}),
    };
    let headers = if has_key(number) {
        json!({"Idempotency-Key": format!("k{number}")})
    } else {
        json!({})
    };
    let post = json!({"http": mock.url(&format!("/{number}")), "method": "POST", "headers": headers, "body": number.to_string()});
    json!([{"write": "number", "text": number.to_string()}, wait, post, {"pause": "20ms"}, {"read": "number"}])
}

fn has_key(number: usize) -> bool {
    number % 12 < 6
}

/// Says whether its POST's outcome was reported as unknown.
fn check(number: usize, result: &Value, posts: &[Request]) -> bool {
    let (wait, post) = (&result[1], &result[2]);
    match number % 6 {
        0 | 1 | 3 => assert_eq!(wait["data"], number, "{result}"),
        2 => assert_eq!(wait["met"], json!([0]), "{result}"),
        4 => assert_waited(&wait[1]["data"][0], 200),
        _ => assert_eq!(
            items(wait)
                .iter()
                .filter(|pause| length(pause) <= 501)
                .count(),
            3
        ),
    }
    assert_waited(&result[3], 20);
    assert_eq!(result[4], number.to_string());
    let is_unknown = post["message"]
        .as_str()
        .is_some_and(|message| message.contains("outcome unknown"));
    if has_key(number) {
        assert!(
            !is_unknown
                && posts
                    .iter()
                    .all(|post| post.headers["idempotency-key"] == format!("k{number}"))
        );
    } else {
        assert!(posts.len() <= 1, "POST {number} was doubled");
    }
    assert!(
        is_unknown || (post["body"] == format!("POST:{number}") && !posts.is_empty()),
        "{result}"
    );
    is_unknown
}

/// As a client would: to each node in turn, under one idempotency key, until one answers.
fn insist(nodes: &[(String, String)], first: usize, path: &str, body: Value) {
    let mut nodes = nodes.iter().cycle().skip(first % nodes.len());
    wait_until("a node answers", || {
        let (url, token) = nodes.next().unwrap();
        let request = Web::post(&format!("{url}/v1/{path}"), body.clone())
            .header("authorization", &format!("Bearer {token}"));
        let answer = request
            .header("idempotency-key", &first.to_string())
            .try_send();
        answer
            .filter(|answer| answer.status != 503)
            .inspect(|answer| assert!(answer.status < 300, "{answer:?}"))
            .is_some()
    });
}

fn drive(nodes: &[(String, String)], round: usize, rounds: usize, client: usize, mock: &Mock) {
    let share = |round: usize| {
        (round * RUNS_PER_ROUND..(round + 1) * RUNS_PER_ROUND)
            .skip(client)
            .step_by(CLIENTS)
    };
    for number in share(round).filter(|_| round < rounds) {
        let id = format!("r{number}");
        insist(
            nodes,
            number,
            "runs",
            json!({"workflow": "script", "id": id, "key": id, "input": script(number, mock)}),
        );
    }
    for number in round.checked_sub(1).into_iter().flat_map(share) {
        match number % 6 {
            0 | 2 => insist(
                nodes,
                number + 1,
                &format!("runs/r{number}/signals"),
                json!({"name": "go", "payload": number}),
            ),
            1 => insist(
                nodes,
                number + 1,
                "events",
                json!({"name": "go", "key": format!("r{number}"), "data": number}),
            ),
            _ => {}
        }
    }
}

#[test]
fn every_run_ends_right_and_no_post_is_doubled_while_nodes_die_and_freeze_and_postgresql_restarts()
{
    let rounds =
        std::env::var("HIBERNAL_CHAOS_ROUNDS").map_or(10, |rounds| rounds.parse().unwrap());
    let (postgres, mock, mut random) = (
        OwnPostgres::start(),
        Mock::echo(),
        StdRng::seed_from_u64(2027),
    );
    let first = Server::on(Host::at(&postgres.url), &[] as &[&str]);
    let [second, third] = ["--keep-warm=60s", "--keep-warm=0s"]
        .map(|warm| Server::bare(first.host.sibling(), &[warm]));
    let mut servers = [first, second, third];
    let nodes = Vec::from_iter(
        servers
            .iter()
            .map(|server| (server.url.clone(), server.token.clone())),
    );
    for round in 0..=rounds {
        scope(|threads| {
            for client in 0..CLIENTS {
                let (nodes, mock) = (&nodes, &mock);
                threads.spawn(move || drive(nodes, round, rounds, client, mock));
            }
            sleep(Duration::from_millis(random.random_range(0..250)));
            let victim = &mut servers[random.random_range(0..3)];
            match round % 10 {
                _ if round == rounds => {}
                3 => postgres.restart("fast"),
                8 => postgres.restart("immediate"),
                1 | 5 | 7 => {
                    victim.process().signal(Signal::STOP);
                    sleep(if round % 10 == 5 {
                        PAST_THE_LEASE
                    } else {
                        Duration::from_millis(300)
                    });
                    victim.process().signal(Signal::CONT);
                }
                _ => victim.crash(),
            }
        });
    }
    let runs = rounds * RUNS_PER_ROUND;
    let results =
        Vec::from_iter((0..runs).map(|number| servers[number % 3].result(&format!("r{number}"))));
    let mut posts = BTreeMap::<_, Vec<_>>::new();
    for post in mock.requests() {
        posts
            .entry(post.path[1..].parse::<usize>().unwrap())
            .or_default()
            .push(post);
    }
    let repeated = posts.values().filter(|posts| posts.len() > 1).count();
    let unknown = (0..runs)
        .filter(|&number| check(number, &results[number], posts.entry(number).or_default()))
        .count();
    assert_eq!(servers[0].host.count("runs WHERE status <> 'succeeded'"), 0);
    assert_eq!(
        servers[0].host.count("runs WHERE parent IS NOT NULL") as usize,
        (0..runs).filter(|number| number % 6 == 4).count()
    );
    println!(
        "{runs} runs, {rounds} faults: {repeated} POSTs sent again with their key, {unknown} without one reported as unknown"
    );
}
