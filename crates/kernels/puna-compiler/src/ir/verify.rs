//! The rules of the IR, which lowering and every pass must keep. Tests check them after each.

use std::collections::HashSet;

use super::visit::Mention;
use super::{
    BinaryOp, Computation, Coordinate, IdList, Kernel, Math, Operand, Place, Pointer, PortId,
    PortKind, Reducer, Root, Scalar, ScanKind, Statement, Step, Target, Type, TypedId, Variable,
};
use crate::layout::{ArgumentKind, Layout, Sharing};

/// Which operations a kernel may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Those of items, as lowering writes them.
    Items,
    /// Any. Variables may be read that a later pass will assign.
    Mixed,
    /// Those of threads, which can be printed.
    Threads,
}

/// # Errors
///
/// The first statement that breaks a rule, and the rule.
pub fn verify(kernel: &Kernel, layout: &Layout, stage: Stage) -> Result<(), String> {
    let (assigned, labels) = (HashSet::new(), HashSet::new());
    let mut verifier = Verifier { kernel, layout, stage, assigned, labels, exits: Vec::new() };
    let scope = if kernel.frame.is_some() { RunBy::Frame } else { RunBy::Item };
    verifier.code(&kernel.body, scope)
}

/// Who runs a piece of code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RunBy {
    Frame,
    /// An item, a slot, or a scan's operator.
    Item,
}

type Check<T = ()> = Result<T, &'static str>;

fn require(holds: bool, rule: &'static str) -> Check {
    if holds { Ok(()) } else { Err(rule) }
}

fn entry<I: TypedId, T>(list: &IdList<I, T>, id: I) -> Check<&T> {
    list.get(id).ok_or("an id names nothing")
}

/// Lowering's names for fields do not matter here.
fn same(found: &Type, wanted: &Type) -> Check {
    match (found, wanted) {
        (Type::Scalar(found), Type::Scalar(wanted)) if found == wanted => Ok(()),
        (Type::Array(found, a), Type::Array(wanted, b)) if a == b => same(found, wanted),
        (Type::Record(found), Type::Record(wanted)) if found.len() == wanted.len() => found
            .iter()
            .zip(wanted.iter())
            .try_for_each(|((_, found), (_, wanted))| same(found, wanted)),
        _ => Err("the types differ"),
    }
}

struct Verifier<'k> {
    kernel: &'k Kernel,
    layout: &'k Layout,
    stage: Stage,
    /// By the text so far.
    assigned: HashSet<Variable>,
    labels: HashSet<Target>,
    /// Where a jump from here may lead.
    exits: Vec<Target>,
}

