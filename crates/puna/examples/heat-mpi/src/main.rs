//! The `heat` example over MPI. Each rank has a strip of the plate, on a device of its own.
//!
//! ```sh
//! cd crates/puna/examples/heat-mpi
//! cargo build --release   # needs MPI and libclang; add --features opencl, cuda or hip
//! mpirun -n 4 target/release/heat-mpi
//! ```

#[path = "../../heat/plate.rs"]
mod plate;
mod strip;

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use puna::Device;

use strip::Strip;

/// Solves the heat equation on a square, across MPI ranks. PUNA_DEVICE chooses the API.
#[derive(Parser)]
struct Options {
    /// Points along each side.
    #[arg(long, default_value_t = 512, value_parser = clap::value_parser!(u32).range(48..=16384))]
    size: u32,
    /// Time steps.
    #[arg(long, default_value_t = 2000)]
    steps: u32,
}

fn main() -> Result<()> {
    let options = Options::parse();
    // puna has threads of its own, but only this one calls MPI.
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).context("cannot start MPI")?;
    let world = universe.world();
    if let Err(error) = run(&options, &world) {
        // The other ranks would wait for this one for ever.
        eprintln!("rank {}: {error:#}", world.rank());
        world.abort(1);
    }
    Ok(())
}

fn run(options: &Options, world: &SimpleCommunicator) -> Result<()> {
    let (size, rank, ranks) = (options.size as usize, world.rank() as usize, world.size() as usize);
    ensure!(size >= 2 * ranks, "each of {ranks} ranks needs two rows, and there are {size} in all");
    let rows = size * rank / ranks..size * (rank + 1) / ranks;
    let device = local_device(world)?;
    println!("rank {rank}: rows {rows:?} on {device}");

    let start = &plate::exact(size, 0)[rows.start * size..rows.end * size];
    let mut strip = Strip::new(&device, start, size)?;
    for _ in 0..options.steps {
        strip.step(world)?;
    }

    let mut field = strip.download()?;
    if rank > 0 {
        world.process_at_rank(0).send(&field[..]);
        return Ok(());
    }
    for other in 1..world.size() {
        field.extend(world.process_at_rank(other).receive_vec::<f32>().0);
    }
    println!("largest error: {:.1e}", plate::check(&field, size, options.steps)?);
    let mut hasher = DefaultHasher::new();
    field.iter().for_each(|u| u.to_bits().hash(&mut hasher));
    println!("checksum: {:016x}", hasher.finish());
    Ok(())
}

/// The ranks on one machine take the devices of the default API in turn.
fn local_device(world: &SimpleCommunicator) -> Result<Device> {
    let local_rank = world.split_shared(world.rank()).rank() as usize;
    let found = puna::discover(puna::default_device()?.api());
    Ok(found.devices()[local_rank % found.devices().len()].clone())
}
