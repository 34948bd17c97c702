//! The world outside. Files are real; the standard streams belong to the run.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, Read, Write};
use std::path::{self, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use super::{Native, Object, World, native};
use crate::code::label;
use crate::vm::value::Value;
use crate::vm::{Result, Trap, mismatch};

const CHUNK_SIZE: usize = 64 << 10;

pub(super) static ALL: &[Native] = &[
    native("Debug.Log", "d", |world, it| print(world, &it[0], b"\n").map(|_| Value::Unit)),
    native("Console.Print", "dd", |world, it| print(world, &it[0], it[1].as_bytes()?)),
    native("Console.ReadLine", "_", |world, _| {
        let line = (&mut world.input).lines().next().and_then(io::Result::ok);
        Ok(line.map_or(Value::Atom(label::ERR), |line| Value::tag(label::OK, Value::string(line))))
    }),
    native("Time.Now", "_", |_, _| {
        Ok(Value::integer(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis().into()))
    }),
    native("Http.Fetch", "_", |_, _| no_network("Http.Fetch")),
    native("Http.Listen", "_", |_, _| no_network("Http.Listen")),
    native("Os.Name", "d", |_, it| Ok(bytes_of(path_of(&it[0])?.file_name().unwrap_or_default()))),
    native("Os.Absolute", "d", |_, it| {
        let path = path_of(&it[0])?;
        Ok(bytes_of(fs::canonicalize(&path).or_else(|_| path::absolute(&path)).unwrap_or(path)))
    }),
    native("Os.Parts", "d", |_, it| Ok(Value::list(path_of(&it[0])?.iter().map(bytes_of)))),
    native("Os.Parent", "d", |_, it| Ok(Value::option(path_of(&it[0])?.parent().map(bytes_of)))),
    native("Os.Join", "dd", |_, it| Ok(bytes_of(path_of(&it[0])?.join(path_of(&it[1])?)))),
    native("Os.MakeFolder", "d", |_, it| {
        Ok(Value::result(fs::create_dir_all(path_of(&it[0])?).map(|()| Value::Unit)))
    }),
    native("Os.Entries", "d", |_, it| Ok(Value::result(entries(path_of(&it[0])?)))),
    native("Os.Variables", "_", |_, _| {
        let all =
            std::env::vars_os().map(|(name, value)| Value::pair(bytes_of(name), bytes_of(value)));
        Ok(Value::list(all.collect::<Vec<_>>().into_iter()))
    }),
    native("Os.Standard", "_", |_, _| Ok(Stream::Standard.into())),
    native("Os.Open", "dd", |_, it| {
        let (flags, mut options) = (it[1].as_text()?, OpenOptions::new());
        options.read(flags.contains('r')).write(flags.contains('w')).append(flags.contains('a'));
        options
            .create(flags.contains('c'))
            .truncate(flags.contains('t'))
            .create_new(flags.contains('n'));
        Ok(Value::result(options.open(path_of(&it[0])?).map(|file| Stream::File(file).into())))
    }),
    native("Os.Read", "d", |world, it| {
        world.handle_bytes(CHUNK_SIZE)?;
        let mut chunk = vec![0; CHUNK_SIZE];
        let count = match &mut *stream(&it[0])?.borrow_mut() {
            Stream::File(file) => file.read(&mut chunk),
            Stream::Standard => world.input.read(&mut chunk),
        };
        Ok(Value::result(count.map(|count| Value::bytes(&chunk[..count]))))
    }),
    native("Os.Write", "dd", |world, it| {
        let bytes = it[1].as_bytes()?;
        world.guard.spend(256 + bytes.len() / 16)?;
        let written = match &mut *stream(&it[0])?.borrow_mut() {
            Stream::File(file) => file.write_all(bytes),
            Stream::Standard => {
                world.print(bytes);
                Ok(())
            }
        };
        Ok(Value::result(written.map(|()| Value::Unit)))
    }),
];

pub(crate) enum Stream {
    File(File),
    Standard,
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

fn print(world: &mut World<'_>, text: &Value, end: &[u8]) -> Result<Value> {
    world.print(text.as_bytes()?);
    world.print(end);
    Ok(Value::Atom(label::DONE))
}

fn no_network(name: &str) -> Result<Value> {
    let message = format!(
        "`{name}` was called, but this engine does no HTTP; pass the code a function that stands in for it"
    );
    Err(Trap::Unsupported(message).into())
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

/// Each path in a folder, after whether it is a folder itself. Links are not followed.
fn entries(folder: PathBuf) -> io::Result<Value> {
    let entry = |entry: io::Result<fs::DirEntry>| {
        entry.and_then(|it| Ok((it.path(), it.file_type()?.is_dir())))
    };
    let mut all = fs::read_dir(folder)?.map(entry).collect::<io::Result<Vec<_>>>()?;
    all.sort();
    Ok(Value::list(
        all.into_iter()
            .map(|(path, is_folder)| Value::pair(Value::boolean(is_folder), bytes_of(path))),
    ))
}
