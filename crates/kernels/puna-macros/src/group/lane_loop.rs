//! Writes the loop over the lanes for one segment.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Ident, Pat};

use super::class::{Class, LetOrParameter, Variable};
use super::rewrite::Read;
use super::segment::{LaneStatement, Segment, label, mentions};
use super::{Grouper, local};
use crate::body::{bare, sorted};
use crate::names;

/// What becomes of the variables that a lane can change.
enum LaneWrites<'a> {
    Dropped,
    WrittenBack,
    /// They are read from copies, which the statements added here make before the loop. Otherwise the compiler sees
    /// which lanes write what they read, and spares those with a masked store, which is many times slower.
    WrittenBackFromCopies(&'a mut TokenStream),
}

/// `tokens` with another name for that label, since rustc warns of one label inside another of its name.
fn relabelled(tokens: TokenStream, name: &str) -> TokenStream {
    let rename = |token| match token {
        TokenTree::Ident(word) if word == label().ident => Ident::new(name, word.span()).into(),
        TokenTree::Group(group) => {
            let mut renamed =
                proc_macro2::Group::new(group.delimiter(), relabelled(group.stream(), name));
            renamed.set_span(group.span());
            renamed.into()
        }
        other => other,
    };
    tokens.into_iter().map(rename).collect()
}

/// Makes a lane loop that seldom runs work on copies. It would otherwise keep the variables out of registers in the
/// loop that always runs, since it is not unrolled.
fn on_copies(code: &TokenStream, declarations: &[LetOrParameter]) -> TokenStream {
    let (mentioned, copies) = (mentions(code.clone()), local("copies"));
    let variables = declarations.iter().flat_map(|each| &each.variables);
    let storage =
        variables.filter(|variable| variable.class == Class::Varying).map(Variable::storage);
    let storage = Vec::from_iter(
        storage.chain([local("pauses")]).filter(|name| mentioned.contains(&name.to_string())),
    );
    let numbers = (0..storage.len()).map(syn::Index::from);
    quote! {
        let #copies = {
            #(let mut #storage = #storage.__puna_copy(); __puna::keep_apart(&mut #storage);)*
            #code
            (#(#storage,)*)
        };
        #(#storage.__puna_restore(&#copies.#numbers);)*
    }
}

