use std::sync::{Arc, LazyLock};

use puna_core::hal::{AbortSite, Args, Function, NativeLaunch, Source};
use puna_core::internal;
use puna_core::interop::Module;
use puna_core::{ErrorKind, Queue, Result};

use crate::on_each_device;

pub(crate) const SOURCE: &str = "
kernel void add(global uint* x, uint y) { x[get_global_id(0)] += y; }
kernel void floats(global float* x) { x[0] = x[0] * x[1] + x[2]; 1 == 2; }
kernel void reverse(global uint* x, local uint* tile) {
    tile[get_local_id(0)] = x[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_local_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
}
kernel void fail_unless_zero(uint value, global uint* record, global uint* scratch, uint ticket, uint turn) {
    if (value && atomic_cmpxchg(record, 0, ticket) == 0) ((global ulong*)record)[2] = value;
}";

#[test]
fn threads_share_a_kernel_without_sharing_its_arguments() -> Result<()> {
    on_each_device(|queue| {
        let add = Module::compile(queue.device(), SOURCE)?.function("add")?;
        let work = |step: u32| -> Result<()> {
            let queue = queue.device().queue()?;
            let mut sums = queue.upload(&[0u32; 4])?;
            for _ in 0..200 {
                // SAFETY: the arguments match, and four items stay within `sums`.
                unsafe {
                    queue.launch_native(add.call([1; 3], [4, 1, 1]).write(&mut sums).value(step))
                }?;
            }
            assert_eq!(queue.download(&sums)?, [200 * step; 4]);
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads = [1, 2, 3].map(|step| scope.spawn(move || work(step)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    })
}

#[test]
fn kernels_get_local_memory_and_mapped_views_and_do_not_contract() -> Result<()> {
    on_each_device(|queue| {
        let module = Module::compile(queue.device(), SOURCE)?;
        let (reverse, floats) = (module.function("reverse")?, module.function("floats")?);
        let mut numbers = queue.upload(&[1u32, 2, 3, 4])?;
        let call = reverse.call([1; 3], [4, 1, 1]).write(&mut numbers).shared_bytes(16);
        // SAFETY: the arguments match, and four items stay within both arrays.
        unsafe { queue.launch_native(call) }?;
        assert_eq!(queue.download(&numbers)?, [4, 3, 2, 1]);

        let mut terms = queue.upload(&[1.0 + f32::EPSILON, 1.0 - f32::EPSILON, -1.0])?;
        // SAFETY: the kernel touches three floats.
        unsafe { queue.launch_native(floats.call([1; 3], [1; 3]).write(&mut terms)) }?;
        assert_eq!(queue.download(&terms)?[0], 0.0);

        if queue.device().properties().supports_mapped {
            let mut mapped = queue.device().alloc_mapped::<u32, 1>(4)?;
            let add = module.function("add")?;
            let call = add.call([1; 3], [2, 1, 1]).write(mapped.slice_mut(2..)?).value(5u32);
            // SAFETY: the arguments match, and two items stay within the view.
            unsafe { queue.launch_native(call) }?;
            assert_eq!(*mapped.read()?, [0, 0, 5, 5]);
        }
        Ok(())
    })
}

#[test]
fn a_rejection_holds_the_log_with_the_line_as_written() -> Result<()> {
    on_each_device(|queue| {
        let error = Module::compile(queue.device(), "\n\nkernel void k() { oops; }").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Compile);
        assert!(error.message().contains("oops"), "{error}");
        // Oclgrind's log ignores `#line`.
        assert!(error.message().contains(":3:") || queue.device().name().contains("Oclgrind"));
        let error = Module::compile(queue.device(), SOURCE)?.function("absent").unwrap_err();
        assert_eq!(error.driver_status().unwrap().name, "CL_INVALID_KERNEL_NAME");
        Ok(())
    })
}

fn launch_failing(queue: &Queue, function: &Arc<dyn Function>, value: u32) -> Result<()> {
    static SITES: LazyLock<[AbortSite; 1]> = LazyLock::new(|| {
        let message = Box::new(|values: &[u64]| format!("not zero, value {}", values[0]));
        [AbortSite { source: Default::default(), message }]
    });
    let mut args = Args::default();
    args.push_value(&value.to_ne_bytes());
    let mut launch = NativeLaunch {
        name: "fail_unless_zero",
        function: function.clone(),
        grid: [2, 1, 1],
        block: [1; 3],
        dynamic_shared_bytes: 0,
        args,
        abort_sites: &*SITES,
        range: Default::default(),
        is_guarded: false,
    };
    // SAFETY: the arguments match, and the kernel touches only the abort record.
    unsafe { internal::launch_native(queue, &[], &mut launch) }
}

#[test]
fn a_program_from_its_binary_aborts_only_its_own_queue() -> Result<()> {
    on_each_device(|healthy| {
        let driver = healthy.device().driver()?;
        // SAFETY: the binary is what the driver has just made.
        let reloaded = unsafe {
            let binary = driver.build(Source::Text(SOURCE))?.binary()?;
            driver.build(Source::Binary(&binary))?
        };
        let function = reloaded.function("fail_unless_zero")?;
        // Later rounds get the records of earlier ones.
        for value in 1..5 {
            let queue = healthy.device().queue()?;
            launch_failing(&queue, &function, 0)?;
            let before = queue.record();
            launch_failing(&queue, &function, value)?;
            let error = queue.upload(&[0]).and_then(|_| queue.wait()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::KernelAborted);
            assert!(error.message().ends_with(&format!("not zero, value {value}")), "{error}");
            before.wait()?;
            launch_failing(healthy, &function, 0)?;
            healthy.wait()?;
        }
        Ok(())
    })
}
