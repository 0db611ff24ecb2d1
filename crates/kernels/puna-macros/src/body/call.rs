//! Calls of functions and methods.
//!
//! The witness calls a function's twin, which it finds under another name or in another namespace. Plain Rust could
//! resolve the call to an unmarked function instead. So a path is also resolved as it is written, and the two are
//! compared. A method call cannot be, and the CPU form therefore calls an alias that resolves as the twin does.

use proc_macro2::TokenStream;
use puna_syntax::{Node, Path};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, Ident, PathArguments};

use super::closure::Arguments;
use super::{Code, Form, Walker, name, unsupported};
use crate::names;

/// The methods whose last argument is a closure, so that a path there names a function.
const TAKE_FUNCTIONS: [&str; 12] = [
    "exclusive_scan",
    "exclusive_scan_all",
    "fill_with",
    "for_each",
    "for_range",
    "map",
    "once",
    "reduce",
    "reduce_range",
    "scan",
    "scan_all",
    "sort_order",
];

/// The same among the methods of iterators and of `Option`.
const TAKE_FUNCTIONS_IN_STD: &str = "all and_then any filter filter_map find find_map flat_map fold is_none_or \
    is_some_and map_or map_or_else or_else position take_while then unwrap_or_else";

/// The methods of `std`'s iterators that people look for. rustc cannot word the error for a type with a lifetime.
const LACKING_ON_ITERATORS: &str = "by_ref collect cycle flatten inspect map_while max_by max_by_key min_by min_by_key \
    next_back nth partition peekable rposition scan skip_while try_fold unzip";

/// The most parameters of a function for which `puna-kernel` has a stand-in, should it lack `#[func]`.
const MOST_UNMARKED_PARAMETERS: usize = 8;

/// The function that a path leads kernel code to.
pub struct CalledPath {
    /// The function in the CPU form, and its twin in the witness.
    pub rust: TokenStream,
    /// Whether the path as it is written has to lead to the same function.
    pub is_compared: bool,
}

