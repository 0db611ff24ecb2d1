//! Memory that any item can reach anywhere.

use std::marker::PhantomData;
use std::ops::Index;
use std::panic::Location;
use std::ptr::NonNull;
use std::slice::Iter;

use puna_compiler::messages::TILE_OUT_OF_BOUNDS;
use puna_core::{Error, ErrorKind, IntoExtents, Result, View, ViewMut};

use super::{Cursor, Memory, Parameter, Region, Shape, Strided, takes_view};
use crate::bind::Binder;
use crate::func;
use crate::ir::{PortId, PortKind};
use crate::lang::array::Within;
use crate::lang::failure::{abort_about, reported};
use crate::lang::index::{At, Position};
use crate::lang::item::Item;
use crate::lang::span::{Span, Stepping};
use crate::lang::stage::Stage;
use crate::lang::table_index::{OfTable, TableIndex};
use crate::twin::Intrinsic;
use crate::value::Element;

/// An input of any extents that items read anywhere, as `table[k]` or `table[[row, column]]`.
///
/// In one dimension `k` is a `usize`, `u32`, `u16` or `u8`. An item stands for its index. A read out of bounds fails
/// the launch.
///
/// ```
/// use puna::{In, Item, Out, Table};
///
/// #[puna::kernel]
/// fn gather(i: Item, source: Table<f32>, from: In<u32>, mut out: Out<f32>) {
///     out[i] = source[from[i]];
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Table<'a, T, const D: usize = 1> {
    region: Region<T, D>,
    borrow: PhantomData<&'a T>,
}

/// A box of a [`Table`] that has been checked once, read as `tile[[row, column]]`.
///
/// Its extents are constants, so the checks on a loop over them cost nothing.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn shrink(i: Item<2>, image: Table<f32, 2>, mut out: Out<f32, 2>) {
///     let [row, column] = i.index();
///     let tile = image.tile::<2, 2>([2 * row, 2 * column]);
///     out[i] = (tile[[0, 0]] + tile[[0, 1]] + tile[[1, 0]] + tile[[1, 1]]) / 4.0;
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tile<'a, T, const ROWS: usize, const COLUMNS: usize> {
    elements: Strided<T, 2>,
    port: PortId,
    borrow: PhantomData<&'a T>,
}

/// Memory that items write anywhere, with nothing to keep them from racing. Its methods are `unsafe`.
///
/// ```
/// use puna::{In, Item, Scatter};
///
/// #[puna::kernel]
/// fn reverse(i: Item, input: In<f32>, out: Scatter<f32>) {
///     // SAFETY: no two items have the same position.
///     unsafe { out.write(i, out.len() - 1 - i.index(), input[i]) };
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Scatter<'a, T, const D: usize = 1> {
    region: Region<T, D>,
    borrow: PhantomData<&'a T>,
}

takes_view!(View for Table<T: Element, const D>);
takes_view!(ViewMut for Scatter<T: Element, const D>);

impl<'a, T: Element, const D: usize> Table<'a, T, D> {
    /// A table of `elements`, slowest dimension first, with which the host can call a helper. A read out of bounds
    /// then panics.
    ///
    /// ```
    /// #[puna::func]
    /// fn trace(matrix: puna::Table<f32, 2>) -> f32 {
    ///     matrix[[0, 0]] + matrix[[1, 1]]
    /// }
    ///
    /// assert_eq!(trace(puna::Table::from_slice(&[1.0, 2.0, 3.0, 4.0], [2, 2])?), 5.0);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidArgument` unless the extents hold as many elements as the slice.
    #[track_caller]
    pub fn from_slice(elements: &'a [T], extents: impl IntoExtents<D>) -> Result<Self> {
        let (extents, length) = (extents.into_extents(), elements.len());
        let count = extents.iter().try_fold(1, |count: usize, &extent| count.checked_mul(extent));
        if D == 0 || count != Some(length) {
            let message = format!("a table with extents {extents:?} cannot hold {length} elements");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(Self::dense(elements, extents))
    }

    /// The extents hold exactly the elements.
    fn dense(elements: &'a [T], extents: [usize; D]) -> Self {
        let strides = std::array::from_fn(|axis| {
            extents[axis + 1..].iter().fold(1, |stride: usize, &extent| stride.wrapping_mul(extent))
        });
        let strided = Strided { start: Memory(elements.as_ptr().cast_mut()), strides };
        // Only a launch looks a port up.
        Self { region: Region { strided, extents, port: PortId(0) }, borrow: PhantomData }
    }
}

/// As [`Table::from_slice`], in one dimension.
impl<'a, T: Element, S: AsRef<[T]> + ?Sized> From<&'a S> for Table<'a, T> {
    fn from(elements: &'a S) -> Self {
        let elements = elements.as_ref();
        Self::dense(elements, [elements.len()])
    }
}

