//! The kernel parameter that reduces by an [`Operator`].

use std::marker::PhantomData;

use puna_kernel::__kernel::Combine;
use puna_kernel::{Reduction, func};

use crate::Operator;

/// A kernel parameter that combines its items' values, of any element type, by the operator `O`. Items contribute with
/// `add(i, value)`.
///
/// Its argument is `(result, identity, operator)`. As for a [`Sum`](puna_kernel::Sum), `result` has one element, and is
/// combined with the values unless it comes in an [`Overwrite`](puna_kernel::Overwrite). `identity` is the value that
/// the operator leaves any other unchanged by.
///
/// The operator must be commutative as well as associative, since the order is not the items'. A launch that is repeated
/// on one device gives the same bits.
///
/// ```
/// use puna::algorithms::Operator;
/// use puna::prelude::*;
/// use puna::{Overwrite, Reduce};
///
/// #[derive(Clone, Copy, puna::Value)]
/// struct Union;
///
/// #[puna::func]
/// impl Operator<[f32; 2]> for Union {
///     fn combine(self, first: [f32; 2], second: [f32; 2]) -> [f32; 2] {
///         [first[0].min(second[0]), first[1].max(second[1])]
///     }
/// }
///
/// #[puna::kernel]
/// fn bound(i: Item, centre: In<f32>, radius: f32, mut bounds: Reduce<[f32; 2], Union>) {
///     bounds.add(i, [centre[i] - radius, centre[i] + radius]);
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let (centres, mut bounds) = (queue.upload(&[4.0, -1.0, 2.0])?, queue.alloc(1)?);
/// let empty = [f32::INFINITY, f32::NEG_INFINITY];
/// queue.launch(3, bound(&centres, 0.5, (Overwrite(&mut bounds), empty, Union)))?;
/// assert_eq!(queue.download(&bounds)?, [[-1.5, 4.5]]);
/// # puna::Result::<()>::Ok(())
/// ```
pub type Reduce<'a, T, O> = Reduction<'a, T, By<O>>;

/// Shows an [`Operator`] to the kernel layer, which comes before that trait.
#[derive(Debug)]
pub struct By<O>(PhantomData<O>);

#[func(crate = puna_kernel)]
impl<T, O: Operator<T>> Combine<T> for By<O> {
    type Operator = O;

    fn combine(operator: O, first: T, second: T) -> T {
        operator.combine(first, second)
    }
}
