//! How an operation uses memory.

use super::ByteBox;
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

    /// The same conflicts, for an operation that still relies on some of what was there.
    #[inline]
    pub(crate) fn keeping_failures(self) -> Self {
        if self == Self::Overwrite { Self::Write } else { self }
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
    bytes: ByteBox,
    /// Whether it has every element of its buffer.
    is_whole: bool,
    access: Access,
    /// Whether it came from a mutable borrow.
    is_unique: bool,
    /// Whether the view has a length on the device, which the operation would not follow.
    pub(crate) ignores_length: bool,
}

impl<'a> Binding<'a> {
    /// [`Access::Read`].
    #[inline]
    pub fn read<T: Pod, const D: usize>(view: View<'a, T, D>) -> Self {
        Self::new(view, Access::Read)
    }

    /// [`Access::Atomic`] through a shared borrow. An operation refuses this for host memory, which
    /// the host may be reading through another.
    #[inline]
    pub fn atomic<T: Pod, const D: usize>(view: View<'a, T, D>) -> Self {
        Self::new(view, Access::Atomic)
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
        Self::new(view.into(), access).made_exclusive()
    }

    #[inline]
    fn new<T: Pod, const D: usize>(view: View<'a, T, D>, access: Access) -> Self {
        let bytes = ByteBox::of::<T, D>(view.byte_span().start, view.shape());
        let binding = Self::of(view.record(), bytes, view.len() * size_of::<T>(), access);
        Self { ignores_length: view.device_length().is_some(), ..binding }
    }

    /// Through a shared borrow, of a view whose elements have `payload` bytes in all.
    #[inline]
    pub(super) fn of(record: &'a Record, bytes: ByteBox, payload: usize, access: Access) -> Self {
        let is_whole = payload == record.payload();
        let access = if is_whole { access } else { access.keeping_failures() };
        Self { record, bytes, is_whole, access, is_unique: false, ignores_length: false }
    }

    /// The same, through a mutable borrow.
    #[inline]
    pub(super) fn made_exclusive(self) -> Self {
        Self { is_unique: !self.record.is_aliasable(), ..self }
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
        self.bytes.span().is_empty()
    }

    /// The box that it conflicts in, unless that is the whole allocation.
    #[inline]
    pub(crate) fn partial_box(&self) -> Option<&ByteBox> {
        (!self.is_whole && self.record.is_divisible()).then_some(&self.bytes)
    }

    /// Whether the two lie in one allocation, and neither ends before the other starts.
    #[inline]
    pub(crate) fn interleaves(&self, other: &Self) -> bool {
        let (own, others) = (self.bytes.span(), other.bytes.span());
        std::ptr::eq(self.record, other.record)
            && own.start.max(others.start) < own.end.min(others.end)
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
                 through a second argument, as the length of its range, or as a global by name",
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
