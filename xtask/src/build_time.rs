//! What kernel code adds to the build of a user's crate.

use std::path::PathBuf;
use std::time::Instant;

use xshell::{Shell, cmd};

use crate::workspace::Workspace;

const ADDED_KERNELS: usize = 20;
const FLUX_LINES: [usize; 2] = [200, 800];
const UNKNOWNS: usize = 58;
const TIMED_BUILDS: usize = 3;

/// A program that launches `kernels` triads, which differ so that the compiler cannot merge them.
fn triads(kernels: usize) -> String {
    let (mut definitions, mut launches) = (String::new(), String::new());
    for number in 0..kernels {
        definitions += &format!(
            "#[puna::kernel]
            fn triad{number}(i: Item, b: In<f32>, c: In<f32>, mut a: Out<f32>) {{ a[i] = b[i] + {number}.5 * c[i]; }}\n"
        );
        launches += &format!("queue.launch(9, triad{number}(&input, &input, &mut out))?;\n");
    }
    format!(
        "use puna::prelude::*;
        {definitions}
        fn main() -> puna::Result<()> {{
            let queue = puna::default_device()?.queue()?;
            let (input, mut out) = (queue.alloc(9)?, queue.alloc(9)?);
            {launches}
            queue.wait()
        }}"
    )
}

/// A function as a computer algebra system writes it: each line combines the unknowns and earlier lines.
fn flux(lines: usize) -> String {
    let (mut random, mut body) = (fastrand::Rng::with_seed(1), String::new());
    let mut terms = Vec::from_iter((0..UNKNOWNS).map(|unknown| format!("state[{unknown}]")));
    for line in 0..lines {
        let [a, b, c, d] = [(); 4].map(|()| &terms[random.usize(..terms.len())]);
        let last = &terms[terms.len() - 1];
        body += &format!("let x{line} = 0.5 * {a} * {b} - 0.25 * {c} + 0.125 * {last} * {d};\n");
        terms.push(format!("x{line}"));
    }
    for (unknown, term) in terms.iter().rev().take(UNKNOWNS).enumerate() {
        body += &format!("flux[{unknown}] = {term};\n");
    }
    format!("fn compute(state: &[f64; {UNKNOWNS}], flux: &mut [f64; {UNKNOWNS}]) {{\n{body}}}")
}

fn flux_in_plain_rust(lines: usize) -> String {
    format!(
        "{}
        fn main() {{
            let mut flux = [0.0; {UNKNOWNS}];
            compute(&std::hint::black_box([0.5; {UNKNOWNS}]), &mut flux);
            std::hint::black_box(flux);
        }}",
        flux(lines)
    )
}

fn flux_in_a_kernel(lines: usize) -> String {
    format!(
        "use puna::prelude::*;
        #[puna::func] {}
        #[puna::kernel]
        fn fluxes(i: Item, state: In<[f64; {UNKNOWNS}]>, mut flux: Out<[f64; {UNKNOWNS}]>) {{
            compute(&state[i], &mut flux[i]);
        }}
        fn main() -> puna::Result<()> {{
            let queue = puna::default_device()?.queue()?;
            queue.launch(9, fluxes(&queue.alloc(9)?, &mut queue.alloc(9)?))
        }}",
        flux(lines)
    )
}

/// A crate that depends on puna.
struct UserCrate<'a> {
    shell: &'a Shell,
    folder: PathBuf,
    target: PathBuf,
}

impl<'a> UserCrate<'a> {
    fn new(shell: &'a Shell) -> anyhow::Result<Self> {
        let target = Workspace::read(shell)?.target_folder();
        let (facade, folder) = (shell.current_dir().join("crates/puna"), target.join("build-time"));
        let package = "[workspace]\n[package]\nname = 'build-time'\nedition = '2024'";
        shell.write_file(
            folder.join("Cargo.toml"),
            format!("{package}\n[dependencies]\npuna.path = {facade:?}\n"),
        )?;
        shell.copy_file("Cargo.lock", &folder)?;
        Ok(Self { shell, folder, target })
    }

    /// The shortest of a few runs, so that building the dependencies does not count.
    fn seconds(&self, command: &str, program: &str) -> anyhow::Result<f64> {
        let (Self { shell, folder, target }, mut shortest) = (self, f64::INFINITY);
        for _ in 0..TIMED_BUILDS {
            shell.write_file(folder.join("src/main.rs"), program)?;
            let (words, start) = (command.split(' '), Instant::now());
            cmd!(shell, "cargo {words...} --quiet --jobs 1 --manifest-path {folder}/Cargo.toml --target-dir {target}")
                .env("CARGO_INCREMENTAL", "0")
                .quiet()
                .run()?;
            shortest = shortest.min(start.elapsed().as_secs_f64());
        }
        Ok(shortest)
    }
}

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    let user = UserCrate::new(shell)?;
    for command in ["build", "build --release"] {
        let one = user.seconds(command, &triads(1))?;
        let each =
            (user.seconds(command, &triads(1 + ADDED_KERNELS))? - one) / ADDED_KERNELS as f64;
        println!("{command}: {one:.2} s with one kernel, and {each:.3} s for each further one");
    }
    for command in ["check", "build --release"] {
        for lines in FLUX_LINES {
            let plain = user.seconds(command, &flux_in_plain_rust(lines))?;
            let marked = user.seconds(command, &flux_in_a_kernel(lines))?;
            let ratio = marked / plain;
            println!(
                "{command}: {marked:.2} s for a flux of {lines} lines, {ratio:.1} times plain Rust's {plain:.2} s"
            );
        }
    }
    Ok(())
}
