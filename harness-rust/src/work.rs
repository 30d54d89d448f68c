//! What the application does with each record.

use std::time::Duration;

use crate::clock::thread_cpu_ns;
use crate::protocol::Job;

impl Job {
    pub fn has_work(&self) -> bool {
        self.work_ns > 0 || self.sleep_ns > 0
    }

    /// By the thread's own CPU time, so that the library's threads cannot do a part of it.
    pub fn work(&self) {
        if self.sleep_ns > 0 {
            return std::thread::sleep(Duration::from_nanos(self.sleep_ns));
        }
        let end_ns = thread_cpu_ns() + self.work_ns;
        while thread_cpu_ns() < end_ns {}
    }
}
