//! Takes steps from one stage to the next: conditions, loops, branches, calls, retries and error paths.

use serde::{Deserialize, Serialize};

use super::Slice;
use super::each::Each;
use super::names::Local;
use super::stop::{Flow, Problem, Stop};
use super::values::{Cell, Scope};
use crate::Json;
use crate::file::tree::{Kind, Step};

/// How far a list of steps has got.
#[derive(Default, Serialize, Deserialize)]
pub struct Place {
    next: usize,
    frame: Option<Box<Frame>>,
}

#[derive(Serialize, Deserialize)]
struct Frame {
    attempt: u32,
    stage: Stage,
}

/// A stored format: add to the end only.
#[derive(Serialize, Deserialize)]
pub enum Stage {
    New,
    Done,
    /// `note` is what the step needs to know once its condition has ended.
    Waiting {
        condition: u32,
        note: String,
    },
    BackingOff(u32),
    Following(Path, Place),
    Looping {
        round: usize,
        body: Option<Place>,
    },
    Each(Box<Each>),
    /// None for a branch that has ended.
    Parallel(Vec<Option<Place>>),
    Calling {
        args: Cell,
        scope: Scope,
        place: Place,
    },
    Handling {
        error: Cell,
        place: Place,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Path {
    Then,
    Else,
    Do,
    OnTimeout,
}

impl Path {
    pub(super) fn follow(self) -> Stage {
        Stage::Following(self, Place::default())
    }
}

impl<'a> Slice<'a> {
    pub(super) fn block(&mut self, steps: &'a [Step], place: &mut Place) -> Flow<()> {
        while let Some(step) = steps.get(place.next) {
            if place.frame.is_none() {
                self.take_turn()?;
            }
            let frame = place.frame.get_or_insert_with(|| {
                Box::new(Frame {
                    attempt: 1,
                    stage: Stage::New,
                })
            });
            let ended = self.step(step, frame);
            if !matches!(ended, Err(Stop::Parked)) {
                let left = Place {
                    next: place.next + 1,
                    frame: None,
                };
                self.abandon(std::mem::replace(place, left))?;
            }
            ended?;
        }
        Ok(())
    }

    fn step(&mut self, step: &'a Step, frame: &mut Frame) -> Flow<()> {
        while !matches!(frame.stage, Stage::Done) {
            let next = match self.advance(step, &mut frame.stage) {
                Err(Stop::Failed(problem)) => self.recover(step, frame, problem)?,
                next => next?,
            };
            self.release(std::mem::replace(&mut frame.stage, next))?;
        }
        Ok(())
    }

    fn recover(
        &mut self,
        step: &Step,
        frame: &mut Frame,
        mut problem: Box<Problem>,
    ) -> Flow<Stage> {
        problem.leaves(step);
        if matches!(frame.stage, Stage::Handling { .. }) {
            return Err(Stop::Failed(problem));
        }
        if let Some(retry) = step.args.get("retry") {
            let delay =
                crate::file::retry_of(retry)?.delay_after(frame.attempt.into(), rand::random());
            if let Some(delay) = delay.filter(|_| problem.retryable) {
                frame.attempt += 1;
                return self.back_off(step, delay, &problem).map(Stage::BackingOff);
            }
            problem.attempts = frame.attempt;
        }
        if step.args.get("on_error").is_none() {
            return Err(Stop::Failed(problem));
        }
        self.observe(step, "error");
        let error = self.values.put(Json::of(&problem).as_str());
        Ok(Stage::Handling {
            error,
            place: Place::default(),
        })
    }

    /// Gives the stage that follows this one.
    fn advance(&mut self, step: &'a Step, stage: &mut Stage) -> Flow<Stage> {
        match stage {
            Stage::New => return self.begin(step),
            Stage::Waiting { condition, note } => return self.resume(step, *condition, note),
            Stage::BackingOff(condition) => return self.outcome(*condition).map(|_| Stage::New),
            Stage::Done => {}
            Stage::Following(path, place) => self.block(step.args.block((*path).into()), place)?,
            Stage::Looping { round, body } => self.repeat(step, round, body)?,
            Stage::Each(each) => self.each(step, each)?,
            Stage::Parallel(places) => self.side_by_side(places, |slice, lane, branch| {
                if let Some(place) = branch {
                    slice.block(step.main().items()[lane].steps(), place)?;
                }
                *branch = None;
                Ok(())
            })?,
            Stage::Calling { args, scope, place } => {
                let body = self.file.subroutine(step);
                let call = |slice: &mut Self| slice.within(scope, |slice| slice.block(body, place));
                match self.with("args", Local::Cell(args.clone()), call) {
                    Err(Stop::Returned(result)) => self.output_json(step, result.as_str())?,
                    ended => ended.and_then(|()| self.output(step, &()))?,
                }
            }
            Stage::Handling { error, place } => {
                let handler = step.args.block("on_error");
                self.with("error", Local::Cell(error.clone()), |slice| {
                    slice.block(handler, place)
                })?;
            }
        }
        Ok(Stage::Done)
    }

    fn begin(&mut self, step: &'a Step) -> Flow<Stage> {
        let args = &step.args;
        if args.get("if").is_some() && !self.value(args.get("if"))?.is_true() {
            return Ok(Path::Else.follow());
        }
        self.observe(step, "");
        if matches!(
            step.kind,
            Kind::Then | Kind::Do | Kind::While | Kind::Parallel
        ) {
            self.output(step, &())?;
        }
        Ok(match step.kind {
            Kind::Then => Path::Then.follow(),
            Kind::Do if args.get("until").is_none() => Path::Do.follow(),
            Kind::Do | Kind::While => Stage::Looping {
                round: 0,
                body: None,
            },
            Kind::ForEach => Stage::Each(Box::new(self.begin_each(step)?)),
            Kind::Parallel => Stage::Parallel(
                step.main()
                    .items()
                    .iter()
                    .map(|_| Some(Place::default()))
                    .collect(),
            ),
            Kind::Call => {
                let given = self.json(args.get("with"))?;
                Stage::Calling {
                    args: self.values.put(given.as_str()),
                    scope: Scope::default(),
                    place: Place::default(),
                }
            }
            _ => {
                let stage = self.act(step);
                self.hold_only(
                    step,
                    match stage {
                        Ok(Stage::Waiting { condition, .. }) => Some(condition),
                        _ => None,
                    },
                )?;
                stage?
            }
        })
    }

    fn repeat(&mut self, step: &'a Step, round: &mut usize, body: &mut Option<Place>) -> Flow<()> {
        let (before, after) = (step.args.get("while"), step.args.get("until"));
        loop {
            let local = Local::Loop {
                index: *round,
                length: None,
            };
            let is_over = self.with("loop", local, |slice| {
                if body.is_none() {
                    slice.take_turn()?;
                    if before.is_some() && !slice.value(before)?.is_true() {
                        return Ok(true);
                    }
                }
                slice.block(step.args.block("do"), body.get_or_insert_default())?;
                Flow::Ok(slice.value(after)?.is_true())
            })?;
            if is_over {
                return Ok(());
            }
            (*round, *body) = (*round + 1, None);
        }
    }

    /// Takes each lane as far as it goes. One that fails or returns ends them all.
    pub(super) fn side_by_side<T>(
        &mut self,
        lanes: &mut [T],
        mut advance: impl FnMut(&mut Self, usize, &mut T) -> Flow<()>,
    ) -> Flow<()> {
        // A branch that never waits must not keep the others from their turn.
        let first = if self.shared.was_cut_short {
            rand::random_range(0..lanes.len().max(1))
        } else {
            0
        };
        let (open, mut ended) = (self.open.len(), Ok(()));
        for lane in (first..lanes.len()).chain(0..first) {
            self.lanes.push(lane);
            let advanced = advance(self, lane, &mut lanes[lane]);
            self.lanes.pop();
            match advanced {
                Ok(()) => {}
                Err(Stop::Parked) => ended = Err(Stop::Parked),
                Err(stop) => {
                    self.open.truncate(open);
                    return Err(stop);
                }
            }
        }
        ended
    }

    pub(super) fn abandon(&mut self, place: Place) -> Flow<()> {
        place
            .frame
            .map_or(Ok(()), |frame| self.release(frame.stage))
    }

    /// Gives up the conditions and pieces that a stage holds.
    fn release(&mut self, stage: Stage) -> Flow<()> {
        match stage {
            Stage::New | Stage::Done => Ok(()),
            Stage::Waiting { condition, .. } | Stage::BackingOff(condition) => {
                self.drop_condition(condition)
            }
            Stage::Following(_, place) => self.abandon(place),
            Stage::Looping { body, .. } => self.abandon(body.unwrap_or_default()),
            Stage::Each(each) => self.release_each(*each),
            Stage::Parallel(places) => places
                .into_iter()
                .flatten()
                .try_for_each(|place| self.abandon(place)),
            Stage::Calling { args, scope, place } => {
                self.values.free(args)?;
                scope.free(self.values)?;
                self.abandon(place)
            }
            Stage::Handling { error, place } => {
                self.values.free(error).and_then(|()| self.abandon(place))
            }
        }
    }

    /// `how` is empty as a step begins.
    pub(super) fn observe(&self, step: &Step, how: &'static str) {
        let context = &self.host.context;
        if let Some(observer) = &context.config.observer {
            // One that can time out is told of as it ends.
            if !(how.is_empty() && step.can_time_out()) {
                observer.passed(context, &step.id, how);
            }
        }
    }
}
