//! Whether a CPU should walk a launch in tiles.
//!
//! Row by row, a table that is read *across* its rows, as in a transpose, gives one element of each cache line and
//! has lost the line by the next row. So has one whose columns every row reads again, as in a matrix product. The
//! answer only chooses an order, so it may be wrong.

use crate::ir::visit::{Mention, any};
use crate::ir::{
    BinaryOp, Computation, Coordinate, IdList, Kernel, Operand, Place, PortKind, Root, Statement,
    Variable,
};

/// How a value changes from an item to the next in its row.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stride {
    #[default]
    None,
    /// By a constant, so that neighbours share cache lines.
    Short,
    Long,
    /// It comes from the item's data.
    Unknown,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Movement {
    along_row: Stride,
    between_rows: bool,
}

impl Movement {
    const UNKNOWN: Self = Self { along_row: Stride::Unknown, between_rows: true };

    fn or(self, other: Self) -> Self {
        let between_rows = self.between_rows || other.between_rows;
        Self { along_row: self.along_row.max(other.along_row), between_rows }
    }

    /// That of the value times the length of a row.
    fn stretched(self) -> Self {
        if self.along_row == Stride::Short {
            Self { along_row: Stride::Long, ..self }
        } else {
            self
        }
    }
}

struct Movements {
    rank: usize,
    known: IdList<Variable, Movement>,
    has_changed: bool,
}

pub fn prefers_tiles(kernel: &Kernel) -> bool {
    let is_table = |port: &crate::ir::Port| port.kind == PortKind::Table;
    if kernel.rank < 2 || kernel.frame.is_some() || !kernel.ports.iter().any(is_table) {
        return false;
    }
    let known = kernel.variables.iter().map(|_| Movement::default()).collect();
    let mut changes = Movements { rank: kernel.rank, known, has_changed: true };
    // Each round can only make values change more, so this ends.
    while std::mem::take(&mut changes.has_changed) {
        changes.code(&kernel.body);
    }
    let read = |statement: &Statement| match statement.place() {
        Some(Place { root: Root::Element(port, position, _), .. })
            if is_table(&kernel.ports[*port]) =>
        {
            position
                .iter()
                .fold(Movement::default(), |outer, &next| outer.stretched().or(changes.of(next)))
        }
        _ => Movement::default(),
    };
    let same_columns = Movement { along_row: Stride::Short, between_rows: false };
    any(&kernel.body, &|statement| match statement {
        Statement::Loop(None, body) => any(body, &|inner| read(inner) == same_columns),
        _ => read(statement).along_row == Stride::Long,
    })
}

impl Movements {
    fn of(&self, operand: Operand) -> Movement {
        match operand {
            Operand::Constant(..) => Movement::default(),
            Operand::Variable(variable) => self.known[variable],
        }
    }

    fn code(&mut self, code: &[Statement]) {
        for statement in code {
            let (mut of_inputs, mut written) = (Movement::default(), None);
            statement.variables(&mut |&variable, mention| match mention {
                Mention::Read => of_inputs = of_inputs.or(self.known[variable]),
                Mention::Write | Mention::WritePart => written = Some(variable),
            });
            if let Some(variable) = written {
                let merged = self.known[variable].or(self.assigned(statement, of_inputs));
                self.has_changed |= std::mem::replace(&mut self.known[variable], merged) != merged;
            }
            statement.nested().for_each(|inner| self.code(inner));
        }
    }

    fn assigned(&self, statement: &Statement, of_inputs: Movement) -> Movement {
        let Statement::Define(_, computation) = statement else { return of_inputs };
        match computation {
            Computation::Coordinate(Coordinate::Item, axis) => Movement {
                along_row: if axis + 1 == self.rank { Stride::Short } else { Stride::None },
                between_rows: axis + 2 == self.rank,
            },
            Computation::Binary(BinaryOp::Mul, Operand::Variable(_), Operand::Variable(_)) => {
                of_inputs.stretched()
            }
            Computation::Load(Place { root: Root::Own(_), .. }) | Computation::Neighbour { .. } => {
                Movement::UNKNOWN
            }
            Computation::Load(Place { root: Root::Element(..), .. })
                if of_inputs.along_row != Stride::None =>
            {
                Movement::UNKNOWN
            }
            _ => of_inputs,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::ir::{Computation, Coordinate, Kernel};
    use crate::testing::*;

    /// `build` gets the item's row and column, and the length of a row.
    fn prefers_tiles(build: fn(&Builder<'_>, [Operand; 3])) -> bool {
        let kernel = item_kernel(|b| {
            let at =
                |axis| b.compute(Scalar::USIZE, Computation::Coordinate(Coordinate::Item, axis));
            build(b, [at(0), at(1), b.convert(argument(b), Scalar::USIZE)]);
        });
        super::prefers_tiles(&Kernel { rank: 2, ..kernel })
    }

    #[test]
    fn reading_across_rows_prefers_tiles_and_along_them_does_not() {
        assert!(prefers_tiles(|b, [y, x, n]| _ = b.load(table(b.add(b.mul(x, n), y)))));
        assert!(!prefers_tiles(|b, [y, x, n]| _ = b.load(table(b.add(b.mul(y, n), x)))));
        assert!(!prefers_tiles(|b, [_, _, n]| {
            b.load(table(b.mul(b.convert(b.load(own(IN)), Scalar::USIZE), n)));
        }));
    }

    #[test]
    fn a_loop_over_the_columns_that_every_row_reads_prefers_tiles() {
        assert!(prefers_tiles(|b, [_, x, _]| endless(b, |_| _ = b.load(table(x)))));
        assert!(!prefers_tiles(|b, [_, x, _]| _ = b.load(table(x))));
        assert!(!prefers_tiles(|b, [y, _, _]| endless(b, |_| _ = b.load(table(y)))));
    }
}
