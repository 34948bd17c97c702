//! A compiled package and its definitions: asking for their types, and starting a machine on one.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use crate::code::{self, Code};
use crate::compile::{Compiled, Settings, compile, on_deep_stack};
use crate::coverage::{self, Counts, FileCounts};
use crate::diagnostic::Diagnostics;
use crate::host::{Bridge, Handle, HandleError, Protocol, Type, TypeError};
use crate::lower::probes::Probes;
use crate::package::Sources;
use crate::run::{Fault, FaultKind, Report, RunOptions};
use crate::source::{Place, Span};
use crate::symbol::Symbols;
use crate::types::{Node, Ty, Types};
use crate::vm::Machine;

/// A package that has been checked and can be run, by any number of threads at once.
pub struct Program {
    code: Arc<Code>,
    entries: Vec<Entry>,
    probes: Probes,
    /// For each file, the files that it imports.
    imports: Vec<Vec<usize>>,
    todos: Vec<Span>,
    typing: Mutex<Typing>,
}

struct Entry {
    module: String,
    name: Span,
    start: code::Entry,
    own_type: Option<Ty>,
}

/// The checker's types, kept to answer the host's questions. Asking interns more, hence the lock.
struct Typing {
    types: Types,
    symbols: Symbols,
    answers: FxHashMap<(Ty, Type), bool>,
}

impl Typing {
    /// Interns a type of the host's, and answers a question about it. No answer is an error and
    /// never a "no", which would make a test runner pass over a test.
    fn ask(
        &mut self,
        about: &Type,
        question: impl FnOnce(&mut Types, Ty) -> bool + Send,
    ) -> Result<bool, TypeError> {
        let outcome = on_deep_stack(|| {
            self.types.reset_budget();
            let interned = about.intern(&mut self.types, &mut self.symbols)?;
            let answer = question(&mut self.types, interned);
            if self.types.is_exhausted() {
                return Err(TypeError::Undecided("they are too large".to_owned()));
            }
            Ok(answer)
        });
        outcome.map_err(|failure| TypeError::Undecided(failure[0].message.clone()))?
    }
}

impl Program {
    /// Checks the whole of a package and its dependencies, and compiles them.
    ///
    /// # Errors
    ///
    /// Every syntax error; or, if there is none, the first error in each definition.
    pub fn compile(sources: &Sources) -> Result<Self, Diagnostics> {
        Self::with(sources, Settings::default())
    }

    /// Like [`compile`](Self::compile), but each run also counts what ran in the root package.
    pub fn compile_for_coverage(sources: &Sources) -> Result<Self, Diagnostics> {
        Self::with(sources, Settings { counts_coverage: true, ..Settings::default() })
    }

    fn with(sources: &Sources, settings: Settings) -> Result<Self, Diagnostics> {
        on_deep_stack(|| compile(sources, settings).map(Self::of))?
    }

    fn of(compiled: Compiled) -> Self {
        let Compiled { workspace, checked, code, probes, entries: starts, todos } = compiled;
        let mut entries = Vec::new();
        for (id, start) in starts {
            let name = workspace.definition(id).name;
            let module = workspace.module_at(name).path.clone();
            entries.push(Entry {
                module,
                name: name.span,
                start,
                own_type: checked.of_definitions[id],
            });
        }
        let imports = workspace.file_dependencies();
        let answers = FxHashMap::default();
        let typing =
            Mutex::new(Typing { types: checked.types, symbols: workspace.symbols, answers });
        Self { code: Arc::new(code), entries, probes, imports, todos, typing }
    }

    /// Each `todo` in the package and its dependencies. A run that comes to one ends with a fault.
    pub fn todos(&self) -> impl Iterator<Item = Place> {
        self.todos.iter().map(|span| self.code.place(*span))
    }

    /// The definitions of the root package, exported or not, by file and in the order of each file.
    pub fn definitions(&self) -> impl Iterator<Item = Definition<'_>> {
        self.entries.iter().map(|entry| Definition { program: self, entry })
    }

    /// The first definition of the root package with this name.
    pub fn definition(&self, name: &str) -> Option<Definition<'_>> {
        self.definitions().find(|definition| definition.name() == name)
    }

    /// The coverage that these counts give to each file of the root package that has code.
    pub fn coverage(&self, counts: &Counts) -> Vec<FileCounts> {
        coverage::by_file(&self.probes, counts, &self.code)
    }

    fn typing(&self) -> MutexGuard<'_, Typing> {
        self.typing.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.definitions()).finish()
    }
}

/// A `def` of a [`Program`].
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    program: &'a Program,
    entry: &'a Entry,
}

