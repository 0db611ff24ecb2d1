//! `#[derive(Value)]` on an enum.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, DeriveInput, Member, Type, parse_quote};

use crate::derive::bounded;
use crate::names;
use crate::options::Options;

/// One variant's share of each method.
struct VariantArms<'a> {
    path: TokenStream,
    name: String,
    members: Vec<Member>,
    types: Vec<&'a Type>,
}

impl VariantArms<'_> {
    fn alignment(&self, support: &TokenStream) -> TokenStream {
        let types = &self.types;
        quote!(#support::largest(&[#(<#types as #support::Value>::ALIGN),*]))
    }

    fn describe(&self, support: &TokenStream, discriminant: &TokenStream) -> TokenStream {
        let (Self { name, types, .. }, labels) = (self, self.members.iter().map(names::label));
        quote! {(
            #support::Label::variant::<Self>(#name, #discriminant),
            #support::Type::record([
                #((#support::Label::field::<Self>(#labels, "", ""), <#types as #support::Value>::describe())),*
            ]),
        )}
    }

    /// A statement that appends the fields, or zeros if `self` is another variant.
    fn encode(&self, support: &TokenStream) -> TokenStream {
        let (Self { path, members, types, .. }, alignment) = (self, self.alignment(support));
        let fields =
            Vec::from_iter((0..members.len()).map(|number| names::hidden("field", number)));
        quote! {
            __bytes.align(#alignment);
            match self {
                #path { #(#members: #fields),* } => { #(#support::Value::encode(#fields, __bytes);)* }
                _ => { #(#support::Value::encode(&<#types as #support::Value>::BLANK, __bytes);)* }
            }
            __bytes.align(#alignment);
        }
    }

    /// The variant with `value` in each field.
    fn filled(&self, value: &TokenStream) -> TokenStream {
        let Self { path, members, .. } = self;
        quote!(#path { #(#members: #value),* })
    }
}

pub fn value(options: &Options, item: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    let variants =
        Vec::from_iter(data.variants.iter().map(|syn::Variant { ident, fields, .. }| {
            VariantArms {
                path: quote!(Self::#ident),
                name: names::spelling(ident),
                members: fields.members().collect(),
                types: fields.iter().map(|field| &field.ty).collect(),
            }
        }));
    let (support, name) = (&options.support(), &item.ident);
    let Some(first) = variants.first() else {
        return Err(syn::Error::new_spanned(name, "an enum needs a variant to be a value"));
    };
    let has_fields = variants.iter().any(|variant| !variant.members.is_empty());
    let descriptions = variants.iter().map(|variant @ VariantArms { path, .. }| {
        variant.describe(support, &if has_fields { quote!(0) } else { quote!((#path {}) as u64) })
    });
    let with_fields = || variants.iter().filter(|variant| !variant.members.is_empty());
    let alignments = with_fields().map(|variant| variant.alignment(support));
    let encodings = with_fields().map(|variant| variant.encode(support));
    let blank = first.filled(&quote!(#support::Value::BLANK));
    let decoded =
        variants.iter().map(|variant| variant.filled(&quote!(#support::Value::decode(__words))));
    let paths = Vec::from_iter(variants.iter().map(|variant| &variant.path));
    let tags = Vec::from_iter(0..variants.len() as u32);

    let generics = bounded(&item.generics, &quote!(#support::Value));
    let (generics, arguments, bounds) = generics.split_for_impl();
    let (visibility, quiet) = (&item.vis, crate::attributes::quiet());
    let conversion = parse_quote! {
        impl #generics #name #arguments #bounds {
            /// The variant of which `as` makes this number, if there is one.
            #quiet
            #visibility fn from_discriminant(number: impl #support::Integer) -> ::core::option::Option<Self> {
                let wanted = (number.cast::<u64>(), number.is_negative());
                for (variant, known) in const { [#((#paths {}, ((#paths {}) as u64, ((#paths {}) as i128) < 0))),*] } {
                    if known == wanted {
                        return ::core::option::Option::Some(variant);
                    }
                }
                ::core::option::Option::None
            }
        }
    };
    let conversion = if has_fields {
        TokenStream::new()
    } else {
        crate::method::impl_block(options, conversion)?
    };
    Ok(quote! {
        // SAFETY: the description and the encoding list the same variants, and each field is a `Value`.
        #quiet
        unsafe impl #generics #support::Value for #name #arguments #bounds {
            const ALIGN: usize = #support::largest(&[<u32 as #support::Value>::ALIGN, #(#alignments),*]);
            const BLANK: Self = #blank;
            const IS_BLANK_ZEROS: bool = false;

            fn describe() -> #support::Type {
                #support::Type::enumeration([#(#descriptions),*])
            }

            #[inline]
            fn encode(&self, __bytes: &mut #support::Bytes) {
                __bytes.align(<Self as #support::Value>::ALIGN);
                #support::Value::encode(&match self { #(#paths { .. } => #tags),* }, __bytes);
                #(#encodings)*
                __bytes.align(<Self as #support::Value>::ALIGN);
            }

            fn decode(__words: &mut #support::Words<'_>) -> Self {
                let __tag = <u32 as #support::Value>::decode(__words) as usize;
                let __all = [#(#decoded),*];
                __all[__tag % __all.len()]
            }
        }

        #conversion
    })
}