/// The methods that tell the size of a parameter with a `region`.
macro_rules! sizes {
    ($name:ident<T: $bound:ident>) => {
        #[func(crate = crate)]
        impl<T: $bound, const D: usize> $name<'_, T, D> {
            /// The length of each dimension, slowest first.
            #[intrinsic(Intrinsic::Extents)]
            pub fn extents(&self) -> [usize; D] {
                self.region.extents
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                let mut count = 1;
                for extent in self.extents() {
                    count *= extent;
                }
                count
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }
    };
}
pub(super) use sizes;
sizes!(Table<T: Element>);
sizes!(Scatter<T: Element>);

#[func(crate = crate)]
impl<T: Element, const D: usize> Table<'_, T, D> {
    /// Reads with no check.
    ///
    /// # Safety
    ///
    /// `position` is in bounds, even if an earlier kernel failed and left its outputs arbitrary.
    #[intrinsic(Intrinsic::Read { checked: false })]
    pub unsafe fn read_unchecked(&self, position: impl Position<usize, D>) -> T {
        // SAFETY: the caller's promise.
        unsafe { *self.region.strided.element(&position.coordinates()) }
    }

    /// `N` elements of one row, from `position` on. A GPU reads 16 bytes at a time if they are aligned for that.
    ///
    /// # Safety
    ///
    /// As for [`read_unchecked`](Self::read_unchecked) of each.
    #[doc(hidden)]
    #[intrinsic(Intrinsic::ReadChunk(N))]
    pub unsafe fn read_chunk<const N: usize>(&self, position: impl Position<usize, D>) -> [T; N] {
        // SAFETY: the caller's promise, and a row has no gaps.
        unsafe { *self.region.strided.element(&position.coordinates()).cast() }
    }
}

#[func(crate = crate)]
impl<T: Element> Table<'_, T> {
    /// The element at `position`, unless that is out of bounds.
    pub fn get(&self, position: usize) -> Option<&T> {
        self[..].get(position)
    }

    /// The elements, in order. `table[..]` and `table[a..b]` have the other methods of slices too.
    pub fn iter(&self) -> Iter<'_, T> {
        self[..].iter()
    }
}

#[func(crate = crate)]
impl<'a, T: Element> Table<'a, T, 2> {
    /// The box whose first element is at `origin`. One that reaches outside fails the launch.
    #[intrinsic(Intrinsic::Tile([ROWS, COLUMNS]))]
    #[track_caller]
    pub fn tile<const ROWS: usize, const COLUMNS: usize>(
        &self,
        origin: [usize; 2],
    ) -> Tile<'a, T, ROWS, COLUMNS> {
        let Region { strided, extents, port } = self.region;
        for (axis, size) in [(0, ROWS), (1, COLUMNS)] {
            if origin[axis] > extents[axis] || size > extents[axis] - origin[axis] {
                let values = [reported(origin[axis]), reported(extents[axis])];
                abort_about((port, Some(axis)), Location::caller(), TILE_OUT_OF_BOUNDS, &values);
            }
        }
        let start = Memory(strided.start.0.wrapping_add(strided.offset(&origin)));
        Tile { elements: Strided { start, ..strided }, port, borrow: PhantomData }
    }
}

