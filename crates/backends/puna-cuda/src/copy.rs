//! Copies. Between two devices they name both contexts, without which memory from a pool is out of
//! the other device's reach.

use std::ptr;

use puna_core::hal::{BoxCopy, Place};
use puna_core::{MemoryLocation, Result};
use puna_gpu::{Entry, EntryLoader, Handle, bind};

use crate::sys::{self, CUmemorytype};

pub(crate) struct Copies {
    row: Entry<(Handle, Handle, usize, Handle)>,
    peer_row: Entry<(Handle, Handle, Handle, Handle, usize, Handle)>,
    /// `CUDA_MEMCPY3D` is this structure with the contexts reserved and null.
    solid: Entry<(*const sys::CUDA_MEMCPY3D_PEER, Handle)>,
    peer_solid: Entry<(*const sys::CUDA_MEMCPY3D_PEER, Handle)>,
}

#[cfg(feature = "bindings")]
const _: () = {
    use std::mem::offset_of;
    use sys::{CUDA_MEMCPY3D as Plain, CUDA_MEMCPY3D_PEER as Peer};
    assert!(size_of::<Plain>() == size_of::<Peer>());
    assert!(offset_of!(Plain, reserved0) == offset_of!(Peer, srcContext));
    assert!(offset_of!(Plain, reserved1) == offset_of!(Peer, dstContext));
};

fn memory_type(end: &Place) -> CUmemorytype {
    match end.location {
        MemoryLocation::Device => CUmemorytype::CU_MEMORYTYPE_DEVICE,
        MemoryLocation::Unified => CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        _ => CUmemorytype::CU_MEMORYTYPE_HOST,
    }
}

impl Copies {
    pub(crate) fn new(driver: EntryLoader) -> Result<Self> {
        // SAFETY: each field's arguments are those that `cuda.h` gives the function, in the order named.
        unsafe {
            Ok(Self {
                row: bind!(driver, sys::cuMemcpyAsync(to, from, bytes, stream)),
                peer_row: bind!(
                    driver,
                    sys::cuMemcpyPeerAsync(to, to_context, from, from_context, bytes, stream)
                ),
                solid: bind!(driver, sys::cuMemcpy3DAsync_v2(copy, stream)),
                peer_solid: bind!(driver, sys::cuMemcpy3DPeerAsync(copy, stream)),
            })
        }
    }

    /// # Safety
    ///
    /// As for `Vendor::copy_row`. `contexts` are the destination's and the source's, if they differ.
    pub(crate) unsafe fn row(
        &self,
        copy: &BoxCopy,
        contexts: Option<[Handle; 2]>,
        stream: Handle,
    ) -> Result<()> {
        let (to, from) = (puna_gpu::pointer(&copy.to), puna_gpu::pointer(&copy.from));
        // SAFETY: the caller vouches for the memory, and unified addressing tells the driver its kind.
        unsafe {
            match contexts {
                Some([target, source]) => {
                    self.peer_row.call(to, target, from, source, copy.row_bytes, stream)
                }
                None => self.row.call(to, from, copy.row_bytes, stream),
            }
        }
    }

    /// Serves two dimensions too: the 2-D call may refuse pitches that the driver did not choose.
    ///
    /// # Safety
    ///
    /// As for `row`, and `Vendor::copy_box`.
    pub(crate) unsafe fn solid(
        &self,
        copy: &BoxCopy,
        contexts: Option<[Handle; 2]>,
        stream: Handle,
    ) -> Result<()> {
        let BoxCopy { from, to, .. } = copy;
        let [target, source] = contexts.unwrap_or_default();
        let height = |end: &Place| {
            if copy.planes == 1 { copy.rows } else { end.plane_pitch / end.row_pitch }
        };
        // Of the host and the device pointer, the driver reads the one that the memory type names.
        let description = sys::CUDA_MEMCPY3D_PEER {
            srcXInBytes: 0,
            srcY: 0,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: memory_type(from),
            srcHost: from.address.host.cast(),
            srcDevice: puna_gpu::pointer(from) as _,
            srcArray: ptr::null_mut(),
            srcContext: source as _,
            srcPitch: from.row_pitch,
            srcHeight: height(from),
            dstXInBytes: 0,
            dstY: 0,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: memory_type(to),
            dstHost: to.address.host.cast(),
            dstDevice: puna_gpu::pointer(to) as _,
            dstArray: ptr::null_mut(),
            dstContext: target as _,
            dstPitch: to.row_pitch,
            dstHeight: height(to),
            WidthInBytes: copy.row_bytes,
            Height: copy.rows,
            Depth: copy.planes,
        };
        let entry = if contexts.is_some() { &self.peer_solid } else { &self.solid };
        // SAFETY: the caller vouches for the memory and the pitches.
        unsafe { entry.call(&description, stream) }
    }
}
