//! The forms in which the macros lend a variable to a phase, which could otherwise only read it.
//!
//! The macros choose by how the phase's text uses the variable. Every form is free of races whatever they choose,
//! so a wrong guess is only a compile error.
//!
//! | Method | For a phase that | A part or shared storage becomes |
//! |---|---|---|
//! | `__puna_lend` | passes it on, or calls its methods | read-only, or for `Shared` the item's own slot |
//! | `__puna_lend_own` | assigns to it | the item's own element |
//! | `__puna_lend_atomically` | calls `at` or `atomic` | a [`SharedAtomic`] |
//! | `__puna_lend_whole` | is a `once` | itself |

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use super::elements::{ElementIndex, Elements, SharedAtomic, Spread, measures};
use super::index::At;
use super::item::Item;
use super::storage::Lend;
use crate::value::Value;

/// Stands where generated code expects a reference.
#[derive(Debug)]
pub struct Loan<T>(pub(crate) T);

impl<T> Deref for Loan<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Loan<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Declares a trait whose every loan is the variable itself.
macro_rules! plain_loans {
    ($(#[$doc:meta])* $name:ident for $bound:ident $(, $mut:tt)?) => {
        $(#[$doc])*
        pub trait $name {
            #[inline(always)]
            fn __puna_lend_own(&$($mut)? self) -> &$($mut)? Self {
                self
            }

            #[inline(always)]
            fn __puna_lend_atomically(&$($mut)? self) -> &$($mut)? Self {
                self
            }

            #[inline(always)]
            fn __puna_lend_whole(&$($mut)? self) -> &$($mut)? Self {
                self
            }
        }

        impl<T: $bound> $name for T {}
    };
}
plain_loans!(
    /// A parameter's own methods limit what a phase does with it.
    LendParameter for Lend, mut
);
plain_loans!(
    /// A phase can only read a variable from outside.
    LendData for Value
);

impl<T, const D: usize> Lend for SharedAtomic<'_, T, D> {}

/// A part or a shared array inside a phase that writes it.
#[derive(Debug)]
pub struct OwnElement<'a, T, const D: usize> {
    spread: Spread<T, D>,
    borrow: PhantomData<&'a mut T>,
}

impl<'a, T, const D: usize> OwnElement<'a, T, D> {
    #[inline(always)]
    pub(crate) fn of(elements: &'a mut impl Elements<D, Element = T>) -> Loan<Self> {
        Loan(Self { spread: elements.spread(), borrow: PhantomData })
    }
}

measures!([T: Value, const D: usize] OwnElement<'_, T, D>, D, |this| this.spread.extents);

#[diagnostic::on_unimplemented(
    message = "a phase that writes this memory reaches only its item's own element, and not one at a `{Self}`",
    note = "to update any element use `memory.at(i, position)`, with `fetch_add`, `store` or their kin",
    note = "to write anywhere from one item use `frame.once`, and to read other elements use the next phase"
)]
pub trait OwnItem {}

#[diagnostic::do_not_recommend]
impl<const R: usize> OwnItem for Item<'_, R> {}

impl<T, I: OwnItem + ElementIndex<D>, const D: usize> Index<At<I>> for OwnElement<'_, T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At<I>) -> &T {
        // SAFETY: the element is in bounds, and the memory is borrowed exclusively.
        unsafe { &*self.spread.at(at) }
    }
}

impl<T, I: OwnItem + ElementIndex<D>, const D: usize> IndexMut<At<I>> for OwnElement<'_, T, D> {
    #[inline(always)]
    fn index_mut(&mut self, at: At<I>) -> &mut T {
        // SAFETY: as for `index`.
        unsafe { &mut *self.spread.at(at) }
    }
}

/// Nothing implements it. It is here to word an error.
#[diagnostic::on_unimplemented(
    message = "a phase that updates this memory atomically cannot also index it",
    note = "use `memory.at(i, position)` with `load` or `store`, or index it in the next phase"
)]
pub trait AmongAtomics: crate::sealed::Sealed {}

impl<T, I: AmongAtomics, const D: usize> Index<At<I>> for SharedAtomic<'_, T, D> {
    type Output = T;

    fn index(&self, _: At<I>) -> &T {
        unreachable!("no type can index it")
    }
}
