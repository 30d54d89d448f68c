//! A producer whose records are reported when their transaction has ended.

use std::cell::RefCell;

use rdkafka::producer::Producer;

use crate::audit;
use crate::clock::now_ns;
use crate::outbox::Outbox;
use crate::settings::{self, Effective};
use crate::sink::{Outgoing, Sink, acknowledge};
use crate::stamp::Stamp;
use crate::worker::Seat;

struct Unreported {
    bytes: usize,
    timed_from_ns: i64,
    /// Only for an audit.
    stamp: Option<Stamp>,
}

pub struct TransactionalSink {
    seat: Seat,
    outbox: RefCell<Outbox>,
    unreported: RefCell<Vec<Unreported>>,
}

impl TransactionalSink {
    pub fn connect(seat: Seat) -> (Self, Effective) {
        let topics = seat.instance.topics.keys().map(String::as_str).collect();
        let outbox = Outbox::open(seat, &seat.worker.job.settings, topics);
        // SAFETY: the producer is never freed.
        let effective = unsafe { settings::effective(outbox.producer.client().native_ptr()) };
        (Self { seat, outbox: outbox.into(), unreported: RefCell::default() }, effective)
    }
}

impl Sink for TransactionalSink {
    fn offer(&self, record: &Outgoing) -> bool {
        let job = &self.seat.worker.job;
        self.outbox.borrow_mut().send(record.to, record.key, record.value, record.all_headers(job));
        self.seat.meter.attempted.add(1);
        self.unreported.borrow_mut().push(Unreported {
            bytes: record.key.map_or(0, <[u8]>::len) + record.value.len(),
            timed_from_ns: record.timed_from_ns,
            stamp: record.audited_stamp(job),
        });
        self.rest_until(now_ns());
        true
    }

    fn serve(&self) {}

    fn rest_until(&self, next_ns: i64) {
        let mut outbox = self.outbox.borrow_mut();
        if !outbox.is_due(next_ns) {
            return;
        }
        let outcome = outbox.finish(|_| Ok(()));
        for record in self.unreported.borrow_mut().drain(..) {
            if let Some(stamp) = &record.stamp {
                audit::note_delivery(stamp, outcome.as_ref().err());
            }
            match &outcome {
                Ok(()) => acknowledge(&self.seat, record.bytes, record.timed_from_ns),
                Err(why) => self.seat.meter.count_failure(why),
            }
        }
    }
}
