//! Walking the IR. No match here has a wildcard arm, so a new operation cannot be passed over.

use super::{
    Code, Computation, Operand, Place, Pointer, Root, ScanKind, Statement, Step, Variable,
};

/// What a statement does with a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mention {
    Read,
    Write,
    /// It assigns a field or an element, and keeps the rest.
    WritePart,
}

/// Writes each visitor twice: for shared references, and for exclusive ones.
macro_rules! visitors {
    ($nested:ident, $place:ident, $variables:ident, $iter:ident $(, $mut:tt)?) => {
        impl Statement {
            /// The code directly inside it.
            pub fn $nested(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Code> {
                let nested = match self {
                    Self::If(_, then, otherwise) => [Some(then), Some(otherwise)],
                    Self::Loop(_, body)
                    | Self::Labelled(_, body)
                    | Self::Phase(_, body)
                    | Self::Item(body) => [Some(body), None],
                    Self::Scan(scan) => [Some(&$($mut)? scan.operator), None],
                    Self::For(counted) => [Some(&$($mut)? counted.body), None],
                    Self::Define(..)
                    | Self::Store(..)
                    | Self::Exit(_)
                    | Self::Report(..)
                    | Self::Abandon
                    | Self::Accumulate { .. }
                    | Self::Bin { .. }
                    | Self::Barrier
                    | Self::Divider
                    | Self::Fence
                    | Self::Exchange(_)
                    | Self::Member(..) | Self::StorePack(..) => [None, None],
                };
                nested.into_iter().flatten()
            }

            /// The place that it reads or writes.
            pub fn $place(&$($mut)? self) -> Option<&$($mut)? Place> {
                match self {
                    Self::Define(_, computation) => computation.$place(),
                    Self::Store(place, _) => Some(place),
                    Self::If(..)
                    | Self::Loop(..)
                    | Self::Labelled(..)
                    | Self::Exit(_)
                    | Self::Report(..)
                    | Self::Abandon
                    | Self::Accumulate { .. }
                    | Self::Bin { .. }
                    | Self::Phase(..)
                    | Self::Scan(_)
                    | Self::Exchange(_)
                    | Self::Item(_)
                    | Self::For(_)
                    | Self::Barrier
                    | Self::Divider
                    | Self::Fence
                    | Self::Member(..) | Self::StorePack(..) => None,
                }
            }

            /// Visits the variables that it names, apart from those in its nested code.
            pub fn $variables(&$($mut)? self, visit: &mut impl FnMut(&$($mut)? Variable, Mention)) {
                match self {
                    Self::Define(variable, computation) => {
                        computation.$variables(visit);
                        visit(variable, Mention::Write);
                    }
                    Self::Store(place, value) => {
                        value.$variables(visit);
                        let is_whole = place.path.is_empty();
                        place.$variables(if is_whole { Mention::Write } else { Mention::WritePart }, visit);
                    }
                    Self::If(value, ..) | Self::Accumulate { value, .. } => value.$variables(visit),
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
                        scan.length.$iter().for_each(|length| length.$variables(visit));
                        scan.operands.$iter().for_each(|operand| visit(operand, Mention::Write));
                        scan.combined.$variables(visit);
                        visit(&$($mut)? scan.total, Mention::Write);
                    }
                    Self::For(counted) => {
                        counted.start.$variables(visit);
                        counted.end.$variables(visit);
                        counted.step.$variables(visit);
                        visit(&$($mut)? counted.counter, Mention::Write);
                    }
                    Self::Member(_, member) => member.$variables(visit),
                    Self::StorePack(pointer, value) => {
                        pointer.$variables(visit);
                        value.$variables(visit);
                    }
                    Self::Loop(..)
                    | Self::Labelled(..)
                    | Self::Exit(_)
                    | Self::Abandon
                    | Self::Phase(..)
                    | Self::Exchange(_)
                    | Self::Item(_)
                    | Self::Barrier
                    | Self::Divider
                    | Self::Fence => {}
                }
            }
        }

        impl Computation {
            fn $place(&$($mut)? self) -> Option<&$($mut)? Place> {
                match self {
                    Self::Load(place) | Self::Atomic(_, place, _) => Some(place),
                    Self::Copy(_)
                    | Self::Zero
                    | Self::Binary(..)
                    | Self::Compare(..)
                    | Self::Negate(_)
                    | Self::Not(_)
                    | Self::Convert(_)
                    | Self::Reinterpret(_)
                    | Self::Math(..)
                    | Self::Select(..)
                    | Self::Coordinate(..)
                    | Self::Slot
                    | Self::Extent { .. }
                    | Self::Neighbour { .. }
                    | Self::Vote(_)
                    | Self::Position(..)
                    | Self::Number(_)
                    | Self::ShuffleUp(..)
                    | Self::Shuffle(..)
                    | Self::Ballot(_)
                    | Self::LoadPack(_)
                    | Self::IsAligned(..) => None,
                }
            }

            /// Visits the variables that it reads.
            pub fn $variables(&$($mut)? self, visit: &mut impl FnMut(&$($mut)? Variable, Mention)) {
                match self {
                    Self::Copy(value)
                    | Self::Negate(value)
                    | Self::Not(value)
                    | Self::Convert(value)
                    | Self::Reinterpret(value)
                    | Self::Ballot(value)
                    | Self::Vote(value) => value.$variables(visit),
                    Self::Binary(_, left, right)
                    | Self::Compare(_, left, right)
                    | Self::Shuffle(left, right)
                    | Self::ShuffleUp(left, right) => {
                        left.$variables(visit);
                        right.$variables(visit);
                    }
                    Self::Select(condition, then, otherwise) => {
                        [condition, then, otherwise].into_iter().for_each(|value| value.$variables(visit))
                    }
                    Self::Math(_, values) | Self::Neighbour { offsets: values, .. } => {
                        values.$iter().for_each(|value| value.$variables(visit))
                    }
                    Self::Load(place) => place.$variables(Mention::Read, visit),
                    Self::Atomic(_, place, values) => {
                        values.$iter().for_each(|value| value.$variables(visit));
                        place.$variables(Mention::WritePart, visit);
                    }
                    Self::LoadPack(pointer) | Self::IsAligned(pointer, _) => pointer.$variables(visit),
                    Self::Zero
                    | Self::Coordinate(..)
                    | Self::Slot
                    | Self::Extent { .. }
                    | Self::Position(..)
                    | Self::Number(_) => {}
                }
            }
        }

        impl Place {
            /// Visits the variables that it names. `mention` is for a root that is one.
            pub fn $variables(
                &$($mut)? self,
                mention: Mention,
                visit: &mut impl FnMut(&$($mut)? Variable, Mention),
            ) {
                for step in self.path.$iter() {
                    match step {
                        Step::Index(index) => index.$variables(visit),
                        Step::Field(_) | Step::Chunk(_) => {}
                    }
                }
                match &$($mut)? self.root {
                    Root::Variable(variable) => visit(variable, mention),
                    Root::Element(_, position, _) => {
                        position.$iter().for_each(|index| index.$variables(visit))
                    }
                    Root::Shared(_, slot) => slot.$variables(visit),
                    Root::Memory(pointer) => pointer.$variables(visit),
                    Root::Constant(_)
                    | Root::Argument(_)
                    | Root::Own(_)
                    | Root::Counter(_)
                    | Root::Global(_)
                    | Root::PerItem(_)
                    | Root::Passed(_) => {}
                }
            }
        }

        impl Pointer {
            fn $variables(&$($mut)? self, visit: &mut impl FnMut(&$($mut)? Variable, Mention)) {
                self.offset.$variables(visit);
                self.shift.$variables(visit);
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
visitors!(nested, place, variables, iter);
visitors!(nested_mut, place_mut, variables_mut, iter_mut, mut);

impl Statement {
    /// Whether `test` holds for it, or for a statement inside it at any depth.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.nested().any(|code| any(code, test))
    }

    /// Whether a thread may run its nested code many times: for each pass, item or pair of values.
    pub fn repeats(&self) -> bool {
        match self {
            Self::Loop(..) | Self::For(_) | Self::Phase(..) | Self::Scan(_) => true,
            Self::Define(..)
            | Self::Store(..)
            | Self::If(..)
            | Self::Labelled(..)
            | Self::Exit(_)
            | Self::Report(..)
            | Self::Abandon
            | Self::Accumulate { .. }
            | Self::Bin { .. }
            | Self::Exchange(_)
            | Self::Item(_)
            | Self::Barrier
            | Self::Divider
            | Self::Fence
            | Self::Member(..)
            | Self::StorePack(..) => false,
        }
    }
}

impl Computation {
    /// Whether it does more than give a value, so that it must stay even if that is unused.
    pub fn has_effects(&self) -> bool {
        match self {
            Self::Atomic(..)
            | Self::Vote(_)
            | Self::ShuffleUp(..)
            | Self::Shuffle(..)
            | Self::Ballot(_) => true,
            Self::Copy(_)
            | Self::Zero
            | Self::Load(_)
            | Self::Binary(..)
            | Self::Compare(..)
            | Self::Negate(_)
            | Self::Not(_)
            | Self::Convert(_)
            | Self::Reinterpret(_)
            | Self::Math(..)
            | Self::Select(..)
            | Self::Coordinate(..)
            | Self::Slot
            | Self::Extent { .. }
            | Self::Neighbour { .. }
            | Self::Position(..)
            | Self::Number(_)
            | Self::LoadPack(_)
            | Self::IsAligned(..) => false,
        }
    }
}

/// Whether `test` holds for a statement at any depth.
pub fn any(code: &[Statement], test: &dyn Fn(&Statement) -> bool) -> bool {
    code.iter().any(|statement| statement.any(test))
}

/// Visits the statements at every depth, in the order of the text.
pub fn each<'c>(code: &'c [Statement], visit: &mut impl FnMut(&'c Statement)) {
    for statement in code {
        visit(statement);
        statement.nested().for_each(|inner| each(inner, visit));
    }
}

/// Like [`each`], to change them in place.
pub fn each_mut(code: &mut [Statement], visit: &mut impl FnMut(&mut Statement)) {
    for statement in code {
        visit(statement);
        statement.nested_mut().for_each(|inner| each_mut(inner, visit));
    }
}

/// The variables that `code` assigns, at any depth and perhaps more than once.
pub fn assigned(code: &[Statement]) -> Vec<Variable> {
    let mut assigned = Vec::new();
    each(code, &mut |statement| {
        statement.variables(&mut |&variable, mention| {
            assigned.extend((mention != Mention::Read).then_some(variable))
        })
    });
    assigned
}

/// Replaces each statement, innermost first, by those that `replace` appends for it.
pub fn rewrite(code: &mut Code, replace: &mut impl FnMut(Statement, &mut Code)) {
    for mut statement in std::mem::take(code) {
        statement.nested_mut().for_each(|inner| rewrite(inner, replace));
        replace(statement, code);
    }
}
