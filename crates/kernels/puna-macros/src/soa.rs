//! `#[derive(Soa)]`: the struct of a row's columns, and the parameters by which kernels take them all.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Field, Fields, GenericParam, Generics, Ident, Token, parse_quote};

use crate::derive::{arguments, bounded};
use crate::function::generic_arguments;
use crate::options::Options;
use crate::{func, names};

/// What the parameters have besides a method for each scalar.
const METHODS: [&str; 4] = ["row", "set", "len", "is_empty"];

pub fn derive(options: &Options, item: &DeriveInput) -> syn::Result<TokenStream> {
    let row = Row::new(options, item)?;
    let mut all = row.columns();
    for access in [RowAccess::In, RowAccess::Out, RowAccess::Table] {
        all.extend(row.parameter(access)?);
    }
    all.extend(row.appender());
    Ok(all)
}

/// The kind of parameter that each column is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RowAccess {
    In,
    Out,
    Table,
}

struct Row<'a> {
    options: &'a Options,
    support: TokenStream,
    item: &'a DeriveInput,
    /// With every type an `Element`, and no defaults.
    generics: Generics,
    /// The row's type.
    this: TokenStream,
    columns: Vec<Field>,
    scalars: Vec<Field>,
}

fn members(fields: &[Field]) -> Vec<&Ident> {
    fields.iter().filter_map(|field| field.ident.as_ref()).collect()
}

