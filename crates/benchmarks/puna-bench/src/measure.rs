//! Interleaved timing.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use puna::{Device, ErrorKind};

const ROUNDS: usize = 11;

/// Why this machine cannot run a row.
#[derive(Debug)]
pub struct Skip(pub String);

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Skip {}

/// One contender's turn, which returns when its work has ended.
pub type Turn<'a> = &'a mut dyn FnMut() -> Result<()>;

#[derive(Debug)]
pub struct Measurement {
    pub device: Device,
    /// `s` for the time of one operation, or `B`.
    pub unit: &'static str,
    pub puna: f64,
    pub baseline: f64,
    /// For times, the median over the rounds, which need not be the ratio of the medians.
    pub ratio: f64,
    /// The time of the same loop under `rayon`, over the baseline's.
    pub rayon_ratio: Option<f64>,
    /// puna's time over that of a copy of its input within the device.
    pub copy_ratio: Option<f64>,
}

impl Measurement {
    /// From the seconds that `operations` operations took in each round.
    pub fn of_times(device: &Device, operations: usize, puna: &[f64], baseline: &[f64]) -> Self {
        Self {
            device: device.clone(),
            unit: "s",
            puna: median(puna.iter().copied()) / operations as f64,
            baseline: median(baseline.iter().copied()) / operations as f64,
            ratio: median_ratio(puna, baseline),
            rayon_ratio: None,
            copy_ratio: None,
        }
    }

    /// The mean of several on one device, of which there is at least one.
    pub fn geometric_mean(each: &[&Self]) -> Self {
        let mean = |figure: fn(&Self) -> f64| {
            (each.iter().map(|one| figure(one).ln()).sum::<f64>() / each.len() as f64).exp()
        };
        Self {
            device: each[0].device.clone(),
            unit: each[0].unit,
            puna: mean(|one| one.puna),
            baseline: mean(|one| one.baseline),
            ratio: mean(|one| one.ratio),
            rayon_ratio: None,
            copy_ratio: None,
        }
    }
}

pub struct Bench {
    pub is_smoke: bool,
}

impl Bench {
    pub fn size(&self, full: usize, smoke: usize) -> usize {
        if self.is_smoke { smoke } else { full }
    }

    /// Times puna, the baseline and perhaps `rayon`, in that order of `turns`. Each turn does
    /// `operations` operations.
    pub fn race(
        &self,
        device: &Device,
        operations: usize,
        turns: &mut [Turn<'_>],
    ) -> Result<Measurement> {
        let times = self.time(turns)?;
        let rayon_ratio = times.get(2).map(|rayon| median_ratio(rayon, &times[1]));
        Ok(Measurement {
            rayon_ratio,
            ..Measurement::of_times(device, operations, &times[0], &times[1])
        })
    }

    /// The seconds that each turn took in each round. Who goes first rotates, and each timed turn
    /// follows an untimed one, so that all start with warm caches and their own threads awake.
    pub fn time(&self, turns: &mut [Turn<'_>]) -> Result<Vec<Vec<f64>>> {
        let mut times = vec![Vec::new(); turns.len()];
        for round in 0..self.size(ROUNDS, 1) {
            for contender in
                (0..turns.len()).map(|place| (place + round) % times.len()).collect::<Vec<_>>()
            {
                if !self.is_smoke {
                    wait_for_quiet();
                    turns[contender]()?;
                }
                let start = Instant::now();
                turns[contender]()?;
                times[contender].push(start.elapsed().as_secs_f64());
            }
        }
        Ok(times)
    }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn median_ratio(times: &[f64], baseline: &[f64]) -> f64 {
    median(times.iter().zip(baseline).map(|(own, base)| own / base))
}

/// Waits until the last contender's threads have stopped spinning, as they would slow the next.
fn wait_for_quiet() {
    const LOOK: Duration = Duration::from_millis(5);
    for _ in 0..100 {
        let before = cpu_time::ProcessTime::now();
        std::thread::sleep(LOOK);
        if before.elapsed() < LOOK / 10 {
            return;
        }
    }
}

/// The device of this name, or a skip.
pub fn device(name: &str) -> Result<Device> {
    puna::find_device(name).map_err(|error| match error.kind() {
        ErrorKind::NoDevice => Skip(error.message().to_owned()).into(),
        _ => error.into(),
    })
}

/// The device of this name if it has `f64`, or a skip.
pub fn device_with_f64(name: &str) -> Result<Device> {
    let device = device(name)?;
    if !device.properties().supports_f64 {
        return Err(Skip(format!("{device} has no f64")).into());
    }
    Ok(device)
}

/// Fails unless each value is within `tolerance` of the expected one, relative to at least 1.
pub fn verify<T: Copy + Into<f64>>(found: &[T], expected: &[T], tolerance: f64) -> Result<()> {
    anyhow::ensure!(
        found.len() == expected.len(),
        "{} results instead of {}",
        found.len(),
        expected.len()
    );
    for (index, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let (found, expected): (f64, f64) = (found.into(), expected.into());
        let is_close = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
        anyhow::ensure!(is_close, "result {index} is {found} instead of {expected}");
    }
    Ok(())
}
