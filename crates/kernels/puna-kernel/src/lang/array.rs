//! The methods of arrays and slices.

use std::ops::{Bound, Index, IndexMut, Range};
use std::panic::Location;
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, Windows};

use puna_compiler::input::{Adaptor, General, Receiver};
use puna_compiler::messages::{SLICE_BACKWARDS, SLICE_PAST_END};

use super::failure::{abort_at, reported, step};
use super::index::{Caller, checked};
use crate::func;
use crate::twin::Intrinsic;
use crate::value::Value;

/// What the macros make of a range in brackets.
#[derive(Clone, Copy, Debug)]
pub struct Within {
    start: usize,
    end: Bound<usize>,
    caller: Caller,
}

#[inline(always)]
#[track_caller]
pub fn within(start: usize, end: Bound<usize>) -> Within {
    Within { start, end, caller: Location::caller() }
}

impl Within {
    #[inline(always)]
    fn checked(self, length: usize) -> Range<usize> {
        let Self { start, end, caller } = self;
        let end = match end {
            Bound::Included(last) => checked(last, length, caller) + 1,
            Bound::Excluded(end) if end > length => {
                abort_at(caller, SLICE_PAST_END, &[reported(end), reported(length)])
            }
            Bound::Excluded(end) => end,
            Bound::Unbounded => length,
        };
        if start > end {
            abort_at(caller, SLICE_BACKWARDS, &[reported(start), reported(end)]);
        }
        start..end
    }
}

impl<T> Index<Within> for [T] {
    type Output = [T];

    #[inline(always)]
    fn index(&self, range: Within) -> &[T] {
        &self[range.checked(self.len())]
    }
}

impl<T> IndexMut<Within> for [T] {
    #[inline(always)]
    fn index_mut(&mut self, range: Within) -> &mut [T] {
        let range = range.checked(self.len());
        &mut self[range]
    }
}

/// `iter`.
pub(crate) const ELEMENTS: Intrinsic = iterator(Adaptor::IntoIter, Receiver::Shared);

const fn iterator(adaptor: Adaptor, receiver: Receiver) -> Intrinsic {
    Intrinsic::General(General::Adapt(adaptor, receiver))
}

