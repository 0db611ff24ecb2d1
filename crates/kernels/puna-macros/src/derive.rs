//! The derives for structs: `Value`, `Element` and `Arguments`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{
    Data, DeriveInput, Fields, GenericParam, Generics, Lifetime, Type, Visibility, parse_quote,
};

use crate::function::generic_arguments;
use crate::kernel::{is_plain_value, lists};
use crate::options::Options;
use crate::{attributes, names};

fn fields(item: &DeriveInput) -> syn::Result<&Fields> {
    match &item.data {
        Data::Struct(data) => Ok(&data.fields),
        _ => Err(syn::Error::new_spanned(
            &item.ident,
            "this derive takes a struct; an enum takes `Value`, and a buffer holds its number: convert with `as` and `from_discriminant`",
        )),
    }
}

/// Whether some `#[repr(..)]` lists `word`.
fn has_repr(item: &DeriveInput, word: &str) -> bool {
    let lists = item.attrs.iter().filter(|attr| names::is_attribute(attr, "repr"));
    lists.flat_map(attributes::words).any(|found| found == word)
}

/// An expression for the `Label` of each field. It says where the field is visible, since elsewhere its name leads
/// on through a `Deref`.
fn labels(support: &TokenStream, fields: &Fields) -> Vec<TokenStream> {
    let label = |(member, field): (syn::Member, &syn::Field)| {
        let scope = match &field.vis {
            Visibility::Public(_) => String::new(),
            Visibility::Inherited => "self".to_owned(),
            Visibility::Restricted(within) => {
                Vec::from_iter(within.path.segments.iter().map(|step| step.ident.to_string()))
                    .join("::")
            }
        };
        let name = names::label(&member);
        quote!(#support::Label::field::<Self>(#name, ::core::module_path!(), #scope))
    };
    fields.members().zip(fields).map(label).collect()
}

/// The type with `'static` in place of each lifetime.
fn erased(ty: &Type) -> Type {
    struct Erase;
    impl VisitMut for Erase {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = parse_quote!('static);
        }
    }
    let mut ty = ty.clone();
    Erase.visit_type_mut(&mut ty);
    ty
}

pub fn bounded(generics: &Generics, bound: &TokenStream) -> Generics {
    let mut generics = generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#bound));
    }
    generics
}

