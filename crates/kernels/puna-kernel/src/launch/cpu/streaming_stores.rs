//! Streaming stores, for large outputs that a kernel only writes.
//!
//! An ordinary store first reads its cache line from memory. Here the kernel writes a short run into the
//! fastest cache instead, and the run is then sent to memory whole.

use super::{LENT_OUTPUTS, LentOutputs, StreamedOutput};
use crate::cache::{LAST_LEVEL_BYTES, LINE};
use crate::ir::PortKind;
use crate::launch::program::Program;

/// Short enough that the loads of one run overlap the stores of the last. Twice this nearly
/// halved the speed of a plain copy.
const RUN_BYTES: usize = 512;
/// A kernel with windows has more to set up for each run.
const WINDOW_RUN_BYTES: usize = 2048;
/// The ends of a shorter row lie in cache lines that it shares, which costs more than streaming the rest saves.
const LEAST_ROW_BYTES: usize = 4 << 10;
/// No cache is smaller, so a short launch need not ask.
const LEAST_CACHE_BYTES: usize = 1 << 20;
const MOST_STAGED_BYTES: usize = 16 << 10;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; LINE]);

pub(super) struct StoreStaging {
    /// Empty for an output that is written in place.
    buffers: [Vec<CacheLine>; LENT_OUTPUTS],
    items_per_run: usize,
    is_frame: bool,
}

impl StoreStaging {
    /// A launch that fits the cache uses ordinary stores. Its output may be there already, or be wanted there by the
    /// next launch.
    #[inline]
    pub fn for_launch(program: &Program, extents: &[usize]) -> Option<Self> {
        let items: usize = extents.iter().product();
        let bytes = items.saturating_mul(program.summary.bytes_per_item);
        let is_large =
            cfg!(target_arch = "x86_64") && bytes > LEAST_CACHE_BYTES && bytes > *LAST_LEVEL_BYTES;
        if is_large { Self::new(program, *extents.last()?) } else { None }
    }

    fn new(Program { kernel, summary, .. }: &Program, columns: usize) -> Option<Self> {
        let mut sizes = [0; LENT_OUTPUTS];
        let outputs = kernel
            .ports
            .iter()
            .zip(&summary.overwritten)
            .filter(|(port, _)| port.kind == PortKind::Out);
        for (size, (port, &is_overwritten)) in sizes.iter_mut().zip(outputs) {
            // No element of up to this size is aligned to more than a line.
            if is_overwritten && port.element.size() <= LINE {
                *size = port.element.size();
            }
        }
        let largest = sizes.into_iter().max()?;
        if largest * columns < LEAST_ROW_BYTES {
            return None;
        }
        let items_per_run = match kernel.frame {
            Some(_) => kernel.frame_items(),
            None if summary.has_windows => (WINDOW_RUN_BYTES / largest).next_multiple_of(LINE),
            None => (RUN_BYTES / largest).next_multiple_of(LINE),
        };
        (largest * items_per_run <= MOST_STAGED_BYTES).then(|| Self {
            buffers: sizes
                .map(|size| vec![CacheLine([0; LINE]); (size * items_per_run).div_ceil(LINE)]),
            items_per_run,
            is_frame: kernel.frame.is_some(),
        })
    }

    /// Runs a piece of `length` items. `run` gets the items to skip, the number to run, and where to write.
    ///
    /// # Safety
    ///
    /// `outputs` are those of the program's first `Out`s, each with `length` elements that nothing else reaches.
    #[inline]
    pub unsafe fn run(
        &mut self,
        outputs: &LentOutputs,
        length: usize,
        run: &mut impl FnMut(usize, usize, &LentOutputs),
    ) {
        let (mut done, mut count) = (0, self.first_run(outputs).min(length));
        while done < length {
            let in_place = outputs.map(|output| StreamedOutput {
                start: output.start.wrapping_add(done * output.element),
                ..output
            });
            let mut staged = in_place;
            for (output, buffer) in
                staged.iter_mut().zip(&mut self.buffers).filter(|(_, buffer)| !buffer.is_empty())
            {
                output.start = buffer.as_mut_ptr().cast();
            }
            run(done, count, &staged);
            for (from, to) in
                staged.iter().zip(in_place).filter(|(from, to)| from.start != to.start)
            {
                // SAFETY: a buffer holds a run's elements, and the run lies within the output.
                unsafe { send(from.start, to.start, count * to.element) };
            }
            done += count;
            count = self.items_per_run.min(length - done);
        }
    }

