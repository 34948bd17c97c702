//! A language server that gives any editor the tests of a workspace.
//!
//! ```no_run
//! use std::io::{self, BufReader};
//!
//! use testrig_model::Cancel;
//! use testrig_server::Server;
//!
//! Server::new(&[]).serve(BufReader::new(io::stdin()), io::stdout(), &Cancel::default())?;
//! # Ok::<(), testrig_server::ServeError>(())
//! ```
//!
//! Plain LSP gives code lenses, code actions, diagnostics and progress. The messages that
//! [`schema`] describes add a tree, live results, coverage and debugging.
//!
//! One thread owns all state and takes its news from one channel. Other threads read the client's
//! messages, search for projects, watch files, and list or run tests.

mod client;
mod diagnostics;
mod documents;
mod failure;
mod lenses;
mod lsp;
mod plan;
mod protocol;
mod session;
mod transport;
mod tree;
mod uris;
mod workers;

use std::io::{self, BufRead, BufWriter, Write};
use std::sync::Arc;
use std::{fmt, thread};

use testrig_model::{Cancel, ProjectKind};

use crate::client::Client;
pub use crate::protocol::schema;
use crate::session::Session;
use crate::workers::{News, Workers};

/// Why a server ended other than at its client's request.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The client closed its end, or said `exit`, without a `shutdown` request.
    #[error("the editor went without a shutdown request")]
    NoShutdown,
    /// A message could not be read.
    #[error("cannot read from the editor: {0}")]
    Read(io::Error),
    /// A message could not be written.
    #[error("cannot write to the editor: {0}")]
    Write(io::Error),
    /// The system refused a thread.
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
}

/// Serves one client.
#[derive(Clone)]
pub struct Server {
    kinds: Vec<Arc<dyn ProjectKind>>,
}

impl fmt::Debug for Server {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Server").finish_non_exhaustive()
    }
}

impl Server {
    /// A server for the projects that a command runs, and for these kinds too.
    pub fn new(kinds: &[Arc<dyn ProjectKind>]) -> Self {
        Self { kinds: kinds.to_vec() }
    }

    /// Serves until the client goes or `cancel` is raised, and returns when every test process has
    /// ended. The thread that reads `input` lives on until that ends or gives another message.
    ///
    /// # Errors
    ///
    /// If the client goes without shutting the server down, or cannot be reached. A message that
    /// makes no sense is no error here: the client gets one.
    pub fn serve(
        &self,
        mut input: impl BufRead + Send + 'static,
        output: impl Write,
        cancel: &Cancel,
    ) -> Result<(), ServeError> {
        let (workers, news) = Workers::new();
        let sender = workers.sender();
        let read = move || {
            let deliver = |incoming| sender.send(News::Incoming(incoming)).is_ok();
            let ending = transport::read_all(&mut input, deliver);
            // Without a receiver the session has ended already.
            let _ = sender.send(News::InputEnded(ending));
        };
        thread::Builder::new().spawn(read).map_err(ServeError::Thread)?;

        let mut output = BufWriter::new(output);
        Session::new(Client::new(&mut output), workers, &self.kinds, cancel.child()).serve(news)
    }
}
