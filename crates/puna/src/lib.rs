//! A portable accelerator runtime: one safe program selects a device, allocates, copies and launches
//! kernels, on CPU threads, CUDA, HIP or OpenCL.
//!
//! Kernels are Rust functions, whose parameter types rule out data races. Queues know which memory
//! their work uses, so safe code cannot free, read or overwrite a buffer in flight, and a failure
//! reaches whoever depends on the failed work.
//!
//! ```
//! use puna::prelude::*;
//!
//! #[puna::kernel]
//! fn axpy(i: Item, a: f32, x: In<f32>, mut y: Out<f32>) {
//!     y[i] += a * x[i];
//! }
//!
//! let queue = puna::default_device()?.queue()?;
//! let (x, mut y) = (queue.upload(&[1.0, 2.0])?, queue.upload(&[0.5, 0.5])?);
//! queue.launch(y.extents(), axpy(2.0, &x, &mut y))?;
//! assert_eq!(queue.download(&y)?, [2.5, 4.5]);
//! # puna::Result::<()>::Ok(())
//! ```
//!
//! # Where to look
//!
//! | To | Start at |
//! |---|---|
//! | learn it | the [`manual`] |
//! | choose a device | [`default_device`], [`find_device`], [`Device`] |
//! | submit work, and wait for it or await it | [`Queue`], [`Event`], [`Error`] |
//! | hold data | [`Buffer`] on the device, [`HostBuffer`] on the host, a [`View`] of either, a [`Batch`] of views |
//! | keep a list whose length only the device knows | [`DeviceVec`], [`Length`] |
//! | keep rows as a struct of arrays | [`#[derive(Soa)]`](macro@Soa), [`HostSoa`], [`DeviceSoa`] |
//! | write a kernel | [`#[kernel]`](macro@kernel), [`#[func]`](macro@func), [`Item`], [`Frame`] |
//! | choose its parameters | [`In`], [`Out`], [`Table`], [`Window`], [`Sum`], [`Reduce`], [`Bins`], [`Atomic`], [`Append`] |
//! | give each item or frame a line or a range of its own | [`Part`], [`Segments`] |
//! | call methods of numbers and globals in it | [`language`] |
//! | launch it | [`QueueKernelExt::launch`], [`Argument`] |
//! | reduce, scan or compact | [`algorithms`] |
//! | draw random numbers in a kernel | [`random`] |
//! | keep a value on each device | [`global!`], [`PerDevice`] |
//! | tune or watch allocation | [`DeviceAllocatorExt`], [`pinned`] |
//! | work beside CUDA, HIP or OpenCL code | [`interop`] |
//!
//! Many methods of `Queue` and `Device` come from traits, which the [`prelude`] brings into scope.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `host` (default) | the CPU, with threads and SIMD |
//! | `gpu` | the devices of CUDA, HIP and OpenCL, whose drivers are opened at run time; it builds with no toolkit |
//! | `opencl` | OpenCL alone |
//! | `cuda`, `hip` | that API alone, built on `cust` or `hip-runtime-sys` and linked to its driver; they need a toolkit |
//! | `lazy-drivers` | opening the drivers of `cuda` and `hip` at run time, so that a program starts without them |
//! | `allocator-api2-02` | memory resources as allocators for `allocator-api2` 0.2 and `hashbrown` |
//! | `half`, `nalgebra`, `num-complex` | that crate's types in kernels |
//! | `ndarray` | uploads and downloads of that crate's arrays, with their shape |
//!
//! # Environment
//!
//! | Variable | Chooses |
//! |---|---|
//! | `PUNA_DEVICE` | the default device: `host`, `cuda`, `hip` or `opencl`, with an optional `:index` |
//! | `PUNA_THREADS` | how many threads the CPU device uses |
//! | `PUNA_ALLOCATOR` | the allocator policy: `caching`, `async` or `sync` |
//! | `PUNA_CACHE_DIR` | the folder that keeps compiled kernels: an absolute path, or `off` |
//! | `PUNA_DUMP_KERNELS` | a folder that gets the C source of each kernel |
//! | `PUNA_PROFILE` | with `1`, a table of each kernel's and copy's time at exit |
//!
//! # Compatibility
//!
//! Releases follow Cargo's rules for semantic versions. The promise covers the items that these pages
//! show and what they are documented to do, the kernel language, the features, and the variables
//! above. It does not cover:
//!
//! - items hidden from these pages, which serve the macros and puna's other crates;
//! - the words of errors, `Debug` output and `tracing` events, and the generated C;
//! - choices made for speed, such as frame sizes, which kernels run in groups, the order of a float
//!   sum and the last bits of a maths function.
//!
//! A release may add names to the prelude, and methods to puna's types and sealed traits. As with
//! any crate, one of your own with the same name may then need its full path.
//!
//! The only other crates in the API are `bytemuck` 1 and, each behind its feature, `allocator-api2` 0.2, `half` 2,
//! `nalgebra` 0.35, `ndarray` 0.17 and `num-complex` 0.4.

