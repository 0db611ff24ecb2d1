//! What `for k in first..=last` runs over on the CPU.
//!
//! LLVM cannot count the passes of a loop over `std`'s `RangeInclusive` in time to unroll it and then vectorise the
//! items around it. A 3 x 3 filter over `-1..=1` would take five times as long as one over `-1..2`.

use std::ops::RangeInclusive;

use super::number::Number;

#[derive(Debug)]
pub struct ClosedRange<T> {
    next: T,
    last: T,
    has_more: bool,
}

/// `range` has not been advanced.
#[inline(always)]
pub fn closed_range<T: Number>(range: RangeInclusive<T>) -> ClosedRange<T>
where
    RangeInclusive<T>: Iterator,
{
    let (next, last) = range.into_inner();
    ClosedRange { next, last, has_more: next <= last }
}

impl<T: Number> Iterator for ClosedRange<T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        if !self.has_more {
            return None;
        }
        let current = self.next;
        self.has_more = current != self.last;
        self.next = current.kernel_add(T::ONE);
        Some(current)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_range_of_bytes_gives_the_numbers_that_std_gives() {
        for (first, last) in
            (0..=u8::MAX).flat_map(|first| (0..=u8::MAX).map(move |last| (first, last)))
        {
            assert!(super::closed_range(first..=last).eq(first..=last), "{first}..={last}");
            let signed = first.cast_signed()..=last.cast_signed();
            assert!(super::closed_range(signed.clone()).eq(signed.clone()), "{signed:?}");
        }
    }
}
