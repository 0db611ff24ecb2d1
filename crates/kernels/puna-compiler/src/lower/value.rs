//! What expressions evaluate to while a kernel is lowered.

use puna_syntax::Callable;

use super::{Flow, Location, Lowering};
use crate::input::Callee;
use crate::ir::{
    BinaryOp, Bytes, Comparison, Computation, GlobalId, Label, Operand, Place, PortId, Root,
    Scalar, Statement, Step, StorageId, Type, Variable,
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
    Closure {
        code: &'static Callable,
        activation: usize,
    },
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
            other => matches!(other, Self::Data(_) | Self::Fixed(_)),
        }
    }

    /// Whether it is plain data. A struct of arguments is not, whatever its fields are.
    pub fn is_data(&self) -> bool {
        match self {
            Self::Data(_) | Self::Fixed(_) | Self::Place(_) => true,
            Self::Group(members) => members
                .iter()
                .all(|(label, member)| label.name.parse::<u8>().is_ok() && member.is_data()),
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
            _ => self.refuse(
                "a reference or a kernel parameter is chosen at run time or stored; use its value",
            ),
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
        Ok(match val {
            data if data.is_data() => {
                let operand = self.operand(data)?;
                let ty = self.kernel.type_of(operand);
                let variable = self.variable(ty.clone());
                self.emit(Statement::Define(variable, Computation::Copy(operand)));
                Val::Place(Place { root: Root::Variable(variable), path: Vec::new(), ty })
            }
            Val::Group(members) => {
                let copies =
                    members.into_iter().map(|(label, member)| Ok((label, self.mutable(member)?)));
                Val::Group(copies.collect::<Flow<_>>()?)
            }
            other => other,
        })
    }

    pub(super) fn borrow(&mut self, val: Val, is_exclusive: bool) -> Flow<Val> {
        Ok(Val::Reference(Box::new(if is_exclusive && val.is_temporary() {
            self.mutable(val)?
        } else {
            val
        })))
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
            data => self.project(data, |lowering, place| {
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
