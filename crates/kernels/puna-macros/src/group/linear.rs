//! Positions that change by a fixed step from lane to lane, and conditions on them.
//!
//! `(x + 1).min(last)` has a fixed step in every group but the one where it *bends*, and `x > 0` has one value in
//! every group but one. So each such operation names its two *sides*, and a group is *steady* if all of them keep
//! their order from its first lane to its last.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, ExprBinary, ExprLit, ExprMethodCall, Lit, Type, UnOp, parse_quote};

use super::class::{Class, Classifier};
use super::local;
use crate::body::bare;
use crate::names::is_capitalised;

/// What must hold for an expression to be as linear as it looks.
#[derive(Clone, Default)]
pub struct Assumed {
    /// Expressions that are integers.
    pub integers: Vec<TokenStream>,
    /// Expressions for the `Sides` that keep their order.
    pub bends: Vec<Expr>,
    /// Whether some value may be narrower than an address, and so wrap in the middle of a group.
    pub is_narrow: bool,
}

impl Assumed {
    pub fn add(&mut self, other: Self) {
        self.integers.extend(other.integers);
        self.bends.extend(other.bends);
        self.is_narrow |= other.is_narrow;
    }

    /// `operation` is what the user did with `__left` and `__right`, which gives a literal among them its type.
    pub fn bend(
        &mut self,
        left: &Expr,
        right: &Expr,
        operation: &TokenStream,
        is_valid: &TokenStream,
    ) {
        let [one, other] = ["left", "right"].map(local);
        self.bends.push(unfailing(&parse_quote!({
            let (#one, #other) = (#left, #right);
            if false { __puna::diverge(); let _ = #operation; }
            // SAFETY: no group runs unless they are made of integers.
            unsafe { __puna::sides(&#one, &#other, #is_valid) }
        })));
    }
}

impl Classifier<'_> {
    /// Whether `expr` depends on the lane, if it is a position that is linear in the lane. Its [`unfailing`] form has
    /// the same value, and can be evaluated where the kernel would not.
    pub fn linearity(&self, expr: &Expr, assumed: &mut Assumed) -> Option<bool> {
        match expr {
            Expr::Lit(ExprLit { lit: Lit::Int(_), .. }) => Some(false),
            Expr::Path(_) => match self.of_path(expr) {
                Class::Uniform => {
                    assumed.integers.push(expr.to_token_stream());
                    Some(false)
                }
                Class::Linear => {
                    for variable in self.grouper.candidates(bare(expr)?) {
                        assumed.bends.extend(variable.bends.iter().map(|name| parse_quote!(#name)));
                        assumed.is_narrow |= variable.is_narrow;
                    }
                    Some(true)
                }
                Class::Item | Class::Part | Class::Varying => None,
            },
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => {
                self.linearity(expr, assumed)
            }
            Expr::Cast(cast)
                if !is_named(&cast.ty, &["usize", "isize", "u64", "i64", "u32", "i32"]) =>
            {
                None
            }
            Expr::Cast(cast) if bare(&cast.expr).is_some() && self.is_uniform(&cast.expr) => {
                Some(false)
            }
            Expr::Cast(cast) => {
                let mut inner = Assumed::default();
                let varies = self.linearity(&cast.expr, &mut inner)?;
                if varies && inner.is_narrow {
                    inner.bend(&cast.expr, &cast.expr, &quote!(()), &quote!(true));
                }
                inner.is_narrow = !is_named(&cast.ty, &["usize", "isize"]);
                assumed.add(inner);
                Some(varies)
            }
            _ if self.is_size(expr) => {
                assumed.integers.push(expr.to_token_stream());
                assumed.integers.extend(proof_of_size(expr));
                Some(false)
            }
            Expr::Binary(binary) => self.of_operation(binary, assumed),
            Expr::Array(array) => array
                .elems
                .iter()
                .try_fold(false, |varies, each| Some(self.linearity(each, assumed)? || varies)),
            Expr::MethodCall(call) => self.of_method(call, assumed),
            Expr::If(choice) => {
                let (then, otherwise) =
                    (only(&choice.then_branch)?, &*choice.else_branch.as_ref()?.1);
                self.steadiness(&choice.cond, assumed)?;
                self.linearity(then, assumed).and(self.linearity(otherwise, assumed)).map(|_| true)
            }
            Expr::Block(block) if block.label.is_none() => {
                self.linearity(only(&block.block)?, assumed)
            }
            _ => None,
        }
    }

    /// Whether it is something like `grid.width` or `table.len()`, which all lanes share.
    fn is_size(&self, expr: &Expr) -> bool {
        let is_asked = |expr: &Expr, method: &str| {
            matches!(expr, Expr::MethodCall(call) if call.method == method && call.args.is_empty()
                && (self.is_fixed_place(&call.receiver) || self.is_item(&call.receiver)))
        };
        match expr {
            Expr::Field(_) => self.is_fixed_place(expr),
            Expr::Index(part) => {
                let is_constant =
                    bare(&part.expr).is_some_and(is_capitalised) && self.is_uniform(&part.expr);
                matches!(*part.index, Expr::Lit(_))
                    && (is_constant || is_asked(&part.expr, "extents"))
            }
            _ => is_asked(expr, "len"),
        }
    }

    fn of_operation(&self, binary: &ExprBinary, assumed: &mut Assumed) -> Option<bool> {
        let ExprBinary { left, right, op, .. } = binary;
        let varies = (self.linearity(left, assumed)?, self.linearity(right, assumed)?);
        match (op, varies) {
            (BinOp::Mul(_), (true, true)) => None,
            (BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_), (left, right)) => Some(left || right),
            (BinOp::Shl(_) | BinOp::Shr(_) | BinOp::BitAnd(_), (false, false)) => Some(false),
            (BinOp::Div(_) | BinOp::Rem(_), (false, false)) if is_nonzero(right) => Some(false),
            // A periodic border, or the row and column of a flat index. A divisor that is written out is mostly so
            // small that every group would bend.
            (BinOp::Div(_) | BinOp::Rem(_), (true, false))
                if self.may_wrap && !matches!(**right, Expr::Lit(_)) =>
            {
                let [one, other] = ["left", "right"].map(local);
                assumed.bend(left, right, &quote!(#one #op #other), &quote!(true));
                let last = assumed.bends.last_mut()?;
                *last = parse_quote!((#last).__puna_remainder());
                Some(true)
            }
            _ => None,
        }
    }

    fn of_method(&self, call: &ExprMethodCall, assumed: &mut Assumed) -> Option<bool> {
        let (ExprMethodCall { receiver, method, .. }, [one, other]) =
            (call, ["left", "right"].map(local));
        let is_one_of = |names: &[&str]| names.iter().any(|name| method == name);
        if self.is_item(receiver) {
            return is_one_of(&["index", "coordinates", "linear", "local"]).then_some(true);
        }
        let (receiver_varies, mut has_varying_argument) =
            (self.linearity(receiver, assumed)?, false);
        for argument in &call.args {
            has_varying_argument |= self.linearity(argument, assumed)?;
        }
        let varies = receiver_varies || has_varying_argument;
        match Vec::from_iter(&call.args)[..] {
            _ if !varies => return None,
            [_] if is_one_of(&["wrapping_add", "wrapping_sub", "wrapping_add_signed"]) => {}
            [limit] if is_one_of(&["min", "max"]) => {
                assumed.bend(receiver, limit, &quote!(#one.#method(#other)), &quote!(true));
            }
            [step] if method == "saturating_sub" => {
                // A signed difference saturates elsewhere, but not between numbers of one sign.
                // SAFETY: no group runs unless they are made of integers.
                let is_valid = quote!(unsafe { __puna::are_natural(&#one, &#other) });
                assumed.bend(receiver, step, &quote!(#one.#method(#other)), &is_valid);
            }
            // Only one lane looks at the order of the limits.
            [low, high] if method == "clamp" && !has_varying_argument => {
                let operation = quote!(#one.#method(#other, #other));
                assumed.bend(receiver, low, &operation, &quote!(true));
                let is_ordered = quote!({ let #one = #low; #one <= #other });
                assumed.bend(receiver, high, &operation, &is_ordered);
            }
            _ => return None,
        }
        Some(true)
    }

    /// Succeeds if `condition` only compares linear positions, so that the lanes of a steady group agree on it.
    pub fn steadiness(&self, condition: &Expr, assumed: &mut Assumed) -> Option<()> {
        match condition {
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Not(_), expr, .. }) => {
                self.steadiness(expr, assumed)
            }
            Expr::Binary(ExprBinary { left, op: BinOp::And(_) | BinOp::Or(_), right, .. }) => {
                self.steadiness(left, assumed).and_then(|()| self.steadiness(right, assumed))
            }
            Expr::Binary(ExprBinary { left, op, right, .. }) if is_comparison(*op) => {
                // Every group would bend at a test such as `x % width == 0` for small widths, or at one of the item
                // against each counter of a loop.
                let sides = Classifier { may_wrap: false, ..*self };
                if self.is_counter(left) || self.is_counter(right) {
                    return None;
                }
                let varies = sides.linearity(left, assumed)? | sides.linearity(right, assumed)?;
                let [one, other] = ["left", "right"].map(local);
                varies.then(|| assumed.bend(left, right, &quote!(#one #op #other), &quote!(true)))
            }
            _ => None,
        }
    }

    fn is_counter(&self, expr: &Expr) -> bool {
        bare(expr).is_some_and(|name| self.grouper.candidates(name).any(|found| found.is_counter))
    }
}

/// A linear position or a steady condition, without the checks of `clamp`, `/` and `%`. Where one of those would fail,
/// the group is not steady.
pub fn unfailing(expr: &Expr) -> Expr {
    struct Unfailing;
    impl VisitMut for Unfailing {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            visit_mut::visit_expr_mut(self, expr);
            match expr {
                Expr::MethodCall(ExprMethodCall { receiver, method, args, .. })
                    if method == "clamp" && args.len() == 2 =>
                {
                    let (low, high) = (&args[0], &args[1]);
                    *expr = parse_quote!(#receiver.max(#low).min(#high));
                }
                Expr::Binary(ExprBinary { op: BinOp::Div(_) | BinOp::Rem(_), right, .. })
                    if !is_nonzero(right) =>
                {
                    // SAFETY: no group runs unless it is made of integers.
                    *right = parse_quote!((unsafe { __puna::divisor(#right) }));
                }
                _ => {}
            }
        }
    }
    let mut expr = expr.clone();
    Unfailing.visit_expr_mut(&mut expr);
    expr
}

/// Expressions that count as integers only if asking for `size` cannot fail, as a user's `len` or a missing axis could.
fn proof_of_size(size: &Expr) -> Vec<TokenStream> {
    match size {
        Expr::Index(syn::ExprIndex { expr: whole, index, .. }) => {
            let has_part = quote!((&__puna::Asked(&#whole)).__puna_part::<#index>());
            [proof_of_size(whole), vec![has_part]].concat()
        }
        Expr::MethodCall(ExprMethodCall { receiver, .. }) => {
            vec![quote!((&__puna::Asked(&#receiver)).__puna_size())]
        }
        _ => Vec::new(),
    }
}

/// The expression that is all of a block.
fn only(block: &syn::Block) -> Option<&Expr> {
    match &block.stmts[..] {
        [syn::Stmt::Expr(value, None)] => Some(value),
        _ => None,
    }
}

fn is_nonzero(expr: &Expr) -> bool {
    matches!(expr, Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) if number.base10_digits() != "0")
}

fn is_comparison(op: BinOp) -> bool {
    use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
    matches!(op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

fn is_named(ty: &Type, names: &[&str]) -> bool {
    matches!(ty, Type::Path(path) if names.iter().any(|name| path.path.is_ident(name)))
}
