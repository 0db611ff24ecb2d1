//! `num_complex::Complex`.

use num_complex::{Complex, Complex32, Complex64};
use puna::prelude::*;
use puna::{Float, Result};

use crate::compare::{both, is_same, samples};

crate::tests![
    complex_arithmetic_has_the_same_bits,
    complex_functions_are_as_near_as_real_ones,
    gaussian_integers_multiply,
    a_generic_transform_takes_complex_tables_and_values,
];

/// Random pairs, and all those with zeros, infinities and NaNs.
fn pairs() -> Vec<[Complex64; 2]> {
    let edges = [0.0, -0.0, 1.5, -4.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let edges = edges.iter().flat_map(|&re| edges.map(|im| Complex::new(re, im)));
    edges.map(|z| [z, Complex::new(0.5, -2.0)]).chain(samples::<f64, _>(200)).collect()
}

#[expect(clippy::op_ref, reason = "operands can be references")]
fn complex_arithmetic_has_the_same_bits(queue: &Queue) -> Result<()> {
    both!(queue, pairs(), |[a, b]: [Complex64; 2]| -> [Complex64; 26] {
        let (x, mut c) = (b.im, a);
        c += b;
        c *= a;
        c -= x;
        c /= b;
        c *= x;
        c.im += 1.0;
        let Complex { re, im } = c;
        let flags = [a == b, a != c, a.is_nan(), a.is_infinite(), a.is_finite()];
        let flags = flags.iter().fold(0u8, |all, &flag| 2 * all + u8::from(flag));
        [
            a + b,
            a - b,
            a * b,
            a / b,
            -a,
            &a * &b - &c,
            a + x,
            a - x,
            a * x,
            a / x,
            x + a,
            x - a,
            2.0 * a,
            x / a,
            Complex { re: im, im: re },
            a.conj(),
            a.inv(),
            a.scale(x).unscale(3.0),
            Complex::new(a.norm_sqr(), a.l1_norm()),
            a * Complex::i(),
            a.powu(0) + Complex64::ONE,
            a.powu(1),
            a.powu(12),
            a.powi(-5),
            Complex::from(x),
            Complex::new(flags.into(), 0.0),
        ]
    })
    .assert_same::<f64>();
    Ok(())
}

fn complex_functions_are_as_near_as_real_ones(queue: &Queue) -> Result<()> {
    both!(queue, pairs(), |[a, b]: [Complex64; 2]| -> [Complex64; 14] {
        let (radius, angle) = a.to_polar();
        [
            Complex::new(a.norm(), a.arg()),
            Complex::from_polar(radius, angle),
            Complex::cis(a.re),
            a.exp(),
            a.ln(),
            a.sqrt(),
            a.powf(b.re),
            a.powc(b),
            a.sin(),
            a.cos(),
            a.tan(),
            a.sinh(),
            a.cosh(),
            a.tanh(),
        ]
    })
    .assert_agree(|expected: f64, found: f64| {
        let is_near = (found - expected).abs() <= 1e-13 * expected.abs().max(1.0);
        is_same(expected, found) || expected.is_finite() && is_near
    });
    Ok(())
}

fn gaussian_integers_multiply(queue: &Queue) -> Result<()> {
    let inputs = Vec::from_iter((1..50).map(|n| [Complex::new(n * n, -7), Complex::new(3, n)]));
    both!(queue, inputs, |[a, b]: [Complex<i32>; 2]| -> [Complex<i32>; 3] {
        [a * b.conj(), a / b, -b.powu(3) + 1]
    })
    .assert_agree(|expected: i32, found| expected == found);
    Ok(())
}

/// The CPU runs it in groups.
#[puna::kernel]
fn evaluate<T: Float>(
    i: Item,
    offset: Complex<T>,
    terms: Table<Complex<T>>,
    points: In<Complex<T>>,
    mut out: Out<Complex<T>>,
) {
    let mut sum = offset.conj();
    for power in 0..terms.len() {
        sum = sum * points[i] + terms[power];
    }
    out[i] = sum;
}

fn a_generic_transform_takes_complex_tables_and_values(queue: &Queue) -> Result<()> {
    let (points, offset) = (samples::<f32, Complex32>(200), Complex::new(0.25, -1.0));
    let (terms, mut out) = (&points[..7], queue.alloc(200)?);
    let (table, input) = (queue.upload(terms)?, queue.upload(&points)?);
    let call = evaluate(offset, &table, &input, &mut out);
    assert_eq!(call.why_ungrouped()?, None);
    queue.launch(200, call)?;
    let horner = |point| terms.iter().fold(offset.conj(), |sum, term| sum * point + term);
    assert_eq!(queue.download(&out)?, Vec::from_iter(points.iter().map(horner)));
    Ok(())
}
