//! The maths functions of the CPU, each beside the name of its C counterpart.
//!
//! Kernel code reaches the transcendental ones through these entry points even for a concrete `f32`:
//! the macros route the call past `std`'s inherent method.

use super::number::Plain;
use crate::ir::Math;
use crate::twin::Intrinsic;
use crate::{func, math};

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*) = $c:literal, $single:expr, $double:expr;)*) => {
        /// The roundings and elementary functions of a [`Float`](crate::Float).
        ///
        /// The manual's page on maths gives the accuracy of each.
        #[func(crate = crate)]
        pub trait Elementary: Plain {$(
            $(#[$doc])*
            #[intrinsic(Intrinsic::Math(Math::Library($c)))]
            fn $name(self $(, $argument: Self)*) -> Self;
        )*}

        impl Elementary for f32 {
            const MARKED_WITH_PUNA_FUNC: () = ();
            $(#[inline(always)] fn $name(self $(, $argument: Self)*) -> Self { $single(self $(, $argument)*) })*
        }

        impl Elementary for f64 {
            const MARKED_WITH_PUNA_FUNC: () = ();
            $(#[inline(always)] fn $name(self $(, $argument: Self)*) -> Self { $double(self $(, $argument)*) })*
        }
    };
}

functions! {
    /// As [`f64::floor`].
    floor() = "floor", f32::floor, f64::floor;
    /// As [`f64::ceil`].
    ceil() = "ceil", f32::ceil, f64::ceil;
    /// As [`f64::trunc`].
    trunc() = "trunc", f32::trunc, f64::trunc;
    /// As [`f64::round`].
    round() = "round", f32::round, f64::round;
    /// As [`f64::round_ties_even`].
    round_ties_even() = "rint", f32::round_ties_even, f64::round_ties_even;
    /// As [`f64::copysign`].
    copysign(sign) = "copysign", f32::copysign, f64::copysign;
    /// As [`f64::mul_add`].
    mul_add(factor, term) = "fma", f32::mul_add, f64::mul_add;
    /// As [`f64::sqrt`].
    sqrt() = "sqrt", f32::sqrt, f64::sqrt;

    /// The reciprocal of the square root.
    rsqrt() = "rsqrt", math::rsqrt, math::rsqrt;
    /// As [`f64::cbrt`].
    cbrt() = "cbrt", math::cbrt, math::cbrt;
    /// As [`f64::hypot`].
    hypot(other) = "hypot", math::hypot, math::hypot;
    /// As [`f64::powf`].
    powf(exponent) = "pow", math::powf, math::powf;
    /// As [`f64::exp`].
    exp() = "exp", math::exp, math::exp;
    /// As [`f64::exp2`].
    exp2() = "exp2", math::exp2, math::exp2;
    /// As [`f64::exp_m1`].
    exp_m1() = "expm1", math::exp_m1, math::exp_m1;
    /// As [`f64::ln`].
    ln() = "log", math::ln, math::ln;
    /// As [`f64::ln_1p`].
    ln_1p() = "log1p", math::ln_1p, math::ln_1p;
    /// As [`f64::log2`].
    log2() = "log2", math::log2, math::log2;
    /// As [`f64::log10`].
    log10() = "log10", math::log10, math::log10;
    /// As [`f64::sin`].
    sin() = "sin", math::trig::sin_f32::<true>, math::trig::sin_f64::<true>;
    /// As [`f64::cos`].
    cos() = "cos", math::trig::cos_f32::<true>, math::trig::cos_f64::<true>;
    /// As [`f64::tan`].
    tan() = "tan", math::trig::tan_f32::<true>, math::trig::tan_f64::<true>;
    /// As [`f64::asin`].
    asin() = "asin", math::asin, math::asin;
    /// As [`f64::acos`].
    acos() = "acos", math::acos, math::acos;
    /// As [`f64::atan`].
    atan() = "atan", math::atan, math::atan;
    /// As [`f64::atan2`].
    atan2(other) = "atan2", math::atan2, math::atan2;
    /// As [`f64::sinh`].
    sinh() = "sinh", math::sinh, math::sinh;
    /// As [`f64::cosh`].
    cosh() = "cosh", math::cosh, math::cosh;
    /// As [`f64::tanh`].
    tanh() = "tanh", math::tanh, math::tanh;
    /// As [`f64::asinh`].
    asinh() = "asinh", math::asinh, math::asinh;
    /// As [`f64::acosh`].
    acosh() = "acosh", math::acosh, math::acosh;
    /// As [`f64::atanh`].
    atanh() = "atanh", math::atanh, math::atanh;
    /// The error function.
    erf() = "erf", math::erf, math::erf;
    /// `1 - erf`, without the loss of accuracy where `erf` is near one.
    erfc() = "erfc", math::erfc, math::erfc;
}
