//! The variables and labels in scope.
//!
//! Inside a `macro_rules!` template two names can be spelled alike and differ, and a macro cannot tell. So where
//! a spelling has several candidates, rustc is asked: a constant repeats the function's scopes with a number bound
//! to each candidate, and lists the number that each use finds.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Span, TokenStream};
use puna_syntax::{Id, Name, SlotId};
use quote::quote;
use syn::Ident;

use crate::names;

/// A variable or a label.
#[derive(Clone)]
pub struct ScopedName {
    key: String,
    pub id: Id,
    pub is_mutable: bool,
    pub is_exclusive_reference: bool,
    pub is_frame: bool,
    /// Whether its type is spelled as `In` or `Out`.
    pub is_own_element: bool,
    /// Whether the phase that is being walked has it on loan.
    pub is_lent: bool,
    /// For a bare name in a `match`, the slot that says whether it is a constant instead.
    pub probe: Option<SlotId>,
}

impl ScopedName {
    pub fn is_spelled(&self, spelling: &str) -> bool {
        self.key.strip_prefix(VARIABLE_PREFIX) == Some(spelling)
    }
}

const VARIABLE_PREFIX: &str = "__variable_";

/// Variables and labels have the same hygiene, and separate names.
#[derive(Clone, Copy)]
pub enum Namespace {
    Variable,
    Label,
}

impl Namespace {
    /// A spelling that is neither a keyword nor the name of an item.
    fn key(self, name: &Ident) -> String {
        let prefix = match self {
            Self::Variable => VARIABLE_PREFIX,
            Self::Label => "__label_",
        };
        format!("{prefix}{}", names::spelling(name))
    }
}

enum ScopeEvent {
    Enter,
    Leave,
    Declare(String, Span, Id),
    Ask(String, Span),
}

#[derive(Default)]
pub struct Scopes {
    /// Those in scope, outermost first.
    pub bindings: Vec<ScopedName>,
    /// The positions in `bindings` of each spelling.
    candidates: HashMap<String, Vec<usize>>,
    events: Vec<ScopeEvent>,
    questions: usize,
    /// The uses that may name an item and so find no variable, each with the answer to give then.
    fallbacks: Vec<(Ident, Id)>,
}

impl Scopes {
    /// Returns what to pass to [`leave`](Self::leave).
    pub fn enter(&mut self) -> usize {
        self.events.push(ScopeEvent::Enter);
        self.bindings.len()
    }

    pub fn leave(&mut self, depth: usize) {
        self.events.push(ScopeEvent::Leave);
        for binding in self.bindings.drain(depth..) {
            self.candidates.entry(binding.key).or_default().pop();
        }
    }

    pub fn declare(&mut self, namespace: Namespace, name: &Ident, id: Id) -> &mut ScopedName {
        let (key, position) = (namespace.key(name), self.bindings.len());
        self.events.push(ScopeEvent::Declare(key.clone(), name.span(), id));
        self.candidates.entry(key.clone()).or_default().push(position);
        self.bindings.push(ScopedName {
            key,
            id,
            is_mutable: false,
            is_exclusive_reference: false,
            is_frame: false,
            is_own_element: false,
            is_lent: false,
            probe: None,
        });
        &mut self.bindings[position]
    }

    /// The positions of the bindings that are spelled as `name`, outermost first.
    pub fn candidates(&self, namespace: Namespace, name: &Ident) -> &[usize] {
        self.candidates.get(&namespace.key(name)).map_or(&[], Vec::as_slice)
    }

    /// The position of the innermost variable that is spelled as `name`.
    pub fn variable(&self, name: &Ident) -> Option<usize> {
        self.candidates(Namespace::Variable, name).last().copied()
    }

    /// What this use of a name refers to, if anything is so spelled.
    pub fn resolve(
        &mut self,
        namespace: Namespace,
        name: &Ident,
        may_be_item: bool,
    ) -> Option<Name> {
        let (&innermost, others) = self.candidates(namespace, name).split_last()?;
        let ScopedName { id, ref key, .. } = self.bindings[innermost];
        if others.is_empty() {
            return Some(Name::Only(id));
        }
        if may_be_item {
            self.fallbacks.push((Ident::new(key, name.span()), id));
        }
        self.events.push(ScopeEvent::Ask(key.clone(), name.span()));
        self.questions += 1;
        Some(Name::Asked(self.questions - 1))
    }

    /// A constant expression for the array that [`Name::Asked`] indexes.
    pub fn answers(&self) -> TokenStream {
        let asked: HashSet<&String> = (self.events.iter())
            .filter_map(|event| if let ScopeEvent::Ask(key, _) = event { Some(key) } else { None })
            .collect();
        let (found, count) = (names::hidden("found", 0), self.questions);
        let (mut outer, mut scope, mut question) = (Vec::new(), TokenStream::new(), 0usize);
        for event in &self.events {
            match event {
                ScopeEvent::Enter => outer.push(std::mem::take(&mut scope)),
                ScopeEvent::Leave => {
                    let inner = std::mem::replace(&mut scope, outer.pop().unwrap_or_default());
                    scope.extend((!inner.is_empty()).then(|| quote!({ #inner })));
                }
                ScopeEvent::Declare(key, span, id) if asked.contains(key) => {
                    let name = Ident::new(key, *span);
                    scope.extend(quote!(let #name = #id;));
                }
                ScopeEvent::Declare(..) => {}
                ScopeEvent::Ask(key, span) => {
                    let name = Ident::new(key, *span);
                    scope.extend(quote!(#found[#question] = #name;));
                    question += 1;
                }
            }
        }
        let fallbacks = self.fallbacks.iter().map(|(name, id)| quote!(let #name = #id;));
        quote!({ let mut #found = [0; #count]; #(#fallbacks)* #scope #found })
    }
}
