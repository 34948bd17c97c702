//! Rust code at the other end of a channel.

use std::cell::Cell;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::mpsc;
use std::task::Poll;

use par_engine::{BigInt, Fault, FaultKind, Handle, HandleError, RunOptions, Type, TypeError};

use super::compile;

fn fault_of<F>(text: &str, used_as: &Type, host: impl FnOnce(Handle) -> F) -> Option<Fault>
where
    F: Future<Output = Result<(), HandleError>> + 'static,
{
    compile(text).definition("Main").unwrap().run(used_as, &RunOptions::default(), host).fault
}

fn provide_counter(handle: Handle, total: i64) {
    handle.provide_box(move |mut handle| async move {
        if handle.case().await? == "add" {
            let more = handle.receive().await?.int().await?;
            provide_counter(handle, total + more);
        } else {
            handle.provide_int(total);
        }
        Ok(())
    });
}

#[test]
fn a_served_box_can_be_copied_and_dropped() {
    let text = "type Counter = iterative box choice { .add(Int) => self, .total => Int }
        def Main = [c: Counter] do { c.add(1).add(2); let copy = c  let _ = c  c.add(4) }
        in `#{copy.total} #{c.total}`";
    let add = Type::function(Type::int(), Type::self_(Some("it")));
    let counter = Type::iterative_box_choice(Some("it"), [("add", add), ("total", Type::int())]);
    let (sender, answer) = mpsc::channel();
    let fault = fault_of(text, &Type::function(counter, Type::string()), |mut main| async move {
        provide_counter(main.send(), 0);
        sender.send(main.string().await?).unwrap();
        Ok(())
    });
    assert!(fault.is_none(), "{fault:?}");
    assert_eq!(answer.recv().unwrap(), "3 7");
}

#[test]
fn the_host_can_select_and_take_apart() {
    let text = "def Main = box case { .scale(x: Float, b: Bytes) => (x * 2.0, b)! }";
    let result = Type::pair(Type::float(), Type::pair(Type::bytes(), Type::unit()));
    let scale = Type::function(Type::float(), Type::function(Type::bytes(), result));
    let has_ended = Rc::new(Cell::new(false));
    let seen = has_ended.clone();
    let fault = fault_of(text, &Type::choice([("scale", scale)]), |mut main| async move {
        main.signal("scale")?;
        main.send().provide_float(1.5);
        main.send().provide_bytes(&[7]);
        assert_eq!(main.receive().await?.float().await?, 3.0);
        assert_eq!(main.receive().await?.bytes().await?, [7]);
        main.continue_().await.map(|()| seen.set(true))
    });
    assert!(fault.is_none() && has_ended.get(), "{fault:?}");
}

#[test]
fn a_wrong_use_is_a_fault() {
    let message =
        |fault: Option<Fault>| fault.filter(|fault| fault.kind == FaultKind::Host).unwrap().message;
    let reads_text =
        fault_of("def Main = 1", &Type::nat(), |main| async { main.string().await.map(drop) });
    assert_eq!(message(reads_text), "the host expected a string, but the program gave an integer");

    let unknown =
        fault_of("def Main = 1", &Type::nat(), |mut main| async move { main.signal("nothing") });
    assert_eq!(message(unknown), "there is no branch `.nothing`");

    let function = Type::function(Type::nat(), Type::nat());
    let gives_unit = fault_of("def Main = [n: Nat] n + 1", &function, |mut main| async move {
        main.send().break_();
        main.int().await.map(drop)
    });
    assert_eq!(message(gives_unit), "the host gave `!` where the program takes `Nat`");

    let wrong_type =
        fault_of("def Main = -1", &Type::nat(), |_| async { panic!("it must not run") });
    assert_eq!(message(wrong_type), "`Main` is `Int`, not `Nat`");
}

#[test]
fn a_value_of_the_wrong_type_is_a_fault_even_if_the_program_never_looks() {
    let wrong: [(Type, fn(Handle)); 5] = [
        (Type::nat(), |argument| argument.provide_int(-1)),
        (Type::nat(), |argument| argument.provide_string("1")),
        (Type::int(), |argument| argument.provide_bool(true)),
        (Type::string(), |argument| argument.provide_list([1], Handle::provide_int)),
        (Type::list(Type::string()), |argument| argument.provide_list([1], Handle::provide_int)),
    ];
    for (parameter, provide) in wrong {
        let text = format!("def Main = [_: {parameter}] !");
        let used_as = Type::function(parameter, Type::unit());
        let fault = fault_of(&text, &used_as, |mut main| async move {
            provide(main.send());
            main.continue_().await
        });
        assert!(fault.unwrap().message.starts_with("the host gave "), "{text}");
    }
}

