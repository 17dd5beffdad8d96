use crate::bindings::hibernal::workflow::{await_, snooze, types, wait};
use crate::{Condition, Error, Length, Moment};

pub fn pause(length: impl Length) -> Result<Condition, Error> {
    Ok(Condition(wait::pause(Some(&length.to_text()))?))
}

/// `unit` is `milliseconds`, `seconds`, `minutes`, `hours`, `days` or `weeks`.
pub fn pause_amount(amount: f64, unit: &str) -> Result<Condition, Error> {
    Ok(Condition(wait::pause_amount(amount, unit)?))
}

/// A length drawn once.
pub fn pause_random(min: impl Length, max: impl Length) -> Result<Condition, Error> {
    let (min, max) = (min.to_text(), max.to_text());
    Ok(Condition(wait::pause_random(Some(&min), Some(&max))?))
}

/// A moment. One in the past continues at once. [`Snooze`] has options.
pub fn until(when: impl Moment) -> Result<Condition, Error> {
    Snooze::new().until(when)
}

/// The next time that the clock shows `09:00`, `9am` or `noon`. [`Snooze`] has options.
pub fn at_time(time: &str) -> Result<Condition, Error> {
    Snooze::new().at_time(time)
}

/// Options for [`until`] and [`at_time`].
#[derive(Debug)]
#[must_use]
pub struct Snooze(snooze::Options);

impl Default for Snooze {
    fn default() -> Self {
        Self::new()
    }
}

impl Snooze {
    pub fn new() -> Self {
        Self(snooze::Options::new())
    }

    /// An IANA zone. The tenant's is the default.
    pub fn zone(self, name: &str) -> Self {
        self.0.zone(name);
        self
    }

    /// For `until`: terms such as `-2h` or `+1d -30m`, applied left to right.
    pub fn modifiers(self, terms: &str) -> Self {
        self.0.modifiers(terms);
        self
    }

    /// For `until`: seconds, `ACCOUNT` or `ACCOUNT_UTC`.
    pub fn tz_offset(self, offset: &str) -> Self {
        self.0.tz_offset(offset);
        self
    }

    /// For `at_time`: Monday to Friday only.
    pub fn business_day(self) -> Self {
        self.0.business_day();
        self
    }

    pub fn until(&self, when: impl Moment) -> Result<Condition, Error> {
        Ok(Condition(snooze::until(&when.to_text(), Some(&self.0))?))
    }

    pub fn at_time(&self, time: &str) -> Result<Condition, Error> {
        Ok(Condition(snooze::at_time(time, Some(&self.0))?))
    }
}

/// A signal sent to this run. The outcome's data is its payload.
pub fn signal(name: &str) -> Result<Condition, Error> {
    Ok(Condition(await_::signal(name)?))
}

/// The first of these to be met. Wait on that one for its own outcome.
pub fn any(conditions: &[&Condition], timeout: impl Length) -> Result<Condition, Error> {
    Ok(Condition(await_::any(
        &handles(conditions),
        &timeout.to_text(),
    )?))
}

/// Every one of these.
pub fn all(conditions: &[&Condition], timeout: impl Length) -> Result<Condition, Error> {
    Ok(Condition(await_::all(
        &handles(conditions),
        &timeout.to_text(),
    )?))
}

fn handles<'a>(conditions: &[&'a Condition]) -> Vec<&'a types::Condition> {
    conditions.iter().map(|condition| &condition.0).collect()
}
