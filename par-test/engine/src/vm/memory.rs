//! Counts the memory that values hold, and drops them without deep recursion.
//!
//! Each value on the heap adds an estimate of its size when it is made, and takes that off when it
//! is dropped. Values never leave their thread, so the count is thread-local, and `Drop` can reach
//! it without a pointer to the machine.
//!
//! Dropping a long list would recurse once for each item. So past a small depth a value is put on a
//! list instead, which the outermost drop empties.

use std::cell::{Cell, RefCell};

use super::value::Value;

/// How deep drops may nest before the rest is put off.
const MAX_DROP_DEPTH: u32 = 48;

/// What an allocator and a reference count add to each allocation.
pub(crate) const OVERHEAD: usize = 32;

thread_local! {
    static IN_USE: Cell<usize> = const { Cell::new(0) };
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static HAS_DEFERRED: Cell<bool> = const { Cell::new(false) };
    static DEFERRED: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn in_use() -> usize {
    IN_USE.get()
}

#[inline]
pub(crate) fn charge(bytes: usize) {
    IN_USE.set(IN_USE.get().wrapping_add(bytes));
}

#[inline]
pub(crate) fn refund(bytes: usize) {
    IN_USE.set(IN_USE.get().wrapping_sub(bytes));
}

/// Counts as so many bytes for as long as it lives.
#[derive(Debug)]
pub(crate) struct Charge(usize);

impl Charge {
    pub(crate) fn new(bytes: usize) -> Self {
        charge(bytes);
        Self(bytes)
    }
}

impl Clone for Charge {
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        refund(self.0);
    }
}

/// Drops a value that was inside another.
#[inline]
pub(crate) fn drop_child(value: &mut Value) {
    if value.is_on_heap() {
        drop_nested(std::mem::take(value));
    }
}

fn drop_nested(value: Value) {
    let depth = DEPTH.get();
    if depth >= MAX_DROP_DEPTH {
        HAS_DEFERRED.set(true);
        // While the thread ends the list may be gone, and then the value is dropped in place.
        _ = DEFERRED.try_with(|list| list.borrow_mut().push(value));
        return;
    }
    DEPTH.set(depth + 1);
    drop(value);
    if depth == 0 && HAS_DEFERRED.get() {
        while let Ok(Some(next)) = DEFERRED.try_with(|list| list.borrow_mut().pop()) {
            drop(next);
        }
        HAS_DEFERRED.set(false);
    }
    DEPTH.set(depth);
}
