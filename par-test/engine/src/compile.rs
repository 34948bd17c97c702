//! Runs the phases in order.

use std::thread;

use crate::check::{self, Checked};
use crate::code::{self, BlockId, Code};
use crate::diagnostic::{Diagnostic, Diagnostics, Error, locate};
use crate::lower::probes::Probes;
use crate::lower::{self, ir::Body};
use crate::package::{DefinitionId, Sources, Workspace};
use crate::syntax::Dialect;

/// Enough for the deepest nesting that is allowed, in a debug build. Little of it is ever touched.
const STACK_SIZE: usize = 256 << 20;

#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    pub(crate) counts_coverage: bool,
    /// Whether the built-in modules are checked as a package's own are.
    pub(crate) is_thorough: bool,
}

pub(crate) struct Compiled {
    pub(crate) workspace: Workspace,
    pub(crate) checked: Checked,
    pub(crate) code: Code,
    pub(crate) probes: Probes,
    /// The definitions of the root package.
    pub(crate) entries: Vec<(DefinitionId, BlockId)>,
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

/// A lone file that fails is tried again as one of 2025. If that fails too, the reading that
/// finds fewer faults is the likelier one.
pub(crate) fn compile(sources: &Sources, settings: Settings) -> Result<Compiled, Diagnostics> {
    in_dialect(sources, Dialect::Current, settings)
        .or_else(|current| match sources.is_lone() {
            true => in_dialect(sources, Dialect::Of2025, settings)
                .map_err(|old| if old.rank() < current.rank() { old } else { current }),
            false => Err(current),
        })
        .map_err(|failure| failure.diagnostics)
}

struct Failure {
    is_early: bool,
    diagnostics: Diagnostics,
}

impl Failure {
    fn new(is_early: bool, errors: Vec<Error>, workspace: &Workspace) -> Self {
        Self { is_early, diagnostics: Diagnostics(locate(errors, &workspace.sources)) }
    }

    fn rank(&self) -> (bool, usize) {
        (self.is_early, self.diagnostics.len())
    }
}

fn in_dialect(
    sources: &Sources,
    dialect: Dialect,
    settings: Settings,
) -> Result<Compiled, Failure> {
    let mut workspace = Workspace::new(sources, dialect);
    let mut errors = std::mem::take(&mut workspace.errors);
    if !errors.is_empty() {
        return Err(Failure::new(true, errors, &workspace));
    }
    let name = |id: DefinitionId| workspace.definition(id).name;
    let all = 0..workspace.definitions.len();
    let roots: Vec<_> =
        all.filter(|id| settings.is_thorough || !workspace.is_built_in(name(*id))).collect();
    let mut probes = Probes::default();
    let bodies = lower_used(
        &workspace,
        &roots,
        settings.counts_coverage.then_some(&mut probes),
        &mut errors,
    );
    let order = check::order::of(&workspace, &bodies, &roots, &mut errors);
    let checked = check::check(&workspace, &bodies, &order, settings.is_thorough, &mut errors);
    if !errors.is_empty() {
        return Err(Failure::new(false, errors, &workspace));
    }
    let own: Vec<_> = roots.into_iter().filter(|id| workspace.is_in_root(name(*id))).collect();
    let (code, blocks) = code::generate(&workspace, &bodies, (&order, &own), &checked.findings);
    drop(bodies);
    Ok(Compiled {
        workspace,
        checked,
        code,
        probes,
        entries: own.into_iter().zip(blocks).collect(),
    })
}

/// Lowers the `roots`, and of the built-in definitions only those that they lead to.
fn lower_used<'a>(
    workspace: &'a Workspace,
    roots: &[DefinitionId],
    mut probes: Option<&mut Probes>,
    errors: &mut Vec<Error>,
) -> Vec<Option<Body<'a>>> {
    let mut bodies: Vec<Option<Body<'a>>> = workspace.definitions.iter().map(|_| None).collect();
    let (mut is_seen, mut waiting) = (vec![false; bodies.len()], roots.to_vec());
    waiting.reverse();
    while let Some(id) = waiting.pop() {
        let definition = workspace.definition(id);
        let is_new = !std::mem::replace(&mut is_seen[id], true);
        let Some(body) = definition.body.as_ref().filter(|_| is_new) else { continue };
        let probes = probes.as_deref_mut().filter(|_| workspace.is_in_root(definition.name));
        match lower::lower(workspace, definition.name, body, probes) {
            Ok(body) => {
                waiting.extend(body.mentions.iter().map(|it| it.0));
                bodies[id] = Some(body);
            }
            Err(error) => errors.push(error),
        }
    }
    bodies
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::native;
    use crate::package::library::MODULES;

    #[test]
    fn the_library_is_well_typed_and_each_native_exists() {
        // A lone file loads each built-in module whose name it holds.
        let aliases = MODULES.iter().map(|it| it.1).collect::<std::collections::BTreeSet<_>>();
        let text: String = aliases.iter().map(|name| format!("type {name} = !\n")).collect();
        let settings = Settings { is_thorough: true, ..Settings::default() };
        let run = || in_dialect(&Sources::lone("All.par", &text), Dialect::Current, settings);
        let workspace =
            on_deep_stack(run).unwrap().unwrap_or_else(|it| panic!("{}", it.diagnostics)).workspace;

        assert_eq!(workspace.modules.len(), MODULES.len() + 1);
        for definition in (0..workspace.definitions.len()).map(|id| workspace.definition(id)) {
            let module = &workspace.module_at(definition.name).path;
            let name = workspace.symbols.text(definition.name.symbol);
            assert!(
                definition.body.is_some() || native::find(module, name).is_some(),
                "{module}.{name}"
            );
        }
    }
}
