//! What the back ends say to the driver, which the conformance suite cannot see.

use puna::{ErrorKind, Priority, QueueOptions};
use puna_standin::Fault;
use puna_standin::entry::{cuda, hip};

use super::*;

#[test]
fn listing_devices_makes_no_context_and_reads_their_limits() {
    for_each_vendor(|platform| {
        let [first, second] = [0, 1].map(|index| platform.device(index).properties().clone());
        assert!(!platform.driver.calls().contains_key("cuDevicePrimaryCtxRetain"));
        assert_eq!(
            (first.memory_bytes, first.multiprocessors, first.shared_bytes_per_block),
            (512 << 20, 4, 48 << 10)
        );
        assert_eq!(
            (first.max_threads_per_block, first.max_block_extents),
            (1024, [1024, 1024, 64])
        );
        assert!(first.supports_mapped && first.supports_unified && first.supports_pools);
        let is_cuda = platform.api == Api::Cuda;
        assert_eq!([first.warp_size, second.warp_size], [if is_cuda { 32 } else { 64 }, 32]);
        assert_eq!([second.supports_unified, second.supports_pools], [is_cuda; 2]);
        let most_blocks = if is_cuda { i32::MAX as usize } else { u32::MAX as usize / 1024 };
        assert_eq!(first.max_grid_extents, [most_blocks, 65_535, 65_535]);
        Ok(())
    });
}

#[test]
fn priorities_reach_the_driver() {
    for_each_vendor(|platform| {
        let mut numbers = Vec::new();
        for priority in [Priority::Low, Priority::Normal, Priority::High] {
            let queue = platform.device(0).queue_with(QueueOptions::new().priority(priority))?;
            let (sender, receiver) = std::sync::mpsc::channel();
            let ask = if platform.api == Api::Cuda {
                cuda::cuStreamGetPriority
            } else {
                hip::hipStreamGetPriority
            };
            // SAFETY: the call only reads the stream, into a valid place.
            unsafe {
                queue.enqueue_native((), move |stream, ()| {
                    let mut number = 99;
                    assert_eq!(ask(stream.as_ptr() as usize, &mut number), 0);
                    sender.send(number).expect("the test listens");
                    Ok(())
                })?;
            }
            queue.wait()?;
            numbers.extend(receiver.try_iter());
        }
        assert_eq!(numbers, if platform.api == Api::Cuda { [0, 0, -5] } else { [1, 0, -1] });
        Ok(())
    });
}

#[test]
fn a_card_gets_a_cubin_unless_it_is_newer_than_the_compiler() {
    puna_standin::isolated(|standin| {
        let platform = Platform::new(standin, Vendor::Cuda);
        for (index, wanted, unwanted) in
            [(0, "nvrtcGetCUBIN", "nvrtcGetPTX"), (1, "nvrtcGetPTX", "nvrtcGetCUBIN")]
        {
            let calls = platform
                .driver
                .calls_during(|| drop(doubling_kernel(&platform.device(index)).unwrap()));
            assert!(calls.contains_key(wanted) && !calls.contains_key(unwanted), "{calls:?}");
        }
    });
}

#[test]
fn launches_on_one_queue_cost_one_call_each_and_events_are_reused() {
    for_each_vendor(|platform| {
        let queue = platform.device(1).queue()?;
        let (kernel, mut numbers) = (doubling_kernel(queue.device())?, queue.upload(&[1; 4])?);
        queue.wait()?;
        let calls = platform.driver.calls_during(|| {
            for _ in 0..100 {
                (0..10).for_each(|_| double(&queue, &kernel, &mut numbers).unwrap());
                queue.wait().unwrap();
            }
        });
        let count = |cuda, hip| calls.get(platform.name(cuda, hip)).copied().unwrap_or(0);
        assert_eq!(count("cuLaunchKernel", "hipModuleLaunchKernel"), 1000);
        assert_eq!(count("cuEventRecord", "hipEventRecord"), 100);
        assert_eq!(count("cuStreamWaitEvent", "hipStreamWaitEvent"), 0);
        assert!(count("cuEventCreate", "hipEventCreateWithFlags") < 50, "{calls:?}");
        Ok(())
    });
}

