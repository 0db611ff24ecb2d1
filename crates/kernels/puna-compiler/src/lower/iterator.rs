//! Iterators, and the `for` loops that consume them.
//!
//! An iterator is a description, and has no state until its one loop is lowered. That loop runs over the [`Sequence`]
//! at the start of the chain, and each adaptor wraps the code that consumes an element. So closures are called
//! exactly when `std`'s `next` would call them.

use std::rc::Rc;

use puna_syntax::{Id, Node, Pattern};

use super::sequence::{Sequence, number};
use super::value::Val;
use super::{Flow, Location, Lowering, Stop};
use crate::input::Adaptor;
use crate::ir::{BinaryOp, Comparison, Computation, Operand, Scalar, Statement, Target};
use crate::messages::ZERO_STEP;

/// Writes the code for one element. It may be asked to more than once.
pub(super) type Consumer<'a> = &'a mut dyn FnMut(&mut Lowering, Val) -> Flow<()>;

#[derive(Clone)]
pub(super) enum Chain {
    /// With whether the end is included.
    Range(Operand, Operand, bool),
    Sequence(Sequence),
    Adapted(Rc<Chain>, Link),
}

/// An adaptor that does not leave a [`Sequence`].
#[derive(Clone)]
pub(super) enum Link {
    Change(Mapping),
    Filter(Val),
    FilterMap(Val),
    FlatMap(Val),
    TakeWhile(Val),
    Enumerate,
    Skip(Operand),
    StepBy(Operand),
    /// As many as the sequence has.
    Take(Sequence),
    ZipBefore(Sequence),
    ZipAfter(Sequence),
    Chain(Rc<Chain>),
}

#[derive(Clone)]
pub(super) enum Mapping {
    Copy,
    Call(Val),
}

impl Chain {
    fn then(self, link: Link) -> Self {
        Self::Adapted(self.into(), link)
    }
}

impl Lowering {
    pub(super) fn for_loop(
        &mut self,
        id: Id,
        pattern: &'static Pattern,
        source: &'static Node,
        body: &'static Node,
    ) -> Flow<Val> {
        let source = self.value(source)?;
        let chain = self.chain_of(source)?;
        self.labelled(id, |lowering| {
            lowering.each(&chain, &mut |lowering, element| {
                lowering.bind(pattern, element)?;
                lowering.pass(id, body)
            })?;
            Ok(Val::UNIT)
        })
    }

    /// What `into_iter` makes of `val`.
    pub(super) fn chain_of(&mut self, val: Val) -> Flow<Chain> {
        self.refuse_borrowed_iterator(&val)?;
        match val {
            Val::Iterator(chain) => Ok(*chain),
            Val::Choice(_) if !val.is_data() => {
                self.refuse("an iterator is chosen at run time: choose its slice or its ends")
            }
            _ => self.elements(val).map(Chain::Sequence),
        }
    }

    /// The same chain, with a range as a sequence.
    fn adaptable(&mut self, val: Val) -> Flow<Chain> {
        Ok(match self.chain_of(val)? {
            Chain::Range(start, end, is_closed) => {
                Chain::Sequence(self.numbers(start, end, is_closed))
            }
            other => other,
        })
    }

