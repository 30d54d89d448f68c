//! What producers and consumers have in common: callbacks, and connecting.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicPtr, AtomicU64};
use std::time::Duration;

use rdkafka::client::{Client, ClientContext};
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::{ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::types::{RDKafka, RDKafkaRespErr, RDKafkaTopicPartitionList};
use rdkafka::{TopicPartitionList, bindings as sys, util};
use serde_json::{Value, json};

use crate::clock::{SECOND, now_ns, until};
use crate::output::fail;
use crate::settings::{self, Effective};
use crate::worker::Seat;

const CONNECT_NS: i64 = 30 * SECOND;
const RETRY: Duration = Duration::from_millis(20);

/// The versions in this binary, with the crate's under `crate_key`.
pub fn versions(crate_key: &str) -> Value {
    // librdkafka's version string would describe any Git repository around the build.
    let [major, minor, patch, _] = util::get_rdkafka_version().0.to_be_bytes();
    json!({
        crate_key: env!("RDKAFKA_VERSION"),
        "librdkafka": format!("{major}.{minor}.{patch}"),
        "compiler": env!("COMPILER"),
    })
}

pub struct Context {
    pub seat: Seat,
    /// Signed, since automatic commits are answered too.
    pub unanswered_commits: AtomicI64,
    /// How often it has given up or lost partitions.
    pub revocations: AtomicU64,
    /// Once it is connected.
    client: AtomicPtr<RDKafka>,
}

impl Context {
    /// Waits for a commit of all that a member of a service has read.
    pub fn before_revoking(&self) {
        self.revocations.fetch_add(1, Relaxed);
        let job = &self.seat.worker.job;
        if job.audit && job.commit.is_some() {
            self.unanswered_commits.fetch_add(1, Relaxed);
            // SAFETY: the client is alive. The context logs an error.
            unsafe { sys::rd_kafka_commit(self.client.load(Relaxed), std::ptr::null(), 0) };
        }
    }

    fn note_commit_answer(&self, error: Option<RDKafkaErrorCode>) {
        self.unanswered_commits.fetch_sub(1, Relaxed);
        match error {
            None | Some(RDKafkaErrorCode::NoError | RDKafkaErrorCode::NoOffset) => {}
            Some(code) => {
                if tells_of_eviction(code) {
                    self.seat.meter.count_eviction();
                }
                eprintln!("cannot commit: {code}");
            }
        }
    }
}

pub fn tells_of_eviction(code: RDKafkaErrorCode) -> bool {
    use RDKafkaErrorCode::*;
    matches!(code, PollExceeded | UnknownMemberId | AssignmentLost)
}

impl ClientContext for Context {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        eprintln!("{facility}: {message}");
    }

    fn stats_raw(&self, statistics: &[u8]) {
        *self.seat.meter.statistics.lock().unwrap() =
            serde_json::from_slice(statistics).unwrap_or_default();
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() == Some(RDKafkaErrorCode::Fatal) {
            fail(reason);
        }
        eprintln!("{error}: {reason}");
    }
}

impl ConsumerContext for Context {
    fn pre_rebalance(
        &self,
        #[cfg(callbacks_get_consumer)] _: &rdkafka::consumer::BaseConsumer<Self>,
        rebalance: &Rebalance,
    ) {
        if let Rebalance::Revoke(_) = rebalance {
            self.before_revoking();
        }
    }

    fn commit_callback(&self, result: KafkaResult<()>, _: &TopicPartitionList) {
        self.note_commit_answer(result.err().and_then(|why| why.rdkafka_error_code()));
    }
}

/// Makes a client that is never closed: closing one can wait for a broker that is gone.
pub fn create<T: FromClientConfigAndContext<Context>>(seat: Seat) -> &'static T {
    let mut config = settings::configure(&seat.worker.job.settings);
    if let Some(group) = &seat.instance.group {
        config.set("group.id", group);
    }
    match config.create_with_context(Context {
        seat,
        unanswered_commits: 0.into(),
        revocations: 0.into(),
        client: AtomicPtr::default(),
    }) {
        Ok(client) => Box::leak(Box::new(client)),
        Err(why) => fail(why),
    }
}

