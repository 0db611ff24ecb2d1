//! Atomic operations on one element.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::cast;

use super::integer::Integer;
use super::number::Number;
use crate::func;
use crate::ir::AtomicOp;
use crate::twin::Intrinsic;

/// A number of 32 or 64 bits: what atomics, reductions and histograms work on.
#[diagnostic::on_unimplemented(
    message = "atomics, reductions and histograms need a number of 32 or 64 bits, not `{Self}`"
)]
pub trait AtomicNumber: Number {}

macro_rules! atomic_numbers {
    ($($ty:ty)*) => {$(impl AtomicNumber for $ty {})*};
}
atomic_numbers!(i32 u32 f32 i64 u64 f64 isize usize);

/// One element of an [`Atomic`](crate::Atomic) or of an atomic global. Each update returns the value that it found.
#[derive(Clone, Copy, Debug)]
pub struct AtomicCell<'a, T> {
    element: *mut T,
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
            const { assert!(size_of::<T>() == 4 || align_of::<T>() == 8) };
            // SAFETY: as above.
            let $atomic = unsafe { AtomicU64::from_ptr($cell.element.cast()) };
            cast::<u64, T>($operation)
        }
    };
}

impl<T: AtomicNumber> AtomicCell<'_, T> {
    /// # Safety
    ///
    /// For the cell's lifetime the element is valid, and is reached by atomic operations only.
    #[inline(always)]
    pub(crate) unsafe fn new(element: *mut T) -> Self {
        Self { element, borrow: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn update(self, change: impl Fn(T) -> T) -> T {
        as_bits!(self, |atomic| atomic.update(Relaxed, Relaxed, |bits| cast(change(cast(bits)))))
    }
}

#[func(crate = crate)]
impl<T: AtomicNumber> AtomicCell<'_, T> {
    /// The value.
    pub fn load(self) -> T {
        self.compare_exchange(T::ZERO, T::ZERO)
    }

    /// Replaces the value.
    pub fn store(self, value: T) {
        self.swap(value);
    }

    /// Replaces the value, and returns the old one.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Swap))]
    pub fn swap(self, value: T) -> T {
        as_bits!(self, |atomic| atomic.swap(cast(value), Relaxed))
    }

    /// Stores `new` if the element has the bits of `expected`.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::CompareExchange))]
    pub fn compare_exchange(self, expected: T, new: T) -> T {
        as_bits!(self, |atomic| {
            let (Ok(found) | Err(found)) =
                atomic.compare_exchange(cast(expected), cast(new), Relaxed, Relaxed);
            found
        })
    }

    /// Adds. Integers wrap.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Add))]
    pub fn fetch_add(self, value: T) -> T {
        if T::SCALAR.is_float() {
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
        as_bits!(self, |atomic| atomic.fetch_and(cast(value), Relaxed))
    }

    /// Bitwise or.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Or))]
    pub fn fetch_or(self, value: T) -> T {
        as_bits!(self, |atomic| atomic.fetch_or(cast(value), Relaxed))
    }

    /// Bitwise exclusive or.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Xor))]
    pub fn fetch_xor(self, value: T) -> T {
        as_bits!(self, |atomic| atomic.fetch_xor(cast(value), Relaxed))
    }
}
