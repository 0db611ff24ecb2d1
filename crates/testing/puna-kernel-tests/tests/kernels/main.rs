//! The kernel language on the CPU, on the first OpenCL device, and on the stand-in for CUDA and HIP. With `PUNA_DEVICE`
//! set, it runs on that device instead, through the machine's own driver.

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

fn chosen_device() -> Option<String> {
    std::env::var("PUNA_DEVICE").ok().filter(|name| !name.is_empty())
}

/// `test` on the chosen device, or else on the CPU and on OpenCL. The last is skipped if there is no such device, unless
/// `PUNA_REQUIRE` names one.
fn on_real_devices(
    name: &str,
    test: impl Fn(Device) -> TestResult + Copy + Send + 'static,
) -> Vec<Trial> {
    if let Some(device) = chosen_device() {
        let title = format!("{name} on {device}");
        return vec![Trial::test(title, move || test(puna::default_device()?))];
    }
    let is_required = std::env::var("PUNA_REQUIRE").is_ok_and(|names| names.contains("opencl"));
    let on_opencl = move || match puna::find_device("opencl") {
        Ok(device) => test(device).map(|()| Completion::Completed),
        Err(error) if is_required => Err(error.into()),
        Err(error) => Ok(Completion::ignored_with(error.message().to_owned())),
    };
    vec![
        Trial::test(format!("{name} on the CPU"), move || test(puna::find_device("host")?)),
        Trial::ignorable_test(format!("{name} on OpenCL"), on_opencl),
    ]
}

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let on_standin = chosen_device().map_or_else(standin::trials, |_| Some(Vec::new()));
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    let on_standin = None;

    let mut trials = vec![Trial::test("a kernel names what its device lacks", lacking::run)];
    trials.extend(grouping::trials());
    trials.extend(on_real_devices("crates share globals", crates::run));
    trials.extend(on_real_devices("arrays of any layout keep their shape", arrays::run));
    trials.extend(on_real_devices("each type takes its indices", indexing::run));
    trials.extend(on_real_devices("long chains of calls read a large table", long::run));
    for kernel in RandomKernel::all() {
        let name = format!("random kernel {}", kernel.case.seed);
        trials.extend(on_real_devices(&name, move |device| kernel.compare_all(&device)));
    }
    let skip = || Ok(Completion::ignored_with("needs Linux and g++"));
    trials.extend(on_standin.unwrap_or_else(|| vec![Trial::ignorable_test("stand-in", skip)]));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