/// Prepares a new consumer for librdkafka's batch call, which knows callbacks but not the events
/// that the crate asks for: it would drop statistics, abort at the result of a commit, and take no
/// partitions after a rebalance.
pub fn use_callbacks(client: &Client<Context>) {
    unsafe extern "C" fn on_commit(
        _: *mut RDKafka,
        error: RDKafkaRespErr,
        _: *mut RDKafkaTopicPartitionList,
        context: *mut c_void,
    ) {
        // SAFETY: the crate makes the context the client's opaque.
        unsafe { &*context.cast::<Context>() }.note_commit_answer(Some(error.into()));
    }

    unsafe extern "C" fn on_rebalance(
        client: *mut RDKafka,
        event: RDKafkaRespErr,
        partitions: *mut RDKafkaTopicPartitionList,
        context: *mut c_void,
    ) {
        let is_given = event == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        // SAFETY: the client, its context and the list are alive, and the protocol's name is a constant.
        unsafe {
            if !is_given {
                (*context.cast::<Context>()).before_revoking();
            }
            if CStr::from_ptr(sys::rd_kafka_rebalance_protocol(client)) != c"COOPERATIVE" {
                sys::rd_kafka_assign(client, if is_given { partitions } else { std::ptr::null() });
            } else if is_given {
                sys::rd_kafka_error_destroy(sys::rd_kafka_incremental_assign(client, partitions));
            } else {
                sys::rd_kafka_error_destroy(sys::rd_kafka_incremental_unassign(client, partitions));
            }
        }
    }

    unsafe extern "C" fn on_statistics(
        _: *mut RDKafka,
        json: *mut c_char,
        length: usize,
        context: *mut c_void,
    ) -> c_int {
        // SAFETY: the crate makes the context the client's opaque, and `json` has that length.
        unsafe {
            (*context.cast::<Context>()).stats_raw(std::slice::from_raw_parts(json.cast(), length))
        };
        0
    }

    // SAFETY: the crate offers no way to set these earlier. librdkafka reads them only while this
    // thread polls, or to commit an assignment, and there is none yet.
    unsafe {
        let conf = sys::rd_kafka_conf(client.native_ptr()).cast_mut();
        sys::rd_kafka_conf_set_offset_commit_cb(conf, Some(on_commit));
        sys::rd_kafka_conf_set_rebalance_cb(conf, Some(on_rebalance));
        sys::rd_kafka_conf_set_stats_cb(conf, Some(on_statistics));
    }
}

/// Waits until the client knows a leader for every partition of its topics.
pub fn connect(client: &'static Client<Context>) -> Effective {
    crate::token::keep_logged_in(client, &client.context().seat.worker.job);
    client.context().client.store(client.native_ptr(), Relaxed);
    let deadline_ns = now_ns() + CONNECT_NS;
    for topic in client.context().seat.instance.topics.keys() {
        // Never released: librdkafka forgets a topic, and its leaders, with the last handle.
        let name = settings::c_string(topic);
        // SAFETY: the client is alive, and the name ends in NUL.
        unsafe {
            sys::rd_kafka_topic_new(client.native_ptr(), name.as_ptr(), std::ptr::null_mut())
        };
        while let Err(why) = find_leaders(client, topic, until(deadline_ns)) {
            std::thread::sleep(RETRY);
            if now_ns() >= deadline_ns {
                fail(format!("no metadata for topic {topic}: {why}"));
            }
        }
    }
    // SAFETY: the client is alive.
    unsafe { settings::effective(client.native_ptr()) }
}

fn find_leaders(client: &Client<Context>, topic: &str, timeout: Duration) -> Result<(), String> {
    let metadata = client.fetch_metadata(Some(topic), timeout).map_err(|why| why.to_string())?;
    let found = metadata.topics().first().ok_or("the broker did not list it")?;
    if let Some(code) = found.error() {
        return Err(RDKafkaErrorCode::from(code).to_string());
    }
    if found.partitions().is_empty() || found.partitions().iter().any(|it| it.leader() < 0) {
        return Err("a partition has no leader".into());
    }
    Ok(())
}
