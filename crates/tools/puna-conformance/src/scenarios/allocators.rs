//! Allocators under pressure, and the figures that they report.

use std::alloc::Layout;
use std::sync::Arc;

use puna::pinned::{PinnedVec, pinned_memory_resource};
use puna::{
    AllocRequest, Allocator, AllocatorOptions, AllocatorPolicy, Buffer, DeviceAllocator, ErrorKind,
    HostBuffer, MemoryLocation, Queue, QueueOptions, Result, Si, View,
};

use crate::kit::{
    Gate, Outcome, SIZES, Subject, assert_filled, assert_same, enrol, expect_error, let_others_run,
    pattern,
};

enrol![the_asynchronous_policy_needs_pools, a_pinned_vec_goes_to_the_device_and_back];
enrol![
    under each policy:
    memory_behind_unfinished_work_is_waited_for,
    a_refusal_leaves_no_stale_error,
    nearly_the_whole_limit_is_one_block,
    statistics_count_what_was_requested,
    a_limit_refuses_with_the_figures,
    odd_sizes_are_aligned_and_disjoint,
    trim_returns_everything_once_the_work_has_ended,
];

const MIB: usize = 1 << 20;

/// A new allocator of device memory with a limit, and a queue that allocates from it.
fn limited(subject: &Subject, bytes: usize) -> Result<(Arc<DeviceAllocator>, Queue)> {
    let options = AllocatorOptions::new().max_total_bytes(bytes);
    let allocator = subject.allocator(MemoryLocation::Device, options)?;
    Ok((allocator.clone(), queue_on(&allocator)?))
}

fn queue_on(allocator: &Arc<DeviceAllocator>) -> Result<Queue> {
    allocator.device().queue_with(QueueOptions::new().allocator(allocator.clone()))
}

fn the_asynchronous_policy_needs_pools(subject: &Subject) -> Outcome {
    let options = AllocatorOptions::new().policy(AllocatorPolicy::Asynchronous);
    let made = subject.allocator(MemoryLocation::Device, options);
    if subject.device().properties().supports_pools {
        assert_eq!(made?.policy(), AllocatorPolicy::Asynchronous);
    } else {
        expect_error(made, ErrorKind::Unsupported, &["asynchronous", subject.device().name()]);
    }
    Ok(())
}

fn a_pinned_vec_goes_to_the_device_and_back(subject: &Subject) -> Outcome {
    let (queue, data) = (subject.queue()?, pattern(SIZES[1], 1));
    let mut vector = PinnedVec::new_in(pinned_memory_resource(subject.device()));
    vector.extend_from_slice(&data)?;
    let start = vector.as_ptr();
    let (mut on_host, mut on_device) = (vector.into_host_buffer()?, queue.alloc(data.len())?);
    assert_eq!(on_host.location(), MemoryLocation::Mapped);
    queue.copy(&on_host, &mut on_device)?;
    queue.fill(&mut on_host, 0)?;
    queue.copy(&on_device, &mut on_host)?;
    let vector = PinnedVec::from_host_buffer(on_host)?;
    assert_same(&vector, &data);
    assert_eq!(vector.as_ptr(), start);
    Ok(())
}

fn memory_behind_unfinished_work_is_waited_for(subject: &Subject) -> Outcome {
    let (allocator, asker) = limited(subject, 16 * MIB)?;
    let (busy, data) = (queue_on(&allocator)?, pattern(MIB, 2));
    let idle = [asker.alloc::<u8, 1>(3 * MIB)?, asker.alloc(1000)?, busy.alloc(MIB)?];
    let used = [busy.upload(&data)?, asker.upload(&data)?];
    std::thread::scope(|scope| {
        let gate = Gate::on(&busy)?;
        let reads = used.each_ref().map(|buffer| busy.download_async(buffer));
        drop((idle, used));
        let ask = scope.spawn(|| {
            let mut large = asker.alloc::<u32, 1>(15 * MIB / 4)?;
            asker.memset(&mut large, 3)?;
            asker.download(&large)
        });
        let_others_run(subject.device())?;
        assert!(!ask.is_finished(), "the request ended while its memory was in use");
        gate.open();
        assert_filled(&ask.join().expect("asking panicked")?, 0x0303_0303);
        for read in reads {
            assert_same(&pollster::block_on(read)?, &data);
        }
        assert!(allocator.stats().peak_reserved_bytes <= 16 * MIB);
        Ok(())
    })
}

fn a_refusal_leaves_no_stale_error(subject: &Subject) -> Outcome {
    let (allocator, queue) = limited(subject, 8 * MIB)?;
    drop([queue.alloc::<u8, 1>(3 * MIB)?, queue.alloc(3 * MIB)?]);
    // This fits only once the two blocks above have gone back to the driver.
    let mut large = queue.alloc::<u32, 1>(7 * MIB / 4)?;
    expect_error(subject.device().alloc::<u8, 1>(usize::MAX >> 8), ErrorKind::OutOfMemory, &[]);
    queue.fill(&mut large, 4)?;
    assert_filled(&queue.download(&large)?, 4);
    assert!(allocator.stats().peak_reserved_bytes <= 8 * MIB);
    Ok(())
}

