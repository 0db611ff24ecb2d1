//! The words of the language, as the CPU runs them. Each has a twin that names its IR.

pub(crate) mod angles;
pub(crate) mod array;
pub(crate) mod atomic;
pub(crate) mod bends;
pub(crate) mod culprit;
pub(crate) mod failure;
pub(crate) mod float;
pub(crate) mod format;
pub(crate) mod frame;
pub(crate) mod fused;
pub(crate) mod global;
pub(crate) mod group;
pub(crate) mod index;
pub(crate) mod integer;
pub(crate) mod item;
pub(crate) mod math;
pub(crate) mod memory;
pub(crate) mod number;
pub(crate) mod operator;
pub(crate) mod order;
pub(crate) mod print;
pub(crate) mod span;
pub(crate) mod stage;
pub mod standard;
pub(crate) mod storage;
pub(crate) mod truncate;
