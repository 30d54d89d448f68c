//! What a consumer instance's thread is told to do next.

use std::sync::Arc;

use crate::pass::{Pass, Rest};
use crate::protocol::Offsets;

#[derive(Clone)]
pub enum Order {
    Join,
    Follow(Arc<Offsets>),
    Pass(Arc<Pass>),
    Rest(Arc<Rest>),
    Leave,
    Stop,
}
