//! One index of a launch.

use super::culprit::FailedChecks;
use super::failure::Message;
use super::global::GlobalTable;
use crate::func;
use crate::ir::Coordinate;
use crate::twin::Intrinsic;

/// How many accumulators a reduction has: enough to fill several vectors of any type.
pub(crate) const LANES: usize = 64;

/// What the items of one row or frame share on the CPU.
#[derive(Debug)]
pub struct Context {
    pub(crate) globals: GlobalTable,
    pub(crate) failed_checks: FailedChecks,
    /// Whether a frame has to deal its items to the lanes of a reduction.
    pub(crate) has_lanes: bool,
    /// Whether a phase that has a grouped form may use it.
    pub(crate) may_group: bool,
}

/// Where a row's item or a frame lies.
#[derive(Clone, Copy, Debug)]
pub struct Placement<const D: usize> {
    pub(crate) origin: [usize; D],
    /// How much of a frame lies within the launch.
    pub(crate) live: [usize; D],
    pub(crate) extents: [usize; D],
    pub(crate) lane: usize,
}

/// The first parameter of a kernel, with its lifetime erased.
///
/// # Safety
///
/// `open` yields only the items that the placement covers, and `FRAME` gives their extents.
pub unsafe trait Work<const D: usize>: 'static {
    type Open<'k>;
    const FRAME: Option<[usize; D]>;

    /// # Safety
    ///
    /// The kernel's other parameters are opened at the same placement.
    unsafe fn open(placement: Placement<D>, context: &Context) -> Self::Open<'_>;
}

/// One index of a launch of rank `D`, and the key to the elements that belong to it.
///
/// ```
/// use puna::{Item, Out};
///
/// #[puna::kernel]
/// fn identity(i: Item<2>, mut matrix: Out<f32, 2>) {
///     let [row, column] = i.index();
///     matrix[i] = if row == column { 1.0 } else { 0.0 };
/// }
/// ```
#[doc(alias = "threadIdx")]
#[derive(Clone, Copy, Debug)]
pub struct Item<'a, const D: usize = 1> {
    pub(crate) index: [usize; D],
    pub(crate) local: [usize; D],
    pub(crate) slot: usize,
    pub(crate) extents: [usize; D],
    /// Which of a reduction's accumulators it uses.
    pub(crate) lane: usize,
    pub(crate) context: &'a Context,
}

// SAFETY: it yields the one item at the origin.
unsafe impl<const D: usize> Work<D> for Item<'static, D> {
    type Open<'k> = Item<'k, D>;
    const FRAME: Option<[usize; D]> = None;

    #[inline(always)]
    unsafe fn open(placement: Placement<D>, context: &Context) -> Item<'_, D> {
        let Placement { origin, extents, lane, .. } = placement;
        Item { index: origin, local: [0; D], slot: 0, extents, lane, context }
    }
}

#[func(crate = crate)]
impl<const D: usize> Item<'_, D> {
    /// The index in each dimension, slowest first. It is `index` for code that is generic in the rank.
    #[intrinsic(Intrinsic::Coordinates(Coordinate::Item))]
    pub fn coordinates(self) -> [usize; D] {
        self.index
    }

    /// The extents of the launch.
    #[intrinsic(Intrinsic::Coordinates(Coordinate::Extent))]
    pub fn extents(self) -> [usize; D] {
        self.extents
    }

    /// The item's number when the whole launch is counted in row-major order. In a phase over a range, its
    /// position in that.
    pub fn linear(self) -> usize {
        if const { D == 0 } {
            return self.local_linear();
        }
        let (index, extents, mut linear) = (self.coordinates(), self.extents(), 0);
        for axis in 0..D {
            linear = linear * extents[axis] + index[axis];
        }
        linear
    }

    /// The item's number when its frame is counted in row-major order. Zero in an item kernel.
    #[intrinsic(Intrinsic::LocalSlot)]
    pub fn local_linear(self) -> usize {
        self.slot
    }

    #[intrinsic(Intrinsic::Coordinates(Coordinate::Local))]
    fn local_coordinates(self) -> [usize; D] {
        self.local
    }

    /// Fails the launch with `message`, a string literal, unless `condition` holds.
    ///
    /// The item goes on either way, so unlike `assert!` this leaves a CPU loop free to vectorise.
    #[intrinsic(Intrinsic::Check)]
    pub fn check(self, condition: bool, message: Message) {
        self.context.failed_checks.note(condition, message.0, (D > 0).then_some(self.linear()));
    }
}

#[func(crate = crate)]
impl Item<'_, 1> {
    /// The index within the launch.
    pub fn index(self) -> usize {
        let [index] = self.coordinates();
        index
    }

    /// The index within the frame. Zero in an item kernel.
    pub fn local(self) -> usize {
        self.local_linear()
    }
}

macro_rules! higher_ranks {
    ($($rank:literal)*) => {$(
        #[func(crate = crate)]
        impl Item<'_, $rank> {
            /// The index within the launch, slowest dimension first.
            pub fn index(self) -> [usize; $rank] {
                self.coordinates()
            }

            /// The index within the frame. Zeros in an item kernel.
            pub fn local(self) -> [usize; $rank] {
                self.local_coordinates()
            }
        }
    )*};
}
higher_ranks!(2 3 4 5 6);
