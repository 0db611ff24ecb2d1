//! A format string with its values, as the macros leave it.

use std::fmt;
use std::marker::PhantomData;

use crate::ir::Formatter;
use crate::twin::slot::conjure;
use crate::twin::{Fact, Slot, Witness};
use crate::value::Value;

/// A closure that captures nothing, and passes the values to `write!`.
pub trait Writes<T>: Copy + Fn(T, &mut fmt::Formatter<'_>) -> fmt::Result {}

impl<T, F: Copy + Fn(T, &mut fmt::Formatter<'_>) -> fmt::Result> Writes<T> for F {}

/// It holds copies, since taking a variable's address would keep it out of a register on the passing path too.
#[derive(Debug)]
pub struct Formatted<T, F>(T, F);

#[inline(always)]
pub fn formatted<T: Value, F: Copy + Fn(T, &mut fmt::Formatter<'_>) -> fmt::Result>(
    values: T,
    write: F,
) -> Formatted<T, F> {
    Formatted(values, write)
}

impl<T: Value, F: Writes<T>> fmt::Display for Formatted<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.1(self.0, f)
    }
}

/// The witness of a [`Formatted`].
#[derive(Debug)]
pub struct Format<T, F>(PhantomData<fn() -> (T, F)>);

// SAFETY: the fact gives the type of the values, and runs the same closure on them.
unsafe impl<T: Value, F: Writes<T>> Witness for Format<T, F> {
    const FACT: Fact = Fact::Format(
        T::describe,
        // SAFETY: the macros pass the closure every value that its string names, so it captures nothing.
        Formatter(|words, f| (unsafe { conjure::<F>() })(T::decode(words), f)),
    );
}

pub fn format<T, F>(_: Slot<Format<T, F>>, text: Formatted<T, F>) -> Formatted<T, F> {
    text
}

/// A value behind any number of references. `Depth` counts them, which keeps the `impl`s apart.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot show `{Self}` in a message",
    note = "it can show numbers, `bool`, arrays, tuples, types with `#[derive(puna::Value)]` and string literals",
    note = "an item's position is `i.index()`"
)]
pub trait Shown<Depth> {
    type Value: Value;
    fn copied(&self) -> Self::Value;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Shown<()> for T {
    type Value = T;

    #[inline(always)]
    fn copied(&self) -> T {
        *self
    }
}

/// Nothing has it. With a second `impl` to choose from, rustc gives up on a type that fits neither, and so reports it once.
pub trait Unshowable {}

#[diagnostic::do_not_recommend]
impl<T: Unshowable> Shown<bool> for T {
    type Value = ();

    fn copied(&self) {}
}

macro_rules! through {
    ($($reference:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Shown<Depth>, Depth> Shown<(Depth,)> for $reference {
            type Value = T::Value;

            #[inline(always)]
            fn copied(&self) -> T::Value {
                T::copied(self)
            }
        }
    )*};
}
through!(&T, &mut T);

#[inline(always)]
pub fn shown<T: Shown<Depth>, Depth>(value: &T) -> T::Value {
    T::copied(value)
}
