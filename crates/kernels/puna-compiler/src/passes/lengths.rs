//! Starts the kernel with its [length steps](crate::ir::LengthStep), which replace the capacities among the launch's
//! numbers by lengths.
//!
//! Every thread takes them, and finds the same. So all leave together if one fails, and none reaches any memory.

use super::ThreadPlan;
use crate::Variant;
use crate::ir::build::{Builder, rebuild, word};
use crate::ir::{Kernel, LengthStep, Math, Operand, Place, Pointer, Root, Scalar, Statement};
use crate::layout::ViewLayout;

pub(super) fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>) {
    if kernel.lengths.is_empty() {
        return;
    }
    let strides_over_frames = plan.source.frame.is_some() && plan.variant != Variant::Direct;
    rebuild(kernel, |b, body| {
        // PoCL 7.1's compiler crashes on an exit before a loop with barriers, so there a failure leaves no frames instead.
        if plan.profile.may_loop_over_threads && strides_over_frames && plan.layout.part.is_none() {
            let extent = b.named("checked_extent", plan.size(0));
            b.labelled(|end| {
                steps(b, plan, &|| b.push(Statement::Exit(end)));
                b.set(extent, plan.extent(0));
            });
            b.set(plan.at.numbers[plan.layout.extents[0]], b.math(Math::Opaque, &[extent.into()]));
            return b.extend(body);
        }
        b.labelled(|end| {
            let leave = || b.push(Statement::Exit(end));
            steps(b, plan, &leave);
            // A launch of no items still has a block, for the steps.
            if plan.source.frame.is_some() && plan.variant == Variant::Direct {
                b.when(b.equal(plan.extent(0), plan.size(0)), leave);
            }
            b.extend(body);
        });
    });
}

fn steps(b: &Builder<'_>, plan: &ThreadPlan<'_>, leave: &dyn Fn()) {
    let (layout, numbers) = (plan.layout, &plan.at.numbers);
    let element = |view: &ViewLayout, position| {
        Place::whole(Root::Memory(Pointer::new(view.pointer, position)), Scalar::U32.into())
    };
    let frame = plan.source.frame.as_ref().map_or(1, |frame| frame[0]);
    let segments =
        b.named("segments", b.div(b.add(plan.extent(0), plan.size(frame - 1)), plan.size(frame)));
    let (mut words, length) = (layout.words.iter(), b.named("length", plan.size(0)));
    for &(step, site) in &plan.source.lengths {
        let require = |holds: Operand, found: Operand, other: Operand| {
            let site = site.expect("the step can fail");
            b.branch(
                holds,
                || {},
                || {
                    b.push(Statement::Report(site, vec![Operand::index(0), found, other]));
                    leave();
                },
            );
        };
        let mut next_word = || {
            let word = words.next().expect("the layout has a word for the step");
            (element(&word.view, plan.size(0)), word.numbers.map(|number| plan.number(number)))
        };
        match step {
            LengthStep::Read { is_scaled, .. } => {
                let (place, [capacity, divisor, factor]) = next_word();
                let found = b.load(place);
                require(b.at_most(found, b.convert(capacity, Scalar::U32)), found, capacity);
                b.set(length, b.convert(found, plan.index));
                if is_scaled {
                    b.when(b.differ(found, word(0)), || {
                        let whole = b.div(b.sub(found, word(1)), b.convert(divisor, Scalar::U32));
                        b.set(length, b.mul(b.convert(b.add(whole, word(1)), plan.index), factor));
                    });
                }
            }
            LengthStep::Range => b.set(numbers[layout.extents[0]], length),
            LengthStep::Extent(port) => b.set(numbers[plan.view(port).extents[0]], length),
            LengthStep::Equal(_) => {
                require(b.equal(length, plan.extent(0)), length.into(), plan.extent(0));
            }
            LengthStep::Covers(port) => {
                let end = b.load(element(&layout.ports[port].views[1], segments.into()));
                require(b.at_most(b.convert(end, plan.index), length), length.into(), end);
            }
            LengthStep::Set(_) => {
                let (place, [capacity, ..]) = next_word();
                require(b.at_most(plan.extent(0), capacity), plan.extent(0), capacity);
                b.when(plan.is_first_of_grid(b), || {
                    b.store(place, b.convert(plan.extent(0), Scalar::U32));
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    const READ_RANGE: LengthStep = LengthStep::Read { of: None, is_scaled: false };

    fn copying(steps: &[LengthStep]) -> Kernel {
        item_kernel(|b| b.store(own(OUT), b.load(table(unknown(b))))).with_lengths(steps)
    }

    #[test]
    fn a_length_is_checked_before_it_becomes_an_extent() {
        let kernel = copying(&[READ_RANGE, LengthStep::Range, LengthStep::Extent(TABLE)]);
        let text = body_text(&stage("lengths", &kernel, WARPS, Variant::Striding));
        let at = |part| text.find(part).unwrap_or_else(|| panic!("no `{part}` in {text}"));
        assert!(at("length0_capacity") < at("report") && at("report") < at("for "));
        assert!(
            !text[..at("report")].contains("p3_extent") && text[..at("for ")].contains("p3_extent")
        );
    }

    #[test]
    fn a_block_that_may_run_as_loops_never_jumps_over_its_frames() {
        let frames = frame_kernel(8, |b| phase(b, || b.store(own(OUT), word(1))));
        let kernel = frames.with_lengths(&[READ_RANGE, LengthStep::Range]);
        let outline = |profile| outline(&stage("lengths", &kernel, profile, Variant::Striding));
        assert!(outline(LOOPS).starts_with("until(unless(report exit)) "), "{}", outline(LOOPS));
        assert!(outline(WARPS).starts_with("until(unless(report exit) for("), "{}", outline(WARPS));
    }

    #[test]
    fn one_thread_sets_the_length_of_an_output() {
        let kernel = copying(&[LengthStep::Set(OUT)]);
        let outline = outline(&after("lengths", &kernel, WARPS));
        assert!(outline.starts_with("until(unless(report exit) if()"), "{outline}");
    }

    #[test]
    fn only_a_scaled_length_is_divided() {
        let divisions = |is_scaled| {
            let kernel = copying(&[LengthStep::Read { of: None, is_scaled }, LengthStep::Range]);
            count(&stage("nesting", &kernel, WARPS, Variant::Striding), "length0_divisor")
        };
        assert!(divisions(false) == 0 && divisions(true) > 0);
    }

    #[test]
    fn a_cpu_gives_each_thread_consecutive_items_of_a_range_on_the_device() {
        let strides = |steps: &[LengthStep], profile| {
            let kernel = stage("grid", &copying(steps), profile, Variant::Striding);
            count(&kernel, " by 1") == 0
        };
        let (range, cpu) =
            ([READ_RANGE, LengthStep::Range], DeviceProfile { is_cpu: true, ..LOOPS });
        assert_eq!(
            [strides(&range, cpu), strides(&range, LOOPS), strides(&[], cpu)],
            [false, true, true]
        );
    }
}
