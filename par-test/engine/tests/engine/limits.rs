//! Programs that are large, deep or endless.

use std::sync::Arc;
use std::time::Duration;

use par_engine::limits::{MAX_NESTING, MAX_OUTPUT};
use par_engine::{Fault, FaultKind, RunOptions};

use super::{compile, errors_of, evaluate, run};

const AGAIN: &str = "def Again: recursive either { .go!, .more self } = .go!\n";

fn fault_of(text: &str, change: impl FnOnce(&mut RunOptions)) -> Fault {
    let mut options = RunOptions::default();
    change(&mut options);
    run(&compile(&format!("{AGAIN}{text}")), &options).1.fault.unwrap()
}

#[test]
fn a_list_of_a_million_is_built_compared_printed_and_dropped() {
    let text = "def Main = let range = Nat.Range(0, 1_000_000) in
        let built = List.Map(range, box [n] n) in
        `#{built == range} #{Bytes.Length(`#{built}`)}`";
    assert_eq!(evaluate(text), ".true! 13888895");
}

#[test]
fn deep_chains_of_closures_and_channels_are_dropped() {
    let text = "def Main = do {
          let f: box [Nat] Nat = box [n] n
          f->List.ForEach(Nat.Range(0, 100_000), box [f, _] box [n] f(n) + 1)
          let list: List<Nat> = chan out { out->List.Copy(Nat.Range(0, 100_000)).end! }
          let unused = f
        } in `#{f(0)} #{list is .end!}`";
    assert_eq!(evaluate(text), "100000 .false!");
}

/// Each form nests `depth` times around a `1`.
fn nested(depth: usize) -> Vec<String> {
    let wrap = |before: &str, after: &str| {
        format!("def A = {}1{}", before.repeat(depth), after.repeat(depth))
    };
    vec![
        wrap("{", "}"),
        wrap(".a ", ""),
        wrap("", " + 1"),
        wrap("Nat.Min(1, ", ")"),
        wrap("[n: Nat] ", ""),
        wrap("let n = 1 in ", ""),
        wrap("if { 1 < 2 => 1, else => ", " }"),
        wrap("`#{", "}`"),
        format!("type A = {}!{}", "Option<".repeat(depth), ">".repeat(depth)),
        format!("def A = do {{ {} }} in !", "if 1 < 2 => {} ".repeat(depth)),
    ]
}

#[test]
fn nesting_is_refused_past_its_limit_and_not_long_before() {
    nested(MAX_NESTING / 4).iter().for_each(|text| drop(compile(text)));
    for text in nested(MAX_NESTING + 1).iter().chain(&nested(20 * MAX_NESTING)) {
        assert!(errors_of(text).contains("nests more than 2000 levels"), "{text:.40}");
    }
}

#[test]
fn long_flat_code_has_no_limit_of_its_own() {
    let items = "1, ".repeat(20_000);
    let commands = "n += 1\n".repeat(20_000);
    let text = format!("def Main = do {{ let n = List.Sum(*({items}))\n{commands} }} in `#{{n}}`");
    assert_eq!(evaluate(&text), "40000");
}

#[test]
fn types_that_double_at_each_step_are_refused() {
    let double = |name, first| -> String {
        let steps = (1..60).map(|n| format!("type {name}{n} = ({name}{0}) {name}{0}\n", n - 1));
        format!("type {name}0 = {first}\n") + &steps.collect::<String>()
    };
    let text = double("A", "Nat") + &double("B", "Int") + "def F: [A59] B59 = [a] a";
    assert!(errors_of(&text).contains("too large to check"));
}

#[test]
fn an_endless_run_times_out_and_says_where() {
    let endless = [
        "def Main: String =\n  Again.unfounded.case { else _ => Again.loop }",
        "def Main: String =\n  Nat.Repeat(64).begin.case { .end! => \"\", .step r => `${r.loop}${r.loop}` }",
    ];
    for text in endless {
        let fault = fault_of(text, |options| options.timeout = Some(Duration::from_millis(20)));
        assert_eq!((fault.kind, fault.trace[0].line()), (FaultKind::TimedOut, 3));
    }
}

#[test]
fn a_run_can_be_cancelled() {
    let text = "def Main: String = Again.unfounded.case { else _ => Again.loop }";
    assert_eq!(
        fault_of(text, |options| options.cancel = Some(Arc::new(|| true))).kind,
        FaultKind::Cancelled
    );
}

#[test]
fn memory_is_limited_however_it_grows() {
    let growing = [
        "def Main: String = Again.unfounded.case { else _ => `${Again.loop}.` }",
        "def Main: String = let s = \"ab\" in Again.unfounded.case { else _ => let s = `${s}${s}` in Again.loop }",
        "def Main: String = let l: List<!> = *() in Again.unfounded.case { else _ => let l = .item(!) l in Again.loop }",
        "def Main = `#{Nat.Range(0, 4_000_000_000)}`",
        "def Main = `#{Nat.Range(0, 400_000_000_000)}`",
    ];
    for text in growing {
        assert_eq!(
            fault_of(text, |options| options.memory_limit = 1 << 20).kind,
            FaultKind::OutOfMemory,
            "{text}"
        );
    }
}

#[test]
fn output_is_bounded() {
    let text = "def Main: String = Nat.Repeat(20_000).begin.case {
        .end! => \"done\", .step r => let ! = Debug.Log(`#{Nat.Range(0, 8)}`) in r.loop }";
    let output = run(&compile(text), &RunOptions::default()).1.output;
    assert!(output.len() < MAX_OUTPUT + 100 && output.ends_with("more bytes were not kept]\n"));
}

#[test]
fn http_is_checked_but_does_not_run() {
    let text = "def Main: String = Http.Listen(\"nowhere\").begin.case {
        .shutdown _ => \"closed\",
        .incoming((_, _, _) body, reply) more => do { body.close; reply((200, *()) Bytes.EmptyReader) } in more.loop }";
    let fault = fault_of(text, |_| ());
    assert!(
        fault.kind == FaultKind::Unsupported && fault.message.contains("`Http.Listen`"),
        "{fault}"
    );
}

#[test]
fn sql_is_checked_but_does_not_run() {
    let text = "def Main = Sql.Open(\"sqlite::memory:\").case {
        .ok database => let _ = database.close in \"opened\",
        .err error => error }";
    let fault = fault_of(text, |_| ());
    assert_eq!(fault.kind, FaultKind::Unsupported);
    assert!(fault.message.contains("`Sql.Open`"), "{fault}");
}

#[cfg(not(feature = "url"))]
#[test]
fn without_its_feature_url_is_checked_but_does_not_run() {
    let text =
        "def Main = Url.FromString(\"a:b\").case { .ok url => url.full, .err error => error }";
    let fault = fault_of(text, |_| ());
    assert_eq!(fault.kind, FaultKind::Unsupported);
    assert!(fault.message.contains("`url` feature"), "{fault}");
}
