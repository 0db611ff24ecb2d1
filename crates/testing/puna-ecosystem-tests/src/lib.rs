//! Makes each Rust block of the manual's page on other crates' types a doctest.

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/types.md")]
mod page {}
