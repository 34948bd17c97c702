//! `testrig dotnet` beside `dotnet test`, on solutions that a generator writes.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

use crate::measure::{TESTRIG, command, generator, median, seconds, verdict};

const WARM_UP_ROUNDS: usize = 2;
const ROUNDS: usize = 7;
const FIRST_RUNS: usize = 3;
const RUN: &[&str] = &[TESTRIG, "dotnet", "run"];
const PEER: &[&str] = &["dotnet", "test"];

const OWN_TARGET: &str = r#"<Project>
  <PropertyGroup Condition="'$(MSBuildProjectName)' == 'Part0'">
    <GeneratePackageOnBuild>true</GeneratePackageOnBuild>
  </PropertyGroup>
  <Target Name="Announce" BeforeTargets="Build"><Message Text="$(MSBuildProjectName)" /></Target>
</Project>"#;

pub(crate) fn solution(projects: usize, tests: usize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let sizes = [format!("--projects={projects}"), format!("--tests={tests}")];
    let status = generator("big_solution.py").arg(folder.path()).args(sizes).status().unwrap();
    assert!(status.success());
    folder
}

/// One copy of a solution for `dotnet test` and one for testrig, so that neither builds for the other.
struct Copies([TempDir; 2]);

impl Copies {
    fn of(projects: usize, prepare: impl Fn(&Path)) -> Self {
        let copies = [solution(projects, 200), solution(projects, 200)];
        for copy in &copies {
            prepare(copy.path());
        }
        Self(copies)
    }

    /// Times both commands, each after `change` to its copy.
    fn time(
        &self,
        commands: [&[&str]; 2],
        change: impl Fn(&Path, usize, &mut Command),
    ) -> [f64; 2] {
        in_turns(|side, round| {
            let folder = self.0[side].path();
            let mut command = in_folder(commands[side], folder);
            change(folder, round, &mut command);
            passing(command)
        })
    }
}

pub(crate) fn in_folder(words: &[&str], folder: &Path) -> Command {
    let mut command = command(words);
    // In CI testrig would leave no server for the next round.
    command.current_dir(folder).env_remove("CI");
    command
}

/// The seconds of a run that must pass.
pub(crate) fn passing(mut command: Command) -> f64 {
    let started = Instant::now();
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    started.elapsed().as_secs_f64()
}

/// The medians of `dotnet test`, which is side 0, and of testrig. They take turns, so noise falls
/// on both.
pub(crate) fn in_turns(mut time: impl FnMut(usize, usize) -> f64) -> [f64; 2] {
    let mut samples = [Vec::new(), Vec::new()];
    for round in 1..=WARM_UP_ROUNDS + ROUNDS {
        for (side, samples) in samples.iter_mut().enumerate() {
            let seconds = time(side, round);
            if round > WARM_UP_ROUNDS {
                samples.push(seconds);
            }
        }
    }
    samples.map(median)
}

/// Changes one line of a library's code, and none of its results.
fn edit(folder: &Path, round: usize) {
    let body = format!("Core.Sums.Add(n + {round}, n - {round})");
    if folder.join("Part0/Part0.fsproj").exists() {
        let text = format!("module Part0.Work\nlet Twice (n: int) = {body}\n");
        fs::write(folder.join("Part0/Work.fs"), text).unwrap();
    } else {
        let class =
            format!("public static class Work {{ public static int Twice(int n) => {body}; }}");
        fs::write(folder.join("Part0/Work.cs"), format!("namespace Part0;\n{class}\n")).unwrap();
    }
}

