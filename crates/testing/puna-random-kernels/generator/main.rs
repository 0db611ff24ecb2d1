//! Writes a random kernel for each of `PUNA_FUZZ_KERNELS` seeds, counting up from `PUNA_FUZZ_SEED`.
//!
//! The kernels use only what every device must compute to the same bits. They are written twice, line for
//! line: with puna's attributes to `marked.rs`, and without them to `plain.rs`.
//!
//! To narrow a failure down, set `PUNA_FUZZ_CONSTRUCTS` to the names of the [`Construct`]s to keep, such
//! as `Methods,Effects`, or to nothing.

mod expression;
mod frame;
mod groups;
mod kernel;
mod library;
mod methods;
mod parameter;
mod parts;
mod scope;
mod statement;
mod template;
mod types;

use std::path::PathBuf;

use kernel::Purpose;
use scope::{Construct, Generator};

/// One of each purpose in each rank. PoCL takes some seconds over each.
const QUICK_KERNELS: u64 = 2 * PURPOSES;
const PURPOSES: u64 = Purpose::ALL.len() as u64;
/// The functions and types that every kernel can use.
const COMMON: &str = include_str!("common.rs.in");

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    std::env::var(name).ok()
}

fn number(name: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} is not a number"));
    setting(name).map_or(default, parse)
}

fn constructs() -> Vec<Construct> {
    let Some(names) = setting("PUNA_FUZZ_CONSTRUCTS") else { return Construct::ALL.to_vec() };
    let parse = |name: &str| {
        let found = Construct::ALL.into_iter().find(|construct| format!("{construct:?}") == name);
        found.unwrap_or_else(|| panic!("`{name}` is not one of {:?}", Construct::ALL))
    };
    names.split_terminator(',').map(parse).collect()
}

fn main() -> std::io::Result<()> {
    let (first, count) = (number("PUNA_FUZZ_SEED", 0), number("PUNA_FUZZ_KERNELS", QUICK_KERNELS));
    let constructs = constructs();
    let [mut marked, mut plain, mut launchers, mut cases] = [const { String::new() }; 4];
    for seed in first..first + count {
        let (purpose, rank) =
            (Purpose::ALL[(seed % PURPOSES) as usize], 1 + (seed / PURPOSES % 2) as usize);
        let kernel = Generator::new(seed, &constructs).kernel(purpose, rank);
        let start = format!("mod seed_{seed} {{\nuse super::*;\n{}", kernel.source);
        marked += &format!("{start}{}\n}}\n", kernel.parameters.launcher());
        plain += &format!("{start}{}\n}}\n", kernel.parameters.plain_loop());
        launchers += &format!("seed_{seed}::launch,\n");
        cases += &format!(
            "Case {{ seed: {seed}, purpose: Purpose::{purpose:?}, rank: {rank}, has_reductions: {}, \
             has_window: {}, run: seed_{seed}::run }},\n",
            kernel.parameters.has_reductions(),
            kernel.parameters.has_window(),
        );
    }
    let marked = format!("{COMMON}{marked}pub const LAUNCHERS: &[Launcher] = &[\n{launchers}];\n")
        .replace("Fused(", "(");
    let plain = format!("{COMMON}{plain}pub const CASES: &[Case] = &[\n{cases}];\n")
        .replace("(fuse)]", "]")
        .replace("#[puna::kernel]", "")
        .replace("#[puna::func]", "")
        .replace(parameter::NARROW, " as usize")
        .replace(", puna::Value)]", ")]");

    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it"));
    let marked_path = folder.join("marked.rs");
    std::fs::write(&marked_path, marked)?;
    std::fs::write(folder.join("plain.rs"), plain)?;
    // Another crate has no other way to learn the path.
    let export = format!(
        "/// The path of the kernels with puna's attributes, for `include!`.\n\
         #[macro_export]\nmacro_rules! marked_source {{ () => {{ {marked_path:?} }}; }}\n"
    );
    std::fs::write(folder.join("export.rs"), export)
}
