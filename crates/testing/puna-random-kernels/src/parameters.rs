//! Plain stand-ins for an item and for the parameters of a kernel. They follow the manual, not puna's code.

#![allow(dead_code, reason = "what is used depends on the seeds")]

use std::ops::{Add, AddAssign, Index, IndexMut, Not};

use crate::failure::{ItemFailure, catch_each};
use crate::problem::{Border, Grid};

pub trait Value: Copy {}
impl<T: Copy> Value for T {}

pub trait Operator<T>: Copy {
    fn combine(self, first: T, second: T) -> T;
}

pub trait Integer: Copy + Eq + Not<Output = Self> + Add<Output = Self> {
    const ZERO: Self;
    const ONE: Self;
    const MAX: Self;
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Integer for $ty {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const MAX: Self = <$ty>::MAX;
        }
    )*};
}
integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

#[derive(Clone, Copy)]
pub struct Item<const D: usize> {
    pub(crate) index: [usize; D],
    pub(crate) extents: [usize; D],
    /// Its number within its frame, in row-major order.
    pub(crate) slot: usize,
}

impl<const D: usize> Item<D> {
    pub fn linear(self) -> usize {
        linear(self.index, self.extents)
    }

    pub fn coordinates(self) -> [usize; D] {
        self.index
    }

    pub fn fence(self) {}

    /// Which part is its own.
    pub fn unit(self) -> usize {
        self.linear()
    }

    pub fn local_linear(self) -> usize {
        self.slot
    }
}

/// The number of `index` in row-major order. Panics at the caller's line if it is out of bounds.
#[track_caller]
pub(crate) fn linear<const D: usize>(index: [usize; D], extents: [usize; D]) -> usize {
    let mut number = 0;
    for (index, length) in index.into_iter().zip(extents) {
        assert!(index < length, "index {index} is out of bounds for length {length}");
        number = number * length + index;
    }
    number
}

/// Every index within `extents`, in row-major order.
pub(crate) fn indices<const D: usize>(extents: [usize; D]) -> impl Iterator<Item = [usize; D]> {
    let stride = move |axis: usize| extents[axis + 1..].iter().product::<usize>();
    (0..extents.iter().product())
        .map(move |number| std::array::from_fn(|axis| number / stride(axis) % extents[axis]))
}

pub fn each_item<const D: usize>(
    extents: [usize; D],
    kernel: impl FnMut(Item<D>),
) -> Result<(), Vec<ItemFailure>> {
    catch_each(
        indices(extents).map(|index| (index, Item { index, extents, slot: 0 })),
        [1; D],
        kernel,
    )
}

pub struct In<'a, T, const D: usize>(pub &'a Grid<T, D>);
pub struct Out<'a, T, const D: usize>(pub &'a mut Grid<T, D>);
pub struct Table<'a, T, const D: usize>(pub &'a Grid<T, D>);
pub struct Window<'a, T, const D: usize, const R: usize>(pub &'a Grid<T, D>, pub Border<T>);
pub struct Sum<'a, T>(pub &'a mut Grid<T, 1>);
pub struct Min<'a, T>(pub &'a mut Grid<T, 1>);
pub struct Max<'a, T>(pub &'a mut Grid<T, 1>);
pub struct Reduce<'a, T, O>(pub &'a mut Grid<T, 1>, pub O);
pub struct Bins<'a, T>(pub &'a mut Grid<T, 1>);
pub struct Atomic<'a, T, const D: usize>(pub &'a mut Grid<T, D>);
pub struct Append<'a, T>(pub &'a mut Vec<T>);

impl<T, const D: usize> Table<'_, T, D> {
    pub fn extents(&self) -> [usize; D] {
        self.0.extents
    }
}

impl<T> Append<'_, T> {
    pub fn push<const D: usize>(&mut self, _: Item<D>, value: T) {
        self.0.push(value);
    }

    pub fn try_push<const D: usize>(&mut self, item: Item<D>, value: T) -> Option<usize> {
        self.push(item, value);
        Some(self.0.len() - 1)
    }
}

#[derive(Clone, Copy)]
pub struct Row {
    pub tag: u8,
    pub wide: u64,
    pub pair: [i16; 2],
    pub real: f32,
}

