//! Cuts the client's bytes into messages, in bounded memory.
//!
//! `lsp_server` has a reader too, but that allocates whatever a header claims, and gives up at the
//! first bad message. This one refuses such a message and goes on to the next.

use std::io::{self, BufRead, Read};

use lsp_server::{ErrorCode, Message};
use serde_json::Value;

const MAX_MESSAGE_BYTES: u64 = 32 << 20;
const MAX_HEADER_BYTES: u64 = 8 << 10;

#[derive(Debug)]
pub(crate) enum Incoming {
    Message(Message),
    /// What is no message gets an error, with its id if that could be read.
    Refused {
        id: Value,
        code: ErrorCode,
        reason: String,
    },
}

/// Hands each message to `deliver`, until the input ends or `deliver` returns false.
pub(crate) fn read_all(
    input: &mut impl BufRead,
    mut deliver: impl FnMut(Incoming) -> bool,
) -> io::Result<()> {
    let refusal = |code, reason| Incoming::Refused { id: Value::Null, code, reason };
    while let Some(length) = read_header(input)? {
        let is_heard = match length {
            None => {
                let reason = "a message must start with `Content-Length: BYTES`".to_owned();
                deliver(refusal(ErrorCode::ParseError, reason))
            }
            Some(length) if length > MAX_MESSAGE_BYTES => {
                let limit = MAX_MESSAGE_BYTES >> 20;
                let reason =
                    format!("a message of {length} bytes is over the limit of {limit} MiB");
                // The answer goes first, since the bytes may never come.
                let is_heard = deliver(refusal(ErrorCode::InvalidRequest, reason));
                io::copy(&mut input.take(length), &mut io::sink())?;
                is_heard
            }
            Some(length) => {
                let mut body = Vec::new();
                input.take(length).read_to_end(&mut body)?;
                deliver(parse(&body))
            }
        };
        if !is_heard {
            break;
        }
    }
    Ok(())
}

/// Reads up to an empty line, and gives the length that was named, if any. `None` is the end.
fn read_header(input: &mut impl BufRead) -> io::Result<Option<Option<u64>>> {
    let mut length = None;
    let mut has_text = false;
    let mut line = Vec::new();
    loop {
        line.clear();
        if input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let text = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        if text.is_empty() && has_text {
            return Ok(Some(length));
        }
        has_text |= !text.is_empty();
        // The rest of a message whose length was wrong may stand before the name.
        if let Some((_, number)) = text.rsplit_once("content-length:") {
            length = number.trim().parse().ok();
        }
    }
}

fn parse(body: &[u8]) -> Incoming {
    let value: Value = match serde_json::from_slice(body) {
        Ok(value) => value,
        Err(error) => {
            let reason = format!("the message is not JSON: {error}");
            return Incoming::Refused { id: Value::Null, code: ErrorCode::ParseError, reason };
        }
    };
    let id = value.get("id").cloned();
    match serde_json::from_value(value) {
        // A request with an id of another type would pass for a notification, and get no answer.
        Ok(message) if id.is_none() || !matches!(message, Message::Notification(_)) => {
            Incoming::Message(message)
        }
        _ => Incoming::Refused {
            id: id.filter(|id| id.is_string() || id.is_number()).unwrap_or_default(),
            code: ErrorCode::InvalidRequest,
            reason: "a message needs a `method`, and a request also an `id` that is a string or a \
                32-bit integer"
                .to_owned(),
        },
    }
}
