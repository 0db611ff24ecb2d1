//! `num_complex::Complex`.

use num_complex::Complex;

use super::conversion;
use super::operators::{binary, negation, updates};
use crate::ir::{Bytes, Label, Type, Words};
use crate::lang::operator::Signed;
use crate::{Float, Number, Value, func};

// SAFETY: the description and the encoding list the two fields in order.
unsafe impl<T: Number> Value for Complex<T> {
    const ALIGN: usize = T::ALIGN;

    fn describe() -> Type {
        Type::record(["re", "im"].map(|name| (Label::field::<Self>(name, "", ""), T::describe())))
    }

    #[inline]
    fn encode(&self, bytes: &mut Bytes) {
        [self.re, self.im].encode(bytes);
    }

    fn decode(words: &mut Words<'_>) -> Self {
        Self { re: T::decode(words), im: T::decode(words) }
    }
}

#[func(crate = crate)]
fn complex<T: Number>(re: T, im: T) -> Complex<T> {
    Complex { re, im }
}

#[func(crate = crate)]
fn real<T: Number>(re: T) -> Complex<T> {
    complex(re, T::ZERO)
}

#[func(crate = crate)]
fn polar<T: Float>(radius: T, angle: T) -> Complex<T> {
    complex(radius * angle.cos(), radius * angle.sin())
}

conversion!(impl[T: Number] T => Complex<T> = real);

