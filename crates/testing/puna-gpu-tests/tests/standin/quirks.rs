//! Where a vendor's driver does less than its header suggests. The stand-in does likewise, or aborts.

use puna::prelude::*;
use puna_core::hal::StreamOptions;
use puna_standin::entry::{cuda, hip};

use super::*;

#[test]
fn boxes_inside_pinned_memory_are_copied_from_where_they_are() {
    for_each_vendor(|platform| {
        let queue = platform.device(0).queue()?;
        for mut host in [queue.alloc_mapped([3, 3])?, queue.alloc_unified::<u32, 2>([3, 3])?] {
            host.write()?.copy_from_slice(&[1, 2, 3, 4, 5, 6, 7, 8, 9]);
            let mut corner = queue.alloc([2, 2])?;
            queue.copy(host.slice([1..3, 1..3])?, &mut corner)?;
            queue.copy(&corner, host.slice_mut([0..2, 1..3])?)?;
            assert_eq!(*host.read()?, [1, 5, 6, 4, 8, 9, 7, 8, 9]);
        }
        Ok(())
    });
}

/// The calls that copy a box from one HIP device to the other.
fn calls_between_hip_devices(standin: Standin, are_linked: bool) -> Result<[u64; 2]> {
    let platform = Platform::new(standin, Vendor::Hip);
    platform.driver.link_devices(are_linked);
    let (first, second) = (platform.device(0).queue()?, platform.device(1).queue()?);
    let source = first.upload(&[1, 2, 3, 4, 5, 6])?.into_shape([3, 2])?;
    let mut target = second.alloc([3, 1])?;
    second.copy(source.slice([0..3, 1..2])?, &mut target)?;
    assert_eq!(second.download(&target)?, [2, 4, 6]);
    let calls = platform.driver.calls();
    Ok(["hipMemcpy2DAsync", "hipMemcpyPeerAsync"].map(|name| calls.get(name).copied().unwrap_or(0)))
}

#[test]
fn a_box_goes_between_hip_peers_at_once_and_between_other_cards_by_rows() {
    puna_standin::sweep(|standin, case| {
        let are_linked = case == 0;
        let calls = calls_between_hip_devices(standin, are_linked).unwrap();
        assert_eq!(calls, if are_linked { [1, 0] } else { [0, 3] });
        are_linked
    });
}

#[test]
fn no_thread_spins_in_the_driver_while_a_queue_is_busy() {
    for_each_vendor(|platform| {
        let queue = platform.device(0).queue()?;
        let mut numbers = queue.alloc::<u32, 1>(1)?;
        let pause = platform.driver.pause();
        queue.fill(&mut numbers, 1)?;
        let event = queue.record();
        let is_watching =
            |name: &&str| name.ends_with("EventSynchronize") || name.ends_with("Query");
        while !platform.driver.calls().keys().any(is_watching) {
            std::thread::yield_now();
        }
        drop(pause);
        event.wait()?;
        assert!(!platform.driver.calls().contains_key("hipEventSynchronize"));
        assert_eq!(platform.driver.spinning_waits(), 0);
        assert_eq!(hip::hipGetLastError(), 0, "a poll's \"not ready\" is not left for the program");
        Ok(())
    });
}

#[test]
fn a_stream_is_destroyed_only_after_its_fences() {
    for_each_vendor(|platform| {
        let options = StreamOptions { timing: true, ..StreamOptions::default() };
        let mut stream = platform.device(0).driver()?.create_stream(options)?;
        let (start, end) = (stream.record(true)?, stream.record(true)?);
        drop(stream);
        puna_core::internal::run_deferred();
        start.wait()?;
        end.wait()?;
        end.elapsed_since(&*start)?;
        drop((start, end));
        puna_core::internal::run_deferred();
        assert_eq!(platform.driver.live().streams, 0);
        Ok(())
    });
}

#[test]
fn another_librarys_capture_survives_all_that_puna_does() {
    #[puna::kernel]
    fn divide(i: Item, by: u32, mut numbers: Out<u32>) {
        numbers[i] /= by;
    }

    for_each_vendor(|platform| {
        let _capture = platform.driver.capture();
        let queue = platform.device(0).queue()?;
        let mut numbers = Buffer::<u32>::from_block(queue.allocate_from_pool(8)?, 2)?;
        queue.write(&[3, 6], &mut numbers)?;
        double(&queue, &doubling_kernel(queue.device())?, &mut numbers)?;
        queue.launch(2, divide(3, &mut numbers))?;
        assert_eq!(queue.download(&numbers)?, [2, 4]);
        queue.download(&queue.alloc::<u8, 1>(3 << 20)?)?;
        drop((
            numbers,
            queue.device().alloc::<u8, 1>(1)?,
            queue.device().alloc_mapped::<u8, 1>(1)?,
        ));
        settle(platform)?;
        queue.device().driver()?.trim_pool()?;

        let mut mode = 0;
        let exchange = match platform.api {
            Api::Cuda => cuda::cuThreadExchangeStreamCaptureMode,
            _ => hip::hipThreadExchangeStreamCaptureMode,
        };
        // SAFETY: the place is valid.
        assert_eq!(unsafe { exchange(&mut mode) }, 0);
        assert_eq!(mode, 0, "the caller's own mode is left as it was");
        Ok(())
    });
}
