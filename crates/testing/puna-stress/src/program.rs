//! What a random program is made of.
//!
//! A program names its queues, buffers, gates and events by small numbers, which wrap around what
//! exists. Any list of steps is therefore valid, and stays so while `proptest` shrinks it.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use puna::AllocatorPolicy;
use puna_conformance::kit::POLICIES;

/// A step's position names its gate or its fault, and a set of those is a `u128`.
const MOST_STEPS: usize = u128::BITS as usize;

pub type Pick = usize;

#[derive(Clone, Debug)]
pub struct Program {
    pub policy: AllocatorPolicy,
    /// Few, so that queues and buffers often share one.
    pub devices: Vec<Pick>,
    pub queues: Vec<NewQueue>,
    pub buffers: Vec<NewBuffer>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug)]
pub struct NewQueue {
    pub device: Pick,
    pub pace: Pace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Unbounded,
    /// Its depth and staging bounds are so low that most calls meet them.
    Shallow,
    Blocking,
}

#[derive(Clone, Copy, Debug)]
pub struct NewBuffer {
    pub kind: Kind,
    pub extents: [usize; 2],
    pub allocated_on: Pick,
    /// The queue that gives it its contents, unless the host does.
    pub written_on: Pick,
    pub host_writes: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Device,
    Pitched,
    FromDriver,
    Mapped,
    Unified,
    Heap,
}

/// A box of a buffer: all of it, or the one whose corner and extents these wrap to.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub buffer: Pick,
    pub inset: Option<[[usize; 2]; 2]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Guard {
    Read,
    Write,
    Overwrite,
}

/// What becomes of a wait.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    Block,
    Await,
    Drop,
    Forget,
}

#[derive(Clone, Debug)]
pub enum Step {
    ReplaceQueue(Pick, NewQueue),
    ReplaceBuffer(Pick, NewBuffer),
    Fill(Pick, Part, u32),
    Write(Pick, Part, u32),
    Copy { queue: Pick, from: Part, to: Part },
    Task { queue: Pick, from: Part, to: Part },
    FailingTask(Pick),
    Launch { queue: Pick, from: Part, to: Part },
    AbortingLaunch(Pick),
    WriteGlobal(Pick, u32),
    Download(Pick, Part),
    StartDownload(Pick, Part),
    EndDownload(Pick, Fate),
    Guard(Part, Guard, Fate, u32),
    Record(Pick),
    WaitOnQueue { queue: Pick, event: Pick },
    WaitOnHost(Pick, Fate),
    CloseGate(Pick),
    OpenGate(Pick),
    Trim(Pick),
}

pub fn programs() -> impl Strategy<Value = Program> {
    let cast = (vec(pick(), 1..=3), vec(new_queue(), 2..=4), vec(new_buffer(), 2..=6));
    (select(&POLICIES[..]), cast, vec(step(), 0..MOST_STEPS)).prop_map(
        |(policy, (devices, queues, buffers), steps)| Program {
            policy,
            devices,
            queues,
            buffers,
            steps,
        },
    )
}

fn pick() -> impl Strategy<Value = Pick> {
    0..840usize
}

fn new_queue() -> impl Strategy<Value = NewQueue> {
    let pace = prop_oneof![8 => Just(Pace::Unbounded), 1 => Just(Pace::Shallow), 1 => Just(Pace::Blocking)];
    (pick(), pace).prop_map(|(device, pace)| NewQueue { device, pace })
}

fn new_buffer() -> impl Strategy<Value = NewBuffer> {
    use Kind::*;
    let kind = select(
        &[Device, Device, Device, Device, Pitched, FromDriver, Mapped, Mapped, Unified, Heap][..],
    );
    // Few sizes, so that freed memory is soon asked for again.
    let extents = prop_oneof![
        60 => select(&[[4, 16], [4, 16], [4, 16], [7, 33], [7, 33], [1, 1]][..]),
        9 => Just([31, 257]),
        1 => Just([67, 4099]),
    ];
    (kind, extents, pick(), pick(), any::<bool>()).prop_map(
        |(kind, extents, allocated_on, written_on, host_writes)| NewBuffer {
            kind,
            extents,
            allocated_on,
            written_on,
            host_writes,
        },
    )
}

fn part() -> impl Strategy<Value = Part> {
    let inset = proptest::option::of([[0..5000usize, 0..5000], [0..5000, 0..5000]]);
    (pick(), inset).prop_map(|(buffer, inset)| Part { buffer, inset })
}

fn step() -> impl Strategy<Value = Step> {
    let fate = || select(&[Fate::Block, Fate::Await, Fate::Await, Fate::Drop, Fate::Forget][..]);
    let guard = select(&[Guard::Read, Guard::Write, Guard::Overwrite][..]);
    let two_parts = || (pick(), part(), part());
    let valued = || (pick(), part(), any::<u32>());
    prop_oneof![
        5 => (pick(), new_queue()).prop_map(|(old, new)| Step::ReplaceQueue(old, new)),
        14 => (pick(), new_buffer()).prop_map(|(old, new)| Step::ReplaceBuffer(old, new)),
        8 => valued().prop_map(|(queue, to, value)| Step::Fill(queue, to, value)),
        6 => valued().prop_map(|(queue, to, seed)| Step::Write(queue, to, seed)),
        10 => two_parts().prop_map(|(queue, from, to)| Step::Copy { queue, from, to }),
        5 => two_parts().prop_map(|(queue, from, to)| Step::Task { queue, from, to }),
        1 => pick().prop_map(Step::FailingTask),
        16 => two_parts().prop_map(|(queue, from, to)| Step::Launch { queue, from, to }),
        1 => pick().prop_map(Step::AbortingLaunch),
        5 => (pick(), any::<u32>()).prop_map(|(queue, value)| Step::WriteGlobal(queue, value)),
        2 => (pick(), part()).prop_map(|(queue, from)| Step::Download(queue, from)),
        12 => (pick(), part()).prop_map(|(queue, from)| Step::StartDownload(queue, from)),
        4 => (pick(), fate()).prop_map(|(download, fate)| Step::EndDownload(download, fate)),
        4 => (part(), guard, fate(), any::<u32>())
            .prop_map(|(part, guard, fate, value)| Step::Guard(part, guard, fate, value)),
        4 => pick().prop_map(Step::Record),
        3 => (pick(), pick()).prop_map(|(queue, event)| Step::WaitOnQueue { queue, event }),
        2 => (pick(), fate()).prop_map(|(event, fate)| Step::WaitOnHost(event, fate)),
        7 => pick().prop_map(Step::CloseGate),
        4 => pick().prop_map(Step::OpenGate),
        1 => pick().prop_map(Step::Trim),
    ]
}
