//! The macros that kernel code may call: those that fail the launch, `matches!` and `cfg!`.

use proc_macro2::TokenStream;
use puna_syntax::Node;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Lit, Macro, Pat, Token, parse_quote_spanned};

use super::{Code, Form, Walker, unsupported};

/// How many values a device can report with a failure.
const MAX_VALUES: usize = 2;

impl Walker {
    pub(super) fn failure(&mut self, call: &Macro) -> syn::Result<Code> {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        if name == "cfg" {
            return Ok(self.constant_expr(call));
        }
        if name == "matches" {
            return self.expr(&call.parse_body_with(as_match)?);
        }
        let span = call.path.span();
        let (is_debug, name) =
            name.strip_prefix("debug_").map_or((false, name.as_str()), |rest| (true, rest));
        let operands = match name {
            "abort" | "panic" | "unreachable" => 0,
            "assert" => 1,
            "assert_eq" | "assert_ne" => 2,
            _ => {
                return Err(unsupported(
                    call,
                    "this macro",
                    "only `abort!`, `assert!`, their kin and `matches!` work on devices",
                ));
            }
        };
        let arguments: Vec<Expr> = call
            .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?
            .into_iter()
            .collect();
        let Some((operands, message)) = arguments.split_at_checked(operands) else {
            return Err(syn::Error::new_spanned(call, "this assertion lacks an argument"));
        };
        let (condition, text): (Expr, String) = match (name, operands) {
            (_, [condition]) => (condition.clone(), source(condition)),
            ("assert_eq", [a, b]) => (
                parse_quote_spanned!(span=> (#a) == (#b)),
                format!("{} == {}", source(a), source(b)),
            ),
            (_, [a, b]) => (
                parse_quote_spanned!(span=> (#a) != (#b)),
                format!("{} != {}", source(a), source(b)),
            ),
            ("unreachable", _) => return self.fail(call, message, "entered unreachable code"),
            _ => return self.fail(call, message, "aborted"),
        };
        let condition = match is_debug {
            true => parse_quote_spanned!(span=> !cfg!(debug_assertions) || (#condition)),
            false => condition,
        };
        let Code { rust: condition, syntax: condition_node } = self.expr(&condition)?;
        let Code { rust, syntax } =
            self.fail(call, message, &format!("assertion failed: {text}"))?;
        Ok(Code {
            rust: quote!(if #condition {} else { #rust }),
            syntax: Node::If(condition_node.into(), Node::UNIT.into(), syntax.into()),
        })
    }

    fn fail(&mut self, call: &Macro, arguments: &[Expr], default: &str) -> syn::Result<Code> {
        let span = call.path.span();
        let (pieces, values) = match arguments.split_first() {
            None => (vec![default.to_owned()], Vec::new()),
            Some((format, values)) => message(format, values)?,
        };
        let (values, nodes) = self.list(&values)?;
        let (line, path) = (self.lines.id(span), &call.path);
        // Naming the user's `abort` keeps its import in use.
        let import =
            (self.form == Form::Cpu && path.is_ident("abort")).then(|| quote!(#path!(@imported);));
        let values: TokenStream =
            values.iter().map(|value| quote_spanned!(span=> __puna::reported(#value),)).collect();
        let abort = quote_spanned!(span=> __puna::abort(&[#(#pieces),*], [#values]));
        Ok(Code { rust: quote!({ #import #abort }), syntax: Node::Fail(pieces, nodes, line) })
    }
}

/// What `matches!` with these arguments stands for.
fn as_match(input: ParseStream) -> syn::Result<Expr> {
    let (subject, _) = (input.parse::<Expr>()?, input.parse::<Token![,]>()?);
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = match input.parse::<Option<Token![if]>>()? {
        Some(keyword) => input.parse::<Expr>().map(|guard| quote!(#keyword #guard))?,
        None => TokenStream::new(),
    };
    input.parse::<Option<Token![,]>>()?;
    syn::parse2(quote!((match (#subject) { #pattern #guard => true, _ => false })))
}

fn source(expr: &Expr) -> String {
    quote!(#expr).to_string()
}

/// Splits a format string into the text around its values, and those values.
fn message(format: &Expr, given: &[Expr]) -> syn::Result<(Vec<String>, Vec<Expr>)> {
    let text = match format {
        Expr::Group(group) => return message(&group.expr, given),
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => text,
        _ => return Err(syn::Error::new_spanned(format, "the message must be a string literal")),
    };
    let invalid = || {
        let advice = format!(
            "a kernel's message takes up to {MAX_VALUES} integers, each as `{{}}` or `{{name}}`"
        );
        syn::Error::new_spanned(text, advice)
    };
    let (mut pieces, mut piece, mut values, mut given) =
        (Vec::new(), String::new(), Vec::new(), given.iter());
    let whole = text.value();
    let mut characters = whole.chars().peekable();
    while let Some(character) = characters.next() {
        if !"{}".contains(character) || characters.next_if_eq(&character).is_some() {
            piece.push(character);
            continue;
        }
        let name: String = characters.by_ref().take_while(|&next| next != '}').collect();
        values.push(match name.as_str() {
            _ if character == '}' => return Err(invalid()),
            "" => given.next().cloned().ok_or_else(invalid)?,
            name => {
                let mut name: syn::Ident = syn::parse_str(name).map_err(|_| invalid())?;
                name.set_span(text.span());
                syn::parse_quote!(#name)
            }
        });
        pieces.push(std::mem::take(&mut piece));
    }
    pieces.push(piece);
    if values.len() > MAX_VALUES || given.next().is_some() {
        Err(invalid())
    } else {
        Ok((pieces, values))
    }
}
