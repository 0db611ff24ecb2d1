//! The option `fuse`: which product of a sum is rounded together with it.
//!
//! The witness is the same as without the option, and the syntax tree only marks the product.

use proc_macro2::{Span, TokenStream};
use puna_syntax::{Node, Path};
use quote::{quote, quote_spanned};
use syn::{BinOp, Expr, ExprBinary};

use super::{Code, Form, Walker};

/// The multiplication that `expr` is, inside any parentheses.
pub fn as_product(expr: &Expr) -> Option<&ExprBinary> {
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            as_product(expr)
        }
        Expr::Binary(binary) if matches!(binary.op, BinOp::Mul(_)) => Some(binary),
        _ => None,
    }
}

impl Walker {
    /// The marker of the operator `name`, if this function fuses it with a product.
    pub(super) fn fusing(&self, name: &str) -> Option<TokenStream> {
        match name {
            "add" | "add_assign" if self.fuses => Some(quote!(__puna::op::Add)),
            "sub" | "sub_assign" if self.fuses => Some(quote!(__puna::op::Sub)),
            _ => None,
        }
    }

    pub(super) fn product(&mut self, product: &ExprBinary) -> syn::Result<Code> {
        let (left, right) = (self.operand(&product.left)?, self.operand(&product.right)?);
        let (factors, nodes) = ([left.rust, right.rust], vec![left.syntax, right.syntax]);
        let (factors, span) = (quote!(#(#factors),*), syn::spanned::Spanned::span(&product.op));
        let (mut rust, callee) = self.operator("mul", span, &factors);
        if self.form == Form::Cpu {
            rust = quote_spanned!(span=> __puna::product(#factors));
        }
        Ok(Code { rust, syntax: Node::Product(callee, nodes, self.lines.id(span)) })
    }

    /// `None` unless it is a sum or a difference to fuse. Of two products, the second is fused.
    pub(super) fn fused_sum(
        &mut self,
        sum: &ExprBinary,
        name: &str,
        span: Span,
    ) -> syn::Result<Option<Code>> {
        let Some(marker) = self.fusing(name) else { return Ok(None) };
        let (function, left, right) = match (as_product(&sum.left), as_product(&sum.right)) {
            (_, Some(last)) => ("product_last", self.operand(&sum.left)?, self.product(last)?),
            (Some(first), _) => ("product_first", self.product(first)?, self.operand(&sum.right)?),
            (None, None) => return Ok(None),
        };
        let (function, operands) = (syn::Ident::new(function, span), [left.rust, right.rust]);
        let (mut rust, callee) = self.operator(name, span, &quote!(#(#operands),*));
        if self.form == Form::Cpu {
            rust = quote_spanned!(span=> __puna::#function(#marker, #(#operands),*));
        }
        let (path, nodes) = (Path { callee, identity: None }, vec![left.syntax, right.syntax]);
        Ok(Some(Code { rust, syntax: Node::Call(path, nodes, self.lines.id(span)) }))
    }
}
