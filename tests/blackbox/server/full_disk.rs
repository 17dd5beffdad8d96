//! The disk is filled by a limit on the size of the database's files, which needs no right to mount one.

use serde_json::json;

use crate::harness::*;

const ROOM: usize = 2 * MIB;

/// `fill` leaves the database `ROOM` for each file, and `free` gives it all it wants again.
fn fill_and_free(
    mut server: Server,
    cause: &str,
    fill: impl Fn(&Server),
    free: impl Fn(&mut Server),
) {
    let heap = json!({"heap_checksum": null});
    let grows = json!([{"log": "from the top"}, {"signal": "go"}, {"allocate_mib": 3}, heap, {"pause": "1ms"}, heap]);
    server.start("grows", grows);
    let take = json!({"signal": "data", "timeout": "1ms", "default": null});
    server.start(
        "takes",
        json!([{"signal": "go"}, {"repeat": 40, "each": take}]),
    );
    server.parked("grows", "signal go");
    server.parked("takes", "signal go");
    fill(&server);

    // A node that is not yet back from a restart of PostgreSQL refuses for another cause.
    wait_until("it takes a signal", || {
        let go = server.post("runs/grows/signals", json!({"name": "go"}));
        go.header("idempotency-key", "go").send().status < 300
    });
    wait_until("it logs the cause", || {
        server.process().stderr().contains(cause)
    });
    let send = |server: &Server, number: usize| {
        let signal = json!({"name": "data", "payload": [number, "x".repeat(100_000)]});
        server
            .post("runs/takes/signals", signal)
            .header("idempotency-key", &number.to_string())
    };
    let refused = (0..39)
        .find(|&number| send(&server, number).send().status == 503)
        .unwrap();
    send(&server, refused).refused(503, "unavailable", cause);
    assert_eq!(server.run("grows")["status"], "waiting");

    free(&mut server);
    wait_until("there is room", || {
        send(&server, refused).send().status < 300
    });
    server.signal("takes", "go");
    let taken = each(&server.result("takes")[1], "data");
    let taken = Vec::from_iter(items(&taken).iter().filter_map(|data| data[0].as_u64()));
    assert_eq!(taken, Vec::from_iter(0..=refused as u64));
    let grown = server.result("grows");
    assert_eq!(grown[3], grown[5]);
    assert_once(&server.timeline("grows"), "from the top");
}

#[test]
fn f19_a_full_disk_under_sqlite_is_a_clear_error_and_loses_nothing() {
    let fill = |server: &Server| server.process().limit_files(Some(ROOM));
    let make_room: fn(&mut Server) = |server| server.process().limit_files(None);
    for free in [make_room, Server::crash] {
        fill_and_free(Server::sqlite(), "disk I/O error", fill, free);
    }
}

#[test]
fn f19_a_full_disk_under_postgres_is_a_clear_error_and_loses_nothing() {
    let postgres = OwnPostgres::with_wal_files_of(1);
    let server = Server::on(Host::at(&postgres.url), &[] as &[&str]);
    let free = |_: &mut Server| postgres.restart("immediate");
    fill_and_free(
        server,
        "could not extend file",
        |_| postgres.limit_files(ROOM),
        free,
    );
}
