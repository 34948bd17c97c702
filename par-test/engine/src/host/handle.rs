//! One end of a channel, held by Rust code.

use std::future::poll_fn;
use std::mem::take;
use std::rc::Rc;
use std::task::Poll;

use super::{Link, Provider, Request, Verdict};
use crate::source::Place;
use crate::vm::port::{self, Waiter};
use crate::vm::value::{Pair, Value};

/// Why a [`Handle`] could not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HandleError {
    /// The other end was dropped or leaked. A future that ends with this has not failed.
    #[error("the other end of the channel was dropped")]
    Abandoned,
    /// The handle was used against the type of its channel.
    #[error("the host expected {expected}, but the program gave {found}")]
    Mismatch {
        /// What the method reads.
        expected: &'static str,
        /// What came.
        found: &'static str,
    },
    /// A branch that the program, or the host, does not have.
    #[error("there is no branch `.{0}`")]
    UnknownBranch(String),
}

/// The host's end of a channel to a Par program.
///
/// Its methods are the commands of Par's process syntax. As there, each changes the type of the
/// handle, and those that take `self` end it. Types are erased, so a `[type a]` needs no command.
/// Dropping a handle is no error: what waits for it alone is dropped too.
pub struct Handle {
    link: Rc<Link>,
    value: Value,
    origin: Option<u32>,
}

impl Handle {
    pub(crate) fn new(link: &Rc<Link>, value: Value) -> Self {
        Self { link: link.clone(), value, origin: None }
    }

    /// Waits for the program to pick a branch, and gives its name.
    ///
    /// # Errors
    ///
    /// If something else comes, or nothing can. The same holds for every method that waits.
    pub async fn case(&mut self) -> Result<String, HandleError> {
        let value = self.arrival().await?;
        let label = value.label().ok_or_else(|| wrong("a branch", &value))?;
        self.origin = if let Value::Signal(port) = &value {
            port.selection.get().map(|it| it.1)
        } else {
            None
        };
        self.value = value.payload();
        Ok(self.link.code.labels.text(label).to_owned())
    }

    /// Where the program selected the branch that [`case`](Self::case) last gave.
    pub fn selected_at(&self) -> Option<Place> {
        self.link.code.place_of_op(self.origin?)
    }

    /// Picks a branch.
    ///
    /// # Errors
    ///
    /// If the program has no branch of that name anywhere.
    pub fn signal(&mut self, branch: &str) -> Result<(), HandleError> {
        let label = self.link.code.labels.find(branch);
        let label = label.ok_or_else(|| HandleError::UnknownBranch(branch.to_owned()))?;
        self.write(|rest| Value::tag(label, rest));
        Ok(())
    }

    /// Waits for the program to send a value, and gives a handle to that.
    pub async fn receive(&mut self) -> Result<Self, HandleError> {
        match self.arrival().await? {
            Value::Pair(pair) => {
                let first;
                (first, self.value) = Pair::split(pair);
                Ok(Self::new(&self.link, first))
            }
            other => Err(wrong("a pair", &other)),
        }
    }

    /// Sends a value, which is then to be provided through the handle that this gives.
    #[must_use = "the program waits for the value"]
    pub fn send(&mut self) -> Self {
        let (near, far) = port::channel();
        self.write(|rest| Value::pair(Value::End(far), rest));
        Self::new(&self.link, Value::End(near))
    }

    /// Provides `!`.
    pub fn break_(self) {
        self.provide(Value::Unit);
    }

    /// Waits for `!`.
    pub async fn continue_(mut self) -> Result<(), HandleError> {
        match self.arrival().await? {
            Value::Unit => Ok(()),
            other => Err(wrong("`!`", &other)),
        }
    }

    /// Connects two handles of dual types, both of the same run.
    ///
    /// # Errors
    ///
    /// If they are of different runs.
    pub fn link(self, other: Self) -> Result<(), HandleError> {
        if !Rc::ptr_eq(&self.link, &other.link) {
            return Err(HandleError::Mismatch {
                expected: "a handle of this run",
                found: "one of another",
            });
        }
        self.provide(other.value);
        Ok(())
    }