#[func(crate = crate)]
pub trait Array<T> {
    fn len(&self) -> usize;
    fn is_empty(&self) -> bool;
    fn as_slice(&self) -> &[T];
    fn as_mut_slice(&mut self) -> &mut [T];
    fn get(&self, position: usize) -> Option<&T>;
    fn get_mut(&mut self, position: usize) -> Option<&mut T>;
    fn first(&self) -> Option<&T>;
    fn last(&self) -> Option<&T>;
    fn contains(&self, wanted: &T) -> bool
    where
        T: PartialEq;
    fn partition_point(&self, is_before: impl FnMut(&T) -> bool) -> usize;
    fn fill(&mut self, value: T);
    fn reverse(&mut self);
    #[track_caller]
    fn swap(&mut self, a: usize, b: usize);
    #[track_caller]
    fn copy_from_slice(&mut self, source: &[T]);
    #[track_caller]
    fn split_at(&self, middle: usize) -> (&[T], &[T]);
    #[track_caller]
    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]);
    fn iter(&self) -> Iter<'_, T>;
    fn iter_mut(&mut self) -> IterMut<'_, T>;
    #[track_caller]
    fn chunks(&self, size: usize) -> Chunks<'_, T>;
    #[track_caller]
    fn chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T>;
    #[track_caller]
    fn chunks_exact(&self, size: usize) -> ChunksExact<'_, T>;
    #[track_caller]
    fn chunks_exact_mut(&mut self, size: usize) -> ChunksExactMut<'_, T>;
    #[track_caller]
    fn windows(&self, size: usize) -> Windows<'_, T>;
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

    fn as_slice(&self) -> &[T] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }

    fn get(&self, position: usize) -> Option<&T> {
        if position < self.len() { Some(&self[position]) } else { None }
    }

    fn get_mut(&mut self, position: usize) -> Option<&mut T> {
        if position < self.len() { Some(&mut self[position]) } else { None }
    }

    fn first(&self) -> Option<&T> {
        self.get(0)
    }

    fn last(&self) -> Option<&T> {
        self.get(self.len() - 1)
    }

    fn contains(&self, wanted: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|element| *element == *wanted)
    }

    fn partition_point(&self, mut is_before: impl FnMut(&T) -> bool) -> usize {
        if self.is_empty() {
            return 0;
        }
        // The probes are those of `std`, so a slice that is not partitioned gives what it does there.
        let (mut start, mut left) = (0usize, self.len());
        while left > 1 {
            let half = left / 2;
            if is_before(&self[start + half]) {
                start += half;
            }
            left -= half;
        }
        start + is_before(&self[start]) as usize
    }

    fn fill(&mut self, value: T) {
        for position in 0..self.len() {
            self[position] = value;
        }
    }

    fn reverse(&mut self) {
        let length = self.len();
        for position in 0..length / 2 {
            self.swap(position, length - 1 - position);
        }
    }

    #[track_caller]
    fn swap(&mut self, a: usize, b: usize) {
        (self[a], self[b]) = (self[b], self[a]);
    }

    #[track_caller]
    fn copy_from_slice(&mut self, source: &[T]) {
        assert!(
            source.len() == self.len(),
            "{} elements are copied to a slice of {}",
            source.len(),
            self.len()
        );
        for (target, value) in self.iter_mut().zip(source) {
            *target = *value;
        }
    }

    #[track_caller]
    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        (&self[..middle], &self[middle..])
    }

    #[track_caller]
    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        let middle = self[..middle].len();
        self.halves(middle)
    }

    #[intrinsic(ELEMENTS)]
    fn iter(&self) -> Iter<'_, T> {
        <[T]>::iter(self)
    }

    #[intrinsic(iterator(Adaptor::IntoIter, Receiver::Exclusive))]
    fn iter_mut(&mut self) -> IterMut<'_, T> {
        <[T]>::iter_mut(self)
    }

    #[intrinsic(iterator(Adaptor::Chunks, Receiver::Shared))]
    #[track_caller]
    fn chunks(&self, size: usize) -> Chunks<'_, T> {
        <[T]>::chunks(self, step(size))
    }

    #[intrinsic(iterator(Adaptor::Chunks, Receiver::Exclusive))]
    #[track_caller]
    fn chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {
        <[T]>::chunks_mut(self, step(size))
    }

    #[intrinsic(iterator(Adaptor::ChunksExact, Receiver::Shared))]
    #[track_caller]
    fn chunks_exact(&self, size: usize) -> ChunksExact<'_, T> {
        <[T]>::chunks_exact(self, step(size))
    }

    #[intrinsic(iterator(Adaptor::ChunksExact, Receiver::Exclusive))]
    #[track_caller]
    fn chunks_exact_mut(&mut self, size: usize) -> ChunksExactMut<'_, T> {
        <[T]>::chunks_exact_mut(self, step(size))
    }

    #[intrinsic(iterator(Adaptor::Windows, Receiver::Shared))]
    #[track_caller]
    fn windows(&self, size: usize) -> Windows<'_, T> {
        <[T]>::windows(self, step(size))
    }
}

/// Kernel code cannot borrow two parts of a slice by itself, and a device does not check this.
#[func(crate = crate)]
trait Halves {
    fn halves(&mut self, middle: usize) -> (&mut Self, &mut Self);
}

#[func(crate = crate)]
impl<T: Value> Halves for [T] {
    #[intrinsic(Intrinsic::General(General::SplitAt))]
    fn halves(&mut self, middle: usize) -> (&mut Self, &mut Self) {
        <[T]>::split_at_mut(self, middle)
    }
}

#[func(crate = crate)]
pub trait Map<T, const N: usize> {
    fn map<U: Value>(self, change: impl FnMut(T) -> U) -> [U; N];
}

#[func(crate = crate)]
impl<T: Value, const N: usize> Map<T, N> for [T; N] {
    fn map<U: Value>(self, mut change: impl FnMut(T) -> U) -> [U; N] {
        std::array::from_fn(|position| change(self[position]))
    }
}
