//! Shows that the tests can fail: removes one safeguard at a time from a scratch copy.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use crate::workspace::Workspace;

struct Mutation {
    removes: &'static str,
    file: &'static str,
    code: &'static str,
    mutant: &'static str,
    /// The scenarios that must fail on the CPU.
    scenarios: &'static str,
}

const MUTATIONS: [Mutation; 4] = [
    Mutation {
        removes: "the cross-queue wait",
        file: "crates/puna-core/src/schedule/submit.rs",
        code: "self.record_uses(&mut marks, number, of_one, &mut dependencies)",
        mutant: "self.record_uses(&mut marks, number, of_one, &mut Dependencies::new())",
        scenarios: "write_waits_for_every_reader",
    },
    Mutation {
        removes: "the wait for a box that intersects",
        file: "crates/puna-core/src/schedule/marks/mod.rs",
        code: "zone.bytes.intersects(bytes)",
        mutant: "false",
        scenarios: "boxes_that_share_a_byte_take_turns",
    },
    Mutation {
        removes: "the reuse check",
        file: "crates/services/puna-alloc/src/front.rs",
        code: "marks.disown();",
        mutant: "*marks = Default::default();",
        scenarios: "dropped_buffer_is_not_reused_under_another_queue::caching",
    },
    Mutation {
        removes: "the failure propagation",
        file: "crates/puna-core/src/schedule/drain.rs",
        code: "failure_of(dependency.uses)",
        mutant: "failure_of(0)",
        scenarios: "spreads_through_buffers_and_events",
    },
];

impl Mutation {
    fn apply(&self, source: &str) -> anyhow::Result<String> {
        let Self { file, code, mutant, .. } = self;
        ensure!(source.matches(code).count() == 1, "{file} no longer holds `{code}` exactly once");
        Ok(source.replace(code, mutant))
    }
}

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    let scratch = Scratch::copy_of(shell)?;
    scratch.build()?;
    for Mutation { scenarios, .. } in &MUTATIONS {
        ensure!(scratch.check(scenarios)?.is_none(), "{scenarios} fails with no mutation");
    }
    ensure!(scratch.stress()?.is_none(), "the random programs fail with no mutation");

    for mutation @ Mutation { removes, file, scenarios, .. } in &MUTATIONS {
        let (source, copy) = (shell.read_file(file)?, scratch.source.join(file));
        shell.write_file(&copy, mutation.apply(&source)?)?;
        scratch.build()?;
        shell.write_file(&copy, source)?;
        println!("Without {removes}:");
        for (test, complaint) in
            [(*scenarios, scratch.check(scenarios)?), ("random programs", scratch.stress()?)]
        {
            let complaint =
                complaint.with_context(|| format!("{test} passed without {removes}"))?;
            println!("  caught by {test}: {complaint:.160}");
        }
    }
    Ok(())
}

struct Scratch<'a> {
    shell: &'a Shell,
    source: PathBuf,
    target: PathBuf,
}

impl<'a> Scratch<'a> {
    fn copy_of(shell: &'a Shell) -> anyhow::Result<Self> {
        let folder = Workspace::read(shell)?.target_folder().join("mutate");
        let (source, target) = (folder.join("source"), folder.join("target"));
        shell.remove_path(&source)?;
        let files =
            cmd!(shell, "git ls-files --cached --others --exclude-standard").quiet().read()?;
        // This leaves out what has been deleted, and the link to the manual, which only rustdoc follows.
        let is_file = |file: &&Path| shell.current_dir().join(file).is_file();
        for file in files.lines().map(Path::new).filter(is_file) {
            shell.write_file(source.join(file), shell.read_binary_file(file)?)?;
        }
        Ok(Self { shell, source, target })
    }

    fn build(&self) -> anyhow::Result<()> {
        let Self { shell, source, target } = self;
        let _inside = shell.push_dir(source);
        let build = cmd!(
            shell,
            "cargo build --quiet --package puna-cli --package puna-stress --target-dir {target}"
        );
        Ok(build.env("RUSTFLAGS", "--allow warnings").quiet().run()?)
    }

    fn check(&self, scenarios: &str) -> anyhow::Result<Option<String>> {
        self.complaint_of("puna", &["check", scenarios], "FAILED ")
    }

    fn stress(&self) -> anyhow::Result<Option<String>> {
        self.complaint_of(
            "puna-stress",
            &["random", "--operations", "20000", "--threads", "2"],
            "Error: --seed",
        )
    }

    /// Runs a program on the CPU. If it fails, returns the line that starts with `verdict`, or the
    /// signal that ended it. Any other failure proves nothing, and is an error.
    fn complaint_of(
        &self,
        program: &str,
        arguments: &[&str],
        verdict: &str,
    ) -> anyhow::Result<Option<String>> {
        let Self { shell, target, .. } = self;
        let run = cmd!(shell, "{target}/debug/{program} {arguments...}").env("PUNA_DEVICE", "host");
        let output = run.quiet().ignore_status().output()?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        match output.status.code() {
            Some(0) => Ok(None),
            None => Ok(Some(output.status.to_string())),
            Some(_) => {
                let line = text.lines().find(|line| line.starts_with(verdict));
                Ok(Some(
                    line.with_context(|| format!("{program} did not run:\n{text}"))?.to_owned(),
                ))
            }
        }
    }
}

#[test]
fn each_mutation_still_fits_its_file() {
    for mutation in &MUTATIONS {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(mutation.file);
        mutation.apply(&std::fs::read_to_string(file).unwrap()).unwrap();
    }
}
