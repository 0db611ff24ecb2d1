//! Keeps rustc from reporting a mistake again for each form of a kernel.
//!
//! The CPU form returns an opaque type, whose size rustc cannot work out if that form has an error. A constant that asks
//! for the size then fails without a word, and so does every type that is built on it. The other forms take their
//! parameters and constants as such types, and rustc reports nothing about a value whose type has failed.

use crate::param::Parameter;

/// `[(); N]`, where `N` is such a constant.
pub trait Verdict {
    type Passing<T>;

    fn pass<T>(value: T) -> Self::Passing<T>;
}

impl<const N: usize> Verdict for [(); N] {
    type Passing<T> = T;

    #[inline(always)]
    fn pass<T>(value: T) -> T {
        value
    }
}

/// `T`, unless the kernel with the verdict `V` has an error.
pub type UnlessRefused<V, T> = <V as Verdict>::Passing<T>;

#[inline(always)]
pub fn unless_refused<V: Verdict, T>(value: T) -> UnlessRefused<V, T> {
    V::pass(value)
}

pub const fn size_of_result<R>(_: &impl Fn() -> R) -> usize {
    size_of::<R>()
}

pub const fn parameter<P: Parameter>() {}
