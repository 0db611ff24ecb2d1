//! When each variable holds a value that may still be read.
//!
//! Statements are numbered in the order of the text, and a lifetime is a range of those numbers. Every
//! path assigns a variable before it reads it, so one that is first named inside a loop carries nothing
//! from pass to pass. One that is named before the loop and in it lives to the loop's end.

use crate::ir::visit::Mention;
use crate::ir::{Computation, Kernel, Operand, Place, Root, Statement, Variable};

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
    pub of: Vec<Option<Lifetime>>,
    pub copies: Vec<WholeCopy>,
    /// The number of the latest statement.
    now: usize,
    /// Where each enclosing loop starts, and the older variables that it names.
    loops: Vec<(usize, Vec<Variable>)>,
}

impl Lifetimes {
    pub fn new(kernel: &Kernel) -> Self {
        let of = vec![None; kernel.variables.len()];
        let mut lifetimes = Self { of, copies: Vec::new(), now: 0, loops: Vec::new() };
        lifetimes.block(&kernel.body);
        lifetimes
    }

    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            self.mentions(statement);
            if let Some((from, to)) = whole_copy(statement) {
                self.copies.push(WholeCopy { at: self.now, from, to });
            }
            // A thread runs a phase for each of its items, and an operator for each pair.
            let repeats = matches!(
                statement,
                Statement::Loop(..) | Statement::Phase(..) | Statement::Scan(_)
            );
            self.loops.extend(repeats.then(|| (self.now, Vec::new())));
            statement.blocks().for_each(|inner| self.block(inner));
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
            let lifetime = self.of[variable].get_or_insert(Lifetime {
                first: now,
                last: now,
                writes: Vec::new(),
            });
            lifetime.last = now;
            lifetime.writes.extend((mention == Mention::Write).then_some(now));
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

/// The bytes that a thread's variables may take. A compiler gives each array or record a place of its
/// own, but numbers that are not alive together share one.
pub fn variable_bytes(kernel: &Kernel) -> usize {
    let lifetimes = Lifetimes::new(kernel);
    let (mut compound, mut changes) = (0usize, vec![0isize; lifetimes.now + 2]);
    for (ty, lifetime) in kernel.variables.iter().zip(&lifetimes.of) {
        match (ty.scalar(), lifetime) {
            (_, None) => {}
            (None, Some(_)) => compound = compound.saturating_add(ty.size()),
            (Some(scalar), Some(lifetime)) => {
                changes[lifetime.first] += scalar.size().cast_signed();
                changes[lifetime.last + 1] -= scalar.size().cast_signed();
            }
        }
    }
    let alive = changes.iter().scan(0, |alive, change| {
        *alive += change;
        Some(alive.cast_unsigned())
    });
    compound.saturating_add(alive.max().unwrap_or(0))
}
