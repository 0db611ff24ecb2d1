//! `nalgebra`'s matrices and vectors of a fixed size: how a device holds them, and their operators.

mod cholesky;
mod elements;
mod inverse;
mod literals;
mod products;

use nalgebra::{ArrayStorage, SMatrix, SVector};

use super::conversion;
use super::operators::{binary, negation, updates};
use crate::ir::{Bytes, Convention, Label, Type, Words};
use crate::lang::operator::Signed;
use crate::value::zeroed;
use crate::{Number, Value, func};

pub mod methods {
    pub use super::cholesky::{Factor as _, Factored as _};
    pub use super::elements::{Axes as _, MatrixElements as _, Square as _};
    pub use super::inverse::Invert as _;
    pub use super::literals::methods::*;
    pub use super::products::{Cross as _, Norms as _, Products as _};
}

// SAFETY: a device holds only the columns, behind the two public fields that lead to them.
unsafe impl<T: Number, const R: usize, const C: usize> Value for SMatrix<T, R, C> {
    const ALIGN: usize = <[[T; R]; C]>::ALIGN;

    fn describe() -> Type {
        let columns = Label::field::<ArrayStorage<T, R, C>>("0", "", "");
        let data = Label::field::<Self>("data", "", "").following(Convention::Matrix);
        Type::record([(data, Type::record([(columns, <[[T; R]; C]>::describe())]))])
    }

    #[inline]
    fn encode(&self, bytes: &mut Bytes) {
        self.data.0.encode(bytes);
    }

    fn decode(words: &mut Words<'_>) -> Self {
        Self::from_array_storage(ArrayStorage(Value::decode(words)))
    }
}

/// The matrix whose element in each row and column is what `element` gives. It goes column by column.
#[func(crate = crate)]
fn build<T: Number, const R: usize, const C: usize>(
    mut element: impl FnMut(usize, usize) -> T,
) -> SMatrix<T, R, C> {
    let mut matrix = const { zeroed::<SMatrix<T, R, C>>() };
    for column in 0..C {
        for row in 0..R {
            matrix.data.0[column][row] = element(row, column);
        }
    }
    matrix
}

#[func(crate = crate)]
fn of_array<T: Number, const N: usize>(elements: [T; N]) -> SVector<T, N> {
    build(|row, _| elements[row])
}

#[func(crate = crate)]
fn to_array<T: Number, const N: usize>(vector: SVector<T, N>) -> [T; N] {
    vector.data.0[0]
}

#[func(crate = crate)]
fn of_columns<T: Number, const R: usize, const C: usize>(columns: [[T; R]; C]) -> SMatrix<T, R, C> {
    build(|row, column| columns[column][row])
}

#[func(crate = crate)]
fn to_columns<T: Number, const R: usize, const C: usize>(matrix: SMatrix<T, R, C>) -> [[T; R]; C] {
    matrix.data.0
}

conversion!(impl[T: Number, const N: usize] [T; N] => SVector<T, N> = of_array);
conversion!(impl[T: Number, const N: usize] SVector<T, N> => [T; N] = to_array);
conversion!(impl[T: Number, const R: usize, const C: usize] [[T; R]; C] => SMatrix<T, R, C> = of_columns);
conversion!(impl[T: Number, const R: usize, const C: usize] SMatrix<T, R, C> => [[T; R]; C] = to_columns);

/// As for the operators, this takes the place of the trait that `nalgebra` implements.
pub trait Index<I> {
    type Output;
    #[track_caller]
    fn index(&self, index: I) -> &Self::Output;
}

pub trait IndexMut<I>: Index<I> {
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut Self::Output;
}

#[func(crate = crate)]
impl<T: Number, const R: usize, const C: usize> Index<(usize, usize)> for SMatrix<T, R, C> {
    type Output = T;

    #[track_caller]
    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.data.0[column][row]
    }
}

#[func(crate = crate)]
impl<T: Number, const R: usize, const C: usize> IndexMut<(usize, usize)> for SMatrix<T, R, C> {
    #[track_caller]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.data.0[column][row]
    }
}

/// The row and column of the element at `position`, counted column by column.
#[func(crate = crate)]
#[track_caller]
fn split<const R: usize, const C: usize>(position: usize) -> (usize, usize) {
    if C == 1 {
        return (position, 0);
    }
    assert!(position < R * C, "index {position} is out of bounds for length {}", R * C);
    (position % R, position / R)
}

#[func(crate = crate)]
impl<T: Number, const R: usize, const C: usize> Index<usize> for SMatrix<T, R, C> {
    type Output = T;

    #[track_caller]
    fn index(&self, position: usize) -> &T {
        &self[split::<R, C>(position)]
    }
}

#[func(crate = crate)]
impl<T: Number, const R: usize, const C: usize> IndexMut<usize> for SMatrix<T, R, C> {
    #[track_caller]
    fn index_mut(&mut self, position: usize) -> &mut T {
        &mut self[split::<R, C>(position)]
    }
}

macro_rules! elementwise {
    ($($sign:tt, $scaling:tt;)*) => {$(
        binary!(impl[T: Number, const R: usize, const C: usize]
            ref 'l (a: SMatrix<T, R, C>) $sign ref 'r (b: SMatrix<T, R, C>) -> SMatrix<T, R, C> {
            build(|row, column| a[(row, column)] $sign b[(row, column)])
        });
        binary!(impl[T: Number, const R: usize, const C: usize]
            ref 'l (a: SMatrix<T, R, C>) $scaling (b: T) -> SMatrix<T, R, C> {
            build(|row, column| a[(row, column)] $scaling b)
        });
    )*};
}
elementwise! { +, *; -, /; }

binary!(impl[T: Number, const R: usize, const K: usize, const C: usize]
    ref 'l (a: SMatrix<T, R, K>) * ref 'r (b: SMatrix<T, K, C>) -> SMatrix<T, R, C> {
    build(|row, column| {
        let mut sum = if K == 0 { T::ZERO } else { a[(row, 0)] * b[(0, column)] };
        for inner in 1..K {
            sum += a[(row, inner)] * b[(inner, column)];
        }
        sum
    })
});
binary!(impl[const R: usize, const C: usize] (a: f32) * ref 'r (b: SMatrix<f32, R, C>) -> SMatrix<f32, R, C> { b * a });
binary!(impl[const R: usize, const C: usize] (a: f64) * ref 'r (b: SMatrix<f64, R, C>) -> SMatrix<f64, R, C> { b * a });
updates!(impl [T: Number, const R: usize, const C: usize] SMatrix<T, R, C>, SMatrix<T, R, C>: + -);
updates!(impl ['r, T: Number, const R: usize, const C: usize] SMatrix<T, R, C>, &'r SMatrix<T, R, C>: + -);
updates!(impl [T: Number, const R: usize, const C: usize] SMatrix<T, R, C>, SMatrix<T, C, C>: *);
updates!(impl [T: Number, const R: usize, const C: usize] SMatrix<T, R, C>, T: * /);
negation!(impl[T: Number + Signed, const R: usize, const C: usize] -(matrix: SMatrix<T, R, C>) {
    build(|row, column| -matrix[(row, column)])
});
