//! Output of variable length, kept in columns.

use std::marker::PhantomData;
use std::panic::Location;

use puna_core::ViewMut;
use smallvec::SmallVec;

use super::list::{List, ListRoom, OpenList, list_parameter};
use super::{Argument, Memory, Parameter, Shape};
use crate::bind::Binder;
use crate::func;
use crate::ir::{Label, Port, PortKind};
use crate::lang::item::Item;
use crate::lang::storage::Lend;
use crate::sealed::Sealed;
use crate::soa::{DeviceSoa, Field, Form, Soa, ViewsMut};
use crate::twin::Intrinsic;
use crate::value::Element;

/// An [`Append`](crate::Append) for a [`DeviceSoa`]. [`#[derive(Soa)]`](macro@crate::Soa) on `Hit` names it `HitAppend`.
///
/// ```
/// use puna::prelude::*;
///
/// #[derive(Clone, Copy, puna::Value, puna::Soa)]
/// struct Hit { channel: u16, energy: f32 }
///
/// #[puna::kernel]
/// fn select(i: Item, energy: In<f32>, mut hits: HitAppend<'_>) {
///     if energy[i] > 5.0 {
///         hits.push(i, Hit { channel: i.index() as u16, energy: energy[i] });
///     }
/// }
///
/// fn main() -> puna::Result<()> {
///     let queue = puna::default_device()?.queue()?;
///     let mut hits = puna::DeviceSoa::<Hit>::with_capacity(&queue, 100)?;
///     queue.launch(3, select(&queue.upload(&[1.0, 7.0, 2.0])?, &mut hits))?;
///     assert_eq!(queue.download(hits.columns().channel)?, [1]);
///     Ok(())
/// }
/// ```
#[derive(Debug)]
pub struct AppendRows<'a, R>(OpenList<'a, R, ColumnStarts<R>>);

#[func(crate = crate)]
impl<R: Soa> AppendRows<'_, R> {
    /// Adds `row` to the collection. Running out of room fails the launch.
    #[intrinsic(Intrinsic::Append)]
    #[track_caller]
    pub fn push<const D: usize>(&mut self, _item: Item<'_, D>, row: R) {
        self.0.push(row, Location::caller());
    }

    /// As [`Append::try_push`](crate::Append::try_push).
    pub fn try_push<const D: usize>(&mut self, item: Item<'_, D>, row: R) -> Option<usize> {
        let position = self.push_if_room(item, row);
        if position == usize::MAX { None } else { Some(position) }
    }

    #[intrinsic(Intrinsic::TryAppend)]
    fn push_if_room<const D: usize>(&mut self, _item: Item<'_, D>, row: R) -> usize {
        self.0.push_if_room(row)
    }
}

impl<R> Lend for AppendRows<'_, R> {}

#[diagnostic::do_not_recommend]
impl<'a, R: Soa> Argument<'a, AppendRows<'static, R>> for &'a mut DeviceSoa<R> {
    #[inline(always)]
    fn bind(self) -> Self {
        self
    }
}

super::reuse::reusable!([R: Soa] AppendRows<'static, R>);

// SAFETY: a worker writes only the rows that it has claimed atomically. `shape` and `bind` follow `R::COLUMNS`.
unsafe impl<R: Soa> Parameter for AppendRows<'static, R> {
    type Bound<'a> = &'a mut DeviceSoa<R>;
    list_parameter!(AppendRows<R>, ColumnStarts<R>);

    fn shape() -> Shape {
        let port = |(position, column): (usize, &Field)| {
            let kind = if position == 0 { PortKind::Append } else { PortKind::AppendedColumn };
            let port = Port { name: String::new(), kind, element: (column.describe)(), rank: 1 };
            (Label::default(), Shape::Port(port))
        };
        Shape::Group(R::COLUMNS.iter().enumerate().map(port).collect())
    }

    fn bind<'a>(rows: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw {
        let (mut list, (views, word)) = (None, rows.views_and_length());
        R::columns(ColumnBinder { binder, views, word: Some(word), list: &mut list });
        list.expect("a row has a column")
    }
}

/// Where the CPU finds each column.
#[derive(Clone, Debug)]
pub struct ColumnStarts<R>(SmallVec<[Memory<u8>; 8]>, PhantomData<R>);

impl<R: Soa> ListRoom for ColumnStarts<R> {
    type Element = R;

    #[inline(always)]
    unsafe fn store(&self, start: usize, rows: *const u8, count: usize) {
        let (fields, columns) = (R::COLUMNS, &self.0[..]);
        R::columns(Transposer { rows, stride: size_of::<R>(), count, start, fields, columns });
    }
}

/// The form that binds all the room of each column, and the length after the first.
struct ColumnBinder<'b, 'a, 'p, R> {
    binder: &'b mut Binder<'a, 'p>,
    views: ViewsMut<'a>,
    word: Option<ViewMut<'a, u32>>,
    list: &'b mut Option<List<ColumnStarts<R>>>,
}

impl<R> Sealed for ColumnBinder<'_, '_, '_, R> {}

impl<R> Form for ColumnBinder<'_, '_, '_, R> {
    type Column<T: Element> = ();
    type Scalar<T: Element> = ();

    fn next_column<T: Element>(&mut self) {
        let column = self.binder.next_port().write(self.views.next_column::<T>().storage());
        if let Some(word) = self.word.take() {
            let (length, destination) =
                (self.binder.write(word), ColumnStarts(SmallVec::new(), PhantomData));
            let (length, [room]) = (self.binder.single(length), column.extents);
            *self.list = Some(List { destination, room, port: column.port, length });
        }
        if let Some(list) = self.list {
            list.destination.0.push(Memory(column.strided.start.0.cast()));
        }
    }

    fn next_scalar<T: Element>(&mut self) {
        self.views.next_scalar::<T>();
    }
}

/// The form that copies a field of some rows to each column. Only [`ListRoom::store`] makes one.
struct Transposer<'a> {
    rows: *const u8,
    stride: usize,
    count: usize,
    start: usize,
    fields: &'a [Field],
    columns: &'a [Memory<u8>],
}

impl Sealed for Transposer<'_> {}

impl Form for Transposer<'_> {
    type Column<T: Element> = ();
    type Scalar<T: Element> = ();

    #[inline(always)]
    fn next_column<T: Element>(&mut self) {
        let (in_row, column) = (self.fields[0].in_row, self.columns[0].0.cast::<T>());
        (self.fields, self.columns) = (&self.fields[1..], &self.columns[1..]);
        for row in 0..self.count {
            // SAFETY: `Soa` promises that this field and this column are of `T`, and the caller of `store` that the rows
            // exist and the positions are its own.
            unsafe {
                let field = self.rows.add(row * self.stride + in_row).cast::<T>();
                column.add(self.start + row).write(field.read_unaligned());
            }
        }
    }

    #[inline(always)]
    fn next_scalar<T: Element>(&mut self) {}
}