#[func(crate = crate)]
impl<T: Element, const D: usize> Scatter<'_, T, D> {
    /// Writes an element. A position out of bounds fails the launch.
    ///
    /// # Safety
    ///
    /// No other item reads or writes that element, except in another phase of the same frame.
    #[intrinsic(Intrinsic::Write { checked: true })]
    #[track_caller]
    pub unsafe fn write<const R: usize>(
        &self,
        _item: Item<'_, R>,
        position: impl Position<usize, D>,
        value: T,
    ) {
        // SAFETY: the element is in bounds, and the caller promises that it is this item's.
        unsafe { *self.region.checked(position.coordinates(), Location::caller()) = value };
    }

    /// Reads an element. A position out of bounds fails the launch.
    ///
    /// # Safety
    ///
    /// No other item writes that element, except in another phase of the same frame.
    #[intrinsic(Intrinsic::Read { checked: true })]
    #[track_caller]
    pub unsafe fn read<const R: usize>(
        &self,
        _item: Item<'_, R>,
        position: impl Position<usize, D>,
    ) -> T {
        // SAFETY: the element is in bounds, and the caller promises that nothing writes it.
        unsafe { *self.region.checked(position.coordinates(), Location::caller()) }
    }

    /// Writes an element with no check.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write) and [`Table::read_unchecked`] together.
    #[intrinsic(Intrinsic::Write { checked: false })]
    pub unsafe fn write_unchecked<const R: usize>(
        &self,
        _item: Item<'_, R>,
        position: impl Position<usize, D>,
        value: T,
    ) {
        // SAFETY: the caller's promise.
        unsafe { *self.region.strided.element(&position.coordinates()) = value };
    }

    /// Like [`Table::read_chunk`].
    ///
    /// # Safety
    ///
    /// As for that and for [`read`](Self::read) of each element together.
    #[doc(hidden)]
    #[intrinsic(Intrinsic::ReadChunk(N))]
    pub unsafe fn read_chunk<const N: usize, const R: usize>(
        &self,
        _item: Item<'_, R>,
        position: impl Position<usize, D>,
    ) -> [T; N] {
        // SAFETY: the caller's promise, and a row has no gaps.
        unsafe { *self.region.strided.element(&position.coordinates()).cast() }
    }

    /// The reverse of [`read_chunk`](Self::read_chunk).
    ///
    /// # Safety
    ///
    /// As for [`write_unchecked`](Self::write_unchecked) of each element.
    #[doc(hidden)]
    #[intrinsic(Intrinsic::WriteChunk(N))]
    pub unsafe fn write_chunk<const N: usize, const R: usize>(
        &self,
        _item: Item<'_, R>,
        position: impl Position<usize, D>,
        elements: [T; N],
    ) {
        // SAFETY: the caller's promise, and a row has no gaps.
        unsafe { *self.region.strided.element(&position.coordinates()).cast() = elements };
    }
}

impl<T, const D: usize> Table<'_, T, D> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_span<I: TableIndex<D>>(
        &self,
        first: I,
        second: I,
        width: usize,
    ) -> Span<[usize; D], OfTable> {
        Span::new(first.__puna_position(), second.__puna_position(), width, self.region.extents)
    }

    /// # Safety
    ///
    /// The span has this width and is this table's, and the stage serves no other.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn __puna_stage<P: Stepping, const WIDTH: usize>(
        &self,
        span: Span<P, OfTable>,
        stage: &mut Stage<WIDTH>,
    ) -> Span<P, OfTable> {
        // SAFETY: the caller's promise, and nothing writes a table while its launch runs.
        unsafe { span.through(&self.region, stage) }
    }
}

impl<T, const ROWS: usize, const COLUMNS: usize> Tile<'_, T, ROWS, COLUMNS> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_span(
        &self,
        first: [usize; 2],
        second: [usize; 2],
        width: usize,
    ) -> Span<[usize; 2]> {
        Span::new(first, second, width, [ROWS, COLUMNS])
    }
}

