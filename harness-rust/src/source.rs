//! Where a consumer's records come from: the crate's `BaseConsumer`.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr;
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::types::{RDKafkaMessage, RDKafkaQueue, RDKafkaRespErr};
use rdkafka::{Offset, TopicPartitionList};

use crate::client::{self, Context};
use crate::output::fail;
use crate::protocol::{Options, Place, StampPlace};
use crate::settings::Effective;
use crate::stamp::{self, Stamp};
use crate::worker::Seat;

/// The longest that an idle consumer stays in the library, and so the longest that an order waits.
pub const WAIT_MS: u16 = 50;
const COMMIT_WAIT: Duration = Duration::from_secs(2);

pub trait Record {
    fn key(&self) -> &[u8];
    fn value(&self) -> &[u8];
    fn origin(&self) -> (&[u8], i32);
    fn stamp_header(&self) -> &[u8];

    fn stamp(&self, place: StampPlace) -> Stamp {
        let bytes = if place == StampPlace::Prefix { self.value() } else { self.stamp_header() };
        Stamp::read(bytes).unwrap_or_else(|| fail("a record has no stamp"))
    }
}

pub trait Source {
    type Record: Record;

    fn follow(&mut self, starts: &[Place]);
    /// How many records the next pass holds. Only a source with no broker needs to be told.
    fn expect(&mut self, _unread: &[Place]) {}
    /// Gives up the assignment, and drops whatever is buffered.
    fn release(&mut self);
    /// One poll: hands on what is ready, up to `limit` records; waits only if nothing is. Returns
    /// the count.
    fn take(&mut self, limit: u64, wait_ms: u16, each: impl FnMut(&Self::Record)) -> u64;
    fn position(&self) -> Option<i64>;

    fn join(&mut self) {
        fail("only an instance with a group can join");
    }

    /// Commits what it has read, and leaves its group.
    fn leave(&mut self) {}

    /// Returns how many partitions its group has given it.
    fn serve_group(&mut self, _wait_ms: u16) -> u64 {
        0
    }

    /// In a group, those of `places` that it was given.
    fn owned(&self, places: Vec<Place>) -> Vec<Place> {
        places
    }
}

/// A message that librdkafka handed out, and that is not yet destroyed. It is only ever lent.
#[repr(transparent)]
pub struct Fetched(RDKafkaMessage);

/// # Safety
/// `start` must be null, or valid for `length` bytes during `'a`.
unsafe fn bytes<'a, T>(start: *const T, length: usize) -> &'a [u8] {
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } }
}

// SAFETY, throughout: what a message points to lives as long as the message.
impl Record for Fetched {
    fn key(&self) -> &[u8] {
        unsafe { bytes(self.0.key, self.0.key_len) }
    }

    fn value(&self) -> &[u8] {
        unsafe { bytes(self.0.payload, self.0.len) }
    }

    fn origin(&self) -> (&[u8], i32) {
        (
            unsafe { CStr::from_ptr(sys::rd_kafka_topic_name(self.0.rkt)) }.to_bytes(),
            self.0.partition,
        )
    }

    fn stamp_header(&self) -> &[u8] {
        let (mut headers, mut value, mut size) = (ptr::null_mut(), ptr::null(), 0);
        unsafe {
            sys::rd_kafka_message_headers(&self.0, &mut headers);
            if !headers.is_null() {
                sys::rd_kafka_header_get_last(
                    headers,
                    stamp::HEADER.as_ptr(),
                    &mut value,
                    &mut size,
                );
            }
            bytes(value, size)
        }
    }
}

impl Fetched {
    /// Its partition and offset.
    pub fn place(&self) -> (i32, u64) {
        (self.0.partition, self.0.offset as u64)
    }

