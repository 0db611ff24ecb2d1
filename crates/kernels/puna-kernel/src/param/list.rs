//! How CPU workers add to a list, of elements or of rows.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::Location;

use puna_compiler::messages::APPEND_OVERFLOW;

use super::{Cursor, Memory};
use crate::ir::PortId;
use crate::lang::atomic::AtomicCell;
use crate::lang::failure::{abort_about, reported};
use crate::lang::index::Caller;
use crate::lang::item::LANES;
use crate::value::{Value, zeroed};

/// The room for the elements that a worker gathers before it claims room, so that workers seldom meet at the length.
const BATCH_BYTES: usize = 4 << 10;
/// The largest element that waits in its item's lane.
const MOST_HELD_BYTES: usize = 32;
const _: () = assert!(LANES <= u64::BITS as usize, "a round has a bit for each lane");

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

/// The memory of a list's elements.
pub trait ListRoom {
    type Element: Value;

    /// # Safety
    ///
    /// `elements` points to `count` elements, which need not be aligned. The list's launch is running, and the caller has
    /// claimed as many positions from `start` on.
    unsafe fn store(&self, start: usize, elements: *const u8, count: usize);
}

#[derive(Clone, Debug)]
pub struct List<D> {
    pub(crate) destination: D,
    /// Under `u32::MAX`.
    pub(crate) room: usize,
    pub(crate) port: PortId,
    pub(crate) length: Memory<u32>,
}

/// A list as one item or frame has it open.
#[derive(Debug)]
pub(crate) struct OpenList<'a, T, D> {
    list: &'a List<D>,
    batch: &'a mut Gathered<T>,
    /// The item's lane and hand, while its element can wait there.
    own: Option<(usize, *mut Hand)>,
}

// SAFETY: the pointer stands for a `&'a mut Hand`, which holds a `T`. The other fields have these bounds themselves.
unsafe impl<T: Send, D: Sync> Send for OpenList<'_, T, D> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync, D: Sync> Sync for OpenList<'_, T, D> {}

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

impl<T: Value, D: ListRoom<Element = T>> List<D> {
    /// Claims room for `count` elements, and copies them there.
    ///
    /// # Safety
    ///
    /// The list's launch is running, and `elements` points to that many, which need not be aligned.
    #[inline(never)]
    unsafe fn extend(&self, elements: *const u8, count: usize, caller: Caller) {
        let room = self.room;
        // SAFETY: the launch holds the length, and only this update touches it.
        let length = unsafe { AtomicCell::new(self.length.0) };
        // Saturating, so that no room is handed out twice after an overflow.
        let start = length.update(|length| length.saturating_add(count as u32)) as usize;
        if count > room.saturating_sub(start) {
            abort_about((self.port, None), caller, APPEND_OVERFLOW, &[reported(room)]);
        }
        // SAFETY: the update gave this worker these elements, which lie in the view.
        unsafe { self.destination.store(start, elements, count) };
    }

    /// Adds `value` if there is room, and gives its position or else `usize::MAX`.
    ///
    /// # Safety
    ///
    /// The list's launch is running.
    #[inline]
    unsafe fn try_add(&self, value: T) -> usize {
        let room = self.room;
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
        unsafe { self.destination.store(position, (&raw const value).cast(), 1) };
        position
    }
}

/// Each method relies on the list's launch running.
impl<T: Value> Gathered<T> {
    /// Zero for elements so large that each goes straight to the list.
    const CAPACITY: usize = BATCH_BYTES / if size_of::<T>() == 0 { 1 } else { size_of::<T>() };
    pub(crate) const HOLDS: bool =
        size_of::<T>() <= MOST_HELD_BYTES && align_of::<T>() <= align_of::<Hand>();

    /// The next of an item's hands, if an element fits one and earlier lists have left one.
    #[inline(always)]
    fn take_hand(hands: &mut &[*mut Hand]) -> Option<*mut Hand> {
        if Self::HOLDS { hands.split_off_first().copied() } else { None }
    }

    #[inline(always)]
    unsafe fn publish(&mut self, list: &List<impl ListRoom<Element = T>>) {
        let count = std::mem::take(&mut self.count);
        // SAFETY: this many elements have been written.
        unsafe { list.extend(self.batch.element(0), count, self.caller) };
    }