    pub(super) fn adapt(
        &mut self,
        adaptor: Adaptor,
        arguments: Vec<Val>,
        at: Location,
    ) -> Flow<Chain> {
        let mut arguments = arguments.into_iter();
        let [receiver, argument] = [(); 2].map(|()| arguments.next().unwrap_or(Val::UNIT));
        if let Adaptor::Chunks | Adaptor::ChunksExact | Adaptor::Windows = adaptor {
            let (size, one) = (self.step(argument, at)?, Operand::index(1));
            let least = if matches!(adaptor, Adaptor::Chunks) { one } else { size };
            let step = if matches!(adaptor, Adaptor::Windows) { one } else { size };
            return self.slices(receiver.referent(), [least, size, step]).map(Chain::Sequence);
        }
        if let Adaptor::IntoIter = adaptor {
            return self.chain_of(receiver);
        }
        let chain = self.adaptable(receiver)?;
        let link = match adaptor {
            Adaptor::Rev => return self.reversed(chain),
            Adaptor::Zip => return self.zip(chain, argument),
            Adaptor::IntoIter | Adaptor::Chunks | Adaptor::ChunksExact | Adaptor::Windows => {
                return Ok(chain);
            }
            Adaptor::Chain => Link::Chain(self.adaptable(argument)?.into()),
            Adaptor::Copied => Link::Change(Mapping::Copy),
            Adaptor::Map => Link::Change(Mapping::Call(argument)),
            Adaptor::Enumerate => Link::Enumerate,
            Adaptor::Filter => Link::Filter(argument),
            Adaptor::FilterMap => Link::FilterMap(argument),
            Adaptor::FlatMap => Link::FlatMap(argument),
            Adaptor::TakeWhile => Link::TakeWhile(argument),
            Adaptor::Skip => {
                let count = self.operand(argument)?;
                Link::Skip(self.convert(count, Scalar::U64))
            }
            Adaptor::StepBy => {
                let step = self.step(argument, at)?;
                Link::StepBy(self.convert(step, Scalar::U64))
            }
            Adaptor::Take => {
                let count = self.operand(argument)?;
                Link::Take(self.numbers(Operand::index(0), count, false))
            }
        };
        let Chain::Sequence(inner) = chain else { return Ok(chain.then(link)) };
        Ok(Chain::Sequence(match link {
            Link::Change(change) => inner.changed(change),
            Link::Enumerate => inner.numbered(),
            Link::Skip(count) if !inner.has_effects => self.skipped(inner, count),
            Link::StepBy(step) if !inner.has_effects => self.stepped(inner, step),
            Link::Take(limit) if !inner.has_effects => self.shortened(inner, &limit),
            link => return Ok(Chain::Sequence(inner).then(link)),
        }))
    }

    fn step(&mut self, step: Val, at: Location) -> Flow<Operand> {
        let step = self.operand(step)?;
        let moves = self.compare(Comparison::NotEqual, step, Operand::index(0));
        self.require(moves, ZERO_STEP, &[], at);
        Ok(step)
    }

    fn reversed(&self, chain: Chain) -> Flow<Chain> {
        let reversed = |inner: Rc<Chain>| self.reversed(Rc::unwrap_or_clone(inner));
        match chain {
            Chain::Sequence(sequence) => Ok(Chain::Sequence(sequence.reversed())),
            Chain::Adapted(
                inner,
                link @ (Link::Change(_) | Link::Filter(_) | Link::FilterMap(_)),
            ) => Ok(reversed(inner)?.then(link)),
            Chain::Adapted(first, Link::Chain(second)) => {
                Ok(reversed(second)?.then(Link::Chain(reversed(first)?.into())))
            }
            _ => self
                .refuse("`rev` cannot come this late in a chain: put it before the first closure"),
        }
    }

    fn zip(&mut self, first: Chain, second: Val) -> Flow<Chain> {
        match (first, self.adaptable(second)?) {
            (Chain::Sequence(first), Chain::Sequence(second))
                if !first.has_effects && !second.has_effects =>
            {
                Ok(Chain::Sequence(self.zipped(first, second)))
            }
            (first, Chain::Sequence(second)) => Ok(first.then(Link::ZipBefore(second))),
            (Chain::Sequence(first), second) if !first.has_effects => {
                Ok(second.then(Link::Take(first.clone())).then(Link::ZipAfter(first)))
            }
            _ => self.refuse(
                "one side of this `zip` must be a range, an array or a slice, with no closure",
            ),
        }
    }

    pub(super) fn change(&mut self, change: &Mapping, element: Val) -> Flow<Val> {
        match change {
            Mapping::Copy => self.dereference(element).map(|element| self.read(element)),
            Mapping::Call(function) => self.invoke(function.clone(), vec![element]),
        }
    }

