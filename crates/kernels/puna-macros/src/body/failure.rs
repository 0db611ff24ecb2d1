//! The macros that kernel code may call: those that fail the launch or print, `matches!` and `cfg!`.

use proc_macro2::TokenStream;
use puna_syntax::{Node, Text};
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Macro, Pat, Token, parse_quote_spanned};

use super::format::string_literal;
use super::{Code, Form, Walker, unsupported};

impl Walker {
    pub(super) fn failure(&mut self, call: &Macro) -> syn::Result<Code> {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        if name == "cfg" {
            return Ok(self.constant_expr(call));
        }
        if name == "matches" {
            return self.expr(&call.parse_body_with(as_match)?);
        }
        if let Some(code) = self.printing(&name, call)? {
            return Ok(code);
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
                    "only `abort!`, `assert!`, `println!`, `dbg!`, their kin and `matches!` work on devices",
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
        let (line, path) = (self.lines.id(span), &call.path);
        // Naming the user's `abort` keeps its import in use.
        let import =
            (self.form == Form::Cpu && path.is_ident("abort")).then(|| quote!(#path!(@imported);));
        let Code { rust: abort, syntax: text } = match plain_text(arguments, default) {
            Some(template) => Code {
                rust: quote_spanned!(span=> __puna::abort(&[#template], [])),
                syntax: Text { template, values: Vec::new(), formatter: None },
            },
            None => {
                let Code { rust, syntax } = self.formatted(span, arguments, false)?;
                Code { rust: quote_spanned!(span=> __puna::abort_with(#rust)), syntax }
            }
        };
        Ok(Code { rust: quote!({ #import #abort }), syntax: Node::Fail(text, line) })
    }
}

/// The expressions among the arguments of a macro.
pub fn macro_arguments(call: &Macro) -> Vec<Expr> {
    if call.path.segments.last().is_some_and(|last| last.ident == "matches") {
        return Vec::from_iter(call.parse_body_with(as_match));
    }
    Vec::from_iter(
        call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).unwrap_or_default(),
    )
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

/// The message, if there is nothing in it to format.
fn plain_text(arguments: &[Expr], default: &str) -> Option<String> {
    match arguments {
        [] => Some(default.to_owned()),
        [text] => {
            string_literal(text).map(syn::LitStr::value).filter(|text| !text.contains(['{', '}']))
        }
        _ => None,
    }
}
