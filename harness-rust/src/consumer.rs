//! One consumer instance's thread: it carries out orders in turn.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;

use crate::audit;
use crate::clock::now_ns;
use crate::member::Member;
use crate::null_source::NullSource;
use crate::order::Order;
use crate::pipeline;
use crate::protocol::{Offsets, StampPlace};
use crate::settings;
use crate::source::{KafkaSource, Record, Source, WAIT_MS};
use crate::worker::{Event, Seat};

pub fn run(seat: Seat, inbox: Receiver<Order>) {
    if seat.worker.job.null_client {
        settings::configure(&seat.worker.job.settings);
        seat.worker.tell(Event::Connected(Default::default()));
        obey(seat, &mut NullSource::new(seat), &inbox);
    } else {
        let (mut source, effective) = KafkaSource::connect(seat);
        seat.worker.tell(Event::Connected(effective));
        match (&seat.worker.job.output, &seat.instance.group) {
            (Some(output), _) => {
                pipeline::run(seat, output, &mut Member::new(seat, source), &inbox)
            }
            (None, Some(_)) => obey(seat, &mut Member::new(seat, source), &inbox),
            (None, None) => obey(seat, &mut source, &inbox),
        }
    }
}

fn obey(seat: Seat, source: &mut impl Source, inbox: &Receiver<Order>) {
    let mut pending = None;
    while let Some(order) = pending.take().or_else(|| inbox.recv().ok()) {
        match order {
            Order::Join => pending = Some(join(seat, source, inbox)),
            Order::Follow(offsets) => pending = Some(follow(seat, source, &offsets, inbox)),
            Order::Pass(pass) => pass.take_part(seat, source),
            Order::Rest(rest) => rest.take_part(seat, source),
            Order::Leave => source.leave(),
            Order::Stop => return,
        }
    }
}

/// Serves the group until the next order, and returns that.
fn join(seat: Seat, source: &mut impl Source, inbox: &Receiver<Order>) -> Order {
    source.join();
    if seat.worker.job.audit {
        return keep_reading(seat, source, inbox);
    }
    loop {
        if let Ok(order) = inbox.try_recv() {
            return order;
        }
        seat.meter.assigned.store(source.serve_group(WAIT_MS), Relaxed);
    }
}

/// Follows the partitions until the next order, and returns that.
fn follow(
    seat: Seat,
    source: &mut impl Source,
    offsets: &Offsets,
    inbox: &Receiver<Order>,
) -> Order {
    source.release();
    source.follow(&source.owned(offsets.of(seat.instance)));
    keep_reading(seat, source, inbox)
}

fn keep_reading(seat: Seat, source: &mut impl Source, inbox: &Receiver<Order>) -> Order {
    let (job, mut next) = (&seat.worker.job, None);
    loop {
        if let Some(order) = next.take().or_else(|| inbox.try_recv().ok()) {
            return order;
        }
        let mut returned_ns = None;
        source.take(u64::MAX, job.options.poll_timeout.unwrap_or(WAIT_MS), |record| {
            if !matches!(next, None | Some(Order::Leave)) {
                return;
            }
            time(seat, record, &mut returned_ns);
            seat.meter.bytes.add((record.key().len() + record.value().len()) as u64);
            seat.meter.received.add(1);
            if job.has_work() {
                job.work();
                returned_ns = None;
                next = next.take().or_else(|| inbox.try_recv().ok());
            }
        });
    }
}

/// The records of one batch call share one reading of the clock, taken at the first.
fn time(seat: Seat, record: &impl Record, returned_ns: &mut Option<i64>) {
    let place = seat.worker.job.stamp;
    if place == StampPlace::None {
        return;
    }
    let is_batch = seat.worker.job.options.batch_call;
    let returned_ns = if is_batch { *returned_ns.get_or_insert_with(now_ns) } else { now_ns() };
    let stamp = record.stamp(place);
    if seat.worker.job.audit {
        audit::note("received", &stamp);
    }
    let in_window = seat.worker.window.holds(stamp.due_ns);
    seat.meter.e2e.record(returned_ns.saturating_sub(stamp.due_ns), in_window);
    if in_window {
        seat.meter.count_in_window(stamp.sequence);
    }
}
