//! The `mail` interface.

use anyhow::{Result, bail};
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::{Borrow, Own};
use lettre::Message;
use lettre::message::header::ContentType;
use lettre::message::{Attachment, Mailbox, MessageBuilder, MultiPart, SinglePart};
use serde::{Deserialize, Serialize};

use super::{answer, setter};
use crate::event::bare_message_id;
use crate::guest::condition::Condition;
use crate::guest::{Host, Mail, Outbound};
use crate::store::Command;
use crate::{Code, Error, Label, Name, limits, versioned};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Draft {
    pub subject: String,
    pub sender: Option<String>,
    pub to: Vec<String>,
    pub cc: Vec<String>,
    pub bcc: Vec<String>,
    pub reply_to: Vec<String>,
    pub text: Option<String>,
    pub html: Option<String>,
    /// File name, media type and content.
    pub attachments: Vec<(String, String, serde_bytes::ByteBuf)>,
}

pub fn link(mail: &mut Interface<Host>) {
    mail.func(
        "[constructor]message",
        |host: &mut Host, subject: String| {
            host.hold(subject.len())?;
            host.add(Draft {
                subject,
                ..Draft::default()
            })
        },
    )
    .func(
        "[method]message.sender",
        setter(|draft: &mut Draft, address| draft.sender = Some(address)),
    )
    .func(
        "[method]message.to",
        setter(|draft: &mut Draft, address| draft.to.push(address)),
    )
    .func(
        "[method]message.cc",
        setter(|draft: &mut Draft, address| draft.cc.push(address)),
    )
    .func(
        "[method]message.bcc",
        setter(|draft: &mut Draft, address| draft.bcc.push(address)),
    )
    .func(
        "[method]message.reply-to",
        setter(|draft: &mut Draft, address| draft.reply_to.push(address)),
    )
    .func(
        "[method]message.text",
        setter(|draft: &mut Draft, body| draft.text = Some(body)),
    )
    .func(
        "[method]message.html",
        setter(|draft: &mut Draft, body| draft.html = Some(body)),
    )
    .func(
        "[method]message.attach",
        |host: &mut Host, this: Borrow<Draft>, name: String, kind: String, content: Vec<u8>| {
            host.hold(name.len() + kind.len() + content.len() + size_of::<[String; 3]>())?;
            host.get_mut(this)
                .map(|draft| draft.attachments.push((name, kind, content.into())))
        },
    )
    .func("send", |host: &mut Host, draft: Borrow<Draft>| {
        answer(|| send(host, draft))
    })
    .func("track", |host: &mut Host, id: String| {
        answer(|| track(host, bare_message_id(&id)?))
    });
}

impl Host {
    pub(super) fn sender_of(&self, message_id: &Label) -> crate::Result<Option<Name>> {
        match self.effects.tracked.contains(message_id) {
            true => Ok(Some(self.context.stored.run.id.clone())),
            false => self
                .context
                .stored
                .read(|store, run| store.sender_of(run.tenant, message_id)),
        }
    }
}

pub fn track(host: &mut Host, message_id: Label) -> Result<()> {
    if host
        .sender_of(&message_id)?
        .is_some_and(|sender| sender != host.context.stored.run.id)
    {
        bail!(Code::Conflict.error(format!("message {message_id} is another run's")));
    }
    host.command(Command::Track {
        message_id: message_id.clone(),
    })?;
    host.effects.tracked.insert(message_id);
    Ok(())
}

