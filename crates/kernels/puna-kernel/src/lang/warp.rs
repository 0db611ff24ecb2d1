//! Operations within warps of a constant width.
//!
//! The combinations here are the ones that `puna-compiler`'s `lower/warp.rs` makes, so floats keep their bits.
//! Each operation runs [`apart`], since the estimate of a kernel's stack has room for the working copies of only one.

use super::frame::{Frame, apart};
use super::item::Item;
use super::storage::PerItem;
use crate::func;
use crate::twin::Intrinsic;
use crate::value::{Value, zeroed};

/// The items of a frame in *warps* of `W`, from [`Frame::warps`].
///
/// Items are counted in row-major order, and an item's *lane* is `i.local_linear() % W`. Only live items take part.
/// The results are the same on every device, to the bit, whatever the size of its own warps. A GPU uses shuffles if
/// `W` divides that size, and otherwise shared memory.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn shares_of_four(mut frame: Frame1<64>, input: In<f32>, mut out: Out<f32>) {
///     let values = frame.map(|i| input[i]);
///     let totals = frame.warps::<4>().reduce(&values, |a, b| a + b);
///     frame.for_each(|i| out[i] = values[i] / totals[i]);
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let mut out = queue.alloc(6)?;
/// queue.launch(6, shares_of_four(&queue.upload(&[1.0, 1.0, 2.0, 4.0, 1.0, 3.0])?, &mut out))?;
/// assert_eq!(queue.download(&out)?, [0.125, 0.125, 0.25, 0.5, 0.25, 0.75]);
/// # puna::Result::<()>::Ok(())
/// ```
#[doc(alias("__shfl_sync", "__ballot_sync", "subgroup"))]
#[derive(Debug)]
pub struct Warps<
    'f,
    'a,
    const W: usize,
    const D: usize,
    const Z: usize,
    const Y: usize,
    const X: usize,
>(&'f mut Frame<'a, D, Z, Y, X>);

#[func(crate = crate)]
impl<'a, const D: usize, const Z: usize, const Y: usize, const X: usize> Frame<'a, D, Z, Y, X> {
    /// Its items in runs of `W`, for operations within each run.
    #[intrinsic(Intrinsic::Receiver)]
    pub fn warps<const W: usize>(&mut self) -> Warps<'_, 'a, W, D, Z, Y, X> {
        const { assert!(W > 0, "a warp needs at least one lane") };
        Warps(self)
    }
}

/// Combines those of two values that are present.
#[inline(always)]
fn joined<T>(left: Option<T>, right: Option<T>, operator: impl Fn(T, T) -> T) -> Option<T> {
    match (left, right) {
        (Some(left), Some(right)) => Some(operator(left, right)),
        (left, right) => left.or(right),
    }
}

