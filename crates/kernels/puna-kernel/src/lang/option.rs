//! The methods of `Option` and `Result`, written in the kernel language, and what `?` needs.

#![allow(
    clippy::manual_map,
    clippy::manual_filter,
    clippy::manual_unwrap_or,
    clippy::manual_unwrap_or_default,
    clippy::manual_ok_err,
    clippy::redundant_pattern_matching,
    clippy::wrong_self_convention,
    reason = "these are the methods that clippy would have them call"
)]

use std::convert::Infallible;

use crate::func;
use crate::twin::slot::{Data, Declared};
use crate::twin::{Slot, never};
use crate::value::Value;

#[func(crate = crate)]
pub trait Optional<T> {
    fn is_some(&self) -> bool;
    fn is_none(&self) -> bool;
    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool;
    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool;
    #[track_caller]
    fn unwrap(self) -> T;
    fn unwrap_or(self, otherwise: T) -> T;
    fn unwrap_or_else(self, otherwise: impl FnOnce() -> T) -> T;
    fn unwrap_or_default(self) -> T
    where
        T: Value + Default;
    fn map<U>(self, change: impl FnOnce(T) -> U) -> Option<U>;
    fn map_or<U>(self, otherwise: U, change: impl FnOnce(T) -> U) -> U;
    fn map_or_else<U>(self, otherwise: impl FnOnce() -> U, change: impl FnOnce(T) -> U) -> U;
    fn and<U>(self, other: Option<U>) -> Option<U>;
    fn and_then<U>(self, change: impl FnOnce(T) -> Option<U>) -> Option<U>;
    fn filter(self, is_kept: impl FnOnce(&T) -> bool) -> Option<T>;
    fn or(self, other: Option<T>) -> Option<T>;
    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T>;
    fn xor(self, other: Option<T>) -> Option<T>;
    fn zip<U>(self, other: Option<U>) -> Option<(T, U)>;
    fn ok_or<E: Value>(self, error: E) -> Result<T, E>
    where
        T: Value;
    fn as_ref(&self) -> Option<&T>;
    fn as_mut(&mut self) -> Option<&mut T>;
    fn take(&mut self) -> Option<T>
    where
        T: Copy;
    fn replace(&mut self, value: T) -> Option<T>
    where
        T: Copy;
    fn get_or_insert(&mut self, value: T) -> &mut T
    where
        T: Value;
}

#[func(crate = crate)]
impl<T> Optional<T> for Option<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(&self) -> bool {
        matches!(self, None)
    }

    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        match self {
            Some(value) => test(value),
            None => false,
        }
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        match self {
            Some(value) => test(value),
            None => true,
        }
    }

    #[track_caller]
    fn unwrap(self) -> T {
        match self {
            Some(value) => value,
            None => panic!("called `Option::unwrap()` on a `None` value"),
        }
    }

    fn unwrap_or(self, otherwise: T) -> T {
        match self {
            Some(value) => value,
            None => otherwise,
        }
    }

    fn unwrap_or_else(self, otherwise: impl FnOnce() -> T) -> T {
        match self {
            Some(value) => value,
            None => otherwise(),
        }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Value + Default,
    {
        match self {
            Some(value) => value,
            None => T::default(),
        }
    }

    fn map<U>(self, change: impl FnOnce(T) -> U) -> Option<U> {
        match self {
            Some(value) => Some(change(value)),
            None => None,
        }
    }

    fn map_or<U>(self, otherwise: U, change: impl FnOnce(T) -> U) -> U {
        match self {
            Some(value) => change(value),
            None => otherwise,
        }
    }

    fn map_or_else<U>(self, otherwise: impl FnOnce() -> U, change: impl FnOnce(T) -> U) -> U {
        match self {
            Some(value) => change(value),
            None => otherwise(),
        }
    }

    fn and<U>(self, other: Option<U>) -> Option<U> {
        match self {
            Some(_) => other,
            None => None,
        }
    }

    fn and_then<U>(self, change: impl FnOnce(T) -> Option<U>) -> Option<U> {
        match self {
            Some(value) => change(value),
            None => None,
        }
    }

    fn filter(self, is_kept: impl FnOnce(&T) -> bool) -> Option<T> {
        match self {
            Some(value) => {
                if is_kept(&value) {
                    Some(value)
                } else {
                    None
                }
            }
            None => None,
        }
    }

    fn or(self, other: Option<T>) -> Option<T> {
        match self {
            Some(value) => Some(value),
            None => other,
        }
    }

    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> {
        match self {
            Some(value) => Some(value),
            None => other(),
        }
    }

    fn xor(self, other: Option<T>) -> Option<T> {
        match (self, other) {
            (Some(value), None) | (None, Some(value)) => Some(value),
            _ => None,
        }
    }

    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }

    fn ok_or<E: Value>(self, error: E) -> Result<T, E>
    where
        T: Value,
    {
        match self {
            Some(value) => Ok(value),
            None => Err(error),
        }
    }

    fn as_ref(&self) -> Option<&T> {
        match self {
            Some(value) => Some(value),
            None => None,
        }
    }

    fn as_mut(&mut self) -> Option<&mut T> {
        match self {
            Some(value) => Some(value),
            None => None,
        }
    }

    fn take(&mut self) -> Option<T>
    where
        T: Copy,
    {
        let old = *self;
        *self = None;
        old
    }

    fn replace(&mut self, value: T) -> Option<T>
    where
        T: Copy,
    {
        let old = *self;
        *self = Some(value);
        old
    }

    fn get_or_insert(&mut self, value: T) -> &mut T
    where
        T: Value,
    {
        *self = self.or(Some(value));
        self.as_mut().unwrap()
    }
}

