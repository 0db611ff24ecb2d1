//! What all primitive numbers share.

use std::convert::identity;
use std::fmt::{Debug, Display};
use std::ops::{Add, Div, Mul, Rem, Sub};

use puna_compiler::messages::DIVISION_BY_ZERO;

use super::failure::abort;
use crate::func;
use crate::ir::{Math, Scalar};
use crate::twin::{Intrinsic, Witness, builtin, never};
use crate::value::{Element, Value};

/// A number, `bool`, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot order values of type `{Self}`",
    note = "compare numbers: the fields one by one, or an enum after `as`"
)]
pub trait Comparable: PartialOrd {}

#[diagnostic::do_not_recommend]
impl<T: Comparable> Comparable for &T {}
impl Comparable for bool {}

/// A number or `bool`. Users cannot name this trait, which seals those built on it.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number")]
pub trait Plain: Value + Comparable {
    const SCALAR: Scalar;
}

impl Plain for bool {
    const SCALAR: Scalar = Scalar::Bool;
}

/// Arithmetic as kernels define it, whatever the build profile.
pub trait Arithmetic: Plain {
    /// No value is less, not even an infinity.
    const LEAST: Self;
    const GREATEST: Self;

    fn kernel_add(self, other: Self) -> Self;
    fn kernel_sub(self, other: Self) -> Self;
    fn kernel_mul(self, other: Self) -> Self;
    #[track_caller]
    fn kernel_div(self, other: Self) -> Self;
    #[track_caller]
    fn kernel_rem(self, other: Self) -> Self;
    fn kernel_from_i64(value: i64) -> Self;
    fn kernel_from_u64(value: u64) -> Self;
    fn kernel_from_f32(value: f32) -> Self;
}

/// The methods of a [`Number`] that compare.
// A trait of their own, so that importing `Number` does not make `Ord`'s methods ambiguous.
#[func(crate = crate)]
pub trait Ordered: Arithmetic {
    /// The lesser. Of a float and a NaN, that is the float.
    #[intrinsic(Intrinsic::Math(Math::Min))]
    fn min(self, other: Self) -> Self;

    /// The greater. Of a float and a NaN, that is the float.
    #[intrinsic(Intrinsic::Math(Math::Max))]
    fn max(self, other: Self) -> Self;

    /// The magnitude. That of the least signed integer wraps to itself.
    #[intrinsic(Intrinsic::Math(Math::Abs))]
    fn abs(self) -> Self;

    /// The nearest value from `low` to `high`. Limits that are out of order fail the launch.
    #[track_caller]
    fn clamp(self, low: Self, high: Self) -> Self {
        let is_ordered = low <= high;
        assert!(is_ordered, "the limits of `clamp` are out of order");
        if self < low {
            low
        } else if self > high {
            high
        } else {
            self
        }
    }
}

/// A primitive integer or float of up to 64 bits, for generic kernels.
///
/// In kernel code it has the arithmetic operators, comparisons, and the methods of [`Ordered`].
///
/// ```
/// use puna::Number;
///
/// #[puna::func]
/// fn twice<T: Number>(x: T) -> T {
///     x * T::of(2.0)
/// }
/// assert_eq!((twice(1.5f32), twice(200u8)), (3.0, 144));
/// ```
#[func(crate = crate)]
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number that kernels have")]
pub trait Number:
    Ordered
    + Element
    + Debug
    + Display
    + Default
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;

    /// `value as Self`. With a literal, the device needs no `f64`.
    #[intrinsic(Intrinsic::Convert(Self::SCALAR))]
    fn of(value: f64) -> Self;

    /// `self as U`.
    #[intrinsic(Intrinsic::Convert(U::SCALAR))]
    fn cast<U: Number>(self) -> U;
}

/// Gives `From` between numbers its alias and its twin.
#[expect(non_snake_case, reason = "the macros choose these names")]
pub trait Widen<T>: Sized {
    fn from__with_puna_func(value: T) -> Self;
    fn from__marked_with_puna_func(_: T) -> (Self, impl Witness + Send);
}

impl<T: Plain, U: Number + From<T>> Widen<T> for U {
    #[inline(always)]
    fn from__with_puna_func(value: T) -> Self {
        Self::from(value)
    }

    fn from__marked_with_puna_func(_: T) -> (Self, impl Witness + Send) {
        (never(), builtin(|| Intrinsic::Convert(U::SCALAR)))
    }
}

