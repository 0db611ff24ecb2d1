//! The pieces of one share, and their order.

use std::ops::Range;

/// The rows and columns of a tile. What it reads across the rows fits the fastest cache, and each of its own rows is
/// still several cache lines long.
const TILE: [usize; 2] = [32, 128];

/// One frame, or the same run of items in each of some consecutive rows.
#[derive(Clone, Copy, Debug)]
pub struct Piece<const D: usize> {
    /// The index of its first item.
    pub start: [usize; D],
    pub length: usize,
    pub rows: usize,
}

impl<const D: usize> Piece<D> {
    /// Gives `visit` the index of the first item of each row.
    #[inline(always)]
    pub fn for_each_row(self, extents: &[usize; D], mut visit: impl FnMut([usize; D])) {
        let mut start = self.start;
        for _ in 0..if D == 1 { 1 } else { self.rows } {
            visit(start);
            advance(&mut start[..D - 1], extents);
        }
    }
}

/// Moves to the next position in row-major order.
#[inline(always)]
fn advance(position: &mut [usize], counts: &[usize]) {
    for axis in (0..position.len()).rev() {
        position[axis] += 1;
        if axis == 0 || position[axis] < counts[axis] {
            return;
        }
        position[axis] = 0;
    }
}

#[inline]
fn position_of<const D: usize>(mut unit: usize, counts: &[usize; D]) -> [usize; D] {
    let mut position = [0; D];
    for axis in (1..D).rev() {
        (position[axis], unit) = (unit % counts[axis], unit / counts[axis]);
    }
    position[0] = unit;
    position
}

/// Visits some `frames` of a launch that has `counts` of them in each dimension.
#[inline]
pub(super) fn frames<const D: usize>(
    frames: Range<usize>,
    counts: &[usize; D],
    size: [usize; D],
    extents: &[usize; D],
    visit: &mut impl FnMut(Piece<D>),
) {
    let mut position = position_of(frames.start, counts);
    for _ in frames {
        let start: [usize; D] = std::array::from_fn(|axis| position[axis] * size[axis]);
        visit(Piece { start, length: size[D - 1].min(extents[D - 1] - start[D - 1]), rows: 1 });
        advance(&mut position, counts);
    }
}

/// Visits some `items` of a launch, each of them once.
#[inline]
pub(super) fn items<const D: usize>(
    mut items: Range<usize>,
    extents: &[usize; D],
    is_tiled: bool,
    visit: &mut impl FnMut(Piece<D>),
) {
    let columns = extents[D - 1];
    let [most_rows, most_length] = if is_tiled { TILE } else { [usize::MAX; 2] };
    while !items.is_empty() {
        let mut start = position_of(items.start, extents);
        let length = items.len().min(columns - start[D - 1]);
        let rows =
            if D > 1 && length == columns { most_rows.min(items.len() / columns) } else { 1 };
        let end = start[D - 1] + length;
        while start[D - 1] < end {
            let length = most_length.min(end - start[D - 1]);
            visit(Piece { start, length, rows });
            start[D - 1] += length;
        }
        items.start += rows * length;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_item_of_a_share_is_visited_once_in_either_order() {
        for extents in [[3, 50, 300], [40, 3, 5], [1, 70, 128], [5, 7, 1]] {
            let count: usize = extents.iter().product();
            for share in [0..count, 1..count - 1, count / 3..count / 2, 2..3] {
                for is_tiled in [false, true] {
                    let mut visited = Vec::new();
                    super::items(share.clone(), &extents, is_tiled, &mut |piece| {
                        piece.for_each_row(&extents, |[z, y, x]| {
                            assert!(y < extents[1] && x + piece.length <= extents[2]);
                            let first = (z * extents[1] + y) * extents[2] + x;
                            visited.extend(first..first + piece.length);
                        });
                    });
                    assert!(is_tiled || visited.is_sorted());
                    visited.sort_unstable();
                    assert!(visited.into_iter().eq(share.clone()), "{share:?} of {extents:?}");
                }
            }
        }
    }
}
