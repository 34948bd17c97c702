//! The main loop, which owns the terminal and gives it back however the explorer ends.
//!
//! Each turn starts the next job, takes in what other threads have sent, draws if anything changed,
//! and reads keys. An editor or a debugger gets the terminal for as long as it runs.

use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::crossterm::{cursor, execute, terminal};
use testrig_model::{Cancel, CancelReason};

use crate::Source;
use crate::app::{Action, App};
use crate::view::View;
use crate::work::{self, Message};

/// How long messages are taken in, or a key is waited for, before the screen is drawn.
const FRAME: Duration = Duration::from_millis(25);

/// Shows the explorer until the user quits or `cancel` is raised, and then stops its tests.
///
/// # Errors
///
/// If standard input and output are not a terminal, or it cannot be used.
pub fn explore(sources: Vec<Source>, cancel: &Cancel) -> io::Result<()> {
    if !io::stdout().is_terminal() || !io::stdin().is_terminal() {
        return Err(io::Error::other("the explorer needs a terminal"));
    } else if sources.is_empty() {
        return Err(io::Error::other("there is nothing to explore"));
    }
    thread::scope(|scope| {
        let mut screen =
            Screen { terminal: ManuallyDrop::new(ratatui::try_init()?), work: cancel.child() };
        screen.run(scope, &sources, cancel)
    })
}

struct Screen {
    /// Its own `drop` only shows the cursor, as ours does, and panics if the terminal has closed.
    terminal: ManuallyDrop<DefaultTerminal>,
    /// Stops every job and watcher.
    work: Cancel,
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.work.cancel(CancelReason::Superseded);
        // The terminal may be gone, and then there is nothing to restore.
        let _ = leave();
    }
}

fn leave() -> io::Result<()> {
    // Both steps are tried, even if the first fails.
    let left_raw_mode = terminal::disable_raw_mode();
    let left_screen = execute!(io::stdout(), terminal::LeaveAlternateScreen, cursor::Show);
    left_screen.and(left_raw_mode)
}

/// Waits for a key, and fails if the terminal has closed.
///
/// crossterm would read a closed terminal for ever, so it is asked only after our own wait.
#[cfg(unix)]
fn has_input(wait: Duration) -> io::Result<bool> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdin = io::stdin();
    let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
    match poll(&mut watched, Timespec::try_from(wait).ok().as_ref()) {
        // A signal says that the window has another size, or that it is time to stop.
        Ok(_) | Err(rustix::io::Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    if watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) {
        return Err(io::Error::other("the terminal has closed"));
    }
    event::poll(Duration::ZERO)
}

#[cfg(not(unix))]
fn has_input(wait: Duration) -> io::Result<bool> {
    event::poll(wait)
}

