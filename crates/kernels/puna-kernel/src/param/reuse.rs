//! Arguments that serve one launch after another, as the fields of an `Args` struct that is passed by `&mut`.

use puna_core::{Pod, View, ViewMut};

use super::Parameter;
use super::part::Along;
use super::window::Border;
use crate::value::Value;

/// An argument for `P` that can be bound through a borrow, and so again afterwards.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an argument for a kernel parameter of type `{P}` that can be used again"
)]
pub trait Reusable<'a, P: Parameter> {
    fn bind_again(&'a mut self) -> P::Bound<'a>;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Reusable<'_, T> for T {
    #[inline(always)]
    fn bind_again(&mut self) -> T {
        *self
    }
}

/// Lets a parameter that is not a value take any of its arguments again.
macro_rules! reusable {
    ([$($generics:tt)*] $parameter:ty) => {
        #[diagnostic::do_not_recommend]
        impl<'a, $($generics)*, A> $crate::param::reuse::Reusable<'a, $parameter> for A
        where
            A: $crate::param::reuse::Reborrow<'a, Short: $crate::param::Argument<'a, $parameter>>,
        {
            #[inline(always)]
            fn bind_again(&'a mut self) -> <$parameter as $crate::param::Parameter>::Bound<'a> {
                $crate::param::Argument::<$parameter>::bind(self.reborrow())
            }
        }
    };
}
pub(super) use reusable;
reusable!([T: Value] crate::SharedSlice<'static, T>);

/// What `&mut *reference` is to a reference.
pub trait Reborrow<'a> {
    type Short;

    fn reborrow(&'a mut self) -> Self::Short;
}

impl<'a, T: 'a> Reborrow<'a> for &mut T {
    type Short = &'a mut T;

    fn reborrow(&'a mut self) -> &'a mut T {
        self
    }
}

impl<'a, T: Pod, const D: usize> Reborrow<'a> for ViewMut<'_, T, D> {
    type Short = ViewMut<'a, T, D>;

    fn reborrow(&'a mut self) -> Self::Short {
        self.view_mut()
    }
}

macro_rules! copies {
    ($([$($generics:tt)*] $ty:ty => $short:ty;)*) => {$(
        impl<'a, $($generics)*> Reborrow<'a> for $ty {
            type Short = $short;

            fn reborrow(&'a mut self) -> $short {
                *self
            }
        }
    )*};
}
copies! {
    [T: 'a] &T => &'a T;
    [T: Pod, const D: usize] View<'_, T, D> => View<'a, T, D>;
    [T: Copy] Border<T> => Self;
    [const D: usize] Along<D> => Self;
    [] usize => Self;
}

impl<'a, A: Reborrow<'a>, const N: usize> Reborrow<'a> for [A; N] {
    type Short = [A::Short; N];

    fn reborrow(&'a mut self) -> Self::Short {
        self.each_mut().map(A::reborrow)
    }
}

macro_rules! tuples {
    ($($member:ident $position:tt),*) => {
        impl<'a, $($member: Reborrow<'a>),*> Reborrow<'a> for ($($member,)*) {
            type Short = ($($member::Short,)*);

            fn reborrow(&'a mut self) -> Self::Short {
                ($(self.$position.reborrow(),)*)
            }
        }
    };
}
tuples!(A 0, B 1);
tuples!(A 0, B 1, C 2);
