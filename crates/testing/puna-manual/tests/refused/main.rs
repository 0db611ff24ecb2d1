//! Kernels that must not compile, each beside the errors that it gets.
//!
//! After a change of wording or of toolchain, run with `TRYBUILD=overwrite` and read the difference: the first
//! error has to point at the user's line and say what to do.

#[test]
fn races_and_mistakes_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/refused/*/*.rs");
}
