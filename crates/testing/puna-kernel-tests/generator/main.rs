//! Writes random kernels for the differential test: one from each of `PUNA_FUZZ_KERNELS` seeds, counting up
//! from `PUNA_FUZZ_SEED`.
//!
//! They use only what every device must compute to the same bits, and fold each value into a trace.

mod expression;
mod kernel;
mod scope;
mod statement;

use std::path::Path;

/// One of items and one of frames. PoCL takes some seconds over each.
const QUICK_KERNELS: u64 = 2;

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} is not a number"));
    std::env::var(name).map_or(default, parse)
}

fn main() -> std::io::Result<()> {
    let first = setting("PUNA_FUZZ_SEED", 0);
    let (mut source, mut cases) = (String::new(), String::new());
    for seed in (first..).take(setting("PUNA_FUZZ_KERNELS", QUICK_KERNELS) as usize) {
        let (text, programs) = kernel::generate(seed);
        source += &format!("mod seed_{seed} {{\nuse super::*;\n{text}}}\n");
        cases += &format!(
            "Case {{ seed: {seed}, programs: {programs}, launch: |queue, program, inputs, out| \
             queue.launch(inputs.len(), seed_{seed}::random(program, inputs, out)) }},\n"
        );
    }
    let folder = std::env::var_os("OUT_DIR").expect("Cargo sets it");
    let source = format!("{source}pub const CASES: &[Case] = &[\n{cases}];\n");
    std::fs::write(Path::new(&folder).join("random.rs"), source)
}
