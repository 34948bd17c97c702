//! One end of a channel, held by Rust code: the commands of Par's process syntax.
//!
//! The methods for whole values, such as strings and lists, are in [`values`](super::values).

use std::future::poll_fn;
use std::mem::{replace, take};
use std::rc::Rc;
use std::task::Poll;

use super::protocol::{Protocol, Step};
use super::{Bridge, Provider, Request};
use crate::code::{LIBRARY_CLEANUPS, label};
use crate::source::Place;
use crate::vm::port::{self, Selection, Waiter};
use crate::vm::value::{Pair, Value};

/// Why a [`Handle`] could not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HandleError {
    /// The other end was leaked. A future that ends with this has not failed.
    #[error("the other end of the channel was dropped")]
    Abandoned,
    /// The host read something other than what came.
    #[error("the host expected {expected}, but the program gave {found}")]
    Mismatch {
        /// What the method reads.
        expected: &'static str,
        /// What came.
        found: &'static str,
    },
    /// The host gave something other than what the program takes.
    #[error("the host gave {given} where the program takes `{wanted}`")]
    WrongType {
        /// What the method gives.
        given: String,
        /// The type that the other end has.
        wanted: String,
    },
    /// A handle of this type was dropped, though the program depends on its being used.
    #[error("the host dropped a handle of type `{0}` that it had yet to use")]
    Dropped(String),
    /// A branch that the program, or the host, does not have.
    #[error("there is no branch `.{0}`")]
    UnknownBranch(String),
}

/// The host's end of a channel to a Par program.
///
/// Its methods are the commands of Par's process syntax. As there, each changes the type of the
/// handle, and those that take `self` end it. Types are erased, so a `[type a]` needs no command.
///
/// A handle follows its type, and a method that goes against it ends the run with a
/// [`Fault`](crate::Fault). So does dropping a handle of a linear type, such as one for an argument
/// that was never provided; [`leak`](Self::leak) does that on purpose. The handle that a run starts
/// with may always be dropped.
pub struct Handle {
    pub(super) bridge: Rc<Bridge>,
    value: Value,
    pub(super) protocol: Protocol,
    selection: Option<Selection>,
    /// Whether nothing more is owed on it.
    may_be_dropped: bool,
}

impl Handle {
    pub(super) fn new(bridge: &Rc<Bridge>, value: Value, protocol: Protocol) -> Self {
        Self { bridge: bridge.clone(), value, protocol, selection: None, may_be_dropped: false }
    }

    /// The handle that a run starts with.
    pub(crate) fn first(bridge: &Rc<Bridge>, value: Value, protocol: Protocol) -> Self {
        let mut handle = Self::new(bridge, value, protocol);
        handle.may_be_dropped = true;
        handle
    }

    /// Waits for the program to pick a branch, and gives its name.
    ///
    /// # Errors
    ///
    /// If something else comes, or nothing can. The same holds for every method that waits.
    pub async fn case(&mut self) -> Result<String, HandleError> {
        let value = self.arrival("a branch").await?;
        let branch = value.label().ok_or_else(|| wrong("a branch", &value))?;
        let step = self.protocol.next();
        let rest_after = |name: &str| match &step {
            Step::Either(branches) => branches.get(name),
            Step::Any(picked) => Some(picked.clone()),
            _ => None,
        };
        let mut name = self.bridge.code.labels.text(branch);
        // The program has left the value unused, which it may if it takes it for a Reader, say.
        if branch == label::RELEASE {
            name =
                LIBRARY_CLEANUPS.into_iter().find(|name| rest_after(name).is_some()).unwrap_or("");
        }
        self.protocol = rest_after(name).ok_or_else(|| HandleError::UnknownBranch(name.into()))?;
        self.selection = if let Value::Signal(port) = &value { port.selection.get() } else { None };
        self.value = value.payload();
        Ok(name.to_owned())
    }

    /// Where the program selected the branch that [`case`](Self::case) last gave.
    pub fn selected_at(&self) -> Option<Place> {
        self.bridge.code.place_of_op(self.selection?.op)
    }

    /// If that selection was made in another definition than the one that is run, the call in the
    /// latter that led to it.
    pub fn called_from(&self) -> Option<Place> {
        let selection = self.selection?;
        let call = selection.site.checked_sub(1).filter(|call| *call != selection.op)?;
        self.bridge.code.place_of_op(call)
    }

    /// Picks a branch.
    ///
    /// # Errors
    ///
    /// If the handle has no branch of that name.
    pub fn signal(&mut self, branch: &str) -> Result<(), HandleError> {
        let rest = match self.protocol.next() {
            Step::Choice(branches) => branches.get(branch),
            Step::Any(picked) => Some(picked),
            _ => None,
        };
        let Some((rest, label)) = rest.zip(self.bridge.code.labels.find(branch)) else {
            return Err(HandleError::UnknownBranch(branch.to_owned()));
        };
        self.protocol = rest;
        self.write(|rest| Value::tag(label, rest));
        Ok(())
    }

    /// Waits for the program to send a value, and gives a handle to that.
    pub async fn receive(&mut self) -> Result<Self, HandleError> {
        let value = self.arrival("a pair").await?;
        let (first_type, rest_type) = match self.protocol.next() {
            Step::Pair(first, rest) => (first, rest),
            Step::Any(picked) => (picked.clone(), picked),
            _ => return Err(wrong("a pair", &value)),
        };
        let Value::Pair(pair) = value else { return Err(wrong("a pair", &value)) };
        let (first, rest) = Pair::split(pair);
        self.value = rest;
        self.protocol = rest_type;
        Ok(Self::new(&self.bridge, first, first_type))
    }

