//! Each driver call of a typical program fails in turn, or loses a device. The program must end
//! with a typed error or the right result: no hang, no abort, no broken rule and no leak.

use puna::prelude::*;
use puna::{Error, ErrorKind, MemoryLocation, Priority};
use puna_standin::{Fault, Live};

use super::*;

const LEN: usize = 64;
/// `CUDA_ERROR_UNKNOWN` and `hipErrorUnknown`.
const UNKNOWN: i32 = 999;

puna::global! { static DIVISOR: u32 = 2; }

/// A kernel that makes a launch do all it can: compile at first use, bind a global, and check for an abort.
#[puna::kernel]
fn divide(i: Item, mut numbers: Out<u32>) {
    numbers[i] = 2 * numbers[i] / DIVISOR.get(i);
}

/// Finds two devices, and takes numbers through most of what their drivers offer.
fn typical_program(platform: Platform) -> Result<()> {
    let find = |index: usize| puna::find_device(&format!("{}:{index}", platform.api));
    let (device, other) = (find(0)?, find(1)?);
    let feeder = device.queue_with(QueueOptions::new().priority(Priority::High))?;
    let (worker, remote) = (device.queue_with(QueueOptions::new().timing(true))?, other.queue()?);
    let kernel = doubling_kernel(&device)?;

    let mut pinned = feeder.alloc_mapped::<u32, 1>(LEN)?;
    pinned.write()?.fill(1);
    let mut numbers = Buffer::<u32>::from_block(feeder.allocate_from_pool(4 * LEN)?, LEN)?;
    feeder.copy(&pinned, &mut numbers)?;
    feeder.fill(numbers.slice_mut(..8)?, 2)?;

    let start = worker.record();
    double(&worker, &kernel, &mut numbers)?;
    worker.launch(LEN, divide(&mut numbers))?;
    let end = worker.record();
    let mut unified = worker.alloc_unified::<u32, 1>(LEN)?;
    worker.copy(&numbers, &mut unified)?;
    worker.host_task(&mut unified, |numbers| numbers.iter_mut().for_each(|number| *number += 1))?;
    worker.copy(&unified, &mut numbers)?;

    let mut grid = remote.alloc_pitched::<u32, 2>([8, 8])?;
    remote.copy(numbers.view().reshape([8, 8])?, &mut grid)?;
    drop((pinned, numbers, unified, kernel));
    assert_eq!(remote.download(&grid)?, [&[5; 8][..], &[3; LEN - 8]].concat());
    end.elapsed_since(&start)?;
    device.wait().and(other.wait())
}

/// Calls whose failure has no effect on a result: they release something, or have a fallback.
fn may_go_unreported(call: &str) -> bool {
    let verbs = [
        "Free",
        "Destroy",
        "Unload",
        "PopCurrent",
        "PushCurrent",
        "GetDevice",
        "SetDevice",
        "Synchronize",
    ];
    verbs.iter().any(|verb| call.contains(verb))
}

fn assert_typed(error: &Error, kind: ErrorKind, code: i32) {
    // A failure while looking for devices leaves none, and is quoted as the reason.
    if error.kind() == ErrorKind::NoDevice {
        return assert!(error.message().contains(&format!("({code})")), "{error:?}");
    }
    assert_eq!(
        (error.kind(), error.driver_status().map(|status| status.code)),
        (kind, Some(code)),
        "{error:?}"
    );
}

/// Streams, events and the pool are kept for reuse, so they are bounded by what one run needs. A kernel keeps
/// its module, its global, and a batch of abort records and of scratch words.
fn assert_no_leak(platform: Platform) {
    drop(settle(platform));
    for device in puna::discover(platform.api).devices() {
        for location in [MemoryLocation::Device, MemoryLocation::Mapped] {
            // On a lost device this fails, after handing everything back.
            drop(device.allocator(location).and_then(|allocator| allocator.trim()));
        }
    }
    drop(settle(platform));
    let live = platform.driver.live();
    let kept = Live {
        streams: live.streams.min(4),
        events: live.events.min(32),
        pools: live.pools.min(1),
        modules: live.modules.min(1),
        device_allocations: live.device_allocations.min(2),
        device_bytes: live
            .device_bytes
            .min(size_of::<u32>() * (1 + 64 * puna_core::hal::SCRATCH_WORDS)),
        host_allocations: live.host_allocations.min(1),
        ..Live::default()
    };
    assert_eq!(live, kept);
}

