//! The releases whose users' programs must keep working, and their files from the git history.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use regex_lite::Regex;
use xshell::{Shell, cmd};

use crate::workspace::Workspace;

/// A new release adds its commit here.
pub const RELEASES: &[Release] = &[Release {
    commit: "49709519b9351b21c80a5bc15ec097e7fa850a06",
    mpi_example: "crates/examples/heat-mpi",
    left_out: &[
        LeftOut {
            file: "crates/tools/puna-conformance/src/scenarios/allocators.rs",
            part: Selection::LinesWith("position"),
            reason: "`View::address` is hidden",
        },
        LeftOut {
            file: "crates/tools/puna-conformance/src/scenarios/interop/mod.rs",
            part: Selection::LinesWith("hal::run_deferred"),
            reason: "`hal` is hidden",
        },
        LeftOut {
            file: "crates/tools/puna-conformance/src/scenarios/interop/modules.rs",
            part: Selection::LinesWith("hal::Source"),
            reason: "`hal` is hidden",
        },
        LeftOut {
            file: "crates/tools/puna-conformance/src/scenarios/interop/modules.rs",
            part: Selection::Function("a_module_loads_again_from_its_binary"),
            reason: "`Device::driver` is hidden",
        },
    ],
}];

pub struct Release {
    commit: &'static str,
    /// The folder of the one example that `cargo xtask mpi` runs, since it needs MPI.
    pub mpi_example: &'static str,
    left_out: &'static [LeftOut],
}

/// Code that the promise does not cover: it uses a hidden item, or checks a limit that has been lifted.
struct LeftOut {
    /// The path in the release's tree.
    file: &'static str,
    part: Selection,
    reason: &'static str,
}

#[derive(Debug)]
enum Selection {
    /// The scenario or test of this name.
    Function(&'static str),
    /// Each line that holds this text.
    LinesWith(&'static str),
}

impl Release {
    pub fn name(&self) -> &str {
        &self.commit[..7]
    }

    fn require_history(&self, shell: &Shell) -> anyhow::Result<()> {
        let commit = self.commit;
        cmd!(shell, "git cat-file -e {commit}").quiet().run().with_context(|| {
            format!(
                "release {} is not in this checkout's git history. Run `git fetch --unshallow`, \
                 or use a full clone",
                self.name()
            )
        })
    }

    /// Writes its files, less the parts that are left out, to a fresh folder under the target folder.
    pub fn unpack(&self, shell: &Shell, current: &Workspace) -> anyhow::Result<PathBuf> {
        self.require_history(shell)?;
        let folder = current.target_folder().join("releases").join(self.name());
        shell.remove_path(&folder)?;
        let (commit, archive) = (self.commit, shell.create_dir(&folder)?.join("tree.tar"));
        cmd!(shell, "git archive --output {archive} {commit}").quiet().run()?;
        // With the commit's dates, Cargo would miss that a part is no longer left out.
        cmd!(shell, "tar --extract --touch --file {archive} --directory {folder}").quiet().run()?;
        for left_out in self.left_out {
            left_out.cut(shell, &folder)?;
        }
        Ok(folder)
    }
}

impl LeftOut {
    fn cut(&self, shell: &Shell, folder: &Path) -> anyhow::Result<()> {
        let Self { file, part, reason } = self;
        let text = shell.read_file(folder.join(file))?;
        let rest = part.removed_from(&text)?;
        ensure!(rest != text, "{part:?} is to be left out, but matches nothing in {file}");
        println!("Left out of {file}: {part:?}, since {reason}");
        Ok(shell.write_file(folder.join(file), rest)?)
    }
}

impl Selection {
    /// Keeps the numbers of the lines, which errors show and some scenarios check.
    fn removed_from(&self, text: &str) -> anyhow::Result<String> {
        let (pattern, replacement) = match self {
            // A scenario's name is also in its file's `enrol!` list, which takes attributes too.
            Self::Function(name) => (format!(r"\b(fn )?{name}\b"), "#[cfg(false)] $0"),
            Self::LinesWith(text) => (format!(".*{}.*", regex_lite::escape(text)), ""),
        };
        Ok(Regex::new(&pattern)?.replace_all(text, replacement).into_owned())
    }
}
