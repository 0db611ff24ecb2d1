//! Reading the user's attributes, and writing those of generated items.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::Attribute;

use crate::names;

/// Silences what lints would say about generated code that carries the user's spans.
pub fn quiet() -> TokenStream {
    quote! {
        #[allow(warnings, arithmetic_overflow, unconditional_panic, static_mut_refs)]
        // `warnings` does not cover a lint that the user denies. `unused` would clash with more that they forbid.
        #[allow(unreachable_code, unused_imports, unused_variables, unused_assignments, unused_mut)]
        #[allow(unused_parens, unused_braces, unused_labels, unused_unsafe)]
        #[allow(clippy::all, clippy::pedantic)]
    }
}

/// The user's attributes, and those that make a function part of its caller's SIMD loop.
pub fn for_cpu_form(attributes: &[Attribute]) -> TokenStream {
    let kept = attributes.iter().filter(|attribute| !names::is_attribute(attribute, "inline"));
    quote! {
        #(#kept)*
        #[inline(always)]
        #[allow(unused_parens, unused_braces, clippy::double_parens, clippy::blocks_in_conditions)]
        #[allow(clippy::match_single_binding, clippy::too_many_arguments)]
        // These would advise what kernel code cannot contain.
        #[allow(clippy::redundant_closure, clippy::manual_range_contains, clippy::single_match)]
        #[allow(clippy::needless_range_loop, clippy::explicit_counter_loop, clippy::manual_swap)]
    }
}

/// The `#[cfg]` attributes, which an item's companions share.
pub fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|attribute| names::is_attribute(attribute, "cfg"));
    quote!(#(#conditions)*)
}

/// The attribute that keeps an item exactly where the `#[cfg]` attributes remove theirs, if there are any.
pub fn opposite_condition(attributes: &[Attribute]) -> Option<TokenStream> {
    let conditions = attributes.iter().filter(|attribute| names::is_attribute(attribute, "cfg"));
    let predicates: Vec<_> = conditions
        .filter_map(|condition| Some(&condition.meta.require_list().ok()?.tokens))
        .collect();
    (!predicates.is_empty()).then(|| quote!(#[cfg(not(all(#(all(#predicates)),*)))]))
}

/// Every word between an attribute's parentheses, at any depth. What a `macro_rules!` template puts there arrives
/// inside an invisible group.
pub fn words(attribute: &Attribute) -> Vec<String> {
    fn of(tokens: TokenStream) -> Vec<String> {
        let words = tokens.into_iter().flat_map(|token| match token {
            TokenTree::Group(group) => of(group.stream()),
            TokenTree::Ident(word) => vec![names::spelling(&word)],
            TokenTree::Punct(_) | TokenTree::Literal(_) => Vec::new(),
        });
        words.collect()
    }
    attribute.meta.require_list().map_or(Vec::new(), |list| of(list.tokens.clone()))
}
