//! Lends a phase the variables that it writes.
//!
//! A phase is an `Fn` closure, so it cannot write what it captures. The CPU form passes the written variables as
//! arguments instead, in a form that cannot race: the item's own element, atomics, or in `once` the whole.
//! A write that is missed here fails to compile.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::visit::{self, Visit};
use syn::{Expr, ExprClosure, ExprMethodCall, Ident, Pat};

use super::assignment::operands;
use super::name::bare as name;
use super::scope::ScopedName;
use super::{Code, Walker};

/// The name of a variable's loan. It has the hygiene of `name`, so where a template and its caller have a variable
/// each of this spelling, the one that was not lent is not found. It is worded for that error.
fn loan(name: &Ident) -> Ident {
    format_ident!("{}__names_two_variables_in_this_phase", name, span = name.span())
}

/// What stands for a variable inside the phase to which it is lent.
pub fn on_loan(name: &Ident, variable: &ScopedName) -> TokenStream {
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
        let is_on_frame = self
            .named_variable(&call.receiver)
            .is_some_and(|found| self.scopes.bindings[found].is_frame);
        let arguments = Vec::from_iter(&call.args);
        let (length, closure) = match (&*call.method.to_string(), &arguments[..]) {
            ("for_each" | "once", [Expr::Closure(closure)]) => (None, closure),
            ("map", [Expr::Closure(closure)]) if is_on_frame => (None, closure),
            ("for_range", [length, Expr::Closure(closure)]) if is_on_frame => {
                (Some(length), closure)
            }
            _ => return Ok(None),
        };
        let (mut lent, mut loans) = (Vec::<(usize, &Ident)>::new(), Vec::new());
        for (name, form) in written_names(closure) {
            // The turbofish of a `map` has no place for the loans.
            let only_reads =
                call.method == "map" && (form != LoanKind::Atomic || call.turbofish.is_some());
            if only_reads || Some(name) == root(&call.receiver) {
                continue;
            }
            let Some(found) = self.scopes.variable(name) else { continue };
            let variable = &self.scopes.bindings[found];
            if (variable.is_mutable || variable.is_exclusive_reference)
                && lent.iter().all(|(seen, _)| *seen != found)
            {
                lent.push((found, name));
                let method =
                    if call.method == "once" { "__puna_lend_whole" } else { form.method() };
                let method = Ident::new(method, name.span());
                loans.push(quote_spanned!(name.span()=> #name.#method()));
            }
        }
        let grouped = self.grouped_phase(call, closure, &lent);
        if lent.is_empty() && grouped.is_none() {
            return Ok(None);
        }

        let length =
            length.map(|length| self.expr(length)).transpose()?.map(|code| code.rust).into_iter();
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
            quote_spanned!(call.paren_token.span.join()=> #frame.#method(#(#length,)* (#(#loans,)*), #(#closures),*)),
        ))
    }

    fn grouped_phase(
        &self,
        call: &ExprMethodCall,
        phase: &ExprClosure,
        lent: &[(usize, &Ident)],
    ) -> Option<ExprClosure> {
        let frame = &self.scopes.bindings[self.named_variable(&call.receiver)?];
        // A closure in a variable could be mistaken for a helper.
        if call.method != "for_each" || !frame.is_frame || self.variables.holds_closures {
            return None;
        }
        crate::group::phase::form(
            phase,
            &Vec::from_iter(lent.iter().map(|&(_, name)| name.clone())),
            self.fuses,
        )
    }
}

/// How a variable is lent. `puna-kernel`'s `lang/loan.rs` says what each type becomes.
#[derive(Clone, Copy, PartialEq)]
enum LoanKind {
    Atomic,
    Own,
    /// For a variable that a call may or may not change.
    Passed,
}

impl LoanKind {
    fn method(self) -> &'static str {
        match self {
            Self::Atomic => "__puna_lend_atomically",
            Self::Own => "__puna_lend_own",
            Self::Passed => "__puna_lend",
        }
    }
}

/// The names that the closure updates atomically, assigns to or borrows exclusively, and those on which it calls a
/// method unless it also reads other items' slots through them. The first mention of a name gives its form.
fn written_names(closure: &ExprClosure) -> Vec<(&Ident, LoanKind)> {
    let item = closure.inputs.first().and_then(|pattern| match pattern {
        Pat::Ident(binding) => Some(&binding.ident),
        Pat::Type(typed) if let Pat::Ident(binding) = &*typed.pat => Some(&binding.ident),
        _ => None,
    });
    let mut uses = PhaseUses { item, ..PhaseUses::default() };
    uses.visit_expr(&closure.body);
    let PhaseUses { atomic, written, mut maybe_written, read_widely, .. } = uses;
    maybe_written.retain(|(name, _)| !read_widely.contains(name));
    maybe_written.sort_by_key(|&(_, form)| form == LoanKind::Passed);
    let atomic = atomic.into_iter().map(|name| (name, LoanKind::Atomic));
    atomic
        .chain(written.into_iter().map(|name| (name, LoanKind::Own)))
        .chain(maybe_written)
        .collect()
}

#[derive(Default)]
struct PhaseUses<'e> {
    item: Option<&'e Ident>,
    atomic: Vec<&'e Ident>,
    written: Vec<&'e Ident>,
    maybe_written: Vec<(&'e Ident, LoanKind)>,
    read_widely: Vec<&'e Ident>,
}

impl<'e> PhaseUses<'e> {
    fn pass(&mut self, arguments: impl IntoIterator<Item = &'e Expr>) {
        self.maybe_written
            .extend(arguments.into_iter().filter_map(name).map(|name| (name, LoanKind::Passed)));
    }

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

impl<'e> Visit<'e> for PhaseUses<'e> {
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
                let is_atomic = match call.args.len() {
                    0 => call.method == "atomic",
                    2 => call.method == "at",
                    _ => false,
                };
                self.atomic.extend(name(&call.receiver).filter(|_| is_atomic));
                let form = if operands(&call.receiver).1.is_empty() {
                    LoanKind::Passed
                } else {
                    LoanKind::Own
                };
                self.maybe_written.extend(root(&call.receiver).map(|name| (name, form)));
                self.pass(&call.args);
            }
            Expr::Call(call) => self.pass(&call.args),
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
