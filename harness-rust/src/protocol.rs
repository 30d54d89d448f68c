//! What the orchestrator sends.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::output::fail;

pub const VERSION: u32 = 1;

pub fn parse<T: DeserializeOwned>(line: &str) -> T {
    serde_json::from_str(line).unwrap_or_else(|why| fail(format!("cannot take a message: {why}")))
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Opening {
    Job(Job),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    pub protocol: u32,
    pub role: Role,
    pub pool: PathBuf,
    pub settings: Map<String, Value>,
    #[serde(default)]
    pub options: Options,
    pub instances: Vec<Instance>,
    pub partitioner: Partitioner,
    pub stamp: StampPlace,
    pub commit: Option<Commit>,
    /// This harness keeps no files.
    #[serde(default, rename = "scratch")]
    _scratch: Option<PathBuf>,
    #[serde(default)]
    pub null_client: bool,
    pub outstanding: Option<u64>,
    #[serde(default)]
    pub work_ns: i64,
    #[serde(default)]
    pub sleep_ns: u64,
    #[serde(default)]
    pub headers: Vec<String>,
    #[serde(default)]
    pub audit: bool,
    pub token_file: Option<PathBuf>,
    pub transaction: Option<Transaction>,
    pub output: Option<Output>,
}

#[derive(Deserialize)]
pub struct Transaction {
    pub id: String,
    pub records: u64,
    pub every_ns: i64,
    pub timeout_ms: u64,
    pub abort_share: f64,
}

#[derive(Deserialize)]
pub struct Output {
    pub topic: String,
    pub settings: Map<String, Value>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Produce,
    Consume,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Partitioner {
    RoundRobin,
    Library,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum StampPlace {
    None,
    Prefix,
    Header,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Commit {
    Sync,
    Async,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Options {
    pub poll_batch: NonZeroUsize,
    pub batch_call: bool,
    /// In milliseconds.
    pub poll_timeout: Option<u16>,
}

impl Default for Options {
    fn default() -> Self {
        let poll_batch = const { NonZeroUsize::new(500).unwrap() };
        Self { poll_batch, batch_call: false, poll_timeout: None }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Instance {
    pub id: u32,
    pub first: u64,
    pub topics: BTreeMap<String, Vec<i32>>,
    pub group: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ProducerMessage {
    Go { at_ns: i64, rate: Option<f64>, count: Option<u64> },
    Measure { start_ns: i64, end_ns: i64 },
    Tally,
    Stop { deadline_ns: i64 },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ConsumerMessage {
    Join,
    Go {
        offsets: Offsets,
    },
    Pass {
        starts: Option<Offsets>,
        ends: Offsets,
        budget_ns: i64,
        digest: bool,
    },
    Rest {
        wait_ns: i64,
    },
    Measure {
        start_ns: i64,
        end_ns: i64,
    },
    Tally,
    Stop {
        deadline_ns: i64,
        #[serde(default)]
        leave: bool,
    },
}

/// A number for each partition of each topic.
#[derive(Deserialize)]
pub struct Offsets(BTreeMap<String, BTreeMap<String, u64>>);

#[derive(Clone, Copy)]
pub struct Place {
    pub topic: &'static str,
    pub partition: i32,
    pub offset: u64,
}

impl Offsets {
    /// The part that concerns one instance.
    pub fn of(&self, instance: &'static Instance) -> Vec<Place> {
        let mut places = Vec::new();
        for (topic, partitions) in &instance.topics {
            for &partition in partitions {
                match self.0.get(topic).and_then(|known| known.get(&partition.to_string())) {
                    Some(&offset) => places.push(Place { topic, partition, offset }),
                    None => fail(format!("no offset for partition {partition} of {topic}")),
                }
            }
        }
        places
    }
}
