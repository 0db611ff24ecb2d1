//! Format strings, and the macros that print.
//!
//! Each becomes a copy of its values, as nested pairs, and a closure that passes those to `write!`. The CPU calls the
//! closure on the spot. For another device the host calls it, with the values that the device has sent. So rustc checks
//! the string, and the formatting is Rust's own.

use proc_macro2::{Span, TokenStream};
use puna_syntax::{Node, Output, Text};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Ident, Lit, LitStr, Macro, Token, parse_quote_spanned};

use super::{Code, Form, Walker, located};
use crate::names;

/// The macros of `std` that stand for a literal.
const LITERAL_MACROS: [&str; 6] = ["column", "concat", "file", "line", "module_path", "stringify"];

impl Walker {
    /// `None` unless the macro of this name prints.
    pub(super) fn printing(&mut self, name: &str, call: &Macro) -> syn::Result<Option<Code>> {
        let (output, variant) = match name {
            "print" | "println" => (Output::Standard, quote!(Standard)),
            "eprint" | "eprintln" | "dbg" => (Output::Error, quote!(Error)),
            _ => return Ok(None),
        };
        let span = call.path.span();
        let mut arguments =
            Vec::from_iter(call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?);
        if name == "dbg" {
            return self.expr(&debugged(call, &arguments)).map(Some);
        }
        if arguments.is_empty() {
            arguments.push(parse_quote_spanned!(span=> ""));
        }
        let Code { rust, syntax } = self.formatted(span, &arguments, name.ends_with("ln"))?;
        Ok(Some(Code {
            rust: quote_spanned!(span=> __puna::print(__puna::Output::#variant, #rust)),
            syntax: Node::Print(syntax, output, self.lines.id(span)),
        }))
    }

    /// `arguments` start with the format string. The Rust is a `Formatted` of `puna-kernel`.
    pub(super) fn formatted(
        &mut self,
        span: Span,
        arguments: &[Expr],
        ends_line: bool,
    ) -> syn::Result<Code<Text>> {
        let Some(template) = string_literal(&arguments[0]) else {
            let message = "the message must be a string literal";
            return Err(syn::Error::new_spanned(&arguments[0], message));
        };
        let mut given: Vec<_> = arguments[1..].iter().map(named).collect();
        for name in captured_names(&template.value()) {
            if !given.iter().flat_map(|(known, _)| known).any(|known| known.unraw() == name) {
                given.extend(captured(&name, template.span()));
            }
        }

        let (mut passed, mut copies, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (name, value) in given {
            let name = name.into_iter();
            if is_literal_text(&value) {
                passed.push(quote!(#(#name =)* #value));
                continue;
            }
            let (Code { rust, syntax }, at) = (self.expr(&value)?, value.span());
            let variable = located(&names::hidden("shown", values.len()), at);
            passed.push(quote!(#(#name =)* #variable));
            copies.push((variable, quote_spanned!(at=> __puna::shown(&(#rust)))));
            values.push(syntax);
        }
        let (pattern, copies) =
            copies.iter().rfold((quote!(()), quote!(())), |rest, (name, copy)| {
                let (patterns, copies) = rest;
                (quote!((#name, #patterns)), quote!((#copy, #copies)))
            });

        let (out, write) =
            (names::hidden("out", 0), if ends_line { quote!(writeln) } else { quote!(write) });
        let closure = quote!(|#pattern, #out| ::core::#write!(#out, #template #(, #passed)*));
        let mut rust: TokenStream = quote_spanned!(span=> __puna::formatted(#copies, #closure));
        let (slot, id) = self.slot();
        if self.form == Form::Witness {
            rust = quote_spanned!(span=> __puna::format(#slot, #rust));
        }
        Ok(Code { rust, syntax: Text { template: template.value(), values, formatter: Some(id) } })
    }
}

/// What `dbg!` with these arguments stands for.
fn debugged(call: &Macro, arguments: &[Expr]) -> Expr {
    let (span, written) = (call.path.span(), call.delimiter.span().join().source_text());
    let mut rest = written.as_deref().and_then(|text| text.get(1..)).unwrap_or_default();
    let place = quote_spanned!(span=> ::core::file!(), ::core::line!(), ::core::column!());
    let value = names::hidden("debugged", 0);
    let each = arguments.iter().map(|argument| -> Expr {
        let (shown, text) = (located(&value, argument.span()), as_written(argument, &mut rest));
        parse_quote_spanned!(span=> (match (#argument) {
            #value => {
                eprintln!("[{}:{}:{}] {} = {:#?}", #place, #text, #shown);
                #value
            }
        }))
    });
    match &*Vec::from_iter(each) {
        [] => parse_quote_spanned!(span=> eprintln!("[{}:{}:{}]", #place)),
        [one] => one.clone(),
        many => parse_quote_spanned!(span=> (#(#many),*)),
    }
}

/// The text of `argument` with the user's spacing, which its tokens have lost, if `source` starts with it.
fn as_written(argument: &Expr, source: &mut &str) -> String {
    let tokens = argument.to_token_stream().to_string();
    let start = source.trim_start().trim_start_matches(',');
    let mut wanted = tokens.chars().filter(|each| !each.is_whitespace());
    let Some(rest) = wanted.try_fold(start, |rest, next| rest.trim_start().strip_prefix(next))
    else {
        return tokens;
    };
    *source = rest;
    Vec::from_iter(start[..start.len() - rest.len()].split_whitespace()).join(" ")
}

pub(super) fn string_literal(expr: &Expr) -> Option<&LitStr> {
    match expr {
        Expr::Group(group) => string_literal(&group.expr),
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text),
        _ => None,
    }
}

/// Whether the host knows the value without the device, which could not hold it.
fn is_literal_text(value: &Expr) -> bool {
    match value {
        Expr::Group(group) => is_literal_text(&group.expr),
        Expr::Lit(literal) => matches!(literal.lit, Lit::Str(_) | Lit::Char(_)),
        Expr::Macro(call) => (call.mac.path.segments.last())
            .is_some_and(|last| LITERAL_MACROS.iter().any(|name| last.ident == name)),
        _ => false,
    }
}

/// Splits `name = value`.
fn named(argument: &Expr) -> (Option<Ident>, Expr) {
    match argument {
        Expr::Assign(assign) if let Some(name) = super::bare(&assign.left) => {
            (Some(name.clone()), (*assign.right).clone())
        }
        _ => (None, argument.clone()),
    }
}

/// The argument that a name in a format string stands for. rustc words the error for one that is no name.
fn captured(name: &str, span: Span) -> Option<(Option<Ident>, Expr)> {
    let parse = |text: &str| syn::parse_str::<Ident>(text).ok();
    let mut variable = match name {
        "self" => Ident::from(<Token![self]>::default()),
        _ => parse(name).or_else(|| parse(&format!("r#{name}")))?,
    };
    variable.set_span(span);
    Some((Some(variable.clone()), syn::parse2(variable.into_token_stream()).ok()?))
}

/// The words that stand where a format string may name a value, a width or a precision.
fn captured_names(template: &str) -> Vec<String> {
    let (mut names, mut rest) = (Vec::new(), template);
    while let Some((_, after)) = rest.split_once('{') {
        if let Some(escaped) = after.strip_prefix('{') {
            rest = escaped;
            continue;
        }
        // A brace may also be the fill, which comes before the alignment.
        let is_fill =
            |at: usize| after[..at].ends_with(':') && after[at + 1..].starts_with(['<', '^', '>']);
        let Some((end, _)) = after.match_indices('}').find(|(at, _)| !is_fill(*at)) else { break };
        let (value, options) = after[..end].split_once(':').unwrap_or((&after[..end], ""));
        names.push(value.trim());
        names.extend(options.match_indices('$').filter_map(|(at, _)| {
            let word =
                options[..at].rsplit(|each: char| !each.is_alphanumeric() && each != '_').next();
            word.map(|word| word.trim_start_matches('0'))
        }));
        rest = &after[end + 1..];
    }
    let is_name = |word: &&str| word.starts_with(|first: char| !first.is_ascii_digit());
    names.into_iter().filter(is_name).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_widths_and_precisions_are_captured() {
        let names =
            super::captured_names("{{a}} {} {0} {b:?} {{{c }}} {:0d$.e$e} {f:}>1$} {:$<g$} {h");
        assert_eq!(names, ["b", "c", "d", "e", "f", "g"]);
    }
}
