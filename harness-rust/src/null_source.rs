//! The consumer that does nothing: it hands out pool entries.

use std::hint::black_box;
use std::time::Duration;

use crate::pool::{Cycle, Entry};
use crate::protocol::Place;
use crate::source::{Record, Source};
use crate::worker::Seat;

pub struct Invented(Entry, Place);

impl Record for Invented {
    fn key(&self) -> &[u8] {
        self.0.key.unwrap_or_default()
    }

    fn value(&self) -> &[u8] {
        self.0.value
    }

    fn origin(&self) -> (&[u8], i32) {
        (self.1.topic.as_bytes(), self.1.partition)
    }

    fn stamp_header(&self) -> &[u8] {
        &[]
    }
}

pub struct NullSource {
    entries: Cycle<'static, Entry>,
    batch: u64,
    /// Each partition with records to come, and how many.
    left: Vec<Place>,
}

impl NullSource {
    pub fn new(seat: Seat) -> Self {
        let entries = seat.worker.pool.cycle_from(seat.instance.first);
        Self { entries, batch: seat.worker.job.options.poll_batch.get() as u64, left: Vec::new() }
    }
}

impl Source for NullSource {
    type Record = Invented;

    fn follow(&mut self, _: &[Place]) {}

    fn expect(&mut self, unread: &[Place]) {
        self.left = unread.iter().rev().filter(|place| place.offset > 0).copied().collect();
    }

    fn release(&mut self) {
        self.left.clear();
    }

    #[inline]
    fn take(&mut self, limit: u64, wait_ms: u16, mut each: impl FnMut(&Invented)) -> u64 {
        let Some(place) = self.left.last_mut() else {
            std::thread::sleep(Duration::from_millis(wait_ms.into()));
            return 0;
        };
        let count = limit.min(self.batch).min(place.offset);
        for _ in 0..count {
            each(&Invented(black_box(self.entries.current()), *place));
            self.entries.advance();
        }
        place.offset -= count;
        if place.offset == 0 {
            self.left.pop();
        }
        count
    }

    fn position(&self) -> Option<i64> {
        None
    }
}
