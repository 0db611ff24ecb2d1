//! Frames: tiles of items that share storage and advance in phases.

use super::group::VECTOR_LANES;
use super::item::{Context, Item, LANES, Placement, Work};
use super::number::Number;
use super::storage::{PerItem, Shared, SharedArray, Slots};
use crate::func;
use crate::ir::Coordinate;
use crate::twin::Intrinsic;
use crate::value::{Value, zeroed};

/// A frame of `N` items.
pub type Frame1<'a, const N: usize> = Frame<'a, 1, 1, 1, N>;
/// A frame of `ROWS` by `COLUMNS` items.
pub type Frame2<'a, const ROWS: usize, const COLUMNS: usize> = Frame<'a, 2, 1, ROWS, COLUMNS>;
/// A frame of `PLANES` by `ROWS` by `COLUMNS` items.
pub type Frame3<'a, const PLANES: usize, const ROWS: usize, const COLUMNS: usize> =
    Frame<'a, 3, PLANES, ROWS, COLUMNS>;

/// One tile of a launch. Name it as [`Frame1`], [`Frame2`] or [`Frame3`].
///
/// A frame kernel runs once for each tile. Its items act in *phases*, and each phase ends before the
/// next begins. The code between phases acts for the whole frame. A frame at the edge of the launch
/// is *partial*: its items beyond the edge take no part.
///
/// ```
/// use puna::{Frame1, In, Out};
///
/// #[puna::kernel]
/// fn reverse_tiles(mut frame: Frame1<256>, input: In<f32>, mut out: Out<f32>) {
///     let mut tile = frame.shared::<f32>();
///     frame.for_each(|i| tile[i] = input[i]);
///     let [count] = frame.live();
///     frame.for_each(|i| out[i] = tile[count - 1 - i.local()]);
/// }
/// ```
#[doc(alias("thread_block", "TeamPolicy"))]
#[derive(Debug)]
pub struct Frame<'a, const D: usize, const Z: usize, const Y: usize, const X: usize> {
    placement: Placement<D>,
    context: &'a Context,
}

/// [`VECTOR_LANES`] live items of one row of a frame, from this one on.
#[derive(Clone, Copy, Debug)]
pub struct RowGroup<'a, const D: usize>(Item<'a, D>);

impl<'a, const D: usize> RowGroup<'a, D> {
    #[inline(always)]
    pub fn __puna_item(self, lane: usize) -> Item<'a, D> {
        assert!(lane < VECTOR_LANES);
        let mut item = Item { slot: self.0.slot + lane, lane, ..self.0 };
        item.index[D - 1] += lane;
        item.local[D - 1] += lane;
        item
    }
}

/// Without an optimiser, inlined code takes its room on the stack even if it never runs.
#[cfg_attr(any(unoptimised, debug_assertions), inline(never))]
#[cfg_attr(not(any(unoptimised, debug_assertions)), inline(always))]
pub(super) fn apart<T>(run: impl FnOnce() -> T) -> T {
    run()
}

/// The last `D` of three values.
#[inline(always)]
pub(crate) const fn last<const D: usize>(values: [usize; 3]) -> [usize; D] {
    *values.last_chunk().expect("a frame has at most three dimensions")
}

/// Runs the code of the item at `local` in its frame, which a failure then names.
#[inline(always)]
fn as_item<const D: usize, T>(local: [usize; 3], code: impl FnOnce() -> T) -> T {
    let offset = super::culprit::Offset::__puna_enter(last::<D>(local));
    let result = code();
    offset.__puna_leave();
    result
}

/// Three values, of which those given are the last.
#[inline(always)]
pub(crate) fn padded<const D: usize>(values: [usize; D], padding: usize) -> [usize; 3] {
    let value = |axis: usize| if axis + D >= 3 { values[axis + D - 3] } else { padding };
    [value(0), value(1), value(2)]
}

