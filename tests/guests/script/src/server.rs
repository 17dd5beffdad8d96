//! What needs a server. An id that an operation gives is remembered, and `$last` stands for it.

use hibernal::links::{CallbackOptions, Page};
use hibernal::{Condition, Error, EventOptions, children, events, mail, run, secrets, variables};
use serde_json::{Value, json};

use crate::{Operation, Performed, Script, items, text};

pub fn condition(script: &Script, it: Operation) -> Result<Option<Condition>, Error> {
    let name = || script.name(it);
    let condition = match it.name {
        "event" => event_options(it).event(&name()),
        "receipt" => {
            let types: Vec<_> = it.options["types"]
                .as_array()
                .into_iter()
                .flatten()
                .map(text)
                .collect();
            hibernal::receipt(&name(), &Vec::from_iter(types.iter().map(String::as_str)))
        }
        "resume" => hibernal::link(&name()),
        "child" => hibernal::child(&name()),
        "children" => hibernal::child_group(&name()),
        "change" => hibernal::variable(&name(), it.options["after"].as_u64()),
        "publish" => events::publish(&name(), it.option("key").as_deref(), &it.options["data"]),
        "ask" => events::signal(&name(), "ask", &it.options["data"]),
        _ => return Ok(None),
    };
    condition.map(Some)
}

pub fn perform(script: &mut Script, it: Operation) -> Performed {
    let value = &it.options["value"];
    Ok(Some(match it.name {
        "mint" => {
            let url = mint(it)?;
            run::set_label(&it.option("label").unwrap_or(it.text()), Some(&url))?;
            json!(url)
        }
        "start" => script.remember(child_options(it).start(&it.text(), &it.options["input"])?),
        "mail" => {
            let sent = items(it.argument)
                .fold(mail::Message::new("Hello").text("hi"), |it, to| {
                    it.to(&text(to))
                })
                .send()?;
            sent.accepted.wait()?;
            run::set_label("message", Some(&sent.id))?;
            script.remember(sent.id)
        }
        "track" => json!(mail::track(&it.text())?),
        "reply" => json!(script.held[&it.text()].reply(value)?),
        "refuse" => json!(script.held[&it.text()].refuse(&text(value))?),
        "get" => json!(variables::get::<Value>(&it.text())?.map(|it| (it.value, it.version))),
        "set" => json!(variables::set(&it.text(), value)?),
        "swap" => json!(variables::compare_and_set(
            &it.text(),
            it.options["expect"].as_u64(),
            value
        )?),
        "increment" => json!(increment(&it.text())?),
        "secret" => json!(secrets::get(&it.text())?),
        // Which masking does not find.
        "secret_reversed" => json!(String::from_iter(secrets::get(&it.text())?.chars().rev())),
        "spill" => spill(script, &secrets::get(&it.text())?)?,
        "reference" => script.remember(secrets::reference(&it.text())?),
        "status" => json!(run::set_status(&it.text())?),
        "tag" => json!(run::set_label(&it.text(), value.as_str())?),
        "about" => {
            json!({"attempt": run::attempt(), "key": run::business_key(), "idempotency": run::idempotency_key("a")})
        }
        "flaky" => {
            if u64::from(run::attempt()) <= it.number() {
                script.failure = Some(hibernal::Failure::new("try again").retryable());
            }
            Value::Null
        }
        "trap_unless" => json!(
            variables::get::<Value>(&it.text())?
                .expect("the variable is set")
                .value
        ),
        _ => return Ok(None),
    }))
}

impl Script {
    pub fn name(&self, it: Operation) -> String {
        it.text().replace("$last", &self.last_id)
    }

    fn remember(&mut self, id: String) -> Value {
        self.last_id = id;
        json!(self.last_id)
    }
}

/// Puts a text in every place that people read, and fails with it.
fn spill(script: &mut Script, text: &str) -> Result<Value, Error> {
    println!("printed {text}");
    run::log(run::Level::Info, &format!("logged {}", json!(text)));
    run::set_status(text)?;
    run::set_label("spilt", Some(text))?;
    script.failure = Some(hibernal::Failure::new(format!("failed with {text}")));
    Ok(Value::Null)
}

fn increment(name: &str) -> Result<u64, Error> {
    loop {
        let found = variables::get::<u64>(name)?;
        let next = found.as_ref().map_or(0, |it| it.value) + 1;
        if variables::compare_and_set(name, found.map(|it| it.version), next)? {
            return Ok(next);
        }
    }
}

fn event_options(it: Operation) -> EventOptions {
    Operation::members(it.options).fold(EventOptions::new(), |options, option| match option.name {
        "key" => options.key(&option.text()),
        "filter" => options.filter(&option.text()),
        "fields" => Operation::members(option.argument)
            .fold(options, |it, field| it.field(field.name, &field.text())),
        _ => options,
    })
}

fn child_options(it: Operation) -> children::Options {
    Operation::members(it.options).fold(children::Options::new(), |options, option| {
        match option.name {
            "key" => options.key(&option.text()),
            "group" => options.group(&option.text()),
            "detached" => options.detached(),
            _ => options,
        }
    })
}

fn mint(it: Operation) -> Result<String, Error> {
    let page = Page::new(&it.option("title").unwrap_or_default());
    if let Some(approver) = it.options.get("approver") {
        return page.approval(&it.text(), approver.as_str());
    }
    if let Some(fields) = it.options.get("fields") {
        let add = |page: Page, field: Operation| match field.text().strip_suffix('?') {
            Some(kind) => page.field(field.name, field.name, kind, false),
            None if field.text() == "choice" => {
                page.choice(field.name, field.name, &["S", "L"], true)
            }
            None => page.field(field.name, field.name, &field.text(), true),
        };
        return Operation::members(fields).fold(page, add).form(&it.text());
    }
    let options =
        Operation::members(it.options).fold(CallbackOptions::new(), |options, option| match option
            .name
        {
            "reusable" => options.reusable(),
            "method" => options.method(&option.text()),
            "basic" => options.basic_auth("ada", &option.text()),
            "header" => options.header_auth("X-Key", &option.text()),
            "signed" => options.signed(&option.text()),
            "respond" => options.respond(201, &[("x-answer", "yes")], &option.text()),
            "from_run" => options.respond_from_run(),
            _ => options,
        });
    options.callback(&it.text())
}