    /// Provides a box. At each use of it, `serve` gets a handle through which to provide the
    /// content. An error from `serve` ends the run with a [`Fault`](crate::Fault).
    pub fn provide_box<F>(self, serve: impl Fn(Self) -> F + 'static)
    where
        F: Future<Output = Result<(), HandleError>> + 'static,
    {
        self.provide(Value::Hosted(Rc::new(Provider(Box::new(move |it| Box::pin(serve(it)))))));
    }

    /// Provides a `String`.
    pub fn provide_string(self, text: &str) {
        self.provide(Value::string(text));
    }

    /// Provides `Bytes`.
    pub fn provide_bytes(self, bytes: &[u8]) {
        self.provide(Value::bytes(bytes));
    }

    /// Provides an `Int`, or a `Nat` if it is not negative.
    pub fn provide_int(self, number: i64) {
        self.provide(Value::Int(number));
    }

    /// Provides a `Float`.
    pub fn provide_float(self, number: f64) {
        self.provide(Value::float(number));
    }

    /// Waits for a `String`.
    pub async fn string(mut self) -> Result<String, HandleError> {
        match self.arrival().await? {
            Value::String(text) => Ok(String::from_utf8_lossy(text.bytes()).into_owned()),
            other => Err(wrong("a string", &other)),
        }
    }

    /// Waits for `Bytes`.
    pub async fn bytes(mut self) -> Result<Vec<u8>, HandleError> {
        match self.arrival().await? {
            Value::String(text) | Value::Bytes(text) => Ok(text.bytes().to_vec()),
            other => Err(wrong("bytes", &other)),
        }
    }

    /// Waits for an `Int` that fits 64 bits.
    pub async fn int(mut self) -> Result<i64, HandleError> {
        match self.arrival().await? {
            Value::Int(number) => Ok(number),
            other => Err(wrong("an integer of 64 bits", &other)),
        }
    }

    /// Waits for a `Float`.
    pub async fn float(mut self) -> Result<f64, HandleError> {
        match self.arrival().await? {
            Value::Float(number) => Ok(number.get()),
            Value::Int(0) => Ok(0.0),
            other => Err(wrong("a float", &other)),
        }
    }

    /// Waits for a `Bool`. A false one comes with what decided it.
    pub async fn boolean(mut self) -> Result<Verdict, HandleError> {
        let value = self.arrival().await?;
        Verdict::of(&value, &self.link.code).ok_or_else(|| wrong("a boolean", &value))
    }

    fn provide(self, value: Value) {
        self.link.requests.borrow_mut().push(Request::Link(self.value, value));
    }

    /// Gives the other side a message that holds the rest of the conversation.
    fn write(&mut self, message: impl FnOnce(Value) -> Value) {
        let (near, far) = port::channel();
        let old = std::mem::replace(&mut self.value, Value::End(near));
        self.link.requests.borrow_mut().push(Request::Link(old, message(Value::End(far))));
    }

    async fn arrival(&mut self) -> Result<Value, HandleError> {
        poll_fn(|context| {
            let port = match take(&mut self.value).arrived() {
                Value::End(port) => port,
                boxed @ (Value::Thunk(..) | Value::Hosted(_)) => {
                    let (near, far) = port::channel();
                    self.link.requests.borrow_mut().push(Request::Unbox(boxed, Value::End(far)));
                    near
                }
                value => return Poll::Ready(Ok(value)),
            };
            let may_come = port.wait(Waiter::Host(context.waker().clone()));
            self.value = Value::End(port);
            if !may_come {
                return Poll::Ready(Err(HandleError::Abandoned));
            }
            self.link.awaits_program.set(true);
            Poll::Pending
        })
        .await
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Handle").finish_non_exhaustive()
    }
}

fn wrong(expected: &'static str, value: &Value) -> HandleError {
    let found = match value {
        Value::Unit => "`!`",
        Value::Int(_) => "an integer",
        Value::Big(_) => "a larger integer",
        Value::Float(_) => "a float",
        Value::String(_) => "a string",
        Value::Bytes(_) => "bytes",
        Value::Pair(_) => "a pair",
        Value::Function(..) => "a function",
        _ if value.label().is_some() => "a branch",
        _ => "a choice",
    };
    HandleError::Mismatch { expected, found }
}
