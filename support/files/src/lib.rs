//! Reads, names and lists a project's files, the same way in every testrig crate.
//!
//! ```
//! use std::path::Path;
//!
//! for path in testrig_files::list(Path::new("src")) {
//!     let text = testrig_files::read_text(&Path::new("src").join(&path))?;
//!     println!("{}: {} lines", testrig_files::file_name(&path), text.lines().count());
//! }
//! # Ok::<(), std::io::Error>(())
//! ```

mod file_tree;
mod folders;
mod git_tree;
mod globs;
mod hash;
mod language;
mod listing;
mod paths;
pub mod places;
mod stamp;
mod text;
mod walk;

pub use file_tree::{Content, DiskTree, FileTree};
pub use folders::{cache_folder, folder_name_for, git_folder, user_folder};
pub use git_tree::{GitTree, git_command, git_output};
pub use globs::matching_folders;
pub use hash::sha256;
pub use language::{Language, is_written_by_hand};
pub use listing::Listing;
pub use paths::{
    ancestors, canonical, ends_in, extension, file_name, folder, join, relative, shown, slashed,
    stem, tidy, within,
};
pub use stamp::{Stamp, last_change};
pub use text::{decode, read_text};
pub use walk::{Tree, is_generated, list, list_stamped};
