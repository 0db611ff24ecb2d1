//! Branches, loops and jumps.

use proc_macro2::TokenStream;
use puna_syntax::{Arm, Name, Node};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprForLoop, ExprIf, ExprMatch, Lifetime, Pat, RangeLimits};

use super::expr::unparenthesised;
use super::scope::Namespace;
use super::{Code, Form, TargetKind, Walker, body_label, unsupported};

impl Walker {
    pub(super) fn control(&mut self, expr: &Expr) -> syn::Result<Code> {
        let (what, advice) = match expr {
            Expr::Block(syn::ExprBlock { label: None, block, .. }) => return self.block(block),
            Expr::Block(syn::ExprBlock { label, block, .. }) => {
                let (id, Code { rust, syntax }) =
                    self.with_target(TargetKind::Block, label.as_ref(), |walker| {
                        walker.block(block)
                    })?;
                return Ok(Code {
                    rust: quote!(#label #rust),
                    syntax: Node::Labelled(id, syntax.into()),
                });
            }
            Expr::Unsafe(syn::ExprUnsafe { unsafe_token, block, .. }) => {
                let Code { rust, syntax } = self.block(block)?;
                return Ok(Code { rust: quote!(#unsafe_token #rust), syntax });
            }
            Expr::If(branch) => return self.branch(branch),
            Expr::Match(choice) => return self.choice(choice),
            Expr::Loop(syn::ExprLoop { attrs, label, loop_token, body, .. }) => {
                let (id, Code { rust, syntax }) =
                    self.with_target(TargetKind::Loop, label.as_ref(), |walker| {
                        walker.block(body)
                    })?;
                let rust = quote!(#(#attrs)* #label #loop_token #rust);
                return Ok(Code { rust, syntax: Node::Loop(id, syntax.into()) });
            }
            Expr::While(repeated) => return self.while_loop(repeated),
            Expr::ForLoop(each) => return self.for_loop(each),
            Expr::Continue(jump) => {
                let target = self.jump_target(expr, jump.label.as_ref())?;
                return Ok(Code { rust: expr.to_token_stream(), syntax: Node::Continue(target) });
            }
            Expr::Break(syn::ExprBreak { break_token, label, expr: value, .. }) => {
                let target = self.jump_target(expr, label.as_ref())?;
                let Code { rust, syntax } = self.carried(value.as_deref())?;
                let rust = quote!(#break_token #label #rust);
                return Ok(Code { rust, syntax: Node::Break(target, syntax.into()) });
            }
            Expr::Return(leaving) => return self.return_from_body(leaving),
            Expr::Closure(closure) => return self.free_closure(closure),
            Expr::Let(test) => return self.test(test),
            Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. }) => {
                let Code { rust: start, syntax: start_node } = self.expr(start)?;
                let Code { rust: end, syntax: end_node } = self.expr(end)?;
                let is_closed = matches!(limits, RangeLimits::Closed(_));
                let syntax = Node::Range(start_node.into(), end_node.into(), is_closed);
                return Ok(Code { rust: quote!(#start #limits #end), syntax });
            }
            Expr::Range(_) => (
                "a range with one end, except in brackets",
                "give it both, or use `loop` or `enumerate`",
            ),
            Expr::Try(tried) => return self.propagation(tried),
            _ => ("this kind of expression", "compute it on the host"),
        };
        Err(unsupported(expr, what, advice))
    }

    /// `let` in a condition.
    fn test(&mut self, test: &syn::ExprLet) -> syn::Result<Code> {
        let syn::ExprLet { let_token, pat, eq_token, expr, .. } = test;
        let (Code { rust, syntax }, pattern) = (self.expr(expr)?, self.refutable_pattern(pat)?);
        Ok(Code {
            rust: quote!(#let_token #pat #eq_token #rust),
            syntax: Node::Matches(pattern, syntax.into()),
        })
    }

    /// A condition, and the block that has the variables which it makes.
    fn guarded(&mut self, condition: &Expr, block: &syn::Block) -> syn::Result<(Code, Code)> {
        self.scoped(|walker| {
            let (condition, questions) = walker.asking(|walker| walker.expr(condition))?;
            let Code { rust, syntax } = walker.block(block)?;
            let rust = if questions.is_empty() { rust } else { quote!({ #questions #rust }) };
            Ok((condition, Code { rust, syntax }))
        })
    }

    /// Walks a chain of `else if` in a loop, since generated code has chains that would fill the stack.
    fn branch(&mut self, first: &ExprIf) -> syn::Result<Code> {
        let (mut rust, mut arms, mut branch) = (TokenStream::new(), Vec::new(), first);
        let last = loop {
            let (condition, then) = self.guarded(&branch.cond, &branch.then_branch)?;
            rust.extend([branch.if_token.to_token_stream(), condition.rust, then.rust]);
            arms.push((condition.syntax, then.syntax));
            let Some((keyword, otherwise)) = &branch.else_branch else { break Node::UNIT };
            keyword.to_tokens(&mut rust);
            if let Expr::If(next) = &**otherwise {
                branch = next;
            } else {
                let otherwise = self.expr(otherwise)?;
                rust.extend([otherwise.rust]);
                break otherwise.syntax;
            }
        };
        let nest = |otherwise: Node, (condition, then): (Node, Node)| {
            Node::If(condition.into(), then.into(), otherwise.into())
        };
        Ok(Code { rust, syntax: arms.into_iter().rev().fold(last, nest) })
    }

    fn while_loop(&mut self, repeated: &syn::ExprWhile) -> syn::Result<Code> {
        let syn::ExprWhile { attrs, label, while_token, cond, body, .. } = repeated;
        let (id, (Code { rust: condition, syntax: condition_node }, Code { rust, syntax })) = self
            .with_target(TargetKind::Loop, label.as_ref(), |walker| walker.guarded(cond, body))?;
        let leave = Node::Break(Name::Only(id), Node::UNIT.into());
        let pass = Node::If(condition_node.into(), syntax.into(), leave.into());
        Ok(Code {
            rust: quote!(#(#attrs)* #label #while_token #condition #rust),
            syntax: Node::Loop(id, pass.into()),
        })
    }

    fn return_from_body(&mut self, leaving: &syn::ExprReturn) -> syn::Result<Code> {
        let body = self.targets.iter().rfind(|target| target.kind == TargetKind::Body);
        let (id, keyword) = (body.map_or(0, |target| target.id), leaving.return_token);
        let (Code { rust, syntax }, label) =
            (self.carried(leaving.expr.as_deref())?, body_label(id));
        let rust = match self.form {
            Form::Cpu => quote!(#keyword #rust),
            Form::Witness => quote_spanned!(keyword.span=> break #label #rust),
        };
        Ok(Code { rust, syntax: Node::Break(Name::Only(id), syntax.into()) })
    }

    /// The value of a `break` or a `return`.
    fn carried(&mut self, value: Option<&Expr>) -> syn::Result<Code> {
        value.map_or(Ok(Code { rust: TokenStream::new(), syntax: Node::UNIT }), |value| {
            self.expr(value)
        })
    }

    fn jump_target(&mut self, jump: &Expr, label: Option<&Lifetime>) -> syn::Result<Name> {
        let body = self.targets.iter().rposition(|target| target.kind == TargetKind::Body);
        let reachable = &self.targets[body.unwrap_or(0)..];
        let found = match label {
            Some(Lifetime { ident: name, .. }) => {
                let innermost = self.scopes.candidates(Namespace::Label, name).last();
                let is_reachable = innermost.is_some_and(|&found| found >= reachable[0].depth);
                self.scopes.resolve(Namespace::Label, name, false).filter(|_| is_reachable)
            }
            None => (reachable.iter().rfind(|target| target.kind == TargetKind::Loop))
                .map(|target| Name::Only(target.id)),
        };
        let message = "there is no such loop here; `return` ends an item or its phase";
        found.ok_or_else(|| syn::Error::new_spanned(jump, message))
    }

    fn choice(&mut self, choice: &ExprMatch) -> syn::Result<Code> {
        let Code { rust: subject, syntax: subject_node } = self.expr(&choice.expr)?;
        let (mut arms, mut typing_arms, mut nodes) = (Vec::new(), TokenStream::new(), Vec::new());
        for arm in &choice.arms {
            let Code { rust, syntax } = self.scoped(|walker| walker.arm(arm, &mut typing_arms))?;
            arms.push(rust);
            nodes.push(syntax);
        }
        // rustc's advice on a missing case follows the last arm, and must be the same in both forms to be shown once.
        arms.insert(arms.len().saturating_sub(1).max(1).min(arms.len()), typing_arms);
        let keyword = choice.match_token;
        let rust = quote_spanned!(choice.brace_token.span.join()=> #keyword #subject { #(#arms)* });
        Ok(Code { rust, syntax: Node::Match(subject_node.into(), nodes) })
    }

    fn arm(&mut self, arm: &syn::Arm, typing_arms: &mut TokenStream) -> syn::Result<Code<Arm>> {
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
            pattern => (pattern, None),
        };
        let ((pattern_node, guard), questions) = self.asking(|walker| {
            walker.unit_paths = (walker.form == Form::Witness).then(Vec::new);
            let node = walker.refutable_pattern(pattern);
            typing_arms.extend(super::unit_paths::arms(
                pattern,
                walker.unit_paths.take().unwrap_or_default(),
            ));
            Ok((node?, guard.map(|guard| walker.expr(guard)).transpose()?))
        })?;
        let (guard, guard_node) =
            guard.map(|Code { rust, syntax }| (quote!(if #rust), syntax)).unzip();
        let Code { rust, syntax } = self.expr(&arm.body)?;
        let body = if questions.is_empty() { rust } else { quote!({ #questions #rust }) };
        Ok(Code {
            rust: quote!(#pattern #guard => #body,),
            syntax: Arm { pattern: pattern_node, guard: guard_node, body: syntax },
        })
    }

    fn for_loop(&mut self, each: &ExprForLoop) -> syn::Result<Code> {
        let ExprForLoop { attrs, label, for_token, pat, in_token, expr, body, .. } = each;
        let Code { rust: mut source, syntax: source_node } = self.expr(expr)?;
        if let Expr::Range(syn::ExprRange { limits: RangeLimits::Closed(dots), .. }) =
            unparenthesised(expr)
            && self.form == Form::Cpu
        {
            source = quote_spanned!(dots.spans[0]=> __puna::closed_range(#source));
        }
        self.scoped(|walker| {
            let pattern = walker.pattern(pat)?;
            let (id, Code { rust, syntax }) =
                walker
                    .with_target(TargetKind::Loop, label.as_ref(), |walker| walker.block(body))?;
            Ok(Code {
                rust: quote!(#(#attrs)* #label #for_token #pat #in_token #source #rust),
                syntax: Node::For(id, pattern, source_node.into(), syntax.into()),
            })
        })
    }
}
