use puna_standin::entry::PoolProperties;
use puna_standin::entry::hip::*;

use super::*;

#[test]
fn a_free_needs_a_wait_even_when_the_work_is_over() {
    with_cuda(|cuda| unsafe {
        let (stream, event, memory) = (stream(), event(), alloc(64));
        ok(cuEventRecord(event, stream));
        ok(cuMemsetD8Async(memory, 1, 64, stream));
        ok(cuEventSynchronize(event));
        breaks(cuda, Rule::FreeUnderWork, || cuMemFree_v2(memory));
        ok(cuEventRecord(event, stream));
        ok(cuEventSynchronize(event));
        ok(cuMemFree_v2(memory));
    });
}

#[test]
fn freed_memory_is_neither_used_nor_freed_again() {
    with_cuda(|cuda| unsafe {
        let (stream, memory, pinned) =
            (stream(), alloc(64), get(|address| cuMemHostAlloc(address, 64, 3)));
        breaks(cuda, Rule::BadHandle, || cuMemFree_v2(pinned));
        breaks(cuda, Rule::BadHandle, || cuMemFree_v2(memory + 4));
        ok(cuMemFree_v2(memory));
        ok(cuMemFreeHost(pinned));
        breaks(cuda, Rule::UseAfterFree, || cuMemsetD8Async(memory + 8, 0, 1, stream));
        breaks(cuda, Rule::UseAfterFree, || cuMemcpyAsync(alloc(64), pinned, 64, stream));
        breaks(cuda, Rule::BadHandle, || cuMemFree_v2(memory));
    });
}

#[test]
fn copies_and_fills_stay_inside_aligned_and_apart() {
    with_cuda(|cuda| unsafe {
        let (stream, memory) = (stream(), alloc(64));
        breaks(cuda, Rule::OutOfBounds, || cuMemsetD32Async(memory + 4, 0, 16, stream));
        breaks(cuda, Rule::BadArgument, || cuMemsetD32Async(memory + 2, 0, 1, stream));
        breaks(cuda, Rule::OverlappingCopy, || cuMemcpyAsync(memory + 31, memory, 32, stream));

        // The left half of each row goes to the right half: the spans overlap, but no byte does.
        let from = Copy3dSide {
            memory_type: 4,
            device: memory,
            pitch: 16,
            height: 2,
            ..Default::default()
        };
        let copy = Copy3d { from, to: Copy3dSide { origin: [8, 0, 0], ..from }, extent: [8, 2, 2] };
        ok(cuMemsetD32Async(memory, 0, 16, stream));
        ok(cuMemsetD32Async(memory + 48, 7, 2, stream));
        ok(cuMemcpy3DAsync_v2(&copy, stream));
        assert_eq!(download(memory + 32, 8, stream), [0, 0, 0, 0, 7, 7, 7, 7]);
        breaks(cuda, Rule::BadArgument, || {
            cuMemcpy3DAsync_v2(&Copy3d { extent: [9, 2, 2], ..copy }, stream)
        });
        breaks(cuda, Rule::BadArgument, || {
            cuMemcpy3DAsync_v2(&Copy3d { extent: [8, 3, 1], ..copy }, stream)
        });
    });
}

#[test]
fn stream_ordered_memory_follows_events_and_stays_in_its_pool() {
    with_cuda(|cuda| unsafe {
        let properties = PoolProperties {
            allocation_type: 1,
            handle_types: 0,
            location_type: 1,
            location: 0,
            reserved: [0; 9],
        };
        let pool = get(|pool| cuMemPoolCreate(pool, &properties));
        ok(cuMemPoolSetAttribute(pool, 4, &u64::MAX));
        let (a, b, event) = (stream(), stream(), event());
        let memory = get(|address| cuMemAllocFromPoolAsync(address, 400 << 20, pool, a));
        breaks(cuda, Rule::UseBeforeAllocation, || cuMemsetD8Async(memory, 0, 8, b));
        ok(cuEventRecord(event, a));
        ok(cuStreamWaitEvent(b, event, 0));
        ok(cuMemsetD8Async(memory, 0, 8, b));
        breaks(cuda, Rule::FreeUnderWork, || cuMemFreeAsync(memory, a));
        ok(cuMemFreeAsync(memory, b));
        assert_eq!(cuMemAlloc_v2(&mut 0, 400 << 20), 2);
        ok(cuMemPoolTrimTo(pool, 0));
        alloc(400 << 20);
    });
}

#[test]
fn hip_checks_directions_and_keeps_the_last_error() {
    puna_standin::isolated(|standin| unsafe {
        let hip = standin.driver(Vendor::Hip);
        let (stream, memory) = (
            get(|stream| hipStreamCreateWithPriority(stream, 1, 0)),
            get(|address| hipMalloc(address, 4)),
        );
        let mut value = 0_u32;
        let host = &raw mut value as usize;
        ok(hipMemsetD32Async(memory, 9, 1, stream));
        ok(hipMemcpyAsync(host, memory, 4, 2, stream));
        assert_eq!(value, 9, "a pageable copy is synchronous");
        assert_eq!(hipMalloc(&mut 0, usize::MAX), 2);
        assert_eq!([hipGetLastError(), hipGetLastError()], [2, 0]);
        breaks(hip, Rule::WrongDevice, || hipMemcpyAsync(host, memory, 4, 1, stream));
        ok(hipSetDevice(1));
        breaks(hip, Rule::WrongContext, || hipMemsetD8Async(memory, 0, 4, stream));
    });
}