#[test]
fn a_dropped_argument_is_a_fault() {
    let used_as = Type::function(Type::nat(), Type::unit());
    let fault = fault_of("def Main = [_: Nat] !", &used_as, |mut main| async move {
        drop(main.send());
        main.continue_().await
    });
    let fault = fault.unwrap();
    assert_eq!(fault.kind, FaultKind::Host);
    assert!(fault.message.starts_with("the host dropped a handle"), "{fault}");
}

#[test]
fn booleans_lists_and_large_integers_go_both_ways() {
    let text = "def Main = [flag: Bool, all: List<Int>] (not flag) List.Map(all, box [n] n * n)";
    let numbers = || Type::list(Type::int());
    let result = Type::pair(Type::bool(), numbers());
    let used_as = Type::function(Type::bool(), Type::function(numbers(), result));
    let large = BigInt::from(i64::MAX) * 4_u8;
    let (sender, answer) = mpsc::channel();
    let given = [BigInt::from(-2), large.clone()];
    let fault = fault_of(text, &used_as, |mut main| async move {
        main.send().provide_bool(false);
        main.send().provide_list(given, Handle::provide_big_int);
        assert!(main.receive().await?.bool().await?);
        sender.send(main.list(Handle::big_int).await?).unwrap();
        Ok(())
    });
    assert!(fault.is_none(), "{fault:?}");
    assert_eq!(answer.recv().unwrap(), [BigInt::from(4), &large * &large]);
}

#[test]
fn a_malformed_type_is_an_error() {
    let program = compile("def Main = !");
    let check = |wanted: Type| program.definition("Main").unwrap().has_type(&wanted);
    assert_eq!(check(Type::self_(None)), Err(TypeError::Unbound("self".into())));
    assert!(matches!(
        check(Type::iterative(None, Type::self_(None))),
        Err(TypeError::Unguarded(_))
    ));
    let twice = Type::either([("a", Type::unit()), ("a", Type::unit())]);
    assert_eq!(check(twice), Err(TypeError::RepeatedBranch("a".into())));
    assert_eq!(check(Type::dual(Type::continuation())), Ok(true));
}

const WAITS: &str = "def Main = [b: Bool]\n  b.case { .true! => 1, .false! => 0 }";

#[test]
fn a_deadlock_says_where_the_program_waits() {
    let fault =
        fault_of(WAITS, &Type::function(Type::bool(), Type::nat()), |mut main| async move {
            let mut argument = main.send();
            main.int().await?;
            argument.signal("true")
        });
    let fault = fault.unwrap();
    assert_eq!((fault.kind, fault.trace[0].line()), (FaultKind::Deadlock, 2));
}

#[test]
fn waiting_for_what_was_leaked_is_no_deadlock() {
    let (sender, answer) = mpsc::channel();
    let fault =
        fault_of(WAITS, &Type::function(Type::bool(), Type::nat()), |mut main| async move {
            main.send().leak();
            sender.send(main.int().await).unwrap();
            Ok(())
        });
    assert!(fault.is_none(), "{fault:?}");
    assert_eq!(answer.recv().unwrap(), Err(HandleError::Abandoned));
}

#[test]
fn the_host_may_wait_for_another_thread() {
    let (sender, answer) = mpsc::channel();
    let fault = fault_of("def Main = 1", &Type::nat(), |main| async move {
        let mut has_asked = false;
        let pause = poll_fn(|context| {
            if std::mem::replace(&mut has_asked, true) {
                return Poll::Ready(());
            }
            let waker = context.waker().clone();
            std::thread::spawn(|| waker.wake());
            Poll::Pending
        });
        pause.await;
        sender.send(main.int().await?).unwrap();
        Ok(())
    });
    assert!(fault.is_none(), "{fault:?}");
    assert_eq!(answer.recv().unwrap(), 1);
}

#[test]
fn a_question_that_the_checker_gives_up_on_is_an_error_and_not_a_no() {
    let ask = || {
        let sources = par_engine::Sources::lone("Main.par", "def Main = [n: Nat] n");
        let program = par_engine::Program::compile(&sources).unwrap();
        let main = program.definition("Main").unwrap();
        let mut deep = Type::unit();
        for _ in 0..5 * par_engine::limits::MAX_NESTING {
            deep = Type::pair(Type::unit(), deep);
        }
        [main.has_type(&deep), main.takes(&deep)]
    };
    // Hashing and dropping the type recurse.
    let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(ask).unwrap();
    for answer in thread.join().unwrap() {
        assert!(matches!(answer, Err(par_engine::TypeError::Undecided(_))), "{answer:?}");
    }
}