    /// Sends a value, which is then to be provided through the handle that this gives.
    #[must_use = "the program waits for the value"]
    pub fn send(&mut self) -> Self {
        let (near, far) = port::channel();
        let (argument, rest) = match self.protocol.next() {
            Step::Function(argument, rest) => (argument.dual(), rest),
            Step::Any(picked) => (picked.clone(), picked),
            _ => {
                // The run ends at this fault, so the handle that it gives leads nowhere.
                self.refuse("an argument".into());
                return Self::first(&self.bridge, Value::End(near), self.protocol.clone());
            }
        };
        self.protocol = rest;
        self.write(|rest| Value::pair(Value::End(far), rest));
        Self::new(&self.bridge, Value::End(near), argument)
    }

    /// Provides `!`.
    pub fn break_(self) {
        let is_wanted = matches!(self.protocol.next(), Step::Continuation | Step::Any(_));
        self.provide_if(is_wanted, Value::Unit, || "`!`".into());
    }

    /// Waits for `!`.
    pub async fn continue_(self) -> Result<(), HandleError> {
        match self.last_arrival("`!`").await? {
            Value::Unit => Ok(()),
            other => Err(wrong("`!`", &other)),
        }
    }

    /// Connects two handles of dual types, both of the same run.
    ///
    /// # Errors
    ///
    /// If they are of different runs, or their types do not go together.
    pub fn link(mut self, mut other: Self) -> Result<(), HandleError> {
        self.may_be_dropped = true;
        other.may_be_dropped = true;
        if !Rc::ptr_eq(&self.bridge, &other.bridge) {
            return Err(HandleError::Mismatch {
                expected: "a handle of this run",
                found: "one of another",
            });
        }
        if !other.protocol.fits(&self.protocol.dual()) {
            return Err(self.wrong_type(format!("a handle of type `{}`", other.protocol)));
        }
        self.bridge.request(Request::Link(take(&mut self.value), take(&mut other.value)));
        Ok(())
    }

    /// Drops the handle on purpose, whatever its type. What waits for it alone is dropped too.
    pub fn leak(mut self) {
        self.may_be_dropped = true;
    }

    /// Provides a box. At each use of it, `serve` gets a handle through which to provide the
    /// content. An error from `serve` ends the run with a [`Fault`](crate::Fault).
    pub fn provide_box<F>(self, serve: impl Fn(Self) -> F + 'static)
    where
        F: Future<Output = Result<(), HandleError>> + 'static,
    {
        // A box can stand for its content, so one may be provided wherever that is wanted.
        let content = match self.protocol.step() {
            Step::NeedsBox(content) => content,
            _ => self.protocol.clone(),
        };
        let is_wanted = !self.protocol.is_shareable();
        let provider = Provider { serve: Box::new(move |handle| Box::pin(serve(handle))), content };
        self.provide_if(is_wanted, Value::Hosted(Rc::new(provider)), || "a box".into());
    }

    /// Ends the handle with a value if the program wants such a one, and the run otherwise.
    pub(super) fn provide_if(
        mut self,
        is_wanted: bool,
        value: Value,
        given: impl FnOnce() -> String,
    ) {
        self.may_be_dropped = true;
        if is_wanted {
            self.bridge.request(Request::Link(take(&mut self.value), value));
        } else {
            self.refuse(given());
        }
    }

    pub(super) fn refuse(&self, given: String) {
        self.bridge.request(Request::Fail(self.wrong_type(given)));
    }

    fn wrong_type(&self, given: String) -> HandleError {
        HandleError::WrongType { given, wanted: self.protocol.dual().to_string() }
    }

    /// Gives the other side a message that holds the rest of the conversation.
    fn write(&mut self, message: impl FnOnce(Value) -> Value) {
        let (near, far) = port::channel();
        let old = replace(&mut self.value, Value::End(near));
        self.bridge.request(Request::Link(old, message(Value::End(far))));
    }

    /// Waits for a value that ends the handle.
    pub(super) async fn last_arrival(
        mut self,
        expected: &'static str,
    ) -> Result<Value, HandleError> {
        let value = self.arrival(expected).await;
        self.may_be_dropped = true;
        value
    }

    async fn arrival(&mut self, expected: &'static str) -> Result<Value, HandleError> {
        // Both sides would wait. That is a deadlock, but this says more.
        if matches!(
            self.protocol.next(),
            Step::Continuation
                | Step::Needs(_)
                | Step::NeedsBox(_)
                | Step::Function(..)
                | Step::Choice(_)
        ) {
            return Err(HandleError::Mismatch {
                expected,
                found: "nothing: it waits for the host",
            });
        }
        poll_fn(|context| {
            let port = match take(&mut self.value).arrived() {
                Value::End(port) => port,
                boxed @ (Value::Thunk(..) | Value::Hosted(_)) => {
                    let (near, far) = port::channel();
                    self.bridge.request(Request::Unbox(boxed, Value::End(far)));
                    near
                }
                value => return Poll::Ready(Ok(value)),
            };
            let may_come = port.wait(Waiter::Host(context.waker().clone()));
            self.value = Value::End(port);
            if !may_come {
                self.may_be_dropped = true;
                return Poll::Ready(Err(HandleError::Abandoned));
            }
            self.bridge.awaits_program.set(true);
            Poll::Pending
        })
        .await
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if !self.may_be_dropped && !self.protocol.is_shareable() {
            self.bridge.request(Request::Fail(HandleError::Dropped(self.protocol.to_string())));
        }
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Handle({})", self.protocol)
    }
}

pub(super) fn wrong(expected: &'static str, value: &Value) -> HandleError {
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
