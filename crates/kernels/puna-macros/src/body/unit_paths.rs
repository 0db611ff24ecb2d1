//! Tells a variant from an associated constant that is spelled like one, in the arms of a `match`.
//!
//! Both are read as constants. Away from its pattern the variant of a generic enum has no type, so the witness gets one
//! more arm for each such path, whose guard gives it the type of the place where it stood.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Pat, parse_quote};

use crate::names;

/// Whether it is spelled as `Enum::Variant`.
pub fn is_variant(path: &syn::Path) -> bool {
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    names.next().is_some_and(names::is_camel_case)
        && names.next().is_some_and(names::is_capitalised)
}

/// `None` cannot be read as a constant, since its `Option` may hold a reference.
pub fn may_be_constant(path: &syn::Path) -> bool {
    is_variant(path) && path.segments.last().is_some_and(|last| last.ident != "None")
}

/// The arms for the witnesses of the paths in `pattern` that [`may_be_constant`], which are given in order.
pub fn arms(pattern: &Pat, witnesses: Vec<TokenStream>) -> TokenStream {
    let arm = |(earlier, witness)| {
        let (mut pattern, place) = (pattern.clone(), names::hidden("place", 0));
        Isolate { earlier: Some(earlier), place: parse_quote!(#place) }.visit_pat_mut(&mut pattern);
        quote! {
            #[allow(unreachable_patterns, unused)]
            #pattern if #place.__puna_has_type_of(#witness) => __puna::never(),
        }
    };
    witnesses.into_iter().enumerate().map(arm).collect()
}

/// Binds the place of one path.
struct Isolate {
    /// How many paths come before it, until it has been found.
    earlier: Option<usize>,
    place: Pat,
}

impl VisitMut for Isolate {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        let Some(earlier) = self.earlier else { return };
        match pattern {
            Pat::Path(path) if may_be_constant(&path.path) => {
                self.earlier = earlier.checked_sub(1);
                if earlier == 0 {
                    *pattern = self.place.clone();
                }
            }
            Pat::Or(choices) => {
                let found = choices.cases.iter_mut().find_map(|case| {
                    self.visit_pat_mut(case);
                    self.earlier.is_none().then(|| case.to_token_stream())
                });
                if let Some(case) = found {
                    *pattern = Pat::Verbatim(case);
                }
            }
            _ => visit_mut::visit_pat_mut(self, pattern),
        }
    }
}
