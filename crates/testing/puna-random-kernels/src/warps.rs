//! A plain stand-in for the warps of a frame. It follows the manual, not puna's code.

#![allow(dead_code, reason = "what is used depends on the seeds")]

use crate::frame::{Frame, FrameStorage};
use crate::parameters::Item;

pub struct Warps<'a, const W: usize, const D: usize>(&'a mut Frame<D>);

impl<const D: usize> Frame<D> {
    pub fn warps<const W: usize>(&mut self) -> Warps<'_, W, D> {
        Warps(self)
    }
}

impl<const W: usize, const D: usize> Warps<'_, W, D> {
    /// The `value` of each item, given the live items of its warp.
    fn each<T: Copy + Default>(
        &mut self,
        value: impl Fn(Item<D>, &[Item<D>]) -> T,
    ) -> FrameStorage<T, D> {
        let mut results = self.0.shared();
        for warp in self.0.live.chunk_by(|one, other| one.slot / W == other.slot / W) {
            warp.iter().for_each(|&item| results[item] = value(item, warp));
        }
        results
    }

    pub fn reduce<T: Copy + Default>(
        &mut self,
        values: &FrameStorage<T, D>,
        operator: impl Fn(T, T) -> T,
    ) -> FrameStorage<T, D> {
        self.each(|_, warp| {
            warp.iter().map(|&item| values[item]).reduce(&operator).unwrap_or_default()
        })
    }

    pub fn scan<T: Copy + Default>(
        &mut self,
        values: &mut FrameStorage<T, D>,
        operator: impl Fn(T, T) -> T,
    ) {
        *values = self.each(|own, warp| {
            let up_to_own = warp.iter().filter(|item| item.slot <= own.slot);
            up_to_own.map(|&item| values[item]).reduce(&operator).unwrap_or_default()
        });
    }

    pub fn shuffle<T: Copy + Default>(
        &mut self,
        values: &FrameStorage<T, D>,
        source: impl Fn(Item<D>) -> usize,
    ) -> FrameStorage<T, D> {
        self.each(|own, warp| {
            values[*warp.iter().find(|item| item.slot % W == source(own) % W).unwrap_or(&own)]
        })
    }

    pub fn broadcast<T: Copy + Default>(
        &mut self,
        values: &FrameStorage<T, D>,
        lane: usize,
    ) -> FrameStorage<T, D> {
        self.shuffle(values, |_| lane)
    }

    pub fn any(&mut self, test: impl Fn(Item<D>) -> bool) -> FrameStorage<bool, D> {
        self.each(|_, warp| warp.iter().copied().any(&test))
    }

    pub fn all(&mut self, test: impl Fn(Item<D>) -> bool) -> FrameStorage<bool, D> {
        self.each(|_, warp| warp.iter().copied().all(&test))
    }

    pub fn ballot(&mut self, test: impl Fn(Item<D>) -> bool) -> FrameStorage<u64, D> {
        self.each(|_, warp| warp.iter().map(|&item| u64::from(test(item)) << (item.slot % W)).sum())
    }
}
