//! The variables in scope, and how each differs between the lanes of a group.

use quote::ToTokens;
use syn::visit::Visit;
use syn::{Expr, Ident, Pat, PatIdent, Stmt};

use super::Grouper;
use super::segment::mentions;
use crate::body::{bare, is_update};
use crate::names::spelling;

/// The methods that give the size of a part.
pub const MEASURES: [&str; 3] = ["extents", "is_empty", "len"];

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    /// The same in every lane, and never changed.
    Uniform,
    /// A position that changes by a fixed step from lane to lane. It is computed again wherever it is needed, so that
    /// the compiler sees the step.
    Linear,
    /// The kernel's own item.
    Item,
    /// A parameter that is named as a part. Its elements differ between lanes, and its extents do not.
    Part,
    Varying,
}

#[derive(Clone)]
pub struct Variable {
    pub name: Ident,
    pub spelling: String,
    /// Zero for a parameter, which is never kept.
    pub id: usize,
    pub class: Class,
    pub is_mutable: bool,
    /// Whether it may be one of the parameters that are not values, or part of one.
    pub may_be_port: bool,
    /// Whether it counts the passes of a loop that all lanes share.
    pub is_counter: bool,
    /// For a linear one, what [`Assumed`](super::linear::Assumed) says of it. Its bends are variables too.
    pub bends: Vec<Ident>,
    pub is_narrow: bool,
    /// Whether it is linear and may be only literals, whose type each repetition would infer by itself.
    pub needs_tie: bool,
}

/// A `let` or a parameter.
#[derive(Clone, Default)]
pub struct LetOrParameter {
    pub variables: Vec<Variable>,
    /// The patterns and values of those that are [`Class::Linear`].
    pub repeated: Vec<(Pat, Expr)>,
}

impl LetOrParameter {
    pub fn of_parameter(pattern: &Pat, class: Class, may_be_port: bool) -> Self {
        let variables = bindings(pattern)
            .into_iter()
            .map(|binding| Variable::new(binding, 0, class, may_be_port));
        Self { variables: variables.collect(), repeated: Vec::new() }
    }
}

impl Variable {
    pub fn new(binding: &PatIdent, id: usize, class: Class, may_be_port: bool) -> Self {
        let (name, is_mutable) = (binding.ident.clone(), binding.mutability.is_some());
        let (spelling, bends) = (spelling(&name), Vec::new());
        Self {
            spelling,
            name,
            id,
            class,
            is_mutable,
            may_be_port,
            is_counter: false,
            bends,
            is_narrow: false,
            needs_tie: false,
        }
    }
}

pub fn bindings(pattern: &Pat) -> Vec<&PatIdent> {
    let mut found = Bindings::default();
    found.visit_pat(pattern);
    found.0
}

#[derive(Default)]
struct Bindings<'a>(Vec<&'a PatIdent>);

/// The variables and constants that are declared somewhere inside a statement.
pub fn inner_names(statement: &Stmt) -> Vec<String> {
    struct InnerNames(Vec<String>);
    impl Visit<'_> for InnerNames {
        fn visit_pat(&mut self, pattern: &Pat) {
            self.0.extend(bindings(pattern).iter().map(|binding| spelling(&binding.ident)));
        }

        fn visit_item_const(&mut self, constant: &syn::ItemConst) {
            self.0.push(spelling(&constant.ident));
        }

        fn visit_arm(&mut self, arm: &syn::Arm) {
            syn::visit::visit_arm(self, arm);
            if let Pat::Guard(guarded) = &arm.pat {
                self.visit_expr(&guarded.guard);
            }
        }
    }
    let mut found = InnerNames(Vec::new());
    match statement {
        Stmt::Local(local) => local.init.iter().for_each(|init| found.visit_local_init(init)),
        other => found.visit_stmt(other),
    }
    found.0
}

impl<'a> Visit<'a> for Bindings<'a> {
    fn visit_pat_ident(&mut self, binding: &'a PatIdent) {
        self.0.push(binding);
        syn::visit::visit_pat_ident(self, binding);
    }
}

pub fn has_mutable_binding(pattern: &Pat) -> bool {
    bindings(pattern).iter().any(|binding| binding.mutability.is_some())
}

/// Looks at expressions in one statement.
#[derive(Clone, Copy)]
pub struct Classifier<'a> {
    pub(super) grouper: &'a Grouper,
    /// Whether a quotient or a remainder counts as linear.
    pub may_wrap: bool,
    /// The names that the statement itself declares somewhere inside, about which nothing is known.
    pub inner: &'a [String],
}

impl Grouper {
    pub(super) fn classifier<'a>(&'a self, inner: &'a [String]) -> Classifier<'a> {
        Classifier { grouper: self, may_wrap: true, inner }
    }

    /// The variables with this spelling. A template can make any of them the one that is meant.
    pub(super) fn candidates(&self, name: &Ident) -> impl Iterator<Item = &Variable> {
        let (variables, name) =
            (self.declarations.iter().flat_map(|each| &each.variables), spelling(name));
        variables.filter(move |variable| variable.spelling == name)
    }
}

