//! The changes to a statement that runs inside a lane loop: its jumps pause the lane, and its reads are checked for
//! the whole group at once.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, Ident, Stmt, parse_quote};

use super::class::Classifier;
use super::flow::{Jumps, RETURNED, is_constant};
use super::linear::{Assumed, unfailing};
use super::{Reason, local};
use crate::body::{bare, is_iterator};
use crate::names::{self, spelling};

/// What one look over a function finds.
#[derive(Default)]
pub struct Survey {
    /// Whether it has anything that grouping could help.
    pub may_gain: bool,
    pub has_imports: bool,
    pub repeats_a_label: bool,
    /// Any other reason to leave it alone.
    pub obstacle: Option<Reason>,
    pub statements: usize,
    /// The names that stand after a `*`.
    pub dereferenced: Vec<String>,
    labels: Vec<String>,
}

impl Survey {
    pub fn of(statements: &[Stmt]) -> Self {
        let mut survey = Self::default();
        statements.iter().for_each(|statement| survey.visit_stmt(statement));
        survey
    }
}

impl Visit<'_> for Survey {
    fn visit_expr(&mut self, expr: &Expr) {
        self.may_gain |= match expr {
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Call(_) => true,
            Expr::MethodCall(call) => {
                ["index", "coordinates", "linear"].iter().any(|name| call.method == name)
                    || super::calls::is_of_angle(call)
                    || super::folds::Fold::of(call).is_some()
            }
            _ => false,
        };
        if let Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) = expr {
            self.dereferenced.extend(crate::body::bare(expr).map(spelling));
        }
        visit::visit_expr(self, expr);
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        self.statements += 1;
        visit::visit_stmt(self, statement);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        if let Some(syn::LocalInit { expr, diverge, .. }) = &local.init {
            let is_name = |binding: &&syn::PatIdent| !names::is_capitalised(&binding.ident);
            if may_hold_iterator(expr) {
                // Its type may name a closure, and each copy of a segment has closures of its own.
                self.obstacle = Some("it has an iterator in a variable");
            } else if diverge.is_some() && !super::bindings(&local.pat).iter().all(is_name) {
                self.obstacle = Some("its `let ... else` names a constant");
            }
        }
        visit::visit_local(self, local);
    }

    fn visit_item_use(&mut self, _: &syn::ItemUse) {
        self.has_imports = true;
    }

    fn visit_label(&mut self, label: &syn::Label) {
        let name = spelling(&label.name.ident);
        self.repeats_a_label |= self.labels.contains(&name);
        self.labels.push(name);
    }
}

/// Whether an iterator is the value of `expr`, or a part of that.
pub fn may_hold_iterator(expr: &Expr) -> bool {
    let in_tail = |block: &syn::Block| matches!(block.stmts.last(), Some(Stmt::Expr(tail, None)) if may_hold_iterator(tail));
    match expr {
        Expr::Tuple(tuple) => tuple.elems.iter().any(may_hold_iterator),
        Expr::Block(inner) => in_tail(&inner.block),
        Expr::If(branch) => in_tail(&branch.then_branch),
        _ => is_iterator(expr),
    }
}

/// Whether `expr` has a jump that this module cannot replace: a `?`, or one among the arguments of a macro.
pub fn hides_a_jump(statement: &Stmt) -> bool {
    fn has_question_mark(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => has_question_mark(group.stream()),
            other => matches!(other, TokenTree::Punct(mark) if mark.as_char() == '?'),
        })
    }
    struct FindJump(bool);
    impl Visit<'_> for FindJump {
        fn visit_macro(&mut self, call: &syn::Macro) {
            self.0 |= has_question_mark(call.tokens.clone())
                || ["break", "continue", "return"]
                    .iter()
                    .any(|word| super::segment::mentions(call.tokens.clone()).contains(*word));
        }

        fn visit_expr_try(&mut self, _: &syn::ExprTry) {
            self.0 = true;
        }
    }
    let mut find = FindJump(false);
    find.visit_stmt(statement);
    find.0
}

/// Replaces the jumps that leave a statement.
pub struct PauseJumps<'a> {
    loops: &'a [Jumps],
    /// In a helper, the type of its result.
    result: Option<&'a TokenStream>,
    /// How many loops within the statement enclose the place that is being visited.
    inner_loops: usize,
    /// As `Grouper::outermost_jump`.
    pub outermost: Option<usize>,
    /// Every place that a jump leads to.
    pub places: Vec<u32>,
}

impl<'a> PauseJumps<'a> {
    pub fn new(loops: &'a [Jumps], result: Option<&'a TokenStream>) -> Self {
        Self { loops, result, inner_loops: 0, outermost: None, places: Vec::new() }
    }

