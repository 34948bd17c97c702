//! The order in which definitions are checked: each after those that it uses.
//!
//! It is a depth-first topological sort. A cycle is an error, which is half of totality: without
//! recursive definitions, only the loops are left to check.

use crate::diagnostic::Error;
use crate::lower::ir::Body;
use crate::package::{DefinitionId, Workspace};
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    New,
    Open,
    Done,
}

/// The `roots` and all that they use. Reports each cycle.
pub(crate) fn of(
    workspace: &Workspace,
    bodies: &[Option<Body<'_>>],
    roots: &[DefinitionId],
    errors: &mut Vec<Error>,
) -> Vec<DefinitionId> {
    let mut states = vec![State::New; bodies.len()];
    let mut order = Vec::new();
    for &root in roots {
        if states[root] != State::New {
            continue;
        }
        states[root] = State::Open;
        // A chain of definitions may be of any length, so the walk keeps a stack of its own: each
        // definition that is open, and which of its mentions is next.
        let mut path = vec![(root, 0)];
        while let Some((id, next)) = path.last_mut() {
            let mention = bodies[*id].as_ref().and_then(|body| body.mentions.get(*next));
            *next += 1;
            match mention {
                None => {
                    states[*id] = State::Done;
                    order.push(*id);
                    path.pop();
                }
                Some(&(used, span)) => match states[used] {
                    State::New => {
                        states[used] = State::Open;
                        path.push((used, 0));
                    }
                    State::Open => errors.push(cycle(workspace, &path, used, span)),
                    State::Done => {}
                },
            }
        }
    }
    order
}

fn cycle(
    workspace: &Workspace,
    path: &[(DefinitionId, usize)],
    used: DefinitionId,
    span: Span,
) -> Error {
    let text = |id| workspace.symbols.text(workspace.definition(id).name.symbol);
    let others = path.iter().rev().map(|(id, _)| *id).take_while(|id| *id != used).take(5);
    let others: Vec<_> = others.map(|id| format!("`{}`", text(id))).collect();
    let through =
        if others.is_empty() { String::new() } else { format!(", through {}", others.join(", ")) };
    Error::new(span, format!("`{}` uses itself{through}", text(used)))
        .label("closes the cycle")
        .hint("definitions cannot be recursive; use `.begin` and `.loop`")
}
