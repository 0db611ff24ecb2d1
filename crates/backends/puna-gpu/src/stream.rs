//! Streams.

use std::any::Any;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use puna_core::hal::{self, Address, Arg, BoxCopy, Fence, NativeLaunch, Stream, StreamOptions};
use puna_core::internal::Mutex;
use puna_core::{Error, ErrorKind, MemoryLocation, Priority, Result};

use crate::abort::AbortMemory;
use crate::capture::Relaxed;
use crate::device::Gpu;
use crate::download::Staging;
use crate::fence::GpuFence;
use crate::module::GpuFunction;
use crate::status::{INVALID_VALUE, reclassify};
use crate::{Handle, between_devices, output};

/// `CU_STREAM_PER_THREAD` and `hipStreamPerThread`.
const PER_THREAD: Handle = 2;

/// Keeps a driver's stream alive, for a `GpuStream` and its fences.
pub(crate) struct LiveStream {
    pub(crate) gpu: &'static Gpu,
    pub(crate) handle: Handle,
    /// Set if other code made the stream. The lock only makes it `Sync`.
    owner: Option<Mutex<Box<dyn Send>>>,
}

impl Drop for LiveStream {
    fn drop(&mut self) {
        let (gpu, handle, owner) = (self.gpu, self.handle, self.owner.take());
        // The last fence may be dropped under any lock.
        hal::defer(move || match owner {
            Some(owner) => drop(owner),
            // SAFETY: the stream is this value's own.
            None => gpu.clean_up(|calls| unsafe { calls.stream_destroy.call(handle) }),
        });
    }
}

pub(crate) struct GpuStream {
    gpu: &'static Gpu,
    handle: Handle,
    live: Arc<LiveStream>,
    /// Made for the first kernel that takes it.
    abort: Option<Arc<AbortMemory>>,
    /// The scratch word that a failure is written to.
    turn: u32,
    arguments: PackedArguments,
}

/// A launch's arguments, aligned, and the array of their addresses. Kept so as not to allocate.
#[derive(Default)]
struct PackedArguments {
    words: Vec<u64>,
    /// Indices into `words`, until `pointers` turns them into addresses.
    places: Vec<usize>,
}

impl PackedArguments {
    fn clear(&mut self) {
        self.words.clear();
        self.places.clear();
    }

    #[inline]
    fn push(&mut self, value: &[u8]) {
        self.places.push(self.words.len());
        let (words, rest) = value.as_chunks();
        self.words.extend(words.iter().copied().map(u64::from_ne_bytes));
        if !rest.is_empty() {
            let last = std::array::from_fn(|byte| rest.get(byte).copied().unwrap_or(0));
            self.words.push(u64::from_ne_bytes(last));
        }
    }

    fn pointers(&mut self) -> *mut *mut c_void {
        // A C++ struct with no fields still has a byte, which the driver reads.
        self.words.push(0);
        let words = self.words.as_ptr();
        self.places
            .iter_mut()
            .for_each(|place| *place = words.wrapping_add(*place).expose_provenance());
        if self.places.is_empty() { ptr::null_mut() } else { self.places.as_mut_ptr().cast() }
    }
}

impl GpuStream {
    pub(crate) fn new(gpu: &'static Gpu, options: StreamOptions) -> Result<Self> {
        let calls = gpu.calls();
        let _current = gpu.enter()?;
        let (mut least, mut greatest) = (0, 0);
        if options.priority != Priority::Normal {
            // SAFETY: the device is current, and both places are valid.
            unsafe { calls.priority_range.call(&mut least, &mut greatest) }?;
        }
        let priority = if options.priority == Priority::High { greatest } else { least };
        let flags = gpu.vendor.flags().non_blocking;
        // SAFETY: the device is current, and the flag is the vendor's.
        let handle = output(|stream| unsafe { calls.stream_create.call(stream, flags, priority) })?;
        Ok(Self::over(LiveStream { gpu, handle, owner: None }))
    }

