//! Wakes a producer's thread when librdkafka has reports for it.
//!
//! The crate's `poll` cannot do the waiting: it counts in milliseconds, never returns early, and
//! spins through the last one.

use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::producer::{BaseProducer, Producer, ProducerContext};
use rdkafka::types::{RDKafka, RDKafkaQueue};

/// Rung by librdkafka when the queue stops being empty.
struct Wakeup {
    signalled: AtomicBool,
    thread: Thread,
}

unsafe extern "C" fn signal(_: *mut RDKafka, wakeup: *mut c_void) {
    // SAFETY: this is the wakeup that `watch` leaked.
    let wakeup = unsafe { &*wakeup.cast::<Wakeup>() };
    wakeup.signalled.store(true, SeqCst);
    wakeup.thread.unpark();
}

pub struct ReportQueue<C: ProducerContext + 'static> {
    producer: &'static BaseProducer<C>,
    queue: *mut RDKafkaQueue,
    wakeup: &'static Wakeup,
}

impl<C: ProducerContext> ReportQueue<C> {
    /// From now on, a new report unparks this thread.
    pub fn watch(producer: &'static BaseProducer<C>) -> Self {
        // Rung from the start, since the queue may already hold something.
        let wakeup: &Wakeup =
            Box::leak(Box::new(Wakeup { signalled: true.into(), thread: thread::current() }));
        // SAFETY: the producer and the wakeup are never freed.
        let queue = unsafe {
            let queue = sys::rd_kafka_queue_get_main(producer.client().native_ptr());
            let wakeup = std::ptr::from_ref(wakeup).cast_mut().cast();
            sys::rd_kafka_queue_cb_event_enable(queue, Some(signal), wakeup);
            queue
        };
        Self { producer, queue, wakeup }
    }

    /// Serves the reports that are ready.
    pub fn serve(&self) {
        if self.wakeup.signalled.load(Relaxed) && self.wakeup.signalled.swap(false, SeqCst) {
            self.drain();
        }
    }

    /// As a service awaits its sends. The crate's `flush` looks only every 100 ms.
    pub fn await_all(&self) {
        self.drain();
        while self.producer.in_flight_count() > 0 {
            thread::park_timeout(Duration::from_millis(100));
            self.drain();
        }
        self.wakeup.thread.unpark(); // the wait may have used up an order's wake-up
    }

    /// A poll serves one event, and it is signalled again only once the queue has been empty.
    fn drain(&self) {
        // SAFETY: the queue is never freed.
        while unsafe { sys::rd_kafka_queue_length(self.queue) } > 0 {
            self.producer.poll(Duration::ZERO);
        }
    }
}
