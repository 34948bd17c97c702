//! What is shown of a test that fails, crashes or hangs, and what it leaves behind.

use std::path::Path;

use super::samples::Samples;

#[test]
#[ignore = "needs the .NET SDK"]
fn a_marker_stays_beside_its_value_and_an_inner_exception_keeps_its_frames() {
    let answer = Samples::new().run("mtp/Xunit -e TURN=fail");
    answer
        .exits(1)
        .says("↓ (pos 2)\n  Expected: [1, 2, 3]\n  Actual:   [1, 2, 5]\n                   ↑");
    answer.says("----- Inner Stack Trace -----\n    at Shop.Caught()");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn several_failures_of_one_test_stay_apart() {
    let answer = Samples::new().run("mtp/NUnit -e TURN=fail --filter Adds");
    answer.exits(1).says("1)   Assert.That(1, Is.EqualTo(2))\n    Expected: 2\n    But was:  1");
    answer.says("But was:  \"abc\"\n    -------------^");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_stack_overflow_is_named_with_its_method_and_its_test() {
    let samples = Samples::new();
    for sample in ["mtp/Xunit", "vstest/MSTest"] {
        let answer = samples.run(&format!("{sample} -e TURN=overflow --format json"));
        let [failed] = &answer.exits(1).tests("failed")[..] else { panic!("{answer:?}") };
        assert_eq!(failed["name"], "Turns");
        assert!(failed["message"].to_string().contains("stack overflow in Shop.Descend(Int32)"));
        assert_eq!(answer.rows().len(), 5, "the tests that were not reached are named too");
    }
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_test_that_hangs_fails_alone_and_shows_where() {
    let samples = Samples::new();
    for sample in ["mtp/NUnit", "vstest/MSTest"] {
        let answer = samples.run(&format!("{sample} -e TURN=hang --test-timeout 5 --format json"));
        let [failed] = &answer.exits(1).tests("failed")[..] else { panic!("{answer:?}") };
        assert_eq!((&failed["name"], &failed["reason"]), (&"Turns".into(), &"timed_out".into()));
        assert_eq!(answer.tests("passed").len(), 4, "{answer:?}");
        assert!(!samples.ran().contains("Wipes"), "the rest has no explicit test");
        if cfg!(target_os = "linux") {
            assert!(failed["stack_trace"].to_string().contains("at Shop.Wait()"), "{failed}");
        }
    }
}

#[test]
#[ignore = "needs the .NET SDK"]
fn an_explicit_test_that_xunit_3_says_it_starts_is_no_hang() {
    Samples::new()
        .run("mtp/Xunit3 --test-timeout 3")
        .exits(0)
        .says("4 passed, 0 failed, 1 skipped");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_dump_that_was_asked_for_outlives_the_run_and_is_listed() {
    let samples = Samples::new();
    let dump = samples.project.outside().join("crash.dmp");
    let variables =
        "-e DOTNET_DbgEnableMiniDump=1 -e DOTNET_DbgMiniDumpType=1 -e DOTNET_DbgMiniDumpName";
    let folder = format!("--results-directory {}", samples.project.outside().display());
    let line = format!("mtp/Profiled -e TURN=overflow {folder} {variables}={}", dump.display());
    samples.run(&line).exits(1).says(&format!("wrote {}", dump.display()));
    assert!(dump.is_file());
}

#[test]
#[ignore = "needs the .NET SDK"]
fn an_attachment_outlives_the_run_and_is_shown() {
    let samples = Samples::new();
    for sample in ["mtp/Reporting --coverage", "mtp/Reporting --route cli", "vstest/MSTest"] {
        let answer = samples.run(&format!("{sample} -e TURN=attach --format json"));
        let failed = &answer.tests("failed")[0];
        assert!(Path::new(failed["attachments"][0].as_str().unwrap()).is_file(), "{failed}");
    }
    samples.run("mtp/Profiled -e TURN=attach").says("attached: ").says("a page.png");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn no_test_can_reach_the_start_up_profile_and_a_crash_does_not_renew_it() {
    let mut samples = Samples::new();
    let cache = samples.project.outside().join("cache");
    samples.project.variables.push(("XDG_CACHE_HOME", cache.clone().into()));
    let module = "mtp/Xunit/bin/Debug/net10.0/XunitTests.dll";
    let has_profile = || {
        let files = cache.join("testrig/dotnet").read_dir().into_iter().flatten();
        files.flatten().any(|file| file.path().extension().is_some_and(|kind| kind == "jit"))
    };
    samples.run(&format!("{module} -e TURN=overflow")).exits(1);
    assert!(!has_profile());
    for _ in 0..2 {
        samples.run(&format!("{module} -e TURN=profile")).exits(0);
        // The runtime keeps no profile where it has a single processor.
        assert_eq!(has_profile(), std::thread::available_parallelism().unwrap().get() > 1);
    }
}
