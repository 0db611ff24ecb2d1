//! The lines that a syntax tree refers to.

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream};
use puna_syntax::LineId;
use quote::{quote, quote_spanned};

/// Holds a span for each line, on which `line!` gives the number that the CPU form reports. Inside a template
/// that is the line of the macro's caller, which the span itself does not tell.
#[derive(Default)]
pub struct Lines {
    spans: Vec<Span>,
    known: HashMap<usize, Vec<(String, LineId)>>,
}

impl Lines {
    pub fn id(&mut self, span: Span) -> LineId {
        let (file, same_line) = (span.unwrap().file(), self.known.entry(span.unwrap().line()));
        let same_line = same_line.or_default();
        if let Some((_, id)) = same_line.iter().find(|(known, _)| *known == file) {
            return *id;
        }
        same_line.push((file, self.spans.len()));
        self.spans.push(span);
        self.spans.len() - 1
    }

    /// A constant expression for the array that a [`LineId`] indexes.
    pub fn numbers(&self) -> TokenStream {
        let numbers = self.spans.iter().map(|&span| number(span));
        quote!([#(#numbers),*])
    }
}

pub fn number(span: Span) -> TokenStream {
    quote_spanned!(span=> ::core::line!())
}
