//! Branches, loops and jumps.

use std::collections::HashMap;

use puna_syntax::{Arm, Id, Node};

use super::value::Val;
use super::{Activation, Flow, Lowering, Stop};
use crate::ir::{BinaryOp, Comparison, Computation, Operand, Statement, Target, Variable};

/// Where several paths meet, each with a value.
#[derive(Clone, Copy)]
pub(super) struct Join {
    target: Target,
    /// Made by the first path to arrive, whose value gives the type.
    result: Option<Variable>,
}

impl Join {
    fn value(self) -> Flow<Val> {
        self.result.map(|result| Val::Data(Operand::Variable(result))).ok_or(Stop::Diverged)
    }
}

type Joins = fn(&mut Activation) -> &mut HashMap<Id, Join>;

impl Lowering {
    fn join(&mut self) -> Join {
        Join { target: self.kernel.new_target(), result: None }
    }

    fn arrive(&mut self, join: &mut Join, value: Val) -> Flow<()> {
        let value = self.operand(value)?;
        let ty = self.kernel.type_of(value);
        let result = *join.result.get_or_insert_with(|| self.variable(ty));
        self.emit(Statement::Define(result, Computation::Copy(value)));
        Ok(())
    }

    fn leave<T>(&mut self, join: &mut Join, value: Val) -> Flow<T> {
        self.arrive(join, value)?;
        self.emit(Statement::Exit(join.target));
        Err(Stop::Diverged)
    }

    pub(super) fn jump(&mut self, joins: Joins, id: Id, value: Val) -> Flow<Val> {
        let Some(mut join) = joins(self.activation()).get(&id).copied() else {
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
        join.value()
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
        let mut join = self.join();
        joins(self.activation()).insert(id, join);
        let (mut block, value) = self.nested(body)?;
        join = joins(self.activation()).remove(&id).unwrap_or(join);
        if join.result.is_none() {
            self.block.extend(block);
            return value.ok_or(Stop::Diverged);
        }
        if let Some(value) = value {
            block.extend(self.nested(|lowering| lowering.arrive(&mut join, value))?.0);
        }
        self.emit(Statement::Labelled(join.target, block));
        join.value()
    }

    pub(super) fn forever<T>(&mut self, body: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<T> {
        let (block, _) = self.nested(body)?;
        self.emit(Statement::Loop(None, block));
        Err(Stop::Diverged)
    }

    /// Runs `body` for each value from `start` up to `end`, which is left out.
    pub(super) fn count(
        &mut self,
        start: Operand,
        end: Operand,
        body: impl FnOnce(&mut Self, Operand) -> Flow<()>,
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
        body: impl FnOnce(&mut Self, Operand, Target) -> Flow<()>,
    ) -> Flow<()> {
        let (ty, done) = (self.scalar_type(start)?, self.join().target);
        let counter = self.variable(ty.into());
        self.emit(Statement::Define(counter, Computation::Copy(start)));
        let (mut pass, _) =
            self.nested(|lowering| body(lowering, Operand::Variable(counter), done))?;
        let next = Computation::Binary(
            BinaryOp::Add,
            Operand::Variable(counter),
            Operand::Constant(ty, 1),
        );
        pass.push(Statement::Define(counter, next));
        self.emit(Statement::Labelled(done, vec![Statement::Loop(passes, pass)]));
        Ok(())
    }

    pub(super) fn choose(&mut self, subject: &'static Node, arms: &'static [Arm]) -> Flow<Val> {
        let (subject, mut join) = (self.evaluate(subject)?, self.join());
        let (block, _) = self.nested(|lowering| {
            for (number, arm) in arms.iter().enumerate() {
                // rustc has shown that some arm matches.
                let is_last = number + 1 == arms.len();
                let matches = if is_last {
                    Operand::truth(true)
                } else {
                    lowering.test(&arm.pattern, subject.clone())?
                };
                let taken = |lowering: &mut Self| {
                    lowering.bind(&arm.pattern, subject.clone())?;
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
        join.value()
    }
}
