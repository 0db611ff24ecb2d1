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
        let (left, right) = (self.expr(&product.left)?, self.expr(&product.right)?);
        let (nodes, span) =
            (vec![left.syntax, right.syntax], syn::spanned::Spanned::span(&product.op));
        let operands = self.operands(product, [left.rust, right.rust], span);
        let factors = operands.arguments();
        let (mut call, callee) = self.operator("mul", span, &factors);
        if self.form == Form::Cpu {
            call = quote_spanned!(span=> __puna::product(#factors));
        }
        Ok(Code {
            rust: operands.around(call),
            syntax: Node::Product(callee, nodes, self.lines.id(span)),
        })
    }

    /// `None` unless it is a sum or a difference to fuse. Of two products, the second is fused.
    pub(super) fn fused_sum(
        &mut self,
        sum: &ExprBinary,
        name: &str,
        span: Span,
    ) -> syn::Result<Option<Code>> {
        let Some(marker) = self.fusing(name) else { return Ok(None) };
        let (function, side, left, right) = match (as_product(&sum.left), as_product(&sum.right)) {
            (_, Some(last)) => ("product_last", 1, self.expr(&sum.left)?, self.product(last)?),
            (Some(first), _) => ("product_first", 0, self.product(first)?, self.expr(&sum.right)?),
            (None, None) => return Ok(None),
        };
        let mut operands = self.operands(sum, [left.rust, right.rust], span);
        let (function, arguments) = (syn::Ident::new(function, span), operands.arguments());
        let (mut call, callee) = self.operator(name, span, &arguments);
        if self.form == Form::Cpu {
            operands = operands.with_product(side);
            call = quote_spanned!(span=> __puna::#function(#marker, #arguments));
        }
        let rust = operands.around(call);
        let (path, nodes) = (Path { callee, identity: None }, vec![left.syntax, right.syntax]);
        Ok(Some(Code { rust, syntax: Node::Call(path, nodes, self.lines.id(span)) }))
    }
}
