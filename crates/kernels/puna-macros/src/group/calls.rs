//! Calls of helpers, which may have loops of their own.
//!
//! The macro cannot see into a helper. It takes the call out of its statement, and offers the helper the arguments
//! of all lanes. A helper without a grouped form declines, and is called for each lane in turn.
//!
//! `sin` and its kin are taken out in the same way, and decline a group that has a huge angle. So is a [`Fold`], which
//! becomes a loop.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, ExprCall, ExprMethodCall, Stmt, parse_quote};

use super::folds::Fold;
use super::{Grouper, Reason, local};
use crate::body::{as_product, bare, is_update, may_write};
use crate::names;

/// What has been evaluated of a statement, to the left of the expression that is being looked at.
#[derive(Clone, Copy, PartialEq)]
enum Prefix {
    Nothing,
    /// Only what neither fails nor changes anything, and may as well be evaluated after a call.
    Harmless,
    Other,
}

impl Grouper {
    /// The code for the calls that can run before the rest of `statement`, and that rest.
    pub(super) fn hoist_calls(&mut self, statement: &Stmt) -> Result<(TokenStream, Stmt), Reason> {
        let (mut code, mut statement) = (TokenStream::new(), statement.clone());
        let value = match &mut statement {
            Stmt::Local(local) => local.init.as_mut().map(|init| &mut *init.expr),
            Stmt::Expr(Expr::Assign(assign), _) => Some(&mut *assign.right),
            Stmt::Expr(Expr::Binary(update), _)
                if is_update(update.op) && self.is_harmless_place(&update.left) =>
            {
                Some(&mut *update.right)
            }
            Stmt::Expr(Expr::Return(leaving), _) => leaving.expr.as_deref_mut(),
            _ => None,
        };
        if let Some(value) = value {
            self.hoist_from(value, Prefix::Nothing, &mut code)?;
        }
        Ok((code, statement))
    }

    fn is_harmless_place(&self, place: &Expr) -> bool {
        match place {
            Expr::Path(_) => true,
            Expr::Field(field) => self.is_harmless_place(&field.base),
            Expr::Index(read) => {
                self.is_harmless_place(&read.expr) && self.classifier(&[]).is_item(&read.index)
            }
            _ => false,
        }
    }

