//! Asks a test process that hangs where its threads are.
//!
//! Every .NET runtime listens on a diagnostics socket. Told to write a dump with a crash report, it
//! also writes each thread's methods as JSON. The dump holds the process's memory, secrets included,
//! so it goes to a temporary folder and only the methods are kept. Where any of this fails, as on
//! Windows, there is simply no trace to show.

use std::path::Path;

use crate::traces::Trace;

/// How each line starts that a process prints while it writes a dump.
pub(crate) const OUTPUT_MARK: &str = "[createdump]";

/// The threads of the process and, on Linux, of its descendants. VSTest runs tests only in those.
#[cfg(unix)]
pub(crate) async fn traces(process: u32, is_vstest: bool, scratch: &Path) -> Vec<Trace> {
    const MAX_PROCESSES: usize = 4;
    const LIMIT: std::time::Duration = std::time::Duration::from_secs(20);

    let mut traces = Vec::new();
    let processes = unix::with_descendants(process);
    let without_tests = if is_vstest { 1 } else { 0 };
    for process in processes.into_iter().skip(without_tests).take(MAX_PROCESSES) {
        match tokio::time::timeout(LIMIT, unix::threads(process, scratch)).await {
            Ok(Ok(threads)) => traces.extend(threads),
            failure => tracing::debug!(process, ?failure, "no stacks"),
        }
    }
    traces
}

#[cfg(not(unix))]
pub(crate) async fn traces(_: u32, _: bool, _: &Path) -> Vec<Trace> {
    Vec::new()
}

#[cfg(unix)]
mod unix {
    use std::path::{Path, PathBuf};
    use std::{env, fs, io};

    use serde::Deserialize;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::UnixStream;

    use crate::traces::Trace;

    const MAGIC: &[u8] = b"DOTNET_IPC_V1\0";
    const HEADER_BYTES: usize = 20;
    /// The command set for dumps, its third command, and two reserved bytes.
    const GENERATE_CORE_DUMP: [u8; 4] = [1, 3, 0, 0];
    const SMALLEST_DUMP: u32 = 1;
    const WITH_CRASH_REPORT: u32 = 4;

    #[derive(Deserialize)]
    struct Report {
        payload: Payload,
    }

    #[derive(Deserialize)]
    struct Payload {
        threads: Vec<Thread>,
    }

    #[derive(Deserialize)]
    struct Thread {
        #[serde(default)]
        stack_frames: Vec<Frame>,
    }

    #[derive(Deserialize)]
    struct Frame {
        method_name: Option<String>,
    }

    pub(super) fn with_descendants(process: u32) -> Vec<u32> {
        let mut found = vec![process];
        let mut next = 0;
        while let Some(parent) = found.get(next) {
            // Only Linux has these files, and a thread may end at any moment.
            let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten();
            for thread in threads.flatten() {
                let children =
                    fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                found.extend(children.split(' ').filter_map(|child| child.parse::<u32>().ok()));
            }
            next += 1;
        }
        found
    }

    pub(super) async fn threads(process: u32, scratch: &Path) -> io::Result<Vec<Trace>> {
        let dump = scratch.join(format!("{process}.dmp"));
        let mut socket = UnixStream::connect(socket_of(process)?).await?;
        socket.write_all(&dump_request(&dump)?).await?;
        // The answer comes when the files are written. If it is an error, they are missing.
        socket.read_exact(&mut [0; HEADER_BYTES]).await?;

        let text = testrig_files::read_text(&dump.with_extension("dmp.crashreport.json"))?;
        let Report { payload } = serde_json::from_str(&text)?;
        let trace_of = |thread: Thread| {
            let frames = thread.stack_frames.into_iter().filter_map(|frame| frame.method_name);
            Trace { frames: frames.collect(), is_overflow: false }
        };
        Ok(payload.threads.into_iter().map(trace_of).collect())
    }

    /// A process that was killed leaves its socket behind, so the newest with this id is the one.
    fn socket_of(process: u32) -> io::Result<PathBuf> {
        let prefix = format!("dotnet-diagnostic-{process}-");
        let entries = env::temp_dir().read_dir()?.flatten();
        let own = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
        let newest = own.max_by_key(|entry| entry.metadata().and_then(|data| data.modified()).ok());
        Ok(newest.ok_or(io::ErrorKind::NotFound)?.path())
    }

    /// A message of the diagnostics protocol: a header, the dump's path in UTF-16, its type and flags.
    fn dump_request(dump: &Path) -> io::Result<Vec<u8>> {
        let name: Vec<u16> = dump.to_string_lossy().encode_utf16().chain([0]).collect();
        let mut payload = Vec::from((name.len() as u32).to_le_bytes());
        payload.extend(name.iter().flat_map(|unit| unit.to_le_bytes()));
        payload.extend(SMALLEST_DUMP.to_le_bytes());
        payload.extend(WITH_CRASH_REPORT.to_le_bytes());
        let size = u16::try_from(HEADER_BYTES + payload.len()).map_err(io::Error::other)?;
        Ok([MAGIC, &size.to_le_bytes(), &GENERATE_CORE_DUMP, &payload].concat())
    }
}
