//! `half::f16` and `half::bf16`. A device holds their bits, and computes in `f32`, so it needs no support for them.

use half::{bf16, f16};

use super::conversion;
use super::operators::{binary, negation, updates};
use crate::ir::{Bytes, Convention, Label, Type, Words};
use crate::lang::number::Comparable;
use crate::twin::Intrinsic;
use crate::{Value, func};

const SIGN: u16 = 0x8000;
const F32_INFINITY: u32 = f32::INFINITY.to_bits();
/// The bit that makes an `f32` NaN quiet.
const F32_QUIET: u32 = 1 << 22;
/// What the exponent of an `f32` has more than that of an equal `f16`, in its place.
const F16_REBIAS: u32 = (127 - 15) << 23;

/// `bits / 2^shift`, to the nearest, and of two to the even one.
#[func(crate = crate)]
fn rounded_shift(bits: u32, shift: u32) -> u32 {
    (bits + (1 << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift
}

#[func(crate = crate)]
fn f16_of(value: f32) -> u16 {
    let (sign, magnitude) = ((value.to_bits() >> 16) as u16 & SIGN, value.abs().to_bits());
    let bits = if magnitude > F32_INFINITY {
        ((magnitude | F32_QUIET) >> 13) & 0x7fff
    } else if magnitude < F16_REBIAS + (1 << 23) {
        // The last place of a half is that of the subnormal numbers, so this addition rounds to one of those.
        (value.abs() + 0.5).to_bits() - 0.5f32.to_bits()
    } else {
        rounded_shift(magnitude - F16_REBIAS, 13).min(0x7c00)
    };
    sign | bits as u16
}

#[func(crate = crate)]
fn of_f16(bits: u16) -> f32 {
    let magnitude = (bits & !SIGN) as u32;
    let widened = if magnitude < 0x400 {
        (magnitude as f32 * const { 1.0 / (1 << 24) as f32 }).to_bits()
    } else if magnitude < 0x7c00 {
        (magnitude << 13) + F16_REBIAS
    } else {
        (magnitude << 13) | F32_INFINITY | if magnitude > 0x7c00 { F32_QUIET } else { 0 }
    };
    f32::from_bits(((bits & SIGN) as u32) << 16 | widened)
}

/// Through `f32`, as `half` goes on x86-64.
#[func(crate = crate)]
fn f16_of_double(value: f64) -> u16 {
    f16_of(value as f32)
}

#[func(crate = crate)]
fn bf16_of(value: f32) -> u16 {
    let bits = value.to_bits();
    (if value.is_nan() { (bits | F32_QUIET) >> 16 } else { rounded_shift(bits, 16) }) as u16
}

#[func(crate = crate)]
fn of_bf16(bits: u16) -> f32 {
    let quiet = if bits & !SIGN > 0x7f80 { F32_QUIET } else { 0 };
    f32::from_bits((bits as u32) << 16 | quiet)
}

/// `half` rounds only the upper 32 bits.
#[func(crate = crate)]
fn bf16_of_double(value: f64) -> u16 {
    const LEAST_SUBNORMAL: f64 = f32::from_bits(1 << 16) as f64;
    let upper = if value.is_nan() { value } else { f64::from_bits(value.to_bits() >> 32 << 32) };
    if upper.abs() < f32::MIN_POSITIVE as f64 {
        let sign = (value.to_bits() >> 48) as u16 & SIGN;
        sign | (upper.abs() / LEAST_SUBNORMAL).round_ties_even() as u16
    } else {
        bf16_of(upper as f32)
    }
}

#[func(crate = crate)]
#[allow(clippy::wrong_self_convention, reason = "the signatures are those of `half`")]
pub trait ShortFloat: Value + Comparable {
    #[intrinsic(Intrinsic::Wrap(Self::describe()))]
    fn from_bits(bits: u16) -> Self;
    #[intrinsic(Intrinsic::Unwrap)]
    fn to_bits(self) -> u16;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
    fn to_f32(self) -> f32;
    fn is_normal(self) -> bool;

    fn to_f64(self) -> f64 {
        self.to_f32() as f64
    }

    fn is_nan(self) -> bool {
        self.to_f32().is_nan()
    }

    fn is_infinite(self) -> bool {
        self.to_f32().is_infinite()
    }

    fn is_finite(self) -> bool {
        self.to_f32().is_finite()
    }

    fn is_sign_negative(self) -> bool {
        self.to_bits() & SIGN != 0
    }

    fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }

    fn copysign(self, sign: Self) -> Self {
        Self::from_bits(self.to_bits() & !SIGN | sign.to_bits() & SIGN)
    }

    fn signum(self) -> Self {
        if self.is_nan() { self } else { Self::from_f32(1.0).copysign(self) }
    }

    fn min(self, other: Self) -> Self {
        if other < self || self.is_nan() { other } else { self }
    }

    fn max(self, other: Self) -> Self {
        if other > self || self.is_nan() { other } else { self }
    }

    #[track_caller]
    fn clamp(self, low: Self, high: Self) -> Self {
        let is_ordered = low <= high;
        assert!(is_ordered, "the limits of `clamp` are out of order");
        if self.is_nan() { self } else { self.max(low).min(high) }
    }
}

#[func(crate = crate)]
fn single<H: ShortFloat>(value: H) -> f32 {
    value.to_f32()
}

#[func(crate = crate)]
fn double<H: ShortFloat>(value: H) -> f64 {
    value.to_f64()
}

macro_rules! short_floats {
    ($($H:ident: $of_single:ident, $of_double:ident, $to_single:ident;)*) => {$(
        // SAFETY: it is its bits.
        unsafe impl Value for $H {
            const ALIGN: usize = u16::ALIGN;

            fn describe() -> Type {
                let convention = Convention::ShortFloat { infinity: Self::INFINITY.to_bits() };
                let label = Label::field::<Self>("0", "half", "self").following(convention);
                Type::record([(label, u16::describe())])
            }

            #[inline]
            fn encode(&self, bytes: &mut Bytes) {
                self.to_bits().encode(bytes);
            }

            fn decode(words: &mut Words<'_>) -> Self {
                Self::from_bits(u16::decode(words))
            }
        }

        impl Comparable for $H {}

        #[func(crate = crate)]
        impl ShortFloat for $H {
            #[intrinsic(Intrinsic::Wrap(Self::describe()))]
            fn from_bits(bits: u16) -> Self {
                $H::from_bits(bits)
            }

            #[intrinsic(Intrinsic::Unwrap)]
            fn to_bits(self) -> u16 {
                $H::to_bits(self)
            }

            fn from_f32(value: f32) -> Self {
                Self::from_bits($of_single(value))
            }

            fn from_f64(value: f64) -> Self {
                Self::from_bits($of_double(value))
            }

            fn to_f32(self) -> f32 {
                $to_single(self.to_bits())
            }

            fn is_normal(self) -> bool {
                self.is_finite() && self.to_bits() & !SIGN >= Self::MIN_POSITIVE.to_bits()
            }
        }

        conversion!(impl[] $H => f32 = single);
        conversion!(impl[] $H => f64 = double);
        short_floats!(@arithmetic $H: + - * / %);
        updates!(impl [] $H, $H: + - * / %);
        negation!(impl[] -(value: $H) { <$H>::from_bits(value.to_bits() ^ SIGN) });
    )*};
    (@arithmetic $H:ident: $($sign:tt)*) => {$(
        binary!(impl[] ref 'l (a: $H) $sign ref 'r (b: $H) -> $H { <$H>::from_f32(a.to_f32() $sign b.to_f32()) });
    )*};
}
short_floats! {
    f16: f16_of, f16_of_double, of_f16;
    bf16: bf16_of, bf16_of_double, of_bf16;
}
