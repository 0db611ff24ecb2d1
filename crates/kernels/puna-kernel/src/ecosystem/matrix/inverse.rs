//! Determinants and inverses: by cofactors for the smallest matrices, and otherwise by elimination.

use nalgebra::SMatrix;

use super::build;
use crate::{Float, func};

#[func(crate = crate)]
pub trait Invert<T>: Sized {
    fn determinant(&self) -> T;
    fn try_inverse(self) -> Option<Self>;
}

#[func(crate = crate)]
impl<T: Float, const N: usize> Invert<T> for SMatrix<T, N, N> {
    fn determinant(&self) -> T {
        if N == 1 || N == 2 || N == 3 {
            return along_first_row(self, &adjugate(self));
        }
        let (mut factors, mut product, mut sign) = (*self, T::ONE, T::ONE);
        let pivots = eliminate(&mut factors);
        for step in 0..N {
            product *= factors[(step, step)];
            sign = if pivots[step] == step { sign } else { -sign };
        }
        product * sign
    }

    fn try_inverse(self) -> Option<Self> {
        if N == 0 || N > 4 {
            return inverse_by_elimination(self);
        }
        let adjugate = adjugate(&self);
        let determinant = if N == 4 {
            along_first_row(&self.transpose(), &adjugate.transpose())
        } else {
            along_first_row(&self, &adjugate)
        };
        let inverse =
            if N == 4 { adjugate * (T::ONE / determinant) } else { adjugate / determinant };
        if determinant == T::ZERO { None } else { Some(inverse) }
    }
}

/// The determinant of a matrix that is not empty.
#[func(crate = crate)]
fn along_first_row<T: Float, const N: usize>(
    matrix: &SMatrix<T, N, N>,
    adjugate: &SMatrix<T, N, N>,
) -> T {
    let mut sum = matrix[(0, 0)] * adjugate[(0, 0)];
    for column in 1..N {
        sum += matrix[(0, column)] * adjugate[(column, 0)];
    }
    sum
}

/// The transpose of the cofactors, for one to four rows.
#[func(crate = crate)]
fn adjugate<T: Float, const N: usize>(matrix: &SMatrix<T, N, N>) -> SMatrix<T, N, N> {
    build(|row, column| {
        let sign = if (row + column) % 2 == 0 { T::ONE } else { -T::ONE };
        if N == 1 {
            T::ONE
        } else if N == 2 {
            sign * minor(matrix, (column, row), (0, 0))
        } else if N == 3 {
            let falling =
                minor(matrix, (column, row), (0, 0)) * minor(matrix, (column, row), (1, 1));
            let rising =
                minor(matrix, (column, row), (1, 0)) * minor(matrix, (column, row), (0, 1));
            // Where the two are equal, only this one is a negative zero.
            if (row, column) == (1, 0) {
                -(falling - rising)
            } else {
                sign * falling - sign * rising
            }
        } else {
            signed_minor_of_four(matrix, (column, row), sign)
        }
    })
}

/// An element of what is left of `matrix` without one row and one column.
#[func(crate = crate)]
fn minor<T: Float, const N: usize>(
    matrix: &SMatrix<T, N, N>,
    without: (usize, usize),
    (row, column): (usize, usize),
) -> T {
    matrix[(row + usize::from(row >= without.0), column + usize::from(column >= without.1))]
}

/// `sign` times the determinant of a 3 x 3 minor, as six products, each with an element of its first row first.
#[func(crate = crate)]
fn signed_minor_of_four<T: Float, const N: usize>(
    matrix: &SMatrix<T, N, N>,
    without: (usize, usize),
    sign: T,
) -> T {
    let rest: SMatrix<T, 3, 3> = build(|row, column| minor(matrix, without, (row, column)));
    let [[a, d, g], [b, e, h], [c, f, i]] = rest.data.0;
    let (a, b, c) = (sign * a, sign * b, sign * c);
    a * e * i - a * h * f - b * d * i + b * g * f + c * d * h - c * g * e
}

/// Leaves the lower factor below the diagonal and the upper one in the rest, and gives the row that each step swapped
/// with its own. A step whose column is all zeros does nothing.
#[func(crate = crate)]
fn eliminate<T: Float, const N: usize>(matrix: &mut SMatrix<T, N, N>) -> [usize; N] {
    let mut pivots = [0; N];
    for step in 0..N {
        let (mut pivot, mut greatest) = (step, matrix[(step, step)].abs());
        for row in step + 1..N {
            if matrix[(row, step)].abs() > greatest {
                (pivot, greatest) = (row, matrix[(row, step)].abs());
            }
        }
        pivots[step] = pivot;
        if greatest != T::ZERO {
            bring_up(matrix, step, pivot);
            let reciprocal = T::ONE / matrix[(step, step)];
            for row in step + 1..N {
                let factor = matrix[(row, step)] * reciprocal;
                matrix[(row, step)] = factor;
                for column in step + 1..N {
                    let term = matrix[(step, column)] * factor;
                    matrix[(row, column)] -= term;
                }
            }
        }
    }
    pivots
}

/// Swaps row `step` with the row `pivot` at or below it. No index depends on the data, so a GPU keeps the matrix in
/// registers.
#[func(crate = crate)]
fn bring_up<T: Float, const N: usize>(matrix: &mut SMatrix<T, N, N>, step: usize, pivot: usize) {
    for row in step + 1..N {
        if row == pivot {
            matrix.swap_rows(step, row);
        }
    }
}

#[func(crate = crate)]
fn inverse_by_elimination<T: Float, const N: usize>(
    mut factors: SMatrix<T, N, N>,
) -> Option<SMatrix<T, N, N>> {
    let pivots = eliminate(&mut factors);
    let mut inverse = build(|row, column| if row == column { T::ONE } else { T::ZERO });
    for step in 0..N {
        if factors[(step, step)] == T::ZERO {
            return None;
        }
        bring_up(&mut inverse, step, pivots[step]);
    }
    for column in 0..N {
        let solution = &mut inverse.data.0[column];
        for step in 0..N {
            let known = solution[step];
            for row in step + 1..N {
                solution[row] -= known * factors[(row, step)];
            }
        }
        for back in 0..N {
            let step = N - 1 - back;
            let known = solution[step] / factors[(step, step)];
            solution[step] = known;
            for row in 0..step {
                solution[row] -= known * factors[(row, step)];
            }
        }
    }
    Some(inverse)
}
