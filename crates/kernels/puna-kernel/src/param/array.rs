//! Arrays of parameters, such as `[Out<f64>; 5]`. Each element is a port of its own.

use std::slice::{Iter, IterMut};

use puna_compiler::input::{Adaptor, General, Receiver};

use super::{Argument, Cursor, Hand, Needs, Parameter, Shape, Share};
use crate::bind::Binder;
use crate::lang::storage::{Lend, LendValue};
use crate::twin::Intrinsic;
use crate::{AtomicNumber, Element, Number, func};

/// An array of values is a value, so no one `impl` can cover all other arrays.
macro_rules! arrays {
    ($([$($generics:tt)*] $name:ident<$($arguments:ident),*>: $loan:ident;)*) => {$(
        arrays!(@ [$($generics)*] crate::$name<'static, $($arguments),*>);

        impl<$($generics)*, const N: usize> $loan for [crate::$name<'_, $($arguments),*>; N] {}
        impl<$($generics)*> InArray for crate::$name<'_, $($arguments),*> {}
    )*};
    (@ [$($generics:tt)*] $element:ty) => {
        super::reuse::reusable!([$($generics)*] $element);
        super::reuse::reusable!([$($generics)*, const N: usize] [$element; N]);

        #[diagnostic::do_not_recommend]
        impl<'a, $($generics)*, A: Argument<'a, $element>, const N: usize> Argument<'a, [$element; N]> for [A; N] {
            #[inline(always)]
            fn bind(self) -> <[$element; N] as Parameter>::Bound<'a> {
                self.map(A::bind)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, $($generics)*, B, const N: usize> Argument<'a, [$element; N]> for &'a [B; N]
        where
            &'a B: Argument<'a, $element>,
        {
            #[inline(always)]
            fn bind(self) -> <[$element; N] as Parameter>::Bound<'a> {
                self.each_ref().map(Argument::<$element>::bind)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, $($generics)*, B, const N: usize> Argument<'a, [$element; N]> for &'a mut [B; N]
        where
            &'a mut B: Argument<'a, $element>,
        {
            #[inline(always)]
            fn bind(self) -> <[$element; N] as Parameter>::Bound<'a> {
                self.each_mut().map(Argument::<$element>::bind)
            }
        }

        // SAFETY: every method visits the elements in order.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*, const N: usize> Parameter for [$element; N] {
            type Bound<'a> = [<$element as Parameter>::Bound<'a>; N];
            type Raw = [<$element as Parameter>::Raw; N];
            type State = [<$element as Parameter>::State; N];
            type Open<'k> = [<$element as Parameter>::Open<'k>; N];
            const NEEDS: Needs = <$element>::NEEDS.and(Needs::NOTHING);

            fn shape() -> Shape {
                Shape::array((0..N).map(|_| <$element>::shape()))
            }

            #[inline(always)]
            fn bind<'a>(bound: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw {
                bound.map(|each| <$element as Parameter>::bind(each, binder))
            }

            #[inline(always)]
            fn start(raw: &Self::Raw, alone: bool) -> Self::State {
                raw.each_ref().map(|each| <$element>::start(each, alone))
            }

            #[inline(always)]
            fn starts(raw: &mut Self::Raw, visit: &mut impl FnMut(&mut *mut u8)) {
                for each in raw {
                    <$element>::starts(each, visit);
                }
            }

            #[inline(always)]
            fn lengths(raw: &mut Self::Raw, visit: &mut super::LengthVisitor<'_>) {
                raw.iter_mut().for_each(|each| <$element>::lengths(each, visit));
            }

            #[inline(always)]
            fn outputs(raw: &Self::Raw, at: &[usize], found: &mut impl FnMut(*mut u8, usize)) {
                for each in raw {
                    <$element>::outputs(each, at, found);
                }
            }

            #[inline(always)]
            fn fetch_ahead(raw: &Self::Raw, at: &[usize], count: usize) {
                raw.iter().for_each(|each| <$element>::fetch_ahead(each, at, count));
            }

            #[inline(always)]
            fn rim(raw: &Self::Raw, axis: usize) -> usize {
                raw.iter().fold(0, |rim, each| rim.max(<$element>::rim(each, axis)))
            }

            #[inline(always)]
            unsafe fn open<'k>(raw: &'k Self::Raw, state: &'k mut Self::State, cursor: &mut Cursor<'_>) -> Self::Open<'k> {
                // SAFETY: the caller's promise covers each.
                unsafe { open_each::<$element, N>(raw, state, cursor) }
            }

            #[inline(always)]
            unsafe fn end_item(state: &mut Self::State, lane: usize, hands: &mut &[*mut Hand]) {
                for each in state {
                    // SAFETY: the caller's promise covers each.
                    unsafe { <$element>::end_item(each, lane, hands) };
                }
            }

            #[inline(always)]
            unsafe fn end_lanes(raw: &Self::Raw, state: &mut Self::State, count: usize) {
                for (raw, state) in raw.iter().zip(state) {
                    // SAFETY: the caller's promise covers each.
                    unsafe { <$element>::end_lanes(raw, state, count) };
                }
            }

            #[inline(always)]
            unsafe fn finish(raw: &Self::Raw, state: &mut Self::State, share: Share<'_>) {
                for (raw, state) in raw.iter().zip(state) {
                    // SAFETY: the caller's promise covers each.
                    unsafe { <$element>::finish(raw, state, share) };
                }
            }
        }
    };
}

