//! CLOCK_MONOTONIC as a number, which `Instant` hides and other processes must be able to compare.

use std::time::Duration;

pub const MILLISECOND: i64 = 1_000_000;
pub const SECOND: i64 = 1_000_000_000;

#[inline]
pub fn now_ns() -> i64 {
    read(libc::CLOCK_MONOTONIC)
}

pub fn thread_cpu_ns() -> i64 {
    read(libc::CLOCK_THREAD_CPUTIME_ID)
}

#[inline]
fn read(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * SECOND + time.tv_nsec
}

/// The time left until `deadline_ns`, or none if it has passed.
pub fn until(deadline_ns: i64) -> Duration {
    Duration::from_nanos(deadline_ns.saturating_sub(now_ns()).max(0) as u64)
}
