//! The inputs of one run of a kernel, which both of its forms start from.

use crate::sample::{OutputSample, Sample, hash};

/// What one run of a kernel is given.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    /// Decides the contents of the buffers.
    pub seed: u64,
    /// The rows and columns of the launch. One of rank 1 has as many items, in one row.
    pub shape: [usize; 2],
    /// The kernel's argument of that name.
    pub program: u32,
    /// The rule of its window, if it has one.
    pub border: Border<()>,
    /// The window's halo along the rows and the columns, unless the border is `Halo`. Rank 1 has the last.
    pub halo: [usize; 2],
    /// A bit for each parameter. One of rank 2 whose bit is set is passed as a batch of its rows.
    pub batches: u32,
    /// A bit for each parameter. One of rank 1 whose bit is set is passed as a vector. With all bits, the launch's range
    /// is a length on the device too, if its parameters allow that.
    pub vectors: u32,
}

/// What a window reads beyond the edge of the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are those of `puna::Border`")]
pub enum Border<T> {
    Clamp,
    Wrap,
    Mirror,
    Constant(T),
    Halo,
}

impl Border<()> {
    /// Every rule.
    pub const ALL: [Self; 5] =
        [Self::Clamp, Self::Wrap, Self::Mirror, Self::Constant(()), Self::Halo];
}

/// The contents of a buffer.
#[derive(Debug)]
pub struct Grid<T, const D: usize> {
    /// Slowest first.
    pub extents: [usize; D],
    /// In row-major order.
    pub elements: Vec<T>,
}

impl Problem {
    /// The extents of the launch, for a rank of 1 or 2.
    pub fn extents<const D: usize>(&self) -> [usize; D] {
        let [rows, columns] = self.shape;
        std::array::from_fn(|axis| if D == 1 { rows * columns } else { self.shape[axis] })
    }

    /// The border, with a value if it takes one.
    pub fn border<T: Sample>(&self) -> Border<T> {
        match self.border {
            Border::Clamp => Border::Clamp,
            Border::Wrap => Border::Wrap,
            Border::Mirror => Border::Mirror,
            Border::Constant(()) => Border::Constant(T::sample(hash(self.seed, u64::MAX))),
            Border::Halo => Border::Halo,
        }
    }

    /// Random contents for the kernel's parameter number `parameter`.
    pub fn grid<T: Sample, const D: usize>(
        &self,
        parameter: u64,
        extents: [usize; D],
    ) -> Grid<T, D> {
        let draws = self.draws(parameter, extents.iter().product());
        Grid { extents, elements: draws.map(T::sample).collect() }
    }

    /// The same for a window, with its halo.
    pub fn window<T: Sample, const D: usize>(&self, parameter: u64, radius: usize) -> Grid<T, D> {
        let (extents, halo) = (self.extents::<D>(), self.halo::<D>(radius));
        self.grid(parameter, std::array::from_fn(|axis| extents[axis] + 2 * halo[axis]))
    }

    /// By how much a window of this radius is larger than the launch, on both sides of each axis.
    pub fn halo<const D: usize>(&self, radius: usize) -> [usize; D] {
        let is_halo = self.border == Border::Halo;
        std::array::from_fn(|axis| if is_halo { radius } else { self.halo[2 - D + axis] })
    }

    /// The same for a table that can be read at twice any coordinate of an item, and 16 further.
    pub fn field<T: Sample, const D: usize>(&self, parameter: u64) -> Grid<T, D> {
        let greatest = self.extents::<D>().into_iter().fold(0, usize::max);
        self.grid(parameter, [2 * greatest + 16; D])
    }

    /// The same for a reduction. They are small whole numbers, so that a sum of floats stays exact.
    pub fn totals<T: OutputSample>(&self, parameter: u64, count: usize) -> Grid<T, 1> {
        let elements = self.draws(parameter, count).map(|draw| T::from_byte(draw as i8)).collect();
        Grid { extents: [count], elements }
    }

    fn draws(&self, parameter: u64, count: usize) -> impl Iterator<Item = u64> {
        let seed = hash(self.seed, parameter);
        (0..count as u64).map(move |position| hash(seed, position))
    }
}
