//! A job's standard streams.
//!
//! Threads serve the pipes because anonymous pipes on Windows cannot be polled.

use std::io::{self, PipeReader, Read, Write};
use std::process::{Command, Stdio};
use std::thread;

use tokio::sync::mpsc;

const CHUNK_BYTES: usize = 64 * 1024;
/// With this many chunks unread the command waits, which bounds our memory.
const QUEUED_CHUNKS: usize = 8;

/// Standard output and standard error, which share one pipe and so keep their order.
pub(crate) struct Output {
    chunks: mpsc::Receiver<Vec<u8>>,
    closed: bool,
}

/// Replaces the command's standard streams. Without `input` it reads nothing.
pub(crate) fn connect(command: &mut Command, input: Option<Vec<u8>>) -> io::Result<Output> {
    match input {
        None => command.stdin(Stdio::null()),
        Some(bytes) => {
            let (reader, mut writer) = io::pipe()?;
            // A command is free not to read its input, so a failed write is no error.
            thread::Builder::new().spawn(move || writer.write_all(&bytes))?;
            command.stdin(reader)
        }
    };
    let (reader, writer) = io::pipe()?;
    command.stdout(writer.try_clone()?).stderr(writer);
    let (sender, chunks) = mpsc::channel(QUEUED_CHUNKS);
    thread::Builder::new().spawn(move || forward(reader, &sender))?;
    Ok(Output { chunks, closed: false })
}

/// Sends on what is read, until the pipe closes or nobody listens.
fn forward(mut reader: PipeReader, sender: &mpsc::Sender<Vec<u8>>) {
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        let length = match reader.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(length) => length,
        };
        if sender.blocking_send(buffer[..length].to_vec()).is_err() {
            return;
        }
    }
}

impl Output {
    /// The next chunk; an empty one when the pipe has closed.
    pub(crate) async fn next(&mut self) -> Vec<u8> {
        let chunk = self.chunks.recv().await;
        self.closed = chunk.is_none();
        chunk.unwrap_or_default()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }

    /// Hands over what has already been read, so that a slow consumer loses nothing.
    pub(crate) fn drain(&mut self, on_output: &mut impl FnMut(&[u8])) {
        // A process that is out of reach may go on writing for ever.
        for _ in 0..4 * QUEUED_CHUNKS {
            let Ok(chunk) = self.chunks.try_recv() else { return };
            on_output(&chunk);
        }
    }
}
