//! OAUTHBEARER. The crate's own callback takes no extensions, and runs only in a poll, so a thread
//! hands each new token to librdkafka.

use std::collections::BTreeMap;
use std::path::Path;
use std::thread;
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::client::{Client, ClientContext};
use serde::Deserialize;

use crate::output::fail;
use crate::protocol::Job;
use crate::settings::c_string;

const CHECK: Duration = Duration::from_millis(500);

#[derive(Deserialize, PartialEq)]
struct Token {
    value: String,
    expires_ms: i64,
    principal: String,
    extensions: BTreeMap<String, String>,
}

pub fn keep_logged_in<C: ClientContext>(client: &'static Client<C>, job: &'static Job) {
    let Some(file) = &job.token_file else { return };
    let mut last = read(file);
    set(client, &last);
    let watch = move || {
        loop {
            thread::sleep(CHECK);
            let token = read(file);
            if token != last {
                set(client, &token);
                last = token;
            }
        }
    };
    thread::Builder::new().name("fl-token".into()).spawn(watch).unwrap_or_else(|why| fail(why));
}

fn read(file: &Path) -> Token {
    let token = std::fs::read(file).ok().and_then(|content| serde_json::from_slice(&content).ok());
    token.unwrap_or_else(|| fail("cannot read the token's file"))
}

fn set<C: ClientContext>(client: &Client<C>, token: &Token) {
    let words: Vec<_> = token
        .extensions
        .iter()
        .flat_map(|(name, value)| [c_string(name), c_string(value)])
        .collect();
    let mut pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    let (value, principal) = (c_string(&token.value), c_string(&token.principal));
    let mut why = [0; 512];
    // SAFETY: the client is alive, and the strings end in NUL. A refusal shows in the next login.
    unsafe {
        sys::rd_kafka_oauthbearer_set_token(
            client.native_ptr(),
            value.as_ptr(),
            token.expires_ms,
            principal.as_ptr(),
            pointers.as_mut_ptr(),
            pointers.len(),
            why.as_mut_ptr(),
            why.len(),
        )
    };
}
