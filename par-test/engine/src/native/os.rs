//! `Os`. Files and variables are the real ones, and the standard streams are those of the run.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::rc::Rc;

use super::console::{Sink, when_idle};
use super::{Native, Object, Runtime, native};
use crate::code::label;
use crate::vm::value::Value;
use crate::vm::{Result, mismatch};

const CHUNK_SIZE: usize = 64 << 10;

pub(super) static ALL: &[Native] = &[
    native("Os.Name", "d", |_, args| {
        Ok(bytes_of(path_of(&args[0])?.file_name().unwrap_or(OsStr::new(""))))
    }),
    native("Os.Absolute", "d", |_, args| Ok(bytes_of(absolute(path_of(&args[0])?)))),
    native("Os.Parts", "d", |_, args| Ok(Value::list(path_of(&args[0])?.iter().map(bytes_of)))),
    native("Os.Parent", "d", |_, args| {
        Ok(Value::option(path_of(&args[0])?.parent().map(bytes_of)))
    }),
    native("Os.Join", "dd", |_, args| Ok(bytes_of(path_of(&args[0])?.join(path_of(&args[1])?)))),
    native("Os.MakeFolder", "d", |_, args| Ok(done(fs::create_dir_all(path_of(&args[0])?)))),
    native("Os.Unlink", "d", |_, args| Ok(done(fs::remove_file(joined(&args[0])?)))),
    native("Os.UnlinkFolder", "d", |_, args| Ok(done(fs::remove_dir(joined(&args[0])?)))),
    native("Os.Rename", "dd", |_, args| Ok(done(fs::rename(joined(&args[0])?, joined(&args[1])?)))),
    native("Os.Entries", "d", |_, args| Ok(Value::result(entries(path_of(&args[0])?)))),
    native("Os.Variables", "_", |_, _| {
        let mut all = Vec::new();
        for (name, value) in std::env::vars_os() {
            all.push(Value::pair(bytes_of(name), bytes_of(value)));
        }
        Ok(Value::list(all.into_iter()))
    }),
    native("Os.Standard", "d", |_, args| {
        Ok(Value::from(match &*args[0].as_text()? {
            "input" => Stream::Input,
            "output" => Stream::Sink(Sink::Output),
            _ => Stream::Sink(Sink::Errors),
        }))
    }),
    native("Os.Open", "dd", |_, args| open(args)),
    native("Os.Idle", "d", |runtime, args| {
        let is_input = matches!(*stream(&args[0])?.borrow(), Stream::Input);
        Ok(if is_input { when_idle(runtime) } else { Value::Atom(label::DONE) })
    }),
    native("Os.Read", "d", |runtime, args| read(runtime, &args[0])),
    native("Os.Write", "dd", |runtime, args| write(runtime, &args[0], args[1].as_bytes()?)),
];

pub(crate) enum Stream {
    File(File),
    Input,
    Sink(Sink),
}

impl From<Stream> for Value {
    fn from(stream: Stream) -> Self {
        Object::Stream(Rc::new(RefCell::new(stream))).into()
    }
}

fn stream(value: &Value) -> Result<&RefCell<Stream>> {
    let Value::Object(object) = value else { return mismatch() };
    if let Object::Stream(stream) = &**object { Ok(stream) } else { mismatch() }
}

fn open(arguments: &[Value]) -> Result<Value> {
    let flags = arguments[1].as_text()?;
    let file = OpenOptions::new()
        .read(flags.contains('r'))
        .write(flags.contains('w'))
        .append(flags.contains('a'))
        .create(flags.contains('c'))
        .truncate(flags.contains('t'))
        .create_new(flags.contains('n'))
        .open(path_of(&arguments[0])?);
    Ok(Value::result(file.map(|file| Stream::File(file).into())))
}

fn read(runtime: &mut Runtime<'_>, source: &Value) -> Result<Value> {
    runtime.handle_bytes(CHUNK_SIZE)?;
    let mut chunk = vec![0; CHUNK_SIZE];
    let count = match &mut *stream(source)?.borrow_mut() {
        Stream::File(file) => file.read(&mut chunk),
        Stream::Input => runtime.console.read(|input| input.read(&mut chunk)),
        Stream::Sink(_) => return mismatch(),
    };
    Ok(Value::result(count.map(|count| Value::bytes(&chunk[..count]))))
}

fn write(runtime: &mut Runtime<'_>, target: &Value, bytes: &[u8]) -> Result<Value> {
    runtime.budget.spend(256 + bytes.len() / 16)?;
    Ok(done(match &mut *stream(target)?.borrow_mut() {
        Stream::File(file) => file.write_all(bytes),
        Stream::Sink(sink) => runtime.console.write(*sink, &[bytes]),
        Stream::Input => return mismatch(),
    }))
}

fn done(outcome: io::Result<()>) -> Value {
    Value::result(outcome.map(|()| Value::Unit))
}

/// As in `par`, a path that leads nowhere is only put after the current folder, dots and all.
fn absolute(path: PathBuf) -> PathBuf {
    let from_here = |_| std::env::current_dir().map(|folder| folder.join(&path));
    fs::canonicalize(&path).or_else(from_here).unwrap_or(path)
}

fn bytes_of(name: impl AsRef<OsStr>) -> Value {
    Value::bytes(name.as_ref().as_encoded_bytes())
}

#[cfg(unix)]
fn path_of(value: &Value) -> Result<PathBuf> {
    Ok(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(value.as_bytes()?).into())
}

#[cfg(not(unix))]
fn path_of(value: &Value) -> Result<PathBuf> {
    Ok(value.as_text()?.into_owned().into())
}

/// The path that a list of parts makes.
fn joined(parts: &Value) -> Result<PathBuf> {
    parts.clone().into_items().map(|part| path_of(&part)).collect()
}

/// Each path in a folder, after whether it is a folder itself. Links are not followed.
fn entries(folder: PathBuf) -> io::Result<Value> {
    let mut all = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        all.push((entry.path(), entry.file_type()?.is_dir()));
    }
    all.sort();
    let pair =
        |(path, is_folder): (PathBuf, bool)| Value::pair(Value::boolean(is_folder), bytes_of(path));
    Ok(Value::list(all.into_iter().map(pair)))
}
