//! Kernels in a vendor's own language, and its binaries.

use puna::interop::Module;
use puna::{Api, Buffer, Device, ErrorKind, Queue};
use puna_core::hal::Source;

use crate::kit::{Gate, Outcome, Stop, Subject, assert_filled, assert_same, enrol, expect_error};

enrol![
    a_kernel_runs_with_its_buffers_tracked,
    a_kernel_gets_dynamic_shared_memory,
    variables_are_tracked_views,
    mistakes_are_errors_that_name_their_cause,
    a_module_loads_again_from_its_binary,
    options_reach_the_compiler,
    ptx_runs,
];

const CUDA_C: &str = r#"
__device__ unsigned offsets[2][2] = {{10, 20}, {30, 40}};
extern "C" __global__ void add(unsigned* x, unsigned y) {
    x[blockIdx.x * blockDim.x + threadIdx.x] += y;
}
extern "C" __global__ void reverse(const unsigned* from, unsigned char bump, unsigned* to) {
    extern __shared__ unsigned tile[];
    tile[threadIdx.x] = from[threadIdx.x];
    __syncthreads();
    to[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x] + bump;
}
extern "C" __global__ void take_offsets(unsigned* x) {
    x[threadIdx.x] = offsets[threadIdx.x / 2][threadIdx.x % 2]++;
}"#;

const OPENCL_C: &str = r"
kernel void add(global uint* x, uint y) { x[get_global_id(0)] += y; }
kernel void reverse(global const uint* from, uchar bump, global uint* to, local uint* tile) {
    size_t own = get_local_id(0);
    tile[own] = from[own];
    barrier(CLK_LOCAL_MEM_FENCE);
    to[own] = tile[get_local_size(0) - 1 - own] + bump;
}";

/// `add`, for one block.
const PTX: &str = "
.version 6.0
.target sm_50
.address_size 64
.visible .entry add(.param .u64 x, .param .u32 y) {
    .reg .b32 %thread, %amount;
    .reg .b64 %element;
    ld.param.u64 %element, [x];
    ld.param.u32 %amount, [y];
    mov.u32 %thread, %tid.x;
    mad.wide.u32 %element, %thread, 4, %element;
    red.add.u32 [%element], %amount;
    ret;
}";

const BLOCK: usize = 64;

fn source(device: &Device) -> Outcome<&'static str> {
    match device.api() {
        Api::Cuda | Api::Hip => Ok(CUDA_C),
        Api::OpenCl => Ok(OPENCL_C),
        _ => Err(Stop::Lacks("a driver that loads modules".into())),
    }
}

pub(super) fn compile(device: &Device) -> Outcome<Module> {
    Ok(Module::compile(device, source(device)?)?)
}

/// Adds `amount` to whole blocks of numbers.
pub(super) fn add(
    queue: &Queue,
    module: &Module,
    numbers: &mut Buffer<u32>,
    amount: u32,
) -> puna::Result<()> {
    let add = module.function("add")?;
    let call = add.call([numbers.len() / BLOCK, 1, 1], [BLOCK, 1, 1]).write(numbers).value(amount);
    // SAFETY: the arguments match, and each thread has an element of its own.
    unsafe { queue.launch_native(call) }
}

fn a_kernel_runs_with_its_buffers_tracked(subject: &Subject) -> Outcome {
    let module = compile(subject.device())?;
    let (before, queue, after) = (subject.queue()?, subject.queue()?, subject.queue()?);
    let mut numbers = before.alloc::<u32, 1>(BLOCK << 13)?;
    let gate = Gate::on(&before)?;
    before.fill(&mut numbers, 40)?;
    add(&queue, &module, &mut numbers, 2)?;
    drop(module);
    gate.open();
    assert_filled(&after.download(&numbers)?, 42);
    Ok(())
}

fn a_kernel_gets_dynamic_shared_memory(subject: &Subject) -> Outcome {
    let (queue, reverse) = (subject.queue()?, compile(subject.device())?.function("reverse")?);
    assert!((1..=reverse.max_threads_per_block()).contains(&reverse.preferred_threads_per_block()));
    let from = queue.upload(&Vec::from_iter(0..BLOCK as u32))?;
    // On OpenCL the kernel's own needs may count against the limit.
    let most = (subject.device().api() != Api::OpenCl).then(|| reverse.max_shared_bytes());
    for bytes in [4 * BLOCK].into_iter().chain(most) {
        let mut to = queue.upload(&[0; BLOCK])?;
        let call = reverse.call([1; 3], [BLOCK, 1, 1]).read(&from).value(7_u8).write(&mut to);
        // SAFETY: the arguments match, and the tile has an element for each thread.
        unsafe { queue.launch_native(call.shared_bytes(bytes)) }?;
        assert_same(&queue.download(&to)?, &Vec::from_iter((7..BLOCK as u32 + 7).rev()));
    }
    Ok(())
}

