//! References to a number, beside an operator.
//!
//! An `impl` of each operator for references would keep rustc from inferring one operand's type from the other's.
//! So method resolution chooses a reader for the operand: the first of these three that suits its type.

use std::marker::PhantomData;

use super::number::Plain;
use crate::value::Value;

#[derive(Debug)]
pub struct Operand<T>(PhantomData<T>);

impl<T> Operand<T> {
    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

/// A type that is not known yet comes here too.
impl<T: Value> Operand<T> {
    #[inline(always)]
    pub fn __puna_reader(self) -> AsItIs {
        AsItIs
    }
}

pub trait RefersToNumber: Sized {
    #[inline(always)]
    fn __puna_reader(self) -> Referent {
        Referent
    }
}

impl<T: Plain> RefersToNumber for Operand<&T> {}

pub trait OtherOperand {
    #[inline(always)]
    fn __puna_reader(&self) -> AsItIs {
        AsItIs
    }
}

impl<T> OtherOperand for Operand<T> {}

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
