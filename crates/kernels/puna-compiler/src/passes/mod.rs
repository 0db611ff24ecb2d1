//! From what one item does to what one thread does. Each pass makes one decision, and has a file.

mod addresses;
mod barriers;
mod bins;
mod checks;
mod chunks;
mod closing;
mod collectives;
mod copies;
mod culprits;
mod exchanges;
mod grid;
mod guard;
mod hoisting;
mod items;
mod lengths;
mod nesting;
mod packs;
mod parts;
mod phases;
mod plan;
mod reductions;
mod rim;
mod stops;
mod unused;
mod versions;

pub use plan::ThreadPlan;
pub use rim::within_halos;

use crate::ir::Kernel;
use crate::ir::verify::{Stage, verify};

type Pass = fn(&mut Kernel, &ThreadPlan<'_>);

/// Each pass in order, with the stage at which it leaves the kernel.
const PASSES: &[(&str, Pass, Stage)] = &[
    ("checks", checks::run, Stage::Items),
    ("hoisting", hoisting::run, Stage::Items),
    ("versions", versions::run, Stage::Items),
    ("unused", unused::run, Stage::Items),
    ("copies", copies::run, Stage::Items),
    ("exchanges", exchanges::through_memory, Stage::Items),
    ("stops", stops::run, Stage::Items),
    ("barriers", barriers::run, Stage::Mixed),
    ("culprits", culprits::run, Stage::Mixed),
    ("parts", parts::run, Stage::Mixed),
    ("items", items::run, Stage::Mixed),
    ("packs", packs::run, Stage::Mixed),
    ("rim", rim::run, Stage::Mixed),
    ("phases", phases::run, Stage::Mixed),
    ("grid", grid::run, Stage::Mixed),
    ("collectives", collectives::run, Stage::Mixed),
    ("shuffles", exchanges::by_shuffles, Stage::Mixed),
    ("reductions", reductions::run, Stage::Mixed),
    ("bins", bins::run, Stage::Mixed),
    ("lengths", lengths::run, Stage::Mixed),
    ("guard", guard::run, Stage::Mixed),
    ("addresses", addresses::run, Stage::Threads),
    ("chunks", chunks::run, Stage::Threads),
    ("unused again", unused::run, Stage::Threads),
    ("closing", closing::run, Stage::Threads),
    ("nesting", nesting::run, Stage::Threads),
];

/// Runs every pass, and shows `watch` the name and the result of each.
///
/// # Panics
///
/// In tests and with the feature `verify`, if the IR is broken before or after any pass.
pub fn run(kernel: &mut Kernel, plan: &ThreadPlan<'_>, watch: &mut dyn FnMut(&str, &Kernel)) {
    let check = |kernel: &Kernel, name: &str, stage| {
        if cfg!(any(test, feature = "verify"))
            && let Err(fault) = verify(kernel, plan.layout, stage)
        {
            panic!("the IR is broken after {name}: {fault}\n{kernel}");
        }
    };
    check(kernel, "lowering", Stage::Items);
    for &(name, pass, stage) in PASSES {
        pass(kernel, plan);
        check(kernel, name, stage);
        watch(name, kernel);
    }
}