pub fn send(host: &mut Host, draft: Borrow<Draft>) -> Result<(String, Own<Condition>)> {
    host.admit_mail()?;
    let Some(mailer) = &host.context.config.mailer else {
        bail!(
            Code::MailFailed
                .error("this host has no mail server; start it with --smtp and --mail-from")
        );
    };
    let draft = host.get(draft)?;
    let sender = draft
        .sender
        .as_deref()
        .map_or_else(|| Ok(mailer.sender.clone()), mailbox)?;
    let message_id = Label::unchecked(format!(
        "{}{}@{}",
        Name::random(),
        Name::random(),
        sender.email.domain()
    ));
    let headers = Message::builder()
        .message_id(Some(format!("<{message_id}>")))
        .date(host.now().to_utc().into());
    let message = draft.build(headers.from(sender))?;
    if let Some(observer) = &host.context.config.observer {
        observer
            .seen()
            .mail
            .push((message_id.to_string(), draft.clone()));
    }
    let (envelope, message) = (message.envelope(), message.formatted());
    limits::check_bytes(message.len(), limits::MAIL_BYTES, "the mail")?;
    let (from, to) = (
        envelope.from().map(ToString::to_string),
        Vec::from_iter(envelope.to().iter().map(ToString::to_string)),
    );
    host.hold(message.len())?;
    let topic = host.outbox_topic()?;
    // A receipt does not say which recipient it is about.
    if to.len() == 1 {
        track(host, message_id.clone())?;
    }
    let mut asked = None;
    let taken = host.ask(None, |question| {
        Command::Ask(asked.insert(question).clone())
    })?;
    let question = asked.expect("the command was made");
    let mail = Mail {
        question,
        message_id: message_id.clone(),
        from,
        to,
        message,
    };
    host.effects
        .requests
        .push((topic, versioned::encode(&Outbound::Mail(mail))));
    Ok((message_id.to_string(), taken))
}

pub fn mailbox(address: &str) -> crate::Result<Mailbox> {
    address
        .trim()
        .parse()
        .map_err(|cause| invalid(format!("{address:.200?} is not a mail address: {cause}")))
}

fn invalid(problem: impl std::fmt::Display) -> Error {
    Code::InvalidInput.error(problem)
}

impl Draft {
    /// lettre encodes every header, so no text here can add one.
    fn build(&self, mut headers: MessageBuilder) -> crate::Result<Message> {
        if !(1..=limits::MAIL_RECIPIENTS)
            .contains(&(self.to.len() + self.cc.len() + self.bcc.len()))
        {
            return Err(invalid(format!(
                "a mail needs from 1 to {} recipients",
                limits::MAIL_RECIPIENTS
            )));
        }
        type Add = fn(MessageBuilder, Mailbox) -> MessageBuilder;
        let lists: [(_, Add); 4] = [
            (&self.to, MessageBuilder::to),
            (&self.cc, MessageBuilder::cc),
            (&self.bcc, MessageBuilder::bcc),
            (&self.reply_to, MessageBuilder::reply_to),
        ];
        for (addresses, add) in lists {
            headers = addresses
                .iter()
                .take(limits::MAIL_RECIPIENTS)
                .try_fold(headers, |headers, address| {
                    mailbox(address).map(|it| add(headers, it))
                })?;
        }
        let headers = headers.subject(&self.subject);
        let body = match (self.text.clone(), self.html.clone()) {
            (Some(text), Some(html)) => Err(MultiPart::alternative_plain_html(text, html)),
            (None, Some(html)) => Ok(SinglePart::html(html)),
            (text, None) => Ok(SinglePart::plain(text.unwrap_or_default())),
        };
        let mut mixed = match (body, self.attachments.is_empty()) {
            (Ok(single), true) => return headers.singlepart(single).map_err(invalid),
            (Err(both), true) => return headers.multipart(both).map_err(invalid),
            (Ok(single), false) => MultiPart::mixed().singlepart(single),
            (Err(both), false) => MultiPart::mixed().multipart(both),
        };
        for (name, kind, content) in &self.attachments {
            let kind = ContentType::parse(kind)
                .map_err(|_| invalid(format!("{kind:.80?} is not a media type")))?;
            mixed = mixed.singlepart(Attachment::new(name.clone()).body(content.to_vec(), kind));
        }
        headers.multipart(mixed).map_err(invalid)
    }
}
