//! Walking the IR. No match here has a wildcard arm, so a new operation cannot be passed over.

use super::{Block, Computation, Operand, Place, Root, ScanKind, Statement, Step, Variable};

/// What a statement does with a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mention {
    Read,
    /// It assigns all of the variable, or a part.
    Write,
}

/// Writes each visitor twice: for shared references, and for exclusive ones.
macro_rules! visitors {
    ($blocks:ident, $variables:ident, $iter:ident $(, $mut:tt)?) => {
        impl Statement {
            /// The blocks directly inside it.
            pub fn $blocks(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Block> {
                let blocks = match self {
                    Self::If(_, then, otherwise) => [Some(then), Some(otherwise)],
                    Self::Loop(_, body) | Self::Labelled(_, body) | Self::Phase(_, body) => {
                        [Some(body), None]
                    }
                    Self::Scan(scan) => [Some(&$($mut)? scan.operator), None],
                    Self::Define(..)
                    | Self::Store(..)
                    | Self::Exit(_)
                    | Self::Report(..)
                    | Self::Abandon
                    | Self::StopIfAny(_)
                    | Self::Accumulate { .. }
                    | Self::Bin { .. } => [None, None],
                };
                blocks.into_iter().flatten()
            }

            /// Visits the variables that it names, apart from those in its blocks.
            pub fn $variables(&$($mut)? self, visit: &mut impl FnMut(&$($mut)? Variable, Mention)) {
                match self {
                    Self::Define(variable, computation) => {
                        computation.$variables(visit);
                        visit(variable, Mention::Write);
                    }
                    Self::Store(place, value) => {
                        value.$variables(visit);
                        place.$variables(Mention::Write, visit);
                    }
                    Self::If(value, ..) | Self::StopIfAny(value) | Self::Accumulate { value, .. } => {
                        value.$variables(visit)
                    }
                    Self::Report(_, values) => values.$iter().for_each(|value| value.$variables(visit)),
                    Self::Bin { bin, weight, .. } => {
                        bin.$variables(visit);
                        weight.$variables(visit);
                    }
                    Self::Scan(scan) => {
                        match &$($mut)? scan.kind {
                            ScanKind::Exclusive(first) => first.$variables(visit),
                            ScanKind::TotalOnly | ScanKind::Inclusive => {}
                        }
                        scan.operands.$iter().for_each(|operand| visit(operand, Mention::Write));
                        scan.combined.$variables(visit);
                        visit(&$($mut)? scan.total, Mention::Write);
                    }
                    Self::Loop(..)
                    | Self::Labelled(..)
                    | Self::Phase(..)
                    | Self::Exit(_)
                    | Self::Abandon => {}
                }
            }
        }

        impl Computation {
            fn $variables(&$($mut)? self, visit: &mut impl FnMut(&$($mut)? Variable, Mention)) {
                match self {
                    Self::Copy(value)
                    | Self::Negate(value)
                    | Self::Not(value)
                    | Self::Convert(value)
                    | Self::Reinterpret(value) => value.$variables(visit),
                    Self::Binary(_, left, right) | Self::Compare(_, left, right) => {
                        left.$variables(visit);
                        right.$variables(visit);
                    }
                    Self::Math(_, values) | Self::Neighbour { offsets: values, .. } => {
                        values.$iter().for_each(|value| value.$variables(visit))
                    }
                    Self::Load(place) => place.$variables(Mention::Read, visit),
                    Self::Atomic(_, place, values) => {
                        values.$iter().for_each(|value| value.$variables(visit));
                        place.$variables(Mention::Write, visit);
                    }
                    Self::Zero | Self::Coordinate(..) | Self::Slot | Self::Extent { .. } => {}
                }
            }
        }

        impl Place {
            fn $variables(
                &$($mut)? self,
                mention: Mention,
                visit: &mut impl FnMut(&$($mut)? Variable, Mention),
            ) {
                for step in self.path.$iter() {
                    match step {
                        Step::Index(index) => index.$variables(visit),
                        Step::Field(_) => {}
                    }
                }
                match &$($mut)? self.root {
                    Root::Variable(variable) => visit(variable, mention),
                    Root::Element(_, position, _) => {
                        position.$iter().for_each(|index| index.$variables(visit))
                    }
                    Root::Shared(_, slot) => slot.$variables(visit),
                    Root::Constant(_)
                    | Root::Argument(_)
                    | Root::Own(_)
                    | Root::Counter(_)
                    | Root::Global(_)
                    | Root::PerItem(_) => {}
                }
            }
        }

        impl Operand {
            fn $variables(&$($mut)? self, visit: &mut impl FnMut(&$($mut)? Variable, Mention)) {
                match self {
                    Self::Variable(variable) => visit(variable, Mention::Read),
                    Self::Constant(..) => {}
                }
            }
        }
    };
}
visitors!(blocks, variables, iter);
visitors!(blocks_mut, variables_mut, iter_mut, mut);

impl Statement {
    /// Whether `test` holds for it, or for a statement inside it at any depth.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.blocks().any(|block| any(block, test))
    }
}

/// Whether `test` holds for a statement at any depth.
pub fn any(block: &[Statement], test: &dyn Fn(&Statement) -> bool) -> bool {
    block.iter().any(|statement| statement.any(test))
}

/// Replaces each statement, innermost first, by those that `replace` appends for it.
pub fn rewrite(block: &mut Block, replace: &mut impl FnMut(Statement, &mut Block)) {
    for mut statement in std::mem::take(block) {
        for inner in statement.blocks_mut() {
            rewrite(inner, replace);
        }
        replace(statement, block);
    }
}
