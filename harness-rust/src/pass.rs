//! The orders that all instances carry out together, and that the last to finish answers.

use std::hint::black_box;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Barrier, Mutex, OnceLock};

use serde_json::{Value, json};

use crate::clock::{MILLISECOND, now_ns};
use crate::output::{emit, fail};
use crate::protocol::{Offsets, Place};
use crate::source::{Record, Source, WAIT_MS};
use crate::worker::Seat;

/// While records flow, the budget is checked once in this many.
const RECORDS_A_CHECK: u64 = 256;

/// How long the next call may wait, or `None` when it is time to end.
fn wait_ms(seat: Seat, deadline_ns: i64) -> Option<u16> {
    let left_ns = deadline_ns - now_ns();
    (left_ns > 0 && !seat.worker.is_stopping())
        .then(|| ((left_ns - 1) / MILLISECOND + 1).min(WAIT_MS.into()) as u16)
}

pub struct Rest {
    wait_ns: i64,
    resting: AtomicUsize,
}

impl Rest {
    pub fn new(instances: usize, wait_ns: i64) -> Self {
        Self { wait_ns, resting: instances.into() }
    }

    pub fn take_part(&self, seat: Seat, source: &mut impl Source) {
        source.release();
        let deadline_ns = now_ns().saturating_add(self.wait_ns);
        while let Some(wait_ms) = wait_ms(seat, deadline_ns) {
            source.take(u64::MAX, wait_ms, |_| {});
        }
        if self.resting.fetch_sub(1, AcqRel) == 1 {
            emit(&json!({"type": "rested"}));
        }
    }
}

pub struct Pass {
    starts: Option<Offsets>,
    ends: Offsets,
    budget_ns: i64,
    digest: bool,
    together: Barrier,
    start_ns: OnceLock<i64>,
    shares: Mutex<Vec<Share>>,
}

/// What one instance read.
#[derive(Default)]
struct Share {
    end_ns: i64,
    records: u64,
    bytes: u64,
    position: Option<i64>,
    digests: Vec<Digest>,
}

struct Digest {
    place: Place,
    records: u64,
    crc: crc32fast::Hasher,
}

impl Pass {
    pub fn new(
        instances: usize,
        starts: Option<Offsets>,
        ends: Offsets,
        budget_ns: i64,
        digest: bool,
    ) -> Self {
        let together = Barrier::new(instances);
        Self {
            starts,
            ends,
            budget_ns,
            digest,
            together,
            start_ns: OnceLock::new(),
            shares: Mutex::default(),
        }
    }

    pub fn take_part(&self, seat: Seat, source: &mut impl Source) {
        let ends = source.owned(self.ends.of(seat.instance));
        let starts = match &self.starts {
            Some(starts) => source.owned(starts.of(seat.instance)),
            // Offset 0, since `Beginning` would cost a lookup before the first fetch.
            None => ends.iter().map(|&end| Place { offset: 0, ..end }).collect(),
        };
        let unread: Vec<_> = std::iter::zip(&starts, &ends)
            .map(|(start, &end)| Place { offset: end.offset - start.offset, ..end })
            .collect();
        source.release();
        source.expect(&unread);
        self.together.wait();
        let start_ns = *self.start_ns.get_or_init(now_ns);
        source.follow(&starts);
        let mut share = self.read(seat, source, &unread, start_ns.saturating_add(self.budget_ns));
        share.position = source.position();

        let mut shares = self.shares.lock().unwrap();
        shares.push(share);
        if shares.len() == seat.worker.meters.len() {
            emit(&self.answer(start_ns, &shares));
        }
    }

    fn read(
        &self,
        seat: Seat,
        source: &mut impl Source,
        unread: &[Place],
        deadline_ns: i64,
    ) -> Share {
        let wanted: u64 = unread.iter().map(|place| place.offset).sum();
        if seat.worker.job.has_work() && !self.digest {
            return work_through(seat, source, wanted, deadline_ns);
        }
        let mut share = Share::default();
        if self.digest {
            let start = |&place| Digest { place, records: 0, crc: Default::default() };
            share.digests = unread.iter().map(start).collect();
        }
        while share.records < wanted {
            let Some(mut wait_ms) = wait_ms(seat, deadline_ns) else { break };
            let (mut records, mut bytes) = (0, 0);
            let left = wanted - share.records;
            // Only the first call may wait, so that a trickle cannot outlast the budget.
            while records < left.min(RECORDS_A_CHECK) {
                let taken = source.take(left - records, std::mem::take(&mut wait_ms), |record| {
                    bytes +=
                        (black_box(record.key()).len() + black_box(record.value()).len()) as u64;
                    if self.digest {
                        add_to_digest(&mut share.digests, record);
                    }
                });
                if taken == 0 {
                    break;
                }
                records += taken;
            }
            share.records += records;
            share.bytes += bytes;
            seat.meter.bytes.add(bytes);
            seat.meter.received.add(records);
        }
        share.end_ns = now_ns();
        share
    }

    fn answer(&self, start_ns: i64, shares: &[Share]) -> Value {
        let mut passed = json!({
            "type": "passed",
            "start_ns": start_ns,
            "end_ns": shares.iter().map(|share| share.end_ns).max(),
            "records": shares.iter().map(|share| share.records).sum::<u64>(),
            "bytes": shares.iter().map(|share| share.bytes).sum::<u64>(),
        });
        if let Some(position) = shares.iter().map(|share| share.position).sum::<Option<i64>>() {
            passed["position"] = json!(position);
        }
        if self.digest {
            passed["digests"] = json!({});
            for Digest { place, records, crc } in shares.iter().flat_map(|share| &share.digests) {
                passed["digests"][place.topic][place.partition.to_string()] =
                    json!([records, crc.clone().finalize()]);
            }
        }
        passed
    }
}

/// The pass can end in the middle of a poll.
fn work_through(seat: Seat, source: &mut impl Source, wanted: u64, deadline_ns: i64) -> Share {
    let mut share = Share::default();
    while share.records < wanted {
        let Some(waiting_ms) = wait_ms(seat, deadline_ns) else { break };
        source.take(wanted - share.records, waiting_ms, |record| {
            if wait_ms(seat, deadline_ns).is_some() {
                let bytes = (record.key().len() + record.value().len()) as u64;
                share.records += 1;
                share.bytes += bytes;
                seat.meter.bytes.add(bytes);
                seat.meter.received.add(1);
                seat.worker.job.work();
            }
        });
    }
    share.end_ns = now_ns();
    share
}

fn add_to_digest(digests: &mut [Digest], record: &impl Record) {
    let (topic, partition) = record.origin();
    let digest = digests
        .iter_mut()
        .find(|it| it.place.partition == partition && it.place.topic.as_bytes() == topic)
        .unwrap_or_else(|| fail("a record came from a partition that is not assigned"));
    digest.records += 1;
    digest.crc.update(record.key());
    digest.crc.update(record.value());
}