impl Walker {
    pub(super) fn call(&mut self, call: &ExprCall) -> syn::Result<Code> {
        let path = match &*call.func {
            Expr::Group(group) if let Expr::Path(path) = &*group.expr => path,
            Expr::Path(path) => path,
            other => {
                return Err(unsupported(
                    other,
                    "a call of a computed function",
                    "name the function",
                ));
            }
        };
        let Some(name) = path.path.segments.last().map(|last| &last.ident) else {
            return Err(unsupported(path, "an empty path", "name the function"));
        };
        let owner = path.path.segments.iter().rev().nth(1).map(|owner| &owner.ident);
        let is_default =
            name == "default" && (path.qself.is_some() || owner.is_some_and(names::is_type));
        if call.args.is_empty() && (name == "size_of" || name == "align_of" || is_default) {
            return Ok(self.constant_expr(call));
        }
        let (span, line) = (call.paren_token.span.join(), self.lines.id(name.span()));
        let Arguments { rust: values, syntax: mut nodes, closures } =
            self.arguments(&call.args, false, false)?;

        // Where no variable holds a closure, one of this name is a template's.
        let variable = self.named_variable(&call.func).filter(|_| self.variables.holds_closures);
        let (rust, syntax) = if let Some((name, found)) = name::bare(&call.func).zip(variable) {
            let Code { rust: closure, syntax } = self.variable(name, found, true);
            (
                quote_spanned!(span=> #closure(#(#values),*)),
                Node::Invoke(syntax.into(), nodes, line),
            )
        } else if names::is_of_option(&path.path, "Some") && nodes.len() == 1 {
            let rust = self.in_witness("option", quote_spanned!(span=> #path(#(#values),*)));
            (rust, Node::Some(nodes.remove(0).into()))
        } else if names::is_capitalised(name) {
            let (mut rust, slot) = self.typed(quote_spanned!(span=> #path(#(#values),*)));
            if self.form == Form::Witness {
                // rustc takes the pattern only if the path is a constructor, and not a function.
                let value = names::hidden("value", 0);
                rust = quote!((match #rust { #value @ #path(..) => #value, #value => #value }));
            }
            let fields =
                nodes.into_iter().enumerate().map(|(position, node)| (position.to_string(), node));
            (rust, Node::Struct(slot, names::spelling(name), fields.collect(), None))
        } else {
            let CalledPath { rust: mut function, is_compared } = self.callee(path, nodes.len());
            let mut identity = None;
            if is_compared {
                let ((slot, id), twin) = (self.slot(), names::hidden("twin", 0));
                let plain = names::hidden("plain", 0);
                let unknowns: Vec<_> =
                    (0..nodes.len()).map(|number| names::hidden("unknown", number)).collect();
                // Calling both with the same arguments gives them the same generics.
                let tie = quote_spanned!(span=> #twin(#(#unknowns),*).0, #plain(#(#unknowns),*));
                function = quote_spanned!(span=> ({
                    let (#twin, #plain) = (#function, #path);
                    #(let #unknowns = __puna::never();)*
                    __puna::identify(#slot, #twin, #plain, #tie);
                    #twin
                }));
                identity = Some(id);
            }
            let (rust, callee) =
                self.observe("call", quote_spanned!(span=> #function(#(#values),*)));
            (rust, Node::Call(Path { callee, identity }, nodes, line))
        };
        Ok(Code { rust: closures.around(rust), syntax })
    }

    /// `count` is how many arguments it takes.
    pub(super) fn callee(&self, path: &ExprPath, count: usize) -> CalledPath {
        let mut path = path.clone();
        let owner = path.path.segments.iter().rev().nth(1).map(|owner| owner.ident.clone());
        let is_of_primitive = owner.as_ref().is_some_and(names::is_primitive);
        let is_associated = path.qself.is_some() || owner.as_ref().is_some_and(names::is_type);
        let is_witness = self.form == Form::Witness;
        let Some(last) = path.path.segments.last_mut() else {
            return CalledPath { rust: TokenStream::new(), is_compared: false };
        };
        if is_associated {
            // Kernel code means to differ from `std` in these, and the path as it is written may be ambiguous.
            let is_compared = is_witness && !is_of_primitive && !names::is_replaced(&last.ident);
            last.ident = self.method_name(&last.ident);
            return CalledPath { rust: path.into_token_stream(), is_compared };
        }
        if !is_witness {
            return CalledPath { rust: path.into_token_stream(), is_compared: false };
        }
        let (name, span) = (last.ident.clone(), last.ident.span());
        let mut generics = std::mem::replace(&mut last.arguments, PathArguments::None);
        let stand_in = Ident::new(&format!("takes{}", count.min(MOST_UNMARKED_PARAMETERS)), span);
        let mut otherwise = quote_spanned!(span=> unmarked::#stand_in);
        if owner.as_ref().is_some_and(|module| names::is_standard(module, &name)) {
            // The twin's generics are not `std`'s, and follow from them.
            (otherwise, generics) = (quote_spanned!(span=> standard::#name), PathArguments::None);
        }
        let rust = if owner.is_none() && names::is_primitive(&name) {
            // An import of this name would be ambiguous with the type.
            quote_spanned!(span=> #path::Function::twin__marked_with_puna_func #generics)
        } else {
            // The inner import hides the outer one only if the function has a module beside it.
            quote_spanned!(span=> ({
                use __puna::#otherwise as __callee;
                {
                    use #path as __callee;
                    __puna::marked::<__callee::Function>();
                    __callee::Function::twin__marked_with_puna_func #generics
                }
            }))
        };
        CalledPath { rust, is_compared: true }
    }

    fn method_name(&self, name: &Ident) -> Ident {
        match self.form {
            // The grouped form calls these, which have no twin.
            Form::Cpu if name.to_string().starts_with("__puna_") => name.clone(),
            // The aliases of `std`'s methods belong to traits, which a `const fn` cannot call.
            Form::Cpu if self.is_const && !names::is_replaced(name) => name.clone(),
            Form::Cpu => names::alias(name),
            Form::Witness => names::twin(name),
        }
    }

    /// `is_base` says that only a field or an element of the result is used.
    pub(super) fn method_call(
        &mut self,
        call: &ExprMethodCall,
        is_base: bool,
    ) -> syn::Result<Code> {
        if let Some(failure) = super::option::as_failure(call) {
            return self.expr(&failure);
        }
        let Code { rust: mut receiver, syntax: receiver_node } = self.expr(&call.receiver)?;
        if is_base && call.method == "get" && self.is_constant(&call.receiver) {
            receiver = quote_spanned!(call.receiver.span()=> __puna::Named::in_place(#receiver));
        }
        let is_iterator =
            super::is_iterator(&call.receiver) || self.variables.iterators.has(&call.receiver);
        if is_iterator && LACKING_ON_ITERATORS.split_whitespace().any(|name| call.method == name) {
            let what = format!("`{}` on an iterator", call.method);
            return Err(unsupported(&call.method, &what, "use `fold`, `find` or a `for` loop"));
        }
        if self.form == Form::Cpu
            && !is_iterator
            && let Some(rust) = self.lending_phase(&receiver, call)?
        {
            return Ok(Code { rust, syntax: Node::UNIT });
        }
        let takes_function = TAKE_FUNCTIONS.iter().any(|name| call.method == name);
        let is_phase = takes_function
            && self
                .named_variable(&call.receiver)
                .is_some_and(|found| self.scopes.bindings[found].is_frame);
        let takes_function = takes_function
            || TAKE_FUNCTIONS_IN_STD.split_whitespace().any(|name| call.method == name);
        let Arguments { rust: values, syntax: nodes, closures } =
            self.arguments(&call.args, takes_function, is_phase)?;
        let (dot, method, generics) =
            (call.dot_token, self.method_name(&call.method), &call.turbofish);
        let (span, line) = (call.paren_token.span.join(), self.lines.id(call.method.span()));
        let observer = if self.is_concrete { "call_unless_hidden" } else { "call" };
        let (rust, slot) = self.observe(
            observer,
            quote_spanned!(span=> #receiver #dot #method #generics (#(#values),*)),
        );
        Ok(Code {
            rust: closures.around(rust),
            syntax: Node::Method(slot, receiver_node.into(), nodes, line),
        })
    }
}