impl Verifier<'_> {
    fn code(&mut self, code: &[Statement], scope: RunBy) -> Result<(), String> {
        for statement in code {
            let kernel = self.kernel;
            let blame = |rule| format!("`{}`: {rule}", kernel.head(statement));
            self.statement(statement, scope).map_err(blame)?;
            let is_collective = matches!(statement, Statement::Phase(..) | Statement::Scan(_));
            let outer = if is_collective { std::mem::take(&mut self.exits) } else { Vec::new() };
            let depth = self.exits.len();
            match statement {
                Statement::Labelled(target, _) => self.exits.push(*target),
                // The operator defines its answer, so that is looked at afterwards.
                Statement::Scan(scan) => self.assigned.extend(scan.operands),
                _ => self.mentions(statement).map_err(blame)?,
            }
            let inner_scope = if is_collective { RunBy::Item } else { scope };
            statement.nested().try_for_each(|inner| self.code(inner, inner_scope))?;
            if matches!(statement, Statement::Scan(_)) {
                self.mentions(statement).map_err(blame)?;
            }
            self.exits.truncate(depth);
            self.exits.extend(outer);
        }
        Ok(())
    }

    fn mentions(&mut self, statement: &Statement) -> Check {
        let mut are_assigned = true;
        statement.variables(&mut |&variable, mention| match mention {
            Mention::Read => {
                are_assigned &=
                    self.assigned.contains(&variable) || self.kernel.variables[variable].size() == 0
            }
            Mention::Write | Mention::WritePart => _ = self.assigned.insert(variable),
        });
        require(
            are_assigned || self.stage == Stage::Mixed,
            "a variable is read before it is assigned",
        )
    }

    fn only_for_items(&self) -> Check {
        require(
            self.stage != Stage::Threads,
            "an operation of items is left among those of threads",
        )
    }

    fn only_for_threads(&self) -> Check {
        require(self.stage != Stage::Items, "an operation of threads is among those of items")
    }

    /// Between phases all threads must compute the same, or they would part ways at a barrier.
    fn only_in_item(&self, scope: RunBy) -> Check {
        self.only_for_items()?;
        require(
            scope == RunBy::Item || self.stage != Stage::Items,
            "this needs an item, and is between phases",
        )
    }

    fn only_in_frame(&self, scope: RunBy) -> Check {
        self.only_for_items()?;
        require(scope == RunBy::Frame, "this needs a whole frame, and is in an item")
    }

    fn statement(&mut self, statement: &Statement, scope: RunBy) -> Check {
        let kernel = self.kernel;
        match statement {
            Statement::Define(variable, computation) => {
                self.computation(entry(&kernel.variables, *variable)?, computation, scope)
            }
            Statement::Store(place, value) => {
                require(self.place(place, scope)?, "the place cannot be written")?;
                self.is(*value, &place.ty)
            }
            Statement::If(condition, ..) => self.is(*condition, &Scalar::Bool.into()),
            Statement::Loop(..) => Ok(()),
            Statement::Labelled(target, _) => {
                require(self.labels.insert(*target), "two blocks have one label")
            }
            Statement::Exit(target) => require(
                self.exits.contains(target),
                "the jump leads out of no block, or out of a phase",
            ),
            Statement::Report(site, values) => {
                let culprits =
                    values.len().checked_sub(entry(&kernel.sites, *site)?.wording.numbers());
                let is_due = match self.stage {
                    Stage::Items => culprits == Some(0),
                    Stage::Mixed => matches!(culprits, Some(0 | 1)),
                    Stage::Threads => culprits == Some(1),
                };
                require(is_due, "the message has other values")?;
                self.indices(values)
            }
            Statement::Abandon | Statement::Item(_) => self.only_for_items(),
            Statement::Accumulate { port, value } => {
                self.only_in_item(scope)?;
                self.is(*value, self.port(*port, |kind| matches!(kind, PortKind::Reduction(_)))?)
            }
            Statement::Bin { port, bin, weight } => {
                self.only_in_item(scope).and(self.indices(&[*bin]))?;
                self.is(*weight, self.port(*port, |kind| kind == PortKind::Bins)?)
            }
            Statement::Phase(..) => self.only_in_frame(scope),
            Statement::Scan(scan) => {
                self.only_in_frame(scope)?;
                let first =
                    if let ScanKind::Exclusive(first) = scan.kind { first } else { scan.combined };
                let values = [
                    scan.operands[0].into(),
                    scan.operands[1].into(),
                    scan.combined,
                    scan.total.into(),
                    first,
                ];
                values.into_iter().try_for_each(|value| {
                    self.is(value, &entry(&kernel.storage, scan.storage)?.element)
                })
            }
            Statement::Exchange(exchange) => {
                let element = |id| entry(&kernel.storage, id).map(|storage| &storage.element);
                self.only_in_frame(scope)?;
                let (values, fetched) = (element(exchange.values)?, element(exchange.fetched)?);
                match exchange.sources {
                    Some(sources) => {
                        same(element(sources)?, &Scalar::U32.into()).and(same(values, fetched))
                    }
                    None => {
                        same(values, &Scalar::Bool.into()).and(same(fetched, &Scalar::U64.into()))
                    }
                }
            }
            Statement::For(counted) => {
                self.only_for_threads()?;
                let ty = entry(&kernel.variables, counted.counter)?;
                [counted.start, counted.end, counted.step]
                    .into_iter()
                    .try_for_each(|value| self.is(value, ty))
            }
            Statement::Barrier => {
                self.only_for_threads()?;
                require(
                    scope == RunBy::Frame || kernel.frame.is_none(),
                    "a barrier is inside a phase",
                )
            }
            Statement::Divider => self.only_for_threads(),
            Statement::Fence => Ok(()),
            Statement::Member(argument, member) => {
                self.only_for_threads().and(self.indices(&[*member]))?;
                require(self.layout.batch(*argument).is_some(), "the argument is no batch")
            }
            Statement::StorePack(pointer, value) => {
                require(self.pack(pointer, &self.type_of(*value)?)?, "the place cannot be written")
            }
        }
    }

    fn computation(&self, ty: &Type, computation: &Computation, scope: RunBy) -> Check {
        let (result, truth) =
            (|| ty.scalar().ok_or("a number is needed"), Type::from(Scalar::Bool));
        let all_are =
            |values: &[Operand], ty: &Type| values.iter().try_for_each(|&value| self.is(value, ty));
        match computation {
            Computation::Copy(value) => self.is(*value, ty),
            Computation::Zero => Ok(()),
            Computation::Load(place) => self.place(place, scope).and(same(&place.ty, ty)),
            Computation::Binary(BinaryOp::Shl | BinaryOp::Shr, left, right) => {
                self.is(*left, ty).and(self.indices(&[*left, *right]))
            }
            Computation::Binary(_, left, right) => result().and(all_are(&[*left, *right], ty)),
            Computation::Compare(_, left, right) => {
                same(ty, &truth).and(self.is(*right, &self.scalar(*left)?.into()))
            }
            Computation::Negate(value) | Computation::Not(value) => {
                result().and(self.is(*value, ty))
            }
            Computation::Convert(value) => result().and(self.scalar(*value)).map(drop),
            Computation::Reinterpret(value) => {
                require(result()?.size() == self.scalar(*value)?.size(), "the sizes differ")
            }
            Computation::Math(Math::CountOnes | Math::LeadingZeros, values) => {
                same(ty, &Scalar::U32.into()).and(self.indices(values))
            }
            Computation::Math(_, values) => result().and(all_are(values, ty)),
            Computation::Atomic(op, place, values) => {
                self.only_in_item(scope).or_else(|rule| self.only_for_threads().or(Err(rule)))?;
                require(self.place(place, scope)?, "the place cannot be written")?;
                require(
                    values.len() == op.operands().len(),
                    "the operands are too many or too few",
                )?;
                result().and(same(&place.ty, ty)).and(all_are(values, ty))
            }
            Computation::Select(condition, then, otherwise) => {
                self.is(*condition, &truth).and(all_are(&[*then, *otherwise], ty))
            }
            Computation::Coordinate(kind, axis) => {
                require(*axis < self.kernel.rank, "there is no such axis")?;
                match kind {
                    Coordinate::Item | Coordinate::Local => self.only_in_item(scope),
                    Coordinate::Frame | Coordinate::Origin | Coordinate::Extent => {
                        self.only_for_items()
                    }
                }
            }
            Computation::Slot => self.only_in_item(scope),
            Computation::Extent { port, axis } => {
                self.only_for_items()?;
                require(*axis < entry(&self.kernel.ports, *port)?.rank, "there is no such axis")
            }
            Computation::Neighbour { port, offsets } => {
                self.only_in_item(scope).and(self.indices(offsets))?;
                require(offsets.len() == self.kernel.rank, "there is no such axis")?;
                same(self.port(*port, |kind| matches!(kind, PortKind::Window { .. }))?, ty)
            }
            Computation::Vote(value) => {
                self.only_in_frame(scope).and(same(ty, &truth)).and(self.is(*value, ty))
            }
            Computation::Ballot(value) => self
                .only_for_threads()
                .and(same(ty, &Scalar::U64.into()))
                .and(self.is(*value, &truth)),
            Computation::Position(_, axis) => {
                self.only_for_threads().and(require(*axis < 3, "there is no such axis"))
            }
            Computation::Number(number) => {
                self.only_for_threads().and(entry(&self.layout.numbers, *number).map(drop))
            }
            Computation::ShuffleUp(value, distance) | Computation::Shuffle(value, distance) => self
                .only_for_threads()
                .and(self.is(*value, ty))
                .and(self.is(*distance, &Scalar::U32.into())),
            Computation::IsAligned(pointer, _) => self.pointer(pointer).and(same(ty, &truth)),
            Computation::LoadPack(pointer) => self.pack(pointer, ty).map(drop),
        }
    }

    /// Returns whether the place can be written.
    fn place(&self, place: &Place, scope: RunBy) -> Check<bool> {
        let (kernel, length) = (self.kernel, Type::from(Scalar::U32));
        let storage = |id, is_shared| {
            let storage = entry(&kernel.storage, id)?;
            require(storage.is_shared == is_shared, "the storage is of another kind")
                .map(|()| &storage.element)
        };
        let is_output = |port| {
            !matches!(
                kernel.ports[port].kind,
                PortKind::In | PortKind::Table | PortKind::Part { is_writable: false }
            )
        };
        let (mut ty, is_writable) = match &place.root {
            Root::Variable(variable) => (entry(&kernel.variables, *variable)?, true),
            Root::Constant(constant) => (&entry(&kernel.constants, *constant)?.0, false),
            Root::Shared(id, slot) => (self.indices(&[*slot]).and(storage(*id, true))?, true),
            Root::Argument(port) => (
                self.only_for_items().and(self.port(*port, |kind| kind == PortKind::Value))?,
                false,
            ),
            Root::Own(port) => {
                let has_own = |kind| {
                    matches!(kind, PortKind::In | PortKind::Out | PortKind::FrameOut)
                        || kind == PortKind::Reduction(Reducer::Custom)
                };
                (self.only_in_item(scope).and(self.port(*port, has_own))?, is_output(*port))
            }
            Root::Element(port, position, _) => {
                self.only_for_items().and(self.indices(position))?;
                let ty = self.port(*port, |kind| kind != PortKind::Value && !kind.is_per_item())?;
                require(position.len() == kernel.ports[*port].rank, "there is no such axis")?;
                (ty, is_output(*port))
            }
            Root::Counter(port) => {
                self.only_for_items().and(self.port(*port, |kind| kind == PortKind::Append))?;
                (&length, true)
            }
            Root::Global(global) => {
                let global = self.only_for_items().and(entry(&kernel.globals, *global))?;
                (&global.ty, global.is_atomic)
            }
            Root::PerItem(id) => (self.only_in_item(scope).and(storage(*id, false))?, true),
            Root::Passed(argument) => {
                match self.only_for_threads().and(entry(&self.layout.arguments, *argument))? {
                    ArgumentKind::Value(ty) => (ty, false),
                    ArgumentKind::Pointer { .. } => return Err("the argument is of another kind"),
                }
            }
            Root::Memory(pointer) => self.pointer(pointer)?,
        };
        if let ([Step::Chunk(length)], Root::Element(..) | Root::Memory(_)) =
            (&place.path[..], &place.root)
        {
            return same(&Type::Array(ty.clone().into(), *length), &place.ty).map(|()| is_writable);
        }
        for step in &place.path {
            ty = match (step, ty) {
                (Step::Field(position), Type::Record(fields)) if *position < fields.len() => {
                    &fields[*position].1
                }
                (Step::Index(index), Type::Array(element, _)) => {
                    self.indices(&[*index]).map(|()| element)?
                }
                (Step::Field(_) | Step::Index(_) | Step::Chunk(_), _) => {
                    return Err("the value has no such part");
                }
            };
        }
        same(ty, &place.ty).map(|()| is_writable)
    }

    /// The type of the element, and whether that can be written.
    fn pointer(&self, pointer: &Pointer) -> Check<(&Type, bool)> {
        self.only_for_threads().and(self.indices(&[pointer.offset, pointer.shift]))?;
        match entry(&self.layout.arguments, pointer.base)? {
            ArgumentKind::Pointer { element, sharing, .. } => {
                Ok((element, *sharing != Sharing::ReadOnly))
            }
            ArgumentKind::Value(_) => Err("the argument is of another kind"),
        }
    }

    fn pack(&self, pointer: &Pointer, ty: &Type) -> Check<bool> {
        let (element, is_writable) = self.pointer(pointer)?;
        match ty {
            Type::Array(part, _) if ty.size().is_power_of_two() => {
                same(part, element).map(|()| is_writable)
            }
            _ => Err("a pack is an array whose size is a power of two"),
        }
    }

    /// The type of a port's elements, if it is of a kind that `fits`.
    fn port(&self, port: PortId, fits: impl Fn(PortKind) -> bool) -> Check<&Type> {
        let port = entry(&self.kernel.ports, port)?;
        require(fits(port.kind), "the port is of another kind").map(|()| &port.element)
    }

    fn type_of(&self, operand: Operand) -> Check<Type> {
        match operand {
            Operand::Constant(ty, bits) => {
                require(ty.truncate(bits) == bits, "a constant does not fit its type")
                    .map(|()| ty.into())
            }
            Operand::Variable(variable) => entry(&self.kernel.variables, variable).cloned(),
        }
    }

    fn is(&self, operand: Operand, ty: &Type) -> Check {
        same(&self.type_of(operand)?, ty)
    }

    fn scalar(&self, operand: Operand) -> Check<Scalar> {
        self.type_of(operand)?.scalar().ok_or("a number is needed")
    }

    fn indices(&self, operands: &[Operand]) -> Check {
        operands.iter().try_for_each(|&operand| {
            let ty = self.scalar(operand)?;
            require(!ty.is_float() && ty != Scalar::Bool, "an integer is needed")
        })
    }
}

#[cfg(test)]
mod tests;
