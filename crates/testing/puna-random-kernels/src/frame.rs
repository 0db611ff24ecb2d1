//! Plain stand-ins for a frame and its storage. A phase is a loop over the live items.

#![allow(dead_code, reason = "what is used depends on the seeds")]

use std::ops::{Index, IndexMut};

use crate::failure::{ItemFailure, catch_each};
use crate::parameters::{Item, indices, linear};

pub type Frame1<const N: usize> = Frame<1>;
pub type Frame2<const ROWS: usize, const COLUMNS: usize> = Frame<2>;

pub struct Frame<const D: usize> {
    origin: [usize; D],
    size: [usize; D],
    /// Those of its items that lie within the launch, in row-major order.
    pub(crate) live: Vec<Item<D>>,
    /// Its number among the frames.
    number: usize,
}

/// A value for each item of a frame, live or not: both shared and per-item storage.
pub struct FrameStorage<T, const D: usize> {
    size: [usize; D],
    values: Vec<T>,
}

pub fn each_frame<const D: usize>(
    extents: [usize; D],
    size: [usize; D],
    kernel: impl FnMut(Frame<D>),
) -> Result<(), Vec<ItemFailure>> {
    let counts = std::array::from_fn(|axis| extents[axis].div_ceil(size[axis]));
    let frame = |position: [usize; D]| {
        let origin = std::array::from_fn(|axis| position[axis] * size[axis]);
        let items = indices(size).enumerate().map(|(slot, local)| Item {
            index: std::array::from_fn(|axis| origin[axis] + local[axis]),
            extents,
            slot,
        });
        let live = items.filter(|item| (0..D).all(|axis| item.index[axis] < extents[axis]));
        (origin, Frame { origin, size, live: live.collect(), number: linear(position, counts) })
    };
    catch_each(indices(counts).map(frame), size, kernel)
}

macro_rules! ranks {
    ($($rank:literal: $position:ty = $from_array:expr;)*) => {$(
        impl Frame<$rank> {
            pub fn origin(&self) -> $position {
                $from_array(self.origin)
            }

            pub fn fill_with<T>(&mut self, slots: &mut FrameStorage<T, $rank>, value: impl Fn($position) -> T) {
                slots.values = indices(self.size).map($from_array).map(value).collect();
            }
        }
    )*};
}
// A position is a bare number in one dimension, and an array in two.
ranks! {
    1: usize = |[index]: [usize; 1]| index;
    2: [usize; 2] = std::convert::identity;
}

impl<const D: usize> Frame<D> {
    /// Which part is its own.
    pub fn unit(&self) -> usize {
        self.number
    }

    pub fn for_each(&mut self, phase: impl FnMut(Item<D>)) {
        self.live.iter().copied().for_each(phase);
    }

    pub fn once(&mut self, phase: impl FnOnce(Item<D>)) {
        phase(self.live[0]);
    }

    pub fn shared<T: Copy + Default>(&self) -> FrameStorage<T, D> {
        FrameStorage { size: self.size, values: vec![T::default(); self.size.iter().product()] }
    }

    pub fn map<T: Copy + Default>(&mut self, value: impl Fn(Item<D>) -> T) -> FrameStorage<T, D> {
        let mut slots = self.shared();
        self.for_each(|item| slots[item] = value(item));
        slots
    }

    pub fn reduce<T: Copy>(
        &mut self,
        slots: &FrameStorage<T, D>,
        operator: impl Fn(T, T) -> T,
    ) -> T {
        self.live[1..].iter().fold(slots[self.live[0]], |total, &item| operator(total, slots[item]))
    }

    pub fn scan<T: Copy>(
        &mut self,
        slots: &mut FrameStorage<T, D>,
        operator: impl Fn(T, T) -> T,
    ) -> T {
        self.live[1..].iter().fold(slots[self.live[0]], |total, &item| {
            slots[item] = operator(total, slots[item]);
            slots[item]
        })
    }

    pub fn exclusive_scan<T: Copy>(
        &mut self,
        slots: &mut FrameStorage<T, D>,
        first: T,
        operator: impl Fn(T, T) -> T,
    ) -> T {
        let step = |total, &item| operator(total, std::mem::replace(&mut slots[item], total));
        self.live.iter().fold(first, step)
    }
}

impl<T: Copy, const D: usize> FrameStorage<T, D> {
    pub fn fill(&mut self, value: T) {
        self.values.fill(value);
    }
}

impl<T, const D: usize> Index<Item<D>> for FrameStorage<T, D> {
    type Output = T;

    fn index(&self, item: Item<D>) -> &T {
        &self.values[item.slot]
    }
}

impl<T, const D: usize> IndexMut<Item<D>> for FrameStorage<T, D> {
    fn index_mut(&mut self, item: Item<D>) -> &mut T {
        &mut self.values[item.slot]
    }
}

impl<T> Index<usize> for FrameStorage<T, 1> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.values[index]
    }
}

impl<T> Index<[usize; 2]> for FrameStorage<T, 2> {
    type Output = T;

    fn index(&self, index: [usize; 2]) -> &T {
        &self.values[linear(index, self.size)]
    }
}