#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "ndarray")]
mod arrays;
// `puna-manual` runs its snippets.
#[cfg(all(doc, not(doctest)))]
pub mod manual;
pub mod pinned;
mod select;

#[cfg(feature = "ndarray")]
pub use arrays::QueueArrayExt;
pub use bytemuck;
#[doc(inline)]
pub use puna_algorithms as algorithms;
pub use puna_algorithms::Reduce;
pub use puna_alloc::{
    AllocatorOptions, AllocatorPolicy, AllocatorStats, AllocatorSwitches, DeviceAllocator,
    DeviceAllocatorExt, LiveBlock,
};
pub use puna_core::{
    AllocRequest, Allocator, Api, Batch, BatchMut, Block, Buffer, Device, DeviceKind, Discovery,
    DownloadFuture, DriverStatus, Error, ErrorKind, Event, EventFuture, Executor, FrameSpec,
    HostBuffer, HostOperands, IntoExtents, IntoRanges, KernelFailure, MemoryLocation, OneAxisMore,
    Operands, PerDevice, Pod, Priority, Profile, ProfileRow, Properties, Queue, QueueId,
    QueueOptions, Result, Si, View, ViewMut, Zeroable, interop, pad_to_alignment,
};
pub use puna_core::{DeviceVec, Length};
pub use puna_global::{Global, QueueGlobalExt, global, global_mode};
#[doc(hidden)]
pub use puna_kernel::__kernel;
pub use puna_kernel::{
    Along, Frames, Part, PartIn, RangeItem, Segments, SharedAtomic, SharedSlice, Warps,
};
pub use puna_kernel::{
    Append, Argument, Arguments, Atomic, AtomicCell, AtomicNumber, Bins, Border, Call,
    DeviceKernelExt, Element, Float, Frame, Frame1, Frame2, Frame3, FrameOut, In, Integer, Item,
    Kernel, LaunchRange, Max, Min, Number, Out, PerItem, PerItem1, PerItem2, PerItem3,
    PrintCapture, QueueKernelExt, Scatter, Shared, Shared1, Shared2, Shared3, SharedArray, Sum,
    Table, Tile, Value, Window, abort, func, kernel, language, random,
};
pub use puna_kernel::{DeviceSoa, HostSoa, Overwrite, Soa, soa};
pub use select::{default_device, devices, discover, find_device};

/// For your own CUDA calls, beside [`interop`].
#[cfg(any(feature = "cuda", feature = "gpu"))]
pub mod cuda {
    pub use puna_cuda::check;
    #[doc(hidden)]
    pub use puna_cuda::{compile_for, compiler_for};
}

/// For your own HIP calls, beside [`interop`].
#[cfg(any(feature = "hip", feature = "gpu"))]
pub mod hip {
    pub use puna_hip::check;
    #[doc(hidden)]
    pub use puna_hip::{compile_for, compiler_for};
}

/// For your own OpenCL calls, beside [`interop`].
#[cfg(feature = "opencl")]
pub mod opencl {
    pub use puna_opencl::check;
}

/// What most programs use: `use puna::prelude::*;`.
pub mod prelude {
    pub use crate::DeviceVec;
    #[cfg(feature = "ndarray")]
    pub use crate::QueueArrayExt;
    pub use crate::algorithms::{DeviceAlgorithmsExt, QueueAlgorithmsExt};
    pub use crate::{Along, Frames, Part, PartIn, Segments};
    pub use crate::{
        Append, Atomic, Bins, Border, Float, Frame1, Frame2, Frame3, FrameOut, In, Integer, Item,
        Max, Min, Number, Out, Sum, Table, Window, abort,
    };
    pub use crate::{Buffer, Device, Event, HostBuffer, Queue, QueueOptions, View, ViewMut};
    pub use crate::{DeviceAllocatorExt, DeviceKernelExt, QueueGlobalExt, QueueKernelExt};
}
