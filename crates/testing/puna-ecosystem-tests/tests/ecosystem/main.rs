//! The types of `half`, `nalgebra` and `num-complex` on the CPU, on OpenCL, and on the stand-in for CUDA and HIP. With
//! `PUNA_DEVICE` set, they run on that device instead, through the machine's own driver.

mod compare;
mod complex;
mod matrices;
mod short_floats;

use libtest_mimic::{Arguments, Completion, Trial};

type Test = fn(&puna::Queue) -> puna::Result<()>;

/// The tests of a module, with their names.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[(&str, crate::Test)] = &[$((stringify!($test), $test)),*];
    };
}
use tests;

/// The names of the devices to test, and whether each has to be there.
fn devices() -> Vec<(&'static str, bool)> {
    if let Some(name) = std::env::var("PUNA_DEVICE").ok().filter(|name| !name.is_empty()) {
        return vec![(name.leak(), true)];
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let has_standin = puna_standin::install().is_some();
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    let has_standin = false;
    let needs_opencl = std::env::var("PUNA_REQUIRE").is_ok_and(|names| names.contains("opencl"));
    vec![("host", true), ("opencl", needs_opencl), ("cuda", has_standin), ("hip", has_standin)]
}

fn main() -> std::process::ExitCode {
    let mut trials = Vec::new();
    for (device, is_required) in devices() {
        for &(name, test) in [complex::TESTS, matrices::TESTS, short_floats::TESTS].concat().iter()
        {
            let run = move || match puna::find_device(device) {
                Ok(device) => Ok(test(&device.queue()?).map(|()| Completion::Completed)?),
                Err(error) if is_required => Err(error.into()),
                Err(error) => Ok(Completion::ignored_with(error.message().to_owned())),
            };
            trials.push(Trial::ignorable_test(format!("{name} on {device}"), run));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