fn nearly_the_whole_limit_is_one_block(subject: &Subject) -> Outcome {
    subject.require(subject.device().free_bytes()? > 256 * MIB, "256 MiB of free memory")?;
    let ((allocator, queue), bytes) = (limited(subject, 140 * MIB)?, 129 * MIB + MIB / 2);
    let mut buffer = queue.alloc::<u8, 1>(bytes)?;
    queue.fill(buffer.slice_mut(bytes - 2..)?, 5)?;
    assert_eq!(queue.download(buffer.slice(bytes - 2..)?)?, [5, 5]);
    assert!((bytes..=140 * MIB).contains(&allocator.stats().reserved_bytes));
    Ok(())
}

fn statistics_count_what_was_requested(subject: &Subject) -> Outcome {
    let (allocator, queue) = limited(subject, usize::MAX)?;
    let live = || (allocator.stats().live_blocks, allocator.stats().requested_bytes);
    drop(queue.alloc::<u8, 1>(1000)?);
    let (second, line) = (queue.alloc::<u8, 1>(600)?, line!());
    assert_eq!(live(), (1, 600));
    let blocks = allocator.live_blocks();
    assert!(blocks.iter().map(|block| (block.bytes, block.call_site.line())).eq([(600, line)]));
    drop(second);
    assert_eq!(live(), (0, 0));
    let stats = allocator.stats();
    assert!(stats.peak_requested_bytes >= 1000 && stats.hits + stats.misses == 2, "{stats}");
    Ok(())
}

fn a_limit_refuses_with_the_figures(subject: &Subject) -> Outcome {
    let (_, queue) = limited(subject, 8 * MIB)?;
    let _live = queue.alloc::<u8, 1>(3 * MIB)?;
    let figures = [6, 8, 3].map(|mebibytes| Si::bytes(mebibytes * MIB).to_string());
    let figures = figures.each_ref().map(String::as_str);
    expect_error(queue.alloc::<u8, 1>(6 * MIB), ErrorKind::OutOfMemory, &figures);
    assert_eq!(queue.download(&queue.upload(&[6])?)?, [6]);
    Ok(())
}

/// Every alignment from 1 to 4,096, with odd sizes that depend on `round`.
fn odd_layouts(round: usize) -> impl Iterator<Item = Layout> {
    (0..39).map(move |index| {
        let size = 1 + 2 * ((index * 379 + round * 131) % 2500);
        Layout::from_size_align(size, 1 << (index % 13)).expect("a small layout")
    })
}

fn odd_sizes_are_aligned_and_disjoint(subject: &Subject) -> Outcome {
    #[derive(Clone, Copy, puna::Pod, puna::Zeroable)]
    #[bytemuck(crate = "puna::bytemuck")]
    #[repr(C, align(4096))]
    struct Page([u8; 4096]);

    let (allocator, queue) = limited(subject, usize::MAX)?;
    let mapped = subject.allocator(MemoryLocation::Mapped, AllocatorOptions::new())?;
    let (mut live, mut tag) = (Vec::new(), 0u8);
    for round in [0, 1, 0] {
        for layout in odd_layouts(round) {
            let (request, size) = (AllocRequest::new(layout).on(&queue), layout.size());
            let mut on_device = Buffer::<u8>::from_block(allocator.allocate(&request)?, size)?;
            let mut on_host = HostBuffer::<u8>::from_block(mapped.allocate(&request)?, size)?;
            let position = on_device.view().address().position(Some(subject.device()));
            assert!(position.is_multiple_of(layout.align()), "{layout:?} at {position:#x}");
            assert!(on_host.as_mut_ptr().addr().is_multiple_of(layout.align()), "{layout:?}");
            tag += 1;
            queue.fill(&mut on_device, tag)?;
            on_host.write()?.fill(tag);
            live.push((on_device, on_host, tag));
        }
        // Blocks that overlapped would have ruined each other's tags.
        for (on_device, on_host, tag) in &live {
            assert_filled(&queue.download(on_device)?, *tag);
            assert_filled(on_host.read()?, *tag);
        }
        live.retain(|(.., tag)| tag % 3 == 0);
    }
    View::from(&queue.alloc::<Page, 1>(3)?).cast::<u8>()?.cast::<Page>()?;
    Ok(())
}

fn trim_returns_everything_once_the_work_has_ended(subject: &Subject) -> Outcome {
    let (allocator, queue) = limited(subject, usize::MAX)?;
    let gate = Gate::on(&queue)?;
    let reads =
        SIZES.map(|len| queue.upload(&pattern(len, 7)).map(|sent| queue.download_async(&sent)));
    allocator.trim()?;
    gate.open();
    for (read, len) in reads.into_iter().zip(SIZES) {
        assert_same(&pollster::block_on(read?)?, &pattern(len, 7));
    }
    queue.wait()?;
    allocator.trim()?;
    assert_eq!(allocator.stats().reserved_bytes, 0, "{}", allocator.stats());
    Ok(())
}
