//! Whether asking for a size can fail. A group asks for those in a position even where no item would.
//!
//! Only the types of the answers matter: they count as [`Integers`] if it cannot.

use super::group::Integers;
use crate::value::Value;

/// What is asked for its length, its extents or one of its elements.
#[derive(Debug)]
pub struct Asked<'a, T: ?Sized>(pub &'a T);

/// The element `AT` of an array of `N`.
#[derive(Debug)]
pub struct Part<const AT: usize, const N: usize>;

impl<const AT: usize, const N: usize> Integers for Part<AT, N> {
    const HOLDS: bool = AT < N;
}

impl<T, const N: usize> Asked<'_, [T; N]> {
    pub fn __puna_size(&self) -> usize {
        N
    }

    pub fn __puna_part<const AT: usize>(&self) -> Part<AT, N> {
        Part
    }
}

/// Any other value has only the methods that a user wrote.
pub trait AskValue {
    fn __puna_size(&self) {}
}

impl<T: Value> AskValue for Asked<'_, T> {}

/// Parameters and storage, which a method call reaches last.
pub trait AskOther {
    fn __puna_size(&self) -> usize {
        0
    }

    fn __puna_part<const AT: usize>(&self) {}
}

impl<T: ?Sized> AskOther for &Asked<'_, T> {}
