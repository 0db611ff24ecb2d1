//! Sequences in which each element is computed from its number: ranges, arrays and slices, under most adaptors.

use std::rc::Rc;

use super::iterator::{Consumer, Mapping};
use super::value::Val;
use super::{Flow, Lowering};
use crate::ir::{BinaryOp, Comparison, Computation, Math, Operand, Scalar, Statement, Type};

#[derive(Clone)]
pub(super) struct Sequence {
    pub has_elements: Operand,
    /// The number of the last element. A length would overflow for a full range.
    pub last: Operand,
    /// Whether computing an element calls the user's code, so that none may be passed over.
    pub has_effects: bool,
    origin: Rc<SequenceOrigin>,
}

enum SequenceOrigin {
    From(Operand),
    /// With whether they are borrowed.
    Elements(Val, bool),
    /// Slices of up to `size` elements, whose starts are `step` apart.
    Slices {
        whole: Val,
        length: Operand,
        size: Operand,
        step: Operand,
    },
    Reversed(Sequence),
    Numbered(Sequence),
    Stepped(Sequence, Operand),
    Skipped(Sequence, Operand),
    Changed(Sequence, Mapping),
    Zipped(Sequence, Sequence),
}

pub(super) const fn number(value: u64) -> Operand {
    Operand::Constant(Scalar::U64, value)
}

impl Sequence {
    fn new(has_elements: Operand, last: Operand, origin: SequenceOrigin) -> Self {
        Self { has_elements, last, has_effects: false, origin: origin.into() }
    }

    /// One of the same length.
    fn under(self, origin: impl FnOnce(Self) -> SequenceOrigin) -> Self {
        Self { origin: origin(self.clone()).into(), ..self }
    }

    pub fn reversed(self) -> Self {
        self.under(SequenceOrigin::Reversed)
    }

    pub fn numbered(self) -> Self {
        self.under(SequenceOrigin::Numbered)
    }

    pub fn changed(self, change: Mapping) -> Self {
        let has_effects = self.has_effects || matches!(change, Mapping::Call(_));
        Self { has_effects, ..self.under(|inner| SequenceOrigin::Changed(inner, change)) }
    }
}

impl Lowering {
    pub(super) fn numbers(&mut self, start: Operand, end: Operand, is_closed: bool) -> Sequence {
        let below = if is_closed { Comparison::LessOrEqual } else { Comparison::Less };
        let has_elements = self.compare(below, start, end);
        let (wide_start, wide_end) =
            (self.convert(start, Scalar::U64), self.convert(end, Scalar::U64));
        let distance = self.binary(BinaryOp::Sub, wide_end, wide_start);
        let last = self.binary(BinaryOp::Sub, distance, number(u64::from(!is_closed)));
        Sequence::new(has_elements, last, SequenceOrigin::From(start))
    }

    /// Those of an array, or references to those behind a reference.
    pub(super) fn elements(&mut self, val: Val) -> Flow<Sequence> {
        let is_borrowed = matches!(val, Val::Reference(_) | Val::Slice(_));
        let whole = self.settled(val)?;
        if self.natural_type(&whole).is_some_and(|ty| !matches!(ty, Type::Array(..))) {
            return self.refuse("only ranges, arrays, slices and tables can be iterated over");
        }
        let length = self.length_of(&whole)?;
        let positions = self.numbers(Operand::index(0), length, false);
        Ok(Sequence { origin: SequenceOrigin::Elements(whole, is_borrowed).into(), ..positions })
    }

    /// The slices of `whole` that have at least `least` elements.
    pub(super) fn slices(
        &mut self,
        whole: Val,
        [least, size, step]: [Operand; 3],
    ) -> Flow<Sequence> {
        let length = self.length_of(&whole)?;
        let starts = self.numbers(least, length, true);
        let Sequence { has_elements, last, .. } = self.stepped(starts, step);
        Ok(Sequence::new(has_elements, last, SequenceOrigin::Slices { whole, length, size, step }))
    }

    pub(super) fn stepped(&mut self, inner: Sequence, step: Operand) -> Sequence {
        let step = self.convert(step, Scalar::U64);
        let last = self.binary(BinaryOp::Div, inner.last, step);
        Sequence { last, ..inner.under(|inner| SequenceOrigin::Stepped(inner, step)) }
    }

