//! The changes to a statement that runs inside a lane loop: its jumps pause the lane, and its reads are checked for
//! the whole group at once.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt, parse_quote};

use super::class::Classifier;
use super::flow::{Jumps, RETURNED};
use super::local;
use crate::names::{self, spelling};

/// What one look over a function finds.
#[derive(Default)]
pub struct Survey {
    /// Whether it has anything that grouping could help.
    pub may_gain: bool,
    pub has_imports: bool,
    pub repeats_a_label: bool,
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

    fn visit_item_use(&mut self, _: &syn::ItemUse) {
        self.has_imports = true;
    }

    fn visit_label(&mut self, label: &syn::Label) {
        let name = spelling(&label.name.ident);
        self.repeats_a_label |= self.labels.contains(&name);
        self.labels.push(name);
    }
}

/// Whether `expr` has a jump that this module cannot see, among the arguments of a macro.
pub fn hides_a_jump(statement: &Stmt) -> bool {
    struct FindJump(bool);
    impl Visit<'_> for FindJump {
        fn visit_macro(&mut self, call: &syn::Macro) {
            self.0 |= ["break", "continue", "return"]
                .iter()
                .any(|word| super::segment::mentions(call.tokens.clone()).contains(*word));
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
}

/// Replaces the position of each such read by one that needs no check.
pub struct TrustReads<'a> {
    classifier: Classifier<'a>,
    pub next_id: usize,
    pub reads: Vec<Read>,
    pub integers: Vec<TokenStream>,
    pub has_varying_read: bool,
    /// Whether some position differs between lanes in no pattern.
    pub has_scattered_read: bool,
}

impl<'a> TrustReads<'a> {
    pub fn new(classifier: Classifier<'a>, next_id: usize) -> Self {
        let (reads, integers) = (Vec::new(), Vec::new());
        Self {
            classifier,
            next_id,
            reads,
            integers,
            has_varying_read: false,
            has_scattered_read: false,
        }
    }

    /// Whether it names something that is the same in every lane, and does not compute.
    fn is_fixed_place(&self, base: &Expr) -> bool {
        match base {
            Expr::Field(field) => self.is_fixed_place(&field.base),
            Expr::Group(group) => self.is_fixed_place(&group.expr),
            _ => matches!(base, Expr::Path(_)) && self.classifier.is_uniform(base),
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
        if let Expr::Index(read) = expr {
            let mut integers = Vec::new();
            match self.classifier.linearity(&read.index, &mut integers) {
                Some(varies) if self.is_fixed_place(&read.expr) => {
                    self.next_id += 1;
                    let (span, lane) = (names::hidden("span", self.next_id), local("lane"));
                    // SAFETY: the span was made by this base, for this group.
                    let trusted = parse_quote!(unsafe { __puna::trusted(#span, #lane) });
                    let position = std::mem::replace(&mut *read.index, trusted);
                    self.reads.push(Read {
                        id: self.next_id,
                        base: (*read.expr).clone(),
                        position,
                    });
                    self.integers.extend(integers);
                    self.has_varying_read |= varies;
                    return;
                }
                _ => {
                    self.has_scattered_read |= !self.classifier.is_item(&read.index)
                        && !self.classifier.is_uniform(&read.index)
                }
            }
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}

/// Whether `index` is one that [`TrustReads`] wrote, which already says where it stands.
pub fn is_trusted(index: &Expr) -> bool {
    let Expr::Unsafe(block) = index else { return false };
    let [Stmt::Expr(Expr::Call(call), None)] = &*block.block.stmts else { return false };
    matches!(&*call.func, Expr::Path(path) if path.path.segments.iter().map(|each| &each.ident).eq(["__puna", "trusted"].iter()))
}
