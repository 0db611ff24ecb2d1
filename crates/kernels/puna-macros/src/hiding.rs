//! Finds an unmarked inherent method that hides a marked trait's method.
//!
//! Plain Rust calls the inherent one, which has no twin. Stable Rust cannot see that at the call, but it can at the
//! trait's `impl`: in a module that imports no trait, `Type::name` is the inherent method if there is one.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{ItemImpl, Signature, Type};

use crate::function::generic_arguments;
use crate::method::ungrouped;
use crate::names;

/// A constant block that tells whether `method` of `block` is hidden, where that can be found out.
///
/// Generics are left alone, since naming a generic method without calling it does not compile. So are numbers and
/// arrays, where such a trait is how kernel code gets a method of `std` that puna lacks.
pub fn probe(block: &ItemImpl, method: &Signature) -> Option<TokenStream> {
    let (Some((implemented, _)), Type::Path(own)) = (&block.trait_, ungrouped(&block.self_ty))
    else {
        return None;
    };
    let is_generic = !block.generics.params.is_empty()
        || implemented.segments.iter().any(|segment| !segment.arguments.is_empty())
        || own.to_token_stream().to_string().contains('\'')
        || !generic_arguments(&method.generics).is_empty()
        || crate::function::has_type_parameters(method);
    if is_generic
        || method.receiver().is_none()
        || own.path.get_ident().is_some_and(names::is_scalar)
    {
        return None;
    }
    let (name, mark) = (&method.ident, names::inherent_mark(&method.ident));
    Some(quote!({
        #[no_implicit_prelude]
        mod __probe {
            pub(super) struct Marking<const IS_MARKED: bool>;
            pub(super) trait Chosen { type Type; }
            impl Chosen for Marking<true> { type Type = Self; }
            trait NotInherent {
                const #name: u8 = 0;
                const #mark: bool = false;
            }
            impl<T> NotInherent for T {}
            // An inherent `impl` takes the trait that is being implemented out of scope.
            impl Marking<true> {
                const IS_MARKED: bool = <<Marking<false> as Chosen>::Type>::#mark;
                // A function has no size, and the constant that stands in for a missing one has.
                pub(super) const IS_HIDDEN: bool =
                    ::core::mem::size_of_val(&<<Marking<{ Marking::<true>::IS_MARKED }> as Chosen>::Type>::#name) == 0;
            }
        }
        impl __probe::Chosen for __probe::Marking<false> { type Type = #own; }
        __probe::Marking::<true>::IS_HIDDEN
    }))
}
