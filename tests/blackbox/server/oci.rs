//! Deploying from a registry, which is a mock on loopback that asks for a token as real ones do.

use std::collections::HashMap;

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::harness::*;

fn digest(bytes: &[u8]) -> String {
    let digits: Vec<_> = Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("sha256:{}", digits.concat())
}

fn manifest(layer: Value) -> Vec<u8> {
    let config = json!({"mediaType": "application/vnd.wasm.config.v0+json", "digest": digest(b"{}"), "size": 2});
    let media_type = "application/vnd.oci.image.manifest.v1+json";
    json!({"schemaVersion": 2, "mediaType": media_type, "config": config, "layers": [layer]})
        .to_string()
        .into()
}

/// Serves these files of the repository `acme/orders` to `ada:hush`, for as long as the runtime lives.
fn registry(files: HashMap<String, Vec<u8>>) -> (tokio::runtime::Runtime, String) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let challenge = format!(r#"Bearer realm="http://{address}/token",service="mock""#);
    let answer = move |request: Request| {
        let credentials = request
            .headers()
            .get(header::AUTHORIZATION)
            .map(|it| it.to_str().unwrap());
        match (request.uri().path(), credentials) {
            ("/token", Some("Basic YWRhOmh1c2g=")) => r#"{"token": "pass"}"#.into_response(),
            (path, Some("Bearer pass")) => {
                match files.get(path.trim_start_matches("/v2/acme/orders/")) {
                    Some(file) => file.clone().into_response(),
                    None => (
                        StatusCode::NOT_FOUND,
                        r#"{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "no such tag"}]}"#,
                    )
                        .into_response(),
                }
            }
            _ => (
                StatusCode::UNAUTHORIZED,
                [(header::WWW_AUTHENTICATE, challenge.clone())],
                "sign in",
            )
                .into_response(),
        }
    };
    let routes = axum::Router::new().fallback(move |request| std::future::ready(answer(request)));
    runtime.spawn(axum::serve(listener, routes).into_future());
    (runtime, address)
}

#[test]
fn a_component_is_pulled_checked_and_deployed() {
    let (server, component) = (Server::sqlite(), guests::script_with("name = 'pulled'"));
    let layer = |kind: &str, digest: &str, size: usize| {
        manifest(json!({"mediaType": kind, "digest": digest, "size": size}))
    };
    let (right, wrong, size) = (digest(&component), digest(b"other"), component.len());
    let good = layer("application/wasm", &right, size);
    let pin = digest(&good);
    let (_running, address) = registry(HashMap::from([
        (format!("blobs/{right}"), component.clone()),
        (format!("blobs/{wrong}"), component),
        (format!("manifests/{pin}"), good.clone()),
        (format!("manifests/{wrong}"), good.clone()),
        ("manifests/1.0".into(), good),
        (
            "manifests/altered".into(),
            layer("application/wasm", &wrong, size),
        ),
        (
            "manifests/longer".into(),
            layer("application/wasm", &right, size - 1),
        ),
        (
            "manifests/huge".into(),
            layer("application/wasm", &right, 1 << 40),
        ),
        (
            "manifests/image".into(),
            layer("application/vnd.oci.image.layer.v1.tar+gzip", &right, size),
        ),
    ]));
    let anonymous = |tag: &str| {
        server
            .host
            .hibernal(&["deploy", &format!("oci://{address}/acme/orders{tag}")])
    };
    let deploy = |tag: &str| {
        anonymous(tag).env(
            "HIBERNAL_OCI_AUTH",
            format!("other.example=bo:x {address}=ada:hush"),
        )
    };

    assert_contains(&deploy(":1.0").succeeds().stderr, &pin);
    deploy(&format!("@{pin}"))
        .args(&["--name", "pinned"])
        .succeeds();
    server.start_keyed("pinned", "run", "key", json!([{"edition": null}]));
    server.result("run");

    anonymous(":1.0").fails("Not authorized");
    anonymous(":1.0")
        .env("HIBERNAL_OCI_AUTH", "other.example=ada:hush")
        .fails("Not authorized");
    for (tag, cause) in [
        (":missing", "no such tag"),
        (":altered", "Invalid digest"),
        (&format!("@{wrong}"), "Invalid digest"),
        (":longer", "as its manifest describes it"),
        (":huge", "is larger than"),
        (":image", "0 layers of type application/wasm"),
        (":no tag", "REGISTRY/REPOSITORY:TAG"),
    ] {
        deploy(tag).fails(cause);
    }
    assert_eq!(
        each(&server.get("workflows")["items"], "name"),
        json!(["pinned", "pulled", "script"])
    );
}