    #[inline(always)]
    unsafe fn add(&mut self, list: &List<impl ListRoom<Element = T>>, value: T, caller: Caller) {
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
    unsafe fn move_lanes(&mut self, list: &List<impl ListRoom<Element = T>>, end: usize) {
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
    unsafe fn release(
        &mut self,
        list: &List<impl ListRoom<Element = T>>,
        lane: usize,
        held: T,
        caller: Caller,
    ) {
        // SAFETY: the items of the earlier lanes have ended.
        unsafe {
            self.move_lanes(list, lane);
            self.add(list, held, caller);
        }
    }
}

/// What [`list_parameter!`] calls. Each has the contract of the [`Parameter`](super::Parameter) method of its name.
impl<T: Value> Gathered<T> {
    #[inline]
    pub(crate) fn start() -> Self {
        Self {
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
    pub(crate) unsafe fn open<'k, D>(
        &'k mut self,
        list: &'k List<D>,
        cursor: &mut Cursor<'_>,
    ) -> OpenList<'k, T, D> {
        let own = cursor.own_lane.zip(Self::take_hand(&mut cursor.hands));
        OpenList { list, batch: self, own }
    }

    #[inline(always)]
    pub(crate) unsafe fn end_item(&mut self, lane: usize, hands: &mut &[*mut Hand]) {
        if const { Self::HOLDS } {
            // SAFETY: the item has ended, so nothing else uses its hand.
            let hand = Self::take_hand(hands).map(|hand| unsafe { &mut *hand });
            self.lanes_by[lane].write(hand.as_ref().and_then(|hand| hand.pushed_by));
            // SAFETY: the lane exists, an element fits it, and a hand has an element or zeros, which are one too.
            unsafe {
                let held = hand.map_or_else(zeroed, |hand| hand.element::<T>().read());
                self.lanes.element::<T>(lane).write(held);
            }
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn end_lanes(
        &mut self,
        list: &List<impl ListRoom<Element = T>>,
        count: usize,
    ) {
        if const { Self::HOLDS } {
            // SAFETY: the caller's promise.
            unsafe { self.move_lanes(list, count) };
            self.moved_lanes = 0;
        }
    }

    #[inline]
    pub(crate) unsafe fn finish(&mut self, list: &List<impl ListRoom<Element = T>>) {
        if self.count > 0 {
            // SAFETY: the caller's promise.
            unsafe { self.publish(list) };
        }
    }
}

impl<T: Value, D: ListRoom<Element = T>> OpenList<'_, T, D> {
    #[inline(always)]
    pub(crate) fn push(&mut self, value: T, by: Caller) {
        // SAFETY: the parameter is open, and has a hand only if an element fits one. The hand is its alone.
        unsafe {
            if let Some((lane, hand)) = self.own {
                let hand = &mut *hand;
                let Some(caller) = hand.pushed_by.replace(by) else {
                    return hand.element::<T>().write(value);
                };
                (hand.pushed_by, self.own) = (None, None);
                self.batch.release(self.list, lane, hand.element::<T>().read(), caller);
            }
            self.batch.add(self.list, value, by);
        }
    }

    /// Gives the position of `value`, or `usize::MAX` if the list is full.
    #[inline(always)]
    pub(crate) fn push_if_room(&mut self, value: T) -> usize {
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

/// The items of `Parameter` that all lists have in common. `$name` is a tuple struct around an [`OpenList`].
macro_rules! list_parameter {
    ($name:ident<$element:ty>, $destination:ty) => {
        type Raw = $crate::param::list::List<$destination>;
        type State = $crate::param::list::Gathered<$element>;
        type Open<'k> = $name<'k, $element>;
        const NEEDS: $crate::param::Needs = $crate::param::Needs {
            own_lanes: $crate::param::list::Gathered::<$element>::HOLDS,
            ..$crate::param::Needs::NOTHING
        };

        #[inline]
        fn start(_: &Self::Raw, _: bool) -> Self::State {
            $crate::param::list::Gathered::start()
        }

        #[inline(always)]
        unsafe fn open<'k>(
            list: &'k Self::Raw,
            batch: &'k mut Self::State,
            cursor: &mut $crate::param::Cursor<'_>,
        ) -> Self::Open<'k> {
            // SAFETY: the caller's promise.
            $name(unsafe { batch.open(list, cursor) })
        }

        #[inline(always)]
        unsafe fn end_item(
            batch: &mut Self::State,
            lane: usize,
            hands: &mut &[*mut $crate::param::Hand],
        ) {
            // SAFETY: the caller's promise.
            unsafe { batch.end_item(lane, hands) }
        }

        #[inline(always)]
        unsafe fn end_lanes(list: &Self::Raw, batch: &mut Self::State, count: usize) {
            // SAFETY: the caller's promise.
            unsafe { batch.end_lanes(list, count) }
        }

        #[inline]
        unsafe fn finish(list: &Self::Raw, batch: &mut Self::State, _: $crate::param::Share<'_>) {
            // SAFETY: the caller's promise.
            unsafe { batch.finish(list) }
        }
    };
}
pub(super) use list_parameter;
