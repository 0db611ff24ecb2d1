//! Gathers segments: the runs of statements that become loops over the lanes.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Lifetime, Local, Pat, Stmt, parse_quote};

use super::class::{Class, LetOrParameter, Variable, bindings, has_mutable_binding, inner_names};
use super::linear::{Assumed, unfailing};
use super::rewrite::{PauseJumps, Read, TrustReads, hides_a_jump};
use super::{Grouper, Reason, local};
use crate::body::bare;
use crate::names::{self, spelling};

/// The statements that have been met since the last lane loop.
#[derive(Clone, Default)]
pub struct Segment {
    pub steps: Vec<LaneStatement>,
    /// How many declarations were in scope at its start, and whether lanes may be paused there.
    pub start: Option<(usize, bool)>,
    /// Whether the kernel has had no effect at its start.
    pub is_pristine: bool,
    pub reads: Vec<Read>,
    /// The conditions on which its lanes agree, and the bends of those and of its reads.
    pub agreed: Vec<(Ident, Expr)>,
    pub bends: Vec<Expr>,
    /// Statements that give slots the types of what those reads take to be integers.
    pub integers: TokenStream,
    pub has_jumps: bool,
}

#[derive(Clone)]
pub struct LaneStatement {
    pub checked: TokenStream,
    /// The same, for a steady group in which the segment's reads need no check.
    pub trusting: TokenStream,
    /// The variables that it declares and that a later segment needs.
    pub kept: Vec<Variable>,
}

/// The label of the block that a lane leaves when it pauses.
pub fn label() -> Lifetime {
    Lifetime::new("'__segment", Span::mixed_site())
}

/// The spelling of every name in `tokens`, and of every word in their strings, which a message may capture.
pub fn mentions(tokens: TokenStream) -> HashSet<String> {
    fn collect(tokens: TokenStream, found: &mut HashSet<String>) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => collect(group.stream(), found),
                TokenTree::Ident(name) => drop(found.insert(spelling(&name))),
                TokenTree::Literal(text) => {
                    let text = text.to_string();
                    let words = text.split(|each: char| !each.is_alphanumeric() && each != '_');
                    found.extend(words.map(|word| word.trim_start_matches('0').to_owned()))
                }
                TokenTree::Punct(_) => {}
            }
        }
    }
    let mut found = HashSet::new();
    collect(tokens, &mut found);
    found
}

impl Variable {
    pub fn storage(&self) -> Ident {
        names::hidden("kept", self.id)
    }

    /// Which element of the storage belongs to the current lane.
    pub fn element(&self) -> TokenStream {
        if self.class == Class::Uniform { quote!(0) } else { local("lane").into_token_stream() }
    }

