//! `poll`, `repoll` and `submit`.
//!
//! `poll(a, b) { client => ..., else => ... }` is Par's one source of nondeterminism. It keeps a
//! *pool* of channels, its *clients*, and runs the first branch on whichever is ready. That branch
//! ends with `submit(...)`, which puts clients back and polls again. `else` runs once the pool is
//! empty. `repoll` goes on with the same pool and other branches.
//!
//! So it is a loop over many subjects, and has a mark as a `.begin` has: only parts of the client
//! that is served may be submitted. Its pool is a linear variable of the first branch, which makes
//! each path through that branch submit exactly once.

use super::context::{Context, Local};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Expression, Poll, Scope, Subject};
use crate::types::{Node, Ty};

impl<'a> Checker<'a> {
    pub(super) fn poll(&mut self, mut context: Context, poll: &Poll<'a>, goal: Goal) -> Result<()> {
        let served = if poll.is_repoll {
            self.reopen(&mut context, poll)?
        } else {
            self.new_pool(&mut context, poll)?
        };
        self.add_point(&context, poll.scope, served, goal);
        let mut active = context.clone();
        // Any type that cannot be dropped will do for the pool.
        let linear = self.types.make(Node::Continuation);
        let pool = Local { served: Some(served), ..Local::new(linear, poll.span) };
        self.put(&mut active, poll.pool, pool)?;
        let client = self.types.unfold(served);
        self.put(&mut active, poll.client.variable, Local::new(client, poll.client.span))?;
        self.process(active, &poll.active, goal)?;
        self.process(context, &poll.otherwise, goal)
    }

    /// Gives the marked type of the clients.
    fn new_pool(&mut self, context: &mut Context, poll: &Poll<'a>) -> Result<Ty> {
        let mut common = self.types.never();
        for client in &poll.clients {
            let found = self.infer(context, client)?;
            common = self.with_client(common, found, client)?;
        }
        let client = self.recursive(common, poll.clients[0].span, "`poll`")?;
        self.current.pools.insert(poll.pool, client);
        let mark = self.fresh_mark();
        Ok(self.types.marked(client, Some(mark)))
    }

    /// A `repoll` may add clients that are parts of nothing. The type that it serves then has no
    /// mark, which keeps its `submit`s from going back to the outer `poll`.
    fn reopen(&mut self, context: &mut Context, poll: &Poll<'a>) -> Result<Ty> {
        let allowed = *self.current.pools.get(&poll.pool).ok_or_else(Error::follow_up)?;
        let pool = self.take(context, Subject { variable: poll.pool, span: poll.span })?;
        let mut served = pool.served.unwrap_or(allowed);
        for client in &poll.clients {
            let found = self.infer(context, client)?;
            let found = self.recursive(found, client.span, "`repoll`")?;
            self.fit(found, allowed, client.span)?;
            served = self.with_client(served, found, client)?;
        }
        Ok(served)
    }

    fn with_client(&mut self, common: Ty, found: Ty, client: &Expression<'a>) -> Result<Ty> {
        let joined = self.types.join(common, found);
        joined.ok_or_else(|| self.no_common_type("the clients", common, found, client.span))
    }

    pub(super) fn submit(
        &mut self,
        context: &mut Context,
        scope: Scope,
        pool: Subject,
        clients: &[Expression<'a>],
    ) -> Result<()> {
        let wanted = self.point(scope)?.subject;
        for client in clients {
            let found = self.infer(context, client)?;
            if !self.types.fits(found, wanted) {
                self.fit_unmarked(found, wanted, client.span)?;
                return Err(Error::new(client.span, "this `submit` may never end")
                    .label("not a part of the client that is served")
                    .hint("submit what is left of the client, or use `repoll`"));
            }
        }
        let served = self.take(context, pool)?.served.unwrap_or(wanted);
        if !self.types.fits(served, wanted) {
            return Err(Error::new(pool.span, "this `submit` may never end")
                .label("goes back past a `repoll` that has added new clients")
                .hint("submit to that `repoll` instead"));
        }
        Ok(())
    }
}
