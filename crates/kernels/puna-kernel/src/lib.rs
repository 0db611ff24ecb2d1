//! puna's kernel language: one safe Rust function that runs on CPU threads, CUDA, HIP and OpenCL.
//!
//! [`#[kernel]`](macro@kernel) keeps the function for rustc, which compiles it into vectorised CPU loops,
//! and gives it a twin from which this crate writes C for the other devices. The parameter types, such as
//! [`In`], [`Out`] and [`Sum`], rule out races, so a launch is safe. Most programs use all of this through
//! the `puna` facade, where the macros need no `crate` option.
//!
//! ```
//! use puna_kernel::{In, Item, Out, QueueKernelExt};
//!
//! #[puna_kernel::kernel(crate = puna_kernel)]
//! fn square(i: Item, input: In<f32>, mut out: Out<f32>) {
//!     out[i] = input[i] * input[i];
//! }
//!
//! let queue = puna_host::device()?.queue()?;
//! let input = queue.upload(&[1.0, 2.0, 3.0])?;
//! let mut out = queue.alloc_like(&input)?;
//! queue.launch(out.extents(), square(&input, &mut out))?;
//! assert_eq!(queue.download(&out)?, [1.0, 4.0, 9.0]);
//! # puna_core::Result::<()>::Ok(())
//! ```

// Each module imports only from those before it in this list: `value`; `twin`, by which a function describes itself;
// `lang`, the words of the language; `ecosystem`; `soa`; `bind`, which checks a launch's arguments; `param`; `launch`.

#![allow(clippy::needless_range_loop, reason = "a loop over axes unrolls sooner than an iterator")]

use puna_compiler::ir;

mod bind;
mod cache;
#[cfg(any(feature = "half", feature = "nalgebra", feature = "num-complex"))]
#[expect(missing_docs, reason = "it is public only for generated code")]
mod ecosystem;
#[expect(missing_docs, reason = "much of it is public only for generated code")]
mod lang;
pub mod language;
mod launch;
mod math;
#[expect(missing_docs, reason = "much of it is public only for generated code")]
mod param;
pub mod random;
pub mod soa;
#[expect(missing_docs, reason = "much of it is public only for generated code")]
mod twin;
mod value;

#[doc(hidden)]
#[path = "support.rs"]
pub mod __kernel;

pub use lang::atomic::{AtomicCell, AtomicNumber};
pub use lang::elements::SharedAtomic;
pub use lang::float::Float;
pub use lang::frame::{Frame, Frame1, Frame2, Frame3};
pub use lang::integer::Integer;
pub use lang::item::Item;
pub use lang::number::Number;
pub use lang::print::PrintCapture;
pub use lang::range::RangeItem;
pub use lang::storage::{
    PerItem, PerItem1, PerItem2, PerItem3, Shared, Shared1, Shared2, Shared3, SharedArray,
};
#[doc(hidden)]
pub use lang::total_order;
pub use lang::warp::Warps;
pub use launch::{Call, DeviceKernelExt, Frames, Kernel, LaunchRange, QueueKernelExt};
pub use param::Argument;
pub use param::append::Append;
pub use param::atomic::Atomic;
pub use param::bins::Bins;
pub use param::custom_reduce::Reduction;
pub use param::own::{FrameOut, In, Out};
pub use param::part::{Along, Part, PartIn};
pub use param::reduce::{Max, Min, Sum};
pub use param::segments::Segments;
pub use param::shared_slice::SharedSlice;
pub use param::table::{Scatter, Table, Tile};
pub use param::total::Overwrite;
pub use param::window::{Border, Window};
pub use puna_macros::{Arguments, Element, Soa, Value, func, kernel};
pub use soa::{DeviceSoa, HostSoa, Soa};
pub use value::{Element, Value};

/// Keeps traits that users only name from being implemented elsewhere.
mod sealed {
    pub trait Sealed {}
    impl Sealed for puna_core::Queue {}
    impl Sealed for puna_core::Device {}
    impl Sealed for usize {}
    impl Sealed for isize {}
    impl<N, const D: usize> Sealed for [N; D] {}
    impl<const D: usize> Sealed for puna_core::FrameSpec<D> {}
    impl<T, E, const D: usize, M> Sealed for puna_global::Global<T, E, D, M> {}
    impl<T, const N: usize> Sealed for crate::SharedArray<T, N> {}
    impl<T, const D: usize, const Z: usize, const Y: usize, const X: usize> Sealed
        for crate::Shared<T, D, Z, Y, X>
    {
    }
}
