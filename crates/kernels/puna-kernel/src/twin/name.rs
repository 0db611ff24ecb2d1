//! How a witness asks what a name or a path means.

use std::marker::{PhantomData, PhantomPinned};

use super::slot::{Identity, Slot, Unusable, Witness, evaluate};
use super::{Fact, Meaning, never};
use crate::ir::{Bytes, Type};
use crate::value::{Value, encoded};

/// What kernel code can name by a path.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use a constant of type `{Self}`",
    note = "it can use numbers, `bool`, arrays, slices, tuples, types with `#[derive(puna::Value)]` and globals",
    note = "pass a function inside a closure, as in `|x| name(x)`"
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

#[diagnostic::do_not_recommend]
impl<T: Value> Constant for &[T] {
    fn meaning(&self) -> Meaning {
        let mut bytes = Bytes::default();
        self.iter().for_each(|element| element.encode(&mut bytes));
        Meaning::Reference(Type::Array(T::describe().into(), self.len()), bytes)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value, const N: usize> Constant for &[T; N] {
    fn meaning(&self) -> Meaning {
        Constant::meaning(&self.as_slice())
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
pub fn constant<T, F: Copy + Fn(Reader<T>) -> Meaning>(_read: F) -> Seen<T, F> {
    never()
}

impl<T: Constant, F: Copy + Fn(Reader<T>) -> Meaning> Seen<T, F> {
    pub fn __puna_constant(self) -> (T, impl Witness + Send) {
        (never(), self)
    }
}

/// Stands in for that method where the type is not a constant's. Its bound is the error.
pub trait NotConstant<T>: Sized {
    fn __puna_constant<R>(self) -> (R, ())
    where
        T: Constant,
    {
        never()
    }
}

impl<T, F> NotConstant<T> for Seen<T, F> {}

/// Gives a constant the type of a place in a pattern, which may be bound through references.
pub trait Typing: crate::value::Value {
    fn __puna_has_type_of(&self, _constant: Self) -> bool {
        false
    }
}

impl<T: crate::value::Value> Typing for T {}

/// Lets method resolution choose by what is known of `T`: a method on `Probe` where its bounds hold, and otherwise
/// one on `&Probe`.
#[derive(Debug)]
pub struct Probe<'a, T>(pub &'a T);

/// A name of type `T`, which the closure `F` passes to its reader. That captures nothing unless the name is a variable.
#[derive(Debug)]
pub struct Seen<T, F>(PhantomData<fn() -> (T, F)>);

pub fn probe<T, F: Copy + Fn(Reader<T>) -> Meaning>(_: Slot<Seen<T, F>>, _: F) {}

impl<T: Constant, F: Copy + Fn(Reader<T>) -> Meaning> Slot<Seen<T, F>> {
    pub fn __puna_meaning(self) -> ((), Seen<T, F>) {
        never()
    }
}

// SAFETY: the fact is the value of the expression in `F`.
unsafe impl<T: Constant, F: Copy + Fn(Reader<T>) -> Meaning> Witness for Seen<T, F> {
    const FACT: Fact = Fact::Meaning(|| evaluate::<F>(|read| read(Reader(T::meaning))));
}

/// Stands in for that method where the type is not a constant's.
pub trait NoConstant<F>: Sized {
    fn __puna_meaning(self) -> ((), Unusable<F>) {
        never()
    }
}

impl<T, F> NoConstant<F> for Slot<Seen<T, F>> {}

/// The struct that `#[func]` declares beside a function, to hold its twin.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot call this function",
    label = "it lacks `#[puna::func]`",
    note = "put `#[puna::func]` on the function, or compute its value on the host"
)]
pub trait Marked {}

/// A module of this one stands where that of the struct is missing. Its twin takes so many arguments, which spares the
/// user a second error.
pub mod unmarked {
    #[derive(Debug)]
    pub struct Function;

    macro_rules! stand_ins {
        ($($module:ident($($argument:ident)*))*) => {$(
            pub mod $module {
                #[derive(Debug)]
                pub struct Function;

                impl Function {
                    #[allow(non_snake_case, clippy::too_many_arguments, reason = "it stands for a twin")]
                    pub fn twin__marked_with_puna_func<$($argument,)* R>($(_: $argument),*) -> (R, ()) {
                        crate::twin::never()
                    }
                }
            }
        )*};
    }
    stand_ins! {
        takes0() takes1(A) takes2(A B) takes3(A B C) takes4(A B C D) takes5(A B C D E) takes6(A B C D E F)
        takes7(A B C D E F G) takes8(A B C D E F G H)
    }
}

/// No type has this. It is what a method lacks if it has no twin.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot call this method of `{Self}`",
    label = "it lacks `#[puna::func]`, or there is no such method",
    note = "put `#[puna::func]` on its `impl` block, and on its trait; `puna::language` lists what kernels have of `std`"
)]
pub trait HasThisMethodUnderPunaFunc {}

/// Holds only for `T` itself.
pub trait Same<T> {}

impl<T> Same<T> for T {}

/// A closure behind a reference, for a twin that takes the pointer itself or a reference to it.
pub fn lent<F, P: std::borrow::Borrow<F>>(_: F) -> P {
    never()
}

pub fn marked<T: Marked>() {}

/// The last two arguments are the results of calling the twin and the function.
pub fn identify<Twin, Plain, R>(_: Slot<Identity<Twin, Plain>>, _: Twin, _: Plain, _: R, _: R) {}

/// A function that takes the tuple `A`.
#[diagnostic::on_unimplemented(message = "this function does not take the arguments `{A}`")]
pub trait Takes<A, R> {}

impl<F: Fn() -> R, R> Takes<(), R> for F {}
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
