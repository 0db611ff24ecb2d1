//! When the system refuses memory or a thread, work is retried or fails with an error. Each test limits the
//! address space of a process of its own.

use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use puna::algorithms::Plus;
use puna::prelude::*;
use puna::{ErrorKind, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::cpu;

/// It only turns a hang into a failure.
const HANG: Duration = Duration::from_secs(120);
/// Enough for the small allocations of bookkeeping, and too little for a thread's stack.
const SLACK: u64 = 3 << 20;
/// Elements of four bytes that are far too many for the slack.
const MANY: usize = 2 << 20;

/// Runs the calling test again in a child process, where it calls `test`.
fn in_child(test: fn() -> Result<()>) -> Result<()> {
    const IS_CHILD: &str = "PUNA_TEST_IS_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        let (started, has_started) = mpsc::channel();
        std::thread::spawn(move || {
            _ = started.send(());
            std::thread::sleep(HANG);
            std::process::abort();
        });
        _ = has_started.recv();
        return test();
    }
    let name = std::thread::current().name().expect("a test's thread has its name").to_owned();
    let output = Command::new(std::env::current_exe().expect("the tests have a path"))
        .args(["--exact", &name, "--nocapture"])
        .envs([(IS_CHILD, "1"), ("PUNA_THREADS", "3")])
        // Otherwise glibc reserves addresses ahead, in which large allocations would pass the limit.
        .envs([("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "131072")])
        .output()
        .expect("the child starts");
    let has_passed = String::from_utf8_lossy(&output.stdout).contains("1 passed");
    assert!(has_passed, "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// While it lives, the process can map only [`SLACK`] more than it has.
struct Shortage(Rlimit);

impl Shortage {
    fn begin() -> Self {
        let status = std::fs::read_to_string("/proc/self/status").expect("Linux has it");
        let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")?.strip_suffix("kB"));
        let kibibytes: u64 = size.and_then(|size| size.trim().parse().ok()).expect("it has a size");
        let usual = getrlimit(Resource::As);
        let tight = Rlimit { current: Some((kibibytes << 10) + SLACK), ..usual };
        setrlimit(Resource::As, tight).expect("a limit can be lowered");
        Self(usual)
    }
}

impl Drop for Shortage {
    fn drop(&mut self) {
        setrlimit(Resource::As, self.0).expect("the hard limit is unchanged");
    }
}

/// Keeps puna's one thread in a task until the sender is dropped.
fn occupy_thread() -> Result<mpsc::Sender<()>> {
    let ((release, released), (entered, has_entered)) = (mpsc::channel(), mpsc::channel());
    let queue = cpu().queue()?;
    let _no_second_thread = Shortage::begin();
    queue.host_task((), move |()| _ = (entered.send(()), released.recv()))?;
    has_entered.recv().expect("the task runs");
    Ok(release)
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let error = result.map(drop).expect_err(cause);
    assert!(error.kind() == ErrorKind::OutOfMemory && error.message().contains(cause), "{error}");
}

#[test]
fn a_first_queue_without_threads_is_an_error() -> Result<()> {
    in_child(|| {
        let (device, shortage) = (cpu(), Shortage::begin());
        assert_refused(device.queue(), "cannot start a thread");
        drop(shortage);
        let queue = device.queue()?;
        queue.host_task((), |()| ())?;
        queue.wait()
    })
}

#[test]
fn a_refused_thread_is_asked_for_again_while_the_program_sleeps() -> Result<()> {
    in_child(|| {
        let (_occupied, queue, (ran, has_run)) =
            (occupy_thread()?, cpu().queue()?, mpsc::channel());
        let shortage = Shortage::begin();
        queue.host_task((), move |()| _ = ran.send(()))?;
        drop(shortage);
        has_run.recv().expect("the task runs");
        Ok(())
    })
}

#[test]
fn memory_is_freed_for_an_allocation_though_no_thread_can_do_it() -> Result<()> {
    in_child(|| {
        let (_occupied, queue) = (occupy_thread()?, cpu().queue()?);
        let mut buffer = cpu().alloc::<u32, 1>(MANY)?;
        let _shortage = Shortage::begin();
        queue.fill(&mut buffer, 1)?;
        drop(buffer);
        queue.wait()?;
        cpu().alloc::<u32, 1>(MANY).map(drop)
    })
}

#[puna::kernel]
fn count(i: Item, mut whole: Bins<u32>, mut real: Bins<f32>) {
    whole.add(i, i.index() % 2, 1);
    real.add(i, i.index() % 2, 0.5);
}

#[test]
fn bins_are_filled_without_helpers_or_private_copies() -> Result<()> {
    in_child(|| {
        let queue = cpu().queue_with(QueueOptions::new().blocking(true))?;
        let (mut whole, mut real) =
            (queue.upload(&vec![0; MANY / 2])?, queue.upload(&vec![0.0; MANY / 2])?);
        // Lowering maps a large stack, once for each kernel.
        cpu().prepare(2 * MANY, count(&mut whole, &mut real))?;
        let _shortage = Shortage::begin();
        queue.launch(2 * MANY, count(&mut whole, &mut real))?;
        assert_eq!(queue.download(whole.slice(..3)?)?, [MANY as u32, MANY as u32, 0]);
        assert_eq!(queue.download(real.slice(..3)?)?, [MANY as f32 / 2.0, MANY as f32 / 2.0, 0.0]);
        Ok(())
    })
}

#[test]
fn a_stack_that_cannot_be_had_is_an_error() -> Result<()> {
    in_child(|| {
        let queue = cpu().queue_with(QueueOptions::new().blocking(true))?;
        let mut total = queue.upload(&[0])?;
        cpu().prepare(1, crate::stacks::hoard(&mut total))?;
        let _shortage = Shortage::begin();
        assert_refused(queue.launch(1, crate::stacks::hoard(&mut total)), "cannot map a stack");
        Ok(())
    })
}

#[test]
fn memory_in_proportion_to_the_data_is_refused_with_an_error() -> Result<()> {
    in_child(|| {
        let (queue, data) = (cpu().queue()?, vec![1.0f32; MANY]);
        let (mut numbers, mut bins) = (cpu().alloc::<f32, 1>(MANY)?, cpu().alloc(MANY)?);
        // Its pages are never touched.
        let (long, mut result) = (cpu().alloc::<u8, 1>(1 << 32)?, cpu().alloc(1)?);
        let _shortage = Shortage::begin();
        assert_refused(queue.upload(&data), "cannot allocate");
        assert_refused(queue.write(&data, &mut numbers), "cannot allocate");
        assert_refused(queue.download(&numbers), "cannot allocate");
        assert_refused(queue.copy_within(&mut numbers, 1.., ..MANY - 1), "cannot allocate");
        assert_refused(queue.histogram(&numbers, &mut bins, 0.0..1.0), "edges");
        assert_refused(queue.reduce(&long, &mut result, 0, Plus), "cannot allocate");
        queue.wait()
    })
}
