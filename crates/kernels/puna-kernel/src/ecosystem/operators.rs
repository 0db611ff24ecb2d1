//! Operators on other crates' types.
//!
//! Those crates have implemented the traits of `std` already. `#[func]` knows an operator by its trait's name, so these
//! traits of the same names take their place.

macro_rules! traits {
    ($($name:ident::$method:ident, $update:ident::$update_method:ident;)*) => {$(
        #[allow(dead_code, reason = "what is used depends on the features")]
        pub trait $name<Right> {
            type Output;
            fn $method(self, right: Right) -> Self::Output;
        }

        #[allow(dead_code, reason = "as above")]
        pub trait $update<Right> {
            fn $update_method(&mut self, right: Right);
        }
    )*};
}
traits! {
    Add::add, AddAssign::add_assign;
    Sub::sub, SubAssign::sub_assign;
    Mul::mul, MulAssign::mul_assign;
    Div::div, DivAssign::div_assign;
    Rem::rem, RemAssign::rem_assign;
}

pub trait Neg {
    type Output;
    fn neg(self) -> Self::Output;
}

/// Implements an operator on values. An operand that is marked `ref` can be a reference too.
macro_rules! binary {
    (impl[$($generics:tt)*] $(ref $left_ref:lifetime)? ($left:ident: $L:ty) $sign:tt $(ref $right_ref:lifetime)? ($right:ident: $R:ty) -> $output:ty $body:block) => {
        binary!(@named $sign [$($generics)*] $L, $R, $output, |$left, $right| $body);
        binary!(@references $sign [$($generics)*] [$($left_ref)?] [$($right_ref)?] $L, $R, $output);
    };
    (@references $sign:tt [$($generics:tt)*] [$l:lifetime] [$r:lifetime] $L:ty, $R:ty, $output:ty) => {
        binary!(@references $sign [$($generics)*] [$l] [] $L, $R, $output);
        binary!(@references $sign [$($generics)*] [] [$r] $L, $R, $output);
        binary!(@named $sign [$l, $r, $($generics)*] &$l $L, &$r $R, $output, |left, right| { *left $sign *right });
    };
    (@references $sign:tt [$($generics:tt)*] [$l:lifetime] [] $L:ty, $R:ty, $output:ty) => {
        binary!(@named $sign [$l, $($generics)*] &$l $L, $R, $output, |left, right| { *left $sign right });
    };
    (@references $sign:tt [$($generics:tt)*] [] [$r:lifetime] $L:ty, $R:ty, $output:ty) => {
        binary!(@named $sign [$r, $($generics)*] $L, &$r $R, $output, |left, right| { left $sign *right });
    };
    (@named + $($rest:tt)*) => { binary!(@one Add add $($rest)*); };
    (@named - $($rest:tt)*) => { binary!(@one Sub sub $($rest)*); };
    (@named * $($rest:tt)*) => { binary!(@one Mul mul $($rest)*); };
    (@named / $($rest:tt)*) => { binary!(@one Div div $($rest)*); };
    (@named % $($rest:tt)*) => { binary!(@one Rem rem $($rest)*); };
    (@one $name:ident $method:ident [$($generics:tt)*] $L:ty, $R:ty, $output:ty, |$left:ident, $right:ident| $body:block) => {
        #[crate::func(crate = crate)]
        impl<$($generics)*> crate::ecosystem::operators::$name<$R> for $L {
            type Output = $output;

            #[track_caller]
            fn $method(self, $right: $R) -> $output {
                let $left = self;
                $body
            }
        }
    };
}
pub(super) use binary;

/// Implements `left += right` and its kin by the binary operators with these signs.
macro_rules! updates {
    (impl $generics:tt $L:ty, $R:ty: $($sign:tt)*) => { $(updates!(@named $sign $sign $generics $L, $R);)* };
    (@named + $($rest:tt)*) => { updates!(@one AddAssign add_assign $($rest)*); };
    (@named - $($rest:tt)*) => { updates!(@one SubAssign sub_assign $($rest)*); };
    (@named * $($rest:tt)*) => { updates!(@one MulAssign mul_assign $($rest)*); };
    (@named / $($rest:tt)*) => { updates!(@one DivAssign div_assign $($rest)*); };
    (@named % $($rest:tt)*) => { updates!(@one RemAssign rem_assign $($rest)*); };
    (@one $name:ident $method:ident $sign:tt [$($generics:tt)*] $L:ty, $R:ty) => {
        #[crate::func(crate = crate)]
        impl<$($generics)*> crate::ecosystem::operators::$name<$R> for $L {
            #[track_caller]
            #[allow(clippy::assign_op_pattern, reason = "this is that operator")]
            fn $method(&mut self, right: $R) {
                *self = *self $sign right;
            }
        }
    };
}
pub(super) use updates;

/// Implements `-` on a value and on a reference to one.
macro_rules! negation {
    (impl[$($generics:tt)*] -($value:ident: $ty:ty) $body:block) => {
        #[crate::func(crate = crate)]
        impl<$($generics)*> crate::ecosystem::operators::Neg for $ty {
            type Output = $ty;

            fn neg(self) -> $ty {
                let $value = self;
                $body
            }
        }

        #[crate::func(crate = crate)]
        impl<'a, $($generics)*> crate::ecosystem::operators::Neg for &'a $ty {
            type Output = $ty;

            fn neg(self) -> $ty {
                -*self
            }
        }
    };
}
pub(super) use negation;