impl<'a, const W: usize, const D: usize, const Z: usize, const Y: usize, const X: usize>
    Warps<'_, 'a, W, D, Z, Y, X>
{
    /// The values of the live items, by slot.
    #[inline(always)]
    fn gather<T: Value>(&self, values: &PerItem<T, D, Z, Y, X>) -> [[[Option<T>; X]; Y]; Z] {
        let mut slots = [[[None; X]; Y]; Z];
        let flat = slots.as_flattened_mut().as_flattened_mut();
        self.0.visit(|item| flat[item.slot] = Some(values.get(item.local)));
        slots
    }

    #[inline(always)]
    fn scatter<T: Value>(
        &self,
        results: &mut PerItem<T, D, Z, Y, X>,
        result: impl Fn(Item<'a, D>) -> Option<T>,
    ) {
        self.0.visit(|item| *results.slot(item.local) = result(item).unwrap_or(zeroed()));
    }
}

#[func(crate = crate)]
impl<'a, const W: usize, const D: usize, const Z: usize, const Y: usize, const X: usize>
    Warps<'_, 'a, W, D, Z, Y, X>
{
    #[intrinsic(Intrinsic::Map(T::describe()))]
    fn map<T: Value>(&mut self, value: impl Fn(Item<'_, D>) -> T + Sync) -> PerItem<T, D, Z, Y, X> {
        self.0.map(value)
    }

    /// Gives each item the combination of its warp's values, in order. `operator` must be associative.
    #[intrinsic(Intrinsic::WarpReduce(W))]
    pub fn reduce<T: Value>(
        &mut self,
        values: &PerItem<T, D, Z, Y, X>,
        operator: impl Fn(T, T) -> T + Sync,
    ) -> PerItem<T, D, Z, Y, X> {
        apart(
            #[inline(always)]
            || {
                let (mut slots, mut totals) = (self.gather(values), PerItem::new(zeroed()));
                let slots = slots.as_flattened_mut().as_flattened_mut();
                for warp in slots.chunks_mut(W) {
                    for level in 0..warp.len().next_power_of_two().ilog2() {
                        let size = 1 << level;
                        for upper in (size..warp.len()).step_by(2 * size) {
                            warp[upper - size] = joined(warp[upper - size], warp[upper], &operator);
                        }
                    }
                }
                self.scatter(&mut totals, |item| slots[item.slot - item.slot % W]);
                totals
            },
        )
    }

    /// Replaces each item's value by the combination of its warp's values up to and including it. `operator` must be
    /// associative.
    #[intrinsic(Intrinsic::WarpScan(W))]
    pub fn scan<T: Value>(
        &mut self,
        values: &mut PerItem<T, D, Z, Y, X>,
        operator: impl Fn(T, T) -> T + Sync,
    ) {
        apart(
            #[inline(always)]
            || {
                let mut slots = self.gather(values);
                let slots = slots.as_flattened_mut().as_flattened_mut();
                for warp in slots.chunks_mut(W) {
                    for level in 0..warp.len().next_power_of_two().ilog2() {
                        let size = 1 << level;
                        for upper in (size..warp.len()).step_by(2 * size) {
                            let lower = warp[upper - 1];
                            for value in warp[upper..].iter_mut().take(size) {
                                *value = joined(lower, *value, &operator);
                            }
                        }
                    }
                }
                self.scatter(values, |item| slots[item.slot]);
            },
        )
    }

    /// Gives each item the value in the lane `source(i) % W` of its warp, or its own if no live item is there.
    ///
    /// `|i| i.local() ^ 1` swaps neighbours, and `|i| i.local() + 1` rotates each warp.
    #[intrinsic(Intrinsic::WarpShuffle(W))]
    pub fn shuffle<T: Value>(
        &mut self,
        values: &PerItem<T, D, Z, Y, X>,
        source: impl Fn(Item<'_, D>) -> usize + Sync,
    ) -> PerItem<T, D, Z, Y, X> {
        apart(
            #[inline(always)]
            || {
                let (slots, mut fetched) = (self.gather(values), PerItem::new(zeroed()));
                let slots = slots.as_flattened().as_flattened();
                self.scatter(&mut fetched, |item| {
                    let other = slots.get(item.slot - item.slot % W + source(item) % W);
                    other.copied().flatten().or(slots[item.slot])
                });
                fetched
            },
        )
    }

    /// Gives each item the value in `lane` of its warp, as [`shuffle`](Self::shuffle) would.
    pub fn broadcast<T: Value>(
        &mut self,
        values: &PerItem<T, D, Z, Y, X>,
        lane: usize,
    ) -> PerItem<T, D, Z, Y, X> {
        self.shuffle(values, |_| lane)
    }

    /// A ballot, in which lanes that are a multiple of 64 apart share a bit.
    #[intrinsic(Intrinsic::WarpBallot(W))]
    fn bits(&mut self, votes: &PerItem<bool, D, Z, Y, X>) -> PerItem<u64, D, Z, Y, X> {
        let (mut of_warps, mut bits) = ([[[0; X]; Y]; Z], PerItem::new(0));
        let of_warps = of_warps.as_flattened_mut().as_flattened_mut();
        self.0.visit(
            #[inline(always)]
            |item| {
                of_warps[item.slot / W] |= u64::from(votes.get(item.local)) << (item.slot % W % 64)
            },
        );
        self.scatter(&mut bits, |item| Some(of_warps[item.slot / W]));
        bits
    }

    /// Tells each item whether `test` holds for some item of its warp.
    pub fn any(&mut self, test: impl Fn(Item<'_, D>) -> bool + Sync) -> PerItem<bool, D, Z, Y, X> {
        let votes = self.map(test);
        let bits = self.bits(&votes);
        self.map(|i| bits[i] != 0)
    }

    /// Tells each item whether `test` holds for every live item of its warp.
    pub fn all(&mut self, test: impl Fn(Item<'_, D>) -> bool + Sync) -> PerItem<bool, D, Z, Y, X> {
        let has_exception = self.any(|i| !test(i));
        self.map(|i| !has_exception[i])
    }

    /// Gives each item a bit for each lane of its warp, which is set where `test` holds. `W` is at most 64.
    pub fn ballot(
        &mut self,
        test: impl Fn(Item<'_, D>) -> bool + Sync,
    ) -> PerItem<u64, D, Z, Y, X> {
        const { assert!(W <= 64, "a ballot has 64 bits, and so needs a warp of at most 64 lanes") };
        let votes = self.map(test);
        self.bits(&votes)
    }
}
