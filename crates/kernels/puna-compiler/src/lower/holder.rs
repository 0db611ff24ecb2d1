//! Variables that can be assigned, and hold a reference or a table rather than data.
//!
//! Such a variable has a *form* for each kind of thing that is put in it: an element of this table, a slice of that
//! array. A form has IR variables for the positions and lengths in it, and a selector says which form is current.

use super::choice::{SELECTOR, selection};
use super::value::Val;
use super::{Flow, Lowering};
use crate::ir::{Code, Computation, Operand, Place, Root, Statement, Step, Variable};

/// A constant up to this size is copied into a form, where a larger one is pointed to.
const SMALL_BYTES: usize = 64;
/// How often a loop may be lowered again because its variables gained forms.
const MOST_ATTEMPTS: usize = 16;

pub(super) struct Holder {
    selector: Variable,
    /// The operands of each are variables of its own.
    forms: Vec<Val>,
}

impl Val {
    /// Visits the operands that say where it is, or what. Returns whether those are all that it has.
    fn operands(&mut self, visit: &mut dyn FnMut(&mut Operand)) -> bool {
        match self {
            Self::Data(operand) => visit(operand),
            Self::Fixed(place) | Self::Place(place) | Self::Cell(place) => {
                return place_operands(place, visit);
            }
            Self::Reference(inner) | Self::Variant(_, inner) => return inner.operands(visit),
            Self::Group(members) => {
                return members.iter_mut().all(|(_, member)| member.operands(visit));
            }
            Self::Slice(slice) => {
                visit(&mut slice.start);
                visit(&mut slice.length);
                return slice.whole.operands(visit);
            }
            Self::Tile { origin, .. } => origin.iter_mut().for_each(visit),
            Self::Item
            | Self::Frame
            | Self::Port(_)
            | Self::Storage(_)
            | Self::Global(_)
            | Self::Held(_) => {}
            _ => return false,
        }
        true
    }

    fn operand_list(&self) -> Vec<Operand> {
        let mut list = Vec::new();
        self.clone().operands(&mut |operand| list.push(*operand));
        list
    }

    fn with_operands(mut self, list: &[Operand]) -> Self {
        let mut list = list.iter();
        self.operands(&mut |operand| *operand = list.next().copied().unwrap_or(*operand));
        self
    }
}

fn place_operands(place: &mut Place, visit: &mut dyn FnMut(&mut Operand)) -> bool {
    match &mut place.root {
        Root::Shared(_, slot) => visit(slot),
        Root::Element(_, position, _) => position.iter_mut().for_each(&mut *visit),
        Root::Variable(_)
        | Root::Constant(_)
        | Root::Argument(_)
        | Root::Own(_)
        | Root::Global(_)
        | Root::PerItem(_) => {}
        _ => return false,
    }
    for step in &mut place.path {
        if let Step::Index(position) = step {
            visit(position);
        }
    }
    true
}

impl Lowering {
    /// A new variable that starts as `val`, or `val` itself if no variable can hold that.
    pub(super) fn new_holder(&mut self, val: Val) -> Flow<Val> {
        fn can_be_held(val: &Val) -> bool {
            match val.as_choice() {
                Some(choice) => choice.candidates.iter().all(|(_, val)| can_be_held(val)),
                None => val.clone().operands(&mut |_| {}),
            }
        }
        if !can_be_held(&val) {
            return Ok(val);
        }
        let (selector, holder) = (self.variable(SELECTOR.into()), self.holders.len());
        self.holders.push(Holder { selector, forms: Vec::new() });
        self.hold(holder, val).map(|()| Val::Held(holder))
    }

