//! Iterators that `next` advances.

use super::iterator::Chain;
use super::sequence::{Sequence, number};
use super::value::Val;
use super::{Flow, Lowering};
use crate::ir::{BinaryOp, Comparison, Computation, Scalar, Statement, Variable};

/// A sequence in a `mut` variable.
#[derive(Clone)]
pub(super) struct SequenceCursor {
    sequence: Sequence,
    /// The number of the next element.
    position: Variable,
    has_more: Variable,
}

impl Lowering {
    /// A cursor at the start of `chain`, or the chain itself if it cannot be stopped and taken up again.
    pub(super) fn cursor(&mut self, chain: Chain) -> Flow<Val> {
        let sequence = match chain {
            Chain::Range(start, end, is_closed) if !self.scalar_type(start)?.is_float() => {
                self.numbers(start, end, is_closed)
            }
            Chain::Sequence(sequence) => sequence,
            other => return Ok(Val::iterator(other)),
        };
        let [position, has_more] = [number(0), sequence.has_elements].map(|initial| {
            let variable = self.variable(self.kernel.type_of(initial));
            self.emit(Statement::Define(variable, Computation::Copy(initial)));
            variable
        });
        Ok(Val::Cursor(SequenceCursor { sequence, position, has_more }))
    }

    /// The elements that are left now.
    pub(super) fn remainder(
        &mut self,
        SequenceCursor { sequence, position, has_more }: SequenceCursor,
    ) -> Chain {
        let position = self.compute(Scalar::U64, Computation::Copy(position.into()));
        let mut rest = self.skipped(sequence, position);
        rest.has_elements = self.compute(Scalar::Bool, Computation::Copy(has_more.into()));
        Chain::Sequence(rest)
    }

    pub(super) fn next(&mut self, iterator: Val) -> Flow<Val> {
        let Val::Cursor(SequenceCursor { sequence, position, has_more }) = iterator.referent()
        else {
            return self.refuse(
                "`next` takes a range or a slice, with no `filter` or the like: use `find` or `for`",
            );
        };
        let advance = |lowering: &mut Self| {
            let taken = lowering.compute(Scalar::U64, Computation::Copy(position.into()));
            let goes_on = lowering.compare(Comparison::NotEqual, taken, sequence.last);
            lowering.emit(Statement::Define(has_more, Computation::Copy(goes_on)));
            let after = Computation::Binary(BinaryOp::Add, taken, number(1));
            lowering.emit(Statement::Define(position, after));
            lowering.element(&sequence, taken).and_then(|element| lowering.some(element))
        };
        let goes_on = self.compute(Scalar::Bool, Computation::Copy(has_more.into()));
        self.branch(goes_on, advance, |_| Ok(Val::nothing()))
    }

    /// Only `next` leaves an iterator where it stopped.
    pub(super) fn refuse_borrowed_iterator(&self, val: &Val) -> Flow<()> {
        match val {
            Val::Reference(_)
                if matches!(val.clone().referent(), Val::Cursor(_) | Val::Iterator(_)) =>
            {
                self.refuse(
                    "an iterator is used through a reference: take it by value, or call `next`",
                )
            }
            _ => Ok(()),
        }
    }
}
