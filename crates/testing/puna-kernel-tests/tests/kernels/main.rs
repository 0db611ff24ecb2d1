//! The kernel language on the CPU and on the first OpenCL device.

mod crates;
mod differential;
mod lacking;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use puna::Device;

type Outcome = Result<(), Failed>;

/// A test that is skipped if there is no OpenCL device, unless `PUNA_REQUIRE` names one.
fn with_opencl(name: String, test: impl FnOnce(Device) -> Outcome + Send + 'static) -> Trial {
    let is_required = std::env::var("PUNA_REQUIRE").is_ok_and(|names| names.contains("opencl"));
    Trial::ignorable_test(name, move || match puna::find_device("opencl") {
        Ok(device) => test(device).map(|()| Completion::Completed),
        Err(error) if is_required => Err(error.into()),
        Err(error) => Ok(Completion::ignored_with(error.message().to_owned())),
    })
}

fn main() -> std::process::ExitCode {
    let mut trials = vec![
        Trial::test("a kernel names what its device lacks", lacking::run),
        Trial::test("crates share globals on the CPU", || crates::run(puna::find_device("host")?)),
        with_opencl("crates share globals on OpenCL".to_owned(), crates::run),
    ];
    for case in differential::CASES {
        let name = format!("random kernel {} agrees with the CPU", case.seed);
        trials.push(with_opencl(name, |device| case.compare(&device)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
