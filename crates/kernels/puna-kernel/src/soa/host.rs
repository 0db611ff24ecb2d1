//! A struct of arrays in ordinary memory.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut, pod_read_unaligned};
use puna_core::{Error, ErrorKind, Result, Si};

use super::{AlignedLine, Arrangement, Form, Soa, next};
use crate::sealed::Sealed;
use crate::value::Element;

/// The host's side of a [`DeviceSoa`](super::DeviceSoa): a list of rows, kept as columns in one allocation.
///
/// ```
/// use puna::HostSoa;
///
/// #[derive(Clone, Copy, Debug, PartialEq, puna::Value, puna::Soa)]
/// #[scalars(event: u64)]
/// struct Hit { x: f32, layer: u8 }
///
/// let mut hits = HostSoa::from_rows(&[Hit { x: 0.5, layer: 1 }])?;
/// hits.push(Hit { x: 1.5, layer: 2 })?;
/// let columns = hits.columns_mut();
/// (*columns.event, columns.layer[0]) = (77, 3);
/// assert_eq!(hits.columns().x, [0.5, 1.5]);
/// assert_eq!(hits.get(0), Some(Hit { x: 0.5, layer: 3 }));
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct HostSoa<R> {
    /// It starts with the length, which is within the capacity.
    pub(super) lines: Vec<AlignedLine>,
    pub(super) arrangement: Arrangement,
    row: PhantomData<fn() -> R>,
}

impl<R: Soa> HostSoa<R> {
    /// No rows, with room for `capacity`. The scalars are zero.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` for a capacity of `u32::MAX` or more; `OutOfMemory`.
    #[track_caller]
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        let arrangement = Arrangement::of::<R>(capacity)?;
        let Ok(lines) = bytemuck::try_zeroed_vec(arrangement.lines()) else {
            let bytes = Si::bytes(arrangement.shape.layout.size());
            let message = format!("cannot allocate {bytes} of heap memory for {capacity} rows");
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        };
        Ok(Self { lines, arrangement, row: PhantomData })
    }

    /// These rows, with no more room. The scalars are zero.
    ///
    /// # Errors
    ///
    /// As for [`with_capacity`](Self::with_capacity).
    #[track_caller]
    pub fn from_rows(rows: &[R]) -> Result<Self> {
        let mut this = Self::with_capacity(rows.len())?;
        this.set_len(rows.len());
        {
            let mut columns = this.columns_mut();
            rows.iter().enumerate().for_each(|(position, row)| row.store(&mut columns, position));
        }
        Ok(this)
    }

    /// A copy of these columns and scalars, with no more room.
    ///
    /// ```
    /// #[derive(Clone, Copy, puna::Value, puna::Soa)]
    /// struct Hit { x: f32, layer: u8 }
    ///
    /// let hits = puna::HostSoa::<Hit>::from_columns(HitColumns { x: &[0.5, 1.5], layer: &[1, 2] })?;
    /// assert_eq!(hits.len(), 2);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the columns differ in length, and those of [`with_capacity`](Self::with_capacity).
    #[track_caller]
    pub fn from_columns(columns: R::Columns<Slices<'_>>) -> Result<Self> {
        Self::copy_of(columns, 0)
    }

    /// Like `from_columns`, with room for `least` rows if that is more.
    #[track_caller]
    pub(super) fn copy_of(columns: R::Columns<Slices<'_>>, least: usize) -> Result<Self> {
        let fields = R::bytes(columns);
        let mut lengths = (R::COLUMNS.iter().zip(&fields[R::SCALARS.len()..]))
            .map(|(column, bytes)| (column.name, bytes.len() / column.layout.size()));
        let (first, length) = lengths.next().unwrap_or_default();
        if let Some((other, differing)) = lengths.find(|&(_, other)| other != length) {
            let message =
                format!("column `{other}` has {differing} elements, but `{first}` has {length}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let mut this = Self::with_capacity(length.max(least))?;
        this.set_len(length);
        let memory = cast_slice_mut::<_, u8>(&mut this.lines);
        for (&offset, bytes) in this.arrangement.offsets.iter().zip(fields) {
            memory[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(this)
    }

    /// What a download has brought.
    #[track_caller]
    pub(super) fn from_lines(lines: Vec<AlignedLine>, arrangement: Arrangement) -> Result<Self> {
        let this = Self { lines, arrangement, row: PhantomData };
        this.arrangement.shape.checked(this.len())?;
        Ok(this)
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        pod_read_unaligned::<u32>(&self.lines[0].0[..size_of::<u32>()]) as usize
    }

    fn set_len(&mut self, length: usize) {
        self.lines[0].0[..size_of::<u32>()].copy_from_slice(&(length as u32).to_ne_bytes());
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows that there is room for. An upload has the same room.
    pub fn capacity(&self) -> usize {
        self.arrangement.shape.capacity
    }

    /// Adds a row. If there is no room, the capacity doubles.
    ///
    /// # Errors
    ///
    /// As for [`with_capacity`](Self::with_capacity).
    #[track_caller]
    pub fn push(&mut self, row: R) -> Result<()> {
        let length = self.len();
        if length == self.capacity() {
            let doubled = length.saturating_mul(2).min(u32::MAX as usize - 1);
            *self = Self::copy_of(self.columns(), doubled.max(length + 1))?;
        }
        self.set_len(length + 1);
        row.store(&mut self.columns_mut(), length);
        Ok(())
    }

    /// Removes the rows, and sets the scalars to zero.
    pub fn clear(&mut self) {
        cast_slice_mut::<_, u8>(&mut self.lines)[..self.arrangement.shape.header].fill(0);
    }

    /// The row at `position`, if there is one.
    pub fn get(&self, position: usize) -> Option<R> {
        (position < self.len()).then(|| R::row(&self.columns(), position))
    }

    /// The rows, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = R> + DoubleEndedIterator {
        let columns = self.columns();
        (0..self.len()).map(move |position| R::row(&columns, position))
    }

    /// A slice of each column, and a reference to each scalar.
    #[inline]
    pub fn columns(&self) -> R::Columns<Slices<'_>> {
        let (memory, offsets) = (cast_slice(&self.lines), &self.arrangement.offsets);
        R::columns(Slices { memory, offsets, length: self.len() })
    }

    /// Like [`columns`](Self::columns), for changing them.
    #[inline]
    pub fn columns_mut(&mut self) -> R::Columns<SlicesMut<'_>> {
        let (length, offsets) = (self.len(), &self.arrangement.offsets);
        R::columns(SlicesMut { rest: cast_slice_mut(&mut self.lines), passed: 0, offsets, length })
    }
}

impl<R: Soa + fmt::Debug> fmt::Debug for HostSoa<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// The [`Form`] in which columns are `&[T]`, and scalars `&T`.
#[derive(Debug)]
pub struct Slices<'a> {
    memory: &'a [u8],
    offsets: &'a [usize],
    length: usize,
}