arrays! {
    [T: Element, const D: usize] In<T, D>: Lend;
    [T: Element, const D: usize] Out<T, D>: Lend;
    [T: Element, const D: usize] FrameOut<T, D>: Lend;
    [T: Element, const D: usize] Table<T, D>: Lend;
    [T: Element, const D: usize] Scatter<T, D>: Lend;
    [T: Element, const D: usize, const R: usize] Window<T, D, R>: Lend;
    [T: Element] Append<T>: Lend;
    [T: Number, const D: usize] Atomic<T, D>: Lend;
    [T: AtomicNumber] Sum<T>: Lend;
    [T: AtomicNumber] Min<T>: Lend;
    [T: AtomicNumber] Max<T>: Lend;
    [T: AtomicNumber] Bins<T>: Lend;
    [T: Element, const D: usize] PartIn<T, D>: Lend;
    // A phase could write anywhere in a part that it had mutably.
    [T: Element, const D: usize] Part<T, D>: LendValue;
}

/// `array::from_fn` is not always inlined, and a call for each item would keep its loop from vectorising.
///
/// # Safety
///
/// As for [`Parameter::open`].
#[inline(always)]
unsafe fn open_each<'k, P: Parameter, const N: usize>(
    raw: &'k [P::Raw; N],
    state: &'k mut [P::State; N],
    cursor: &mut Cursor<'_>,
) -> [P::Open<'k>; N] {
    let mut opened = std::mem::MaybeUninit::<[P::Open<'k>; N]>::uninit();
    let first = opened.as_mut_ptr().cast::<P::Open<'k>>();
    // SAFETY: the caller's promise covers each, and the loop writes all `N` elements.
    unsafe {
        for (position, state) in state.iter_mut().enumerate() {
            first.add(position).write(P::open(&raw[position], state, cursor));
        }
        opened.assume_init()
    }
}

/// An opened parameter that can be an element of an array.
pub trait InArray {}

/// The methods of an array of parameters.
#[func(crate = crate)]
pub trait Parameters<P> {
    fn len(&self) -> usize;
    fn is_empty(&self) -> bool;
    fn iter(&self) -> Iter<'_, P>;
    fn iter_mut(&mut self) -> IterMut<'_, P>;
}

#[func(crate = crate)]
impl<P: InArray> Parameters<P> for [P] {
    #[intrinsic(Intrinsic::Length)]
    fn len(&self) -> usize {
        <[P]>::len(self)
    }

    fn is_empty(&self) -> bool {
        matches!(self.len(), 0)
    }

    #[intrinsic(Intrinsic::General(General::Adapt(Adaptor::IntoIter, Receiver::Shared)))]
    fn iter(&self) -> Iter<'_, P> {
        <[P]>::iter(self)
    }

    #[intrinsic(Intrinsic::General(General::Adapt(Adaptor::IntoIter, Receiver::Exclusive)))]
    fn iter_mut(&mut self) -> IterMut<'_, P> {
        <[P]>::iter_mut(self)
    }
}
