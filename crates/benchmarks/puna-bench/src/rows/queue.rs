//! What a launch costs on the CPU device, against an empty OpenMP region.

use anyhow::{Result, ensure};
use puna::prelude::*;

use super::kernels::{count_up, meet};
use crate::baseline::openmp;
use crate::measure::{Bench, Measurement, device};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    InEachLaunch,
    AfterEachLaunch,
    AtTheEnd,
}

pub fn launches(bench: &Bench, waiting: Waiting) -> Result<Measurement> {
    let queue = device("host")?
        .queue_with(QueueOptions::new().blocking(waiting == Waiting::InEachLaunch))?;
    let (mut counter, mut launched) = (queue.upload(&[0u32])?, 0);
    let measurement = race(bench, &queue, bench.size(100_000, 100), || {
        launched += 1;
        queue.launch(1, count_up(&mut counter))?;
        if waiting == Waiting::AfterEachLaunch { queue.wait() } else { Ok(()) }
    })?;
    ensure!(queue.download(&counter)? == [launched], "a launch was lost");
    Ok(measurement)
}

/// A fork and a join: a launch with an item for each thread, and a wait.
pub fn wake(bench: &Bench) -> Result<Measurement> {
    let queue = device("host")?.queue()?;
    let threads = queue.device().properties().multiprocessors;
    let (mut arrivals, mut everyone) = (queue.upload(&[0u32])?, 0);
    let measurement = race(bench, &queue, bench.size(5000, 3), || {
        everyone += threads as u32;
        queue.launch(threads, meet(everyone, &mut arrivals))?;
        queue.wait()
    })?;
    ensure!(queue.download(&arrivals)? == [everyone], "an item was lost");
    Ok(measurement)
}

/// Times `count` calls of `launch`, and a wait at the end, against as many regions.
fn race(
    bench: &Bench,
    queue: &Queue,
    count: usize,
    mut launch: impl FnMut() -> puna::Result<()>,
) -> Result<Measurement> {
    // SAFETY: this is its type in `exact.c`.
    let empty_regions = unsafe { openmp::function::<extern "C" fn(usize)>("empty_regions")? };
    bench.race(
        queue.device(),
        count,
        &mut [
            &mut || {
                (0..count).try_for_each(|_| launch())?;
                Ok(queue.wait()?)
            },
            &mut || {
                empty_regions(count);
                Ok(())
            },
        ],
    )
}
