//! Each maths function against its bound in `docs/maths.md`. The reference is `pxfm`, which rounds
//! correctly.

use puna::prelude::*;
use puna::{Api, Element, Float};

use crate::kit::{Outcome, Subject, enrol};

enrol![f32_functions_keep_their_bounds, f64_functions_keep_their_bounds];

struct Function {
    name: &'static str,
    reference: fn(f64, f64) -> f64,
    /// In ULP: for `f32` on the CPU, for `f64` there, and for other devices. Zero stands for correct
    /// rounding.
    bounds: [u8; 3],
}

/// Makes the list of functions, and one kernel that computes them all, since compiling is slow.
macro_rules! functions {
    ($x:ident, $y:ident: $($name:ident($($argument:expr),*) = $reference:expr, $bounds:expr;)*) => {
        const COUNT: usize = [$(stringify!($name)),*].len();

        #[allow(unused_variables)]
        const FUNCTIONS: [Function; COUNT] = [
            $(Function { name: stringify!($name), reference: |$x, $y| $reference, bounds: $bounds }),*
        ];

        #[puna::kernel]
        fn evaluate<T: Float>(i: Item, arguments: In<[T; 2]>, mut results: Out<[T; COUNT]>) {
            let [$x, $y] = arguments[i];
            results[i] = [$($x.$name($($argument),*)),*];
        }
    };
}

functions! {
    x, y:
    floor() = x.floor(), [0, 0, 0];
    ceil() = x.ceil(), [0, 0, 0];
    trunc() = x.trunc(), [0, 0, 0];
    round() = x.round(), [0, 0, 0];
    round_ties_even() = x.round_ties_even(), [0, 0, 0];
    copysign(y) = x.copysign(y), [0, 0, 0];
    mul_add(y, x) = x.mul_add(y, x), [0, 0, 0];
    sqrt() = x.sqrt(), [0, 0, 3];
    rsqrt() = pxfm::f_rsqrt(x), [2, 2, 2];
    cbrt() = pxfm::f_cbrt(x), [1, 1, 2];
    hypot(y) = pxfm::f_hypot(x, y), [2, 2, 4];
    powf(y) = pxfm::f_pow(x, y), [1, 1, 16];
    exp() = pxfm::f_exp(x), [1, 1, 3];
    exp2() = pxfm::f_exp2(x), [1, 1, 3];
    exp_m1() = pxfm::f_expm1(x), [2, 3, 3];
    ln() = pxfm::f_log(x), [1, 2, 3];
    ln_1p() = pxfm::f_log1p(x), [1, 1, 2];
    log2() = pxfm::f_log2(x), [2, 2, 3];
    log10() = pxfm::f_log10(x), [2, 2, 3];
    sin() = pxfm::f_sin(x), [3, 4, 4];
    cos() = pxfm::f_cos(x), [3, 4, 4];
    tan() = pxfm::f_tan(x), [1, 6, 5];
    asin() = pxfm::f_asin(x), [3, 3, 4];
    acos() = pxfm::f_acos(x), [2, 2, 4];
    atan() = pxfm::f_atan(x), [2, 3, 5];
    atan2(y) = pxfm::f_atan2(x, y), [2, 3, 6];
    sinh() = pxfm::f_sinh(x), [2, 2, 4];
    cosh() = pxfm::f_cosh(x), [2, 2, 4];
    tanh() = pxfm::f_tanh(x), [3, 3, 5];
    asinh() = pxfm::f_asinh(x), [2, 2, 4];
    acosh() = pxfm::f_acosh(x), [3, 3, 4];
    atanh() = pxfm::f_atanh(x), [2, 2, 5];
    erf() = pxfm::f_erf(x), [1, 2, 16];
    erfc() = pxfm::f_erfc(x), [4, 4, 16];
}

fn f32_functions_keep_their_bounds(subject: &Subject) -> Outcome {
    check::<f32>(subject)
}

fn f64_functions_keep_their_bounds(subject: &Subject) -> Outcome {
    subject.require(subject.device().properties().supports_f64, "`f64`")?;
    check::<f64>(subject)
}

