//! The options of the macros: `crate = path` for all, and `fuse` for functions.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Path, Token};

syn::custom_keyword!(fuse);

#[derive(Clone, Default)]
pub struct Options {
    root: Option<Path>,
    pub fuses: bool,
    /// Whether the [fallbacks](crate::fallback) stand around all the forms of the function, as in a kernel.
    pub shares_fallbacks: bool,
    /// Whether a `__Verdict` stands around them too: a type that fails if the CPU form has an error.
    pub has_verdict: bool,
}

impl Options {
    /// Reads `#[puna(crate = path)]` beside a derive.
    pub fn from_attributes(attributes: &[Attribute]) -> syn::Result<Self> {
        let found = attributes.iter().find(|attribute| attribute.path().is_ident("puna"));
        let options: Self = found.map_or_else(|| Ok(Self::default()), Attribute::parse_args)?;
        if options.fuses {
            return Err(syn::Error::new_spanned(found, "`fuse` goes in `#[kernel]` or `#[func]`"));
        }
        Ok(options)
    }

    /// `ty`, in a form that keeps rustc from repeating an error of the CPU form.
    pub fn unless_refused(&self, ty: &impl ToTokens) -> TokenStream {
        let support = self.support();
        if self.has_verdict { quote!(#support::UnlessRefused<__Verdict, #ty>) } else { quote!(#ty) }
    }

    /// The path of the module that generated code relies on.
    pub fn support(&self) -> TokenStream {
        match &self.root {
            Some(root) => quote!(#root::__kernel),
            None => quote!(::puna::__kernel),
        }
    }
}

impl Parse for Options {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            if input.parse::<Option<fuse>>()?.is_some() {
                options.fuses = true;
            } else if input.parse::<Option<Token![crate]>>()?.is_some() {
                input.parse::<Token![=]>()?;
                options.root = Some(Path::parse_mod_style(input)?);
            } else {
                return Err(input.error("the options are `fuse` and `crate = path`"));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}
