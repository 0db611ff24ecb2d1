//! Copies and fills.

use std::ptr;

use super::memory::Access;
use super::rules::{Outcome, require};
use super::{Driver, Handle, MAX_PITCH, Vendor, find};

/// What the caller says that a pointer is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Claim {
    Inferred,
    Host,
    Device,
    OnDevice(usize),
}

/// One side of a copy.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    pub address: usize,
    pub claim: Claim,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Side {
    pub fn linear(address: usize, claim: Claim) -> Self {
        Self { address, claim, row_pitch: 0, slice_pitch: 0 }
    }

    fn rows(self, start: usize, [_, height, depth]: [usize; 3]) -> impl Iterator<Item = usize> {
        (0..depth).flat_map(move |z| {
            (0..height).map(move |y| start + z * self.slice_pitch + y * self.row_pitch)
        })
    }

    fn span(self, [width, height, depth]: [usize; 3]) -> usize {
        (depth - 1) * self.slice_pitch + (height - 1) * self.row_pitch + width
    }

    pub fn check_pitch(self, width: usize) -> Outcome<Self> {
        let pitch = self.row_pitch;
        require!(
            (width..=MAX_PITCH).contains(&pitch),
            BadArgument,
            "a pitch of {pitch} for rows of {width} bytes"
        );
        Ok(self)
    }

    /// What `hip_memory.cpp` in ROCm/clr gets wrong in a 2-D copy on `device`.
    fn check_for_rocm_2d(self, access: &Access, device: usize, are_linked: bool) -> Outcome {
        let is_inside_pinned = access.known && access.device.is_none() && access.offset > 0;
        require!(
            !(is_inside_pinned && matches!(self.claim, Claim::Inferred)),
            KnownDefect,
            "with `hipMemcpyDefault`, ROCm 5.6 to 6.0 add the offset of {:#x} twice",
            self.address
        );
        require!(
            are_linked || access.device.is_none_or(|owner| owner == device),
            KnownDefect,
            "ROCm stages only 1-D copies between devices that cannot be peers"
        );
        Ok(())
    }

    fn check_claim(self, access: &Access) -> Outcome {
        let true_claim = match self.claim {
            Claim::Inferred => true,
            Claim::Host => access.device.is_none(),
            Claim::Device => access.known,
            Claim::OnDevice(device) => access.device == Some(device),
        };
        require!(self.address != 0, BadArgument, "a null pointer");
        require!(true_claim, WrongDevice, "{:#x} is not {:?} memory", self.address, self.claim);
        Ok(())
    }
}

/// Whether two ascending sequences of rows share a byte.
fn overlap(a: impl Iterator<Item = usize>, b: impl Iterator<Item = usize>, width: usize) -> bool {
    let (mut a, mut b) = (a.peekable(), b.peekable());
    while let (Some(&x), Some(&y)) = (a.peek(), b.peek()) {
        if x.abs_diff(y) < width {
            return true;
        }
        if x < y {
            a.next()
        } else {
            b.next()
        };
    }
    false
}

impl Driver {
    /// Queues a copy of `extent`: bytes in a row, rows in a slice, and slices.
    ///
    /// # Safety
    /// A pointer that the driver does not know must stay valid until the copy has run.
    pub(crate) unsafe fn copy(
        &self,
        to: Side,
        from: Side,
        extent: [usize; 3],
        stream: Handle,
    ) -> Outcome {
        let (mut state, device) = self.begin(stream)?;
        if extent.contains(&0) {
            return Ok(());
        }
        let target = self.access(&mut state, stream, to.address, to.span(extent))?;
        let source = self.access(&mut state, stream, from.address, from.span(extent))?;
        to.check_claim(&target)?;
        from.check_claim(&source)?;
        // A pool's memory is mapped on its own device alone, unless the call names that context.
        for (side, access) in [(to, &target), (from, &source)] {
            let is_hidden =
                self.vendor == Vendor::Cuda && access.pooled && access.device != Some(device);
            require!(
                !is_hidden || matches!(side.claim, Claim::OnDevice(_)),
                WrongDevice,
                "{:#x} is in another device's pool",
                side.address
            );
        }
        if self.vendor == Vendor::Hip && to.row_pitch > 0 {
            let are_linked = state.peers.are_linked(self.vendor);
            for (side, access) in [(to, &target), (from, &source)] {
                side.check_for_rocm_2d(access, device, are_linked)?;
            }
        }
        let overlapping =
            overlap(to.rows(to.address, extent), from.rows(from.address, extent), extent[0]);
        require!(!overlapping, OverlappingCopy, "{:#x} and {:#x}", to.address, from.address);
        let pageable = !(target.known && source.known);
        find(&mut state.streams, stream, "stream")?.run(move || {
            let (target, source) = (&target, &source);
            for (to, from) in to.rows(target.host, extent).zip(from.rows(source.host, extent)) {
                // SAFETY: the rows are disjoint, and in storage that is held or that the caller vouches for.
                unsafe { ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, extent[0]) };
            }
            Ok(())
        });
        drop(state);
        // HIP's header says that such a copy is synchronous. CUDA's promises neither way.
        if pageable && self.vendor == Vendor::Hip {
            self.synchronise_stream(stream)?;
        }
        Ok(())
    }

    pub(crate) fn fill<T: Copy + Send + 'static>(
        &self,
        address: usize,
        value: T,
        count: usize,
        stream: Handle,
    ) -> Outcome {
        let (mut state, device) = self.begin(stream)?;
        let size = size_of::<T>();
        require!(
            address.is_multiple_of(size),
            BadArgument,
            "{address:#x} is not aligned to {size} bytes"
        );
        let target = self.access(&mut state, stream, address, count.saturating_mul(size))?;
        require!(target.known, BadArgument, "{address:#x} is not memory that the device can reach");
        require!(
            target.device.is_none_or(|owner| owner == device),
            WrongDevice,
            "{address:#x} is on another device"
        );
        find(&mut state.streams, stream, "stream")?.run(move || {
            let target = &target;
            // SAFETY: the range is aligned, and inside storage that `target` holds.
            unsafe { std::slice::from_raw_parts_mut(target.host as *mut T, count) }.fill(value);
            Ok(())
        });
        Ok(())
    }
}
