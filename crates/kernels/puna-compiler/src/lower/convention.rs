//! What lowering knows of other crates' types: see [`Convention`].

use super::value::{Val, part_of};
use super::{Flow, Lowering};
use crate::ir::{
    BinaryOp, Comparison, Computation, Convention, Math, Operand, Place, Root, Scalar, Statement,
    Type,
};

impl Lowering {
    /// The struct of type `ty` whose one field is `inside`.
    pub(super) fn wrap(&mut self, ty: Type, inside: Val) -> Flow<Val> {
        let (inside, record) = (self.operand(inside)?, self.variable(ty.clone()));
        self.emit(Statement::Store(part_of(&Place::whole(Root::Variable(record), ty), 0), inside));
        Ok(Val::Data(record.into()))
    }

    /// A copy of the one field of a struct.
    pub(super) fn unwrap(&mut self, record: Val) -> Flow<Operand> {
        let field = self.project(record, |_, place| Ok(part_of(place, 0)))?;
        self.operand(field)
    }

    /// Compares numbers, which may be short floats.
    pub(super) fn compare_numbers(
        &mut self,
        comparison: Comparison,
        left: Operand,
        right: Operand,
    ) -> Flow<Operand> {
        let Convention::ShortFloat { infinity } = self.kernel.type_of(left).convention() else {
            return Ok(self.compare(comparison, left, right));
        };
        let integer = |value: u16| Operand::Constant(Scalar::I32, value.into());
        // A sign and a magnitude are in the order of the integer that they spell, and both zeros spell one integer.
        let mut spelled = |value: Operand| -> Flow<[Operand; 2]> {
            let bits = self.unwrap(Val::Data(value))?;
            let bits = self.convert(bits, Scalar::I32);
            let magnitude = self.binary(BinaryOp::BitAnd, bits, integer(0x7fff));
            let negated = self.binary(BinaryOp::Sub, integer(0), magnitude);
            let is_positive = self.compare(Comparison::Equal, bits, magnitude);
            Ok([
                self.compute(Scalar::I32, Computation::Select(is_positive, magnitude, negated)),
                magnitude,
            ])
        };
        let ([left, first], [right, second]) = (spelled(left)?, spelled(right)?);
        let greatest = self.compute(Scalar::I32, Computation::Math(Math::Max, vec![first, second]));
        let has_no_nan = self.compare(Comparison::LessOrEqual, greatest, integer(infinity));
        let holds = self.compare(comparison, left, right);
        Ok(self.both(has_no_nan, holds))
    }
}

/// The element of a matrix that a field such as `y` or `m23` stands for. rustc has checked that it has that field.
pub(super) fn coordinate(matrix: &Place, name: &str) -> Option<Place> {
    if matrix.ty.convention() != Convention::Matrix {
        return None;
    }
    let columns = part_of(&part_of(matrix, 0), 0);
    let (row, column) = match *name.as_bytes() {
        [b'm', row @ b'1'..=b'6', column @ b'1'..=b'6'] => {
            ((row - b'1').into(), (column - b'1').into())
        }
        [letter] => {
            let position = b"xyzwab".iter().position(|&known| known == letter)?;
            if matches!(columns.ty, Type::Array(_, 1)) { (position, 0) } else { (0, position) }
        }
        _ => return None,
    };
    Some(part_of(&part_of(&columns, column), row))
}
