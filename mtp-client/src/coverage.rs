//! Turns on the coverage collector that a module has, and reads what it wrote.
//!
//! Every collector is asked for Cobertura, in the launch's own results folder. [`collect`] emits each
//! file of that report as an event, and removes the report. Merging is left to the caller's `Run`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use testrig_files::shown;
use testrig_model::{Event, FileCoverage, Problem, ProblemKind};
use trx_reader::files::Reports;

use crate::documents::Element;
use crate::events::Events;
use crate::module::packages::PLATFORM;
use crate::module::settings::{COLLECTORS, RunSettings};
use crate::module::{Module, Platform, StartInfo};
use crate::results::ResultsFolder;
use crate::solution::{folder_of, has_extension, resolve};

const MICROSOFT: &str = "Microsoft.Testing.Extensions.CodeCoverage";
const XPLAT: &str = "XPlat Code Coverage";
const XPLAT_ASSEMBLY: &str = "coverlet.collector.dll";

/// Whether each branch was taken, by file and line.
type Branches = HashMap<String, HashMap<u32, Vec<bool>>>;

#[derive(Debug)]
pub(crate) enum Collector {
    Microsoft,
    Coverlet,
    /// `coverlet.collector`, in this folder.
    OnVsTest(PathBuf),
}

impl Collector {
    /// The module's collector, or else the package to add.
    pub(crate) fn of(module: &Module) -> Result<Self, &'static str> {
        if module.platform == Some(Platform::VsTest) {
            // The package adds its own folder to this property.
            let project = &module.description;
            let named = project.list("VSTestTestAdapterPath");
            let named = named.map(|folder| resolve(project.folder(), folder));
            let mut folders = named.chain([folder_of(module.path()).to_owned()]);
            let found = folders.find(|folder| folder.join(XPLAT_ASSEMBLY).exists());
            return found.map(Self::OnVsTest).ok_or("coverlet.collector");
        }
        match module.packages() {
            packages if packages.has(MICROSOFT) => Ok(Self::Microsoft),
            packages if packages.has("coverlet.MTP") => Ok(Self::Coverlet),
            packages if packages.is_before(PLATFORM, 2, 0) => Err(MICROSOFT),
            _ => Err("coverlet.MTP or Microsoft.Testing.Extensions.CodeCoverage"),
        }
    }

    /// Makes it write Cobertura to the launch's results folder.
    pub(crate) fn turn_on(&self, start: &mut StartInfo) {
        let [switch, format, output] = match self {
            Self::Microsoft => ["--coverage", "--coverage-output-format", "--coverage-output"],
            Self::Coverlet => ["--coverlet", "--coverlet-output-format", "--coverlet-output"],
            Self::OnVsTest(folder) => {
                return add_collector(start.settings.get_or_insert_default(), folder);
            }
        };
        // The project may give these too, and the platform refuses an option that comes twice.
        for option in [switch, format, output] {
            while start.arguments.take(option).is_some() {}
        }
        start.arguments.add([switch, format, "cobertura"]);
        if matches!(self, Self::Coverlet) {
            start.arguments.add([format, "lcov"]);
        }
    }
}

/// Turns on `coverlet.collector`, which lies in `folder`, as `dotnet test --collect` would.
fn add_collector(settings: &mut RunSettings, folder: &Path) {
    settings.add_adapter_folder(folder);
    let is_coverlet = |collector: &Element| {
        collector.attribute("friendlyName").is_some_and(|name| name.eq_ignore_ascii_case(XPLAT))
    };

    // The user's own entry may hold filters, so its content stays.
    let collectors = settings.children(COLLECTORS);
    let mut collector =
        Element::new("DataCollector", &[("friendlyName", XPLAT), ("enabled", "true")]);
    for own in collectors.extract_if(.., |own| is_coverlet(own)) {
        collector.children.extend(own.children);
    }
    collector.at("Configuration.Format").text = "cobertura,lcov".into();
    collectors.push(collector);

    // This part saves the hits before VSTest ends the test host.
    let class = "Coverlet.Collector.DataCollection.CoverletInProcDataCollector, coverlet.collector";
    let file = folder.join(XPLAT_ASSEMBLY);
    let attributes = [
        ("friendlyName", XPLAT),
        ("assemblyQualifiedName", class),
        ("codebase", &file.to_string_lossy()),
    ];
    let collectors = settings.children("InProcDataCollectionRunSettings.InProcDataCollectors");
    collectors.retain(|own| !is_coverlet(own));
    collectors.push(Element::new("InProcDataCollector", &attributes));
}

