//! References, parameters and the like that are chosen at run time.
//!
//! The IR has no pointers. So lowering keeps every candidate, beside a variable that says which was chosen, and each
//! use becomes a branch on that variable.

use super::value::Val;
use super::{Flow, Lowering};
use crate::ir::{Comparison, Label, Operand, Scalar, Statement, Type};

#[derive(Clone)]
pub(super) struct Choice {
    selector: Operand,
    /// Each with the selector's value for it. There are at least two.
    pub candidates: Vec<(usize, Val)>,
}

pub(super) const SELECTOR: Scalar = Scalar::U32;

pub(super) const fn selection(number: usize) -> Operand {
    Operand::Constant(SELECTOR, number as u64)
}

impl Val {
    /// One of the candidates, or `None` if there are none. What they all start with, a reference or a tuple, stays
    /// outside the choice.
    pub fn chosen(selector: Operand, mut candidates: Vec<(usize, Val)>) -> Option<Self> {
        let (_, first) = candidates.first()?;
        if candidates[1..].iter().all(|(_, other)| other.is_same(first)) {
            return candidates.pop().map(|(_, only)| only);
        }
        let inside = |part: &dyn Fn(&Val) -> Option<&Val>| {
            let parts = candidates.iter().map(|(number, val)| Some((*number, part(val)?.clone())));
            Self::chosen(selector, parts.collect::<Option<_>>()?)
        };
        let common = match first {
            Self::Reference(_) => inside(&|val| {
                if let Self::Reference(referent) = val { Some(referent) } else { None }
            })
            .map(Self::reference),
            Self::Group(members) => {
                let member = |(position, (label, _)): (usize, &(Label, Val))| {
                    let member = inside(&|val| match val {
                        Self::Group(all) => all.get(position).map(|(_, member)| member),
                        _ => None,
                    });
                    Some((label.clone(), member?))
                };
                members.iter().enumerate().map(member).collect::<Option<_>>().map(Self::Group)
            }
            _ => None,
        };
        Some(common.unwrap_or(Self::Choice(Choice { selector, candidates })))
    }

    /// As [`chosen`](Self::chosen), but with each candidate left whole.
    pub fn among(selector: Operand, mut candidates: Vec<(usize, Val)>) -> Self {
        match candidates.len() {
            1 => candidates.remove(0).1,
            _ => Self::Choice(Choice { selector, candidates }),
        }
    }

    /// Whether the two surely stand for one thing.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Data(a), Self::Data(b)) => a == b,
            (Self::Fixed(a), Self::Fixed(b))
            | (Self::Place(a), Self::Place(b))
            | (Self::Cell(a), Self::Cell(b)) => a == b,
            (Self::Reference(a), Self::Reference(b)) => a.is_same(b),
            (Self::Group(a), Self::Group(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && a.1.is_same(&b.1))
            }
            (Self::Variant(a, a_fields), Self::Variant(b, b_fields)) => {
                a == b && a_fields.is_same(b_fields)
            }
            (Self::Slice(a), Self::Slice(b)) => {
                (a.start, a.length) == (b.start, b.length) && a.whole.is_same(&b.whole)
            }
            (Self::Tile { port, origin, .. }, Self::Tile { port: other, origin: start, .. }) => {
                port == other && origin == start
            }
            (Self::Port(a), Self::Port(b)) => a == b,
            (Self::Storage(a), Self::Storage(b)) => a == b,
            (Self::Global(a), Self::Global(b)) => a == b,
            (Self::Held(a), Self::Held(b)) => a == b,
            (Self::Item, Self::Item) | (Self::Frame, Self::Frame) => true,
            _ => false,
        }
    }

    /// The same value as a choice, if it has one anywhere inside.
    pub fn as_choice(&self) -> Option<Choice> {
        let around = |inner: &Val, wrap: &dyn Fn(Val) -> Val| {
            let Choice { selector, candidates } = inner.as_choice()?;
            let candidates = candidates.into_iter().map(|(number, val)| (number, wrap(val)));
            Some(Choice { selector, candidates: candidates.collect() })
        };
        match self {
            Self::Choice(choice) => Some(choice.clone()),
            Self::Reference(referent) => around(referent, &Self::reference),
            Self::Variant(name, fields) => around(fields, &|val| Self::Variant(name, val.into())),
            Self::Group(members) => (0..members.len()).find_map(|position| {
                around(&members[position].1, &|val| {
                    let mut members = members.clone();
                    members[position].1 = val;
                    Self::Group(members)
                })
            }),
            _ => None,
        }
    }
}

impl Choice {
    /// Narrows each candidate, and leaves out those that cannot be. `narrow` must not write code.
    pub fn narrowed(self, mut narrow: impl FnMut(Val) -> Flow<Option<Val>>) -> Flow<Option<Val>> {
        let mut candidates = Vec::new();
        for (number, val) in self.candidates {
            candidates.extend(narrow(val)?.map(|val| (number, val)));
        }
        Ok(Val::chosen(self.selector, candidates))
    }
}

impl Lowering {
    /// Does `action` to whichever candidate was chosen. Its result is a value, not a place.
    pub(super) fn dispatch(
        &mut self,
        Choice { selector, candidates }: Choice,
        action: &mut dyn FnMut(&mut Self, Val) -> Flow<Val>,
    ) -> Flow<Val> {
        let (mut join, mut arms) = (self.join(), Vec::new());
        for (number, val) in candidates {
            let is_chosen = self.compare(Comparison::Equal, selector, selection(number));
            let (code, _) = self.nested(|lowering| {
                action(lowering, val).and_then(|result| lowering.arrive(&mut join, result))
            })?;
            arms.push((is_chosen, code));
        }
        let last = arms.pop().map(|(_, code)| code).unwrap_or_default();
        let nest = |otherwise, (is_chosen, then)| vec![Statement::If(is_chosen, then, otherwise)];
        self.block.extend(arms.into_iter().rev().fold(last, nest));
        self.joined(join)
    }

    /// As [`dispatch`](Self::dispatch), for an action that gives a place.
    pub(super) fn dispatch_to_place(
        &mut self,
        choice: Choice,
        action: &mut dyn FnMut(&mut Self, Val) -> Flow<Val>,
    ) -> Flow<Val> {
        let found =
            self.dispatch(choice, &mut |lowering, val| action(lowering, val).map(Val::reference))?;
        self.dereference(found)
    }

    /// Refuses references that Rust gives one type only through a `Deref`.
    pub(super) fn confirm_alike(&self, one: &Val, other: &Val) -> Flow<()> {
        let kind = |val: &Val| match self.data_type(val) {
            Ok(Type::Array(..)) => Some(None),
            found => found.ok().map(Some),
        };
        match (one, other) {
            (Val::Reference(one), Val::Reference(other))
            | (Val::Variant("Some", one), Val::Variant("Some", other)) => {
                self.confirm_alike(one, other)
            }
            (Val::Group(one), Val::Group(other)) => {
                one.iter().zip(other).try_for_each(|(one, other)| self.confirm_alike(&one.1, &other.1))
            }
            (Val::Choice(choice), other) | (other, Val::Choice(choice)) => {
                self.confirm_alike(&choice.candidates[0].1, other)
            }
            _ if kind(one).zip(kind(other)).is_some_and(|(one, other)| one != other) => self.refuse(
                "references to two types meet here, but kernel code cannot use `Deref`: name the field",
            ),
            _ => Ok(()),
        }
    }
}
