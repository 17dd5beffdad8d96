//! The cases that need a server.

use hibernal::links::{self, CallbackOptions, Page};
use hibernal::{
    Condition, Error, EventOptions, Failure, children, events, link, mail, run, secrets, signal,
    variables,
};
use serde_json::{Value, json};

const SECRET: &str = "conformance";

pub fn parent(workflow: &str) -> Result<Value, Failure> {
    let id = run::id();
    run::set_label("scratch", Some("soon gone"))?;
    run::set_label("scratch", None)?;
    Ok(json!({
        "run": identity(),
        "children": use_children(workflow, &id)?,
        "events": use_events(&id)?,
        "variables": use_variables(&format!("count:{id}"))?,
        "secret": secrets::get(SECRET)?.len(),
        "mail": use_mail(&id)?,
        "receipt": use_receipts(&format!("provider-{id}"))?,
        "links": use_links()?,
    }))
}

pub fn child() -> Result<Value, Failure> {
    echo(&signal("ask")?, |payload| payload)?;
    let second = signal("ask")?;
    second.wait()?;
    second.refuse("once is enough")?;
    Ok(identity())
}

pub fn cancelled() -> Result<Value, Failure> {
    run::set_status("waiting")?;
    match signal("never")?.wait() {
        Err(error) if error.is_cancelled() => run::set_status("cleaned up")?,
        other => drop(other?),
    }
    Ok(Value::Null)
}

fn identity() -> Value {
    json!({ "attempt": run::attempt(), "key": run::business_key(), "parent": run::parent_id() })
}

fn data(condition: &Condition) -> Result<Value, Error> {
    condition.wait()?.data()
}

fn error_code(condition: &Condition) -> Option<String> {
    condition.wait().err().map(|error| error.code)
}

fn echo(asked: &Condition, pick: impl Fn(Value) -> Value) -> Result<(), Error> {
    asked.reply(json!({ "echo": pick(data(asked)?) }))
}

fn use_children(workflow: &str, id: &str) -> Result<Value, Error> {
    let key = format!("child-{id}");
    let keyed = children::Options::new().key(&key);
    let child = keyed.start(workflow, json!({ "case": "server-child" }))?;
    let reply = data(&events::signal(&child, "ask", 21)?)?;
    let refusal = error_code(&events::signal(&child, "ask", 22)?);
    let seen = data(&hibernal::child(&child)?)?;
    let failing = children::start(workflow, json!({ "case": "unknown" }))?;
    let grouped = children::Options::new().group("pair").detached();
    for count in [1, 2] {
        grouped.start(
            workflow,
            json!({ "case": "parks", "count": count, "pause": "10ms" }),
        )?;
    }
    let pair = data(&hibernal::child_group("pair")?)?;
    Ok(json!({
        "reply": reply,
        "refusal": refusal,
        "knows": seen["key"] == key && seen["parent"] == id,
        "failed": error_code(&hibernal::child(&failing)?),
        "group": [pair[0]["result"], pair[1]["result"]],
    }))
}

fn use_events(id: &str) -> Result<Value, Error> {
    _ = events::publish("paid", Some(id), json!({ "amount": 5 }))?;
    _ = events::publish("paid", Some(id), json!({ "amount": 20.5 }))?;
    let report = data(&events::publish("paid", Some(id), json!({ "amount": 50 }))?)?;
    let large = EventOptions::new()
        .key(id)
        .field("amount", "integer")
        .filter("event.amount > 10");
    let ping = format!("ping-{id}");
    _ = events::publish(&ping, None, json!({ "n": 1 }))?;
    Ok(json!({
        "reported": report.is_object(),
        "paid": data(&large.event("paid")?)?,
        "ping": data(&hibernal::event(&ping)?)?,
    }))
}

fn use_variables(name: &str) -> Result<Value, Error> {
    let get = || variables::get::<u32>(name);
    let swap = |expected, value: u32| variables::compare_and_set(name, expected, value);
    let unset = get()?.is_none();
    let created = [swap(None, 1)?, swap(None, 9)?];
    let first = get()?.map(|variable| variable.version);
    let next = hibernal::variable(name, None)?;
    let second = variables::set(name, 2)?;
    let changed = [data(&next)?, data(&hibernal::variable(name, first)?)?];
    Ok(json!({
        "unset": unset,
        "created": created,
        "changed": changed.map(|change| change["value"].clone()),
        "swapped": [swap(first, 9)?, swap(Some(second), 3)?],
        "value": get()?.map(|variable| variable.value),
    }))
}

fn use_mail(id: &str) -> Result<bool, Error> {
    let sent = mail::Message::new(&format!("Conformance {id}"))
        .sender("sender@example.com")
        .to("to@example.com")
        .cc("cc@example.com")
        .bcc("bcc@example.com")
        .reply_to("replies@example.com")
        .text("plain words")
        .html("<p>rich words</p>")
        .attach("bytes.bin", "application/octet-stream", [0, 1, 255])
        .send()?;
    sent.accepted.wait()?;
    Ok(!sent.id.is_empty())
}

fn use_receipts(message_id: &str) -> Result<Value, Error> {
    mail::track(message_id)?;
    _ = events::receipt(message_id, "opened", ())?;
    events::receipt(message_id, "delivered", json!({ "code": 250 }))?.wait()?;
    let receipt = data(&hibernal::receipt(message_id, &["bounced", "delivered"])?)?;
    Ok(json!([receipt["type"], receipt["data"]]))
}

fn mint_links() -> Result<(), Error> {
    let hook = CallbackOptions::new()
        .reusable()
        .method("PUT")
        .basic_auth("ada", SECRET)
        .respond(202, &[("x-hook", "taken")], "thanks");
    let ask = CallbackOptions::new()
        .header_auth("x-key", SECRET)
        .respond_from_run();
    let approval = Page::new("Ship it?").description("Order 7");
    let form = Page::new("Details")
        .field("age", "Age", "integer", true)
        .choice("size", "Size", &["small", "large"], false);
    for (name, url) in [
        ("plain", links::callback("plain")?),
        ("hook", hook.callback("hook")?),
        ("ask", ask.callback("ask")?),
        (
            "signed",
            CallbackOptions::new().signed(SECRET).callback("signed")?,
        ),
        ("approval", approval.approval("approval", Some("ada"))?),
        ("form", form.form("form")?),
    ] {
        run::set_label(name, Some(&url))?;
    }
    run::set_status("links")
}

fn use_links() -> Result<Value, Error> {
    mint_links()?;
    let mut bodies = Vec::new();
    for name in ["plain", "hook", "hook", "signed"] {
        bodies.push(data(&link(name)?)?["body"].take());
    }
    echo(&link("ask")?, |mut call| call["body"].take())?;
    Ok(json!({
        "bodies": bodies,
        "approval": data(&link("approval")?)?,
        "form": data(&link("form")?)?,
    }))
}