/// Reports the coverage in `results`, at whatever depth the collector wrote it, and removes its files.
pub(crate) fn collect(results: &ResultsFolder, module: &str, base: &Path, events: &Events) {
    let is_cobertura = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.contains("cobertura") && name.ends_with(".xml")
    };
    let is_lcov = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.contains("coverage") && has_extension(file, &["info"])
    };
    let reports: Vec<_> = results.files().filter(is_cobertura).collect();
    let lcov: Vec<_> = results.files().filter(is_lcov).collect();
    if reports.is_empty() {
        let message = format!("the collector of {module} wrote no coverage");
        let hint = "check that its version matches the test platform's";
        return events.emit(Problem::new(ProblemKind::Unreadable, message).with_hint(hint));
    }
    let mut branches = Branches::new();
    if let Some(file) = lcov.first() {
        match branches_in(file, base) {
            Ok(found) => branches = found,
            Err(error) => {
                events.warn(format!("the branches of {module} are only counted: {error}"))
            }
        }
    }

    let mut pass_on = |event| match event {
        // A project that uses no other has nothing to cover, which the merged total shows.
        Event::Warning { .. } => {}
        event => events.emit(event),
    };
    // A TRX logger keeps a copy of each attachment, which must not be counted again.
    let originals = reports.iter().filter(|file| !is_loggers_copy(file, &results.path));
    for mut file in Reports::find(originals).read_coverage(base, &mut pass_on) {
        add_branches(&mut file, &branches);
        events.emit(Event::FileCovered(file));
    }
    for file in reports.iter().chain(&lcov) {
        if let Err(error) = fs::remove_file(file) {
            events.warn(format!("cannot remove {}: {error}", file.display()));
        }
    }
}

/// Says of each branch whether it was taken, on the lines where both reports count as many.
fn add_branches(file: &mut FileCoverage, branches: &Branches) {
    let Some(by_line) = branches.get(&file.path) else { return };
    for line in &mut file.lines {
        let taken = by_line.get(&line.number).into_iter().flatten().copied();
        let exact = line.with_each_branch(taken);
        if exact.branches_valid == line.branches_valid {
            *line = exact;
        }
    }
}

fn is_loggers_copy(file: &Path, results: &Path) -> bool {
    file.strip_prefix(results).is_ok_and(|within| within.iter().any(|folder| folder == "In"))
}

/// Cobertura gives only counts of branches, which cannot be added up across modules and shards, so
/// coverlet is asked for LCOV too.
fn branches_in(lcov: &Path, base: &Path) -> io::Result<Branches> {
    let mut all = Branches::new();
    let mut path = String::new();
    for record in BufReader::new(File::open(lcov)?).lines() {
        let record = record?;
        if let Some(file) = record.strip_prefix("SF:") {
            path = shown(file.as_ref(), base);
        } else if let Some(fields) = record.strip_prefix("BRDA:")
            && let Some((line, rest)) = fields.split_once(',')
            && let Ok(line) = line.parse()
        {
            let is_taken = !rest.ends_with(",0") && !rest.ends_with(",-");
            all.entry(path.clone()).or_default().entry(line).or_default().push(is_taken);
        }
    }
    Ok(all)
}
