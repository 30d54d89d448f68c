//! What became of each record since the last report.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rdkafka::error::KafkaError;

use crate::stamp::Stamp;

/// By outcome, each record's instance and sequence number.
static NOTED: Mutex<BTreeMap<String, Vec<(u32, u32)>>> = Mutex::new(BTreeMap::new());

pub fn note(outcome: &str, stamp: &Stamp) {
    NOTED.lock().unwrap().entry(outcome.into()).or_default().push((stamp.instance, stamp.sequence));
}

pub fn note_delivery(stamp: &Stamp, error: Option<&KafkaError>) {
    match error.map(|why| (why, why.rdkafka_error_code())) {
        None => note("acknowledged", stamp),
        Some((_, Some(code))) => note(&format!("failed: {code:?}"), stamp),
        Some((why, None)) => note(&format!("failed: {why}"), stamp),
    }
}

/// By outcome, each range as its instance, its first sequence number and its length.
pub fn take_ranges() -> BTreeMap<String, Vec<(u32, u32, usize)>> {
    let taken = std::mem::take(&mut *NOTED.lock().unwrap());
    taken.into_iter().map(|(outcome, records)| (outcome, ranges(records))).collect()
}

fn ranges(mut records: Vec<(u32, u32)>) -> Vec<(u32, u32, usize)> {
    records.sort_unstable();
    records
        .chunk_by(|one, next| (one.0, one.1.wrapping_add(1)) == *next)
        .map(|run| (run[0].0, run[0].1, run.len()))
        .collect()
}
