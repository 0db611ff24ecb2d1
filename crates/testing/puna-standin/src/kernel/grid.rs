//! Runs a launch: blocks in turn, and a block's threads in turn.
//!
//! One fibre runs thread after thread until one of them waits at a barrier or a shuffle. Only then
//! does the next thread get a fibre of its own, so kernels that never wait cost a plain loop.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_int;
use std::ptr;
use std::sync::Mutex;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::object::Kernel;
use crate::machine::lock;
use crate::machine::rules::{Failure, Outcome, broken, require, status};
use crate::{Vendor, Work};

/// Twice the variables that a card allows a thread. Only the pages in use take memory.
const STACK_BYTES: usize = 1 << 20;
const JUNK: u8 = 0xa5;

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
}

/// `__puna::Meeting` in the prelude.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "kernels make the values")]
enum Meeting {
    Barrier,
    MaskedWarp,
    ActiveWarp,
    Fault,
}

/// `__puna::Met`.
#[repr(C)]
struct Met {
    lanes: u64,
    values: [u64; 64],
}

/// `__puna::Launch`.
#[repr(C)]
struct Launch {
    thread: [u32; 3],
    block: [u32; 3],
    block_size: [u32; 3],
    grid_size: [u32; 3],
    warp_size: u32,
    host: *const Block,
    meet: unsafe extern "C" fn(*const Block, Meeting, u64, u64) -> *const Met,
    loses_atomic: unsafe extern "C" fn(*const Block, usize, bool) -> bool,
}

/// Where a thread waits. The key is a barrier's number, a lane mask or a fault's status.
#[derive(Clone, Copy)]
struct Wait {
    thread: usize,
    meeting: Meeting,
    key: u64,
    value: u64,
}

type Fibre = Coroutine<(), Wait, (), DefaultStack>;

/// What the fibres of the running block share.
struct Block {
    vendor: Vendor,
    device: usize,
    launch: *mut Launch,
    call: unsafe extern "C" fn(*const *const u8),
    arguments: Vec<*const u8>,
    indices: Vec<[u32; 3]>,
    started: Cell<usize>,
    /// Every other block runs backwards, so that a missing barrier shows in either direction.
    backwards: Cell<bool>,
    thread: Cell<usize>,
    yielder: Cell<*const Yielder<(), Wait>>,
    met: UnsafeCell<Met>,
    warp_operations: Cell<u64>,
}

/// Stacks are slow to map, so all launches share them.
struct Stacks(Vec<DefaultStack>);
// SAFETY: an idle stack is plain memory.
unsafe impl Send for Stacks {}
static STACKS: Mutex<Stacks> = Mutex::new(Stacks(Vec::new()));

unsafe extern "C" fn meet(
    block: *const Block,
    meeting: Meeting,
    key: u64,
    value: u64,
) -> *const Met {
    // SAFETY: a kernel calls this on a fibre of the live block, whose yielder is that fibre's.
    let (block, yielder) = unsafe { (&*block, &*(*block).yielder.get()) };
    let thread = block.thread.get();
    yielder.suspend(Wait { thread, meeting, key, value });
    block.become_thread(thread, yielder);
    block.met.get()
}

/// AMD's "Hardware atomics operation support": most discrete cards drop an atomic on the host's memory unless
/// PCIe has one like it, and drop all where the bus has none. Device 1 is on such a bus.
unsafe extern "C" fn loses_atomic(block: *const Block, place: usize, is_of_pcie: bool) -> bool {
    // SAFETY: a kernel calls this with the live block.
    let Block { vendor, device, .. } = *unsafe { &*block };
    let crosses = vendor == Vendor::Cuda || is_of_pcie && device == 0;
    !crosses && vendor.driver().is_on_host(place)
}

impl Block {
    fn become_thread(&self, thread: usize, yielder: &Yielder<(), Wait>) {
        self.thread.set(thread);
        self.yielder.set(yielder);
        // SAFETY: the launch record is the module's, which is locked for this launch.
        unsafe { (*self.launch).thread = self.indices[thread] };
    }

    fn new_fibre(&self) -> Fibre {
        let stack = lock(&STACKS).0.pop();
        let stack =
            stack.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("memory for a stack"));
        let block = ptr::from_ref(self);
        Coroutine::with_stack(stack, move |yielder: &Yielder<(), Wait>, ()| {
            // SAFETY: `run` ends every fibre before it returns.
            let block = unsafe { &*block };
            let count = block.indices.len();
            while block.started.get() < count {
                let turn = block.started.replace(block.started.get() + 1);
                block.become_thread(
                    if block.backwards.get() { count - 1 - turn } else { turn },
                    yielder,
                );
                // SAFETY: whoever launched the kernel vouches for it and its arguments.
                unsafe { (block.call)(block.arguments.as_ptr()) };
            }
        })
    }

    fn run(&self, warp_size: usize) -> Outcome {
        let mut waiting = Vec::new();
        let outcome = self.schedule(&mut waiting, warp_size);
        for (_, mut fibre) in waiting {
            // SAFETY: nothing on a fibre's stack has a destructor.
            unsafe { fibre.force_reset() };
        }
        outcome
    }

    fn schedule(&self, waiting: &mut Vec<(Wait, Fibre)>, warp_size: usize) -> Outcome {
        let resume = |mut fibre: Fibre, waiting: &mut Vec<(Wait, Fibre)>| match fibre.resume(()) {
            CoroutineResult::Yield(wait) => waiting.push((wait, fibre)),
            CoroutineResult::Return(()) => lock(&STACKS).0.push(fibre.into_stack()),
        };
        self.started.set(0);
        while self.started.get() < self.indices.len() {
            resume(self.new_fibre(), waiting);
        }
        while !waiting.is_empty() {
            if let Some((fault, _)) =
                waiting.iter().find(|(wait, _)| wait.meeting == Meeting::Fault)
            {
                debug_assert!(
                    [status::LAUNCH_FAILED, status::MISALIGNED_ADDRESS]
                        .contains(&(fault.key as c_int))
                );
                return Err(Failure::Status(fault.key as c_int));
            }
            let waits: Vec<Wait> = waiting.iter().map(|(wait, _)| *wait).collect();
            let meetings = match waits.iter().all(|wait| wait.meeting == Meeting::Barrier) {
                true => vec![at_barrier(&waits, self.indices.len())?],
                false => in_warps(&waits, warp_size).inspect(|groups| {
                    self.warp_operations.update(|count| count + groups.len() as u64)
                })?,
            };
            let mut fibres: Vec<_> = waiting.drain(..).map(Some).collect();
            for (members, met) in meetings {
                // SAFETY: no fibre is running, and each has read the last meeting's values.
                unsafe { *self.met.get() = met };
                for (_, fibre) in members.into_iter().filter_map(|member| fibres[member].take()) {
                    resume(fibre, waiting);
                }
            }
            waiting.extend(fibres.into_iter().flatten());
        }
        Ok(())
    }
}

