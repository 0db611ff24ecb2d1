//! Output of variable length.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::Location;

use puna_compiler::messages::APPEND_OVERFLOW;
use puna_core::{DeviceVec, ViewMut};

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
const _: () = assert!(LANES <= u64::BITS as usize, "a round has a bit for each lane");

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
pub struct Append<'a, T> {
    list: &'a List<T>,
    batch: &'a mut Gathered<T>,
    /// The item's lane and hand, while its element can wait there.
    own: Option<(usize, *mut Hand)>,
}

/// What one item holds for one list. Each item gets new ones, which the compiler can keep in registers.
#[derive(Debug)]
pub struct Hand {
    element: MaybeUninit<[u64; MOST_HELD_BYTES / size_of::<u64>()]>,
    /// The `push` that gave the element, if there was one.
    pushed_by: Option<Caller>,
}

impl Hand {
    pub(crate) const EMPTY: Self = Self { element: MaybeUninit::zeroed(), pushed_by: None };

    #[inline(always)]
    fn element<T>(&mut self) -> *mut T {
        self.element.as_mut_ptr().cast()
    }
}

#[derive(Clone, Debug)]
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
/// the real elements among them move to the batch. Neither step has a branch for each item.
#[derive(Debug)]
pub struct Gathered<T> {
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

    /// Adds `value` if there is room, and gives its position or else `usize::MAX`.
    ///
    /// # Safety
    ///
    /// The list's launch is running.
    #[inline]
    unsafe fn try_add(&self, value: T) -> usize {
        let [room] = self.room.extents;
        // SAFETY: the launch holds the length, and only atomic operations touch it.
        let length = unsafe { AtomicCell::new(self.length.0) };
        // A full list is only read, so that its workers do not contend.
        if length.load() as usize >= room {
            return usize::MAX;
        }
        let position =
            length.update(|length| length + u32::from((length as usize) < room)) as usize;
        if position >= room {
            return usize::MAX;
        }
        // SAFETY: the update gave this worker this element, which lies in the view.
        unsafe { self.room.strided.element(&[position]).write(value) };
        position
    }
}

/// Each method relies on the list's launch running.
impl<T: Element> Gathered<T> {
    /// Zero for elements so large that each goes straight to the list.
    const CAPACITY: usize = BATCH_BYTES / if size_of::<T>() == 0 { 1 } else { size_of::<T>() };
    const HOLDS: bool = size_of::<T>() <= MOST_HELD_BYTES && align_of::<T>() <= align_of::<Hand>();

    /// The next of an item's hands, if an element fits one and earlier lists have left one.
    #[inline(always)]
    fn take_hand(hands: &mut &[*mut Hand]) -> Option<*mut Hand> {
        if Self::HOLDS { hands.split_off_first().copied() } else { None }
    }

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
        let mut filled = 0u64;
        for lane in 0..end {
            // SAFETY: `end_item` has written these lanes.
            filled |= u64::from(unsafe { self.lanes_by[lane].assume_init() }.is_some()) << lane;
        }
        filled &= u64::MAX.unbounded_shl(first as u32);
        let Some(last) = filled.checked_ilog2() else { return };
        if self.count + LANES > Self::CAPACITY {
            // SAFETY: the launch is running.
            unsafe { self.publish(list) };
        }
        let mut count = self.count;
        while filled != 0 {
            let lane = filled.trailing_zeros() as usize;
            // SAFETY: the batch has room for every lane, and this one has an element.
            unsafe { self.batch.element::<T>(count).write(self.lanes.element::<T>(lane).read()) };
            (count, filled) = (count + 1, filled & (filled - 1));
        }
        // SAFETY: it is one of the lanes that were read above.
        let caller = unsafe { self.lanes_by[last as usize].assume_init() };
        (self.count, self.caller) = (count, caller.unwrap_or(self.caller));
    }

    /// Moves all that waits to the batch, in order, for an item that pushes again.
    ///
    /// # Safety
    ///
    /// The item has the lane `lane`.
    #[inline(never)]
    unsafe fn release(&mut self, list: &List<T>, lane: usize, held: T, caller: Caller) {
        // SAFETY: the items of the earlier lanes have ended.
        unsafe {
            self.move_lanes(list, lane);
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
        // SAFETY: the parameter is open, and has a hand only if an element fits one. The hand is its alone.
        unsafe {
            if let Some((lane, hand)) = self.own {
                let hand = &mut *hand;
                let Some(caller) = hand.pushed_by.replace(Location::caller()) else {
                    return hand.element::<T>().write(value);
                };
                (hand.pushed_by, self.own) = (None, None);
                self.batch.release(self.list, lane, hand.element::<T>().read(), caller);
            }
            self.batch.add(self.list, value, Location::caller());
        }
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
        // What this worker has pushed claims its room first, since it would fail for the lack of it.
        // SAFETY: as in `push`.
        unsafe {
            if let Some((lane, hand)) = self.own
                && let Some(caller) = (*hand).pushed_by.take()
            {
                self.own = None;
                self.batch.release(self.list, lane, (*hand).element::<T>().read(), caller);
            }
            if self.batch.count > 0 {
                self.batch.publish(self.list);
            }
            self.list.try_add(value)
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
        let own = cursor.own_lane.zip(Gathered::<T>::take_hand(&mut cursor.hands));
        Append { list, batch, own }
    }

    #[inline(always)]
    unsafe fn end_item(batch: &mut Gathered<T>, lane: usize, hands: &mut &[*mut Hand]) {
        if const { Gathered::<T>::HOLDS } {
            // SAFETY: the item has ended, so nothing else uses its hand.
            let hand = Gathered::<T>::take_hand(hands).map(|hand| unsafe { &mut *hand });
            batch.lanes_by[lane].write(hand.as_ref().and_then(|hand| hand.pushed_by));
            // SAFETY: the lane exists, an element fits it, and a hand has an element or zeros.
            unsafe {
                let held = hand.map_or_else(zeroed, |hand| hand.element::<T>().read());
                batch.lanes.element::<T>(lane).write(held);
            }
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
