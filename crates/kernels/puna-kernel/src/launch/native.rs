//! Launches on CUDA, HIP and OpenCL devices.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use puna_compiler::emit::{self, Dialect, Emitted, Target, Variant};
use puna_core::hal::{Function, NativeLaunch, SCRATCH_WORDS};
use puna_core::internal::{Mutex, launch_native};
use puna_core::{Api, Device, DeviceKind, Error, ErrorKind, Queue, Result};

use super::binder::Binder;
use super::disk;
use super::geometry::{as_xyz, block_for, lowered, parts_covering};
use super::program::Program;
use crate::ir;

/// Up to here an index, with a grid's stride added to it, fits 32 bits.
const NARROW_LIMIT: usize = (1 << 31) - (1 << 16);
/// The most blocks of a grid that strides. HIP counts the threads of each dimension in 32 bits.
const MOST_STRIDING_BLOCKS: usize = 1 << 20;
/// Blocks merge their reductions atomically, so there are only enough of them to fill the device this often.
const MERGING_WAVES: usize = 2;
/// A CPU under OpenCL runs a block's threads in turn, so their strides through memory should be few.
const MERGING_BLOCKS_ON_CPU: usize = 1 << 14;
/// Rows with fewer packs than a warp has threads gain nothing from them.
const LEAST_PACKS_IN_ROW: usize = 32;

/// A program's compiled forms on one device.
#[derive(Debug)]
pub(crate) struct Native {
    program: &'static Program,
    dialect: Dialect,
    /// The program's kernel, after the passes for drivers.
    kernel: ir::Kernel,
    variants: [OnceLock<Compiled>; 3],
    /// Held while compiling, so that threads which launch at once compile once.
    compiling: Mutex<()>,
}

struct Compiled {
    function: Arc<dyn Function>,
    /// In a frame kernel, the exact size of a block.
    most_threads: usize,
    preferred_threads: usize,
    most_blocks: usize,
}

impl std::fmt::Debug for Compiled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Compiled for {} threads", self.most_threads)
    }
}

