//! `==` as `#[derive(PartialEq)]` means it.

use super::value::{Val, extended, part_of};
use super::{Flow, Lowering};
use crate::ir::{
    BinaryOp, Comparison, Computation, Convention, Operand, Scalar, Statement, Step, Type,
};

impl Lowering {
    pub(super) fn equal_parts(&mut self, left: Val, right: Val) -> Flow<Operand> {
        let [left, right] = [self.settled(left)?, self.settled(right)?];
        let Some(ty) = self.natural_type(&left).or_else(|| self.natural_type(&right)) else {
            return self
                .refuse("the type of a `None` is not known here: give it a `let` of its own");
        };
        let mut in_place = |val| match val {
            Val::Fixed(_) | Val::Place(_) => Ok(val),
            _ => self.operand_as(val, &ty).map(Val::Data),
        };
        let sides = [in_place(left)?, in_place(right)?];
        self.equal_data(&ty, sides)
    }

    /// The variants that an enum does not hold are zeros, so it is compared as any record is.
    fn equal_data(&mut self, ty: &Type, [left, right]: [Val; 2]) -> Flow<Operand> {
        let parts = |lowering: &mut Self, step: &dyn Fn(&_) -> _| -> Flow<[Val; 2]> {
            let mut part = |val: &Val| lowering.project(val.clone(), |_, whole| Ok(step(whole)));
            Ok([part(&left)?, part(&right)?])
        };
        match ty {
            _ if ty.size() == 0 => Ok(Operand::truth(true)),
            _ if matches!(ty.convention(), Convention::ShortFloat { .. }) => {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                self.compare_numbers(Comparison::Equal, left, right)
            }
            Type::Scalar(_) => {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                Ok(self.compare(Comparison::Equal, left, right))
            }
            Type::Record(fields) => {
                let mut all = Operand::truth(true);
                for (position, (_, field)) in fields.iter().enumerate() {
                    let sides = parts(self, &|whole| part_of(whole, position))?;
                    let is_equal = self.equal_data(field, sides)?;
                    all = self.both(all, is_equal);
                }
                Ok(all)
            }
            Type::Array(element, length) => {
                let all = self.variable(Scalar::Bool.into());
                self.emit(Statement::Define(all, Computation::Copy(Operand::truth(true))));
                self.count(Operand::index(0), Operand::index(*length), |lowering, position| {
                    let sides =
                        parts(lowering, &|whole| extended(whole, Step::Index(position), element))?;
                    let is_equal = lowering.equal_data(element, sides)?;
                    let both = Computation::Binary(BinaryOp::BitAnd, all.into(), is_equal);
                    lowering.emit(Statement::Define(all, both));
                    Ok(())
                })?;
                Ok(all.into())
            }
        }
    }

    /// `left & right`, which is a constant if either decides it.
    pub(super) fn both(&mut self, left: Operand, right: Operand) -> Operand {
        match (left, right) {
            (Operand::Constant(_, truth), other) | (other, Operand::Constant(_, truth)) => {
                if truth == 0 { Operand::truth(false) } else { other }
            }
            _ => self.binary(BinaryOp::BitAnd, left, right),
        }
    }
}
