//! Making a matrix, and moving its elements about. Where `nalgebra` gives a view, kernel code gets a copy.

use nalgebra::{RowSVector, SMatrix, SVector};

use super::build;
use crate::{Number, func};

#[func(crate = crate)]
#[allow(clippy::len_without_is_empty, reason = "a size is a constant")]
pub trait MatrixElements<T, const R: usize, const C: usize>: Sized {
    fn zeros() -> Self;
    fn identity() -> Self;
    fn repeat(value: T) -> Self;
    fn from_element(value: T) -> Self;
    fn from_diagonal_element(value: T) -> Self;
    fn from_fn(element: impl FnMut(usize, usize) -> T) -> Self;
    #[track_caller]
    fn from_row_slice(elements: &[T]) -> Self;
    #[track_caller]
    fn from_column_slice(elements: &[T]) -> Self;
    #[track_caller]
    fn from_rows(rows: &[RowSVector<T, C>]) -> Self;
    #[track_caller]
    fn from_columns(columns: &[SVector<T, R>]) -> Self;

    fn nrows(&self) -> usize;
    fn ncols(&self) -> usize;
    fn shape(&self) -> (usize, usize);
    fn len(&self) -> usize;
    fn into_owned(self) -> Self;
    fn clone_owned(&self) -> Self;
    fn transpose(&self) -> SMatrix<T, C, R>;
    fn cast<U: Number>(self) -> SMatrix<U, R, C>;
    fn map<U: Number>(&self, change: impl FnMut(T) -> U) -> SMatrix<U, R, C>;
    fn fill(&mut self, value: T);

    #[track_caller]
    fn row(&self, row: usize) -> RowSVector<T, C>;
    #[track_caller]
    fn column(&self, column: usize) -> SVector<T, R>;
    #[track_caller]
    fn fixed_rows<const N: usize>(&self, first: usize) -> SMatrix<T, N, C>;
    #[track_caller]
    fn fixed_columns<const N: usize>(&self, first: usize) -> SMatrix<T, R, N>;
    #[track_caller]
    fn fixed_view<const ROWS: usize, const COLUMNS: usize>(
        &self,
        row: usize,
        column: usize,
    ) -> SMatrix<T, ROWS, COLUMNS>;
    #[track_caller]
    fn set_row(&mut self, row: usize, elements: &RowSVector<T, C>);
    #[track_caller]
    fn set_column(&mut self, column: usize, elements: &SVector<T, R>);
    #[track_caller]
    fn swap_rows(&mut self, first: usize, second: usize);
}

#[func(crate = crate)]
#[track_caller]
fn require_parts(given: usize, needed: usize) {
    assert!(given == needed, "a matrix of {needed} parts is made from {given}");
}

#[func(crate = crate)]
#[track_caller]
fn require_within(first: usize, count: usize, length: usize) {
    assert!(
        count <= length && first <= length - count,
        "a block of {count} from index {first} is out of bounds for length {length}"
    );
}

#[func(crate = crate)]
impl<T: Number, const R: usize, const C: usize> MatrixElements<T, R, C> for SMatrix<T, R, C> {
    fn zeros() -> Self {
        build(|_, _| T::ZERO)
    }

    fn identity() -> Self {
        build(|row, column| if row == column { T::ONE } else { T::ZERO })
    }

    fn repeat(value: T) -> Self {
        build(|_, _| value)
    }

    fn from_element(value: T) -> Self {
        build(|_, _| value)
    }

    fn from_diagonal_element(value: T) -> Self {
        build(|row, column| if row == column { value } else { T::ZERO })
    }

    fn from_fn(element: impl FnMut(usize, usize) -> T) -> Self {
        build(element)
    }

    #[track_caller]
    fn from_row_slice(elements: &[T]) -> Self {
        require_parts(elements.len(), R * C);
        build(|row, column| elements[row * C + column])
    }

    #[track_caller]
    fn from_column_slice(elements: &[T]) -> Self {
        require_parts(elements.len(), R * C);
        build(|row, column| elements[column * R + row])
    }

