//! References to a number, beside an operator.
//!
//! An `impl` of each operator for references would keep rustc from inferring one operand's type from the other's.
//! So method resolution chooses a reader for each operand. A reference is read only if both sides are then numbers, since
//! a user's own type may have an operator that takes the reference itself.

use std::marker::PhantomData;

use super::number::Plain;
use crate::value::Value;

#[derive(Debug)]
pub struct Operands<L, R>(PhantomData<(L, R)>);

impl<L, R> Operands<L, R> {
    #[inline(always)]
    pub fn of(_: &L, _: &R) -> Self {
        Self(PhantomData)
    }
}

/// Types that are not known yet come here too.
impl<L: Value, R: Value> Operands<L, R> {
    #[inline(always)]
    pub fn __puna_readers(self) -> (AsItIs, AsItIs) {
        (AsItIs, AsItIs)
    }
}

pub trait LeftRefersToNumber: Sized {
    #[inline(always)]
    fn __puna_readers(self) -> (Referent, AsItIs) {
        (Referent, AsItIs)
    }
}

impl<L: Plain, R: Plain> LeftRefersToNumber for Operands<&L, R> {}

pub trait RightRefersToNumber: Sized {
    #[inline(always)]
    fn __puna_readers(self) -> (AsItIs, Referent) {
        (AsItIs, Referent)
    }
}

impl<L: Plain, R: Plain> RightRefersToNumber for Operands<L, &R> {}

/// It takes `&self` so that it comes after those above, which a type that is not known yet would suit as well.
pub trait BothReferToNumbers {
    #[inline(always)]
    fn __puna_readers(&self) -> (Referent, Referent) {
        (Referent, Referent)
    }
}

impl<L: Plain, R: Plain> BothReferToNumbers for Operands<&L, &R> {}

/// With `&mut self` it comes last.
pub trait OtherOperands {
    #[inline(always)]
    fn __puna_readers(&mut self) -> (AsItIs, AsItIs) {
        (AsItIs, AsItIs)
    }
}

impl<L, R> OtherOperands for Operands<L, R> {}

#[derive(Debug)]
pub struct AsItIs;

impl AsItIs {
    #[inline(always)]
    pub fn read<T>(self, operand: T) -> T {
        operand
    }
}

#[derive(Debug)]
pub struct Referent;

impl Referent {
    #[inline(always)]
    pub fn read<T: Copy>(self, operand: &T) -> T {
        *operand
    }
}
