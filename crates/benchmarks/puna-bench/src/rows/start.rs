//! The time from asking for a kernel's first launch to its end, in a new process each time.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use puna::prelude::*;

use super::kernels;
use crate::measure::{Bench, Measurement, device, median, verify};

/// What the new process does. It prints the seconds.
pub fn launch_once(device_name: &str) -> Result<()> {
    let queue = device(device_name)?.queue()?;
    let (ones, mut sums) = (queue.upload(&[1.0; 1024])?, queue.alloc(1024)?);
    queue.wait()?;
    let start = Instant::now();
    queue.launch(1024, kernels::add(&ones, &ones, &mut sums))?;
    queue.wait()?;
    println!("{}", start.elapsed().as_secs_f64());
    verify(&queue.download(&sums)?, &[2.0; 1024], 0.0)
}

fn in_new_process(device_name: &str, caches: &Path) -> Result<f64> {
    let output = Command::new(std::env::current_exe()?)
        .args(["--launch-once", device_name])
        .envs(
            ["PUNA_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"]
                .map(|name| (name, caches.join(name))),
        )
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

/// With the caches as an earlier run left them, against empty ones.
pub fn first_launch(bench: &Bench, device_name: &str) -> Result<Measurement> {
    let device = device(device_name)?;
    let pair = |_| {
        let caches = tempfile::tempdir()?;
        Ok((
            in_new_process(device_name, caches.path())?,
            in_new_process(device_name, caches.path())?,
        ))
    };
    let (cold, cached): (Vec<f64>, Vec<f64>) =
        (0..bench.size(5, 1)).map(pair).collect::<Result<_>>()?;
    let (puna, baseline) = (median(cached.into_iter()), median(cold.into_iter()));
    Ok(Measurement {
        device,
        unit: "s",
        puna,
        baseline,
        ratio: puna / baseline,
        rayon_ratio: None,
        copy_ratio: None,
    })
}
