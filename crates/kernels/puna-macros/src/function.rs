//! The CPU form of one function, and what its signature says.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Block, Generics, Ident, ParenthesizedGenericArguments, PathArguments, ReturnType, Signature,
    Type, TypeParamBound,
};

use crate::body;
use crate::options::Options;

pub fn cpu_body(
    options: &Options,
    signature: &Signature,
    block: &Block,
) -> syn::Result<TokenStream> {
    let (support, body) = (options.support(), body::cpu_form(options, signature, block)?);
    Ok(quote!({
        #[allow(unused_imports)]
        use #support::{self as __puna, methods::*};
        #body
    }))
}

/// The `(A, B) -> R` of a parameter whose type is `impl Fn(A, B) -> R`.
pub fn closure_signature(ty: &Type) -> Option<&ParenthesizedGenericArguments> {
    let Type::ImplTrait(bounds) = ty else { return None };
    bounds.bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let last = bound.path.segments.last().filter(|last| last.ident == "Fn")?;
        let PathArguments::Parenthesized(signature) = &last.arguments else { return None };
        Some(signature)
    })
}

pub fn result_type(output: &ReturnType) -> TokenStream {
    match output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

/// The type and const parameters, as a turbofish lists them.
pub fn generic_arguments(generics: &Generics) -> Vec<&Ident> {
    let named = generics.params.iter().filter_map(|parameter| match parameter {
        syn::GenericParam::Type(ty) => Some(&ty.ident),
        syn::GenericParam::Const(constant) => Some(&constant.ident),
        syn::GenericParam::Lifetime(_) => None,
    });
    named.collect()
}

/// Whether the function has a type parameter, named or as `impl Trait`.
pub fn has_type_parameters(signature: &Signature) -> bool {
    struct FindImplTrait(bool);
    impl syn::visit::Visit<'_> for FindImplTrait {
        fn visit_type_impl_trait(&mut self, _: &syn::TypeImplTrait) {
            self.0 = true;
        }
    }
    let mut find = FindImplTrait(signature.generics.type_params().next().is_some());
    syn::visit::Visit::visit_signature(&mut find, signature);
    find.0
}
