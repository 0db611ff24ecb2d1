//! Runs random programs from several threads, and watches for hangs and for growth.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use puna::{Device, Si};
use puna_conformance::kit::Footprint;

use crate::interpreter;
use crate::program::programs;
use crate::world::World;

/// Far longer than any program takes, with its kernels' first compiles.
const HANG: Duration = Duration::from_secs(120);
const PROGRAMS_PER_SEED: u32 = 20;
/// A shorter run ends while caches and thread pools are still filling, so its growth is no leak.
const LEAST_OPERATIONS_TO_JUDGE_MEMORY: u64 = 1_000_000;

#[derive(Debug, clap::Args)]
pub struct RandomOptions {
    /// Stop after this many steps of programs.
    #[arg(long, conflicts_with = "seconds")]
    operations: Option<u64>,
    /// Stop after this long.
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// How many programs run at once, sharing the devices and their allocators.
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    threads: u16,
    /// The first seed. Each gives a batch of programs.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

struct Campaign<'a> {
    options: &'a RandomOptions,
    world: World,
    start: Instant,
    next_seed: AtomicU64,
    operations: AtomicU64,
    has_failed: AtomicBool,
    /// For each thread, the seed that it is on and when its program began.
    busy: Vec<Mutex<Option<(u64, Instant)>>>,
}

pub fn run(devices: &[Device], options: &RandomOptions) -> anyhow::Result<()> {
    devices.iter().for_each(|device| println!("{device}"));
    let run = Campaign {
        options,
        world: World::new(devices)?,
        start: Instant::now(),
        next_seed: options.seed.into(),
        operations: 0.into(),
        has_failed: false.into(),
        busy: (0..options.threads).map(|_| Mutex::default()).collect(),
    };
    let (working, all_done) = mpsc::channel::<()>();
    let samples = std::thread::scope(|scope| {
        let spawn = |thread| {
            let (run, working) = (&run, working.clone());
            scope.spawn(move || {
                let _working = working;
                run.work(thread).inspect_err(|_| run.has_failed.store(true, Relaxed))
            })
        };
        let workers: Vec<_> = (0..run.busy.len()).map(spawn).collect();
        drop(working);
        let samples = run.watch(&all_done);
        let mut outcomes =
            workers.into_iter().map(|worker| worker.join().expect("proptest catches panics"));
        outcomes.try_for_each(|outcome| outcome).map(|()| samples)
    })?;

    for device in devices {
        // Programs fail queues on purpose.
        let _ = device.wait();
    }
    for allocator in run.world.allocators() {
        allocator.trim()?;
        let stats = allocator.stats();
        ensure!(stats.live_blocks == 0, "{allocator:?} has lost blocks: {stats}");
    }
    let operations = run.operations.load(Relaxed);
    if operations >= LEAST_OPERATIONS_TO_JUDGE_MEMORY {
        check_flat(&samples)?;
    }
    println!(
        "{operations} operations in {:.0?}, with no mismatch and no hang",
        run.start.elapsed()
    );
    Ok(())
}

impl Campaign<'_> {
    fn is_over(&self) -> bool {
        self.has_failed.load(Relaxed)
            || match self.options.operations {
                Some(wanted) => self.operations.load(Relaxed) >= wanted,
                None => self.start.elapsed().as_secs() >= self.options.seconds,
            }
    }

    fn work(&self, thread: usize) -> anyhow::Result<()> {
        let programs = programs();
        while !self.is_over() {
            let seed = self.next_seed.fetch_add(1, Relaxed);
            let mut runner = TestRunner::new(Config {
                cases: PROGRAMS_PER_SEED,
                rng_seed: RngSeed::Fixed(seed),
                failure_persistence: None,
                max_shrink_time: 20_000,
                ..Config::default()
            });
            let outcome = runner.run(&programs, |program| {
                *self.busy[thread].lock().expect("no panic") = Some((seed, Instant::now()));
                let outcome = interpreter::run(&self.world, &program);
                *self.busy[thread].lock().expect("no panic") = None;
                self.operations.fetch_add(program.steps.len() as u64, Relaxed);
                outcome.map_err(|error| TestCaseError::fail(format!("{error:#}")))
            });
            outcome.map_err(|error| match error {
                TestError::Fail(reason, program) => {
                    anyhow!("--seed {seed} fails: {reason}\n{program:?}")
                }
                TestError::Abort(reason) => anyhow!("--seed {seed} stopped: {reason}"),
            })?;
        }
        Ok(())
    }

    /// Returns the resident bytes at each second, and ends the process if a program hangs.
    fn watch(&self, all_done: &mpsc::Receiver<()>) -> Vec<usize> {
        let mut samples = Vec::new();
        while all_done.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
            for (seed, began) in self.busy.iter().filter_map(|busy| *busy.lock().expect("no panic"))
            {
                if began.elapsed() > HANG {
                    eprintln!("--seed {seed} hangs");
                    std::process::abort();
                }
            }
            let Some(Footprint { bytes, threads }) = Footprint::now() else { continue };
            samples.push(bytes);
            if samples.len().is_multiple_of(30) {
                let operations = self.operations.load(Relaxed);
                println!(
                    "{operations:>10} operations, {:.0} resident, {threads} threads",
                    Si::bytes(bytes)
                );
            }
        }
        samples
    }
}

/// Compares the run's last quarter with its second, by which time the caches are warm.
fn check_flat(samples: &[usize]) -> anyhow::Result<()> {
    let median = |quarter: usize| {
        let mut part =
            samples[quarter * samples.len() / 4..(quarter + 1) * samples.len() / 4].to_vec();
        part.sort_unstable();
        part.get(part.len() / 2).copied()
    };
    let (Some(early), Some(late)) = (median(1), median(3)) else {
        println!("SKIPPED the check for flat memory: too few figures");
        return Ok(());
    };
    let figures = format!(
        "{:.0} in the second quarter, {:.0} in the last",
        Si::bytes(early),
        Si::bytes(late)
    );
    ensure!(late <= early + early / 5, "resident memory grew: {figures}");
    println!("resident memory: {figures}");
    Ok(())
}
