//! `hibernal serve`, with the script guest deployed as `script`.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::process::Process;
use super::{Host, Web, guests, items, text, wait_until};

const ALL_GRANTS: &str =
    "allow_http=127.0.0.1&allow_secret=*&allow_variable=*&allow_start=*&allow_mail=true";

pub struct Server {
    process: Option<Process>,
    pub host: Host,
    pub url: String,
    args: Vec<String>,
    pub token: String,
}

/// So every test of a server also tests the counting of runs.
impl Drop for Server {
    fn drop(&mut self) {
        if self.process.is_some() && !std::thread::panicking() {
            self.host.assert_tallies_are_exact();
        }
    }
}

/// A loopback address that nothing else in these tests uses, so that a port is still free after a restart.
pub fn own_address() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    format!(
        "127.{}.{}.{}:7331",
        1 + std::process::id() % 250,
        number / 250,
        1 + number % 250
    )
}

impl Server {
    /// One on SQLite, and then one on PostgreSQL that restores from every park.
    pub fn both() -> impl Iterator<Item = Self> {
        Host::both()
            .zip(["--keep-warm=60s", "--keep-warm=0s"])
            .map(|(host, warm)| Self::on(host, &[warm]))
    }

    pub fn sqlite() -> Self {
        Self::on(Host::sqlite(), &[] as &[&str])
    }

    pub fn on(host: Host, args: &[impl ToString]) -> Self {
        let server = Self::bare(host, args);
        server.deploy("script", "");
        server
    }

    /// With nothing deployed through it.
    pub fn bare(host: Host, args: &[impl ToString]) -> Self {
        let address = own_address();
        let args = ["--listen".into(), address.clone()]
            .into_iter()
            .chain(args.iter().map(ToString::to_string));
        let mut server = Self {
            process: None,
            host,
            url: format!("http://{address}"),
            args: args.collect(),
            token: String::new(),
        };
        server.start_again();
        server.token = std::fs::read_to_string(server.host.data().join("token"))
            .unwrap()
            .trim()
            .into();
        server
    }

    /// Its machine's zone is far from UTC, which must change nothing.
    pub fn start_again(&mut self) {
        let serve = self
            .host
            .hibernal(&["serve"])
            .args(&self.args)
            .env("TZ", "Pacific/Chatham");
        self.process = Some(serve.spawn().says("listening on"));
    }

    /// The same server, as another token's holder sees it.
    pub fn with_token(&self, token: &str) -> Self {
        Self {
            process: None,
            host: self.host.clone(),
            url: self.url.clone(),
            args: Vec::new(),
            token: token.to_owned(),
        }
    }

    pub fn process(&self) -> &Process {
        self.process.as_ref().expect("it is running")
    }

    pub fn take_process(&mut self) -> Process {
        self.process.take().expect("it is running")
    }

    /// `kill -9`, and then a new process.
    pub fn crash(&mut self) {
        self.take_process().kill();
        self.start_again();
    }

    pub fn api(&self, method: &str, path: &str) -> Web {
        Web::new(method, &format!("{}/v1/{path}", self.url))
            .header("authorization", &format!("Bearer {}", self.token))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.api("GET", path).ok()
    }

