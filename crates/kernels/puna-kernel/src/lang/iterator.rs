//! The methods of iterators. An adaptor is an intrinsic, and whatever consumes an iterator is a `for` loop.

use std::iter::{
    Chain, Copied, Enumerate, Filter, FilterMap, FlatMap, Rev, Skip, StepBy, Take, TakeWhile, Zip,
};
use std::ops::{Range, RangeInclusive};

use puna_compiler::input::{Adaptor, General, Receiver};

use super::failure::step;
use super::number::{Comparable, Number};
use crate::func;
use crate::twin::Intrinsic;
use crate::value::Value;

const fn adaptor(adaptor: Adaptor) -> Intrinsic {
    Intrinsic::General(General::Adapt(adaptor, Receiver::Value))
}

#[func(crate = crate)]
pub trait IntoIterate: IntoIterator + Sized {
    #[intrinsic(adaptor(Adaptor::IntoIter))]
    fn into_iter(self) -> Self::IntoIter {
        IntoIterator::into_iter(self)
    }
}

impl<I: IntoIterator> IntoIterate for I {
    const MARKED_WITH_PUNA_FUNC: () = ();
}

/// Unlike `std`'s, each of these takes the iterator by value, except `next`.
#[func(crate = crate)]
pub trait Iterate: Iterator + Sized {
    #[intrinsic(Intrinsic::General(General::Next))]
    fn next(&mut self) -> Option<Self::Item> {
        Iterator::next(self)
    }

    #[intrinsic(adaptor(Adaptor::Chain))]
    fn chain<J: IntoIterator<Item = Self::Item>>(self, other: J) -> Chain<Self, J::IntoIter> {
        Iterator::chain(self, other)
    }

    #[intrinsic(adaptor(Adaptor::Copied))]
    fn copied<'a, T: Value>(self) -> Copied<Self>
    where
        Self: Iterator<Item = &'a T>,
    {
        Iterator::copied(self)
    }

    #[intrinsic(adaptor(Adaptor::Copied))]
    fn cloned<'a, T: Value>(self) -> Copied<Self>
    where
        Self: Iterator<Item = &'a T>,
    {
        Iterator::copied(self)
    }

    #[intrinsic(adaptor(Adaptor::Enumerate))]
    fn enumerate(self) -> Enumerate<Self> {
        Iterator::enumerate(self)
    }

    #[intrinsic(adaptor(Adaptor::Filter))]
    fn filter<F: FnMut(&Self::Item) -> bool>(self, is_kept: F) -> Filter<Self, F> {
        Iterator::filter(self, is_kept)
    }

    #[intrinsic(adaptor(Adaptor::FilterMap))]
    fn filter_map<U, F: FnMut(Self::Item) -> Option<U>>(self, change: F) -> FilterMap<Self, F> {
        Iterator::filter_map(self, change)
    }

    #[intrinsic(adaptor(Adaptor::FlatMap))]
    fn flat_map<J: IntoIterator, F: FnMut(Self::Item) -> J>(
        self,
        change: F,
    ) -> FlatMap<Self, J, F> {
        Iterator::flat_map(self, change)
    }

    #[intrinsic(adaptor(Adaptor::Map))]
    fn map<U, F: FnMut(Self::Item) -> U>(self, change: F) -> Mapped<Self, F> {
        Mapped { inner: self, change }
    }

    #[intrinsic(adaptor(Adaptor::Rev))]
    fn rev(self) -> Rev<Self>
    where
        Self: DoubleEndedIterator,
    {
        Iterator::rev(self)
    }

    #[intrinsic(adaptor(Adaptor::Skip))]
    fn skip(self, count: usize) -> Skip<Self> {
        Iterator::skip(self, count)
    }

    #[intrinsic(adaptor(Adaptor::StepBy))]
    #[track_caller]
    fn step_by(self, distance: usize) -> StepBy<Self> {
        Iterator::step_by(self, step(distance))
    }

    #[intrinsic(adaptor(Adaptor::Take))]
    fn take(self, count: usize) -> Take<Self> {
        Iterator::take(self, count)
    }

    #[intrinsic(adaptor(Adaptor::TakeWhile))]
    fn take_while<F: FnMut(&Self::Item) -> bool>(self, goes_on: F) -> TakeWhile<Self, F> {
        Iterator::take_while(self, goes_on)
    }

    #[intrinsic(adaptor(Adaptor::Zip))]
    fn zip<J: IntoIterator>(self, other: J) -> Zip<Self, J::IntoIter> {
        Iterator::zip(self, other)
    }

    fn for_each(self, mut action: impl FnMut(Self::Item)) {
        for item in self {
            action(item);
        }
    }

    fn fold<U>(self, initial: U, mut combine: impl FnMut(U, Self::Item) -> U) -> U {
        let mut total = initial;
        for item in self {
            total = combine(total, item);
        }
        total
    }

    fn reduce(
        self,
        mut combine: impl FnMut(Self::Item, Self::Item) -> Self::Item,
    ) -> Option<Self::Item> {
        self.fold(None, |total, item| match total {
            Some(total) => Some(combine(total, item)),
            None => Some(item),
        })
    }

