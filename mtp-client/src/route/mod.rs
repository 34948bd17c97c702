//! The three ways to talk to a module, behind one call: the platform's server mode and VSTest's
//! design mode, both over a socket, and the platform's command line.

mod command_line;
mod launch;
mod socket;

pub(crate) use self::command_line::{RUN as COMMAND_LINE_ARGUMENTS, lacks as command_line_lacks};
pub(crate) use self::launch::Launch;
pub(crate) use self::socket::arguments as socket_arguments;
use crate::ending::Fault;
use crate::ledger::Ledger;

/// Starts the module, and tells the ledger all that it says.
pub(crate) async fn carry_out(
    mut launch: Launch<'_>,
    ledger: &mut Ledger<'_>,
) -> Result<(), Fault> {
    launch.complete_command()?;
    if launch.uses_command_line {
        command_line::carry_out(&launch, ledger).await
    } else {
        socket::carry_out(&launch, ledger).await
    }
}
