//! Keeps a thread from holding a large value twice.
//!
//! Lowering copies a value at each `let`, call and return, and C has all variables for the whole kernel.
//! A C compiler sees through that for small values only. So two large variables become one where
//!
//! - one is a copy of the other, which is never used again;
//! - one is a copy of the other, and neither changes while the copy is in use; or
//! - they have one type, and are never in use together.

use super::lifetimes::{Lifetime, Lifetimes, WholeCopy, whole_copy};
use crate::ir::visit::rewrite;
use crate::ir::{Kernel, Type, Variable};

/// A value up to this size may stay in registers, which sharing a variable could prevent.
const SMALL_BYTES: usize = 256;

pub fn run(kernel: &mut Kernel) {
    let is_large = |variable: Variable| kernel.variables[variable].size() > SMALL_BYTES;
    let Lifetimes { of: mut lifetimes, copies, .. } = Lifetimes::new(kernel);
    // The variable that stands for each. Only those that stand for themselves keep a lifetime.
    let mut homes: Vec<Variable> = (0..kernel.variables.len()).collect();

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

    let mut by_start: Vec<(usize, Variable)> = (0..homes.len())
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

    rewrite(&mut kernel.body, &mut |mut statement, block| {
        // A copy's home may itself have been given one.
        statement.variables_mut(&mut |variable, _| *variable = homes[homes[*variable]]);
        if whole_copy(&statement).is_none_or(|(from, to)| from != to) {
            block.push(statement);
        }
    });
    for (variable, _) in homes.iter().enumerate().filter(|(variable, home)| variable != *home) {
        kernel.variables[variable] = Type::record([]);
    }
}

/// Adds the lifetime of `guest` to that of `home`, which starts no later.
fn absorb(lifetimes: &mut [Option<Lifetime>], home: Variable, guest: Variable) {
    if let (Some(guest), Some(home)) = (lifetimes[guest].take(), &mut lifetimes[home]) {
        home.last = home.last.max(guest.last);
        home.writes.extend(guest.writes);
    }
}