    fn each(&mut self, chain: &Chain, consume: Consumer<'_>) -> Flow<()> {
        match *chain {
            Chain::Range(start, end, false) => {
                self.count(start, end, |lowering, value| consume(lowering, Val::Data(value)))
            }
            Chain::Range(start, end, true) => {
                let sequence = self.numbers(start, end, true);
                self.each_element(&sequence, consume)
            }
            Chain::Sequence(ref sequence) => self.each_element(sequence, consume),
            Chain::Adapted(ref first, Link::Chain(ref second)) => {
                self.each(first, consume).and_then(|()| self.each(second, consume))
            }
            Chain::Adapted(ref inner, ref link) => {
                let (done, counter) = (self.kernel.new_target(), self.variable(Scalar::U64.into()));
                self.emit(Statement::Define(counter, Computation::Copy(number(0))));
                let (code, _) = self.nested(|lowering| {
                    if let Link::Take(limit) = link {
                        lowering.end_unless(limit.has_elements, done)?;
                    }
                    lowering.each(inner, &mut |lowering, element| {
                        let position =
                            lowering.compute(Scalar::U64, Computation::Copy(counter.into()));
                        let next = Computation::Binary(BinaryOp::Add, position, number(1));
                        lowering.emit(Statement::Define(counter, next));
                        lowering.pass_on(link, (position, element), done, consume)
                    })
                })?;
                self.emit(Statement::Labelled(done, code));
                Ok(())
            }
        }
    }

    /// Hands what `link` makes of an element to `consume`. An exit to `done` ends the link's input.
    fn pass_on(
        &mut self,
        link: &Link,
        (position, element): (Operand, Val),
        done: Target,
        consume: Consumer<'_>,
    ) -> Flow<()> {
        let (condition, element) = match *link {
            Link::Change(ref change) => (Operand::truth(true), self.change(change, element)?),
            Link::Filter(ref test) => (self.passes(test, &element)?, element),
            Link::FilterMap(ref function) => {
                let found = self.invoke(function.clone(), vec![element])?;
                let is_some = self.is_variant(found.clone(), "Some")?;
                return self.when(is_some, |lowering| {
                    let fields = lowering.fields_of(found, "Some")?;
                    let inside = lowering.field(fields, "0")?;
                    consume(lowering, inside)
                });
            }
            Link::FlatMap(ref function) => {
                let inner = self.invoke(function.clone(), vec![element])?;
                return self.chain_of(inner).and_then(|inner| self.each(&inner, consume));
            }
            Link::TakeWhile(ref test) => {
                let goes_on = self.passes(test, &element)?;
                return self.end_unless(goes_on, done).and_then(|()| consume(self, element));
            }
            Link::Enumerate => {
                let position = Val::Data(self.convert(position, Scalar::USIZE));
                return consume(self, Val::tuple(vec![position, element]));
            }
            Link::Skip(count) => {
                (self.compare(Comparison::GreaterOrEqual, position, count), element)
            }
            Link::StepBy(step) => {
                let remainder = self.binary(BinaryOp::Rem, position, step);
                (self.compare(Comparison::Equal, remainder, number(0)), element)
            }
            Link::Take(ref limit) => {
                consume(self, element)?;
                let goes_on = self.compare(Comparison::NotEqual, position, limit.last);
                return self.end_unless(goes_on, done);
            }
            Link::ZipBefore(ref second) => {
                let is_within = self.compare(Comparison::LessOrEqual, position, second.last);
                let goes_on = self.both(second.has_elements, is_within);
                self.end_unless(goes_on, done)?;
                (Operand::truth(true), Val::tuple(vec![element, self.element(second, position)?]))
            }
            Link::ZipAfter(ref first) => {
                (Operand::truth(true), Val::tuple(vec![self.element(first, position)?, element]))
            }
            Link::Chain(_) => (Operand::truth(true), element),
        };
        self.when(condition, |lowering| consume(lowering, element))
    }

    fn passes(&mut self, test: &Val, element: &Val) -> Flow<Operand> {
        let verdict = self.invoke(test.clone(), vec![Val::reference(element.clone())])?;
        self.operand(verdict)
    }

    pub(super) fn when(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        self.branch(condition, |lowering| then(lowering).map(|()| Val::UNIT), |_| Ok(Val::UNIT))
            .map(drop)
    }

    fn end_unless(&mut self, condition: Operand, done: Target) -> Flow<()> {
        let end = |lowering: &mut Self| {
            lowering.emit(Statement::Exit(done));
            Err(Stop::Diverged)
        };
        self.branch(condition, |_| Ok(Val::UNIT), end).map(drop)
    }
}
