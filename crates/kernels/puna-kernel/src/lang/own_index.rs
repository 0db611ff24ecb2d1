//! A user's `impl Index` and `impl IndexMut`. `#[func]` adds an `impl` of a trait of this module, and one that takes
//! an [`At`].

use std::any::type_name;
use std::marker::PhantomData;

use super::index::{At, BuiltIn, at};
use super::span::ReadsOfLanes;
use crate::twin::{Callee, Fact, Slot, Witness, never};

pub trait Indexing<I> {
    type Output: ?Sized;
    #[track_caller]
    fn apply(&self, index: I) -> &Self::Output;
    fn describe() -> Callee;
    fn describe_mut() -> Option<Callee>;
}

#[diagnostic::on_unimplemented(message = "kernel code cannot write an element of `{Self}`")]
pub trait IndexingMut<I>: Indexing<I> {
    #[track_caller]
    fn apply(&mut self, index: I) -> &mut Self::Output;
    fn describe() -> Callee;
}

/// Says that `T`'s own `Index<I>` is called.
#[derive(Debug)]
pub struct OwnIndexing<T: ?Sized, I>(PhantomData<fn(&T, I)>);

impl<T: ?Sized, I> Clone for OwnIndexing<T, I> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized, I> Copy for OwnIndexing<T, I> {}

impl<T: ?Sized, I> OwnIndexing<T, I> {
    pub fn __puna_new() -> Self {
        Self(PhantomData)
    }
}

impl<T: IndexingMut<I> + ?Sized, I> OwnIndexing<T, I> {
    pub fn __puna_describe_mut(self) -> Option<Callee> {
        Some(<T as IndexingMut<I>>::describe())
    }
}

pub trait NotWritten: Sized {
    fn __puna_describe_mut(self) -> Option<Callee> {
        None
    }
}

impl<T: ?Sized, I> NotWritten for OwnIndexing<T, I> {}

// SAFETY: it names no callee.
unsafe impl Witness for BuiltIn {
    const FACT: Fact = Fact::BuiltInIndexing;
}

// SAFETY: each description comes from the body that `apply` runs.
unsafe impl<T: Indexing<I> + ?Sized, I> Witness for OwnIndexing<T, I> {
    const FACT: Fact = Fact::Indexing(
        |is_exclusive| if is_exclusive { T::describe_mut() } else { Some(T::describe()) },
        type_name::<I>,
    );
}

pub fn at_twin<I, W>(_: Slot<W>, _: At<I, W>) -> At<I, W> {
    never()
}

impl<I, T: ?Sized> At<I, OwnIndexing<T, I>> {
    #[inline(always)]
    pub fn __puna_index(self) -> I {
        self.index
    }
}

/// The position of a read that the type itself checks. It serves a group only if all the lanes share it.
#[derive(Debug)]
pub struct Unchecked<T: ?Sized, I> {
    position: I,
    is_shared: bool,
    owner: PhantomData<OwnIndexing<T, I>>,
}

impl<T: ?Sized, I: Copy> Clone for Unchecked<T, I> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized, I: Copy> Copy for Unchecked<T, I> {}

impl<T: ?Sized, I> Unchecked<T, I> {
    #[inline(always)]
    pub fn __puna_is_inside(self) -> bool {
        self.is_shared
    }

    #[inline(always)]
    pub fn __puna_is_exact(self) -> bool {
        false
    }
}

impl<T: ?Sized, I> ReadsOfLanes for Unchecked<T, I> {
    type At = At<I, OwnIndexing<T, I>>;

    #[inline(always)]
    fn trusted(self, _: usize) -> Self::At {
        at(self.position)
    }
}

pub trait OwnSpan<I> {
    #[inline(always)]
    fn __puna_span(&self, first: I, _second: I, width: usize) -> Unchecked<Self, I> {
        Unchecked { position: first, is_shared: width == 1, owner: PhantomData }
    }
}

impl<T: Indexing<I> + ?Sized, I> OwnSpan<I> for T {}