    pub fn headers(&self) -> Option<OwnedHeaders> {
        let (mut list, mut name, mut value, mut size) =
            (ptr::null_mut(), ptr::null(), ptr::null(), 0);
        let count = Some(self.header_count()).filter(|&count| count > 0)?;
        // SAFETY: the headers live as long as the message, and there are `count` of them.
        unsafe {
            sys::rd_kafka_message_headers(&self.0, &mut list);
            Some((0..count).fold(OwnedHeaders::new_with_capacity(count), |headers, index| {
                sys::rd_kafka_header_get_all(list, index, &mut name, &mut value, &mut size);
                let key = CStr::from_ptr(name).to_string_lossy();
                headers.insert(Header { key: &key, value: Some(bytes(value, size)) })
            }))
        }
    }

    fn header_count(&self) -> usize {
        let mut headers = ptr::null_mut();
        // SAFETY: the headers live as long as the message.
        unsafe {
            sys::rd_kafka_message_headers(&self.0, &mut headers);
            if headers.is_null() { 0 } else { sys::rd_kafka_header_cnt(headers) }
        }
    }
}

pub struct KafkaSource {
    seat: Seat,
    pub consumer: &'static BaseConsumer<Context>,
    queue: *mut RDKafkaQueue,
    poll_batch: u64,
    /// Room for the batch call. Empty without the option `batch_call`.
    batch: Vec<*mut RDKafkaMessage>,
    assignment: Option<TopicPartitionList>,
    auto_commits: bool,
    /// The batch call moves the position past an end-of-partition notice, as if it were a record.
    position_is_exact: bool,
}

impl KafkaSource {
    pub fn connect(seat: Seat) -> (Self, Effective) {
        let consumer: &'static BaseConsumer<Context> = client::create(seat);
        // SAFETY: the consumer is never freed.
        let queue = unsafe { sys::rd_kafka_queue_get_consumer(consumer.client().native_ptr()) };
        if queue.is_null() {
            fail("a consumer needs the setting group.id");
        }
        let Options { poll_batch, batch_call, .. } = seat.worker.job.options;
        if batch_call {
            client::use_callbacks(consumer.client());
        }
        let effective = client::connect(consumer.client());
        let source = Self {
            seat,
            consumer,
            queue,
            poll_batch: poll_batch.get() as u64,
            batch: vec![ptr::null_mut(); if batch_call { poll_batch.get() } else { 0 }],
            assignment: None,
            position_is_exact: true,
            auto_commits: effective.get("enable.auto.commit").is_some_and(|it| it == "true"),
        };
        (source, effective)
    }

    pub fn take_one(&self, wait_ms: u16, mut each: impl FnMut(&Fetched)) -> u64 {
        match self.consumer.poll(Duration::from_millis(wait_ms.into())) {
            Some(Ok(message)) => {
                // SAFETY: `message` outlives the reference.
                each(unsafe { &*message.ptr().cast() });
                return 1;
            }
            None | Some(Err(KafkaError::PartitionEOF(_))) => {}
            Some(Err(KafkaError::MessageConsumption(code))) => tolerate(self.seat, code),
            Some(Err(why)) => fail(why),
        }
        0
    }

    fn has_queued(&self) -> bool {
        // SAFETY: the queue is never freed.
        unsafe { sys::rd_kafka_queue_length(self.queue) > 0 }
    }

    /// The crate's poll gives one record, or nothing after an event such as a commit's answer.
    fn take_each(&self, limit: u64, wait_ms: u16, mut each: impl FnMut(&Fetched)) -> u64 {
        let mut taken = 0;
        while taken < limit {
            match self.take_one(if taken == 0 { wait_ms } else { 0 }, &mut each) {
                0 if !self.has_queued() => break,
                count => taken += count,
            }
        }
        taken
    }

    fn fill(&mut self, slots: Range<usize>, wait_ms: u16) -> usize {
        let slots = &mut self.batch[slots];
        if slots.is_empty() {
            return 0;
        }
        let (start, size) = (slots.as_mut_ptr(), slots.len());
        // SAFETY: the queue is never freed, and `start` has room for `size` messages.
        let count =
            unsafe { sys::rd_kafka_consume_batch_queue(self.queue, wait_ms.into(), start, size) };
        usize::try_from(count).unwrap_or_else(|_| fail("the batch call failed"))
    }

