//! Sine, cosine and tangent, for arguments of any size.
//!
//! A huge argument needs the bits of `1 / π` that lie near its own exponent. Selects pick them,
//! where a C library would index a table. A caller that has no huge argument can leave that out, and gets the same bits.

use std::f32::consts::FRAC_1_PI;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, PI};

use super::fitted::{COS, HALF_PI_PARTS, INVERSE_PI, SIN, TWO_OVER_PI};
use super::real::{Real, horner, two_to};

const ROUNDER: f64 = <f64 as Real>::ROUNDER;
const SINGLE_ROUNDER: f32 = <f32 as Real>::ROUNDER as f32;

/// The least magnitude that needs `MAY_BE_HUGE`.
#[inline(always)]
pub const fn least_huge(is_single: bool) -> f64 {
    if is_single { two_to(18) } else { two_to(40) }
}

/// `|x| / π` less the nearest multiple of `period`, and a word whose lowest bit says whether that
/// multiple is odd. What is left can pass half the period by 0.032.
#[inline(always)]
fn half_turns<const MAY_BE_HUGE: bool>(x: f32, period: f64) -> (u64, f64) {
    let size = f64::from(x.abs());
    let [mut high, mut low] = INVERSE_PI[0].1;
    for &(from, parts) in &INVERSE_PI[1..] {
        [high, low] = if MAY_BE_HUGE && size >= from { parts } else { [high, low] };
    }
    let rounded = size.mul_add(high, ROUNDER * period);
    (rounded.to_bits(), size.mul_add(low, size.mul_add(high, ROUNDER * period - rounded)))
}

/// The angle whose sine is the cosine of so many half turns.
#[inline(always)]
fn complement(half_turns: f64) -> f64 {
    half_turns.abs().mul_add(-PI, FRAC_PI_2)
}

#[inline(always)]
fn flipped_by(value: f32, sign: u32) -> f32 {
    f32::from_bits(value.to_bits() ^ sign & 1 << 31)
}

/// `size - half_turns * π`, in `f32` alone. The first step is exact, for a size that is not huge.
#[inline(always)]
fn less_half_turns(size: f32, half_turns: f32) -> f32 {
    const HIGH: f32 = PI as f32;
    const MIDDLE: f32 = (PI - HIGH as f64) as f32;
    const LOW: f32 = (PI - HIGH as f64 - MIDDLE as f64 + 2.0 * HALF_PI_PARTS[1]) as f32;
    half_turns.mul_add(-LOW, half_turns.mul_add(-MIDDLE, half_turns.mul_add(-HIGH, size)))
}

#[inline(always)]
fn is_huge<const MAY_BE_HUGE: bool>(x: f32) -> bool {
    MAY_BE_HUGE && x.abs() >= least_huge(true) as f32
}

#[inline(always)]
pub fn sin_f32<const MAY_BE_HUGE: bool>(x: f32) -> f32 {
    let (whole, angle) = if is_huge::<MAY_BE_HUGE>(x) {
        let (whole, part) = half_turns::<true>(x, 1.0);
        (whole as u32, (part * PI) as f32)
    } else {
        let rounded = x.abs().mul_add(FRAC_1_PI, SINGLE_ROUNDER);
        (rounded.to_bits(), less_half_turns(x.abs(), rounded - SINGLE_ROUNDER))
    };
    flipped_by(SIN.odd_at(angle), x.to_bits() ^ whole << 31)
}

#[inline(always)]
pub fn cos_f32<const MAY_BE_HUGE: bool>(x: f32) -> f32 {
    let angle = if is_huge::<MAY_BE_HUGE>(x) {
        complement(half_turns::<true>(x, 2.0).1) as f32
    } else {
        let rounded = x.abs().mul_add(FRAC_1_PI, -0.5) + SINGLE_ROUNDER;
        let angle = less_half_turns(x.abs(), rounded - SINGLE_ROUNDER + 0.5);
        flipped_by(angle, !rounded.to_bits() << 31)
    };
    SIN.odd_at(angle)
}

#[inline(always)]
pub fn tan_f32<const MAY_BE_HUGE: bool>(x: f32) -> f32 {
    let part = half_turns::<MAY_BE_HUGE>(x, 1.0).1;
    flipped_by((wide_sin(part * PI) / wide_sin(complement(part))) as f32, x.to_bits())
}

/// The sine of `f32`, without the roundings that a quotient would add up.
#[inline(always)]
fn wide_sin(angle: f64) -> f64 {
    let square = angle * angle;
    (angle * square).mul_add(horner(SIN.single, 1, square), angle)
}

