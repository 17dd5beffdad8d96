//! A timer for the scheduler. tokio's own count in milliseconds and round up, so Linux's is used.

use std::time::Duration;

#[cfg(target_os = "linux")]
pub struct Alarm(tokio::io::unix::AsyncFd<std::os::fd::OwnedFd>);

#[cfg(target_os = "linux")]
impl Alarm {
    pub fn new() -> std::io::Result<Self> {
        use rustix::time::{TimerfdClockId, TimerfdFlags, timerfd_create};
        let timer = timerfd_create(
            TimerfdClockId::Monotonic,
            TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC,
        )?;
        // SAFETY: it is given the descriptor to own, so that stays open and the same.
        Ok(Self(unsafe {
            tokio::io::unix::AsyncFd::register_with_interest(timer, tokio::io::Interest::READABLE)
        }?))
    }

    /// In place of any earlier setting.
    pub fn set(&mut self, after: Duration) {
        use rustix::time::{Itimerspec, TimerfdTimerFlags, Timespec, timerfd_settime};
        let once = Itimerspec {
            it_interval: Timespec::default(),
            // Zero would switch it off.
            it_value: after
                .max(Duration::from_nanos(1))
                .try_into()
                .expect("it is short"),
        };
        timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &once).expect("the timer is open");
    }

    /// The timer need not be read, since setting it again clears it.
    pub async fn rung(&mut self) {
        self.0
            .readable()
            .await
            .expect("the runtime is running")
            .clear_ready();
    }
}

#[cfg(not(target_os = "linux"))]
pub struct Alarm(tokio::time::Instant);

#[cfg(not(target_os = "linux"))]
impl Alarm {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self(tokio::time::Instant::now()))
    }

    pub fn set(&mut self, after: Duration) {
        self.0 = tokio::time::Instant::now() + after;
    }

    pub async fn rung(&mut self) {
        tokio::time::sleep_until(self.0).await;
    }
}
