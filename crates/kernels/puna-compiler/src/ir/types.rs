//! The types of the IR. Their layout is C's, with `bool` as one byte.

use std::sync::Arc;

use super::Label;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Scalar {
    pub const USIZE: Self = if usize::BITS == 64 { Self::U64 } else { Self::U32 };
    pub const ISIZE: Self = if usize::BITS == 64 { Self::I64 } else { Self::I32 };

    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The unsigned integer of the same size.
    pub fn unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// Clears the bits that lie outside this type.
    pub fn truncate(self, bits: u64) -> u64 {
        bits & u64::MAX >> (64 - self.bits())
    }

    /// The value of an integer of this type.
    pub fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_signed() {
            i128::from((bits << unused).cast_signed() >> unused)
        } else {
            i128::from(bits)
        }
    }

    /// The least and the greatest value of an integer of this type.
    pub fn range(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// What `as` makes of the value with these bits.
    pub fn convert(self, bits: u64, to: Self) -> u64 {
        let real = match self {
            Self::F32 => Some(f64::from(f32::from_bits(bits as u32))),
            Self::F64 => Some(f64::from_bits(bits)),
            _ => None,
        };
        match (real, to) {
            (Some(real), Self::F32) => u64::from((real as f32).to_bits()),
            (Some(real), Self::F64) => real.to_bits(),
            (Some(real), _) => to.truncate((real as i128).clamp(to.range().0, to.range().1) as u64),
            (None, Self::F32) => u64::from((self.integer(bits) as f32).to_bits()),
            (None, Self::F64) => (self.integer(bits) as f64).to_bits(),
            (None, _) => to.truncate(self.integer(bits) as u64),
        }
    }

    /// Reads one from the start of `bytes`.
    pub fn read(self, bytes: &[u8]) -> u64 {
        let bytes = &bytes[..self.size()];
        match self.size() {
            1 => u64::from(bytes[0]),
            2 => u64::from(bytemuck::pod_read_unaligned::<u16>(bytes)),
            4 => u64::from(bytemuck::pod_read_unaligned::<u32>(bytes)),
            _ => bytemuck::pod_read_unaligned(bytes),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Scalar(Scalar),
    Array(Arc<Type>, usize),
    /// A struct or a tuple.
    Record(Arc<[(Label, Type)]>),
}

impl Type {
    pub fn record<const N: usize>(fields: [(Label, Type); N]) -> Self {
        Self::Record(fields.into())
    }

    pub fn tuple(parts: impl IntoIterator<Item = Type>) -> Self {
        Self::Record(
            parts
                .into_iter()
                .enumerate()
                .map(|(position, ty)| (Label::position(position), ty))
                .collect(),
        )
    }

    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            _ => None,
        }
    }

    pub fn align(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(_, 0) => 1,
            Self::Array(element, _) => element.align(),
            Self::Record(fields) => fields.iter().map(|(_, ty)| ty.align()).max().unwrap_or(1),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, length) => element.size() * length,
            Self::Record(_) => {
                let end = self.parts().last().map_or(0, |(offset, ty)| offset + ty.size());
                end.next_multiple_of(self.align())
            }
        }
    }

    /// The offset and type of each field or element.
    pub fn parts(&self) -> impl Iterator<Item = (usize, &Type)> {
        let (fields, elements): (&[_], _) = match self {
            Self::Scalar(_) => (&[], None),
            Self::Array(element, length) => (&[], Some(std::iter::repeat_n(&**element, *length))),
            Self::Record(fields) => (fields, None),
        };
        let types = fields.iter().map(|(_, ty)| ty).chain(elements.into_iter().flatten());
        types.scan(0usize, |end, ty| {
            let offset = end.next_multiple_of(ty.align());
            *end = offset + ty.size();
            Some((offset, ty))
        })
    }

    pub fn contains(&self, wanted: Scalar) -> bool {
        match self {
            Self::Scalar(scalar) => *scalar == wanted,
            Self::Array(element, _) => element.contains(wanted),
            Self::Record(fields) => fields.iter().any(|(_, ty)| ty.contains(wanted)),
        }
    }

    /// Whether every float in the value at the start of `bytes` is finite.
    pub fn is_finite(&self, bytes: &[u8]) -> bool {
        match self {
            Self::Scalar(scalar) => {
                f64::from_bits(scalar.convert(scalar.read(bytes), Scalar::F64)).is_finite()
            }
            _ => self.parts().all(|(offset, ty)| ty.is_finite(&bytes[offset..])),
        }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}
