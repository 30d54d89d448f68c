//! The main thread: takes the job, starts the other threads, and passes orders on to them.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Thread};

use crate::consumer;
use crate::meter::Meter;
use crate::order::Order;
use crate::output::{exit, fail};
use crate::pace::Go;
use crate::pass::{Pass, Rest};
use crate::pool::Pool;
use crate::protocol::{
    self, ConsumerMessage, Job, Opening, ProducerMessage, Role, StampPlace, parse,
};
use crate::worker::{Event, Seat, Worker};
use crate::{clock, producer, reporter, stamp};

pub fn run() -> ! {
    let Opening::Job(job) = parse(&next_line());
    let pool = Pool::load(&job.pool, job.headers.len()).unwrap_or_else(|why| fail(why));
    check(&job, &pool);
    let pool_sha256 = pool.sha256();
    let (events, news) = channel();
    let worker: &Worker = Box::leak(Box::new(Worker {
        meters: job.instances.iter().map(|_| Meter::default()).collect(),
        job,
        pool,
        window: Default::default(),
        deadline_ns: Default::default(),
        events,
    }));
    let started_ns = clock::now_ns();
    spawn("fl-report".into(), move || reporter::run(worker, &news, &pool_sha256, started_ns));
    match worker.job.role {
        Role::Produce => direct_producers(worker),
        Role::Consume => direct_consumers(worker),
    }
}

fn check(job: &Job, pool: &Pool) {
    if job.protocol != protocol::VERSION {
        fail(format!("this harness speaks protocol {}, not {}", protocol::VERSION, job.protocol));
    }
    if job.instances.is_empty() {
        fail("the job has no instances");
    }
    if job.role == Role::Consume {
        return;
    }
    if job.instances.iter().any(|instance| instance.topics.values().all(Vec::is_empty)) {
        fail("a producer needs at least one partition");
    }
    if job.stamp == StampPlace::Prefix && pool.entries.iter().any(|it| it.value.len() < stamp::SIZE)
    {
        fail("a prefix stamp needs values of at least 16 bytes");
    }
}

fn direct_producers(worker: &'static Worker) -> ! {
    let instances = Instances::start(worker, "producer", producer::run);
    loop {
        match parse(&next_line()) {
            ProducerMessage::Go { rate: Some(..0.0), .. } => fail("rate must not be negative"),
            ProducerMessage::Go { at_ns, rate, count } => {
                instances.order(Go { at_ns, rate, count })
            }
            ProducerMessage::Measure { start_ns, end_ns } => worker.window.set(start_ns, end_ns),
            ProducerMessage::Tally => reporter::tally(worker),
            ProducerMessage::Stop { deadline_ns } => {
                worker.stop(deadline_ns);
                instances.wake();
            }
        }
    }
}

fn direct_consumers(worker: &'static Worker) -> ! {
    let instances = Instances::start(worker, "consumer", consumer::run);
    let size = worker.job.instances.len();
    loop {
        match parse(&next_line()) {
            ConsumerMessage::Join => instances.order(Order::Join),
            ConsumerMessage::Go { offsets } => instances.order(Order::Follow(Arc::new(offsets))),
            ConsumerMessage::Pass { starts, ends, budget_ns, digest } => {
                let pass = Pass::new(size, starts, ends, budget_ns, digest);
                instances.order(Order::Pass(Arc::new(pass)));
            }
            ConsumerMessage::Rest { wait_ns } => {
                instances.order(Order::Rest(Arc::new(Rest::new(size, wait_ns))));
            }
            ConsumerMessage::Measure { start_ns, end_ns } => worker.window.set(start_ns, end_ns),
            ConsumerMessage::Tally => reporter::tally(worker),
            ConsumerMessage::Stop { deadline_ns, leave } => {
                worker.stop(deadline_ns);
                if leave {
                    instances.order(Order::Leave);
                }
                instances.order(Order::Stop);
            }
        }
    }
}

/// The instances' threads, each with its inbox.
struct Instances<T>(Vec<(Sender<T>, Thread)>);

impl<T: Clone + Send + 'static> Instances<T> {
    fn start(worker: &'static Worker, name: &str, work: fn(Seat, Receiver<T>)) -> Self {
        let members = (0..worker.job.instances.len()).map(|index| {
            let (orders, inbox) = channel();
            let thread = spawn(format!("{name}-{index}"), move || {
                work(Seat::new(worker, index), inbox);
                worker.tell(Event::Finished);
                // Stay, so that /proc still shows this thread's CPU time.
                loop {
                    thread::park();
                }
            });
            (orders, thread)
        });
        Self(members.collect())
    }

    fn order(&self, order: T) {
        for (orders, _) in &self.0 {
            // An instance that has stopped has no more use for orders.
            let _ = orders.send(order.clone());
        }
        self.wake();
    }

    fn wake(&self) {
        self.0.iter().for_each(|(_, thread)| thread.unpark());
    }
}

fn spawn(name: String, work: impl FnOnce() + Send + 'static) -> Thread {
    match thread::Builder::new().name(name).spawn(work) {
        Ok(handle) => handle.thread().clone(),
        Err(why) => fail(format!("cannot start a thread: {why}")),
    }
}

fn next_line() -> String {
    let mut line = String::new();
    match std::io::stdin().read_line(&mut line) {
        Ok(0) => exit(0),
        Ok(_) => line,
        Err(why) => fail(format!("cannot read standard input: {why}")),
    }
}
