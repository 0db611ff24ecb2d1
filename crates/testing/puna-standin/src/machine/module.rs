//! Modules, their functions and variables, and launches.

use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::sync::Arc;

use super::clock::Clock;
use super::memory::Kind;
use super::rules::{Failure, Outcome, broken, require, status};
use super::{
    Driver, Handle, MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES, MAX_SHARED_BYTES_ON_REQUEST,
    MAX_THREADS, Vendor, device_of, find, new_handle,
};
use crate::kernel::grid::{self, Shape};
use crate::kernel::image::{self, Code};
use crate::kernel::object::Kernel;

const MAX_PARAMETER_BYTES: usize = 4096;

pub(super) struct Module {
    code: Code,
    functions: HashMap<String, Handle>,
    /// The address and size of each variable that was asked for.
    symbols: HashMap<String, (usize, usize)>,
    uses: Clock,
}

pub(super) struct Function {
    module: Handle,
    /// `None` for a vendor's own machine code, which loads but cannot run.
    kernel: Option<Arc<Kernel>>,
    /// The most that a launch may have, the kernel's own included.
    most_shared_bytes: usize,
}

/// The two ways to pass a launch its arguments.
pub(crate) struct Arguments {
    pub pointers: *mut *mut c_void,
    pub extra: *mut *mut c_void,
    /// What ends `extra`: the vendors differ.
    pub end: usize,
}

impl Arguments {
    /// Copies the arguments, as a launch does before it returns.
    ///
    /// # Safety
    /// The arrays are as the headers describe, for this kernel.
    unsafe fn pack(&self, kernel: &Kernel) -> Outcome<Vec<u8>> {
        require!(
            self.pointers.is_null() || self.extra.is_null(),
            BadArgument,
            "both kernelParams and extra are given"
        );
        let mut packed = vec![0; kernel.parameter_bytes()];
        if packed.is_empty() {
            return Ok(packed);
        }
        require!(
            !(self.pointers.is_null() && self.extra.is_null()),
            BadArgument,
            "the kernel takes arguments"
        );
        // SAFETY: the caller vouches for the arrays and for what they point to.
        unsafe {
            if self.extra.is_null() {
                for (index, place) in kernel.parameters.iter().enumerate() {
                    let value = (*self.pointers.add(index)).cast();
                    packed[place.clone()]
                        .copy_from_slice(std::slice::from_raw_parts(value, place.len()));
                }
                return Ok(packed);
            }
            let item = |index: usize| *self.extra.add(index) as usize;
            require!(
                item(0) == 1 && item(2) == 2 && item(4) == self.end,
                BadArgument,
                "extra is not buffer, size, end"
            );
            let (given, needed) = (*(item(3) as *const usize), packed.len());
            require!(
                given == needed,
                BadArgument,
                "{given} bytes of arguments for a kernel that takes {needed}"
            );
            packed.copy_from_slice(std::slice::from_raw_parts(item(1) as *const u8, needed));
        }
        Ok(packed)
    }
}

impl Driver {
    /// # Safety
    /// `image` is null, an ELF file, an offload bundle or a C string.
    pub(crate) unsafe fn load_module(&self, image: *const c_void) -> Outcome<Handle> {
        let device = self.current_alive()?;
        require!(!image.is_null(), BadArgument, "a null image");
        // SAFETY: the caller vouches for the image.
        let code = unsafe { image::load(image.cast(), self.vendor, device) }?;
        let handle = new_handle(device);
        let module = Module {
            code,
            functions: HashMap::new(),
            symbols: HashMap::new(),
            uses: Clock::default(),
        };
        self.state().modules.insert(handle, module);
        Ok(handle)
    }

    pub(crate) fn unload_module(&self, handle: Handle) -> Outcome {
        let state = &mut *self.state();
        let module = find(&mut state.modules, handle, "module")?;
        let (uses, symbols) = (module.uses.clone(), module.symbols.clone());
        let device = self.owner(handle)?;
        require!(
            !self.is_unordered(state, &uses, None),
            FreeUnderWork,
            "nothing has waited for the module's launches"
        );
        for (address, _) in symbols.into_values() {
            self.release(state, address, None, |kind| kind == Kind::Symbol)?;
        }
        state.functions.retain(|_, function| function.module != handle);
        state.modules.remove(&handle);
        self.alive(device)
    }

    pub(crate) fn function(&self, handle: Handle, name: &str) -> Outcome<Handle> {
        let state = &mut *self.state();
        let module = find(&mut state.modules, handle, "module")?;
        let device = self.owner(handle)?;
        self.alive(device)?;
        if let Some(&function) = module.functions.get(name) {
            return Ok(function);
        }
        let kernel = module.code.kernel(name)?.map(Arc::new);
        let function = new_handle(device);
        module.functions.insert(name.to_owned(), function);
        let most_shared_bytes = MAX_SHARED_BYTES;
        state.functions.insert(function, Function { module: handle, kernel, most_shared_bytes });
        Ok(function)
    }

    pub(crate) fn symbol(&self, handle: Handle, name: &str) -> Outcome<(usize, usize)> {
        let state = &mut *self.state();
        let module = find(&mut state.modules, handle, "module")?;
        let device = self.owner(handle)?;
        self.alive(device)?;
        if let Some(&symbol) = module.symbols.get(name) {
            return Ok(symbol);
        }
        let (host, len) = module.code.variable(name)?;
        let symbol = (state.memory.add_symbol(device, host, len), len);
        module.symbols.insert(name.to_owned(), symbol);
        Ok(symbol)
    }

