//! The operands of arithmetic. Operators on numbers take values, so what may refer to a number is read first.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprBinary};

use super::Walker;
use crate::names;

/// The two arguments of an operator's function.
pub(super) struct Operands {
    written: [TokenStream; 2],
    /// For each, what leads from it to the value whose type decides how both are read.
    probes: [TokenStream; 2],
    may_refer: bool,
    span: Span,
}

impl Walker {
    pub(super) fn may_refer_to_number(&self, expr: &Expr) -> bool {
        let references = &self.variables.references;
        // The grouped form puts operands in variables of its own.
        let is_generated =
            super::bare(expr).is_some_and(|name| name.to_string().starts_with("__earlier"));
        let is_variable = references.has(expr) || is_generated && !references.is_empty();
        // The methods that read it are not `const`.
        !self.is_const && (is_variable || super::survey::is_unwrapped(expr))
    }

    pub(super) fn operands(
        &self,
        binary: &ExprBinary,
        written: [TokenStream; 2],
        span: Span,
    ) -> Operands {
        let is_update = super::expr::is_update(binary.op);
        let may_refer = !is_update && self.may_refer_to_number(&binary.left)
            || self.may_refer_to_number(&binary.right);
        let [left, right] = variables();
        let left = if is_update { quote!(*#left) } else { quote!(#left) };
        Operands { written, probes: [left, quote!(#right)], may_refer, span }
    }
}

impl Operands {
    /// Says that one side is a product to be fused, which holds its value in a field.
    pub fn with_product(mut self, side: usize) -> Self {
        self.probes[side].extend(quote!(.value));
        self
    }

    pub fn arguments(&self) -> TokenStream {
        let Self { written: [left, right], span, .. } = self;
        if !self.may_refer {
            return quote!(#left, #right);
        }
        let ([left, right], readers) = (variables(), names::hidden("readers", 0));
        quote_spanned!(*span=> #readers.0.read(#left), #readers.1.read(#right))
    }

    /// `call`, where the variables of its [`arguments`](Self::arguments) are in scope.
    pub fn around(&self, call: TokenStream) -> TokenStream {
        let Self { written: [first, second], probes: [of_left, of_right], span, .. } = self;
        if !self.may_refer {
            return call;
        }
        let ([left, right], readers) = (variables(), names::hidden("readers", 0));
        quote_spanned!(*span=> (match (#first, #second) {
            (#left, #right) => {
                let #readers = __puna::Operands::of(&#of_left, &#of_right).__puna_readers();
                #call
            }
        }))
    }
}

/// The operand of `-` or `!`.
pub(super) fn read_alone(operand: &TokenStream, span: Span) -> TokenStream {
    let [value, _] = variables();
    quote_spanned!(span=> (match (#operand) {
        #value => __puna::Operands::of(&#value, &0u8).__puna_readers().0.read(#value),
    }))
}

fn variables() -> [syn::Ident; 2] {
    [0, 1].map(|side| names::hidden("operand", side))
}
