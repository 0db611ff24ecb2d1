//! A download to a new vector, against direct driver calls that overlap the bus with the host's own copy.

use std::sync::mpsc;

use anyhow::{Result, ensure};
use puna::cuda::check;

use crate::baseline::cuda::RawCuda;
use crate::measure::{Bench, Measurement, device};

pub fn on_cuda(bench: &Bench) -> Result<Measurement> {
    let (queue, bytes, piece) = (device("cuda")?.queue()?, bench.size(256 << 20, 5 << 20), 4 << 20);
    let mut data = Vec::from_iter(0..251_u8).repeat(bytes / 251 + 1);
    data.truncate(bytes);
    let (source, (sender, receiver)) = (queue.upload(&data)?, mpsc::channel());
    // SAFETY: the code only looks at the address, which the baseline reads while nothing writes there.
    unsafe {
        queue.enqueue_native(&source, move |_, source| {
            _ = sender.send(source.as_ptr().addr() as u64);
            Ok(())
        })?;
    }
    queue.wait()?;
    let (start, mut pinned) = (receiver.recv()?, queue.device().alloc_mapped::<u8, 1>(2 * piece)?);
    let (halves, raw) = (pinned.write()?.as_mut_ptr(), RawCuda::new(queue.device())?);
    // The half of the pinned memory for the piece at an offset, and its length.
    let place =
        |offset: usize| (halves.wrapping_add(offset % (2 * piece)), piece.min(bytes - offset));
    let fetch = |offset: usize| {
        let (half, len) = place(offset);
        // SAFETY: the piece lies within the source, and fits a half that the host has emptied.
        check(unsafe { (raw.calls.download)(half.cast(), start + offset as u64, len, raw.stream) })
    };
    // Each turn frees the vector of the one before.
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    let measurement = bench.race(
        queue.device(),
        1,
        &mut [
            &mut || {
                ours = queue.download(&source)?;
                Ok(())
            },
            &mut || {
                theirs = Vec::with_capacity(bytes);
                fetch(0)?;
                for offset in (0..bytes).step_by(piece) {
                    raw.wait()?;
                    if offset + piece < bytes {
                        fetch(offset + piece)?;
                    }
                    let (half, len) = place(offset);
                    // SAFETY: the piece has arrived, and the next goes to the other half.
                    theirs.extend_from_slice(unsafe { std::slice::from_raw_parts(half, len) });
                }
                Ok(())
            },
        ],
    )?;
    ensure!(ours == data && theirs == data, "a download differs");
    Ok(measurement)
}