impl Classifier<'_> {
    /// The class of a path. One that is no variable is a constant.
    pub fn of_path(&self, path: &Expr) -> Class {
        let Some(name) = bare(path) else { return Class::Uniform };
        let spelling = spelling(name);
        if self.inner.contains(&spelling) {
            return Class::Varying;
        }
        let classes = self.grouper.candidates(name).map(|variable| variable.class);
        let common = classes.reduce(|one, other| if one == other { one } else { Class::Varying });
        common.unwrap_or(if spelling.starts_with("__") { Class::Varying } else { Class::Uniform })
    }

    pub fn is_item(&self, expr: &Expr) -> bool {
        bare(expr).is_some() && self.of_path(expr) == Class::Item
    }

    pub fn is_part(&self, expr: &Expr) -> bool {
        bare(expr).is_some() && self.of_path(expr) == Class::Part
    }

    /// Whether `expr` gives every lane the same value. Without the item or a part, kernel code can have no effect
    /// outside its variables, so even a call does.
    pub fn is_uniform(&self, expr: &Expr) -> bool {
        let all = |mut parts: &mut dyn Iterator<Item = &Expr>| {
            Iterator::all(&mut parts, |part| self.is_uniform(part))
        };
        match expr {
            Expr::Lit(_) | Expr::Const(_) => true,
            Expr::Path(_) => self.of_path(expr) == Class::Uniform,
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. })
            | Expr::Unary(syn::ExprUnary { expr, .. })
            | Expr::Field(syn::ExprField { base: expr, .. })
            | Expr::Reference(syn::ExprReference { expr, mutability: None, .. }) => {
                self.is_uniform(expr)
            }
            Expr::Binary(binary) => {
                !is_update(binary.op)
                    && self.is_uniform(&binary.left)
                    && self.is_uniform(&binary.right)
            }
            Expr::Index(index) => self.is_uniform(&index.expr) && self.is_uniform(&index.index),
            Expr::Range(range) => all(&mut range.start.iter().chain(&range.end).map(|end| &**end)),
            Expr::Array(syn::ExprArray { elems, .. })
            | Expr::Tuple(syn::ExprTuple { elems, .. }) => all(&mut elems.iter()),
            Expr::Call(call) => self.is_uniform(&call.func) && all(&mut call.args.iter()),
            Expr::MethodCall(call) if self.is_item(&call.receiver) => call.method == "extents",
            Expr::MethodCall(call) if self.is_part(&call.receiver) => {
                call.args.is_empty() && MEASURES.iter().any(|name| call.method == name)
            }
            Expr::MethodCall(call) => self.is_uniform(&call.receiver) && all(&mut call.args.iter()),
            _ => false,
        }
    }

    /// Whether `statement` uses an array of the item's own at a position that a variable from outside it gives.
    /// Such an array cannot live in registers, and each pass would copy the whole of it for each lane.
    pub fn picks_from_own_array(&self, statement: &Stmt) -> bool {
        struct FindPick<'a>(&'a Grouper, bool);
        impl Visit<'_> for FindPick<'_> {
            fn visit_expr(&mut self, expr: &Expr) {
                let (mut base, positions) = match expr {
                    Expr::Index(read) => (&*read.expr, read.index.to_token_stream()),
                    Expr::MethodCall(call) if call.method == "swap" => {
                        (&*call.receiver, call.args.to_token_stream())
                    }
                    _ => return syn::visit::visit_expr(self, expr),
                };
                while let Expr::Index(syn::ExprIndex { expr: outer, .. })
                | Expr::Field(syn::ExprField { base: outer, .. }) = base
                {
                    base = outer;
                }
                let is_own = |found: &Variable| {
                    found.id != 0 && found.class == Class::Varying && !found.may_be_port
                };
                let (names, declarations) = (mentions(positions), &self.0.declarations);
                self.1 |= bare(base).is_some_and(|name| self.0.candidates(name).any(is_own))
                    && (declarations.iter().flat_map(|each| &each.variables))
                        .any(|each| names.contains(&each.spelling));
                syn::visit::visit_expr(self, expr);
            }
        }
        let mut find = FindPick(self.grouper, false);
        find.visit_stmt(statement);
        find.1
    }

    /// Whether it names something that is the same in every lane, and does not compute.
    pub fn is_fixed_place(&self, base: &Expr) -> bool {
        match base {
            Expr::Field(field) => self.is_fixed_place(&field.base),
            Expr::Group(group) => self.is_fixed_place(&group.expr),
            _ => matches!(base, Expr::Path(_)) && self.is_uniform(base),
        }
    }

    /// Whether `expr` may be a parameter that is not a value, or a field of one, which could be moved.
    pub fn may_be_port(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Path(_) => bare(expr)
                .is_some_and(|name| self.grouper.candidates(name).any(|found| found.may_be_port)),
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. })
            | Expr::Field(syn::ExprField { base: expr, .. }) => self.may_be_port(expr),
            Expr::Tuple(tuple) => tuple.elems.iter().any(|part| self.may_be_port(part)),
            Expr::Call(call) => call
                .args
                .iter()
                .any(|argument| self.may_be_port(argument) && !self.is_item(argument)),
            Expr::Reference(borrow) => borrow.mutability.is_some(),
            Expr::MethodCall(call) => {
                call.method.to_string().contains("_mut")
                    || call.method == "unwrap" && self.may_be_port(&call.receiver)
            }
            Expr::Block(syn::ExprBlock { block, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                matches!(block.stmts.last(), Some(syn::Stmt::Expr(tail, None)) if self.may_be_port(tail))
            }
            _ => false,
        }
    }
}