    pub(super) fn skipped(&mut self, inner: Sequence, count: Operand) -> Sequence {
        let are_left = self.compare(Comparison::LessOrEqual, count, inner.last);
        let has_elements = self.both(inner.has_elements, are_left);
        let last = self.binary(BinaryOp::Sub, inner.last, count);
        Sequence {
            has_elements,
            last,
            ..inner.under(|inner| SequenceOrigin::Skipped(inner, count))
        }
    }

    /// As much of `inner` as `limit` has.
    pub(super) fn shortened(&mut self, inner: Sequence, limit: &Sequence) -> Sequence {
        let has_elements = self.both(inner.has_elements, limit.has_elements);
        Sequence { has_elements, last: self.least(inner.last, limit.last), ..inner }
    }

    pub(super) fn zipped(&mut self, first: Sequence, second: Sequence) -> Sequence {
        self.shortened(first, &second).under(|first| SequenceOrigin::Zipped(first, second))
    }

    /// Of two numbers with no sign.
    fn least(&mut self, left: Operand, right: Operand) -> Operand {
        match (left, right) {
            (Operand::Constant(ty, a), Operand::Constant(_, b)) => Operand::Constant(ty, a.min(b)),
            _ => self.compute(
                self.kernel.type_of(left),
                Computation::Math(Math::Min, vec![left, right]),
            ),
        }
    }

    pub(super) fn each_element(&mut self, sequence: &Sequence, consume: Consumer<'_>) -> Flow<()> {
        let passes = match sequence.last {
            Operand::Constant(_, last) => {
                usize::try_from(last).ok().and_then(|last| last.checked_add(1))
            }
            Operand::Variable(_) => None,
        };
        let run = |lowering: &mut Self| {
            lowering.counted(number(0), passes, |lowering, position, done| {
                let element = lowering.element(sequence, position)?;
                consume(lowering, element)?;
                let is_last = lowering.compare(Comparison::Equal, position, sequence.last);
                lowering.emit(Statement::If(is_last, vec![Statement::Exit(done)], Vec::new()));
                Ok(())
            })?;
            Ok(Val::UNIT)
        };
        self.branch(sequence.has_elements, run, |_| Ok(Val::UNIT)).map(drop)
    }

    pub(super) fn element(&mut self, sequence: &Sequence, position: Operand) -> Flow<Val> {
        match *sequence.origin {
            SequenceOrigin::From(start) => {
                let offset = self.convert(position, self.scalar_type(start)?);
                Ok(Val::Data(self.binary(BinaryOp::Add, start, offset)))
            }
            SequenceOrigin::Elements(ref whole, is_borrowed) => {
                let position = self.convert(position, Scalar::USIZE);
                let element = self.element_at(whole.clone(), position)?;
                Ok(if is_borrowed { Val::reference(element) } else { self.read(element) })
            }
            SequenceOrigin::Slices { ref whole, length, size, step } => {
                let position = self.convert(position, Scalar::USIZE);
                let start = self.binary(BinaryOp::Mul, position, step);
                let left = self.binary(BinaryOp::Sub, length, start);
                let size = self.least(size, left);
                self.range_of(whole.clone(), start, size).map(Val::reference)
            }
            SequenceOrigin::Reversed(ref inner) => {
                let position = self.binary(BinaryOp::Sub, inner.last, position);
                self.element(inner, position)
            }
            SequenceOrigin::Numbered(ref inner) => {
                let number = Val::Data(self.convert(position, Scalar::USIZE));
                Ok(Val::tuple(vec![number, self.element(inner, position)?]))
            }
            SequenceOrigin::Stepped(ref inner, step) => {
                let position = self.binary(BinaryOp::Mul, position, step);
                self.element(inner, position)
            }
            SequenceOrigin::Skipped(ref inner, count) => {
                let position = self.binary(BinaryOp::Add, position, count);
                self.element(inner, position)
            }
            SequenceOrigin::Changed(ref inner, ref change) => {
                let element = self.element(inner, position)?;
                self.change(change, element)
            }
            SequenceOrigin::Zipped(ref first, ref second) => Ok(Val::tuple(vec![
                self.element(first, position)?,
                self.element(second, position)?,
            ])),
        }
    }
}
