//! The grouped forms of a helper.
//!
//! It has up to two. The *plain* one is for a caller in which no lane is paused, and whose lanes share the arguments
//! that say how long the helper's loops are. The other takes any lanes and arguments, and pays for that with masks.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Block, ExprForLoop, ExprMethodCall, PatType, Signature, Stmt, Type, parse_quote};

use super::class::{Class, LetOrParameter, bindings, has_mutable_binding};
use super::folds::Fold;
use super::segment::mentions;
use super::{Grouper, flow, local, typed_inputs};
use crate::function::{cpu_body, result_type};
use crate::names::spelling;
use crate::options::Options;

/// What a caller knows of its lanes, as the constant of a `Shared`: whether all run, and which arguments they share.
pub fn shared_bits(all_run: bool, arguments: impl IntoIterator<Item = bool>) -> u64 {
    let facts = [all_run].into_iter().chain(arguments).take(u64::BITS as usize);
    facts.enumerate().map(|(bit, holds)| u64::from(holds) << bit).sum()
}

/// The items of a helper's `impl Function` that give it a grouped form, if it gains from one.
pub fn helper_items(
    options: &Options,
    signature: &Signature,
    block: &Block,
) -> syn::Result<TokenStream> {
    let bounds = loop_bounds(&typed_inputs(signature).unwrap_or_default(), block);
    let Some((Grouper { gains, .. }, mut body)) = helper_form(options, signature, block, None)
    else {
        return Ok(TokenStream::new());
    };
    if let Some((_, plain)) = helper_form(options, signature, block, Some(&bounds)) {
        let needed = shared_bits(true, bounds);
        body = quote!({ if const { __SHARED & #needed == #needed } #plain else #body });
    }
    let (support, [given, arguments, results]) =
        (options.support(), ["given", "arguments", "results"].map(local));
    let types = typed_inputs(signature).into_iter().flatten().map(|input| &input.ty);
    let (generics, bounds) = (signature.generics.params.iter(), &signature.generics.where_clause);
    let (result, body) = (
        result_type(&signature.output),
        cpu_body(options, &parse_quote!(fn run()), &syn::parse2(body)?)?,
    );
    Ok(quote! {
        pub const __PUNA_GAINS_FROM_GROUPS: bool = {
            use #support::{self as __puna, methods::*};
            false #(|| #gains)*
        };

        /// # Safety
        ///
        /// The arguments and the results are plain data.
        #[inline(always)]
        pub unsafe fn __puna_run_group<#(#generics,)* const __WIDTH: usize, const __SHARED: u64>(
            _: #support::Shared<__SHARED>,
            #given: #support::Pauses<__WIDTH>,
            #arguments: (#(&#support::Kept<#types, __WIDTH>,)*),
            #results: &mut #support::Kept<#result, __WIDTH>,
        ) -> bool #bounds #body
    })
}

/// The plain form if `shared` says which arguments are the same in all lanes.
fn helper_form(
    options: &Options,
    signature: &Signature,
    block: &Block,
    shared: Option<&[bool]>,
) -> Option<(Grouper, TokenStream)> {
    let inputs = typed_inputs(signature).ok()?;
    let is_ordinary = matches!(signature.safety, syn::Safety::Default)
        && signature.generics.lifetimes().next().is_none();
    let syn::ReturnType::Type(_, result) = &signature.output else { return None };
    if !is_ordinary
        || crate::body::Variables::of(signature, block).holds_closures
        || !inputs.iter().map(|input| &input.ty).chain([result]).all(|ty| is_by_value(ty))
    {
        return None;
    }
    let (arguments, lane) = (local("arguments"), local("lane"));
    let mut statements: Vec<Stmt> = Vec::new();
    let mut grouper = Grouper {
        result: Some(result.to_token_stream()),
        is_masked: shared.is_none(),
        fuses: options.fuses,
        ..Grouper::default()
    };
    for (number, input) in inputs.into_iter().enumerate() {
        let (is_shared, number) =
            (shared.is_some_and(|shared| shared[number]), syn::Index::from(number));
        // SAFETY: the caller promises that the arguments are plain data.
        if is_shared {
            grouper.open.extend(quote!(let #input = unsafe { #arguments.#number.__puna_get(0) };));
            grouper.declarations.push(LetOrParameter::of_parameter(
                &input.pat,
                Class::Uniform,
                false,
            ));
        } else {
            statements
                .push(parse_quote!(let #input = unsafe { #arguments.#number.__puna_get(#lane) };));
        }
    }
    statements.extend(block.stmts.iter().cloned());
    if let Some(Stmt::Expr(tail, None)) = statements.last()
        && !flow::is_statement_loop(tail)
    {
        *statements.last_mut()? = parse_quote!(return #tail;);
    } else if let Some(Stmt::Macro(call)) = statements
        .last()
        .filter(|last| matches!(last, Stmt::Macro(call) if call.semi_token.is_none()))
    {
        *statements.last_mut()? = parse_quote!(return #call;);
    }
    let given = local("given");
    grouper.translate(&statements, &quote!(#given.__puna_for_callee())).ok()
}

/// The names in the ranges of `for` loops and folds.
#[derive(Default)]
struct Ranges(TokenStream);

impl Visit<'_> for Ranges {
    fn visit_expr_for_loop(&mut self, each: &ExprForLoop) {
        each.expr.to_tokens(&mut self.0);
        visit::visit_expr_for_loop(self, each);
    }

    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        self.0.extend(Fold::of(call).map(|fold| fold.range().to_token_stream()));
        visit::visit_expr_method_call(self, call);
    }
}

/// For each parameter, whether the length of a loop depends on it.
fn loop_bounds(inputs: &[&PatType], block: &Block) -> Vec<bool> {
    let mut ranges = Ranges::default();
    ranges.visit_block(block);
    let names = mentions(ranges.0);
    let is_bound = |PatType { pat, .. }: &PatType| {
        !has_mutable_binding(pat)
            && bindings(pat).iter().any(|each| names.contains(&spelling(&each.ident)))
    };
    Vec::from_iter(inputs.iter().enumerate().map(|(number, input)| number < 63 && is_bound(input)))
}

/// Whether the type, as it is written, neither borrows, nor is opaque, nor is the key to a parameter.
fn is_by_value(ty: &Type) -> bool {
    match ty {
        Type::Group(group) => is_by_value(&group.elem),
        Type::Array(array) => is_by_value(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().all(is_by_value),
        Type::Path(path) => {
            let words = mentions(path.to_token_stream());
            !path.to_token_stream().to_string().contains(['&', '\''])
                && !["impl", "Item", "Frame1", "Frame2", "Frame3"]
                    .iter()
                    .any(|word| words.contains(*word))
        }
        _ => false,
    }
}
