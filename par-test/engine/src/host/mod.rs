//! What Rust code, the *host*, needs to talk to a Par program.
//!
//! The host states a protocol as a [`Type`], and follows it through a [`Handle`] in async code. The
//! machine polls those futures as tasks of its own. A handle never calls the machine: it leaves a
//! [`Request`] in the [`Bridge`], which the machine carries out once the future has yielded.

mod handle;
mod protocol;
mod types;
mod values;
mod verdict;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Wake, Waker};
use std::thread::{self, Thread};

pub use handle::{Handle, HandleError};
pub(crate) use protocol::Protocol;
pub use types::{Type, TypeError};
pub use verdict::{Evidence, Verdict};

use crate::code::Code;
use crate::vm::value::Value;

pub(crate) type HostFuture = Pin<Box<dyn Future<Output = Result<(), HandleError>>>>;

/// The host's side of a box.
pub(crate) struct Provider {
    serve: Box<dyn Fn(Handle) -> HostFuture>,
    /// The type of the handle that `serve` gets.
    content: Protocol,
}

impl Provider {
    pub(crate) fn start(&self, bridge: &Rc<Bridge>, consumer: Value) -> HostFuture {
        (self.serve)(Handle::new(bridge, consumer, self.content.clone()))
    }
}

/// What a handle leaves for the machine to do once its future has yielded.
pub(crate) enum Request {
    Link(Value, Value),
    Unbox(Value, Value),
    /// The host has gone against a type, in a method that has no error to give.
    Fail(HandleError),
}

/// What the handles of one run share with its machine.
pub(crate) struct Bridge {
    code: Arc<Code>,
    pub(crate) requests: RefCell<Vec<Request>>,
    /// Whether the future that was last polled waits on a handle.
    pub(crate) awaits_program: Cell<bool>,
    woken: Arc<Woken>,
}

/// The host's tasks that were woken. A waker may be called on any thread, so they cannot go
/// straight into the machine's queue.
struct Woken {
    tasks: Mutex<Vec<u32>>,
    /// Spares the scheduler the lock on each turn.
    has_any: AtomicBool,
    machine: Thread,
}

struct TaskWaker(Arc<Woken>, u32);

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.0.tasks.lock().unwrap_or_else(PoisonError::into_inner).push(self.1);
        self.0.has_any.store(true, Ordering::SeqCst);
        self.0.machine.unpark();
    }
}

impl Bridge {
    pub(crate) fn new(code: Arc<Code>) -> Rc<Self> {
        let woken =
            Woken { tasks: Mutex::default(), has_any: false.into(), machine: thread::current() };
        Rc::new(Self {
            code,
            requests: RefCell::default(),
            awaits_program: false.into(),
            woken: woken.into(),
        })
    }

    fn request(&self, request: Request) {
        self.requests.borrow_mut().push(request);
    }

    pub(crate) fn waker(&self, task: u32) -> Waker {
        Arc::new(TaskWaker(self.woken.clone(), task)).into()
    }

    #[inline]
    pub(crate) fn take_woken(&self, into: &mut VecDeque<u32>) {
        if self.woken.has_any.load(Ordering::SeqCst) {
            self.woken.has_any.store(false, Ordering::SeqCst);
            into.extend(self.woken.tasks.lock().unwrap_or_else(PoisonError::into_inner).drain(..));
        }
    }
}