impl<'a> Slices<'a> {
    #[inline]
    fn take<T: Element>(&mut self, count: usize) -> &'a [T] {
        cast_slice(&self.memory[next(&mut self.offsets)..][..count * size_of::<T>()])
    }
}

impl Sealed for Slices<'_> {}

impl<'a> Form for Slices<'a> {
    type Column<T: Element> = &'a [T];
    type Scalar<T: Element> = &'a T;

    #[inline]
    fn next_column<T: Element>(&mut self) -> &'a [T] {
        self.take(self.length)
    }

    #[inline]
    fn next_scalar<T: Element>(&mut self) -> &'a T {
        &self.take(1)[0]
    }
}

/// The [`Form`] in which columns are `&mut [T]`, and scalars `&mut T`.
#[derive(Debug)]
pub struct SlicesMut<'a> {
    /// The memory after the first `passed` bytes.
    rest: &'a mut [u8],
    passed: usize,
    offsets: &'a [usize],
    length: usize,
}

impl<'a> SlicesMut<'a> {
    #[inline]
    fn take<T: Element>(&mut self, count: usize) -> &'a mut [T] {
        let (offset, bytes) = (next(&mut self.offsets), count * size_of::<T>());
        let (taken, rest) =
            std::mem::take(&mut self.rest)[offset - self.passed..].split_at_mut(bytes);
        (self.rest, self.passed) = (rest, offset + bytes);
        cast_slice_mut(taken)
    }
}

impl Sealed for SlicesMut<'_> {}

impl<'a> Form for SlicesMut<'a> {
    type Column<T: Element> = &'a mut [T];
    type Scalar<T: Element> = &'a mut T;

    #[inline]
    fn next_column<T: Element>(&mut self) -> &'a mut [T] {
        self.take(self.length)
    }

    #[inline]
    fn next_scalar<T: Element>(&mut self) -> &'a mut T {
        &mut self.take(1)[0]
    }
}
