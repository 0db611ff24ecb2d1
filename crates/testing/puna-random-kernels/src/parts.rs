//! Plain stand-ins for parts, for shared arrays and slices, and for what a frame does with them.

#![allow(dead_code, reason = "what is used depends on the seeds")]

use std::ops::{Index, IndexMut};

use crate::frame::Frame;
use crate::parameters::{Item, linear};
use crate::problem::Problem;
use crate::sample::hash;

pub type Part<'a, T> = &'a mut Line<T>;
pub type PartIn<'a, T> = &'a Line<T>;
pub type SharedSlice<T> = Line<T>;

#[derive(Debug)]
pub struct Line<T>(pub Vec<T>);

/// A buffer of rank 1, and how it is cut into a part for each item or frame.
#[derive(Debug)]
pub struct Pieces {
    /// All of the buffer.
    pub elements: Vec<u64>,
    /// With the axis of the parts among the launch's, unless it is cut into segments.
    pub extents: Vec<usize>,
    /// Those of its segments, if it has any.
    pub offsets: Vec<usize>,
    /// The positions of each part's elements.
    positions: Vec<Vec<usize>>,
}

impl Problem {
    /// The length of a shared slice.
    pub fn slice_length(&self) -> usize {
        [33, 0, 1, 700][self.program as usize % 4]
    }

    /// Random parts for so many `units`: along `axis`, or else segments with an element to spare at each end.
    pub fn pieces(&self, parameter: u64, units: &[usize], axis: Option<usize>) -> Pieces {
        let (count, longest) = (units.iter().product(), [5, 70, 0, 1][self.program as usize % 4]);
        let (mut extents, mut offsets) = (units.to_vec(), vec![1]);
        let part = |unit: usize| match axis {
            Some(axis) => {
                let stride = units[axis..].iter().product::<usize>();
                let start = unit / stride * stride * longest + unit % stride;
                Vec::from_iter((0..longest).map(|k| start + k * stride))
            }
            None => {
                let (start, draw) = (offsets[unit], hash(self.seed, unit as u64) as usize);
                offsets.push(start + draw % (longest * [0, 1, 1, 10][draw >> 9 & 3] + 1));
                Vec::from_iter(start..offsets[unit + 1])
            }
        };
        let positions = (0..count).map(part).collect();
        match axis {
            Some(axis) => extents.insert(axis, longest),
            None => extents = vec![offsets[count] + 1],
        }
        let elements = self.grid(parameter, [extents.iter().product()]).elements;
        Pieces { elements, extents, offsets, positions }
    }
}

impl Pieces {
    pub(crate) fn lines(&self) -> Vec<Line<u64>> {
        let line = |positions: &Vec<usize>| positions.iter().map(|&at| self.elements[at]).collect();
        self.positions.iter().map(line).map(Line).collect()
    }

    /// The buffer, with `lines` put back.
    pub(crate) fn with(mut self, lines: Vec<Line<u64>>) -> Vec<u64> {
        let values = lines.into_iter().flat_map(|line| line.0);
        self.positions
            .iter()
            .flatten()
            .zip(values)
            .for_each(|(&at, value)| self.elements[at] = value);
        self.elements
    }
}

impl<T> Line<T> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[track_caller]
    pub fn at<const R: usize>(&mut self, _: Item<R>, position: usize) -> Cell<'_, T> {
        Cell(&mut self[position])
    }
}

macro_rules! indices {
    ($([$($generics:tt)*] $index:ident: $ty:ty = $position:expr;)*) => {$(
        impl<T, $($generics)*> Index<$ty> for Line<T> {
            type Output = T;

            fn index(&self, $index: $ty) -> &T {
                &self.0[linear([$position], [self.len()])]
            }
        }

        impl<T, $($generics)*> IndexMut<$ty> for Line<T> {
            fn index_mut(&mut self, $index: $ty) -> &mut T {
                let position = linear([$position], [self.len()]);
                &mut self.0[position]
            }
        }
    )*};
}
indices! {
    [] position: usize = position;
    [const R: usize] item: Item<R> = item.slot;
}

pub struct Cell<'a, T>(&'a mut T);

macro_rules! updates {
    ($($name:ident = $operation:path,)*) => {
        impl Cell<'_, u64> {$(
            pub fn $name(self, value: u64) {
                *self.0 = $operation(*self.0, value);
            }
        )*}
    };
}
updates! {
    fetch_add = u64::wrapping_add,
    fetch_sub = u64::wrapping_sub,
    fetch_min = Ord::min,
    fetch_max = Ord::max,
    fetch_or = std::ops::BitOr::bitor,
    fetch_xor = std::ops::BitXor::bitxor,
}

impl Item<0> {
    pub fn index(self) -> usize {
        self.slot
    }
}

fn positions(length: usize) -> impl Iterator<Item = Item<0>> {
    (0..length).map(|slot| Item { index: [], extents: [], slot })
}

impl<const D: usize> Frame<D> {
    pub fn shared_array<T: Copy + Default, const N: usize>(&self) -> Line<T> {
        Line(vec![T::default(); N])
    }

    pub fn for_range(&mut self, length: usize, phase: impl FnMut(Item<0>)) {
        positions(length).for_each(phase);
    }

    pub fn reduce_range<T>(
        &mut self,
        length: usize,
        first: T,
        value: impl Fn(Item<0>) -> T,
        operator: impl Fn(T, T) -> T,
    ) -> T {
        positions(length).map(value).fold(first, operator)
    }

    pub fn sort_order<K: PartialOrd>(
        &mut self,
        order: &mut Line<u32>,
        length: usize,
        key: impl Fn(usize) -> K,
    ) {
        let order = &mut order.0[..length];
        order.iter_mut().zip(0..).for_each(|(slot, position)| *slot = position);
        order.sort_by(|&a, &b| {
            key(a as usize).partial_cmp(&key(b as usize)).expect("no key is a NaN")
        });
    }

    pub fn scan_all<T: Copy>(&mut self, line: &mut Line<T>, operator: impl Fn(T, T) -> T) {
        for position in 1..line.len() {
            line[position] = operator(line[position - 1], line[position]);
        }
    }

    pub fn exclusive_scan_all<T: Copy>(
        &mut self,
        line: &mut Line<T>,
        first: T,
        operator: impl Fn(T, T) -> T,
    ) -> T {
        line.0
            .iter_mut()
            .fold(first, |total, value| operator(total, std::mem::replace(value, total)))
    }
}
