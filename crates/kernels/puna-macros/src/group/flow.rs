//! The loops and branches that go outside the lane loops.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprForLoop, ExprIf, Item, Label, RangeLimits, Stmt, parse_quote};

use super::class::{Class, LetOrParameter, Variable, bindings, has_mutable_binding};
use super::folds::Fold;
use super::{Grouper, Reason, local};
use crate::body::is_over_numbers;
use crate::names::{self, spelling};

/// Where a lane waits once it has returned. Zero is for lanes that run.
pub const RETURNED: u32 = u32::MAX;

/// The places at which the lanes that leave a pass of a loop go on.
#[derive(Clone)]
pub struct Jumps {
    pub label: Option<String>,
    pub next_pass: u32,
    pub after: u32,
}

impl Grouper {
    pub(super) fn block(&mut self, statements: &[Stmt]) -> Result<TokenStream, Reason> {
        let (mut code, depth) = (self.end_segment(), self.declarations.len());
        let mut inner = TokenStream::new();
        for statement in statements {
            inner.extend(self.statement(statement)?);
        }
        inner.extend(self.end_segment());
        self.declarations.truncate(depth);
        code.extend(quote!({ #inner }));
        Ok(code)
    }

    pub(super) fn statement(&mut self, statement: &Stmt) -> Result<TokenStream, Reason> {
        match statement {
            Stmt::Item(Item::Const(constant)) if !self.is_declared_again_with(&constant.ident) => {
                // It is in scope in the whole block, so the segment need not end.
                return Ok(constant.to_token_stream());
            }
            Stmt::Item(_) => return Err("a constant hides a name from outside its block"),
            Stmt::Expr(Expr::If(branch), _) if let Some(code) = self.guard(branch)? => {
                return Ok(code);
            }
            Stmt::Expr(expr, _) if has_loop(expr) => {
                let mut attempt = Self { is_pristine: false, ..self.clone() };
                match attempt.control(expr) {
                    Ok(code) if attempt.gains.len() > self.gains.len() => {
                        *self = attempt;
                        return Ok(code);
                    }
                    Ok(_) => self.left_loop = attempt.left_loop,
                    Err(reason) => self.left_loop = Some(reason),
                }
            }
            _ => {}
        }
        let (mut code, statement) = self.hoist_calls(statement)?;
        code.extend(self.in_lane(&statement)?);
        Ok(code)
    }

    /// Whether `name` is part of the declarations that each lane loop repeats. They would move into the scope of an
    /// item of this name.
    fn is_declared_again_with(&self, name: &syn::Ident) -> bool {
        let (open, result) = (&self.open, &self.result);
        let repeated = self.declarations.iter().flat_map(|each| &each.repeated);
        let repeated = repeated.map(|(pattern, value)| quote!(#pattern #value));
        self.candidates(name).next().is_some()
            || super::segment::mentions(quote!(#open #result #(#repeated)*))
                .contains(&spelling(name))
    }

    fn control(&mut self, expr: &Expr) -> Result<TokenStream, Reason> {
        match expr {
            Expr::Group(group) => self.control(&group.expr),
            Expr::Block(block) if block.label.is_none() && ends_in_statement(&block.block) => {
                self.block(&block.block.stmts)
            }
            Expr::If(ExprIf { cond, .. }) | Expr::While(syn::ExprWhile { cond, .. })
                if contains(cond, |inner| matches!(inner, Expr::Let(_))) =>
            {
                Err("its loop is a `while let`, or inside an `if let`")
            }
            Expr::If(branch) if ends_in_statement(&branch.then_branch) => self.branch(branch),
            Expr::ForLoop(each)
                if self.classifier(&[]).is_uniform(&each.expr) && is_over_numbers(&each.expr) =>
            {
                self.uniform_loop(each)
            }
            Expr::ForLoop(each) => self.uneven_for_loop(each),
            Expr::While(syn::ExprWhile { label, cond, body, .. }) => {
                // The condition moves into the body, where these would mean something else.
                if has_jump(cond)
                    || body.stmts.iter().any(|statement| matches!(statement, Stmt::Item(_)))
                {
                    return Err("its `while` jumps in its condition, or declares a constant");
                }
                let statements: Block = parse_quote!({ if #cond {} else { break; } });
                self.uneven_loop(label.as_ref(), &[statements.stmts, body.stmts.clone()].concat())
            }
            Expr::Loop(endless) if is_statement_loop(expr) => {
                self.uneven_loop(endless.label.as_ref(), &endless.body.stmts)
            }
            _ => Err("its loop is part of an expression, or inside a `match`"),
        }
    }

    /// A loop whose passes are the same for every lane.
    fn uniform_loop(&mut self, each: &ExprForLoop) -> Result<TokenStream, Reason> {
        if has_mutable_binding(&each.pat) {
            return Err("its loop changes its counter");
        }
        let (before, was_masked, pauses) = (self.end_segment(), self.is_masked, local("pauses"));
        let (mut range, mut operands) = ((*each.expr).clone(), Vec::new());
        take_operands(&mut range, &mut operands);
        let names =
            Vec::from_iter((0..operands.len()).map(|number| names::hidden("bound", number)));
        let operands = self.in_one_lane(self.declarations.len(), 0, quote!((#(#operands,)*)));
        let variables = bindings(&each.pat).into_iter().map(|binding| Variable {
            is_counter: true,
            ..Variable::new(binding, self.fresh_id(), Class::Uniform, false)
        });
        let (variables, mut keep) = (Vec::from_iter(variables), TokenStream::new());
        for variable in &variables {
            if self.kept.contains(&variable.id) {
                self.allocate(variable);
                keep.extend(variable.keep());
            }
        }
        self.declarations.push(LetOrParameter { variables, repeated: Vec::new() });
        let (pass, after) = self.passes(each.label.as_ref(), &each.body.stmts)?;
        self.declarations.pop();
        let (pattern, counter) = (&each.pat, names::hidden("counter", self.fresh_id()));
        let code = quote! {
            let (#(#names,)*) = #operands;
            for #counter in #range { { let #pattern = #counter; #keep } #pass }
            #after
        };
        Ok(if was_masked {
            quote!(#before if #pauses.__puna_any_runs() { #code })
        } else {
            quote!(#before #code)
        })
    }

    /// Turns a `for` whose range differs between lanes into a `loop`.
    fn uneven_for_loop(&mut self, each: &ExprForLoop) -> Result<TokenStream, Reason> {
        let mut range = &*each.expr;
        while let Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. }) = range
        {
            range = expr;
        }
        let Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) = range
        else {
            return Err("its loop is not over a plain range");
        };
        let id = self.fresh_id();
        let ([next, last, has_more], ExprForLoop { label, pat, body, .. }) =
            (["next", "last", "has_more"].map(|name| names::hidden(name, id)), each);
        let (starts, goes_on) = match limits {
            RangeLimits::HalfOpen(_) => {
                (quote!(#next < #last), quote!(#next += 1; #has_more = (#next < #last) as u32;))
            }
            RangeLimits::Closed(_) => {
                (quote!(#next <= #last), quote!(#has_more = (#next < #last) as u32; #next += 1;))
            }
        };
        let statements = &body.stmts;
        let block: Block = parse_quote!({
            let (mut #next, #last) = __puna::ends(#start, #end);
            // A `bool` would have to be packed and unpacked between vectors of other widths.
            let mut #has_more = (#starts) as u32;
            #label loop {
                if #has_more == 0 { break; }
                let #pat = #next;
                #goes_on
                #(#statements)*
            }
        });
        self.block(&block.stmts)
    }

    /// A loop that goes on until every lane has left it.
    fn uneven_loop(
        &mut self,
        label: Option<&Label>,
        statements: &[Stmt],
    ) -> Result<TokenStream, Reason> {
        let before = self.end_segment();
        let (pass, after) = self.passes(label, statements)?;
        self.has_uneven_loops = true;
        Ok(quote!(#before loop { #pass } #after))
    }

    /// The body of a loop, and what follows the loop.
    fn passes(
        &mut self,
        label: Option<&Label>,
        statements: &[Stmt],
    ) -> Result<(TokenStream, TokenStream), Reason> {
        let (next_pass, after) = (self.fresh_id() as u32, self.fresh_id() as u32);
        self.loops.push(Jumps {
            label: label.map(|label| spelling(&label.name.ident)),
            next_pass,
            after,
        });
        let (level, was_masked, earlier_jump) =
            (self.loops.len(), self.is_masked, self.outermost_jump.take());
        // A lane that leaves in one pass is paused at the start of the next.
        let mut probe = super::rewrite::PauseJumps::new(&self.loops, self.result.as_ref());
        statements.iter().for_each(|statement| {
            syn::visit_mut::VisitMut::visit_stmt_mut(&mut probe, &mut statement.clone())
        });
        self.is_masked |= probe.outermost.is_some();
        let (is_masked, places) = (self.is_masked, probe.places);
        let mut pass = self.block(statements)?;
        self.loops.pop();
        let outward = self.outermost_jump.filter(|&target| target < level);
        self.is_masked = was_masked || outward.is_some();
        self.outermost_jump = outward.into_iter().chain(earlier_jump).min();
        self.gains.push(quote!(true));
        if !is_masked {
            return Ok((pass, TokenStream::new()));
        }
        let pauses = local("pauses");
        let resume =
            |place| places.contains(&place).then(|| quote!(#pauses.__puna_resume(#place);));
        let (next_pass, after) = (resume(next_pass), resume(after));
        pass.extend(quote!(#next_pass if !#pauses.__puna_any_runs() { break; }));
        Ok((pass, after.unwrap_or_default()))
    }

    fn branch(&mut self, branch: &ExprIf) -> Result<TokenStream, Reason> {
        let (condition, pauses, was_masked) = (&branch.cond, local("pauses"), self.is_masked);
        let otherwise = Vec::from_iter(
            branch.else_branch.iter().map(|(_, expr)| Stmt::Expr((**expr).clone(), None)),
        );
        let earlier_jump = self.outermost_jump.take();
        let code = if self.classifier(&[]).is_uniform(condition) {
            let before = self.end_segment();
            let condition = self.in_one_lane(self.declarations.len(), 0, quote!((#condition)));
            let then = self.block(&branch.then_branch.stmts)?;
            self.is_masked = was_masked;
            let otherwise = self.block(&otherwise)?;
            quote!(#before if #pauses.__puna_any_runs() { if #condition #then else #otherwise })
        } else {
            let (second, after, pause) =
                (self.fresh_id() as u32, self.fresh_id() as u32, local("pause"));
            let mut code =
                self.in_lane(&parse_quote!(if #condition {} else { #pause = #second; }))?;
            self.segment.has_jumps = true;
            code.extend(self.end_segment());
            self.is_masked = true;
            let (then, otherwise) =
                (self.block(&branch.then_branch.stmts)?, self.block(&otherwise)?);
            quote! {
                #code
                if #pauses.__puna_any_runs() #then
                #pauses.__puna_pause_all(#after);
                #pauses.__puna_resume(#second);
                if #pauses.__puna_any_runs() #otherwise
                #pauses.__puna_resume(#after);
            }
        };
        self.is_masked = was_masked || self.outermost_jump.is_some();
        self.outermost_jump = self.outermost_jump.into_iter().chain(earlier_jump).min();
        Ok(code)
    }
}

pub fn ends_in_statement(block: &Block) -> bool {
    match block.stmts.last() {
        Some(Stmt::Expr(tail, None)) => match tail {
            Expr::If(branch) => ends_in_statement(&branch.then_branch),
            _ => {
                is_statement_loop(tail)
                    || matches!(tail, Expr::Assign(_) | Expr::Break(_) | Expr::Return(_))
            }
        },
        _ => true,
    }
}

/// Replaces the ends and the steps of a sequence of numbers by `__bound0` and so on.
fn take_operands(sequence: &mut Expr, taken: &mut Vec<Expr>) {
    let operands: Vec<&mut Expr> = match sequence {
        Expr::Range(range) => {
            range.start.iter_mut().chain(&mut range.end).map(|end| &mut **end).collect()
        }
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            return take_operands(expr, taken);
        }
        Expr::MethodCall(call) => {
            take_operands(&mut call.receiver, taken);
            call.args.iter_mut().collect()
        }
        _ => Vec::new(),
    };
    for operand in operands {
        let name = names::hidden("bound", taken.len());
        taken.push(std::mem::replace(operand, parse_quote!(#name)));
    }
}

fn contains(expr: &Expr, test: fn(&Expr) -> bool) -> bool {
    struct Find(fn(&Expr) -> bool, bool);
    impl Visit<'_> for Find {
        fn visit_expr(&mut self, expr: &Expr) {
            self.1 |= self.0(expr);
            visit::visit_expr(self, expr);
        }
    }
    let mut find = Find(test, false);
    find.visit_expr(expr);
    find.1
}

fn has_loop(expr: &Expr) -> bool {
    contains(expr, |inner| match inner {
        Expr::MethodCall(call) => Fold::of(call).is_some(),
        _ => matches!(inner, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_)),
    })
}

fn has_jump(expr: &Expr) -> bool {
    contains(expr, |inner| matches!(inner, Expr::Break(_) | Expr::Continue(_)))
}

/// Whether it is a loop that gives no value.
pub fn is_statement_loop(expr: &Expr) -> bool {
    let gives_value = |inner: &Expr| matches!(inner, Expr::Break(jump) if jump.expr.is_some());
    matches!(expr, Expr::ForLoop(_) | Expr::While(_))
        || matches!(expr, Expr::Loop(_)) && !contains(expr, gives_value)
}

/// Whether it is written with nothing but literals and constants.
pub fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Path(path) => {
            path.path.segments.last().is_some_and(|last| names::is_capitalised(&last.ident))
        }
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::MethodCall(syn::ExprMethodCall { receiver: expr, .. }) => is_constant(expr),
        Expr::Binary(binary) => is_constant(&binary.left) && is_constant(&binary.right),
        Expr::Range(range) => range.start.iter().chain(&range.end).all(|end| is_constant(end)),
        _ => false,
    }
}
