//! How each value differs among the items that run together: those of a frame, or of an item kernel's launch.

use std::collections::HashSet;

use crate::ir::visit::{Mention, assigned};
use crate::ir::{
    BinaryOp, Computation, Coordinate, GridQuery, IdList, Kernel, Operand, PortKind, Root,
    Statement, Target, Variable,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    /// All items that compute it get the same.
    Uniform,
    /// An item's own position, plus something uniform if it `is_shifted`.
    Consecutive {
        along: RisingPosition,
        is_shifted: bool,
    },
    Varying,
}

/// A position that rises by one from item to item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RisingPosition {
    /// The slot in the frame.
    Slots,
    /// The coordinate in the launch.
    Axis(usize),
}

impl Variation {
    /// That of an item's own slot.
    pub const OWN_SLOT: Self =
        Self::Consecutive { along: RisingPosition::Slots, is_shifted: false };
}

/// The variation of every variable, which holds wherever it is read.
#[derive(Debug)]
pub struct Variations<'k> {
    kernel: &'k Kernel,
    /// `None` until an assignment is seen.
    known: IdList<Variable, Option<Variation>>,
    assignments: IdList<Variable, usize>,
    /// The labelled blocks that some items leave sooner than others.
    left_apart: HashSet<Target>,
    has_changed: bool,
}

impl<'k> Variations<'k> {
    pub fn new(kernel: &'k Kernel) -> Self {
        let mut assignments: IdList<Variable, usize> = kernel.variables.iter().map(|_| 0).collect();
        assigned(&kernel.body).into_iter().for_each(|variable| assignments[variable] += 1);
        let known = kernel.variables.iter().map(|_| None).collect();
        let mut all =
            Self { kernel, known, assignments, left_apart: HashSet::new(), has_changed: true };
        // Each round can only make values vary more, so this ends.
        while std::mem::take(&mut all.has_changed) {
            all.code(&kernel.body, false);
        }
        all
    }

    pub fn of(&self, operand: Operand) -> Variation {
        match operand {
            Operand::Constant(..) => Variation::Uniform,
            Operand::Variable(variable) => self.known[variable].unwrap_or(Variation::Uniform),
        }
    }

    /// `is_apart` says that items may have taken different ways to the code.
    fn code(&mut self, code: &[Statement], is_apart: bool) {
        for statement in code {
            let mut inputs_vary = false;
            statement.variables(&mut |&variable, mention| {
                inputs_vary |=
                    mention == Mention::Read && self.of(variable.into()) != Variation::Uniform;
            });
            let of_inputs = if inputs_vary { Variation::Varying } else { Variation::Uniform };
            let mut is_inside_apart = is_apart;
            match statement {
                Statement::Define(variable, computation) => self.assign(
                    *variable,
                    self.computed(*variable, computation, of_inputs),
                    is_apart,
                ),
                Statement::Store(place, _) => {
                    if let Root::Variable(variable) = place.root {
                        self.assign(variable, of_inputs, is_apart);
                    }
                }
                Statement::If(..) => is_inside_apart |= inputs_vary,
                Statement::Labelled(target, _) => {
                    is_inside_apart |= self.left_apart.contains(target)
                }
                Statement::Exit(target) => {
                    self.has_changed |= is_apart && self.left_apart.insert(*target)
                }
                Statement::Scan(scan) => {
                    scan.operands
                        .into_iter()
                        .for_each(|operand| self.assign(operand, Variation::Varying, false));
                    self.assign(scan.total, Variation::Uniform, is_apart);
                }
                Statement::For(counted) => {
                    is_inside_apart |= inputs_vary;
                    self.assign(counted.counter, of_inputs, is_apart);
                }
                // An item that abandons its work reads nothing more, so the others stay together.
                Statement::Abandon
                | Statement::Loop(..)
                | Statement::Report(..)
                | Statement::Accumulate { .. }
                | Statement::Bin { .. }
                | Statement::Phase(..)
                | Statement::Exchange(_)
                | Statement::Item(_)
                | Statement::Barrier
                | Statement::Divider
                | Statement::Fence
                | Statement::Member(..)
                | Statement::StorePack(..) => {}
            }
            statement.nested().for_each(|inner| self.code(inner, is_inside_apart));
        }
    }

    fn assign(&mut self, variable: Variable, variation: Variation, is_apart: bool) {
        // Items that went different ways may last have run different assignments.
        let is_chosen = is_apart && self.assignments[variable] > 1;
        let differs = self.known[variable].is_some_and(|known| known != variation);
        let merged = Some(if is_chosen || differs { Variation::Varying } else { variation });
        self.has_changed |= std::mem::replace(&mut self.known[variable], merged) != merged;
    }

