//! The kernel language on the CPU, on the first OpenCL device, and on the stand-in for CUDA and HIP.

mod arrays;
mod crates;
mod differential;
mod grouping;
mod indexing;
mod lacking;
mod long;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod standin;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use puna::Device;

use differential::RandomKernel;

type TestResult = Result<(), Failed>;

/// `test` on the CPU and on OpenCL. The second is skipped if there is no such device, unless `PUNA_REQUIRE`
/// names one.
fn on_cpu_and_opencl(
    name: &str,
    test: impl Fn(Device) -> TestResult + Copy + Send + 'static,
) -> [Trial; 2] {
    let is_required = std::env::var("PUNA_REQUIRE").is_ok_and(|names| names.contains("opencl"));
    let on_opencl = move || match puna::find_device("opencl") {
        Ok(device) => test(device).map(|()| Completion::Completed),
        Err(error) if is_required => Err(error.into()),
        Err(error) => Ok(Completion::ignored_with(error.message().to_owned())),
    };
    [
        Trial::test(format!("{name} on the CPU"), move || test(puna::find_device("host")?)),
        Trial::ignorable_test(format!("{name} on OpenCL"), on_opencl),
    ]
}

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let on_standin = standin::trials();
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    let on_standin = None;

    let mut trials = vec![Trial::test("a kernel names what its device lacks", lacking::run)];
    trials.extend(grouping::trials());
    trials.extend(on_cpu_and_opencl("crates share globals", crates::run));
    trials.extend(on_cpu_and_opencl("arrays of any layout keep their shape", arrays::run));
    trials.extend(on_cpu_and_opencl("each type takes its indices", indexing::run));
    trials.extend(on_cpu_and_opencl("long chains of calls read a large table", long::run));
    for kernel in RandomKernel::all() {
        let name = format!("random kernel {}", kernel.case.seed);
        trials.extend(on_cpu_and_opencl(&name, move |device| kernel.compare_all(&device)));
    }
    let skip = || Ok(Completion::ignored_with("needs Linux and g++"));
    trials.extend(on_standin.unwrap_or_else(|| vec![Trial::ignorable_test("stand-in", skip)]));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
