//! Places the barriers between a frame's phases.
//!
//! | A barrier comes | So that |
//! |---|---|
//! | after a phase that writes shared storage or a part, or meets other items in an `Atomic` or a `Scatter` | later phases see what it wrote |
//! | before a phase that writes shared storage or a part, if another thread may have read those elements since the last barrier | nobody is still reading the old values |
//!
//! Votes and scans get their own in `collectives`.

use super::ThreadPlan;
use crate::Variant;
use crate::analysis::{Variation, Variations};
use crate::ir::visit::{any, each};
use crate::ir::{Code, Computation, Kernel, Place, PortKind, Root, Statement};

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    if kernel.frame.is_some() {
        let mut body = kernel.body.clone();
        // A block that strides may come from the last reads of another frame.
        let has_read =
            if plan.variant == Variant::Direct { Reach::Nothing } else { Reach::Anywhere };
        Barriers { kernel, variations: Variations::new(kernel) }.code(&mut body, has_read);
        if plan.profile.may_loop_over_threads {
            divide(&mut body, false);
        }
        kernel.body = body;
    }
}

/// Keeps apart the phases of paths that join later. LLVM would give two that end in like stores one block for both, and
/// PoCL 3.1 then runs that block in every thread, even in those past the edge of the launch.
fn divide(code: &mut Code, is_branch: bool) {
    let is_branch =
        is_branch || matches!(code.last(), Some(Statement::Exit(_) | Statement::Abandon));
    for mut statement in std::mem::take(code) {
        let is_phase = matches!(statement, Statement::Phase(..) | Statement::Scan(_));
        if !is_phase {
            let is_branch = is_branch || matches!(statement, Statement::If(..));
            statement.nested_mut().for_each(|inner| divide(inner, is_branch));
        }
        code.push(statement);
        code.extend((is_phase && is_branch).then_some(Statement::Divider));
    }
}

struct Barriers<'k> {
    kernel: &'k Kernel,
    variations: Variations<'k>,
}

/// Which elements of the frame's common memory a thread reads, or writes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Nothing,
    /// A slot belongs to the same thread in every phase.
    OwnSlots,
    Anywhere,
}

impl Barriers<'_> {
    /// `has_read` is what a thread may have read since the last barrier.
    fn code(&self, code: &mut Code, mut has_read: Reach) {
        for mut statement in std::mem::take(code) {
            let (reads, writes) = self.reach(&statement);
            let mut needs_barrier_after = false;
            if let Statement::Phase(_, body) = &statement {
                let may_meet = has_read.min(writes) > Reach::Nothing
                    && has_read.max(writes) == Reach::Anywhere;
                code.extend(may_meet.then_some(Statement::Barrier));
                needs_barrier_after =
                    writes > Reach::Nothing || any(body, &|inner| self.meets_others(inner));
            } else if !matches!(statement, Statement::Scan(_)) {
                // A loop's pass follows the reads of the one before.
                let on_entry = if statement.repeats() { has_read.max(reads) } else { has_read };
                statement.nested_mut().for_each(|inner| self.code(inner, on_entry));
            }
            let is_vote = matches!(statement, Statement::Define(_, Computation::Vote(_)));
            has_read =
                if needs_barrier_after || is_vote { Reach::Nothing } else { has_read.max(reads) };
            code.push(statement);
            code.extend(needs_barrier_after.then_some(Statement::Barrier));
        }
    }

    /// What it reads, and what it writes or updates.
    fn reach(&self, statement: &Statement) -> (Reach, Reach) {
        let (mut reads, mut writes) = (Reach::Nothing, Reach::Nothing);
        each(std::slice::from_ref(statement), &mut |inner| {
            let reach = match inner.place().map(|place| &place.root) {
                Some(Root::Shared(_, slot)) if self.variations.of(*slot) == Variation::OWN_SLOT => {
                    Reach::OwnSlots
                }
                Some(root) if self.kernel.is_common(root) => Reach::Anywhere,
                _ => return,
            };
            let is_read = matches!(inner, Statement::Define(_, Computation::Load(_)));
            let widest = if is_read { &mut reads } else { &mut writes };
            *widest = reach.max(*widest);
        });
        (reads, writes)
    }

    fn meets_others(&self, statement: &Statement) -> bool {
        let is_scattered = |place: &Place| matches!(place.root, Root::Element(port, ..) if self.kernel.ports[port].kind == PortKind::Scatter);
        matches!(statement, Statement::Define(_, Computation::Atomic(..)))
            || statement.place().is_some_and(is_scattered)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    /// Each letter is a phase: `w` writes its own slot, `W` another's, `a` updates another's atomically, `r` reads
    /// another's, and `o` reads its own.
    fn phases(b: &Builder<'_>, tile: StorageId, letters: &str) {
        for letter in letters.chars() {
            phase(b, || match letter {
                'w' => b.store(b.slot(tile, slot(b)), word(1)),
                'W' => b.store(b.slot(tile, word(0)), word(1)),
                'a' => _ = b.atomic(AtomicOp::Add, b.slot(tile, word(0)), word(1)),
                'r' => b.store(own(OUT), b.load(b.slot(tile, word(0)))),
                _ => b.store(own(OUT), b.load(b.slot(tile, slot(b)))),
            });
        }
    }

    fn placed(variant: Variant, build: impl FnOnce(&Builder<'_>, StorageId)) -> String {
        let kernel = frame_kernel(8, |b| build(b, b.shared(Scalar::U32, 8)));
        outline(&stage("barriers", &kernel, WARPS, variant))
            .replace("phase()", "_")
            .replace("barrier", "|")
    }

    #[test]
    fn writes_are_kept_from_the_reads_of_others_on_both_sides() {
        let of = |letters| placed(Variant::Direct, |b, tile| phases(b, tile, letters));
        assert_eq!(of("wrrw"), "_ | _ _ | _ |");
        assert_eq!(of("wow"), "_ | _ _ |");
    }

    #[test]
    fn a_write_anywhere_waits_even_for_reads_of_own_slots() {
        let of = |letters| placed(Variant::Direct, |b, tile| phases(b, tile, letters));
        assert_eq!(of("WoWr"), "_ | _ | _ | _");
        assert_eq!(of("oaa").replace("phase(atomic)", "_"), "_ | _ | _ |");
    }

    #[test]
    fn reads_of_an_earlier_pass_or_frame_count() {
        let in_loop = placed(Variant::Direct, |b, tile| counted(b, 2, |_| phases(b, tile, "wr")));
        assert_eq!(in_loop, "until(loop(unless(exit) | _ | _))");
        assert_eq!(placed(Variant::Striding, |b, tile| phases(b, tile, "wr")), "| _ | _");
    }

    #[test]
    fn dividers_are_only_for_the_branches_of_a_kernel_with_barriers() {
        let dividers = |before: &str, profile| {
            let kernel = frame_kernel(8, |b| {
                let tile = b.shared(Scalar::U32, 8);
                phases(b, tile, before);
                let is_first = b.less(argument(b), word(1));
                b.branch(is_first, || phases(b, tile, "r"), || phases(b, tile, "o"));
            });
            count(&after("closing", &kernel, profile), "divider")
        };
        assert_eq!([dividers("w", LOOPS), dividers("o", LOOPS), dividers("w", WARPS)], [2, 0, 0]);
    }
}
