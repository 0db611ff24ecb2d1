//! The random kernels through the CUDA and HIP back ends, on the stand-in driver.

use std::sync::{Mutex, PoisonError};

use libtest_mimic::Trial;
use puna::Device;
use puna_random_kernels::Purpose;
use puna_standin::{Driver, Vendor};

use crate::TestResult;
use crate::differential::{ALIGNED, RandomKernel};

/// Their warps have 32 and 64 threads.
const DEVICES: [(Vendor, &str); 2] = [(Vendor::Cuda, "cuda:0"), (Vendor::Hip, "hip:0")];

/// `None` if the stand-in cannot run here. Call it before anything looks for devices.
pub fn trials() -> Option<Vec<Trial>> {
    // A driver counts the work of all its kernels together, so its tests take turns.
    static TURNS: [Mutex<()>; 2] = [const { Mutex::new(()) }; 2];
    let (standin, mut trials) = (puna_standin::install()?, Vec::new());
    for kernel in RandomKernel::all() {
        for ((vendor, name), turn) in DEVICES.into_iter().zip(&TURNS) {
            let title = format!("random kernel {} on the stand-in's {name}", kernel.case.seed);
            trials.push(Trial::test(title, move || {
                let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
                let device = puna::find_device(name)?;
                kernel.compare_all(&device)?;
                check_reach(kernel, &device, standin.driver(vendor))
            }));
        }
    }
    Some(trials)
}

/// Fails if the kernel missed the code that only GPUs get, and that it is there to reach.
fn check_reach(kernel: RandomKernel, device: &Device, driver: &Driver) -> TestResult {
    let work = |shape| -> Result<_, libtest_mimic::Failed> {
        let before = driver.work();
        kernel.compare(device, &kernel.problem(shape))?;
        let after = driver.work();
        Ok((after.threads - before.threads, after.warp_operations - before.warp_operations))
    };
    match kernel.case.purpose {
        Purpose::Frames => {
            let (_, shuffles) = work(ALIGNED)?;
            assert!(shuffles > 0, "the frames scanned without shuffles");
        }
        // With reductions a thread takes several items whether or not they are packed.
        Purpose::Light if !kernel.case.has_reductions => {
            let ((threads, _), items) = (work([8, 512])?, 8 * 512);
            assert!(
                threads <= items / 2,
                "{threads} threads ran {items} items, so they took no packs"
            );
        }
        _ => {}
    }
    Ok(())
}
