//! Launches on CUDA, HIP and OpenCL devices.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use puna_compiler::layout::Layout;
use puna_compiler::passes::within_halos;
use puna_compiler::{DeviceProfile, PrintedKernel, USUAL_THREADS, Variant, print};
use puna_core::hal::{Dialect, Function, NativeLaunch, RangeExtents};
use puna_core::internal::{Binding, Mutex, launch_native, launch_native_in_parts, launch_printing};
use puna_core::{Buffer, Device, DeviceKind, Error, ErrorKind, Queue, Result};

use super::cpu::stack;
use super::disk;
use super::geometry::{as_xyz, block_for, lowered, parts_covering};
use super::program::Program;
use crate::bind::Binder;
use crate::bind::arguments::NativeArguments;
use crate::lang::print::PrintSink;

/// Up to here an index, with a grid's stride added to it, fits 32 bits.
const NARROW_LIMIT: usize = (1 << 31) - (1 << 16);
/// The most threads of a grid, since HIP counts those of each dimension in 32 bits.
const MOST_GRID_THREADS: usize = u32::MAX as usize;
/// The most blocks of a grid that strides, which keeps the largest blocks within that.
const MOST_STRIDING_BLOCKS: usize = 1 << 20;
/// Each block has reductions or bins to merge, so there are only enough of them to fill the device this often.
const MERGING_WAVES: usize = 2;
/// A CPU under OpenCL runs a block's threads in turn, so their strides through memory should be few.
const MERGING_BLOCKS_ON_CPU: usize = 1 << 14;
/// A range whose length is on the device gets a grid that fills the device once, whatever its capacity. On a CPU that is
/// so many blocks for each core, of so many threads unless they are frames.
const BLOCKS_FOR_CORE: usize = 8;
const THREADS_FOR_RUNS: usize = 2;
/// Rows with fewer packs than a warp has threads gain nothing from them.
const LEAST_PACKS_IN_ROW: usize = 32;
/// The stack that the compiler may need for each level of a kernel's nesting, in any build.
const STACK_PER_LEVEL: usize = 16 << 10;

/// A program's compiled forms on one device.
#[derive(Debug)]
pub(crate) struct Native {
    pub program: &'static Program,
    profile: DeviceProfile,
    pub layout: Layout,
    /// Without a rim, and with one.
    variants: [[OnceLock<Compiled>; 3]; 2],
    /// Held while compiling, so that threads which launch at once compile once.
    compiling: Mutex<()>,
    /// The forms for launches in which some ports are batches.
    pub with_batches: Mutex<Vec<&'static Native>>,
    /// The forms for launches with lengths on the device.
    pub with_lengths: Mutex<Vec<&'static Native>>,
}

struct Compiled {
    function: Arc<dyn Function>,
    /// In a frame kernel, the exact size of a block.
    most_threads: usize,
    preferred_threads: usize,
    most_blocks: usize,
    shared_bytes: usize,
}

impl std::fmt::Debug for Compiled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Compiled for {} threads", self.most_threads)
    }
}

impl Native {
    pub fn new(program: &'static Program, device: &Device) -> Result<Self> {
        let passes_offsets = device.capabilities().has_opaque_allocations;
        Self::with_layout(
            program,
            device,
            Layout::new(&program.kernel, &program.summary, passes_offsets),
        )
    }

