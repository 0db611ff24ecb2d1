//! Enums as types of the IR.
//!
//! An enum is a record. Its first field, the *tag*, is the position of the variant that it holds. A record for each
//! variant follows, and those that it does not hold are zeros. So all zeros are a value: the first variant.

use super::{Label, Scalar, Type};

/// No field can have this name.
const TAG: &str = "<tag>";

impl Type {
    /// The type of a tag.
    pub const TAG: Scalar = Scalar::U32;

    /// Each variant has a record of its fields.
    pub fn enumeration<const N: usize>(variants: [(Label, Type); N]) -> Self {
        let mut tag = Label::from(TAG);
        tag.owner = variants.first().map_or("", |(label, _)| label.owner);
        Self::Record([(tag, Self::TAG.into())].into_iter().chain(variants).collect())
    }

    /// It has no owner, so lowering can make it from the type inside.
    pub fn option(inside: Type) -> Self {
        Self::enumeration([
            ("None".into(), Self::tuple([])),
            ("Some".into(), Self::tuple([inside])),
        ])
    }

    /// `None` unless it is an enum.
    pub fn variants(&self) -> Option<&[(Label, Type)]> {
        let Self::Record(fields) = self else { return None };
        fields.split_first().filter(|((first, _), _)| first.name == TAG).map(|(_, rest)| rest)
    }

    /// The variant that the enum at the start of `bytes` holds.
    pub fn variant_in(&self, bytes: &[u8]) -> Option<&(Label, Type)> {
        self.variants()?.get(Self::TAG.read(bytes) as usize)
    }

    /// Whether a struct or an enum of the user's is in it.
    pub fn has_owner(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::Array(element, _) => element.has_owner(),
            Self::Record(fields) => {
                fields.iter().any(|(label, ty)| !label.owner.is_empty() || ty.has_owner())
            }
        }
    }

    /// What a derived `PartialEq` says of the two values at the start of these bytes.
    pub fn are_equal(&self, left: &[u8], right: &[u8]) -> bool {
        match *self {
            Self::Scalar(scalar) if scalar.is_float() => {
                let real = |bytes| f64::from_bits(scalar.convert(scalar.read(bytes), Scalar::F64));
                real(left) == real(right)
            }
            Self::Scalar(scalar) => scalar.read(left) == scalar.read(right),
            _ => self.parts().all(|(offset, ty)| ty.are_equal(&left[offset..], &right[offset..])),
        }
    }
}
