//! Sums, minima and maxima. Each share of a launch keeps its own, and the last to end merges them.

use puna_core::ViewMut;

use super::total::{Destination, IntoDestination, Overwrite, Total};
use super::{Argument, Cursor, Needs, Parameter, Shape, Share};
use crate::bind::Binder;
use crate::func;
use crate::ir::{PortKind, Reducer, Scalar};
use crate::lang::atomic::AtomicNumber;
use crate::lang::item::{Item, LANES};
use crate::lang::storage::Lend;
use crate::twin::Intrinsic;

#[derive(Debug)]
#[repr(align(64))]
pub struct Lanes<T>(pub(super) [T; LANES]);

impl<T: Copy> Lanes<T> {
    /// Combines the lanes by halves, which is quick and rounds well.
    #[inline]
    pub(super) fn fold(&mut self, combine: impl Fn(T, T) -> T) -> T {
        for level in (0..LANES.ilog2()).rev() {
            let (low, high) = self.0.split_at_mut(1 << level);
            low.iter_mut().zip(high).for_each(|(low, high)| *low = combine(*low, *high));
        }
        self.0[0]
    }
}

/// Whether totals of `T` are kept in `f64`. A running `f32` total loses more of each term as it grows, and all
/// of it after 2²⁴ equal ones.
pub(super) const fn is_widened<T: AtomicNumber>() -> bool {
    matches!(T::SCALAR, Scalar::F32)
}

/// Lets a parameter take a mutable view, alone or in an [`Overwrite`].
macro_rules! takes_destination {
    ($name:ident) => {
        #[diagnostic::do_not_recommend]
        impl<'a, T: AtomicNumber, V: Into<ViewMut<'a, T>>> Argument<'a, $name<'static, T>> for V {
            #[inline(always)]
            fn bind(self) -> Destination<'a, T> {
                self.into_destination()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, T: AtomicNumber, V: Into<ViewMut<'a, T>>> Argument<'a, $name<'static, T>>
            for Overwrite<V>
        {
            #[inline(always)]
            fn bind(self) -> Destination<'a, T> {
                self.into_destination()
            }
        }

        impl<T> Lend for $name<'_, T> {}
    };
}

/// A total to which items contribute. The order is not theirs, but a launch that is repeated on one device gives the
/// same bits.
///
/// Its argument has one element, and the launch adds to what that holds, unless it comes in an [`Overwrite`].
///
/// ```
/// use puna::{In, Item, Sum};
///
/// #[puna::kernel]
/// fn dot(i: Item, a: In<f64>, b: In<f64>, mut total: Sum<f64>) {
///     total.add(i, a[i] * b[i]);
/// }
/// ```
#[derive(Debug)]
pub struct Sum<'a, T>(&'a mut Subtotals<T>);

/// A worker's part of a sum. [`is_widened`] says which lanes are in use.
#[derive(Debug)]
pub struct Subtotals<T> {
    plain: Lanes<T>,
    widened: Lanes<f64>,
}

takes_destination!(Sum);

#[func(crate = crate)]
impl<T: AtomicNumber> Sum<'_, T> {
    /// Contributes `value`.
    #[intrinsic(Intrinsic::Accumulate)]
    pub fn add<const R: usize>(&mut self, item: Item<'_, R>, value: T) {
        let lane = item.lane % LANES;
        if const { is_widened::<T>() } {
            self.0.widened.0[lane] += value.cast::<f64>();
        } else {
            self.0.plain.0[lane] = self.0.plain.0[lane].kernel_add(value);
        }
    }
}

