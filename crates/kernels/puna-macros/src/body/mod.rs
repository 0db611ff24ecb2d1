//! Walks a function body, once for each [`Form`].
//!
//! Every node yields Rust code and the node of the syntax tree. Generated tokens take the span of the code they
//! stand for, so errors and run-time locations point at the user's line, and rustc merges the error that both
//! forms cause.

mod assignment;
mod block;
mod call;
mod closure;
mod control;
mod expr;
mod failure;
mod format;
mod fuse;
mod lines;
mod name;
mod operands;
mod option;
mod pattern;
mod phase;
mod scope;
mod slots;
mod survey;
mod unit_paths;

use proc_macro2::{Span, TokenStream};
use puna_syntax::{Callable, Id, Node, Pattern, SlotId};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Block, FnArg, Ident, Lifetime, ReceiverKind, Signature};

use crate::function::result_type;
use crate::names;
use crate::options::Options;
pub use assignment::{may_write, sorted};
use block::Items;
pub use expr::is_update;
pub use failure::macro_arguments;
pub use fuse::as_product;
use lines::Lines;
pub use name::bare;
use scope::{Namespace, Scopes};
use slots::{OpenSlot, Run, SlotCounter};
pub use survey::{Variables, is_iterator, is_over_numbers};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// What runs on the CPU.
    Cpu,
    /// Dead code from which rustc infers what the syntax tree leaves open.
    Witness,
}

struct Code<S = Node> {
    rust: TokenStream,
    syntax: S,
}

/// Somewhere that `break`, `continue` or `return` can lead.
struct Target {
    id: Id,
    kind: TargetKind,
    /// How many bindings were in scope outside it.
    depth: usize,
}

#[derive(PartialEq)]
enum TargetKind {
    Body,
    Loop,
    Block,
}

/// A function's witness, and what goes beside it.
pub struct Witness {
    /// Statements that fill the slot `root`. They read the type of parameter `n` from `__parameter{n}`.
    pub rust: TokenStream,
    pub root: Ident,
    pub code: Callable,
    pub slots: Vec<SlotId>,
    /// Constant arrays of the line numbers, and of the names that rustc resolves.
    pub lines: TokenStream,
    pub names: TokenStream,
}

pub fn cpu_form(
    options: &Options,
    signature: &Signature,
    block: &Block,
) -> syn::Result<TokenStream> {
    Ok(Walker::new(Form::Cpu, options, signature, block, false).function(signature, block)?.rust)
}

/// `is_concrete` says that no type parameter is in scope, so that rustc knows the `impl` behind every call.
pub fn witness(
    options: &Options,
    signature: &Signature,
    block: &Block,
    is_concrete: bool,
) -> syn::Result<Witness> {
    let mut walker = Walker::new(Form::Witness, options, signature, block, is_concrete);
    let Code { rust, syntax: code } = walker.function(signature, block)?;
    let Run { rust, mut open } = walker.slots.close(Run { rust, open: walker.open });
    let OpenSlot { name: root, leaves: slots } = open.pop().expect("the result has a slot");
    Ok(Witness {
        rust,
        root,
        code,
        slots,
        lines: walker.lines.numbers(),
        names: walker.scopes.answers(),
    })
}

struct Walker {
    form: Form,
    is_concrete: bool,
    is_const: bool,
    fuses: bool,
    has_verdict: bool,
    returns_nothing: bool,
    variables: Variables,
    scopes: Scopes,
    /// The enclosing blocks that declare or import items, outermost first.
    items: Vec<Items>,
    targets: Vec<Target>,
    next_id: Id,
    /// Inside a phase, how many bindings belong to the code around it.
    outside_phase: usize,
    slots: SlotCounter,
    /// The slots of the statement that is being walked.
    open: Vec<OpenSlot>,
    /// The statements that ask rustc about the names in a pattern, for the start of the code that the pattern guards.
    questions: TokenStream,
    /// In the pattern of a witness's arm, the witnesses of the paths that [`unit_paths`] is about.
    unit_paths: Option<Vec<TokenStream>>,
    /// The statements that open the witness, and those that end it, when all types are known.
    first: TokenStream,
    last: Run,
    lines: Lines,
}

