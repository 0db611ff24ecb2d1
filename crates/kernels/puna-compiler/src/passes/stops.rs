//! Stops a frame before it acts on what a failed item left unwritten.
//!
//! On the CPU a failure ends the frame at once. In a block only the failed item leaves its phase, since
//! the other threads wait at barriers, and its values are then arbitrary. Most code is harmless on such
//! values, as its accesses are checked and its outputs are never read. A *hazard* is not: a loop whose
//! length is not a constant may never end, and `unsafe` code may rely on the check that failed.
//!
//! So a thread remembers that it failed, and all threads vote on that before each hazard that may follow
//! a failure. A failed `check` needs no vote: the item goes on, on every device, and skips nothing.

use std::collections::HashSet;

use super::ThreadPlan;
use crate::analysis::is_hazard;
use crate::ir::build::{Builder, rebuild};
use crate::ir::visit::{any, each_mut, rewrite};
use crate::ir::{Code, Computation, Kernel, Operand, Scalar, Statement, Target, Variable};

/// Whether some threads can fail in it while the others go on.
fn fails_apart(statement: &Statement) -> bool {
    matches!(statement, Statement::Phase(..) | Statement::Scan(_))
        && statement.any(&|inner| matches!(inner, Statement::Abandon))
}

pub(super) fn run(kernel: &mut Kernel, _: &ThreadPlan<'_>) {
    rebuild(kernel, |b, mut body| {
        let has_failed = b.variable(Scalar::Bool, "has_failed");
        let mut stops = Stops { b, has_failed, exits: HashSet::new(), has_voted: false };
        stops.code(&mut body, false);
        if stops.has_voted {
            b.set(has_failed, Operand::truth(false));
            each_mut(&mut body, &mut |statement| {
                if fails_apart(statement) {
                    statement.nested_mut().for_each(|inner| remember_failures(inner, has_failed));
                }
            });
        }
        b.extend(body);
    });
}

fn remember_failures(code: &mut Code, has_failed: Variable) {
    rewrite(code, &mut |statement, code| {
        if matches!(statement, Statement::Abandon) {
            code.push(Statement::Define(has_failed, Computation::Copy(Operand::truth(true))));
        }
        code.push(statement);
    });
}

/// Follows the code between phases. It is *in doubt* where a thread may have failed since the last vote.
struct Stops<'b, 'k> {
    b: &'b Builder<'k>,
    has_failed: Variable,
    /// The targets of the jumps that are taken in doubt.
    exits: HashSet<Target>,
    has_voted: bool,
}

impl Stops<'_, '_> {
    /// Returns whether the code's end is in doubt.
    fn code(&mut self, code: &mut Code, mut in_doubt: bool) -> bool {
        for mut statement in std::mem::take(code) {
            in_doubt = match &mut statement {
                Statement::If(_, then, otherwise) => {
                    self.code(then, in_doubt) | self.code(otherwise, in_doubt)
                }
                Statement::Labelled(target, body) => {
                    self.code(body, in_doubt) | self.exits.remove(target)
                }
                Statement::Exit(target) => {
                    self.exits.extend(in_doubt.then_some(*target));
                    false
                }
                Statement::Abandon => false,
                Statement::Loop(passes, body) => {
                    let at_head = in_doubt || any(body, &fails_apart);
                    let votes = at_head && passes.is_none();
                    self.code(body, at_head && !votes);
                    if votes {
                        body.splice(..0, self.vote());
                    }
                    // Only a jump leads out.
                    false
                }
                other => {
                    let votes = in_doubt && other.any(&is_hazard);
                    if votes {
                        code.extend(self.vote());
                    }
                    in_doubt && !votes || fails_apart(other)
                }
            };
            code.push(statement);
        }
        in_doubt
    }

    fn vote(&mut self) -> Code {
        let b = self.b;
        self.has_voted = true;
        b.nested(|| {
            let must_stop = b.compute(Scalar::Bool, Computation::Vote(self.has_failed.into()));
            b.when(must_stop, || b.push(Statement::Abandon));
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn votes(build: impl FnOnce(&Builder<'_>)) -> String {
        let outline = outline(&after("stops", &frame_kernel(8, build), WARPS));
        let names = [
            ("phase(unless(report abandon))", "FAILS"),
            ("until(loop(if(exit)))", "HAZARD"),
            ("vote if(abandon)", "VOTE"),
        ];
        names.into_iter().fold(outline, |outline, (code, name)| outline.replace(code, name))
    }

    fn fails(b: &Builder<'_>) {
        phase(b, || check(b, coin(b)));
    }

    #[test]
    fn one_vote_comes_between_a_failure_and_the_hazards_after_it() {
        let hazardous = |b: &Builder<'_>| phase(b, || hazard(b));
        let outline =
            votes(|b| _ = (hazardous(b), fails(b), fails(b), hazardous(b), hazardous(b), fails(b)));
        assert_eq!(outline, "phase(HAZARD) FAILS FAILS VOTE phase(HAZARD) phase(HAZARD) FAILS");
    }

    #[test]
    fn an_unbounded_loop_of_phases_votes_in_each_pass() {
        assert_eq!(votes(|b| endless(b, |_| fails(b))), "loop(VOTE FAILS)");
        assert!(!votes(|b| counted(b, 9, |_| fails(b))).contains("VOTE"));
    }

    #[test]
    fn doubt_follows_branches_jumps_and_loops() {
        let votes_once = |build: fn(&Builder<'_>)| {
            votes(|b| _ = (build(b), phase(b, || hazard(b)))).ends_with("VOTE phase(HAZARD)")
        };
        assert!(votes_once(|b| b.when(b.less(argument(b), word(1)), || fails(b))));
        assert!(votes_once(|b| b.labelled(|end| _ = (fails(b), b.push(Statement::Exit(end))))));
        assert!(
            votes(|b| counted(b, 2, |_| _ = (phase(b, || hazard(b)), fails(b))))
                .contains("VOTE phase(HAZARD) FAILS")
        );
    }

    #[test]
    fn a_failure_that_ends_nothing_needs_no_vote() {
        let report =
            |b: &Builder<'_>| phase(b, || b.push(Statement::Report(SiteId(0), Vec::new())));
        assert_eq!(
            votes(|b| _ = (report(b), phase(b, || hazard(b)))),
            "phase(report) phase(HAZARD)"
        );
    }
}
