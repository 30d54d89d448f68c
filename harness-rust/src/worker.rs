//! What all threads of the process share.

use std::sync::OnceLock;
use std::sync::mpsc::Sender;

use crate::meter::{Meter, Window};
use crate::pool::Pool;
use crate::protocol::{Instance, Job};
use crate::settings::Effective;

pub struct Worker {
    pub job: Job,
    pub pool: Pool,
    pub window: Window,
    pub meters: Vec<Meter>,
    /// Set by `stop`.
    pub deadline_ns: OnceLock<i64>,
    pub events: Sender<Event>,
}

/// News for the reporter.
pub enum Event {
    Connected(Effective),
    Stopping,
    Finished,
}

impl Worker {
    pub fn tell(&self, event: Event) {
        self.events.send(event).expect("the reporter runs until the process ends");
    }

    pub fn stop(&self, deadline_ns: i64) {
        self.deadline_ns.get_or_init(|| deadline_ns);
        self.tell(Event::Stopping);
    }

    pub fn is_stopping(&self) -> bool {
        self.deadline_ns.get().is_some()
    }
}

/// One instance's view of the worker.
#[derive(Clone, Copy)]
pub struct Seat {
    pub worker: &'static Worker,
    pub index: usize,
    pub instance: &'static Instance,
    pub meter: &'static Meter,
}

impl Seat {
    pub fn new(worker: &'static Worker, index: usize) -> Self {
        Self { worker, index, instance: &worker.job.instances[index], meter: &worker.meters[index] }
    }
}
