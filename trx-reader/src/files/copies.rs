//! Finds files that are the same report.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};
use std::path::Path;

use super::find::Found;
use crate::trx::framework_in;

/// The files in groups of equal content, in the order of their paths. A group's first is to be read.
pub(super) fn group(mut files: Vec<Found>) -> Vec<Vec<Found>> {
    files.sort_by(|one, other| one.path.cmp(&other.path));
    let size = |it: &Found| {
        it.path.metadata().ok().filter(|it| it.is_file() && it.len() > 0).map(|it| it.len())
    };
    let sizes: Vec<Option<u64>> = files.iter().map(size).collect();
    let mut with_size = HashMap::new();
    sizes.iter().for_each(|size| *with_size.entry(*size).or_insert(0) += 1);

    let (mut groups, mut positions) = (Vec::<Vec<Found>>::new(), HashMap::new());
    for (file, size) in files.into_iter().zip(sizes) {
        // Only files of one size need to be read twice. A pipe cannot be.
        let content = size.filter(|_| with_size[&size] > 1).and_then(|_| hash(&file.path).ok());
        // Without timings, the reports of two target frameworks can be equal to the byte.
        let name = file.path.to_string_lossy();
        let key = (
            size,
            content,
            if content.is_some() { framework_in(&name).unwrap_or_default() } else { &name }
                .to_owned(),
        );
        let at = *positions.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(file);
    }
    groups
        .iter_mut()
        .for_each(|group| group.sort_by_key(|file| (file.origin, file.path.components().count())));
    groups
}

/// Says that a copy was left out, unless it is the one that VSTest always makes under `In/`.
pub(super) fn warning(group: &[Found]) -> Option<String> {
    let (first, others) = group.split_first()?;
    let is_news = |it: &&Found| {
        it.path.iter().all(|part| part != "In")
            && it.path.canonicalize().ok() != first.path.canonicalize().ok()
    };
    let copy = others.iter().find(is_news)?;
    Some(format!(
        "{} is a copy of {}, so they count once",
        copy.path.display(),
        first.path.display()
    ))
}

fn hash(path: &Path) -> io::Result<u64> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, DefaultHasher::new(), Vec::new());
    while file.by_ref().take(1 << 16).read_to_end(&mut buffer)? > 0 {
        hasher.write(&buffer);
        buffer.clear();
    }
    Ok(hasher.finish())
}
