//! Sums, products, folds and counts over a range, written out as the loops that they are, so that they can be grouped.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprClosure, ExprMethodCall, Ident, Lit, Pat, Stmt, parse_quote};

use super::class::{bindings, inner_names};
use super::rewrite::hides_a_jump;
use super::segment::mentions;
use crate::body::{bare, is_over_numbers, is_update};
use crate::names::{self, spelling};

/// A chain such as `(0..n).map(|k| ..).sum()`.
pub struct Fold<'a> {
    range: &'a Expr,
    /// The pattern and the body of its `map` or `filter`.
    term: Option<(&'a Pat, &'a Expr)>,
    end: FoldEnd<'a>,
}

enum FoldEnd<'a> {
    /// `sum` or `product`.
    Arithmetic(&'a ExprMethodCall),
    Count,
    General {
        first: &'a Expr,
        combine: &'a ExprClosure,
    },
}

impl<'a> Fold<'a> {
    pub fn of(call: &'a ExprMethodCall) -> Option<Self> {
        let arguments = Vec::from_iter(&call.args);
        let end = match (call.method.to_string().as_str(), &arguments[..], &call.turbofish) {
            ("sum" | "product", [], _) => FoldEnd::Arithmetic(call),
            ("count", [], None) => FoldEnd::Count,
            ("fold", [first, combine], None) => {
                let combine = inlinable(combine, 2).filter(|each| needs_no_context(first, each))?;
                FoldEnd::General { first, combine }
            }
            _ => return None,
        };
        let is_count = matches!(end, FoldEnd::Count);
        let (range, term) = match &*call.receiver {
            Expr::MethodCall(step) if step.method == if is_count { "filter" } else { "map" } => {
                let is_plain = step.turbofish.is_none() && step.args.len() == 1;
                let closure = inlinable(step.args.first().filter(|_| is_plain)?, 1)?;
                let pattern = match &closure.inputs[0] {
                    Pat::Reference(borrowed) if is_count => &borrowed.pat,
                    _ if is_count => return None,
                    pattern => pattern,
                };
                (&*step.receiver, Some((pattern, &*closure.body)))
            }
            range if matches!(end, FoldEnd::General { .. }) => (range, None),
            _ => return None,
        };
        let fold = Self { range, term, end };
        (is_over_numbers(range) && !fold.would_hide_a_name()).then_some(fold)
    }

    /// Whether `combine` captures a name that the `map` declares too. Both move into one scope.
    fn would_hide_a_name(&self) -> bool {
        let (Some((pattern, body)), FoldEnd::General { combine, .. }) = (self.term, &self.end)
        else {
            return false;
        };
        let names = |pattern| bindings(pattern).into_iter().map(|each| spelling(&each.ident));
        let mut used = mentions(combine.body.to_token_stream());
        combine.inputs.iter().flat_map(names).for_each(|own| _ = used.remove(&own));
        let declared = inner_names(&Stmt::Expr(body.clone(), None));
        names(pattern).chain(declared).any(|name| used.contains(&name))
    }

    /// Whether any of its parts satisfies `test`.
    pub fn has(&self, test: fn(&Expr) -> bool) -> bool {
        test(self.range)
            || self.term.is_some_and(|(_, body)| test(body))
            || matches!(self.end, FoldEnd::General { combine, .. } if test(&combine.body))
    }

    pub fn range(&self) -> &Expr {
        self.range
    }

    /// The statements that leave its value in `total`. `id` makes their other names unique.
    pub fn statements(&self, total: &Ident, id: usize) -> Vec<Stmt> {
        let [item, term] = ["item", "term"].map(|name| names::hidden(name, id));
        let (mut pattern, mut pass) = (quote!(#term), TokenStream::new());
        let first_pattern = match (self.term, &self.end) {
            (Some((first, _)), _) => Some(first),
            (None, FoldEnd::General { combine, .. }) => Some(&combine.inputs[1]),
            (None, _) => None,
        };
        match first_pattern {
            Some(typed @ Pat::Type(_)) => {
                (pattern, pass) = (quote!(#item), quote!(let #typed = #item;))
            }
            Some(plain) => pattern = quote!(#plain),
            None => {}
        }
        if let Some((_, body)) = self.term {
            let (before, value) = opened(body);
            pass.extend(quote!(#(#before)* let #term = #value;));
        }
        let (first, last) = match &self.end {
            FoldEnd::Arithmetic(ExprMethodCall { method, turbofish, .. }) if method == "sum" => (
                quote!(__puna::empty_sum #turbofish()),
                quote!(#total = __puna::add_term(#total, #term);),
            ),
            FoldEnd::Arithmetic(ExprMethodCall { turbofish, .. }) => (
                quote!(__puna::empty_product #turbofish()),
                quote!(#total = __puna::multiply_term(#total, #term);),
            ),
            FoldEnd::Count => {
                (quote!(0usize), quote!(#total += __puna::data::<bool>(#term) as usize;))
            }
            FoldEnd::General { first, combine } => {
                let (earlier, (before, value)) = (&combine.inputs[0], opened(&combine.body));
                let element = self.term.map(|_| &combine.inputs[1]).into_iter();
                let last = quote!(let #earlier = #total; #(let #element = #term;)* #(#before)* #total = #value;);
                (quote!(#first), last)
            }
        };
        let range = self.range;
        let block: Block =
            parse_quote!({ let mut #total = #first; for #pattern in #range { #pass #last } });
        block.stmts
    }
}

/// `expr`, if it is a closure of so many inputs whose body means the same outside it.
fn inlinable(expr: &Expr, inputs: usize) -> Option<&ExprClosure> {
    struct FindReturn(bool);
    impl Visit<'_> for FindReturn {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= matches!(expr, Expr::Return(_));
            visit::visit_expr(self, expr);
        }
    }
    let Expr::Closure(closure) = expr else { return None };
    let mut find = FindReturn(false);
    find.visit_expr(&closure.body);
    let is_plain = closure.inputs.len() == inputs
        && closure.attrs.is_empty()
        && closure.capture.is_none()
        && matches!(closure.output, syn::ReturnType::Default);
    (is_plain && !find.0 && !hides_a_jump(&Stmt::Expr(expr.clone(), None))).then_some(closure)
}

/// Whether `first` is a number, and `combine` can be checked before the use of the result has settled its type.
fn needs_no_context(first: &Expr, combine: &ExprClosure) -> bool {
    let is_typed = |suffix: &str| !suffix.is_empty() || matches!(combine.inputs[0], Pat::Type(_));
    let has_type = match first {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => is_typed(number.suffix()),
        Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. }) => is_typed(number.suffix()),
        Expr::Path(path) => {
            return path.path.segments.len() == 2 && names::is_scalar(&path.path.segments[0].ident);
        }
        _ => return false,
    };
    let (Pat::Ident(total), Expr::Binary(step)) = (&combine.inputs[0], &*combine.body) else {
        return has_type;
    };
    has_type
        || !is_update(step.op)
            && bare(&step.left) == Some(&total.ident)
            && !mentions(step.right.to_token_stream()).contains(&spelling(&total.ident))
}

/// The statements of a closure's body, and its value.
fn opened(body: &Expr) -> (&[Stmt], &Expr) {
    if let Expr::Block(syn::ExprBlock { attrs, label: None, block }) = body
        && let [before @ .., Stmt::Expr(value, None)] = &block.stmts[..]
        && attrs.is_empty()
        // An item would hide a name from the statements before it too.
        && !before.iter().any(|statement| matches!(statement, Stmt::Item(_)))
    {
        return (before, value);
    }
    (&[], body)
}
