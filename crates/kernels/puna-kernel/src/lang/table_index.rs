//! The indices of a table: positions, narrow numbers and items.
//!
//! In `for k in 0..4 { table[k] }` only the brackets give `k` a type. Rust would make it an `i32`, now that several
//! integer types fit. So the macros [`sort`] each index by what is known of its type where it stands, and a table
//! takes one that may be [`Untyped`] only as a `usize`.

use std::marker::PhantomData;

use super::index::{At, BuiltIn, Position, at};
use super::item::Item;
use super::own_index::OwnIndexing;
use super::span::ReadsOfLanes;
use crate::twin::{Fact, Witness};

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index of a table of rank {D}",
    label = "expected `[usize; {D}]` or an `Item<{D}>`, or in one dimension `usize`, `u32`, `u16` or `u8`"
)]
pub trait TableIndex<const D: usize>: Copy {
    fn __puna_position(self) -> [usize; D];
}

#[diagnostic::do_not_recommend]
impl<P: Position<usize, D>, const D: usize> TableIndex<D> for P {
    #[inline(always)]
    fn __puna_position(self) -> [usize; D] {
        self.coordinates()
    }
}

#[diagnostic::do_not_recommend]
impl<const D: usize> TableIndex<D> for Item<'_, D> {
    #[inline(always)]
    fn __puna_position(self) -> [usize; D] {
        self.index
    }
}

/// What an integer whose type is not settled yet may turn out to be.
pub trait MayBeUntyped {}

impl MayBeUntyped for usize {}

macro_rules! numbers {
    (taken: $($taken:ty)*; refused: $($refused:ty)*) => {
        $(numbers!($taken);)*
        // `TakesIndex` refuses these, and one error is enough.
        $(numbers!($refused); impl MayBeUntyped for $refused {})*
    };
    ($ty:ty) => {
        #[diagnostic::do_not_recommend]
        impl TableIndex<1> for $ty {
            #[inline(always)]
            fn __puna_position(self) -> [usize; 1] {
                [self as usize]
            }
        }
    };
}
numbers!(taken: u8 u16 u32; refused: u64 i8 i16 i32 i64 isize);

/// Says that a table is indexed.
#[derive(Clone, Copy, Debug)]
pub struct OfTable;

// SAFETY: it names no callee.
unsafe impl Witness for OfTable {
    const FACT: Fact = Fact::BuiltInIndexing;
}

/// The sort of an index of type `I` that may be an integer of no type yet.
#[derive(Debug)]
pub struct Untyped<I>(PhantomData<I>);

/// The sort of any other index.
#[derive(Debug)]
pub struct Typed;

/// Whether that which is indexed takes an index of this sort.
#[diagnostic::on_unimplemented(
    message = "a table is indexed by `usize`, `u32`, `u16`, `u8` or an item",
    label = "convert this number with `as usize`"
)]
pub trait TakesIndex<Sort> {}

#[diagnostic::do_not_recommend]
impl<W> TakesIndex<Typed> for W {}
#[diagnostic::do_not_recommend]
impl<I> TakesIndex<Untyped<I>> for BuiltIn {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized, I, J> TakesIndex<Untyped<I>> for OwnIndexing<T, J> {}
#[diagnostic::do_not_recommend]
impl TakesIndex<Untyped<usize>> for OfTable {}

/// An index whose `__puna_sorted` gives its sort. Rust prefers the inherent method unless the type rules that out.
#[derive(Debug)]
pub struct Unsorted<I>(I);

#[inline(always)]
pub fn sort<I>(index: I) -> Unsorted<I> {
    Unsorted(index)
}

impl<I: MayBeUntyped> Unsorted<I> {
    #[inline(always)]
    pub fn __puna_sorted(self) -> (Untyped<I>, I) {
        untyped(self.0)
    }
}

pub trait TypedIndex<I> {
    fn __puna_sorted(self) -> (Typed, I);
}

impl<I> TypedIndex<I> for Unsorted<I> {
    #[inline(always)]
    fn __puna_sorted(self) -> (Typed, I) {
        (Typed, self.0)
    }
}

/// A literal, sorted.
#[inline(always)]
pub fn untyped<I>(index: I) -> (Untyped<I>, I) {
    (Untyped(PhantomData), index)
}

#[inline(always)]
#[track_caller]
pub fn at_sorted<S, I, W: TakesIndex<S>>((_, index): (S, I)) -> At<I, W> {
    at(index)
}

/// Gives an untyped position of a group's read the type that it has between brackets.
#[inline(always)]
pub fn span_sorted<S, I, W: TakesIndex<S>, L: ReadsOfLanes<At = At<I, W>>>(_: S, span: L) -> L {
    span
}
