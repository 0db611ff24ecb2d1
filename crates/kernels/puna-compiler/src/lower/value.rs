//! What expressions evaluate to while a kernel is lowered.

use super::choice::Choice;
use super::closure::Closure;
use super::cursor::SequenceCursor;
use super::iterator::Chain;
use super::slice::Slice;
use super::{Flow, Location, Lowering, Stop};
use crate::input::Callee;
use crate::ir::{
    BinaryOp, Bytes, Comparison, Computation, GlobalId, Label, Operand, Place, PortId, PortKind,
    Root, Scalar, Statement, Step, StorageId, Type, Variable,
};
use crate::messages::DIVISION_BY_ZERO;

#[derive(Clone)]
pub(super) enum Val {
    /// Data that never changes.
    Data(Operand),
    /// Data that never changes, left where it is so that a large one is not copied.
    Fixed(Place),
    /// Somewhere that can be read, and perhaps written.
    Place(Place),
    Reference(Box<Val>),
    /// A tuple or a struct of arguments. Its members need not be data.
    Group(Vec<(Label, Val)>),
    /// A variable declared with no value yet.
    Unset,
    /// A variable that can be assigned and holds no data, by its position among the holders.
    Held(usize),
    Choice(Choice),
    /// A variant that is not data, or not yet, and the tuple of its fields.
    Variant(&'static str, Box<Val>),
    /// The elements themselves, which are always behind a reference.
    Slice(Box<Slice>),
    Iterator(Box<Chain>),
    Cursor(SequenceCursor),
    Item,
    Frame,
    Port(PortId),
    Tile {
        port: PortId,
        origin: Vec<Operand>,
        extents: [usize; 2],
    },
    Storage(StorageId),
    Global(GlobalId),
    Cell(Place),
    Message(&'static str, Location),
    Closure(Closure),
    Function(fn() -> Callee, Location),
}

impl Val {
    /// Variable zero has the empty type.
    pub const UNIT: Self = Self::Data(Operand::Variable(Variable(0)));

    pub fn fixed(root: Root, ty: Type) -> Self {
        Self::Fixed(Place { root, path: Vec::new(), ty })
    }

    pub fn tuple(parts: Vec<Val>) -> Self {
        if parts.is_empty() {
            return Self::UNIT;
        }
        Self::Group(
            parts
                .into_iter()
                .enumerate()
                .map(|(position, part)| (Label::position(position), part))
                .collect(),
        )
    }

    pub fn reference(referent: Self) -> Self {
        Self::Reference(Box::new(referent))
    }

    pub fn iterator(chain: Chain) -> Self {
        Self::Iterator(Box::new(chain))
    }

    /// What lies behind any number of references.
    pub fn referent(self) -> Self {
        match self {
            Self::Reference(referent) => referent.referent(),
            other => other,
        }
    }

    /// Whether some of it is data that lies in no variable which could be written.
    fn is_temporary(&self) -> bool {
        match self {
            Self::Group(members) => members.iter().any(|(_, member)| member.is_temporary()),
            Self::Choice(choice) => choice.candidates.iter().any(|(_, val)| val.is_temporary()),
            other => matches!(
                other,
                Self::Data(_) | Self::Fixed(_) | Self::Variant(..) | Self::Iterator(_)
            ),
        }
    }

    /// Whether it is a variable that holds no data, or a choice of them.
    pub fn is_held(&self) -> bool {
        match self {
            Self::Choice(choice) => choice.candidates.iter().any(|(_, val)| val.is_held()),
            other => matches!(other, Self::Held(_)),
        }
    }

    /// Whether it is a choice with a candidate that a later write could change.
    fn is_choice_of_places(&self) -> bool {
        fn may_change(val: &Val) -> bool {
            match val {
                Val::Group(members) => members.iter().any(|(_, member)| may_change(member)),
                _ => matches!(val, Val::Place(_) | Val::Held(_)) || val.is_choice_of_places(),
            }
        }
        matches!(self, Self::Choice(choice) if choice.candidates.iter().any(|(_, val)| may_change(val)))
    }

    /// Whether it is a group, and not a struct of arguments.
    pub fn is_tuple(&self) -> bool {
        matches!(self, Self::Group(members) if members.iter().all(|(label, _)| label.name.parse::<u8>().is_ok()))
    }

    /// Whether it is plain data. A struct of arguments is not, whatever its fields are.
    pub fn is_data(&self) -> bool {
        match self {
            Self::Data(_) | Self::Fixed(_) | Self::Place(_) => true,
            Self::Group(members) => {
                self.is_tuple() && members.iter().all(|(_, member)| member.is_data())
            }
            Self::Choice(choice) => choice.candidates.iter().all(|(_, val)| val.is_data()),
            _ => false,
        }
    }
}

impl Lowering {
    pub(super) fn compute(&mut self, ty: impl Into<Type>, computation: Computation) -> Operand {
        let variable = self.variable(ty.into());
        self.emit(Statement::Define(variable, computation));
        Operand::Variable(variable)
    }

    /// The value of `val` now, unaffected by later writes.
    pub(super) fn read(&mut self, val: Val) -> Val {
        match val {
            Val::Place(place) => {
                Val::Data(self.compute(place.ty.clone(), Computation::Load(place)))
            }
            Val::Group(members) => Val::Group(
                members.into_iter().map(|(label, member)| (label, self.read(member))).collect(),
            ),
            Val::Cursor(cursor) => Val::iterator(self.remainder(cursor)),
            // Whatever could refuse these did so when the candidates met.
            Val::Held(holder) => self.held(holder).unwrap_or(Val::Unset),
            Val::Choice(choice) if val.is_choice_of_places() => self
                .dispatch(choice, &mut |lowering, val| Ok(lowering.read(val)))
                .unwrap_or(Val::Unset),
            other => other,
        }
    }

    pub(super) fn operand(&mut self, val: Val) -> Flow<Operand> {
        match self.read(val) {
            Val::Data(operand) => Ok(operand),
            Val::Fixed(place) => Ok(self.compute(place.ty.clone(), Computation::Load(place))),
            Val::Group(members) => {
                let parts: Vec<_> = members
                    .into_iter()
                    .map(|(_, member)| self.operand(member))
                    .collect::<Flow<_>>()?;
                let ty = Type::tuple(parts.iter().map(|&part| self.kernel.type_of(part)));
                Ok(self.aggregate(ty, parts))
            }
            // Operators see through references.
            Val::Reference(referent) => self.operand(*referent),
            other => match self.natural_type(&other) {
                Some(ty) => self.operand_as(other, &ty),
                None => self.refuse(
                    "plain data is needed here; if this is `None`, give it a `let` with its type",
                ),
            },
        }
    }

    /// An array or a record made of `parts`.
    pub(super) fn aggregate(&mut self, ty: Type, parts: Vec<Operand>) -> Operand {
        let variable = self.variable(ty.clone());
        let whole = Place { root: Root::Variable(variable), path: Vec::new(), ty };
        for (position, &part) in parts.iter().enumerate() {
            self.emit(Statement::Store(part_of(&whole, position), part));
        }
        self.known_parts.insert(variable, parts);
        Operand::Variable(variable)
    }

    /// `val` in variables of its own, which can be written.
    pub(super) fn mutable(&mut self, val: Val) -> Flow<Val> {
        if let Some(ty) = self.natural_type(&val) {
            let (operand, variable) = (self.operand_as(val, &ty)?, self.variable(ty.clone()));
            self.emit(Statement::Define(variable, Computation::Copy(operand)));
            return Ok(Val::Place(Place::whole(Root::Variable(variable), ty)));
        }
        let is_tuple = val.is_tuple();
        match self.current_value(val)? {
            Val::Group(members) => {
                // The tables in a struct of arguments stay what they are.
                let copy = |(label, member): (Label, Val)| match member {
                    Val::Port(_) if !is_tuple => Ok((label, member)),
                    _ => Ok((label, self.mutable(member)?)),
                };
                members.into_iter().map(copy).collect::<Flow<_>>().map(Val::Group)
            }
            data if data.is_data() => self.mutable(data),
            Val::Iterator(chain) => self.cursor(*chain),
            Val::Cursor(cursor) => {
                let rest = self.remainder(cursor);
                self.cursor(rest)
            }
            table @ Val::Port(port) if self.kernel.ports[port].kind == PortKind::Table => {
                self.new_holder(table)
            }
            held @ (Val::Reference(_) | Val::Choice(_) | Val::Variant(..) | Val::Tile { .. }) => {
                self.new_holder(held)
            }
            other => Ok(other),
        }
    }

    pub(super) fn borrow(&mut self, val: Val, is_exclusive: bool) -> Flow<Val> {
        Ok(Val::reference(match val {
            _ if is_exclusive && val.is_temporary() => self.mutable(val)?,
            _ if is_exclusive => val,
            // Nothing can assign to a variable while it is shared, so a reference to a holder is always exclusive.
            Val::Group(members) => {
                let share = |(label, member)| {
                    let shared = self.borrow(member, false)?;
                    Ok((label, self.dereference(shared)?))
                };
                Val::Group(members.into_iter().map(share).collect::<Flow<_>>()?)
            }
            _ => self.current_value(val)?,
        }))
    }

    /// Narrows data to a part of it, which is fixed if the whole is.
    pub(super) fn project(
        &mut self,
        val: Val,
        step: impl FnOnce(&mut Self, &Place) -> Flow<Place>,
    ) -> Flow<Val> {
        match val {
            Val::Place(place) => Ok(Val::Place(step(self, &place)?)),
            Val::Fixed(place) => Ok(Val::Fixed(step(self, &place)?)),
            Val::Data(Operand::Variable(variable)) => {
                let ty = self.kernel.variables[variable].clone();
                Ok(Val::Fixed(step(
                    self,
                    &Place { root: Root::Variable(variable), path: Vec::new(), ty },
                )?))
            }
            _ => self.refuse("this value has no such part on a device"),
        }
    }

    pub(super) fn field(&mut self, val: Val, name: &str) -> Flow<Val> {
        match val.referent() {
            Val::Group(mut members) => {
                let position = self.field_position(members.iter().map(|(label, _)| label), name)?;
                Ok(members.swap_remove(position).1)
            }
            Val::Choice(choice) => {
                choice.narrowed(|val| self.field(val, name).map(Some))?.ok_or(Stop::Diverged)
            }
            Val::Iterator(chain) if let Chain::Range(start, end, _) = *chain => {
                Ok(Val::Data(if name == "start" { start } else { end }))
            }
            data => self.project(data, |lowering, place| {
                if let Some(element) = super::convention::coordinate(place, name) {
                    return Ok(element);
                }
                let fields = if let Type::Record(fields) = &place.ty { &**fields } else { &[] };
                let position =
                    lowering.field_position(fields.iter().map(|(label, _)| label), name)?;
                Ok(part_of(place, position))
            }),
        }
    }

    /// The members of a tuple, a struct or an array.
    pub(super) fn parts(&mut self, val: Val) -> Flow<Vec<Val>> {
        if let Val::Group(members) = val {
            return Ok(members.into_iter().map(|(_, member)| member).collect());
        }
        if let Val::Choice(choice) = val {
            let count = self.parts(choice.candidates[0].1.clone())?.len();
            let part = |position| {
                let narrow = |val| Ok(self.parts(val)?.into_iter().nth(position));
                choice.clone().narrowed(narrow)?.ok_or(Stop::Diverged)
            };
            return (0..count).map(part).collect();
        }
        if let Val::Data(Operand::Variable(variable)) = val
            && let Some(parts) = self.known_parts.get(&variable)
        {
            return Ok(parts.iter().copied().map(Val::Data).collect());
        }
        let count = self.data_type(&val)?.parts().count();
        (0..count)
            .map(|position| self.project(val.clone(), |_, place| Ok(part_of(place, position))))
            .collect()
    }

    pub(super) fn data_type(&self, val: &Val) -> Flow<Type> {
        match val {
            Val::Data(operand) => Ok(self.kernel.type_of(*operand)),
            Val::Fixed(place) | Val::Place(place) => Ok(place.ty.clone()),
            _ => self.refuse("plain data is needed here"),
        }
    }

    pub(super) fn scalar_type(&self, operand: Operand) -> Flow<Scalar> {
        self.kernel
            .type_of(operand)
            .scalar()
            .map_or_else(|| self.refuse("a number is needed here"), Ok)
    }

    pub(super) fn store(&mut self, target: Val, value: Operand) -> Flow<()> {
        match target {
            Val::Place(Place { root: Root::Variable(copy), .. }) if self.moved.contains(&copy) => {
                self.refuse("a `move` closure changes its own copy of a variable: remove `move`")
            }
            Val::Place(place) if place.ty == self.kernel.type_of(value) => {
                self.note_write(&place.root)?;
                self.emit(Statement::Store(place, value));
                Ok(())
            }
            // Part of a temporary, which nothing can read afterwards.
            Val::Fixed(_) | Val::Data(_) => Ok(()),
            _ => self.refuse("only plain data can be assigned"),
        }
    }

    pub(super) fn constant(&mut self, ty: Type, bytes: Bytes) -> Val {
        /// Up to this size a constant is built from literals, which the compiler can fold.
        const SMALL_BYTES: usize = 64;
        if ty.size() > SMALL_BYTES {
            let number = self.kernel.constants.intern((ty.clone(), bytes.as_slice().to_vec()));
            return Val::fixed(Root::Constant(number), ty);
        }
        Val::Data(self.literal(&ty, bytes.as_slice()))
    }

    fn literal(&mut self, ty: &Type, bytes: &[u8]) -> Operand {
        if let Type::Scalar(scalar) = ty {
            return Operand::Constant(*scalar, scalar.read(bytes));
        }
        let parts = ty.parts().map(|(offset, part)| self.literal(part, &bytes[offset..])).collect();
        self.aggregate(ty.clone(), parts)
    }

    pub(super) fn convert(&mut self, operand: Operand, to: Scalar) -> Operand {
        match operand {
            _ if self.kernel.type_of(operand) == to.into() => operand,
            Operand::Constant(from, bits) => Operand::Constant(to, from.convert(bits, to)),
            Operand::Variable(_) => self.compute(to, Computation::Convert(operand)),
        }
    }

    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        left: Operand,
        right: Operand,
    ) -> Operand {
        let order = match (left, right) {
            (Operand::Constant(ty, left), Operand::Constant(_, right)) if ty.is_float() => {
                let real = |bits| f64::from_bits(ty.convert(bits, Scalar::F64));
                real(left).partial_cmp(&real(right))
            }
            (Operand::Constant(ty, left), Operand::Constant(_, right)) => {
                Some(ty.integer(left).cmp(&ty.integer(right)))
            }
            _ => return self.compute(Scalar::Bool, Computation::Compare(comparison, left, right)),
        };
        Operand::truth(order.map_or(comparison == Comparison::NotEqual, |order| match comparison {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        }))
    }

    /// An operation that cannot fail.
    pub(super) fn binary(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        if let (Operand::Constant(ty, a), Operand::Constant(_, b)) = (left, right)
            && !ty.is_float()
        {
            // Enough for the bounds of loops and the lengths of tiles.
            let folded = match op {
                BinaryOp::Add => Some(a.wrapping_add(b)),
                BinaryOp::Sub => Some(a.wrapping_sub(b)),
                BinaryOp::Mul => Some(a.wrapping_mul(b)),
                BinaryOp::Div => {
                    ty.integer(a).checked_div(ty.integer(b)).map(|quotient| quotient as u64)
                }
                _ => None,
            };
            if let Some(bits) = folded {
                return Operand::Constant(ty, ty.truncate(bits));
            }
        }
        self.compute(self.kernel.type_of(left), Computation::Binary(op, left, right))
    }

    pub(super) fn checked_binary(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: Operand,
        at: Location,
    ) -> Flow<Operand> {
        let ty = self.scalar_type(right)?;
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !ty.is_float() {
            let is_safe = self.compare(Comparison::NotEqual, right, Operand::Constant(ty, 0));
            self.require(is_safe, DIVISION_BY_ZERO, &[], at);
        }
        Ok(self.binary(op, left, right))
    }
}

/// A field or an element of `whole`, which has one at `position`.
pub(super) fn part_of(whole: &Place, position: usize) -> Place {
    match &whole.ty {
        Type::Record(fields) => extended(whole, Step::Field(position), &fields[position].1),
        Type::Array(element, _) => extended(whole, Step::Index(Operand::index(position)), element),
        Type::Scalar(_) => whole.clone(),
    }
}

pub(super) fn extended(place: &Place, step: Step, ty: &Type) -> Place {
    Place { root: place.root.clone(), path: [&place.path[..], &[step]].concat(), ty: ty.clone() }
}