    fn sum<T: Number>(self) -> T
    where
        Self::Item: Term<T>,
    {
        // As in `std`, so that a sum of negative zeros is one.
        self.fold(T::of(-0.0), |total, item| total + item.number())
    }

    fn product<T: Number>(self) -> T
    where
        Self::Item: Term<T>,
    {
        self.fold(T::ONE, |total, item| total * item.number())
    }

    fn min(self) -> Option<Self::Item>
    where
        Self::Item: Comparable + Ord + Copy,
    {
        self.reduce(|least, item| if item < least { item } else { least })
    }

    fn max(self) -> Option<Self::Item>
    where
        Self::Item: Comparable + Ord + Copy,
    {
        self.reduce(|greatest, item| if item < greatest { greatest } else { item })
    }

    fn count(self) -> usize {
        self.fold(0usize, |count, _| count + 1)
    }

    fn last(self) -> Option<Self::Item> {
        self.fold(None, |_, item| Some(item))
    }

    fn find_map<U>(self, mut change: impl FnMut(Self::Item) -> Option<U>) -> Option<U> {
        for item in self {
            if let Some(found) = change(item) {
                return Some(found);
            }
        }
        None
    }

    fn find(self, mut is_wanted: impl FnMut(&Self::Item) -> bool) -> Option<Self::Item> {
        for item in self {
            if is_wanted(&item) {
                return Some(item);
            }
        }
        None
    }

    fn position(self, mut is_wanted: impl FnMut(Self::Item) -> bool) -> Option<usize> {
        for (position, item) in self.enumerate() {
            if is_wanted(item) {
                return Some(position);
            }
        }
        None
    }

    fn any(self, mut test: impl FnMut(Self::Item) -> bool) -> bool {
        for item in self {
            if test(item) {
                return true;
            }
        }
        false
    }

    fn all(self, mut test: impl FnMut(Self::Item) -> bool) -> bool {
        !self.any(|item| !test(item))
    }
}

impl<I: Iterator> Iterate for I {
    const MARKED_WITH_PUNA_FUNC: () = ();
}

/// With the next three, the steps of `sum` and `product`, for the grouped form to write out.
#[inline(always)]
pub fn empty_sum<T: Number>() -> T {
    T::of(-0.0)
}

#[inline(always)]
pub fn add_term<T: Number>(total: T, term: impl Term<T>) -> T {
    total.kernel_add(term.number())
}

#[inline(always)]
pub fn empty_product<T: Number>() -> T {
    T::ONE
}

#[inline(always)]
pub fn multiply_term<T: Number>(total: T, term: impl Term<T>) -> T {
    total.kernel_mul(term.number())
}

/// A `T`, or a reference to one.
#[func(crate = crate)]
#[diagnostic::on_unimplemented(
    message = "kernel code cannot take `{Self}` for the number type `{T}`",
    note = "convert the elements with `map`, or use `fold`"
)]
pub trait Term<T: Number>: Copy {
    #[intrinsic(Intrinsic::Convert(T::SCALAR))]
    fn number(self) -> T;
}

impl<T: Number> Term<T> for T {
    const MARKED_WITH_PUNA_FUNC: () = ();

    #[inline(always)]
    fn number(self) -> T {
        self
    }
}

impl<T: Number> Term<T> for &T {
    const MARKED_WITH_PUNA_FUNC: () = ();

    #[inline(always)]
    fn number(self) -> T {
        *self
    }
}

/// `std`'s `Map`, but for how a `zip` treats it: there the version of Rust decides whether the closure is called for
/// an element that has no partner.
#[derive(Clone, Debug)]
pub struct Mapped<I, F> {
    inner: I,
    change: F,
}

impl<I: Iterator, U, F: FnMut(I::Item) -> U> Iterator for Mapped<I, F> {
    type Item = U;

    #[inline(always)]
    fn next(&mut self) -> Option<U> {
        Some((self.change)(Iterator::next(&mut self.inner)?))
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.inner.size_hint()
    }
}

impl<I: DoubleEndedIterator, U, F: FnMut(I::Item) -> U> DoubleEndedIterator for Mapped<I, F> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<U> {
        Some((self.change)(self.inner.next_back()?))
    }
}

impl<I: ExactSizeIterator, U, F: FnMut(I::Item) -> U> ExactSizeIterator for Mapped<I, F> {}

#[func(crate = crate)]
pub trait Interval<T> {
    #[intrinsic(Intrinsic::General(General::Contains))]
    fn contains(&self, value: &T) -> bool;
}

macro_rules! intervals {
    ($($range:ident)*) => {$(
        impl<T: Number> Interval<T> for $range<T> {
            const MARKED_WITH_PUNA_FUNC: () = ();

            #[inline(always)]
            fn contains(&self, value: &T) -> bool {
                $range::contains(self, value)
            }
        }
    )*};
}
intervals!(Range RangeInclusive);
