//! Records that succeed or fail together: those of a transaction, or else those of one poll.

use std::sync::Mutex;
use std::time::Duration;

use rdkafka::client::ClientContext;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::{DeliveryResult, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, ProducerContext};
use rdkafka::util::Timeout::Never;
use serde_json::{Map, Value};

use crate::clock::now_ns;
use crate::output::fail;
use crate::protocol::Transaction;
use crate::report_queue::ReportQueue;
use crate::sink::Destination;
use crate::worker::Seat;
use crate::{settings, token};

const ROOM_CHECK: Duration = Duration::from_millis(10);
const AFTER_ERROR: Duration = Duration::from_millis(100);
const METADATA_WAIT: Duration = Duration::from_secs(30);

/// Holds the error of a record, until that is taken.
#[derive(Default)]
pub struct Reports(Mutex<Option<KafkaError>>);

impl ClientContext for Reports {}

impl ProducerContext for Reports {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        if let Err((why, _)) = result {
            self.note(why.clone());
        }
    }
}

impl Reports {
    fn note(&self, why: KafkaError) {
        self.0.lock().unwrap().get_or_insert(why);
    }

    fn take(&self) -> KafkaResult<()> {
        self.0.lock().unwrap().take().map_or(Ok(()), Err)
    }
}

type Sender = BaseProducer<Reports>;
type Kept = (Destination, Option<Vec<u8>>, Vec<u8>, Option<OwnedHeaders>);

pub struct Outbox {
    seat: Seat,
    settings: &'static Map<String, Value>,
    topics: Vec<&'static str>,
    transaction: Option<&'static Transaction>,
    pub producer: &'static Sender,
    queue: ReportQueue<Reports>,
    pub size: u64,
    pub deadline_ns: i64,
    aborts_owed: f64,
    to_send_again: Vec<Kept>,
}

/// Makes a producer that is never closed: closing one can wait for a broker that is gone.
fn connect(
    seat: Seat,
    settings: &Map<String, Value>,
    topics: &[&str],
) -> KafkaResult<&'static Sender> {
    let (job, mut config) = (&seat.worker.job, settings::configure(settings));
    if let Some(transaction) = &job.transaction {
        config.set("transactional.id", format!("{}-{}", transaction.id, seat.instance.id));
        config.set("transaction.timeout.ms", transaction.timeout_ms.to_string());
    }
    let producer: &Sender = Box::leak(Box::new(config.create_with_context(Reports::default())?));
    token::keep_logged_in(producer.client(), job);
    for topic in topics {
        // SAFETY: the client is alive. The handle is never released, so that it keeps the leaders.
        unsafe {
            let (client, name) = (producer.client().native_ptr(), settings::c_string(topic));
            rdkafka::bindings::rd_kafka_topic_new(client, name.as_ptr(), std::ptr::null_mut())
        };
        producer.client().fetch_metadata(Some(topic), METADATA_WAIT)?;
    }
    if job.transaction.is_some() {
        producer.init_transactions(Never)?;
    }
    Ok(producer)
}

impl Outbox {
    pub fn open(
        seat: Seat,
        settings: &'static Map<String, Value>,
        topics: Vec<&'static str>,
    ) -> Self {
        let producer = connect(seat, settings, &topics).unwrap_or_else(|why| fail(why));
        Self {
            seat,
            settings,
            producer,
            queue: ReportQueue::watch(producer),
            topics,
            transaction: seat.worker.job.transaction.as_ref(),
            size: 0,
            deadline_ns: i64::MAX,
            aborts_owed: 0.0,
            to_send_again: Vec::new(),
        }
    }

    pub fn is_due(&self, at_ns: i64) -> bool {
        let is_full = self.transaction.is_none_or(|it| self.size >= it.records);
        self.size > 0 && (is_full || at_ns >= self.deadline_ns)
    }

    pub fn send(
        &mut self,
        to: Destination,
        key: Option<&[u8]>,
        value: &[u8],
        headers: Option<OwnedHeaders>,
    ) {
        self.size += 1;
        if let Some(transaction) = self.transaction.filter(|_| self.size == 1) {
            self.deadline_ns = now_ns() + transaction.every_ns;
            self.aborts_owed += transaction.abort_share;
            self.producer.begin_transaction().unwrap_or_else(|why| self.reports().note(why));
        }
        if self.aborts_owed >= 1.0 {
            self.to_send_again.push((to, key.map(Vec::from), value.into(), headers.clone()));
        }
        self.offer(to, key, value, headers);
    }

    /// `add_offsets` comes before a transaction's commit, or else after the flush.
    pub fn finish(&mut self, add_offsets: impl Fn(&Sender) -> KafkaResult<()>) -> KafkaResult<()> {
        let outcome = match self.transaction {
            Some(_) => self.commit(add_offsets),
            None => self.flush().and_then(|()| add_offsets(self.producer)),
        };
        if let Err(why) = &outcome {
            eprintln!("{why}");
            self.discard();
        }
        self.clear();
        outcome
    }

    /// A producer that cannot abort makes way for a new one, whose start settles the transaction.
    pub fn discard(&mut self) {
        // The crate's abort would wait for reports that nobody serves.
        let _ = self.flush();
        let is_open = self.transaction.is_some() && self.size > 0;
        let mut outcome = if is_open { self.producer.abort_transaction(Never) } else { Ok(()) };
        while let Err(why) = outcome {
            eprintln!("{why}");
            std::thread::sleep(AFTER_ERROR);
            outcome = connect(self.seat, self.settings, &self.topics)
                .map(|it| (self.producer, self.queue) = (it, ReportQueue::watch(it)));
        }
        self.clear();
    }

    fn commit(&mut self, add_offsets: impl Fn(&Sender) -> KafkaResult<()>) -> KafkaResult<()> {
        if self.aborts_owed >= 1.0 {
            self.aborts_owed -= 1.0;
            self.flush()?;
            self.producer.abort_transaction(Never)?;
            self.producer.begin_transaction()?;
            for (to, key, value, headers) in std::mem::take(&mut self.to_send_again) {
                self.offer(to, key.as_deref(), &value, headers);
            }
        }
        self.reports().take()?;
        let began_ns = now_ns();
        add_offsets(self.producer)?;
        self.flush()?;
        self.producer.commit_transaction(Never)?;
        self.seat.meter.commit.record(now_ns() - began_ns, self.seat.worker.window.holds(began_ns));
        Ok(())
    }

    fn offer(
        &self,
        to: Destination,
        key: Option<&[u8]>,
        value: &[u8],
        headers: Option<OwnedHeaders>,
    ) {
        let mut record = BaseRecord::to(to.topic).payload(value);
        (record.partition, record.key, record.headers) = (to.partition, key, headers);
        while let Err((why, refused)) = self.producer.send(record) {
            if why.rdkafka_error_code() != Some(RDKafkaErrorCode::QueueFull) {
                return self.reports().note(why);
            }
            self.producer.poll(ROOM_CHECK);
            record = refused;
        }
    }

    fn flush(&self) -> KafkaResult<()> {
        self.queue.await_all();
        self.reports().take()
    }

    fn reports(&self) -> &Reports {
        self.producer.context()
    }

    fn clear(&mut self) {
        (self.size, self.deadline_ns) = (0, i64::MAX);
        self.to_send_again.clear();
    }
}
