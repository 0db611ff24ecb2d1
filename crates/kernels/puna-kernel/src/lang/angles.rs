//! Sines, cosines and tangents of a whole group, which pays for huge angles only if it has one.

use super::float::Float;
use super::group::Kept;
use crate::ir::Scalar;
use crate::math::trig;

/// Sets every lane of `results`, unless an angle is huge.
#[inline(always)]
fn map_ordinary<T: Float, R, const N: usize>(
    angles: &Kept<T, N>,
    results: &mut Kept<R, N>,
    function: impl Fn(T) -> R,
) -> bool {
    let (mut has_huge, least_huge) = (false, T::of(trig::least_huge(T::SCALAR == Scalar::F32)));
    for lane in 0..N {
        // SAFETY: the lane exists, and a float is a `Value`.
        has_huge |= unsafe { angles.__puna_get(lane) }.abs() >= least_huge;
    }
    if !has_huge {
        for lane in 0..N {
            // SAFETY: as above, and the results are floats too.
            unsafe { results.__puna_set(lane, &function(angles.__puna_get(lane))) };
        }
    }
    !has_huge
}

macro_rules! ordinary {
    ($($name:ident = $single:ident, $double:ident;)*) => {$(
        #[inline(always)]
        fn $name<T: Float>(angle: T) -> T {
            if T::SCALAR == Scalar::F32 {
                T::kernel_from_f32(trig::$single::<false>(angle.cast()))
            } else {
                T::of(trig::$double::<false>(angle.cast()))
            }
        }
    )*};
}
ordinary! {
    sin = sin_f32, sin_f64;
    cos = cos_f32, cos_f64;
    tan = tan_f32, tan_f64;
}

#[inline(always)]
fn sin_cos<T: Float>(angle: T) -> (T, T) {
    (sin(angle), cos(angle))
}

/// Each method gives `false` if it has done nothing, as it does through `&Kept` for anything but floats.
macro_rules! methods {
    ($($method:ident = $function:ident -> $result:ty;)*) => {
        pub trait Angles<T, const N: usize> {
            $(fn $method(&self, results: &mut Kept<$result, N>) -> bool;)*
        }

        impl<T: Float, const N: usize> Angles<T, N> for Kept<T, N> {$(
            #[inline(always)]
            fn $method(&self, results: &mut Kept<$result, N>) -> bool {
                map_ordinary(self, results, #[inline(always)] |angle| $function(angle))
            }
        )*}

        pub trait NoAngles {$(
            #[inline(always)]
            fn $method<R>(&self, _results: R) -> bool {
                false
            }
        )*}

        impl<T, const N: usize> NoAngles for &Kept<T, N> {}
    };
}
methods! {
    __puna_sin = sin -> T;
    __puna_cos = cos -> T;
    __puna_tan = tan -> T;
    __puna_sin_cos = sin_cos -> (T, T);
}
