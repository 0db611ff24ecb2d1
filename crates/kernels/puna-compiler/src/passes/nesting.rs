//! Keeps branches within the depth that a C compiler accepts, which is 256 brackets for Clang.
//!
//! Each `else if` nests one deeper, but a labelled block needs no brackets. So where one side of a branch
//! is deep already, the other side jumps past it:
//!
//! ```text
//! if c { shallow } else { deep }     becomes     'past: { if c { shallow; exit 'past }  deep }
//! ```

use super::ThreadPlan;
use crate::ir::{Code, Kernel, Statement, Target};

/// Up to here branches keep their shape, which reads best.
const MOST_DEPTH: usize = 24;

pub(super) fn run(kernel: &mut Kernel, _: &ThreadPlan<'_>) {
    let mut body = std::mem::take(&mut kernel.body);
    flatten(&mut body, kernel);
    kernel.body = body;
}

/// Returns how deep the brackets in `code` then nest.
fn flatten(code: &mut Code, kernel: &mut Kernel) -> usize {
    let mut deepest = 0;
    for statement in code {
        let mut depths = [0; 2];
        for (depth, inner) in depths.iter_mut().zip(statement.nested_mut()) {
            *depth = flatten(inner, kernel);
        }
        let (shallow, deep) = (depths[0].min(depths[1]), depths[0].max(depths[1]));
        deepest = deepest.max(match statement {
            Statement::If(..) if deep >= MOST_DEPTH => {
                unnest(statement, depths[0] > depths[1], kernel.new_target());
                deep.max(shallow + 1)
            }
            Statement::Labelled(..) => deep,
            _ => deep + usize::from(statement.nested().next().is_some()),
        });
    }
    deepest
}

fn unnest(branch: &mut Statement, is_then_deeper: bool, past: Target) {
    let Statement::If(_, then, otherwise) = branch else { return };
    let (deep, shallow) = if is_then_deeper { (then, otherwise) } else { (otherwise, then) };
    shallow.push(Statement::Exit(past));
    let mut body = std::mem::take(deep);
    body.insert(0, std::mem::replace(branch, Statement::Abandon));
    *branch = Statement::Labelled(past, body);
}

#[cfg(test)]
mod tests {
    use super::MOST_DEPTH;
    use crate::testing::*;

    fn chain(b: &Builder<'_>, length: usize, in_else: bool) {
        let (rest, last) = (
            || {
                if length > 0 {
                    chain(b, length - 1, in_else)
                }
            },
            || b.store(own(OUT), word(length)),
        );
        if in_else { b.branch(coin(b), last, rest) } else { b.branch(coin(b), rest, last) }
    }

    fn bracket_depth(source: &str) -> usize {
        let depths = source.chars().scan(0, |depth, letter| {
            *depth = *depth + usize::from(letter == '{') - usize::from(letter == '}');
            Some(*depth)
        });
        depths.max().unwrap()
    }

    #[test]
    fn a_long_chain_nests_no_deeper_than_a_short_one() {
        for in_else in [false, true] {
            let depth = |length| {
                bracket_depth(
                    &output(&item_kernel(|b| chain(b, length, in_else)), LOOPS, Variant::Direct)
                        .source,
                )
            };
            assert_eq!([depth(5), depth(40), depth(120)], [8, MOST_DEPTH + 1, MOST_DEPTH + 1]);
        }
    }

    #[test]
    fn the_shallow_side_jumps_past_the_deep_one() {
        let kernel = after("nesting", &item_kernel(|b| chain(b, MOST_DEPTH, true)), LOOPS);
        assert!(outline(&kernel).contains("until(if(exit) if(, if(, "), "{}", outline(&kernel));
    }
}
