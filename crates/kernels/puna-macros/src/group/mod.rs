//! The *grouped form*: a kernel rearranged so that several items advance in step, as on a GPU.
//!
//! A compiler vectorises only an innermost loop. Here the kernel's own loops go outside, and each run of statements
//! between them, a *segment*, becomes a loop over the group's *lanes*. A variable that outlives its segment is kept
//! in an array with an element for each lane. Every item still does the same operations in the same order.
//!
//! ```text
//! let mut sum = 0.0;              for lane in 0..W { sum[lane] = 0.0 }
//! for k in 0..n {                 for k in 0..n {
//!     sum += a[k] * x[i];             for lane in 0..W { sum[lane] += a[k] * x[item(lane)] }
//! }                               }
//! ```
//!
//! A lane that jumps *pauses*, with the number of the place where it will go on, and segments skip it until then.
//!
//! The result is kernel code again, and goes through the same translation as the CPU form. It has to compile for
//! every valid kernel, so what depends on types is decided by the generated code: it starts by checking them, and
//! declines the group if one does not suit.

mod calls;
mod class;
mod flow;
mod folds;
mod guard;
mod helper;
mod lane_loop;
mod linear;
pub mod phase;
mod rewrite;
mod segment;

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Block, FnArg, Ident, Pat, PatType, Signature, Stmt, parse_quote};

use crate::body::Variables;
use crate::function::cpu_body;
use crate::kernel::{is_plain_value, lists};
use crate::names;
use crate::options::Options;
pub use class::bindings;
use class::{Class, LetOrParameter};
use flow::Jumps;
pub use helper::helper_items;
pub use rewrite::is_trusted;
use segment::Segment;
pub use segment::mentions;

/// Why code runs item by item, in words for the user.
type Reason = &'static str;

const MOST_STATEMENTS: usize = 200;
/// Each takes some kilobytes of the stack.
const MOST_STAGES: usize = 8;
const NOTHING_TO_GAIN: Reason = "it has no loop, and no read that follows the item's position";

/// The state of one translation. It is cloned to undo an attempt.
#[derive(Clone, Default)]
struct Grouper {
    /// The statements that bind the parameters for `lane`.
    open: TokenStream,
    /// In a helper, the type of its result.
    result: Option<TokenStream>,
    declarations: Vec<LetOrParameter>,
    segment: Segment,
    /// The grouped loops around the current statement, outermost first.
    loops: Vec<Jumps>,
    /// Whether some lanes may be paused here.
    is_masked: bool,
    /// The lowest position in `loops` that a jump has led out of, where a `return` counts as zero and a loop as its
    /// position plus one.
    outermost_jump: Option<usize>,
    next_id: usize,
    /// The variables that a later segment needs. A first translation finds them for the second.
    kept: BTreeSet<usize>,
    /// The declarations of the arrays and slots, and what must hold of their types.
    storage: TokenStream,
    conditions: Vec<TokenStream>,
    /// Constant expressions, any of which makes grouping worthwhile.
    gains: Vec<TokenStream>,
    has_uneven_loops: bool,
    /// As `Survey::dereferenced`.
    dereferenced: Vec<String>,
    /// Whether this is a kernel that has had no effect so far, and whether it can give a group up at such a place.
    is_pristine: bool,
    may_decline: bool,
    /// Whether a loop with masks may read a table inside a call.
    may_gather: bool,
    /// How many more reads can have a stage.
    spare_stages: usize,
    /// Whether the function has the option `fuse`.
    fuses: bool,
    /// Why the last loop that was left to run item by item was left.
    left_loop: Option<Reason>,
}

fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// The items of a kernel's `impl Kernel` that give it a grouped form, or say why it has none.
pub fn kernel_items(
    options: &Options,
    signature: &Signature,
    block: &Block,
    rank: &TokenStream,
) -> syn::Result<TokenStream> {
    let support = options.support();
    let (grouper, body) = match kernel_form(options, signature, block) {
        Ok(form) => form,
        Err(reason) => {
            return Ok(
                quote!(const UNGROUPED: ::core::option::Option<&'static str> = ::core::option::Option::Some(#reason);),
            );
        }
    };
    let (group, Grouper { gains, has_uneven_loops, may_decline, may_gather, .. }) =
        (local("group"), &grouper);
    let stages = MOST_STAGES - grouper.spare_stages;
    let body = cpu_body(options, &parse_quote!(fn run()), &syn::parse2(body)?)?;
    let safety = &signature.safety;
    let has_parts =
        typed_inputs(signature).into_iter().flatten().any(|input| is_named_as_part(&input.ty));
    let streaming_loop = has_parts.then(|| {
        quote! {
            #[inline(always)]
            fn streaming_loop() -> ::core::option::Option<#support::PieceLoop<Self, #rank>> {
                #support::streaming_loop::<Self, #rank>()
            }
        }
    });
    Ok(quote! {
        const UNGROUPED: ::core::option::Option<&'static str> = {
            use #support::{self as __puna, methods::*};
            if false #(|| #gains)* { ::core::option::Option::None } else { ::core::option::Option::Some(#NOTHING_TO_GAIN) }
        };
        const HAS_UNEVEN_LOOPS: bool = #has_uneven_loops;
        const MAY_DECLINE: bool = #may_decline;
        const MAY_GATHER: bool = #may_gather;
        const STAGES: usize = #stages;
        #streaming_loop

        #[inline(always)]
        unsafe fn run_group<const __WIDTH: usize>(#group: &mut impl #support::Group<Self, #rank>) -> bool {
            #safety #body
        }
    })
}

