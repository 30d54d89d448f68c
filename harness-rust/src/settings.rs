//! Settings on their way into librdkafka, and back out as it adjusted them.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};

use rdkafka::bindings as sys;
use rdkafka::config::{ClientConfig, RDKafkaLogLevel};
use rdkafka::types::{RDKafka, RDKafkaConfRes};
use serde_json::{Map, Value};

use crate::output::fail;

pub type Effective = BTreeMap<String, String>;

const SECRETS: [&str; 8] = [
    "password",
    "passphrase",
    "secret",
    "private.key",
    "ssl.key.",
    ".pem",
    "sasl.username",
    "sasl.oauthbearer.config",
];

/// The crate applies settings in a random order. So they are first applied in the order given, and
/// each name gets the value that results: of two aliases, the later then always wins.
pub fn configure(settings: &Map<String, Value>) -> ClientConfig {
    let mut config = ClientConfig::new();
    let trial = config.create_native_config().unwrap_or_else(|why| fail(why));
    for (name, value) in settings {
        let Some(value) = value.as_str() else { fail(format!("setting {name} is not a string")) };
        let (c_name, c_value) = (c_string(name), c_string(value));
        let mut why = [0; 512];
        // SAFETY: the strings end in NUL, and librdkafka ends `why` with one, within its length.
        unsafe {
            let (name_at, value_at) = (c_name.as_ptr(), c_value.as_ptr());
            let outcome =
                sys::rd_kafka_conf_set(trial.ptr(), name_at, value_at, why.as_mut_ptr(), why.len());
            if outcome != RDKafkaConfRes::RD_KAFKA_CONF_OK {
                fail(format!("setting {name}: {}", text(why.as_ptr())));
            }
        }
        config.set(name, value);
    }
    for name in settings.keys() {
        if let Ok(value) = trial.get(name) {
            config.set(name, value);
        }
    }
    // Otherwise the crate takes its level from a global logger, and there is none.
    let debug = settings.contains_key("debug");
    config.set_log_level(if debug { RDKafkaLogLevel::Debug } else { RDKafkaLogLevel::Info });
    config
}

/// # Safety
/// `client` must be alive.
pub unsafe fn effective(client: *mut RDKafka) -> Effective {
    let mut count = 0;
    // SAFETY: each dump holds `count` strings. The client's own configuration is only read.
    let (global, mut settings) = unsafe {
        let dump = sys::rd_kafka_conf_dump(sys::rd_kafka_conf(client).cast_mut(), &mut count);
        let global = take_dump(dump, count);
        let topic_conf = sys::rd_kafka_default_topic_conf_dup(client);
        let dump = sys::rd_kafka_topic_conf_dump(topic_conf, &mut count);
        sys::rd_kafka_topic_conf_destroy(topic_conf);
        (global, take_dump(dump, count))
    };
    // Of names at both levels, only the codec counts at the topic's: the rest serve a legacy API.
    let codec = settings.remove_entry("compression.codec").filter(|(_, codec)| codec != "inherit");
    settings.extend(global);
    settings.extend(codec);
    settings.retain(|name, _| is_shown(name));
    settings
}

fn is_shown(name: &str) -> bool {
    // Callbacks and other pointers have C names.
    let is_hook = name == "opaque" || (name.contains('_') && name != "log_level");
    !is_hook && !SECRETS.iter().any(|part| name.contains(part))
}

unsafe fn take_dump(dump: *mut *const c_char, count: usize) -> Effective {
    // SAFETY: the caller gives a dump of `count` strings, names and values in turn.
    unsafe {
        let pairs = std::slice::from_raw_parts(dump, count).chunks(2);
        let settings = pairs.map(|pair| (text(pair[0]), text(pair[1]))).collect();
        sys::rd_kafka_conf_dump_free(dump, count);
        settings
    }
}

/// # Safety
/// `string` must end in NUL.
pub unsafe fn text(string: *const c_char) -> String {
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}

pub fn c_string(string: &str) -> CString {
    CString::new(string).unwrap_or_else(|_| fail("a setting or a topic holds a NUL character"))
}
