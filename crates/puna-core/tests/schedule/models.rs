//! Small programs on the real scheduler and allocator, under every interleaving that loom finds
//! within a bound on preemptions. A lost wake-up shows as a deadlock.

use std::mem::forget;
use std::sync::atomic::{AtomicU64, Ordering};

use loom::cell::UnsafeCell;
use loom::future::block_on;
use loom::thread::{Builder, JoinHandle};
use puna_alloc::{AllocatorOptions, AllocatorPolicy, DeviceAllocator};
use puna_core::hal::{Address, Backend, Capabilities, Engine, Workers};
use puna_core::internal::{self, Access, Binding, SharedBuffer};
use puna_core::interop::NativeDevice;
use puna_core::*;

use crate::fake;

/// Checks `program` with up to `preemptions`, or as many as `LOOM_MAX_PREEMPTIONS` says. With more,
/// some models take minutes or start more threads than loom's five.
///
/// Programs forget what they are done with, unless dropping it is their subject: each drop would
/// multiply the interleavings.
fn check(preemptions: usize, program: fn() -> Result<()>) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    model.max_branches = 10_000;
    let runs = lasting(AtomicU64::new(0));
    model.check(move || {
        runs.fetch_add(1, Ordering::Relaxed);
        program().unwrap();
    });
    println!("{runs:?} interleavings");
}

fn spawn<R: Send + 'static>(work: impl FnOnce() -> Result<R> + Send + 'static) -> JoinHandle<R> {
    Builder::new().stack_size(1 << 15).spawn(|| work().unwrap()).unwrap()
}

/// A CPU with one thread, whose memory is never given back.
struct Cpu;

// SAFETY: each allocation is zeroed memory of its own.
unsafe impl Backend for Cpu {
    fn engine(&self) -> Engine<'_> {
        Engine::Cpu(self)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::CPU
    }

    fn native_handle(&self) -> Result<NativeDevice> {
        Ok(NativeDevice::new(0, 0))
    }

    fn free_bytes(&self) -> Result<usize> {
        Ok(0)
    }

    fn allocate(&self, _: MemoryLocation, bytes: usize) -> Result<Address> {
        Ok(Address::on_host(vec![0; bytes].leak().as_mut_ptr()))
    }

    unsafe fn free(&self, _: MemoryLocation, _: Address, _: usize) -> Result<()> {
        Ok(())
    }
}

// SAFETY: it calls each part once, in turn.
unsafe impl Workers for Cpu {
    fn count(&self) -> usize {
        1
    }

    fn run(&self, parts: usize, job: &(dyn Fn(usize) + Sync)) {
        (0..parts).for_each(job);
    }
}

fn cpu() -> Device {
    let mut properties = Properties::new("model".to_owned(), DeviceKind::Cpu);
    properties.memory_bytes = 1 << 30;
    Device::register(Api::Host, 0, properties, Cpu)
}

fn gpu() -> Device {
    fake::device(|_| Ok(()))
}

fn lasting<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Stands for the contents of a buffer. Loom fails the model if two uses are not ordered.
#[derive(Default)]
struct Contents(UnsafeCell<u32>);

// SAFETY: loom checks every access.
unsafe impl Sync for Contents {}

impl Contents {
    fn change(&self, change: impl FnOnce(u32) -> u32) -> u32 {
        // SAFETY: as above.
        self.0.with_mut(|value| unsafe {
            *value = change(*value);
            *value
        })
    }

