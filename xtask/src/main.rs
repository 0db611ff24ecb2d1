//! The workspace's builds, checks and benchmarks: `cargo xtask --help`.

mod api;
mod asan;
mod bench;
mod build_time;
mod bundle;
mod ci;
mod compat;
mod kernels;
mod loom;
mod matrix;
mod mpi;
mod mutate;
mod package;
mod release;
mod semver;
mod stress;
mod workspace;

use clap::Parser;
use xshell::Shell;

#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check formatting, lints and docs, and run every test.
    Ci,
    /// Hold random programs against a sequential model. `--help` lists its own arguments.
    #[command(disable_help_flag = true)]
    Stress {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Check the scheduler and the allocator over the interleavings of small programs.
    Loom {
        /// Parts of the names of the models to run, if not all.
        filters: Vec<String>,
    },
    /// Compare random kernels on every back end with plain Rust, in a debug and a release build.
    Fuzz {
        /// The seed of the first kernel.
        #[arg(long, default_value_t = 1000)]
        seed: u64,
        /// How many kernels to generate.
        #[arg(long, default_value_t = 24)]
        kernels: u64,
    },
    /// Run the conformance suite's kernels under Oclgrind, which finds races and stray accesses.
    Oclgrind,
    /// Launch more than 2^32 items, and sort 10^7.
    Huge {
        /// The devices to launch on.
        #[arg(default_values = ["host", "opencl"])]
        devices: Vec<String>,
    },
    /// Run the suites under AddressSanitizer.
    Asan,
    /// Remove safeguards from a scratch copy, one at a time, and expect the tests to notice.
    Mutate,
    /// Run the heat example on one, two and four ranks. Needs Open MPI and libclang.
    Mpi,
    /// Check feature combinations, and the vendors' real libraries and compilers. Needs no card.
    Matrix {
        /// The steps to run, if not all.
        steps: Vec<matrix::MatrixStep>,
        /// Compile kernels only with NVRTC 13 and the system's hiprtc.
        #[arg(long)]
        quick: bool,
    },
    /// Time puna against hand-written code. `--help` lists the benchmark's own arguments.
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Time what one more kernel, and a long function, add to a build.
    BuildTime,
    /// Run each release's examples, snippets and scenarios against the current library.
    Compat,
    /// Compare the public API with each release's, using cargo-semver-checks, which it installs.
    Semver,
    /// Check that no signature in the snapshot of the public API has changed or gone.
    Api {
        /// Write the snapshot instead: at a release, or after a change that breaks nobody.
        #[arg(long)]
        bless: bool,
    },
    /// Package the published crates, and use them and the last commit from outside the checkout.
    Package,
    /// Pack the `puna` command and the benchmarks for a machine that has a card and no Rust.
    Bundle,
}

fn main() -> anyhow::Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    match Task::parse() {
        Task::Ci => ci::run(&shell),
        Task::Stress { arguments } => stress::run(&shell, &arguments),
        Task::Loom { filters } => loom::run(&shell, &filters),
        Task::Fuzz { seed, kernels } => kernels::fuzz(&shell, seed, kernels),
        Task::Oclgrind => kernels::oclgrind(&shell),
        Task::Huge { devices } => kernels::huge(&shell, &devices),
        Task::Asan => asan::run(&shell),
        Task::Mpi => mpi::run(&shell),
        Task::Mutate => mutate::run(&shell),
        Task::Matrix { steps, quick } => matrix::run(&shell, &steps, quick),
        Task::Bench { arguments } => bench::run(&shell, &arguments),
        Task::BuildTime => build_time::run(&shell),
        Task::Compat => compat::run(&shell),
        Task::Semver => semver::run(&shell),
        Task::Api { bless } => api::run(&shell, bless),
        Task::Package => package::run(&shell),
        Task::Bundle => bundle::run(&shell),
    }
}
