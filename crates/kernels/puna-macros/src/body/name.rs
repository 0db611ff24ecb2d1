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

/// The name that `expr` consists of.
pub fn bare(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        Expr::Group(group) => bare(&group.expr),
        _ => None,
    }
}

impl Walker {
    /// A statement after which the slot knows whether `name` is a variable here, or else the item's value.
    pub(super) fn probe(&mut self, name: &Ident) -> (TokenStream, SlotId) {
        let ((seen, id), reader) = (self.late_slot("__puna_meaning"), names::hidden("reader", 0));
        let statement =
            quote_spanned!(name.span()=> __puna::probe(#seen, |#reader| #reader.read(&#name)););
        (if self.form == Form::Witness { statement } else { TokenStream::new() }, id)
    }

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
            None if names::is_of_option(&path.path, "None") => Ok(self.none(path)),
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
        if self.form == Form::Witness && (is_called || self.variables.closures.has_name(name)) {
            let (probe, id) = self.probe(name);
            (rust, item) = (quote!(({ #probe #rust })), Some(id));
        }
        let variable = self.scopes.resolve(Namespace::Variable, name, item.is_some());
        Code { rust, syntax: Node::Variable(variable.expect("it has a candidate"), item) }
    }

    /// The slot that says whether an item of an inner block hides the variable at `found`, if one may.
    fn hiding_item(&mut self, name: &Ident, found: usize) -> Option<SlotId> {
        let spelling = names::spelling(name);
        let inner =
            self.items.iter().enumerate().rev().take_while(|(_, items)| items.depth > found);
        let block = inner
            .filter(|(_, items)| items.may_declare(&spelling))
            .map(|(block, _)| block)
            .next()?;
        if self.form == Form::Cpu || spelling == "self" {
            return None;
        }
        if let Some(&known) = self.items[block].probes.get(&spelling) {
            return Some(known);
        }
        let (probe, id) = self.probe(name);
        self.items[block].prelude.extend(probe);
        self.items[block].probes.insert(spelling, id);
        Some(id)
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
