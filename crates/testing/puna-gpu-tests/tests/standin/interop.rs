//! Streams that the program owns, and what its own modules can ask for.

use std::ptr::{null_mut, without_provenance_mut};
use std::sync::mpsc;

use puna::ErrorKind;
use puna::prelude::*;
use puna_standin::entry::{cuda, hip};

use super::*;

/// Makes the first device current on this thread, as the program would.
fn make_current(platform: Platform) -> Result<()> {
    let context = platform.device(0).native_handle()?.context().addr();
    // SAFETY: the context is retained, and the device exists.
    let status = unsafe {
        if platform.api == Api::Cuda {
            cuda::cuCtxSetCurrent(context)
        } else {
            hip::hipSetDevice(0)
        }
    };
    puna::cuda::check(status)
}

#[puna::kernel]
fn divide(i: Item, by: u32, mut numbers: Out<u32>) {
    numbers[i] /= by;
}

#[test]
fn a_queue_over_the_default_stream_comes_after_its_earlier_work_and_leaves_it_alive() {
    for_each_vendor(|platform| {
        let (device, (owner, released)) = (platform.device(0), mpsc::channel::<()>());
        make_current(platform)?;
        platform.driver.open_default_stream();
        let mut numbers = device.alloc_mapped::<u32, 1>(2)?;
        let start = numbers.write()?.as_mut_ptr().expose_provenance();
        let pause = platform.driver.pause();
        // SAFETY: the memory is not used again before the queue's first operation, and the stream is never destroyed.
        let queue = unsafe {
            puna::cuda::check(match platform.api {
                Api::Cuda => cuda::cuMemsetD32Async(start, 6, 2, 0),
                _ => hip::hipMemsetD32Async(start, 6, 2, 0),
            })?;
            Queue::from_raw_parts(&device, null_mut(), QueueOptions::new(), owner)?
        };
        queue.host_task(&mut numbers, |numbers| numbers[0] += 3)?;
        assert!(!queue.is_idle());
        drop(pause);
        queue.launch(2, divide(3, &mut numbers))?;
        assert_eq!(*numbers.read()?, [3, 2]);

        queue.launch(2, divide(0, &mut numbers))?;
        assert_eq!(queue.wait().unwrap_err().kind(), ErrorKind::KernelAborted);
        drop(queue);
        assert!(released.recv().is_err());
        assert_eq!(platform.driver.live().streams, 1, "even a failed queue leaves the stream");
        Ok(())
    });
}

#[test]
fn the_per_thread_stream_is_refused() {
    for_each_vendor(|platform| {
        let (device, per_thread) = (platform.device(0), without_provenance_mut(2));
        // SAFETY: it is a stream, and is refused.
        let error = unsafe { Queue::from_raw_parts(&device, per_thread, QueueOptions::new(), ()) }
            .unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArgument && error.message().contains("thread"));
        Ok(())
    });
}

#[test]
fn a_module_includes_headers_and_has_all_the_shared_memory_that_the_card_allows() {
    let source = r#"
        #include "scale.h"
        extern "C" __global__ void last(unsigned* x, unsigned words) {
            __shared__ unsigned own[256];
            extern __shared__ unsigned added[];
            own[*x] = added[words - 1] = SCALE;
            __syncthreads();
            *x += own[*x] * added[words - 1];
        }"#;
    for_each_vendor(|platform| {
        let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(folder.join("scale.h"), "#define SCALE 3").expect("a writable folder");
        let (queue, include) = (platform.device(0).queue()?, format!("-I{}", folder.display()));
        assert_eq!(Module::compile(queue.device(), source).unwrap_err().kind(), ErrorKind::Compile);
        let unknown = Module::compile_with(queue.device(), source, &[&include, "--shiny"]);
        assert!(unknown.unwrap_err().message().contains("--shiny"));

        let last = Module::compile_with(queue.device(), source, &[&include])?.function("last")?;
        let is_cuda = platform.api == Api::Cuda;
        assert_eq!(last.max_shared_bytes(), if is_cuda { 95 << 10 } else { 48 << 10 });
        let (mut x, bytes) = (queue.upload(&[1_u32])?, if is_cuda { 95 << 10 } else { 47 << 10 });
        let call = last.call([1; 3], [1; 3]).write(&mut x).value(bytes as u32 / 4);
        // SAFETY: the arguments match, and one thread stays within both arrays.
        unsafe { queue.launch_native(call.shared_bytes(bytes)) }?;
        assert_eq!(queue.download(&x)?, [10]);
        Ok(())
    });
}