    pub fn with_layout(program: &'static Program, device: &Device, layout: Layout) -> Result<Self> {
        let (properties, capabilities) = (device.properties(), device.capabilities());
        let dialect = match capabilities.dialect {
            Some(Dialect::Cuda) => &print::CUDA,
            Some(Dialect::Hip) => &print::HIP,
            Some(Dialect::OpenCl) => &print::OPENCL,
            None => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("{device} has no kernel compiler"),
                ));
            }
        };
        let profile = DeviceProfile {
            dialect,
            most_threads: properties.max_threads_per_block.min(properties.max_block_extents[0]),
            shuffle_width: capabilities.has_shuffles.then_some(properties.warp_size),
            shared_bytes: properties.shared_bytes_per_block,
            private_bytes_per_block: capabilities.private_bytes_per_block,
            has_atomic_volatile: capabilities.has_atomic_volatile,
            may_loop_over_threads: capabilities.may_loop_over_threads,
            is_cpu: properties.kind == DeviceKind::Cpu,
            prefers_wide_indices: capabilities.prefers_wide_indices,
        };
        program.check_limit(
            device,
            "bytes of arguments",
            layout.bytes(),
            properties.max_argument_bytes,
        )?;
        Ok(Self {
            program,
            profile,
            layout,
            variants: Default::default(),
            compiling: Mutex::default(),
            with_batches: Mutex::default(),
            with_lengths: Mutex::default(),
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
        let range = binder.range();
        let (bindings, arguments) =
            binder.native_parts().expect("a launch on a driver gathers its arguments");
        let lines = self.lines(queue, arguments)?;
        let mut launch = self.describe(device, arguments, range, extents, extents, tiling)?;
        let Some(queue) = queue else { return Ok(()) };
        if lines.is_some() || self.layout.merge.is_some() {
            // SAFETY: as below.
            return unsafe { self.launch_parts(queue, bindings, vec![launch], lines) };
        }
        // SAFETY: the source and the arguments follow one layout, and the source checks every index that
        // the binder has not. The grid and the block are within the limits.
        unsafe { launch_native(queue, bindings, &mut launch) }
    }

    /// The buffer for what the kernel prints, if it does. It becomes one of the `arguments`.
    #[track_caller]
    #[inline(always)]
    pub fn lines(
        &self,
        queue: Option<&Queue>,
        arguments: &mut NativeArguments,
    ) -> Result<Option<Buffer<u64>>> {
        let kernel = &self.program.kernel;
        let (Some(prints), Some(queue)) = (&kernel.prints, queue) else { return Ok(None) };
        let lines = queue.alloc(kernel.globals[prints.global].ty.size() / size_of::<u64>())?;
        arguments.global(prints.global, lines.view().address());
        Ok(Some(lines))
    }

    /// Queues the `parts` of a launch as one operation, with the merge of their reductions and the printing of their `lines`.
    ///
    /// # Safety
    ///
    /// As for [`launch_native_in_parts`], the parts follow this layout, and `lines` is from [`lines`](Self::lines).
    #[track_caller]
    pub unsafe fn launch_parts(
        &self,
        queue: &Queue,
        bindings: &[Binding<'_>],
        mut parts: Vec<NativeLaunch>,
        lines: Option<Buffer<u64>>,
    ) -> Result<()> {
        let mut list = match &self.layout.merge {
            Some(merge) => self.add_merge(queue, merge, &mut parts)?,
            None => None,
        };
        let list = list.as_mut().map(|list| Binding::overwrite(list.view_mut()));
        let (kernel, bindings) = (&self.program.kernel, &[bindings, list.as_slice()].concat());
        let Some(lines) = lines else {
            // SAFETY: the caller's promise, and the list has an entry for each block.
            return unsafe { launch_native_in_parts(queue, kernel.name, bindings, parts) };
        };
        let (printer, prints) =
            (PrintSink::new(kernel.name), kernel.prints.as_ref().expect("it has lines"));
        let print = move |global: &[u64]| printer.print_rows(prints, global);
        // SAFETY: as above, and `lines` has the size of the global that it stands for.
        unsafe { launch_printing(queue, kernel.name, bindings, parts, lines, print) }
    }

    /// Compiles the variant that suits `extents`, which are `range` or its flattened form, and lays a grid over
    /// `part` of those.
    #[track_caller]
    #[inline(always)]
    pub fn describe(
        &self,
        device: &Device,
        arguments: &mut NativeArguments,
        range: &[usize],
        extents: &[usize],
        part: &[usize],
        tiling: Option<(&[usize], usize)>,
    ) -> Result<NativeLaunch> {
        let (Program { kernel, summary, .. }, properties) = (self.program, device.properties());
        let items = as_xyz(extents).into_iter().fold(1, usize::saturating_mul);
        let mut units = as_xyz(part);

        let pack = self.profile.pack(summary).filter(|pack| {
            let is_aligned = arguments.starts_are_aligned && arguments.rows_are_aligned;
            is_aligned && units[0] >= LEAST_PACKS_IN_ROW * pack
        });
        let step = pack.unwrap_or(1);
        units[0] = parts_covering(units[0], step);
        let tiling = tiling.filter(|_| kernel.frame.is_none());
        let rounds = tiling.map_or(1, |(_, items_per_worker)| items_per_worker.div_ceil(step));

        let mut variant = match items.max(arguments.longest_span) {
            size if size > NARROW_LIMIT => Variant::Wide,
            _ if summary.merges || rounds > 1 || kernel.has_range_on_device() => Variant::Striding,
            _ => Variant::Direct,
        };
        let (compiled, grid, block) = loop {
            let compiled = self.compiled(device, variant, arguments.has_rim)?;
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
        if summary.merges {
            arguments.place_bins(kernel, self.profile.shared_bytes - compiled.shared_bytes);
        }
        let dynamic_shared_bytes = arguments.shared_bytes;
        if dynamic_shared_bytes > 0 {
            self.program.check_shared_bytes(device, compiled.shared_bytes, dynamic_shared_bytes)?;
        }
        Ok(NativeLaunch {
            name: kernel.name,
            function: compiled.function.clone(),
            grid,
            block,
            dynamic_shared_bytes,
            args: arguments.finish(extents, pack.is_some()),
            abort_sites: &self.program.sites,
            range: RangeExtents::from_slice(if kernel.sites.is_empty() { &[] } else { range }),
            is_guarded: summary.is_guarded,
        })
    }

    #[track_caller]
    #[inline]
    fn compiled(&self, device: &Device, variant: Variant, has_rim: bool) -> Result<&Compiled> {
        let slot = &self.variants[usize::from(has_rim)][variant as usize];
        if let Some(compiled) = slot.get() {
            return Ok(compiled);
        }
        let _compiling = self.compiling.lock();
        match slot.get() {
            Some(compiled) => Ok(compiled),
            None => match self.compile(device, variant, has_rim) {
                Ok(compiled) => Ok(slot.get_or_init(|| compiled)),
                Err(error) => Err(error.at(std::panic::Location::caller())),
            },
        }
    }

    #[cold]
    fn compile(&self, device: &Device, variant: Variant, has_rim: bool) -> Result<Compiled> {
        let (program @ Program { kernel, summary, .. }, properties) =
            (self.program, device.properties());
        let _span =
            tracing::info_span!(target: "puna::kernel", "compile", kernel = kernel.name, %device)
                .entered();
        let mut profile = self.profile;
        let (function, threads, shared_bytes) = loop {
            let compile = || {
                let rimless = (summary.has_windows && !has_rim).then(|| within_halos(kernel));
                puna_compiler::compile(
                    rimless.as_ref().unwrap_or(kernel),
                    summary,
                    &self.layout,
                    profile,
                    variant,
                )
            };
            let output = stack::once_with_room(summary.depth * STACK_PER_LEVEL, compile)?;
            let most_private_bytes = device.capabilities().private_bytes_per_thread;
            program.check_limit(
                device,
                "bytes of variables in one thread",
                output.private_bytes,
                most_private_bytes,
            )?;
            program.check_limit(
                device,
                "bytes of shared memory",
                output.shared_bytes,
                profile.shared_bytes,
            )?;
            dump(&output, profile.dialect.extension)?;
            let function = disk::build(device.driver()?, &output.source)
                .and_then(|module| module.function(&output.name))
                .map_err(|error| {
                    error.context(format_args!("compiling kernel `{}` for {device}", kernel.name))
                })?;
            let allowed = function.max_threads_per_block().max(1);
            // A frame's code is written for one size of block.
            if kernel.frame.is_none() || allowed >= output.threads {
                break (function, output.threads.min(allowed), output.shared_bytes);
            }
            if allowed >= profile.most_threads {
                program.check_limit(device, "threads in a block", output.threads, allowed)?;
            }
            profile.most_threads = allowed;
        };
        let preferred_threads = match kernel.frame {
            Some(_) => threads,
            None if profile.is_cpu && kernel.has_range_on_device() => threads.min(THREADS_FOR_RUNS),
            None => function.preferred_threads_per_block().clamp(1, threads).min(USUAL_THREADS),
        };
        let resident =
            properties.multiprocessors * function.blocks_per_multiprocessor(preferred_threads)?;
        let most_blocks = match (summary.merges, properties.kind) {
            (_, DeviceKind::Cpu) if kernel.has_range_on_device() => {
                properties.multiprocessors * BLOCKS_FOR_CORE
            }
            _ if kernel.has_range_on_device() => resident,
            (true, DeviceKind::Gpu) => resident * MERGING_WAVES,
            (true, _) => MERGING_BLOCKS_ON_CPU,
            (false, _) if variant == Variant::Direct => MOST_GRID_THREADS / threads,
            (false, _) => MOST_STRIDING_BLOCKS,
        };
        Ok(Compiled {
            function,
            most_threads: threads,
            preferred_threads,
            most_blocks,
            shared_bytes,
        })
    }
}

/// Saves the source in the folder that `PUNA_DUMP_KERNELS` names.
fn dump(output: &PrintedKernel, extension: &str) -> Result<()> {
    let Some(folder) = std::env::var_os("PUNA_DUMP_KERNELS").filter(|folder| !folder.is_empty())
    else {
        return Ok(());
    };
    let (folder, mut hasher) = (PathBuf::from(folder), DefaultHasher::new());
    output.source.hash(&mut hasher);
    let file = folder.join(format!("{}-{:016x}.{extension}", output.name, hasher.finish()));
    std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(file, &output.source)).map_err(
        |error| {
            let message = format!(
                "PUNA_DUMP_KERNELS is {folder:?}; use a folder that can be written: {error}"
            );
            Error::new(ErrorKind::InvalidArgument, message)
        },
    )
}
