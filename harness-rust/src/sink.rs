//! Where a producer's records go: the crate's `BaseProducer`, or nowhere.

use std::hint::black_box;

use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{DeliveryResult, Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, ProducerContext};

use crate::audit;
use crate::client::{self, Context};
use crate::clock::now_ns;
use crate::protocol::Job;
use crate::report_queue::ReportQueue;
use crate::settings::Effective;
use crate::source::{Fetched, Record};
use crate::stamp::{self, Stamp};
use crate::worker::Seat;

#[derive(Clone, Copy)]
pub struct Destination {
    pub topic: &'static str,
    pub partition: Option<i32>,
}

pub struct Outgoing<'a> {
    pub to: Destination,
    pub key: Option<&'a [u8]>,
    pub value: &'a [u8],
    /// The values of the job's headers.
    pub headers: &'static [&'static [u8]],
    /// To send as a further header.
    pub stamp: Option<[u8; stamp::SIZE]>,
    /// The due time if the acknowledgement is to be timed, else 0.
    pub timed_from_ns: i64,
}

impl Outgoing<'_> {
    #[inline]
    pub fn all_headers(&self, job: &Job) -> Option<OwnedHeaders> {
        if self.stamp.is_none() && self.headers.is_empty() {
            return None;
        }
        let mut headers = OwnedHeaders::new_with_capacity(self.headers.len() + 1);
        for (key, &value) in std::iter::zip(&job.headers, self.headers) {
            headers = headers.insert(Header { key, value: Some(value) });
        }
        if let Some(stamp) = &self.stamp {
            let key = stamp::HEADER.to_str().expect("the name is ASCII");
            headers = headers.insert(Header { key, value: Some(&stamp[..]) });
        }
        Some(headers)
    }

    pub fn audited_stamp(&self, job: &Job) -> Option<Stamp> {
        Stamp::read(self.stamp.as_ref().map_or(self.value, |it| &it[..])).filter(|_| job.audit)
    }
}

pub trait Sink {
    /// False means that the queue is full.
    fn offer(&self, record: &Outgoing) -> bool;
    /// Serves the delivery reports that are ready. A new one unparks the thread.
    fn serve(&self);
    /// No record comes before then, so a transaction that would be due by then ends now.
    fn rest_until(&self, _next_ns: i64) {}
}

pub fn acknowledge(seat: &Seat, bytes: usize, timed_from_ns: i64) {
    if timed_from_ns != 0 {
        seat.meter.ack.record(now_ns() - timed_from_ns, seat.worker.window.holds(timed_from_ns));
    }
    seat.meter.bytes.add(bytes as u64);
    seat.meter.acknowledged.add(1);
}

impl ProducerContext for Context {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult, timed_from_ns: usize) {
        let job = &self.seat.worker.job;
        if job.audit {
            let (Ok(message) | Err((_, message))) = result;
            // SAFETY: `message` outlives the reference.
            let record: &Fetched = unsafe { &*message.ptr().cast() };
            audit::note_delivery(&record.stamp(job.stamp), result.as_ref().err().map(|it| &it.0));
        }
        match result {
            Ok(sent) => {
                acknowledge(&self.seat, sent.key_len() + sent.payload_len(), timed_from_ns as i64)
            }
            Err((why, _)) => self.seat.meter.count_failure(why),
        }
    }
}

pub struct KafkaSink {
    producer: &'static BaseProducer<Context>,
    reports: ReportQueue<Context>,
    seat: Seat,
}

impl KafkaSink {
    pub fn connect(seat: Seat) -> (Self, Effective) {
        let producer: &BaseProducer<Context> = client::create(seat);
        let reports = ReportQueue::watch(producer);
        (Self { producer, reports, seat }, client::connect(producer.client()))
    }
}

impl Sink for KafkaSink {
    #[inline]
    fn offer(&self, record: &Outgoing) -> bool {
        let headers = record.all_headers(&self.seat.worker.job);
        let outcome = self.producer.send(BaseRecord {
            topic: record.to.topic,
            partition: record.to.partition,
            key: record.key,
            payload: Some(record.value),
            timestamp: None,
            headers,
            delivery_opaque: record.timed_from_ns as usize,
        });
        if let Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), _)) = outcome {
            return false;
        }
        self.seat.meter.attempted.add(1);
        if let Err((why, _)) = outcome {
            if let Some(stamp) = record.audited_stamp(&self.seat.worker.job) {
                audit::note_delivery(&stamp, Some(&why));
            }
            self.seat.meter.count_failure(why);
        }
        true
    }

    fn serve(&self) {
        self.reports.serve();
    }
}

pub struct NullSink(pub Seat);

impl Sink for NullSink {
    fn offer(&self, record: &Outgoing) -> bool {
        let record = black_box(record);
        self.0.meter.attempted.add(1);
        let bytes = record.key.map_or(0, <[u8]>::len) + record.value.len();
        acknowledge(&self.0, bytes, record.timed_from_ns);
        true
    }

    fn serve(&self) {}
}