fn turn_library_to_fsharp(folder: &Path) {
    let replace = |file: &str, old: &str, new: &str| {
        let text = fs::read_to_string(folder.join(file)).unwrap();
        fs::write(folder.join(file), text.replace(old, new)).unwrap();
    };
    replace("Big.slnx", "Part0.csproj", "Part0.fsproj");
    replace("Part0.Tests/Part0.Tests.csproj", "Part0.csproj", "Part0.fsproj");
    replace("Part0/Part0.csproj", "<ItemGroup>", r#"<ItemGroup><Compile Include="Work.fs" />"#);
    fs::rename(folder.join("Part0/Part0.csproj"), folder.join("Part0/Part0.fsproj")).unwrap();
    fs::remove_file(folder.join("Part0/Work.cs")).unwrap();
}

fn add_target_and_repository(folder: &Path) {
    fs::write(folder.join("Directory.Build.props"), OWN_TARGET).unwrap();
    fs::write(folder.join(".gitignore"), "bin\nobj\nTestResults\n").unwrap();
    passing(in_folder(&["git", "init"], folder));
}

fn commit(folder: &Path) {
    passing(in_folder(&["git", "add", "."], folder));
    let author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"];
    passing(in_folder(&[&["git"], &author[..], &["commit", "-m", "edit"]].concat(), folder));
}

fn row(job: &str, [peer, own]: [f64; 2], target: f64) {
    let ratio = peer / own;
    let verdict = verdict(ratio >= target);
    println!("| {job} | {peer:.2} s | {own:.3} s | {ratio:.1}× | {target}×: {verdict} |");
}

pub(crate) fn edit_to_result() {
    println!("| Job | `dotnet test` | testrig | Faster | Target |\n|---|---|---|---|---|");
    let both = [PEER, RUN];
    let unchanged = |_: &Path, _: usize, _: &mut Command| ();
    let edited = |folder: &Path, round: usize, _: &mut Command| edit(folder, round);

    let copies = Copies::of(1, |_| ());
    row("1 test project, nothing changed", copies.time(both, unchanged), 4.0);
    row("1 test project, one line edited", copies.time(both, edited), 3.3);

    let times = Copies::of(1, add_target_and_repository).time(both, |folder, round, command| {
        edit(folder, round);
        commit(folder);
        command.env("ROUND", round.to_string());
    });
    row("The same, with a target, a package, a commit and a changed variable", times, 3.0);
    let times = Copies::of(1, turn_library_to_fsharp).time(both, edited);
    row("The same edit in an F# library", times, 2.0);

    let copies = Copies::of(9, |_| ());
    row("9 test projects, nothing changed", copies.time(both, unchanged), 3.0);
    let listing: [&[&str]; 2] = [&["dotnet", "test", "--list-tests"], &[TESTRIG, "dotnet", "list"]];
    row("Listing 9 test projects", copies.time(listing, unchanged), 200.0);
    row("9 test projects, one edited, `--watch`", watched(&copies), 10.0);

    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..FIRST_RUNS {
        for (words, samples) in both.iter().zip(&mut samples) {
            samples.push(passing(in_folder(words, solution(9, 200).path())));
        }
    }
    row("First run of 9 test projects", samples.map(median), 1.0);
}

/// testrig's time is from the save to the end of the run that it starts.
fn watched(Copies([theirs, ours]): &Copies) -> [f64; 2] {
    let mut watch = in_folder(RUN, ours.path());
    watch.args(["--watch", "--format", "ndjson"]).stderr(Stdio::null()).stdout(Stdio::piped());
    let mut watch = watch.spawn().unwrap();
    let lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut ends = lines.filter(|line| line.contains(r#""event":"run_finished""#));
    ends.next();
    let times = in_turns(|side, round| {
        if side == 0 {
            edit(theirs.path(), round);
            return passing(in_folder(PEER, theirs.path()));
        }
        let saved = Instant::now();
        edit(ours.path(), round);
        let end = ends.next().unwrap();
        assert!(end.contains(r#""success":true"#) && end.contains(r#""passed":200"#), "{end}");
        saved.elapsed().as_secs_f64()
    });
    watch.kill().and_then(|()| watch.wait()).unwrap();
    times
}

/// testrig's own peak memory in MB, its children left out, and the summary that it printed.
fn own_megabytes(command: &mut Command) -> (f64, Value) {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let status = format!("/proc/{}/status", child.id());
    let out = child.stdout.take().unwrap();
    let reader =
        thread::spawn(|| serde_json::from_reader::<_, Value>(BufReader::new(out)).unwrap());
    let mut kibibytes = 0.0;
    while child.try_wait().unwrap().is_none() {
        let text = fs::read_to_string(&status).unwrap_or_default();
        let peak =
            text.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        kibibytes = peak.map_or(kibibytes, |number| number.parse().unwrap());
        thread::sleep(Duration::from_millis(2));
    }
    (kibibytes * 1024.0 / 1e6, reader.join().unwrap()["summary"].take())
}

pub(crate) fn large_modules() {
    let folder = solution(3, 20_000);
    let trx =
        r#"<PackageReference Include="Microsoft.Testing.Extensions.TrxReport" Version="2.5.3" />"#;
    let props = format!("<Project><ItemGroup>{trx}</ItemGroup></Project>");
    println!("| 20,000 tests | Job | Tests | Time | Memory | Target |\n|---|---|---|---|---|---|");
    for (part, framework) in ["xUnit", "MSTest", "NUnit"].into_iter().enumerate() {
        let project = folder.path().join(format!("Part{part}.Tests"));
        fs::write(project.join("Directory.Build.props"), &props).unwrap();
        seconds(command(&[TESTRIG, "dotnet", "explain"]).current_dir(&project));
        for job in ["list", "run", "run --partition 1/2", "run --partition 1/2 --route cli"] {
            let started = Instant::now();
            let mut testrig = command(&[TESTRIG, "dotnet"]);
            testrig.args(job.split(' ')).args(["--format", "json"]).current_dir(&project);
            let (memory, summary) = own_megabytes(&mut testrig);
            assert!(job == "list" || summary["passed"] == summary["total"], "{summary}");
            println!(
                "| {framework} | `{job}` | {} | {:.1} s | {memory:.0} MB | 100 MB: {} |",
                summary["total"],
                started.elapsed().as_secs_f64(),
                verdict(memory < 100.0)
            );
        }
    }
}