#[test]
fn a_conflict_across_devices_is_an_event_wait_and_a_direct_copy() {
    for_each_vendor(|platform| {
        let (first, second) = (platform.device(0).queue()?, platform.device(1).queue()?);
        platform.driver.link_devices(true);
        let mut source = platform.device(0).alloc::<u32, 3>([3, 4, 5])?;
        let mut target = platform.device(1).alloc::<u32, 3>([3, 4, 5])?;
        let pause = platform.driver.pause();
        let calls = platform.driver.calls_during(|| {
            first.fill(&mut source, 1).unwrap();
            second.copy(&source, &mut target).unwrap();
            first.fill(&mut source, 2).unwrap();
            let corner = [1..3, 1..3, 1..3];
            second
                .copy(source.slice(corner.clone()).unwrap(), target.slice_mut(corner).unwrap())
                .unwrap();
        });
        drop(pause);
        assert_eq!(calls[platform.name("cuStreamWaitEvent", "hipStreamWaitEvent")], 3);
        assert_eq!(calls[platform.name("cuMemcpyPeerAsync", "hipMemcpyPeerAsync")], 1);
        assert!(calls.contains_key(platform.name("cuMemcpy3DPeerAsync", "hipMemcpy2DAsync")));
        let is_inside =
            |at: usize| [at / 20, at / 5 % 4, at % 5].iter().all(|index| (1..3).contains(index));
        assert_eq!(
            second.download(&target)?,
            Vec::from_iter((0..60).map(|at| 1 + u32::from(is_inside(at))))
        );
        Ok(())
    });
}

#[test]
fn a_queue_waits_for_another_without_blocking_while_a_thread_waits_too() {
    for_each_vendor(|platform| {
        let (first, second) = (platform.device(0).queue()?, platform.device(0).queue()?);
        let mut numbers = platform.device(0).alloc::<u32, 1>(8)?;
        let pause = platform.driver.pause();
        first.fill(&mut numbers, 1)?;
        let event = first.record();
        let waiter = std::thread::spawn(move || event.wait());
        let wait = platform.name("cuEventSynchronize", "hipEventQuery");
        while !platform.driver.calls().contains_key(wait) {
            std::thread::yield_now();
        }
        second.fill(numbers.slice_mut(4..)?, 2)?;
        drop(pause);
        waiter.join().expect("no panic")?;
        assert_eq!(first.download(&numbers)?, [1, 1, 1, 1, 2, 2, 2, 2]);
        Ok(())
    });
}

#[test]
fn rows_further_apart_than_the_greatest_pitch_are_copied() {
    for_each_vendor(|platform| {
        let queue = platform.device(0).queue()?;
        let mut wide = queue.alloc::<u8, 3>([2, 3, 2 << 20])?;
        let values = Vec::from_iter(0..24);
        queue.write(&values, wide.slice_mut([0..2, 0..3, 5..9])?)?;
        assert_eq!(queue.download(wide.slice([0..2, 0..3, 5..9])?)?, values);
        assert_eq!(queue.download(wide.slice([1..2, 1..2, 5..9])?)?, [16, 17, 18, 19]);
        Ok(())
    });
}

#[test]
fn the_pool_keeps_freed_memory_until_it_is_trimmed() {
    for_each_vendor(|platform| {
        let device = platform.device(0);
        let (queue, before) = (device.queue()?, device.free_bytes()?);
        let mut bytes = Buffer::<u8>::from_block(queue.allocate_from_pool(300 << 20)?, 300 << 20)?;
        device.queue()?.fill(bytes.slice_mut(..8)?, 1)?;
        drop(bytes);
        settle(platform)?;
        assert_eq!(
            (platform.driver.live().device_bytes, device.free_bytes()?),
            (0, before - (300 << 20))
        );
        device.driver()?.trim_pool()?;
        assert_eq!(device.free_bytes()?, before);
        assert_eq!(
            queue.allocate_from_pool(before + 1).unwrap_err().kind(),
            ErrorKind::OutOfMemory
        );
        Ok(())
    });
}

#[test]
fn an_unknown_status_is_an_error_that_keeps_its_number() {
    for_each_vendor(|platform| {
        let (device, call) =
            (platform.device(0), platform.name("cuMemGetInfo_v2", "hipMemGetInfo"));
        platform.driver.inject_into(call, 0, Fault::Status(31_337));
        let error = device.free_bytes().unwrap_err();
        let status = error.driver_status().expect("a driver call failed");
        assert_eq!((error.kind(), &*status.call, status.code), (ErrorKind::Driver, call, 31_337));
        assert_eq!(hip::hipGetLastError(), 0, "puna's failure is not left for the program to find");

        let own =
            if platform.api == Api::Cuda { puna::cuda::check(2) } else { puna::hip::check(2) }
                .unwrap_err();
        assert_eq!(own.location().file(), file!());
        assert_eq!(
            own.driver_status().expect("a status").name,
            platform.name("CUDA_ERROR_OUT_OF_MEMORY", "hipErrorOutOfMemory")
        );
        Ok(())
    });
}

