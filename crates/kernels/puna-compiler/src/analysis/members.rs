//! Whether each item or frame reaches a view only at its own index of the first axis.
//!
//! If so, and the view is a batch, it needs just one member. A launch can then go member by member.

use std::collections::HashMap;

use crate::ir::visit::{Mention, each};
use crate::ir::{
    Computation, Coordinate, IdList, Kernel, Operand, Place, Port, PortId, PortKind, Root,
    Statement, Step, Variable,
};

/// How many copies of copies are followed. It also ends a search among variables that assign each other.
const MOST_COPIES: usize = 12;

/// The answer for each port. That for a part holds if its piece does not span the view's first axis.
pub(super) fn keeps_to_member(kernel: &Kernel) -> IdList<PortId, bool> {
    let is_part = |port: &Port| matches!(port.kind, PortKind::Part { .. });
    let by_index = indexes_own_member(kernel);
    kernel.ports.entries().map(|(id, port)| by_index[id] || is_part(port)).collect()
}

fn indexes_own_member(kernel: &Kernel) -> IdList<PortId, bool> {
    let is_unit_thin = kernel.frame.as_ref().is_none_or(|frame| frame[0] == 1);
    let mut keeps: IdList<PortId, bool> = (kernel.ports.iter())
        .map(|port| port.rank > 1 && (is_unit_thin || !port.kind.is_per_item()))
        .collect();
    if !keeps.contains(&true) {
        return keeps;
    }
    let mut writes = Assignments { is_unit_thin, of: HashMap::new() };
    each(&kernel.body, &mut |statement| {
        statement.variables(&mut |&variable, mention| {
            if mention != Mention::Read {
                writes.of.entry(variable).or_default().push(Write::of(statement));
            }
        })
    });
    each(&kernel.body, &mut |statement| {
        let (port, first, wanted) = match (statement, statement.place()) {
            (Statement::Define(_, Computation::Neighbour { port, offsets }), _) => {
                (*port, offsets[0], Known::Zero)
            }
            (_, Some(Place { root: Root::Element(port, position, _), .. })) if keeps[*port] => {
                (*port, position[0], Known::Unit)
            }
            _ => return,
        };
        keeps[port] = keeps[port] && writes.always(first, None, wanted, MOST_COPIES);
    });
    let is_indexed_so = |kind: PortKind| {
        kind.is_per_item()
            || matches!(
                kind,
                PortKind::FrameOut | PortKind::Table | PortKind::Atomic | PortKind::Scatter
            )
    };
    kernel
        .ports
        .iter()
        .zip(keeps.iter())
        .map(|(port, &keeps)| keeps && is_indexed_so(port.kind))
        .collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Zero,
    /// The position of the item, or of the frame, along the first axis.
    Unit,
}

/// What one statement assigns to a variable.
#[derive(Clone, Copy)]
enum Write {
    /// All of an operand, or one part of it.
    Copy(Operand, Option<usize>),
    /// One part of the variable gets the operand.
    Part(usize, Operand),
    FirstCoordinate(Coordinate),
    Zero,
    Unknown,
}

impl Write {
    fn of(statement: &Statement) -> Self {
        let part = |path: &[Step]| match *path {
            [Step::Field(part)] => Some(part),
            [Step::Index(Operand::Constant(_, part))] => Some(part as usize),
            _ => None,
        };
        match statement {
            Statement::Define(_, Computation::Copy(value)) => Self::Copy(*value, None),
            Statement::Define(_, Computation::Zero) => Self::Zero,
            Statement::Define(_, Computation::Coordinate(kind, 0)) => Self::FirstCoordinate(*kind),
            Statement::Define(
                _,
                Computation::Load(Place { root: Root::Variable(from), path, .. }),
            ) if path.is_empty() || part(path).is_some() => Self::Copy((*from).into(), part(path)),
            Statement::Store(place, value) if place.path.is_empty() => Self::Copy(*value, None),
            Statement::Store(place, value) => {
                part(&place.path).map_or(Self::Unknown, |part| Self::Part(part, *value))
            }
            _ => Self::Unknown,
        }
    }
}

struct Assignments {
    /// Whether a frame has one index of the first axis, as an item has.
    is_unit_thin: bool,
    of: HashMap<Variable, Vec<Write>>,
}

impl Assignments {
    /// Whether all that is ever assigned to `operand`, or to one part of it, is `wanted`.
    fn always(&self, operand: Operand, part: Option<usize>, wanted: Known, copies: usize) -> bool {
        let variable = match operand {
            Operand::Constant(_, bits) => return wanted == Known::Zero && bits == 0,
            Operand::Variable(variable) => variable,
        };
        let (Some(writes), Some(copies)) = (self.of.get(&variable), copies.checked_sub(1)) else {
            return false;
        };
        writes.iter().all(|&write| match (write, part) {
            (Write::Copy(from, inner), None) | (Write::Copy(from, None), inner) => {
                self.always(from, inner, wanted, copies)
            }
            (Write::Part(written, from), Some(part)) => {
                written != part || self.always(from, None, wanted, copies)
            }
            (Write::FirstCoordinate(kind), None) => {
                let is_thin_unit =
                    self.is_unit_thin && matches!(kind, Coordinate::Item | Coordinate::Origin);
                wanted == Known::Unit && (is_thin_unit || kind == Coordinate::Frame)
            }
            (Write::Zero, _) => wanted == Known::Zero,
            _ => false,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn keeps(frame: Option<usize>, port: PortId, first: fn(&Builder<'_>) -> Operand) -> bool {
        let mut kernel = item_kernel(|b| {
            let root = Root::Element(TABLE, vec![first(b), unknown(b)], Safety::Checked);
            b.store(own(OUT), b.load(Place::whole(root, Scalar::U32.into())));
        });
        [IN, TABLE].into_iter().for_each(|port| kernel.ports[port].rank = 2);
        (kernel.rank, kernel.frame) = (2, frame.map(|rows| vec![rows, 4]));
        Summary::of(&kernel).keeps_to_member[port]
    }

    fn coordinate(b: &Builder<'_>, kind: Coordinate, axis: usize) -> Operand {
        b.compute(Scalar::USIZE, Computation::Coordinate(kind, axis))
    }

    #[test]
    fn only_the_units_own_first_coordinate_keeps_to_a_member() {
        assert!(keeps(None, TABLE, |b| b.named("copy", coordinate(b, Coordinate::Item, 0)).into()));
        assert!(!keeps(None, TABLE, |b| coordinate(b, Coordinate::Item, 1)));
        assert!(
            !keeps(None, TABLE, |b| b.add(coordinate(b, Coordinate::Item, 0), Operand::index(1)))
        );
        assert!(!keeps(None, TABLE, |b| {
            let patch = b.named("patch", coordinate(b, Coordinate::Item, 0));
            b.when(coin(b), || b.set(patch, Operand::index(0)));
            patch.into()
        }));
    }

    #[test]
    fn the_items_of_a_thick_frame_are_in_several_members() {
        let item: fn(&Builder<'_>) -> Operand = |b| coordinate(b, Coordinate::Item, 0);
        assert_eq!(
            [1, 2].map(|rows| [IN, TABLE].map(|port| keeps(Some(rows), port, item))),
            [[true; 2], [false; 2]]
        );
        assert!(keeps(Some(2), TABLE, |b| coordinate(b, Coordinate::Frame, 0)));
    }
}