    /// Queues appending `digit`, as a write of `views`.
    fn append<const N: usize, const D: usize>(
        &'static self,
        queue: &Queue,
        views: [ViewMut<'_, u8, D>; N],
        digit: u32,
    ) -> Result<()> {
        let bindings = views.map(|view| Binding::exclusive(view, Access::Write));
        let job = move |_: &dyn Workers| Ok(_ = self.change(|value| 10 * value + digit));
        // SAFETY: the job touches none of puna's memory.
        unsafe { internal::launch_host(queue, "append", &bindings, false, job) }
    }

    fn get(&self) -> u32 {
        self.change(|value| value)
    }
}

#[test]
fn two_threads_submit_to_one_queue() {
    check(4, || {
        let (queue, contents) = (lasting(cpu().queue()?), lasting(Contents::default()));
        let other = spawn(|| contents.append::<0, 1>(queue, [], 2));
        contents.append::<0, 1>(queue, [], 1)?;
        other.join().unwrap();
        queue.wait()?;
        assert!(matches!(contents.get(), 12 | 21));
        Ok(())
    });
}

#[test]
fn two_threads_share_a_blocking_queue() {
    check(4, || {
        let (queue, contents) = (blocking_queue(&cpu())?, lasting(Contents::default()));
        let other = spawn(|| contents.append::<0, 1>(queue, [], 2));
        contents.append::<0, 1>(queue, [], 1)?;
        other.join().unwrap();
        assert!(matches!(contents.get(), 12 | 21));
        Ok(())
    });
}

#[test]
fn two_queues_race_for_two_buffers_in_opposite_order() {
    check(4, || {
        let (device, contents) = (cpu(), lasting(Contents::default()));
        let blocking = || blocking_queue(&device);
        let shared = || device.alloc::<u8, 1>(1).map(SharedBuffer::new).map(lasting);
        let (first, second, a, b) = (blocking()?, blocking()?, shared()?, shared()?);
        let other = spawn(|| contents.append(second, [b.view_mut(), a.view_mut()], 2));
        contents.append(first, [a.view_mut(), b.view_mut()], 1)?;
        other.join().unwrap();
        assert!(matches!(contents.get(), 12 | 21));
        Ok(())
    });
}

#[test]
fn a_failure_reaches_the_queue_that_reads_the_result() {
    check(4, || {
        let device = cpu();
        let (failing, reader) = (lasting(device.queue()?), lasting(device.queue()?));
        let mut buffer = HostBuffer::<u8>::heap(1)?;
        failing.try_host_task(&mut buffer, |_| Err("no".into()))?;
        reader.host_task(&buffer, |_| panic!("it ran on a failed result"))?;
        assert!(reader.wait().unwrap_err().message().ends_with("failed: no"));
        forget(buffer);
        Ok(())
    });
}

fn blocking_queue(device: &Device) -> Result<&'static Queue> {
    device.queue_with(QueueOptions::new().blocking(true)).map(lasting)
}

#[test]
fn two_threads_write_a_column_each_and_a_row_comes_after_both() {
    check(3, || {
        let device = cpu();
        let grid = lasting(SharedBuffer::new(device.alloc::<u8, 2>([2, 2])?));
        let [left, right] = [(); 2].map(|()| lasting(Contents::default()));
        let (first, second) = (lasting(device.queue()?), blocking_queue(&device)?);
        let other = spawn(|| right.append(second, [grid.view_mut().slice((.., 1))?], 2));
        left.append(first, [grid.view_mut().slice((.., 0))?], 1)?;
        let job = |_: &dyn Workers| Ok(_ = (left.change(|old| old + 10), right.change(|_| 7)));
        let row = [Binding::write(grid.view_mut().slice((1, ..))?)];
        // SAFETY: the job touches none of puna's memory.
        unsafe { internal::launch_host(blocking_queue(&device)?, "row", &row, false, job) }?;
        other.join().unwrap();
        assert!(matches!((left.get(), right.get()), (11, 7 | 72)));
        Ok(())
    });
}

#[test]
fn a_write_of_one_half_does_not_wait_for_the_other() {
    check(4, || {
        let (held, contents) = (lasting(cpu().queue()?), lasting(Contents::default()));
        let (mut buffer, (open, gate)) = (HostBuffer::<u8>::heap(2)?, loom::sync::mpsc::channel());
        held.host_task(buffer.slice_mut(..1)?, move |left| left[0] = gate.recv().unwrap())?;
        contents.append(blocking_queue(held.device())?, [buffer.slice_mut(1..)?], 2)?;
        open.send(7).unwrap();
        assert_eq!(buffer.read()?, [7, 0]);
        forget(buffer);
        Ok(())
    });
}