    /// Ties its type to the storage in dead code, where nothing is borrowed, so this compiles even for a variable
    /// that the group is going to be declined for.
    pub fn tie(&self) -> TokenStream {
        let (storage, name) = (self.storage(), &self.name);
        quote!(if false { __puna::diverge(); #storage.__puna_tie(&#name); };)
    }

    /// Copies the variable into its storage.
    pub fn keep(&self) -> TokenStream {
        let (storage, element, name, tie) =
            (self.storage(), self.element(), &self.name, self.tie());
        quote! {
            #tie
            // SAFETY: the types are tied, and no group runs unless they are plain data.
            unsafe { #storage.__puna_set(#element, &#name) };
        }
    }
}

impl Grouper {
    /// Adds a statement that runs inside a lane loop. Returns the lane loop before it, if that had to end.
    pub(super) fn in_lane(&mut self, statement: &Stmt) -> Result<TokenStream, Reason> {
        if hides_a_jump(statement) {
            return Err("it has a `?`, or jumps out of the arguments of a macro");
        }
        let mut checked = statement.clone();
        let mut jumps = PauseJumps::new(&self.loops, self.result.as_ref());
        jumps.visit_stmt_mut(&mut checked);
        let outermost_jump = jumps.outermost;

        let inner = inner_names(&checked);
        let (mut trusting, mut trust) =
            (checked.clone(), TrustReads::new(self.classifier(&inner), self.next_id));
        trust.visit_stmt_mut(&mut trusting);
        let TrustReads {
            next_id,
            reads,
            agreed,
            assumed,
            has_varying_read,
            has_scattered_read,
            may_gather,
            ..
        } = trust;
        if !self.loops.is_empty() && self.classifier(&inner).picks_from_own_array(statement) {
            return Err("its loop indexes an array or a slice of the item's own");
        }
        if has_scattered_read && !self.loops.is_empty() {
            return Err("its loop reads at positions that follow no pattern from item to item");
        }
        self.next_id = next_id;
        self.may_gather |= may_gather && self.is_masked && !self.loops.is_empty();
        self.gains.extend(has_varying_read.then(|| quote!(true)));

        // Reads are checked before their segment starts, so what their positions need must be declared by then.
        let places = reads.iter().flat_map(|Read { base, position, .. }| [base, position]);
        let checked_first =
            places.chain(&assumed.bends).chain(agreed.iter().map(|(_, condition)| condition));
        let needed = mentions(quote!(#(#checked_first)*));
        let recent = &self.declarations
            [self.segment.start.map_or(self.declarations.len(), |(start, _)| start)..];
        let is_too_early = recent
            .iter()
            .flat_map(|each| &each.variables)
            .any(|each| needed.contains(&each.spelling));
        let before = if is_too_early { self.end_segment() } else { TokenStream::new() };

        if self.segment.start.is_none() {
            self.segment.start = Some((self.declarations.len(), self.is_masked));
            self.segment.is_pristine = self.is_pristine;
        }
        self.is_pristine &= self.classifier(&[]).can_be_repeated(statement);
        self.segment.reads.extend(reads);
        self.segment.agreed.extend(agreed);
        self.segment.bends.extend(assumed.bends);
        let integers = self.require_integers(&assumed.integers);
        self.segment.integers.extend(integers);
        if let Some(level) = outermost_jump {
            (self.segment.has_jumps, self.is_masked) = (true, true);
            self.outermost_jump = Some(self.outermost_jump.map_or(level, |known| known.min(level)));
        }
        let (first, kept) = match statement {
            Stmt::Local(local) => self.declare(local, &inner)?,
            _ => Default::default(),
        };
        self.segment.steps.push(LaneStatement {
            checked: quote!(#first #checked;),
            trusting: quote!(#first #trusting;),
            kept,
        });
        Ok(before)
    }

    /// Statements after which no group runs unless each expression is an integer, or an array of them.
    pub(super) fn require_integers(&mut self, expressions: &[TokenStream]) -> TokenStream {
        let ties = expressions.iter().map(|expression| {
            let slot = names::hidden("integer", self.fresh_id());
            self.storage.extend(quote!(let #slot = __puna::Kept::<_, 0>::__puna_new();));
            self.conditions.push(quote!((&#slot).__puna_holds_integers()));
            quote!(if false { __puna::diverge(); #slot.__puna_tie(&#expression); })
        });
        ties.collect()
    }

    /// Brings a `let` into scope. Returns the statements that go before it, and the variables to keep.
    fn declare(
        &mut self,
        local: &Local,
        inner: &[String],
    ) -> Result<(TokenStream, Vec<Variable>), Reason> {
        let init = local.init.as_ref().ok_or("it declares a variable without a value")?;
        let value = &*init.expr;
        let (mut declaration, mut integers) = (LetOrParameter::default(), Vec::new());
        for (pattern, value) in parts(&local.pat, value) {
            let (classifier, mut assumed) = (self.classifier(inner), Assumed::default());
            let (is_mutable, may_be_port) =
                (has_mutable_binding(pattern), classifier.may_be_port(value));
            let class = match classifier.linearity(value, &mut assumed) {
                _ if is_mutable && may_be_port && self.may_be_moved(value) => {
                    return Err("it moves a parameter into a variable");
                }
                _ if is_mutable || init.diverge.is_some() => Class::Varying,
                Some(true) => Class::Linear,
                _ if classifier.is_uniform(value) => Class::Uniform,
                _ => Class::Varying,
            };
            let mut bends = Vec::new();
            if class == Class::Linear {
                declaration.repeated.push((pattern.clone(), unfailing(value)));
                integers.extend(assumed.integers);
                bends = Vec::from_iter(
                    assumed.bends.into_iter().map(|bend| self.name_bend(bend, &mut declaration)),
                );
            }
            for binding in bindings(pattern) {
                let variable = Variable::new(binding, self.fresh_id(), class, may_be_port);
                let (bends, is_narrow) = (bends.clone(), assumed.is_narrow);
                let needs_tie =
                    class == Class::Linear && mentions(value.to_token_stream()).contains("if");
                declaration.variables.push(Variable { bends, is_narrow, needs_tie, ..variable });
            }
        }
        let kept = Vec::from_iter(
            declaration
                .variables
                .iter()
                .filter(|each| each.needs_tie || self.kept.contains(&each.id))
                .cloned(),
        );
        // It could not be written back once it has been moved.
        if (declaration.variables.iter())
            .any(|each| each.is_mutable && self.dereferenced.contains(&each.spelling))
        {
            return Err("it has a `mut` variable that holds a reference");
        }
        kept.iter().for_each(|variable| self.allocate(variable));
        self.declarations.push(declaration);
        Ok((self.require_integers(&integers), kept))
    }

    /// Makes a variable of `bend`, so that it keeps its meaning where later ones hide those that it uses.
    fn name_bend(&mut self, bend: Expr, declaration: &mut LetOrParameter) -> Ident {
        if let Some(name) = bare(&bend) {
            return name.clone();
        }
        let id = self.fresh_id();
        let name = names::hidden("bend", id);
        let pattern: Pat = parse_quote!(#name);
        declaration.variables.push(Variable::new(bindings(&pattern)[0], id, Class::Linear, false));
        declaration.repeated.push((pattern, bend));
        name
    }

    /// A parameter that is not `Copy` is one that the kernel can write, which it has declared `mut` or else passes on.
    /// A field of one that it only reads is far more often a number.
    fn may_be_moved(&self, value: &Expr) -> bool {
        !matches!(value, Expr::Field(_)) || !self.classifier(&[]).is_uniform(value)
    }

    pub(super) fn allocate(&mut self, variable: &Variable) {
        let (storage, width) = (
            variable.storage(),
            if variable.class == Class::Uniform { quote!(1) } else { quote!(__WIDTH) },
        );
        self.storage.extend(quote!(let mut #storage = __puna::Kept::<_, #width>::__puna_new();));
        self.conditions.push(quote!((&mut #storage).__puna_holds_small_data()));
    }
}

/// The patterns of a `let` that have a value of their own, such as `a` and `b` in `let (a, b) = (1, 2)`.
fn parts<'a>(pattern: &'a Pat, value: &'a Expr) -> Vec<(&'a Pat, &'a Expr)> {
    match (pattern, value) {
        (Pat::Tuple(patterns), Expr::Tuple(values))
            if !patterns.elems.iter().any(|part| matches!(part, Pat::Rest(_))) =>
        {
            patterns
                .elems
                .iter()
                .zip(&values.elems)
                .flat_map(|(pattern, value)| parts(pattern, value))
                .collect()
        }
        _ => vec![(pattern, value)],
    }
}
