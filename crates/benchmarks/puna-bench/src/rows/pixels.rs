//! The `pixels` example, against its own plain Rust with `rayon` over the events.

#[allow(dead_code, reason = "the example uses the rest")]
#[path = "../../../../puna/examples/pixels"]
mod example {
    pub mod detector;
    pub mod filter;
    pub mod plain;
    pub mod reconstruct;
    pub mod simulate;
    pub mod tracking;
    pub mod vertex;
}

use anyhow::{Result, ensure};
use rayon::prelude::*;

use self::example::{detector, plain, reconstruct, simulate};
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
