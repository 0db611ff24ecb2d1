//! Turns a page of `docs/` into rustdoc, where links between files would lead nowhere.

use std::path::Path;

use proc_macro2::TokenStream;
use quote::ToTokens;

pub fn page(name: &syn::Ident) -> syn::Result<TokenStream> {
    let package = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let path = Path::new(&package).join(format!("docs/{name}.md"));
    match std::fs::read_to_string(&path) {
        Ok(text) => Ok(relinked(&text).into_token_stream()),
        Err(error) => Err(syn::Error::new_spanned(name, format!("{}: {error}", path.display()))),
    }
}

/// A link to a page leads to its module. A link to another file of the repository becomes its text, and images go.
fn relinked(page: &str) -> String {
    let page = Vec::from_iter(page.lines().filter(|line| !line.starts_with("!["))).join("\n");
    let mut pieces = page.split("](");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (target, rest) = piece.split_once(')').unwrap_or_default();
        if let (true, Some(opening)) = (target.starts_with("../"), text.rfind('[')) {
            text.remove(opening);
            text += rest;
        } else if let (false, Some((name, section))) =
            (target.contains('/'), target.split_once(".md"))
        {
            text += &format!("](crate::manual::{name}{section}){rest}");
        } else {
            text += &format!("]({piece}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_links_to_files_change() {
        let page = "![chart](chart.svg)\n[a](queues.md#futures), [b](../README.md), [c](#parts), `f[0](x)`, [d](https://d.org/d.md)";
        assert_eq!(
            super::relinked(page),
            "[a](crate::manual::queues#futures), b, [c](#parts), `f[0](x)`, [d](https://d.org/d.md)"
        );
    }
}
