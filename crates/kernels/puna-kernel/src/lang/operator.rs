//! The operators, as the macros spell them.
//!
//! One blanket `impl` for each operator lets inference treat literals as it does in plain Rust.
//! `#[func]` on a user's `impl Add` adds another.

use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::integer::Integer;
use super::number::{Comparable, Number, Plain};
use crate::ir::{BinaryOp, Scalar};
use crate::twin::{Callee, Fact, Intrinsic, Slot, Witness, never};

/// What an operator does to numbers.
pub trait Operation {
    fn describe() -> Callee;
}

macro_rules! markers {
    ($($name:ident = $intrinsic:expr;)*) => {
        /// The operators' names.
        pub mod op {
            $(#[derive(Debug)] pub struct $name;)*
        }

        $(impl Operation for op::$name {
            fn describe() -> Callee {
                Callee::intrinsic($intrinsic)
            }
        })*
    };
}
markers! {
    Add = Intrinsic::Binary(BinaryOp::Add);
    Sub = Intrinsic::Binary(BinaryOp::Sub);
    Mul = Intrinsic::Binary(BinaryOp::Mul);
    Div = Intrinsic::Binary(BinaryOp::Div);
    Rem = Intrinsic::Binary(BinaryOp::Rem);
    BitAnd = Intrinsic::Binary(BinaryOp::BitAnd);
    BitOr = Intrinsic::Binary(BinaryOp::BitOr);
    BitXor = Intrinsic::Binary(BinaryOp::BitXor);
    Shl = Intrinsic::Binary(BinaryOp::Shl);
    Shr = Intrinsic::Binary(BinaryOp::Shr);
    Neg = Intrinsic::Negate;
    Not = Intrinsic::Not;
    PartialEq = Intrinsic::Equal;
}

/// The `Kind` of an operator on numbers.
#[derive(Debug)]
pub struct OnNumbers;

/// The `Kind` of an operator that has a `describe` of its own.
#[derive(Debug)]
pub struct Overloaded;

#[diagnostic::on_unimplemented(
    message = "kernel code cannot apply `{Op}` to `{Self}` and `{Right}`",
    note = "give both sides one type with `as`, dereference references, and put `#[puna::func]` on an operator's `impl`"
)]
pub trait Binary<Op: Operation, Right> {
    type Kind;
    type Output;
    #[track_caller]
    fn apply(self, right: Right) -> Self::Output;
    /// The operands, if they are floats.
    #[inline(always)]
    fn floats(&self, _right: &Right) -> Option<[f64; 2]> {
        None
    }
    /// `mul_add` in the operands' type, if they are floats.
    #[inline(always)]
    fn fused(_operands: [f64; 3]) -> Option<Self::Output> {
        None
    }
    fn describe() -> Callee {
        Op::describe()
    }
}

#[diagnostic::on_unimplemented(
    message = "kernel code cannot update `{Self}` with `{Op}` and `{Right}`",
    note = "give both sides one type with `as`, dereference references, and put `#[puna::func]` on an operator's `impl`"
)]
pub trait Update<Op: Operation, Right> {
    type Kind;
    #[track_caller]
    fn apply(&mut self, right: Right);
    /// Adds the product with one rounding, and gives `true`, if the operands are floats.
    #[inline(always)]
    fn add_product(&mut self, _factors: [f64; 2]) -> bool {
        false
    }
    fn describe() -> Callee {
        Op::describe()
    }
}

#[diagnostic::on_unimplemented(
    message = "kernel code cannot apply `{Op}` to `{Self}`",
    note = "put `#[puna::func]` on the operator's `impl`"
)]
pub trait Unary<Op: Operation> {
    type Kind;
    type Output;
    fn apply(self) -> Self::Output;
    fn describe() -> Callee {
        Op::describe()
    }
}

pub trait Equality<Right> {
    type Kind;
    fn apply(&self, right: &Right) -> bool;
    fn describe() -> Callee {
        <op::PartialEq as Operation>::describe()
    }
}

/// The witness of one of those traits. For numbers it has no bounds, so a mistake in the operands is reported once,
/// at the operator.
macro_rules! witnesses {
    ($($name:ident: $bound:path;)*) => {$(
        #[derive(Debug)]
        pub struct $name<Kind, Op, L, R>(PhantomData<fn(Kind, Op, L, R)>);

        // SAFETY: this module implements the operators on numbers, each as its marker's intrinsic.
        unsafe impl<Op: Operation, L, R> Witness for $name<OnNumbers, Op, L, R> {
            const FACT: Fact = Fact::Callee(Op::describe);
        }

        // SAFETY: `describe` comes from the body that `apply` runs.
        unsafe impl<Op: Operation, L: $bound, R> Witness for $name<Overloaded, Op, L, R> {
            const FACT: Fact = Fact::Callee(L::describe);
        }
    )*};
}
witnesses! {
    OfBinary: Binary<Op, R>;
    OfUpdate: Update<Op, R>;
    OfUnary: Unary<Op>;
    OfEquality: Equality<R>;
}

/// For each operator, the function that the CPU form calls, and the one that the witness calls.
pub mod functions {
    use super::{Binary, OfBinary, OfUnary, OfUpdate, Slot, Unary, Update, never, op};