    /// A function's greatest block size and its static shared bytes.
    fn function_limits(&self, handle: Handle) -> Outcome<(u32, usize)> {
        let kernel = find(&mut self.state().functions, handle, "function")?.kernel.clone();
        self.alive(self.owner(handle)?)?;
        Ok(kernel.map_or((MAX_THREADS, 0), |kernel| (kernel.max_threads, kernel.shared_bytes())))
    }

    /// The vendors number these attributes alike.
    pub(crate) fn function_attribute(&self, handle: Handle, attribute: c_int) -> Outcome<c_int> {
        let (max_threads, shared_bytes) = self.function_limits(handle)?;
        match attribute {
            0 => Ok(max_threads as c_int),
            1 => Ok(shared_bytes as c_int),
            _ => Err(broken!(BadArgument, "the stand-in has no function attribute {attribute}")),
        }
    }

    pub(crate) fn allow_dynamic_shared_bytes(&self, handle: Handle, bytes: c_int) -> Outcome {
        let in_all = self.function_limits(handle)?.1.saturating_add(bytes as usize);
        require!(
            in_all <= MAX_SHARED_BYTES_ON_REQUEST,
            BadArgument,
            "{in_all} shared bytes in all"
        );
        find(&mut self.state().functions, handle, "function")?.most_shared_bytes = in_all;
        Ok(())
    }

    /// The least grid and the block size that fill a device, which holds 2,048 threads on each multiprocessor.
    pub(crate) fn best_occupancy(&self, handle: Handle, limit: c_int) -> Outcome<(c_int, c_int)> {
        require!(limit >= 0, BadArgument, "a block size limit of {limit}");
        let max_threads = self.function_limits(handle)?.0 as c_int;
        let block = if limit == 0 { max_threads } else { max_threads.min(limit) };
        Ok((self.resident_blocks(handle, block)? * super::MULTIPROCESSORS, block))
    }

    pub(crate) fn resident_blocks(&self, handle: Handle, block: c_int) -> Outcome<c_int> {
        require!(block > 0, BadArgument, "a block size of {block}");
        let fits = block as u32 <= self.function_limits(handle)?.0;
        Ok(if fits { (2048 / block).min(32) } else { 0 })
    }

    /// # Safety
    /// The arguments suit the kernel, and the kernel is sound with them.
    pub(crate) unsafe fn launch(
        &self,
        handle: Handle,
        shape: Shape,
        stream: Handle,
        arguments: &Arguments,
    ) -> Outcome {
        let (mut state, device) = self.begin(stream)?;
        let function = find(&mut state.functions, handle, "function")?;
        require!(
            device_of(handle) == device,
            WrongDevice,
            "the function and the stream are on different devices"
        );
        let (module, most_shared_bytes, kernel) = (
            function.module,
            function.most_shared_bytes,
            function.kernel.clone().ok_or(Failure::Status(status::NOT_SUPPORTED))?,
        );
        let within = |sizes: [u32; 3], limits: [u32; 3]| {
            sizes.iter().zip(limits).all(|(size, limit)| (1..=limit).contains(size))
        };
        let fits = within(shape.grid, MAX_GRID)
            && within(shape.block, MAX_BLOCK)
            && shape.block.iter().product::<u32>() <= kernel.max_threads
            && shape.shared_bytes + kernel.shared_bytes() <= most_shared_bytes
            && kernel.parameter_bytes() <= MAX_PARAMETER_BYTES;
        if !fits {
            return Err(Failure::Status(status::INVALID_VALUE));
        }
        let countable = shape
            .grid
            .iter()
            .zip(shape.block)
            .all(|(grid, block)| grid.checked_mul(block).is_some());
        require!(
            countable || self.vendor == Vendor::Cuda,
            BadArgument,
            "HIP allows under 2^32 threads in a dimension"
        );

        // SAFETY: the caller vouches for the arguments.
        let mut packed = unsafe { arguments.pack(&kernel) }?;
        let table = |&position: &usize| {
            let place = kernel.parameters[position].clone();
            (usize::from_ne_bytes(packed[place.clone()].try_into().expect("a pointer")), place)
        };
        let tables = Vec::from_iter(kernel.tables.iter().map(table));
        // The kernel runs on the host, so every word that is a device address becomes the real one.
        let mut held = Vec::new();
        for word in packed.as_chunks_mut::<8>().0 {
            let address = usize::from_ne_bytes(*word);
            let access = self.access(&mut state, stream, address, 0)?;
            require!(
                access.device.is_none_or(|owner| owner == device),
                WrongDevice,
                "{address:#x} is on another device"
            );
            *word = access.host.to_ne_bytes();
            held.push(access);
        }
        let state = &mut *state;
        let queue = find(&mut state.streams, stream, "stream")?;
        find(&mut state.modules, module, "module")?.uses.note_use(
            stream,
            queue.next(),
            &state.observed,
        );
        let vendor = self.vendor;
        queue.run(move || {
            let _held = held;
            // So does every address in a table of pointers, which earlier work may only now have written.
            let mut real_tables = Vec::new();
            for (address, place) in tables {
                let real = vendor.driver().state().memory.real_pointers(address, device);
                packed[place].copy_from_slice(&real.as_ptr().expose_provenance().to_ne_bytes());
                real_tables.push(real);
            }
            // SAFETY: the caller vouches for the kernel, and the memory that it names is held.
            let done = unsafe { grid::run(&kernel, shape, (vendor, device), &packed) }?;
            let work = &mut super::lock(&vendor.driver().control).work;
            work.threads += done.threads;
            work.warp_operations += done.warp_operations;
            Ok(())
        });
        Ok(())
    }
}
