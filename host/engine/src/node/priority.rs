//! Threads by the system's number for them. Only Linux gives each a priority of its own.

use std::time::Duration;

/// About a tenth of an ordinary thread's share.
const LOW: i32 = 10;

#[cfg(target_os = "linux")]
pub fn this_thread() -> i32 {
    // SAFETY: it takes nothing, and cannot fail.
    unsafe { libc::gettid() }
}

#[cfg(not(target_os = "linux"))]
pub fn this_thread() -> i32 {
    rand::random()
}

/// Zero where it cannot be read.
pub fn cpu_time(thread: i32) -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    if cfg!(target_os = "linux") {
        // SAFETY: `time` is valid. The clock's number is the one that `pthread_getcpuclockid` gives.
        unsafe { libc::clock_gettime((!thread << 3 | 6) as _, &mut time) };
    }
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub fn lower(thread: i32) {
    _ = rustix::process::setpriority_process(rustix::process::Pid::from_raw(thread), LOW);
}
