//! Places, and assignments to them in Rust's order.
//!
//! Kernel code indexes through `IndexMut`, which borrows the array before the index is computed. Plain Rust allows
//! `a[a[0]] = 1`, so the operands of a place are first put in variables, each at the moment when Rust evaluates it.

use std::ops::Bound;

use proc_macro2::{Span, TokenStream};
use puna_syntax::{Node, Update};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{
    Expr, ExprAssign, ExprBinary, ExprIndex, ExprLit, ExprUnary, Ident, Lit, RangeLimits, UnOp,
};

use super::expr::{is_update, parenthesised, unparenthesised};
use super::scope::Namespace;
use super::{Code, Form, Walker, name, unsupported};
use crate::names;

/// The steps that evaluate the operands of an assignment.
#[derive(Default)]
pub struct Steps {
    variables: Vec<Ident>,
    steps: Vec<TokenStream>,
    /// How many indices of the place are not reached yet.
    indices_left: usize,
}

impl Steps {
    /// The block that takes the steps and then does `last`. They are one statement, as they were in the user's
    /// text, so that temporaries live as long.
    fn then(self, last: &TokenStream) -> TokenStream {
        let Self { variables, steps, .. } = self;
        quote!({ #(#[allow(unused_mut)] let mut #variables;)* let _ = (#(#steps,)* #last); })
    }
}

impl Walker {
    /// A variable that gets `value` in the next step. It has the value's span, for the error when its type is wrong.
    fn step(&mut self, steps: &mut Steps, value: &TokenStream, span: Span) -> TokenStream {
        let variable = names::hidden("operand", self.fresh_id() as usize);
        steps.steps.push(quote!(#variable = #value));
        steps.variables.push(variable.clone());
        super::located(&variable, span).into_token_stream()
    }

    /// A chain of fields, indices and dereferences. With `steps`, its operands are evaluated there.
    pub(super) fn place(
        &mut self,
        expr: &Expr,
        mut steps: Option<&mut Steps>,
    ) -> syn::Result<Code> {
        let (rust, syntax) = match expr {
            Expr::Paren(inner) => {
                return Ok(parenthesised(
                    self.place(&inner.expr, steps)?,
                    inner.paren_token.span.join(),
                ));
            }
            Expr::Group(inner) => {
                return Ok(parenthesised(self.place(&inner.expr, steps)?, inner.group_token.span));
            }
            Expr::Unary(ExprUnary { op: UnOp::Deref(star), expr: pointer, .. }) => {
                let Code { rust, syntax } = self.place(pointer, steps)?;
                (quote!(#star #rust), Node::Deref(syntax.into(), self.lines.id(star.span)))
            }
            Expr::Field(syn::ExprField { base, dot_token, member, .. }) => {
                let (Code { rust, syntax }, line) =
                    (self.base(base, steps)?, self.lines.id(dot_token.span));
                (
                    quote!(#rust #dot_token #member),
                    Node::Field(syntax.into(), names::label(member), line),
                )
            }
            Expr::Index(ExprIndex { expr: base, index, bracket_token, .. }) => {
                self.refuse_slice_of_own_element(base, index)?;
                let Code { rust: base, syntax: base_node } =
                    self.base(base, steps.as_deref_mut())?;
                let Code { rust: mut index, syntax } =
                    self.brackets(base_node, index, bracket_token.span.join())?;
                let span = bracket_token.span.join();
                if let Some(steps) = steps {
                    index = self.step(steps, &index, span);
                    steps.indices_left -= 1;
                    // Rust checks each index before it computes the next.
                    if steps.indices_left > 0 {
                        steps.steps.push(quote_spanned!(span=> __puna::reach(&#base[#index])));
                    }
                }
                (quote_spanned!(span=> #base[#index]), syntax)
            }
            _ => return self.expr(expr).map(|root| self.root(expr, root, steps)),
        };
        Ok(Code { rust, syntax })
    }

    /// What a field or an element is taken from.
    fn base(&mut self, expr: &Expr, steps: Option<&mut Steps>) -> syn::Result<Code> {
        match expr {
            Expr::MethodCall(call) => {
                self.method_call(call, true).map(|root| self.root(expr, root, steps))
            }
            _ => self.place(expr, steps),
        }
    }

    fn root(
        &mut self,
        expr: &Expr,
        Code { rust, syntax }: Code,
        steps: Option<&mut Steps>,
    ) -> Code {
        match steps {
            Some(steps) if !matches!(expr, Expr::Path(_)) => {
                Code { rust: self.step(steps, &rust, expr.span()), syntax }
            }
            _ => Code { rust, syntax },
        }
    }

    fn refuse_slice_of_own_element(&self, base: &Expr, index: &Expr) -> syn::Result<()> {
        let variable = self.named_variable(base).map(|found| &self.scopes.bindings[found]);
        if variable.is_some_and(|variable| variable.is_own_element)
            && matches!(unparenthesised(index), Expr::Range(_))
        {
            let advice = "to read other items' elements use a `Table`, and to write them a `Part`";
            return Err(super::unsupported(index, "a slice of an `In` or an `Out`", advice));
        }
        Ok(())
    }

    /// What goes between the brackets after `base`, and the node of the whole.
    fn brackets(&mut self, base: Node, index: &Expr, span: Span) -> syn::Result<Code> {
        let line = self.lines.id(span);
        if let Expr::Range(range) = unparenthesised(index) {
            let zero = syn::parse_quote_spanned!(span=> 0);
            let Code { rust: start, syntax: start_node } =
                self.index(range.start.as_deref().unwrap_or(&zero))?;
            let end = range.end.as_deref().map(|end| self.index(end)).transpose()?;
            let (end, end_node) = match (end, range.limits) {
                (None, _) => (quote!(Unbounded), Bound::Unbounded),
                (Some(Code { rust, syntax }), RangeLimits::Closed(_)) => {
                    (quote!(Included(#rust)), Bound::Included(syntax))
                }
                (Some(Code { rust, syntax }), _) => {
                    (quote!(Excluded(#rust)), Bound::Excluded(syntax))
                }
            };
            return Ok(Code {
                rust: quote_spanned!(span=> __puna::within(#start, ::core::ops::Bound::#end)),
                syntax: Node::Slice(base.into(), start_node.into(), end_node.into(), line),
            });
        }
        let (Code { rust, syntax }, (slot, id)) = (self.index(index)?, self.slot());
        let sorted = sorted(index, &rust, span);
        let rust = match self.form {
            Form::Cpu if crate::group::is_trusted(index) => rust,
            Form::Cpu => quote_spanned!(span=> __puna::at_sorted(#sorted)),
            Form::Witness => {
                quote_spanned!(span=> __puna::at_twin(#slot, __puna::at_sorted(#sorted)))
            }
        };
        Ok(Code { rust, syntax: Node::Index(base.into(), syntax.into(), id, line) })
    }

    fn index(&mut self, index: &Expr) -> syn::Result<Code> {
        match index {
            // Generated code has thousands of these, so they get no slot for their type.
            Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) if number.suffix().is_empty() => {
                Ok(Code {
                    rust: index.to_token_stream(),
                    syntax: Node::Position(number.base10_parse()?),
                })
            }
            _ => self.expr(index),
        }
    }

    /// The place that is assigned, with the steps that it needs.
    fn assigned_place(&mut self, place: &Expr, steps: &mut Steps) -> syn::Result<Code> {
        self.check_use_in_phase(place, true)?;
        let (_, indices) = operands(place);
        steps.indices_left = indices.len();
        let needs_steps = !indices.into_iter().all(is_atom);
        self.place(place, needs_steps.then_some(steps))
    }

    pub(super) fn assignment(&mut self, assign: &ExprAssign) -> syn::Result<Code> {
        let Code { rust: value, syntax: value_node } = self.expr(&assign.right)?;
        let equals = assign.eq_token;
        let (mut steps, mut place_steps) = (Steps::default(), Steps::default());
        let Code { rust: place, syntax: place_node } = match &*assign.left {
            left @ (Expr::Infer(_) | Expr::Tuple(_) | Expr::Array(_)) => {
                self.destructuring(left)?
            }
            left @ (Expr::Struct(_) | Expr::Call(_)) => {
                return Err(unsupported(left, "assignment to a struct pattern", "use `let`"));
            }
            left => self.assigned_place(left, &mut place_steps)?,
        };
        let rust = if place_steps.steps.is_empty() {
            quote!(#place #equals #value)
        } else {
            let value = self.step(&mut steps, &value, assign.right.span());
            steps.variables.extend(place_steps.variables);
            steps.steps.extend(place_steps.steps);
            steps.then(&quote!(#place #equals #value))
        };
        Ok(Code { rust, syntax: Node::Assign(place_node.into(), value_node.into()) })
    }

    fn destructuring(&mut self, expr: &Expr) -> syn::Result<Code> {
        let (Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. })) =
            expr
        else {
            return match expr {
                Expr::Infer(_) => Ok(Code { rust: expr.to_token_stream(), syntax: Node::Discard }),
                _ => self.place(expr, None),
            };
        };
        let parts =
            elems.iter().map(|part| self.destructuring(part).map(|code| (code.rust, code.syntax)));
        let (rust, syntax): (Vec<_>, _) = parts.collect::<syn::Result<_>>()?;
        let rust = if matches!(expr, Expr::Tuple(_)) {
            quote!((#(#rust,)*))
        } else {
            quote!([#(#rust),*])
        };
        Ok(Code { rust, syntax: Node::Tuple(syntax) })
    }

    /// `+=` and its kin.
    pub(super) fn update(
        &mut self,
        binary: &ExprBinary,
        name: &str,
        span: Span,
    ) -> syn::Result<Code> {
        let (left, right) = (&*binary.left, &*binary.right);
        let (mut steps, mut place_steps) = (Steps::default(), Steps::default());
        let order_matters = self.order_matters(left, right);
        let fusion = self.fusing(name).zip(super::as_product(right));
        let Code { rust: value, syntax: value_node } = match fusion {
            Some((_, product)) => self.product(product)?,
            None => self.expr(right)?,
        };
        let value = self.step(&mut steps, &value, span);
        let fusing = fusion.filter(|_| self.form == Form::Cpu).map(|(marker, _)| marker);
        let Code { rust: place, syntax: target } = if order_matters {
            place_steps.indices_left = operands(left).1.len();
            self.place(left, Some(&mut place_steps))?
        } else {
            self.assigned_place(left, &mut place_steps)?
        };
        steps.variables.extend(place_steps.variables);
        let mut order = None;
        if order_matters {
            // rustc orders a `+=` of two stand-ins, each of which is primitive exactly if its operand is.
            let (value_steps, place_steps) = (std::mem::take(&mut steps.steps), place_steps.steps);
            let field = fusing.is_some().then(|| quote!(.value));
            let [left, right] = [&place, &quote!(#value #field)].map(
                |operand| quote_spanned!(span=> (&__puna::Probe(&#operand)).__puna_stand_in()),
            );
            let ([left_count, right_count], (slot, id)) =
                ([place_steps.len(), value_steps.len()].map(syn::Index::from), self.slot());
            steps.steps.push(quote!((#(#place_steps,)* #left,).#left_count += (#(#value_steps,)* #right,).#right_count));
            steps.steps.extend(
                (self.form == Form::Witness).then(|| quote!(__puna::order(#slot, #left, #right))),
            );
            order = Some(id);
        } else {
            steps.steps.extend(place_steps.steps);
        }
        let sides = [quote_spanned!(span=> &mut #place), value.to_token_stream()];
        let operands = self.operands(binary, sides, span);
        let arguments = operands.arguments();
        let (mut call, operator) = self.operator(name, span, &arguments);
        if let Some(marker) = fusing {
            call = quote_spanned!(span=> __puna::product_update(#marker, #arguments));
        }
        let call = operands.around(call);
        let update =
            Update { operator, target, value: value_node, order, line: self.lines.id(span) };
        Ok(Code { rust: steps.then(&call), syntax: Node::Update(update.into()) })
    }

    /// Whether evaluating one side of an update may change what the other side gives.
    fn order_matters(&self, place: &Expr, value: &Expr) -> bool {
        let (root, mut operands) = operands(place);
        operands.extend(Some(root).filter(|root| !matches!(root, Expr::Path(_))));
        let is_place_fixed = operands.iter().all(|operand| self.is_fixed(operand));
        !is_place_fixed
            && !self.is_fixed(value)
            && (may_write(value) || operands.into_iter().any(may_write))
    }

    /// Whether `expr` is made only of what cannot change.
    fn is_fixed(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Lit(_) => true,
            Expr::Path(_) => name::bare(expr).is_none_or(|name| {
                let mut candidates = self.scopes.candidates(Namespace::Variable, name).iter();
                candidates.all(|&found| !self.scopes.bindings[found].is_mutable)
            }),
            Expr::Paren(inner) => self.is_fixed(&inner.expr),
            Expr::Group(inner) => self.is_fixed(&inner.expr),
            Expr::Cast(cast) => self.is_fixed(&cast.expr),
            Expr::Array(array) => array.elems.iter().all(|element| self.is_fixed(element)),
            Expr::Binary(binary) => {
                !is_update(binary.op) && self.is_fixed(&binary.left) && self.is_fixed(&binary.right)
            }
            _ => false,
        }
    }
}

/// What a place lies in, and its indices.
pub fn operands(mut place: &Expr) -> (&Expr, Vec<&Expr>) {
    let mut indices = Vec::new();
    loop {
        place = match place {
            Expr::Paren(inner) => &inner.expr,
            Expr::Group(inner) => &inner.expr,
            Expr::Unary(ExprUnary { op: UnOp::Deref(_), expr, .. }) => expr,
            Expr::Field(field) => &field.base,
            Expr::Index(index) => {
                indices.push(&*index.index);
                &index.expr
            }
            root => return (root, indices),
        };
    }
}

/// Whether it is a literal or a name, which neither reads an array nor fails.
fn is_atom(expr: &Expr) -> bool {
    matches!(expr, Expr::Lit(_) | Expr::Path(_))
}

pub fn may_write(expr: &Expr) -> bool {
    struct FindWrite(bool);
    impl Visit<'_> for FindWrite {
        fn visit_expr(&mut self, expr: &Expr) {
            match expr {
                Expr::Assign(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Macro(_) => {
                    self.0 = true
                }
                Expr::Binary(binary) if is_update(binary.op) => self.0 = true,
                _ => visit::visit_expr(self, expr),
            }
        }

        fn visit_stmt_macro(&mut self, _: &syn::StmtMacro) {
            self.0 = true;
        }
    }
    let mut find = FindWrite(false);
    find.visit_expr(expr);
    find.0
}

/// A pair of the sort of `index` and its value, which `rust` computes. The sort lets a table settle its type.
pub fn sorted(index: &Expr, rust: &TokenStream, span: Span) -> TokenStream {
    match index {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) if number.suffix().is_empty() => {
            quote_spanned!(span=> __puna::untyped(#rust))
        }
        _ => quote_spanned!(span=> __puna::sort(#rust).__puna_sorted()),
    }
}
