//! The twin of one function: a function that never runs, and whose return type leads to its description.

use proc_macro2::{Literal, TokenStream};
use puna_syntax::{Function, Receiver};
use quote::quote;
use syn::{Attribute, Block, FnArg, Ident, ReceiverKind, Signature, Type, parse_quote};

use crate::attributes::{conditions, opposite_condition};
use crate::body::{self, Witness};
use crate::function::{closure_signature, has_type_parameters, result_type};
use crate::names;
use crate::options::Options;

/// What surrounds a function.
#[derive(Default)]
pub struct Owner {
    /// Whether a type parameter is in scope there, as `Self` is in a trait.
    pub is_generic: bool,
    /// A block that tells, while compiling, whether an unmarked method hides this one.
    pub is_hidden: Option<TokenStream>,
}

/// The same parameters under another name. It returns the result, and a type that describes the function.
pub fn signature(options: &Options, original: &Signature, name: Ident) -> syn::Result<Signature> {
    refuse_async(original)?;
    if let syn::ReturnType::Type(_, ty) = &original.output
        && matches!(**ty, Type::ImplTrait(_))
    {
        let message = "kernel code cannot return a closure or an iterator: write it in the caller";
        return Err(syn::Error::new_spanned(ty, message));
    }
    let (support, result) = (options.support(), result_type(&original.output));
    let mut twin = original.clone();
    twin.ident = name;
    twin.constness = None;
    twin.output = parse_quote!(-> (#result, impl #support::Witness));
    for (number, input) in twin.inputs.iter_mut().enumerate() {
        let FnArg::Typed(parameter) = input else { continue };
        let argument = names::hidden("argument", number);
        *parameter.pat = parse_quote!(#argument);
        let ty = match &mut *parameter.ty {
            Type::Reference(reference) => &mut *reference.elem,
            other => other,
        };
        if let Some(closure) = closure_signature(ty, &original.generics) {
            let (inputs, output) = (closure.inputs.iter().map(|input| &input.ty), &closure.output);
            let pointer = parse_quote!(fn(#(#inputs),*) #output);
            if let named @ Type::Path(_) = std::mem::replace(ty, Type::clone(&pointer)) {
                // No argument has this type any more, so the bound is what rustc infers it from.
                let bound = parse_quote!(#pointer: #support::Same<#named>);
                twin.generics.make_where_clause().predicates.push(bound);
            }
        }
    }
    Ok(twin)
}

/// The description sits in a closure that captures only the types of the parameters. A twin's type therefore does
/// not contain those of its callees, and a long chain of calls stays within rustc's limits.
pub fn body(
    options: &Options,
    owner: &Owner,
    attributes: &[Attribute],
    signature: &Signature,
    block: &Block,
) -> syn::Result<TokenStream> {
    let parameters = parameters(signature, |number, input| match input {
        FnArg::Receiver(receiver) => {
            let this = receiver.self_token;
            quote!(__puna::Slot::of(#this))
        }
        FnArg::Typed(_) => {
            let argument = names::hidden("argument", number);
            quote!(__puna::Slot::of(#argument))
        }
    });
    let (support, description) =
        (options.support(), description(options, owner, attributes, signature, block)?);
    let is_hidden = owner.is_hidden.clone().unwrap_or_else(|| quote!(false));
    Ok(quote!({
        use #support::{self as __puna, methods::*};
        struct __Twin<F, H>(F, H);
        impl<F: __puna::Describe, H> __Twin<F, H> {
            fn describe() -> __puna::Callee {
                // SAFETY: the type is private to this function, where `F` captures only slots.
                unsafe { __puna::conjure::<F>()() }
            }
        }
        // SAFETY: `F` describes the body that this twin repeats.
        unsafe impl<F: __puna::Describe, H> __puna::Witness for __Twin<F, H> {
            const FACT: __puna::Fact = __puna::Fact::Callee(Self::describe);
        }
        #parameters
        (__puna::never(), __Twin(move || #description, __puna::Hidden::<#is_hidden>::MARKER))
    }))
}

/// The body of a function that returns the description at once. That serves kernels and operators, whose generics
/// all belong to an `impl`.
pub fn describe_body(
    options: &Options,
    owner: &Owner,
    attributes: &[Attribute],
    signature: &Signature,
    block: &Block,
) -> syn::Result<TokenStream> {
    refuse_async(signature)?;
    let parameters = parameters(signature, |_, input| match input {
        FnArg::Receiver(receiver) => match &receiver.kind {
            ReceiverKind::Reference(_, _, mutability) => {
                quote!(__puna::Slot::<&#mutability Self>::new())
            }
            _ => quote!(__puna::Slot::<Self>::new()),
        },
        FnArg::Typed(syn::PatType { ty, .. }) => {
            let ty = options.unless_refused(ty);
            quote!(__puna::Slot::<#ty>::new())
        }
    });
    let (support, description) =
        (options.support(), description(options, owner, attributes, signature, block)?);
    let safety = &signature.safety;
    Ok(quote!({
        use #support::{self as __puna, methods::*};
        #parameters
        #safety #description
    }))
}

/// A block that gives the function's `Callee`. It has a `__fact` of its own because rustc limits how deeply one
/// generic function may be instantiated.
fn description(
    options: &Options,
    owner: &Owner,
    attributes: &[Attribute],
    signature: &Signature,
    block: &Block,
) -> syn::Result<TokenStream> {
    let is_concrete = !owner.is_generic && !has_type_parameters(signature);
    let Witness { rust: witness, root, code, slots, lines, names } =
        body::witness(options, signature, block, is_concrete)?;
    let function = Function {
        name: names::spelling(&signature.ident),
        tracks_caller: attributes
            .iter()
            .any(|attribute| names::is_attribute(attribute, "track_caller")),
        receiver: match signature.receiver().map(|receiver| &receiver.kind) {
            Some(ReceiverKind::Reference(_, _, None)) => Receiver::Shared,
            Some(ReceiverKind::Reference(..)) => Receiver::Exclusive,
            _ => Receiver::Value,
        },
        code,
        slots,
    };
    let tree =
        function.to_bytes().map_err(|error| syn::Error::new_spanned(&signature.ident, error))?;
    let (tree, fallbacks) = (Literal::byte_string(&tree), crate::fallback::in_body(options, block));
    Ok(quote!({
        #fallbacks
        static __SOURCE: __puna::Source =
            __puna::Source::new(#tree, ::core::file!(), ::core::module_path!(), &#lines, &const #names);
        fn __fact<W: __puna::Witness>(_: __puna::Slot<W>) -> __puna::Fact {
            W::FACT
        }
        let #root = __puna::Slot::new();
        if false {
            // Borrows are not checked in dead code, so a slot may name a type that borrows a local.
            __puna::diverge();
            #witness
        }
        // SAFETY: the tree and the facts come from one body, which rustc has checked.
        unsafe { __puna::Callee::function(&__SOURCE, __fact(#root)) }
    }))
}

/// The statements that put the type of parameter `n` in `__parameter{n}`.
fn parameters(signature: &Signature, slot: impl Fn(usize, &FnArg) -> TokenStream) -> TokenStream {
    let statements = signature.inputs.iter().enumerate().map(|(number, input)| {
        let (FnArg::Receiver(syn::Receiver { attrs, .. })
        | FnArg::Typed(syn::PatType { attrs, .. })) = input;
        let (parameter, slot, conditions) =
            (names::hidden("parameter", number), slot(number, input), conditions(attrs));
        let absent = opposite_condition(attrs)
            .map(|opposite| quote!(#opposite let #parameter = __puna::Slot::of(__puna::Absent);));
        quote!(#conditions let #parameter = #slot; #absent)
    });
    statements.collect()
}

fn refuse_async(signature: &Signature) -> syn::Result<()> {
    let refusal = |token| Err(syn::Error::new_spanned(token, "kernel code cannot be `async`"));
    signature.asyncness.as_ref().map_or(Ok(()), refusal)
}
