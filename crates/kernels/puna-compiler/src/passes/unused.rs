//! Removes what nothing depends on: values that are never read or have no size, and labels with no jump.

use std::collections::HashSet;

use super::ThreadPlan;
use crate::ir::visit::{Mention, each};
use crate::ir::{Code, IdList, Kernel, Place, Root, Statement, Target, Type, Variable};

pub(super) fn run(kernel: &mut Kernel, _: &ThreadPlan<'_>) {
    let reads = kernel.variables.iter().map(|_| 0).collect();
    let mut uses = Demand { types: &kernel.variables, reads, jumps: HashSet::new() };
    each(&kernel.body, &mut |statement| uses.count_reads(statement, 1));
    uses.prune(&mut kernel.body);
}

struct Demand<'k> {
    types: &'k IdList<Variable, Type>,
    reads: IdList<Variable, isize>,
    jumps: HashSet<Target>,
}

impl Demand<'_> {
    fn count_reads(&mut self, statement: &Statement, change: isize) {
        statement.variables(&mut |&variable, mention| {
            self.reads[variable] += if mention == Mention::Read { change } else { 0 };
        });
    }

    /// It goes backwards, so that what fed only a removed statement goes too.
    fn prune(&mut self, code: &mut Code) {
        let mut kept = Code::new();
        while let Some(mut statement) = code.pop() {
            statement.nested_mut().for_each(|inner| self.prune(inner));
            if let Statement::Exit(target) = statement {
                self.jumps.insert(target);
            }
            match statement {
                Statement::Labelled(target, body) if !self.jumps.contains(&target) => {
                    kept.extend(body.into_iter().rev())
                }
                statement if self.is_idle(&statement) => self.count_reads(&statement, -1),
                statement => kept.push(statement),
            }
        }
        code.extend(kept.into_iter().rev());
    }

    fn is_idle(&self, statement: &Statement) -> bool {
        let is_unread =
            |variable: Variable| self.reads[variable] == 0 || self.types[variable].size() == 0;
        match statement {
            Statement::Define(variable, computation) => {
                is_unread(*variable) && !computation.has_effects()
            }
            Statement::Store(Place { root, ty, .. }, _) => {
                ty.size() == 0 || matches!(root, Root::Variable(variable) if is_unread(*variable))
            }
            Statement::If(_, then, otherwise) => then.is_empty() && otherwise.is_empty(),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn values_that_reach_nothing_go_with_their_inputs_and_labels() {
        let kernel = item_kernel(|b| {
            b.labelled(|_| b.when(coin(b), || _ = b.mul(unknown(b), word(3))));
            b.store(own(OUT), word(1));
        });
        assert_eq!(body_text(&after("unused", &kernel, WARPS)), "p2[own] = 1");
    }

    #[test]
    fn an_atomic_stays_although_its_result_is_unused() {
        let kernel = item_kernel_with(PortKind::Atomic, Scalar::U32, |b| {
            _ = b.atomic(AtomicOp::Add, extra(word(0)), word(1))
        });
        assert_eq!(outline(&after("unused", &kernel, WARPS)), "atomic");
    }
}