// SAFETY: phases visit the live part of the placement only.
unsafe impl<const D: usize, const Z: usize, const Y: usize, const X: usize> Work<D>
    for Frame<'static, D, Z, Y, X>
{
    type Open<'k> = Frame<'k, D, Z, Y, X>;
    const FRAME: Option<[usize; D]> = {
        assert!(Z * Y * X > 0, "a frame needs at least one item");
        Some(last([Z, Y, X]))
    };

    #[inline(always)]
    unsafe fn open(placement: Placement<D>, context: &Context) -> Self::Open<'_> {
        Frame { placement, context }
    }
}

impl<'a, const D: usize, const Z: usize, const Y: usize, const X: usize> Frame<'a, D, Z, Y, X> {
    #[inline(always)]
    pub(crate) fn context(&self) -> &'a Context {
        self.context
    }

    #[inline(always)]
    fn item(&self, [z, y, x]: [usize; 3], lane: usize) -> Item<'a, D> {
        let (local, mut index) = (last::<D>([z, y, x]), self.placement.origin);
        for axis in 0..D {
            index[axis] += local[axis];
        }
        Item {
            index,
            local,
            slot: (z * Y + y) * X + x,
            extents: self.placement.extents,
            lane,
            context: self.context,
        }
    }

    /// Visits the live rows in order, each with its number of live items. In a whole frame every bound is a
    /// constant.
    #[inline(always)]
    fn visit_rows(&self, mut visitor: impl FnMut([usize; 2], usize)) {
        let [planes, rows, columns] = padded(self.placement.live, 1);
        for z in 0..planes.min(Z) {
            for y in 0..rows.min(Y) {
                visitor([z, y], columns.clamp(1, X));
            }
        }
    }

    #[inline(always)]
    pub(crate) fn visit(&self, mut visitor: impl FnMut(Item<'a, D>)) {
        let width = if self.context.has_lanes { LANES } else { X };
        self.visit_rows(
            #[inline(always)]
            |[z, y], columns| {
                for group in 0..X.div_ceil(width) {
                    for lane in 0..columns.saturating_sub(group * width).min(width) {
                        let local = [z, y, group * width + lane];
                        as_item::<D, _>(
                            local,
                            #[inline(always)]
                            || visitor(self.item(local, lane)),
                        );
                    }
                }
            },
        );
    }

    /// What the macros make of a `for_each` that writes.
    #[doc(hidden)]
    #[inline(always)]
    pub fn for_each_lending<L>(&mut self, mut lent: L, phase: impl Fn(Item<'_, D>, &mut L) + Sync) {
        self.visit(
            #[inline(always)]
            |item| phase(item, &mut lent),
        );
    }

    /// What the macros make of a `for_each` that has a grouped form, which gives `false` if it declines a group.
    #[doc(hidden)]
    #[inline(always)]
    pub fn for_each_in_groups<L>(
        &mut self,
        mut lent: L,
        phase: impl Fn(Item<'_, D>, &mut L) + Sync,
        grouped: impl Fn(RowGroup<'_, D>, &mut L) -> bool + Sync,
    ) {
        self.visit_rows(
            #[inline(always)]
            |[z, y], columns| {
                let mut next = 0;
                while self.context.may_group
                    && columns - next >= VECTOR_LANES
                    && as_item::<D, _>(
                        [z, y, next],
                        #[inline(always)]
                        || {
                            apart(
                                #[inline(always)]
                                || grouped(RowGroup(self.item([z, y, next], 0)), &mut lent),
                            )
                        },
                    )
                {
                    next += VECTOR_LANES;
                }
                for x in next..columns {
                    as_item::<D, _>(
                        [z, y, x],
                        #[inline(always)]
                        || phase(self.item([z, y, x], x % LANES), &mut lent),
                    );
                }
            },
        );
    }

    /// What the macros make of a `map` that writes.
    #[doc(hidden)]
    #[inline(always)]
    pub fn map_lending<L, T: Value>(
        &mut self,
        mut lent: L,
        value: impl Fn(Item<'_, D>, &mut L) -> T + Sync,
    ) -> PerItem<T, D, Z, Y, X> {
        let mut values = PerItem::new(zeroed());
        self.visit(
            #[inline(always)]
            |item| *values.slot(item.local) = value(item, &mut lent),
        );
        values
    }

    /// What the macros make of a `once` that writes.
    #[doc(hidden)]
    #[inline(always)]
    pub fn once_lending<L>(&mut self, mut lent: L, phase: impl Fn(Item<'_, D>, &mut L) + Sync) {
        as_item::<D, _>(
            [0; 3],
            #[inline(always)]
            || phase(self.item([0; 3], 0), &mut lent),
        );
    }
}

#[func(crate = crate)]
impl<const D: usize, const Z: usize, const Y: usize, const X: usize> Frame<'_, D, Z, Y, X> {
    /// The extents of the launch.
    #[intrinsic(Intrinsic::Coordinates(Coordinate::Extent))]
    pub fn extents(&self) -> [usize; D] {
        self.placement.extents
    }

    /// The extents of the part of this frame that lies within the launch.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn last_of_frame(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let ([count], mut tile) = (frame.live(), frame.shared::<u32>());
    ///     frame.for_each(|i| tile[i] = input[i]);
    ///     frame.for_each(|i| out[i] = tile[count - 1]);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(6)?;
    /// queue.launch(6, last_of_frame(&queue.upload(&[1, 2, 3, 4, 5, 6])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [4, 4, 4, 4, 6, 6]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    pub fn live(&self) -> [usize; D] {
        let (origin, extents, mut live) =
            (self.origin_coordinates(), self.extents(), const { last::<D>([Z, Y, X]) });
        for axis in 0..D {
            live[axis] = live[axis].min(extents[axis] - origin[axis]);
        }
        live
    }

    #[intrinsic(Intrinsic::Coordinates(Coordinate::Origin))]
    fn origin_coordinates(&self) -> [usize; D] {
        self.placement.origin
    }

    #[intrinsic(Intrinsic::Coordinates(Coordinate::Frame))]
    fn coordinates(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.placement.origin[axis] / last::<D>([Z, Y, X])[axis])
    }

    /// A phase in which every live item runs `phase`.
    ///
    /// It can write the item's own element of an `Out`, of storage or of a `Part`, or update the last two anywhere
    /// through `at`. `return` ends the item's share of the phase.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn double(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     frame.for_each(|i| out[i] = input[i]);
    ///     frame.for_each(|i| out[i] *= 2);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(3)?;
    /// queue.launch(3, double(&queue.upload(&[1, 2, 3])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [2, 4, 6]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[doc(alias("__syncthreads", "syncBlockThreads", "barrier"))]
    #[intrinsic(Intrinsic::ForEach)]
    pub fn for_each(&mut self, phase: impl Fn(Item<'_, D>) + Sync) {
        self.visit(phase);
    }

    /// A phase in which only the frame's first item runs `phase`. It can read and write shared storage and parts
    /// anywhere.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn running_maximum(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let mut tile = frame.shared::<u32>();
    ///     frame.for_each(|i| tile[i] = input[i]);
    ///     frame.once(|_| {
    ///         for k in 1..4 {
    ///             tile[k] = tile[k].max(tile[k - 1]);
    ///         }
    ///     });
    ///     frame.for_each(|i| out[i] = tile[i]);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(4)?;
    /// queue.launch(4, running_maximum(&queue.upload(&[3, 1, 4, 1])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [3, 3, 4, 4]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[doc(alias = "single")]
    #[intrinsic(Intrinsic::Once)]
    pub fn once(&mut self, phase: impl Fn(Item<'_, D>) + Sync) {
        as_item::<D, _>(
            [0; 3],
            #[inline(always)]
            || phase(self.item([0; 3], 0)),
        );
    }

    /// A phase that keeps what `value` returns for each item.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn square(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let squares = frame.map(|i| input[i] * input[i]);
    ///     frame.for_each(|i| out[i] = squares[i]);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(3)?;
    /// queue.launch(3, square(&queue.upload(&[1, 2, 3])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [1, 4, 9]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[intrinsic(Intrinsic::Map(T::describe()))]
    pub fn map<T: Value>(
        &mut self,
        value: impl Fn(Item<'_, D>) -> T + Sync,
    ) -> PerItem<T, D, Z, Y, X> {
        let mut values = PerItem::new(zeroed());
        self.visit(
            #[inline(always)]
            |item| *values.slot(item.local) = value(item),
        );
        values
    }

    /// A value for each item that lasts across phases, starting as `initial`.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn cube(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let mut power = frame.per_item(1u32);
    ///     for _ in 0..3 {
    ///         frame.for_each(|i| power[i] *= input[i]);
    ///     }
    ///     frame.for_each(|i| out[i] = power[i]);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(3)?;
    /// queue.launch(3, cube(&queue.upload(&[1, 2, 3])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [1, 8, 27]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[intrinsic(Intrinsic::PerItem)]
    pub fn per_item<T: Value>(&self, initial: T) -> PerItem<T, D, Z, Y, X> {
        PerItem::new(initial)
    }

    /// Zeroed storage with a slot for each item, which all items can read.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn swap_pairs(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let mut tile = frame.shared::<u32>();
    ///     frame.for_each(|i| tile[i] = input[i]);
    ///     frame.for_each(|i| out[i] = tile[i.local() ^ 1]);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(3)?;
    /// queue.launch(3, swap_pairs(&queue.upload(&[1, 2, 3])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [2, 1, 0]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[doc(alias("__shared__", "declareSharedVar"))]
    #[intrinsic(Intrinsic::Shared(T::describe()))]
    pub fn shared<T: Value>(&self) -> Shared<T, D, Z, Y, X> {
        Shared::new()
    }

    /// Zeroed storage of any length, which all items can read: a tile with its halo, or a table.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn count_equals(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let mut counts = frame.shared_array::<u32, 10>();
    ///     frame.for_each(|i| _ = counts.at(i, input[i] as usize).fetch_add(1));
    ///     frame.for_each(|i| out[i] = counts[input[i] as usize]);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(3)?;
    /// queue.launch(3, count_equals(&queue.upload(&[7, 2, 7])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [2, 1, 2]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[intrinsic(Intrinsic::SharedArray(T::describe(), N))]
    pub fn shared_array<T: Value, const N: usize>(&self) -> SharedArray<T, N> {
        SharedArray::new()
    }

    /// A phase that sets every slot of shared storage to what `value` returns for its position, even
    /// in a partial frame.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn look_up(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let mut squares = frame.shared_array::<u32, 10>();
    ///     frame.fill_with(&mut squares, |k| (k * k) as u32);
    ///     frame.for_each(|i| out[i] = squares[input[i] as usize]);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(2)?;
    /// queue.launch(2, look_up(&queue.upload(&[9, 3])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [81, 9]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[intrinsic(Intrinsic::FillWith)]
    pub fn fill_with<S: Slots>(
        &mut self,
        storage: &mut S,
        value: impl Fn(S::Position) -> S::Element + Sync,
    ) {
        storage.set_each(value);
    }

    /// Combines the live items' values in row-major order. `operator` must be associative.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn largest(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let values = frame.map(|i| input[i]);
    ///     let most = frame.reduce(&values, |a, b| a.max(b));
    ///     frame.for_each(|i| out[i] = most);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(5)?;
    /// queue.launch(5, largest(&queue.upload(&[3, 9, 4, 1, 5])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [9, 9, 9, 9, 5]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[doc(alias = "BlockReduce")]
    #[intrinsic(Intrinsic::Reduce)]
    pub fn reduce<T: Value>(
        &mut self,
        values: &PerItem<T, D, Z, Y, X>,
        operator: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let mut total = values.get([0; D]);
        self.visit_rows(
            #[inline(always)]
            |[z, y], columns| {
                for &value in &values.row(z, y)[usize::from(z + y == 0)..columns] {
                    total = operator(total, value);
                }
            },
        );
        total
    }

    /// The sum of the live items' values.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn others(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let values = frame.map(|i| input[i]);
    ///     let total = frame.sum(&values);
    ///     frame.for_each(|i| out[i] = total - values[i]);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(3)?;
    /// queue.launch(3, others(&queue.upload(&[1, 2, 3])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [5, 4, 3]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    pub fn sum<T: Number>(&mut self, values: &PerItem<T, D, Z, Y, X>) -> T {
        self.reduce(values, |a, b| a + b)
    }

    /// Replaces each live item's value by the combination of those up to and including it, and returns
    /// the total. `operator` must be associative.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn running_sum(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let mut values = frame.map(|i| input[i]);
    ///     frame.scan(&mut values, |a, b| a + b);
    ///     frame.for_each(|i| out[i] = values[i]);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(6)?;
    /// queue.launch(6, running_sum(&queue.upload(&[1, 2, 3, 4, 5, 6])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [1, 3, 6, 10, 5, 11]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[doc(alias = "BlockScan")]
    #[intrinsic(Intrinsic::Scan)]
    pub fn scan<T: Value>(
        &mut self,
        values: &mut PerItem<T, D, Z, Y, X>,
        operator: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let mut total = values.get([0; D]);
        self.visit_rows(
            #[inline(always)]
            |[z, y], columns| {
                for value in &mut values.row_mut(z, y)[usize::from(z + y == 0)..columns] {
                    total = operator(total, *value);
                    *value = total;
                }
            },
        );
        total
    }

    /// Replaces each live item's value by the combination of `first` and the values before it, and
    /// returns the combination of `first` and them all. `operator` must be associative.
    ///
    /// ```
    /// # use puna::prelude::*;
    /// #[puna::kernel]
    /// fn offsets(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
    ///     let mut counts = frame.map(|i| input[i]);
    ///     frame.exclusive_scan(&mut counts, 0, |a, b| a + b);
    ///     frame.for_each(|i| out[i] = counts[i]);
    /// }
    /// # let queue = puna::default_device()?.queue()?;
    /// # let mut out = queue.alloc(4)?;
    /// queue.launch(4, offsets(&queue.upload(&[2, 0, 3, 1])?, &mut out))?;
    /// assert_eq!(queue.download(&out)?, [0, 2, 2, 5]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[intrinsic(Intrinsic::ExclusiveScan)]
    pub fn exclusive_scan<T: Value>(
        &mut self,
        values: &mut PerItem<T, D, Z, Y, X>,
        first: T,
        operator: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let mut total = first;
        self.visit_rows(
            #[inline(always)]
            |[z, y], columns| {
                for value in &mut values.row_mut(z, y)[..columns] {
                    total = operator(total, std::mem::replace(value, total));
                }
            },
        );
        total
    }
}

#[func(crate = crate)]
impl<const N: usize> Frame1<'_, N> {
    /// The number of this frame.
    #[doc(alias = "blockIdx")]
    pub fn index(&self) -> usize {
        let [index] = self.coordinates();
        index
    }

    /// The index of its first item.
    pub fn origin(&self) -> usize {
        let [origin] = self.origin_coordinates();
        origin
    }
}

macro_rules! higher_ranks {
    ($($rank:literal)*) => {$(
        #[func(crate = crate)]
        impl<const Z: usize, const Y: usize, const X: usize> Frame<'_, $rank, Z, Y, X> {
            /// The position of this frame among the frames, slowest dimension first.
            pub fn index(&self) -> [usize; $rank] {
                self.coordinates()
            }

            /// The index of its first item.
            pub fn origin(&self) -> [usize; $rank] {
                self.origin_coordinates()
            }
        }
    )*};
}
higher_ranks!(2 3);
