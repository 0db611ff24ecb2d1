//! Names as values: variables and constants.

use proc_macro2::TokenStream;
use puna_syntax::{Node, SlotId};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprPath, Ident};

use super::scope::Namespace;
use super::{Code, Form, Walker};
use crate::names;

/// The witness binds the parameters again inside a closure, which it cannot do with `self`.
pub fn in_witness(name: &Ident) -> Ident {
    if name == "self" { Ident::new("__self", name.span()) } else { name.clone() }
}

/// A statement after which `slot` knows whether `name` is a variable here, or else the item's value.
pub fn probe(slot: &Ident, name: &Ident) -> TokenStream {
    quote_spanned!(name.span()=> __puna::probe(#slot, || (&__puna::Probe(&#name)).__puna_meaning());)
}

/// The name that `expr` consists of.
pub fn bare(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        Expr::Group(group) => bare(&group.expr),
        _ => None,
    }
}

impl Walker {
    /// The innermost variable that is spelled as `expr`.
    pub(super) fn named_variable(&self, expr: &Expr) -> Option<usize> {
        self.scopes.variable(bare(expr)?)
    }

    pub(super) fn path(&mut self, whole: &Expr, path: &ExprPath) -> syn::Result<Code> {
        match bare(whole).zip(self.named_variable(whole)) {
            Some((name, found)) => {
                self.check_use_in_phase(whole, false)?;
                Ok(self.variable(name, found, false))
            }
            None => Ok(self.constant_expr(path)),
        }
    }

    /// A use of a name whose innermost candidate is the binding at `found`.
    pub(super) fn variable(&mut self, name: &Ident, found: usize, is_called: bool) -> Code {
        let binding = self.scopes.bindings[found].clone();
        let mut rust = match self.form {
            Form::Cpu if binding.is_lent => super::phase::on_loan(name, &binding),
            Form::Cpu => name.to_token_stream(),
            Form::Witness => in_witness(name).into_token_stream(),
        };
        let mut item = self.hiding_item(name, found).or(binding.probe);
        // A function from outside a template is not hidden by the template's closure of the same name.
        if self.form == Form::Witness && (is_called || binding.is_closure) {
            let (slot, id) = self.slot();
            let probe = probe(&slot, name);
            (rust, item) = (quote!(({ #probe #rust })), Some(id));
        }
        let variable = self.scopes.resolve(Namespace::Variable, name, item.is_some());
        Code { rust, syntax: Node::Variable(variable.expect("it has a candidate"), item) }
    }

    /// The slot that says whether an item of an inner block hides the variable at `found`, if one may.
    fn hiding_item(&mut self, name: &Ident, found: usize) -> Option<SlotId> {
        let spelling = names::spelling(name);
        let mut inner = self.items.iter_mut().rev().take_while(|items| items.depth > found);
        let items = inner.find(|items| items.may_declare(&spelling))?;
        if self.form == Form::Cpu || spelling == "self" {
            return None;
        }
        Some(*items.probes.entry(spelling).or_insert_with(|| {
            let (slot, id) = self.slots.leaf();
            items.prelude.rust.extend(probe(&slot.name, name));
            items.prelude.open.push(slot);
            id
        }))
    }

    pub(super) fn constant_expr(&mut self, expr: &impl ToTokens) -> Code {
        let (rust, slot) = self.constant(expr);
        Code { rust, syntax: Node::Constant(slot) }
    }

    /// A literal takes its type from a cast around it, so the two must stay together.
    pub(super) fn is_constant(&self, expr: &Expr) -> bool {
        is_literal(expr)
            || match expr {
                Expr::Paren(inner) => self.is_constant(&inner.expr),
                Expr::Group(inner) => self.is_constant(&inner.expr),
                Expr::Path(_) => self.named_variable(expr).is_none(),
                _ => false,
            }
    }
}

/// Whether it is a literal under only what passes a cast's type down to it.
fn is_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Paren(inner) => is_literal(&inner.expr),
        Expr::Group(inner) => is_literal(&inner.expr),
        Expr::Unary(unary) => is_literal(&unary.expr),
        Expr::Block(inner) => {
            matches!(&*inner.block.stmts, [syn::Stmt::Expr(only, None)] if is_literal(only))
        }
        _ => false,
    }
}
