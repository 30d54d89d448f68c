//! fairlane's harness for the rdkafka crate.
//!
//! The main thread reads orders, each instance has a thread of its own, and one more reports.

mod audit;
mod client;
pub mod clock;
mod consumer;
mod member;
mod meter;
mod null_source;
mod order;
mod outbox;
pub mod output;
mod pace;
mod pass;
mod pipeline;
pub mod pool;
mod producer;
mod protocol;
mod report_queue;
mod reporter;
mod session;
mod settings;
mod sink;
mod source;
mod stamp;
mod token;
mod transactional;
mod work;
mod worker;

pub use client::versions;
pub use session::run;