/// `|x|` as a number of quarter turns, of which two bits mean anything, and the angle that is left.
#[inline(always)]
fn quarter_turns<const MAY_BE_HUGE: bool>(x: f64) -> (u64, f64) {
    let size = x.abs();
    if MAY_BE_HUGE && size >= least_huge(false) {
        return quarter_turns_of_huge(size);
    }
    let rounded = size.mul_add(FRAC_2_PI, ROUNDER);
    let (back, [high, middle, low]) = (ROUNDER - rounded, HALF_PI_PARTS);
    (rounded.to_bits(), back.mul_add(low, back.mul_add(middle, back.mul_add(high, size))))
}

/// Payne and Hanek's reduction. Each step takes the integer out of a sum before the multiply-add
/// that forms it, so whatever cancels later is still exact.
#[inline(always)]
fn quarter_turns_of_huge(size: f64) -> (u64, f64) {
    // The products with earlier pieces are whole turns. 1237 / 2^16 stands for 1 / 53.
    let binades = (size.to_bits() >> 52).wrapping_sub(1023 + 40) & 0x7ff;
    let [a, b, c, d, e] = pieces_from((binades * 1237) >> 16);
    let x = size * two_to(-400);

    let rest = x.mul_add(a, -whole_turns(x * a));
    let first = x.mul_add(b, rest).round_ties_even();
    let rest = x.mul_add(b, rest - first);
    let second = x.mul_add(c, rest) + ROUNDER;
    let rest = x.mul_add(e, x.mul_add(d, x.mul_add(c, rest - (second - ROUNDER))));

    let quarters = second + (first - whole_turns(first));
    (quarters.to_bits(), rest.mul_add(HALF_PI_PARTS[0], rest * HALF_PI_PARTS[1]))
}

/// The nearest multiple of four.
#[inline(always)]
fn whole_turns(quarters: f64) -> f64 {
    (quarters * 0.25).round_ties_even() * 4.0
}

/// Five pieces of `2 / π`, moved into place as a barrel shifter would.
#[inline(always)]
fn pieces_from(first: u64) -> [f64; 5] {
    macro_rules! shifted {
        ($pieces:expr, $by:literal: $($index:literal)*) => {{
            let pieces = $pieces;
            let last = pieces.len() - 1;
            [$({
                let (kept, moved) = (pieces[$index], pieces[if $index + $by > last { $index } else { $index + $by }]);
                std::hint::select_unpredictable(first & $by == 0, kept, moved)
            }),*]
        }};
    }
    let pieces = shifted!(TWO_OVER_PI, 16: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
    let pieces = shifted!(pieces, 8: 0 1 2 3 4 5 6 7 8 9 10 11);
    let pieces = shifted!(pieces, 4: 0 1 2 3 4 5 6 7);
    let pieces = shifted!(pieces, 2: 0 1 2 3 4 5);
    shifted!(pieces, 1: 0 1 2 3 4)
}

#[inline(always)]
fn sin_cos_reduced(angle: f64) -> (f64, f64) {
    let square = angle * angle;
    (SIN.odd_at(angle), square.mul_add(COS.at(square), 1.0))
}

/// The bits of `sin(quarters π/2 + angle)`.
#[inline(always)]
fn sin_of_quarter_turns(quarters: u64, angle: f64) -> u64 {
    let (sin, cos) = sin_cos_reduced(angle);
    (if quarters & 1 == 0 { sin } else { cos }).to_bits() ^ (quarters & 2) << 62
}

#[inline(always)]
pub fn sin_f64<const MAY_BE_HUGE: bool>(x: f64) -> f64 {
    let (quarters, angle) = quarter_turns::<MAY_BE_HUGE>(x);
    f64::from_bits(sin_of_quarter_turns(quarters, angle) ^ x.to_bits() & 1 << 63)
}

#[inline(always)]
pub fn cos_f64<const MAY_BE_HUGE: bool>(x: f64) -> f64 {
    let (quarters, angle) = quarter_turns::<MAY_BE_HUGE>(x);
    f64::from_bits(sin_of_quarter_turns(quarters.wrapping_add(1), angle))
}

#[inline(always)]
pub fn tan_f64<const MAY_BE_HUGE: bool>(x: f64) -> f64 {
    let (quarters, angle) = quarter_turns::<MAY_BE_HUGE>(x);
    let (sin, cos) = sin_cos_reduced(angle);
    let (above, below) = if quarters & 1 == 0 { (sin, cos) } else { (-cos, sin) };
    f64::from_bits((above / below).to_bits() ^ x.to_bits() & 1 << 63)
}