    /// librdkafka's batch call, which the crate does not offer. It waits until the batch is full,
    /// so it is given time only for the first record, unless the job has a timeout of its own for it.
    fn take_batch(&mut self, size: usize, wait_ms: u16, mut each: impl FnMut(&Fetched)) -> u64 {
        let waits_for_all = self.seat.worker.job.options.poll_timeout.is_some();
        let mut count = self.fill(0..size, if waits_for_all { wait_ms } else { 0 });
        if count == 0 && !waits_for_all && self.fill(0..1, wait_ms) == 1 {
            count = 1 + self.fill(1..size, 0);
        }
        let mut records = 0;
        for &pointer in &self.batch[..count] {
            // SAFETY: the message is ours until it is destroyed, and is not used after that.
            let message: &Fetched = unsafe { &*pointer.cast() };
            if message.0.err == RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR {
                each(message);
                records += 1;
            } else {
                tolerate(self.seat, message.0.err.into());
                self.position_is_exact = false;
            }
            unsafe { sys::rd_kafka_message_destroy(pointer) };
        }
        records
    }
}

pub fn list_of(places: &[Place]) -> TopicPartitionList {
    let mut list = TopicPartitionList::with_capacity(places.len());
    for place in places {
        let offset = Offset::Offset(place.offset as i64);
        list.add_partition_offset(place.topic, place.partition, offset)
            .unwrap_or_else(|why| fail(why));
    }
    list
}

/// The library mends a lost connection or membership by itself. Any other error would leave a hole
/// in the count, which only an audit can tell.
fn tolerate(seat: Seat, code: RDKafkaErrorCode) {
    use RDKafkaErrorCode::*;
    if client::tells_of_eviction(code) {
        seat.meter.count_eviction();
        eprintln!("{code}");
    } else if seat.worker.job.audit && code != Fatal {
        eprintln!("{code}");
    } else if !matches!(
        code,
        PartitionEOF | BrokerTransportFailure | AllBrokersDown | Resolve | OperationTimedOut
    ) {
        fail(format!("cannot consume: {code}"));
    }
}

impl Source for KafkaSource {
    type Record = Fetched;

    fn follow(&mut self, starts: &[Place]) {
        let list = list_of(starts);
        self.consumer.assign(&list).unwrap_or_else(|why| fail(format!("cannot assign: {why}")));
        self.assignment = Some(list);
    }

    fn release(&mut self) {
        if let Some(list) = self.assignment.take() {
            self.consumer.unassign().unwrap_or_else(|why| fail(format!("cannot unassign: {why}")));
            if self.auto_commits {
                // Unassigning commits, and librdkafka starts no fetch while a commit is under way.
                // This request is answered after it, which keeps that wait out of the next pass.
                let _ = self.consumer.committed_offsets(list, COMMIT_WAIT);
            }
        }
        while self.has_queued() {
            self.take(u64::MAX, 0, |_| {});
        }
    }

    #[inline]
    fn take(&mut self, limit: u64, wait_ms: u16, mut each: impl FnMut(&Fetched)) -> u64 {
        let (limit, headers) = (limit.min(self.poll_batch), self.seat.worker.job.headers.len());
        let checked = |record: &Fetched| {
            if headers > 0 && record.header_count() < headers {
                fail("a record lacks some of its headers");
            }
            each(record)
        };
        let taken = if self.batch.is_empty() {
            self.take_each(limit, wait_ms, checked)
        } else {
            self.take_batch(limit as usize, wait_ms, checked)
        };
        self.seat.meter.polls.add((taken > 0).into());
        taken
    }

    fn position(&self) -> Option<i64> {
        let positions = self.consumer.position().ok().filter(|_| self.position_is_exact)?;
        // A partition that has given nothing yet has a negative marker for its position.
        Some(
            positions
                .elements()
                .iter()
                .filter_map(|it| it.offset().to_raw())
                .map(|it| it.max(0))
                .sum(),
        )
    }
}
