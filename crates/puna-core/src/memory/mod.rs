//! Memory: untyped blocks, the buffers that own them, and the views that borrow them.

mod allocator;
mod batch;
pub(crate) mod binding;
pub(crate) mod block;
mod buffer;
mod byte_box;
mod device_vec;
mod host_buffer;
pub(crate) mod length;
mod location;
pub(crate) mod members;
#[cfg(doctest)]
mod refused;
mod shape;
pub(crate) mod shared;
mod view;
mod view_mut;

pub(crate) use allocator::Allocators;
pub use allocator::{AllocRequest, Allocator};
pub use batch::{Batch, BatchMut};
pub use block::Block;
pub use buffer::Buffer;
pub(crate) use byte_box::ByteBox;
pub use device_vec::DeviceVec;
pub use host_buffer::HostBuffer;
pub(crate) use host_buffer::zeroed_vec;
pub use length::Length;
pub use location::MemoryLocation;
pub(crate) use shape::Shape;
pub use view::View;
pub use view_mut::ViewMut;

/// The methods that buffers and views all have, given methods `shape` and `record`.
macro_rules! shape_methods {
    () => {
        /// The length of each dimension, slowest first.
        #[inline]
        pub fn extents(&self) -> [usize; D] {
            self.shape().extents
        }

        /// The elements from one index of each dimension to the next. The last is always 1.
        #[inline]
        pub fn strides(&self) -> [usize; D] {
            self.shape().strides
        }

        /// The number of elements. For the view of a collection whose length is on the device, its capacity.
        #[inline]
        pub fn len(&self) -> usize {
            self.shape().len()
        }

        /// Whether any extent is zero.
        #[inline]
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// Whether the elements follow each other with no gaps.
        #[inline]
        pub fn is_contiguous(&self) -> bool {
            self.shape().is_contiguous()
        }

        /// Where the memory is.
        #[inline]
        pub fn location(&self) -> $crate::MemoryLocation {
            self.record().location()
        }
    };
}
use shape_methods;

/// The ways to borrow a buffer, given fields `block` and `shape`.
macro_rules! buffer_methods {
    ($buffer:ident) => {
        impl<T: Pod, const D: usize> $buffer<T, D> {
            $crate::memory::shape_methods!();

            /// Borrows the whole buffer for reading.
            #[inline]
            pub fn view(&self) -> View<'_, T, D> {
                View::whole(self.record(), self.shape)
            }

            /// Borrows the whole buffer for writing.
            #[inline]
            pub fn view_mut(&mut self) -> ViewMut<'_, T, D> {
                ViewMut::from_exclusive(self.view())
            }

            /// Borrows a box for reading.
            ///
            /// # Errors
            ///
            /// `InvalidArgument` if the box reaches outside.
            #[track_caller]
            pub fn slice(&self, ranges: impl $crate::IntoRanges<D>) -> Result<View<'_, T, D>> {
                self.view().slice(ranges)
            }

            /// Borrows a box for writing.
            ///
            /// # Errors
            ///
            /// `InvalidArgument` if the box reaches outside.
            #[track_caller]
            pub fn slice_mut(
                &mut self,
                ranges: impl $crate::IntoRanges<D>,
            ) -> Result<ViewMut<'_, T, D>> {
                self.view_mut().slice(ranges)
            }

            /// Gives the same elements, in the same order, other extents.
            ///
            /// # Errors
            ///
            /// `InvalidArgument` if the counts differ or the buffer is pitched. The buffer is
            /// dropped then; [`View::reshape`] only borrows it.
            #[track_caller]
            pub fn into_shape<const E: usize>(
                self,
                extents: impl IntoExtents<E>,
            ) -> Result<$buffer<T, E>> {
                let shape = self.shape.reshape::<T, E>(extents.into_extents())?;
                Ok($buffer::from_parts(self.block, shape))
            }

            /// The memory, without its type.
            pub fn into_block(self) -> Block {
                self.block
            }

            /// `block` holds `shape`, and is of a location that suits this kind of buffer.
            #[inline]
            pub(crate) fn from_parts(mut block: Block, shape: Shape<D>) -> Self {
                block.set_payload(shape.len() * size_of::<T>());
                Self { block, shape, element: std::marker::PhantomData }
            }

            #[inline]
            pub(crate) fn record(&self) -> &$crate::internal::Record {
                self.block.record()
            }

            #[inline]
            fn shape(&self) -> &Shape<D> {
                &self.shape
            }
        }

        impl<'a, T: Pod, const D: usize> From<&'a $buffer<T, D>> for View<'a, T, D> {
            #[inline]
            fn from(buffer: &'a $buffer<T, D>) -> Self {
                buffer.view()
            }
        }

        impl<'a, T: Pod, const D: usize> From<&'a mut $buffer<T, D>> for View<'a, T, D> {
            #[inline]
            fn from(buffer: &'a mut $buffer<T, D>) -> Self {
                buffer.view()
            }
        }

        impl<'a, T: Pod, const D: usize> From<&'a mut $buffer<T, D>> for ViewMut<'a, T, D> {
            #[inline]
            fn from(buffer: &'a mut $buffer<T, D>) -> Self {
                buffer.view_mut()
            }
        }

        impl<T: Pod, const D: usize> std::fmt::Debug for $buffer<T, D> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.view().describe(stringify!($buffer), f)
            }
        }
    };
}
use buffer_methods;
