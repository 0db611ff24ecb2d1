//! A rectangle of square patches, and what lies beyond it.

use puna::prelude::*;
use puna::{Result, Value};

/// The cells along each side of a patch.
pub const SIDE: usize = 16;

/// What a wave meets at the ends of an axis. Kernels take it as an argument, and `match` on it.
#[derive(Clone, Copy, Value)]
pub enum Boundary {
    /// It is reflected.
    Wall,
    /// It leaves.
    Open,
    /// It comes back at the other end.
    Periodic,
}

/// Patches are numbered row by row. Each pair is for the axis down, and then the one across.
#[derive(Clone, Copy, Value)]
pub struct Grid {
    pub patches: [usize; 2],
    pub boundaries: [Boundary; 2],
}

#[puna::func]
impl Grid {
    /// The side of a cell. The whole grid is one unit across.
    pub fn spacing(self) -> f64 {
        1.0 / (self.patches[1] * SIDE) as f64
    }

    /// The next patch along `axis`, as if the grid were periodic, and whether the grid ends between the two.
    pub fn neighbour(self, patch: usize, axis: usize, is_after: bool) -> (usize, bool) {
        let (mut place, last) =
            ([patch / self.patches[1], patch % self.patches[1]], self.patches[axis] - 1);
        let is_at_end = place[axis] == if is_after { last } else { 0 };
        place[axis] = match (is_at_end, is_after) {
            (true, _) => last - place[axis],
            (false, true) => place[axis] + 1,
            (false, false) => place[axis] - 1,
        };
        (place[0] * self.patches[1] + place[1], is_at_end)
    }
}

impl Grid {
    pub fn patch_count(self) -> usize {
        self.patches[0] * self.patches[1]
    }

    /// The row and column, in the whole grid, of each cell of a patch.
    fn places(self, patch: usize) -> impl Iterator<Item = [usize; 2]> {
        let (top, left) = (patch / self.patches[1] * SIDE, patch % self.patches[1] * SIDE);
        (0..SIDE * SIDE).map(move |cell| [top + cell / SIDE, left + cell % SIDE])
    }

    /// A buffer for each patch, with `state` at the centre of each cell.
    pub fn upload<const V: usize>(
        self,
        queue: &Queue,
        state: impl Fn([f64; 2]) -> [f64; V],
    ) -> Result<Vec<Buffer<[f64; V], 2>>> {
        let centre = |place: [usize; 2]| place.map(|index| (index as f64 + 0.5) * self.spacing());
        let upload = |patch| {
            let states = Vec::from_iter(self.places(patch).map(centre).map(&state));
            queue.upload(&states)?.into_shape([SIDE; 2])
        };
        (0..self.patch_count()).map(upload).collect()
    }

    /// Takes cells patch by patch, and gives them row by row.
    pub fn stitch<T: Copy>(self, cells: &[T]) -> Vec<T> {
        let mut rows = cells.to_vec();
        let places = (0..self.patch_count()).flat_map(|patch| self.places(patch));
        for ([row, column], &cell) in places.zip(cells) {
            rows[row * self.patches[1] * SIDE + column] = cell;
        }
        rows
    }
}