#[test]
fn a_write_of_one_half_hides_no_read_of_the_whole() {
    check(2, || {
        let device = cpu();
        let buffer = lasting(SharedBuffer::new(device.alloc::<u8, 1>(2)?));
        let [left, right] = [(); 2].map(|()| lasting(Contents::default()));
        let job = |_: &dyn Workers| Ok(_ = (left.change(|_| 1), right.change(|_| 1)));
        let (reader, whole) = (lasting(device.queue()?), [Binding::read(buffer.view())]);
        // SAFETY: the job touches none of puna's memory.
        unsafe { internal::launch_host(reader, "read", &whole, false, job) }?;
        let (first, second) = (blocking_queue(&device)?, blocking_queue(&device)?);
        let other = spawn(|| left.append(first, [buffer.view_mut().slice(..1)?], 2));
        right.append(second, [buffer.view_mut().slice(1..)?], 3)?;
        other.join().unwrap();
        assert_eq!((left.get(), right.get()), (12, 13));
        Ok(())
    });
}

#[test]
fn a_failure_reaches_the_box_that_intersects_and_spares_the_one_beside() {
    check(3, || {
        let (device, contents) = (cpu(), lasting(Contents::default()));
        let (failing, mut buffer) = (lasting(device.queue()?), HostBuffer::<u8>::heap(3)?);
        failing.try_host_task(buffer.slice_mut(..2)?, |_| Err("no".into()))?;
        let healthy = blocking_queue(&device)?;
        contents.append(healthy, [buffer.slice_mut(2..)?], 1)?;
        assert!(contents.append(healthy, [buffer.slice_mut(1..)?], 2).is_err());
        assert!(contents.get() == 1 && buffer.read().is_err());
        forget(buffer);
        Ok(())
    });
}

#[test]
fn a_future_is_woken_whoever_else_waits_or_gives_up() {
    check(4, || {
        let (queue, contents) = (lasting(cpu().queue()?), lasting(Contents::default()));
        queue.host_task((), |()| _ = contents.change(|_| 1))?;
        let mut abandoned = queue.wait_async();
        let other = spawn(move || {
            let mut context = std::task::Context::from_waker(std::task::Waker::noop());
            _ = std::pin::Pin::new(&mut abandoned).poll(&mut context);
            Ok(())
        });
        block_on(queue.wait_async())?;
        assert_eq!(contents.get(), 1);
        other.join().unwrap();
        Ok(())
    });
}

#[test]
fn a_future_gets_a_fence_whatever_another_thread_issues() {
    check(2, || {
        let queue = lasting(gpu().queue()?);
        let (mut ours, mut theirs) = (queue.alloc::<u8, 1>(1)?, queue.alloc::<u8, 1>(1)?);
        let other = spawn(move || queue.fill(&mut theirs, 2).map(|()| forget(theirs)));
        queue.fill(&mut ours, 1)?;
        block_on(queue.wait_async())?;
        other.join().unwrap();
        forget(ours);
        Ok(())
    });
}

#[test]
fn a_stream_waits_for_another_streams_write() {
    check(3, || {
        let device = gpu();
        let (writer, reader) = (lasting(device.queue()?), lasting(device.queue()?));
        let (mut buffer, mut copy) = (writer.alloc::<u8, 1>(1)?, reader.alloc_mapped(1)?);
        writer.fill(&mut buffer, 7)?;
        reader.copy(&buffer, &mut copy)?;
        assert_eq!(copy.read()?, [7]);
        forget((buffer, copy));
        Ok(())
    });
}

#[test]
fn an_abort_is_known_before_the_stream_that_waited_for_it_completes() {
    check(3, || {
        let device = gpu();
        let (writer, reader) = (lasting(device.queue()?), lasting(device.queue()?));
        let (mut buffer, mut copy) = (writer.alloc::<u8, 1>(1)?, reader.alloc_mapped(1)?);
        fake::launch_abort(writer, &[Binding::write(buffer.view_mut())])?;
        reader.copy(&buffer, &mut copy)?;
        assert_eq!(copy.read().unwrap_err().kind(), ErrorKind::KernelAborted);
        forget((buffer, copy));
        Ok(())
    });
}

