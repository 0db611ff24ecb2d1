//! Skips a kernel that has [hazards](crate::analysis::is_hazard) if an earlier one on its stream has failed.
//!
//! The news is in one of two scratch words, and this launch writes only the other. So all its threads read
//! the same, and leave together. `puna_core::hal::SCRATCH_WORDS` gives the protocol.

use super::ThreadPlan;
use crate::ir::build::{rebuild, word};
use crate::ir::{Kernel, Place, Root, Scalar, Statement};

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    if !plan.summary.is_guarded {
        return;
    }
    rebuild(kernel, |b, body| {
        let turn = b.load(Place::whole(Root::Passed(plan.stream().turn), Scalar::U32.into()));
        let has_failed = b.differ(b.load(plan.scratch(b.sub(word(1), turn), Scalar::U32)), word(0));
        b.labelled(|end| {
            b.when(has_failed, || {
                let is_first = plan.is_first_of_grid(b);
                b.when(is_first, || b.store(plan.scratch(turn, Scalar::U32), word(1)));
                b.push(Statement::Exit(end));
            });
            b.extend(body);
        });
    });
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_kernel_with_a_hazard_first_looks_for_an_earlier_failure() {
        let kernel = after("guard", &item_kernel(hazard), LOOPS);
        assert!(outline(&kernel).starts_with("until(if(if() exit) if("));
        assert_eq!(count(&kernel, "= sub 1, "), 1, "it reads the word that it does not write");
    }

    #[test]
    fn other_kernels_pay_nothing() {
        let kernel = item_kernel(|b| check(b, coin(b)));
        assert_eq!(
            after("guard", &kernel, LOOPS).to_string(),
            after("bins", &kernel, LOOPS).to_string()
        );
    }
}
