//! `for` loops. Anything but a plain range is counted from zero, and each element computed from its number.

use puna_syntax::{Id, Node, Pattern, Sequence};

use super::value::{Val, extended};
use super::{Flow, Lowering};
use crate::ir::{BinaryOp, Comparison, Operand, Scalar, Statement, Step, Type};
use crate::messages::ZERO_STEP;

/// A sequence whose operands have been evaluated.
struct Prepared {
    has_elements: Operand,
    /// The number of the last element. A length would overflow for a full range.
    last: Operand,
    origin: Origin,
}

enum Origin {
    From(Operand),
    Elements(Val),
    Reversed(Box<Prepared>),
    Numbered(Box<Prepared>),
    Stepped(Box<Prepared>, Operand),
}

const fn number(value: u64) -> Operand {
    Operand::Constant(Scalar::U64, value)
}

impl Lowering {
    pub(super) fn for_loop(
        &mut self,
        id: Id,
        pattern: &'static Pattern,
        sequence: &'static Sequence,
        body: &'static Node,
    ) -> Flow<Val> {
        if let Sequence::Range(start, end, false) = sequence {
            let (start, end) = (self.data(start)?, self.data(end)?);
            return self.labelled(id, |lowering| {
                lowering.count(start, end, |lowering, value| {
                    lowering.bind(pattern, Val::Data(value))?;
                    lowering.pass(id, body)
                })?;
                Ok(Val::UNIT)
            });
        }
        let sequence = self.prepare(sequence)?;
        let passes = match sequence.last {
            Operand::Constant(_, last) => {
                usize::try_from(last).ok().and_then(|last| last.checked_add(1))
            }
            Operand::Variable(_) => None,
        };
        let run = |lowering: &mut Self| {
            lowering.counted(number(0), passes, |lowering, position, done| {
                let element = lowering.element(&sequence, position)?;
                lowering.bind(pattern, element)?;
                lowering.pass(id, body)?;
                let is_last = lowering.compare(Comparison::Equal, position, sequence.last);
                lowering.emit(Statement::If(is_last, vec![Statement::Exit(done)], Vec::new()));
                Ok(())
            })?;
            Ok(Val::UNIT)
        };
        self.labelled(id, |lowering| lowering.branch(sequence.has_elements, run, |_| Ok(Val::UNIT)))
    }

    fn prepare(&mut self, sequence: &'static Sequence) -> Flow<Prepared> {
        let wrap = |inner: Prepared, origin: fn(Box<Prepared>) -> Origin| Prepared {
            has_elements: inner.has_elements,
            last: inner.last,
            origin: origin(Box::new(inner)),
        };
        Ok(match sequence {
            Sequence::Range(start, end, is_closed) => {
                let (start, end) = (self.data(start)?, self.data(end)?);
                let has_elements = self.compare(
                    if *is_closed { Comparison::LessOrEqual } else { Comparison::Less },
                    start,
                    end,
                );
                let (wide_start, wide_end) =
                    (self.convert(start, Scalar::U64), self.convert(end, Scalar::U64));
                let distance = self.binary(BinaryOp::Sub, wide_end, wide_start);
                let last = self.binary(BinaryOp::Sub, distance, number(u64::from(!is_closed)));
                Prepared { has_elements, last, origin: Origin::From(start) }
            }
            Sequence::Elements(array) => {
                let array = self.value(array)?;
                let Type::Array(_, length) = self.data_type(&array.clone().referent())? else {
                    return self.refuse("`for` runs over ranges and arrays only");
                };
                let last = number((length as u64).wrapping_sub(1));
                Prepared {
                    has_elements: Operand::truth(length > 0),
                    last,
                    origin: Origin::Elements(array),
                }
            }
            Sequence::Reversed(inner) => wrap(self.prepare(inner)?, Origin::Reversed),
            Sequence::Numbered(inner) => wrap(self.prepare(inner)?, Origin::Numbered),
            Sequence::Stepped(inner, step, line) => {
                let (inner, step, at) =
                    (self.prepare(inner)?, self.data(step)?, self.locate(*line));
                let step = self.convert(step, Scalar::U64);
                let moves = self.compare(Comparison::NotEqual, step, number(0));
                self.require(moves, ZERO_STEP, &[], at);
                let last = self.binary(BinaryOp::Div, inner.last, step);
                Prepared {
                    has_elements: inner.has_elements,
                    last,
                    origin: Origin::Stepped(Box::new(inner), step),
                }
            }
        })
    }

    fn element(&mut self, sequence: &Prepared, position: Operand) -> Flow<Val> {
        match &sequence.origin {
            Origin::From(start) => {
                let offset = self.convert(position, self.scalar_type(*start)?);
                Ok(Val::Data(self.binary(BinaryOp::Add, *start, offset)))
            }
            Origin::Elements(array) => {
                let element =
                    self.project(array.clone().referent(), |lowering, place| match &place.ty {
                        Type::Array(element, _) => {
                            Ok(extended(place, Step::Index(position), element))
                        }
                        _ => lowering.refuse("`for` runs over ranges and arrays only"),
                    })?;
                Ok(if matches!(array, Val::Reference(_)) {
                    Val::Reference(Box::new(element))
                } else {
                    element
                })
            }
            Origin::Reversed(inner) => {
                let position = self.binary(BinaryOp::Sub, inner.last, position);
                self.element(inner, position)
            }
            Origin::Numbered(inner) => {
                let number = Val::Data(self.convert(position, Scalar::USIZE));
                Ok(Val::tuple(vec![number, self.element(inner, position)?]))
            }
            Origin::Stepped(inner, step) => {
                let position = self.binary(BinaryOp::Mul, position, *step);
                self.element(inner, position)
            }
        }
    }
}
