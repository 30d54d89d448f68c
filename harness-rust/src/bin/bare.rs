//! The plainest fast loops on the crate: the baseline that the harness's own cost is judged by.
//!
//! It speaks just enough of the protocol to be measured, as a library with `hashed: false`.

use std::error::Error;
use std::io::stdin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use fairlane_harness::clock::now_ns;
use fairlane_harness::output::{emit, emit_last, exit, fail};
use fairlane_harness::pool::Pool;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Message, Offset, TopicPartitionList};
use serde_json::{Map, Value, json};

/// A poll serves one batch's reports, so this keeps up with any batch of at least this size.
const SENDS_A_POLL: usize = 16;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Only the producing thread writes it.
static COUNT: AtomicU64 = AtomicU64::new(0);

struct Counting;

impl ClientContext for Counting {}

impl ProducerContext for Counting {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        COUNT.store(COUNT.load(Relaxed) + u64::from(result.is_ok()), Relaxed);
    }
}

fn produce(config: &ClientConfig, job: &Value) -> Outcome {
    let (topic, partitions) = only_entry(&job["instances"][0]["topics"])?;
    let partitions = 0..partitions.as_array().ok_or("no partitions")?.len() as i32;
    let pool = Pool::load(job["pool"].as_str().ok_or("no pool")?.as_ref(), 0)?;
    let producer: BaseProducer<Counting> = config.create_with_context(Counting)?;
    for (n, (entry, partition)) in pool.entries.iter().cycle().zip(partitions.cycle()).enumerate() {
        let mut record = BaseRecord::<[u8], _>::to(topic).partition(partition).payload(entry.value);
        while let Err((why, refused)) = producer.send(record) {
            if why != KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull) {
                return Err(why.into());
            }
            record = refused;
            // A poll with a timeout would spin through its last millisecond.
            let before = COUNT.load(Relaxed);
            producer.poll(Duration::ZERO);
            if COUNT.load(Relaxed) == before {
                thread::sleep(Duration::from_millis(1));
            }
        }
        if n % SENDS_A_POLL == 0 {
            producer.poll(Duration::ZERO);
        }
    }
    Ok(())
}

fn read_pass(consumer: &BaseConsumer, order: &Value) -> Outcome {
    let (topic, ends) = only_entry(&order["ends"])?;
    let (mut assignment, mut wanted) = (TopicPartitionList::new(), 0);
    for (partition, end) in object(ends)? {
        assignment.add_partition_offset(topic, partition.parse()?, Offset::Offset(0))?;
        wanted += end.as_u64().ok_or("no end")?;
    }
    let (start_ns, mut records, mut bytes) = (now_ns(), 0, 0);
    consumer.assign(&assignment)?;
    while records < wanted {
        if let Some(message) = consumer.poll(Duration::from_millis(100)).transpose()? {
            bytes += message.payload().map_or(0, <[u8]>::len);
            records += 1;
        }
    }
    emit(&json!({
        "type": "passed", "start_ns": start_ns, "end_ns": now_ns(), "records": records, "bytes": bytes
    }));
    Ok(())
}

fn object(value: &Value) -> Outcome<&Map<String, Value>> {
    Ok(value.as_object().ok_or("not an object")?)
}

fn only_entry(value: &Value) -> Outcome<(&String, &Value)> {
    Ok(object(value)?.iter().next().ok_or("no topic")?)
}

fn counts(kind: &str) -> Value {
    json!({"type": kind, "at_ns": now_ns(), "acknowledged": COUNT.load(Relaxed)})
}

fn run() -> Outcome {
    let mut orders = stdin().lines().map(|line| Outcome::Ok(line?.parse::<Value>()?));
    let job = orders.next().ok_or("no job")??;
    let mut config = ClientConfig::new();
    for (name, value) in object(&job["settings"])? {
        config.set(name, value.as_str().ok_or("a setting is not a string")?);
    }
    let consumer: Option<BaseConsumer> =
        (job["role"] == "consume").then(|| config.create()).transpose()?;
    emit(&json!({"type": "hello", "protocol": 1, "at_ns": now_ns(), "effective": job["settings"]}));
    thread::spawn(|| {
        loop {
            thread::sleep(Duration::from_millis(100));
            emit(&counts("tick"));
        }
    });
    for order in orders {
        let order = order?;
        match (order["type"].as_str(), &consumer) {
            (Some("go"), None) => {
                let (config, job) = (config.clone(), job.clone());
                thread::spawn(move || produce(&config, &job).unwrap_or_else(|why| fail(why)));
            }
            (Some("pass"), Some(consumer)) => read_pass(consumer, &order)?,
            (Some("rest"), Some(consumer)) => {
                consumer.unassign()?;
                consumer.poll(Duration::from_nanos(order["wait_ns"].as_u64().unwrap_or(0)));
                emit(&json!({"type": "rested"}));
            }
            (Some("stop"), _) => emit_last(&counts("done"), 0),
            _ => {}
        }
    }
    exit(0)
}

fn main() {
    run().unwrap_or_else(|why| fail(why));
}
