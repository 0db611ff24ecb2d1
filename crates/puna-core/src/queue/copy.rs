//! Copies and fills, and the route that each takes.

use crate::internal::{Binding, Record};
use crate::profile::Recorder;
use crate::schedule::OperationLabel;
use crate::transfer::{
    CopyCommand, FillCommand, FillPattern, Plan, TransferEnd, copy_on_host, fill_on_host,
};
use crate::{Device, Error, HostBuffer, IntoRanges, Pod, Queue, Result, View, ViewMut};

impl Queue {
    /// Queues a copy between two views with the same extents. They may be anywhere: on the host, on
    /// this device or on another, of any API. A [`DeviceVec`](crate::DeviceVec) is copied whole, with its length, to
    /// one with at least as much room.
    ///
    /// ```
    /// let queue = puna::default_device()?.queue()?;
    /// let (from, mut to) = (queue.upload(&[1, 2, 3])?, queue.upload(&[0; 4])?);
    /// queue.copy(from.slice(1..)?, to.slice_mut(..2)?)?;
    /// assert_eq!(queue.download(&to)?, [2, 3, 0, 0]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the extents differ. `OutOfMemory` if the copy has to pass through a
    /// temporary buffer and there is no room for one.
    #[doc(alias(
        "cudaMemcpyAsync",
        "cudaMemcpy2DAsync",
        "cudaMemcpyPeerAsync",
        "memcpy",
        "deep_copy"
    ))]
    #[track_caller]
    pub fn copy<'a, 'b, T: Pod, const D: usize>(
        &self,
        from: impl Into<View<'a, T, D>>,
        to: impl Into<ViewMut<'b, T, D>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        if from.device_length().or(to.device_length()).is_some() {
            return self.copy_vector(from, to);
        }
        if from.extents() != to.extents() {
            return Err(Error::invalid(format!(
                "cannot copy {from:?} to {to:?}: the extents differ"
            )));
        }
        if from.byte_span().is_empty() {
            return Ok(());
        }
        if const { D > 1 } && from.members().or(to.view().members()).is_some() {
            return self.copy_members(from.cast()?, to.cast()?);
        }
        match (
            self.foreign_owner(from.record(), to.record()),
            self.foreign_owner(to.record(), from.record()),
        ) {
            (None, None) => self.copy_here(from, to),
            (Some(owner), _) if is_host_addressable(to.record()) => {
                self.delegate(owner, |helper| helper.copy_here(from, to))
            }
            (_, Some(owner)) if is_host_addressable(from.record()) => {
                self.delegate(owner, |helper| helper.copy_here(from, to))
            }
            (Some(owner), Some(_)) if owner.shares_driver_with_owner(to.record()) => {
                self.delegate(owner, |helper| helper.copy_here(from, to))
            }
            _ => {
                let mut between = HostBuffer::heap(from.extents())?;
                self.copy(from, &mut between)?;
                self.copy(&between, to)
            }
        }
    }

    /// Queues a copy from one box of `view` to another with the same extents. They may overlap.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let mut numbers = queue.upload(&[1, 2, 3, 4])?;
    /// queue.copy_within(&mut numbers, 0..3, 1..4)?;
    /// assert_eq!(queue.download(&numbers)?, [1, 1, 2, 3]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if a box reaches outside; otherwise as for [`copy`](Self::copy).
    #[doc(alias = "memmove")]
    #[track_caller]
    pub fn copy_within<'a, T: Pod, const D: usize>(
        &self,
        view: impl Into<ViewMut<'a, T, D>>,
        from: impl IntoRanges<D>,
        to: impl IntoRanges<D>,
    ) -> Result<()> {
        let view = View::from(view.into());
        // `copy` takes boxes of one allocation that overlap through a temporary buffer.
        self.copy(view.slice(from)?, ViewMut::from_exclusive(view.slice(to)?))
    }

    /// Queues setting every element of `view`, which may be anywhere, to `value`.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let mut grid = queue.upload(&[0.0; 4])?.into_shape([2, 2])?;
    /// queue.fill(grid.slice_mut([0..2, 1..2])?, 1.5)?;
    /// assert_eq!(queue.download(&grid)?, [0.0, 1.5, 0.0, 1.5]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// On a blocking queue, those of [`wait`](Self::wait).
    #[track_caller]
    pub fn fill<'a, T: Pod, const D: usize>(
        &self,
        view: impl Into<ViewMut<'a, T, D>>,
        value: T,
    ) -> Result<()> {
        self.repeat(view.into().storage(), bytemuck::bytes_of(&value), OperationLabel::here("fill"))
    }

    /// Queues setting every byte of the elements of `view` to `byte`.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let mut numbers = queue.alloc::<i32, 1>(2)?;
    /// queue.memset(&mut numbers, 0xff)?;
    /// assert_eq!(queue.download(&numbers)?, [-1, -1]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`fill`](Self::fill).
    #[doc(alias = "cudaMemsetAsync")]
    #[track_caller]
    pub fn memset<'a, T: Pod, const D: usize>(
        &self,
        view: impl Into<ViewMut<'a, T, D>>,
        byte: u8,
    ) -> Result<()> {
        self.repeat(view.into().storage(), &[byte], OperationLabel::here("memset"))
    }

    #[track_caller]
    pub(super) fn repeat<T: Pod, const D: usize>(
        &self,
        to: ViewMut<'_, T, D>,
        value: &[u8],
        label: OperationLabel,
    ) -> Result<()> {
        let view = to.view();
        if view.byte_span().is_empty() {
            return Ok(());
        }
        if const { D > 1 } && view.members().is_some() {
            return self.fill_members(to.cast()?, value, label);
        }
        let (plan, pattern, address) =
            (Plan::new(view, view), FillPattern::new(value), view.address());
        match to.device() {
            Some(owner) if !is_host_addressable(to.record()) && owner != self.device() => {
                self.delegate(owner, |helper| helper.repeat(to, value, label))
            }
            Some(owner) if !is_host_addressable(to.record()) => {
                let longest_word = FillCommand::longest_word(owner.driver()?, &plan, &pattern);
                let command =
                    FillCommand { plan, to: TransferEnd::new(view, owner), pattern, longest_word };
                self.submit(|timeline, _| {
                    timeline.submit_command(label, &[Binding::overwrite(to)], command)
                })
            }
            _ => self.submit(|timeline, pace| {
                timeline.submit_job(label, &[Binding::overwrite(to)], pace, move |workers| {
                    // SAFETY: the box is host-addressable, and bound for writing.
                    unsafe { fill_on_host(workers, &plan, address, &pattern) };
                    Ok(())
                })
            }),
        }
    }

    /// Copies between views that this queue's device can copy by itself.
    #[track_caller]
    fn copy_here<T: Pod, const D: usize>(
        &self,
        from: View<'_, T, D>,
        mut to: ViewMut<'_, T, D>,
    ) -> Result<()> {
        let (label, plan) = (OperationLabel::here("copy"), Plan::new(from, to.view()));
        let on_host = is_host_addressable(from.record()) && is_host_addressable(to.record());
        // Drivers refuse some pairs of boxes in one allocation, even boxes that are apart.
        let is_awkward =
            !on_host && std::ptr::eq(from.record(), to.record()) && !plan.is_contiguous();
        if is_awkward || Binding::read(from).interleaves(&Binding::write(to.view_mut())) {
            let mut between = self.alloc_like(from)?;
            self.copy_here(from, between.view_mut())?;
            return self.copy_here(between.view(), to);
        }

        if on_host {
            let (source, target) = (from.address(), to.address());
            let bindings = [Binding::read(from), Binding::overwrite(to)];
            self.submit(|timeline, pace| {
                timeline.submit_job(label, &bindings, pace, move |workers| {
                    // SAFETY: both boxes are host-addressable and bound, and they are apart.
                    unsafe { copy_on_host(workers, &plan, source, target) };
                    Ok(())
                })
            })
        } else {
            let device = self.device();
            let command = CopyCommand {
                plan,
                from: TransferEnd::new(from, device),
                to: TransferEnd::new(to.view(), device),
            };
            let bindings = [Binding::read(from), Binding::overwrite(to)];
            self.submit(|timeline, _| timeline.submit_command(label, &bindings, command))
        }
    }

    /// The owner of `record`, if this queue's device cannot do that end of the copy. It can reach a
    /// peer's memory only when `other_end` is its own device memory, because memory from the peer's
    /// pool needs the driver's call for a copy between two devices.
    pub(super) fn foreign_owner<'r>(
        &self,
        record: &'r Record,
        other_end: &Record,
    ) -> Option<&'r Device> {
        let is_here =
            |end: &Record| !is_host_addressable(end) && end.device() == Some(self.device());
        let is_ours = is_host_addressable(record)
            || is_here(record)
            || (is_here(other_end) && self.device().shares_driver_with_owner(record));
        record.device().filter(|_| !is_ours)
    }

    /// Has a queue of `device` do `work` in this queue's place, so that order and failures are as
    /// if this one had done it.
    #[track_caller]
    fn delegate(&self, device: &Device, work: impl FnOnce(&Queue) -> Result<()>) -> Result<()> {
        if self.is_rehearsal() {
            return Ok(());
        }
        if self.is_blocking() {
            self.timeline().check_can_wait(u64::MAX)?;
        }
        let profile = self.timeline().recorder.as_ref().and_then(Recorder::own).cloned();
        let mut options = crate::QueueOptions::new();
        options.profile = profile;
        let helper = device.queue_with(options)?;
        helper.timeline().make_helper();
        helper.wait_event(&self.record())?;
        work(&helper)?;
        self.wait_event(&helper.record())
    }
}

pub(super) fn is_host_addressable(record: &Record) -> bool {
    !record.address().host.is_null()
}
