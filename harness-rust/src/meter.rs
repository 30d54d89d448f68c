//! One instance's figures: its own thread writes them, and the reporter reads them.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::{Mutex, OnceLock};

use hdrhistogram::Histogram;
use serde_json::Value;

const HOUR_US: i64 = 3_600_000_000;

/// With one writer, a plain load and store do; a locked add would cost far more.
#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: u64) {
        self.0.store(self.get().wrapping_add(amount), Release);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Acquire)
    }
}

#[derive(Default)]
pub struct Window {
    start_ns: AtomicI64,
    end_ns: AtomicI64,
}

impl Window {
    pub fn set(&self, start_ns: i64, end_ns: i64) {
        self.start_ns.store(start_ns, Release);
        self.end_ns.store(end_ns, Release);
    }

    pub fn holds(&self, due_ns: i64) -> bool {
        due_ns < self.end_ns.load(Acquire) && due_ns >= self.start_ns.load(Acquire)
    }
}

pub struct Times(Histogram<u64>);

impl Default for Times {
    fn default() -> Self {
        Self(Histogram::new_with_max(HOUR_US as u64, 3).expect("the bounds are valid"))
    }
}

impl Times {
    fn record(&mut self, elapsed_ns: i64) {
        self.0.saturating_record((elapsed_ns / 1000).clamp(0, HOUR_US) as u64);
    }

    fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the bounds are equal");
    }

    pub fn pairs(&self) -> Vec<(u64, u64)> {
        self.0.iter_recorded().map(|it| (it.value_iterated_to(), it.count_at_value())).collect()
    }
}

#[derive(Clone, Copy)]
pub enum Span {
    Second,
    Window,
}

/// Only timed records take the lock, and the reporter holds it for one swap a second.
#[derive(Default)]
pub struct Latency(Mutex<[Times; 2]>);

impl Latency {
    pub fn record(&self, elapsed_ns: i64, in_window: bool) {
        let mut spans = self.0.lock().unwrap();
        spans[Span::Second as usize].record(elapsed_ns);
        if in_window {
            spans[Span::Window as usize].record(elapsed_ns);
        }
    }

    /// Adds what `span` holds to `total`. A second then starts afresh, while windows add up.
    pub fn add_to(&self, span: Span, total: &mut Times) {
        match span {
            Span::Second => {
                let mut taken = Times::default();
                std::mem::swap(&mut self.0.lock().unwrap()[span as usize], &mut taken);
                total.add(&taken);
            }
            Span::Window => total.add(&self.0.lock().unwrap()[span as usize]),
        }
    }
}

/// Aligned so that no two instances write to one cache line.
#[derive(Default)]
#[repr(align(128))]
pub struct Meter {
    pub attempted: Counter,
    pub acknowledged: Counter,
    pub failed: Counter,
    pub received: Counter,
    pub polls: Counter,
    pub bytes: Counter,
    /// 0 unless paced.
    pub next_due_ns: AtomicI64,
    /// When the last record of its burst was reported.
    pub settled_ns: OnceLock<i64>,
    /// The partitions that its group has given it.
    pub assigned: AtomicU64,
    pub evictions: Counter,
    /// A poll has given records since its last eviction.
    pub is_member: AtomicBool,
    pub window_count: Counter,
    pub sequence_sum: Counter,
    pub ack: Latency,
    pub delay: Latency,
    pub e2e: Latency,
    pub commit: Latency,
    pub first_error: OnceLock<String>,
    /// librdkafka's latest statistics, if the settings ask for them.
    pub statistics: Mutex<Value>,
}

impl Meter {
    pub fn count_in_window(&self, sequence: u32) {
        self.window_count.add(1);
        self.sequence_sum.add(sequence.into());
    }

    pub fn count_failure(&self, why: impl ToString) {
        self.first_error.get_or_init(|| why.to_string());
        self.failed.add(1);
    }

    /// The library can tell of one eviction in several ways.
    pub fn count_eviction(&self) {
        self.evictions.add(self.is_member.swap(false, Release).into());
    }

    pub fn outstanding(&self) -> u64 {
        self.attempted.get() - self.acknowledged.get() - self.failed.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_outside_the_range_are_clamped_and_buckets_go_by_their_top() {
        let mut times = Times::default();
        for elapsed_ns in [-5_000, 2_047_999, 2_048_000, i64::MAX] {
            times.record(elapsed_ns);
        }
        assert_eq!(times.pairs(), [(0, 1), (2047, 1), (2049, 1), (3_600_809_983, 1)]);
    }
}
