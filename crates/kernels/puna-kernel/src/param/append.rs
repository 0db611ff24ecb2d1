//! Output of variable length.

use std::panic::Location;

use puna_core::{DeviceVec, ViewMut};

use super::list::{List, ListRoom, OpenList, list_parameter};
use super::{Argument, Memory, Parameter, Shape};
use crate::bind::Binder;
use crate::func;
use crate::ir::PortKind;
use crate::lang::item::Item;
use crate::lang::storage::Lend;
use crate::twin::Intrinsic;
use crate::value::Element;

/// A list to which items add elements, in no particular order.
///
/// Its argument is `&mut` a [`DeviceVec`], or a pair: room for the elements, and one `u32` that holds the length. The
/// launch appends after the length that it finds, so clear the list first. Running out of room fails the launch.
///
/// ```
/// use puna::{Append, In, Item};
///
/// #[puna::kernel]
/// fn select(i: Item, energy: In<f32>, mut hits: Append<u32>) {
///     if energy[i] > 5.0 {
///         hits.push(i, i.index() as u32);
///     }
/// }
/// ```
#[derive(Debug)]
pub struct Append<'a, T>(OpenList<'a, T, Memory<T>>);

#[func(crate = crate)]
impl<T: Element> Append<'_, T> {
    /// Adds `value` to the list.
    #[intrinsic(Intrinsic::Append)]
    #[track_caller]
    pub fn push<const R: usize>(&mut self, _item: Item<'_, R>, value: T) {
        self.0.push(value, Location::caller());
    }

    /// Adds `value` to the list and gives its position there, unless the list is full. That is no failure.
    ///
    /// On the CPU it is slower than [`push`](Self::push), which claims room for many elements at once.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// #[puna::kernel]
    /// fn collect(i: Item, mut list: Append<u32>, mut dropped: Sum<u32>) {
    ///     if list.try_push(i, 7).is_none() {
    ///         dropped.add(i, 1);
    ///     }
    /// }
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let (mut list, mut dropped) = (DeviceVec::with_capacity(&queue, 2)?, queue.upload(&[0])?);
    /// queue.launch(5, collect(&mut list, &mut dropped))?;
    /// assert_eq!((queue.download(&list)?, queue.download(&dropped)?), (vec![7, 7], vec![3]));
    /// # puna::Result::<()>::Ok(())
    /// ```
    pub fn try_push<const R: usize>(&mut self, item: Item<'_, R>, value: T) -> Option<usize> {
        let position = self.push_if_room(item, value);
        if position == usize::MAX { None } else { Some(position) }
    }

    #[intrinsic(Intrinsic::TryAppend)]
    fn push_if_room<const R: usize>(&mut self, _item: Item<'_, R>, value: T) -> usize {
        self.0.push_if_room(value)
    }
}

impl<T: Element> ListRoom for Memory<T> {
    type Element = T;

    #[inline(always)]
    unsafe fn store(&self, start: usize, elements: *const u8, count: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            self.0
                .add(start)
                .cast::<u8>()
                .copy_from_nonoverlapping(elements, count * size_of::<T>())
        };
    }
}

impl<T> Lend for Append<'_, T> {}

#[diagnostic::do_not_recommend]
impl<'a, T: Element, E: Into<ViewMut<'a, T>>, L: Into<ViewMut<'a, u32>>>
    Argument<'a, Append<'static, T>> for (E, L)
{
    #[inline(always)]
    fn bind(self) -> (ViewMut<'a, T>, ViewMut<'a, u32>) {
        (self.0.into(), self.1.into())
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Element> Argument<'a, Append<'static, T>> for &'a mut DeviceVec<T> {
    #[inline(always)]
    fn bind(self) -> (ViewMut<'a, T>, ViewMut<'a, u32>) {
        self.storage_mut()
    }
}

// SAFETY: a worker writes only the elements that it has claimed atomically.
unsafe impl<T: Element> Parameter for Append<'static, T> {
    type Bound<'a> = (ViewMut<'a, T>, ViewMut<'a, u32>);
    list_parameter!(Append<T>, Memory<T>);

    fn shape() -> Shape {
        super::port::<T>(PortKind::Append, 1)
    }

    #[inline(always)]
    fn bind<'a>((room, length): Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw {
        let room = binder.next_port().write(room);
        let room = binder.anywhere(room);
        if room.extents[0] >= u32::MAX as usize {
            binder.refuse(format_args!(
                "has room for {} elements, more than its length can count",
                room.extents[0]
            ));
        }
        let length = binder.write(length);
        let (destination, [extent]) = (room.strided.start, room.extents);
        List { destination, room: extent, port: room.port, length: binder.single(length) }
    }
}

// Released code may rely on this, and no signature shows it.
const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<Append<'static, u32>>();
};
