//! The payloads that every client sends.

use std::path::Path;

use sha2::{Digest, Sha256};

/// Unpaced, one record in this many is timed.
pub const TIMED_EVERY: u64 = 61;
const RUN_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Entry {
    pub key: Option<&'static [u8]>,
    pub value: &'static [u8],
    /// The values of the job's headers.
    pub headers: &'static [&'static [u8]],
}

pub struct Pool {
    pub entries: Vec<Entry>,
}

impl Pool {
    pub fn load(path: &Path, header_count: usize) -> Result<Self, String> {
        let bytes = std::fs::read(path).map_err(|error| error.to_string());
        bytes
            .and_then(|bytes| Self::parse(bytes.leak(), header_count))
            .map_err(|why| format!("cannot load the pool {}: {why}", path.display()))
    }

    fn parse(mut rest: &'static [u8], header_count: usize) -> Result<Self, String> {
        let mut entries = Vec::new();
        while !rest.is_empty() {
            let (key, value) = (field(&mut rest), field(&mut rest).flatten());
            let headers: Option<Vec<_>> = (0..header_count).map(|_| field(&mut rest)?).collect();
            let (Some(key), Some(value), Some(headers)) = (key, value, headers) else {
                return Err(format!("entry {} is cut short or has a bad length", entries.len()));
            };
            entries.push(Entry { key, value, headers: headers.leak() });
        }
        if entries.is_empty() {
            return Err("it is empty".into());
        }
        Ok(Self { entries })
    }

    /// Hashes the entries, not the file, so that a mistake in reading it shows.
    pub fn sha256(&self) -> String {
        let mut hash = Sha256::new();
        for entry in &self.entries {
            let headers = entry.headers.iter().copied().map(Some);
            for field in [entry.key, Some(entry.value)].into_iter().chain(headers) {
                hash.update(field.map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
                hash.update(field.unwrap_or_default());
            }
        }
        format!("{:x}", hash.finalize())
    }

    /// The most records that a producer sends before it serves its reports.
    pub fn run_length(&self) -> u64 {
        let bytes: usize = self.entries.iter().map(|entry| entry.value.len()).sum();
        ((RUN_BYTES * self.entries.len() / bytes.max(1)) as u64).clamp(1, TIMED_EVERY)
    }

    pub fn cycle_from(&self, first: u64) -> Cycle<'_, Entry> {
        Cycle::new(&self.entries, first)
    }
}

/// Takes one length and its bytes. The inner `None` is the length -1.
fn field(rest: &mut &'static [u8]) -> Option<Option<&'static [u8]>> {
    let (length, tail) = rest.split_first_chunk()?;
    *rest = tail;
    let length = i32::from_be_bytes(*length);
    if length == -1 {
        return Some(None);
    }
    let (bytes, tail) = rest.split_at_checked(usize::try_from(length).ok()?)?;
    *rest = tail;
    Some(Some(bytes))
}

/// Goes round a slice that is not empty, without a division for each step.
pub struct Cycle<'a, T> {
    items: &'a [T],
    index: usize,
}

impl<'a, T: Copy> Cycle<'a, T> {
    pub fn new(items: &'a [T], first: u64) -> Self {
        Self { items, index: (first % items.len() as u64) as usize }
    }

    pub fn current(&self) -> T {
        self.items[self.index]
    }

    pub fn advance(&mut self) {
        self.index += 1;
        if self.index == self.items.len() {
            self.index = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_key_differs_from_an_empty_one_and_the_hash_is_the_files() {
        let file = b"\xff\xff\xff\xff\0\0\0\x02hi\0\0\0\0\0\0\0\0";
        let pool = Pool::parse(file, 0).unwrap();
        let entries: Vec<_> = pool.entries.iter().map(|entry| (entry.key, entry.value)).collect();
        assert_eq!(entries, [(None, &b"hi"[..]), (Some(&b""[..]), &b""[..])]);
        assert_eq!(pool.sha256(), format!("{:x}", Sha256::digest(file)));
        assert!(Pool::parse(&file[..9], 0).is_err());
    }

    #[test]
    fn a_run_is_61_records_or_a_mebibyte() {
        for (size, length) in [(0, 61), (100, 61), (100 << 10, 10), (15 << 20, 1)] {
            let entry = Entry { key: None, value: vec![0; size].leak(), headers: &[] };
            assert_eq!(Pool { entries: vec![entry; 3] }.run_length(), length);
        }
    }
}
