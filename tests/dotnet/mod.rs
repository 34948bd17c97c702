//! `testrig dotnet` on the real SDK.

mod cache;
mod collectors;
#[cfg(unix)]
mod debug;
mod example;
mod failures;
mod faults;
mod parity;
mod projects;
mod samples;
mod selection;
mod suite;
mod workspace;
mod zoo;

use crate::project::{Answer, Project};

const MSTEST: Kind = Kind {
    properties: "<OutputType>Exe</OutputType><EnableMSTestRunner>true</EnableMSTestRunner>",
    packages: &[("MSTest.TestAdapter", "4.5.3"), ("MSTest.TestFramework", "4.5.3")],
};
const MSTEST_ON_VSTEST: Kind = Kind {
    properties: "",
    packages: &[
        ("Microsoft.NET.Test.Sdk", "18.12.0"),
        ("MSTest.TestAdapter", "4.5.3"),
        ("MSTest.TestFramework", "4.5.3"),
    ],
};
const XUNIT: Kind = Kind {
    properties: "<OutputType>Exe</OutputType><UseMicrosoftTestingPlatformRunner>true</UseMicrosoftTestingPlatformRunner>",
    packages: &[("xunit.v3", "4.0.3")],
};
const LIBRARY: Kind = Kind { properties: "", packages: &[] };

struct Kind {
    properties: &'static str,
    packages: &'static [(&'static str, &'static str)],
}

impl Kind {
    /// A project file, with `more` at its end.
    fn with(&self, more: &str) -> String {
        let packages = self.packages.iter().map(|(name, version)| {
            format!(r#"<PackageReference Include="{name}" Version="{version}" />"#)
        });
        format!(
            r#"<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net10.0</TargetFramework><ImplicitUsings>enable</ImplicitUsings>{}</PropertyGroup><ItemGroup>{}</ItemGroup>{more}</Project>"#,
            self.properties,
            packages.collect::<String>()
        )
    }
}

fn refers_to(name: &str) -> String {
    format!(r#"<ItemGroup><ProjectReference Include="../{name}/{name}.csproj" /></ItemGroup>"#)
}

fn solution(names: &[&str]) -> String {
    let projects = names.iter().map(|name| format!(r#"<Project Path="{name}/{name}.csproj" />"#));
    format!("<Solution>{}</Solution>", projects.collect::<String>())
}

/// An MSTest class named `N.C`, whose members start on line 2.
fn mstest(members: &str) -> String {
    format!(
        "using Microsoft.VisualStudio.TestTools.UnitTesting; namespace N; [TestClass] public class C {{\n{members}\n}}"
    )
}

fn project(files: &[(&str, &str)]) -> Project {
    let mut project = Project::new(files);
    project.variables.push(("XDG_CACHE_HOME", project.outside().join("cache").into()));
    // In CI each build would start its servers anew, which takes several times as long.
    project.variables.push(("CI", "".into()));
    project
}

impl Project {
    /// `testrig dotnet COMMAND --format json`
    fn dotnet(&self, command: &str, arguments: &[&str]) -> Answer {
        self.testrig(&[&["dotnet", command, "--format", "json"], arguments].concat())
    }
}

impl Answer {
    /// Each entry as its id, case and outcome.
    fn rows(&self) -> Vec<String> {
        let document = self.json();
        let rows = document["tests"].as_array().unwrap().iter().map(|test| {
            let [id, case, outcome] =
                ["id", "case", "outcome"].map(|key| test[key].as_str().unwrap_or_default());
            format!("{id}{case} {outcome}").trim_end().to_owned()
        });
        let mut rows: Vec<String> = rows.collect();
        rows.sort();
        rows
    }
}

#[test]
fn a_missing_sdk_is_named() {
    let project = project(&[("T.csproj", &MSTEST.with(""))]);
    let mut command = project.command(&["dotnet", "run"]);
    let answer = Answer::of(command.env("PATH", "").env_remove("DOTNET_ROOT").spawn().unwrap());
    answer.exits(3).says("the .NET SDK is missing").says("install the .NET SDK");
}
