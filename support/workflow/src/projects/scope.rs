//! Decides which manifests count.
//!
//! A manifest's place may leave it out. A workspace that counts brings its members back in, and
//! those may be workspaces in turn. Only `exclude` leaves a project out whoever names it.

use testrig_files as files;
use testrig_runners::detect::Evidence;

use super::manifests::{Kind, Manifests, sample_folder};
use super::settings::{Settings, test_folder_around};
use crate::suite::shown_folder;

/// Where a manifest stands.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    /// It runs by itself, if it has tests.
    Own,
    /// The command of the manifest at this index runs it.
    PartOf(usize),
    /// The command that the settings of this folder name runs it.
    UnderCommand(String),
    /// This glob of `exclude` leaves it out. The index is that of the workspace that would run it.
    Excluded(String, Option<usize>),
    /// Its place leaves it out, for this reason.
    Out(String),
}

/// The state of each manifest, by its index.
pub(super) fn decide(manifests: &mut Manifests<'_>, settings: &Settings) -> Vec<State> {
    let mut states: Vec<State> =
        (0..manifests.all.len()).map(|index| by_place(manifests, settings, index)).collect();
    // Outer workspaces come first, so that a project which two of them name goes to the larger.
    let mut pending: Vec<usize> =
        (0..states.len()).filter(|&index| states[index] == State::Own).collect();
    pending.sort_by_key(|&index| {
        std::cmp::Reverse(files::ancestors(&manifests.all[index].folder).count())
    });
    while let Some(workspace) = pending.pop() {
        let runs_members = match manifests.all[workspace].kind {
            Kind::Command(ecosystem) => ecosystem.runs_members(),
            Kind::Engine(_) => true,
        };
        let members = members_of(manifests, workspace);
        // Naming a folder that git ignores has brought its manifests to light.
        states.extend(
            (states.len()..manifests.all.len()).map(|index| by_place(manifests, settings, index)),
        );
        for member in members {
            // Workspaces may name each other, and one of them must still run.
            let is_circle = runner_of(&states, workspace) == member;
            match &mut states[member] {
                State::Excluded(_, holder) if runs_members => *holder = holder.or(Some(workspace)),
                State::Excluded(..) | State::PartOf(_) | State::UnderCommand(_) => {}
                _ if is_circle => {}
                state => {
                    if *state != State::Own {
                        pending.push(member);
                    }
                    *state = if runs_members { State::PartOf(workspace) } else { State::Own };
                }
            }
        }
    }
    for (index, state) in states.iter_mut().enumerate() {
        if *state == State::Own
            && manifests.is_absorbed(index)
            && !settings.named.contains(&manifests.all[index].folder)
            && let Some(whole) = manifests.whole_above(index)
        {
            *state = State::PartOf(whole);
        }
    }
    states
}

/// The manifest whose command runs the one at `index`, which may be that itself.
pub(super) fn runner_of(states: &[State], mut index: usize) -> usize {
    while let State::PartOf(workspace) = states[index] {
        index = workspace;
    }
    index
}

/// The state that a manifest has unless a workspace names it.
fn by_place(manifests: &Manifests<'_>, settings: &Settings, index: usize) -> State {
    let manifest = &manifests.all[index];
    let folder = manifest.folder.as_str();
    let below_named = settings.below_named(folder);
    // The file that a hint says to exclude is the command's marker, which may be another file.
    let of_marker = || {
        if !settings.has_exclusions() {
            return None;
        }
        let marker = manifests.candidate(index)?.marker;
        settings.exclusion_of(&files::join(folder, &marker))
    };
    if let Some(glob) = settings.exclusion_of(&manifest.path).or_else(of_marker) {
        State::Excluded(glob.to_owned(), None)
    } else if let Some(with_command) = settings.command_around(folder) {
        State::UnderCommand(with_command.to_owned())
    } else if let Some(samples) = sample_folder(below_named) {
        State::Out(format!("it is a sample, in `{samples}`"))
    } else if let Some(repository) = settings.repository_around(manifests, folder) {
        State::Out(format!("{repository} is a submodule, or another repository"))
    } else if let Some(owner) = tested_project_around(manifests, folder, below_named) {
        State::Out(format!("it is inside the test folder of {}", shown_folder(owner)))
    } else if manifest.is_loose && !below_named.is_empty() && is_stray(manifests, folder) {
        State::Out("it has Python tests and no manifest, inside another project".into())
    } else {
        State::Own
    }
}

/// The project in whose folder of tests `folder` lies, if that project has tests.
fn tested_project_around<'a>(
    manifests: &Manifests<'_>,
    folder: &'a str,
    below_named: &str,
) -> Option<&'a str> {
    let named_length = folder.len() - below_named.len();
    let tests = &folder[..named_length + test_folder_around(below_named)?.len()];
    let owner = files::ancestors(files::folder(tests))
        .find(|above| !manifests.in_folder(above).is_empty())?;
    let has_tests = |&index: &usize| {
        let has_command = matches!(manifests.all[index].kind, Kind::Engine(_))
            || manifests.candidate(index).is_some();
        has_command && manifests.evidence(index) != Evidence::NoTests
    };
    manifests.in_folder(owner).iter().any(has_tests).then_some(owner)
}

/// Whether loose tests lie somewhere within another project, and not at its top.
fn is_stray(manifests: &Manifests<'_>, folder: &str) -> bool {
    let has_manifest = |folder: &str| {
        manifests.in_folder(folder).iter().any(|&index| !manifests.all[index].is_loose)
    };
    !has_manifest(folder) && files::ancestors(folder).any(has_manifest)
}

/// The members that lie within the root.
fn members_of(manifests: &mut Manifests<'_>, workspace: usize) -> Vec<usize> {
    let kind = manifests.all[workspace].kind;
    let paths = match kind {
        Kind::Command(ecosystem) => ecosystem.members(&manifests.folder_path(workspace)),
        Kind::Engine(engine) => {
            engine.members(&manifests.root.join(&manifests.all[workspace].path))
        }
    };
    let mut members = Vec::new();
    for path in paths.iter().filter_map(|path| files::relative(manifests.root, path)) {
        members.extend(match kind {
            Kind::Command(_) => {
                manifests.note_named(&path);
                manifests.of_kind(&path, kind)
            }
            Kind::Engine(_) => {
                manifests.note_named(files::folder(&path));
                manifests.at_path(&path)
            }
        });
    }
    members
}
