//! The plainest fast loops on the crate: the baseline that the harness's own cost is judged by.
//!
//! Every 100 ms it prints `<CLOCK_MONOTONIC ns> <count>`. A producer runs until it is killed. A
//! consumer reads the topic once, and ends with `<start ns> <end ns> <count> done`.

use std::error::Error;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{env, thread};

use fairlane_harness::clock::now_ns;
use fairlane_harness::pool::Pool;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Message, Offset, TopicPartitionList};

const USAGE: &str =
    "usage: bare produce|consume BOOTSTRAP TOPIC PARTITIONS POOL_FILE [name=value ...]";
/// A poll serves one batch's reports, so this keeps up with any batch of at least this size.
const SENDS_A_POLL: usize = 16;

type Outcome = Result<(), Box<dyn Error>>;

/// Only the main thread writes it.
static COUNT: AtomicU64 = AtomicU64::new(0);

fn count_one() {
    COUNT.store(COUNT.load(Relaxed) + 1, Relaxed);
}

struct Counting;

impl ClientContext for Counting {}

impl ProducerContext for Counting {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        if result.is_ok() {
            count_one();
        }
    }
}

fn produce(config: &ClientConfig, topic: &str, partitions: i32, pool: &Pool) -> Outcome {
    let producer: BaseProducer<Counting> = config.create_with_context(Counting)?;
    for (n, (entry, partition)) in
        pool.entries.iter().cycle().zip((0..partitions).cycle()).enumerate()
    {
        let mut record = BaseRecord::to(topic).partition(partition).payload(entry.value);
        record.key = entry.key;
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

fn consume(config: &ClientConfig, topic: &str, partitions: i32) -> Outcome {
    let consumer: BaseConsumer = config.create()?;
    let mut assignment = TopicPartitionList::new();
    let mut records = 0;
    for partition in 0..partitions {
        records += consumer.fetch_watermarks(topic, partition, Duration::from_secs(30))?.1 as u64;
        assignment.add_partition_offset(topic, partition, Offset::Offset(0))?;
    }
    let start_ns = now_ns();
    consumer.assign(&assignment)?;
    let mut bytes = 0;
    while COUNT.load(Relaxed) < records {
        if let Some(message) = consumer.poll(Duration::from_millis(100)).transpose()? {
            bytes +=
                message.key().map_or(0, <[u8]>::len) + message.payload().map_or(0, <[u8]>::len);
            count_one();
        }
    }
    let end_ns = now_ns();
    black_box(bytes);
    // Held to the end, so that this line is the last.
    let _stdout = std::io::stdout().lock();
    println!("{start_ns} {end_ns} {records} done");
    // SAFETY: no precondition. Closing the consumer would only add a wait.
    unsafe { libc::_exit(0) }
}

fn run(arguments: &[String]) -> Outcome {
    let [role, bootstrap, topic, partitions, pool, settings @ ..] = arguments else {
        return Err(USAGE.into());
    };
    let partitions = partitions.parse().ok().filter(|&count| count > 0).ok_or(USAGE)?;
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", bootstrap);
    if role == "consume" {
        config.set("group.id", "fairlane-bare");
    }
    for setting in settings {
        let (name, value) = setting.split_once('=').ok_or(USAGE)?;
        config.set(name, value);
    }
    thread::spawn(|| {
        loop {
            thread::sleep(Duration::from_millis(100));
            println!("{} {}", now_ns(), COUNT.load(Relaxed));
        }
    });
    match role.as_str() {
        "produce" => produce(&config, topic, partitions, &Pool::load(pool.as_ref())?),
        "consume" => consume(&config, topic, partitions),
        _ => Err(USAGE.into()),
    }
}

fn main() {
    if let Err(why) = run(&env::args().skip(1).collect::<Vec<_>>()) {
        eprintln!("{why}");
        std::process::exit(2);
    }
}
