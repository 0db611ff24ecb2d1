//! Holds the excerpts in `docs/compiler.md` to what the compiler makes of that page's kernel.

use puna_compiler::layout::Layout;
use puna_compiler::passes::{self, ThreadPlan};
use puna_compiler::{DeviceProfile, Variant, compile, print};

use super::program::Program;
use super::{Call, Kernel};
use crate::{In, Item, Out, Table, kernel};

#[kernel(crate = crate)]
fn depth(i: Item, hits: In<u32>, layers: Table<f32>, mut out: Out<f32>) {
    let hit = hits[i] as usize;
    out[i] = [1.0, -1.0][hit % 2] * layers[hit / 2];
}

const CARD: DeviceProfile = DeviceProfile {
    dialect: &print::CUDA,
    most_threads: 1024,
    shuffle_width: Some(32),
    shared_bytes: 48 << 10,
    private_bytes_per_block: usize::MAX,
    has_atomic_volatile: true,
    may_loop_over_threads: false,
    is_cpu: false,
    prefers_wide_indices: false,
};

/// The name and the text of each stage.
fn stages<K: Kernel<1>>(_: Call<'_, K, 1>) -> puna_core::Result<Vec<(String, String)>> {
    let Program { kernel, summary, .. } = Program::of::<K, 1>()?;
    let layout = Layout::new(kernel, summary, false);
    let mut stages = vec![
        ("source".to_owned(), include_str!("walkthrough.rs").to_owned()),
        ("lowering".to_owned(), kernel.to_string()),
        ("CUDA".to_owned(), compile(kernel, summary, &layout, CARD, Variant::Direct).source),
    ];
    let (plan, mut kernel) = ThreadPlan::new(kernel, summary, &layout, CARD, Variant::Direct);
    passes::run(&mut kernel, &plan, &mut |name, kernel| {
        stages.push((name.to_owned(), kernel.to_string()))
    });
    Ok(stages)
}

/// An excerpt is the code block after `<!-- stage: NAME -->`, in which `...` stands for lines left out.
#[test]
fn the_excerpts_are_current() -> Result<(), Box<dyn std::error::Error>> {
    let device = puna_host::device()?;
    let (hits, layers, mut out) = (device.alloc(0)?, device.alloc(0)?, device.alloc(0)?);
    let stages = stages(depth(&hits, &layers, &mut out))?;
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/compiler.md"))?;
    let excerpts: Vec<_> = page.split("<!-- stage: ").skip(1).collect();
    assert!(excerpts.len() >= 4);
    for excerpt in excerpts {
        let (name, rest) = excerpt.split_once(" -->").ok_or("a comment has no end")?;
        let (_, text) = stages.iter().find(|(stage, _)| stage == name).ok_or(name)?;
        let mut lines = text.lines().map(str::trim);
        let mut may_skip = true;
        for line in rest.split("```").nth(1).ok_or(name)?.lines().skip(1).map(str::trim) {
            // The page has what a user needs around the kernel.
            let is_gap = line == "..." || line.contains("puna::");
            let is_there = is_gap
                || if may_skip { lines.any(|own| own == line) } else { lines.next() == Some(line) };
            assert!(is_there, "`{line}` is not in stage {name}, which is:\n{text}");
            may_skip = is_gap;
        }
    }
    Ok(())
}
