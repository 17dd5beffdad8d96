//! The `links` interface.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::Borrow;
use http::{HeaderName, HeaderValue, Method};
use serde::{Deserialize, Serialize};

use super::{answer, setter};
use crate::guest::Host;
use crate::guest::condition::What;
use crate::keys::Sealed;
use crate::link::{self, Auth};
use crate::store::Command;
use crate::{Callback, Code, Error, Field, FieldType, LinkKind, Name, Page, limits, versioned};

/// These would let a run act on the host's own origin, or on its connections.
const FORBIDDEN_HEADERS: [&str; 7] = [
    "clear-site-data",
    "connection",
    "content-length",
    "set-cookie",
    "strict-transport-security",
    "transfer-encoding",
    "upgrade",
];

/// A setter cannot fail, so the first mistake waits here for the mint.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CallbackOptions(Callback, Option<Error>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PageOptions(Page, Option<Error>);

/// For each name, the links that are one question.
#[derive(Default, Serialize, Deserialize)]
pub struct Rounds(BTreeMap<Name, Round>);

#[derive(Serialize, Deserialize)]
struct Round {
    topic: String,
    awaited: bool,
    reusable: bool,
}

impl Rounds {
    /// Gives the topic of the name's links.
    pub fn awaited(&mut self, name: &Name) -> crate::Result<String> {
        let round = self.0.get_mut(name);
        let round = round.ok_or_else(|| {
            Code::NotFound.error(format!("no link named {name} is open; mint one first"))
        })?;
        round.awaited = true;
        Ok(round.topic.clone())
    }

    pub fn answered(&mut self, name: &Name, topic: &str) {
        if self
            .0
            .get(name)
            .is_some_and(|round| round.topic == topic && !round.reusable)
        {
            self.0.remove(name);
        }
    }
}

type Options = Borrow<CallbackOptions>;
type PageHandle = Borrow<PageOptions>;

fn invalid(problem: impl std::fmt::Display) -> Error {
    Code::InvalidInput.error(problem)
}

pub fn link(links: &mut Interface<Host>) {
    links
        .func("[constructor]callback-options", |host: &mut Host| host.add(CallbackOptions::default()))
        .func("[method]callback-options.reusable", |host: &mut Host, this: Options| {
            host.get_mut(this).map(|options| options.0.reusable = true)
        })
        .func("[method]callback-options.respond-from-run", |host: &mut Host, this: Options| {
            host.get_mut(this).map(|options| options.0.from_run = true)
        })
        .func("[method]callback-options.method", setter(|it: &mut CallbackOptions, method| it.0.method = method.to_uppercase()))
        .func("[method]callback-options.basic-auth", |host: &mut Host, this: Options, user: String, secret: String| {
            host.hold(user.len())?;
            set_auth(host, this, secret.parse().map(|secret| Auth::Basic { user, secret }))
        })
        .func("[method]callback-options.header-auth", |host: &mut Host, this: Options, name: String, secret: String| {
            set_auth(host, this, header_auth(&name, &secret))
        })
        .func("[method]callback-options.signed", |host: &mut Host, this: Options, secret: String| {
            set_auth(host, this, secret.parse().map(|secret| Auth::Signed { secret }))
        })
        .func(
            "[method]callback-options.respond",
            |host: &mut Host, this: Options, status: u16, headers: Vec<(String, String)>, body: String| {
                let response = (status, headers, body);
                host.hold(versioned::encode(&response).len())?;
                host.get_mut(this).map(|options| options.0.response = Some(response))
            },
        )
        .func("[constructor]page", |host: &mut Host, title: String| {
            host.hold(title.len())?;
            host.add(PageOptions(Page { title, ..Page::default() }, None))
        })
        .func("[method]page.description", setter(|page: &mut PageOptions, text| page.0.description = text))
        .func("[method]page.field", |host: &mut Host, this: PageHandle, name: String, label: String, kind: String, required: bool| {
            let kind = kind.parse().map_err(|_| {
                invalid(format!("{kind:.40?} is not a kind of field: use text, long-text, email, number, integer, boolean or date"))
            });
            add_field(host, this, kind.map(|kind| Field { name, label, kind, choices: Vec::new(), required }))
        })
        .func(
            "[method]page.choice",
            |host: &mut Host, this: PageHandle, name: String, label: String, choices: Vec<String>, required: bool| {
                let choices = choices.iter().map(|choice| choice.trim().to_owned()).collect();
                add_field(host, this, Ok(Field { name, label, kind: FieldType::Choice, choices, required }))
            },
        )
        .func("callback", |host: &mut Host, name: String, options: Option<Options>| {
            answer(|| mint(host, name.parse()?, LinkKind::Callback(callback(host, host.options(options)?)?)))
        })
        .func("approval", |host: &mut Host, name: String, approver: Option<String>, this: PageHandle| {
            answer(|| {
                let page = page(host, this)?;
                ensure!(page.fields.is_empty(), invalid("an approval has no fields; use a form"));
                mint(host, name.parse()?, LinkKind::Approval { page, approver })
            })
        })
        .func("form", |host: &mut Host, name: String, this: PageHandle| {
            answer(|| mint(host, name.parse()?, LinkKind::Form(page(host, this)?)))
        });
}

