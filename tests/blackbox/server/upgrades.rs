//! What one release parked, a later one resumes.

use std::fs;

use serde_json::json;

use super::backups::restore;
use super::every_wait;
use crate::harness::*;

#[test]
fn every_releases_fixture_resumes() {
    let files = fs::read_dir(guests::source("tests/fixtures")).unwrap();
    let mut files = Vec::from_iter(files.map(|file| file.unwrap().path()));
    files.retain(|file| file.extension().is_some_and(|it| it == "backup"));
    assert!(!files.is_empty());
    for file in files {
        for host in Host::both() {
            restore(&host, &file).succeeds();
            every_wait::resume(host);
        }
    }
}

#[test]
#[ignore = "it changes the repository; see tests/fixtures/README.md"]
fn write_this_releases_fixture() {
    let smtp = Smtp::stopped();
    let server = Server::on(Host::sqlite(), &smtp.args());
    let _holding = every_wait::park(&server);
    let file = guests::source("tests/fixtures").join(concat!(env!("CARGO_PKG_VERSION"), ".backup"));
    server
        .host
        .hibernal(&["backup", "--force"])
        .arg(file)
        .succeeds();
}

/// Leaves the database as a rewriter of another version would: with other bytes from the same component.
fn rewrite_otherwise(host: &Host) {
    let stored = hex::decode(&host.sql("SELECT code FROM programs")[0][0]).unwrap();
    let mut code = zstd::decode_all(&stored[..]).unwrap();
    let section = wasm_encoder::CustomSection {
        name: "older".into(),
        data: [].as_slice().into(),
    };
    wasm_encoder::Section::append_to(&section, &mut code);
    let literal = |bytes: &[u8]| match host.postgres_url() {
        Some(_) => format!("'\\x{}'", hex::encode(bytes)),
        None => format!("x'{}'", hex::encode(bytes)),
    };
    let digest = literal(blake3::hash(&code).as_bytes());
    let code = literal(&zstd::encode_all(&code[..], 1).unwrap());
    host.sql(&format!(
        "UPDATE programs SET digest = {digest}, source = {digest}, code = {code};
         UPDATE workflows SET program = {digest}; UPDATE versions SET program = {digest}"
    ));
}

#[test]
fn a_parked_run_outlives_the_rewriter_that_made_its_code() {
    for mut server in Server::both() {
        server.take_process().kill();
        rewrite_otherwise(&server.host);
        server.start_again();
        server.start("old", json!([{"allocate_mib": 1}, {"heap_checksum": null}, {"signal": "go"}, {"heap_checksum": null}]));
        let old = server.parked("old", "signal go")["version"].take();
        server.crash();
        assert_ne!(server.deploy("script", "")["version"], old);
        server.signal("old", "go");
        let run = server.ended("old", "succeeded");
        assert_eq!(
            (&run["version"], &run["result"][1]),
            (&old, &run["result"][3])
        );
    }
}

#[test]
fn compiled_code_that_is_not_this_wasmtimes_is_compiled_again() {
    let host = Host::sqlite();
    let run = host.script("run", json!([{"pause": "1d"}, {"edition": null}]));
    run.killed_when_parked("pause");
    let (cache, version) = (
        host.data().join("compiled"),
        host.show("run")["version"].take(),
    );
    let names = fs::read_dir(&cache)
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names = Vec::from_iter(names.filter(|name| name.starts_with(text(&version))));
    assert!(!names.is_empty());
    names.push(format!("{}-{:016x}", text(&version), 0));
    fs::remove_file(&cache).unwrap();
    fs::create_dir(&cache).unwrap();
    for name in names {
        fs::copy("/bin/sh", cache.join(name)).unwrap();
    }
    assert_eq!(run.skip_time().json()[1], "original");
}
