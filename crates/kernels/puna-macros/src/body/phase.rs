//! Lends a phase the variables that it writes.
//!
//! A phase is an `Fn` closure, so it cannot write what it captures. The CPU form passes the written variables as
//! arguments instead, in a form that reaches only the item's own slot. A write that is missed here fails to compile.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::visit::{self, Visit};
use syn::{Expr, ExprClosure, ExprMethodCall, Ident, Pat};

use super::assignment::operands;
use super::name::bare as name;
use super::scope::Binding;
use super::{Code, Walker};

/// The name of a variable's loan. It has the hygiene of `name`, so where a template and its caller have a variable
/// each of this spelling, the one that was not lent is not found. It is worded for that error.
fn loan(name: &Ident) -> Ident {
    format_ident!("{}__names_two_variables_in_this_phase", name, span = name.span())
}

/// What stands for a variable inside the phase to which it is lent.
pub fn on_loan(name: &Ident, variable: &Binding) -> TokenStream {
    let (loan, stars) =
        (loan(name), if variable.is_exclusive_reference { quote!(*) } else { quote!(**) });
    quote_spanned!(name.span()=> (#stars #loan))
}

impl Walker {
    /// Words two mistakes in a phase, which rustc would refuse too, in terms of what the macros generate.
    pub(super) fn check_use_in_phase(&self, expr: &Expr, is_written: bool) -> syn::Result<()> {
        let outer = self.named_variable(expr).filter(|&found| found < self.outside_phase);
        let message = match outer.map(|found| &self.scopes.bindings[found]) {
            Some(variable) if variable.is_frame => {
                "a phase cannot use its frame: put what it needs in a variable first, and start the next phase after it"
            }
            Some(_) if is_written => {
                "all the items of this phase would write one variable: use `frame.per_item`, `frame.reduce` or a `Sum`"
            }
            _ => return Ok(()),
        };
        Err(syn::Error::new_spanned(expr, message))
    }

    /// The CPU form of `call` if it is a phase that needs something lent, or that has a grouped form.
    pub(super) fn lending_phase(
        &mut self,
        frame: &TokenStream,
        call: &ExprMethodCall,
    ) -> syn::Result<Option<TokenStream>> {
        let (true, 1, Some(Expr::Closure(closure))) = (
            call.method == "for_each" || call.method == "once",
            call.args.len(),
            call.args.first(),
        ) else {
            return Ok(None);
        };
        let mut lent: Vec<(usize, &Ident)> = Vec::new();
        for name in
            written_names(closure).into_iter().filter(|&name| Some(name) != root(&call.receiver))
        {
            let Some(found) = self.scopes.variable(name) else { continue };
            let variable = &self.scopes.bindings[found];
            if (variable.is_mutable || variable.is_exclusive_reference)
                && lent.iter().all(|(seen, _)| *seen != found)
            {
                lent.push((found, name));
            }
        }
        let grouped = self.grouped_phase(call, closure, &lent);
        if lent.is_empty() && grouped.is_none() {
            return Ok(None);
        }

        let loans = lent.iter().map(|(_, name)| quote_spanned!(name.span()=> #name.__puna_lend()));
        let aliases = Vec::from_iter(lent.iter().map(|(_, name)| loan(name)));
        lent.iter().for_each(|&(found, _)| self.scopes.bindings[found].is_lent = true);
        let mut closures = Vec::new();
        for (closure, is_generated) in
            [(closure, false)].into_iter().chain(grouped.iter().map(|form| (form, true)))
        {
            let ((_, Code { rust: body, .. }), item) =
                (self.closure_parts(closure)?, closure.inputs.iter());
            let quiet = is_generated.then(crate::attributes::quiet);
            closures.push(quote!(#quiet #[inline(always)] |#(#item,)* #[allow(non_snake_case)] (#(#aliases,)*)| #body));
        }
        lent.iter().for_each(|&(found, _)| self.scopes.bindings[found].is_lent = false);
        let method = format_ident!(
            "{}_{}",
            call.method,
            if grouped.is_some() { "in_groups" } else { "lending" }
        );
        Ok(Some(
            quote_spanned!(call.paren_token.span.join()=> #frame.#method((#(#loans,)*), #(#closures),*)),
        ))
    }

    fn grouped_phase(
        &self,
        call: &ExprMethodCall,
        phase: &ExprClosure,
        lent: &[(usize, &Ident)],
    ) -> Option<ExprClosure> {
        let frame = &self.scopes.bindings[self.named_variable(&call.receiver)?];
        // A closure that was passed in could be mistaken for a helper.
        if call.method != "for_each" || !frame.is_frame || self.has_closure_parameters {
            return None;
        }
        crate::group::phase::form(
            phase,
            &Vec::from_iter(lent.iter().map(|&(_, name)| name.clone())),
            self.fuses,
        )
    }
}

/// The names that the closure assigns to or borrows exclusively, and those on which it calls a method unless it
/// also reads other items' slots through them.
fn written_names(closure: &ExprClosure) -> Vec<&Ident> {
    let item = closure.inputs.first().and_then(|pattern| match pattern {
        Pat::Ident(binding) => Some(&binding.ident),
        Pat::Type(typed) if let Pat::Ident(binding) = &*typed.pat => Some(&binding.ident),
        _ => None,
    });
    let mut uses =
        Uses { item, written: Vec::new(), maybe_written: Vec::new(), read_widely: Vec::new() };
    uses.visit_expr(&closure.body);
    let Uses { mut written, maybe_written, read_widely, .. } = uses;
    written.extend(maybe_written.into_iter().filter(|name| !read_widely.contains(name)));
    written
}

struct Uses<'e> {
    item: Option<&'e Ident>,
    written: Vec<&'e Ident>,
    maybe_written: Vec<&'e Ident>,
    read_widely: Vec<&'e Ident>,
}

impl<'e> Uses<'e> {
    fn write(&mut self, target: &'e Expr) {
        match target {
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().for_each(|part| self.write(part));
            }
            _ => self.written.extend(root(target)),
        }
    }
}

impl<'e> Visit<'e> for Uses<'e> {
    fn visit_expr(&mut self, expr: &'e Expr) {
        match expr {
            Expr::Assign(assign) => self.write(&assign.left),
            Expr::Binary(binary) if super::expr::is_update(binary.op) => self.write(&binary.left),
            Expr::Reference(borrow) if borrow.mutability.is_some() => self.write(&borrow.expr),
            Expr::Reference(borrow) => self.read_widely.extend(name(&borrow.expr)),
            Expr::Index(index)
                if name(&index.index).is_none_or(|index| Some(index) != self.item) =>
            {
                self.read_widely.extend(name(&index.expr));
            }
            Expr::MethodCall(call) => {
                self.maybe_written.extend(root(&call.receiver));
                self.maybe_written.extend(call.args.iter().filter_map(name));
            }
            Expr::Call(call) => self.maybe_written.extend(call.args.iter().filter_map(name)),
            // The arguments of `assert!` are opaque here, and only read.
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}

/// The variable in which a place lies.
fn root(place: &Expr) -> Option<&Ident> {
    name(operands(place).0)
}
