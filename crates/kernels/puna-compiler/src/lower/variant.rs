//! Enums. One of plain data is a [record](crate::ir::Type::enumeration). An `Option` of anything else, and a `None`
//! whose type is not known yet, is a [`Val::Variant`] or a choice of them.

use puna_syntax::{Id, Node, SlotId};

use super::value::{Val, part_of};
use super::{Flow, Lowering, Stop};
use crate::input::Fact;
use crate::ir::{BinaryOp, Comparison, Computation, Operand, Place, Root, Scalar, Statement, Type};

fn tag(position: usize) -> Operand {
    Operand::Constant(Type::TAG, position as u64)
}

impl Val {
    pub fn nothing() -> Self {
        Self::Variant("None", Self::UNIT.into())
    }
}

impl Lowering {
    fn variant_position(&self, ty: &Type, name: &str) -> Flow<usize> {
        let found =
            ty.variants().unwrap_or_default().iter().position(|(label, _)| label.name == name);
        found.map_or_else(
            || self.refuse(&format!("`{name}` is not the name of a variant: use the variant's own, and capitals for a constant")),
            Ok,
        )
    }

    /// A new value of the enum `ty`, and the place of the fields that its variant `name` has yet to be given.
    pub(super) fn start_variant(&mut self, ty: Type, name: &str) -> Flow<(Operand, Place)> {
        let (position, variable) = (self.variant_position(&ty, name)?, self.variable(ty.clone()));
        let whole = Place::whole(Root::Variable(variable), ty);
        self.emit(Statement::Define(variable, Computation::Zero));
        self.emit(Statement::Store(part_of(&whole, 0), tag(position)));
        Ok((variable.into(), part_of(&whole, position + 1)))
    }

    /// `val` as data of type `ty`, which supplies whatever a `None` in it lacks.
    pub(super) fn operand_as(&mut self, val: Val, ty: &Type) -> Flow<Operand> {
        match val {
            Val::Variant(name, fields) => {
                let (whole, place) = self.start_variant(ty.clone(), name)?;
                for (position, field) in self.parts(*fields)?.into_iter().enumerate() {
                    let part = part_of(&place, position);
                    let field = self.operand_as(field, &part.ty)?;
                    self.emit(Statement::Store(part, field));
                }
                Ok(whole)
            }
            Val::Choice(choice) => {
                let convert =
                    &mut |lowering: &mut Self, val| lowering.operand_as(val, ty).map(Val::Data);
                let data = self.dispatch(choice, convert)?;
                self.operand(data)
            }
            Val::Group(members) if !members.iter().all(|(_, member)| member.is_data()) => {
                let parts = members.into_iter().zip(ty.parts());
                let parts = parts.map(|((_, member), (_, ty))| self.operand_as(member, ty));
                let parts = parts.collect::<Flow<_>>()?;
                Ok(self.aggregate(ty.clone(), parts))
            }
            Val::Held(holder) => self.held(holder).and_then(|val| self.operand_as(val, ty)),
            data => self.operand(data),
        }
    }

    /// The type of `val`, if it is plain data and that can be told.
    pub(super) fn natural_type(&self, val: &Val) -> Option<Type> {
        match val {
            Val::Data(operand) => Some(self.kernel.type_of(*operand)),
            Val::Fixed(place) | Val::Place(place) => Some(place.ty.clone()),
            Val::Group(members) if val.is_tuple() => {
                let parts = members.iter().map(|(_, member)| self.natural_type(member));
                parts.collect::<Option<Vec<_>>>().map(Type::tuple)
            }
            Val::Choice(choice) => {
                choice.candidates.iter().find_map(|(_, val)| self.natural_type(val))
            }
            _ => None,
        }
    }

    pub(super) fn some(&mut self, inside: Val) -> Flow<Val> {
        let ty = self.natural_type(&inside).map(Type::option);
        let variant = Val::Variant("Some", Val::tuple(vec![inside]).into());
        ty.map_or(Ok(variant.clone()), |ty| self.operand_as(variant, &ty).map(Val::Data))
    }

    pub(super) fn none(&mut self, slot: SlotId) -> Flow<Val> {
        match self.fact(slot) {
            Fact::Type(describe) => self.operand_as(Val::nothing(), &describe()).map(Val::Data),
            _ => Ok(Val::nothing()),
        }
    }

