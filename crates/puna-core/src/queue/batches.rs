//! Copies and fills of batches. Each is one operation, unless the members lie in different places.

use super::copy::is_host_addressable;
use crate::internal::{Access, Binding};
use crate::schedule::OperationLabel;
use crate::transfer::{
    CopyCommand, FillCommand, FillPattern, Plan, TransferEnd, copy_on_host, fill_on_host,
};
use crate::{Pod, Queue, Result, View, ViewMut};

impl Queue {
    /// Copies between views with equal extents, of which one or both are of several members.
    #[track_caller]
    pub(super) fn copy_members<const D: usize>(
        &self,
        from: View<'_, u8, D>,
        mut to: ViewMut<'_, u8, D>,
    ) -> Result<()> {
        let (sources, targets) = (slabs(from)?, slabs(to.view())?);
        if share_an_allocation(&sources, &targets) {
            let mut between = self.alloc_like(from)?;
            self.copy(from, &mut between)?;
            return self.copy(&between, to);
        }
        let pairs = || sources.iter().copied().zip(targets.iter().copied());
        let is_on_host = |(from, to): (View<'_, u8, D>, View<'_, u8, D>)| {
            is_host_addressable(from.record()) && is_host_addressable(to.record())
        };
        let is_for_stream = |pair @ (from, to): (View<'_, u8, D>, View<'_, u8, D>)| {
            let (from, to) = (from.record(), to.record());
            !is_on_host(pair)
                && self.foreign_owner(from, to).or(self.foreign_owner(to, from)).is_none()
        };
        let (label, plan, mut bindings) =
            (OperationLabel::here("copy"), Plan::new(sources[0], targets[0]), Vec::new());
        Binding::each_read(from, |binding| bindings.push(binding));
        Binding::each_exclusive(&to, Access::Overwrite, |binding| bindings.push(binding));

        if pairs().all(is_on_host) {
            let ends = Vec::from_iter(pairs().map(|(from, to)| (from.address(), to.address())));
            self.submit(|timeline, pace| {
                timeline.submit_job(label, &bindings, pace, move |workers| {
                    // SAFETY: all the boxes are host-addressable and bound, and no source is in a target's allocation.
                    ends.into_iter()
                        .for_each(|(from, to)| unsafe { copy_on_host(workers, &plan, from, to) });
                    Ok(())
                })
            })
        } else if pairs().all(is_for_stream) {
            let end = |view| TransferEnd::new(view, self.device());
            let command =
                |(from, to)| CopyCommand { plan: plan.clone(), from: end(from), to: end(to) };
            let commands = Vec::from_iter(pairs().map(command));
            self.submit(|timeline, _| timeline.submit_command(label, &bindings, commands))
        } else {
            self.declare_overwrite(label, &mut to)?;
            let targets = slabs(to.view())?.into_iter().map(ViewMut::from_exclusive);
            sources.into_iter().zip(targets).try_for_each(|(from, to)| self.copy(from, to))
        }
    }

    /// Repeats `value` over a view of several members.
    #[track_caller]
    pub(super) fn fill_members<const D: usize>(
        &self,
        to: ViewMut<'_, u8, D>,
        value: &[u8],
        label: OperationLabel,
    ) -> Result<()> {
        let (targets, device, mut bindings) = (slabs(to.view())?, self.device(), Vec::new());
        let (plan, pattern) = (Plan::new(targets[0], targets[0]), FillPattern::new(value));
        Binding::each_exclusive(&to, Access::Overwrite, |binding| bindings.push(binding));

        if targets.iter().all(|target| is_host_addressable(target.record())) {
            let starts = Vec::from_iter(targets.iter().map(View::address));
            self.submit(|timeline, pace| {
                timeline.submit_job(label, &bindings, pace, move |workers| {
                    // SAFETY: each box is host-addressable, and bound for writing.
                    starts
                        .into_iter()
                        .for_each(|to| unsafe { fill_on_host(workers, &plan, to, &pattern) });
                    Ok(())
                })
            })
        } else if targets
            .iter()
            .all(|to| !is_host_addressable(to.record()) && to.device() == Some(device))
        {
            let longest_word = FillCommand::longest_word(device.driver()?, &plan, &pattern);
            let command = |to| FillCommand {
                plan: plan.clone(),
                to: TransferEnd::new(to, device),
                pattern: pattern.clone(),
                longest_word,
            };
            let commands = Vec::from_iter(targets.into_iter().map(command));
            self.submit(|timeline, _| timeline.submit_command(label, &bindings, commands))
        } else {
            let mut targets = targets.into_iter().map(ViewMut::from_exclusive);
            targets.try_for_each(|to| self.repeat(to, value, label))
        }
    }

    /// Comes before work that overwrites `to` in pieces. Only an overwrite of a whole buffer clears its failure,
    /// and no piece is one.
    #[track_caller]
    pub(crate) fn declare_overwrite<T: Pod, const D: usize>(
        &self,
        label: OperationLabel,
        to: &mut ViewMut<'_, T, D>,
    ) -> Result<()> {
        let mut bindings = smallvec::SmallVec::<[_; 1]>::new();
        Binding::each_exclusive(to, Access::Overwrite, |binding| bindings.push(binding));
        self.submit(|timeline, _| timeline.submit_marks(label, &bindings))
    }
}

/// The part of `view` at each index of its first axis. Each lies in one allocation.
fn slabs<const D: usize>(view: View<'_, u8, D>) -> Result<Vec<View<'_, u8, D>>> {
    let extents = view.extents();
    let slab = |index| {
        view.slice(std::array::from_fn::<_, D, _>(|axis| {
            if axis == 0 { index..index + 1 } else { 0..extents[axis] }
        }))
    };
    (0..extents[0]).map(slab).collect()
}

fn share_an_allocation<const D: usize>(
    some: &[View<'_, u8, D>],
    others: &[View<'_, u8, D>],
) -> bool {
    let mut ranks = Vec::from_iter(some.iter().map(|view| view.record().lock_rank()));
    ranks.sort_unstable();
    others.iter().any(|view| ranks.binary_search(&view.record().lock_rank()).is_ok())
}
