//! Keeps branches within the depth that a C compiler accepts, which is 256 brackets for Clang.
//!
//! Each `else if` nests one deeper, but a labelled block needs no brackets. So where one side of a branch
//! is deep already, the other side jumps past it:
//!
//! ```text
//! if c { shallow } else { deep }     becomes     'past: { if c { shallow; exit 'past }  deep }
//! ```

use crate::ir::visit::rewrite;
use crate::ir::{Block, Kernel, Statement, Target};

/// Up to here branches keep their shape, which reads best.
const MOST_DEPTH: usize = 24;

pub fn run(kernel: &mut Kernel) {
    let mut last_target = 0;
    rewrite(&mut kernel.body, &mut |statement, block| {
        if let Statement::Labelled(target, _) = statement {
            last_target = last_target.max(target);
        }
        block.push(statement);
    });
    flatten(&mut kernel.body, &mut last_target);
}

/// Returns how deep the brackets in `block` then nest.
fn flatten(block: &mut Block, last_target: &mut Target) -> usize {
    let mut deepest = 0;
    for statement in block {
        let mut depths = [0; 2];
        for (depth, inner) in depths.iter_mut().zip(statement.blocks_mut()) {
            *depth = flatten(inner, last_target);
        }
        let (shallow, deep) = (depths[0].min(depths[1]), depths[0].max(depths[1]));
        deepest = deepest.max(match statement {
            Statement::If(..) if deep >= MOST_DEPTH => {
                *last_target += 1;
                unnest(statement, depths[0] > depths[1], *last_target);
                deep.max(shallow + 1)
            }
            Statement::Labelled(..) => deep,
            _ => deep + usize::from(statement.blocks().next().is_some()),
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
