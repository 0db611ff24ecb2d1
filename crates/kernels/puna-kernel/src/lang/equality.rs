//! How a witness finds out what `==` does.
//!
//! Stable Rust cannot tell a derived `PartialEq` from one that is written out. So one without `#[func]` is taken to
//! compare field by field, and is tried on the host, on values that would show any usual difference.

use std::any::type_name;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use puna_compiler::input::General;

use super::operator::{Equality, OfEquality, op};
use crate::ir::{Scalar, Type};
use crate::twin::{Intrinsic, Witness, builtin, never};
use crate::value::{Value, encoded};

/// The types of two operands. Method resolution chooses the first `__puna_equal` that suits them.
#[derive(Debug)]
pub struct Compared<L: ?Sized, R: ?Sized>(PhantomData<fn(&L, &R)>);

pub fn compared<L: ?Sized, R: ?Sized>(_: &L, _: &R) -> Compared<L, R> {
    never()
}

impl<L: Equality<R>, R> Compared<L, R> {
    pub fn __puna_equal(self) -> (bool, OfEquality<L::Kind, op::PartialEq, L, R>) {
        never()
    }
}

pub trait EqualReferents {
    fn __puna_equal(self) -> (bool, impl Witness + Send);
}

impl<T: Value + PartialEq> EqualReferents for Compared<&T, &T> {
    fn __puna_equal(self) -> (bool, impl Witness + Send) {
        (never(), builtin(by_parts::<T>))
    }
}

pub trait EqualParts {
    fn __puna_equal(&self) -> (bool, impl Witness + Send);
}

impl<L: Derived<R> + ?Sized, R: ?Sized> EqualParts for Compared<L, R> {
    fn __puna_equal(&self) -> (bool, impl Witness + Send) {
        (never(), builtin(L::intrinsic))
    }
}

/// The last choice. Its bound is the error, and its witness causes no second one.
pub trait NotComparable<L: ?Sized, R: ?Sized> {
    fn __puna_equal(&mut self) -> (bool, ())
    where
        L: Derived<R>,
    {
        never()
    }
}

impl<L: ?Sized, R: ?Sized> NotComparable<L, R> for Compared<L, R> {}

#[diagnostic::on_unimplemented(
    message = "kernel code cannot compare `{Self}` with `{R}`",
    note = "both sides need one type, which derives `puna::Value` and `PartialEq`, or whose `impl PartialEq` has `#[puna::func]`",
    note = "compare slices with `iter().zip(..).all(..)`, and an `Option` of a reference after `copied()`"
)]
pub trait Derived<R: ?Sized> {
    fn intrinsic() -> Intrinsic;
}

#[diagnostic::do_not_recommend]
impl<T: Value + PartialEq> Derived<T> for T {
    fn intrinsic() -> Intrinsic {
        by_parts::<T>()
    }
}

fn by_parts<T: Value + PartialEq>() -> Intrinsic {
    let ty = T::describe();
    let agrees = |[left, right]: &[Vec<u64>; 2]| {
        let [left, right] = [left, right].map(|words| T::decode(&mut words.iter()));
        (left == right) == ty.are_equal(encoded(&left).as_slice(), encoded(&right).as_slice())
    };
    let is_derived = !ty.has_owner()
        || catch_unwind(AssertUnwindSafe(|| trials(&ty).iter().all(agrees))).unwrap_or(false);
    Intrinsic::General(General::EqualParts((!is_derived).then(type_name::<T>)))
}

/// Pairs of values, as their numbers: equal ones, ones that differ everywhere, and ones that differ in one last bit.
fn trials(ty: &Type) -> Vec<[Vec<u64>; 2]> {
    /// Enough for the first elements of an array to stand for the rest.
    const MOST_CHANGED: usize = 64;
    let (mut scalars, mut most_variants) = (Vec::new(), 0);
    flatten(ty, &mut scalars, &mut most_variants);
    let filled = |real: f64| {
        Vec::from_iter(scalars.iter().map(|&scalar| Scalar::F64.convert(real.to_bits(), scalar)))
    };
    let mut pairs =
        vec![[0.0, -0.0].map(filled), [f64::NAN; 2].map(filled), [1.0, -1.0].map(filled)];
    for number in 0..most_variants.clamp(2, MOST_CHANGED) {
        let words = filled(number as f64);
        pairs.extend([0, 1].map(|step| [words.clone(), filled((number + step) as f64)]));
        for position in 0..words.len().min(MOST_CHANGED) {
            let mut changed = words.clone();
            changed[position] ^= 1;
            pairs.push([words.clone(), changed]);
        }
    }
    pairs
}

fn flatten(ty: &Type, scalars: &mut Vec<Scalar>, most_variants: &mut usize) {
    scalars.extend(ty.scalar());
    *most_variants = ty.variants().map_or(0, <[_]>::len).max(*most_variants);
    ty.parts().for_each(|(_, part)| flatten(part, scalars, most_variants));
}
