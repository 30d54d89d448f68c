//! Standard output, and the ways in which the process ends.

use std::fmt::Display;
use std::io::{Write, stdout};

use serde_json::{Value, json};

pub fn emit(message: &Value) {
    if stdout().lock().write_all(format!("{message}\n").as_bytes()).is_err() {
        exit(1);
    }
}

/// Writes a message that no other can follow.
pub fn emit_last(message: &Value, code: i32) -> ! {
    let _held = stdout().lock();
    emit(message);
    exit(code)
}

pub fn fail(message: impl Display) -> ! {
    emit_last(&json!({"type": "error", "message": message.to_string()}), 1)
}

/// Skips exit handlers: OpenSSL's would free what librdkafka's threads still use.
pub fn exit(code: i32) -> ! {
    // SAFETY: no precondition.
    unsafe { libc::_exit(code) }
}