#[test]
fn a_driver_that_does_not_start_gives_its_reason() {
    for_each_vendor(|platform| {
        platform.driver.inject_into(
            platform.name("cuInit", "hipGetDeviceCount"),
            0,
            Fault::Status(100),
        );
        let found = puna::discover(platform.api);
        assert!(found.devices().is_empty());
        assert!(
            found.reason().is_some_and(|reason| reason.contains("no device is detected")),
            "{found:?}"
        );
        Ok(())
    });
}

#[test]
fn a_queue_copies_from_and_within_another_devices_pool() {
    for_each_vendor(|platform| {
        let (owner, queue) = (platform.device(0).queue()?, platform.device(1).queue()?);
        let mut pooled = Buffer::<u32, 2>::from_block(owner.allocate_from_pool(24)?, [2, 3])?;
        queue.write(&[1, 2, 3, 4, 5, 6], &mut pooled)?;
        queue.copy_within(&mut pooled, [0..1, 0..3], [1..2, 0..3])?;
        assert_eq!(queue.download(pooled.slice([0..2, 1..3])?)?, [2, 3, 2, 3]);
        let mut here = queue.alloc_like(&pooled)?;
        queue.copy(&pooled, &mut here)?;
        assert_eq!(queue.download(&here)?, [1, 2, 3, 1, 2, 3]);
        Ok(())
    });
}

#[test]
fn a_shortage_of_host_memory_is_out_of_memory_whatever_the_driver_would_say() {
    for_each_vendor(|platform| {
        let device = platform.device(0);
        let calls = platform.driver.calls_during(|| {
            let error = device.alloc_unified::<u8, 1>(1 << 46).unwrap_err();
            assert!(error.kind() == ErrorKind::OutOfMemory && error.message().contains("RAM"));
        });
        assert!(!calls.contains_key(platform.name("cuMemAllocManaged", "hipMallocManaged")));

        // The system refuses to pin, and puna tries once more.
        for _ in 0..2 {
            let pin = platform.name("cuMemHostAlloc", "hipHostMalloc");
            platform.driver.inject_into(pin, 0, Fault::Status(304));
        }
        assert_eq!(device.alloc_mapped::<u8, 1>(1).unwrap_err().kind(), ErrorKind::OutOfMemory);
        device.alloc_mapped::<u8, 1>(1).map(drop)
    });
}

#[test]
fn a_cuda_waiter_polls_and_then_sleeps_whatever_the_poll_said() {
    puna_standin::isolated(|standin| {
        let platform = Platform::new(standin, Vendor::Cuda);
        let queue = platform.device(0).queue().unwrap();
        let mut numbers = queue.alloc::<u32, 1>(1).unwrap();
        let pause = platform.driver.pause();
        queue.fill(&mut numbers, 1).unwrap();
        platform.driver.inject_into("cuEventQuery", 0, Fault::Status(999));
        let waiter = std::thread::spawn(move || queue.wait());
        // Two threads must be blocked in the driver: the waiter, and puna's own that watches the fences.
        while platform.driver.calls().get("cuEventSynchronize") != Some(&2) {
            std::thread::yield_now();
        }
        assert_eq!(platform.driver.calls()["cuEventQuery"], 1);
        assert!(!waiter.is_finished());
        drop(pause);
        waiter.join().expect("no panic").unwrap();
    });
}

#[test]
fn a_batch_takes_one_launch_and_is_not_copied() {
    use puna::prelude::*;

    #[puna::kernel]
    fn from_next(i: Item<2>, u: Window<u32, 2, 1>, mut out: Out<u32, 2>) {
        out[i] = u.get(i, [1, 0]);
    }

    for_each_vendor(|platform| {
        let queue = platform.device(0).queue()?;
        let rows = || (0..600).map(|row| queue.upload(&[row; 3])).collect::<Result<Vec<_>>>();
        let (inputs, mut outs) = (rows()?, rows()?);
        let (u, mut out) = (puna::Batch::new(3, &inputs)?, puna::BatchMut::new(3, &mut outs)?);
        queue.wait()?;
        let calls = platform.driver.calls_during(|| {
            queue.launch([600, 3], from_next((&u, Border::Wrap), &mut out)).unwrap();
            queue.wait().unwrap();
        });
        let count = |word| {
            calls.iter().filter(|(name, _)| name.contains(word)).fold(0, |all, (_, n)| all + n)
        };
        // The one copy is of the table.
        assert_eq!([count("LaunchKernel"), count("Memcpy")], [1, 1], "{calls:?}");
        assert_eq!(queue.download(out.slice((598.., 0))?)?, [599, 0]);
        Ok(())
    });
}
