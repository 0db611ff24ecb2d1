//! Types and constants. An array is a struct, so that it can be assigned; what has no size is left out.

use super::dialect::for_size;
use super::{Printer, Spelling};
use crate::ir::{Scalar, Type};

pub(super) fn scalar_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool | Scalar::U8 => "u8",
        Scalar::U16 => "u16",
        Scalar::U32 => "u32",
        Scalar::U64 => "u64",
        Scalar::I8 => "i8",
        Scalar::I16 => "i16",
        Scalar::I32 => "i32",
        Scalar::I64 => "i64",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    }
}

/// The float with the bits of an unsigned integer.
pub(super) fn float_from_bits(dialect: &Spelling, ty: Scalar, bits: &str) -> String {
    format!("{}({}{bits})", for_size(dialect.float_from_bits, ty), for_size(["", "(i64)"], ty))
}

pub(super) fn literal(dialect: &Spelling, ty: Scalar, bits: u64) -> String {
    let name = scalar_name(ty);
    let suffix = for_size(["u", dialect.long_suffix], ty);
    match ty {
        // The shortest digits that read back as the same bits.
        Scalar::F32 if f32::from_bits(bits as u32).is_finite() => {
            format!("({:e}f)", f32::from_bits(bits as u32))
        }
        Scalar::F64 if f64::from_bits(bits).is_finite() => format!("({:e})", f64::from_bits(bits)),
        Scalar::F32 | Scalar::F64 => float_from_bits(dialect, ty, &format!("{bits:#x}{suffix}")),
        Scalar::U32 | Scalar::U64 => format!("{bits}{suffix}"),
        _ if ty.integer(bits).abs() < 1 << 31 => format!("(({name}){})", ty.integer(bits)),
        _ => format!("(({name}){bits:#x}{suffix})"),
    }
}

impl Printer<'_> {
    pub(super) fn type_name(&self, ty: &Type) -> String {
        if let Some(known) = self.definitions.borrow().types.iter().position(|known| known == ty) {
            return format!("t{known}");
        }
        let members = match ty {
            _ if ty.size() == 0 => return "u8".to_owned(),
            Type::Scalar(scalar) => return scalar_name(*scalar).to_owned(),
            Type::Array(element, length) => format!("{} e[{length}]; ", self.type_name(element)),
            Type::Record(fields) => {
                let sized = fields.iter().enumerate().filter(|(_, (_, field))| field.size() > 0);
                sized
                    .map(|(position, (_, field))| {
                        format!("{} f{position}; ", self.type_name(field))
                    })
                    .collect()
            }
        };
        let mut definitions = self.definitions.borrow_mut();
        let name = format!("t{}", definitions.types.len());
        definitions.types.push(ty.clone());
        definitions.text += &format!("typedef struct {{ {members}}} {name};\n");
        name
    }

    pub(super) fn define_constants(&self) {
        for (name, (ty, bytes)) in self.kernel.constants.entries() {
            if self.plan.layout.constants[name].is_none() {
                let (value, ty) = (self.initialiser(ty, bytes), self.type_name(ty));
                self.definitions.borrow_mut().text +=
                    &format!("{} {ty} {name} = {value};\n", self.dialect.constant);
            }
        }
    }

    fn initialiser(&self, ty: &Type, bytes: &[u8]) -> String {
        if let Type::Scalar(scalar) = ty {
            return literal(self.dialect, *scalar, scalar.read(bytes));
        }
        let parts = ty.parts().filter(|(_, part)| part.size() > 0);
        let parts: Vec<_> =
            parts.map(|(offset, part)| self.initialiser(part, &bytes[offset..])).collect();
        if matches!(ty, Type::Array(..)) {
            format!("{{{{{}}}}}", parts.join(", "))
        } else {
            format!("{{{}}}", parts.join(", "))
        }
    }
}
