//! `#[func]` on `impl` blocks and traits. Each method gets a twin and an alias beside it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, FnArg, Ident, ImplItem, ItemImpl, ItemTrait, Pat, Safety, Signature,
    TraitItem, TraitItemFn, parse_quote,
};

use crate::attributes::{conditions, for_cpu_form, quiet};
use crate::function::{cpu_body, generic_arguments};
use crate::options::Options;
use crate::twin::{self, Owner};
use crate::{hiding, names, operator};

pub fn impl_block(options: &Options, mut block: ItemImpl) -> syn::Result<TokenStream> {
    // The host evaluates `default()` for every device, so it needs no twin.
    let is_default = (block.trait_.as_ref())
        .is_some_and(|(path, _)| path.segments.last().is_some_and(|last| last.ident == "Default"));
    let operator =
        if is_default { Some(TokenStream::new()) } else { operator::bridge(options, &block)? };
    // Lowering takes a `self` that is not borrowed to be a copy.
    if operator.is_none() && matches!(ungrouped(&block.self_ty), syn::Type::Reference(_)) {
        let message = "implement the trait for the type itself, and take `&self` or `&mut self`";
        return Err(syn::Error::new_spanned(&block.self_ty, message));
    }
    let (mut items, mut companions) = (std::mem::take(&mut block.items), TokenStream::new());
    let path = match &block.trait_ {
        Some((path, _)) => quote!(<Self as #path>),
        None => quote!(Self),
    };
    if block.trait_.is_some() && operator.is_none() {
        companions.extend(mark(&path, &items));
    }
    for item in &mut items {
        let ImplItem::Fn(method) = item else { continue };
        let intrinsic = take_intrinsic(&mut method.attrs)?;
        let (attrs, sig, visibility) = (&method.attrs, &method.sig, method.vis.to_token_stream());
        if operator.is_none() {
            let is_generic = block.generics.type_params().next().is_some();
            let owner = Owner { is_generic, is_hidden: hiding::probe(&block, sig) };
            let body =
                twin_body(options, &owner, attrs, sig, Some(&method.block), intrinsic.as_ref())?;
            let twin = twin::signature(options, sig, names::twin(&sig.ident))?;
            let (alias, hidden) =
                (forward(sig, names::alias(&sig.ident), &path, &sig.ident), hidden(attrs));
            companions.extend(quote! {
                #hidden #visibility #twin #body
                #hidden #[inline(always)] #[track_caller] #visibility #alias
            });
        }
        if block.trait_.is_none() {
            let (mark, hidden) = (names::inherent_mark(&sig.ident), hidden(attrs));
            companions.extend(quote!(#hidden #visibility const #mark: bool = true;));
        }
        let body = match intrinsic {
            Some(_) => method.block.to_token_stream(),
            None => cpu_body(options, sig, &method.block)?,
        };
        let attributes = for_cpu_form(attrs);
        *item = ImplItem::Verbatim(quote!(#attributes #visibility #sig #body));
    }
    items.push(ImplItem::Verbatim(companions));
    block.items = items;
    Ok(quote!(#block #operator))
}

/// The constant that a marked trait demands of every `impl`, and that its provided methods evaluate.
///
/// A macro among the items may replace a provided method, out of sight. It surely does unless the trait has a
/// constant or a type that is not written out, which the macro could be there for.
fn mark(path: &TokenStream, items: &[ImplItem]) -> TokenStream {
    let Some(call) = items.iter().find(|item| matches!(item, ImplItem::Macro(_))) else {
        return quote!(
            const MARKED_WITH_PUNA_FUNC: () = ();
        );
    };
    let written =
        items.iter().filter(|item| matches!(item, ImplItem::Const(_) | ImplItem::Type(_))).count();
    let message = "`#[func]` cannot see the methods that this macro defines: write them out, or have the macro make the whole `impl`";
    let check = quote_spanned!(call.span()=> ::core::assert!(#written < #path::CONSTANTS_AND_TYPES_FOR_PUNA_FUNC, #message));
    quote!(const MARKED_WITH_PUNA_FUNC: () = #check;)
}

pub fn trait_declaration(
    options: &Options,
    mut declaration: ItemTrait,
) -> syn::Result<TokenStream> {
    let count = |item: &TraitItem| match item {
        TraitItem::Const(_) | TraitItem::Type(_) => 1,
        TraitItem::Macro(_) => usize::from(u16::MAX),
        _ => 0,
    };
    let constants_and_types: usize = declaration.items.iter().map(count).sum();
    // Without the first, an unmarked `impl` could replace a provided method for the host alone.
    let mut companions = quote! {
        #[doc(hidden)]
        const MARKED_WITH_PUNA_FUNC: ();
        #[doc(hidden)]
        #[allow(dead_code)]
        const CONSTANTS_AND_TYPES_FOR_PUNA_FUNC: usize = #constants_and_types;
    };
    let (name, (_, generics, _)) = (&declaration.ident, declaration.generics.split_for_impl());
    let path = quote!(<Self as #name #generics>);
    for item in &mut declaration.items {
        if let TraitItem::Fn(method) = item {
            let (method, others) = trait_method(options, &path, method)?;
            companions.extend(others);
            *item = TraitItem::Verbatim(method);
        }
    }
    declaration.items.push(TraitItem::Verbatim(companions));
    Ok(declaration.into_token_stream())
}

/// The method itself, and its companions.
fn trait_method(
    options: &Options,
    path: &TokenStream,
    method: &mut TraitItemFn,
) -> syn::Result<(TokenStream, TokenStream)> {
    let intrinsic = take_intrinsic(&mut method.attrs)?;
    let TraitItemFn { attrs, sig, default, .. } = &*method;
    let (support, owner) = (options.support(), Owner { is_generic: true, is_hidden: None });
    let body = twin_body(options, &owner, attrs, sig, default.as_ref(), intrinsic.as_ref())?;
    let mut twin = twin::signature(options, sig, names::twin(&sig.ident))?;
    let result = crate::function::result_type(&sig.output);
    twin.output = parse_quote!(-> (#result, impl #support::Witness + ::core::marker::Send));
    let (hidden, alias) = (hidden(attrs), names::alias(&sig.ident));
    let twin = quote!(#hidden #twin #body);

    if default.is_none() && intrinsic.is_none() {
        let alias = Signature { ident: alias, ..sig.clone() };
        return Ok((quote!(#method), quote!(#twin #hidden #alias;)));
    }
    let (Some(block), None) = (default, intrinsic) else {
        let alias = forward(sig, alias, path, &sig.ident);
        let inline = default.is_some().then(|| quote!(#[inline(always)]));
        return Ok((
            quote!(#inline #method),
            quote!(#twin #hidden #[inline(always)] #[track_caller] #alias),
        ));
    };
    // The alias holds the body, so that kernel code runs what the twin describes whatever replaces the method.
    let (plain, body) =
        (forward(sig, sig.ident.clone(), path, &alias), cpu_body(options, sig, block)?);
    let is_about_body = |attribute: &&Attribute| {
        ["allow", "cfg", "deny", "expect", "track_caller", "warn"]
            .iter()
            .any(|name| names::is_attribute(attribute, name))
    };
    let inner = for_cpu_form(&Vec::from_iter(attrs.iter().filter(is_about_body).cloned()));
    let outer = for_cpu_form(&Vec::from_iter(
        attrs.iter().filter(|attribute| !names::is_attribute(attribute, "expect")).cloned(),
    ));
    let alias = Signature {
        ident: Ident::new(&alias.to_string(), proc_macro2::Span::call_site()),
        ..sig.clone()
    };
    Ok((
        quote!(#outer #[allow(dead_code)] #plain),
        quote! {
            #twin
            #[doc(hidden)] #inner #[allow(non_snake_case, dead_code, clippy::missing_safety_doc)]
            #alias {
                let () = #path::MARKED_WITH_PUNA_FUNC;
                #body
            }
        },
    ))
}

fn twin_body(
    options: &Options,
    owner: &Owner,
    attributes: &[Attribute],
    signature: &Signature,
    block: Option<&Block>,
    intrinsic: Option<&TokenStream>,
) -> syn::Result<TokenStream> {
    let support = options.support();
    match (intrinsic, block) {
        (Some(intrinsic), _) => {
            Ok(quote!({ (#support::never(), #support::builtin(|| #intrinsic)) }))
        }
        (None, Some(block)) => twin::body(options, owner, attributes, signature, block),
        (None, None) => Ok(quote!(;)),
    }
}

/// The attributes of a companion of the method that has these.
fn hidden(attributes: &[Attribute]) -> TokenStream {
    let (conditions, quiet) = (conditions(attributes), quiet());
    quote!(#conditions #[doc(hidden)] #quiet)
}

/// A function with this signature, named `name`, that calls `path::callee`.
fn forward(signature: &Signature, name: Ident, path: &TokenStream, callee: &Ident) -> TokenStream {
    let (mut forwarder, mut arguments) =
        (Signature { ident: name, ..signature.clone() }, Vec::new());
    for (number, input) in forwarder.inputs.iter_mut().enumerate() {
        arguments.push(match input {
            FnArg::Receiver(receiver) => {
                receiver.mutability = None;
                receiver.self_token.to_token_stream()
            }
            FnArg::Typed(parameter) => {
                // The reference shows the user's names.
                let argument = match &*parameter.pat {
                    Pat::Ident(binding) => binding.ident.clone(),
                    _ => names::hidden("argument", number),
                };
                *parameter.pat = parse_quote!(#argument);
                let conditions = conditions(&parameter.attrs);
                quote!(#conditions #argument)
            }
        });
    }
    let generics = generic_arguments(&signature.generics);
    let mut call = quote!(#path::#callee::<#(#generics),*>(#(#arguments),*));
    if matches!(signature.safety, Safety::Unsafe(_)) {
        call = quote!(unsafe { #call });
    }
    quote!(#forwarder { #call })
}

/// `#[intrinsic(..)]` marks one of the language's own methods, whose body is for the CPU alone. It expands to a
/// function that is private to `puna-kernel`.
fn take_intrinsic(attributes: &mut Vec<Attribute>) -> syn::Result<Option<TokenStream>> {
    let position = attributes.iter().position(|attribute| attribute.path().is_ident("intrinsic"));
    position.map(|position| attributes.remove(position).parse_args()).transpose()
}

/// The type without the invisible group that a template puts around it.
pub fn ungrouped(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(group) => ungrouped(&group.elem),
        syn::Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}