    /// Returns what has been evaluated once `expr` has.
    fn hoist_from(
        &mut self,
        expr: &mut Expr,
        prefix: Prefix,
        code: &mut TokenStream,
    ) -> Result<Prefix, Reason> {
        Ok(match expr {
            _ if prefix == Prefix::Other => Prefix::Other,
            Expr::Lit(_) => prefix,
            _ if self.is_harmless_place(expr) => Prefix::Harmless,
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. })
            | Expr::Unary(syn::ExprUnary { expr, .. }) => self.hoist_from(expr, prefix, code)?,
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => elems
                .iter_mut()
                .try_fold(prefix, |prefix, part| self.hoist_from(part, prefix, code))?,
            Expr::Binary(binary)
                if !is_update(binary.op) && !matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) =>
            {
                let prefix = if prefix == Prefix::Nothing && self.needs_left_first(binary) {
                    let is_sum = matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_));
                    self.evaluate_now(&mut binary.left, self.fuses && is_sum, code)
                        .map(|()| prefix)?
                } else {
                    self.hoist_from(&mut binary.left, prefix, code)?
                };
                let prefix = self.hoist_from(&mut binary.right, prefix, code)?;
                if matches!(binary.op, BinOp::Div(_) | BinOp::Rem(_)) {
                    Prefix::Other
                } else {
                    prefix
                }
            }
            Expr::MethodCall(call)
                if self.can_hoist_angle(call)
                    && (prefix == Prefix::Nothing || !may_write(&call.receiver)) =>
            {
                *expr = self.hoist_angle(call, code)?;
                prefix
            }
            Expr::MethodCall(call)
                if let Some(fold) = Fold::of(call)
                    && (prefix == Prefix::Nothing || !fold.has(may_write)) =>
            {
                let id = self.fresh_id();
                let total = names::hidden("total", id);
                for statement in fold.statements(&total, id) {
                    code.extend(self.statement(&statement)?);
                }
                *expr = temporary(&total);
                prefix
            }
            Expr::MethodCall(call) if !self.is_harmless_place(&call.receiver) => {
                self.hoist_from(&mut call.receiver, prefix, code).map(|_| Prefix::Other)?
            }
            Expr::Call(call)
                if self.can_hoist(call)
                    && (prefix == Prefix::Nothing || !call.args.iter().any(may_write)) =>
            {
                *expr = self.hoist(call, code)?;
                prefix
            }
            _ => Prefix::Other,
        })
    }

    /// Whether the operator takes its left operand by value, and its right one has a call to take out.
    fn needs_left_first(&self, binary: &syn::ExprBinary) -> bool {
        struct FindHoistable<'a>(&'a Grouper, bool);
        impl Visit<'_> for FindHoistable<'_> {
            fn visit_expr(&mut self, expr: &Expr) {
                match expr {
                    Expr::Call(call) => self.1 |= self.0.can_hoist(call),
                    Expr::MethodCall(call)
                        if self.0.can_hoist_angle(call) || Fold::of(call).is_some() =>
                    {
                        self.1 = true
                    }
                    Expr::MethodCall(call) => self.visit_expr(&call.receiver),
                    Expr::Binary(_)
                    | Expr::Cast(_)
                    | Expr::Group(_)
                    | Expr::Paren(_)
                    | Expr::Unary(_) => {
                        visit::visit_expr(self, expr);
                    }
                    _ => {}
                }
            }
        }
        let mut find = FindHoistable(self, false);
        find.visit_expr(&binary.right);
        find.1
            && matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_))
            && !matches!(*binary.left, Expr::Reference(_))
    }

    /// Puts `operand` in a variable, or its two factors if it is a product that `may_be_fused`.
    fn evaluate_now(
        &mut self,
        operand: &mut Expr,
        may_be_fused: bool,
        code: &mut TokenStream,
    ) -> Result<(), Reason> {
        if let Some(mut product) = as_product(operand).filter(|_| may_be_fused).cloned() {
            self.evaluate_now(&mut product.left, false, code)?;
            self.evaluate_now(&mut product.right, false, code)?;
            *operand = parse_quote!((#product));
        } else if self.hoist_from(operand, Prefix::Nothing, code)? != Prefix::Nothing {
            let name = names::hidden("earlier", self.fresh_id());
            code.extend(self.in_lane(&parse_quote!(let #name = #operand;))?);
            *operand = parse_quote!(#name);
        }
        Ok(())
    }

    fn can_hoist_angle(&self, call: &ExprMethodCall) -> bool {
        is_of_angle(call) && !self.classifier(&[]).is_uniform(&call.receiver)
    }

    /// Returns the call's result.
    fn hoist_angle(
        &mut self,
        call: &ExprMethodCall,
        code: &mut TokenStream,
    ) -> Result<Expr, Reason> {
        let (mut receiver, method) = ((*call.receiver).clone(), &call.method);
        self.hoist_from(&mut receiver, Prefix::Nothing, code)?;
        let [angle, result] =
            ["angle", "returned"].map(|name| names::hidden(name, self.fresh_id()));
        // SAFETY: no group runs unless it is a float.
        code.extend(
            self.in_lane(&parse_quote!(let #angle = unsafe { __puna::duplicate(&(#receiver)) };))?,
        );
        let angles = self.last_declared();
        self.conditions.push(quote!((&#angles).__puna_holds_floats()));
        code.extend(self.end_segment());
        code.extend(self.in_lane(&parse_quote!(let #result = #angle.#method();))?);
        let (results, in_turn) = (self.last_declared(), self.end_segment());
        let together = format_ident!("__puna_{method}");
        self.gains.push(quote!(true));
        code.extend(quote!(if !(&#angles).#together(&mut #results) { #in_turn }));
        Ok(temporary(&result))
    }

    /// Whether it is a call of a free function with arguments that look like plain data, and differ between lanes.
    fn can_hoist(&self, call: &ExprCall) -> bool {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = &*call.func else { return false };
        let is_free_function =
            path.segments.iter().all(|syn::PathSegment { ident: name, arguments }| {
                arguments.is_empty()
                    && !names::is_capitalised(name)
                    && !names::is_primitive(name)
                    && name != "__puna"
            });
        let classifier = self.classifier(&[]);
        let is_data = |argument: &Expr| match argument {
            Expr::Reference(_)
            | Expr::Closure(_)
            | Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }) => false,
            Expr::Field(_) => true,
            _ => !classifier.may_be_port(argument) && !super::rewrite::may_hold_iterator(argument),
        };
        is_free_function
            && classifier.is_uniform(&call.func)
            && call.args.iter().all(is_data)
            && !call.args.iter().all(|argument| classifier.is_uniform(argument))
    }

    /// Returns the call's result.
    fn hoist(&mut self, call: &ExprCall, code: &mut TokenStream) -> Result<Expr, Reason> {
        let (path, mut arguments, mut storage) = (&call.func, Vec::new(), Vec::new());
        for argument in &call.args {
            let (name, mut argument) = (names::hidden("passed", self.fresh_id()), argument.clone());
            self.hoist_from(&mut argument, Prefix::Nothing, code)?;
            let value = passed(&argument);
            code.extend(self.in_lane(&parse_quote!(let #name = #value;))?);
            storage.push(self.last_declared());
            arguments.push(name);
        }
        code.extend(self.end_segment());
        // Only now is it known whether a lane may have jumped out of an argument.
        let is_shared = call.args.iter().map(|argument| self.classifier(&[]).is_uniform(argument));
        let shared = super::helper::shared_bits(!self.is_masked, is_shared);
        let result = names::hidden("returned", self.fresh_id());
        // Its parentheses give the line for a helper with `#[track_caller]`.
        let call = ExprCall { args: parse_quote!(#(#arguments),*), ..call.clone() };
        code.extend(self.in_lane(&parse_quote!(let #result = #call;))?);
        let (results, in_turn, pauses) =
            (self.last_declared(), self.end_segment(), local("pauses"));
        // With the span that the witness uses, rustc merges the errors about a function that does not exist.
        let span = if let Expr::Path(path) = &**path {
            path.path.segments.last().span()
        } else {
            path.span()
        };
        let member = |member: TokenStream| quote_spanned!(span=> ({ use __puna::unmarked as __callee; { use #path as __callee; __callee::Function::#member } }));
        let (gains, run) = (
            member(quote!(__PUNA_GAINS_FROM_GROUPS)),
            member(
                quote!(__puna_run_group(__puna::Shared::<#shared> {}, #pauses, (#(&#storage,)*), &mut #results)),
            ),
        );
        self.gains.push(gains);
        self.is_pristine = false;
        code.extend(quote! {
            // SAFETY: no group runs unless all this storage holds plain data.
            if !unsafe { #run } { #in_turn }
        });
        Ok(temporary(&result))
    }

    /// The storage of the variable that was declared last, which is kept even if nothing reads it.
    fn last_declared(&mut self) -> syn::Ident {
        let variable = self
            .declarations
            .last()
            .and_then(|last| last.variables.last())
            .expect("one was just declared");
        self.kept.insert(variable.id);
        variable.storage()
    }
}

/// The value of `argument`, for a variable of which each lane has its own. No group runs unless it is plain data, but
/// this has to compile for a reference too, which the call would only have borrowed again, or which borrows a temporary.
fn passed(argument: &Expr) -> TokenStream {
    let value = local("value");
    if may_write(argument) {
        // SAFETY: both branches have one type. Only the first ties their lifetimes, and plain data has none.
        quote!(match &(#argument) {
            #value => unsafe {
                if false { __puna::diverge(); __puna::duplicate(#value) } else { ::core::mem::transmute_copy(#value) }
            },
        })
    } else if bare(argument).is_some() {
        // SAFETY: it is plain data.
        quote!(unsafe { __puna::duplicate(&#argument) })
    } else {
        quote!({ #argument })
    }
}

/// The value of `variable`, which a method can change as it could the result of a call.
fn temporary(variable: &syn::Ident) -> Expr {
    parse_quote!(({ #variable }))
}

pub fn is_of_angle(call: &ExprMethodCall) -> bool {
    call.args.is_empty()
        && call.turbofish.is_none()
        && ["sin", "cos", "tan", "sin_cos"].iter().any(|name| call.method == name)
}
