//! Connects a user's `impl Add` and its kin to the operator traits that kernel code calls.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{GenericArgument, ImplItem, ItemImpl, PathArguments};

use crate::attributes::quiet;
use crate::options::Options;
use crate::twin::{self, Owner};

const BINARY: [&str; 10] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];

/// The extra `impl` for a block that implements an operator, or `None` for any other block.
pub fn bridge(options: &Options, block: &ItemImpl) -> syn::Result<Option<TokenStream>> {
    let Some((path, _)) = &block.trait_ else { return Ok(None) };
    let Some(last) = path.segments.last() else { return Ok(None) };
    let name = last.ident.to_string();
    let right = match &last.arguments {
        PathArguments::AngleBracketed(list) => list.args.first().cloned(),
        _ => None,
    };
    let right: GenericArgument = right.unwrap_or_else(|| syn::parse_quote!(Self));
    let (support, base) = (options.support(), name.strip_suffix("Assign").unwrap_or(&name));
    let marker = format_ident!("{base}");
    let output = quote!(<Self as #path>::Output);

    let op = quote!(#support::op::#marker);
    let (bridged, signature, arguments) = if name == "Neg" || name == "Not" {
        (quote!(Unary<#op>), quote!((self) -> #output), quote!(self))
    } else if name == "PartialEq" {
        let signature = quote!((&self, right: &#right) -> bool);
        (quote!(Equality<#right>), signature, quote!(self, right))
    } else if name == "Index" {
        let signature = quote!((&self, index: #right) -> &#output);
        (quote!(Indexing<#right>), signature, quote!(self, index))
    } else if name == "IndexMut" {
        let output = quote!(<Self as ::core::ops::Index<#right>>::Output);
        let signature = quote!((&mut self, index: #right) -> &mut #output);
        (quote!(IndexingMut<#right>), signature, quote!(self, index))
    } else if !BINARY.contains(&base) {
        return Ok(None);
    } else if base == name {
        let signature = quote!((self, right: #right) -> #output);
        (quote!(Binary<#op, #right>), signature, quote!(self, right))
    } else {
        (quote!(Update<#op, #right>), quote!((&mut self, right: #right)), quote!(self, right))
    };

    // A macro among the items of a `PartialEq` can only be there to define `ne`.
    let hides_method =
        name == "PartialEq" && block.items.iter().any(|item| matches!(item, ImplItem::Macro(_)));
    let mut methods = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    });
    let (Some(method), None, false) = (methods.next(), methods.next(), hides_method) else {
        return Err(syn::Error::new_spanned(
            path,
            "an operator for kernels defines exactly one method",
        ));
    };
    let has_output = base == name && name != "PartialEq" && name != "IndexMut";
    let output = has_output.then(|| quote!(type Output = #output;));
    let owner =
        Owner { is_generic: block.generics.type_params().next().is_some(), is_hidden: None };
    let describe = twin::describe_body(options, &owner, &method.attrs, &method.sig, &method.block)?;
    let (generics, _, bounds) = block.generics.split_for_impl();
    let (this, method, quiet) = (&block.self_ty, &method.sig.ident, quiet());
    let at = quote!(#support::At<#right, #support::OwnIndexing<#this, #right>>);
    let (extra, brackets) = match &*name {
        "Index" => (
            quote! {
                fn describe_mut() -> ::core::option::Option<#support::Callee> {
                    use #support::methods::*;
                    #support::OwnIndexing::<Self, #right>::__puna_new().__puna_describe_mut()
                }
            },
            quote! {
                impl #generics ::core::ops::Index<#at> for #this #bounds {
                    type Output = <Self as #path>::Output;
                    #[inline(always)]
                    #[track_caller]
                    fn index(&self, at: #at) -> &<Self as #path>::Output {
                        <Self as #support::Indexing<#right>>::apply(self, at.__puna_index())
                    }
                }
            },
        ),
        "IndexMut" => (
            TokenStream::new(),
            quote! {
                impl #generics ::core::ops::IndexMut<#at> for #this #bounds {
                    #[inline(always)]
                    #[track_caller]
                    fn index_mut(&mut self, at: #at) -> &mut <Self as ::core::ops::Index<#right>>::Output {
                        <Self as #support::IndexingMut<#right>>::apply(self, at.__puna_index())
                    }
                }
            },
        ),
        _ => (quote!(type Kind = #support::Overloaded;), TokenStream::new()),
    };
    Ok(Some(quote! {
        #brackets
        #quiet
        impl #generics #support::#bridged for #this #bounds {
            #extra
            #output
            #[inline(always)]
            fn apply #signature { <Self as #path>::#method(#arguments) }
            fn describe() -> #support::Callee #describe
        }
    }))
}
