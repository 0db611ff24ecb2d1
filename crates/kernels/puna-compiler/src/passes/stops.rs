//! Stops a frame before it acts on what a failed item left unwritten.
//!
//! On the CPU a failure ends the frame at once. In a block only the failed item leaves its phase, since
//! the other threads wait at barriers, and its values are then arbitrary. Most code is harmless on such
//! values, as its accesses are checked and its outputs are never read. A *hazard* is not: a loop whose
//! length is not a constant may never end, and `unsafe` code may rely on the check that failed.
//!
//! So a thread remembers that it failed, and all threads vote on that before each hazard that may follow
//! a failure. A failed `check` needs no vote: the item goes on, on every device, and skips nothing.

use std::collections::HashSet;

use crate::ir::visit::{any, rewrite};
use crate::ir::{
    Block, Computation, Kernel, Operand, Place, Root, Safety, Scalar, Statement, Target,
};

/// Whether the kernel must not run on arbitrary values.
pub fn has_hazards(kernel: &Kernel) -> bool {
    any(&kernel.body, &is_hazard)
}

fn is_hazard(statement: &Statement) -> bool {
    let is_unsafe = |place: &Place| matches!(place.root, Root::Element(_, _, Safety::Promised));
    match statement {
        Statement::Loop(passes, _) => passes.is_none(),
        Statement::Define(_, Computation::Load(place)) | Statement::Store(place, _) => {
            is_unsafe(place)
        }
        _ => false,
    }
}

/// Whether some threads can fail in it while the others go on.
fn fails_apart(statement: &Statement) -> bool {
    matches!(statement, Statement::Phase(..) | Statement::Scan(_))
        && statement.any(&|inner| matches!(inner, Statement::Abandon))
}

pub fn run(kernel: &mut Kernel) {
    let has_failed = kernel.variables.len();
    let mut stops =
        Stops { has_failed: Operand::Variable(has_failed), exits: HashSet::new(), count: 0 };
    stops.block(&mut kernel.body, false);
    if stops.count == 0 {
        return;
    }
    kernel.variables.push(Scalar::Bool.into());
    let set = |value| Statement::Define(has_failed, Computation::Copy(Operand::truth(value)));
    rewrite(&mut kernel.body, &mut |statement, block| {
        block.extend(matches!(statement, Statement::Abandon).then(|| set(true)));
        block.push(statement);
    });
    kernel.body.insert(0, set(false));
}

/// Follows the code between phases. It is *in doubt* where a thread may have failed since the last vote.
struct Stops {
    has_failed: Operand,
    /// The targets of the jumps that are taken in doubt.
    exits: HashSet<Target>,
    count: usize,
}

impl Stops {
    /// Returns whether the block's end is in doubt.
    fn block(&mut self, block: &mut Block, mut in_doubt: bool) -> bool {
        for mut statement in std::mem::take(block) {
            in_doubt = match &mut statement {
                Statement::If(_, then, otherwise) => {
                    self.block(then, in_doubt) | self.block(otherwise, in_doubt)
                }
                Statement::Labelled(target, body) => {
                    self.block(body, in_doubt) | self.exits.remove(target)
                }
                Statement::Exit(target) => {
                    self.exits.extend(in_doubt.then_some(*target));
                    false
                }
                Statement::Abandon => false,
                Statement::Loop(passes, body) => {
                    let at_head = in_doubt || any(body, &fails_apart);
                    let votes = at_head && passes.is_none();
                    self.block(body, at_head && !votes);
                    if votes {
                        body.insert(0, self.vote());
                    }
                    // Only a jump leads out.
                    false
                }
                other => {
                    let votes = in_doubt && other.any(&is_hazard);
                    block.extend(votes.then(|| self.vote()));
                    in_doubt && !votes || fails_apart(other)
                }
            };
            block.push(statement);
        }
        in_doubt
    }

    fn vote(&mut self) -> Statement {
        self.count += 1;
        Statement::StopIfAny(self.has_failed)
    }
}