#[func(crate = crate)]
pub trait OptionalReference<T: Value> {
    fn copied(self) -> Option<T>;
    fn cloned(self) -> Option<T>;
}

#[func(crate = crate)]
impl<T: Value> OptionalReference<T> for Option<&T> {
    fn copied(self) -> Option<T> {
        match self {
            Some(value) => Some(*value),
            None => None,
        }
    }

    fn cloned(self) -> Option<T> {
        self.copied()
    }
}

#[func(crate = crate)]
pub trait OptionalOption<T> {
    fn flatten(self) -> Option<T>;
}

#[func(crate = crate)]
impl<T> OptionalOption<T> for Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self?
    }
}

#[func(crate = crate)]
pub trait Truth {
    fn then<T>(self, value: impl FnOnce() -> T) -> Option<T>;
    fn then_some<T>(self, value: T) -> Option<T>;
}

#[func(crate = crate)]
impl Truth for bool {
    fn then<T>(self, value: impl FnOnce() -> T) -> Option<T> {
        if self { Some(value()) } else { None }
    }

    fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

#[func(crate = crate)]
pub trait Fallible<T: Value, E: Value> {
    fn is_ok(&self) -> bool;
    fn is_err(&self) -> bool;
    fn ok(self) -> Option<T>;
    fn err(self) -> Option<E>;
    #[track_caller]
    fn unwrap(self) -> T;
    fn unwrap_or(self, otherwise: T) -> T;
    fn map<U: Value>(self, change: impl FnOnce(T) -> U) -> Result<U, E>;
    fn map_err<F: Value>(self, change: impl FnOnce(E) -> F) -> Result<T, F>;
    fn and_then<U: Value>(self, change: impl FnOnce(T) -> Result<U, E>) -> Result<U, E>;
}

#[func(crate = crate)]
impl<T: Value, E: Value> Fallible<T, E> for Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }

    fn ok(self) -> Option<T> {
        match self {
            Ok(value) => Some(value),
            Err(_) => None,
        }
    }

    fn err(self) -> Option<E> {
        match self {
            Ok(_) => None,
            Err(error) => Some(error),
        }
    }

    #[track_caller]
    fn unwrap(self) -> T {
        match self {
            Ok(value) => value,
            Err(_) => panic!("called `Result::unwrap()` on an `Err` value"),
        }
    }

    fn unwrap_or(self, otherwise: T) -> T {
        self.ok().unwrap_or(otherwise)
    }

    fn map<U: Value>(self, change: impl FnOnce(T) -> U) -> Result<U, E> {
        Ok(change(self?))
    }

    fn map_err<F: Value>(self, change: impl FnOnce(E) -> F) -> Result<T, F> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(change(error)),
        }
    }

    fn and_then<U: Value>(self, change: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> {
        change(self?)
    }
}

/// What a witness has in place of `?`, which would leave the wrong function. It converts no error.
#[diagnostic::on_unimplemented(
    message = "`?` works on an `Option` or a `Result`, and in a function that returns the same kind, not `{Self}`"
)]
pub trait Tried: Sized {
    type Output;
    type Failure;

    fn branch(self) -> Result<Self::Output, Self::Failure> {
        never()
    }

    fn failure(_: Self::Failure) -> Self {
        never()
    }
}

impl<T> Tried for Option<T> {
    type Output = T;
    type Failure = Option<Infallible>;
}

impl<T, E> Tried for Result<T, E> {
    type Output = T;
    type Failure = Result<Infallible, E>;
}

/// Makes sure that a `Some` is `std`'s.
pub fn option<T>(value: Option<T>) -> Option<T> {
    value
}

pub fn tied<T>(_: Slot<T>, value: T) -> T {
    value
}

impl<T: Value> Slot<T> {
    /// The witness of a `None` that is plain data.
    pub fn __puna_describe(self) -> ((), Data<T>) {
        never()
    }
}

pub trait NoData: Sized {
    fn __puna_describe(self) -> ((), Declared<()>) {
        never()
    }
}

impl<T> NoData for Slot<T> {}
