//! What NVRTC makes of puna's kernels for sm_90, beside their hand-written twins. With no card, this is the nearest
//! thing to a timing.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use regex_lite::Regex;
use xshell::{Shell, cmd};

use super::fetch;
use super::kernels::Dumped;
use crate::workspace::Workspace;

const TARGET: &str = "sm_90";
const TOOLS: [&str; 2] = ["nvidia-cuda-cuobjdump==13.2.*", "nvidia-cuda-nvdisasm==13.2.*"];
/// Each twin has the name of its kernel.
const TWINS: [&str; 2] =
    ["crates/benchmarks/puna-bench/c/kernels.cu", "crates/benchmarks/puna-bench/c/everyday.cu"];

/// A kernel's instructions on all its paths, its registers, and its bytes of stack, where spills go.
type Cost = [usize; 3];
const COSTS: [&str; 3] = ["instructions", "registers", "bytes of stack"];

/// The ceilings of the kernels in the benchmark's CUDA rows. They allow a tenth more instructions than NVRTC 13.0 makes,
/// and registers up to the next eight, since a card allots them so.
const BENCHMARKS: &[(&str, Cost)] = &[
    ("triad", [85, 24, 0]),
    ("dot", [295, 32, 0]),
    ("stencil", [715, 32, 0]),
    ("forces", [735, 40, 0]),
    ("product", [285, 32, 0]),
    ("blur", [450, 32, 0]),
    ("mandelbrot", [225, 24, 0]),
    ("stencil3", [180, 32, 0]),
    // The stack is for `cos` of a huge angle.
    ("pair_mass", [760, 40, 40]),
    ("transpose", [360, 32, 0]),
    ("select_above", [270, 24, 0]),
    // A thread takes 16 elements, so this is 75 for each four.
    ("reduce_tiles", [300, 32, 0]),
    ("scan_tiles", [635, 32, 0]),
    ("count_tiles", [825, 64, 0]),
    ("move_tiles", [3740, 200, 0]),
];

/// The ceilings of the algorithms' other kernels, in the forms that the stand-in's test of preparations compiles.
const ALGORITHMS: &[(&str, Cost)] = &[
    ("find_extreme", [385, 24, 0]),
    ("compact_tiles", [825, 64, 0]),
    ("count_integers", [360, 32, 0]),
    ("total_digits", [305, 32, 0]),
    ("count_new", [475, 32, 0]),
    ("keep_new", [1000, 32, 0]),
    ("reduce_segment", [645, 32, 0]),
    ("gather_each", [245, 24, 0]),
];

pub fn run(shell: &Shell, workspace: &Workspace) -> anyhow::Result<()> {
    let folder = workspace.target_folder().join("matrix/cuobjdump");
    let tools = fetch::wheels(shell, folder, &TOOLS)?.join("nvidia/cu13/bin");
    let mut excesses = Vec::new();
    let line = |name: &str, [a, b, c]: [String; 3]| format!("{name:<18}{a:>16}{b:>16}{c:>16}\n");
    let mut table = line("puna / by hand", COSTS.map(String::from));
    // The stand-in's test comes first, since it builds `compile-kernels`.
    let sources = [("standin", "prepared", ALGORITHMS), ("smoke", "cuda", BENCHMARKS)];
    for (test, filter, ceilings) in sources {
        let dumped = Dumped::by_test(shell, workspace, test, filter)?;
        for twin in TWINS {
            shell.copy_file(twin, dumped.folder())?;
        }
        dumped.compile_with_newest_nvrtc(TARGET)?;
        let costs = costs_in(shell, &tools, dumped.folder())?;
        for &(name, ceiling) in ceilings {
            let cost = costs.get(&format!("puna_{name}"));
            let cost = cost.with_context(|| format!("the test `{test}` compiled no `{name}`"))?;
            let cell = |at: usize| match costs.get(name) {
                Some(twin) => format!("{} / {}", cost[at], twin[at]),
                None => cost[at].to_string(),
            };
            table += &line(name, std::array::from_fn(cell));
            for at in (0..COSTS.len()).filter(|&at| cost[at] > ceiling[at]) {
                let (found, what, most) = (cost[at], COSTS[at], ceiling[at]);
                excesses.push(format!("`{name}` has {found} {what}, and its ceiling is {most}"));
            }
        }
    }
    print!("{table}");
    ensure!(excesses.is_empty(), "{}", excesses.join("\n"));
    Ok(())
}

/// For each name, the most that any kernel of that name takes, among the images in `folder`.
fn costs_in(shell: &Shell, tools: &Path, folder: &Path) -> anyhow::Result<BTreeMap<String, Cost>> {
    let mut most = BTreeMap::<String, Cost>::new();
    for image in shell.read_dir(folder)? {
        if image.extension().is_some_and(|extension| extension == TARGET) {
            let dump = cmd!(shell, "{tools}/cuobjdump --dump-sass --dump-resource-usage {image}");
            for (name, cost) in parse(&dump.env("NVDISASM_PATH", tools).read()?)? {
                let known = most.entry(name).or_default();
                *known = std::array::from_fn(|at| known[at].max(cost[at]));
            }
        }
    }
    Ok(most)
}

fn parse(listing: &str) -> anyhow::Result<Vec<(String, Cost)>> {
    let usage = Regex::new(r"Function (\w+):\s+REG:(\d+) STACK:(\d+)")?;
    let instruction = Regex::new(r"(?m)^\s+/\*[0-9a-f]+\*/\s+([^;]+);")?;
    let costs = usage.captures_iter(listing).map(|found| {
        let (_, [name, registers, stack]) = found.extract();
        let mut bodies = listing.split("Function : ");
        let body = bodies.find(|body| body.lines().next() == Some(name));
        let body = body.with_context(|| format!("cuobjdump lists no code for `{name}`"))?;
        // No-ops pad the end.
        let instructions = instruction.captures_iter(body).filter(|line| &line[1] != "NOP").count();
        ensure!(instructions > 0, "cuobjdump lists no instruction of `{name}`");
        Ok((name.to_owned(), [instructions, registers.parse()?, stack.parse()?]))
    });
    costs.collect()
}
