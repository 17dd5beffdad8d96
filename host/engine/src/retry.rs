//! When a step that failed retryably starts again.

use std::time::Duration;

use serde::Deserialize;

use crate::manifest::Length;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Retry {
    /// The first is counted.
    attempts: u32,
    backoff: Backoff,
    delay: Length,
    max_delay: Length,
    /// Each delay is shortened by up to this share of itself, at random.
    jitter: f64,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Backoff {
    Fixed,
    Linear,
    Exponential,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: 3,
            backoff: Backoff::Exponential,
            delay: Length(Duration::from_secs(1)),
            max_delay: Length(Duration::from_secs(24 * 60 * 60)),
            jitter: 0.1,
        }
    }
}

impl Retry {
    pub(crate) fn check(&self) -> crate::Result<()> {
        match (0.0..=1.0).contains(&self.jitter) {
            true => Ok(()),
            false => Err(crate::Code::InvalidInput.error("jitter is a share, from 0 to 1")),
        }
    }

    /// The wait after attempt number `failed`, if another is allowed. `draw` is in `0..1`.
    pub(crate) fn delay_after(&self, failed: i64, draw: f64) -> Option<Duration> {
        let failed = u32::try_from(failed)
            .ok()
            .filter(|&failed| failed < self.attempts)?;
        let factor = match self.backoff {
            Backoff::Fixed => 1,
            Backoff::Linear => failed,
            Backoff::Exponential => 2u32.saturating_pow(failed - 1),
        };
        let delay = self
            .delay
            .0
            .saturating_mul(factor)
            .min(self.max_delay.0.max(self.delay.0));
        Some(delay.mul_f64(1.0 - self.jitter * draw))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(policy: &str, draw: f64) -> Vec<f64> {
        let policy: Retry = toml::from_str(policy).unwrap();
        (1..)
            .map_while(|failed| policy.delay_after(failed, draw))
            .map(|delay| delay.as_secs_f64())
            .collect()
    }

    #[test]
    fn delays_grow_as_asked_up_to_the_cap() {
        assert_eq!(
            seconds("attempts = 4\nbackoff = 'fixed'\ndelay = '2s'", 0.0),
            [2.0, 2.0, 2.0]
        );
        assert_eq!(
            seconds("attempts = 4\nbackoff = 'linear'\ndelay = '2s'", 0.0),
            [2.0, 4.0, 6.0]
        );
        assert_eq!(
            seconds("attempts = 6\nmax_delay = '5s'", 0.0),
            [1.0, 2.0, 4.0, 5.0, 5.0]
        );
        assert_eq!(
            seconds("attempts = 2\ndelay = '8s'\njitter = 0.5", 0.5),
            [6.0]
        );
        assert_eq!(seconds("attempts = 100", 0.0).last(), Some(&86_400.0));
    }
}