    #[track_caller]
    fn from_rows(rows: &[RowSVector<T, C>]) -> Self {
        require_parts(rows.len(), R);
        build(|row, column| rows[row][(0, column)])
    }

    #[track_caller]
    fn from_columns(columns: &[SVector<T, R>]) -> Self {
        require_parts(columns.len(), C);
        build(|row, column| columns[column][row])
    }

    fn nrows(&self) -> usize {
        R
    }

    fn ncols(&self) -> usize {
        C
    }

    fn shape(&self) -> (usize, usize) {
        (R, C)
    }

    fn len(&self) -> usize {
        R * C
    }

    fn into_owned(self) -> Self {
        self
    }

    fn clone_owned(&self) -> Self {
        *self
    }

    fn transpose(&self) -> SMatrix<T, C, R> {
        build(|row, column| self[(column, row)])
    }

    fn cast<U: Number>(self) -> SMatrix<U, R, C> {
        self.map(|element| element.cast::<U>())
    }

    fn map<U: Number>(&self, mut change: impl FnMut(T) -> U) -> SMatrix<U, R, C> {
        build(|row, column| change(self[(row, column)]))
    }

    fn fill(&mut self, value: T) {
        *self = build(|_, _| value);
    }

    #[track_caller]
    fn row(&self, row: usize) -> RowSVector<T, C> {
        self.fixed_view(row, 0)
    }

    #[track_caller]
    fn column(&self, column: usize) -> SVector<T, R> {
        self.fixed_view(0, column)
    }

    #[track_caller]
    fn fixed_rows<const N: usize>(&self, first: usize) -> SMatrix<T, N, C> {
        self.fixed_view(first, 0)
    }

    #[track_caller]
    fn fixed_columns<const N: usize>(&self, first: usize) -> SMatrix<T, R, N> {
        self.fixed_view(0, first)
    }

    #[track_caller]
    fn fixed_view<const ROWS: usize, const COLUMNS: usize>(
        &self,
        row: usize,
        column: usize,
    ) -> SMatrix<T, ROWS, COLUMNS> {
        require_within(row, ROWS, R);
        require_within(column, COLUMNS, C);
        build(|down, across| self[(row + down, column + across)])
    }

    #[track_caller]
    fn set_row(&mut self, row: usize, elements: &RowSVector<T, C>) {
        for column in 0..C {
            self[(row, column)] = elements[(0, column)];
        }
    }

    #[track_caller]
    fn set_column(&mut self, column: usize, elements: &SVector<T, R>) {
        self.data.0[column] = elements.data.0[0];
    }

    #[track_caller]
    fn swap_rows(&mut self, first: usize, second: usize) {
        for column in 0..C {
            self.data.0[column].swap(first, second);
        }
    }
}

#[func(crate = crate)]
pub trait Square<T, const N: usize>: Sized {
    fn from_diagonal(diagonal: &SVector<T, N>) -> Self;
    fn diagonal(&self) -> SVector<T, N>;
    fn trace(&self) -> T;
}

#[func(crate = crate)]
impl<T: Number, const N: usize> Square<T, N> for SMatrix<T, N, N> {
    fn from_diagonal(diagonal: &SVector<T, N>) -> Self {
        build(|row, column| if row == column { diagonal[row] } else { T::ZERO })
    }

    fn diagonal(&self) -> SVector<T, N> {
        build(|row, _| self[(row, row)])
    }

    fn trace(&self) -> T {
        self.diagonal().sum()
    }
}

#[func(crate = crate)]
pub trait Axes: Sized {
    fn x() -> Self;
    fn y() -> Self;
    fn z() -> Self;
}

#[func(crate = crate)]
fn axis<T: Number, const N: usize>(which: usize) -> SVector<T, N> {
    build(|row, _| if row == which { T::ONE } else { T::ZERO })
}

#[func(crate = crate)]
impl<T: Number, const N: usize> Axes for SVector<T, N> {
    fn x() -> Self {
        axis(0)
    }

    fn y() -> Self {
        axis(1)
    }

    fn z() -> Self {
        axis(2)
    }
}