impl<T, I: TableIndex<D>, const D: usize> Index<At<I, OfTable>> for Table<'_, T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, At { index, caller, is_trusted, staged, .. }: At<I, OfTable>) -> &T {
        let at =
            At { index: index.__puna_position(), caller, is_trusted, staged, owner: PhantomData };
        // SAFETY: the element is in bounds, and the launch holds the view for reading. A copy is of this table, and
        // outlasts the lane loop, beyond which no reference is kept.
        unsafe { if let Some(copy) = at.staged { &*copy.cast() } else { &*self.region.at(at) } }
    }
}

impl<T> Index<Within> for Table<'_, T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, range: Within) -> &[T] {
        &self.elements()[range]
    }
}

impl<'a, T> Table<'a, T> {
    #[inline(always)]
    fn elements(&self) -> &'a [T] {
        let (start, [length]) = (self.region.strided.start.0, self.region.extents);
        // An empty view may have no memory.
        let start = NonNull::new(start).filter(|_| length > 0).unwrap_or(NonNull::dangling());
        // SAFETY: a view of one dimension has no gaps, and the launch holds it for reading.
        unsafe { std::slice::from_raw_parts(start.as_ptr(), length) }
    }
}

impl<'a, T> IntoIterator for &'a Table<'_, T> {
    type Item = &'a T;
    type IntoIter = Iter<'a, T>;

    #[inline(always)]
    fn into_iter(self) -> Iter<'a, T> {
        self.elements().iter()
    }
}

impl<T: Copy, I: Position<usize, 2>, const ROWS: usize, const COLUMNS: usize> Index<At<I>>
    for Tile<'_, T, ROWS, COLUMNS>
{
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At<I>) -> &T {
        let region = Region { strided: self.elements, extents: [ROWS, COLUMNS], port: self.port };
        // SAFETY: the element is in the box, which lies in the table.
        unsafe { &*region.at(at) }
    }
}

/// Implements `Parameter` for a type that is a region and nothing more.
macro_rules! region_parameter {
    ($name:ident<T: $bound:ident>, $view:ident, $bind:ident) => {
        // SAFETY: the type's methods check positions, and are atomic, read-only or `unsafe`.
        unsafe impl<T: $bound, const D: usize> Parameter for $name<'static, T, D> {
            type Bound<'a> = $view<'a, T, D>;
            type Raw = Region<T, D>;
            type State = ();
            type Open<'k> = $name<'k, T, D>;
            const NEEDS: super::Needs = super::Needs {
                has_tables: matches!(PortKind::$name, PortKind::Table),
                ..super::Needs::NOTHING
            };

            fn shape() -> Shape {
                super::port::<T>(PortKind::$name, D)
            }

            #[inline(always)]
            fn bind<'a>(view: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw {
                let region = binder.next_movable_port().$bind(view);
                binder.anywhere(region)
            }

            #[inline(always)]
            fn start(_: &Self::Raw, _: bool) {}

            #[inline(always)]
            fn starts(raw: &mut Self::Raw, visit: &mut impl FnMut(&mut *mut u8)) {
                raw.strided.start.visit(visit);
            }

            #[inline(always)]
            fn lengths(raw: &mut Self::Raw, visit: &mut super::LengthVisitor<'_>) {
                if let [length] = &mut raw.extents[..] {
                    visit(raw.port, length);
                }
            }

            #[inline(always)]
            unsafe fn open<'k>(
                raw: &'k Self::Raw,
                (): &mut (),
                _: &mut Cursor<'_>,
            ) -> Self::Open<'k> {
                $name { region: *raw, borrow: PhantomData }
            }
        }
    };
}
pub(super) use region_parameter;
region_parameter!(Table<T: Element>, View, read);
region_parameter!(Scatter<T: Element>, ViewMut, write);