    /// # Safety
    ///
    /// The stream is null, or lives as long as `owner`.
    pub(crate) unsafe fn adopt(
        gpu: &'static Gpu,
        handle: Handle,
        owner: Box<dyn Send>,
    ) -> Result<Self> {
        let _current = gpu.enter()?;
        // SAFETY: the caller vouches for the stream, and the device is current.
        let is_here = || unsafe { gpu.vendor.has_stream(gpu.index, handle) };
        let problem = if handle == PER_THREAD {
            "is another on each thread, and any thread may issue a queue's work"
        } else if !is_here()? {
            "is not in the device's context, which `Device::native_handle` gives"
        } else {
            return Ok(Self::over(LiveStream { gpu, handle, owner: Some(Mutex::new(owner)) }));
        };
        Err(Error::new(ErrorKind::InvalidArgument, format!("the stream {problem}")))
    }

    fn over(live: LiveStream) -> Self {
        let (gpu, handle, arguments) = (live.gpu, live.handle, PackedArguments::default());
        Self { gpu, handle, live: Arc::new(live), abort: None, turn: 0, arguments }
    }

    pub(crate) fn fence(&self, timed: bool) -> Result<GpuFence> {
        GpuFence::record(self.live.clone(), timed, self.abort.clone())
    }

    /// Leaves a copy to the driver.
    ///
    /// # Safety
    ///
    /// As for `copy`, with the device current.
    pub(crate) unsafe fn copy_directly(&self, copy: &BoxCopy) -> Result<()> {
        let vendor = self.gpu.vendor;
        if copy.rows == 1 {
            // SAFETY: the caller vouches for the memory.
            return unsafe { vendor.copy_row(copy, self.handle) };
        } else if self.driver_takes_box(copy)? {
            // SAFETY: the caller vouches for the memory, and the pitches are checked.
            return unsafe { vendor.copy_box(copy, self.handle) };
        }
        let mut rows =
            (0..copy.planes).flat_map(|plane| (0..copy.rows).map(move |row| [plane, row, 0]));
        rows.try_for_each(|start| {
            let (from, to) = (copy.from.advanced(start), copy.to.advanced(start));
            // SAFETY: the row is part of the caller's box.
            unsafe {
                vendor.copy_row(&BoxCopy { from, to, rows: 1, planes: 1, ..*copy }, self.handle)
            }
        })
    }

    fn driver_takes_box(&self, copy: &BoxCopy) -> Result<bool> {
        if copy.from.row_pitch.max(copy.to.row_pitch) >= self.gpu.max_pitch {
            return Ok(false);
        }
        let devices = between_devices(copy).filter(|_| !self.gpu.vendor.flags().stages_boxes);
        devices.map_or(Ok(true), |devices| self.gpu.can_be_peers(devices))
    }
}

// SAFETY: a driver's stream is in order, and an event recorded in it passes once the earlier work
// has ended and its writes to pinned and managed memory are visible.
unsafe impl Stream for GpuStream {
    fn native_handle(&self) -> usize {
        self.handle
    }

    fn is_reusable(&self) -> bool {
        self.live.owner.is_none()
    }

    unsafe fn copy(&mut self, copy: &BoxCopy) -> Result<()> {
        let may_wait =
            [&copy.from, &copy.to].iter().any(|end| end.location == MemoryLocation::Heap);
        let _relaxed = may_wait.then(|| Relaxed::new(self.gpu.vendor));
        let _current = self.gpu.enter_to_issue()?;
        let Some(staging) = Staging::for_copy(self.gpu, copy) else {
            // SAFETY: the caller vouches for the memory, and the device is current.
            return unsafe { self.copy_directly(copy) };
        };
        // SAFETY: as above. After a failure the stream is drained, before another gets the buffers.
        unsafe { staging.download(self, copy) }.inspect_err(|_| drop(self.synchronize()))
    }

    unsafe fn fill(&mut self, to: Address, pattern: &[u8], count: usize) -> Result<()> {
        let (gpu, start, stream) = (self.gpu, to.device_pointer(), self.handle);
        let (calls, _current) = (gpu.calls(), gpu.enter_to_issue()?);
        // SAFETY: the caller vouches for the memory and its alignment, and the device is current. The kernel writes
        // only those bytes, and is never unloaded.
        unsafe {
            match *pattern {
                [a] => calls.fill_8.call(start, a, count, stream),
                [a, b] => calls.fill_16.call(start, u16::from_ne_bytes([a, b]), count, stream),
                [a, b, c, d] => {
                    calls.fill_32.call(start, u32::from_ne_bytes([a, b, c, d]), count, stream)
                }
                _ => self.launch(&gpu.fill_kernel.launch(to, pattern, count)?, 0),
            }
        }
    }

