//! Tries to break puna's promises with programs that nobody would write by hand.
//!
//! `random` runs generated programs on real queues and on a sequential model, and compares every
//! result and every failure. `exit` is a program that ends while its work is still queued.
//!
//! ```text
//! cargo xtask stress --operations 10000000 --threads 4
//! ```

mod exit;
mod interpreter;
mod model;
mod program;
mod random;
mod world;

use clap::{Parser, Subcommand};

#[derive(Debug, Parser)]
struct StressArguments {
    #[command(subcommand)]
    command: StressCommand,
    /// Use the machine's own CUDA and HIP drivers instead of the stand-in.
    #[arg(long, global = true)]
    real_drivers: bool,
}

#[derive(Debug, Subcommand)]
enum StressCommand {
    /// Hold random programs against a sequential model, on every device or on PUNA_DEVICE.
    Random(random::RandomOptions),
    /// End the process with work pending on every device.
    Exit { ending: exit::Ending },
}

fn main() -> anyhow::Result<()> {
    let arguments = StressArguments::parse();
    if !arguments.real_drivers {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        puna_standin::install();
    }
    let devices = puna_conformance::selected_devices()?;
    match arguments.command {
        StressCommand::Random(options) => random::run(&devices, &options),
        StressCommand::Exit { ending } => exit::run(&devices, ending),
    }
}