pub fn header_auth(name: &str, secret: &str) -> crate::Result<Auth> {
    let name = name
        .parse::<HeaderName>()
        .map_err(|_| invalid(format!("{name:.80?} is not a header's name")))?;
    Ok(Auth::Header {
        name: name.to_string(),
        secret: secret.parse()?,
    })
}

fn set_auth(host: &mut Host, this: Options, auth: crate::Result<Auth>) -> Result<()> {
    let CallbackOptions(callback, mistake) = host.get_mut(this)?;
    match auth {
        Ok(auth) => callback.auth = auth,
        Err(error) => _ = mistake.get_or_insert(error),
    }
    Ok(())
}

fn add_field(host: &mut Host, this: PageHandle, field: crate::Result<Field>) -> Result<()> {
    host.hold(versioned::encode(&field).len() + size_of::<Field>())?;
    let PageOptions(page, mistake) = host.get_mut(this)?;
    match field {
        Ok(field) => page.fields.push(field),
        Err(error) => _ = mistake.get_or_insert(error),
    }
    Ok(())
}

fn page(host: &Host, this: PageHandle) -> Result<Page> {
    let PageOptions(page, mistake) = host.get(this)?.clone();
    mistake.map_or(Ok(()), Err)?;
    checked_page(page)
}

pub fn checked_page(page: Page) -> Result<Page> {
    let mut names = HashSet::new();
    for Field {
        name,
        kind,
        choices,
        ..
    } in &page.fields
    {
        name.parse::<Name>()?;
        ensure!(
            names.insert(name),
            invalid(format!("the form has two fields named {name}"))
        );
        ensure!(
            *kind != FieldType::Choice || !choices.is_empty(),
            invalid(format!("the field {name} has no choices"))
        );
    }
    Ok(page)
}

fn callback(host: &Host, CallbackOptions(callback, mistake): CallbackOptions) -> Result<Callback> {
    mistake.map_or(Ok(()), Err)?;
    checked_callback(host, callback)
}

pub fn checked_callback(host: &Host, callback: Callback) -> Result<Callback> {
    let methods = [
        Method::GET,
        Method::POST,
        Method::PUT,
        Method::PATCH,
        Method::DELETE,
    ];
    let known = methods
        .iter()
        .any(|method| method == callback.method.as_str());
    ensure!(
        known,
        invalid(format!(
            "a link's method is GET, POST, PUT, PATCH or DELETE, not {:.20?}",
            callback.method
        ))
    );
    if let Some((status, headers, _)) = &callback.response {
        ensure!(
            (200..600).contains(status),
            invalid(format!("{status} is not a status that a link can give"))
        );
        for (name, value) in headers {
            let allowed = name
                .parse::<HeaderName>()
                .is_ok_and(|name| !FORBIDDEN_HEADERS.contains(&name.as_str()));
            ensure!(
                allowed && value.parse::<HeaderValue>().is_ok(),
                invalid(format!("a link cannot give the header {name:.80?} so"))
            );
        }
    }
    if let Some(secret) = callback.auth.secret()
        && host
            .context
            .stored
            .read(|store, run| store.secret(run.tenant, secret))?
            .is_none()
    {
        return Err(crate::ops::no_secret(secret).into());
    }
    Ok(callback)
}

pub fn mint(host: &mut Host, name: Name, kind: LinkKind) -> Result<String> {
    let plain = versioned::encode(&kind);
    limits::check_bytes(plain.len(), limits::LINK_BYTES, "a link's page or response")?;
    if let Some(Round {
        topic,
        awaited: true,
        ..
    }) = host.state.carried.links.0.get(&name)
    {
        // A parallel branch may still be waiting for the earlier links.
        let in_use = |what: &What| matches!(what, What::Link { topic: its, .. } if its == topic);
        if !host
            .state
            .resources
            .conditions()
            .any(|condition| condition.ended.is_none() && in_use(&condition.what))
        {
            host.command(Command::CloseLinks {
                topic: topic.clone(),
            })?;
        }
        host.state.carried.links.0.remove(&name);
    }
    let token = link::token(host.context.stored.run.tenant, &rand::random());
    if let Some(observer) = &host.context.config.observer {
        observer
            .seen()
            .links
            .push((name.clone(), token.clone(), kind.clone()));
    }
    let asks = (!matches!(kind, LinkKind::Callback(_))).then(|| name.clone());
    let new_round = || Round {
        topic: format!("link:{}", Name::random()),
        awaited: false,
        reusable: false,
    };
    let round = host
        .state
        .carried
        .links
        .0
        .entry(name)
        .or_insert_with(new_round);
    round.reusable |= matches!(kind, LinkKind::Callback(Callback { reusable: true, .. }));
    let (topic, stored) = (round.topic.clone(), &host.context.stored);

    let sealed = stored.seal(Sealed::Link { topic: &topic }, &plain);
    host.command(Command::MintLink {
        hash: link::hash(&token),
        topic,
        sealed,
        asks,
    })?;
    Ok(format!("{}/r/{token}", host.context.public_url))
}