    /// Whether `val` is the variant `name`. A struct is whatever its pattern names.
    pub(super) fn is_variant(&mut self, val: Val, name: &str) -> Flow<Operand> {
        match val {
            Val::Variant(own, _) => Ok(Operand::truth(own == name)),
            Val::Choice(choice) => {
                let test =
                    &mut |lowering: &mut Self, val| lowering.is_variant(val, name).map(Val::Data);
                let is_variant = self.dispatch(choice, test)?;
                self.operand(is_variant)
            }
            _ => match self.natural_type(&val).filter(|ty| ty.variants().is_some()) {
                Some(ty) => {
                    let (wanted, found) = (self.variant_position(&ty, name)?, self.tag_of(val)?);
                    Ok(self.compare(Comparison::Equal, found, tag(wanted)))
                }
                None => Ok(Operand::truth(true)),
            },
        }
    }

    fn tag_of(&mut self, val: Val) -> Flow<Operand> {
        let tag = self.project(val, |_, whole| Ok(part_of(whole, 0)))?;
        self.operand(tag)
    }

    /// The fields that `val` has if it is the variant `name`. Where it cannot be, control does not get here.
    pub(super) fn fields_of(&mut self, val: Val, name: &str) -> Flow<Val> {
        match val {
            Val::Variant(own, fields) if own == name => Ok(*fields),
            Val::Variant(..) => Err(Stop::Diverged),
            Val::Choice(choice) => {
                let narrow = |val| match self.fields_of(val, name) {
                    Err(Stop::Diverged) => Ok(None),
                    fields => fields.map(Some),
                };
                choice.narrowed(narrow)?.ok_or(Stop::Diverged)
            }
            _ => match self.natural_type(&val).filter(|ty| ty.variants().is_some()) {
                Some(ty) => {
                    let position = self.variant_position(&ty, name)?;
                    self.project(val, |_, whole| Ok(part_of(whole, position + 1)))
                }
                None => Ok(val),
            },
        }
    }

    /// `?`, which leaves the block `body`.
    pub(super) fn propagate(&mut self, body: Id, value: &'static Node) -> Flow<Val> {
        fn is_result(lowering: &Lowering, val: &Val) -> bool {
            match val {
                Val::Variant(name, _) => *name == "Err",
                Val::Choice(choice) => is_result(lowering, &choice.candidates[0].1),
                _ => lowering
                    .natural_type(val)
                    .is_some_and(|ty| lowering.variant_position(&ty, "Err").is_ok()),
            }
        }
        let val = self.value(value)?;
        let (success, failure) =
            if is_result(self, &val) { ("Ok", "Err") } else { ("Some", "None") };
        let has_failed = self.is_variant(val.clone(), failure)?;
        let leave = |lowering: &mut Self| {
            let fields = lowering.fields_of(val.clone(), failure)?;
            let fields = Val::tuple(lowering.parts(fields)?);
            let left = Val::Variant(failure, fields.into());
            lowering.jump(|activation| &mut activation.breaks, body, left)
        };
        self.branch(has_failed, leave, |_| Ok(Val::UNIT))?;
        let fields = self.fields_of(val, success)?;
        self.field(fields, "0")
    }

    /// `value as to`, for a number or an enum.
    pub(super) fn cast(&mut self, value: Operand, to: Scalar) -> Flow<Operand> {
        let ty = self.kernel.type_of(value);
        let Some(variants) = ty.variants() else { return Ok(self.convert(value, to)) };
        let number = |position: usize| to.truncate(variants[position].0.discriminant);
        let counted = |position: usize| to.truncate(number(0).wrapping_add(position as u64));
        let found = self.tag_of(Val::Data(value))?;
        let offset = self.convert(found, to);
        let mut result = self.binary(BinaryOp::Add, offset, Operand::Constant(to, number(0)));
        for position in
            (0..variants.len()).filter(|&position| number(position) != counted(position))
        {
            let is_this = self.compare(Comparison::Equal, found, tag(position));
            let own = Operand::Constant(to, number(position));
            result = self.compute(to, Computation::Select(is_this, own, result));
        }
        Ok(result)
    }
}
