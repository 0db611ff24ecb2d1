//! Launches over batches, which go member by member.

use std::ops::Range;

use super::CpuLaunch;
use crate::bind::batches::InPlace;
use crate::launch::Kernel;
use crate::param::Parameter;

impl<K: Kernel<D>, const D: usize> CpuLaunch<K, D> {
    /// Takes the leading `units` that belong to one member. It gives them with a copy of the launch, kept in
    /// `moved`, in which each batch starts at that member.
    ///
    /// A batch's first stride is zero, so whatever index an item gives that axis, it stays within the member.
    #[inline(never)]
    pub(super) fn at_next_member<'m>(
        &self,
        moved: &'m mut Option<Self>,
        mut batches: &[InPlace],
        units: &mut Range<usize>,
    ) -> (&'m Self, Range<usize>) {
        let each = self.units()[1..].iter().product::<usize>();
        let member = units.start / each;
        let own = units.start..units.end.min((member + 1) * each);
        units.start = own.end;

        let job = moved.get_or_insert_with(|| Self { raw: self.raw.clone(), ..*self });
        let mut position = 0;
        K::Parameters::starts(&mut job.raw, &mut |start| {
            if let [batch, rest @ ..] = batches
                && batch.start == position
            {
                (*start, batches) = (batch.members[member].host, rest);
            }
            position += 1;
        });
        (job, own)
    }
}
