//! The types of other crates, each behind the feature of its crate's name.
//!
//! A device cannot run those crates' code, so their methods are kernel code here, in traits that the macros import.
//! The CPU runs these too. Each rounds in the order that its crate does, and so gives the same bits.

#[cfg(feature = "num-complex")]
mod complex;
#[cfg(feature = "half")]
mod half;
#[cfg(feature = "nalgebra")]
mod matrix;
mod operators;

/// The traits, for kernel code.
pub mod methods {
    #[cfg(feature = "num-complex")]
    pub use super::complex::{ComplexFloat as _, ComplexNumber as _};
    #[cfg(feature = "half")]
    pub use super::half::ShortFloat as _;
    #[cfg(feature = "nalgebra")]
    pub use super::matrix::methods::*;
}

/// Gives `From` the alias and the twin of a `#[func]` that does the same.
macro_rules! conversion {
    (impl[$($generics:tt)*] $from:ty => $to:ty = $function:ident) => {
        impl<$($generics)*> crate::lang::number::Widen<$from> for $to {
            #[inline(always)]
            fn from__with_puna_func(value: $from) -> Self {
                $function(value)
            }

            fn from__marked_with_puna_func(value: $from) -> (Self, impl crate::twin::Witness + Send) {
                $function::Function::twin__marked_with_puna_func(value)
            }
        }

        impl<$($generics)*> crate::lang::number::WidenInto<$to> for $from {
            #[inline(always)]
            fn into__with_puna_func(self) -> $to {
                $function(self)
            }

            fn into__marked_with_puna_func(self) -> ($to, impl crate::twin::Witness + Send) {
                $function::Function::twin__marked_with_puna_func(self)
            }
        }
    };
}
use conversion;
