//! Each scenario on each device, followed by a look for leaks.

use libtest_mimic::{Completion, Failed, Trial};
use puna::{Device, DeviceAllocatorExt, MemoryLocation};
use puna_conformance::{Scenario, Verdict};
use puna_standin::{Driver, Standin, Vendor};

/// `hip:1` differs from `hip:0` in its warps, and has neither pools nor unified memory.
const DEVICES: [(Vendor, &str); 3] =
    [(Vendor::Cuda, "cuda:0"), (Vendor::Hip, "hip:0"), (Vendor::Hip, "hip:1")];

/// Core and the back ends keep at most this many for reuse, on two devices together.
const MOST_STREAMS: usize = 2 * 64;
const MOST_EVENTS: usize = 2 * 2 * 128;

pub fn all(standin: Standin) -> Vec<Trial> {
    let mut trials = Vec::new();
    for (vendor, name) in DEVICES {
        let device = puna::find_device(name).expect("the stand-in has two devices");
        assert!(device.name().contains("stand-in"), "{device} came before the stand-in");
        for scenario in puna_conformance::scenarios() {
            let (title, device) = (format!("stand-in {name} {}", scenario.name()), device.clone());
            trials.push(Trial::ignorable_test(title, move || {
                run(&scenario, &device, standin.driver(vendor))
            }));
        }
    }
    trials
}

fn run(scenario: &Scenario, device: &Device, driver: &Driver) -> Result<Completion, Failed> {
    let mut before = held(device, driver)?;
    // The first run may fill a cache of kernels or globals. What grows at every run is a leak.
    for _ in 0..3 {
        match scenario.run(device) {
            Verdict::Failed(reason) => return Err(reason.into()),
            Verdict::Skipped(reason) => return Ok(Completion::ignored_with(reason)),
            Verdict::Passed => {}
        }
        let after = held(device, driver)?;
        let has_grown = after.iter().zip(before).any(|(&after, before)| after > before);
        if !has_grown || scenario.name().contains("forg") {
            return Ok(Completion::Completed);
        }
        before = after;
    }
    Err(format!("every run leaks, and the driver now holds {:?}", driver.live()).into())
}

/// Counts what the driver holds once the allocators are trimmed, beyond what is kept for reuse.
fn held(device: &Device, driver: &Driver) -> puna::Result<[usize; 7]> {
    // A free can queue work, whose end can free something else.
    for _ in 0..2 {
        for device in puna::discover(device.api()).devices() {
            puna_core::internal::run_deferred();
            // Scenarios fail queues on purpose.
            drop(device.wait());
            device.allocator(MemoryLocation::Device)?.trim()?;
            device.allocator(MemoryLocation::Mapped)?.trim()?;
        }
    }
    puna_core::internal::run_deferred();
    let live = driver.live();
    let (streams, events) =
        (live.streams.saturating_sub(MOST_STREAMS), live.events.saturating_sub(MOST_EVENTS));
    Ok([
        live.device_allocations,
        live.host_allocations,
        live.modules,
        live.pools,
        live.programs,
        streams,
        events,
    ])
}
