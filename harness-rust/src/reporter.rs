//! Writes `hello`, the ticks and `done`, whatever the instances are doing.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;

use serde_json::{Value, json};

use crate::clock::{MILLISECOND, now_ns, until};
use crate::meter::{Counter, Latency, Meter, Span, Times};
use crate::output::{emit, emit_last};
use crate::protocol::{self, Role};
use crate::worker::{Event, Worker};

const TICK_NS: i64 = 100 * MILLISECOND;
const TICKS_A_SECOND: u64 = 10;
/// How long past the deadline an instance may take to leave a library call.
const GRACE_NS: i64 = 100 * MILLISECOND;
/// The totals among librdkafka's statistics.
const METRICS: [&str; 8] =
    ["tx", "tx_bytes", "rx", "rx_bytes", "txmsgs", "txmsg_bytes", "rxmsgs", "rxmsg_bytes"];

pub fn run(worker: &Worker, events: &Receiver<Event>, pool_sha256: &str, started_ns: i64) {
    greet(worker, events, pool_sha256, started_ns);
    let mut running = worker.meters.len();
    let mut next_ns = now_ns() + TICK_NS;
    let mut ticks = 0;
    while running > 0 && worker.deadline_ns.get().is_none_or(|&at| now_ns() - GRACE_NS < at) {
        match events.recv_timeout(until(next_ns)) {
            Ok(Event::Finished) => running -= 1,
            Ok(_) => {}
            Err(_) => {
                ticks += 1;
                tick(worker, ticks % TICKS_A_SECOND == 0);
                // After a stall, skip the ticks that were missed.
                next_ns += ((now_ns() - next_ns) / TICK_NS + 1) * TICK_NS;
            }
        }
    }
    finish(worker)
}

fn greet(worker: &Worker, events: &Receiver<Event>, pool_sha256: &str, started_ns: i64) {
    let mut effective = Default::default();
    for _ in &worker.meters {
        match events.recv() {
            Ok(Event::Connected(settings)) => effective = settings,
            _ => finish(worker),
        }
    }
    emit(&json!({
        "type": "hello",
        "protocol": protocol::VERSION,
        "startup_ms": (now_ns() - started_ns) as f64 / MILLISECOND as f64,
        "versions": crate::versions("library"),
        "loaded_from": env!("RDKAFKA_PATH"),
        "effective": effective,
        "pool_sha256": pool_sha256,
        "at_ns": now_ns(),
    }));
}

fn tick(worker: &Worker, with_histograms: bool) {
    let mut tick = counts(worker, "tick");
    if with_histograms {
        tick["histograms"] = histograms(worker, Span::Second);
    }
    emit(&tick);
}

pub fn tally(worker: &Worker) {
    emit(&with_windows(worker, json!({"type": "tallied"})));
}

fn with_windows(worker: &Worker, mut message: Value) -> Value {
    message["histograms"] = histograms(worker, Span::Window);
    message["window"] = json!({
        "count": total(worker, |meter| &meter.window_count),
        "sequence_sum": total(worker, |meter| &meter.sequence_sum),
    });
    let window =
        |it: &Meter| json!({"count": it.window_count.get(), "sequence_sum": it.sequence_sum.get()});
    message["windows"] = worker.meters.iter().map(window).collect();
    message
}

fn finish(worker: &Worker) -> ! {
    let mut done = with_windows(worker, counts(worker, "done"));
    if let Some(error) = worker.meters.iter().find_map(|meter| meter.first_error.get()) {
        done["first_error"] = json!(error);
    }
    done["metrics"] = metrics(worker);
    emit_last(&done, 0)
}

fn total(worker: &Worker, counter: fn(&Meter) -> &Counter) -> u64 {
    worker.meters.iter().map(|meter| counter(meter).get()).sum()
}

fn counts(worker: &Worker, kind: &str) -> Value {
    // Everything is read before anything is formatted, and reports before attempts, so that they
    // never outnumber them.
    let settled: Option<Vec<_>> = worker.meters.iter().map(|it| it.settled_ns.get()).collect();
    let assigned: u64 = worker.meters.iter().map(|meter| meter.assigned.load(Relaxed)).sum();
    let acknowledged = total(worker, |meter| &meter.acknowledged);
    let failed = total(worker, |meter| &meter.failed);
    let received = total(worker, |meter| &meter.received);
    let polls = total(worker, |meter| &meter.polls);
    let bytes = total(worker, |meter| &meter.bytes);
    let attempted = total(worker, |meter| &meter.attempted);
    let due_times = worker.meters.iter().map(|meter| meter.next_due_ns.load(Relaxed));
    let next_due_ns = due_times.filter(|&due_ns| due_ns != 0).min();
    let audit = crate::audit::take_ranges();
    let at_ns = now_ns();

    let mut counts = json!({"type": kind, "at_ns": at_ns, "bytes": bytes});
    if worker.job.role == Role::Consume {
        counts["received"] = json!(received);
        counts["assigned"] = json!(assigned);
        counts["polls"] = json!(polls);
        counts["evictions"] = json!(total(worker, |meter| &meter.evictions));
    } else {
        counts["attempted"] = json!(attempted);
        counts["acknowledged"] = json!(acknowledged);
        counts["failed"] = json!(failed);
    }
    if worker.job.audit {
        counts["audit"] = json!(audit);
    }
    if let Some(times) = settled {
        counts["settled_ns"] = json!(times.iter().max());
    }
    if let Some(due_ns) = next_due_ns {
        counts["next_due_ns"] = json!(due_ns);
    }
    counts
}

fn histograms(worker: &Worker, span: Span) -> Value {
    let pairs = |latency: fn(&Meter) -> &Latency| {
        let mut total = Times::default();
        worker.meters.iter().for_each(|meter| latency(meter).add_to(span, &mut total));
        total.pairs()
    };
    let mut found = match worker.job.role {
        Role::Produce => json!({"ack": pairs(|it| &it.ack), "delay": pairs(|it| &it.delay)}),
        Role::Consume => json!({"e2e": pairs(|it| &it.e2e)}),
    };
    if worker.job.transaction.is_some() {
        found["commit"] = json!(pairs(|it| &it.commit));
    }
    found
}

fn metrics(worker: &Worker) -> Value {
    let sum = |name: &str| {
        let values = worker.meters.iter().map(|it| it.statistics.lock().unwrap()[name].as_u64());
        values.sum::<Option<u64>>()
    };
    METRICS.into_iter().filter_map(|name| Some((name, sum(name)?))).collect()
}
