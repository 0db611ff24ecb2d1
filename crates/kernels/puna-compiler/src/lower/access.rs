//! The rules for memory that the items of a frame have in common: shared storage, and the frame's parts.
//!
//! A phase uses each such memory in one way. It reads anywhere; or reads and writes the item's own element; or
//! updates anywhere atomically. A phase of one item does as it likes, and so does the code between phases.
//!
//! The types refuse most breaches while compiling, but cannot follow a field of a struct of arguments. These rules
//! look at the finished IR, in which every helper, closure and reference is resolved, so no access escapes them.

use crate::ir::visit::each;
use crate::ir::{
    Code, Computation, Kernel, Operand, Participants, PortId, Root, Statement, StorageId,
};

/// Memory that several items of a frame reach, and that the kernel can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Common {
    Storage(StorageId),
    Port(PortId),
}

/// One element of such a memory, by the operands that name it.
pub(super) type CommonElement = (Common, Vec<Operand>);

pub(super) fn common_element(kernel: &Kernel, root: &Root) -> Option<CommonElement> {
    match root {
        Root::Shared(storage, slot) => Some((Common::Storage(*storage), vec![*slot])),
        Root::Element(port, position, _) if kernel.is_common(root) => {
            Some((Common::Port(*port), position.clone()))
        }
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PhaseAccess {
    ReadOwn,
    ReadOther,
    WriteOwn,
    WriteOther,
    Atomic,
}

/// Why the items of a phase could race, if they could. `own` lists the elements that differ for every item.
pub(super) fn race(kernel: &Kernel, phase: &[Statement], own: &[CommonElement]) -> Option<String> {
    let mut accesses = Vec::new();
    each(phase, &mut |statement| {
        let Some(element) = statement.place().and_then(|place| common_element(kernel, &place.root))
        else {
            return;
        };
        let access = match (statement, own.contains(&element)) {
            (Statement::Define(_, Computation::Atomic(..)), _) => PhaseAccess::Atomic,
            (Statement::Define(..), true) => PhaseAccess::ReadOwn,
            (Statement::Define(..), false) => PhaseAccess::ReadOther,
            (_, true) => PhaseAccess::WriteOwn,
            (_, false) => PhaseAccess::WriteOther,
        };
        if !accesses.contains(&(element.0, access)) {
            accesses.push((element.0, access));
        }
    });
    accesses.iter().find_map(|&(memory, access)| {
        let name = || match memory {
            Common::Storage(_) => "shared storage".to_owned(),
            Common::Port(port) => format!("`{}`", kernel.ports[port].name),
        };
        let has = |access| accesses.contains(&(memory, access));
        let problem = match access {
            PhaseAccess::WriteOther => {
                "at a position that is not the item's own: use `at(i, position)` to update it atomically, or `frame.once`"
            }
            PhaseAccess::WriteOwn if has(PhaseAccess::ReadOther) => {
                "and reads other items' elements of it: read those in the next phase"
            }
            PhaseAccess::ReadOwn | PhaseAccess::ReadOther | PhaseAccess::WriteOwn if has(PhaseAccess::Atomic) => {
                "atomically and also indexes it: use `at(i, position).load()` or `store`, or another phase"
            }
            _ => return None,
        };
        Some(format!("a phase writes {} {problem}", name()))
    })
}

/// Gives each write between phases to one item. Every thread runs that code, and all have the same operands.
pub(super) fn delegate_writes(kernel: &Kernel, code: &mut Code) {
    for statement in code {
        match statement {
            Statement::Store(place, _) if kernel.is_common(&place.root) => {
                *statement = Statement::Phase(Participants::First, vec![statement.clone()]);
            }
            Statement::Phase(..) | Statement::Scan(_) => {}
            _ => statement.nested_mut().for_each(|inner| delegate_writes(kernel, inner)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Common, delegate_writes, race};
    use crate::testing::*;

    /// Each letter is an access: `r` and `w` read and write the item's own slot, `R` and `W` another, and `a` is atomic.
    fn is_refused(letters: &str) -> bool {
        let mut own = Vec::new();
        let kernel = frame_kernel(8, |b| {
            let (tile, mine) = (b.shared(Scalar::U32, 8), slot(b));
            own.push((Common::Storage(tile), vec![mine]));
            for letter in letters.chars() {
                let place = b.slot(tile, if letter.is_lowercase() { mine } else { word(0) });
                match letter {
                    'r' | 'R' => _ = b.load(place),
                    'w' | 'W' => b.when(coin(b), || b.store(place, word(1))),
                    _ => _ = b.atomic(AtomicOp::Add, place, word(1)),
                }
            }
        });
        race(&kernel, &kernel.body, &own).is_some()
    }

    #[test]
    fn a_phase_has_one_kind_of_access() {
        assert_eq!(["rR", "rw", "aA"].map(is_refused), [false; 3]);
        assert_eq!(["W", "wR", "Rw", "ar", "Ra", "wA"].map(is_refused), [true; 6]);
    }

    #[test]
    fn a_write_between_phases_becomes_a_phase_of_one_item() {
        let mut kernel = frame_kernel(8, |b| {
            let tile = b.shared(Scalar::U32, 8);
            b.when(Operand::truth(true), || b.store(b.slot(tile, word(3)), word(1)));
            phase(b, || b.store(b.slot(tile, word(0)), word(2)));
        });
        let mut body = kernel.body.clone();
        delegate_writes(&kernel, &mut body);
        kernel.body = body;
        assert_eq!(
            body_text(&kernel),
            "if true { phase first { s0[3] = 1 } } phase items { s0[0] = 2 }"
        );
    }
}
