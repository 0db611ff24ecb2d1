//! `half::f16` and `half::bf16`.

use half::{bf16, f16};
use puna::prelude::*;
use puna::{PrintCapture, Result};

use crate::compare::both;

crate::tests![f16_is_as_in_half, bf16_is_as_in_half, short_floats_are_fields_values_and_text];

/// On the CPU every pattern of bits, and elsewhere those at the ends of each exponent and a few between.
fn patterns(queue: &Queue) -> impl Iterator<Item = u16> + Clone {
    let takes_all = queue.device().api() == puna::Api::Host;
    (0..=u16::MAX).filter(move |bits| takes_all || bits.wrapping_add(2) % 128 < 4 || bits % 97 == 0)
}

macro_rules! tests_of {
    ($($test:ident: $H:ident, $from_f64:expr;)*) => {$(
        fn $test(queue: &Queue) -> Result<()> {
            let values = patterns(queue).map($H::from_bits);
            let widened = both!(queue, values.clone().collect(), |value: $H| -> [f64; 2] {
                [f32::from(value).to_bits() as f64, value.to_f64()]
            });
            widened.assert_same::<f64>();

            // Each value, the tie with its neighbour, and what lies just beside that tie.
            let around = values.clone().map(|value| {
                let next = $H::from_bits(value.to_bits().wrapping_add(1)).to_f64();
                let next = if next.is_infinite() { next.signum() * 2f64.powi($H::MAX_EXP) } else { next };
                let tie = (value.to_f64() + next) / 2.0;
                let single = tie as f32;
                [value.to_f64(), tie, single.next_up().into(), single.next_down().into(), tie.next_up(), tie * 1e30]
            });
            let mut rounded = both!(queue, around.collect(), |wide: [f64; 6]| -> [[$H; 6]; 2] {
                [wide.map(|value| $H::from_f32(value as f32)), wide.map($H::from_f64)]
            });
            for (wide, expected) in rounded.inputs.iter().zip(&mut rounded.expected) {
                expected[1] = wide.map($from_f64);
            }
            rounded.assert_same::<$H>();

            let partners = |value: $H| [value, -value, $H::from_bits(value.to_bits().wrapping_mul(0x9e37)), $H::ZERO];
            let some = values.filter(|value| value.to_bits().wrapping_add(1) % 128 < 3);
            let pairs = some.flat_map(|a| partners(a).map(|b| [a, b])).collect();
            both!(queue, pairs, |[a, b]: [$H; 2]| -> [$H; 13] {
                let mut c = a;
                c *= b;
                c += $H::ONE;
                let mut flags = 0;
                for flag in [
                    a == b, a != b, a < b, a <= b, a > b, a >= b, [a, a] == [b, b],
                    a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_sign_positive(),
                ] {
                    flags = 2 * flags + u16::from(flag);
                }
                let clamped = a.clamp($H::NEG_ONE, $H::PI);
                [a + b, a - b, a * b, a / b, a % b, -a, c, a.min(b), a.max(b), clamped, a.signum(), a.copysign(b), $H::from_bits(flags)]
            })
            .assert_same::<$H>();
            Ok(())
        }
    )*};
}
tests_of! {
    // What `f16::from_f64` gives depends on the processor.
    f16_is_as_in_half: f16, |value| f16::from_f32(value as f32);
    bf16_is_as_in_half: bf16, bf16::from_f64;
}

#[derive(Clone, Copy, Debug, PartialEq, puna::Element)]
#[repr(C)]
struct Weight {
    value: f16,
    scale: bf16,
}

#[puna::kernel]
fn weigh(i: Item, skipped: Weight, weights: In<Weight>, mut total: Sum<f32>) {
    if weights[i] == skipped {
        println!("{:?} is skipped", weights[i]);
    } else {
        total.add(i, weights[i].value.to_f32() * weights[i].scale.to_f32());
    }
}

fn short_floats_are_fields_values_and_text(queue: &Queue) -> Result<()> {
    let weight = |value| Weight { value: f16::from_f32(value), scale: bf16::from_f32(1.5) };
    let (weights, mut total) =
        (queue.upload(&[2.0, -0.0, 0.25].map(weight))?, queue.upload(&[0.0])?);
    let capture = PrintCapture::start();
    queue.launch(3, weigh(weight(0.0), &weights, &mut total))?;
    assert_eq!(queue.download(&total)?, [3.375]);
    assert_eq!(capture.take(), "Weight { value: -0.0, scale: 1.5 } is skipped\n");
    Ok(())
}
