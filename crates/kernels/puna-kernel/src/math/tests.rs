//! What the bounds in ULP, which the conformance suite checks, leave open.

use std::f64::consts::PI;

use super::trig::{cos_f32, cos_f64, sin_f32, sin_f64};
use super::*;

/// How many floats lie between two of one sign.
fn distance(a: f64, b: f64) -> u64 {
    a.to_bits().abs_diff(b.to_bits())
}

#[test]
fn results_that_the_type_can_hold_are_exact() {
    macro_rules! check {
        ($ty:ident, powers of two $exponents:expr, powers of ten $tens:expr) => {
            let mut power = $ty::from_bits(1);
            for exponent in $exponents.map(|exponent| exponent as $ty) {
                assert_eq!([exp2(exponent), powf(2.0, exponent)], [power; 2]);
                assert_eq!(log2(power), exponent);
                power *= 2.0;
            }
            assert_eq!(power, $ty::INFINITY);
            for exponent in $tens {
                let power = 10u128.pow(exponent) as $ty;
                assert_eq!((log10(power), powf(10.0, exponent as $ty)), (exponent as $ty, power));
            }
            for n in (1..256).map(|n| n as $ty) {
                assert_eq!([powf(n, 2.0), powf(-n, 3.0)], [n * n, -n * n * n]);
                assert_eq!([cbrt(n * n * n), powf(n * n, 0.5), powf(n, 1.0)], [n; 3]);
                assert_eq!(hypot(3.0 * n, -4.0 * n), 5.0 * n);
            }
            assert_eq!([exp::<$ty>(0.0), cosh(0.0), erfc(0.0), tanh(50.0), erf(7.0)], [1.0; 5]);
            assert_eq!([ln::<$ty>(1.0), acos(1.0), acosh(1.0)], [0.0; 3]);
        };
    }
    check!(f32, powers of two(-149..128), powers of ten 0..=10);
    check!(f64, powers of two(-1074..1024), powers of ten 0..=22);
    assert_eq!((cos_f32::<true>(0.0), cos_f64::<true>(0.0)), (1.0, 1.0));
}

#[test]
fn sine_and_cosine_stay_within_one() {
    for step in -3000..3000 {
        let offset = f64::from(step) * 1e-6;
        for value in [cos_f32::<true>(offset as f32), sin_f32::<true>((PI / 2.0 + offset) as f32)] {
            assert!((0.999..=1.0).contains(&value), "{value} at {offset}");
        }
    }
}

#[test]
fn every_binade_is_reduced_with_the_right_bits_of_pi() {
    for exponent in 1023..2047 {
        for fraction in [0, 0x9_e377_9b97_f4a7, (1 << 52) - 1] {
            let x = f64::from_bits(exponent << 52 | fraction);
            assert!(distance(sin_f64::<true>(x), x.sin()) <= 4, "sin({x:e})");
            assert!(distance(cos_f64::<true>(x), x.cos()) <= 4, "cos({x:e})");
            let single = x as f32;
            if single.is_finite() {
                let expected = f64::from(single).sin() as f32;
                assert!(
                    sin_f32::<true>(single).to_bits().abs_diff(expected.to_bits()) <= 3,
                    "sin({x:e})"
                );
            }
        }
    }
}
