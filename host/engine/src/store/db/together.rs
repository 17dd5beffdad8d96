//! Merges the uses of one statement by a batch's writes. PostgreSQL spends far longer on setting a
//! statement up than on a row of it.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::{Mutex, MutexGuard};
use std::task::Poll;

use tokio::sync::oneshot;

use super::{Output, TextId, Value, address_of, closed};
use crate::Result;

/// The last column of a merged statement: which use a row is for, from 1.
const NTH: &str = "given.nth";

struct Use {
    values: Vec<Value>,
    reply: oneshot::Sender<Result<Output>>,
}

#[derive(Default)]
pub struct Gathering(Mutex<HashMap<TextId, Vec<Use>>>);

impl Gathering {
    fn uses(&self) -> MutexGuard<'_, HashMap<TextId, Vec<Use>>> {
        self.0.lock().expect("no panic holds this lock")
    }

    /// The first to come waits for the other writes to have their turn, and runs the statement for all.
    pub async fn join<F: Future<Output = Result<Vec<Output>>>>(
        &self,
        text: &'static str,
        values: Vec<Value>,
        run: impl FnOnce(Vec<Vec<Value>>) -> F,
    ) -> Result<Output> {
        let (reply, answer) = oneshot::channel();
        let is_first = {
            let mut uses = self.uses();
            let same = uses.entry(address_of(text)).or_default();
            same.push(Use { values, reply });
            same.len() == 1
        };
        if is_first {
            let lead = Lead(self, text);
            yield_to_siblings().await;
            let same = lead.take().into_iter();
            drop(lead);
            let (values, replies): (_, Vec<_>) = same.map(|it| (it.values, it.reply)).unzip();
            match run(values).await {
                Ok(found) => (replies.into_iter().zip(found))
                    .for_each(|(reply, output)| _ = reply.send(Ok(output))),
                Err(error) => {
                    (replies.into_iter()).for_each(|reply| _ = reply.send(Err(error.clone())))
                }
            }
        }
        answer.await.map_err(|_| closed())?
    }
}

/// If the first is dropped as it waits, the others fail. Later ones would otherwise wait for ever.
struct Lead<'a>(&'a Gathering, &'static str);

impl Lead<'_> {
    fn take(&self) -> Vec<Use> {
        self.0
            .uses()
            .remove(&address_of(self.1))
            .unwrap_or_default()
    }
}

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        self.take();
    }
}

/// Unlike tokio's yield, this does not wait for other tasks.
async fn yield_to_siblings() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// The statement for an array of each value. An update's or a delete's first `WHERE` must be its
/// own, and an insert has one list of `VALUES`, and does not say what it changed.
pub fn merged(text: &str, values: usize) -> String {
    let (mut arrays, mut names) = (Vec::new(), String::new());
    for number in 1..=values {
        arrays.push(format!("${number}"));
        _ = write!(names, "v{number}, ");
    }
    let given = format!(
        "unnest({}) WITH ORDINALITY AS given ({names}nth)",
        arrays.join(", ")
    );
    let text = text.replace('$', "given.v");
    let returning = match text.contains("RETURNING") {
        true => format!(", {NTH}"),
        false => format!(" RETURNING {NTH}"),
    };
    let joined = |by: &str| text.replacen("WHERE", &format!("{by} {given} WHERE"), 1) + &returning;
    match text.split_whitespace().next() {
        // The offset keeps the plan that it has alone.
        Some("SELECT") => {
            format!("SELECT found.*, {NTH} FROM {given}, LATERAL ({text} OFFSET 0) found")
        }
        Some("UPDATE") => joined("FROM"),
        Some("DELETE") => joined("USING"),
        _ => {
            let (head, list) = text.split_once("VALUES (").expect("it is an insert");
            let (list, conflict) = list.split_at(list.find("ON CONFLICT").unwrap_or(list.len()));
            let list = list.trim_end().strip_suffix(')').expect("its values end");
            format!("{head} SELECT {list} FROM {given} {conflict}")
        }
    }
}
