//! glibc keeps what a large save has freed, which would leave a parked run's heap in memory.

/// Trimming walks all free memory, so it is worth it only after this much.
const TRIM_FROM_BYTES: usize = 16 << 20;

pub fn after_writing(bytes: usize) {
    if bytes >= TRIM_FROM_BYTES {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it takes no pointer, and locks each arena that it looks at.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
