//! Declares the slots of a witness.
//!
//! rustc looks again at every type that it has not yet inferred after each expression, so a thousand slots at the
//! top of a function would cost quadratic time. They form a tree instead: a few at a time are split off a parent
//! slot, just before the statements that fill them. The type of the root then holds all the answers.

use proc_macro2::TokenStream;
use puna_syntax::SlotId;
use quote::quote;
use syn::Ident;

use crate::names;

/// How many slots `__puna::split` makes of one.
const FAN_OUT: usize = 16;

/// A slot that is not declared yet.
pub struct OpenSlot {
    pub name: Ident,
    /// The slots at its leaves, in order. One that was never split is its own leaf.
    pub leaves: Vec<SlotId>,
}

/// Statements, and the slots that must be declared before them.
#[derive(Default)]
pub struct Run {
    pub rust: TokenStream,
    pub open: Vec<OpenSlot>,
}

#[derive(Default)]
pub struct SlotCounter {
    leaves: usize,
    parents: usize,
}

impl SlotCounter {
    pub fn leaf(&mut self) -> (OpenSlot, SlotId) {
        let id = self.leaves;
        self.leaves += 1;
        (OpenSlot { name: names::hidden("slot", id), leaves: vec![id] }, id)
    }

    /// Joins consecutive runs into one that leaves few slots open.
    pub fn join(&mut self, mut runs: Vec<Run>) -> Run {
        while runs.iter().map(|run| run.open.len()).sum::<usize>() > FAN_OUT {
            let mut joined = vec![Run::default()];
            for run in runs {
                match joined.last_mut() {
                    Some(last) if last.open.len() + run.open.len() <= FAN_OUT => last.append(run),
                    _ => joined.push(run),
                }
            }
            runs = joined.into_iter().map(|run| self.close(run)).collect();
        }
        let mut whole = Run::default();
        runs.into_iter().for_each(|run| whole.append(run));
        whole
    }

    /// Declares the run's slots in front of it, so that at most one is left open.
    pub fn close(&mut self, Run { mut rust, mut open }: Run) -> Run {
        while open.len() > 1 {
            let (mut declarations, mut parents) = (TokenStream::new(), Vec::new());
            for children in open.chunks(FAN_OUT) {
                let name = names::hidden("slots", self.parents);
                self.parents += 1;
                let names = children.iter().map(|child| &child.name);
                let padding = (children.len()..FAN_OUT).map(|_| quote!(__puna::Vacant { .. }));
                declarations
                    .extend(quote!(let (#(#names,)* #(#padding,)*) = __puna::split(#name);));
                let leaves = children.iter().flat_map(|child| &child.leaves).copied().collect();
                parents.push(OpenSlot { name, leaves });
            }
            declarations.extend([rust]);
            (rust, open) = (declarations, parents);
        }
        Run { rust, open }
    }
}

impl Run {
    fn append(&mut self, next: Run) {
        self.rust.extend([next.rust]);
        self.open.extend(next.open);
    }
}
