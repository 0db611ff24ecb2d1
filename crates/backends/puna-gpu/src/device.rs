//! Devices: finding them, making them current, and their memory.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::sync::{Arc, LazyLock, Once, OnceLock};

use puna_core::hal::{
    self, Address, Backend, Capabilities, Driver, Engine, Module, Source, Stream, StreamOptions,
};
use puna_core::interop::NativeDevice;
use puna_core::{Api, Device, Discovery, Error, ErrorKind, MemoryLocation, Result, Si};

use crate::abort::SpareRecords;
use crate::capture::Relaxed;
use crate::download::SpareStaging;
use crate::fence::SpareEvents;
use crate::fill::FillKernel;
use crate::module::GpuModule;
use crate::properties::describe;
use crate::status::{INVALID_VALUE, OPERATING_SYSTEM, reclassify};
use crate::stream::GpuStream;
use crate::{Calls, Compiler, Handle, PoolCalls, Vendor, output};

/// The widest memory transaction of a GPU.
const ROW_ALIGNMENT: usize = 256;

/// Registers the devices of a vendor's driver. Call it once for each vendor.
pub fn discover(api: Api, vendor: Result<impl Vendor + 'static>) -> Discovery {
    let found = vendor.and_then(|vendor| register_all(api, Box::leak(Box::new(vendor))));
    Discovery::new(api, found.map_err(|error| error.message().to_owned()))
}

fn register_all(api: Api, vendor: &'static dyn Vendor) -> Result<Vec<Device>> {
    // SAFETY: the place is valid.
    let count = output(|count| unsafe { vendor.calls().device_count.call(count) })?;
    // If one device cannot be described, none is registered: skipping it would make puna's indices differ
    // from the driver's.
    let described = (0..count.max(0) as usize).map(|index| describe(vendor, index));
    let described: Vec<_> = described.collect::<Result<_>>()?;
    let register = |(index, (properties, max_pitch)): (usize, (puna_core::Properties, usize))| {
        let gpu = Gpu {
            vendor,
            api,
            index,
            name: properties.name.clone(),
            max_pitch,
            has_pools: properties.supports_pools,
            pool: OnceLock::new(),
            compiler: OnceLock::new(),
            first_build: Once::new(),
            spare_events: SpareEvents::default(),
            spare_records: SpareRecords::default(),
            spare_staging: SpareStaging::default(),
            fill_kernel: FillKernel::default(),
        };
        Device::register(api, index, properties, GpuBackend(Box::leak(Box::new(gpu))))
    };
    Ok(described.into_iter().enumerate().map(register).collect())
}

/// One card. It lives as long as the process.
pub(crate) struct Gpu {
    pub(crate) vendor: &'static dyn Vendor,
    api: Api,
    pub(crate) index: usize,
    name: String,
    /// The driver's copies take only row pitches below this.
    pub(crate) max_pitch: usize,
    pub(crate) has_pools: bool,
    /// puna's own pool, so that its settings do not change the program's default one.
    pool: OnceLock<Handle>,
    compiler: OnceLock<Compiler>,
    first_build: Once,
    pub(crate) spare_events: SpareEvents,
    pub(crate) spare_records: SpareRecords,
    pub(crate) spare_staging: SpareStaging,
    pub(crate) fill_kernel: FillKernel,
}

/// Keeps a device current on this thread until dropped.
#[must_use]
pub(crate) struct Current {
    vendor: &'static dyn Vendor,
    previous: c_int,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        // The calls made while the device was current have taken effect, so this failure must not replace
        // their result.
        if let Err(error) = self.vendor.leave(self.previous) {
            tracing::error!(%error, "cannot restore the thread's current device");
        }
    }
}

