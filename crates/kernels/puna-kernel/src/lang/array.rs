//! The methods of arrays. A slice is a reference to a whole array, so lowering knows its length.

use std::slice::{Iter, IterMut};

use super::number::Plain;
use crate::func;
use crate::twin::Intrinsic;
use crate::value::Value;

#[func(crate = crate)]
pub trait Array<T> {
    fn len(&self) -> usize;
    fn is_empty(&self) -> bool;
    fn fill(&mut self, value: T);
    #[track_caller]
    fn swap(&mut self, a: usize, b: usize);
}

#[func(crate = crate)]
impl<T: Value> Array<T> for [T] {
    #[intrinsic(Intrinsic::Length)]
    fn len(&self) -> usize {
        <[T]>::len(self)
    }

    fn is_empty(&self) -> bool {
        matches!(self.len(), 0)
    }

    fn fill(&mut self, value: T) {
        for position in 0..self.len() {
            self[position] = value;
        }
    }

    #[track_caller]
    fn swap(&mut self, a: usize, b: usize) {
        (self[a], self[b]) = (self[b], self[a]);
    }
}

/// What the CPU form calls for `iter` and `iter_mut`, under names that no trait of the user's has.
pub trait Elements<T> {
    fn __puna_iter(&self) -> Iter<'_, T>;
    fn __puna_iter_mut(&mut self) -> IterMut<'_, T>;
}

impl<T> Elements<T> for [T] {
    #[inline(always)]
    fn __puna_iter(&self) -> Iter<'_, T> {
        self.iter()
    }

    #[inline(always)]
    fn __puna_iter_mut(&mut self) -> IterMut<'_, T> {
        self.iter_mut()
    }
}

#[diagnostic::on_unimplemented(
    message = "in kernel code, `iter` and `iter_mut` are those of an array",
    note = "give a method of your own another name, and have it return an array"
)]
pub trait ArrayIterator {}

impl<T> ArrayIterator for Iter<'_, T> {}
impl<T> ArrayIterator for IterMut<'_, T> {}

pub fn elements<I: ArrayIterator>(iterator: I) -> I {
    iterator
}

#[func(crate = crate)]
pub trait Map<T, const N: usize> {
    fn map<U: Value>(self, change: impl Fn(T) -> U) -> [U; N];
}

#[func(crate = crate)]
impl<T: Value, const N: usize> Map<T, N> for [T; N] {
    fn map<U: Value>(self, change: impl Fn(T) -> U) -> [U; N] {
        std::array::from_fn(|position| change(self[position]))
    }
}

#[func(crate = crate)]
pub fn equal<T: Plain, const N: usize>(a: &[T; N], b: &[T; N]) -> bool {
    let mut is_equal = true;
    for position in 0..N {
        is_equal &= a[position] == b[position];
    }
    is_equal
}
