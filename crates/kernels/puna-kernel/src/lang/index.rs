//! Indices, and the checks on them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::panic::Location;

use puna_compiler::messages::OUT_OF_BOUNDS;

use super::failure::{abort_about, abort_at, reported};
use super::item::Item;
use crate::ir::PortId;
use crate::sealed::Sealed;

pub(crate) type Caller = &'static Location<'static>;

/// What the macros wrap every index in, so that a failed check knows the user's line. `W` says whose `Index` takes it.
#[derive(Clone, Copy, Debug)]
pub struct At<I, W = BuiltIn> {
    pub(crate) index: I,
    pub(crate) caller: Caller,
    /// Whether it has been checked already, with those of the rest of its group.
    pub(crate) is_trusted: bool,
    /// A copy of the element, if a stage has one.
    pub(crate) staged: Option<*const u8>,
    pub(crate) owner: PhantomData<W>,
}

/// The indexing of arrays and parameters, which lowering knows by itself.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn;

#[inline(always)]
#[track_caller]
pub fn at<I, W>(index: I) -> At<I, W> {
    At { index, caller: Location::caller(), is_trusted: false, staged: None, owner: PhantomData }
}

/// Takes a place only so that its indices are checked.
#[inline(always)]
pub fn reach<T: ?Sized>(_: &T) {}

#[inline(always)]
pub(crate) fn checked(index: usize, length: usize, caller: Caller) -> usize {
    if index >= length {
        out_of_bounds(index, length, caller);
    }
    index
}

#[cold]
#[inline(never)]
fn out_of_bounds(index: usize, length: usize, caller: Caller) -> ! {
    abort_at(caller, OUT_OF_BOUNDS, &[reported(index), reported(length)])
}

/// Like [`checked`], along one axis of a parameter.
#[inline(always)]
pub(crate) fn checked_along(
    (port, axis): (PortId, usize),
    index: usize,
    length: usize,
    caller: Caller,
) -> usize {
    if index >= length {
        outside_parameter(port, axis, index, length, caller);
    }
    index
}

#[cold]
#[inline(never)]
fn outside_parameter(port: PortId, axis: usize, index: usize, length: usize, caller: Caller) -> ! {
    abort_about((port, Some(axis)), caller, OUT_OF_BOUNDS, &[reported(index), reported(length)])
}

/// A position or an offset of rank `D`: an array, or in one dimension a bare number.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a position of rank {D}",
    label = "expected `[{N}; {D}]`, or in one dimension `{N}`",
    note = "convert a number with `as {N}`; an item's position is `i.index()`"
)]
pub trait Position<N, const D: usize>: Copy + Sealed {
    #[doc(hidden)]
    fn coordinates(self) -> [N; D];
}

impl Position<usize, 1> for usize {
    #[inline(always)]
    fn coordinates(self) -> [usize; 1] {
        [self]
    }
}

impl Position<isize, 1> for isize {
    #[inline(always)]
    fn coordinates(self) -> [isize; 1] {
        [self]
    }
}

impl<N: Copy, const D: usize> Position<N, D> for [N; D] {
    #[inline(always)]
    fn coordinates(self) -> [N; D] {
        self
    }
}

/// The index of memory that only its own item may touch.
#[diagnostic::on_unimplemented(
    message = "this is indexed by its own `Item<{D}>` only, not by `{Self}`",
    note = "to read other elements use a `Table` or a `Window`, and to write them a `Part`, an `Atomic` or an `Append`",
    note = "a phase that writes shared storage reaches only its own slot: update the others through `at(i, position)`, or read them in the next phase"
)]
pub trait OwnIndex<const D: usize>: Copy {
    fn local(self) -> [usize; D];
}

impl<const D: usize> OwnIndex<D> for Item<'_, D> {
    #[inline(always)]
    fn local(self) -> [usize; D] {
        self.local
    }
}

#[diagnostic::on_unimplemented(
    message = "an array is indexed by `usize`, not by `{Self}`",
    note = "convert a number with `as usize`; an item's position is `i.index()`; a range is written in the brackets"
)]
pub trait ArrayIndex {
    fn position(self) -> usize;
}

impl ArrayIndex for usize {
    #[inline(always)]
    fn position(self) -> usize {
        self
    }
}

impl<T, I: ArrayIndex> Index<At<I>> for [T] {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At<I>) -> &T {
        if at.is_trusted {
            // SAFETY: only `span::trusted` sets the flag, for a position within this array.
            return unsafe { self.get_unchecked(at.index.position()) };
        }
        &self[checked(at.index.position(), self.len(), at.caller)]
    }
}

impl<T, I: ArrayIndex> IndexMut<At<I>> for [T] {
    #[inline(always)]
    fn index_mut(&mut self, at: At<I>) -> &mut T {
        let position = checked(at.index.position(), self.len(), at.caller);
        &mut self[position]
    }
}
