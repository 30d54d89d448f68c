//! A consumer whose group gives it its partitions. It keeps them, and pauses where another would
//! release.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, RebalanceProtocol};
use rdkafka::error::{KafkaResult, RDKafkaErrorCode};
use rdkafka::{TopicPartitionList, bindings as sys};

use crate::client::{Context, tells_of_eviction};
use crate::clock::{SECOND, now_ns, until};
use crate::output::fail;
use crate::protocol::{Commit, Place};
use crate::source::{Fetched, KafkaSource, Source, list_of};
use crate::worker::Seat;

const SEEK_NS: i64 = 10 * SECOND;
const RETRY: Duration = Duration::from_millis(20);
/// Asynchronous commits; the next one waits.
const MOST_UNANSWERED: i64 = 100;

pub struct Member {
    seat: Seat,
    source: KafkaSource,
    /// The last poll gave records.
    is_commit_due: bool,
    /// The partitions being read.
    positions: TopicPartitionList,
}

impl Member {
    pub fn new(seat: Seat, source: KafkaSource) -> Self {
        Self { seat, source, is_commit_due: false, positions: TopicPartitionList::new() }
    }

    pub fn consumer(&self) -> &'static BaseConsumer<Context> {
        self.source.consumer
    }

    fn assignment(&self) -> TopicPartitionList {
        self.source.consumer.assignment().unwrap_or_else(|why| fail(why))
    }

    fn resume_at(&mut self, list: TopicPartitionList) {
        self.seek(&list);
        self.source.consumer.resume(&list).unwrap_or_else(|why| fail(why));
        self.restart(&list).unwrap_or_else(|why| fail(format!("cannot assign: {why}")));
        self.positions = list;
    }

    /// Wakes the fetcher, which a seek and a resume leave asleep for up to a second.
    fn restart(&self, list: &TopicPartitionList) -> KafkaResult<()> {
        let consumer = self.source.consumer;
        if !matches!(consumer.rebalance_protocol(), RebalanceProtocol::Cooperative) {
            return consumer.assign(list);
        }
        consumer.incremental_unassign(list)?;
        consumer.incremental_assign(list)
    }

    /// A partition takes no seek until its group's committed offsets have been asked for.
    fn seek(&self, list: &TopicPartitionList) {
        let deadline_ns = now_ns() + SEEK_NS;
        while list.count() > 0 {
            let sought = self.source.consumer.seek_partitions(list.clone(), until(deadline_ns));
            match sought.and_then(|list| list.elements().iter().try_for_each(|it| it.error())) {
                Ok(()) => return,
                Err(why) if now_ns() >= deadline_ns => fail(format!("cannot seek: {why}")),
                Err(_) => std::thread::sleep(RETRY),
            }
        }
    }

    /// It names the offsets: a stored one below the last commit is left out, as in any second pass.
    fn commit(&self, commit: Commit) {
        let consumer = self.source.consumer;
        // The context is told the answer to every commit, also to one that was waited for.
        let unanswered = consumer.context().unanswered_commits.fetch_add(1, Relaxed);
        let waits = commit == Commit::Sync || unanswered >= MOST_UNANSWERED;
        let mode = if waits { CommitMode::Sync } else { CommitMode::Async };
        if self.seat.worker.job.audit || self.seat.meter.evictions.get() > 0 {
            // Its partitions can change. The context logs an error.
            let _ = consumer.commit_consumer_state(mode);
            return;
        }
        // SAFETY: the client and the list are alive. The crate's `position` would also wait for
        // librdkafka's main thread, which a user who notes each record's offset need not.
        unsafe { sys::rd_kafka_position(consumer.client().native_ptr(), self.positions.ptr()) };
        match consumer.commit(&self.positions, mode) {
            Err(why) if !why.rdkafka_error_code().is_some_and(is_survivable) => {
                fail(format!("cannot commit: {why}"))
            }
            _ => {}
        }
    }
}

/// The group is rebalancing, has put the member out, or there was nothing to commit.
fn is_survivable(code: RDKafkaErrorCode) -> bool {
    use RDKafkaErrorCode::*;
    tells_of_eviction(code) || matches!(code, RebalanceInProgress | IllegalGeneration | NoOffset)
}

impl Source for Member {
    type Record = Fetched;

    fn join(&mut self) {
        let topics: Vec<_> = self.seat.instance.topics.keys().map(String::as_str).collect();
        self.source.consumer.subscribe(&topics).unwrap_or_else(|why| fail(why));
    }

    fn leave(&mut self) {
        let consumer = self.source.consumer;
        consumer.context().before_revoking();
        // SAFETY: the client is alive. The crate closes a consumer only by dropping it.
        unsafe { sys::rd_kafka_consumer_close(consumer.client().native_ptr()) };
    }

    fn serve_group(&mut self, wait_ms: u16) -> u64 {
        self.source.take_one(wait_ms, |_| {});
        self.assignment().count() as u64
    }

    fn owned(&self, mut places: Vec<Place>) -> Vec<Place> {
        let assignment = self.assignment();
        places.retain(|it| assignment.find_partition(it.topic, it.partition).is_some());
        places
    }

    fn follow(&mut self, starts: &[Place]) {
        self.resume_at(list_of(starts));
    }

    fn release(&mut self) {
        self.source.consumer.pause(&self.assignment()).unwrap_or_else(|why| fail(why));
        self.source.release();
    }

    #[inline]
    fn take(&mut self, limit: u64, wait_ms: u16, mut each: impl FnMut(&Fetched)) -> u64 {
        if let Some(commit) = self.seat.worker.job.commit.filter(|_| self.is_commit_due) {
            self.commit(commit);
        }
        let is_member = &self.seat.meter.is_member;
        let taken = self.source.take(limit, wait_ms, |record| {
            is_member.store(true, Relaxed);
            each(record)
        });
        self.is_commit_due = taken > 0;
        taken
    }

    fn position(&self) -> Option<i64> {
        None
    }
}
