//! The buffers that the user's own code is given when its turn comes.

use smallvec::SmallVec;

use crate::internal::Binding;
use crate::interop::NativeView;
use crate::sealed::Sealed;
use crate::{Buffer, HostBuffer, Pod, View, ViewMut};

pub(crate) type Bindings<'a> = SmallVec<[Binding<'a>; 4]>;

/// What [`Queue::host_task`](crate::Queue::host_task) and
/// [`Queue::enqueue_native`](crate::Queue::enqueue_native) track: `()`, a borrowed buffer, a view,
/// or a tuple of up to eight of these.
///
/// A shared borrow counts as a read, and a mutable one as a write.
pub trait Operands<'a>: Sealed {
    #[doc(hidden)]
    type Raw: RawOperands;

    #[doc(hidden)]
    fn bind(self, bindings: &mut Bindings<'a>) -> Self::Raw;
}

/// Operands without their borrows.
pub trait RawOperands: Send + 'static {
    /// What a host task gets.
    type Slices<'t>;
    /// What native code gets.
    type Native;

    /// Whether each can be a slice.
    fn are_contiguous(&self) -> bool;

    /// # Safety
    ///
    /// Each is contiguous host memory, which for `'t` nothing uses in a conflicting way.
    unsafe fn into_slices<'t>(self) -> Self::Slices<'t>;

    /// The operands in the API's own terms.
    fn into_native(self) -> Self::Native;
}

#[derive(Debug)]
pub struct SharedOperand<T, const D: usize>(NativeView<T, D>);

#[derive(Debug)]
pub struct ExclusiveOperand<T, const D: usize>(NativeView<T, D>);

macro_rules! raw_operand {
    ($raw:ident, $($mutability:tt)?) => {
        impl<T: Pod, const D: usize> RawOperands for $raw<T, D> {
            type Slices<'t> = &'t $($mutability)? [T];
            type Native = NativeView<T, D>;

            fn are_contiguous(&self) -> bool {
                self.0.is_contiguous()
            }

            unsafe fn into_slices<'t>(self) -> Self::Slices<'t> {
                // SAFETY: the caller vouches for the memory, and for this kind of borrow of it.
                unsafe { &$($mutability)? *self.0.host_elements() }
            }

            fn into_native(self) -> Self::Native {
                self.0
            }
        }
    };
}
raw_operand!(SharedOperand,);
raw_operand!(ExclusiveOperand, mut);

macro_rules! operands {
    ($raw:ident, $view:ident, $bind:ident: $($operand:ty),*) => {$(
        impl<'a, T: Pod, const D: usize> Sealed for $operand {}
        impl<'a, T: Pod, const D: usize> Operands<'a> for $operand {
            type Raw = $raw<T, D>;

            fn bind(self, bindings: &mut Bindings<'a>) -> Self::Raw {
                let view = $view::from(self);
                let raw = $raw(NativeView::of(View::from(&view)));
                bindings.push(Binding::$bind(view));
                raw
            }
        }
    )*};
}
operands!(SharedOperand, View, read: &'a Buffer<T, D>, &'a HostBuffer<T, D>, View<'a, T, D>);
operands!(ExclusiveOperand, ViewMut, write: &'a mut Buffer<T, D>, &'a mut HostBuffer<T, D>, ViewMut<'a, T, D>);

macro_rules! tuple_operands {
    ($($part:ident $index:tt),*) => {
        impl<$($part),*> Sealed for ($($part,)*) {}

        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple has no parts")]
        impl<'a, $($part: Operands<'a>),*> Operands<'a> for ($($part,)*) {
            type Raw = ($($part::Raw,)*);

            fn bind(self, bindings: &mut Bindings<'a>) -> Self::Raw {
                ($(self.$index.bind(bindings),)*)
            }
        }

        #[allow(clippy::unused_unit, reason = "the empty tuple has no parts")]
        impl<$($part: RawOperands),*> RawOperands for ($($part,)*) {
            type Slices<'t> = ($($part::Slices<'t>,)*);
            type Native = ($($part::Native,)*);

            fn are_contiguous(&self) -> bool {
                true $(&& self.$index.are_contiguous())*
            }

            unsafe fn into_slices<'t>(self) -> Self::Slices<'t> {
                ($(
                    // SAFETY: the caller vouches for every part.
                    unsafe { self.$index.into_slices() },
                )*)
            }

            fn into_native(self) -> Self::Native {
                ($(self.$index.into_native(),)*)
            }
        }
    };
}
tuple_operands!();
tuple_operands!(A 0);
tuple_operands!(A 0, B 1);
tuple_operands!(A 0, B 1, C 2);
tuple_operands!(A 0, B 1, C 2, D 3);
tuple_operands!(A 0, B 1, C 2, D 3, E 4);
tuple_operands!(A 0, B 1, C 2, D 3, E 4, F 5);
tuple_operands!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
tuple_operands!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
