//! `new`, which takes the elements row by row. Each count of elements needs a trait of its own.

use nalgebra::SMatrix;

use super::build;
use crate::{Number, func};

#[func(crate = crate)]
pub trait RowByRow<T>: Sized {
    fn row_by_row(elements: &[T]) -> Self;
}

#[func(crate = crate)]
impl<T: Number, const R: usize, const C: usize> RowByRow<T> for SMatrix<T, R, C> {
    fn row_by_row(elements: &[T]) -> Self {
        build(|row, column| elements[row * C + column])
    }
}

/// Each line gives a trait, its shapes, and the parameters that it has more than the one before.
macro_rules! literals {
    ($($name:ident $shapes:tt $more:tt)*) => {
        pub mod methods {
            pub use super::{$($name as _),*};
        }
        literals!(@after [] $($name $shapes $more)*);
    };
    (@after [$($earlier:ident)*] $name:ident [$($rows:literal x $columns:literal),*] ($($more:ident)*) $($rest:tt)*) => {
        #[func(crate = crate)]
        pub trait $name<T: Number>: RowByRow<T> {
            fn new($($earlier: T,)* $($more: T),*) -> Self {
                Self::row_by_row(&[$($earlier,)* $($more),*])
            }
        }
        $(impl<T: Number> $name<T> for SMatrix<T, $rows, $columns> {
            const MARKED_WITH_PUNA_FUNC: () = ();
        })*
        literals!(@after [$($earlier)* $($more)*] $($rest)*);
    };
    (@after $all:tt) => {};
}
literals! {
    Of1 [1 x 1] (e1)
    Of2 [1 x 2, 2 x 1] (e2)
    Of3 [1 x 3, 3 x 1] (e3)
    Of4 [1 x 4, 2 x 2, 4 x 1] (e4)
    Of5 [1 x 5, 5 x 1] (e5)
    Of6 [1 x 6, 2 x 3, 3 x 2, 6 x 1] (e6)
    Of8 [2 x 4, 4 x 2] (e7 e8)
    Of9 [3 x 3] (e9)
    Of10 [2 x 5, 5 x 2] (e10)
    Of12 [2 x 6, 3 x 4, 4 x 3, 6 x 2] (e11 e12)
    Of15 [3 x 5, 5 x 3] (e13 e14 e15)
    Of16 [4 x 4] (e16)
    Of18 [3 x 6, 6 x 3] (e17 e18)
    Of20 [4 x 5, 5 x 4] (e19 e20)
    Of24 [4 x 6, 6 x 4] (e21 e22 e23 e24)
    Of25 [5 x 5] (e25)
    Of30 [5 x 6, 6 x 5] (e26 e27 e28 e29 e30)
    Of36 [6 x 6] (e31 e32 e33 e34 e35 e36)
}
