//! Loaded code, and its kernels.

use std::ffi::{CString, c_int};
use std::sync::Arc;

use puna_core::hal::{self, Address, Function, Module};
use puna_core::{Error, ErrorKind, Result};

use crate::device::Gpu;
use crate::status::{NOT_FOUND, reclassify};
use crate::{Handle, output};

pub(crate) struct GpuModule {
    gpu: &'static Gpu,
    handle: Handle,
    /// Aligned for an ELF header and terminated for PTX. Drivers that load lazily read it later.
    image: Vec<u64>,
    image_bytes: usize,
}

impl GpuModule {
    /// # Safety
    ///
    /// The image is well formed.
    pub(crate) unsafe fn load(gpu: &'static Gpu, bytes: &[u8]) -> Result<Self> {
        let (mut image, words) = (Vec::<u64>::new(), bytes.len() / 8 + 1);
        image.try_reserve_exact(words).map_err(|cause| {
            Error::new(ErrorKind::OutOfMemory, format!("cannot keep a copy of the module: {cause}"))
        })?;
        image.resize(words, 0);
        let _current = gpu.enter()?;
        // SAFETY: the copy fits with a zero byte to spare, and the module keeps it.
        let handle = unsafe {
            image.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            gpu.vendor.load(image.as_ptr().cast())
        }?;
        Ok(Self { gpu, handle, image, image_bytes: bytes.len() })
    }

    fn look_up<T>(&self, name: &str, call: impl FnOnce(&CString) -> Result<T>) -> Result<T> {
        let invalid = |_| {
            Error::new(ErrorKind::InvalidArgument, format!("the name {name:?} has a zero byte"))
        };
        let _current = self.gpu.enter()?;
        call(&CString::new(name).map_err(invalid)?)
            .map_err(|error| reclassify(error, NOT_FOUND, ErrorKind::InvalidArgument))
    }
}

// SAFETY: a function holds its module, and a module's variables live until it is unloaded.
unsafe impl Module for GpuModule {
    fn function(self: Arc<Self>, name: &str) -> Result<Arc<dyn Function>> {
        let (calls, vendor) = (self.gpu.calls(), self.gpu.vendor);
        // SAFETY: the module is loaded and its device is current.
        let (handle, max_threads, best_threads) = self.look_up(name, |name| unsafe {
            let handle = output(|function| {
                calls.module_function.call(function, self.handle, name.as_ptr())
            })?;
            let attribute = vendor.attributes().function_max_threads;
            let max_threads =
                output(|threads| calls.function_attribute.call(threads, attribute, handle))?;
            Ok((handle, max_threads.max(1) as usize, vendor.best_block_size(handle)?))
        })?;
        Ok(Arc::new(GpuFunction {
            module: self,
            handle,
            max_threads,
            // Neither header says that the suggestion heeds a kernel's launch bounds.
            best_threads: (best_threads.max(1) as usize).min(max_threads),
        }))
    }

    fn binary(&self) -> Result<Vec<u8>> {
        Ok(self.image.iter().flat_map(|word| word.to_ne_bytes()).take(self.image_bytes).collect())
    }

    fn symbol(&self, name: &str) -> Result<(Address, usize)> {
        let (mut pointer, mut bytes) = (0, 0);
        // SAFETY: the module is loaded and its device is current.
        self.look_up(name, |name| unsafe {
            self.gpu.calls().module_global.call(
                &mut pointer,
                &mut bytes,
                self.handle,
                name.as_ptr(),
            )
        })?;
        Ok((Address::on_device(pointer), bytes))
    }
}

impl Drop for GpuModule {
    fn drop(&mut self) {
        let (gpu, handle, image) = (self.gpu, self.handle, std::mem::take(&mut self.image));
        // Unloading waits for the whole device.
        hal::defer(move || {
            // SAFETY: core held the module until its launches and the uses of its variables had ended.
            gpu.clean_up(|calls| unsafe { calls.module_unload.call(handle) });
            drop(image);
        });
    }
}

pub(crate) struct GpuFunction {
    module: Arc<GpuModule>,
    pub(crate) handle: Handle,
    max_threads: usize,
    best_threads: usize,
}

impl GpuFunction {
    pub(crate) fn is_on(&self, gpu: &Gpu) -> bool {
        std::ptr::eq(self.module.gpu, gpu)
    }
}

impl Function for GpuFunction {
    fn max_threads_per_block(&self) -> usize {
        self.max_threads
    }

    fn preferred_threads_per_block(&self) -> usize {
        self.best_threads
    }

    fn blocks_per_multiprocessor(&self, threads: usize) -> Result<usize> {
        let gpu = self.module.gpu;
        let _current = gpu.enter()?;
        // SAFETY: the function's module is loaded and its device is current.
        let blocks = output(|blocks| unsafe {
            gpu.calls().resident_blocks.call(blocks, self.handle, threads as c_int, 0)
        })?;
        Ok(blocks.max(1) as usize)
    }

    fn allow_more_shared_memory(&self) -> Result<Option<usize>> {
        let gpu = self.module.gpu;
        let _current = gpu.enter()?;
        // SAFETY: the function's module is loaded and its device is current.
        unsafe { gpu.vendor.allow_more_shared_memory(gpu.index, self.handle) }
    }
}
