//! The algorithms that are one item kernel.

use puna_kernel::{Bins, Element, In, Item, Number, Out, kernel};

use crate::Transform;

#[kernel(crate = puna_kernel)]
pub(crate) fn iota<T: Number, const D: usize>(i: Item<D>, first: T, step: T, mut out: Out<T, D>) {
    out[i] = first + step * i.linear().cast::<T>();
}

#[kernel(crate = puna_kernel)]
pub(crate) fn transform<T: Element, U: Element, F: Transform<T, Output = U>, const D: usize>(
    i: Item<D>,
    input: In<T, D>,
    mut out: Out<U, D>,
    function: F,
) {
    out[i] = function.apply(input[i]);
}

#[kernel(crate = puna_kernel)]
pub(crate) fn histogram<T: Element, F: Transform<T, Output = usize>, const D: usize>(
    i: Item<D>,
    input: In<T, D>,
    mut bins: Bins<u32>,
    bin_of: F,
) {
    let bin = bin_of.apply(input[i]);
    if bin < bins.len() {
        bins.add(i, bin, 1);
    }
}