    pub(super) fn hold(&mut self, holder: usize, val: Val) -> Flow<()> {
        self.note_write(&Root::Variable(self.holders[holder].selector))?;
        if let Some(choice) = val.as_choice() {
            let hold =
                &mut |lowering: &mut Self, val| lowering.hold(holder, val).map(|()| Val::UNIT);
            return self.dispatch(choice, hold).map(drop);
        }
        let mut val = self.compact(val)?;
        if !val.operands(&mut |_| {}) {
            return self
                .refuse("a variable that is assigned again cannot hold this: use a new `let`");
        }
        let (given, forms) = (val.operand_list(), &self.holders[holder].forms);
        forms.iter().try_for_each(|form| self.confirm_alike(form, &val))?;
        let types =
            |list: &[Operand]| Vec::from_iter(list.iter().map(|&one| self.kernel.type_of(one)));
        let known = forms.iter().position(|form| {
            let own = form.operand_list();
            types(&own) == types(&given) && form.is_same(&val.clone().with_operands(&own))
        });
        let number = known.unwrap_or(forms.len());
        if known.is_none() {
            let own = Vec::from_iter(
                given.iter().map(|&operand| self.variable(self.kernel.type_of(operand)).into()),
            );
            self.holders[holder].forms.push(val.with_operands(&own));
        }
        let Holder { selector, ref forms } = self.holders[holder];
        let copies = forms[number].operand_list().into_iter().zip(given);
        for (own, value) in copies.chain([(selector.into(), selection(number))]) {
            if let Operand::Variable(own) = own {
                self.emit(Statement::Define(own, Computation::Copy(value)));
            }
        }
        Ok(())
    }

    /// Nothing can change what is fixed, so a reference to it may as well lead to a copy.
    fn compact(&mut self, val: Val) -> Flow<Val> {
        Ok(match val {
            Val::Fixed(ref place) if place.ty.size() <= SMALL_BYTES => {
                Val::Data(self.operand(val)?)
            }
            Val::Reference(referent) => Val::reference(match *referent {
                large @ Val::Data(operand) if self.kernel.type_of(operand).size() > SMALL_BYTES => {
                    self.project(large, |_, whole| Ok(whole.clone()))?
                }
                other => self.compact(other)?,
            }),
            Val::Variant(name, fields) => Val::Variant(name, self.compact(*fields)?.into()),
            Val::Group(members) => {
                let compact = |(label, member)| Ok((label, self.compact(member)?));
                Val::Group(members.into_iter().map(compact).collect::<Flow<_>>()?)
            }
            Val::Slice(mut slice) => {
                slice.whole = self.compact(slice.whole)?;
                Val::Slice(slice)
            }
            other => other,
        })
    }

    /// What the variable holds now, unaffected by later assignments.
    pub(super) fn held(&mut self, holder: usize) -> Flow<Val> {
        let Holder { selector, ref forms } = self.holders[holder];
        let forms = forms.iter().cloned().enumerate().collect();
        let mut snapshot = |lowering: &mut Self, form: Val| {
            let copy = |own| lowering.compute(lowering.kernel.type_of(own), Computation::Copy(own));
            let copies = Vec::from_iter(form.operand_list().into_iter().map(copy));
            Ok(form.with_operands(&copies))
        };
        match Val::among(selector.into(), forms) {
            Val::Choice(choice) => self.dispatch(choice, &mut snapshot),
            only => snapshot(self, only),
        }
    }

    /// The code of a loop's pass. A later pass may find a form that this one adds, so it is lowered until it adds none.
    pub(super) fn repeated(&mut self, pass: &mut dyn FnMut(&mut Self) -> Flow<()>) -> Flow<Code> {
        let counts = |all: &[Holder]| Vec::from_iter(all.iter().map(|holder| holder.forms.len()));
        for _ in 0..MOST_ATTEMPTS {
            let before = counts(&self.holders);
            let (code, _) = self.nested(&mut *pass)?;
            if counts(&self.holders).starts_with(&before) {
                return Ok(code);
            }
            // In the text, a new form is read before it is assigned.
            let added =
                self.holders.iter().zip(before).flat_map(|(holder, known)| &holder.forms[known..]);
            for operand in Vec::from_iter(added.flat_map(Val::operand_list)) {
                if let Operand::Variable(own) = operand {
                    self.emit(Statement::Define(own, Computation::Zero));
                }
            }
        }
        self.refuse("a loop points a variable from outside at something inside it: copy the value")
    }
}
