//! Output of variable length.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::Location;

use puna_compiler::messages::APPEND_OVERFLOW;
use puna_core::ViewMut;

use super::{Argument, Cursor, Memory, Parameter, Region, Shape};
use crate::bind::Binder;
use crate::func;
use crate::ir::PortKind;
use crate::lang::atomic::AtomicCell;
use crate::lang::failure::{abort_at, reported};
use crate::lang::index::Caller;
use crate::lang::item::Item;
use crate::lang::storage::Lend;
use crate::twin::Intrinsic;
use crate::value::Element;

/// Elements that a worker gathers before it claims room, so that workers seldom meet at the length.
const MOST_BATCHED: usize = 32;
/// The room that a worker has for them.
const BATCH_BYTES: usize = 1 << 10;

/// A list to which items add elements, in no particular order.
///
/// Its argument is a pair: room for the elements, and one `u32` that holds the length. The launch
/// appends after the length that it finds, so zero that first. Running out of room fails the launch.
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
pub struct Append<'a, T> {
    list: &'a List<T>,
    batch: &'a mut Batch<T>,
}

#[derive(Debug)]
pub struct List<T> {
    room: Region<T, 1>,
    length: Memory<u32>,
}

/// The elements that a worker has gathered. It has one size for every `T`, since it lives on the stack.
#[derive(Debug)]
pub struct Batch<T> {
    bytes: [MaybeUninit<u8>; BATCH_BYTES],
    count: usize,
    /// The last `push`, which takes the blame for an overflow.
    caller: Caller,
    element: PhantomData<T>,
}

impl<T: Element> List<T> {
    /// Claims room for `count` elements, and copies them there.
    ///
    /// # Safety
    ///
    /// The list's launch is running, and `elements` points to that many, which need not be aligned.
    #[inline(never)]
    unsafe fn extend(&self, elements: *const u8, count: usize, caller: Caller) {
        let [room] = self.room.extents;
        // SAFETY: the launch holds the length, and only this update touches it.
        let length = unsafe { AtomicCell::new(self.length.0) };
        // Saturating, so that no room is handed out twice after an overflow.
        let start = length.update(|length| length.saturating_add(count as u32)) as usize;
        if count > room.saturating_sub(start) {
            abort_at(caller, APPEND_OVERFLOW, &[reported(room)]);
        }
        // SAFETY: the update gave this worker these elements, which lie in the view.
        unsafe {
            let claimed = self.room.strided.element(&[start]).cast::<u8>();
            claimed.copy_from_nonoverlapping(elements, count * size_of::<T>());
        }
    }
}

impl<T: Element> Batch<T> {
    /// Zero for elements so large that each goes straight to the list.
    const CAPACITY: usize = match BATCH_BYTES.checked_div(size_of::<T>()) {
        Some(fitting) if fitting < MOST_BATCHED => fitting,
        _ => MOST_BATCHED,
    };

    /// # Safety
    ///
    /// The list's launch is running.
    #[inline(always)]
    unsafe fn publish(&mut self, list: &List<T>) {
        let count = std::mem::take(&mut self.count);
        // SAFETY: the caller's promise, and `push` has written this many elements.
        unsafe { list.extend(self.bytes.as_ptr().cast(), count, self.caller) };
    }
}

#[func(crate = crate)]
impl<T: Element> Append<'_, T> {
    /// Adds `value` to the list.
    #[intrinsic(Intrinsic::Append)]
    #[track_caller]
    pub fn push<const R: usize>(&mut self, _item: Item<'_, R>, value: T) {
        if Batch::<T>::CAPACITY == 0 {
            // SAFETY: the parameter is open, and the pointer is to one element.
            return unsafe { self.list.extend((&raw const value).cast(), 1, Location::caller()) };
        }
        let batch = &mut *self.batch;
        // SAFETY: a batch is emptied as soon as it is full, so there is room for one more.
        unsafe { batch.bytes.as_mut_ptr().cast::<T>().add(batch.count).write_unaligned(value) };
        (batch.count, batch.caller) = (batch.count + 1, Location::caller());
        if batch.count == Batch::<T>::CAPACITY {
            // SAFETY: the parameter is open.
            unsafe { batch.publish(self.list) };
        }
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

// SAFETY: a worker writes only the elements that it has claimed atomically.
unsafe impl<T: Element> Parameter for Append<'static, T> {
    type Bound<'a> = (ViewMut<'a, T>, ViewMut<'a, u32>);
    type Raw = List<T>;
    type State = Batch<T>;
    type Open<'k> = Append<'k, T>;

    fn shape() -> Shape {
        super::port::<T>(PortKind::Append, 1)
    }

    #[inline(always)]
    fn bind<'a>((room, length): Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> List<T> {
        let room = binder.next_port().write(room);
        let room = binder.anywhere(room);
        if room.extents[0] >= u32::MAX as usize {
            binder.refuse(format_args!(
                "has room for {} elements, more than its length can count",
                room.extents[0]
            ));
        }
        let length = binder.write(length);
        List { room, length: binder.single(length) }
    }

    #[inline]
    fn start(_: &List<T>, _: bool) -> Batch<T> {
        let bytes = [MaybeUninit::uninit(); BATCH_BYTES];
        Batch { bytes, count: 0, caller: Location::caller(), element: PhantomData }
    }

    #[inline(always)]
    unsafe fn open<'k>(
        list: &'k List<T>,
        batch: &'k mut Batch<T>,
        _: &mut Cursor<'_>,
    ) -> Self::Open<'k> {
        Append { list, batch }
    }

    #[inline]
    unsafe fn finish(list: &List<T>, batch: &mut Batch<T>) {
        if batch.count > 0 {
            // SAFETY: the caller's promise.
            unsafe { batch.publish(list) };
        }
    }
}