impl Native {
    pub fn new(program: &'static Program, device: &Device) -> Result<Self> {
        let dialect = match device.api() {
            Api::Cuda => Dialect::Cuda,
            Api::Hip => Dialect::Hip,
            Api::OpenCl => Dialect::OpenCl,
            _ => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("{device} has no kernel compiler"),
                ));
            }
        };
        let most_sums = SCRATCH_WORDS - emit::FIRST_ERROR_WORD;
        program.check_limit(device, "sums of `f32`", program.summary.float_sums, most_sums)?;
        let kernel = puna_compiler::passes::for_drivers(&program.kernel);
        Ok(Self {
            program,
            dialect,
            kernel,
            variants: Default::default(),
            compiling: Mutex::default(),
        })
    }

    /// Compiles the variant that suits the launch, and queues it if there is a `queue`. `tiling` is a spec's
    /// frame, and its items for each worker.
    ///
    /// # Safety
    ///
    /// `binder` has bound all the ports of this program on `device`, for `extents` or their unflattened form.
    #[track_caller]
    pub unsafe fn launch(
        &self,
        device: &Device,
        queue: Option<&Queue>,
        binder: &mut Binder<'_, '_>,
        extents: &[usize],
        tiling: Option<(&[usize], usize)>,
    ) -> Result<()> {
        let (Program { kernel, summary, .. }, properties) = (self.program, device.properties());
        let (bindings, arguments) =
            binder.native_parts().expect("a launch on a driver gathers its arguments");
        let mut units = as_xyz(extents);
        let items = units.into_iter().fold(1, usize::saturating_mul);
        if items == 0 && queue.is_some() {
            return Ok(());
        }

        let pack = summary.pack.filter(|pack| {
            let is_aligned = arguments.starts_are_aligned && arguments.rows_are_aligned;
            self.dialect.packs() && is_aligned && units[0] >= LEAST_PACKS_IN_ROW * pack
        });
        let step = pack.unwrap_or(1);
        units[0] = parts_covering(units[0], step);
        let tiling = tiling.filter(|_| kernel.frame.is_none());
        let rounds = tiling.map_or(1, |(_, items_per_worker)| items_per_worker.div_ceil(step));

        let mut variant = match items.max(arguments.longest_span) {
            size if size > NARROW_LIMIT => Variant::Wide,
            _ if summary.merges || rounds > 1 => Variant::Striding,
            _ => Variant::Direct,
        };
        let (compiled, grid, block) = loop {
            let compiled = self.compiled(device, variant)?;
            let block = match (&kernel.frame, tiling) {
                (Some(_), _) => [compiled.most_threads, 1, 1],
                (None, Some((frame, items_per_worker))) => {
                    let [x, y, z] = as_xyz(frame);
                    lowered(
                        [x / items_per_worker, y, z],
                        compiled.most_threads,
                        properties.max_block_extents,
                    )
                }
                (None, None) => {
                    block_for(units, compiled.preferred_threads, summary.has_windows, properties)
                }
            };
            let covered =
                kernel.frame.as_deref().map_or([block[0] * rounds, block[1], block[2]], as_xyz);
            let wanted =
                std::array::from_fn(|axis| parts_covering(units[axis], covered[axis]).max(1));
            let grid = lowered(wanted, compiled.most_blocks, properties.max_grid_extents);
            if variant != Variant::Direct || grid == wanted {
                break (compiled, grid, block);
            }
            variant = Variant::Striding;
        };
        let Some(queue) = queue else { return Ok(()) };

        let header = extents.iter().copied().chain([usize::from(pack.is_some())]);
        arguments.numbers.iter_mut().zip(header).for_each(|(number, value)| *number = value as u64);
        arguments.args.push_value(bytemuck::cast_slice(&arguments.numbers));
        let mut launch = NativeLaunch {
            name: kernel.name,
            function: compiled.function.clone(),
            grid,
            block,
            dynamic_shared_bytes: 0,
            args: std::mem::take(&mut arguments.args),
            abort_sites: &self.program.sites,
            is_guarded: summary.is_guarded,
            uses_scratch: summary.float_sums > 0,
        };
        // SAFETY: the emitter declares the arguments in the binder's order, and checks every index that the
        // binder has not. The grid and the block are within the limits.
        unsafe { launch_native(queue, bindings, &mut launch) }
    }

    #[track_caller]
    #[inline]
    fn compiled(&self, device: &Device, variant: Variant) -> Result<&Compiled> {
        let slot = &self.variants[variant as usize];
        if let Some(compiled) = slot.get() {
            return Ok(compiled);
        }
        let _compiling = self.compiling.lock();
        match slot.get() {
            Some(compiled) => Ok(compiled),
            None => match self.compile(device, variant) {
                Ok(compiled) => Ok(slot.get_or_init(|| compiled)),
                Err(error) => Err(error.at(std::panic::Location::caller())),
            },
        }
    }

    #[cold]
    fn compile(&self, device: &Device, variant: Variant) -> Result<Compiled> {
        let (program @ Program { summary, .. }, properties) = (self.program, device.properties());
        let (kernel, capabilities) = (&self.kernel, device.capabilities());
        let _span =
            tracing::info_span!(target: "puna::kernel", "compile", kernel = kernel.name, %device)
                .entered();
        let mut target = Target {
            dialect: self.dialect,
            variant,
            most_threads: properties.max_threads_per_block.min(properties.max_block_extents[0]),
            warp_size: properties.warp_size,
            shared_bytes: properties.shared_bytes_per_block,
        };
        let (function, threads) = loop {
            let threads = emit::threads(kernel, &target);
            let private_bytes = emit::private_bytes(kernel, threads);
            // The other half is for the copies that a driver's compiler makes.
            if target.most_threads > 1
                && private_bytes.saturating_mul(threads) > capabilities.private_bytes_per_block / 2
            {
                target.most_threads = (threads.min(target.most_threads) / 2).max(1);
                continue;
            }
            let most_bytes = capabilities.private_bytes_per_thread;
            program.check_limit(
                device,
                "bytes of variables in one thread",
                private_bytes,
                most_bytes,
            )?;
            let emitted = emit::emit(kernel, summary, &target);
            program.check_limit(
                device,
                "bytes of shared memory",
                emitted.shared_bytes,
                target.shared_bytes,
            )?;
            program.check_limit(
                device,
                "bytes of arguments",
                emitted.argument_bytes,
                properties.max_argument_bytes,
            )?;
            dump(&emitted, self.dialect)?;
            let function = disk::build(device.driver()?, &emitted.text)
                .and_then(|module| module.function(&emitted.name))
                .map_err(|error| {
                    error.context(format_args!("compiling kernel `{}` for {device}", kernel.name))
                })?;
            let allowed = function.max_threads_per_block().max(1);
            // A frame's code is written for one size of block.
            if kernel.frame.is_none() || allowed >= emitted.threads {
                break (function, emitted.threads.min(allowed));
            }
            if allowed >= target.most_threads {
                program.check_limit(device, "threads in a block", emitted.threads, allowed)?;
            }
            target.most_threads = allowed;
        };
        let preferred_threads = match kernel.frame {
            Some(_) => threads,
            None => {
                function.preferred_threads_per_block().clamp(1, threads).min(emit::USUAL_THREADS)
            }
        };
        let resident =
            properties.multiprocessors * function.blocks_per_multiprocessor(preferred_threads)?;
        let most_blocks = match (summary.merges, properties.kind) {
            (true, DeviceKind::Gpu) => resident * MERGING_WAVES,
            (true, _) => MERGING_BLOCKS_ON_CPU,
            // HIP's limit again.
            (false, _) if variant == Variant::Direct => u32::MAX as usize / threads,
            (false, _) => MOST_STRIDING_BLOCKS,
        };
        Ok(Compiled { function, most_threads: threads, preferred_threads, most_blocks })
    }
}

/// Saves the source in the folder that `PUNA_DUMP_KERNELS` names.
fn dump(emitted: &Emitted, dialect: Dialect) -> Result<()> {
    let Some(folder) = std::env::var_os("PUNA_DUMP_KERNELS").filter(|folder| !folder.is_empty())
    else {
        return Ok(());
    };
    let (folder, mut hasher) = (PathBuf::from(folder), DefaultHasher::new());
    emitted.text.hash(&mut hasher);
    let file =
        folder.join(format!("{}-{:016x}.{}", emitted.name, hasher.finish(), dialect.extension()));
    std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(file, &emitted.text)).map_err(
        |error| {
            let message = format!(
                "PUNA_DUMP_KERNELS is {folder:?}; use a folder that can be written: {error}"
            );
            Error::new(ErrorKind::InvalidArgument, message)
        },
    )
}
