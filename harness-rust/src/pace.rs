//! When an instance's records are due.

use crate::clock::SECOND;

#[derive(Clone, Copy)]
pub struct Go {
    pub at_ns: i64,
    pub rate: Option<f64>,
    /// Makes it a burst of that many records, over all instances.
    pub count: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Nothing,
    /// At most this many.
    AtOnce(u64),
    /// The burst has been sent.
    Settle,
    DueAt(i64),
}

pub struct Pace {
    index: u64,
    instances: u64,
    current: Go,
    sent: u64,
    /// Orders whose time has not come. Until it does, the current one holds.
    waiting: Vec<Go>,
}

impl Pace {
    pub fn new(index: usize, instances: usize) -> Self {
        let current = Go { at_ns: 0, rate: Some(0.0), count: None };
        Self {
            index: index as u64,
            instances: instances as u64,
            current,
            sent: 0,
            waiting: Vec::new(),
        }
    }

    pub fn announce(&mut self, go: Go) {
        self.waiting.push(go);
    }

    /// When the next order takes effect, if one is waiting.
    pub fn change_ns(&self) -> Option<i64> {
        self.waiting.iter().map(|go| go.at_ns).min()
    }

    /// Takes up the latest order whose time has come, and says whether there was one.
    pub fn change(&mut self, now_ns: i64) -> bool {
        let Some(last) = self.waiting.iter().rposition(|go| go.at_ns <= now_ns) else {
            return false;
        };
        self.current = self.waiting[last];
        self.waiting.drain(..=last);
        self.sent = 0;
        true
    }

    pub fn next(&self) -> Next {
        if let Some(count) = self.current.count {
            let share = (count + self.instances - 1 - self.index) / self.instances;
            return if self.sent < share { Next::AtOnce(share - self.sent) } else { Next::Settle };
        }
        match self.current.rate {
            None => Next::AtOnce(u64::MAX),
            Some(0.0) => Next::Nothing,
            Some(rate) => {
                let slot = (self.sent * self.instances + self.index) as f64;
                Next::DueAt(self.current.at_ns.saturating_add((slot * SECOND as f64 / rate) as i64))
            }
        }
    }

    pub fn advance(&mut self) {
        self.sent += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_waits_for_its_time_and_restarts_the_schedule() {
        let mut pace = Pace::new(1, 4);
        pace.announce(Go { at_ns: 100, rate: Some(1e6), count: None });
        pace.announce(Go { at_ns: 9000, rate: Some(1e3), count: None });
        assert!(!pace.change(99));
        assert_eq!(pace.next(), Next::Nothing);
        assert!(pace.change(100));
        pace.advance();
        assert_eq!((pace.next(), pace.change_ns()), (Next::DueAt(5100), Some(9000)));
        assert!(pace.change(9000));
        assert_eq!(pace.next(), Next::DueAt(1_009_000));
    }

    #[test]
    fn a_later_order_that_starts_sooner_cancels_a_waiting_one() {
        let mut pace = Pace::new(0, 1);
        pace.announce(Go { at_ns: 500, rate: None, count: None });
        pace.announce(Go { at_ns: 200, rate: Some(0.0), count: None });
        assert!(pace.change(200));
        assert!(!pace.change(500));
        assert_eq!(pace.next(), Next::Nothing);
    }
}
