//! Output of variable length.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::Location;

use puna_compiler::messages::APPEND_OVERFLOW;
use puna_core::ViewMut;

use super::{Argument, Cursor, Memory, Needs, Parameter, Region, Shape};
use crate::bind::Binder;
use crate::func;
use crate::ir::PortKind;
use crate::lang::atomic::AtomicCell;
use crate::lang::failure::{abort_about, reported};
use crate::lang::index::Caller;
use crate::lang::item::{Item, LANES};
use crate::lang::storage::Lend;
use crate::twin::Intrinsic;
use crate::value::{Element, zeroed};

/// The room for the elements that a worker gathers before it claims room, so that workers seldom meet at the length.
const BATCH_BYTES: usize = 4 << 10;
/// The largest element that waits in its item's lane.
const MOST_HELD_BYTES: usize = 32;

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
    batch: &'a mut Gathered<T>,
    /// The item's lane, while its element can wait there.
    own_lane: Option<usize>,
}

#[derive(Debug)]
pub struct List<T> {
    room: Region<T, 1>,
    length: Memory<u32>,
}

#[derive(Debug)]
#[repr(C, align(64))]
struct Room<const BYTES: usize>(MaybeUninit<[u8; BYTES]>);

impl<const BYTES: usize> Room<BYTES> {
    #[inline(always)]
    fn element<T>(&mut self, position: usize) -> *mut T {
        self.0.as_mut_ptr().cast::<T>().wrapping_add(position)
    }
}

/// The elements that a worker has gathered. It has one size for every `T`, since it lives on the stack.
///
/// A branch around `push` would be mispredicted, and would stop the items' loop from vectorising. So an item only
/// *holds* its first element. When the item ends, whatever it holds goes to its lane, and when a round of lanes ends,
/// the real elements among them move to the batch. Neither step has a branch.
#[derive(Debug)]
pub struct Gathered<T> {
    held: Room<MOST_HELD_BYTES>,
    /// The `push` that gave the element, if there was one.
    held_by: Option<Caller>,
    lanes: Room<{ MOST_HELD_BYTES * LANES }>,
    lanes_by: [MaybeUninit<Option<Caller>>; LANES],
    /// The lanes of this round whose elements are in the batch already.
    moved_lanes: usize,
    batch: Room<BATCH_BYTES>,
    count: usize,
    /// The last `push` in the batch, which takes the blame for an overflow.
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
            abort_about((self.room.port, None), caller, APPEND_OVERFLOW, &[reported(room)]);
        }
        // SAFETY: the update gave this worker these elements, which lie in the view.
        unsafe {
            let claimed = self.room.strided.element(&[start]).cast::<u8>();
            claimed.copy_from_nonoverlapping(elements, count * size_of::<T>());
        }
    }
}

/// Each method relies on the list's launch running.
impl<T: Element> Gathered<T> {
    /// Zero for elements so large that each goes straight to the list.
    const CAPACITY: usize = BATCH_BYTES / if size_of::<T>() == 0 { 1 } else { size_of::<T>() };
    const HOLDS: bool = size_of::<T>() <= MOST_HELD_BYTES && align_of::<T>() <= MOST_HELD_BYTES;

    #[inline(always)]
    unsafe fn publish(&mut self, list: &List<T>) {
        let count = std::mem::take(&mut self.count);
        // SAFETY: this many elements have been written.
        unsafe { list.extend(self.batch.element(0), count, self.caller) };
    }

    #[inline(always)]
    unsafe fn add(&mut self, list: &List<T>, value: T, caller: Caller) {
        // SAFETY: the pointer is to one element, and a full batch is emptied before it gets another.
        unsafe {
            if Self::CAPACITY == 0 {
                return list.extend((&raw const value).cast(), 1, caller);
            }
            if self.count == Self::CAPACITY {
                self.publish(list);
            }
            self.batch.element::<T>(self.count).write_unaligned(value);
        }
        (self.count, self.caller) = (self.count + 1, caller);
    }