// SAFETY: items touch their worker's lanes only, and one share writes the element.
unsafe impl<T: AtomicNumber> Parameter for Sum<'static, T> {
    type Bound<'a> = Destination<'a, T>;
    type Raw = Total<T>;
    type State = Subtotals<T>;
    type Open<'k> = Sum<'k, T>;
    const NEEDS: Needs = Needs { lanes: true, ..Needs::NOTHING };

    fn shape() -> Shape {
        super::port::<T>(PortKind::Reduction(Reducer::Sum), 1)
    }

    #[inline(always)]
    fn bind<'a>(destination: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Total<T> {
        Total::bind(destination, binder)
    }

    #[inline(always)]
    fn start(_: &Total<T>, _: bool) -> Subtotals<T> {
        Subtotals { plain: Lanes([T::ZERO; LANES]), widened: Lanes([0.0; LANES]) }
    }

    #[inline(always)]
    unsafe fn open<'k>(
        _: &Total<T>,
        own: &'k mut Subtotals<T>,
        _: &mut Cursor<'_>,
    ) -> Self::Open<'k> {
        Sum(own)
    }

    #[inline]
    unsafe fn finish(total: &Total<T>, own: &mut Subtotals<T>, share: Share<'_>) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { is_widened::<T>() } {
                add_up(total, &mut own.widened, share);
            } else {
                add_up(total, &mut own.plain, share);
            }
        }
    }
}

/// Adds in `S`, and rounds for the element once.
///
/// # Safety
///
/// As for [`Total::merge`].
#[inline]
unsafe fn add_up<T: AtomicNumber, S: AtomicNumber>(
    total: &Total<T>,
    lanes: &mut Lanes<S>,
    share: Share<'_>,
) {
    let result = |sum: S, held: Option<T>| match held {
        None => sum.cast(),
        // With nothing to add, the element keeps its bits: a NaN's, or a zero's sign.
        Some(held) if sum == S::ZERO => held,
        Some(held) => sum.kernel_add(held.cast()).cast(),
    };
    // SAFETY: the caller's promise.
    unsafe { total.merge(share, lanes.fold(S::kernel_add), S::kernel_add, result) };
}

macro_rules! extreme {
    ($(#[$doc:meta])* $name:ident, $integer_identity:ident, $combine:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<'a, T>(&'a mut Lanes<T>);

        takes_destination!($name);

        #[func(crate = crate)]
        impl<T: AtomicNumber> $name<'_, T> {
            /// Contributes `value`.
            #[intrinsic(Intrinsic::Accumulate)]
            pub fn add<const R: usize>(&mut self, item: Item<'_, R>, value: T) {
                let lane = &mut self.0.0[item.lane % LANES];
                *lane = lane.$combine(value);
            }
        }

        // SAFETY: items touch their worker's lanes only, and one share writes the element.
        unsafe impl<T: AtomicNumber> Parameter for $name<'static, T> {
            type Bound<'a> = Destination<'a, T>;
            type Raw = Total<T>;
            type State = Lanes<T>;
            type Open<'k> = $name<'k, T>;
            const NEEDS: Needs = Needs { lanes: true, ..Needs::NOTHING };

            fn shape() -> Shape {
                super::port::<T>(PortKind::Reduction(Reducer::$name), 1)
            }

            #[inline(always)]
            fn bind<'a>(destination: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Total<T> {
                Total::bind(destination, binder)
            }

            /// Floats start as NaN, which every number replaces, so an infinity is not mistaken for no value.
            #[inline(always)]
            fn start(_: &Total<T>, _: bool) -> Lanes<T> {
                Lanes([if T::SCALAR.is_float() { T::of(f64::NAN) } else { T::$integer_identity }; LANES])
            }

            #[inline(always)]
            unsafe fn open<'k>(_: &Total<T>, lanes: &'k mut Lanes<T>, _: &mut Cursor<'_>) -> Self::Open<'k> {
                $name(lanes)
            }

            #[inline]
            unsafe fn finish(total: &Total<T>, lanes: &mut Lanes<T>, share: Share<'_>) {
                let result = |extreme: T, held: Option<T>| match held {
                    None => extreme,
                    Some(held) if extreme.cast::<f64>().is_nan() => held,
                    Some(held) => held.$combine(extreme),
                };
                // SAFETY: the caller's promise.
                unsafe { total.merge(share, lanes.fold(T::$combine), T::$combine, result) };
            }
        }
    };
}

extreme! {
    /// Like [`Sum`], for the least of the contributions and what the element holds. NaNs are ignored.
    Min, GREATEST, min
}

extreme! {
    /// Like [`Sum`], for the greatest of the contributions and what the element holds. NaNs are ignored.
    Max, LEAST, max
}
