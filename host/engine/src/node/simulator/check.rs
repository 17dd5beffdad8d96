//! The invariants, judged by what a client can ask the engine and what the endpoint has seen.

use std::collections::BTreeSet;

use serde_json::Value;

use super::plan::{COUNTER, Call, Plan, Step};
use crate::{Engine, RunFilter, RunKey, Status, Stream, TenantId};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Invariant {
    EachWaitResolvesOnce,
    NoTimerFiresEarly,
    NothingAcknowledgedIsLost,
    NoEffectWithoutACommit,
    NoPostIsDoubledSilently,
    EveryRunEnds,
}

use Invariant::*;

pub struct Broken(pub Invariant, pub String);

pub type Verdict = Result<(), Broken>;

macro_rules! require {
    ($invariant:expr, $holds:expr, $($how:tt)*) => {
        if !$holds {
            return Err(Broken($invariant, format!($($how)*)));
        }
    };
}

/// The numbers of the steps whose beginning has been committed.
async fn begun(engine: &Engine, run: &RunKey) -> Vec<usize> {
    let (mut after, mut log) = (0, String::new());
    while let entries @ [.., (last, _)] = &engine.journal(run, after, i64::MAX).await.unwrap()[..] {
        for (_, entry) in entries
            .iter()
            .filter(|(_, entry)| entry.stream == Stream::Info)
        {
            log += str::from_utf8(&entry.bytes).unwrap();
        }
        after = *last;
    }
    log.split('#')
        .skip(1)
        .map(|number| number.trim().parse().unwrap())
        .collect()
}

/// As a request arrives.
pub async fn request(engine: &Engine, plans: &[Plan], url: &str) -> Verdict {
    let steps = plans
        .iter()
        .flat_map(|plan| (0..plan.steps.len()).map(move |step| (plan, step)));
    let (plan, step) = { steps }
        .find(|(plan, step)| plan.url(*step) == url)
        .unwrap();
    let is_committed = begun(engine, &plan.run).await.contains(&step);
    require!(
        NoEffectWithoutACommit,
        is_committed,
        "{url} came before its slice's commit"
    );
    Ok(())
}

/// Once nothing is left to do.
pub async fn end(engine: &Engine, plans: &[Plan], arrived: &[String]) -> Verdict {
    let runs = engine
        .runs(TenantId::DEFAULT, &RunFilter::default(), None, 1000)
        .await
        .unwrap()
        .items;
    for run in &runs {
        require!(
            EveryRunEnds,
            run.status.has_ended(),
            "{} waits for {:?}",
            run.id,
            run.waiting_for
        );
    }
    let (mut counts, mut perhaps_counted) = (Vec::new(), 0);
    for plan in plans {
        let id = &plan.run.id;
        let Ok(run) = engine.run(&plan.run).await else {
            return Err(Broken(NothingAcknowledgedIsLost, format!("{id} is gone")));
        };
        let begun = begun(engine, &plan.run).await;
        let taken = |kind| {
            begun
                .iter()
                .filter(|&&step| plan.steps[step] == kind)
                .count()
        };
        require!(
            EachWaitResolvesOnce,
            begun.windows(2).all(|pair| pair[0] < pair[1]),
            "{id} began {begun:?}"
        );
        let children = runs
            .iter()
            .filter(|run| run.parent.as_ref() == Some(id))
            .count();
        require!(
            NoEffectWithoutACommit,
            children == taken(Step::Child),
            "{id} has {children} children"
        );
        for (number, step) in plan.steps.iter().enumerate() {
            let times = arrived
                .iter()
                .filter(|url| **url == plan.url(number))
                .count();
            let may_repeat = *step == Step::Post { has_key: true };
            require!(
                NoPostIsDoubledSilently,
                times <= 1 || may_repeat,
                "{} came {times} times",
                plan.url(number)
            );
        }
        let status = run.run.status;
        if status == Status::Halted && plan.may_halt {
            perhaps_counted += taken(Step::Increment);
            continue;
        }
        require!(
            EveryRunEnds,
            status == Status::Succeeded,
            "{id} {status}: {:?}",
            run.run.failure
        );
        let result: Value = serde_json::from_str(run.result.unwrap().as_str()).unwrap();
        let outcomes = result.as_array().map_or(&[][..], Vec::as_slice);
        require!(
            NothingAcknowledgedIsLost,
            outcomes.len() == plan.steps.len(),
            "{id} gave {result}"
        );
        require!(
            NothingAcknowledgedIsLost,
            begun.len() == plan.steps.len(),
            "{id} logged {begun:?}"
        );
        steps(plan, outcomes, arrived)?;
        let increments = plan
            .steps
            .iter()
            .zip(outcomes)
            .filter(|(step, _)| **step == Step::Increment);
        counts.extend(increments.map(|(_, outcome)| outcome[2].as_u64()));
    }
    let counter = engine
        .variable(TenantId::DEFAULT, &COUNTER.parse().unwrap())
        .await;
    let counter: usize = counter.map_or(0, |counter| counter.value.as_str().parse().unwrap());
    let are_distinct = BTreeSet::from_iter(counts.iter().flatten()).len() == counts.len();
    require!(
        NothingAcknowledgedIsLost,
        are_distinct && counter >= counts.len(),
        "{counts:?} made {counter}"
    );
    require!(
        NoEffectWithoutACommit,
        counter <= counts.len() + perhaps_counted,
        "{counts:?} made {counter}"
    );
    Ok(())
}

