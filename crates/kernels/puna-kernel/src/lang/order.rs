//! The order in which `target += value` evaluates its sides.
//!
//! Rust takes the value first if both are primitives, and otherwise the target. A macro does not know the types, so
//! the CPU form evaluates each side inside an operand of a real `+=`. Such a *stand-in* is primitive exactly if its
//! side is, and rustc does the rest.

use std::marker::PhantomData;
use std::ops::AddAssign;

use crate::twin::name::Probe;
use crate::twin::{Fact, Slot, Witness};

/// No bound implies this trait, since to Rust a type parameter is never primitive.
pub trait Primitive {}

macro_rules! primitives {
    ($($ty:ty)*) => {$(impl Primitive for $ty {})*};
}
primitives!(bool f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

pub trait PrimitiveStandIn {
    #[inline(always)]
    fn __puna_stand_in(&self) -> i8 {
        0
    }
}

impl<T: Primitive> PrimitiveStandIn for Probe<'_, T> {}

#[derive(Debug)]
pub struct Other;

pub trait OtherStandIn {
    #[inline(always)]
    fn __puna_stand_in(&self) -> Other {
        Other
    }
}

impl<T> OtherStandIn for &Probe<'_, T> {}

impl<T> AddAssign<T> for Other {
    #[inline(always)]
    fn add_assign(&mut self, _: T) {}
}

impl AddAssign<Other> for i8 {
    #[inline(always)]
    fn add_assign(&mut self, _: Other) {}
}

/// The witness of an update's two stand-ins.
#[derive(Debug)]
pub struct Order<Target, Value>(PhantomData<(Target, Value)>);

// SAFETY: of the two stand-ins, only the primitive one has a size.
unsafe impl<Target, Value> Witness for Order<Target, Value> {
    const FACT: Fact = Fact::IsPrimitive(size_of::<Target>() > 0 && size_of::<Value>() > 0);
}

pub fn order<Target, Value>(_: Slot<Order<Target, Value>>, _: Target, _: Value) {}
