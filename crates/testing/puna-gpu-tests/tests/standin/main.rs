//! The real CUDA and HIP back ends, on the stand-in driver.
#![allow(missing_docs, reason = "the condition below can empty the crate")]
#![cfg(standin)]

mod calls;
mod euler;
mod faults;
mod interop;
mod pixels;
mod preparing;
mod quirks;
mod sharing;
mod transfers;

use puna::interop::{Function, Module};
use puna::{Api, Buffer, Device, Queue, Result};
use puna_standin::{Driver, Standin, Vendor};

/// One vendor's stand-in, as puna sees it.
#[derive(Clone, Copy)]
struct Platform {
    api: Api,
    driver: &'static Driver,
}

impl Platform {
    fn new(standin: Standin, vendor: Vendor) -> Self {
        let api = if vendor == Vendor::Cuda { Api::Cuda } else { Api::Hip };
        Self { api, driver: standin.driver(vendor) }
    }

    fn device(self, index: usize) -> Device {
        puna::find_device(&format!("{}:{index}", self.api)).expect("the stand-in has two devices")
    }

    /// Whichever of two names is this vendor's.
    fn name(self, cuda: &'static str, hip: &'static str) -> &'static str {
        if self.api == Api::Cuda { cuda } else { hip }
    }
}

/// Runs a test for each vendor, in a process of its own.
fn for_each_vendor(test: impl Fn(Platform) -> Result<()>) {
    puna_standin::isolated(|standin| {
        for vendor in Vendor::ALL {
            test(Platform::new(standin, vendor))
                .unwrap_or_else(|error| panic!("{vendor:?}: {error:?}"));
        }
    });
}

fn doubling_kernel(device: &Device) -> Result<Function> {
    let source = r#"extern "C" __global__ void twice(unsigned* x) { x[threadIdx.x] *= 2; }"#;
    Module::compile(device, source)?.function("twice")
}

fn double(queue: &Queue, kernel: &Function, numbers: &mut Buffer<u32>) -> Result<()> {
    let call = kernel.call([1; 3], [numbers.len(), 1, 1]).write(numbers);
    // SAFETY: each thread touches its own element of the one argument.
    unsafe { queue.launch_native(call) }
}

/// Waits for all work and for the frees that follow it, and returns their first failure.
fn settle(platform: Platform) -> Result<()> {
    let mut outcome = Ok(());
    // A free can queue work, whose end can free something else.
    for _ in 0..3 {
        for device in puna::discover(platform.api).devices() {
            outcome = outcome.and(device.wait());
        }
        puna_core::internal::run_deferred();
    }
    outcome
}
