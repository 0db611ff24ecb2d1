//! The bytes of a view, and whether two views of one allocation share any.
//!
//! Views of one allocation can differ in rank, strides and element type, so a box is not kept as ranges of indices.
//! It is a range of bytes, less the gaps between its rows, its planes and so on. Wherever this is not exact, it errs
//! towards more bytes.

use std::ops::Range;

use super::Shape;

/// How many sizes of gap a box keeps, which makes any view of rank 4 exact. Wider gaps count as part of the box.
const MOST_LEVELS: usize = 3;

/// A box of an allocation, in bytes from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ByteBox {
    start: usize,
    end: usize,
    /// Narrowest first, with unused ones last. Each pitch is a multiple of the one before.
    levels: [Slicing; MOST_LEVELS],
}

/// Cuts a range into *slabs* of `width` bytes, which start every `pitch` bytes. The range starts and ends with one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Slicing {
    width: usize,
    pitch: usize,
}

const UNUSED: Slicing = Slicing { width: 0, pitch: 0 };

impl ByteBox {
    /// All the bytes of `span`.
    #[inline]
    pub(crate) fn solid(span: Range<usize>) -> Self {
        Self { start: span.start, end: span.end, levels: [UNUSED; MOST_LEVELS] }
    }

    /// The elements of `shape`, the first of which is at `start`.
    #[inline]
    pub(super) fn of<T, const D: usize>(start: usize, shape: &Shape<D>) -> Self {
        let mut bytes = Self::solid(start..start + shape.span() * size_of::<T>());
        if D > 1 && !bytes.span().is_empty() && !shape.is_contiguous() {
            bytes.cut_gaps(size_of::<T>(), &shape.extents, &shape.strides);
        }
        bytes
    }

    fn cut_gaps(&mut self, element: usize, extents: &[usize], strides: &[usize]) {
        // The axes so far span `width` bytes, and repeating them every `seamless` bytes makes no new kind of gap.
        let (mut width, mut seamless, mut levels) = (element, element, self.levels.iter_mut());
        for (&extent, &stride) in extents.iter().zip(strides).rev().filter(|axis| *axis.0 > 1) {
            let pitch = stride * element;
            if pitch != seamless {
                let Some(level) = levels.next() else { return };
                *level = Slicing { width, pitch };
            }
            (width, seamless) = (width + (extent - 1) * pitch, extent * pitch);
        }
    }

    /// The same box, `bytes` further on.
    #[inline]
    pub(super) fn advanced(self, bytes: usize) -> Self {
        Self { start: self.start + bytes, end: self.end + bytes, ..self }
    }

    /// From the first byte to the last.
    #[inline]
    pub(crate) fn span(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The least box with no gaps that holds both.
    #[inline]
    pub(crate) fn hull(&self, other: &Self) -> Self {
        Self::solid(self.start.min(other.start)..self.end.max(other.end))
    }

    /// How many bytes it has.
    pub(crate) fn len(&self) -> usize {
        let (mut slabs, mut width) = (1, self.end - self.start);
        for level in self.pattern().levels.iter().rev() {
            (slabs, width) = (slabs * ((width - level.width) / level.pitch + 1), level.width);
        }
        slabs * width
    }

    /// Whether two boxes that are not empty may share a byte. The answer is exact unless they have pitches of which
    /// neither divides the other, as views of two reshapes may.
    #[inline]
    pub(crate) fn intersects(&self, other: &Self) -> bool {
        self.start < other.end && other.start < self.end && self.pattern().meets(other.pattern())
    }

    fn pattern(&self) -> BoxPattern<'_> {
        let used = self.levels.iter().take_while(|level| **level != UNUSED).count();
        BoxPattern { start: self.start, end: self.end, levels: &self.levels[..used] }
    }
}

/// A box, or one of its slabs.
#[derive(Clone, Copy)]
struct BoxPattern<'a> {
    start: usize,
    end: usize,
    levels: &'a [Slicing],
}

