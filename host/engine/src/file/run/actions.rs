//! The steps that do one thing: what each does as it begins, and once what it waited for has ended.

use serde_json::json;

use super::Slice;
use super::steps::Stage;
use super::stop::{Flow, Stop};
use crate::event::bare_message_id;
use crate::file::tree::{Fields, Kind, Step};
use crate::guest::workflow::{ChildOptions, arrivals, children, events, mail, run, shared};
use crate::store::Expect;
use crate::template::{Value, to_json};
use crate::{Code, Event, Failure, Json, Receipt};

fn data(fields: &Fields, key: &str) -> Flow<Json> {
    Ok(Json::parse(
        &to_json(&fields.data(key)).map_err(Stop::invalid)?,
        "the data",
    )?)
}

impl Slice<'_> {
    pub(super) fn act(&mut self, step: &Step) -> Flow<Stage> {
        let main = step.main();
        let (asked, note) = match step.kind {
            Kind::Wait => {
                let wait = self.fields(main)?;
                let condition = self.condition(&wait)?;
                return self.wait_for(step, condition, String::new());
            }
            Kind::Run | Kind::Start => return self.start_child(step),
            Kind::Signal => return self.signal(step),
            Kind::Http => self.send_request(main)?,
            Kind::Mail => self.send_mail(main)?,
            Kind::Emit => {
                let it = self.fields(main)?;
                // A key that a template left null must not make it an event for every run.
                let key = it
                    .has("key")
                    .then(|| it.string("key").parse())
                    .transpose()?;
                let event = Event::new(it.string("name").parse()?, key, data(&it, "data")?);
                (events::publish(self.host, event)?, String::new())
            }
            Kind::Receipt => {
                let it = self.fields(main)?;
                let receipt = Receipt {
                    message_id: it.string("message_id").parse()?,
                    r#type: it.string("type").parse()?,
                    data: data(&it, "data")?,
                };
                (
                    events::publish(self.host, receipt.into_event()?)?,
                    String::new(),
                )
            }
            Kind::SetVariable => {
                let it = self.fields(main)?;
                let expect = it
                    .whole("if_version")
                    .map_or(Expect::Anything, Expect::Version);
                let value = data(&it, "value")?;
                (
                    shared::ask_to_set(self.host, &it.string("name"), value.as_str(), expect)?,
                    String::new(),
                )
            }
            _ => return self.act_at_once(step).map(|()| Stage::Done),
        };
        Ok(Stage::Waiting {
            condition: self.made(asked),
            note,
        })
    }

    fn act_at_once(&mut self, step: &Step) -> Flow<()> {
        let main = step.main();
        match step.kind {
            Kind::Return => return Err(Stop::Returned(self.json(Some(main))?)),
            Kind::Handover => return Err(Stop::Handover(self.json(Some(main))?)),
            Kind::Fail => {
                let it = self.fields(main)?;
                return Err(Stop::failed(
                    Code::StepFailed,
                    it.string("message"),
                    it.flag("retryable"),
                ));
            }
            Kind::Callback | Kind::Approval | Kind::Form => return self.mint(step),
            Kind::Set => {
                // All are worked out before any is set, and together keep to the limit of one value.
                let all = self.fields(main)?;
                let output = to_json(&all.0).map_err(Stop::at(main.at))?;
                for (name, _) in main.entries() {
                    let json = to_json(&all.data(name)).map_err(Stop::invalid)?;
                    let number = self
                        .variable_number(name)
                        .expect("every name that is set has one");
                    self.shared.variables.set(number, &json, self.values)?;
                }
                return self.output_json(step, &output);
            }
            Kind::Track => {
                let id = bare_message_id(&self.text(Some(main))?)?;
                mail::track(self.host, id.clone())?;
                return self.sent(step, id.as_str());
            }
            Kind::GetVariable => {
                let name = self.text(Some(main))?.parse()?;
                let (value, version) = self
                    .host
                    .variable(&name)?
                    .map_or((Json::null(), 0), |it| (it.value, it.version));
                return self.output_json(
                    step,
                    &format!(r#"{{"value":{},"version":{version}}}"#, value.as_str()),
                );
            }
            Kind::Log => {
                let (level, line) = (self.text(step.args.get("level"))?, self.text(Some(main))?);
                run::log(self.host, level, line)?;
            }
            Kind::Status => {
                let status = self.text(Some(main))?;
                run::set_status(self.host, &status)?;
            }
            Kind::Labels => {
                let labels = self.value(Some(main))?;
                for name in labels.try_iter().into_iter().flatten() {
                    let value = labels.get_item(&name).unwrap_or_default();
                    let value = value
                        .as_str()
                        .filter(|it| !it.is_empty())
                        .map(str::parse)
                        .transpose()?;
                    run::set_label(self.host, name.to_string().parse()?, value)?;
                }
            }
            Kind::Reply => {
                let it = self.fields(main)?;
                let answer = match it.has("refuse") {
                    true => Err(Code::Refused.error(it.string("refuse"))),
                    false => Ok(data(&it, "data")?.as_str().to_owned()),
                };
                if let Some(question) = self.noted(&it.string("to"))? {
                    self.host.send_reply(question.parse()?, &answer)?;
                }
            }
            _ => {
                return Err(Stop::Fault(
                    Code::NewerData.error("the file has a step that this release cannot do"),
                ));
            }
        }
        self.output(step, &())
    }

    pub(super) fn resume(&mut self, step: &Step, condition: u32, note: &str) -> Flow<Stage> {
        match step.kind {
            Kind::Wait => return self.end_wait(step, condition),
            Kind::Run | Kind::Signal => {
                let (outcome, path) = match self.outcome_and_path(step, condition) {
                    Err(Stop::Failed(mut problem))
                        if problem.code == Code::ChildFailed.to_string() =>
                    {
                        problem.retryable = self.failed_retryably(note)?;
                        return Err(Stop::Failed(problem));
                    }
                    ended => ended?,
                };
                self.output_json(step, outcome.data.as_deref().unwrap_or("null"))?;
                return Ok(path);
            }
            Kind::Http => self
                .outcome(condition)
                .and_then(|_| self.take_response(step, condition, note))?,
            Kind::Mail => self
                .outcome(condition)
                .and_then(|_| self.sent(step, note))?,
            Kind::SetVariable => {
                let version = match self.outcome(condition) {
                    Err(Stop::Failed(problem)) if problem.code == Code::Conflict.to_string() => {
                        None
                    }
                    set => set?.data.and_then(|version| version.parse::<i64>().ok()),
                };
                self.output(
                    step,
                    &json!({ "set": version.is_some(), "version": version }),
                )?;
            }
            _ => {
                let did = self.outcome(condition)?.data;
                self.output_json(step, did.as_deref().unwrap_or("null"))?;
            }
        }
        Ok(Stage::Done)
    }

    fn sent(&mut self, step: &Step, message_id: &str) -> Flow<()> {
        self.note(step, Some(message_id))?;
        self.output(step, &json!({ "message_id": message_id }))
    }

    fn start_child(&mut self, step: &Step) -> Flow<Stage> {
        let given = ["key", "group", "detached", "timeout"]
            .into_iter()
            .filter_map(|key| Some((key, step.args.get(key)?)));
        let given = given.map(|(key, arg)| Ok((key, self.value(Some(arg))?)));
        let it = Fields(Value::from_pairs(given.collect::<Flow<Vec<_>>>()?));
        let input = self.json(step.args.get("with"))?;
        if it.has("timeout") {
            crate::guest::workflow::conditions::timeout(self.host.now(), &it.string("timeout"))?;
        }
        let options = ChildOptions {
            key: it.text("key"),
            group: it.text("group"),
            detached: it.flag("detached"),
            // So that it does not go on unseen.
            deadline: it.text("timeout"),
        };
        let workflow = step.main().text().unwrap_or_default().parse()?;
        let id = children::start(self.host, workflow, input.as_str(), options)?;
        if step.kind == Kind::Start {
            return self
                .output(step, &json!({ "id": id }))
                .map(|()| Stage::Done);
        }
        let end = self.host.begin(arrivals::child(self.host, id.parse()?)?)?;
        let end = self.made(end);
        self.limit(end, &it)?;
        self.wait_for(step, end, id)
    }

    fn failed_retryably(&self, child: &str) -> Flow<bool> {
        let id = child.parse()?;
        let child = self
            .host
            .context
            .stored
            .read(|store, run| store.child(run, &id))?;
        let failure =
            child.and_then(|child| serde_json::from_str::<Failure>(child.failure?.as_str()).ok());
        Ok(failure.is_some_and(|failure| failure.retryable))
    }

    fn signal(&mut self, step: &Step) -> Flow<Stage> {
        let it = self.fields(step.main())?;
        let payload = data(&it, "data")?.as_str().to_owned();
        let reply = events::signal(self.host, it.string("run"), it.string("name"), payload)??;
        let reply = self.made(reply);
        if !it.has("timeout") {
            return self
                .output(step, &())
                .map(|()| super::steps::Path::Then.follow());
        }
        self.limit(reply, &it)?;
        self.wait_for(step, reply, String::new())
    }
}
