//! The Cholesky factor of a symmetric matrix that is positive definite.

use nalgebra::{Cholesky, ComplexField, Const, SMatrix};

use super::build;
use super::products::add_products;
use crate::ir::{Bytes, Label, Type, Words};
use crate::twin::Intrinsic;
use crate::{Float, Value, func};

// SAFETY: it is the one matrix that it holds.
unsafe impl<T: Float + ComplexField, const N: usize> Value for Cholesky<T, Const<N>> {
    const ALIGN: usize = SMatrix::<T, N, N>::ALIGN;

    fn describe() -> Type {
        Type::record([(
            Label::field::<Self>("chol", "nalgebra", "self"),
            SMatrix::<T, N, N>::describe(),
        )])
    }

    #[inline]
    fn encode(&self, bytes: &mut Bytes) {
        self.l_dirty().encode(bytes);
    }

    fn decode(words: &mut Words<'_>) -> Self {
        Cholesky::pack_dirty(Value::decode(words))
    }
}

#[func(crate = crate)]
pub trait Factor<T: ComplexField, const N: usize> {
    fn cholesky(self) -> Option<Cholesky<T, Const<N>>>;
}

#[func(crate = crate)]
impl<T: Float + ComplexField, const N: usize> Factor<T, N> for SMatrix<T, N, N> {
    fn cholesky(self) -> Option<Cholesky<T, Const<N>>> {
        let mut lower = self;
        for column in 0..N {
            for earlier in 0..column {
                let factor = lower[(column, earlier)];
                for row in column..N {
                    let term = factor * lower[(row, earlier)];
                    lower[(row, column)] -= term;
                }
            }
            let is_positive = lower[(column, column)] > T::ZERO;
            if !is_positive {
                return None;
            }
            let root = lower[(column, column)].sqrt();
            lower[(column, column)] = root;
            for row in column + 1..N {
                lower[(row, column)] /= root;
            }
        }
        Some(Cholesky::pack_dirty(lower))
    }
}

#[func(crate = crate)]
pub trait Factored<T, const N: usize>: Sized {
    fn pack_dirty(lower: SMatrix<T, N, N>) -> Self;
    fn unpack_dirty(self) -> SMatrix<T, N, N>;
    fn new(matrix: SMatrix<T, N, N>) -> Option<Self>;
    fn l(&self) -> SMatrix<T, N, N>;
    fn unpack(self) -> SMatrix<T, N, N>;
    fn solve<const C: usize>(&self, right: &SMatrix<T, N, C>) -> SMatrix<T, N, C>;
    fn solve_mut<const C: usize>(&self, right: &mut SMatrix<T, N, C>);
    fn inverse(&self) -> SMatrix<T, N, N>;
    fn determinant(&self) -> T;
    fn ln_determinant(&self) -> T;
}

#[func(crate = crate)]
impl<T: Float + ComplexField, const N: usize> Factored<T, N> for Cholesky<T, Const<N>> {
    #[intrinsic(Intrinsic::Wrap(Self::describe()))]
    fn pack_dirty(lower: SMatrix<T, N, N>) -> Self {
        Cholesky::pack_dirty(lower)
    }

    #[intrinsic(Intrinsic::Unwrap)]
    fn unpack_dirty(self) -> SMatrix<T, N, N> {
        *self.l_dirty()
    }

    fn new(matrix: SMatrix<T, N, N>) -> Option<Self> {
        matrix.cholesky()
    }

    fn l(&self) -> SMatrix<T, N, N> {
        let lower = self.unpack_dirty();
        build(|row, column| if row >= column { lower[(row, column)] } else { T::ZERO })
    }

    fn unpack(self) -> SMatrix<T, N, N> {
        self.l()
    }

    fn solve<const C: usize>(&self, right: &SMatrix<T, N, C>) -> SMatrix<T, N, C> {
        let mut solution = *right;
        self.solve_mut(&mut solution);
        solution
    }

    fn solve_mut<const C: usize>(&self, right: &mut SMatrix<T, N, C>) {
        let lower = self.unpack_dirty();
        for column in 0..C {
            let solution = &mut right.data.0[column];
            for step in 0..N {
                let known = solution[step] / lower[(step, step)];
                solution[step] = known;
                for row in step + 1..N {
                    solution[row] -= known * lower[(row, step)];
                }
            }
            for back in 0..N {
                let step = N - 1 - back;
                let below = add_products(T::ZERO, &lower.data.0[step], solution, step + 1);
                solution[step] = (solution[step] - below) / lower[(step, step)];
            }
        }
    }

    fn inverse(&self) -> SMatrix<T, N, N> {
        self.solve(&build(|row, column| if row == column { T::ONE } else { T::ZERO }))
    }

    fn determinant(&self) -> T {
        let (lower, mut product) = (self.unpack_dirty(), T::ONE);
        for step in 0..N {
            product *= lower[(step, step)];
        }
        product * product
    }

    fn ln_determinant(&self) -> T {
        self.unpack_dirty().diagonal().map(|root| (root * root).ln()).sum()
    }
}
