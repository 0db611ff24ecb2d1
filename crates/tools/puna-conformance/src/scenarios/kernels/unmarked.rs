//! Kernels in which rustc resolves a name to code without `#[func]`, which only the CPU could run, and a few more that
//! lowering refuses. Those that can be
//! refused while compiling are among the compile-fail tests.

use std::ops::Deref;

use puna::ErrorKind;
use puna::prelude::*;

use crate::kit::{Outcome, Subject, enrol, expect_error};

enrol![code_that_only_the_cpu_has_is_refused];

#[derive(Clone, Copy, puna::Value)]
pub struct Track {
    pub id: u32,
}

#[puna::func]
impl Track {
    fn number(&self) -> u32 {
        self.id
    }
}

mod particle {
    use super::Track;

    #[derive(Clone, Copy, puna::Value)]
    pub struct Muon {
        id: u32,
        track: Track,
    }

    pub const MUON: Muon = Muon { id: 13, track: Track { id: 7 } };

    impl std::ops::Deref for Muon {
        type Target = Track;

        fn deref(&self) -> &Track {
            &self.track
        }
    }
}
use particle::MUON;

#[derive(Clone, Copy, puna::Value)]
struct Metres(f32);

impl Deref for Metres {
    type Target = f32;

    fn deref(&self) -> &f32 {
        &self.0
    }
}

#[puna::func]
fn number_of(track: &Track) -> u32 {
    track.id
}

#[puna::func]
fn track_of(muon: &particle::Muon) -> &Track {
    muon
}

mod library {
    #[puna::func]
    #[allow(dead_code, reason = "the function of this name outside hides it")]
    pub fn scale(n: u32) -> u32 {
        2 * n
    }
}
use library::*;

fn scale(n: u32) -> u32 {
    3 * n
}

mod cmp {
    pub fn min(_: u32, second: u32) -> u32 {
        second
    }
}

#[puna::func]
trait Numbered {
    fn first() -> u32;
}

#[puna::func]
impl Numbered for Track {
    fn first() -> u32 {
        0
    }
}

impl Track {
    fn first() -> u32 {
        1
    }
}

#[puna::func]
trait Countdown: Copy {
    fn count(self, n: u32) -> u32 {
        if n == 0 { 0 } else { self.count(n - 1) + 1 }
    }
}

#[puna::func]
impl Countdown for Metres {}

#[derive(Clone, Copy, puna::Value)]
struct Reading(f32, u8);

impl PartialEq for Reading {
    fn eq(&self, other: &Self) -> bool {
        (self.0 - other.0).abs() < 1e-3 && self.1 == other.1
    }
}

#[puna::func]
fn doubling() -> fn(u32) -> u32 {
    |n| 2 * n
}

macro_rules! cases {
    ($($name:ident: $value:expr => $reason:literal;)*) => {
        fn code_that_only_the_cpu_has_is_refused(subject: &Subject) -> Outcome {
            let queue = subject.queue()?;
            let mut out = queue.alloc(1)?;
            $(
                #[puna::kernel]
                #[allow(clippy::all, reason = "the cases are mistakes")]
                fn $name(i: Item, mut out: Out<u32>) {
                    out[i] = $value;
                }
                expect_error(queue.launch(1, $name(&mut out)), ErrorKind::Compile, &["unmarked.rs:", $reason]);
            )*
            Ok(())
        }
    };
}

cases! {
    method: MUON.number() => "`Deref`";
    private_field: MUON.id => "`Deref`";
    argument: { let muon = MUON; number_of(&muon) } => "`Deref`";
    result: track_of(&MUON).id => "`Deref`";
    variable: { let muon = MUON; let track: &Track = &muon; track.id } => "`Deref`";
    built_in: Metres(1.0).to_bits() => "`Deref`";
    star: *Metres(1.0) as u32 => "`Deref`";
    hidden_import: scale(1) => "scale` lacks `#[puna::func]`";
    passed_import: [1].map(scale)[0] => "scale` lacks `#[puna::func]`";
    own_module: cmp::min(1, 2) => "min` lacks `#[puna::func]`";
    inherent_function: Track::first() => "first` lacks `#[puna::func]`";
    written_equality: (Some(Reading(1.0, 2)) == None) as u32 => "does not compare field by field";
    moved_state: { let mut n = 0; let mut next = move || { n += 1; n }; next() } => "remove `move`";
    returned_closure: { let (twice, same) = (doubling(), |n| n); twice(same(1)) } => "outlives its function";
    borrowed_iterator: { let mut all = 0..9; (&mut all).take(2).sum() } => "through a reference";
    filtered_next: (0..9).filter(|n| n % 2 == 1).next().unwrap() => "use `find`";
    generic_recursion: Metres(1.0).count(u32::MAX) => "recursion";
}