impl<'a> Definition<'a> {
    /// Its name.
    pub fn name(&self) -> &'a str {
        let Span { file, start, end } = self.entry.name;
        &self.program.code.sources[file as usize].text[start as usize..end as usize]
    }

    /// The path of its module, such as `data/Post`.
    pub fn module(&self) -> &'a str {
        &self.entry.module
    }

    /// Where its name is written.
    pub fn place(&self) -> Place {
        self.program.code.place(self.entry.name)
    }

    /// The files of its module and of all that this imports, directly or not. Built-in ones
    /// are among them, with paths such as `@basic/Os.par`.
    pub fn files(&self) -> BTreeSet<&'a Path> {
        let mut seen = BTreeSet::new();
        let mut waiting = vec![self.entry.name.file as usize];
        while let Some(file) = waiting.pop() {
            if seen.insert(file) {
                waiting.extend(&self.program.imports[file]);
            }
        }
        let sources = seen.into_iter().map(|file| &self.program.code.sources[file]);
        sources.map(|source| source.path.as_path()).collect()
    }

    /// Its type, as it would be written. A long one is cut off.
    pub fn type_text(&self) -> String {
        let typing = self.program.typing();
        self.entry.own_type.map_or(String::new(), |own| typing.types.show(own, &typing.symbols))
    }

    /// Whether its value can be used as one of type `wanted`.
    ///
    /// # Errors
    ///
    /// If `wanted` is not well formed, or the two types could not be compared.
    pub fn has_type(&self, wanted: &Type) -> Result<bool, TypeError> {
        let Some(own) = self.entry.own_type else { return Ok(false) };
        let mut typing = self.program.typing();
        let key = (own, wanted.clone());
        if let Some(answer) = typing.answers.get(&key) {
            return Ok(*answer);
        }
        let answer = typing.ask(wanted, |types, wanted| types.is_subtype(own, wanted))?;
        typing.answers.insert(key, answer);
        Ok(answer)
    }

    /// Whether it is a function, and one of the parameters that it starts by taking is of a type
    /// that holds `given` or is held by it. A generic parameter does not count.
    ///
    /// # Errors
    ///
    /// If `given` is not well formed, or the types could not be compared.
    pub fn takes(&self, given: &Type) -> Result<bool, TypeError> {
        let Some(own) = self.entry.own_type else { return Ok(false) };
        self.program.typing().ask(given, |types, given| has_parameter(types, own, given))
    }

    /// Computes its value afresh, as one of type `used_as`, and gives `host` a handle to that.
    /// Returns when every process has ended, or waits only for what was dropped.
    ///
    /// The futures of the host run on this thread, in turn with the program, and need no runtime.
    /// If the definition is not of that type, nothing runs, and the report has a fault.
    pub fn run<F>(
        &self,
        used_as: &Type,
        options: &RunOptions,
        host: impl FnOnce(Handle) -> F,
    ) -> Report
    where
        F: Future<Output = Result<(), HandleError>> + 'static,
    {
        let refusal = match self.has_type(used_as) {
            Ok(true) => None,
            Ok(false) => {
                Some(format!("`{}` is `{}`, not `{used_as}`", self.name(), self.type_text()))
            }
            Err(error) => Some(error.to_string()),
        };
        if let Some(message) = refusal {
            let fault = Fault { kind: FaultKind::Host, message, trace: vec![self.place()] };
            return Report { fault: Some(fault), ..Report::default() };
        }
        let Program { code, probes, .. } = self.program;
        let bridge = Bridge::new(code.clone());
        let mut machine = Machine::new(code, bridge.clone(), options, probes.kinds.len());
        let protocol = Protocol::new(used_as.clone());
        let start_host = |end| Box::pin(host(Handle::first(&bridge, end, protocol))) as _;
        let outcome = machine.run(&self.entry.start, start_host);
        let fault = outcome.err().map(|trap| Fault::of(*trap, options, machine.trace()));
        Report {
            fault,
            output: machine.runtime.console.kept_output(),
            counts: Counts(std::mem::take(&mut machine.counts)),
        }
    }
}

fn has_parameter(types: &mut Types, mut function: Ty, given: Ty) -> bool {
    let nothing = types.never();
    let anything = types.choice([]);
    loop {
        let head = types.head(function, None);
        function = match types.node(head) {
            Node::Forall(_, rest) => rest,
            Node::Function(_, parameter, rest) => {
                let is_related =
                    types.is_subtype(given, parameter) || types.is_subtype(parameter, given);
                if is_related && parameter != nothing && parameter != anything {
                    return true;
                }
                rest
            }
            _ => return false,
        };
    }
}

impl fmt::Debug for Definition<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.module(), self.name())
    }
}
