//! Copies and fills as calls on a driver's stream.

use super::plan::{Dimension, FillPattern, Plan, step_count, step_offsets};
use crate::hal::{Address, BoxCopy, Driver, Place, Stream, driver_call};
use crate::schedule::{Command, OperationLabel};
use crate::{Device, MemoryLocation, Pod, Result, View};

/// One end of a transfer, as the queue's driver sees it.
#[derive(Clone)]
pub(crate) struct TransferEnd {
    address: Address,
    location: MemoryLocation,
    device: Option<Device>,
}

impl TransferEnd {
    /// `view` is host-addressable, or device memory of `device` or a peer.
    pub(crate) fn new<T: Pod, const D: usize>(view: View<'_, T, D>, device: &Device) -> Self {
        let address = view.address();
        if device.shares_driver_with_owner(view.record()) {
            Self { address, location: view.location(), device: view.device().cloned() }
        } else {
            Self {
                address: Address::on_host(address.host),
                location: MemoryLocation::Heap,
                device: None,
            }
        }
    }

    fn advanced(&self, bytes: usize) -> Self {
        Self { address: self.address.advanced(bytes), ..self.clone() }
    }

    fn place(&self, offset: usize, row_pitch: usize, plane_pitch: usize) -> Place {
        let Self { address, location, device } = self.advanced(offset);
        Place { address, location, device, row_pitch, plane_pitch }
    }
}

pub(crate) struct CopyCommand {
    pub(crate) plan: Plan,
    pub(crate) from: TransferEnd,
    pub(crate) to: TransferEnd,
}

impl Command for CopyCommand {
    unsafe fn issue(&mut self, stream: &mut dyn Stream, _ticket: u32) -> Result<()> {
        // SAFETY: the caller tracks both boxes, and the queue has checked that they are apart.
        unsafe { copy(stream, &self.plan, &self.from, &self.to) }
    }

    fn may_block(&self) -> bool {
        [&self.from, &self.to].iter().any(|end| end.location == MemoryLocation::Heap)
    }

    fn profile_name(&self, label: OperationLabel) -> Option<&'static str> {
        Some(match [&self.from, &self.to].map(|end| end.location == MemoryLocation::Device) {
            [false, true] => "copy to device",
            [true, false] => "copy to host",
            _ => label.name,
        })
    }
}

/// Issues a copy as boxes of up to three dimensions.
///
/// # Safety
///
/// Both ends are this operation's to use, and are as [`BoxCopy`] requires.
unsafe fn copy(
    stream: &mut dyn Stream,
    plan: &Plan,
    from: &TransferEnd,
    to: &TransferEnd,
) -> Result<()> {
    let row_bytes = plan.row_bytes;
    let (inner, outer) = plan.dimensions.split_at(plan.dimensions.len().min(2));
    let rows = (inner.first().copied()).unwrap_or(Dimension {
        count: 1,
        from_pitch: row_bytes,
        to_pitch: row_bytes,
    });
    let planes = inner.get(1).copied().unwrap_or(Dimension {
        count: 1,
        from_pitch: rows.from_pitch * rows.count,
        to_pitch: rows.to_pitch * rows.count,
    });
    for step in 0..step_count(outer) {
        let (from_offset, to_offset) = step_offsets(outer, step);
        let part = BoxCopy {
            from: from.place(from_offset, rows.from_pitch, planes.from_pitch),
            to: to.place(to_offset, rows.to_pitch, planes.to_pitch),
            row_bytes,
            rows: rows.count,
            planes: planes.count,
        };
        // SAFETY: the part lies within both ends.
        unsafe { stream.copy(&part)? };
    }
    Ok(())
}

/// Drivers fill only contiguous memory, with short patterns. For anything else this writes one
/// element, and then copies what is filled so far to double it, until the box is covered. That needs no
/// compiler, and a logarithmic number of calls.
pub(crate) struct FillCommand {
    pub(crate) plan: Plan,
    pub(crate) to: TransferEnd,
    pub(crate) pattern: FillPattern,
    pub(crate) longest_word: usize,
}

impl FillCommand {
    /// A shorter row takes only a few calls anyway, and is not worth compiling a kernel for.
    const LEAST_REPEATS_FOR_KERNEL: usize = 16;

    /// The longest pattern to give `driver` for this fill.
    pub(crate) fn longest_word(driver: &dyn Driver, plan: &Plan, pattern: &FillPattern) -> usize {
        let (always, bytes, _call) =
            (driver.longest_fill_pattern(), pattern.0.len(), driver_call());
        let wants_kernel = bytes > always
            && bytes.is_power_of_two()
            && plan.row_bytes / bytes >= Self::LEAST_REPEATS_FOR_KERNEL;
        if wants_kernel && driver.prepare_fill(bytes) { bytes } else { always }
    }
}

impl Command for FillCommand {
    unsafe fn issue(&mut self, stream: &mut dyn Stream, _ticket: u32) -> Result<()> {
        let (pattern, start, row_bytes) = (&*self.pattern.0, self.to.address, self.plan.row_bytes);
        let position = start.position(self.to.device.as_ref());
        let word = 1 << (pattern.len() | position | self.longest_word).trailing_zeros();
        if word == pattern.len() {
            // SAFETY: this is the first row of the box, which the caller tracks.
            unsafe { stream.fill(start, pattern, row_bytes / word)? };
        } else {
            for (index, part) in pattern.chunks(word).enumerate() {
                // SAFETY: this is within the first element of the box.
                unsafe { stream.fill(start.advanced(index * word), part, 1)? };
            }
            for (done, more) in doublings(pattern.len(), row_bytes) {
                // SAFETY: these are two separate runs of the first row.
                unsafe {
                    copy(stream, &Plan::contiguous(more), &self.to, &self.to.advanced(done))?
                };
            }
        }
        for (level, dimension) in self.plan.dimensions.iter().enumerate() {
            for (done, count) in doublings(1, dimension.count) {
                let mut part = self.plan.clone();
                part.dimensions.truncate(level);
                part.dimensions.extend((count > 1).then_some(Dimension { count, ..*dimension }));
                let further_on = self.to.advanced(done * dimension.to_pitch);
                // SAFETY: these are two separate slabs of the box, with the same pitches.
                unsafe { copy(stream, &part, &self.to, &further_on)? };
            }
        }
        Ok(())
    }
}

/// The steps from `done` to `total`: how much is there, and how much of it to append.
fn doublings(done: usize, total: usize) -> impl Iterator<Item = (usize, usize)> {
    std::iter::successors(Some(done), |done| done.checked_mul(2))
        .take_while(move |&done| done < total)
        .map(move |done| (done, done.min(total - done)))
}