fn variables_are_tracked_views(subject: &Subject) -> Outcome {
    subject.require(
        matches!(subject.device().api(), Api::Cuda | Api::Hip),
        "modules with variables",
    )?;
    let (module, writer, queue) = (compile(subject.device())?, subject.queue()?, subject.queue()?);
    let (offsets, take) =
        (module.symbol::<u32, 2>("offsets", [2, 2])?, module.function("take_offsets")?);
    expect_error(module.symbol::<u32, 1>("offsets", 5), ErrorKind::InvalidArgument, &[]);
    expect_error(module.symbol::<u32, 1>("absent", 1), ErrorKind::InvalidArgument, &["absent"]);
    drop(module);

    let mut taken = queue.alloc::<u32, 1>(4)?;
    let gate = Gate::on(&writer)?;
    writer.fill(offsets.view_mut().slice([1..2, 0..2])?, 7)?;
    // SAFETY: the argument matches, and each thread has an element of it and of the variable.
    unsafe { queue.launch_native(take.call([1; 3], [4, 1, 1]).write(&mut taken)) }?;
    gate.open();
    assert_eq!(writer.download(offsets.view())?, [11, 21, 8, 8]);
    assert_eq!(queue.download(&taken)?, [10, 20, 7, 7]);
    Ok(())
}

fn mistakes_are_errors_that_name_their_cause(subject: &Subject) -> Outcome {
    let (device, queue) = (subject.device(), subject.queue()?);
    let broken = source(device)?.replace("+= y", "+= misspelt");
    expect_error(Module::compile(device, &broken), ErrorKind::Compile, &["misspelt"]);
    let module = compile(device)?;
    assert!(module.function("absent").is_err_and(|error| error.message().contains("absent")));

    let (kernel, mut numbers) = (module.function("add")?, queue.upload(&[1; BLOCK])?);
    let limits = device.properties();
    for (grid, block, shared_bytes, limit) in [
        ([1; 3], [kernel.max_threads_per_block() + 1, 1, 1], 0, "block"),
        ([1, limits.max_grid_extents[1] + 1, 1], [1; 3], 0, "grid"),
        ([1; 3], [1; 3], kernel.max_shared_bytes() + 1, "shared memory"),
    ] {
        let call = kernel.call(grid, block).write(&mut numbers).value(1_u32);
        // SAFETY: the launch is refused.
        let refused = unsafe { queue.launch_native(call.shared_bytes(shared_bytes)) };
        expect_error(refused, ErrorKind::InvalidArgument, &[limit, device.name()]);
    }
    add(&queue, &module, &mut numbers, 1)?;
    assert_filled(&queue.download(&numbers)?, 2);
    Ok(())
}

/// The binary is what the device's compiler makes: a cubin, a code object or a program binary.
fn a_module_loads_again_from_its_binary(subject: &Subject) -> Outcome {
    let (device, queue) = (subject.device(), subject.queue()?);
    let text = Source::Text(source(device)?);
    // SAFETY: the binary is the compiler's own.
    let module = unsafe { Module::load(device, &device.driver()?.build(text)?.binary()?) }?;
    let mut numbers = queue.upload(&[1; BLOCK])?;
    add(&queue, &module, &mut numbers, 4)?;
    assert_filled(&queue.download(&numbers)?, 5);
    Ok(())
}

fn options_reach_the_compiler(subject: &Subject) -> Outcome {
    let (device, queue) = (subject.device(), subject.queue()?);
    let scaled = source(device)?.replace("+= y", "+= FACTOR * y");
    let mut numbers = queue.upload(&[1; BLOCK])?;
    add(&queue, &Module::compile_with(device, &scaled, &["-DFACTOR=3"])?, &mut numbers, 2)?;
    assert_filled(&queue.download(&numbers)?, 7);
    let refused = Module::compile_with(device, &scaled, &["-DFACTOR=\0"]);
    expect_error(refused, ErrorKind::InvalidArgument, &["zero byte"]);
    Ok(())
}

fn ptx_runs(subject: &Subject) -> Outcome {
    let (device, queue) = (subject.device(), subject.queue()?);
    subject.require(device.api() == Api::Cuda, "CUDA")?;
    // SAFETY: PTX is text, which the driver parses.
    let (garbled, module) =
        unsafe { (Module::load(device, b"not PTX"), Module::load(device, PTX.as_bytes())?) };
    expect_error(garbled, ErrorKind::Compile, &[]);
    let mut numbers = queue.upload(&[1; BLOCK])?;
    let sums = add(&queue, &module, &mut numbers, 4).and_then(|()| queue.download(&numbers));
    let only_loads = sums.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unsupported);
    subject.require(!only_loads, "a driver that runs PTX, and this one only loads it")?;
    assert_filled(&sums?, 5);
    Ok(())
}