impl BoxPattern<'_> {
    /// The distance at which it repeats.
    fn period(&self) -> usize {
        self.levels.last().map_or(1, |level| level.pitch)
    }

    /// Takes the pattern with the longer period apart, and compares at most two of its slabs with the other.
    fn meets(self, other: Self) -> bool {
        if self.end <= other.start || other.end <= self.start {
            return false;
        }
        let (coarse, fine) =
            if self.period() >= other.period() { (self, other) } else { (other, self) };
        let Some((&Slicing { width, pitch }, levels)) = coarse.levels.split_last() else {
            return true;
        };
        let slab_meets = |index: usize| {
            let start = coarse.start + index * pitch;
            BoxPattern { start, end: start + width, levels }.meets(fine)
        };
        // These are the slabs that reach into the other's range.
        let first = fine.start.checked_sub(coarse.start + width).map_or(0, |past| past / pitch + 1);
        let last = (coarse.end.min(fine.end) - 1 - coarse.start) / pitch;
        if last < first + 2 {
            return (first..=last).any(slab_meets);
        }
        // The second lies wholly within that range. If the other repeats in step with the slabs, no slab finds more.
        !pitch.is_multiple_of(fine.period()) || slab_meets(first + 1)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// A random slice of an array of `extents`, with the bytes that it has.
    fn slice<T, const D: usize>(
        random: &mut fastrand::Rng,
        extents: [usize; D],
    ) -> (ByteBox, BTreeSet<usize>) {
        let ranges = extents.map(|extent| match (random.usize(..extent), random.u8(..3)) {
            (_, 0) => 0..extent,
            (start, _) => start..random.usize(start..extent) + 1,
        });
        let (shape, skipped) = Shape::dense::<T>(extents).unwrap().slice(ranges).unwrap();
        let element = |mut index: usize| {
            (0..D).fold(skipped, |element, axis| {
                let coordinate = index % shape.extents[axis];
                index /= shape.extents[axis];
                element + coordinate * shape.strides[axis]
            })
        };
        let starts = (0..shape.len()).map(|index| element(index) * size_of::<T>());
        let bytes = starts.flat_map(|start| start..start + size_of::<T>()).collect();
        (ByteBox::of::<T, D>(skipped * size_of::<T>(), &shape), bytes)
    }

    #[test]
    fn boxes_of_one_array_and_of_its_casts_and_flat_forms_are_compared_exactly() {
        let (random, mut apart) = (&mut fastrand::Rng::with_seed(1), 0);
        let mut any = || match random.u8(..5) {
            0 => slice::<u16, 1>(random, [180]),
            1 => slice::<u16, 2>(random, [36, 5]),
            2 => slice::<u8, 3>(random, [9, 4, 10]),
            _ => slice::<u16, 4>(random, [3, 3, 4, 5]),
        };
        let boxes = Vec::from_iter((0..200).map(|_| any()));
        for (one, its_bytes) in &boxes {
            assert_eq!(one.len(), its_bytes.len(), "{one:?}");
            for (other, other_bytes) in &boxes {
                let are_apart = its_bytes.is_disjoint(other_bytes);
                assert_eq!(one.intersects(other), !are_apart, "{one:?} and {other:?}");
                apart += usize::from(are_apart);
            }
        }
        assert!((10_000..30_000).contains(&apart), "{apart}");
    }

    #[test]
    fn no_shared_byte_is_missed_at_any_rank_pitch_or_offset() {
        let random = &mut fastrand::Rng::with_seed(2);
        let mut any = || {
            let mut extent = |most| random.usize(1..=most);
            let (low, high) = ([0; 3].map(|_| extent(7)), [0; 7].map(|_| extent(3)));
            let (bytes, listed) = match random.u8(..3) {
                0 => slice::<[u8; 3], 3>(random, low),
                1 => slice::<u8, 3>(random, low),
                _ => slice::<u8, 7>(random, high),
            };
            let offset = random.usize(..20);
            (bytes.advanced(offset), BTreeSet::from_iter(listed.iter().map(|byte| byte + offset)))
        };
        let boxes = Vec::from_iter((0..400).map(|_| any()));
        for (one, its_bytes) in &boxes {
            for (other, other_bytes) in &boxes {
                assert!(
                    one.intersects(other) || its_bytes.is_disjoint(other_bytes),
                    "{one:?} and {other:?}"
                );
            }
        }
    }
}