impl Grouper {
    /// A block that gives `inner` the parameters, and the first `depth` declarations, of the lane in `__lane`.
    fn in_scope(
        &mut self,
        depth: usize,
        inner: TokenStream,
        mut changes: LaneWrites<'_>,
    ) -> TokenStream {
        let writes_back = !matches!(changes, LaneWrites::Dropped);
        let (mut needed, mut block) = (mentions(inner.clone()), inner);
        for LetOrParameter { variables, repeated } in self.declarations[..depth].iter().rev() {
            let is_needed =
                |variable: &&Variable| variable.id != 0 && needed.contains(&variable.spelling);
            let (linear, loaded): (Vec<_>, Vec<_>) =
                variables.iter().filter(is_needed).partition(|each| each.class == Class::Linear);
            let repeated = if linear.is_empty() { &[][..] } else { repeated };
            if loaded.is_empty() && repeated.is_empty() {
                continue;
            }
            self.kept.extend(loaded.iter().map(|variable| variable.id));
            let loads = loaded.iter().map(|variable @ Variable { name, .. }| {
                let (mut storage, element, mutability) = (
                    variable.storage(),
                    variable.element(),
                    variable.is_mutable.then(|| quote!(mut)),
                );
                if let (LaneWrites::WrittenBackFromCopies(copies), true) =
                    (&mut changes, variable.is_mutable)
                {
                    let copy = names::hidden("copy", variable.id);
                    copies.extend(quote!(let #copy = #storage.__puna_copy();));
                    storage = copy;
                }
                // SAFETY: no group runs unless the storage holds plain data.
                (quote!(#mutability #name), quote!(unsafe { #storage.__puna_get(#element) }))
            });
            let repeats = repeated.iter().map(|(pattern, value)| match pattern {
                Pat::Type(syn::PatType { pat, ty, .. }) => {
                    (quote!(#pat), quote!(__puna::data::<#ty>(#value)))
                }
                _ => (quote!(#pattern), quote!(#value)),
            });
            let (patterns, values): (Vec<_>, Vec<_>) = loads.chain(repeats).unzip();
            let stores = loaded
                .iter()
                .filter(|variable| writes_back && variable.is_mutable)
                .map(|variable| variable.keep());
            let tied = variables.iter().filter(|each| each.needs_tie && !repeated.is_empty());
            let ties = TokenStream::from_iter(tied.map(Variable::tie));
            block = if writes_back {
                quote!(let (#(#patterns,)*) = (#(#values,)*); #ties { #block } #(#stores)*)
            } else {
                quote!(let (#(#patterns,)*) = (#(#values,)*); #ties #block)
            };
            needed.extend(repeated.iter().flat_map(|(_, value)| mentions(value.to_token_stream())));
        }
        let open = &self.open;
        quote!({ #open #block })
    }

    /// An expression for the value that `inner` has in one lane.
    pub(super) fn in_one_lane(
        &mut self,
        depth: usize,
        lane: usize,
        inner: TokenStream,
    ) -> TokenStream {
        let (variable, block) = (local("lane"), self.in_scope(depth, inner, LaneWrites::Dropped));
        if !self.is_masked {
            return quote!(({ let #variable = #lane; #block }));
        }
        // A failure here is that of a lane that runs.
        let [offset, pauses, value] = ["offset", "pauses", "value"].map(local);
        quote!(({
            let #offset = __puna::Offset::__puna_enter([#pauses.__puna_first_running()]);
            let #variable = #lane;
            let #value = #block;
            #offset.__puna_leave();
            #value
        }))
    }

    /// The lane loop of the statements that have been met.
    pub(super) fn end_segment(&mut self) -> TokenStream {
        let segment = std::mem::take(&mut self.segment);
        let Some((depth, is_masked)) = segment.start else { return TokenStream::new() };
        let checked = self.lane_loop(&segment, segment.reads.is_empty(), |step| &step.checked);
        if segment.reads.is_empty() && !segment.integers.is_empty() {
            // Its conditions are left as they are, but their slots still need types.
            let integers = self.in_one_lane(depth, 0, segment.integers);
            return quote!(if false { #integers; } #checked);
        } else if segment.reads.is_empty() {
            return checked;
        }
        let trusting = self.lane_loop(&segment, true, |step| &step.trusting);
        let Segment { reads, agreed, bends, integers, .. } = &segment;
        let (positions, seconds) =
            (Vec::from_iter(reads.iter().map(|read| &read.position)), local("seconds"));
        let in_second_lane = self.in_one_lane(depth, 1, quote!((#(#positions,)*)));
        let spans = Vec::from_iter(reads.iter().enumerate().map(|(number, read)| {
            let (Read { base, position, .. }, number) = (read, syn::Index::from(number));
            let width = if read.varies { quote!(__WIDTH) } else { quote!(1) };
            let [sort, first] = ["sort", "position"].map(local);
            let sorted = sorted(position, &position.to_token_stream(), Span::call_site());
            let span = quote!({
                let (#sort, #first) = #sorted;
                __puna::span_sorted(#sort, #base.__puna_span(#first, #seconds.#number, #width))
            });
            self.staged(read, span)
        }));
        let (outcomes, conditions): (Vec<_>, Vec<_>) = agreed.iter().cloned().unzip();
        let spans = self.in_one_lane(depth, 0, quote!(#integers (#(#spans,)* #(#conditions,)*)));
        let names = Vec::from_iter(reads.iter().map(|read| names::hidden("span", read.id)));
        let is_steady = self.is_steady(depth, bends);
        self.may_decline |= segment.is_pristine;
        // Then the compiler need not prepare for coming back from it.
        let must_fail = bends.is_empty()
            && !is_masked
            && !segment.has_jumps
            && reads.iter().all(|read| read.is_certain);
        let checked = if must_fail {
            quote!(#checked if true #(& #names.__puna_is_exact())* { __puna::has_failed(); })
        } else {
            checked
        };
        let otherwise = match (segment.is_pristine, self.loops.is_empty()) {
            (true, _) => quote!(return false;),
            (false, true) => checked,
            (false, false) => on_copies(&checked, &self.declarations),
        };
        quote!({
            let #seconds = #in_second_lane;
            let (#(#names,)* #(#outcomes,)*) = #spans;
            if #is_steady #(& #names.__puna_is_inside())* { #trusting } else { #otherwise }
        })
    }

    /// Whether none of `bends` bends within the group.
    pub(super) fn is_steady(&mut self, depth: usize, bends: &[Expr]) -> TokenStream {
        let mut seen = HashSet::new();
        let bends = Vec::from_iter(
            bends.iter().filter(|bend| bare(bend).is_none_or(|name| seen.insert(name))),
        );
        if bends.is_empty() {
            return quote!(true);
        }
        let [first, second] =
            [0, 1].map(|lane| self.in_one_lane(depth, lane, quote!([#(#bends),*])));
        quote!(__puna::is_steady(#first, #second, __WIDTH))
    }

    /// `span`, with a stage if a loop may come back to elements that lie far apart.
    fn staged(&mut self, read: &Read, span: TokenStream) -> TokenStream {
        // Helpers and phases have no parameters that stay the same, nor room on the stack.
        if !read.may_stride || self.loops.is_empty() || self.spare_stages == 0 {
            return span;
        }
        self.spare_stages -= 1;
        let (stage, base) = (names::hidden("stage", read.id), &read.base);
        self.storage.extend(quote!(let mut #stage = __puna::Stage::<__WIDTH>::__puna_new();));
        // SAFETY: the span is this parameter's and has this width, and the stage is only this read's.
        quote!(unsafe { #base.__puna_stage(#span, &mut #stage) })
    }

    fn lane_loop(
        &mut self,
        segment: &Segment,
        is_hot: bool,
        code: fn(&LaneStatement) -> &TokenStream,
    ) -> TokenStream {
        let (depth, is_masked) = segment.start.unwrap_or_default();
        // A later `let` may shadow a variable, so each that changes is kept after a block of what follows it.
        let mut body = TokenStream::new();
        for (number, step) in segment.steps.iter().enumerate().rev() {
            let (changing, fixed): (Vec<_>, Vec<_>) =
                step.kept.iter().partition(|variable| variable.is_mutable);
            let ([changing, fixed], code) = (
                [changing, fixed]
                    .map(|each| TokenStream::from_iter(each.into_iter().map(Variable::keep))),
                code(step),
            );
            body = match (changing.is_empty(), segment.has_jumps) {
                (true, _) => quote!(#code #fixed #body),
                (false, false) => quote!(#code #fixed { #body } #changing),
                (false, true) => {
                    let (outer, pause, inner) =
                        (label(), local("pause"), format!("__rest{number}"));
                    let rest = relabelled(quote!(#outer: { #body }), &inner);
                    quote!(#code #fixed #rest #changing if #pause != 0 { break #outer; })
                }
            };
        }
        let ([lane, pause, pauses], label) = (["lane", "pause", "pauses"].map(local), label());
        if segment.has_jumps {
            body = quote!(#label: { #body });
        }
        if is_masked {
            body = quote!(if #pause == 0 { #body });
        }
        let (mut copies, paused) = (TokenStream::new(), local("paused"));
        if is_masked || segment.has_jumps {
            copies = quote!(let #paused = #pauses;);
            body = quote!(let mut #pause = #paused.__puna_get(#lane); #body);
            body.extend(segment.has_jumps.then(|| quote!(#pauses.__puna_set(#lane, #pause);)));
        }
        let is_hot = is_hot && !self.loops.is_empty();
        let has_branches = is_masked
            || ["if", "match"].iter().any(|word| {
                segment.steps.iter().any(|step| mentions(step.checked.clone()).contains(*word))
            });
        let changes = if is_hot && has_branches {
            LaneWrites::WrittenBackFromCopies(&mut copies)
        } else {
            LaneWrites::WrittenBack
        };
        let (body, first) = (self.in_scope(depth, body, changes), local("first"));
        let offset = local("offset");
        let body = quote!({
            let #offset = __puna::Offset::__puna_enter([#lane]);
            #body
            #offset.__puna_leave();
        });
        // A vector's loop with no branches is so short that it would be unrolled before it is vectorised.
        if is_hot && has_branches {
            let lanes = quote!(|#first: usize| for #lane in #first..#first + const { __puna::vector_lanes(__WIDTH) } #body);
            return quote!({ #copies __puna::in_vectors::<__WIDTH>(#lanes); });
        }
        quote!({ #copies for #lane in 0..__WIDTH #body })
    }
}
