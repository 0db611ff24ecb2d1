//! The arguments of calls, and the closures among them.
//!
//! A twin takes a function pointer where its function takes a closure. The witness passes a variable that gets that
//! type, and repeats the closure's body after the call, when the types of its parameters are known.

use proc_macro2::TokenStream;
use puna_syntax::{Callable, Id, Node, Path, Pattern};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, ExprPath, Ident, ReturnType, Token};

use super::call::CalledPath;
use super::{Code, Form, Walker};
use crate::names;

#[derive(Default)]
pub struct Arguments {
    pub rust: Vec<TokenStream>,
    pub syntax: Vec<Node>,
    pub closures: Closures,
}

/// What the witness puts before and after a call for its closures.
#[derive(Default)]
pub struct Closures {
    before: TokenStream,
    after: TokenStream,
}

impl Closures {
    pub fn around(&self, call: TokenStream) -> TokenStream {
        let (Self { before, after }, result) = (self, names::hidden("result", 0));
        if before.is_empty() {
            call
        } else {
            quote!(({ #before let #result = #call; #after #result }))
        }
    }
}

impl Walker {
    pub(super) fn arguments(
        &mut self,
        list: &Punctuated<Expr, Token![,]>,
        takes_function: bool,
        is_phase: bool,
    ) -> syn::Result<Arguments> {
        let mut arguments = Arguments::default();
        for (position, argument) in list.iter().enumerate() {
            let Code { rust, syntax } = match argument {
                Expr::Closure(closure) => {
                    let outer = self.outside_phase;
                    if is_phase {
                        self.outside_phase = self.scopes.bindings.len();
                    }
                    let code = self.closure(closure, &mut arguments.closures)?;
                    self.outside_phase = outer;
                    code
                }
                // A twin takes the pointer itself or a reference to it, whichever this is.
                Expr::Reference(borrow)
                    if self.form == Form::Witness
                        && let Expr::Closure(closure) = &*borrow.expr =>
                {
                    self.closure(closure, &mut arguments.closures)?
                }
                Expr::Reference(borrow)
                    if self.form == Form::Witness && self.variables.closures.has(&borrow.expr) =>
                {
                    let Code { rust, syntax } = self.expr(&borrow.expr)?;
                    Code { rust: self.in_witness("lent", rust), syntax }
                }
                Expr::Path(path)
                    if takes_function
                        && position + 1 == list.len()
                        && self.named_variable(argument).is_none()
                        && path
                            .path
                            .segments
                            .last()
                            .is_some_and(|last| !names::is_capitalised(&last.ident)) =>
                {
                    self.passed_function(path)
                }
                _ => self.expr(argument)?,
            };
            arguments.rust.push(rust);
            arguments.syntax.push(syntax);
        }
        Ok(arguments)
    }

    fn passed_function(&mut self, path: &ExprPath) -> Code {
        let (CalledPath { rust: mut function, is_compared }, mut identity) =
            (self.callee(path, 1), None);
        if is_compared {
            let (slot, id) = self.slot();
            function =
                quote_spanned!(path.span()=> __puna::identify_passed(#slot, #function, #path));
            identity = Some(id);
        }
        let (rust, callee) = self.observe("function", function);
        Code { rust, syntax: Node::Function(Path { callee, identity }, self.lines.id(path.span())) }
    }

    /// The syntax of a closure's parameters, and its body.
    pub(super) fn closure_parts(
        &mut self,
        closure: &ExprClosure,
    ) -> syn::Result<(Vec<Pattern>, Code)> {
        self.scoped(|walker| {
            let parameters = closure
                .inputs
                .iter()
                .map(|input| walker.pattern(input))
                .collect::<syn::Result<_>>()?;
            Ok((parameters, walker.body(|walker| walker.expr(&closure.body))?))
        })
    }

    /// A closure that is no argument. In the witness it is a pointer, whose type says what the closure's does.
    pub(super) fn free_closure(&mut self, closure: &ExprClosure) -> syn::Result<Code> {
        let mut closures = Closures::default();
        let (Code { rust, syntax }, span) = (self.closure(closure, &mut closures)?, closure.span());
        if self.form == Form::Cpu {
            // Only an argument can have an attribute.
            return Ok(Code {
                rust: quote_spanned!(span=> ::core::convert::identity(#rust)),
                syntax,
            });
        }
        let types = closure.inputs.iter().map(|input| match input {
            syn::Pat::Type(typed) => typed.ty.to_token_stream(),
            _ => quote_spanned!(span=> _),
        });
        let pointer =
            quote_spanned!(span=> ::core::convert::identity::<fn(#(#types),*) -> _>(#rust));
        Ok(Code { rust: closures.around(pointer), syntax })
    }

    /// The `mut` variables in scope that `closure` may name.
    fn changing_captures(&self, closure: &ExprClosure) -> Vec<Id> {
        let mentioned = crate::group::mentions(closure.body.to_token_stream());
        let captured = self.scopes.bindings.iter().filter(|binding| {
            binding.is_mutable && mentioned.iter().any(|word| binding.is_spelled(word))
        });
        captured.map(|binding| binding.id).collect()
    }

    fn closure(&mut self, closure: &ExprClosure, closures: &mut Closures) -> syn::Result<Code> {
        let moved = closure.capture.map(|_| self.changing_captures(closure));
        let (patterns, Code { rust: body, syntax }) = self.closure_parts(closure)?;
        let (slots, ids): (Vec<_>, Vec<_>) = patterns.iter().map(|_| self.slot()).unzip();
        let (result_slot, result) = self.slot();
        let parameters = patterns.into_iter().zip(ids).collect();
        let syntax = Node::Closure(Callable { parameters, result, body: syntax }.into(), moved);
        let ExprClosure { capture, inputs_begin, inputs, inputs_end, output, .. } = closure;
        if self.form == Form::Cpu {
            let rust =
                quote!(#[inline(always)] #capture #inputs_begin #inputs #inputs_end #output #body);
            return Ok(Code { rust, syntax });
        }
        // Under a hidden name, rustc would show its errors at the attribute.
        let span = inputs_begin.span;
        let pointer = Ident::new(&format!("__closure{}", self.fresh_id()), span);
        let unknowns: Vec<_> =
            (0..inputs.len()).map(|number| names::hidden("unknown", number)).collect();
        let (inputs, result) = (inputs.iter(), names::hidden("returned", 0));
        let ty = match output {
            ReturnType::Default => quote_spanned!(span=> _),
            ReturnType::Type(_, ty) => ty.to_token_stream(),
        };
        let call = quote_spanned!(span=> #pointer(#(#unknowns),*));
        closures.before.extend(quote_spanned!(span=> let #pointer = __puna::never();));
        closures.after.extend(quote_spanned!(span=> {
            #(let #unknowns = __puna::never();)*
            let mut #result: #ty = #call;
            #(let #inputs = __puna::declared(#slots, #unknowns);)*
            #result = #body;
            __puna::declared(#result_slot, #result);
        }));
        Ok(Code { rust: pointer.into_token_stream(), syntax })
    }
}
