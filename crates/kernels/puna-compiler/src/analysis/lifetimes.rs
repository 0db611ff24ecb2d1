//! When each variable holds a value that may still be read.
//!
//! Statements are numbered in the order of the text, and a lifetime is a range of those numbers. Every
//! path assigns a variable before it reads it, so one that is first named inside a loop carries nothing
//! from pass to pass, unless the loop fills it part by part. One that is named before the loop and in it
//! lives to the loop's end.

use std::collections::HashSet;

use crate::ir::visit::{Mention, each};
use crate::ir::{Computation, IdList, Kernel, Operand, Place, Root, Statement, Step, Variable};

/// A value up to this size may stay in registers.
pub const SMALL_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lifetime {
    pub first: usize,
    pub last: usize,
    /// The statements that assign all or part of the variable.
    pub writes: Vec<usize>,
}

/// A statement that copies one whole variable to another.
#[derive(Clone, Copy, Debug)]
pub struct WholeCopy {
    pub at: usize,
    pub from: Variable,
    pub to: Variable,
}

#[derive(Debug)]
pub struct Lifetimes {
    /// `None` for a variable that no statement names.
    pub of: IdList<Variable, Option<Lifetime>>,
    pub copies: Vec<WholeCopy>,
    /// The number of the latest statement.
    now: usize,
    /// Where each enclosing loop starts, and the older variables that it names.
    loops: Vec<(usize, Vec<Variable>)>,
}

impl Lifetimes {
    pub fn new(kernel: &Kernel) -> Self {
        let of = kernel.variables.iter().map(|_| None).collect();
        let mut lifetimes = Self { of, copies: Vec::new(), now: 0, loops: Vec::new() };
        lifetimes.code(&kernel.body);
        lifetimes
    }

    fn code(&mut self, code: &[Statement]) {
        for statement in code {
            self.mentions(statement);
            if let Some((from, to)) = whole_copy(statement) {
                self.copies.push(WholeCopy { at: self.now, from, to });
            }
            let repeats = statement.repeats();
            self.loops.extend(repeats.then(|| (self.now, Vec::new())));
            statement.nested().for_each(|inner| self.code(inner));
            if repeats {
                self.mentions(statement);
                for variable in self.loops.pop().into_iter().flat_map(|(_, older)| older) {
                    self.of[variable].iter_mut().for_each(|lifetime| lifetime.last = self.now);
                }
            }
        }
    }

    fn mentions(&mut self, statement: &Statement) {
        self.now += 1;
        let now = self.now;
        statement.variables(&mut |&variable, mention| {
            let filling_loop = self.loops.last().filter(|_| mention == Mention::WritePart);
            let first = filling_loop.map_or(now, |(start, _)| *start);
            let lifetime =
                self.of[variable].get_or_insert(Lifetime { first, last: now, writes: Vec::new() });
            lifetime.last = now;
            lifetime.writes.extend((mention != Mention::Read).then_some(now));
            if let Some((_, older)) =
                self.loops.iter_mut().find(|(start, _)| *start >= lifetime.first)
            {
                older.push(variable);
            }
        });
    }
}

/// The source and the destination, if `statement` copies one whole variable to another.
pub fn whole_copy(statement: &Statement) -> Option<(Variable, Variable)> {
    let whole = |place: &Place| match place.root {
        Root::Variable(variable) if place.path.is_empty() => Some(variable),
        _ => None,
    };
    match statement {
        Statement::Define(to, Computation::Copy(Operand::Variable(from))) => Some((*from, *to)),
        Statement::Define(to, Computation::Load(from)) => Some((whole(from)?, *to)),
        Statement::Store(to, Operand::Variable(from)) => Some((*from, whole(to)?)),
        _ => None,
    }
}

/// The bytes that one thread's variables take, which depends on the driver's compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrivateBytes {
    /// Each large variable has a place of its own, and small ones that are not alive together share one.
    pub least: usize,
    /// Each array that is indexed by a variable has its own too.
    pub most: usize,
}

impl PrivateBytes {
    pub fn of(kernel: &Kernel) -> Self {
        let mut indexed = HashSet::new();
        each(&kernel.body, &mut |statement| {
            if let Some(Place { root: Root::Variable(variable), path, .. }) = statement.place()
                && path.iter().any(|step| matches!(step, Step::Index(Operand::Variable(_))))
            {
                indexed.insert(*variable);
            }
        });
        let lifetimes = Lifetimes::new(kernel);
        let (mut large, mut small_indexed, mut changes) =
            (0usize, 0, vec![0isize; lifetimes.now + 2]);
        for (variable, lifetime) in lifetimes.of.entries() {
            let (Some(lifetime), bytes) = (lifetime, kernel.variables[variable].size()) else {
                continue;
            };
            if bytes > SMALL_BYTES {
                large = large.saturating_add(bytes);
            } else {
                small_indexed += if indexed.contains(&variable) { bytes } else { 0 };
                changes[lifetime.first] += bytes.cast_signed();
                changes[lifetime.last + 1] -= bytes.cast_signed();
            }
        }
        let alive = changes.iter().scan(0, |alive, change| {
            *alive += change;
            Some(alive.cast_unsigned())
        });
        let least = large.saturating_add(alive.max().unwrap_or(0));
        Self { least, most: least.saturating_add(small_indexed) }
    }
}

#[cfg(test)]
mod tests {
    use super::{Lifetimes, PrivateBytes};
    use crate::testing::*;

    #[test]
    fn a_variable_from_before_a_loop_lives_to_its_end() {
        let mut variables = Vec::new();
        let kernel = item_kernel(|b| {
            let outer = b.named("outer", word(1));
            counted(b, 4, |_| {
                let inner = b.named("inner", outer);
                b.store(own(OUT), inner);
                variables = vec![outer, inner, b.named("later", word(2))];
            });
        });
        let lifetimes = Lifetimes::new(&kernel).of;
        let [outer, inner, later] = [0, 1, 2].map(|n| lifetimes[variables[n]].clone().unwrap());
        assert!(inner.last < later.first && later.last < outer.last);
    }

    #[test]
    fn small_values_share_their_bytes_and_large_ones_do_not() {
        let bytes = |words, count| {
            PrivateBytes::of(&item_kernel(|b| {
                let index = b.named("index", word(0));
                for _ in 0..count {
                    let array = b.variable(array(words), "array");
                    b.define(array, Computation::Zero);
                    b.store(own(OUT), b.load(b.element(array, index)));
                }
            }))
        };
        assert_eq!(bytes(10, 100), PrivateBytes { least: 48, most: 4048 });
        assert_eq!(bytes(100, 3), PrivateBytes { least: 1208, most: 1208 });
    }
}
