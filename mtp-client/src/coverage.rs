//! Turns on the collector that a module has, and reads what it wrote.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use testrig_model::{Event, Problem, ProblemKind};
use trx_reader::files::Reports;
use walkdir::WalkDir;

use crate::documents::Element;
use crate::events::Events;
use crate::module::{Module, Platform, Start};
use crate::names::shown;
use crate::solution::{folder_of, has_extension};

const MICROSOFT: &str = "Microsoft.Testing.Extensions.CodeCoverage";
const XPLAT: &str = "XPlat Code Coverage";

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
            let imports = module.description.package_imports();
            let own = imports.iter().find(|it| it.ends_with("coverlet.collector.targets"));
            let own = own.map_or(folder_of(module.path()), |it| folder_of(it));
            let is_there = own.join("coverlet.collector.dll").exists();
            return is_there.then(|| Self::OnVsTest(own.into())).ok_or("coverlet.collector");
        }
        match module.packages() {
            packages if packages.has(MICROSOFT) => Ok(Self::Microsoft),
            packages if packages.has("coverlet.MTP") => Ok(Self::Coverlet),
            packages if packages.is_before(crate::module::packages::PLATFORM, 2, 0) => {
                Err(MICROSOFT)
            }
            _ => Err("coverlet.MTP or Microsoft.Testing.Extensions.CodeCoverage"),
        }
    }

    /// Makes it write Cobertura to the launch's results folder.
    pub(crate) fn turn_on(&self, start: &mut Start) {
        let options = match self {
            Self::Microsoft => ["--coverage", "--coverage-output-format", "--coverage-output"],
            Self::Coverlet => ["--coverlet", "--coverlet-output-format", "--coverlet-output"],
            Self::OnVsTest(folder) => {
                return start.settings.iter_mut().for_each(|it| add_collector(it, folder));
            }
        };
        options.iter().for_each(|option| while start.take(option).is_some() {});
        start.add([options[0], options[1], "cobertura"]);
        if matches!(self, Self::Coverlet) {
            start.add([options[1], "lcov"]);
        }
    }
}

fn add_collector(settings: &mut Element, folder: &Path) {
    let paths = &mut settings.at("RunConfiguration.TestAdaptersPaths").text;
    *paths = format!("{};{paths}", folder.display()).trim_end_matches(';').into();
    let is_ours = |it: &Element| {
        it.attribute("friendlyName").is_some_and(|name| name.eq_ignore_ascii_case(XPLAT))
    };

    // The user's own entry may hold filters, so it stays.
    let collectors = &mut settings.at("DataCollectionRunSettings.DataCollectors").children;
    let mut collector =
        Element::new("DataCollector", &[("friendlyName", XPLAT), ("enabled", "true")]);
    collector.children =
        collectors.extract_if(.., |it| is_ours(it)).flat_map(|it| it.children).collect();
    collector.at("Configuration.Format").text = "cobertura,lcov".into();
    collectors.push(collector);

    // This part saves the hits before VSTest ends the test host.
    let class = "Coverlet.Collector.DataCollection.CoverletInProcDataCollector, coverlet.collector";
    let file = folder.join("coverlet.collector.dll");
    let attributes = [
        ("friendlyName", XPLAT),
        ("assemblyQualifiedName", class),
        ("codebase", &file.to_string_lossy()),
    ];
    let collectors =
        &mut settings.at("InProcDataCollectionRunSettings.InProcDataCollectors").children;
    collectors.retain(|it| !is_ours(it));
    collectors.push(Element::new("InProcDataCollector", &attributes));
}

/// Reports the coverage in `results`, at whatever depth the collector wrote it.
pub(crate) fn collect(results: &Path, module: &str, base: &Path, events: &Events) {
    let files =
        WalkDir::new(results).into_iter().filter_map(Result::ok).map(walkdir::DirEntry::into_path);
    let is_report = |name: &str| name.contains("cobertura") && name.ends_with(".xml");
    let (reports, others): (Vec<_>, Vec<_>) =
        files.partition(|it| it.file_name().is_some_and(|it| is_report(&it.to_string_lossy())));
    if reports.is_empty() {
        let problem = Problem::new(
            ProblemKind::Unreadable,
            format!("the collector of {module} wrote no coverage"),
        );
        return events
            .emit(problem.with_hint("check that its version matches the test platform's"));
    }
    let mut pass_on = |event| match event {
        // A project that uses no other has nothing to cover, which the merged total shows.
        Event::Warning { .. } => {}
        event => events.emit(event),
    };
    let lcov = others.iter().find(|it| has_extension(it, &["info"]));
    let branches = lcov.map(|file| branches_in(file, base)).unwrap_or_default();
    for mut file in Reports::find(reports).read_coverage(base, &mut pass_on) {
        let Some(branches) = branches.get(&file.path) else {
            events.emit(Event::FileCovered(file));
            continue;
        };
        for line in &mut file.lines {
            let each = branches.get(&line.number).into_iter().flatten().copied();
            let exact = line.with_each_branch(each);
            if exact.branches_valid == line.branches_valid {
                *line = exact;
            }
        }
        events.emit(Event::FileCovered(file));
    }
}

/// Whether each branch was taken, by file and line. Cobertura gives only counts, which cannot be
/// added up across modules and shards, so coverlet is asked for LCOV too.
fn branches_in(lcov: &Path, base: &Path) -> HashMap<String, HashMap<u32, Vec<bool>>> {
    let (mut all, mut path) = (HashMap::<_, HashMap<_, Vec<_>>>::new(), String::new());
    let records = File::open(lcov).into_iter().flat_map(|it| BufReader::new(it).lines());
    for record in records.map_while(Result::ok) {
        if let Some(file) = record.strip_prefix("SF:") {
            path = shown(file.as_ref(), base);
        } else if let Some((line, rest)) =
            record.strip_prefix("BRDA:").and_then(|it| it.split_once(','))
            && let Ok(line) = line.parse()
        {
            let is_taken = !rest.ends_with(",0") && !rest.ends_with(",-");
            all.entry(path.clone()).or_default().entry(line).or_default().push(is_taken);
        }
    }
    all
}