    unsafe fn launch(&mut self, launch: &NativeLaunch, ticket: u32) -> Result<()> {
        let function = (&*launch.function as &dyn Any).downcast_ref::<GpuFunction>();
        let function = function.filter(|function| function.is_on(self.gpu));
        let function = function.ok_or_else(|| {
            Error::new(ErrorKind::InvalidArgument, "the kernel was built for another device")
        })?;

        self.arguments.clear();
        for argument in launch.args.iter() {
            match argument {
                Arg::Memory(address) => {
                    self.arguments.push(&address.device_pointer().to_ne_bytes())
                }
                Arg::Value(value) => self.arguments.push(value),
            }
        }
        if launch.takes_stream_state() {
            let record = match &self.abort {
                Some(record) => record,
                None => {
                    // SAFETY: the stream is live.
                    self.abort.insert(Arc::new(unsafe { AbortMemory::new(self.gpu, self.handle) }?))
                }
            };
            self.arguments.push(&record.device_pointer().to_ne_bytes());
            self.arguments.push(&record.scratch_pointer().to_ne_bytes());
            self.arguments.push(&ticket.to_ne_bytes());
            self.turn ^= u32::from(launch.is_guarded);
            self.arguments.push(&self.turn.to_ne_bytes());
        }

        // The device's limits, which core has applied, all fit 32 bits.
        let ([gx, gy, gz], [x, y, z]) =
            (launch.grid.map(|n| n as u32), launch.block.map(|n| n as u32));
        let (shared, arguments) = (launch.dynamic_shared_bytes as u32, self.arguments.pointers());
        let _current = self.gpu.enter_to_issue()?;
        // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
        unsafe {
            self.gpu.calls().launch.call(
                function.handle,
                gx,
                gy,
                gz,
                x,
                y,
                z,
                shared,
                self.handle,
                arguments,
                ptr::null_mut(),
            )
        }
    }

    fn record(&mut self, timed: bool) -> Result<Arc<dyn Fence>> {
        Ok(Arc::new(self.fence(timed)?))
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let event = GpuFence::of(fence)?.event();
        let _current = self.gpu.enter_to_issue()?;
        // SAFETY: the event is live and this API's. The wait is for what it holds now.
        unsafe { self.gpu.calls().stream_wait_event.call(self.handle, event, 0) }
    }

    fn synchronize(&mut self) -> Result<()> {
        let calls = self.gpu.calls();
        let _current = self.gpu.enter_to_clean_up()?;
        // Core takes a failure to mean that nothing runs any more, which only the device can confirm.
        // SAFETY: the stream is live, and on the current device.
        unsafe {
            calls.stream_synchronize.call(self.handle).or_else(|_| calls.device_synchronize.call())
        }
    }

    fn allocate(&mut self, bytes: usize) -> Result<Address> {
        let _current = self.gpu.enter()?;
        let (calls, pool) = self.gpu.pool()?;
        // SAFETY: the pool and the stream are live, and on the current device.
        let pointer =
            output(|pointer| unsafe { calls.alloc.call(pointer, bytes, pool, self.handle) });
        pointer
            .map(Address::on_device)
            .map_err(|error| reclassify(error, INVALID_VALUE, ErrorKind::OutOfMemory))
    }

    unsafe fn free(&mut self, address: Address) -> Result<()> {
        let _current = self.gpu.enter_to_clean_up()?;
        // SAFETY: the memory is from the pool, and the caller has ordered its uses before this.
        unsafe { self.gpu.pool()?.0.free.call(address.handle, self.handle) }
    }
}

impl Drop for GpuStream {
    fn drop(&mut self) {
        // Another stream will reuse the abort record, so no kernel here may still write it. Core drops only
        // drained streams, so this wait is short.
        if self.abort.is_some() {
            drop(self.synchronize());
        }
    }
}
