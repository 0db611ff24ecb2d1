//! The whole conformance suite, through the real CUDA and HIP back ends on the stand-in driver.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod trials;

use libtest_mimic::{Arguments, Completion, Trial};

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let trials = puna_standin::install().map(trials::all);
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    let trials = None;

    let skip = || Ok(Completion::ignored_with("needs Linux and g++"));
    let trials = trials.unwrap_or_else(|| vec![Trial::ignorable_test("stand-in", skip)]);
    // A violation aborts the process, and with one thread the last name printed is the culprit.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials).exit_code()
}
