//! Branches, loops and jumps.

use std::collections::HashMap;

use puna_syntax::{Arm, Id, Node, Pattern};

use super::choice::selection;
use super::value::Val;
use super::{Activation, Flow, Lowering, Stop};
use crate::ir::{BinaryOp, Comparison, Computation, Operand, Statement, Target, Variable};

/// Where several paths meet, each with a value.
pub(super) struct Join {
    target: Target,
    /// Made by the first path to arrive. It has the value if that is data, and otherwise selects a candidate.
    result: Option<Variable>,
    candidates: Vec<(usize, Val)>,
}

type Joins = fn(&mut Activation) -> &mut HashMap<Id, Join>;

impl Lowering {
    pub(super) fn join(&mut self) -> Join {
        Join { target: self.kernel.new_target(), result: None, candidates: Vec::new() }
    }

    pub(super) fn arrive(&mut self, join: &mut Join, value: Val) -> Flow<()> {
        let data_type = match join.result {
            None => self.natural_type(&value),
            Some(result) => {
                join.candidates.is_empty().then(|| self.kernel.variables[result].clone())
            }
        };
        let value = if let Some(ty) = data_type {
            self.operand_as(value, &ty)?
        } else {
            join.candidates.iter().try_for_each(|(_, other)| self.confirm_alike(other, &value))?;
            let number = join.candidates.len();
            join.candidates.push((number, self.read(value)));
            selection(number)
        };
        let ty = self.kernel.type_of(value);
        let result = *join.result.get_or_insert_with(|| self.variable(ty));
        self.emit(Statement::Define(result, Computation::Copy(value)));
        Ok(())
    }

    /// The value of whichever path arrived.
    pub(super) fn joined(&mut self, join: Join) -> Flow<Val> {
        let result = Operand::Variable(join.result.ok_or(Stop::Diverged)?);
        match Val::chosen(result, join.candidates) {
            None => Ok(Val::Data(result)),
            Some(chosen) => match self.natural_type(&chosen) {
                Some(ty) => self.operand_as(chosen, &ty).map(Val::Data),
                None => Ok(chosen),
            },
        }
    }

    fn leave<T>(&mut self, join: &mut Join, value: Val) -> Flow<T> {
        self.arrive(join, value)?;
        self.emit(Statement::Exit(join.target));
        Err(Stop::Diverged)
    }

    pub(super) fn jump(&mut self, joins: Joins, id: Id, value: Val) -> Flow<Val> {
        let Some(mut join) = joins(self.activation()).remove(&id) else {
            return self.refuse("a jump leads nowhere");
        };
        let diverged = self.leave(&mut join, value);
        joins(self.activation()).insert(id, join);
        diverged
    }