impl Gpu {
    #[inline]
    pub(crate) fn calls(&self) -> &'static Calls {
        self.vendor.calls()
    }

    /// Makes the device current, for calls that may allocate, free or wait.
    pub(crate) fn enter(&self) -> Result<(Current, Option<Relaxed>)> {
        let relaxed = Relaxed::new(self.vendor);
        Ok((self.enter_to_issue()?, relaxed))
    }

    /// Like `enter`, for calls that only put work in a stream.
    #[inline]
    pub(crate) fn enter_to_issue(&self) -> Result<Current> {
        let previous = self.vendor.enter(self.index)?;
        Ok(Current { vendor: self.vendor, previous, stays_on_its_thread: PhantomData })
    }

    /// Like `enter`, but tries twice: a handle that is not released now is leaked.
    pub(crate) fn enter_to_clean_up(&self) -> Result<(Current, Option<Relaxed>)> {
        self.enter().or_else(|_| self.enter())
    }

    /// Runs a destructor's driver call, whose failure has nobody to go to.
    pub(crate) fn clean_up(&self, release: impl FnOnce(&Calls) -> Result<()>) {
        let _call = hal::driver_call();
        match self.enter_to_clean_up().and_then(|_current| release(self.calls())) {
            Err(error) if error.kind() != ErrorKind::DeviceLost => {
                tracing::error!(%error, "cannot release a handle")
            }
            _ => {}
        }
    }

    pub(crate) fn allocate(&self, location: MemoryLocation, bytes: usize) -> Result<Address> {
        let (calls, flags) = (self.calls(), self.vendor.flags());
        if location != MemoryLocation::Device {
            check_fits_in_ram(bytes)?;
        }
        let _current = self.enter()?;
        // SAFETY: the device is current, and the flags are the vendor's.
        let address = unsafe {
            match location {
                MemoryLocation::Device => {
                    output(|out| calls.alloc.call(out, bytes)).map(Address::on_device)
                }
                MemoryLocation::Unified => {
                    output(|out| calls.alloc_unified.call(out, bytes, flags.attach_global))
                        .map(Address::on_host)
                }
                _ => output(|out| calls.alloc_mapped.call(out, bytes, flags.mapped))
                    .map(Address::on_host),
            }
        };
        // Both statuses mean a shortage here. The only argument that can be invalid is a size that is too
        // large, and all that the operating system can refuse is pages.
        let shortage = |error, code| reclassify(error, code, ErrorKind::OutOfMemory);
        address.map_err(|error| [INVALID_VALUE, OPERATING_SYSTEM].into_iter().fold(error, shortage))
    }

    /// The device must be current.
    pub(crate) fn pool(&self) -> Result<(&'static PoolCalls, Handle)> {
        let calls = self.calls().pools.as_ref();
        let calls = calls
            .ok_or_else(|| Error::new(ErrorKind::Unsupported, "the driver has no memory pools"))?;
        if let Some(&pool) = self.pool.get() {
            return Ok((calls, pool));
        }
        let pool = self.vendor.create_pool(calls, self.vendor.device_id(self.index)?)?;
        // By default a pool gives its free memory back at every wait, and has to map it again.
        let (attribute, mut keep_everything) =
            (self.vendor.attributes().pool_release_threshold, u64::MAX);
        // SAFETY: the pool is live, and this attribute's value has 64 bits.
        let set = unsafe { calls.set_attribute.call(pool, attribute, &mut keep_everything) };
        let kept = set.map(|()| *self.pool.get_or_init(|| pool));
        if kept.as_ref().ok() != Some(&pool) {
            // SAFETY: nothing else knows of this pool.
            self.clean_up(|_| unsafe { calls.destroy.call(pool) });
        }
        kept.map(|pool| (calls, pool))
    }

    /// # Safety
    ///
    /// A binary is well formed.
    pub(crate) unsafe fn build(&'static self, source: Source<'_>) -> Result<Arc<dyn Module>> {
        let compiled = match source {
            // SAFETY: the caller vouches for the image.
            Source::Binary(image) => return Ok(Arc::new(unsafe { GpuModule::load(self, image) }?)),
            Source::Text(text) => self.compiler()?.compile(text),
            Source::Native(text, options) => self.compiler()?.compile_native(text, options),
        };
        // The compiler has registered its own exit handlers by now.
        self.first_build.call_once(hal::guard_exit);
        // SAFETY: the image is the compiler's.
        Ok(Arc::new(unsafe { GpuModule::load(self, &compiled?) }?))
    }

    /// A failure is not remembered: the compiler may be installed while the program runs.
    fn compiler(&self) -> Result<&Compiler> {
        match self.compiler.get() {
            Some(compiler) => Ok(compiler),
            None => self
                .vendor
                .compiler(self.index)
                .map(|compiler| self.compiler.get_or_init(|| compiler)),
        }
    }
}

