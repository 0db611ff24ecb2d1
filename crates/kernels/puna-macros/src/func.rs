//! `#[func]` on a function.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit::Visit;
use syn::{Item, ItemFn};

use crate::attributes::{conditions, for_cpu_form, quiet};
use crate::function::cpu_body;
use crate::options::Options;
use crate::twin::{self, Owner};
use crate::{method, names};

pub fn expand(options: &Options, item: Item) -> syn::Result<TokenStream> {
    match item {
        Item::Fn(function) => free_function(options, &function),
        Item::Impl(block) => method::impl_block(options, block),
        Item::Trait(declaration) => method::trait_declaration(options, declaration),
        other => Err(syn::Error::new_spanned(
            other,
            "`#[func]` goes on a function, an `impl` block or a trait",
        )),
    }
}

/// The twin hangs on a struct in a module of the function's name, so that one `use` imports both. A module, unlike a
/// type, does not hide a primitive type of its name.
fn free_function(options: &Options, function: &ItemFn) -> syn::Result<TokenStream> {
    let ItemFn { attrs, vis, sig, block, .. } = function;
    if let Some(receiver) = sig.receiver() {
        return Err(syn::Error::new_spanned(
            receiver,
            "put `#[func]` on the `impl` block, not on its methods",
        ));
    }
    refuse_recursion(function)?;
    let (name, support, quiet, conditions) =
        (&sig.ident, options.support(), quiet(), conditions(attrs));
    let (attributes, cpu) = (for_cpu_form(attrs), cpu_body(options, sig, block)?);
    let signature = twin::signature(options, sig, names::twin(&format_ident!("twin")))?;
    let twin = twin::body(options, &Owner::default(), attrs, sig, block)?;
    // A grouped form would not know its caller's line.
    let grouped = match attrs.iter().any(|each| names::is_attribute(each, "track_caller")) {
        true => TokenStream::new(),
        false => crate::group::helper_items(options, sig, block)?,
    };
    Ok(quote! {
        #attributes #vis #sig #cpu
        #conditions #[doc(hidden)] #quiet
        #vis mod #name { pub struct Function; }
        #conditions #quiet
        impl #name::Function { #vis #signature #twin #grouped }
        #conditions #quiet
        #[diagnostic::do_not_recommend]
        impl #support::Marked for #name::Function {}
    })
}

/// rustc refuses recursion too, but in terms of the twin's type.
fn refuse_recursion(function: &ItemFn) -> syn::Result<()> {
    struct FindRecursion<'a>(&'a syn::Ident, syn::Result<()>);
    impl Visit<'_> for FindRecursion<'_> {
        fn visit_expr_call(&mut self, call: &syn::ExprCall) {
            if matches!(&*call.func, syn::Expr::Path(callee) if callee.path.is_ident(self.0)) {
                let message = "kernel code cannot contain recursion: use a loop";
                self.1 = Err(syn::Error::new_spanned(call, message));
            }
            syn::visit::visit_expr_call(self, call);
        }
    }
    let mut find = FindRecursion(&function.sig.ident, Ok(()));
    find.visit_block(&function.block);
    find.1
}