binary!(impl[T: Number] ref 'l (a: Complex<T>) + ref 'r (b: Complex<T>) -> Complex<T> {
    complex(a.re + b.re, a.im + b.im)
});
binary!(impl[T: Number] ref 'l (a: Complex<T>) - ref 'r (b: Complex<T>) -> Complex<T> {
    complex(a.re - b.re, a.im - b.im)
});
binary!(impl[T: Number] ref 'l (a: Complex<T>) * ref 'r (b: Complex<T>) -> Complex<T> {
    complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
});
binary!(impl[T: Number] ref 'l (a: Complex<T>) / ref 'r (b: Complex<T>) -> Complex<T> {
    complex(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im) / b.norm_sqr()
});
binary!(impl[T: Number] ref 'l (a: Complex<T>) + (b: T) -> Complex<T> { complex(a.re + b, a.im) });
binary!(impl[T: Number] ref 'l (a: Complex<T>) - (b: T) -> Complex<T> { complex(a.re - b, a.im) });
binary!(impl[T: Number] ref 'l (a: Complex<T>) * (b: T) -> Complex<T> { complex(a.re * b, a.im * b) });
binary!(impl[T: Number] ref 'l (a: Complex<T>) / (b: T) -> Complex<T> { complex(a.re / b, a.im / b) });
updates!(impl [T: Number] Complex<T>, Complex<T>: + - * /);
updates!(impl [T: Number] Complex<T>, T: + - * /);
negation!(impl[T: Number + Signed] -(z: Complex<T>) { complex(-z.re, -z.im) });

macro_rules! real_on_the_left {
    ($($T:ident)*) => {$(
        binary!(impl[] (a: $T) + ref 'r (b: Complex<$T>) -> Complex<$T> { b + a });
        binary!(impl[] (a: $T) - ref 'r (b: Complex<$T>) -> Complex<$T> { real(a) - b });
        binary!(impl[] (a: $T) * ref 'r (b: Complex<$T>) -> Complex<$T> { b * a });
        binary!(impl[] (a: $T) / ref 'r (b: Complex<$T>) -> Complex<$T> {
            let mirrored = b * a / b.norm_sqr();
            complex(mirrored.re, 0.0 - mirrored.im)
        });
    )*};
}
real_on_the_left!(f32 f64);

#[func(crate = crate)]
pub trait ComplexNumber<T>: Sized {
    fn new(re: T, im: T) -> Self;
    fn i() -> Self;
    fn norm_sqr(&self) -> T;
    fn l1_norm(&self) -> T;
    fn scale(&self, factor: T) -> Self;
    #[track_caller]
    fn unscale(&self, divisor: T) -> Self;
    fn powu(&self, exponent: u32) -> Self;
    fn conj(&self) -> Self
    where
        T: Signed;
}

#[func(crate = crate)]
impl<T: Number> ComplexNumber<T> for Complex<T> {
    fn new(re: T, im: T) -> Self {
        complex(re, im)
    }

    fn i() -> Self {
        complex(T::ZERO, T::ONE)
    }

    fn norm_sqr(&self) -> T {
        self.re * self.re + self.im * self.im
    }

    fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }

    fn scale(&self, factor: T) -> Self {
        *self * factor
    }

    #[track_caller]
    fn unscale(&self, divisor: T) -> Self {
        *self / divisor
    }

    fn powu(&self, exponent: u32) -> Self {
        let (mut power, mut square, mut left) = (real(T::ONE), *self, exponent);
        let mut is_first = true;
        while left != 0 {
            if left & 1 == 1 {
                // A product with one would lose the sign of a zero, and turn an infinity into a NaN.
                power = if is_first { square } else { power * square };
                is_first = false;
            }
            (square, left) = (square * square, left >> 1);
        }
        power
    }

    fn conj(&self) -> Self
    where
        T: Signed,
    {
        complex(self.re, -self.im)
    }
}

#[func(crate = crate)]
#[allow(clippy::wrong_self_convention, reason = "the signatures are those of `num-complex`")]
pub trait ComplexFloat<T>: Sized {
    fn cis(angle: T) -> Self;
    fn from_polar(radius: T, angle: T) -> Self;
    fn to_polar(self) -> (T, T);
    fn norm(self) -> T;
    fn arg(self) -> T;
    fn inv(&self) -> Self;
    fn powi(&self, exponent: i32) -> Self;
    fn powf(self, exponent: T) -> Self;
    fn powc(self, exponent: Self) -> Self;
    fn exp(self) -> Self;
    fn ln(self) -> Self;
    fn sqrt(self) -> Self;
    fn sin(self) -> Self;
    fn cos(self) -> Self;
    fn tan(self) -> Self;
    fn sinh(self) -> Self;
    fn cosh(self) -> Self;
    fn tanh(self) -> Self;
    fn is_nan(self) -> bool;
    fn is_infinite(self) -> bool;
    fn is_finite(self) -> bool;
}

#[func(crate = crate)]
impl<T: Float> ComplexFloat<T> for Complex<T> {
    fn cis(angle: T) -> Self {
        complex(angle.cos(), angle.sin())
    }

    fn from_polar(radius: T, angle: T) -> Self {
        polar(radius, angle)
    }

    fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }

    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn arg(self) -> T {
        self.im.atan2(self.re)
    }

    fn inv(&self) -> Self {
        self.conj() / self.norm_sqr()
    }

    fn powi(&self, exponent: i32) -> Self {
        let base = if exponent < 0 { self.inv() } else { *self };
        base.powu(exponent.unsigned_abs())
    }

    fn powf(self, exponent: T) -> Self {
        let power = polar(self.norm().powf(exponent), self.arg() * exponent);
        if exponent == T::ZERO { real(T::ONE) } else { power }
    }

    fn powc(self, exponent: Self) -> Self {
        let is_zero = exponent.re == T::ZERO && exponent.im == T::ZERO;
        if is_zero { real(T::ONE) } else { (exponent * self.ln()).exp() }
    }

    fn exp(self) -> Self {
        let (re, im) = (self.re, self.im);
        if re == T::NEG_INFINITY && !im.is_finite() {
            real(T::ZERO)
        } else if re == T::INFINITY && !im.is_finite() {
            complex(re, T::NAN)
        } else if (re == T::INFINITY || re.is_nan()) && im == T::ZERO {
            self
        } else {
            polar(re.exp(), im)
        }
    }

    fn ln(self) -> Self {
        complex(self.norm().ln(), self.arg())
    }

    /// Exact on the axes.
    fn sqrt(self) -> Self {
        let (re, im, two) = (self.re, self.im, T::of(2.0));
        if im == T::ZERO {
            let root = re.abs().sqrt();
            if re.is_sign_positive() {
                complex(root, im)
            } else {
                complex(T::ZERO, root.copysign(im))
            }
        } else if re == T::ZERO {
            let root = (im.abs() / two).sqrt();
            complex(root, root.copysign(im))
        } else {
            polar(self.norm().sqrt(), self.arg() / two)
        }
    }

    fn sin(self) -> Self {
        complex(self.re.sin() * self.im.cosh(), self.re.cos() * self.im.sinh())
    }

    fn cos(self) -> Self {
        complex(self.re.cos() * self.im.cosh(), -self.re.sin() * self.im.sinh())
    }

    fn tan(self) -> Self {
        let twice = self + self;
        complex(twice.re.sin(), twice.im.sinh()) / (twice.re.cos() + twice.im.cosh())
    }

    fn sinh(self) -> Self {
        complex(self.re.sinh() * self.im.cos(), self.re.cosh() * self.im.sin())
    }

    fn cosh(self) -> Self {
        complex(self.re.cosh() * self.im.cos(), self.re.sinh() * self.im.sin())
    }

    fn tanh(self) -> Self {
        let twice = self + self;
        complex(twice.re.sinh(), twice.im.sin()) / (twice.re.cosh() + twice.im.cos())
    }

    fn is_nan(self) -> bool {
        self.re.is_nan() || self.im.is_nan()
    }

    fn is_infinite(self) -> bool {
        !self.is_nan() && !self.is_finite()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }
}
