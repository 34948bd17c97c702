//! Makes a suite's events speak from the root: each gets its `project`, and its paths start there.

use std::path::Path;

use testrig_files as files;
use testrig_model::{Event, Location};

/// Translates an event of a runner that ran in `folder`. Ids stay what they are in the project.
pub(crate) fn to_root(event: &mut Event, folder: &str) {
    if folder.is_empty() {
        return;
    }
    let project = Some(folder.to_owned());
    match event {
        Event::TestFinished(test) => {
            test.project = project;
            move_place(&mut test.location, folder);
            move_place(&mut test.declared_at, folder);
            for path in &mut test.attachments {
                move_path(path, folder);
            }
        }
        Event::TestListed(test) => {
            test.project = project;
            move_place(&mut test.location, folder);
        }
        Event::TestStarted { project: own, .. } | Event::TestFailing { project: own, .. } => {
            *own = project
        }
        Event::Problem(problem) => {
            problem.project = project;
            move_place(&mut problem.location, folder);
            if let Some(path) = &mut problem.test_file {
                move_path(path, folder);
            }
        }
        Event::FileCovered(file) => move_path(&mut file.path, folder),
        Event::RunStarted(info) => info.chosen_by = files::join(folder, &info.chosen_by),
        Event::Warning { message } | Event::Progress { message } => {
            *message = format!("{folder}: {message}")
        }
        _ => {}
    }
}

fn move_place(place: &mut Option<Location>, folder: &str) {
    if let Some(place) = place {
        move_path(&mut place.file, folder);
    }
}

/// Joining leaves an absolute path as it is.
fn move_path(path: &mut String, folder: &str) {
    *path = files::slashed(&files::tidy(&Path::new(folder).join(&path)));
}
