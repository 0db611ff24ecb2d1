//! What a launch costs on the CPU device, against an empty OpenMP region.

use anyhow::{Result, ensure};
use puna::prelude::*;

use super::kernels::count_up;
use crate::baseline::openmp;
use crate::measure::{Bench, Measurement, device};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    InEachLaunch,
    AfterEachLaunch,
    AtTheEnd,
}

pub fn launches(bench: &Bench, waiting: Waiting) -> Result<Measurement> {
    // SAFETY: this is its type in `exact.c`.
    let empty_regions = unsafe { openmp::function::<extern "C" fn(usize)>("empty_regions")? };
    let queue = device("host")?
        .queue_with(QueueOptions::new().blocking(waiting == Waiting::InEachLaunch))?;
    let (count, mut counter, mut launched) = (bench.size(100_000, 100), queue.upload(&[0u32])?, 0);
    let measurement = bench.race(
        queue.device(),
        count,
        &mut [
            &mut || {
                for _ in 0..count {
                    queue.launch(1, count_up(&mut counter))?;
                    if waiting == Waiting::AfterEachLaunch {
                        queue.wait()?;
                    }
                }
                launched += count as u32;
                Ok(queue.wait()?)
            },
            &mut || {
                empty_regions(count);
                Ok(())
            },
        ],
    )?;
    ensure!(queue.download(&counter)? == [launched], "a launch was lost");
    Ok(measurement)
}