    fn target(&self, label: Option<&syn::Lifetime>) -> Option<usize> {
        match label {
            Some(label) => {
                self.loops.iter().rposition(|each| each.label == Some(spelling(&label.ident)))
            }
            None => self.loops.len().checked_sub(1).filter(|_| self.inner_loops == 0),
        }
    }

    fn pause(&mut self, level: usize, place: u32, first: &TokenStream) -> Expr {
        self.outermost = Some(self.outermost.map_or(level, |outermost| outermost.min(level)));
        self.places.push(place);
        let (pause, segment) = (local("pause"), super::segment::label());
        parse_quote!({ #first #pause = #place; break #segment })
    }
}

impl VisitMut for PauseJumps<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let is_loop = matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_));
        match expr {
            Expr::Closure(_) | Expr::Const(_) => return,
            // The range of a `for` lies outside its loop.
            Expr::ForLoop(each) => self.visit_expr_mut(&mut each.expr),
            _ => {}
        }
        self.inner_loops += usize::from(is_loop);
        visit_mut::visit_expr_mut(self, expr);
        self.inner_loops -= usize::from(is_loop);
        let nothing = TokenStream::new();
        match expr {
            Expr::Break(jump) if let Some(found) = self.target(jump.label.as_ref()) => {
                let value = jump.expr.as_ref().map_or(nothing, |unit| quote!(let () = #unit;));
                *expr = self.pause(found + 1, self.loops[found].after, &value);
            }
            Expr::Continue(jump) if let Some(found) = self.target(jump.label.as_ref()) => {
                *expr = self.pause(found + 1, self.loops[found].next_pass, &nothing);
            }
            Expr::Return(leaving) => {
                let ([value, results, lane], returned) =
                    (["value", "results", "lane"].map(local), &leaving.expr);
                let first = match self.result {
                    // SAFETY: the results have this type, which the caller promises to be plain data.
                    Some(ty) => {
                        let returned = returned.as_ref().map_or(quote!(()), |value| quote!(#value));
                        quote!(let #value: #ty = #returned; unsafe { #results.__puna_set(#lane, &#value) };)
                    }
                    None => returned.as_ref().map_or(nothing, |unit| quote!(let () = #unit;)),
                };
                *expr = self.pause(0, RETURNED, &first);
            }
            _ => {}
        }
    }
}

/// A read whose position is linear in the lane, so that checking the first and the last lane checks them all.
#[derive(Clone)]
pub struct Read {
    pub id: usize,
    pub base: Expr,
    pub position: Expr,
    pub varies: bool,
    /// Whether it may be a read of a parameter in which the lanes are far apart.
    pub may_stride: bool,
    /// Whether its statement always makes it.
    pub is_certain: bool,
}

/// Replaces the position of each such read by one that needs no check, and each steady condition by its value.
pub struct TrustReads<'a> {
    classifier: Classifier<'a>,
    pub next_id: usize,
    pub reads: Vec<Read>,
    pub agreed: Vec<(Ident, Expr)>,
    pub assumed: Assumed,
    pub has_varying_read: bool,
    /// Whether some position differs between lanes in no pattern.
    pub has_scattered_read: bool,
    /// Whether some call may be given a table and such a position.
    pub may_gather: bool,
    /// Whether the expression that is being visited may be skipped.
    is_conditional: bool,
    /// The counters of the loops of constant length around it, which the compiler will unroll.
    unrolled: Vec<String>,
}

impl<'a> TrustReads<'a> {
    pub fn new(classifier: Classifier<'a>, next_id: usize) -> Self {
        Self {
            classifier,
            next_id,
            reads: Vec::new(),
            agreed: Vec::new(),
            assumed: Assumed::default(),
            has_varying_read: false,
            has_scattered_read: false,
            may_gather: false,
            is_conditional: false,
            unrolled: Vec::new(),
        }
    }

    /// Whether a fixed place is a parameter or part of one, and so the same throughout the kernel.
    fn is_of_parameter(&self, base: &Expr) -> bool {
        match base {
            Expr::Field(field) => self.is_of_parameter(&field.base),
            _ => bare(base).is_some_and(|name| {
                self.classifier.grouper.candidates(name).all(|found| found.id == 0)
            }),
        }
    }

    fn is_gather<'e>(&self, mut arguments: impl Iterator<Item = &'e Expr> + Clone) -> bool {
        let classifier = &self.classifier;
        let is_port = |argument: &Expr| match argument {
            Expr::Reference(borrow) => classifier.may_be_port(&borrow.expr),
            _ => classifier.may_be_port(argument),
        };
        arguments.clone().any(|argument| classifier.is_uniform(argument) && is_port(argument))
            && !arguments.clone().any(|argument| classifier.is_item(argument))
            && arguments.any(|argument| !classifier.is_uniform(argument))
    }

    /// Whether a position that varies may do so other than by steps of one along the last axis.
    fn may_stride(&self, position: &Expr) -> bool {
        let varies =
            |part: &Expr| self.classifier.linearity(part, &mut Assumed::default()) == Some(true);
        match position {
            Expr::Array(array) => array.elems.iter().rev().skip(1).any(varies),
            Expr::Binary(sum) if matches!(sum.op, BinOp::Add(_) | BinOp::Sub(_)) => {
                [&sum.left, &sum.right]
                    .into_iter()
                    .any(|term| varies(term) && self.may_stride(term))
            }
            // A variable may hold a product.
            _ => !matches!(position, Expr::MethodCall(_)),
        }
    }
}

impl VisitMut for TrustReads<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if matches!(expr, Expr::Const(_)) {
            return;
        }
        if let Expr::Repeat(repeat) = expr {
            return self.visit_expr_mut(&mut repeat.expr);
        }
        let mut assumed = Assumed::default();
        if matches!(expr, Expr::Binary(_))
            && self.classifier.steadiness(expr, &mut assumed).is_some()
        {
            self.next_id += 1;
            let name = names::hidden("agreed", self.next_id);
            let condition = std::mem::replace(expr, parse_quote!(#name));
            self.agreed.push((name, unfailing(&condition)));
            return self.assumed.add(assumed);
        }
        if let Expr::Index(read) = expr {
            let mut assumed = Assumed::default();
            match self.classifier.linearity(&read.index, &mut assumed) {
                Some(varies)
                    if self.classifier.is_fixed_place(&read.expr)
                        || self.classifier.is_part(&read.expr) =>
                {
                    self.next_id += 1;
                    let (span, lane) = (names::hidden("span", self.next_id), local("lane"));
                    // SAFETY: the span was made by this base, for this group.
                    let trusted = parse_quote!(unsafe { __puna::trusted(#span, #lane) });
                    let position = std::mem::replace(&mut *read.index, trusted);
                    if varies && assumed.is_narrow {
                        assumed.bend(&position, &position, &quote!(()), &quote!(true));
                    }
                    self.reads.push(Read {
                        id: self.next_id,
                        base: (*read.expr).clone(),
                        varies,
                        may_stride: varies
                            && self.is_of_parameter(&read.expr)
                            && self.may_stride(&position),
                        position: unfailing(&position),
                        is_certain: !self.is_conditional,
                    });
                    self.assumed.add(assumed);
                    self.has_varying_read |= varies;
                    return;
                }
                _ => {
                    let others =
                        self.classifier.inner.iter().filter(|name| !self.unrolled.contains(name));
                    let classifier =
                        Classifier { inner: &Vec::from_iter(others.cloned()), ..self.classifier };
                    self.has_scattered_read |=
                        !classifier.is_item(&read.index) && !classifier.is_uniform(&read.index)
                }
            }
        }
        self.may_gather |= match expr {
            Expr::Call(call) => self.is_gather(call.args.iter()),
            Expr::MethodCall(call) => {
                self.is_gather([&*call.receiver].into_iter().chain(&call.args))
            }
            _ => false,
        };
        let was_conditional = self.is_conditional;
        self.is_conditional |= !evaluates_its_operands(expr);
        visit_mut::visit_expr_mut(self, expr);
        self.is_conditional = was_conditional;
    }

    fn visit_expr_for_loop_mut(&mut self, each: &mut syn::ExprForLoop) {
        let outer = self.unrolled.len();
        if is_constant(&each.expr) {
            self.unrolled
                .extend(super::bindings(&each.pat).iter().map(|counter| spelling(&counter.ident)));
        }
        visit_mut::visit_expr_for_loop_mut(self, each);
        self.unrolled.truncate(outer);
    }

    fn visit_local_init_mut(&mut self, init: &mut syn::LocalInit) {
        self.is_conditional |= init.diverge.is_some();
        visit_mut::visit_local_init_mut(self, init);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}

fn evaluates_its_operands(expr: &Expr) -> bool {
    use Expr::{Array, Assign, Binary, Call, Cast, Field, Group, MethodCall, Paren, Tuple, Unary};
    match expr {
        Binary(binary) => !matches!(binary.op, BinOp::And(_) | BinOp::Or(_)),
        other => matches!(
            other,
            Array(_)
                | Assign(_)
                | Call(_)
                | Cast(_)
                | Field(_)
                | Group(_)
                | MethodCall(_)
                | Paren(_)
                | Tuple(_)
                | Unary(_)
        ),
    }
}

/// Whether `index` is one that [`TrustReads`] wrote, which already says where it stands.
pub fn is_trusted(index: &Expr) -> bool {
    let Expr::Unsafe(block) = index else { return false };
    let [Stmt::Expr(Expr::Call(call), None)] = &*block.block.stmts else { return false };
    matches!(&*call.func, Expr::Path(path) if path.path.segments.iter().map(|each| &each.ident).eq(["__puna", "trusted"].iter()))
}
