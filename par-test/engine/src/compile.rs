//! The compiler's driver: from [`Sources`] to bytecode, or to diagnostics. Start reading here.
//!
//! | Phase | Module | Gives |
//! |---|---|---|
//! | Parse | `syntax` | A tree for each file |
//! | Resolve | `package` | A `Workspace`: modules, imports, and a number for each definition |
//! | Lower | `lower` | For each definition, a body in a small process language |
//! | Check | `check`, on `types` | Types, errors, and the few facts that code generation needs |
//! | Generate | `code` | Untyped bytecode, which `vm` runs |
//!
//! Lowering comes before checking, so the checker never sees patterns, conditions or `try`.
//! [`crate::types`] introduces Par's types to a reader who does not know the language.
//!
//! Comments that say `par` mean Par's own implementation at commit `7051cdf`, with which this one
//! must agree. A "later" feature is one that Par gained after that commit.

use std::thread;

use crate::check::{self, Checked};
use crate::code::{self, Code, Entry};
use crate::diagnostic::{Diagnostic, Diagnostics, Error, locate};
use crate::lower::probes::Probes;
use crate::lower::{self, ir::Body};
use crate::package::{DefinitionId, Sources, Workspace};
use crate::source::Span;

/// Enough for the deepest nesting that is allowed, in a debug build. Little of it is ever touched.
const STACK_SIZE: usize = 256 << 20;

#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    pub(crate) counts_coverage: bool,
    /// Whether the built-in modules are checked as a package's own are.
    pub(crate) checks_library: bool,
}

pub(crate) struct Compiled {
    pub(crate) workspace: Workspace,
    pub(crate) checked: Checked,
    pub(crate) code: Code,
    pub(crate) probes: Probes,
    /// The definitions of the root package, and where a run of each starts.
    pub(crate) entries: Vec<(DefinitionId, Entry)>,
    pub(crate) todos: Vec<Span>,
}

/// Runs work that recurses over syntax or types, whatever stack the caller has.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Diagnostics> {
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn_scoped(scope, work)
            .map_err(|error| {
                Diagnostic::unplaced(
                    format!("cannot start the compiler's thread: {error}"),
                    "free some memory",
                )
            })?;
        thread.join().map_err(|_| {
            Diagnostic::unplaced("the Par compiler failed".into(), "this is a bug in par-engine")
                .into()
        })
    })
}

pub(crate) fn compile(sources: &Sources, settings: Settings) -> Result<Compiled, Diagnostics> {
    let mut workspace = Workspace::new(sources);
    let mut errors = std::mem::take(&mut workspace.errors);
    if !errors.is_empty() {
        return Err(Diagnostics(locate(errors, &workspace.sources)));
    }
    let name = |id: DefinitionId| workspace.definition(id).name;
    // Of the library, only what these lead to is lowered and compiled.
    let roots: Vec<_> = (0..workspace.definitions.len())
        .filter(|id| settings.checks_library || !workspace.is_built_in(name(*id)))
        .collect();
    let mut probes = Probes::default();
    let counted = settings.counts_coverage.then_some(&mut probes);
    let bodies = lower_used(&workspace, &roots, counted, &mut errors);
    let order = check::order::of(&workspace, &bodies, &roots, &mut errors);
    let checked = check::check(&workspace, &bodies, &order, settings.checks_library, &mut errors);
    if !errors.is_empty() {
        return Err(Diagnostics(locate(errors, &workspace.sources)));
    }
    let own: Vec<_> = roots.into_iter().filter(|id| workspace.is_in_root(name(*id))).collect();
    let (code, starts) = code::generate(&workspace, &bodies, &order, &own, &checked.findings);
    let todos = bodies.into_iter().flatten().flat_map(|body| body.todos).collect();
    let entries = own.into_iter().zip(starts).collect();
    Ok(Compiled { workspace, checked, code, probes, entries, todos })
}

/// Lowers the `roots`, and of the built-in definitions only those that they lead to.
fn lower_used<'a>(
    workspace: &'a Workspace,
    roots: &[DefinitionId],
    mut probes: Option<&mut Probes>,
    errors: &mut Vec<Error>,
) -> Vec<Option<Body<'a>>> {
    let mut bodies: Vec<Option<Body<'a>>> = workspace.definitions.iter().map(|_| None).collect();
    let mut is_seen = vec![false; bodies.len()];
    let mut waiting: Vec<_> = roots.iter().rev().copied().collect();
    while let Some(id) = waiting.pop() {
        let definition = workspace.definition(id);
        if is_seen[id] {
            continue;
        }
        is_seen[id] = true;
        // A definition without a body is a native function.
        let Some(body) = &definition.body else { continue };
        let probes = probes.as_deref_mut().filter(|_| workspace.is_in_root(definition.name));
        match lower::lower(workspace, definition.name, body, probes) {
            Ok(body) => {
                waiting.extend(body.mentions.iter().map(|(mentioned, _)| *mentioned));
                bodies[id] = Some(body);
            }
            Err(error) => errors.push(error),
        }
    }
    bodies
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::native;
    use crate::package::library::MODULES;

    #[test]
    fn the_library_is_well_typed_and_each_native_exists() {
        // A lone file loads each built-in module whose name it holds.
        let names: BTreeSet<_> = MODULES.iter().map(|module| module.name).collect();
        let text: String = names.iter().map(|name| format!("type {name} = !\n")).collect();
        let settings = Settings { checks_library: true, ..Settings::default() };
        let compiled =
            on_deep_stack(|| compile(&Sources::lone("All.par", &text), settings)).unwrap();
        let Compiled { workspace, checked, .. } =
            compiled.unwrap_or_else(|errors| panic!("{errors}"));

        assert_eq!(workspace.modules.len(), MODULES.len() + 1);
        for definition in (0..workspace.definitions.len()).map(|id| workspace.definition(id)) {
            let module = &workspace.module_at(definition.name).path;
            let name = workspace.symbols.text(definition.name.symbol);
            let is_native = native::find(module, name).is_some();
            assert!(definition.body.is_some() || is_native, "{module}.{name}");
        }

        // Its bodies are not checked in use, so their code must not depend on what a check finds.
        let findings = checked.findings;
        let name = |id: &usize| workspace.symbols.text(workspace.definition(*id).name.symbol);
        assert_eq!(findings.dropped.keys().map(name).collect::<Vec<_>>(), [""; 0]);
        assert!(findings.unboxings.is_empty() && findings.linear_boxes.is_empty());
        assert!(findings.assert_aliases.is_empty());
    }
}