impl Screen {
    fn run<'s>(
        &mut self,
        scope: &'s Scope<'s, '_>,
        sources: &'s [Source],
        cancel: &Cancel,
    ) -> io::Result<()> {
        let mut app = App::new(sources);
        let mut view = View::default();
        let (sender, receiver) = mpsc::channel();
        let mut job = self.work.child();
        let mut watchers = None::<Cancel>;
        let mut is_dirty = true;
        while cancel.reason().is_none() {
            if let Some(next) = app.next_job() {
                job = self.work.child();
                next.start(scope, &sources[next.source], &job, &sender);
                is_dirty = true;
            }
            if app.is_watching && watchers.is_none() {
                work::watch(scope, sources, watchers.insert(self.work.child()), &sender);
            } else if !app.is_watching
                && let Some(watchers) = watchers.take()
            {
                watchers.cancel(CancelReason::Superseded);
            }

            let began = Instant::now();
            is_dirty |= take_messages(&receiver, &mut app, &job);
            if std::mem::take(&mut is_dirty) {
                self.terminal.draw(|frame| view.draw(&mut app, frame))?;
            }
            // Only the first key is waited for. Those already typed after it are read at once.
            let mut wait = FRAME.saturating_sub(began.elapsed());
            while has_input(std::mem::take(&mut wait))? {
                is_dirty = true;
                let Some(key) = event::read()?.as_key_press_event() else { continue };
                if app.job.is_none() {
                    app.status.clear();
                }
                let action = match (key.modifiers.contains(KeyModifiers::CONTROL), key.code) {
                    (true, KeyCode::Char('c')) => Some(Action::Quit),
                    (true, _) => None,
                    (false, code) => app.press(code, view.height),
                };
                match action {
                    None => {}
                    Some(Action::Quit) => return Ok(()),
                    Some(Action::Stop) => job.cancel(CancelReason::Superseded),
                    Some(Action::Edit(file, line)) => {
                        self.run_command(editor(&file, line), Afterwards::Return, &mut app)?;
                    }
                    Some(Action::Debug(source, ids)) => {
                        if let Some(debugger) = &sources[source].debugger {
                            self.run_command(debugger(&ids), Afterwards::WaitForKey, &mut app)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Lets a command have the terminal. If it cannot start, the status line says why.
    fn run_command(
        &mut self,
        mut command: Command,
        afterwards: Afterwards,
        app: &mut App<'_>,
    ) -> io::Result<()> {
        leave()?;
        let status = command.status();
        terminal::enable_raw_mode()?;
        if let Err(error) = status {
            app.status = format!("cannot start {}: {error}", command.get_program().display());
        } else if afterwards == Afterwards::WaitForKey {
            self.wait_for_key()?;
        }
        execute!(io::stdout(), terminal::EnterAlternateScreen)?;
        self.terminal.clear()
    }

    fn wait_for_key(&self) -> io::Result<()> {
        write!(io::stdout(), "Press a key to go back.\r\n")?;
        io::stdout().flush()?;
        while self.work.reason().is_none() {
            if has_input(FRAME)? && matches!(event::read()?, Event::Key(_)) {
                break;
            }
        }
        Ok(())
    }
}

/// What happens when a command that had the terminal ends.
#[derive(PartialEq)]
enum Afterwards {
    Return,
    /// Its last output stays until it has been read.
    WaitForKey,
}

/// Takes in what other threads have sent, and says whether there was anything. It stops after one
/// frame, so that a flood of results cannot keep keys waiting.
fn take_messages(receiver: &Receiver<Message>, app: &mut App<'_>, job: &Cancel) -> bool {
    let began = Instant::now();
    let mut has_any = false;
    for message in receiver.try_iter() {
        has_any = true;
        match message {
            Message::Event(event) => app.handle_event(event),
            Message::Ended => app.end_job(),
            Message::Saved(source, files) => {
                let is_job_outdated = app.files_saved(source, files);
                if is_job_outdated {
                    job.cancel(CancelReason::Superseded);
                }
            }
            Message::CannotWatch(cause) => {
                app.status = cause;
                app.is_watching = false;
            }
        }
        if began.elapsed() >= FRAME {
            break;
        }
    }
    has_any
}

/// The user's editor and its own arguments. There is at least one word.
fn editor_words() -> Vec<String> {
    for variable in ["VISUAL", "EDITOR"] {
        let Ok(value) = std::env::var(variable) else { continue };
        if value.trim().is_empty() {
            continue;
        }
        // A program's path may hold spaces or backslashes, which splitting would break.
        return match shell_words::split(&value) {
            Ok(words) if !words.is_empty() && !Path::new(&value).is_file() => words,
            _ => vec![value],
        };
    }
    let fallback = if cfg!(windows) { "notepad" } else { "vi" };
    vec![fallback.to_owned()]
}

fn editor(file: &Path, line: Option<u32>) -> Command {
    let words = editor_words();
    let mut command = Command::new(&words[0]);
    // An absolute path cannot pass for one of the editor's options or commands.
    let file = std::path::absolute(file).unwrap_or_else(|_| Path::new(".").join(file));
    let name = Path::new(&words[0]).file_stem().unwrap_or_default().to_string_lossy();
    let with_line = format!("{}:{}", file.display(), line.unwrap_or(1));
    command.args(&words[1..]);
    match &*name {
        "code" | "codium" | "cursor" | "code-insiders" => command.args(["--goto", &with_line]),
        "subl" | "zed" | "hx" => command.arg(with_line),
        "notepad" => command.arg(file),
        _ => command.args(line.map(|line| format!("+{line}"))).arg(file),
    };
    command
}
