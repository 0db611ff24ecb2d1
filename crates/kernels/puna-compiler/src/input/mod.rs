//! What the compiler is given: a kernel's function, and the shape of its parameters.

mod function;
mod general;
mod intrinsic;
mod shape;

pub(crate) use function::Definition;
pub use function::{Absent, Callee, Fact, Meaning, Source};
pub use general::{Adaptor, General};
pub use intrinsic::Intrinsic;
pub use puna_syntax::Receiver;
pub use shape::Shape;
