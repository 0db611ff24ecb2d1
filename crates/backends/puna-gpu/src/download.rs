//! Large copies to pageable memory.
//!
//! A card writes only to pinned memory. So such a copy goes in pieces through two pinned buffers, and the host empties
//! one while the card fills the other. It is still one operation of the stream, and blocks as the driver's own would.

use puna_core::hal::{Address, BoxCopy, Fence, Place};
use puna_core::internal::Mutex;
use puna_core::{MemoryLocation, Result};

use crate::device::Gpu;
use crate::stream::GpuStream;

/// Long enough to hide the cost of its calls, and short enough that the first piece is no great delay.
const PIECE_BYTES: usize = 2 << 20;
/// Freeing pinned memory waits for the whole device, so the buffers are kept. More downloads than this at once would
/// only share the bus.
const MOST_PAIRS: usize = 4;

#[derive(Default)]
pub(crate) struct SpareStaging(Mutex<Pairs>);

#[derive(Default)]
struct Pairs {
    idle: Vec<Address>,
    in_all: usize,
}

/// Two buffers of a piece each, one after the other. No stream uses them any more when this is dropped.
pub(crate) struct Staging {
    start: Address,
    spare: &'static SpareStaging,
}

impl Staging {
    /// `None` if the copy would not gain, or there is no pinned memory for it. It is then left to the driver.
    pub(crate) fn for_copy(gpu: &'static Gpu, copy: &BoxCopy) -> Option<Self> {
        if copy.to.location != MemoryLocation::Heap || copy.row_bytes * copy.rows <= PIECE_BYTES {
            return None;
        }
        let spare = &gpu.spare_staging;
        let mut pairs = spare.0.lock();
        if pairs.idle.is_empty() && pairs.in_all < MOST_PAIRS {
            pairs.in_all += 1;
            // Pinning is slow.
            drop(pairs);
            let made = gpu.allocate(MemoryLocation::Mapped, 2 * PIECE_BYTES);
            let start = made.inspect_err(|_| spare.0.lock().in_all -= 1).ok()?;
            return Some(Self { start, spare });
        }
        pairs.idle.pop().map(|start| Self { start, spare })
    }

    /// After an error, the stream may still be writing the buffers.
    ///
    /// # Safety
    ///
    /// As for `Stream::copy`, with the device current.
    pub(crate) unsafe fn download(&self, stream: &GpuStream, copy: &BoxCopy) -> Result<()> {
        let mut under_way = None;
        for (number, piece) in pieces(copy).enumerate() {
            let pinned = Place {
                address: self.start.advanced(number % 2 * PIECE_BYTES),
                location: MemoryLocation::Mapped,
                device: copy.from.device.clone(),
                row_pitch: piece.row_bytes,
                plane_pitch: piece.row_bytes * piece.rows,
            };
            // SAFETY: the piece is part of the caller's box and fits the buffer, which the last turn emptied.
            unsafe { stream.copy_directly(&BoxCopy { to: pinned.clone(), ..piece.clone() }) }?;
            let next = (stream.fence(false)?, BoxCopy { from: pinned, ..piece });
            if let Some((fence, previous)) = under_way.replace(next) {
                // SAFETY: the destination is the caller's.
                unsafe { unpack(&fence, &previous) }?;
            }
        }
        // SAFETY: as above.
        under_way.map_or(Ok(()), |(fence, last)| unsafe { unpack(&fence, &last) })
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.spare.0.lock().idle.push(self.start);
    }
}

/// Whole rows of one plane if they fit a piece, and otherwise runs of one row.
fn pieces(copy: &BoxCopy) -> impl Iterator<Item = BoxCopy> {
    let width = copy.row_bytes.min(PIECE_BYTES);
    let height = PIECE_BYTES / width;
    let rows = (0..copy.planes)
        .flat_map(move |plane| (0..copy.rows).step_by(height).map(move |row| (plane, row)));
    rows.flat_map(move |(plane, row)| {
        (0..copy.row_bytes).step_by(width).map(move |column| BoxCopy {
            from: copy.from.advanced([plane, row, column]),
            to: copy.to.advanced([plane, row, column]),
            row_bytes: width.min(copy.row_bytes - column),
            rows: height.min(copy.rows - row),
            planes: 1,
        })
    })
}

/// Waits for a piece to reach its buffer, and copies it on.
///
/// # Safety
///
/// Both ends are host memory, which nothing else uses once the fence has passed. The source has no gaps.
unsafe fn unpack(fence: &impl Fence, piece: &BoxCopy) -> Result<()> {
    fence.wait()?;
    let BoxCopy { from, to, row_bytes, rows, .. } = piece;
    let (bytes, runs) =
        if to.row_pitch == *row_bytes { (row_bytes * rows, 1) } else { (*row_bytes, *rows) };
    for run in 0..runs {
        // SAFETY: the run lies within both ends.
        unsafe {
            let source = from.address.host.add(run * bytes);
            source.copy_to_nonoverlapping(to.address.host.add(run * to.row_pitch), bytes);
        }
    }
    Ok(())
}
