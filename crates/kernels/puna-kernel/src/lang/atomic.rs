//! Atomic operations on one element.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use bytemuck::{bytes_of, cast};

use super::integer::Integer;
use super::item::Item;
use super::number::Number;
use crate::func;
use crate::ir::AtomicOp;
use crate::twin::Intrinsic;

/// A number of 32 or 64 bits: what atomic updates, reductions and histograms work on.
#[diagnostic::on_unimplemented(
    message = "atomics, reductions and histograms need a number of 32 or 64 bits, not `{Self}`"
)]
pub trait AtomicNumber: Number {}

macro_rules! atomic_numbers {
    ($($ty:ty)*) => {$(impl AtomicNumber for $ty {})*};
}
atomic_numbers!(i32 u32 f32 i64 u64 f64 isize usize);

/// One element of an [`Atomic`](crate::Atomic), of an atomic global, or of a frame's shared storage or part. Each
/// update returns the value that it found.
#[derive(Clone, Copy, Debug)]
pub struct AtomicCell<'a, T> {
    element: *mut T,
    /// Whether no other thread reaches the element, so that plain accesses do.
    is_private: bool,
    borrow: PhantomData<&'a T>,
}

/// Runs `$operation` on the element as the atomic integer of its size, and gives the result as `T`.
macro_rules! as_bits {
    ($cell:ident, |$atomic:ident| $operation:expr) => {
        if size_of::<T>() == 4 {
            // SAFETY: the element is aligned, and nothing reaches it meanwhile but atomics of this size.
            let $atomic = unsafe { AtomicU32::from_ptr($cell.element.cast()) };
            cast::<u32, T>($operation)
        } else {
            const { assert!(size_of::<T>() <= 4 || align_of::<T>() == 8) };
            // SAFETY: as above.
            let $atomic = unsafe { AtomicU64::from_ptr($cell.element.cast()) };
            cast::<u64, T>($operation)
        }
    };
}

/// Like `as_bits`, for a number of any width.
macro_rules! as_any_bits {
    ($cell:ident, |$atomic:ident| $operation:expr) => {
        if size_of::<T>() == 1 {
            // SAFETY: nothing reaches the element meanwhile but atomics of this size.
            let $atomic = unsafe { AtomicU8::from_ptr($cell.element.cast()) };
            cast::<u8, T>($operation)
        } else if size_of::<T>() == 2 {
            // SAFETY: as above, and the element is aligned.
            let $atomic = unsafe { AtomicU16::from_ptr($cell.element.cast()) };
            cast::<u16, T>($operation)
        } else {
            as_bits!($cell, |$atomic| $operation)
        }
    };
}

/// An atomic load gives an integer. LLVM may turn that into a float only after a later check, and then needs a move
/// between registers for it.
#[inline(always)]
fn in_own_register<T: Number>(value: T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! pinned {
            ($float:ty) => {{
                let mut float: $float = cast(value);
                // SAFETY: there is no instruction.
                unsafe { std::arch::asm!("/* {0} */", inout(xmm_reg) float, options(nomem, nostack, preserves_flags)) };
                return cast(float);
            }};
        }
        match T::SCALAR {
            crate::ir::Scalar::F32 => pinned!(f32),
            crate::ir::Scalar::F64 => pinned!(f64),
            _ => {}
        }
    }
    value
}

impl<T> AtomicCell<'_, T> {
    /// # Safety
    ///
    /// For the cell's lifetime the element is valid, and is reached by atomic operations only.
    #[inline(always)]
    pub(crate) unsafe fn new(element: *mut T) -> Self {
        Self { element, is_private: false, borrow: PhantomData }
    }

    /// # Safety
    ///
    /// For the cell's lifetime the element is valid, and is reached by this thread's cells only.
    #[inline(always)]
    pub(crate) unsafe fn private(element: *mut T) -> Self {
        Self { element, is_private: true, borrow: PhantomData }
    }
}

impl<T: AtomicNumber> AtomicCell<'_, T> {
    #[inline(always)]
    pub(crate) fn update(self, change: impl Fn(T) -> T) -> T {
        if self.is_private {
            // SAFETY: the promise of `private`.
            return unsafe { self.element.replace(change(self.element.read())) };
        }
        as_bits!(self, |atomic| atomic.update(Relaxed, Relaxed, |bits| cast(change(cast(bits)))))
    }
}