    fn computed(
        &self,
        variable: Variable,
        computation: &Computation,
        of_inputs: Variation,
    ) -> Variation {
        use Variation::{Consecutive, Uniform, Varying};
        let is_frame = self.kernel.frame.is_some();
        let consecutive = |along| Consecutive { along, is_shifted: false };
        match computation {
            Computation::Copy(value) => self.of(*value),
            Computation::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right) => {
                match (self.of(*left), self.of(*right), op) {
                    (Consecutive { along, .. }, Uniform, _)
                    | (Uniform, Consecutive { along, .. }, BinaryOp::Add) => {
                        Consecutive { along, is_shifted: true }
                    }
                    _ => of_inputs,
                }
            }
            // A narrower type would wrap.
            Computation::Convert(value) => {
                match (self.kernel.variables[variable].scalar(), self.of(*value)) {
                    (Some(to), from @ Consecutive { .. }) if !to.is_float() && to.size() == 8 => {
                        from
                    }
                    _ => of_inputs,
                }
            }
            Computation::Load(place) => match place.root {
                Root::Variable(whole) if place.path.is_empty() => self.of(whole.into()),
                Root::Variable(_) | Root::Constant(_) | Root::Argument(_) | Root::Passed(_) => {
                    of_inputs
                }
                // No phase reads slots of others in storage that it writes.
                Root::Shared(..) => of_inputs,
                Root::Global(global) if !self.kernel.globals[global].is_atomic => of_inputs,
                Root::Element(port, ..) if self.kernel.ports[port].kind == PortKind::Table => {
                    of_inputs
                }
                Root::Global(_)
                | Root::Element(..)
                | Root::Own(_)
                | Root::Counter(_)
                | Root::PerItem(_)
                | Root::Memory(_) => Varying,
            },
            Computation::Coordinate(Coordinate::Item, axis) => {
                consecutive(RisingPosition::Axis(*axis))
            }
            Computation::Coordinate(Coordinate::Local, axis) if is_frame => {
                Consecutive { along: RisingPosition::Axis(*axis), is_shifted: true }
            }
            Computation::Slot if is_frame => consecutive(RisingPosition::Slots),
            Computation::Atomic(..)
            | Computation::Neighbour { .. }
            | Computation::Position(GridQuery::Thread, _)
            | Computation::ShuffleUp(..)
            | Computation::Shuffle(..)
            | Computation::Ballot(_)
            | Computation::LoadPack(_)
            | Computation::IsAligned(..) => Varying,
            Computation::Extent { port, .. }
                if !is_frame && matches!(self.kernel.ports[*port].kind, PortKind::Part { .. }) =>
            {
                Varying
            }
            Computation::Vote(_) => Uniform,
            Computation::Zero
            | Computation::Binary(..)
            | Computation::Compare(..)
            | Computation::Negate(_)
            | Computation::Not(_)
            | Computation::Reinterpret(_)
            | Computation::Math(..)
            | Computation::Select(..)
            | Computation::Coordinate(..)
            | Computation::Slot
            | Computation::Extent { .. }
            | Computation::Position(..)
            | Computation::Number(_) => of_inputs,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Variation::{self, *};
    use super::{RisingPosition, Variations};
    use crate::testing::*;

    /// That of the value which `build` returns, in a phase.
    fn variation(build: impl FnOnce(&Builder<'_>) -> Operand) -> Variation {
        let mut value = word(0);
        let kernel = frame_kernel(8, |b| phase(b, || value = build(b)));
        Variations::new(&kernel).of(value)
    }

    #[test]
    fn arguments_and_what_they_select_are_uniform() {
        assert_eq!(variation(|b| b.mul(argument(b), word(3))), Uniform);
        assert_eq!(variation(|b| b.load(table(argument(b)))), Uniform);
        assert_eq!(variation(|b| b.load(table(slot(b)))), Varying);
        assert_eq!(variation(|b| b.load(own(IN))), Varying);
    }

    #[test]
    fn a_position_stays_consecutive_only_under_uniform_shifts() {
        let shift = |b: &Builder<'_>| b.convert(argument(b), Scalar::USIZE);
        assert_eq!(variation(slot), Variation::OWN_SLOT);
        assert_eq!(
            variation(|b| b.add(shift(b), slot(b))),
            Consecutive { along: RisingPosition::Slots, is_shifted: true }
        );
        assert_eq!(variation(|b| b.sub(shift(b), slot(b))), Varying);
        assert_eq!(variation(|b| b.mul(slot(b), Operand::index(2))), Varying);
        assert_eq!(variation(|b| b.convert(slot(b), Scalar::U8)), Varying);
    }

    #[test]
    fn a_value_varies_if_items_can_reach_different_assignments() {
        let chosen_by = |input: fn(&Builder<'_>) -> Operand| {
            variation(|b| {
                let count = b.named("count", word(0));
                endless(b, |end| {
                    b.set(count, b.add(count, word(1)));
                    b.when(b.less(input(b), word(5)), || b.push(Statement::Exit(end)));
                });
                count.into()
            })
        };
        assert_eq!(chosen_by(argument), Uniform);
        assert_eq!(chosen_by(unknown), Varying);
    }
}