fn kernel_form(
    options: &Options,
    signature: &Signature,
    block: &Block,
) -> Result<(Grouper, TokenStream), Reason> {
    let (inputs, support) = (typed_inputs(signature)?, &options.support());
    if crate::kernel::is_frame(&inputs[0].ty) {
        return Err("it is a frame kernel, in which each phase is grouped by itself");
    }
    if Variables::of(signature, block).holds_closures {
        return Err("it has a closure in a variable");
    }
    let (group, lane) = (local("group"), local("lane"));
    let arguments =
        Vec::from_iter((0..inputs.len()).map(|number| names::hidden("argument", number)));
    let ((_, parameters), item) = (lists(support, &arguments[1..]), &arguments[0]);
    let mut grouper = Grouper {
        open: quote! {
            // SAFETY: every lane loop stays below the group's width.
            let (#item, #parameters) = unsafe { __puna::Group::__puna_open(#group, #lane) };
            #(let #inputs = #arguments;)*
        },
        fuses: options.fuses,
        is_pristine: true,
        spare_stages: MOST_STAGES,
        ..Grouper::default()
    };
    for (number, PatType { pat, ty, .. }) in inputs.into_iter().enumerate() {
        let is_plain = is_plain_value(ty, &signature.generics);
        let (erased, is_part) = (crate::kernel::erased(support, ty), is_named_as_part(ty));
        let needs = quote!(<#erased as __puna::Parameter>::NEEDS);
        let mut class = match (class::has_mutable_binding(pat), number) {
            (true, _) if is_plain || number == 0 => {
                return Err("it changes a parameter that it takes by value");
            }
            (true, _) => {
                grouper.conditions.push(quote!(!#needs.__puna_has_values()));
                // The tables of one struct share a lifetime, so one that has a name of its own can be assigned another.
                if !matches!(**pat, Pat::Ident(_)) {
                    grouper.conditions.push(quote!(!#needs.__puna_has_tables()));
                }
                Class::Varying
            }
            (false, 0) => Class::Item,
            (false, _) => Class::Uniform,
        };
        if is_part
            && let Pat::Ident(part) = &**pat
            && (part.mutability.is_none()
                || is_only_indexed(&part.ident, quote::ToTokens::to_token_stream(block)))
        {
            grouper.conditions.push(quote!(#needs.__puna_has_uniform_extents()));
            class = Class::Part;
        } else if class == Class::Uniform && !is_plain {
            grouper.conditions.push(quote!(#needs.__puna_is_uniform()));
        }
        grouper.declarations.push(LetOrParameter::of_parameter(pat, class, !is_plain));
    }
    grouper.translate(&block.stmts, &quote!(__puna::Pauses::<__WIDTH>::__puna_new()))
}

impl Grouper {
    /// The block that runs a group and gives `true`, or gives `false` and has done nothing.
    fn translate(
        mut self,
        statements: &[Stmt],
        pauses: &TokenStream,
    ) -> Result<(Self, TokenStream), Reason> {
        let survey = rewrite::Survey::of(statements);
        if !survey.may_gain {
            return Err(NOTHING_TO_GAIN);
        }
        if survey.repeats_a_label {
            return Err("two of its labels have one name");
        }
        if survey.has_imports {
            return Err("it has a `use` inside it");
        }
        if let Some(reason) = survey.obstacle {
            return Err(reason);
        }
        if survey.statements > MOST_STATEMENTS {
            return Err("it is too long to be compiled twice");
        }
        self.dereferenced = survey.dereferenced;
        let mut first = self.clone();
        first.block(statements)?;
        if first.gains.is_empty() {
            return Err(first.left_loop.unwrap_or(NOTHING_TO_GAIN));
        }
        self.kept = first.kept;
        let body = self.block(statements)?;
        let (Self { storage, conditions, .. }, [state, is_suited]) =
            (&self, ["pauses", "is_suited"].map(local));
        // The types are known only after the body, so that is where they are looked at, on a first turn.
        let block = quote!({
            let mut #state = #pauses;
            #storage
            let mut #is_suited = false;
            loop {
                if #is_suited {
                    // A group of no lanes only asks whether the types suit.
                    if const { __WIDTH > 0 } { #body }
                    break true;
                }
                #is_suited = true #(&& #conditions)*;
                if !#is_suited {
                    break false;
                }
            }
        });
        Ok((self, block))
    }

    fn fresh_id(&mut self) -> usize {
        self.next_id += 1;
        self.next_id
    }
}

fn typed_inputs(signature: &Signature) -> Result<Vec<&PatType>, Reason> {
    let typed = signature.inputs.iter().map(|input| match input {
        FnArg::Typed(typed)
            if typed.attrs.is_empty() && !matches!(*typed.pat, Pat::Reference(_)) =>
        {
            Ok(typed)
        }
        _ => Err("a parameter has an attribute"),
    });
    typed.collect()
}

/// Whether `code` does nothing with `part` but index and measure it. Anything else might replace it by a shorter one,
/// after its indices have been checked for the group.
fn is_only_indexed(part: &Ident, code: TokenStream) -> bool {
    use proc_macro2::{Delimiter, TokenTree as Token};
    let tokens = Vec::from_iter(code);
    (0..tokens.len()).all(|position| match &tokens[position..] {
        [Token::Group(inner), ..] => is_only_indexed(part, inner.stream()),
        [Token::Ident(name), rest @ ..] if names::spelling(name) == names::spelling(part) => {
            match rest {
                [Token::Group(index), ..] => index.delimiter() == Delimiter::Bracket,
                [Token::Punct(dot), Token::Ident(method), ..] => {
                    dot.as_char() == '.' && class::MEASURES.iter().any(|name| method == name)
                }
                _ => false,
            }
        }
        _ => true,
    })
}

fn is_named_as_part(ty: &syn::Type) -> bool {
    let syn::Type::Path(path) = crate::method::ungrouped(ty) else { return false };
    path.path.segments.last().is_some_and(|last| {
        (last.ident == "Part" || last.ident == "PartIn") && !last.arguments.is_empty()
    })
}
