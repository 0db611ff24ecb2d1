//! Putting the stand-in in the real libraries' place, in this process or another.

pub(crate) mod install;
pub(crate) mod process;
