//! Working beside code that uses CUDA, HIP or OpenCL directly.
//!
//! | To | Use |
//! |---|---|
//! | get the API's handles | [`Device::native_handle`], [`Queue::native_handle`] |
//! | call a vendor's library on puna's buffers | [`Queue::enqueue_native`] |
//! | use memory that other code allocated | [`Buffer::from_raw_parts`], [`HostBuffer::from_raw_parts`] |
//! | queue work on a stream that other code made | [`Queue::from_raw_parts`] |
//! | launch a kernel written in the vendor's language | [`Module`] |
//!
//! [`Device::native_handle`]: crate::Device::native_handle
//! [`Queue::native_handle`]: crate::Queue::native_handle
//! [`Queue::enqueue_native`]: crate::Queue::enqueue_native
//! [`Queue::from_raw_parts`]: crate::Queue::from_raw_parts
//! [`Buffer::from_raw_parts`]: crate::Buffer::from_raw_parts
//! [`HostBuffer::from_raw_parts`]: crate::HostBuffer::from_raw_parts

mod adopt;
mod call;
mod handles;
mod module;
mod stream;

pub use crate::queue::NativeOperands;
pub use call::NativeCall;
pub use handles::{NativeDevice, NativeStream, NativeView};
pub use module::{Function, Module, Symbol};
pub(crate) use stream::ForeignStream;
