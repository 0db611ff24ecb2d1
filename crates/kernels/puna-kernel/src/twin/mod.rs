//! How a function describes itself.
//!
//! The macros give each function a *twin*, which never runs. Its *witness* repeats the body in dead code, where
//! expressions pass through the functions of this module, so rustc infers a type for each [`Slot`]. Each such type
//! is a [`Witness`] of one [`Fact`]. The twin's return type holds a closure that has no size, so it can be made from
//! its type and called. That yields a [`Callee`]: the syntax tree, and the facts.

pub(crate) mod name;
pub(crate) mod slot;
pub(crate) mod verdict;

use std::marker::PhantomData;

pub(crate) use name::Constant;
use name::NotHidden;
pub(crate) use puna_compiler::input::{Callee, Fact, Intrinsic, Meaning};
use slot::{Data, Declared};
pub(crate) use slot::{Slot, Witness, builtin};

use crate::value::Value;

/// Takes the result of a twin. To learn that `W` is `Send`, rustc has to check the callee first, so it refuses
/// recursion.
pub fn call<R, W: Send>(_: Slot<W>, (result, _): (R, W)) -> R {
    result
}

pub fn call_unless_hidden<R, W: NotHidden>(_: Slot<W>, (result, _): (R, W)) -> R {
    result
}

pub fn literal<T: Value>(_: Slot<Data<T>>, value: T) -> T {
    value
}

/// A value that has to be plain data.
#[derive(Debug)]
pub struct ClaimedData<T>(T);

pub fn held<T>(value: T) -> ClaimedData<T> {
    ClaimedData(value)
}

impl<T: Value> ClaimedData<T> {
    pub fn __puna_typed(self) -> (T, Data<T>) {
        (self.0, Data(PhantomData))
    }
}

/// Stands in for that method where the type is not data. Its bound is the error, and its witness causes no second one.
pub trait NotData<T>: Sized {
    fn __puna_typed(self) -> (T, ())
    where
        T: Value,
    {
        never()
    }
}

impl<T> NotData<T> for ClaimedData<T> {}

pub fn declared<T>(_: Slot<Declared<T>>, value: T) -> T {
    value
}

pub fn data<T: Value>(value: T) -> T {
    value
}

pub fn diverge() -> ! {
    unreachable!("a twin exists for its type and is never called")
}

pub fn never<T>() -> T {
    diverge()
}

/// `Static<fn(&'static ()) -> T>` is `T` with `'static` for each lifetime that it leaves out.
pub type Static<F> = <F as Returns>::Output;

pub trait Returns {
    type Output;
}

impl<T> Returns for fn(&'static ()) -> T {
    type Output = T;
}
