//! How a witness asks what a name or a path means.

use std::marker::{PhantomData, PhantomPinned};

use super::slot::{Identity, Look, Probed, Slot, Witness, evaluate};
use super::{Fact, Meaning, never};
use crate::value::{Value, encoded};

/// What kernel code can name by a path.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use a constant of type `{Self}`",
    note = "it can use numbers, `bool`, arrays, tuples, structs with `#[derive(puna::Value)]` and globals"
)]
pub trait Constant {
    fn meaning(&self) -> Meaning;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Constant for T {
    fn meaning(&self) -> Meaning {
        Meaning::Value(T::describe(), encoded(self))
    }
}

/// Reads a constant in place, since a large one would not fit on the stack.
#[derive(Debug)]
pub struct Reader<T>(fn(&T) -> Meaning);

impl<T> Reader<T> {
    pub fn read(self, constant: &T) -> Meaning {
        self.0(constant)
    }
}

/// `read` passes a constant expression to its reader.
pub fn constant<T: Constant, F: Copy + Fn(Reader<T>) -> Meaning>(
    _read: F,
) -> (T, impl Witness + Send) {
    struct Read<T, F>(PhantomData<fn() -> (T, F)>);
    // SAFETY: the fact is the value of the expression in `F`.
    unsafe impl<T: Constant, F: Copy + Fn(Reader<T>) -> Meaning> Witness for Read<T, F> {
        const FACT: Fact = Fact::Meaning(|| evaluate::<F>(|read| read(Reader(T::meaning))));
    }
    (never(), Read::<T, F>(PhantomData))
}

/// Lets method resolution choose by what is known of `T`: a method on `Probe` where its bounds hold, and otherwise
/// one on `&Probe`.
#[derive(Debug)]
pub struct Probe<'a, T>(pub &'a T);

pub trait ProbeConstant {
    fn __puna_meaning(&self) -> Meaning;
}

impl<T: Constant> ProbeConstant for Probe<'_, T> {
    fn __puna_meaning(&self) -> Meaning {
        self.0.meaning()
    }
}

pub trait ProbeUnusable {
    fn __puna_meaning(&self) -> Meaning {
        Meaning::Unusable
    }
}

impl<T> ProbeUnusable for &Probe<'_, T> {}

pub fn probe<F: Look>(_: Slot<Probed<F>>, _: F) {}

/// The struct that `#[func]` declares beside a function, to hold its twin.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot call this function",
    label = "it lacks `#[puna::func]`",
    note = "put `#[puna::func]` on the function, or compute its value on the host"
)]
pub trait Marked {}

/// Stands where the module of that struct is missing.
pub mod unmarked {
    #[derive(Debug)]
    pub struct Function;
}

pub fn marked<T: Marked>() {}

/// The last two arguments are the results of calling the twin and the function.
pub fn identify<Twin, Plain, R>(_: Slot<Identity<Twin, Plain>>, _: Twin, _: Plain, _: R, _: R) {}

/// A function that takes the tuple `A`.
#[diagnostic::on_unimplemented(message = "this function does not take the arguments `{A}`")]
pub trait Takes<A, R> {}

impl<F: Fn(A) -> R, A, R> Takes<(A,), R> for F {}
impl<F: Fn(A, B) -> R, A, B, R> Takes<(A, B), R> for F {}

pub fn identify_passed<A, R, W, Twin: Takes<A, (R, W)>, Plain: Takes<A, R>>(
    _: Slot<Identity<Twin, Plain>>,
    twin: Twin,
    _: Plain,
) -> Twin {
    twin
}

/// The pointer that a twin takes in place of the function with this twin.
pub fn function<A, R, W: Send, Pointer: Takes<A, R>>(
    _: Slot<W>,
    _: impl Takes<A, (R, W)>,
) -> Pointer {
    never()
}

/// Says whether an unmarked method hides a marked one. An auto trait carries that out of the twin's opaque type.
#[derive(Debug)]
pub struct Hidden<const IS_HIDDEN: bool>;

impl Hidden<false> {
    pub const MARKER: () = ();
}

impl Hidden<true> {
    pub const MARKER: PhantomPinned = PhantomPinned;
}

#[diagnostic::on_unimplemented(
    message = "kernel code cannot call this method",
    label = "the type has an inherent method of this name, which lacks `#[puna::func]`",
    note = "put `#[puna::func]` on that `impl` block, or call the trait's method as `Trait::method(value)`"
)]
pub trait NotHidden {}

#[diagnostic::do_not_recommend]
impl<W: Unpin> NotHidden for W {}
