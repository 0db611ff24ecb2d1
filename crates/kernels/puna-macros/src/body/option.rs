//! `Some`, `None` and `?`. What is in an `Option` need not be plain data, so these are not as other variants.

use puna_syntax::Node;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprLit, ExprMethodCall, ExprPath, ExprTry, Lit, LitStr, parse_quote_spanned};

use super::{Code, Form, TargetKind, Walker, body_label};
use crate::names;

impl Walker {
    /// Its type is often known only later, so the end of the witness asks whether that is plain data.
    pub(super) fn none(&mut self, path: &ExprPath) -> Code {
        let (mut rust, (seen, id)) = (path.to_token_stream(), self.late_slot("__puna_describe"));
        if self.form == Form::Witness {
            rust = super::wrapped("tied", Some(&seen), rust);
        }
        Code { rust, syntax: Node::None(id) }
    }

    pub(super) fn propagation(&mut self, tried: &ExprTry) -> syn::Result<Code> {
        let (mut bodies, mark) = (
            self.targets.iter().filter(|target| target.kind == TargetKind::Body),
            tried.question_token,
        );
        let id = bodies.next_back().map_or(0, |body| body.id);
        if bodies.next().is_none() && self.returns_nothing {
            let message = "`?` needs a function that returns an `Option`: use `let Some(x) = .. else { return };`";
            return Err(syn::Error::new_spanned(mark, message));
        }
        let Code { rust, syntax } = self.expr(&tried.expr)?;
        let (label, value) = (body_label(id), names::hidden("value", 0));
        let rust = match self.form {
            Form::Cpu => quote!(#rust #mark),
            Form::Witness => quote_spanned!(mark.span=> (match __puna::Tried::branch(#rust) {
                ::core::result::Result::Ok(#value) => #value,
                ::core::result::Result::Err(#value) => break #label __puna::Tried::failure(#value),
            })),
        };
        Ok(Code { rust, syntax: Node::Try(id, syntax.into()) })
    }
}

/// What `expect` with a literal stands for, since only a macro can give a failure its text.
pub fn as_failure(call: &ExprMethodCall) -> Option<Expr> {
    let Some(Expr::Lit(ExprLit { lit: Lit::Str(text), .. })) = call.args.first() else {
        return None;
    };
    let escaped = text.value().replace('{', "{{").replace('}', "}}");
    let (text, receiver) = (LitStr::new(&escaped, text.span()), &call.receiver);
    (call.method == "expect" && call.args.len() == 1).then(
        || parse_quote_spanned!(call.method.span()=> (#receiver).unwrap_or_else(|| panic!(#text))),
    )
}