/// Drivers promise managed memory of any size, and zeroing it would then have the process killed.
fn check_fits_in_ram(bytes: usize) -> Result<()> {
    static RAM: LazyLock<usize> = LazyLock::new(|| {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        usize::try_from(system.total_memory()).ok().filter(|&ram| ram > 0).unwrap_or(usize::MAX)
    });
    if bytes <= *RAM {
        return Ok(());
    }
    Err(Error::new(ErrorKind::OutOfMemory, format!("the host has {:.1} of RAM", Si::bytes(*RAM))))
}

struct GpuBackend(&'static Gpu);

// SAFETY: each kind of memory comes from the driver's call for it, and with unified addressing the
// host's pointer to mapped and managed memory is the device's too.
unsafe impl Backend for GpuBackend {
    fn engine(&self) -> Engine<'_> {
        Engine::Native(self)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            dialect: Some(self.0.vendor.dialect()),
            has_opaque_allocations: false,
            allows_concurrent_changes: true,
            row_alignment: ROW_ALIGNMENT,
            private_bytes_per_thread: self.0.vendor.private_bytes_per_thread(),
            private_bytes_per_block: usize::MAX,
            has_shuffles: true,
            has_atomic_volatile: true,
            may_loop_over_threads: false,
            prefers_wide_indices: false,
            has_host_atomics: self.0.vendor.flags().has_host_atomics,
        }
    }

    fn native_handle(&self) -> Result<NativeDevice> {
        let _relaxed = Relaxed::new(self.0.vendor);
        self.0.vendor.native_handle(self.0.index)
    }

    fn free_bytes(&self) -> Result<usize> {
        let _current = self.0.enter()?;
        // SAFETY: the device is current, and both places are valid.
        output(|free| unsafe { self.0.calls().memory_info.call(free, &mut 0) })
    }

    fn allocate(&self, location: MemoryLocation, bytes: usize) -> Result<Address> {
        self.0.allocate(location, bytes)
    }

    unsafe fn free(&self, location: MemoryLocation, address: Address, _bytes: usize) -> Result<()> {
        let _current = self.0.enter_to_clean_up()?;
        // SAFETY: the caller vouches that the memory is from `allocate`, and idle.
        unsafe {
            match location {
                MemoryLocation::Device | MemoryLocation::Unified => {
                    self.0.calls().free.call(address.handle)
                }
                _ => self.0.calls().free_mapped.call(address.host),
            }
        }
    }
}

// SAFETY: streams are non-blocking, and one driver's events, copies and portable host memory work
// across all of its devices.
unsafe impl Driver for GpuBackend {
    fn create_stream(&self, options: StreamOptions) -> Result<Box<dyn Stream>> {
        Ok(Box::new(GpuStream::new(self.0, options)?))
    }

    unsafe fn adopt_stream(
        &self,
        handle: usize,
        _options: StreamOptions,
        owner: Box<dyn Send>,
    ) -> Result<Box<dyn Stream>> {
        // SAFETY: the caller's promise.
        Ok(Box::new(unsafe { GpuStream::adopt(self.0, handle, owner) }?))
    }

    fn is_peer(&self, other: &Device) -> bool {
        other.api() == self.0.api
    }

    fn enable_peer_access(&self, peer: &Device) -> Result<bool> {
        peer.backend::<Self>().map_or(Ok(false), |peer| self.0.enable_peer_access(peer.0))
    }

    fn longest_fill_pattern(&self) -> usize {
        4
    }

    fn prepare_fill(&self, pattern_bytes: usize) -> bool {
        self.0.fill_kernel.prepare(self.0, pattern_bytes)
    }

    fn with_context(&self, work: &mut dyn FnMut()) -> Result<()> {
        let _current = self.0.enter_to_issue()?;
        work();
        Ok(())
    }

    unsafe fn build(&self, source: Source<'_>) -> Result<Arc<dyn Module>> {
        // SAFETY: the caller's promise.
        unsafe { self.0.build(source) }
    }

    fn compiler_identity(&self) -> Result<String> {
        Ok(format!("{} for {}", self.0.compiler()?.identity(), self.0.name))
    }

    fn trim_pool(&self) -> Result<()> {
        let (Some(calls), Some(&pool)) = (&self.0.calls().pools, self.0.pool.get()) else {
            return Ok(());
        };
        let _current = self.0.enter()?;
        // SAFETY: the pool is live, and keeps whatever is still in use.
        unsafe { calls.trim.call(pool, 0) }
    }
}