pub struct RowOut<'a>(pub &'a mut [Row]);
pub struct RowTable<'a>(pub &'a [Row]);
pub type RowAppend<'a> = Append<'a, Row>;

impl RowOut<'_> {
    pub fn row(&self, item: Item<1>) -> Row {
        self.0[item.linear()]
    }

    pub fn set(&mut self, item: Item<1>, row: Row) {
        self.0[item.linear()] = row;
    }
}

impl RowTable<'_> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn row(&self, position: usize) -> Row {
        self.0[position]
    }
}

impl<T, const D: usize> Index<Item<D>> for In<'_, T, D> {
    type Output = T;

    fn index(&self, item: Item<D>) -> &T {
        &self.0.elements[item.linear()]
    }
}

impl<T, const D: usize> Index<Item<D>> for Out<'_, T, D> {
    type Output = T;

    fn index(&self, item: Item<D>) -> &T {
        &self.0.elements[item.linear()]
    }
}

impl<T, const D: usize> IndexMut<Item<D>> for Out<'_, T, D> {
    fn index_mut(&mut self, item: Item<D>) -> &mut T {
        &mut self.0.elements[item.linear()]
    }
}

impl<T, const D: usize> Index<[usize; D]> for Table<'_, T, D> {
    type Output = T;

    fn index(&self, index: [usize; D]) -> &T {
        &self.0.elements[linear(index, self.0.extents)]
    }
}

impl<T> Index<usize> for Table<'_, T, 1> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self[[index]]
    }
}

impl<T: Copy, const D: usize, const R: usize> Window<'_, T, D, R> {
    #[track_caller]
    pub fn get(&self, item: Item<D>, offset: [isize; D]) -> T {
        for step in offset {
            assert!(step.unsigned_abs() <= R, "offset {step} is beyond the window's radius of {R}");
        }
        let mut index = [0; D];
        for axis in 0..D {
            let length = self.0.extents[axis] as isize;
            let margin = (length - item.extents[axis] as isize) / 2;
            let mut at = margin + item.index[axis] as isize + offset[axis];
            // A reflection or a turn of a short axis may land outside again.
            while !(0..length).contains(&at) {
                at = match self.1 {
                    Border::Constant(value) => return value,
                    Border::Wrap => at - at.signum() * length,
                    Border::Mirror if at < 0 => -1 - at,
                    Border::Mirror => 2 * length - 1 - at,
                    _ => at.clamp(0, length - 1),
                };
            }
            index[axis] = at as usize;
        }
        self.0.elements[linear(index, self.0.extents)]
    }
}

impl<T: AddAssign> Sum<'_, T> {
    pub fn add<const D: usize>(&mut self, _: Item<D>, value: T) {
        self.0.elements[0] += value;
    }
}

fn is_nan<T: PartialOrd>(value: &T) -> bool {
    value.partial_cmp(value).is_none()
}

impl<T: PartialOrd> Min<'_, T> {
    pub fn add<const D: usize>(&mut self, _: Item<D>, value: T) {
        if value < self.0.elements[0] || is_nan(&self.0.elements[0]) {
            self.0.elements[0] = value;
        }
    }
}

impl<T: PartialOrd> Max<'_, T> {
    pub fn add<const D: usize>(&mut self, _: Item<D>, value: T) {
        if value > self.0.elements[0] || is_nan(&self.0.elements[0]) {
            self.0.elements[0] = value;
        }
    }
}

impl<T: Copy, O: Operator<T>> Reduce<'_, T, O> {
    pub fn add<const D: usize>(&mut self, _: Item<D>, value: T) {
        self.0.elements[0] = self.1.combine(self.0.elements[0], value);
    }
}

impl<T: AddAssign> Bins<'_, T> {
    #[track_caller]
    pub fn add<const D: usize>(&mut self, _: Item<D>, bin: usize, weight: T) {
        self.0.elements[linear([bin], self.0.extents)] += weight;
    }
}

impl<T: Copy, const D: usize> Atomic<'_, T, D> {
    pub fn extents(&self) -> [usize; D] {
        self.0.extents
    }

    pub fn load(&self, _: Item<D>, position: [usize; D]) -> T {
        self.0.elements[linear(position, self.0.extents)]
    }

    pub fn store(&mut self, _: Item<D>, position: [usize; D], value: T) {
        self.0.elements[linear(position, self.0.extents)] = value;
    }
}