    macro_rules! binary {
        ($($op:ident $name:ident $twin:ident $update:ident $update_twin:ident;)*) => {$(
            #[inline(always)]
            #[track_caller]
            pub fn $name<L: Binary<op::$op, R>, R>(left: L, right: R) -> L::Output {
                left.apply(right)
            }

            pub fn $twin<L: Binary<op::$op, R>, R>(_: Slot<OfBinary<L::Kind, op::$op, L, R>>, _: L, _: R) -> L::Output {
                never()
            }

            #[inline(always)]
            #[track_caller]
            pub fn $update<L: Update<op::$op, R>, R>(left: &mut L, right: R) {
                left.apply(right);
            }

            pub fn $update_twin<L: Update<op::$op, R>, R>(_: Slot<OfUpdate<L::Kind, op::$op, L, R>>, _: &mut L, _: R) {}
        )*};
    }
    binary! {
        Add add add_twin add_assign add_assign_twin;
        Sub sub sub_twin sub_assign sub_assign_twin;
        Mul mul mul_twin mul_assign mul_assign_twin;
        Div div div_twin div_assign div_assign_twin;
        Rem rem rem_twin rem_assign rem_assign_twin;
        BitAnd bitand bitand_twin bitand_assign bitand_assign_twin;
        BitOr bitor bitor_twin bitor_assign bitor_assign_twin;
        BitXor bitxor bitxor_twin bitxor_assign bitxor_assign_twin;
        Shl shl shl_twin shl_assign shl_assign_twin;
        Shr shr shr_twin shr_assign shr_assign_twin;
    }

    macro_rules! unary {
        ($($op:ident $name:ident $twin:ident;)*) => {$(
            #[inline(always)]
            pub fn $name<T: Unary<op::$op>>(operand: T) -> T::Output {
                operand.apply()
            }

            pub fn $twin<T: Unary<op::$op>>(_: Slot<OfUnary<T::Kind, op::$op, T, ()>>, _: T) -> T::Output {
                never()
            }
        )*};
    }
    unary! {
        Neg neg neg_twin;
        Not not not_twin;
    }
}

pub fn ordered<T: Comparable>(value: T) -> T {
    value
}

/// An integer or `bool`.
pub trait Logical:
    Plain + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
}

impl Logical for bool {}

/// A signed integer or a float.
pub trait Signed: Plain {
    fn kernel_neg(self) -> Self;
}

macro_rules! signed {
    ($($ty:ident::$negate:ident),*) => {$(
        impl Signed for $ty {
            #[inline(always)]
            fn kernel_neg(self) -> Self {
                self.$negate()
            }
        }
    )*};
}
use std::ops::Neg as _;
signed!(
    i8::wrapping_neg,
    i16::wrapping_neg,
    i32::wrapping_neg,
    i64::wrapping_neg,
    isize::wrapping_neg,
    f32::neg,
    f64::neg
);

macro_rules! binary {
    ($($op:ident<T: $bound:ident $(, $other:ident: Integer)?>($right:ident) = $method:ident $(, $fused:ident)?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: $bound $(, $other: Integer)?> Binary<op::$op, $right> for T {
            type Kind = OnNumbers;
            type Output = T;

            #[inline(always)]
            fn apply(self, right: $right) -> T {
                self.$method(right)
            }

            $(
                #[inline(always)]
                fn floats(&self, right: &T) -> Option<[f64; 2]> {
                    if T::SCALAR.is_float() { Some([self.cast(), right.cast()]) } else { None }
                }

                #[inline(always)]
                fn fused(operands: [f64; 3]) -> Option<T> {
                    $fused(operands)
                }
            )?
        }

        #[diagnostic::do_not_recommend]
        impl<T: $bound $(, $other: Integer)?> Update<op::$op, $right> for T {
            type Kind = OnNumbers;
            #[inline(always)]
            fn apply(&mut self, right: $right) {
                *self = (*self).$method(right);
            }

            $(
                #[inline(always)]
                fn add_product(&mut self, [a, b]: [f64; 2]) -> bool {
                    $fused([a, b, self.cast()]).map(|sum| *self = sum).is_some()
                }
            )?
        }
    )*};
}

#[inline(always)]
fn mul_add<T: Number>([a, b, c]: [f64; 3]) -> Option<T> {
    match T::SCALAR {
        Scalar::F32 => Some(T::kernel_from_f32((a as f32).mul_add(b as f32, c as f32))),
        Scalar::F64 => Some(T::of(a.mul_add(b, c))),
        _ => None,
    }
}

binary! {
    Add<T: Number>(T) = kernel_add, mul_add;
    Sub<T: Number>(T) = kernel_sub, mul_add;
    Mul<T: Number>(T) = kernel_mul, mul_add;
    Div<T: Number>(T) = kernel_div;
    Rem<T: Number>(T) = kernel_rem;
    BitAnd<T: Logical>(T) = bitand;
    BitOr<T: Logical>(T) = bitor;
    BitXor<T: Logical>(T) = bitxor;
    Shl<T: Integer, U: Integer>(U) = kernel_shl;
    Shr<T: Integer, U: Integer>(U) = kernel_shr;
}

#[diagnostic::do_not_recommend]
impl<T: Signed> Unary<op::Neg> for T {
    type Kind = OnNumbers;
    type Output = T;

    #[inline(always)]
    fn apply(self) -> T {
        self.kernel_neg()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Logical> Unary<op::Not> for T {
    type Kind = OnNumbers;
    type Output = T;

    #[inline(always)]
    fn apply(self) -> T {
        !self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Plain> Equality<T> for T {
    type Kind = OnNumbers;
    fn apply(&self, right: &T) -> bool {
        self == right
    }
}
