//! How an operation uses memory.

use std::ops::Range;

use super::block::Record;
use crate::{Error, ErrorKind, Pod, Result, View, ViewMut};

/// What an operation does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only reads.
    Read,
    /// Only atomic operations, which do not conflict with others of the same device.
    Atomic,
    /// Reads and writes, or writes that may leave some elements as they were.
    Write,
    /// Writes every element and reads none, so that an earlier failure does not matter.
    Overwrite,
}

impl Access {
    #[inline]
    pub(crate) fn is_exclusive(self) -> bool {
        matches!(self, Self::Write | Self::Overwrite)
    }

    /// An access that conflicts with all that either does.
    #[inline]
    pub(crate) fn and(self, other: Self) -> Self {
        if self == other { self } else { Self::Write }
    }
}

/// A view without its type, and what an operation does to it.
#[derive(Clone, Debug)]
pub struct Binding<'a> {
    record: &'a Record,
    /// From the first byte to the last.
    span: Range<usize>,
    access: Access,
    /// Whether it came from a mutable borrow.
    is_unique: bool,
}

impl<'a> Binding<'a> {
    /// [`Access::Read`].
    #[inline]
    pub fn read<T: Pod, const D: usize>(view: View<'a, T, D>) -> Self {
        Self::new(view, Access::Read, false)
    }

    /// [`Access::Atomic`] through a shared borrow. An operation refuses this for host memory, which
    /// the host may be reading through another.
    #[inline]
    pub fn atomic<T: Pod, const D: usize>(view: View<'a, T, D>) -> Self {
        Self::new(view, Access::Atomic, false)
    }

    /// [`Access::Write`].
    #[inline]
    pub fn write<T: Pod, const D: usize>(view: ViewMut<'a, T, D>) -> Self {
        Self::exclusive(view, Access::Write)
    }

    /// [`Access::Overwrite`].
    #[inline]
    pub fn overwrite<T: Pod, const D: usize>(view: ViewMut<'a, T, D>) -> Self {
        Self::exclusive(view, Access::Overwrite)
    }

    /// Any access, through a mutable borrow.
    #[inline]
    pub fn exclusive<T: Pod, const D: usize>(view: ViewMut<'a, T, D>, access: Access) -> Self {
        let view = View::from(view);
        Self::exclusive_of(view.record(), view.byte_span(), view.len() * size_of::<T>(), access)
    }

    /// As [`exclusive`](Self::exclusive), for a view whose elements have `bytes` in all.
    #[inline]
    pub(super) fn exclusive_of(
        record: &'a Record,
        span: Range<usize>,
        bytes: usize,
        access: Access,
    ) -> Self {
        let is_whole = bytes == record.payload();
        let access = if access == Access::Overwrite && !is_whole { Access::Write } else { access };
        Self { record, span, access, is_unique: !record.is_aliasable() }
    }

    #[inline]
    pub(super) fn read_of(record: &'a Record, span: Range<usize>) -> Self {
        Self { record, span, access: Access::Read, is_unique: false }
    }

    #[inline]
    fn new<T: Pod, const D: usize>(view: View<'a, T, D>, access: Access, is_unique: bool) -> Self {
        Self { record: view.record(), span: view.byte_span(), access, is_unique }
    }

    #[inline]
    pub(crate) fn record(&self) -> &'a Record {
        self.record
    }

    #[inline]
    pub(crate) fn access(&self) -> Access {
        self.access
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.span.is_empty()
    }

    /// Whether the two lie in one allocation, and neither ends before the other starts.
    #[inline]
    pub(crate) fn interleaves(&self, other: &Self) -> bool {
        std::ptr::eq(self.record, other.record)
            && self.span.start.max(other.span.start) < self.span.end.min(other.span.end)
    }

    #[inline]
    fn could_race_with(&self, other: &Self) -> bool {
        let commute = self.access == other.access && !self.access.is_exclusive();
        !self.is_unique && !other.is_unique && !commute && self.interleaves(other)
    }
}

/// Refuses the races within one operation that the borrow checker cannot see.
#[track_caller]
#[inline]
pub(crate) fn check_aliasing(name: &str, bindings: &[Binding<'_>]) -> Result<()> {
    for (index, binding) in bindings.iter().enumerate() {
        if binding.access == Access::Atomic
            && !binding.is_unique
            && binding.record.is_host_visible()
        {
            return Err(aliased(
                name,
                "changes a host buffer atomically, so it needs it as `&mut`",
            ));
        }
        // Of two that race, one changes memory through a shared borrow. Few do, so this is not quadratic.
        let races = |(position, other): (usize, &Binding<'_>)| {
            position != index && other.could_race_with(binding)
        };
        if !binding.is_unique
            && binding.access != Access::Read
            && bindings.iter().enumerate().any(races)
        {
            return Err(aliased(
                name,
                "changes memory that it also reaches in another way: \
                 through a second argument, or as a global by name",
            ));
        }
    }
    Ok(())
}

#[track_caller]
#[cold]
fn aliased(name: &str, problem: &str) -> Error {
    Error::new(ErrorKind::Aliased, format!("`{name}` {problem}"))
}
