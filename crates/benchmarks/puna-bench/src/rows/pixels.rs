//! The `pixels` example, against its own plain Rust with `rayon` over the events.

#![allow(dead_code, reason = "the example uses the rest")]

#[path = "../../../../puna/examples/pixels/detector.rs"]
mod detector;
#[path = "../../../../puna/examples/pixels/filter.rs"]
mod filter;
#[path = "../../../../puna/examples/pixels/plain.rs"]
mod plain;
#[path = "../../../../puna/examples/pixels/reconstruct.rs"]
mod reconstruct;
#[path = "../../../../puna/examples/pixels/simulate.rs"]
mod simulate;
#[path = "../../../../puna/examples/pixels/tracking.rs"]
mod tracking;
#[path = "../../../../puna/examples/pixels/vertex.rs"]
mod vertex;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::measure::{Bench, Measurement, device};

/// As the example has by default.
const COLLISIONS: usize = 54;
const IN_FLIGHT: usize = 8;

pub fn events(bench: &Bench) -> Result<Measurement> {
    let (device, calibrations) = (device("host")?, detector::calibrations());
    let simulate = |seed| simulate::Event::simulate(seed as u64, bench.size(COLLISIONS, 2));
    let different = (0..bench.size(16, 2)).map(simulate).collect::<puna::Result<Vec<_>>>()?;
    let all = different.iter().map(|event| &event.pixels).cycle().take(bench.size(128, 2));
    let all = Vec::from_iter(all);
    reconstruct::configure(&device, &calibrations)?;

    let (mut ours, mut by_rayon) = (Vec::new(), Vec::new());
    let mut puna = || {
        ours = reconstruct::process(&device, all.iter().copied(), IN_FLIGHT)?;
        Ok(())
    };
    let mut rayon = || {
        let each = |plain: &mut plain::Plain, event: &&_| plain.reconstruct(&calibrations, event);
        all.par_iter().map_init(Default::default, each).collect_into_vec(&mut by_rayon);
        Ok(())
    };
    let measurement = bench.race(&device, all.len(), &mut [&mut puna, &mut rayon])?;
    let agree = ours.iter().zip(&by_rayon).all(|(ours, plain)| ours.agrees_with(plain));
    ensure!(agree && ours.len() == all.len(), "an event differs from that of plain Rust");
    Ok(measurement)
}
