//! The CPU form of one function, and what its signature says.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Block, Generics, Ident, ParenthesizedGenericArguments, PathArguments, ReturnType, Signature,
    Type, TypeParamBound, WherePredicate,
};

use crate::body;
use crate::method::ungrouped;
use crate::options::Options;

pub fn cpu_body(
    options: &Options,
    signature: &Signature,
    block: &Block,
) -> syn::Result<TokenStream> {
    let (support, body) = (options.support(), body::cpu_form(options, signature, block)?);
    let fallbacks = crate::fallback::in_body(options, block);
    Ok(quote!({
        #[allow(unused_imports)]
        use #support::{self as __puna, methods::*};
        #fallbacks
        #body
    }))
}

/// The `(A, B) -> R` of a type that is bounded by `Fn(A, B) -> R` or its kin: an `impl`, a `dyn`, or one of `generics`.
pub fn closure_signature<'a>(
    ty: &'a Type,
    generics: &'a Generics,
) -> Option<&'a ParenthesizedGenericArguments> {
    let bounds: Vec<_> = match ungrouped(ty) {
        Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
        | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => bounds.iter().collect(),
        Type::Path(path) => {
            let name = path.path.get_ident()?;
            let own =
                generics.type_params().filter(|own| own.ident == *name).map(|own| &own.bounds);
            let clauses = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
            let later = clauses.filter_map(|clause| match clause {
                WherePredicate::Type(clause)
                    if matches!(&clause.bounded_ty, Type::Path(own) if own.path.is_ident(name)) =>
                {
                    Some(&clause.bounds)
                }
                _ => None,
            });
            own.chain(later).flatten().collect()
        }
        _ => return None,
    };
    bounds.into_iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        match &bound.path.segments.last()?.arguments {
            PathArguments::Parenthesized(signature) => Some(signature),
            _ => None,
        }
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
