//! Adding to a list: of elements, which is one port, or of rows, which is a group with a port for each column.

use super::value::Val;
use super::{Flow, Location, Lowering};
use crate::ir::{
    AtomicOp, Comparison, Computation, Operand, Place, PortId, Root, Safety, Scalar, Statement,
    Subject,
};
use crate::messages::APPEND_OVERFLOW;

/// What each port of a list gets. The first port has the length and the room.
type Entry = Vec<(PortId, Operand)>;

impl Lowering {
    pub(super) fn append(&mut self, list: &Val, value: &Val, at: Location) -> Flow<Val> {
        let entry = self.list_entry(list, value)?;
        let port = entry[0].0;
        let room = self.extent(port, 0);
        let claimed = self.update_counter(port, AtomicOp::Add, Some(Operand::index(1)));
        let fits = self.compare(Comparison::Less, claimed, room);
        self.require_of(Some(Subject { port, axis: None }), fits, APPEND_OVERFLOW, &[room], at);
        for store in self.stores_of(&entry, claimed) {
            self.emit(store);
        }
        Ok(Val::UNIT)
    }

    /// Each thread that takes the length past the room brings it back, so it ends there. A thread that sees a full list
    /// leaves the length alone, which therefore never wraps, and is not made good if it was bad from the start.
    pub(super) fn try_append(&mut self, list: &Val, value: &Val) -> Flow<Val> {
        let entry = self.list_entry(list, value)?;
        let port = entry[0].0;
        let (room, position) = (self.extent(port, 0), self.variable(Scalar::USIZE.into()));
        self.emit(Statement::Define(position, Computation::Copy(Operand::index(usize::MAX))));
        let length = self.update_counter(port, AtomicOp::Load, None);
        let may_fit = self.compare(Comparison::Less, length, room);
        self.when(may_fit, |lowering| {
            let claimed = lowering.update_counter(port, AtomicOp::Add, Some(Operand::index(1)));
            let fits = lowering.compare(Comparison::Less, claimed, room);
            let mut keep = lowering.stores_of(&entry, claimed);
            keep.push(Statement::Define(position, Computation::Copy(claimed)));
            let (undo, _) = lowering
                .nested(|lowering| Ok(lowering.update_counter(port, AtomicOp::Min, Some(room))))?;
            lowering.emit(Statement::If(fits, keep, undo));
            Ok(())
        })?;
        Ok(Val::Data(self.compute(Scalar::USIZE, Computation::Copy(position.into()))))
    }

    fn list_entry(&mut self, list: &Val, value: &Val) -> Flow<Entry> {
        let (columns, fields) = match list {
            Val::Group(_) => (self.parts(list.clone())?, self.parts(value.clone())?),
            _ => (vec![list.clone()], vec![value.clone()]),
        };
        if columns.is_empty() || columns.len() != fields.len() {
            return self.misapplied();
        }
        let pair = |(column, field)| match column {
            Val::Port(port) => Ok((port, self.operand(field)?)),
            _ => self.misapplied(),
        };
        columns.into_iter().zip(fields).map(pair).collect()
    }

    fn stores_of(&self, entry: &Entry, position: Operand) -> Vec<Statement> {
        let store = |&(port, value): &(PortId, Operand)| {
            let element = Root::Element(port, vec![position], Safety::Checked);
            Statement::Store(self.in_port(element, port), value)
        };
        entry.iter().map(store).collect()
    }

    /// Applies `op` to the length of a list, and gives what that was. Both numbers are a `usize`.
    fn update_counter(&mut self, port: PortId, op: AtomicOp, operand: Option<Operand>) -> Operand {
        let counter = Place::whole(Root::Counter(port), Scalar::U32.into());
        let operands = Vec::from_iter(operand.map(|operand| self.convert(operand, Scalar::U32)));
        let found = self.compute(Scalar::U32, Computation::Atomic(op, counter, operands));
        self.convert(found, Scalar::USIZE)
    }
}
