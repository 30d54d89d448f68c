//! A member that sends each record on, and commits its offsets with them or after them.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::producer::Producer;
use rdkafka::util::Timeout::Never;

use crate::client::Context;
use crate::clock::{MILLISECOND, now_ns};
use crate::member::Member;
use crate::order::Order;
use crate::outbox::Outbox;
use crate::output::fail;
use crate::protocol::{Output, Place};
use crate::sink::Destination;
use crate::source::{Fetched, Record, Source, WAIT_MS, list_of};
use crate::worker::Seat;

const SEEK_WAIT: Duration = Duration::from_secs(10);

struct Pipeline {
    seat: Seat,
    consumer: &'static BaseConsumer<Context>,
    output: &'static str,
    outbox: Outbox,
    next_offsets: BTreeMap<i32, u64>,
    revocations: u64,
    must_rewind: bool,
}

pub fn run(seat: Seat, output: &'static Output, member: &mut Member, inbox: &Receiver<Order>) {
    if !matches!(inbox.recv(), Ok(Order::Join)) {
        return;
    }
    let mut pipeline = Pipeline {
        seat,
        consumer: member.consumer(),
        output: &output.topic,
        outbox: Outbox::open(seat, &output.settings, vec![&output.topic]),
        next_offsets: BTreeMap::new(),
        revocations: 0,
        must_rewind: false,
    };
    member.join();
    let order = loop {
        if let Ok(order) = inbox.try_recv() {
            break order;
        }
        let wait_ms = pipeline.before_poll();
        member.take(u64::MAX, wait_ms, |record| pipeline.forward(record));
    };
    if let Order::Leave = order {
        pipeline.finish();
        member.leave();
    }
}

impl Pipeline {
    /// Gives how long the poll may wait.
    fn before_poll(&mut self) -> u16 {
        if self.is_current() && self.outbox.is_due(now_ns()) {
            self.finish();
        }
        if self.must_rewind {
            self.must_rewind = self.rewind().inspect_err(|why| eprintln!("{why}")).is_err();
        }
        ((self.outbox.deadline_ns - now_ns()) / MILLISECOND + 1).clamp(0, WAIT_MS.into()) as u16
    }

    /// False if what it has read is to be read again, since its partitions may have moved.
    fn is_current(&mut self) -> bool {
        let revocations = self.consumer.context().revocations.load(Relaxed);
        if revocations != self.revocations {
            (self.revocations, self.must_rewind) = (revocations, true);
            self.outbox.discard();
            self.next_offsets.clear();
        }
        !self.must_rewind
    }

    fn forward(&mut self, record: &Fetched) {
        if !self.is_current() {
            return;
        }
        let (job, (partition, offset)) = (&self.seat.worker.job, record.place());
        self.seat.meter.received.add(1);
        if job.has_work() {
            job.work();
        }
        let to = Destination { topic: self.output, partition: Some(partition) };
        let key = Some(record.key()).filter(|key| !key.is_empty());
        self.outbox.send(to, key, record.value(), record.headers());
        self.next_offsets.insert(partition, offset + 1);
        if job.transaction.is_some() && self.outbox.is_due(now_ns()) {
            self.finish();
        }
    }

    fn finish(&mut self) {
        if !self.is_current() || self.next_offsets.is_empty() {
            return;
        }
        let (seat, consumer) = (self.seat, self.consumer);
        let topic = seat.instance.topics.keys().next().expect("a member has a topic");
        let places = std::mem::take(&mut self.next_offsets).into_iter();
        let places: Vec<_> =
            places.map(|(partition, offset)| Place { topic, partition, offset }).collect();
        let offsets = list_of(&places);
        let outcome = self.outbox.finish(|producer| {
            if seat.worker.job.transaction.is_none() {
                return consumer.commit(&offsets, CommitMode::Sync);
            }
            let group = consumer.group_metadata().unwrap_or_else(|| fail("it has no group"));
            producer.send_offsets_to_transaction(&offsets, &group, Never)
        });
        self.must_rewind = outcome.is_err();
    }

    /// A partition that is not yet fetching refuses the seek, and will start at its commit.
    fn rewind(&self) -> KafkaResult<()> {
        if self.consumer.assignment()?.count() > 0 {
            let committed = self.consumer.committed(SEEK_WAIT)?;
            committed.elements().iter().try_for_each(|it| it.error())?;
            self.consumer.seek_partitions(committed, SEEK_WAIT)?;
        }
        Ok(())
    }
}
