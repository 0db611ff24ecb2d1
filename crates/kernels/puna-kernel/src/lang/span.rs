//! Checks the reads of a whole group at once, where their positions advance by a fixed step from lane to lane.

use std::marker::PhantomData;

use super::index::{At, BuiltIn, at};
use super::memory::Region;
use super::stage::Stage;

/// The positions of one read in all the lanes of a group.
#[derive(Clone, Copy, Debug)]
pub struct Span<P, W = BuiltIn> {
    first: P,
    second: P,
    /// Whether every lane is. If not, generated code relies on the read failing in some lane.
    is_inside: bool,
    /// The lanes' elements side by side, if a stage has them.
    staged: Option<*const u8>,
    element_size: usize,
    owner: PhantomData<W>,
}

impl<P: Stepping, W> Span<P, W> {
    /// `first` and `second` are the positions of the first two of `width` lanes.
    #[inline(always)]
    pub(crate) fn new<const D: usize>(
        first: P,
        second: P,
        width: usize,
        extents: [usize; D],
    ) -> Self {
        let mut is_inside = true;
        for axis in 0..D {
            let (start, next) = (first.coordinate(axis), second.coordinate(axis));
            let reach = next.wrapping_sub(start).cast_signed().checked_mul(width.cast_signed() - 1);
            let last = reach.and_then(|reach| start.checked_add_signed(reach));
            is_inside &= (start < extents[axis]) & (last.unwrap_or(usize::MAX) < extents[axis]);
        }
        Self { first, second, is_inside, staged: None, element_size: 0, owner: PhantomData }
    }

    /// The same span, read through `stage` unless its elements are neighbours already.
    ///
    /// # Safety
    ///
    /// The span has this width and was made for `table`, which does not change and is the stage's only one.
    #[inline(always)]
    pub(crate) unsafe fn through<T, const D: usize, const WIDTH: usize>(
        self,
        Region { strided: table, extents, .. }: &Region<T, D>,
        stage: &mut Stage<WIDTH>,
    ) -> Self {
        let [first, second]: [[usize; D]; 2] = [self.first, self.second]
            .map(|position| std::array::from_fn(|axis| position.coordinate(axis)));
        let mut are_neighbours = true;
        for axis in 0..D {
            are_neighbours &= second[axis].wrapping_sub(first[axis]) <= usize::from(axis + 1 == D);
        }
        if are_neighbours || !Stage::<WIDTH>::takes::<T>() {
            return self;
        }
        let mut column = std::ptr::dangling();
        if self.is_inside {
            let source =
                [table.offset(&first), table.offset(&second).wrapping_sub(table.offset(&first))];
            let run =
                extents[D - 1] - first[D - 1].max(first[D - 1].stepped(second[D - 1], WIDTH - 1));
            // SAFETY: every lane is inside the table, and the caller promises the rest.
            column = unsafe { stage.column(table.start.0, source, run) };
        }
        Self { staged: Some(column.cast()), element_size: size_of::<T>(), ..self }
    }

    #[inline(always)]
    pub fn __puna_is_inside(self) -> bool {
        self.is_inside
    }

    /// Whether a span that is not inside has a lane that fails.
    #[inline(always)]
    pub fn __puna_is_exact(self) -> bool {
        true
    }
}

/// The index of one lane, which is not checked again.
///
/// # Safety
///
/// The span is inside, `lane` is below its width, and the index is used on the memory that made the span.
#[inline(always)]
pub unsafe fn trusted<S: ReadsOfLanes>(span: S, lane: usize) -> S::At {
    span.trusted(lane)
}

/// What [`trusted`] takes. No path leads here from outside the crate.
pub trait ReadsOfLanes {
    type At;

    fn trusted(self, lane: usize) -> Self::At;
}

impl<P: Stepping, W> ReadsOfLanes for Span<P, W> {
    type At = At<P, W>;

    #[inline(always)]
    fn trusted(self, lane: usize) -> At<P, W> {
        let staged = self.staged.map(|column| column.wrapping_add(lane * self.element_size));
        At { is_trusted: true, staged, ..at::<P, W>(self.first.stepped(self.second, lane)) }
    }
}

/// A position: a number, or an array of them.
pub trait Stepping: Copy {
    fn coordinate(self, axis: usize) -> usize;

    /// The position that is `steps` times as far from this one as `next` is.
    fn stepped(self, next: Self, steps: usize) -> Self;
}

impl Stepping for usize {
    #[inline(always)]
    fn coordinate(self, _: usize) -> usize {
        self
    }

    #[inline(always)]
    fn stepped(self, next: Self, steps: usize) -> Self {
        self.wrapping_add(next.wrapping_sub(self).wrapping_mul(steps))
    }
}

impl<const D: usize> Stepping for [usize; D] {
    #[inline(always)]
    fn coordinate(self, axis: usize) -> usize {
        self[axis]
    }

    #[inline(always)]
    fn stepped(mut self, next: Self, steps: usize) -> Self {
        for axis in 0..D {
            self[axis] = self[axis].stepped(next[axis], steps);
        }
        self
    }
}

pub trait ArraySpan {
    fn __puna_span(&self, first: usize, second: usize, width: usize) -> Span<usize>;
}

impl<T> ArraySpan for [T] {
    #[inline(always)]
    fn __puna_span(&self, first: usize, second: usize, width: usize) -> Span<usize> {
        Span::new(first, second, width, [self.len()])
    }
}

/// What has no use for a stage. A table has an inherent method of this name.
pub trait Unstaged {
    /// # Safety
    ///
    /// It has no conditions here.
    #[inline(always)]
    unsafe fn __puna_stage<S, R>(&self, span: S, _stage: R) -> S {
        span
    }
}

impl<T: ?Sized> Unstaged for T {}

#[cfg(test)]
mod tests {
    use super::Span;

    #[test]
    fn a_span_is_inside_exactly_if_every_lane_is() {
        let near =
            |number: usize| (0..6).map(move |offset| number.wrapping_add(offset).wrapping_sub(3));
        let interesting = || [0, 8, 40, usize::MAX / 3, usize::MAX / 2].into_iter().flat_map(near);
        for (first, step) in
            interesting().flat_map(|first| interesting().map(move |step| (first, step)))
        {
            let is_inside = (0..4).all(|lane| first.wrapping_add(step.wrapping_mul(lane)) < 40);
            let span: Span<usize> = Span::new(first, first.wrapping_add(step), 4, [40]);
            assert_eq!(span.__puna_is_inside(), is_inside, "from {first} in steps of {step}");
        }
    }
}
