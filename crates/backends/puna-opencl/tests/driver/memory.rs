use puna_core::{ErrorKind, HostBuffer, Queue, QueueOptions, Result};

use crate::on_each_device;

#[test]
fn boxes_that_end_with_their_buffer_are_copied_every_way() -> Result<()> {
    on_each_device(|queue| {
        let numbers: Vec<u16> = (0..5 * 7 * 11).collect();
        let whole = queue.upload(&numbers)?;
        let whole = whole.view().reshape([5, 7, 11])?;
        for [z, y, x] in [[2, 3, 4], [4, 5, 10], [0, 6, 1], [3, 0, 0], [3, 5, 9]] {
            let is_inside = |n: &u16| {
                [(n / 77, z), (n / 11 % 7, y), (n % 11, x)]
                    .iter()
                    .all(|&(index, first)| usize::from(index) >= first)
            };
            let corner = whole.slice([z.., y.., x..])?;
            let mut host = HostBuffer::<u16, 3>::heap(corner.extents())?;
            queue.copy(corner, &mut host)?;
            let inside: Vec<_> = numbers.iter().copied().filter(is_inside).collect();
            assert_eq!(queue.download(&host)?, inside);

            let expected: Vec<_> =
                numbers.iter().map(|n| if is_inside(n) { *n } else { 999 }).collect();
            for source in [corner, host.view()] {
                let mut target = queue.device().alloc::<u16, 3>([5, 7, 11])?;
                queue.fill(&mut target, 999)?;
                queue.copy(source, target.slice_mut([z.., y.., x..])?)?;
                assert_eq!(queue.download(&target)?, expected);
            }
        }
        Ok(())
    })
}

#[test]
fn mapped_memory_serves_copies_with_or_without_shared_virtual_memory() -> Result<()> {
    on_each_device(|queue| {
        let device = queue.device();
        let mut mapped = device.alloc_mapped::<u32, 1>(1000)?;
        queue.copy(&queue.upload(&[7; 1000])?, &mut mapped)?;
        assert_eq!(*mapped.read()?, [7; 1000]);
        assert_eq!(device.can_access(&mapped), device.properties().supports_mapped);
        assert_eq!(device.alloc_unified::<u8, 1>(1).is_ok(), device.properties().supports_unified);
        Ok(())
    })
}

#[test]
fn more_than_one_buffer_can_hold_is_out_of_memory() -> Result<()> {
    on_each_device(|queue| {
        let device = queue.device();
        let bytes = device.properties().memory_bytes + 1;
        let refusals =
            [device.alloc::<u8, 1>(bytes).err(), device.alloc_mapped::<u8, 1>(bytes).err()];
        for error in refusals.map(Option::unwrap) {
            assert_eq!(error.kind(), ErrorKind::OutOfMemory);
            assert!(error.message().contains("CL_DEVICE_MAX_MEM_ALLOC_SIZE"), "{error}");
        }
        device.alloc::<u8, 1>(1).map(drop)
    })
}

#[test]
fn only_timing_queues_profile() -> Result<()> {
    use opencl3::command_queue::*;
    on_each_device(|plain| {
        let timing = plain.device().queue_with(QueueOptions::new().timing(true))?;
        for (queue, expected) in [(plain, 0), (&timing, CL_QUEUE_PROFILING_ENABLE)] {
            let flags = get_command_queue_info(queue.native_handle().as_ptr(), CL_QUEUE_PROPERTIES);
            assert_eq!(flags.unwrap().to_ulong(), expected);
        }
        let (start, end) = (timing.record(), timing.record());
        end.wait()?;
        end.elapsed_since(&start).map(drop)
    })
}

#[test]
fn only_a_command_queue_that_keeps_order_and_can_time_is_adopted() -> Result<()> {
    use opencl3::command_queue::*;
    on_each_device(|own| {
        let (device, handles) = (own.device(), own.device().native_handle()?);
        let adopt = |handle, timing| {
            // SAFETY: the queue is null or live, and puna takes a reference of its own.
            unsafe { Queue::from_raw_parts(device, handle, QueueOptions::new().timing(timing), ()) }
        };
        assert!(adopt(std::ptr::null_mut(), false).unwrap_err().message().contains("null"));
        let unordered = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        for (flags, problem) in [(0, "PROFILING"), (unordered, "out of order")] {
            let id = std::ptr::with_exposed_provenance_mut(handles.device());
            // SAFETY: the device is the context's.
            let Ok(handle) = (unsafe { create_command_queue(handles.context(), id, flags) }) else {
                assert_eq!(flags, unordered, "only that is optional");
                continue;
            };
            let error = adopt(handle, true).unwrap_err();
            assert!(
                error.kind() == ErrorKind::InvalidArgument && error.message().contains(problem)
            );
            // SAFETY: this is the test's own reference.
            unsafe { release_command_queue(handle) }.unwrap();
        }
        Ok(())
    })
}