impl Walker {
    fn new(
        form: Form,
        options: &Options,
        signature: &Signature,
        block: &Block,
        is_concrete: bool,
    ) -> Self {
        Self {
            form,
            is_concrete,
            fuses: options.fuses,
            has_verdict: options.has_verdict,
            is_const: signature.constness.is_some(),
            returns_nothing: matches!(signature.output, syn::ReturnType::Default),
            variables: Variables::of(signature, block),
            scopes: Scopes::default(),
            items: Vec::new(),
            targets: Vec::new(),
            next_id: 0,
            outside_phase: 0,
            slots: SlotCounter::default(),
            open: Vec::new(),
            questions: TokenStream::new(),
            unit_paths: None,
            first: TokenStream::new(),
            last: Run::default(),
            lines: Lines::default(),
        }
    }

    fn function(&mut self, signature: &Signature, block: &Block) -> syn::Result<Code<Callable>> {
        block::refuse_conditions(block)?;
        let (mut bindings, mut parameters) = (TokenStream::new(), Vec::new());
        for (number, input) in signature.inputs.iter().enumerate() {
            let (attributes, Code { rust: pattern, syntax }) = match input {
                FnArg::Receiver(receiver) => (&receiver.attrs, self.receiver(receiver)?),
                FnArg::Typed(typed) => {
                    let syntax = self.typed_pattern(&typed.pat, &typed.ty)?;
                    (&typed.attrs, Code { rust: typed.pat.to_token_stream(), syntax })
                }
            };
            let ((slot, id), parameter) = (self.slot(), names::hidden("parameter", number));
            let conditions = crate::attributes::conditions(attributes);
            bindings.extend(quote! {
                __puna::declared(#slot, #parameter.value());
                #conditions let #pattern = #parameter.value();
            });
            parameters.push((syntax, id));
        }
        let Code { mut rust, syntax: body } = self.body(|walker| walker.block(block))?;
        let (slot, result) = self.slot();
        if self.form == Form::Witness {
            let (ty, value) = (result_type(&signature.output), names::hidden("result", 0));
            let (first, last) = (&self.first, &self.last.rust);
            rust = quote!(#first #bindings let #value: #ty = #rust; __puna::declared(#slot, #value); #last);
            self.open.append(&mut self.last.open);
        }
        Ok(Code { rust, syntax: Callable { parameters, result, body } })
    }

    fn receiver(&mut self, receiver: &syn::Receiver) -> syn::Result<Code<Pattern>> {
        let is_exclusive = match &receiver.kind {
            ReceiverKind::Value => false,
            ReceiverKind::Reference(_, _, mutability) => mutability.is_some(),
            _ => return Err(unsupported(receiver, "a typed `self`", "write `self` or `&self`")),
        };
        let (name, id) = (Ident::from(receiver.self_token), self.fresh_id());
        let binding = self.scopes.declare(Namespace::Variable, &name, id);
        binding.is_mutable = receiver.mutability.is_some();
        binding.is_exclusive_reference = is_exclusive;
        let syntax = Pattern::Bind(id, binding.is_mutable, Box::new(Pattern::Any));
        let (mutability, name) = (receiver.mutability, name::in_witness(&name));
        Ok(Code { rust: quote!(#mutability #name), syntax })
    }

    /// The body of a function or a closure, which `return` leaves.
    fn body(&mut self, inner: impl FnOnce(&mut Self) -> syn::Result<Code>) -> syn::Result<Code> {
        let (id, Code { rust, syntax }) = self.with_target(TargetKind::Body, None, inner)?;
        let label = body_label(id);
        let rust = if self.form == Form::Cpu { rust } else { quote!(#label: { #rust }) };
        Ok(Code { rust, syntax: Node::Labelled(id, syntax.into()) })
    }

    fn with_target<T>(
        &mut self,
        kind: TargetKind,
        label: Option<&syn::Label>,
        inner: impl FnOnce(&mut Self) -> syn::Result<T>,
    ) -> syn::Result<(Id, T)> {
        let id = self.fresh_id();
        self.targets.push(Target { id, kind, depth: self.scopes.bindings.len() });
        let result = self.scoped(|walker| {
            if let Some(label) = label {
                walker.scopes.declare(Namespace::Label, &label.name.ident, id);
            }
            inner(walker)
        })?;
        self.targets.pop();
        Ok((id, result))
    }

    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> syn::Result<T>) -> syn::Result<T> {
        let depth = self.scopes.enter();
        let result = inner(self);
        self.scopes.leave(depth);
        result
    }

    fn fresh_id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id
    }

    /// A new slot of the current statement. The witness must give it a type.
    fn slot(&mut self) -> (Ident, SlotId) {
        let (slot, id) = self.slots.leaf();
        let name = slot.name.clone();
        if self.form == Form::Witness {
            self.open.push(slot);
        }
        (name, id)
    }

    /// A slot whose witness depends on a type that rustc may not know yet. The variable has to be given that type, and
    /// the end of the witness calls its method `question`.
    fn late_slot(&mut self, question: &str) -> (Ident, SlotId) {
        let (slot, id) = self.slots.leaf();
        let (seen, name, question) =
            (names::hidden("seen", id), &slot.name, Ident::new(question, Span::call_site()));
        self.first.extend(quote!(let #seen = __puna::Slot::new();));
        self.last.rust.extend(quote!(__puna::call(#name, #seen.#question());));
        self.last.open.push(slot);
        (seen, id)
    }

    /// In the witness, passes `rust` through the function `observer`, which gives a new slot its type.
    fn observe(&mut self, observer: &str, rust: TokenStream) -> (TokenStream, SlotId) {
        let (slot, id) = self.slot();
        match self.form {
            Form::Cpu => (rust, id),
            Form::Witness => (wrapped(observer, Some(&slot), rust), id),
        }
    }

    /// Has a slot learn the type of `rust`, which must be plain data.
    fn typed(&mut self, rust: TokenStream) -> (TokenStream, SlotId) {
        let rust = match self.form {
            Form::Cpu => rust,
            Form::Witness => asked("held", rust, "__puna_typed"),
        };
        self.observe("call", rust)
    }

    /// An expression that rustc evaluates, so that every device gets the same bits.
    fn constant(&mut self, expr: &impl ToTokens) -> (TokenStream, SlotId) {
        let rust = expr.to_token_stream();
        if self.form == Form::Cpu {
            return (rust, 0);
        }
        let ((first, _), reader) = (ends(&rust), names::hidden("reader", 0));
        let closure = quote_spanned!(first=> |#reader| #reader.read(&(#rust)));
        let (rust, slot) = self.observe("call", asked("constant", closure, "__puna_constant"));
        (self.unless_refused(rust), slot)
    }

    /// In the witness of a kernel, keeps rustc from repeating an error of the CPU form about the value `rust`.
    fn unless_refused(&self, rust: TokenStream) -> TokenStream {
        if self.form == Form::Cpu || !self.has_verdict {
            return rust;
        }
        let (first, last) = ends(&rust);
        let path = quote_spanned!(first=> __puna::unless_refused::<__Verdict, _>);
        quote_spanned!(last=> #path(#rust))
    }

    /// In the witness, passes `rust` through `check`, whose bounds say what kernel code can do with it.
    fn in_witness(&self, check: &str, rust: TokenStream) -> TokenStream {
        match self.form {
            Form::Cpu => rust,
            Form::Witness => wrapped(check, None, rust),
        }
    }
}

fn body_label(id: Id) -> Lifetime {
    Lifetime::new(&format!("'__body{id}"), Span::mixed_site())
}

/// The spans of the first and the last token.
fn ends(tokens: &TokenStream) -> (Span, Span) {
    let mut spans = tokens.clone().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    (first, spans.last().unwrap_or(first))
}

/// The same hidden variable, with errors about it shown at `span`.
fn located(variable: &Ident, span: Span) -> Ident {
    let mut variable = variable.clone();
    variable.set_span(variable.span().located_at(span));
    variable
}

/// A call of a support function on `rust`, which starts and ends where `rust` does.
fn wrapped(function: &str, slot: Option<&Ident>, rust: TokenStream) -> TokenStream {
    let (first, last) = ends(&rust);
    let slot = slot.map(|slot| located(slot, first)).into_iter();
    let function = Ident::new(function, first);
    let path = quote_spanned!(first=> __puna::#function);
    quote_spanned!(last=> #path(#(#slot,)* #rust))
}

/// The same, and then a call of `method`, whose errors are shown where `rust` starts.
fn asked(function: &str, rust: TokenStream, method: &str) -> TokenStream {
    let (first, last) = ends(&rust);
    let (receiver, method) = (wrapped(function, None, rust), Ident::new(method, first));
    quote_spanned!(last=> #receiver.#method())
}

fn unsupported(tokens: impl ToTokens, what: &str, advice: &str) -> syn::Error {
    syn::Error::new_spanned(tokens, format!("kernel code cannot contain {what}: {advice}"))
}
