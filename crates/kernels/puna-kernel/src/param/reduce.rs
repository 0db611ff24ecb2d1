//! Sums, minima and maxima. Each worker keeps its own, and merges it at the end of its share.

use std::sync::Arc;

use puna_core::ViewMut;
use puna_core::internal::Mutex;

use super::{Cursor, Memory, Needs, Parameter, Shape, takes_view};
use crate::bind::Binder;
use crate::func;
use crate::ir::{AtomicOp, PortKind, Scalar};
use crate::lang::atomic::{AtomicCell, AtomicNumber};
use crate::lang::item::{Item, LANES};
use crate::twin::Intrinsic;

#[derive(Debug)]
#[repr(align(64))]
pub struct Lanes<T>([T; LANES]);

impl<T: Copy> Lanes<T> {
    /// Combines the lanes by halves, which is quick and rounds well.
    #[inline]
    fn fold(&mut self, combine: impl Fn(T, T) -> T) -> T {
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

/// A total to which items contribute, in no particular order.
///
/// Its argument has one element, and the launch adds to what that holds: zero it first.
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

/// Where the workers of a sum merge their parts.
#[derive(Clone, Debug)]
pub struct Total<T> {
    element: Memory<T>,
    /// For a widened sum, the total before it was rounded for the element, once a worker has merged. A lock
    /// held in place would keep the compiler from assuming that a launch's other parameters stay constant.
    unrounded: Option<Arc<Mutex<Option<f64>>>>,
}

takes_view!(ViewMut for Sum<T: AtomicNumber>);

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

// SAFETY: items touch their worker's lanes only, and workers merge atomically.
unsafe impl<T: AtomicNumber> Parameter for Sum<'static, T> {
    type Bound<'a> = ViewMut<'a, T>;
    type Raw = Total<T>;
    type State = Subtotals<T>;
    type Open<'k> = Sum<'k, T>;
    const NEEDS: Needs = Needs { lanes: true, ..Needs::NOTHING };

    fn shape() -> Shape {
        super::port::<T>(PortKind::Reduction(AtomicOp::Add), 1)
    }

    #[inline(always)]
    fn bind<'a>(view: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Total<T> {
        let region = binder.next_port().write(view);
        let element = binder.single(region);
        // A driver's device memory has no host address, and no workers here to merge into it.
        Total { element, unrounded: (is_widened::<T>() && !element.0.is_null()).then(Arc::default) }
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
    unsafe fn finish(total: &Total<T>, own: &mut Subtotals<T>) {
        // SAFETY: the launch holds the element, and only merges touch it.
        let element = unsafe { AtomicCell::new(total.element.0) };
        if let Some(unrounded) = &total.unrounded {
            let part = own.widened.fold(|low, high| low + high);
            if part != 0.0 {
                let mut unrounded = unrounded.lock();
                let sum = unrounded.get_or_insert_with(|| element.load().cast());
                *sum += part;
                element.store(T::of(*sum));
            }
        } else {
            let part = own.plain.fold(T::kernel_add);
            if part != T::ZERO {
                element.fetch_add(part);
            }
        }
    }
}

macro_rules! extreme {
    ($(#[$doc:meta])* $name:ident, $integer_identity:ident, $combine:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<'a, T>(&'a mut Lanes<T>);

        takes_view!(ViewMut for $name<T: AtomicNumber>);

        #[func(crate = crate)]
        impl<T: AtomicNumber> $name<'_, T> {
            /// Contributes `value`.
            #[intrinsic(Intrinsic::Accumulate)]
            pub fn add<const R: usize>(&mut self, item: Item<'_, R>, value: T) {
                let lane = &mut self.0.0[item.lane % LANES];
                *lane = lane.$combine(value);
            }
        }

        // SAFETY: items touch their worker's lanes only, and workers merge atomically.
        unsafe impl<T: AtomicNumber> Parameter for $name<'static, T> {
            type Bound<'a> = ViewMut<'a, T>;
            type Raw = Memory<T>;
            type State = Lanes<T>;
            type Open<'k> = $name<'k, T>;
            const NEEDS: Needs = Needs { lanes: true, ..Needs::NOTHING };

            fn shape() -> Shape {
                super::port::<T>(PortKind::Reduction(AtomicOp::$name), 1)
            }

            #[inline(always)]
            fn bind<'a>(view: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Memory<T> {
                let region = binder.next_port().write(view);
                binder.single(region)
            }

            /// Floats start as NaN, which every number replaces, so an infinity is not mistaken for no value.
            #[inline(always)]
            fn start(_: &Memory<T>, _: bool) -> Lanes<T> {
                Lanes([if T::SCALAR.is_float() { T::of(f64::NAN) } else { T::$integer_identity }; LANES])
            }

            #[inline(always)]
            unsafe fn open<'k>(_: &Memory<T>, lanes: &'k mut Lanes<T>, _: &mut Cursor<'_>) -> Self::Open<'k> {
                $name(lanes)
            }

            #[inline]
            unsafe fn finish(raw: &Memory<T>, lanes: &mut Lanes<T>) {
                let extreme = lanes.fold(T::$combine);
                if !extreme.cast::<f64>().is_nan() {
                    // SAFETY: the launch holds the element, and only merges touch it.
                    unsafe { AtomicCell::new(raw.0) }.update(|found| found.$combine(extreme));
                }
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
