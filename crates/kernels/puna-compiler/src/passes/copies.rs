//! Keeps a thread from holding a large value twice.
//!
//! Lowering copies a value at each `let`, call and return, and C has all variables for the whole kernel.
//! A C compiler sees through that for small values only. So two large variables become one where
//!
//! - one is a copy of the other, which is never used again;
//! - one is a copy of the other, and neither changes while the copy is in use; or
//! - they have one type, and are never in use together.

use super::ThreadPlan;
use crate::analysis::{Lifetime, Lifetimes, SMALL_BYTES, WholeCopy, whole_copy};
use crate::ir::visit::rewrite;
use crate::ir::{IdList, Kernel, Variable};

pub(super) fn run(kernel: &mut Kernel, _: &ThreadPlan<'_>) {
    let is_large = |variable: Variable| kernel.variables[variable].size() > SMALL_BYTES;
    let Lifetimes { of: mut lifetimes, copies, .. } = Lifetimes::new(kernel);
    // The variable that stands for each. Only those that stand for themselves keep a lifetime.
    let mut homes: IdList<Variable, Variable> = kernel.variables.ids().collect();

    for WholeCopy { at, from, to } in copies.into_iter().filter(|copy| is_large(copy.to)) {
        let home = homes[from];
        let (Some(source), Some(copy)) = (&lifetimes[home], &lifetimes[to]) else { continue };
        let is_moved = source.last == at;
        let stays_equal = copy.writes == [at]
            && !source.writes.iter().any(|write| (at..=copy.last).contains(write));
        if home != to && copy.first == at && (is_moved || stays_equal) {
            homes[to] = home;
            absorb(&mut lifetimes, home, to);
        }
    }

    let mut by_start: Vec<(usize, Variable)> = homes
        .ids()
        .filter(|&variable| is_large(variable))
        .filter_map(|variable| Some((lifetimes[variable].as_ref()?.first, variable)))
        .collect();
    by_start.sort_unstable();
    let mut kept: Vec<Variable> = Vec::new();
    for (first, variable) in by_start {
        let is_free = |&&other: &&Variable| {
            kernel.variables[other] == kernel.variables[variable]
                && lifetimes[other].as_ref().is_some_and(|other| other.last < first)
        };
        match kept.iter().find(is_free) {
            Some(&home) => {
                homes[variable] = home;
                absorb(&mut lifetimes, home, variable);
            }
            None => kept.push(variable),
        }
    }

    rewrite(&mut kernel.body, &mut |mut statement, code| {
        // A copy's home may itself have been given one.
        statement.variables_mut(&mut |variable, _| *variable = homes[homes[*variable]]);
        if whole_copy(&statement).is_none_or(|(from, to)| from != to) {
            code.push(statement);
        }
    });
}

/// Adds the lifetime of `guest` to that of `home`, which starts no later.
fn absorb(lifetimes: &mut IdList<Variable, Option<Lifetime>>, home: Variable, guest: Variable) {
    if let (Some(guest), Some(home)) = (lifetimes[guest].take(), &mut lifetimes[home]) {
        home.last = home.last.max(guest.last);
        home.writes.extend(guest.writes);
    }
}

#[cfg(test)]
mod tests {
    use crate::ir::visit::assigned;
    use crate::testing::*;

    /// How many arrays are left, given a new one and ways to copy, change and read one.
    fn arrays(words: usize, build: impl FnOnce(&Builder<'_>, &dyn Fn() -> Variable)) -> usize {
        let new = |b: &Builder<'_>| {
            let array = b.variable(array(words), "array");
            b.define(array, Computation::Zero);
            array
        };
        let kernel = after("copies", &item_kernel(|b| build(b, &|| new(b))), WARPS);
        let mut left = assigned(&kernel.body);
        left.retain(|&variable| kernel.variables[variable] == array(words));
        left.into_iter().collect::<std::collections::HashSet<_>>().len()
    }

    fn read(b: &Builder<'_>, array: Variable) {
        b.store(own(OUT), b.load(b.element(array, word(0))));
    }

    fn change(b: &Builder<'_>, array: Variable) {
        b.store(b.element(array, word(0)), word(1));
    }

    #[test]
    fn a_large_value_moves_in_place() {
        let moved = |b: &Builder<'_>, new: &dyn Fn() -> Variable| {
            let copy = b.named("copy", new());
            change(b, copy);
            read(b, copy);
        };
        assert_eq!([arrays(100, moved), arrays(4, moved)], [1, 2]);
    }

    #[test]
    fn a_copy_is_kept_only_if_either_side_changes_while_both_live() {
        for (changed, expected) in [(None, 1), (Some(0), 2), (Some(1), 2)] {
            let left = arrays(100, |b, new| {
                let original = new();
                let both = [original, b.named("copy", original)];
                changed.into_iter().for_each(|side: usize| change(b, both[side]));
                both.into_iter().for_each(|array| read(b, array));
            });
            assert_eq!(left, expected, "{changed:?}");
        }
    }

    #[test]
    fn a_copy_in_a_loop_is_no_move() {
        let left = arrays(100, |b, new| {
            let original = new();
            counted(b, 2, |_| {
                let copy = b.named("copy", original);
                read(b, copy);
                change(b, copy);
            });
        });
        assert_eq!(left, 2);
    }

    #[test]
    fn values_that_are_never_alive_together_share_a_variable() {
        assert_eq!(arrays(100, |b, new| (0..5).for_each(|_| read(b, new()))), 1);
        assert_eq!(
            arrays(100, |b, new| [new(), new()].into_iter().for_each(|array| read(b, array))),
            2
        );
    }
}
