//! The functions that hold a kernel's loop, one for each SIMD level.
//!
//! They are declared inside the user's kernel, and not here, because a symbol has the path of its function but not its
//! generic arguments. That is how `perf` and backtraces come to show the kernel's name.

use super::piece::PieceLoop;
use crate::launch::Kernel;

/// What [`levels!`](crate::__kernel::levels) implements. `WIDEST` is the most items in a group, or zero for no groups.
pub trait Levels {
    fn portable<K: Kernel<D>, const D: usize, const WIDEST: usize>() -> PieceLoop<K, D>;
    #[cfg(target_arch = "x86_64")]
    fn avx2<K: Kernel<D>, const D: usize, const WIDEST: usize>() -> PieceLoop<K, D>;
    #[cfg(target_arch = "x86_64")]
    fn avx512<K: Kernel<D>, const D: usize, const WIDEST: usize>() -> PieceLoop<K, D>;
}

/// Declares the type `__loops::Levels`.
#[doc(hidden)]
#[macro_export]
macro_rules! __puna_levels {
    () => {
        $crate::__puna_levels! {
            portable,
            #[cfg(target_arch = "x86_64")]
            avx2 = "avx2,fma,bmi1,bmi2,lzcnt,popcnt",
            #[cfg(target_arch = "x86_64")]
            avx512 = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt"
        }
    };
    ($($(#[$condition:meta])? $name:ident $(= $features:literal)?),*) => {
        mod __loops {
            use $crate::__kernel::{
                CpuLaunch, Kernel, LentOutputs, OutputRow, Piece, PieceLoop, WorkerState, run_row, run_rows,
            };

            pub struct Levels;

            impl $crate::__kernel::Levels for Levels {$(
                $(#[$condition])?
                #[inline(always)]
                fn $name<K: Kernel<D>, const D: usize, const WIDEST: usize>() -> PieceLoop<K, D> {
                    $name::<K, D, WIDEST>
                }
            )*}

            $(
                $(#[$condition])?
                $(#[target_feature(enable = $features)])?
                unsafe fn $name<K: Kernel<D>, const D: usize, const WIDEST: usize>(
                    job: &CpuLaunch<K, D>,
                    state: &mut WorkerState<K, D>,
                    piece: &Piece<D>,
                    staged: ::core::option::Option<&LentOutputs>,
                ) -> u32 {
                    $(#[target_feature(enable = $features)])?
                    #[inline]
                    #[allow(clippy::too_many_arguments, reason = "only a parameter is known to be unique")]
                    unsafe fn row<K: Kernel<D>, const D: usize, const WIDEST: usize>(
                        job: &CpuLaunch<K, D>,
                        state: &mut WorkerState<K, D>,
                        start: [usize; D],
                        length: usize,
                        first: OutputRow<'_>,
                        second: OutputRow<'_>,
                        third: OutputRow<'_>,
                        fourth: OutputRow<'_>,
                    ) -> u32 {
                        let rows = [first.as_mut_ptr(), second.as_mut_ptr(), third.as_mut_ptr(), fourth.as_mut_ptr()];
                        // SAFETY: the promises of a `PieceLoop`.
                        unsafe { run_row::<K, D, WIDEST>(job, state, start, length, rows) }
                    }
                    // SAFETY: the promises of a `PieceLoop`.
                    unsafe { run_rows(row::<K, D, WIDEST>, job, state, piece, staged) }
                }
            )*
        }
    };
}