fn steps(plan: &Plan, outcomes: &[Value], arrived: &[String]) -> Verdict {
    let (mut received, mut file) = ([0, 0], String::new());
    for (number, (step, outcome)) in plan.steps.iter().zip(outcomes).enumerate() {
        let (before, got, after) = (
            outcome[1].as_i64().unwrap(),
            &outcome[2],
            outcome[3].as_i64().unwrap(),
        );
        let how = || format!("step {number} of {}, {step:?}, gave {outcome}", plan.run.id);
        let (invariant, holds) = match *step {
            Step::Pause { millis } => (NoTimerFiresEarly, after - before >= millis),
            Step::Receive {
                by,
                timeout_millis: Some(millis),
            } if got["timed_out"] == true => {
                let next = Call::Send(by, received[by as usize]);
                let was_in_time = (plan.acknowledged.iter())
                    .any(|&(call, at)| call == next && at.millis() < before + millis);
                require!(NothingAcknowledgedIsLost, !was_in_time, "{}", how());
                (NoTimerFiresEarly, after - before >= millis)
            }
            Step::Receive { by, .. } => {
                let (expected, data) = (received[by as usize], got["data"].as_i64());
                received[by as usize] += 1;
                require!(EachWaitResolvesOnce, data >= Some(expected), "{}", how());
                (NothingAcknowledgedIsLost, data == Some(expected))
            }
            Step::Post { has_key } => {
                let url = plan.url(number);
                let is_unknown = got["message"]
                    .as_str()
                    .is_some_and(|text| text.contains("outcome unknown"));
                (
                    NothingAcknowledgedIsLost,
                    (got["body"] == url && arrived.contains(&url)) || (is_unknown && !has_key),
                )
            }
            Step::Child => (
                NothingAcknowledgedIsLost,
                got[1]["data"][0]["waited_ms"].as_i64() >= Some(5),
            ),
            Step::Increment => (NothingAcknowledgedIsLost, got.is_u64()),
            Step::Append => {
                file += &number.to_string();
                (NoEffectWithoutACommit, got[2] == file)
            }
            Step::Grow => (
                NothingAcknowledgedIsLost,
                got[1].is_u64() && got[1] == got[3],
            ),
        };
        require!(invariant, holds, "{}", how());
    }
    Ok(())
}
