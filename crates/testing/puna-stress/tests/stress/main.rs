//! The quick, seeded share of the stress runs. Each child has its own watchdog or deadline.

use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// It only turns a hang into a failure.
const HANG: Duration = Duration::from_secs(300);

fn stress(arguments: &[&str], device: Option<&str>) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_puna-stress"));
    command.args(arguments).envs(device.map(|device| ("PUNA_DEVICE", device)));
    // PoCL would compile each kernel again for each size of block.
    command.env("POCL_WORK_GROUP_SPECIALIZATION", "0");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (id, (sender, ended)) = (child.id(), mpsc::channel());
    std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
    let output =
        ended.recv_timeout(HANG).unwrap_or_else(|_| panic!("{arguments:?} hangs as process {id}"));
    assert!(output.status.success(), "{arguments:?}: {}\n{}", output.status, noise(&output));
    output
}

/// What the child wrote to stderr, apart from a skip, which is passed on.
fn noise(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    let (skips, rest): (Vec<_>, Vec<_>) =
        text.lines().partition(|line| line.starts_with("SKIPPED"));
    skips.into_iter().for_each(pass_on);
    rest.join("\n")
}

/// Writes past the harness's capture.
fn pass_on(line: &str) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{line}\n").as_bytes());
}

#[test]
fn random_programs_match_the_model_on_every_device() {
    assert_eq!(noise(&stress(&["random", "--operations", "30000", "--threads", "3"], None)), "");
}

#[test]
fn random_programs_match_the_model_on_the_cpu_alone() {
    assert_eq!(
        noise(&stress(&["random", "--operations", "20000", "--threads", "2"], Some("host"))),
        ""
    );
}

#[test]
fn real_drivers_leave_the_stand_in_out() {
    let output = stress(&["random", "--real-drivers", "--operations", "0"], None);
    let listing = String::from_utf8(output.stdout).unwrap();
    assert!(listing.contains("host:0") && !listing.contains("stand-in"), "{listing}");
}

/// Exit handlers run in the order that drivers were loaded, so each API also goes alone.
/// `PUNA_EXIT_ROUNDS` raises the number of processes for each ending and API.
#[test]
fn processes_exit_quietly_with_work_pending() {
    let rounds = std::env::var("PUNA_EXIT_ROUNDS")
        .map_or(1, |rounds| rounds.parse().expect("a number of rounds"));
    let mut devices = vec![None, Some("host")];
    let listing = String::from_utf8(stress(&["random", "--operations", "0"], None).stdout).unwrap();
    for api in ["opencl", "cuda", "hip"] {
        match listing.contains(&format!("{api}:0")) {
            true => devices.push(Some(api)),
            false => pass_on(&format!("SKIPPED exiting with work pending on {api}: no device")),
        }
    }
    for device in devices.repeat(rounds) {
        for ending in ["return", "exit", "static", "thread-local", "busy-thread", "in-task"] {
            let output = stress(&["exit", ending], device);
            assert_eq!((noise(&output), output.stdout), Default::default(), "{ending} {device:?}");
        }
    }
}
