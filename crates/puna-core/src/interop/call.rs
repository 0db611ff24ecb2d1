//! Launching a native module's kernel.

use super::Function;
use crate::extents::checked_count;
use crate::hal::{Address, Arg, NativeLaunch};
use crate::internal::{self, Binding};
use crate::{Error, ErrorKind, Pod, Queue, Result, View, ViewMut};

/// A launch of a [`Function`] and its arguments, in the kernel's order, for
/// [`Queue::launch_native`].
///
/// A view is passed as a pointer to its first element. On OpenCL, device memory is passed as its
/// `cl_mem`, so such a view must start where its buffer does.
#[derive(Debug)]
#[must_use = "pass it to `Queue::launch_native`"]
pub struct NativeCall<'a> {
    function: &'a Function,
    launch: NativeLaunch,
    bindings: Vec<Binding<'a>>,
}

impl<'a> NativeCall<'a> {
    pub(super) fn new(function: &'a Function, grid: [usize; 3], block: [usize; 3]) -> Self {
        let launch = NativeLaunch::plain("a native kernel", function.code.clone(), grid, block);
        Self { function, launch, bindings: Vec::new() }
    }

    /// Appends memory that the kernel only reads.
    pub fn read<T: Pod, const D: usize>(self, view: impl Into<View<'a, T, D>>) -> Self {
        let view = view.into();
        self.memory(view.address(), Binding::read(view))
    }

    /// Appends memory that the kernel may write.
    pub fn write<T: Pod, const D: usize>(self, view: impl Into<ViewMut<'a, T, D>>) -> Self {
        let view = view.into();
        self.memory(view.address(), Binding::write(view))
    }

    /// Appends a value.
    pub fn value<T: Pod>(mut self, value: T) -> Self {
        self.launch.args.push_value(bytemuck::bytes_of(&value));
        self
    }

    /// Gives each block this much shared memory beyond what the kernel declares. On OpenCL it is a
    /// last argument, a `local` pointer.
    pub fn shared_bytes(mut self, bytes: usize) -> Self {
        self.launch.dynamic_shared_bytes = bytes;
        self
    }

    fn memory(mut self, address: Address, binding: Binding<'a>) -> Self {
        self.launch.args.push_memory(address);
        self.bindings.push(binding);
        self
    }

    #[track_caller]
    fn check(&self, queue: &Queue) -> Result<()> {
        let (device, owner) = (queue.device(), &self.function.module.0.device);
        if device != owner {
            let message = format!("a kernel loaded on {owner} cannot run on {device}");
            return Err(Error::new(ErrorKind::Inaccessible, message));
        }
        let NativeLaunch { grid, block, dynamic_shared_bytes, args, .. } = &self.launch;
        let (limits, most_threads) = (device.properties(), self.function.max_threads_per_block());
        let within =
            |sizes: &[usize; 3], limits: [usize; 3]| (0..3).all(|axis| sizes[axis] <= limits[axis]);
        let has_offset = |arg| matches!(arg, Arg::Memory(at) if at.host.is_null() && at.offset > 0);

        let problem = if !within(block, limits.max_block_extents)
            || !(1..=most_threads).contains(&checked_count(block).unwrap_or(0))
        {
            let most = limits.max_block_extents;
            format!("a block of {block:?} is empty, or exceeds {most:?} or {most_threads} threads")
        } else if !within(grid, limits.max_grid_extents) {
            format!("a grid of {grid:?} exceeds {:?}", limits.max_grid_extents)
        } else if *dynamic_shared_bytes > self.function.max_shared_bytes() {
            let most = self.function.max_shared_bytes();
            format!("{dynamic_shared_bytes} bytes of shared memory exceed {most}")
        } else if device.capabilities().has_opaque_allocations && args.iter().any(has_offset) {
            "a view must start where its buffer does; pass the offset as a value".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("cannot launch on {device}: {problem}")))
    }
}

impl Queue {
    /// Queues a kernel of a native [`Module`](super::Module), with its buffers tracked. An empty grid
    /// does nothing.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the launch exceeds a limit of the device or the kernel. `Inaccessible` if
    /// the kernel or a buffer is another device's.
    ///
    /// # Safety
    ///
    /// The arguments match the kernel's parameters in number, order and type. The kernel is free of
    /// races, touches only their elements and its module's variables, and writes no `read` argument.
    #[track_caller]
    pub unsafe fn launch_native(&self, mut call: NativeCall<'_>) -> Result<()> {
        call.check(self)?;
        if call.launch.grid.contains(&0) {
            return Ok(());
        }
        let module = &call.function.module.0;
        let symbols: Vec<_> = module.symbols.lock().values().cloned().collect();
        let mut bindings = call.bindings;
        bindings.push(Binding::read(module.unnamed.view()));
        // Any launch may use any of the module's variables. Marking them as atomic orders it with copies of
        // them, and still lets launches overlap each other.
        for symbol in &symbols {
            let implicit = Binding::atomic(symbol.view());
            match bindings.iter_mut().find(|given| given.interleaves(&implicit)) {
                Some(given) => *given = Binding::write(symbol.view_mut()),
                None => bindings.push(implicit),
            }
        }
        // SAFETY: the sizes are checked, and the caller vouches for the kernel.
        unsafe { internal::launch_native(self, &bindings, &mut call.launch) }
    }
}