    /// # Safety
    ///
    /// An item of this round has ended in each lane below `end`.
    #[inline(always)]
    unsafe fn move_lanes(&mut self, list: &List<T>, end: usize) {
        let first = std::mem::replace(&mut self.moved_lanes, end);
        // SAFETY: `end_item` has written these lanes.
        let callers = unsafe { self.lanes_by[first..end].assume_init_ref() };
        let Some(&caller) = callers.iter().flatten().next_back() else { return };
        if self.count + LANES > Self::CAPACITY {
            // SAFETY: the launch is running.
            unsafe { self.publish(list) };
        }
        let mut count = self.count;
        for lane in first..end {
            // SAFETY: the batch has room for every lane, and each lane was written.
            unsafe {
                self.batch.element::<T>(count).write(self.lanes.element::<T>(lane).read());
                count += usize::from(self.lanes_by[lane].assume_init().is_some());
            }
        }
        (self.count, self.caller) = (count, caller);
    }

    /// Moves all that waits to the batch, in order, for an item that pushes again.
    ///
    /// # Safety
    ///
    /// The item has the lane `lane`, and holds an element from `caller`.
    #[inline(never)]
    unsafe fn release(&mut self, list: &List<T>, lane: usize, caller: Caller) {
        self.held_by = None;
        // SAFETY: the items of the earlier lanes have ended.
        unsafe {
            self.move_lanes(list, lane);
            let held = self.held.element::<T>(0).read();
            self.add(list, held, caller);
        }
    }
}

#[func(crate = crate)]
impl<T: Element> Append<'_, T> {
    /// Adds `value` to the list.
    #[intrinsic(Intrinsic::Append)]
    #[track_caller]
    pub fn push<const R: usize>(&mut self, _item: Item<'_, R>, value: T) {
        // SAFETY: the parameter is open, and has a lane only if an element fits one.
        unsafe {
            if let Some(lane) = self.own_lane {
                let Some(caller) = self.batch.held_by.replace(Location::caller()) else {
                    return self.batch.held.element::<T>(0).write(value);
                };
                self.batch.release(self.list, lane, caller);
                self.own_lane = None;
            }
            self.batch.add(self.list, value, Location::caller());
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
    type State = Gathered<T>;
    type Open<'k> = Append<'k, T>;
    const NEEDS: Needs = Needs { own_lanes: Gathered::<T>::HOLDS, ..Needs::NOTHING };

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
    fn start(_: &List<T>, _: bool) -> Gathered<T> {
        Gathered {
            held: Room(MaybeUninit::uninit()),
            held_by: None,
            lanes: Room(MaybeUninit::uninit()),
            lanes_by: [MaybeUninit::uninit(); LANES],
            moved_lanes: 0,
            batch: Room(MaybeUninit::uninit()),
            count: 0,
            caller: Location::caller(),
            element: PhantomData,
        }
    }

    #[inline(always)]
    unsafe fn open<'k>(
        list: &'k List<T>,
        batch: &'k mut Gathered<T>,
        cursor: &mut Cursor<'_>,
    ) -> Self::Open<'k> {
        let own_lane = cursor.own_lane.filter(|_| Gathered::<T>::HOLDS);
        if const { Gathered::<T>::HOLDS } && own_lane.is_some() {
            batch.held_by = None;
            // SAFETY: an element fits.
            unsafe { batch.held.element::<T>(0).write(zeroed()) };
        }
        Append { list, batch, own_lane }
    }

    #[inline(always)]
    unsafe fn end_item(batch: &mut Gathered<T>, lane: usize) {
        if const { Gathered::<T>::HOLDS } {
            batch.lanes_by[lane].write(batch.held_by);
            // SAFETY: the lane exists, an element fits it, and `open` has written one.
            unsafe { batch.lanes.element::<T>(lane).write(batch.held.element::<T>(0).read()) };
        }
    }

    #[inline(always)]
    unsafe fn end_lanes(list: &List<T>, batch: &mut Gathered<T>, count: usize) {
        if const { Gathered::<T>::HOLDS } {
            // SAFETY: the caller's promise.
            unsafe { batch.move_lanes(list, count) };
            batch.moved_lanes = 0;
        }
    }

    #[inline]
    unsafe fn finish(list: &List<T>, batch: &mut Gathered<T>) {
        if batch.count > 0 {
            // SAFETY: the caller's promise.
            unsafe { batch.publish(list) };
        }
    }
}