/// The positions among the waiting threads of those that go on together, and what they learn.
type Group = (Vec<usize>, Met);

fn at_barrier(waits: &[Wait], threads: usize) -> Outcome<Group> {
    require!(
        waits.len() == threads,
        Divergence,
        "{} of {threads} threads reached a barrier",
        waits.len()
    );
    require!(
        waits.iter().all(|wait| wait.key == waits[0].key),
        Divergence,
        "threads wait at different barriers"
    );
    let votes = waits.iter().map(|wait| wait.value).sum();
    Ok(((0..threads).collect(), Met { lanes: 0, values: [votes; 64] }))
}

/// The warp operations that can go on. A mask need not be met by lanes that have exited.
fn in_warps(waits: &[Wait], warp_size: usize) -> Outcome<Vec<Group>> {
    let mut warps = vec![Vec::new(); 1024 / warp_size];
    for (position, wait) in waits.iter().enumerate() {
        warps[wait.thread / warp_size].push(position);
    }
    let lane = |position: usize| waits[position].thread % warp_size;
    let lanes =
        |members: &[usize]| members.iter().fold(0_u64, |lanes, &member| lanes | 1 << lane(member));
    let mut groups = Vec::new();
    for mut warp in warps {
        let alive = lanes(&warp);
        warp.retain(|&member| waits[member].meeting != Meeting::Barrier);
        while let Some(first) = warp.first().map(|&first| waits[first]) {
            let members: Vec<usize> =
                warp.extract_if(.., |member| waits[*member].key == first.key).collect();
            let mut met =
                Met { lanes: lanes(&members), values: [u64::from_ne_bytes([JUNK; 8]); 64] };
            if first.meeting == Meeting::MaskedWarp {
                require!(
                    met.lanes & !first.key == 0,
                    Divergence,
                    "a lane is not in its own mask {:#x}",
                    first.key
                );
                if met.lanes != first.key & alive {
                    continue;
                }
            }
            members.iter().for_each(|&member| met.values[lane(member)] = waits[member].value);
            groups.push((members, met));
        }
    }
    match groups.is_empty() {
        true => Err(broken!(Divergence, "lanes named in a mask never reach the warp operation")),
        false => Ok(groups),
    }
}

fn indices([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

/// # Safety
/// The kernel is sound with these packed arguments, and the shape is within the device's limits.
pub(crate) unsafe fn run(
    kernel: &Kernel,
    shape: Shape,
    (vendor, device): (Vendor, usize),
    packed: &[u8],
) -> Outcome<Work> {
    #[repr(align(256))]
    struct Aligned([u8; 4096]);
    let mut arguments = Aligned([0; 4096]);
    arguments.0[..packed.len()].copy_from_slice(packed);

    let _in_use = lock(&kernel.object.in_use);
    let variable = |name: &str| kernel.object.address(name).expect("the prelude defines it");
    let (launch, dynamic_shared) =
        (variable("__puna_launch").cast::<Launch>(), variable("__puna_dynamic_shared"));
    let warp_size = vendor.warp_size(device);
    let block = Block {
        vendor,
        device,
        launch,
        call: kernel.call,
        arguments: kernel
            .parameters
            .iter()
            .map(|place| arguments.0[place.clone()].as_ptr())
            .collect(),
        indices: indices(shape.block).collect(),
        started: Cell::new(0),
        backwards: Cell::new(true),
        thread: Cell::new(0),
        yielder: Cell::new(ptr::null()),
        met: UnsafeCell::new(Met { lanes: 0, values: [0; 64] }),
        warp_operations: Cell::new(0),
    };
    for index in indices(shape.grid) {
        let (block_size, grid_size) = (shape.block, shape.grid);
        // SAFETY: these are the locked module's variables, and the shape fits its shared memory.
        unsafe {
            *launch = Launch {
                thread: [0; 3],
                block: index,
                block_size,
                grid_size,
                warp_size: warp_size as u32,
                host: &block,
                meet,
                loses_atomic,
            };
            dynamic_shared.cast::<u8>().write_bytes(JUNK, shape.shared_bytes);
            if !kernel.shared.is_empty() {
                (kernel.shared.start as *mut u8).write_bytes(JUNK, kernel.shared.len());
            }
        }
        block.backwards.set(!block.backwards.get());
        block.run(warp_size)?;
    }
    let threads = shape.grid.iter().chain(&shape.block).map(|&size| u64::from(size)).product();
    Ok(Work { threads, warp_operations: block.warp_operations.get() })
}
