//! What keeps the errors about a mistake few, and in the user's words.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Ident, Item, parse_quote};

use crate::names;
use crate::options::Options;

/// A trait with the alias and the twin of each method that `block` calls, and whose bound no type meets. Where a
/// method has neither, rustc reports that bound, whose message says what to do. It uses that message only for the
/// receiver's exact type, lifetimes included, which `&mut self` preserves.
pub fn methods(options: &Options, block: &Block) -> TokenStream {
    struct Called(BTreeSet<String>);
    impl Visit<'_> for Called {
        fn visit_expr(&mut self, expr: &Expr) {
            let name = match expr {
                Expr::MethodCall(call) => Some(&call.method),
                Expr::Call(call) if let Expr::Path(path) = &*call.func => {
                    path.path.segments.iter().skip(1).next_back().map(|last| &last.ident)
                }
                _ => None,
            };
            self.0.extend(name.filter(|name| !names::is_capitalised(name)).map(names::spelling));
            visit::visit_expr(self, expr);
        }

        fn visit_macro(&mut self, call: &syn::Macro) {
            crate::body::macro_arguments(call)
                .iter()
                .for_each(|argument| self.visit_expr(argument));
        }
    }
    let mut called = Called(BTreeSet::new());
    called.visit_block(block);
    if called.0.is_empty() {
        return TokenStream::new();
    }
    let names = called.0.iter().map(|name| format_ident!("{name}"));
    let names = names.flat_map(|name: Ident| [names::alias(&name), names::twin(&name)]);
    let support = options.support();
    quote! {
        #[allow(dead_code, non_snake_case, clippy::all)]
        trait __Missing { #(fn #names(&mut self) {})* }
        impl<T: ?::core::marker::Sized + #support::HasThisMethodUnderPunaFunc> __Missing for T {}
    }
}

/// The same, for one form of a function.
pub fn in_body(options: &Options, block: &Block) -> TokenStream {
    if options.shares_fallbacks { TokenStream::new() } else { methods(options, block) }
}

/// What `expand` makes of `item`. After an error, it is that error and the item with empty bodies, so that the
/// item's users cause no more errors.
pub fn expanded(item: Item, expand: impl Fn(Item) -> syn::Result<TokenStream>) -> TokenStream {
    struct Empty;
    impl VisitMut for Empty {
        fn visit_block_mut(&mut self, block: &mut Block) {
            *block = parse_quote!({ loop {} });
        }

        fn visit_pat_mut(&mut self, pattern: &mut syn::Pat) {
            *pattern = parse_quote!(_);
        }

        fn visit_expr_mut(&mut self, _: &mut Expr) {}
    }
    let mut empty = item.clone();
    expand(item).unwrap_or_else(|error| {
        Empty.visit_item_mut(&mut empty);
        let (error, empty) = (error.into_compile_error(), expand(empty).unwrap_or_default());
        quote!(#error #empty)
    })
}
