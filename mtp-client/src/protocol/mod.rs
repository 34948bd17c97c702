//! What test modules say, and what is said to them. Nothing here does any I/O.
//!
//! Each platform's messages are a [`Dialect`], which turns them into the same updates for the
//! ledger. A [`Conversation`] keeps the order of requests.

mod conversation;
mod design_mode;
mod dialect;
pub(crate) mod frames;
mod json_rpc;
#[cfg(any(test, fuzzing))]
pub(crate) mod replay;

pub(crate) use self::conversation::{Conversation, Purpose};
pub(crate) use self::design_mode::DesignMode;
pub(crate) use self::dialect::Dialect;
pub(crate) use self::json_rpc::JsonRpc;