#[func(crate = crate)]
impl<const D: usize> Item<'_, D> {
    /// Keeps this item's atomic operations from being seen out of order, across this point.
    ///
    /// An item that stores a result, fences and then raises a flag has published the result to any item that
    /// finds the flag raised and then fences. Items need not run at the same time, so never wait for a flag.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// /// Whichever item finishes last adds up what all have stored.
    /// #[puna::kernel]
    /// fn squares(i: Item, parts: Atomic<u32>, finished: Atomic<u32>, mut total: Sum<u32>) {
    ///     parts.store(i, i.index(), (i.index() * i.index()) as u32);
    ///     i.fence();
    ///     if finished.at(i, 0).fetch_add(1) as usize + 1 == parts.len() {
    ///         i.fence();
    ///         for k in 0..parts.len() {
    ///             total.add(i, parts.load(i, k));
    ///         }
    ///     }
    /// }
    /// ```
    #[intrinsic(Intrinsic::Fence)]
    pub fn fence(self) {
        std::sync::atomic::fence(SeqCst);
    }
}

#[func(crate = crate)]
impl<T: Number> AtomicCell<'_, T> {
    /// The value. This costs about as much as a plain read.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Load))]
    pub fn load(self) -> T {
        if self.is_private {
            // SAFETY: the promise of `private`.
            return unsafe { self.element.read() };
        }
        in_own_register(as_any_bits!(self, |atomic| atomic.load(Relaxed)))
    }

    /// Replaces the value. This costs about as much as a plain write.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Store))]
    pub fn store(self, value: T) {
        if self.is_private {
            // SAFETY: the promise of `private`.
            return unsafe { self.element.write(value) };
        }
        as_any_bits!(self, |atomic| {
            let bits = cast(value);
            atomic.store(bits, Relaxed);
            bits
        });
    }
}

#[func(crate = crate)]
impl<T: AtomicNumber> AtomicCell<'_, T> {
    /// Replaces the value, and returns the old one.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Swap))]
    pub fn swap(self, value: T) -> T {
        if self.is_private {
            return self.update(|_| value);
        }
        as_bits!(self, |atomic| atomic.swap(cast(value), Relaxed))
    }

    /// Stores `new` if the element has the bits of `expected`.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::CompareExchange))]
    pub fn compare_exchange(self, expected: T, new: T) -> T {
        if self.is_private {
            return self
                .update(|found| if bytes_of(&found) == bytes_of(&expected) { new } else { found });
        }
        as_bits!(self, |atomic| {
            let (Ok(found) | Err(found)) =
                atomic.compare_exchange(cast(expected), cast(new), Relaxed, Relaxed);
            found
        })
    }

    /// Adds. Integers wrap.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Add))]
    pub fn fetch_add(self, value: T) -> T {
        if T::SCALAR.is_float() || self.is_private {
            return self.update(|found| found.kernel_add(value));
        }
        as_bits!(self, |atomic| atomic.fetch_add(cast(value), Relaxed))
    }

    /// Subtracts. Integers wrap.
    pub fn fetch_sub(self, value: T) -> T {
        self.fetch_add(T::ZERO - value)
    }

    /// Keeps the lesser. Of a float and a NaN, that is the float.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Min))]
    pub fn fetch_min(self, value: T) -> T {
        self.update(|found| found.min(value))
    }

    /// Keeps the greater. Of a float and a NaN, that is the float.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Max))]
    pub fn fetch_max(self, value: T) -> T {
        self.update(|found| found.max(value))
    }
}

#[func(crate = crate)]
impl<T: AtomicNumber + Integer> AtomicCell<'_, T> {
    /// Bitwise and.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::And))]
    pub fn fetch_and(self, value: T) -> T {
        if self.is_private {
            return self.update(|found| found & value);
        }
        as_bits!(self, |atomic| atomic.fetch_and(cast(value), Relaxed))
    }

    /// Bitwise or.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Or))]
    pub fn fetch_or(self, value: T) -> T {
        if self.is_private {
            return self.update(|found| found | value);
        }
        as_bits!(self, |atomic| atomic.fetch_or(cast(value), Relaxed))
    }

    /// Bitwise exclusive or.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Xor))]
    pub fn fetch_xor(self, value: T) -> T {
        if self.is_private {
            return self.update(|found| found ^ value);
        }
        as_bits!(self, |atomic| atomic.fetch_xor(cast(value), Relaxed))
    }
}
