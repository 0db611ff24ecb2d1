//! Sums of a product under the option `fuse`. Floats round once, and other types use their operators as ever.
//!
//! An `f32` travels here as an `f64`, which holds it exactly, and an optimiser removes both conversions.

use super::operator::{Binary, Operation, Update, op};

/// A product, and its factors if they are floats.
#[derive(Clone, Copy, Debug)]
pub struct Product<T> {
    pub value: T,
    factors: Option<[f64; 2]>,
}

#[inline(always)]
#[track_caller]
pub fn product<L: Binary<op::Mul, R>, R>(left: L, right: R) -> Product<L::Output> {
    Product { factors: left.floats(&right), value: left.apply(right) }
}

/// Addition or subtraction.
pub trait Additive: Operation {
    fn signed(right: f64) -> f64;
}

impl Additive for op::Add {
    #[inline(always)]
    fn signed(right: f64) -> f64 {
        right
    }
}

impl Additive for op::Sub {
    #[inline(always)]
    fn signed(right: f64) -> f64 {
        -right
    }
}

#[inline(always)]
#[track_caller]
pub fn product_first<Op: Additive, L: Binary<Op, R>, R>(
    _: Op,
    left: Product<L>,
    right: R,
) -> L::Output {
    if let (Some([a, b]), Some([_, term])) = (left.factors, left.value.floats(&right))
        && let Some(sum) = L::fused([a, b, Op::signed(term)])
    {
        return sum;
    }
    left.value.apply(right)
}

#[inline(always)]
#[track_caller]
pub fn product_last<Op: Additive, L: Binary<Op, R>, R>(
    _: Op,
    left: L,
    right: Product<R>,
) -> L::Output {
    if let (Some([a, b]), Some([term, _])) = (right.factors, left.floats(&right.value))
        && let Some(sum) = L::fused([Op::signed(a), b, term])
    {
        return sum;
    }
    left.apply(right.value)
}

#[inline(always)]
#[track_caller]
pub fn product_update<Op: Additive, L: Update<Op, R>, R>(_: Op, left: &mut L, right: Product<R>) {
    if !right.factors.is_some_and(|[a, b]| left.add_product([Op::signed(a), b])) {
        left.apply(right.value);
    }
}
