//! Runs a test in a process of its own, where it has fresh drivers to itself.

use std::io::Write;
use std::process::Command;
use std::time::Duration;

use super::install::{Standin, install};

const CASE: &str = "PUNA_STANDIN_CASE";
const WENT_ON: &str = "stand-in case done, go on";
const WAS_LAST: &str = "stand-in case done, stop";
/// Far more than any case needs. It only turns a hang into a failure.
const HANG: Duration = Duration::from_secs(300);

/// Runs the calling `#[test]` again in a child process, and `test` only there.
///
/// # Panics
/// If the child fails, aborts or hangs.
pub fn isolated(test: impl FnOnce(Standin)) {
    sweep(|standin, _| {
        test(standin);
        false
    });
}

/// Like [`isolated`], with a new process for case 0, 1, 2 and on, while `test` returns `true`.
/// Returns the number of cases, or `None` in a child and after a skip.
///
/// # Panics
/// If a child fails, aborts or hangs.
pub fn sweep(test: impl FnOnce(Standin, u64) -> bool) -> Option<u64> {
    let standin = install()?;
    if let Ok(case) = std::env::var(CASE) {
        std::thread::spawn(|| {
            std::thread::sleep(HANG);
            let _ = writeln!(std::io::stderr(), "the case hangs");
            std::process::abort();
        });
        let more = test(standin, case.parse().expect("a case number"));
        println!("{}", if more { WENT_ON } else { WAS_LAST });
        return None;
    }
    let thread = std::thread::current();
    let name = thread.name().expect("the test harness names a test's thread");
    let program = std::env::current_exe().expect("the test's own path");
    (0..)
        .find(|case: &u64| {
            let mut child = Command::new(&program);
            child.args([name, "--exact", "--nocapture"]).env(CASE, case.to_string());
            let output = child.output().expect("the test starts again");
            let (stdout, stderr) =
                (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
            let done = stdout.contains(WENT_ON) || stdout.contains(WAS_LAST);
            assert!(
                done && output.status.success(),
                "case {case} ended with {}:\n{stdout}{stderr}",
                output.status
            );
            stdout.contains(WAS_LAST)
        })
        .map(|last| last + 1)
}
