//! Owns the terminal, and gives it back however the explorer ends.

use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::crossterm::{cursor, execute, terminal};
use testrig_model::{Cancel, CancelReason};

use crate::Source;
use crate::app::{Action, App};
use crate::view::View;
use crate::work::{self, News};

/// How long news is taken in, or a key is waited for, before the screen is drawn.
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
    let cooked = terminal::disable_raw_mode();
    execute!(io::stdout(), terminal::LeaveAlternateScreen, cursor::Show).and(cooked)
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
        let (mut app, mut view, (sender, news)) =
            (App::new(sources), View::default(), mpsc::channel());
        let mut job = self.work.child();
        let mut watchers = None::<Cancel>;
        let mut is_dirty = true;
        while cancel.reason().is_none() {
            if let Some(next) = app.next_job() {
                (job, is_dirty) = (self.work.child(), true);
                next.start(scope, &sources[next.source], &job, &sender);
            }
            watchers
                .take_if(|_| !app.is_watching)
                .inspect(|it| it.cancel(CancelReason::Superseded));
            if app.is_watching && watchers.is_none() {
                work::watch(scope, sources, watchers.insert(self.work.child()), &sender);
            }
            let began = Instant::now();
            while let Some(item) = (began.elapsed() < FRAME).then(|| news.try_recv().ok()).flatten()
            {
                is_dirty = true;
                match item {
                    News::Event(event) => app.hear(event),
                    News::Ended => app.end_job(),
                    News::Saved(source, files) => {
                        if app.saved(source, files) {
                            job.cancel(CancelReason::Superseded);
                        }
                    }
                    News::CannotWatch(cause) => (app.status, app.is_watching) = (cause, false),
                }
            }
            if std::mem::take(&mut is_dirty) {
                self.terminal.draw(|frame| view.draw(&mut app, frame))?;
            }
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
                let lent = match action {
                    None => continue,
                    Some(Action::Quit) => return Ok(()),
                    Some(Action::Stop) => {
                        job.cancel(CancelReason::Superseded);
                        continue;
                    }
                    Some(Action::Edit(file, line)) => self.lend(editor(&file, line), false)?,
                    Some(Action::Debug(source, ids)) => match &sources[source].debugger {
                        Some(command) => self.lend(command(&ids), true)?,
                        None => continue,
                    },
                };
                app.status = lent.err().unwrap_or(app.status);
            }
        }
        Ok(())
    }

    /// Lets a command have the terminal. The inner error says why it could not start.
    fn lend(&mut self, mut command: Command, pauses: bool) -> io::Result<Result<(), String>> {
        leave()?;
        let ran = command
            .status()
            .map(drop)
            .map_err(|error| format!("cannot start {}: {error}", command.get_program().display()));
        terminal::enable_raw_mode()?;
        if pauses && ran.is_ok() {
            write!(io::stdout(), "Press a key to go back.\r\n")
                .and_then(|()| io::stdout().flush())?;
            while self.work.reason().is_none()
                && !(has_input(FRAME)? && matches!(event::read()?, Event::Key(_)))
            {}
        }
        execute!(io::stdout(), terminal::EnterAlternateScreen)?;
        self.terminal.clear().map(|()| ran)
    }
}

fn editor(file: &Path, line: Option<u32>) -> Command {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|it| !it.trim().is_empty());
    let named = named.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    let words = shell_words::split(&named)
        .ok()
        .filter(|it| !it.is_empty() && !Path::new(&named).is_file())
        .unwrap_or(vec![named]);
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