impl<'a> Row<'a> {
    fn new(options: &'a Options, item: &'a DeriveInput) -> syn::Result<Self> {
        let (support, name) = (options.support(), &item.ident);
        let columns = match &item.data {
            Data::Struct(data)
                if matches!(data.fields, Fields::Named(_)) && !data.fields.is_empty() =>
            {
                Vec::from_iter(data.fields.iter().cloned())
            }
            _ => {
                return Err(syn::Error::new_spanned(
                    name,
                    "a row is a struct with named fields, one for each column",
                ));
            }
        };
        if let Some(lifetime) = item.generics.lifetimes().next() {
            return Err(syn::Error::new_spanned(lifetime, "a row has no lifetime parameters"));
        }
        let is_list = |attribute: &&syn::Attribute| names::is_attribute(attribute, "scalars");
        if let Some(misplaced) = columns.iter().flat_map(|field| &field.attrs).find(is_list) {
            let message =
                "a scalar is no part of a row: put `#[scalars(name: Type)]` on the struct";
            return Err(syn::Error::new_spanned(misplaced, message));
        }
        let mut scalars = Vec::new();
        for list in item.attrs.iter().filter(is_list) {
            scalars.extend(list.parse_args_with(|input: syn::parse::ParseStream| {
                Punctuated::<Field, Token![,]>::parse_terminated_with(input, Field::parse_named)
            })?);
        }
        for position in 0..scalars.len() {
            let (earlier, scalar) = (&scalars[..position], &scalars[position]);
            if columns.iter().chain(earlier).any(|other| other.ident == scalar.ident) {
                return Err(syn::Error::new_spanned(
                    &scalar.ident,
                    "a column or another scalar has this name",
                ));
            }
            if METHODS.iter().any(|method| scalar.ident.as_ref().is_some_and(|name| name == method))
            {
                let message =
                    "kernels read a scalar by a method of its name, and already have this one";
                return Err(syn::Error::new_spanned(&scalar.ident, message));
            }
        }
        let mut generics = bounded(&item.generics, &quote!(#support::Element));
        for parameter in &mut generics.params {
            match parameter {
                GenericParam::Type(ty) => ty.default = None,
                GenericParam::Const(constant) => constant.default = None,
                GenericParam::Lifetime(_) => {}
            }
        }
        let passed = generic_arguments(&generics);
        let this = quote!(#name<#(#passed),*>);
        Ok(Self { options, support, item, generics, this, columns, scalars })
    }

    /// The name of something that is declared for the row. It has the macro's span, so it may go unused.
    fn name(&self, suffix: &str) -> Ident {
        Ident::new(&format!("{}{suffix}", self.item.ident.unraw()), Span::call_site())
    }

    /// The declarations of `fields` with other types.
    fn declare(fields: &[Field], retyped: impl Fn(&syn::Type) -> TokenStream) -> TokenStream {
        let declare = |Field { attrs, vis, ident, ty, .. }: &Field| {
            let (docs, ty) =
                (attrs.iter().filter(|attr| names::is_attribute(attr, "doc")), retyped(ty));
            quote!(#(#docs)* #[allow(missing_docs)] #vis #ident: #ty,)
        };
        fields.iter().map(declare).collect()
    }

    /// The struct of its columns, and the `impl` that makes it.
    fn columns(&self) -> TokenStream {
        let Self { support, this, .. } = self;
        let (name, visibility, passed) =
            (self.name("Columns"), &self.item.vis, generic_arguments(&self.generics));
        let (parameters, bounds) = (&self.generics.params, &self.generics.where_clause);
        let column_fields =
            Self::declare(&self.columns, |ty| quote!(<__Form as #support::Form>::Column<#ty>));
        let scalar_fields =
            Self::declare(&self.scalars, |ty| quote!(<__Form as #support::Form>::Scalar<#ty>));
        let (columns, scalars) = (members(&self.columns), members(&self.scalars));
        let describe = |Field { ident, ty, .. }: &Field, in_row: TokenStream| {
            let label = ident.as_ref().map(|ident| ident.unraw().to_string());
            quote!(#support::Field::of::<#ty>(#label, #in_row))
        };
        let of_scalars = self.scalars.iter().map(|field| describe(field, quote!(0)));
        let of_columns = (self.columns.iter().zip(&columns))
            .map(|(field, member)| describe(field, quote!(::core::mem::offset_of!(Self, #member))));
        let doc = format!(
            "The columns and scalars of a collection of `{}`, borrowed in some form.",
            self.item.ident
        );
        quote! {
            #[doc = #doc]
            #[allow(dead_code, missing_debug_implementations)]
            #visibility struct #name<__Form: #support::Form, #parameters> #bounds { #column_fields #scalar_fields }

            // SAFETY: each item lists the same scalars and fields, in one order.
            unsafe impl<#parameters> #support::Soa for #this #bounds {
                type Columns<__Form: #support::Form> = #name<__Form, #(#passed),*>;
                const SCALARS: &'static [#support::Field] = &[#(#of_scalars),*];
                const COLUMNS: &'static [#support::Field] = &[#(#of_columns),*];

                #[inline]
                fn columns<__Form: #support::Form>(mut __form: __Form) -> Self::Columns<__Form> {
                    #name { #(#scalars: __form.next_scalar(),)* #(#columns: __form.next_column(),)* }
                }

                fn bytes<'a>(__columns: Self::Columns<#support::Slices<'a>>) -> ::std::vec::Vec<&'a [u8]> {
                    ::std::vec![#(#support::bytes_of(__columns.#scalars),)* #(#support::cast_slice(__columns.#columns),)*]
                }

                #[inline]
                fn row(__columns: &Self::Columns<#support::Slices<'_>>, __position: usize) -> Self {
                    Self { #(#columns: __columns.#columns[__position]),* }
                }

                #[inline]
                fn store(self, __columns: &mut Self::Columns<#support::SlicesMut<'_>>, __position: usize) {
                    #(__columns.#columns[__position] = self.#columns;)*
                }
            }
        }
    }

    /// A struct of arguments with a field for each column, which a whole collection is an argument for.
    fn parameter(&self, access: RowAccess) -> syn::Result<TokenStream> {
        let Self { support, this, .. } = self;
        let kind = Ident::new(&format!("{access:?}"), Span::call_site());
        let (name, host) = (self.name(&kind.to_string()), self.name(&format!("{kind}Args")));
        let (visibility, passed) = (&self.item.vis, generic_arguments(&self.generics));
        let (parameters, bounds) = (&self.generics.params, &self.generics.where_clause);
        let column_fields = Self::declare(&self.columns, |ty| quote!(#support::#kind<'a, #ty>));
        let (scalars, scalar_types) =
            (members(&self.scalars), self.scalars.iter().map(|field| &field.ty));
        let doc = format!(
            "A kernel's parameter with an `{kind}` for each column of `{}`.",
            self.item.ident
        );
        let copies = (access != RowAccess::Out).then(|| quote!(#[derive(Clone, Copy)]));
        let declaration: DeriveInput = parse_quote! {
            #[doc = #doc]
            #[allow(dead_code, missing_debug_implementations)]
            #copies
            #visibility struct #name<'a, #parameters> #bounds {
                #column_fields #(#scalars: #support::Table<'a, #scalar_types>,)*
            }
        };
        let as_parameter = arguments(self.options, &declaration)?;
        let methods = self.methods(access);
        let methods = parse_quote! {
            #[allow(dead_code)]
            impl<#parameters> #name<'_, #(#passed),*> #bounds { #methods }
        };
        let methods = func::expand(self.options, methods)?;

        let (columns, parameter) = (members(&self.columns), quote!(#name<'static, #(#passed),*>));
        let (borrow, borrowed) = match access {
            RowAccess::Out => (quote!(mut), quote!(columns_mut)),
            RowAccess::In | RowAccess::Table => (quote!(), quote!(columns)),
        };
        let bound = quote!(<#parameter as #support::Parameter>::Bound<'launch>);
        Ok(quote! {
            #declaration #as_parameter #methods

            #[diagnostic::do_not_recommend]
            impl<'launch, #parameters> #support::Argument<'launch, #parameter>
                for &'launch #borrow #support::DeviceSoa<#this> #bounds
            {
                #[inline]
                fn bind(self) -> #bound {
                    let __columns = self.#borrowed();
                    let __each = #host { #(#columns: __columns.#columns,)* #(#scalars: __columns.#scalars,)* };
                    #support::Argument::<#parameter>::bind(__each)
                }
            }

            #[diagnostic::do_not_recommend]
            impl<'launch, #parameters> #support::Reusable<'launch, #parameter>
                for &#borrow #support::DeviceSoa<#this> #bounds
            {
                #[inline]
                fn bind_again(&'launch mut self) -> #bound {
                    #support::Argument::<#parameter>::bind(&#borrow **self)
                }
            }
        })
    }

    /// What kernel code can call on such a parameter.
    fn methods(&self, access: RowAccess) -> TokenStream {
        let Self { support, this, .. } = self;
        let (name, columns) = (&self.item.ident, members(&self.columns));
        let (item, first) = (quote!(#support::Item<'_>), columns[0]);
        let (position, doc) = match access {
            RowAccess::Table => {
                (quote!(usize), "The row at this position. One out of bounds fails the launch.")
            }
            RowAccess::In | RowAccess::Out => (item.clone(), "The item's row."),
        };
        let own = match access {
            RowAccess::In => quote!(),
            RowAccess::Out => quote! {
                /// Writes the item's row.
                pub fn set(&mut self, item: #item, row: #this) {
                    #(self.#columns[item] = row.#columns;)*
                }
            },
            RowAccess::Table => quote! {
                /// The number of rows.
                pub fn len(&self) -> usize {
                    self.#first.len()
                }

                /// Whether there are no rows.
                pub fn is_empty(&self) -> bool {
                    self.#first.is_empty()
                }
            },
        };
        let getters = self.scalars.iter().map(|Field { vis, ident, ty, .. }| {
            quote! {
                /// The collection's scalar of this name.
                #vis fn #ident(&self) -> #ty {
                    self.#ident[0usize]
                }
            }
        });
        let blames_caller = (access == RowAccess::Table).then(|| quote!(#[track_caller]));
        quote! {
            #[doc = #doc]
            #blames_caller
            pub fn row(&self, at: #position) -> #this {
                #name { #(#columns: self.#columns[at]),* }
            }
            #own
            #(#getters)*
        }
    }

    /// The name of its `AppendRows`, to go with the other parameters.
    fn appender(&self) -> TokenStream {
        let Self { support, this, .. } = self;
        let (name, visibility) = (self.name("Append"), &self.item.vis);
        let unbounded = self.generics.params.iter().map(|parameter| match parameter {
            GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
            other => quote!(#other),
        });
        let doc = format!(
            "A kernel's parameter that adds rows to a collection of `{}`.",
            self.item.ident
        );
        quote! {
            #[doc = #doc]
            #[allow(dead_code)]
            #visibility type #name<'a, #(#unbounded),*> = #support::AppendRows<'a, #this>;
        }
    }
}
