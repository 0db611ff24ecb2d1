//! Every row gives right results at small sizes. The CUDA rows run on the stand-in driver.

use std::process::Command;

/// The names of the rows that ran, and what was said about the others.
fn smoke(command: &mut Command) -> (Vec<String>, String) {
    let output = command.args(["--smoke", "--json"]).output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{notes}");
    let name = |line: &str| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        assert!(row["ratio"].is_number() && row["device"].is_string(), "{line}");
        row["name"].as_str().unwrap().to_owned()
    };
    (String::from_utf8(output.stdout).unwrap().lines().map(name).collect(), notes)
}

fn bench() -> Command {
    Command::new(env!("CARGO_BIN_EXE_puna-bench"))
}

#[test]
fn each_row_runs_or_says_why_not() {
    let folder = tempfile::tempdir().unwrap();
    let chart = folder.path().join("chart.svg");
    let (names, notes) = smoke(bench().arg("--chart").arg(&chart));
    assert!(names.iter().any(|name| name == "alloc.hit"));
    let has = |row: &str| names.iter().any(|name| name == row);
    assert_eq!(has("everyday.mean"), has("everyday.forces"));
    assert!(notes.lines().all(|line| line.contains(" skipped: ")), "{notes}");
    assert!(std::fs::read_to_string(chart).unwrap().contains("alloc.hit"));
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn the_cuda_rows_run_on_the_stand_in() {
    let Some(standin) = puna_standin::install() else { return };
    let (names, notes) =
        smoke(bench().arg("cuda").env("LD_LIBRARY_PATH", standin.library_folder().unwrap()));
    assert_eq!((names.len(), notes.as_str()), (13, ""));
}
