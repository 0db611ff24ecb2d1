//! Types and constants. An array is a struct, so that it can be assigned; what has no size is left out.

use super::{Dialect, Emitter, put};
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

pub(super) fn literal(dialect: Dialect, ty: Scalar, bits: u64) -> String {
    let name = scalar_name(ty);
    let suffix = match (ty.size(), dialect) {
        (8, Dialect::OpenCl) => "ul",
        (8, _) => "ull",
        _ => "u",
    };
    match ty {
        // The shortest digits that read back as the same bits.
        Scalar::F32 if f32::from_bits(bits as u32).is_finite() => {
            format!("({:e}f)", f32::from_bits(bits as u32))
        }
        Scalar::F64 if f64::from_bits(bits).is_finite() => format!("({:e})", f64::from_bits(bits)),
        Scalar::F32 | Scalar::F64 => dialect.float_from_bits(ty, &format!("{bits:#x}{suffix}")),
        Scalar::U32 | Scalar::U64 => format!("{bits}{suffix}"),
        _ if ty.integer(bits).abs() < 1 << 31 => format!("(({name}){})", ty.integer(bits)),
        _ => format!("(({name}){bits:#x}{suffix})"),
    }
}

impl Emitter<'_> {
    pub(super) fn type_name(&mut self, ty: &Type) -> String {
        if let Some(known) = self.types.iter().position(|known| known == ty) {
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
        let name = format!("t{}", self.types.len());
        self.types.push(ty.clone());
        self.definitions += &format!("typedef struct {{ {members}}} {name};\n");
        name
    }

    pub(super) fn define_constants(&mut self) {
        for (number, (ty, bytes)) in self.kernel.constants.iter().enumerate() {
            if self.summary.is_uploaded[number] {
                continue;
            }
            let (name, value) = (self.type_name(ty), self.initialiser(ty, bytes));
            self.definitions +=
                &format!("{} {name} k{number} = {value};\n", self.dialect.constant());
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

    /// All at the top, where no jump passes them.
    pub(super) fn declare_variables(&mut self) {
        let mut groups: Vec<(String, Vec<String>)> = Vec::new();
        for (number, ty) in self.kernel.variables.iter().enumerate().filter(|(_, ty)| ty.size() > 0)
        {
            let (name, variable) = (self.type_name(ty), format!("v{number}"));
            match groups.iter_mut().find(|(known, _)| *known == name) {
                Some((_, variables)) => variables.push(variable),
                None => groups.push((name, vec![variable])),
            }
        }
        for (name, variables) in groups {
            variables.chunks(16).for_each(|chunk| put!(self, "{name} {};", chunk.join(", ")));
        }
    }
}
