//! Kernel code for the tests to use from another crate.

use puna::prelude::*;

puna::global! {
    /// What [`offset`] adds.
    pub static OFFSET: u32 = 7;
    /// How often [`offset`] has been called.
    pub atomic static CALLS: u32;
}

/// Returns `value` plus [`OFFSET`].
#[puna::func]
pub fn offset<const D: usize>(i: Item<D>, value: u32) -> u32 {
    CALLS.cell(i).fetch_add(1);
    value + OFFSET.get(i)
}

/// Gives each item its offset index.
#[puna::kernel]
pub fn count(i: Item, mut out: Out<u32>) {
    out[i] = offset(i, i.index() as u32);
}

/// A struct with a private field.
#[derive(Clone, Copy, Debug, puna::Value)]
pub struct Scale(u32);

#[puna::func]
impl Scale {
    /// Fails for a factor of zero.
    pub fn new(factor: u32) -> Self {
        assert!(factor > 0, "a scale of zero");
        Self(factor)
    }
}

#[puna::func]
impl std::ops::Mul<u32> for Scale {
    type Output = u32;

    fn mul(self, value: u32) -> u32 {
        self.0 * value
    }
}