    pub fn post(&self, path: &str, body: Value) -> Web {
        self.api("POST", path).json(body)
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Value {
        self.api("PUT", path).json(body).ok()
    }

    /// The script guest, under this manifest.
    #[track_caller]
    pub fn deploy(&self, name: &str, manifest: &str) -> Value {
        self.api("PUT", &format!("workflows/{name}?{ALL_GRANTS}"))
            .body(guests::script_with(manifest))
            .ok()
    }

    /// A workflow file, with no grants.
    #[track_caller]
    pub fn deploy_plainly(&self, name: &str, yaml: &str) -> Value {
        self.api("PUT", &format!("workflows/{name}"))
            .body(yaml)
            .ok()
    }

    #[track_caller]
    pub fn deploy_file(&self, name: &str, component: &Path) -> Value {
        self.host
            .hibernal(&["deploy", "--json", "--name", name])
            .args(&[
                "--allow-secret=*",
                "--allow-variable=*",
                "--allow-start=*",
                "--allow-mail",
            ])
            .arg(component)
            .json()
    }

    #[track_caller]
    pub fn start(&self, id: &str, script: Value) {
        self.post(
            "runs",
            json!({"workflow": "script", "id": id, "input": script}),
        )
        .gives(201);
    }

    /// A workflow file, with the script guest's grants.
    #[track_caller]
    pub fn deploy_yaml(&self, name: &str, file: &str) -> Value {
        self.api("PUT", &format!("workflows/{name}?{ALL_GRANTS}"))
            .body(file)
            .ok()
    }

    pub fn peak_resident_bytes(&self) -> usize {
        self.process
            .as_ref()
            .expect("it is running")
            .peak_resident_bytes()
    }

    #[track_caller]
    pub fn start_keyed(&self, workflow: &str, id: &str, key: &str, script: Value) -> Value {
        self.post(
            "runs",
            json!({"workflow": workflow, "id": id, "key": key, "input": script}),
        )
        .ok()
    }

    #[track_caller]
    pub fn publish(&self, name: &str, key: Option<&str>, data: Value) -> Value {
        self.post("events", json!({"name": name, "key": key, "data": data}))
            .ok()
    }

    #[track_caller]
    pub fn signal(&self, id: &str, name: &str) {
        self.post(&format!("runs/{id}/signals"), json!({"name": name}))
            .ok();
    }

    /// Gives how many runs it changed.
    #[track_caller]
    pub fn act(&self, id: &str, action: &str) -> i64 {
        super::integer(
            &self
                .api("POST", &format!("runs/{id}/actions/{action}"))
                .ok()["changed"],
        )
    }

    #[track_caller]
    pub fn run(&self, id: &str) -> Value {
        self.get(&format!("runs/{id}"))
    }

    /// Waits until the run is as `holds` wants, and gives it then. It must not end first.
    #[track_caller]
    pub fn until(&self, id: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut run = Value::Null;
        wait_until(&format!("run {id} {what}"), || {
            run = self.run(id);
            assert!(
                holds(&run) || ["running", "snoozed", "waiting"].contains(&text(&run["status"])),
                "{id} never {what}: {run}"
            );
            holds(&run)
        });
        run
    }

    /// Waits until the first thing that it waits for is this, such as `event paid` or `pause`.
    #[track_caller]
    pub fn parked(&self, id: &str, waiting_for: &str) -> Value {
        self.until(id, &format!("waits for {waiting_for}"), |run| {
            let first = &run["waiting_for"][0];
            format!(
                "{} {}",
                first["kind"].as_str().unwrap_or_default(),
                first["name"].as_str().unwrap_or_default()
            )
            .starts_with(waiting_for)
        })
    }

    /// Waits until the run has this label, such as a link's URL.
    #[track_caller]
    pub fn label(&self, id: &str, name: &str) -> String {
        text(
            &self.until(id, &format!("has {name}"), |run| {
                run["labels"][name].is_string()
            })["labels"][name],
        )
        .into()
    }

    #[track_caller]
    pub fn ended(&self, id: &str, status: &str) -> Value {
        let run = self.get(&format!("runs/{id}?wait=300"));
        assert_eq!(run["status"], status, "{run}");
        run
    }

    #[track_caller]
    pub fn result(&self, id: &str) -> Value {
        self.ended(id, "succeeded")["result"].take()
    }

    #[track_caller]
    pub fn list(&self, query: &str) -> Vec<Value> {
        items(&self.get(&format!("runs?limit=1000&{query}"))["items"]).to_vec()
    }

    /// Its first entries, one a line, as `stream: text`.
    #[track_caller]
    pub fn timeline(&self, id: &str) -> String {
        let line =
            |entry: &Value| format!("{}: {}\n", text(&entry["stream"]), text(&entry["text"]));
        items(&self.get(&format!("runs/{id}/timeline"))["entries"])
            .iter()
            .map(line)
            .collect()
    }
}