    pub(super) fn branch(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self) -> Flow<Val>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        // A side that cannot run is left out, with whatever it would need of the device.
        if let Operand::Constant(_, truth) = condition {
            return if truth == 0 { otherwise(self) } else { then(self) };
        }
        let mut join = self.join();
        let (then, _) = self.nested(|lowering| {
            then(lowering).and_then(|value| lowering.arrive(&mut join, value))
        })?;
        let (otherwise, _) = self.nested(|lowering| {
            otherwise(lowering).and_then(|value| lowering.arrive(&mut join, value))
        })?;
        self.emit(Statement::If(condition, then, otherwise));
        self.joined(join)
    }

    /// A block that `break` to `id` leaves.
    pub(super) fn labelled(
        &mut self,
        id: Id,
        body: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        self.target_of(|activation| &mut activation.breaks, id, body)
    }

    /// One pass of loop `id`, which `continue` leaves.
    pub(super) fn pass(&mut self, id: Id, body: &'static Node) -> Flow<()> {
        self.target_of(|activation| &mut activation.continues, id, |lowering| lowering.value(body))
            .map(drop)
    }

    fn target_of(
        &mut self,
        joins: Joins,
        id: Id,
        body: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let join = self.join();
        joins(self.activation()).insert(id, join);
        let (mut block, value) = self.nested(body)?;
        let join = joins(self.activation()).remove(&id);
        let mut join = join.unwrap_or_else(|| self.join());
        if join.result.is_none() {
            self.block.extend(block);
            return value.ok_or(Stop::Diverged);
        }
        if let Some(value) = value {
            block.extend(self.nested(|lowering| lowering.arrive(&mut join, value))?.0);
        }
        self.emit(Statement::Labelled(join.target, block));
        self.joined(join)
    }

    pub(super) fn forever<T>(&mut self, mut body: impl FnMut(&mut Self) -> Flow<()>) -> Flow<T> {
        let block = self.repeated(&mut body)?;
        self.emit(Statement::Loop(None, block));
        Err(Stop::Diverged)
    }

    /// Runs `body` for each value from `start` up to `end`, which is left out.
    pub(super) fn count(
        &mut self,
        start: Operand,
        end: Operand,
        mut body: impl FnMut(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        // The body may index an array that has no elements, and so no place in C.
        if matches!(start, Operand::Constant(..)) && start == end {
            return Ok(());
        }
        let passes = match (start, end) {
            (Operand::Constant(ty, start), Operand::Constant(_, end)) => {
                usize::try_from(ty.integer(end) - ty.integer(start)).ok()
            }
            _ => None,
        };
        self.counted(start, passes, |lowering, counter, done| {
            let has_more = lowering.compare(Comparison::Less, counter, end);
            lowering.emit(Statement::If(has_more, Vec::new(), vec![Statement::Exit(done)]));
            body(lowering, counter)
        })
    }

    /// Runs `body` with a counter that rises from `start`, until it exits to the target that it is given.
    pub(super) fn counted(
        &mut self,
        start: Operand,
        passes: Option<usize>,
        mut body: impl FnMut(&mut Self, Operand, Target) -> Flow<()>,
    ) -> Flow<()> {
        let (ty, done) = (self.scalar_type(start)?, self.join().target);
        let counter = self.variable(ty.into());
        self.emit(Statement::Define(counter, Computation::Copy(start)));
        let mut pass = self.repeated(&mut |lowering| body(lowering, counter.into(), done))?;
        let next = Computation::Binary(
            BinaryOp::Add,
            Operand::Variable(counter),
            Operand::Constant(ty, 1),
        );
        pass.push(Statement::Define(counter, next));
        self.emit(Statement::Labelled(done, vec![Statement::Loop(passes, pass)]));
        Ok(())
    }

    /// `if`. A condition that is one `let` makes its variables in the branch that uses them.
    pub(super) fn conditional(
        &mut self,
        condition: &'static Node,
        then: impl FnOnce(&mut Self) -> Flow<Val>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let Node::Matches(pattern, subject) = condition else {
            let condition = self.data(condition)?;
            return self.branch(condition, then, otherwise);
        };
        let subject = self.evaluate(subject)?;
        let matches = self.test(pattern, subject.clone())?;
        let taken =
            |lowering: &mut Self| lowering.bind(pattern, subject).and_then(|()| then(lowering));
        self.branch(matches, taken, otherwise)
    }

    pub(super) fn choose(&mut self, subject: &'static Node, arms: &'static [Arm]) -> Flow<Val> {
        let (subject, mut join) = (self.evaluate(subject)?, self.join());
        let (block, _) = self.nested(|lowering| {
            // A guard that fails is tried again with the variables of the next case that matches.
            let cases = arms.iter().flat_map(|arm| match &arm.pattern {
                Pattern::Either(cases, variables)
                    if arm.guard.is_some() && !variables.is_empty() =>
                {
                    Vec::from_iter(cases.iter().map(|case| (case, arm)))
                }
                pattern => vec![(pattern, arm)],
            });
            let mut cases = cases.peekable();
            while let Some((pattern, arm)) = cases.next() {
                // rustc has shown that some arm matches.
                let is_last = cases.peek().is_none();
                let matches = if is_last {
                    Operand::truth(true)
                } else {
                    lowering.test(pattern, subject.clone())?
                };
                let taken = |lowering: &mut Self| {
                    lowering.bind(pattern, subject.clone())?;
                    let guard = arm
                        .guard
                        .as_ref()
                        .map_or(Ok(Operand::truth(true)), |guard| lowering.data(guard))?;
                    let body = |lowering: &mut Self| {
                        lowering.value(&arm.body).and_then(|value| lowering.leave(&mut join, value))
                    };
                    lowering.branch(guard, body, |_| Ok(Val::UNIT))
                };
                lowering.branch(matches, taken, |_| Ok(Val::UNIT))?;
            }
            Ok(())
        })?;
        self.emit(Statement::Labelled(join.target, block));
        self.joined(join)
    }
}
