//! The twins of a few functions of `std`. The CPU calls the originals.

use super::integer::Integer;
use crate::func;
use crate::value::{Value, zeroed};

#[func(crate = crate)]
pub fn swap<T: Value>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

#[func(crate = crate)]
pub fn replace<T: Value>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

#[func(crate = crate)]
pub fn take<T: Value + Default>(place: &mut T) -> T {
    replace(place, T::default())
}

#[func(crate = crate)]
pub fn min<T: Integer>(a: T, b: T) -> T {
    a.min(b)
}

#[func(crate = crate)]
pub fn max<T: Integer>(a: T, b: T) -> T {
    a.max(b)
}

#[func(crate = crate)]
pub fn from_fn<T: Value, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut array = [const { zeroed::<T>() }; N];
    for position in 0..N {
        array[position] = element(position);
    }
    array
}
