//! Products that the option `fuse` rounds together with the sum that they are an operand of.

use puna_syntax::{LineId, Node, SlotId};

use super::value::Val;
use super::{Flow, Lowering};
use crate::input::Definition;
use crate::ir::{BinaryOp, Computation, Math, Operand};

impl Lowering {
    /// Multiplies, and keeps the factors of a float for [`fused`](Self::fused).
    pub(super) fn product(
        &mut self,
        slot: SlotId,
        factors: &'static [Node],
        line: LineId,
    ) -> Flow<Val> {
        let (factors, at, callee) =
            (self.values(factors)?, self.locate(line), self.callee(slot)?());
        if matches!(callee.0, Definition::Function(..)) {
            return self.apply(callee, factors, at);
        }
        let factors = factors.into_iter().map(|factor| self.operand(factor));
        let &[left, right] = &*factors.collect::<Flow<Vec<_>>>()? else { return self.misapplied() };
        let ty = self.scalar_type(left)?;
        if !ty.is_float() {
            return Ok(Val::Data(self.binary(BinaryOp::Mul, left, right)));
        }
        let product = self.compute(ty, Computation::Binary(BinaryOp::Mul, left, right));
        self.products.push((product, [left, right]));
        Ok(Val::Data(product))
    }

    /// The factors of `operand`, if it is such a product. It is an ordinary number from then on.
    pub(super) fn take_factors(&mut self, operand: Operand) -> Option<[Operand; 2]> {
        let position = self.products.iter().rposition(|&(product, _)| product == operand)?;
        Some(self.products.remove(position).1)
    }

    /// The multiply-add that stands for a sum or a difference, if an operand is such a product.
    pub(super) fn fused(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Option<Operand> {
        let (mut operands, negated) = match (self.take_factors(left), self.take_factors(right)) {
            (_, Some([a, b])) => (vec![a, b, left], 0),
            (Some([a, b]), _) => (vec![a, b, right], 2),
            (None, None) => return None,
        };
        let ty = self.kernel.type_of(left);
        if op == BinaryOp::Sub {
            operands[negated] = self.compute(ty.clone(), Computation::Negate(operands[negated]));
        }
        Some(self.compute(ty, Computation::Math(Math::Library("fma"), operands)))
    }
}