fn fail_each_call(vendor: Vendor) {
    let cases = puna_standin::sweep(|standin, case| {
        let platform = Platform::new(standin, vendor);
        platform.driver.inject(case, Fault::Status(UNKNOWN));
        let outcome = typical_program(platform).and(settle(platform));
        let failed = platform.driver.end_injection();
        println!("{failed:?} gave {outcome:?}");
        match &outcome {
            Err(error) => assert_typed(error, ErrorKind::Driver, UNKNOWN),
            Ok(()) => {
                assert!(failed.iter().all(|call| may_go_unreported(call)), "the failure was lost")
            }
        }
        assert_no_leak(platform);
        if !puna::discover(platform.api).devices().is_empty() {
            typical_program(platform).expect("one failed call breaks nothing for good");
            // The kernel now holds all that `assert_no_leak` allows it, so a leak cannot pass for that.
            assert_no_leak(platform);
        }
        !failed.is_empty()
    });
    assert!(cases.is_none_or(|cases| cases > 100), "{cases:?}");
}

fn lose_a_device_at_each_call(vendor: Vendor) {
    let cases = puna_standin::sweep(|standin, case| {
        let (platform, lost) = (Platform::new(standin, vendor), case as usize % 2);
        let (gone, healthy) = (platform.device(lost), platform.device(1 - lost));
        // Even cases lose the first device, and odd ones the second.
        platform.driver.inject(case, Fault::LoseDevice(lost));
        let outcome = typical_program(platform).and(settle(platform));
        let at = platform.driver.end_injection();
        println!("losing {gone} at {at:?} gave {outcome:?}");
        if let Err(error) = &outcome {
            assert_typed(error, ErrorKind::DeviceLost, 700);
        }
        assert_no_leak(platform);

        let round_trip = |device: &Device| {
            device.queue().and_then(|queue| queue.download(&queue.upload(&[7_u32])?))
        };
        assert_eq!(round_trip(&healthy).expect("the other device goes on"), [7]);
        if !at.is_empty() {
            assert_typed(
                &round_trip(&gone).expect_err("the device is lost"),
                ErrorKind::DeviceLost,
                700,
            );
        }
        !at.is_empty()
    });
    assert!(cases.is_none_or(|cases| cases > 50), "{cases:?}");
}

#[test]
fn each_cuda_call_fails_in_turn() {
    fail_each_call(Vendor::Cuda);
}

#[test]
fn each_hip_call_fails_in_turn() {
    fail_each_call(Vendor::Hip);
}

#[test]
fn a_cuda_device_is_lost_at_each_call() {
    lose_a_device_at_each_call(Vendor::Cuda);
}

#[test]
fn a_hip_device_is_lost_at_each_call() {
    lose_a_device_at_each_call(Vendor::Hip);
}

#[test]
fn every_waiter_hears_of_a_device_lost_under_its_work() {
    for_each_vendor(|platform| {
        let (queue, remote, cpu) = (
            platform.device(0).queue()?,
            platform.device(1).queue()?,
            puna::find_device("host")?.queue()?,
        );
        let (mut numbers, mut pinned) =
            (queue.alloc::<u32, 1>(LEN)?, queue.alloc_mapped::<u32, 1>(LEN)?);
        let mut elsewhere = remote.alloc::<u32, 1>(LEN)?;
        let pause = platform.driver.pause();
        queue.fill(&mut numbers, 1)?;
        queue.copy(&numbers, &mut pinned)?;
        remote.copy(&numbers, &mut elsewhere)?;
        let event = queue.record();
        cpu.wait_event(&event)?;
        let (future, thread) = (queue.wait_async(), std::thread::spawn(move || event.wait()));
        platform.driver.lose_device(0);
        drop(pause);

        let waits = [
            thread.join().expect("no panic"),
            pollster::block_on(future),
            pinned.read().map(drop),
            remote.download(&elsewhere).map(drop),
            cpu.wait(),
            queue.wait(),
        ];
        for wait in waits {
            assert_typed(&wait.expect_err("the work never ran"), ErrorKind::DeviceLost, 700);
        }
        drop((queue, remote, cpu, numbers, pinned, elsewhere));
        assert_no_leak(platform);
        Ok(())
    });
}
