//! The grouped form of a frame's phase.

use quote::quote;
use syn::visit::{self, Visit};
use syn::{Expr, ExprClosure, Ident, Pat, Stmt, parse_quote};

use super::class::{Class, LetOrParameter};
use super::flow::is_constant;
use super::folds::Fold;
use super::{Grouper, local};

/// The closure that runs a group of the phase's items, if the phase gains from one. What a phase captures is the same
/// for all its items, but for the variables in `varying`.
pub fn form(phase: &ExprClosure, varying: &[Ident], fuses: bool) -> Option<ExprClosure> {
    let mut find = FindOpenLoop(false);
    find.visit_expr(&phase.body);
    let (true, Some(item), 1) = (find.0, phase.inputs.first(), phase.inputs.len()) else {
        return None;
    };
    let (group, lane) = (local("group"), local("lane"));
    let mut grouper = Grouper {
        open: quote!(let #item = #group.__puna_item(#lane);),
        fuses,
        ..Grouper::default()
    };
    let outer = varying
        .iter()
        .map(|name| LetOrParameter::of_parameter(&parse_quote!(#name), Class::Varying, true));
    grouper.declarations.extend(outer);
    let item = if let Pat::Type(typed) = item { &typed.pat } else { item };
    if super::class::has_mutable_binding(item) {
        return None;
    }
    grouper.declarations.push(LetOrParameter::of_parameter(item, Class::Item, true));
    let statements = match &*phase.body {
        Expr::Block(body) if body.label.is_none() => body.block.stmts.clone(),
        body => vec![Stmt::Expr(body.clone(), None)],
    };
    let (_, body) =
        grouper.translate(&statements, &quote!(__puna::Pauses::<__WIDTH>::__puna_new())).ok()?;
    syn::parse2(quote!(|#group| { const __WIDTH: usize = __puna::VECTOR_LANES; #body })).ok()
}

/// Looks for a loop whose length is not written as a constant. The compiler unrolls the others, and then vectorises the
/// phase as it is.
struct FindOpenLoop(bool);

impl Visit<'_> for FindOpenLoop {
    fn visit_expr(&mut self, expr: &Expr) {
        self.0 |= match expr {
            Expr::ForLoop(each) => !is_constant(&each.expr),
            Expr::MethodCall(call) => Fold::of(call).is_some_and(|fold| !is_constant(fold.range())),
            Expr::While(_) | Expr::Loop(_) => true,
            _ => false,
        };
        visit::visit_expr(self, expr);
    }
}