fn check<T: Float + Into<f64>>(subject: &Subject) -> Outcome
where
    [T; 2]: Element,
    [T; COUNT]: Element,
{
    let (queue, api, pairs) = (subject.queue()?, subject.device().api(), arguments::<T>());
    let mut results = queue.alloc(pairs.len())?;
    queue.launch(pairs.len(), evaluate::<T>(&queue.upload(&pairs)?, &mut results))?;
    let results = queue.download(&results)?;

    // Simulators borrow glibc's functions, three of which miss a GPU's bounds here.
    let model = subject.device().name();
    let is_simulated = model.contains("stand-in") || model.contains("Oclgrind");
    let is_double = size_of::<T>() == 8;
    let flushes = !is_double && subject.device().properties().flushes_subnormals;
    let mut failures = Vec::new();
    for (column, Function { name, reference, bounds }) in FUNCTIONS.into_iter().enumerate() {
        let bound = f64::from(bounds[if api == Api::Host { usize::from(is_double) } else { 2 }]);
        let is_known_miss = is_simulated && is_double && ["cbrt", "cos", "tan"].contains(&name);
        let bound = if is_known_miss { 16.0 } else { bound };
        let errors = pairs.iter().zip(&results).filter_map(|(&[x, y], row)| {
            let (found, wide) = (row[column], reference(x.into(), y.into()));
            let expected = T::of(wide);
            let is_exempt = flushes && [x, y, expected].into_iter().any(T::is_subnormal);
            let ulp = error(found, if bound == 0.0 { expected.into() } else { wide });
            (!is_exempt).then_some((ulp, [x, y, found, expected]))
        });
        let worst = errors.max_by(|a, b| a.0.total_cmp(&b.0));
        let (ulp, [x, y, found, expected]) = worst.expect("some arguments are normal");
        // The reference of `f64` is itself rounded.
        if ulp > bound + if is_double && bound > 0.0 { 0.5 } else { 0.0 } {
            failures.push(format!(
                "`{name}` of {x:?} (and {y:?}) is {found:?}, not {expected:?}: {ulp:.1} ULP off"
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// In ULP of the result's type. NaN, infinity and the sign of zero have to agree.
fn error<T: Float + Into<f64>>(found: T, reference: f64) -> f64 {
    let expected = T::of(reference);
    if found.is_nan() || expected.is_nan() {
        if found.is_nan() == expected.is_nan() { 0.0 } else { f64::INFINITY }
    } else if expected.is_infinite() || (found == T::ZERO && expected == T::ZERO) {
        if found.to_bits() == expected.to_bits() { 0.0 } else { f64::INFINITY }
    } else {
        let binade = f64::from_bits(reference.to_bits() & f64::INFINITY.to_bits());
        (found.into() - reference).abs() / (binade.max(T::MIN_POSITIVE.into()) * T::EPSILON.into())
    }
}

/// Every pair of special values, the hard cases of single functions, and seeded samples.
fn arguments<T: Float>() -> Vec<[T; 2]> {
    let both_signs = |x: T| [x, -x];
    let extremes = [T::ZERO.next_up(), T::MIN_POSITIVE, T::MAX, T::INFINITY];
    let specials = [0.0, 0.5, 1.0, 2.0, 3.0].map(T::of).into_iter().chain(extremes);
    let specials: Vec<T> = specials.flat_map(both_signs).chain([T::NAN]).collect();
    let mut pairs: Vec<_> =
        specials.iter().flat_map(|&x| specials.iter().map(move |&y| [x, y])).collect();

    // Ties, and where results overflow, become subnormal and vanish.
    let turning_points = [0.5, 1.0, 1.5, 2.5, 9.5, 27.0, 88.7, 89.4, 103.0, 128.0, 149.0];
    let wide_turning_points = [709.7, 710.4, 744.0, 1024.0, 1074.0];
    // The last two are the `f32` and the `f64` that lie nearest to a multiple of π/2.
    let angles = [std::f64::consts::FRAC_PI_2, std::f64::consts::PI, 1e22];
    let hardest = [16367173.0 * 2f64.powi(72), 6381956970095103.0 * 2f64.powi(797)];
    for point in [&turning_points[..], &wide_turning_points, &angles, &hardest].concat() {
        let around = [T::of(point).next_down(), T::of(point), T::of(point).next_up()];
        pairs.extend(around.into_iter().flat_map(both_signs).map(|x| [x, T::of(7.0)]));
    }

    let mut random = puna::random::Philox::new(1, 0);
    for _ in 0..128 {
        let mut any = || T::from_bits(random.next_u64().cast());
        // C libraries need not treat a signalling NaN as they do a quiet one.
        pairs.push([any(), any()].map(|x| if x.is_nan() { T::NAN } else { x }));
        let mut within = |limit: f64| limit * (2.0 * random.uniform::<f64>() - 1.0);
        pairs.extend(
            [1.0, 4.0, 30.0, 750.0].map(|limit| [T::of(within(limit)), T::of(within(9.0))]),
        );
        // A power near the ends of the range magnifies the error of the logarithm most.
        let base = 1.0 + within(0.5);
        pairs.push([base, within(T::MAX.ln().cast()) / base.ln()].map(T::of));
    }
    pairs
}
