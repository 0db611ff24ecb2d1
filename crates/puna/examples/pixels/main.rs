//! A collider's trigger: finds where the collisions of each event were, from about 50,000 pixels that fired.
//!
//! ```sh
//! cargo run --release --example pixels -- [--events N] [--collisions N] [--in-flight N]
//! ```
//!
//! Start reading at `reconstruct.rs`, which has all the kernels. Each event has one upload and one download, with no
//! wait between them, and must give what `plain.rs` finds.

#![forbid(unsafe_code)]

mod detector;
mod filter;
mod plain;
mod reconstruct;
mod simulate;
mod tracking;
mod vertex;

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use puna::prelude::*;
use puna::{MemoryLocation, Si};

use plain::Plain;
use simulate::{Event, PARTICLES_IN_COLLISION};

/// Simulating an event takes longer than reconstructing it, so a run goes round this many.
const DIFFERENT_EVENTS: u32 = 16;

/// Reconstructs the events of a pixel detector. PUNA_DEVICE chooses the device.
#[derive(Parser)]
struct Options {
    /// How many events to reconstruct.
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    events: u32,
    /// How many collisions each has.
    #[arg(long, default_value_t = 54, value_parser = clap::value_parser!(u16).range(..=64))]
    collisions: u16,
    /// How many to work on at once.
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=256))]
    in_flight: u16,
}

/// What was found in one event, as fractions of what was simulated.
struct Efficiency {
    tracks: f32,
    collisions: f32,
}

fn main() -> Result<()> {
    run(&Options::parse(), &puna::default_device()?).map(drop)
}

fn run(options: &Options, device: &Device) -> Result<Efficiency> {
    println!("device: {device}");
    let simulate = |seed: u32| Event::simulate(seed.into(), options.collisions.into());
    let seeds = 0..options.events.min(DIFFERENT_EVENTS);
    let events = seeds.map(simulate).collect::<puna::Result<Vec<_>>>()?;
    let pixels = events.iter().map(|event| &event.pixels);

    let calibrations = detector::calibrations();
    reconstruct::configure(device, &calibrations)?;
    // First launches compile their kernels, which should not be timed.
    reconstruct::process(device, pixels.clone().take(1), 1)?;
    let (start, all) = (Instant::now(), pixels.clone().cycle().take(options.events as usize));
    let found = reconstruct::process(device, all, options.in_flight.into())?;
    let rate = Si::new(f64::from(options.events) / start.elapsed().as_secs_f64(), "events/s");

    let mut plain = Plain::default();
    let expected = Vec::from_iter(pixels.map(|pixels| plain.reconstruct(&calibrations, pixels)));
    for (number, (found, expected)) in found.iter().zip(expected.iter().cycle()).enumerate() {
        ensure!(found.agrees_with(expected), "event {number} gave {found:?}, not {expected:?}");
    }

    let (Event { pixels, collisions }, first) = (&events[0], &found[0]);
    let is_found = |z: &&f32| first.vertices.iter().any(|vertex| (vertex.z - **z).abs() < 0.05);
    let simulated = collisions.len().max(1) as f32;
    let efficiency = Efficiency {
        tracks: first.tracks as f32 / (simulated * PARTICLES_IN_COLLISION as f32),
        collisions: collisions.iter().filter(is_found).count() as f32 / simulated,
    };
    println!("done: {} events, all as in plain Rust. The first has", found.len());
    println!("  {} pixels and {} hits", pixels.len(), first.hits);
    println!("  {} tracks, for {:.0}% of the particles", first.tracks, 100.0 * efficiency.tracks);
    let (vertices, percent) = (first.vertices.len(), 100.0 * efficiency.collisions);
    println!("  {vertices} vertices, within 0.5 mm of {percent:.0}% of the collisions");
    println!("throughput: {rate:.1}");
    println!("device allocator: {}", device.allocator(MemoryLocation::Device)?.stats());
    Ok(efficiency)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_device_finds_the_collisions() -> Result<()> {
        for device in puna::devices() {
            let found = run(&Options { events: 3, collisions: 5, in_flight: 2 }, &device)?;
            assert!((0.9..1.1).contains(&found.tracks) && found.collisions == 1.0);
            let found = run(&Options { events: 1, collisions: 0, in_flight: 1 }, &device)?;
            assert_eq!(found.tracks, 0.0);
        }
        Ok(())
    }
}
