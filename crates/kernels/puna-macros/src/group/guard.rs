//! Groups that give up at an edge.
//!
//! Until a kernel has had an effect, a group can *decline*, and the launch runs those items in shorter groups or one
//! by one. So the tests and reads that come first need code only for groups that are away from every edge.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Expr, ExprIf, Stmt};

use super::class::{Class, Classifier};
use super::flow::ends_in_statement;
use super::linear::{Assumed, unfailing};
use super::{Grouper, Reason, segment};
use crate::body::bare;

impl Grouper {
    /// An `if` on the item's position, which all the lanes take the same way or else decline.
    pub(super) fn guard(&mut self, branch: &ExprIf) -> Result<Option<TokenStream>, Reason> {
        let mut assumed = Assumed::default();
        if !self.is_pristine
            || !ends_in_statement(&branch.then_branch)
            || self.classifier(&[]).steadiness(&branch.cond, &mut assumed).is_none()
        {
            return Ok(None);
        }
        let (before, depth) = (self.end_segment(), self.declarations.len());
        let integers = self.require_integers(&assumed.integers);
        let is_steady = self.is_steady(depth, &assumed.bends);
        let condition = unfailing(&branch.cond).into_token_stream();
        let condition = self.in_one_lane(depth, 0, quote!(#integers (#condition)));
        let otherwise = match branch.else_branch.as_ref().map(|(_, otherwise)| &**otherwise) {
            Some(Expr::Block(otherwise)) => otherwise.block.stmts.clone(),
            chained => Vec::from_iter(chained.map(|next| Stmt::Expr(next.clone(), None))),
        };
        let (mut is_pristine, mut is_masked, mut arms) = (true, false, Vec::new());
        for statements in [&branch.then_branch.stmts[..], &otherwise] {
            let (statements, returns) = match statements {
                [first @ .., Stmt::Expr(Expr::Return(leaving), _)] if leaving.expr.is_none() => {
                    (first, true)
                }
                _ => (statements, false),
            };
            (self.is_pristine, self.is_masked) = (true, false);
            let code = self.block(statements)?;
            is_pristine &= returns || self.is_pristine;
            is_masked |= !returns && self.is_masked;
            arms.push(if returns { quote!({ #code return true; }) } else { quote!({ #code }) });
        }
        (self.is_pristine, self.is_masked, self.may_decline) = (is_pristine, is_masked, true);
        Ok(Some(quote!(#before if !#is_steady { return false; } if #condition #(#arms)else*)))
    }
}

impl Classifier<'_> {
    /// Whether running `statement` twice would do no harm, and cost little.
    pub fn can_be_repeated(&self, statement: &Stmt) -> bool {
        struct Look<'a>(&'a Classifier<'a>, bool);
        impl Visit<'_> for Look<'_> {
            fn visit_expr(&mut self, expr: &Expr) {
                let Look(classifier, can) = self;
                match expr {
                    Expr::Index(read)
                        if classifier.is_item(&read.index) && classifier.is_uniform(&read.expr) => {
                    }
                    Expr::Index(read) if classifier.is_part_that_is_only_read(&read.expr) => {
                        self.visit_expr(&read.index)
                    }
                    Expr::MethodCall(call)
                        if classifier.is_part(&call.receiver) && classifier.is_uniform(expr) => {}
                    Expr::MethodCall(call)
                        if classifier.is_item(&call.receiver)
                            && ["index", "coordinates", "linear", "extents"]
                                .iter()
                                .any(|name| call.method == name) => {}
                    Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Return(_) => {
                        *can = false
                    }
                    Expr::Path(_) => *can &= !classifier.may_have_effect(expr.to_token_stream()),
                    _ => visit::visit_expr(self, expr),
                }
            }

            fn visit_macro(&mut self, call: &syn::Macro) {
                self.1 &= !self.0.may_have_effect(call.tokens.clone());
            }
        }
        let mut look = Look(self, true);
        look.visit_stmt(statement);
        look.1
    }

    fn is_part_that_is_only_read(&self, expr: &Expr) -> bool {
        let is_fixed = |name| self.grouper.candidates(name).all(|found| !found.is_mutable);
        self.is_part(expr) && bare(expr).is_some_and(is_fixed)
    }

    /// Code has an effect only through the item or a part, and no parameter with a part inside it is uniform.
    fn may_have_effect(&self, tokens: TokenStream) -> bool {
        let names = segment::mentions(tokens);
        (self.grouper.declarations.iter().flat_map(|each| &each.variables))
            .filter(|variable| variable.id == 0 && variable.class != Class::Uniform)
            .any(|parameter| names.contains(&parameter.spelling))
    }
}