pub fn value(options: &Options, item: &DeriveInput) -> syn::Result<TokenStream> {
    if has_repr(item, "packed") {
        return Err(syn::Error::new_spanned(&item.ident, "devices cannot read a packed struct"));
    }
    if let Data::Enum(data) = &item.data {
        return crate::variants::value(options, item, data);
    }
    let (support, fields, name) = (options.support(), fields(item)?, &item.ident);
    let generics = bounded(&item.generics, &quote!(#support::Value));
    let (generics, arguments, bounds) = generics.split_for_impl();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let (members, labels) = (Vec::from_iter(fields.members()), labels(&support, fields));
    Ok(quote! {
        // SAFETY: the description and the encoding list the same fields, each of which is a `Value`.
        unsafe impl #generics #support::Value for #name #arguments #bounds {
            const ALIGN: usize = #support::largest(&[#(<#types as #support::Value>::ALIGN),*]);
            const BLANK: Self = Self { #(#members: #support::Value::BLANK),* };
            const IS_BLANK_ZEROS: bool = true #(&& <#types as #support::Value>::IS_BLANK_ZEROS)*;

            fn describe() -> #support::Type {
                #support::Type::record([#((#labels, <#types as #support::Value>::describe())),*])
            }

            #[inline]
            fn encode(&self, bytes: &mut #support::Bytes) {
                bytes.align(<Self as #support::Value>::ALIGN);
                #(#support::Value::encode(&self.#members, bytes);)*
                bytes.align(<Self as #support::Value>::ALIGN);
            }

            #[inline]
            fn decode(__words: &mut #support::Words<'_>) -> Self {
                Self { #(#members: #support::Value::decode(__words)),* }
            }
        }
    })
}

pub fn element(options: &Options, item: &DeriveInput) -> syn::Result<TokenStream> {
    let (support, name) = (options.support(), &item.ident);
    fields(item)?;
    if !has_repr(item, "C") && !has_repr(item, "transparent") {
        return Err(syn::Error::new_spanned(name, "an element needs `#[repr(C)]`"));
    }
    let types: Vec<&Type> = fields(item)?.iter().map(|field| &field.ty).collect();
    let no_padding = if item.generics.params.is_empty() {
        let message =
            format!("`{name}` has padding: reorder its fields or add one that fills the gap");
        quote! {
            const _: () = ::core::assert!(
                ::core::mem::size_of::<#name>() == 0 #(+ ::core::mem::size_of::<#types>())*,
                #message,
            );
        }
    } else {
        let text = |ty: &Type| ty.to_token_stream().to_string();
        if has_repr(item, "align") || types.windows(2).any(|pair| text(pair[0]) != text(pair[1])) {
            let message = "a generic element could have padding: give all its fields one type, and no `align`";
            return Err(syn::Error::new_spanned(name, message));
        }
        TokenStream::new()
    };
    let mut generics = bounded(&item.generics, &quote!(#support::Pod));
    let predicates =
        types.iter().map(|ty| -> syn::WherePredicate { parse_quote!(#ty: #support::Pod) });
    generics.make_where_clause().predicates.extend(predicates);
    let (generics, arguments, bounds) = generics.split_for_impl();
    let value = value(options, item)?;
    Ok(quote! {
        #value
        #no_padding
        // SAFETY: every field is `Pod`, the layout is C's, and there is no padding.
        unsafe impl #generics #support::Zeroable for #name #arguments #bounds {}
        // SAFETY: as above.
        unsafe impl #generics #support::Pod for #name #arguments #bounds {}
    })
}

pub fn arguments(options: &Options, item: &DeriveInput) -> syn::Result<TokenStream> {
    let (support, name, visibility) = (options.support(), &item.ident, &item.vis);
    let all @ Fields::Named(fields) = fields(item)? else {
        return Err(syn::Error::new_spanned(name, "a struct of arguments has named fields"));
    };
    if item.generics.lifetimes().count() != 1 {
        let message =
            "a struct of arguments has one lifetime, as in `struct Tracks<'a> { x: In<'a, f32> }`";
        return Err(syn::Error::new_spanned(name, message));
    }
    let mut declared = item.generics.clone();
    declared.params =
        declared.params.into_iter().filter(|p| !matches!(p, GenericParam::Lifetime(_))).collect();
    let (generics, _, bounds) = declared.split_for_impl();
    let passed = generic_arguments(&item.generics);
    let this = quote!(#name<'static, #(#passed),*>);

    let members: Vec<_> = fields.named.iter().filter_map(|field| field.ident.as_ref()).collect();
    let labels = labels(&support, all);
    let types: Vec<_> = fields.named.iter().map(|field| erased(&field.ty)).collect();
    let variables: Vec<_> =
        (0..members.len()).map(|number| names::hidden("field", number)).collect();
    let (list, _) = lists(&support, &types);
    let (_, unpacked) = lists(&support, &variables);

    let host = format_ident!("{name}Args");
    let placeholders: Vec<_> =
        (0..members.len()).map(|number| format_ident!("A{number}")).collect();
    let mut binding = declared.clone();
    binding.params.insert(0, parse_quote!('launch));
    let (mut given, mut bound, mut bound_again) = (Vec::new(), Vec::new(), Vec::new());
    let mut reuse = binding.clone();
    for ((ty, placeholder), member) in types.iter().zip(&placeholders).zip(&members) {
        if is_plain_value(ty, &item.generics) {
            given.push(ty.to_token_stream());
            bound.push(quote!(self.#member));
            bound_again.push(quote!(self.#member));
        } else {
            binding.params.push(parse_quote!(#placeholder: #support::Argument<'launch, #ty>));
            given.push(placeholder.to_token_stream());
            bound.push(quote!(#support::Argument::bind(self.#member)));
            reuse.params.push(parse_quote!(#placeholder: #support::Reusable<'launch, #ty>));
            bound_again.push(quote!(#support::Reusable::<#ty>::bind_again(&mut self.#member)));
        }
    }
    let (_, bound) = lists(&support, &bound);
    let (_, bound_again) = lists(&support, &bound_again);
    let ((binding, _, _), (reuse, _, _)) = (binding.split_for_impl(), reuse.split_for_impl());
    let (lending, lent, lending_bounds) = item.generics.split_for_impl();
    let doc = format!(
        "The arguments for a kernel parameter of type `{name}`. Pass `&mut` this to use it again."
    );
    let docs = members.iter().map(|member| format!("The argument for `{member}`."));
    Ok(quote! {
        #[doc = #doc]
        #[derive(Debug)]
        #visibility struct #host<#(#placeholders),*> { #(#[doc = #docs] pub #members: #placeholders),* }

        #[diagnostic::do_not_recommend]
        impl #binding #support::Argument<'launch, #this> for #host<#(#given),*> #bounds {
            #[inline]
            fn bind(self) -> <#this as #support::Parameter>::Bound<'launch> { #bound }
        }

        #[diagnostic::do_not_recommend]
        impl #reuse #support::Reusable<'launch, #this> for #host<#(#given),*> #bounds {
            #[inline]
            fn bind_again(&'launch mut self) -> <#this as #support::Parameter>::Bound<'launch> { #bound_again }
        }

        #[diagnostic::do_not_recommend]
        impl #reuse #support::Argument<'launch, #this> for &'launch mut #host<#(#given),*> #bounds {
            #[inline]
            fn bind(self) -> <#this as #support::Parameter>::Bound<'launch> {
                #support::Reusable::<#this>::bind_again(self)
            }
        }

        // SAFETY: every item defers to the list of the fields, in one order.
        unsafe impl #generics #support::Parameter for #this #bounds {
            type Bound<'a> = <#list as #support::Parameter>::Bound<'a>;
            type Raw = <#list as #support::Parameter>::Raw;
            type State = <#list as #support::Parameter>::State;
            type Open<'k> = #name<'k, #(#passed),*>;
            const NEEDS: #support::Needs = <#list as #support::Parameter>::NEEDS;

            fn shape() -> #support::Shape {
                <#list as #support::Parameter>::shape().labelled([#(#labels),*])
            }

            #[inline(always)]
            fn bind<'a>(bound: Self::Bound<'a>, binder: &mut #support::Binder<'a, '_>) -> Self::Raw {
                <#list as #support::Parameter>::bind(bound, binder)
            }

            #[inline(always)]
            fn start(raw: &Self::Raw, alone: bool) -> Self::State {
                <#list as #support::Parameter>::start(raw, alone)
            }

            #[inline(always)]
            fn starts(raw: &mut Self::Raw, visit: &mut impl FnMut(&mut *mut u8)) {
                <#list as #support::Parameter>::starts(raw, visit)
            }

            #[inline(always)]
            fn lengths(raw: &mut Self::Raw, visit: &mut #support::LengthVisitor<'_>) {
                <#list as #support::Parameter>::lengths(raw, visit)
            }

            #[inline(always)]
            fn outputs(raw: &Self::Raw, at: &[usize], found: &mut impl FnMut(*mut u8, usize)) {
                <#list as #support::Parameter>::outputs(raw, at, found)
            }

            #[inline(always)]
            unsafe fn open<'k>(
                raw: &'k Self::Raw,
                state: &'k mut Self::State,
                cursor: &mut #support::Cursor<'_>,
            ) -> Self::Open<'k> {
                let #unpacked = unsafe { <#list as #support::Parameter>::open(raw, state, cursor) };
                #name { #(#members: #variables),* }
            }

            #[inline(always)]
            fn fetch_ahead(raw: &Self::Raw, at: &[usize], count: usize) {
                <#list as #support::Parameter>::fetch_ahead(raw, at, count)
            }

            #[inline(always)]
            fn rim(raw: &Self::Raw, axis: usize) -> usize {
                <#list as #support::Parameter>::rim(raw, axis)
            }

            #[inline(always)]
            unsafe fn end_item(state: &mut Self::State, lane: usize, hands: &mut &[*mut #support::Hand]) {
                unsafe { <#list as #support::Parameter>::end_item(state, lane, hands) }
            }

            #[inline(always)]
            unsafe fn end_lanes(raw: &Self::Raw, state: &mut Self::State, count: usize) {
                unsafe { <#list as #support::Parameter>::end_lanes(raw, state, count) }
            }

            #[inline(always)]
            unsafe fn finish(raw: &Self::Raw, state: &mut Self::State, share: #support::Share<'_>) {
                unsafe { <#list as #support::Parameter>::finish(raw, state, share) }
            }
        }

        impl #lending #support::Lend for #name #lent #lending_bounds {}

        // Only the CPU would run a destructor.
        const _: () = {
            trait ArgumentsOfAKernelCannotImplementDrop {}
            #[allow(drop_bounds)]
            impl<T: ::core::ops::Drop> ArgumentsOfAKernelCannotImplementDrop for T {}
            impl #lending ArgumentsOfAKernelCannotImplementDrop for #name #lent #lending_bounds {}
        };
    })
}
