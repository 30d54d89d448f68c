//! The 16 bytes that carry a record's due time to the consumer.

pub const HEADER: &std::ffi::CStr = c"fl";
pub const SIZE: usize = 16;

pub struct Stamp {
    pub due_ns: i64,
    pub instance: u32,
    pub sequence: u32,
}

impl Stamp {
    pub fn to_bytes(&self) -> [u8; SIZE] {
        let due = u128::from(self.due_ns as u64) << 64;
        (due | (u128::from(self.instance) << 32) | u128::from(self.sequence)).to_be_bytes()
    }

    /// Reads the start of `bytes`, if there are enough.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let bits = u128::from_be_bytes(*bytes.first_chunk()?);
        Some(Self {
            due_ns: (bits >> 64) as i64,
            instance: (bits >> 32) as u32,
            sequence: bits as u32,
        })
    }
}
