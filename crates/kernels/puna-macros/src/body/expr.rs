//! Values and operators.

use proc_macro2::{Span, TokenStream};
use puna_syntax::{Comparison, Literal, Node, Path, SlotId};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprStruct, ExprUnary, Ident, Lit, UnOp};

use super::operands;
use super::{Code, Form, Walker, lines, unsupported};
use crate::names::{self, label, spelling};

impl Walker {
    pub(super) fn expr(&mut self, expr: &Expr) -> syn::Result<Code> {
        match expr {
            Expr::Lit(literal) => self.literal(expr, &literal.lit, false),
            Expr::Path(path) => self.path(expr, path),
            Expr::Const(_) => Ok(self.constant_expr(expr)),
            Expr::Cast(cast) if self.is_constant(&cast.expr) => Ok(self.constant_expr(expr)),
            Expr::Paren(paren) => {
                Ok(parenthesised(self.expr(&paren.expr)?, paren.paren_token.span.join()))
            }
            Expr::Group(group) => {
                Ok(parenthesised(self.expr(&group.expr)?, group.group_token.span))
            }
            Expr::Cast(_)
            | Expr::Tuple(_)
            | Expr::Array(_)
            | Expr::Repeat(_)
            | Expr::Reference(_) => self.composite(expr),
            Expr::Struct(literal) => self.struct_literal(literal),
            Expr::Field(_) | Expr::Index(_) | Expr::Unary(ExprUnary { op: UnOp::Deref(_), .. }) => {
                self.place(expr, None)
            }
            Expr::Unary(unary) => self.unary(expr, unary),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => self.assignment(assign),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call, false),
            Expr::Macro(call) => self.failure(&call.mac),
            _ => self.control(expr),
        }
    }

    fn composite(&mut self, expr: &Expr) -> syn::Result<Code> {
        let (rust, syntax) = match expr {
            Expr::Cast(cast) => {
                let (Code { rust, syntax }, keyword, ty) =
                    (self.expr(&cast.expr)?, cast.as_token, &cast.ty);
                let rust = if self.form == Form::Cpu && may_truncate(cast) {
                    let (value, whole) = (names::hidden("cast", 0), names::hidden("whole", 0));
                    quote!((match #rust {
                        #value => match __puna::truncated::<#ty, _>(&#value) {
                            ::core::option::Option::Some(#whole) => #whole,
                            ::core::option::Option::None => #value #keyword #ty,
                        }
                    }))
                } else {
                    quote!(#rust #keyword #ty)
                };
                let (rust, slot) = self.typed(rust);
                (rust, Node::Cast(slot, syntax.into()))
            }
            Expr::Tuple(tuple) => {
                let (rust, syntax) = self.list(&tuple.elems)?;
                (quote_spanned!(tuple.paren_token.span.join()=> (#(#rust,)*)), Node::Tuple(syntax))
            }
            Expr::Array(array) => {
                let ((rust, syntax), span) =
                    (self.list(&array.elems)?, array.bracket_token.span.join());
                let (rust, slot) = self.typed(quote_spanned!(span=> [#(#rust),*]));
                (rust, Node::Array(slot, syntax))
            }
            Expr::Repeat(repeat) => {
                let (Code { rust, syntax }, length) = (self.expr(&repeat.expr)?, &repeat.len);
                let span = repeat.bracket_token.span.join();
                let (rust, slot) = self.typed(quote_spanned!(span=> [#rust; #length]));
                (rust, Node::Repeat(slot, syntax.into()))
            }
            Expr::Reference(borrow) => {
                let (Code { rust, syntax }, and, mutability) =
                    (self.expr(&borrow.expr)?, borrow.and_token, borrow.mutability);
                (quote!(#and #mutability #rust), Node::Borrow(syntax.into(), mutability.is_some()))
            }
            _ => return self.expr(expr),
        };
        Ok(Code { rust, syntax })
    }

    pub(super) fn list<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> syn::Result<(Vec<TokenStream>, Vec<Node>)> {
        exprs.into_iter().map(|expr| self.expr(expr).map(|code| (code.rust, code.syntax))).collect()
    }

    fn literal(&mut self, whole: &Expr, literal: &Lit, is_negative: bool) -> syn::Result<Code> {
        if let Lit::Str(text) = literal {
            let (span, line) = (text.span(), lines::number(text.span()));
            let message = quote_spanned!(span=> __puna::message(#text, ::core::file!(), #line));
            let syntax = Node::Message(text.value(), self.lines.id(span));
            return Ok(Code { rust: quote!((const { #message })), syntax });
        }
        let value = literal_syntax(literal, is_negative)?;
        let (rust, slot) = self.observe("literal", whole.to_token_stream());
        Ok(Code { rust: self.unless_refused(rust), syntax: Node::Literal(slot, value) })
    }

    fn struct_literal(&mut self, literal: &ExprStruct) -> syn::Result<Code> {
        let (values, nodes) = self.list(literal.fields.iter().map(|field| &field.expr))?;
        let fields = literal.fields.iter().zip(values).map(|(field, value)| {
            let member = &field.member;
            let is_shorthand = field.colon_token.is_none()
                && value.to_string() == member.to_token_stream().to_string();
            if is_shorthand { value } else { quote!(#member: #value) }
        });
        let labels = literal.fields.iter().map(|field| label(&field.member));
        let (rest, rest_node) = match &literal.rest {
            Some(rest) => self
                .expr(rest)
                .map(|Code { rust, syntax }| (quote!(..#rust), Some(syntax.into())))?,
            None => (TokenStream::new(), None),
        };
        let path = &literal.path;
        let (rust, slot) = self
            .typed(quote_spanned!(literal.brace_token.span.join()=> #path { #(#fields,)* #rest }));
        let name = path.segments.last().map(|last| spelling(&last.ident)).unwrap_or_default();
        Ok(Code { rust, syntax: Node::Struct(slot, name, labels.zip(nodes).collect(), rest_node) })
    }

    fn unary(&mut self, whole: &Expr, unary: &ExprUnary) -> syn::Result<Code> {
        if let (UnOp::Neg(_), Expr::Lit(literal)) = (unary.op, &*unary.expr) {
            return self.literal(whole, &literal.lit, true);
        }
        let (Code { mut rust, syntax }, span) = (self.expr(&unary.expr)?, unary.op.span());
        let name = if matches!(unary.op, UnOp::Neg(_)) { "neg" } else { "not" };
        if self.may_refer_to_number(&unary.expr) {
            rust = operands::read_alone(&rust, span);
        }
        let (rust, callee) = self.operator(name, span, &rust);
        let path = Path { callee, identity: None };
        Ok(Code { rust, syntax: Node::Call(path, vec![syntax], self.lines.id(span)) })
    }

    /// A call of the support function for an operator, or in the witness of its twin.
    pub(super) fn operator(
        &mut self,
        name: &str,
        span: Span,
        operands: &TokenStream,
    ) -> (TokenStream, SlotId) {
        let (slot, id) = self.slot();
        let rust = match self.form {
            Form::Cpu => {
                let function = Ident::new(name, span);
                quote_spanned!(span=> __puna::#function(#operands))
            }
            Form::Witness => {
                let function = Ident::new(&format!("{name}_twin"), span);
                quote_spanned!(span=> __puna::#function(#slot, #operands))
            }
        };
        (rust, id)
    }

    fn binary(&mut self, binary: &ExprBinary) -> syn::Result<Code> {
        let (op, (class, span)) = (binary.op, classify(binary.op)?);
        if let OperatorKind::Update(name) = class {
            return self.update(binary, name, span);
        }
        if let OperatorKind::Arithmetic(name) = class
            && let Some(code) = self.fused_sum(binary, name, span)?
        {
            return Ok(code);
        }
        let Code { rust: left, syntax: left_node } = self.expr(&binary.left)?;
        let Code { rust: right, syntax: right_node } = self.expr(&binary.right)?;
        let (rust, syntax) = match class {
            OperatorKind::And => {
                (quote!(#left #op #right), Node::And(left_node.into(), right_node.into()))
            }
            OperatorKind::Or => {
                (quote!(#left #op #right), Node::Or(left_node.into(), right_node.into()))
            }
            OperatorKind::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual)) => {
                let twin =
                    quote_spanned!(span=> __puna::compared(&(#left), &(#right)).__puna_equal());
                let (twin, slot) = self.observe("call", twin);
                let node =
                    if comparison == Comparison::Equal { Node::Equal } else { Node::NotEqual };
                (
                    if self.form == Form::Cpu { quote!(#left #op #right) } else { twin },
                    node(slot, left_node.into(), right_node.into(), self.lines.id(span)),
                )
            }
            OperatorKind::Compare(comparison) => {
                let left = self.in_witness("ordered", left);
                (
                    quote!(#left #op #right),
                    Node::Order(comparison, left_node.into(), right_node.into()),
                )
            }
            OperatorKind::Arithmetic(name) | OperatorKind::Update(name) => {
                let operands = self.operands(binary, [left, right], span);
                let (call, callee) = self.operator(name, span, &operands.arguments());
                let rust = operands.around(call);
                let path = Path { callee, identity: None };
                (rust, Node::Call(path, vec![left_node, right_node], self.lines.id(span)))
            }
        };
        Ok(Code { rust, syntax })
    }
}

pub(super) fn parenthesised<S>(Code { rust, syntax }: Code<S>, span: Span) -> Code<S> {
    Code { rust: quote_spanned!(span=> (#rust)), syntax }
}

pub(super) fn unparenthesised(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            unparenthesised(expr)
        }
        _ => expr,
    }
}

pub(super) fn literal_syntax(literal: &Lit, is_negative: bool) -> syn::Result<Literal> {
    let float = |digits: &str| -> syn::Result<Literal> {
        let digits = format!("{}{digits}", if is_negative { "-" } else { "" });
        let invalid = |error| syn::Error::new_spanned(literal, error);
        let single = digits.parse::<f32>().map_err(invalid)?.to_bits();
        let double = digits.parse::<f64>().map_err(invalid)?.to_bits();
        Ok(Literal::Float(single, double))
    };
    let bits = match literal {
        Lit::Float(number) => return float(number.base10_digits()),
        Lit::Int(number) if number.suffix().starts_with('f') => {
            return float(number.base10_digits());
        }
        // In a pattern the sign is part of the literal.
        Lit::Int(number) => number.base10_parse::<i128>()? as u64,
        Lit::Byte(byte) => u64::from(byte.value()),
        Lit::Bool(truth) => u64::from(truth.value),
        _ => return Err(unsupported(literal, "text", "use numbers")),
    };
    Ok(Literal::Integer(if is_negative { bits.wrapping_neg() } else { bits }))
}

/// The kinds of binary operator. A name is that of the operator's method in `std::ops`.
#[derive(Clone, Copy)]
enum OperatorKind {
    Arithmetic(&'static str),
    Update(&'static str),
    Compare(Comparison),
    And,
    Or,
}

fn classify(op: BinOp) -> syn::Result<(OperatorKind, Span)> {
    macro_rules! classes {
        ($($variant:ident => $class:expr,)*) => {
            match op {
                $(BinOp::$variant(token) => Ok(($class, token.spans[0])),)*
                _ => Err(unsupported(op, "this operator", "call a function")),
            }
        };
    }
    use OperatorKind::{Arithmetic, Compare, Update};
    classes! {
        Add => Arithmetic("add"), AddAssign => Update("add_assign"),
        Sub => Arithmetic("sub"), SubAssign => Update("sub_assign"),
        Mul => Arithmetic("mul"), MulAssign => Update("mul_assign"),
        Div => Arithmetic("div"), DivAssign => Update("div_assign"),
        Rem => Arithmetic("rem"), RemAssign => Update("rem_assign"),
        BitAnd => Arithmetic("bitand"), BitAndAssign => Update("bitand_assign"),
        BitOr => Arithmetic("bitor"), BitOrAssign => Update("bitor_assign"),
        BitXor => Arithmetic("bitxor"), BitXorAssign => Update("bitxor_assign"),
        Shl => Arithmetic("shl"), ShlAssign => Update("shl_assign"),
        Shr => Arithmetic("shr"), ShrAssign => Update("shr_assign"),
        Eq => Compare(Comparison::Equal), Ne => Compare(Comparison::NotEqual),
        Lt => Compare(Comparison::Less), Le => Compare(Comparison::LessOrEqual),
        Gt => Compare(Comparison::Greater), Ge => Compare(Comparison::GreaterOrEqual),
        And => OperatorKind::And, Or => OperatorKind::Or,
    }
}

pub fn is_update(op: BinOp) -> bool {
    matches!(classify(op), Ok((OperatorKind::Update(_), _)))
}

/// Whether a cast may be from a float to an integer, and says nothing of the type of a literal.
fn may_truncate(cast: &syn::ExprCast) -> bool {
    let mut value = &*cast.expr;
    while let Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) =
        value
    {
        value = expr;
    }
    let is_integer =
        |name: &syn::Ident| names::is_primitive(name) && name.to_string().starts_with(['i', 'u']);
    matches!(&*cast.ty, syn::Type::Path(ty) if ty.path.get_ident().is_some_and(is_integer))
        && matches!(
            value,
            Expr::Binary(_) | Expr::Field(_) | Expr::Index(_) | Expr::MethodCall(_) | Expr::Path(_)
        )
}
