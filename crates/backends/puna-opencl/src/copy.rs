//! Copies of boxes, as OpenCL's linear and rectangular commands.

use std::ptr::{null, null_mut};

use opencl3::memory::{CL_MEM_SIZE, get_mem_object_info};
use opencl3::types::CL_NON_BLOCKING;
use puna_core::Result;
use puna_core::hal::{Address, BoxCopy, Place};

use crate::context::{CommandQueue, buffer_of};
use crate::status::{call, call_entry};

/// # Safety
///
/// Both ends are as [`BoxCopy`] says, and are the copy's to use until it has ended.
pub(crate) unsafe fn enqueue(queue: &CommandQueue, copy: &BoxCopy) -> Result<()> {
    let BoxCopy { from, to, row_bytes, rows, planes } = copy;
    let (from, to) = (CopyEnd::new(from), CopyEnd::new(to));
    if *rows == 1 {
        return linear(queue, from.address, to.address, *row_bytes);
    }
    let region = [*row_bytes, *rows, *planes];
    if from.holds_whole_pitches(region)? && to.holds_whole_pitches(region)? {
        return rectangular(queue, from, to, region);
    }
    // A driver may count whole pitches when it checks bounds, so the last plane and then the last
    // row go apart: every pitch before them is within the buffer.
    if *planes > 1 {
        rectangular(queue, from, to, [*row_bytes, *rows, planes - 1])?;
    }
    let [from, to] = [from, to].map(|end| end.advanced((planes - 1) * end.plane_pitch));
    rectangular(queue, from, to, [*row_bytes, rows - 1, 1])?;
    let [from, to] = [from, to].map(|end| end.advanced((rows - 1) * end.row_pitch));
    linear(queue, from.address, to.address, *row_bytes)
}

#[derive(Clone, Copy)]
struct CopyEnd {
    address: Address,
    row_pitch: usize,
    plane_pitch: usize,
}

impl CopyEnd {
    fn new(place: &Place) -> Self {
        Self { address: place.address, row_pitch: place.row_pitch, plane_pitch: place.plane_pitch }
    }

    fn advanced(self, bytes: usize) -> Self {
        Self { address: self.address.advanced(bytes), ..self }
    }

    fn holds_whole_pitches(self, region: [usize; 3]) -> Result<bool> {
        if is_on_host(self.address) {
            return Ok(true);
        }
        let buffer = buffer_of(self.address);
        let size = call("clGetMemObjectInfo", || get_mem_object_info(buffer, CL_MEM_SIZE))?;
        Ok(self.plane_pitch_for(region) * region[2] <= size.to_size() - self.address.offset)
    }

    fn plane_pitch_for(self, [_, rows, planes]: [usize; 3]) -> usize {
        if planes == 1 { self.row_pitch * rows } else { self.plane_pitch }
    }

    /// The first byte as a column, row and plane. A host pointer has its offset applied already.
    fn origin(self, region: [usize; 3]) -> [usize; 3] {
        let offset = if is_on_host(self.address) { 0 } else { self.address.offset };
        // The specification wants plane zero for a region of two dimensions.
        let plane = if region[2] == 1 { 0 } else { offset / self.plane_pitch };
        let within = offset - plane * self.plane_pitch;
        [within % self.row_pitch, within / self.row_pitch, plane]
    }
}

fn is_on_host(address: Address) -> bool {
    !address.host.is_null()
}

fn linear(queue: &CommandQueue, from: Address, to: Address, bytes: usize) -> Result<()> {
    let (queue, source, target) = (queue.0.0, buffer_of(from), buffer_of(to));
    let (blocks, waits, event) = (CL_NON_BLOCKING, null(), null_mut());
    if is_on_host(from) {
        let host = from.host.cast();
        call_entry!(clEnqueueWriteBuffer(
            queue, target, blocks, to.offset, bytes, host, 0, waits, event
        ))
    } else if is_on_host(to) {
        let host = to.host.cast();
        call_entry!(clEnqueueReadBuffer(
            queue,
            source,
            blocks,
            from.offset,
            bytes,
            host,
            0,
            waits,
            event
        ))
    } else {
        call_entry!(clEnqueueCopyBuffer(
            queue,
            source,
            target,
            from.offset,
            to.offset,
            bytes,
            0,
            waits,
            event
        ))
    }
}

fn rectangular(queue: &CommandQueue, from: CopyEnd, to: CopyEnd, region: [usize; 3]) -> Result<()> {
    // Reads and writes both name the buffer first.
    let (first, second) = if is_on_host(from.address) { (to, from) } else { (from, to) };
    let origins = [first.origin(region), second.origin(region)];
    let (at, other_at, size) = (origins[0].as_ptr(), origins[1].as_ptr(), region.as_ptr());
    let (row, plane) = (first.row_pitch, first.plane_pitch_for(region));
    let (other_row, other_plane) = (second.row_pitch, second.plane_pitch_for(region));
    let (queue, buffer, host) = (queue.0.0, buffer_of(first.address), second.address.host.cast());
    let (blocks, waits, event) = (CL_NON_BLOCKING, null(), null_mut());
    if is_on_host(from.address) {
        call_entry!(clEnqueueWriteBufferRect(
            queue,
            buffer,
            blocks,
            at,
            other_at,
            size,
            row,
            plane,
            other_row,
            other_plane,
            host,
            0,
            waits,
            event
        ))
    } else if is_on_host(to.address) {
        call_entry!(clEnqueueReadBufferRect(
            queue,
            buffer,
            blocks,
            at,
            other_at,
            size,
            row,
            plane,
            other_row,
            other_plane,
            host,
            0,
            waits,
            event
        ))
    } else {
        let target = buffer_of(to.address);
        call_entry!(clEnqueueCopyBufferRect(
            queue,
            buffer,
            target,
            at,
            other_at,
            size,
            row,
            plane,
            other_row,
            other_plane,
            0,
            waits,
            event
        ))
    }
}