    /// The items of the first run: just enough that later runs start at cache lines, if any number does that.
    #[inline]
    fn first_run(&self, outputs: &LentOutputs) -> usize {
        let first = outputs.iter().zip(&self.buffers).find(|(_, buffer)| !buffer.is_empty());
        let to_line = |(output, _): (&StreamedOutput, _)| {
            (0..LINE)
                .find(|items| (output.start.addr() + items * output.element).is_multiple_of(LINE))
        };
        first
            .and_then(to_line)
            .filter(|&items| items > 0 && !self.is_frame)
            .unwrap_or(self.items_per_run)
    }
}

/// Streaming stores are unordered, even for the release that publishes the launch, until a fence.
impl Drop for StoreStaging {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 CPU has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

/// # Safety
///
/// As for `copy_nonoverlapping`. Nothing touches the destination before this thread's next `sfence`.
#[inline]
unsafe fn send(from: *const u8, to: *mut u8, bytes: usize) {
    let head = to.align_offset(LINE).min(bytes);
    let tail = head + (bytes - head) / LINE * LINE;
    // SAFETY: the three parts divide the bytes, and the middle one is aligned.
    unsafe {
        if head > 0 {
            to.copy_from_nonoverlapping(from, head);
        }
        for line in (head..tail).step_by(LINE) {
            send_line(from.add(line), to.add(line));
        }
        if tail < bytes {
            to.add(tail).copy_from_nonoverlapping(from.add(tail), bytes - tail);
        }
    }
}

/// # Safety
///
/// As for [`send`], and `to` starts a line.
#[inline(always)]
unsafe fn send_line(from: *const u8, to: *mut u8) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..LINE).step_by(16) {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
        // SAFETY: the caller's promise, and every x86-64 CPU has SSE2.
        unsafe {
            _mm_stream_si128(to.add(offset).cast(), _mm_loadu_si128(from.add(offset).cast()))
        };
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the caller's promise.
    unsafe {
        to.copy_from_nonoverlapping(from, LINE);
    }
}

#[cfg(test)]
mod tests {
    use crate::{Frame1, In, Item, Out, QueueKernelExt, kernel};

    /// Few items of this make a launch large.
    type Ballast = [u32; 256];
    const GUARD: u32 = 7;

    #[kernel(crate = crate)]
    fn number(
        i: Item<2>,
        _ballast: In<Ballast, 2>,
        mut streamed: Out<[u32; 3], 2>,
        mut in_place: Out<u32, 2>,
    ) {
        streamed[i] = [i.linear() as u32; 3];
        in_place[i] += 1;
    }

    #[kernel(crate = crate)]
    fn number_frames(mut frame: Frame1<100>, _ballast: In<Ballast>, mut streamed: Out<u32>) {
        frame.for_each(|i| streamed[i] = i.index() as u32);
    }

    #[test]
    fn streamed_outputs_arrive_whole_at_any_alignment() -> puna_core::Result<()> {
        let queue = puna_host::device()?.queue()?;
        let (rows, columns) = (64, 64 + *super::LAST_LEVEL_BYTES / size_of::<Ballast>() / 64);
        let items = rows * columns;
        let ballast = queue.alloc([rows, columns])?;
        let (mut padded, mut in_place) =
            (queue.alloc([rows, columns + 3])?, queue.alloc([rows, columns])?);
        queue.fill(&mut padded, [GUARD; 3])?;
        queue.fill(&mut in_place, GUARD)?;
        queue.launch(
            [rows, columns],
            number(&ballast, padded.slice_mut([0..rows, 1..columns + 1])?, &mut in_place),
        )?;
        let row = |row: usize| {
            [GUARD]
                .into_iter()
                .chain((row * columns) as u32..((row + 1) * columns) as u32)
                .chain([GUARD; 2])
        };
        assert!(
            queue
                .download(&padded)?
                .into_iter()
                .eq((0..rows).flat_map(row).map(|number| [number; 3]))
        );
        assert_eq!(queue.download(&in_place)?, vec![GUARD + 1; items]);

        let mut padded = queue.upload(&vec![GUARD; items + 2])?;
        queue.launch(
            items,
            number_frames(ballast.view().reshape(items)?, padded.slice_mut(1..=items)?),
        )?;
        assert!(
            queue
                .download(&padded)?
                .into_iter()
                .eq([GUARD].into_iter().chain(0..items as u32).chain([GUARD]))
        );
        Ok(())
    }
}
