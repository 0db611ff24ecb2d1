//! Slots, and the types that fill them.

use std::any::type_name;
use std::marker::PhantomData;

use super::{Callee, Fact, Intrinsic, Meaning, never};
use crate::value::Value;

/// A type that stands for what rustc found out about a slot.
///
/// # Safety
///
/// The fact is true of the code that gave a slot this type.
pub unsafe trait Witness {
    const FACT: Fact;
}

/// Remembers a type.
#[derive(Debug)]
pub struct Slot<T>(PhantomData<fn(T) -> T>);

impl<T> Slot<T> {
    #[expect(clippy::new_without_default, reason = "only generated code makes slots")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn of(_: T) -> Self {
        Self::new()
    }

    pub fn value(self) -> T {
        never()
    }
}

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

/// A slot of a [`split`] that nothing uses.
pub type Vacant = Slot<()>;

// SAFETY: it says nothing.
unsafe impl Witness for () {
    const FACT: Fact = Fact::Group(&[]);
}

macro_rules! split {
    ($($part:ident)*) => {
        /// Makes several slots of one, which gets the tuple of their types.
        pub fn split<$($part),*>(_: Slot<Parts<$($part),*>>) -> ($(Slot<$part>,)*) {
            never()
        }

        #[derive(Debug)]
        pub struct Parts<$($part),*>(PhantomData<($($part,)*)>);

        // SAFETY: it lists the facts of its parts in order.
        unsafe impl<$($part: Witness),*> Witness for Parts<$($part),*> {
            const FACT: Fact = Fact::Group(&[$($part::FACT),*]);
        }
    };
}
split!(A B C D E F G H I J K L M N O P);

macro_rules! witnesses {
    ($($(#[$doc:meta])* $name:ident<$($parameter:ident $(: $bound:path)?),*> = $fact:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<$($parameter),*>(pub(super) PhantomData<fn() -> ($($parameter,)*)>);

        // SAFETY: the fact follows from the type's parameters alone.
        unsafe impl<$($parameter $(: $bound)?),*> Witness for $name<$($parameter),*> {
            const FACT: Fact = $fact;
        }
    )*};
}
witnesses! {
    /// The slot's expression is plain data of this type.
    Data<T: Value> = Fact::Type(T::describe);
    /// The slot's expression has this type, whatever it is.
    Declared<T> = Fact::TypeName(type_name::<T>);
    /// A path leads to this twin, and in plain Rust to this function.
    Identity<Twin, Plain> = Fact::Identity(|| [type_name::<Twin>(), type_name::<Plain>()]);
    /// This closure looks at a name that is no constant. It captures nothing unless the name is a variable.
    Unusable<F: Copy> = Fact::Meaning(|| evaluate::<F>(|_| Meaning::Unusable));
    /// The slot's callee is the intrinsic that this closure returns.
    Builtin<F: Select> = Fact::Callee(|| {
        // SAFETY: `#[intrinsic]` passes a closure that captures nothing.
        Callee::intrinsic(unsafe { conjure::<F>()() })
    });
}

macro_rules! closures {
    ($($name:ident -> $result:ty;)*) => {$(
        pub trait $name: Copy + Fn() -> $result {}
        impl<F: Copy + Fn() -> $result> $name for F {}
    )*};
}
closures! {
    Describe -> Callee;
    Select -> Intrinsic;
}

/// Makes a closure from its type.
///
/// # Safety
///
/// `F` captures nothing but slots.
pub unsafe fn conjure<F: Copy>() -> F {
    assert!(size_of::<F>() == 0, "a closure that describes a function has no size");
    // SAFETY: a closure of slots is inhabited, and has no bytes to get wrong.
    unsafe { std::mem::zeroed() }
}

/// Runs a closure that borrows one name, unless that name is a variable.
pub(super) fn evaluate<F: Copy>(run: impl FnOnce(F) -> Meaning) -> Meaning {
    if size_of::<F>() > 0 {
        return Meaning::Variable;
    }
    // SAFETY: the macros write this closure, which could capture only by reference. That would have a size.
    run(unsafe { conjure() })
}

/// The second half of an intrinsic's twin.
pub(crate) fn builtin<F: Select>(_: F) -> impl Witness + Send {
    Builtin::<F>(PhantomData)
}
