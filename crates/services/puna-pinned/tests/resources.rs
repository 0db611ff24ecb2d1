//! One suite for every resource, and the containers that live in them.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::{Arc, mpsc};

use puna_core::{Device, ErrorKind, HostBuffer, MemoryLocation};
use puna_pinned::{
    HeapResource, MemoryResource, PinnedResource, PinnedVec, PoolResource, ResourceHandle,
    pinned_memory_resource,
};

fn device() -> Device {
    puna_host::device().unwrap()
}

fn pinned() -> Arc<PinnedResource> {
    Arc::new(PinnedResource::new(&device()))
}

fn every_resource() -> [ResourceHandle; 5] {
    [
        (&HeapResource).into(),
        pinned().into(),
        Arc::new(PoolResource::new(HeapResource)).into(),
        Arc::new(PoolResource::new(ResourceHandle::from(pinned()))).into(),
        pinned_memory_resource(&device()).into(),
    ]
}

/// Allocates many layouts at once, and checks that each is aligned and keeps its own bytes.
fn churn(resource: &dyn MemoryResource, salt: u8) {
    let sizes = [0, 1, 63, 64, 65, 80, 127, 129, 1000, 4096, 4097, 70_001];
    let layouts = (0..=13)
        .flat_map(|bits| sizes.map(|size| Layout::from_size_align(size, 1 << bits).unwrap()));
    let fill = |(index, layout): (usize, Layout)| {
        let (start, byte) = (resource.allocate(layout).unwrap(), salt.wrapping_add(index as u8));
        assert!(start.addr().get().is_multiple_of(layout.align()), "{layout:?} from {resource:?}");
        // SAFETY: the resource has just given this many bytes.
        unsafe { start.write_bytes(byte, layout.size()) };
        (start, layout, byte)
    };
    for (start, layout, byte) in layouts.enumerate().map(fill).collect::<Vec<_>>() {
        // SAFETY: the bytes were written above, and are returned once, with their layout.
        unsafe {
            assert!(
                NonNull::slice_from_raw_parts(start, layout.size()).as_ref()
                    == vec![byte; layout.size()]
            );
            resource.deallocate(start, layout);
        }
    }
}

#[test]
fn blocks_are_aligned_and_disjoint_across_threads() {
    for resource in &every_resource() {
        std::thread::scope(|scope| {
            for salt in [0, 100, 200] {
                scope.spawn(move || (0..3).for_each(|_| churn(resource, salt)));
            }
        });
    }
}

#[test]
fn too_much_is_an_error_and_changes_nothing() {
    for resource in every_resource() {
        let mut vec = PinnedVec::new_in(resource);
        vec.push(7u64).unwrap();
        for additional in [1 << 58, usize::MAX / 8, usize::MAX] {
            assert_eq!(vec.reserve(additional).unwrap_err().kind(), ErrorKind::OutOfMemory);
        }
        assert_eq!(*vec, [7]);
    }
}

#[test]
fn resources_equal_only_those_that_can_free_their_memory() {
    let resources = every_resource();
    for (i, first) in resources.iter().enumerate() {
        for (j, second) in resources.iter().enumerate() {
            assert_eq!(first == second, i == j);
            assert_eq!(first.is_equal(&second.clone()), i == j);
        }
    }
    assert!(HeapResource.is_equal(&HeapResource));
    assert!(resources[4].is_equal(pinned_memory_resource(&device())));
}

#[test]
fn a_pool_asks_upstream_once_and_returns_what_is_unused() {
    let upstream = pinned();
    let pool = Arc::new(PoolResource::new(ResourceHandle::from(upstream.clone())));
    churn(&*pool, 0);
    let direct = 11;
    let first = upstream.stats().allocations;
    churn(&*pool, 1);
    assert_eq!(
        upstream.stats().allocations,
        first + direct,
        "only alignments above a page go upstream"
    );

    let mut kept = PinnedVec::new_in(pool.clone());
    kept.resize(100, 5u8).unwrap();
    pool.trim();
    assert_eq!(upstream.stats().allocations - upstream.stats().deallocations, 1);
    assert_eq!(*kept, [5; 100]);
    drop((kept, pool));
    assert_eq!(upstream.stats().live_bytes, 0);
}