/// The same for `Into`.
#[expect(non_snake_case, reason = "the macros choose these names")]
pub trait WidenInto<U> {
    fn into__with_puna_func(self) -> U;
    fn into__marked_with_puna_func(self) -> (U, impl Witness + Send);
}

impl<T: Plain + Into<U>, U: Number> WidenInto<U> for T {
    #[inline(always)]
    fn into__with_puna_func(self) -> U {
        self.into()
    }

    fn into__marked_with_puna_func(self) -> (U, impl Witness + Send) {
        (never(), builtin(|| Intrinsic::Convert(U::SCALAR)))
    }
}

macro_rules! number {
    ($ty:ident, $scalar:ident, $widened:ident, { $($arithmetic:tt)* }) => {
        impl Comparable for $ty {}

        impl Plain for $ty {
            const SCALAR: Scalar = Scalar::$scalar;
        }

        impl Arithmetic for $ty {
            $($arithmetic)*
            #[inline(always)]
            fn kernel_from_i64(value: i64) -> Self { value as Self }
            #[inline(always)]
            fn kernel_from_u64(value: u64) -> Self { value as Self }
            #[inline(always)]
            fn kernel_from_f32(value: f32) -> Self { value as Self }
        }

        impl Number for $ty {
            const MARKED_WITH_PUNA_FUNC: () = ();
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
            #[inline(always)]
            fn of(value: f64) -> Self { value as Self }
            #[inline(always)]
            fn cast<U: Number>(self) -> U { U::$widened(self as _) }
        }
    };
}

macro_rules! ordered {
    ($ty:ident, $owner:ident, $abs:expr) => {
        impl Ordered for $ty {
            const MARKED_WITH_PUNA_FUNC: () = ();
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                $owner::min(self, other)
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                $owner::max(self, other)
            }
            #[inline(always)]
            fn abs(self) -> Self {
                $abs(self)
            }
        }
    };
}

macro_rules! integers {
    ($widened:ident, $($ty:ident $scalar:ident $abs:path),*) => {$(
        ordered!($ty, Ord, $abs);
        number!($ty, $scalar, $widened, {
            const LEAST: Self = $ty::MIN;
            const GREATEST: Self = $ty::MAX;
            #[inline(always)]
            fn kernel_add(self, other: Self) -> Self { self.wrapping_add(other) }
            #[inline(always)]
            fn kernel_sub(self, other: Self) -> Self { self.wrapping_sub(other) }
            #[inline(always)]
            fn kernel_mul(self, other: Self) -> Self { self.wrapping_mul(other) }
            #[inline(always)]
            fn kernel_div(self, other: Self) -> Self {
                if other == 0 { abort(DIVISION_BY_ZERO, []) } else { self.wrapping_div(other) }
            }
            #[inline(always)]
            fn kernel_rem(self, other: Self) -> Self {
                if other == 0 { abort(DIVISION_BY_ZERO, []) } else { self.wrapping_rem(other) }
            }
        });
    )*};
}
integers!(kernel_from_i64, i8 I8 i8::wrapping_abs, i16 I16 i16::wrapping_abs, i32 I32 i32::wrapping_abs);
integers!(kernel_from_i64, i64 I64 i64::wrapping_abs, isize ISIZE isize::wrapping_abs);
integers!(kernel_from_u64, u8 U8 identity, u16 U16 identity, u32 U32 identity, u64 U64 identity, usize USIZE identity);

macro_rules! floats {
    ($($ty:ident $scalar:ident $widened:ident),*) => {$(
        ordered!($ty, $ty, $ty::abs);
        number!($ty, $scalar, $widened, {
            const LEAST: Self = $ty::NEG_INFINITY;
            const GREATEST: Self = $ty::INFINITY;
            #[inline(always)]
            fn kernel_add(self, other: Self) -> Self { self + other }
            #[inline(always)]
            fn kernel_sub(self, other: Self) -> Self { self - other }
            #[inline(always)]
            fn kernel_mul(self, other: Self) -> Self { self * other }
            #[inline(always)]
            fn kernel_div(self, other: Self) -> Self { self / other }
            #[inline(always)]
            fn kernel_rem(self, other: Self) -> Self { self % other }
        });
    )*};
}
floats!(f32 F32 kernel_from_f32, f64 F64 of);
