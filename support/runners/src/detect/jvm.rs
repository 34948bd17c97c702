//! Maven and Gradle, each of which runs the tests of all of its modules.

use std::path::{Path, PathBuf};

use testrig_files::{self as files, Language, read_text};

use super::{Candidate, Ecosystem, Evidence, Site};

const GRADLE_SETTINGS: &[&str] = &["settings.gradle", "settings.gradle.kts"];
const GRADLE_FILES: &[&str] =
    &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

pub(super) struct Maven;
pub(super) struct Gradle;

impl Ecosystem for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn is_manifest(&self, name: &str) -> bool {
        name == "pom.xml"
    }

    fn candidate(&self, site: Site<'_>) -> Option<Candidate> {
        Some(Candidate::new(test_command(site, "mvnw", "mvn"), site.marker(&["pom.xml"])?))
    }

    fn members(&self, folder: &Path) -> Vec<PathBuf> {
        let text = read_text(&folder.join("pom.xml")).unwrap_or_default();
        // A module that is commented out, or is in a profile, is not built.
        let text = without_parts(&without_parts(&text, "<!--", "-->"), "<profiles>", "</profiles>");
        let names = text.split("<module>").skip(1).filter_map(|rest| rest.split_once("</module>"));
        names
            .map(|(name, _)| files::tidy(&folder.join(name.trim().trim_end_matches("pom.xml"))))
            .collect()
    }

    fn runs_members(&self) -> bool {
        true
    }

    fn evidence(&self, _: &Path, files: &mut dyn Iterator<Item = &str>) -> Evidence {
        evidence(files)
    }

    fn runners(&self) -> &'static [&'static str] {
        &["maven"]
    }

    fn programs(&self) -> &'static [&'static str] {
        &[]
    }

    fn without(&self, command: &str, folder: &Path, others: &[PathBuf]) -> Option<String> {
        let modules: Vec<String> =
            others.iter().map(|module| format!("!{}", files::shown(module, folder))).collect();
        Some(format!("{command} -pl {}", shell_words::quote(&modules.join(","))))
    }
}

impl Ecosystem for Gradle {
    fn name(&self) -> &'static str {
        "gradle"
    }

    fn is_manifest(&self, name: &str) -> bool {
        GRADLE_FILES.contains(&name)
    }

    fn candidate(&self, site: Site<'_>) -> Option<Candidate> {
        Some(Candidate::new(test_command(site, "gradlew", "gradle"), site.marker(GRADLE_FILES)?))
    }

    /// Settings are a program, so they cannot be read for a list. Gradle takes a folder without
    /// settings of its own for a part of the build above it.
    fn absorbs(&self, outer: &Path, inner: &Path) -> bool {
        let has_settings =
            |folder: &Path| GRADLE_SETTINGS.iter().any(|name| folder.join(name).is_file());
        has_settings(outer) && (!has_settings(inner) || inner.ends_with("buildSrc"))
    }

    fn evidence(&self, _: &Path, files: &mut dyn Iterator<Item = &str>) -> Evidence {
        evidence(files)
    }

    fn runners(&self) -> &'static [&'static str] {
        &["gradle"]
    }

    fn programs(&self) -> &'static [&'static str] {
        &[]
    }
}

/// By the project's own start script for the build tool, or else by the installed tool.
fn test_command(site: Site<'_>, wrapper: &str, installed: &str) -> String {
    let has_wrapper =
        |folder: &&Path| which::which_in(format!("./{wrapper}"), None::<&str>, folder).is_ok();
    match site.upwards().find(has_wrapper) {
        Some(folder) if folder == site.folder => format!("./{wrapper} test"),
        Some(folder) => format!("{} test", site.word_for(folder, wrapper)),
        None => format!("{installed} test"),
    }
}

/// Settings can put tests anywhere, but hardly where no part of the path speaks of them.
fn evidence(files: &mut dyn Iterator<Item = &str>) -> Evidence {
    for path in files {
        let is_jvm = matches!(
            Language::of(path),
            Some(Language::Java | Language::Kotlin | Language::Other("Groovy" | "Scala"))
        );
        if is_jvm && ["test", "Test", "Spec"].iter().any(|word| path.contains(word)) {
            return Evidence::Possible;
        }
    }
    Evidence::NoTests
}

fn without_parts(text: &str, start: &str, end: &str) -> String {
    let mut parts = text.split(start);
    let first = parts.next().unwrap_or_default();
    let after_ends = parts.map(|part| part.split_once(end).map_or("", |(_, after)| after));
    std::iter::once(first).chain(after_ends).collect()
}
