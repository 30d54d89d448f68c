//! One producer instance's loop.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::thread;

use crate::clock::{SECOND, now_ns, until};
use crate::pace::{Go, Next, Pace};
use crate::pool::{Cycle, Entry, TIMED_EVERY};
use crate::protocol::{Partitioner, StampPlace};
use crate::settings;
use crate::sink::{Destination, KafkaSink, NullSink, Outgoing, Sink};
use crate::stamp::{self, Stamp};
use crate::transactional::TransactionalSink;
use crate::worker::{Event, Seat};

pub fn run(seat: Seat, inbox: Receiver<Go>) {
    if seat.worker.job.null_client {
        settings::configure(&seat.worker.job.settings);
        seat.worker.tell(Event::Connected(Default::default()));
        Producer::new(seat, NullSink(seat), inbox).run();
    } else if seat.worker.job.transaction.is_some() {
        let (sink, effective) = TransactionalSink::connect(seat);
        seat.worker.tell(Event::Connected(effective));
        Producer::new(seat, sink, inbox).run();
    } else {
        let (sink, effective) = KafkaSink::connect(seat);
        seat.worker.tell(Event::Connected(effective));
        Producer::new(seat, sink, inbox).run();
    }
}

/// Every topic's first partition, then every topic's second.
fn destinations(seat: Seat) -> &'static [Destination] {
    let is_round_robin = seat.worker.job.partitioner == Partitioner::RoundRobin;
    let mut places = Vec::new();
    for (topic, partitions) in &seat.instance.topics {
        for (turn, &partition) in partitions.iter().enumerate() {
            places.push((
                turn,
                Destination { topic, partition: is_round_robin.then_some(partition) },
            ));
        }
    }
    places.sort_by_key(|&(turn, _)| turn);
    places.into_iter().map(|(_, destination)| destination).collect::<Vec<_>>().leak()
}

struct Producer<S> {
    seat: Seat,
    sink: S,
    inbox: Receiver<Go>,
    pace: Pace,
    entries: Cycle<'static, Entry>,
    destinations: Cycle<'static, Destination>,
    run_length: u64,
    /// The protocol's *n* for the next record.
    sequence: u64,
    stamped_value: Vec<u8>,
}

impl<S: Sink> Producer<S> {
    fn new(seat: Seat, sink: S, inbox: Receiver<Go>) -> Self {
        let job = &seat.worker.job;
        Self {
            seat,
            sink,
            inbox,
            pace: Pace::new(seat.index, job.instances.len()),
            entries: seat.worker.pool.cycle_from(seat.instance.first),
            destinations: Cycle::new(destinations(seat), 0),
            run_length: seat.worker.pool.run_length(),
            sequence: 0,
            stamped_value: Vec::new(),
        }
    }

    fn run(mut self) {
        let deadline_ns = loop {
            if let Some(&deadline_ns) = self.seat.worker.deadline_ns.get() {
                break deadline_ns;
            }
            self.take_orders();
            let next = self.pace.next();
            let next_due_ns = if let Next::DueAt(due_ns) = next { due_ns } else { 0 };
            self.seat.meter.next_due_ns.store(next_due_ns, Relaxed);
            let is_idle = matches!(next, Next::Nothing | Next::Settle);
            self.sink.rest_until(if is_idle { i64::MAX } else { next_due_ns });
            match next {
                Next::Nothing => self.wait(now_ns() + SECOND),
                Next::AtOnce(most) => self.send_run(most),
                Next::Settle => self.settle(),
                Next::DueAt(due_ns) => self.send_when_due(due_ns),
            }
            self.sink.serve();
        };
        self.sink.rest_until(i64::MAX);
        // No flush: it would cut the last records' linger short, and flatter their latency.
        while self.seat.meter.outstanding() > 0 && now_ns() < deadline_ns {
            thread::park_timeout(until(deadline_ns));
            self.sink.serve();
        }
    }

    /// Says whether the pace has changed.
    fn take_orders(&mut self) -> bool {
        while let Ok(go) = self.inbox.try_recv() {
            self.pace.announce(go);
        }
        self.pace.change_ns().is_some() && self.pace.change(now_ns())
    }

    /// Sleeps until `until_ns`, a change of pace, a delivery report or an order.
    fn wait(&self, until_ns: i64) {
        thread::park_timeout(until(until_ns.min(self.pace.change_ns().unwrap_or(i64::MAX))));
    }

    /// Sends one run, which ends early at the next record to be timed.
    fn send_run(&mut self, most: u64) {
        let stamped = self.seat.worker.job.stamp != StampPlace::None;
        let first = self.sequence % TIMED_EVERY;
        for place in first..TIMED_EVERY.min(first + most.min(self.run_length)) {
            let timed = place == 0;
            if !self.send(if timed || stamped { now_ns() } else { 0 }, timed) {
                return;
            }
            self.pace.advance();
        }
    }

    fn settle(&self) {
        let meter = self.seat.meter;
        if meter.outstanding() == 0 {
            meter.settled_ns.get_or_init(now_ns);
        }
        self.wait(now_ns() + SECOND);
    }

    fn send_when_due(&mut self, due_ns: i64) {
        let offered_ns = now_ns();
        if offered_ns < due_ns {
            return self.wait(due_ns);
        }
        let sequence = self.sequence as u32;
        if self.send(due_ns, true) {
            self.pace.advance();
            let in_window = self.seat.worker.window.holds(due_ns);
            self.seat.meter.delay.record(offered_ns - due_ns, in_window);
            if in_window {
                self.seat.meter.count_in_window(sequence);
            }
        }
    }

    /// Offers the next record until it is taken. False means that an order came in between.
    #[inline]
    fn send(&mut self, due_ns: i64, timed: bool) -> bool {
        while !self.offer(due_ns, timed) {
            self.wait(now_ns() + SECOND);
            self.sink.serve();
            if self.seat.worker.is_stopping() || self.take_orders() {
                return false;
            }
        }
        self.sequence += 1;
        self.entries.advance();
        self.destinations.advance();
        true
    }

    #[inline]
    fn offer(&mut self, due_ns: i64, timed: bool) -> bool {
        if self
            .seat
            .worker
            .job
            .outstanding
            .is_some_and(|most| self.seat.meter.outstanding() >= most)
        {
            return false;
        }
        let Entry { key, value, headers } = self.entries.current();
        let mut record = Outgoing {
            to: self.destinations.current(),
            key,
            value,
            headers,
            stamp: None,
            timed_from_ns: if timed { due_ns } else { 0 },
        };
        let stamp =
            Stamp { due_ns, instance: self.seat.instance.id, sequence: self.sequence as u32 };
        match self.seat.worker.job.stamp {
            StampPlace::None => {}
            StampPlace::Header => record.stamp = Some(stamp.to_bytes()),
            StampPlace::Prefix => {
                self.stamped_value.clear();
                self.stamped_value.extend_from_slice(&stamp.to_bytes());
                self.stamped_value.extend_from_slice(&value[stamp::SIZE..]);
                record.value = &self.stamped_value;
            }
        }
        self.sink.offer(&record)
    }
}
