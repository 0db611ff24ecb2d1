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

/// Chooses one of a list, as an index modulo its length.
pub type Pick = usize;

#[derive(Clone, Debug)]
pub struct RandomProgram {
    pub policy: AllocatorPolicy,
    /// There are at most three, so that queues and buffers often share a device.
    pub devices: Vec<Pick>,
    pub queues: Vec<NewQueue>,
    pub buffers: Vec<NewBuffer>,
    pub steps: Vec<ProgramStep>,
}

#[derive(Clone, Copy, Debug)]
pub struct NewQueue {
    pub device: Pick,
    pub pace: QueuePace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueuePace {
    Unbounded,
    /// Its depth and staging bounds are so low that most calls meet them.
    Shallow,
    Blocking,
}

#[derive(Clone, Copy, Debug)]
pub struct NewBuffer {
    pub kind: BufferKind,
    pub extents: [usize; 2],
    pub allocated_on: Pick,
    /// The queue that gives it its contents, unless the host does.
    pub written_on: Pick,
    pub host_writes: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum BufferKind {
    Device,
    Pitched,
    FromDriver,
    Mapped,
    Unified,
    Heap,
}

/// A buffer, or a box within it. `inset` holds a corner and extents, which wrap around to fit the buffer.
#[derive(Clone, Copy, Debug)]
pub struct BoxPick {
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
pub enum ProgramStep {
    ReplaceQueue(Pick, NewQueue),
    ReplaceBuffer(Pick, NewBuffer),
    Fill(Pick, BoxPick, u32),
    /// Fills more boxes than puna tells apart.
    Speckle(Pick, BoxPick, u32),
    Write(Pick, BoxPick, u32),
    Copy {
        queue: Pick,
        from: BoxPick,
        to: BoxPick,
    },
    Task {
        queue: Pick,
        from: BoxPick,
        to: BoxPick,
    },
    FailingTask(Pick),
    Launch {
        queue: Pick,
        from: BoxPick,
        to: BoxPick,
    },
    /// A launch over batches, with a member from each buffer.
    Batch(Pick, BoxPick),
    Scan {
        queue: Pick,
        from: BoxPick,
        to: BoxPick,
    },
    /// Launches that pass vectors from one to the next, and end in a `Sum`.
    Pipeline {
        queue: Pick,
        from: BoxPick,
        to: BoxPick,
    },
    AbortingLaunch(Pick),
    WriteGlobal(Pick, u32),
    Download(Pick, BoxPick),
    StartDownload(Pick, BoxPick),
    EndDownload(Pick, Fate),
    Guard(BoxPick, Guard, Fate, u32),
    Record(Pick),
    WaitOnQueue {
        queue: Pick,
        event: Pick,
    },
    WaitOnHost(Pick, Fate),
    CloseGate(Pick),
    OpenGate(Pick),
    Trim(Pick),
}

pub fn programs() -> impl Strategy<Value = RandomProgram> {
    let cast = (vec(pick(), 1..=3), vec(new_queue(), 2..=4), vec(new_buffer(), 2..=6));
    (select(&POLICIES[..]), cast, vec(step(), 0..MOST_STEPS)).prop_map(
        |(policy, (devices, queues, buffers), steps)| RandomProgram {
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
    let pace = prop_oneof![8 => Just(QueuePace::Unbounded), 1 => Just(QueuePace::Shallow), 1 => Just(QueuePace::Blocking)];
    (pick(), pace).prop_map(|(device, pace)| NewQueue { device, pace })
}

fn new_buffer() -> impl Strategy<Value = NewBuffer> {
    use BufferKind::*;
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

fn part() -> impl Strategy<Value = BoxPick> {
    let inset = proptest::option::of([[0..5000usize, 0..5000], [0..5000, 0..5000]]);
    (pick(), inset).prop_map(|(buffer, inset)| BoxPick { buffer, inset })
}

fn step() -> impl Strategy<Value = ProgramStep> {
    let fate = || select(&[Fate::Block, Fate::Await, Fate::Await, Fate::Drop, Fate::Forget][..]);
    let guard = select(&[Guard::Read, Guard::Write, Guard::Overwrite][..]);
    let two_parts = || (pick(), part(), part());
    let valued = || (pick(), part(), any::<u32>());
    prop_oneof![
        5 => (pick(), new_queue()).prop_map(|(old, new)| ProgramStep::ReplaceQueue(old, new)),
        14 => (pick(), new_buffer()).prop_map(|(old, new)| ProgramStep::ReplaceBuffer(old, new)),
        8 => valued().prop_map(|(queue, to, value)| ProgramStep::Fill(queue, to, value)),
        1 => valued().prop_map(|(queue, within, seed)| ProgramStep::Speckle(queue, within, seed)),
        6 => valued().prop_map(|(queue, to, seed)| ProgramStep::Write(queue, to, seed)),
        10 => two_parts().prop_map(|(queue, from, to)| ProgramStep::Copy { queue, from, to }),
        5 => two_parts().prop_map(|(queue, from, to)| ProgramStep::Task { queue, from, to }),
        1 => pick().prop_map(ProgramStep::FailingTask),
        16 => two_parts().prop_map(|(queue, from, to)| ProgramStep::Launch { queue, from, to }),
        4 => (pick(), part()).prop_map(|(queue, first)| ProgramStep::Batch(queue, first)),
        2 => two_parts().prop_map(|(queue, from, to)| ProgramStep::Scan { queue, from, to }),
        2 => two_parts().prop_map(|(queue, from, to)| ProgramStep::Pipeline { queue, from, to }),
        1 => pick().prop_map(ProgramStep::AbortingLaunch),
        5 => (pick(), any::<u32>()).prop_map(|(queue, value)| ProgramStep::WriteGlobal(queue, value)),
        2 => (pick(), part()).prop_map(|(queue, from)| ProgramStep::Download(queue, from)),
        12 => (pick(), part()).prop_map(|(queue, from)| ProgramStep::StartDownload(queue, from)),
        4 => (pick(), fate()).prop_map(|(download, fate)| ProgramStep::EndDownload(download, fate)),
        4 => (part(), guard, fate(), any::<u32>())
            .prop_map(|(part, guard, fate, value)| ProgramStep::Guard(part, guard, fate, value)),
        4 => pick().prop_map(ProgramStep::Record),
        3 => (pick(), pick()).prop_map(|(queue, event)| ProgramStep::WaitOnQueue { queue, event }),
        2 => (pick(), fate()).prop_map(|(event, fate)| ProgramStep::WaitOnHost(event, fate)),
        7 => pick().prop_map(ProgramStep::CloseGate),
        4 => pick().prop_map(ProgramStep::OpenGate),
        1 => pick().prop_map(ProgramStep::Trim),
    ]
}
