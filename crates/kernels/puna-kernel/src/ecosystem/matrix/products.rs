//! Sums, products and lengths.

use nalgebra::{RowVector3, SMatrix, Vector3};

use super::build;
use crate::{Float, Number, func};

/// How many sums of a long column go side by side.
const PARTIAL_SUMS: usize = 8;

/// `sum` plus the products of two columns from the row `first` on.
#[func(crate = crate)]
pub(super) fn add_products<T: Number, const R: usize>(
    mut sum: T,
    a: &[T; R],
    b: &[T; R],
    first: usize,
) -> T {
    let blocks = if R < PARTIAL_SUMS { 0 } else { (R - first) / PARTIAL_SUMS };
    if R >= PARTIAL_SUMS {
        let mut partial = [T::ZERO; PARTIAL_SUMS];
        for block in 0..blocks {
            for lane in 0..PARTIAL_SUMS {
                let row = first + block * PARTIAL_SUMS + lane;
                partial[lane] += a[row] * b[row];
            }
        }
        for lane in 0..PARTIAL_SUMS / 2 {
            sum += partial[lane] + partial[lane + PARTIAL_SUMS / 2];
        }
    }
    for row in first + blocks * PARTIAL_SUMS..R {
        sum += a[row] * b[row];
    }
    sum
}

/// The product of two columns alone. The shortest have orders of their own.
#[func(crate = crate)]
fn column_product<T: Number, const R: usize>(a: &[T; R], b: &[T; R]) -> T {
    if R == 2 {
        a[0] * b[0] + a[1] * b[1]
    } else if R == 3 {
        a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    } else if R == 4 {
        (a[0] * b[0] + a[2] * b[2]) + (a[1] * b[1] + a[3] * b[3])
    } else {
        add_products(T::ZERO, a, b, 0)
    }
}

#[func(crate = crate)]
pub trait Products<T, const R: usize, const C: usize>: Sized {
    fn sum(&self) -> T;
    fn dot(&self, other: &Self) -> T;
    fn tr_mul<const K: usize>(&self, other: &SMatrix<T, R, K>) -> SMatrix<T, C, K>;
    fn component_mul(&self, other: &Self) -> Self;
    fn component_div(&self, other: &Self) -> Self;
    fn add_scalar(&self, term: T) -> Self;
    fn abs(&self) -> Self;
}

#[func(crate = crate)]
impl<T: Number, const R: usize, const C: usize> Products<T, R, C> for SMatrix<T, R, C> {
    fn sum(&self) -> T {
        let mut sum = T::ZERO;
        for column in 0..C {
            for row in 0..R {
                sum += self[(row, column)];
            }
        }
        sum
    }

    fn dot(&self, other: &Self) -> T {
        if C == 1 {
            return column_product(&self.data.0[0], &other.data.0[0]);
        }
        let mut sum = T::ZERO;
        for column in 0..C {
            sum = add_products(sum, &self.data.0[column], &other.data.0[column], 0);
        }
        sum
    }

    fn tr_mul<const K: usize>(&self, other: &SMatrix<T, R, K>) -> SMatrix<T, C, K> {
        build(|row, column| column_product(&self.data.0[row], &other.data.0[column]))
    }

    fn component_mul(&self, other: &Self) -> Self {
        build(|row, column| self[(row, column)] * other[(row, column)])
    }

    fn component_div(&self, other: &Self) -> Self {
        build(|row, column| self[(row, column)] / other[(row, column)])
    }

    fn add_scalar(&self, term: T) -> Self {
        self.map(|element| element + term)
    }

    fn abs(&self) -> Self {
        self.map(|element| element.abs())
    }
}

#[func(crate = crate)]
pub trait Cross: Sized {
    fn cross(&self, other: &Self) -> Self;
}

#[func(crate = crate)]
impl<T: Number> Cross for Vector3<T> {
    fn cross(&self, other: &Self) -> Self {
        let ([ax, ay, az], [bx, by, bz]) = (self.data.0[0], other.data.0[0]);
        super::of_array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
    }
}

#[func(crate = crate)]
impl<T: Number> Cross for RowVector3<T> {
    fn cross(&self, other: &Self) -> Self {
        self.transpose().cross(&other.transpose()).transpose()
    }
}

#[func(crate = crate)]
pub trait Norms<T>: Sized {
    fn norm_squared(&self) -> T;
    fn norm(&self) -> T;
    fn magnitude_squared(&self) -> T;
    fn magnitude(&self) -> T;
    fn metric_distance(&self, other: &Self) -> T;
    fn normalize(&self) -> Self;
    fn try_normalize(&self, least_norm: T) -> Option<Self>;
    fn scale(&self, factor: T) -> Self;
    fn unscale(&self, divisor: T) -> Self;
    fn lerp(&self, other: &Self, fraction: T) -> Self;
}

#[func(crate = crate)]
impl<T: Float, const R: usize, const C: usize> Norms<T> for SMatrix<T, R, C> {
    fn norm_squared(&self) -> T {
        let mut sum = T::ZERO;
        for column in 0..C {
            sum += column_product(&self.data.0[column], &self.data.0[column]);
        }
        sum
    }

    fn norm(&self) -> T {
        self.norm_squared().sqrt()
    }

    fn magnitude_squared(&self) -> T {
        self.norm_squared()
    }

    fn magnitude(&self) -> T {
        self.norm()
    }

    fn metric_distance(&self, other: &Self) -> T {
        (*self - *other).map(|difference| difference * difference).sum().sqrt()
    }

    fn normalize(&self) -> Self {
        *self / self.norm()
    }

    fn try_normalize(&self, least_norm: T) -> Option<Self> {
        let norm = self.norm();
        if norm <= least_norm { None } else { Some(*self / norm) }
    }

    fn scale(&self, factor: T) -> Self {
        *self * factor
    }

    fn unscale(&self, divisor: T) -> Self {
        *self / divisor
    }

    fn lerp(&self, other: &Self, fraction: T) -> Self {
        let (moved, kept) = (*other * fraction, T::ONE - fraction);
        if kept == T::ZERO { moved } else { moved + *self * kept }
    }
}