#[test]
fn collections_live_in_pinned_memory() {
    let resource = PinnedResource::new(&device());
    let mut vec = allocator_api2::vec::Vec::new_in(&resource);
    vec.extend((0..1000u32).map(|number| (number as u8, number)));
    let boxed = allocator_api2::boxed::Box::new_in([3u16; 50], &resource);
    let mut map = hashbrown::HashMap::new_in(&resource);
    map.extend((0..500u64).map(|number| (number, number.to_string())));

    assert_eq!((vec[999].1, boxed[49], map[&42].as_str()), (999, 3, "42"));
    let stats = resource.stats();
    assert_eq!(stats.allocations - stats.deallocations, 3);
    assert_eq!(stats.live_bytes, vec.capacity() * 8 + 100 + map.allocation_size());
    drop((vec, boxed, map));
    assert_eq!(resource.stats().live_bytes, 0);
}

#[test]
fn a_vector_becomes_a_buffer_and_back_in_place() {
    for resource in every_resource() {
        let mut vec = PinnedVec::new_in(resource.clone());
        (0..100u32).for_each(|number| vec.push(number).unwrap());
        let (start, capacity) = (vec.as_ptr(), vec.capacity());

        let mut buffer = vec.into_host_buffer().unwrap();
        assert_eq!(
            (buffer.read().unwrap().as_ptr(), buffer.location()),
            (start, resource.location())
        );
        device().queue().unwrap().fill(buffer.slice_mut(50..).unwrap(), 1).unwrap();

        let mut vec = PinnedVec::from_host_buffer(buffer).unwrap();
        assert_eq!((vec.as_ptr(), vec.capacity(), vec.len()), (start, capacity, 100));
        assert_eq!((vec[49], vec.pop()), (49, Some(1)));
    }
}

#[test]
fn any_other_buffer_is_copied() {
    let vec = PinnedVec::from_host_buffer(HostBuffer::from(vec![1, 2])).unwrap();
    assert_eq!((&*vec, vec.resource().location()), (&[1, 2][..], MemoryLocation::Heap));
    let vec = PinnedVec::<u8>::from_host_buffer(device().alloc_mapped(3).unwrap()).unwrap();
    assert_eq!((&*vec, vec.resource().location()), (&[0; 3][..], MemoryLocation::Mapped));
}

#[test]
fn a_dropped_buffer_keeps_its_memory_while_work_uses_it() {
    let (resource, queue) = (pinned(), device().queue().unwrap());
    let (gate, opened) = mpsc::channel::<()>();
    queue.host_task((), move |()| _ = opened.recv()).unwrap();
    let mut vec = PinnedVec::new_in(resource.clone());
    vec.resize(1000, 9u8).unwrap();
    let mut copy = queue.alloc(1000).unwrap();
    queue.copy(&vec.into_host_buffer().unwrap(), &mut copy).unwrap();

    puna_core::internal::run_deferred();
    assert_eq!(resource.stats().live_bytes, 1000);
    drop(gate);
    assert_eq!(queue.download(&copy).unwrap(), [9; 1000]);
}

#[test]
fn empty_elements_and_vectors_allocate_nothing() {
    let resource = pinned();
    let mut nothings = PinnedVec::new_in(resource.clone());
    nothings.resize(5, ()).unwrap();
    assert_eq!(PinnedVec::from_host_buffer(nothings.into_host_buffer().unwrap()).unwrap().len(), 5);
    assert!(PinnedVec::<f64>::new_in(resource.clone()).into_host_buffer().unwrap().is_empty());
    assert_eq!(resource.stats().allocations, 0);
}

#[test]
fn a_vector_grows_by_what_it_needs_where_doubling_does_not_fit() {
    #[derive(Debug)]
    struct AtMost(usize);
    // SAFETY: what it hands out is the heap resource's.
    unsafe impl MemoryResource for AtMost {
        fn allocate(&self, layout: Layout) -> puna_core::Result<NonNull<u8>> {
            if layout.size() > self.0 {
                return Err(puna_core::Error::new(ErrorKind::OutOfMemory, "too much"));
            }
            HeapResource.allocate(layout)
        }
        unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
            // SAFETY: the caller's promise.
            unsafe { HeapResource.deallocate(start, layout) }
        }
        fn location(&self) -> MemoryLocation {
            MemoryLocation::Heap
        }
        fn device(&self) -> Option<&Device> {
            None
        }
    }
    let mut bytes = PinnedVec::new_in(&AtMost(101));
    bytes.resize(100, 1u8).unwrap();
    bytes.push(2).unwrap();
    assert_eq!(bytes.push(3).unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert_eq!((bytes.len(), bytes[100]), (101, 2));
}
