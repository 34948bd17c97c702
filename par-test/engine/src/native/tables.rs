//! Maps and sorting. `Map` is linear, so it is a B-tree that is changed in place. `BoxMap` can be
//! copied, so it is a persistent tree.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::mem::take;
use std::rc::Rc;

use rpds::RedBlackTreeMap;

use super::os::Stream;
use super::{Native, Runtime, native};
use crate::vm::value::Value;
use crate::vm::{Result, data, memory, mismatch};

pub(super) static ALL: &[Native] = &[
    native("Map.Empty", "_", |_, _| Ok(Object::Table(BTreeMap::new()).into())),
    native("Map.Size", "d", |_, args| {
        Ok(Value::pair(Value::count(table(&mut args[0])?.len()), take(&mut args[0])))
    }),
    native("Map.Keys", "d", |runtime, args| {
        let keys = list(runtime, table(&mut args[0])?.keys().map(|key| key.0.clone()))?;
        Ok(Value::pair(keys, take(&mut args[0])))
    }),
    native("Map.Entries", "d", |runtime, args| {
        list(
            runtime,
            take(table(&mut args[0])?)
                .into_iter()
                .map(|(key, value)| Value::pair(key.into_value(), value.into_value())),
        )
    }),
    native("Map.Remove", "dd", |_, args| {
        let key = Stored::new(take(&mut args[1]));
        let old = table(&mut args[0])?.remove(&key).map(Stored::into_value);
        Ok(Value::pair(Value::option(old), take(&mut args[0])))
    }),
    native("Map.Insert", "dd_", |_, args| {
        let key = Stored::new(take(&mut args[1]));
        let value = Stored::new(take(&mut args[2]));
        table(&mut args[0])?.insert(key, value);
        Ok(take(&mut args[0]))
    }),
    native("BoxMap.Empty", "_", |_, _| Ok(Object::Tree(RedBlackTreeMap::new()).into())),
    native("BoxMap.Size", "d", |_, args| Ok(Value::count(tree(&mut args[0])?.size()))),
    native("BoxMap.Keys", "d", |runtime, args| {
        list(runtime, tree(&mut args[0])?.keys().map(|key| key.0.clone()))
    }),
    native("BoxMap.Entries", "d", |runtime, args| {
        list(
            runtime,
            tree(&mut args[0])?
                .iter()
                .map(|(key, value)| Value::pair(key.0.clone(), value.0.clone())),
        )
    }),
    native("BoxMap.Get", "dd", |_, args| {
        let key = Stored::new(take(&mut args[1]));
        let Value::Object(object) = &args[0] else { return mismatch() };
        let Object::Tree(tree) = &**object else { return mismatch() };
        Ok(Value::option(tree.get(&key).map(|value| value.0.clone())))
    }),
    native("BoxMap.Remove", "dd", |_, args| {
        let key = Stored::new(take(&mut args[1]));
        tree(&mut args[0])?.remove_mut(&key);
        Ok(take(&mut args[0]))
    }),
    native("BoxMap.Insert", "dd_", |_, args| {
        let key = Stored::new(take(&mut args[1]));
        let value = Stored::new(take(&mut args[2]));
        tree(&mut args[0])?.insert_mut(key, value);
        Ok(take(&mut args[0]))
    }),
    native("List.NoRows", "_", |_, _| Ok(Object::Rows(Vec::new()).into())),
    native("List.AddRow", "dd_", |_, args| {
        let row = (Stored::new(take(&mut args[1])), Stored::new(take(&mut args[2])));
        rows(&mut args[0])?.push(row);
        Ok(take(&mut args[0]))
    }),
    native("List.SortedRows", "dd", |runtime, args| {
        let is_descending = args[1].is_true();
        let mut rows = take(rows(&mut args[0])?);
        rows.sort_by(|a, b| if is_descending { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
        list(runtime, rows.into_iter().map(|row| row.1.into_value()))
    }),
];

/// A value that only native functions can look into.
#[derive(Clone)]
pub(crate) enum Object {
    /// Has one owner, so it is changed in place.
    Table(BTreeMap<Stored, Stored>),
    /// Its versions share what they have in common.
    Tree(RedBlackTreeMap<Stored, Stored>),
    /// Keys and values to be sorted.
    Rows(Vec<(Stored, Stored)>),
    Stream(Rc<RefCell<Stream>>),
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Self::Object(Rc::new(object))
    }
}

/// A value inside an object. It counts toward the memory limit, and compares as data does.
pub(crate) struct Stored(Value);

const STORED_SIZE: usize = 48;

impl Stored {
    fn new(value: Value) -> Self {
        memory::charge(STORED_SIZE);
        Self(value)
    }

    fn into_value(mut self) -> Value {
        take(&mut self.0)
    }
}

impl Clone for Stored {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

impl Drop for Stored {
    fn drop(&mut self) {
        memory::refund(STORED_SIZE);
        memory::drop_child(&mut self.0);
    }
}

impl Ord for Stored {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        data::order(&self.0, &other.0)
    }
}

impl PartialOrd for Stored {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Stored {}

fn object(value: &mut Value) -> Result<&mut Object> {
    if let Value::Object(object) = value { Ok(Rc::make_mut(object)) } else { mismatch() }
}

fn table(value: &mut Value) -> Result<&mut BTreeMap<Stored, Stored>> {
    if let Object::Table(table) = object(value)? { Ok(table) } else { mismatch() }
}

fn tree(value: &mut Value) -> Result<&mut RedBlackTreeMap<Stored, Stored>> {
    if let Object::Tree(tree) = object(value)? { Ok(tree) } else { mismatch() }
}

fn rows(value: &mut Value) -> Result<&mut Vec<(Stored, Stored)>> {
    if let Object::Rows(rows) = object(value)? { Ok(rows) } else { mismatch() }
}

fn list(runtime: &mut Runtime<'_>, items: impl DoubleEndedIterator<Item = Value>) -> Result<Value> {
    runtime.budget.spend(items.size_hint().0)?;
    Ok(Value::list(items))
}
