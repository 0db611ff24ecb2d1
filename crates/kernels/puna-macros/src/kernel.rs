//! `#[kernel]`: the function that binds the arguments, with the kernel's two forms inside it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    FnArg, GenericArgument, Generics, Ident, ItemFn, Pat, PathArguments, ReturnType, Signature,
    Type,
};

use crate::attributes::{for_cpu_form, quiet};
use crate::function::{cpu_body, generic_arguments};
use crate::names;
use crate::options::Options;
use crate::twin::{self, Owner};

pub fn expand(options: &Options, function: &ItemFn) -> syn::Result<TokenStream> {
    let ItemFn { attrs, vis, sig, block, .. } = function;
    let mut options = options.clone();
    // A constant cannot look at a generic function, so there each form reports its own errors.
    options.has_verdict = sig.generics.params.is_empty();
    let options = &options;
    if let ReturnType::Type(_, ty) = &sig.output {
        return Err(syn::Error::new_spanned(
            ty,
            "a kernel returns nothing: write results to an `Out` or a `Sum`",
        ));
    }
    if let Some(lifetime) = sig.generics.lifetimes().next() {
        return Err(syn::Error::new_spanned(
            lifetime,
            "a kernel has no lifetime parameters: write `'_`",
        ));
    }
    let mut inputs = Vec::new();
    for input in &sig.inputs {
        match input {
            FnArg::Typed(input) => inputs.push(input),
            FnArg::Receiver(_) => {
                return Err(syn::Error::new_spanned(input, "a kernel is a free function"));
            }
        }
    }
    let rank = inputs.first().and_then(|first| rank(&first.ty)).ok_or_else(|| {
        let span = inputs.first().map_or(sig.ident.span(), |first| first.ty.span());
        syn::Error::new(
            span,
            "a kernel's first parameter is `Item`, `Item<D>`, `Frame1`, `Frame2` or `Frame3`",
        )
    })?;
    let support = options.support();
    let work = erased(&support, &inputs[0].ty);

    let (mut labels, mut variables, mut declarations) = (Vec::new(), Vec::new(), Vec::new());
    let (mut types, mut bound) = (Vec::new(), Vec::new());
    for (number, input) in inputs.iter().enumerate().skip(1) {
        if matches!(*input.ty, Type::Reference(_) | Type::Ptr(_) | Type::ImplTrait(_)) {
            let message = "a kernel takes memory as `In`, `Out`, `Table` and their kin, and anything else by value";
            return Err(syn::Error::new_spanned(&input.ty, message));
        }
        let name = match &*input.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("argument_{number}"),
        };
        let (is_plain, span) = (is_plain_value(&input.ty, &sig.generics), input.ty.span());
        let ty = if is_plain { input.ty.to_token_stream() } else { erased(&support, &input.ty) };
        if is_plain {
            declarations.push(quote!(#name: #ty));
            bound.push(name.to_token_stream());
        } else {
            let argument = located(quote!(#support::Argument), span);
            declarations.push(quote_spanned!(span=> #name: impl #argument<'launch, #ty>));
            bound.push(match options.has_verdict {
                true => quote!(#argument::bind(#support::unless_refused::<__Verdict, _>(#name))),
                false => quote!(#argument::bind(#name)),
            });
        }
        labels.push(name.unraw().to_string());
        variables.push(names::hidden("argument", number));
        types.push(ty);
    }
    let (parameters, _) = lists(&support, &types);
    let (_, bound) = lists(&support, &bound);
    let (_, unpacked) = lists(&support, &variables);

    let mut cpu_signature = sig.clone();
    cpu_signature.ident = format_ident!("__cpu");
    let (lints, others): (Vec<_>, Vec<_>) =
        attrs.iter().cloned().partition(|attr| attr.path().is_ident("expect"));
    let (cpu_attributes, mut cpu) = (for_cpu_form(&lints), cpu_body(options, sig, block)?);
    if options.has_verdict {
        cpu_signature.output = syn::parse_quote!(-> impl ::core::marker::Sized + use<>);
        let declaration = verdict_on_cpu_form(&support, sig, &types);
        cpu = quote!({ let _: () = #cpu; } #declaration);
    }
    let (work_type, parameters) =
        (options.unless_refused(&work), options.unless_refused(&parameters));
    let describe = twin::describe_body(options, &Owner::default(), &[], sig, block)?;

    let grouped = crate::group::kernel_items(options, sig, block, &rank)?;

    let fallbacks = crate::fallback::methods(options, block);
    let (name, safety, quiet) = (&sig.ident, &sig.safety, quiet());
    let (generics, bounds) = (&sig.generics.params, &sig.generics.where_clause);
    let arguments = generic_arguments(&sig.generics);
    let type_arguments: Vec<_> = sig.generics.type_params().map(|ty| &ty.ident).collect();
    let marker_generics = sig.generics.params.iter().map(|parameter| match parameter {
        syn::GenericParam::Type(ty) => ty.ident.to_token_stream(),
        other => other.to_token_stream(),
    });
    Ok(quote! {
        #(#others)*
        #[inline]
        #[allow(clippy::too_many_arguments, clippy::type_complexity, mismatched_lifetime_syntaxes)]
        #vis #safety fn #name<'launch, #generics>(#(#declarations),*)
            -> #support::Call<'launch, impl #support::Kernel<#rank>, #rank> #bounds
        {
            #fallbacks
            #cpu_attributes #cpu_signature #cpu

            #support::levels!();
            struct __Kernel<#(#marker_generics),*>(::core::marker::PhantomData<(#(#type_arguments,)*)>);
            // SAFETY: `run` and `describe` come from one body, and the cache belongs to this kernel alone.
            #quiet
            unsafe impl<#generics> #support::Kernel<#rank> for __Kernel<#(#arguments),*> #bounds {
                type Work = #work_type;
                type Parameters = #parameters;
                type Levels = __loops::Levels;
                const NAMES: &'static [&'static str] = &[#(#labels),*];

                #[inline(always)]
                unsafe fn run<'k>(
                    work: <#work as #support::Work<#rank>>::Open<'k>,
                    #unpacked: <#parameters as #support::Parameter>::Open<'k>,
                ) {
                    unsafe { __cpu::<#(#arguments),*>(work, #(#variables),*) };
                }

                #grouped

                fn describe() -> #support::Callee #describe

                #[inline]
                fn programs() -> &'static #support::Programs {
                    static PROGRAMS: #support::Programs = #support::Programs::new();
                    &PROGRAMS
                }
            }
            #support::Call::<__Kernel<#(#arguments),*>, #rank>::new(#bound)
        }
    })
}

/// Declares the type that fails if `__cpu` has an error, or if one of `types` is no parameter.
fn verdict_on_cpu_form(
    support: &TokenStream,
    signature: &Signature,
    types: &[TokenStream],
) -> TokenStream {
    let (safety, quiet) = (&signature.safety, quiet());
    let arguments = signature.inputs.iter().map(|_| quote!(#support::never()));
    quote! {
        #quiet
        type __Verdict = [(); {
            #(#support::parameter::<#types>();)*
            #support::size_of_result(&|| #safety { __cpu(#(#arguments),*) })
        }];
    }
}

/// The same path, with its errors shown at `span`.
fn located(path: TokenStream, span: Span) -> TokenStream {
    let relocate = |mut token: proc_macro2::TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    path.into_iter().map(relocate).collect()
}

/// The items as a nested list: first as a type, then as a value or a pattern.
pub fn lists(support: &TokenStream, items: &[impl ToTokens]) -> (TokenStream, TokenStream) {
    items.iter().rev().fold((quote!(#support::Nil), quote!(#support::Nil)), |(ty, value), item| {
        (quote!(#support::Cons<#item, #ty>), quote!(#support::Cons(#item, #value)))
    })
}

fn last_segment(ty: &Type) -> Option<&syn::PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        Type::Group(group) => last_segment(&group.elem),
        _ => None,
    }
}

/// Whether the type is named as one of the frames, or is a reference to one.
pub fn is_frame(ty: &Type) -> bool {
    is_named_as(ty, &["Frame1", "Frame2", "Frame3"])
}

/// Whether the type has one of these names, or is a reference to such a type.
pub fn is_named_as(ty: &Type, names: &[&str]) -> bool {
    match ty {
        Type::Reference(reference) => is_named_as(&reference.elem, names),
        _ => last_segment(ty).is_some_and(|last| names.iter().any(|name| last.ident == name)),
    }
}

fn rank(work: &Type) -> Option<TokenStream> {
    let segment = last_segment(work)?;
    match (segment.ident.to_string().as_str(), &segment.arguments) {
        ("Item", PathArguments::AngleBracketed(list)) => {
            let rank =
                list.args.iter().find(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
            Some(rank.map_or(quote!(1), ToTokens::to_token_stream))
        }
        ("Item" | "Frame1", _) => Some(quote!(1)),
        ("Frame2", _) => Some(quote!(2)),
        ("Frame3", _) => Some(quote!(3)),
        _ => None,
    }
}

/// Whether the type is surely a value. Those are taken as they are, which lets them decide a generic parameter.
pub fn is_plain_value(ty: &Type, generics: &Generics) -> bool {
    let is_generic =
        |name: &Ident| generics.type_params().any(|parameter| parameter.ident == *name);
    match ty {
        Type::Group(group) => is_plain_value(&group.elem, generics),
        Type::Array(array) => is_plain_value(&array.elem, generics),
        Type::Path(path) => {
            let first = &path.path.segments[0].ident;
            path.qself.is_some() || names::is_primitive(first) || is_generic(first)
        }
        _ => true,
    }
}

/// The type with `'static` for each lifetime that it leaves out, as the result of such a function has.
pub fn erased(support: &TokenStream, ty: &Type) -> TokenStream {
    let alias = located(quote!(#support::Static), ty.span());
    quote_spanned!(ty.span()=> #alias<fn(&'static ()) -> #ty>)
}