#[test]
fn a_task_runs_after_the_stream_work_before_it() {
    check(3, || {
        let queue = lasting(gpu().queue()?);
        let (mut buffer, mut copy) = (queue.alloc::<u8, 1>(1)?, queue.alloc_mapped(1)?);
        queue.fill(&mut buffer, 7)?;
        queue.copy(&buffer, &mut copy)?;
        queue.host_task(&mut copy, |copy| copy[0] += 1)?;
        assert_eq!(block_on(copy.read_async())?, [8]);
        forget((buffer, copy));
        Ok(())
    });
}

#[test]
fn an_owner_is_dropped_only_after_its_work() {
    struct Owner(&'static Contents, loom::sync::mpsc::Sender<u32>);
    impl Drop for Owner {
        fn drop(&mut self) {
            self.1.send(self.0.get()).unwrap();
        }
    }
    check(4, || {
        let (queue, contents) = (lasting(cpu().queue()?), lasting(Contents::default()));
        let (sender, seen) = loom::sync::mpsc::channel();
        let (byte, owner) = (std::ptr::from_mut(Box::leak(Box::new(0u8))), Owner(contents, sender));
        // SAFETY: the byte is the buffer's for good.
        let mut buffer = unsafe { Buffer::from_raw_parts(queue.device(), byte.cast(), 1, owner) }?;
        contents.append(queue, [buffer.view_mut()], 1)?;
        drop(buffer);
        assert_eq!(seen.recv().unwrap(), 1);
        Ok(())
    });
}

/// Two queues on one caching allocator, which has room for a few blocks.
fn cached_queues() -> Result<(&'static DeviceAllocator, [&'static Queue; 2])> {
    let device = cpu();
    let options = AllocatorOptions::new().policy(AllocatorPolicy::Caching).max_total_bytes(4096);
    let allocator = lasting(DeviceAllocator::new(&device, MemoryLocation::Device, options)?);
    let queue = || device.queue_with(QueueOptions::new().allocator(allocator.clone())).map(lasting);
    Ok((allocator, [queue()?, queue()?]))
}

#[test]
fn a_block_that_another_queue_uses_is_not_reused_before_that_ends() {
    check(4, || {
        let (_, [own, other]) = cached_queues()?;
        let (mut block, contents) = (own.alloc::<u8, 1>(1)?, lasting(Contents::default()));
        let address = block.view().address();
        contents.append(other, [block.view_mut()], 1)?;
        let dropper = spawn(move || Ok(drop(block)));
        let mut next = own.alloc::<u8, 1>(1)?;
        if next.view().address() == address {
            assert_eq!(contents.get(), 1);
            contents.append(own, [next.view_mut()], 2)?;
            own.wait()?;
        }
        dropper.join().unwrap();
        forget(next);
        Ok(())
    });
}

#[test]
fn a_block_with_a_box_on_each_of_two_queues_is_not_reused_before_both_end() {
    check(2, || {
        let (_, [own, other]) = cached_queues()?;
        let (mut block, contents) = (own.alloc::<u8, 1>(2)?, lasting(Contents::default()));
        let address = block.view().address();
        contents.append(other, [block.slice_mut(..1)?], 1)?;
        own.fill(block.slice_mut(1..)?, 0)?;
        own.wait()?;
        let dropper = spawn(move || Ok(drop(block)));
        let next = own.alloc::<u8, 1>(2)?;
        assert!(next.view().address() != address || contents.get() == 1);
        dropper.join().unwrap();
        forget(next);
        Ok(())
    });
}

#[test]
fn two_threads_never_take_one_block_from_a_queues_shelf() {
    check(4, || {
        let (allocator, [queue, _]) = cached_queues()?;
        drop(queue.alloc::<u8, 1>(1)?);
        let other = spawn(|| {
            drop(queue.alloc::<u8, 1>(1)?);
            queue.alloc::<u8, 1>(1)
        });
        let (ours, theirs) = (queue.alloc::<u8, 1>(1)?, other.join().unwrap());
        assert_ne!(ours.view().address(), theirs.view().address());
        let stats = allocator.stats();
        assert_eq!((stats.live_blocks, stats.requested_bytes), (2, 2));
        assert_eq!(stats.reserved_bytes, stats.cached_bytes + 512);
        Ok(())
    });
}
