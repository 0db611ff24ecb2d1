//! Slices, and what they share with arrays. Each is a range of something that is indexed by one number.

use std::ops::Bound;

use puna_syntax::{LineId, Node};

use super::choice::SELECTOR;
use super::value::{Val, extended};
use super::{Flow, Lowering, Stop};
use crate::ir::{
    BinaryOp, Comparison, Computation, Operand, Place, Root, Safety, Scalar, Statement, Step, Type,
};
use crate::messages::{SLICE_BACKWARDS, SLICE_PAST_END};

/// The range lies within the whole, which is neither a slice nor a choice.
#[derive(Clone)]
pub(super) struct Slice {
    pub whole: Val,
    pub start: Operand,
    pub length: Operand,
}

impl Lowering {
    /// `base[start..end]`, checked.
    pub(super) fn slice(
        &mut self,
        base: Val,
        start: Operand,
        end: &'static Bound<Node>,
        line: LineId,
    ) -> Flow<Val> {
        let end = match end {
            Bound::Included(last) => Bound::Included(self.data(last)?),
            Bound::Excluded(end) => Bound::Excluded(self.data(end)?),
            Bound::Unbounded => Bound::Unbounded,
        };
        let (at, length) = (self.locate(line), self.length_of(&base)?);
        let end = match end {
            Bound::Included(last) => {
                self.check_bounds(last, length, at);
                self.binary(BinaryOp::Add, last, Operand::index(1))
            }
            Bound::Excluded(end) => {
                let fits = self.compare(Comparison::LessOrEqual, end, length);
                self.require(fits, SLICE_PAST_END, &[end, length], at);
                end
            }
            Bound::Unbounded => length,
        };
        if start != Operand::index(0) {
            let is_forwards = self.compare(Comparison::LessOrEqual, start, end);
            self.require(is_forwards, SLICE_BACKWARDS, &[start, end], at);
        }
        let length = self.binary(BinaryOp::Sub, end, start);
        self.range_of(base, start, length)
    }

    /// The slices before and from a position that is known to lie within `whole`.
    pub(super) fn split(&mut self, whole: Val, middle: Val) -> Flow<Val> {
        let (whole, middle) = (self.settled(whole)?, self.operand(middle)?);
        let length = self.length_of(&whole)?;
        let left = self.binary(BinaryOp::Sub, length, middle);
        let first = self.range_of(whole.clone(), Operand::index(0), middle)?;
        let second = self.range_of(whole, middle, left)?;
        Ok(Val::tuple(vec![Val::reference(first), Val::reference(second)]))
    }

    /// A range that is known to lie within `base`.
    pub(super) fn range_of(&mut self, base: Val, start: Operand, length: Operand) -> Flow<Val> {
        Ok(Val::Slice(Box::new(match base {
            Val::Choice(choice) => {
                let narrow =
                    &mut |lowering: &mut Self, base| lowering.range_of(base, start, length);
                return self.dispatch_to_place(choice, narrow);
            }
            Val::Slice(outer) => {
                let start = self.binary(BinaryOp::Add, outer.start, start);
                Slice { whole: outer.whole, start, length }
            }
            whole => {
                if let Val::Port(port) = whole
                    && !self.kernel.sliced.contains(&port)
                {
                    self.kernel.sliced.push(port);
                }
                Slice { whole, start, length }
            }
        })))
    }

    pub(super) fn length_of(&mut self, val: &Val) -> Flow<Operand> {
        match *val {
            Val::Slice(ref slice) => Ok(slice.length),
            Val::Group(ref parameters) => Ok(Operand::index(parameters.len())),
            Val::Port(port) => {
                Ok(self.compute(Scalar::USIZE, Computation::Extent { port, axis: 0 }))
            }
            Val::Storage(storage) => Ok(Operand::index(self.kernel.storage[storage].slots())),
            Val::Choice(ref choice) => {
                let length =
                    &mut |lowering: &mut Self, val| lowering.length_of(&val).map(Val::Data);
                let length = self.dispatch(choice.clone(), length)?;
                self.operand(length)
            }
            _ => match self.natural_type(val) {
                Some(Type::Array(_, length)) => Ok(Operand::index(length)),
                _ => self.misapplied(),
            },
        }
    }

    /// The element at a position that is known to be below the length.
    pub(super) fn element_at(&mut self, val: Val, position: Operand) -> Flow<Val> {
        match val {
            Val::Slice(slice) => {
                let position = self.binary(BinaryOp::Add, slice.start, position);
                self.element_at(slice.whole, position)
            }
            Val::Port(port) => {
                let root = Root::Element(port, vec![position], Safety::Checked);
                Ok(Val::Place(self.in_port(root, port)))
            }
            Val::Storage(storage) => {
                let ty = self.kernel.storage[storage].element.clone();
                Ok(Val::Place(Place::whole(Root::Shared(storage, position), ty)))
            }
            Val::Choice(choice) => self
                .dispatch_to_place(choice, &mut |lowering, val| lowering.element_at(val, position)),
            Val::Group(parameters) => {
                let mut all = parameters.into_iter().map(|(_, parameter)| parameter);
                let element = match position {
                    Operand::Constant(_, position) => all.nth(position as usize),
                    _ => Val::chosen(self.convert(position, SELECTOR), all.enumerate().collect()),
                };
                element.ok_or_else(|| {
                    self.emit(Statement::Abandon);
                    Stop::Diverged
                })
            }
            array => self.project(array, |lowering, place| match &place.ty {
                // No position is below this length, and C has no such array.
                Type::Array(_, 0) => Err(Stop::Diverged),
                Type::Array(element, _) => Ok(extended(place, Step::Index(position), element)),
                _ => lowering.misapplied(),
            }),
        }
    }
}
