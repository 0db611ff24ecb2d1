//! What the spellings in a function suggest about its variables. That only chooses which code is generated.

use std::collections::HashSet;

use syn::visit::{self, Visit};
use syn::{Block, Expr, FnArg, Generics, Ident, Pat, Signature, Type};

use super::name::bare;
use crate::function::closure_signature;
use crate::method::ungrouped;
use crate::names::spelling;

/// The methods that make an iterator of an array, a slice or a table.
const SOURCES: &str =
    "chunks chunks_exact chunks_exact_mut chunks_mut into_iter iter iter_mut windows";
/// Those that make one of another, and leave a range a sequence of numbers.
const NUMBER_ADAPTORS: &str = "enumerate into_iter rev skip step_by take";
const OTHER_ADAPTORS: &str = "chain cloned copied filter filter_map flat_map map take_while zip";

fn is_among(list: &str, name: &Ident) -> bool {
    list.split(' ').any(|word| name == word)
}

/// Whether it is written as a range, or as a range's or a slice's iterator.
pub fn is_iterator(expr: &Expr) -> bool {
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            is_iterator(expr)
        }
        Expr::MethodCall(call) if is_among(SOURCES, &call.method) => true,
        Expr::MethodCall(call) => {
            (is_among(NUMBER_ADAPTORS, &call.method) || is_among(OTHER_ADAPTORS, &call.method))
                && is_iterator(&call.receiver)
        }
        _ => matches!(expr, Expr::Range(_)),
    }
}

/// Whether a `for` over it takes numbers, rather than elements that it might borrow.
pub fn is_over_numbers(sequence: &Expr) -> bool {
    match sequence {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            is_over_numbers(expr)
        }
        Expr::MethodCall(call) => {
            is_among(NUMBER_ADAPTORS, &call.method) && is_over_numbers(&call.receiver)
        }
        _ => matches!(sequence, Expr::Range(_)),
    }
}

/// Whether it is what an `Option` held.
pub fn is_unwrapped(expr: &Expr) -> bool {
    match expr {
        Expr::MethodCall(call) => is_among("expect unwrap unwrap_or", &call.method),
        _ => matches!(expr, Expr::Try(_)),
    }
}

/// The spellings of some variables.
#[derive(Default)]
pub struct Spellings(HashSet<String>);

impl Spellings {
    pub fn has(&self, expr: &Expr) -> bool {
        bare(expr).is_some_and(|name| self.has_name(name))
    }

    pub fn has_name(&self, name: &Ident) -> bool {
        self.0.contains(&spelling(name))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Visit<'_> for Spellings {
    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.0.insert(spelling(&binding.ident));
        visit::visit_pat_ident(self, binding);
    }
}

#[derive(Default)]
pub struct Variables {
    /// Those that may refer to a number.
    pub references: Spellings,
    pub iterators: Spellings,
    pub closures: Spellings,
    /// Whether any variable may hold a closure, however it came there.
    pub holds_closures: bool,
}

impl Variables {
    pub fn of(signature: &Signature, block: &Block) -> Self {
        let mut found = Self::default();
        for input in &signature.inputs {
            if let FnArg::Typed(typed) = input {
                found.parameter(typed, &signature.generics);
            }
        }
        found.visit_block(block);
        found
    }

    fn parameter(&mut self, typed: &syn::PatType, generics: &Generics) {
        let (ty, is_reference) = match ungrouped(&typed.ty) {
            Type::Reference(reference) => (ungrouped(&reference.elem), true),
            other => (other, false),
        };
        if closure_signature(ty, generics).is_some() || matches!(ty, Type::FnPtr(_)) {
            self.closures.visit_pat(&typed.pat);
            self.holds_closures = true;
        } else if is_reference {
            self.references.visit_pat(&typed.pat);
        } else if matches!(ty, Type::ImplTrait(_)) {
            self.iterators.visit_pat(&typed.pat);
        }
    }

    fn closure(&mut self, closure: &syn::ExprClosure) {
        for input in &closure.inputs {
            match input {
                Pat::Type(typed) if matches!(ungrouped(&typed.ty), Type::Path(_)) => {}
                _ => self.references.visit_pat(input),
            }
        }
        self.visit_expr(&closure.body);
    }

    fn arguments<'e>(&mut self, arguments: impl IntoIterator<Item = &'e Expr>) {
        for argument in arguments {
            match argument {
                Expr::Closure(closure) => self.closure(closure),
                _ => self.visit_expr(argument),
            }
        }
    }
}

impl Visit<'_> for Variables {
    fn visit_local(&mut self, local: &syn::Local) {
        if let Some(syn::LocalInit { expr, diverge, .. }) = &local.init {
            let is_reference = matches!(**expr, Expr::Reference(_))
                || is_unwrapped(expr)
                || self.references.has(expr);
            if is_reference || diverge.is_some() {
                self.references.visit_pat(&local.pat);
            }
            if matches!(**expr, Expr::Closure(_)) {
                self.closures.visit_pat(&local.pat);
            } else if is_iterator(expr) {
                self.iterators.visit_pat(&local.pat);
            }
        }
        visit::visit_local(self, local);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Call(call) => return self.arguments(&call.args),
            Expr::MethodCall(call) => {
                self.visit_expr(&call.receiver);
                return self.arguments(&call.args);
            }
            Expr::Closure(closure) => {
                self.holds_closures = true;
                return self.closure(closure);
            }
            Expr::Const(_) => return,
            Expr::ForLoop(each) if !is_over_numbers(&each.expr) => {
                self.references.visit_pat(&each.pat)
            }
            Expr::Let(test) => self.references.visit_pat(&test.pat),
            Expr::Match(choice) => {
                choice.arms.iter().for_each(|arm| self.references.visit_pat(&arm.pat))
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        super::macro_arguments(call).iter().for_each(|argument| self.visit_expr(argument));
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}
