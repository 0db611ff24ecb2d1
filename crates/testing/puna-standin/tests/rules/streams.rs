use puna_standin::entry::hip::*;

use super::*;

#[test]
fn cuda_needs_initialising_and_a_current_context() {
    puna_standin::isolated(|standin| unsafe {
        let cuda = standin.driver(Vendor::Cuda);
        breaks(cuda, Rule::NotInitialised, || cuDeviceGetCount(&mut 0));
        ok(cuInit(0));
        breaks(cuda, Rule::WrongContext, || cuMemAlloc_v2(&mut 0, 8));
        breaks(cuda, Rule::WrongContext, || cuCtxPopCurrent_v2(&mut 0));
        make_current(1);
        ok(cuCtxPushCurrent_v2(get(|context| cuDevicePrimaryCtxRetain(context, 0))));
        assert_eq!(cuda.current_device(), Some(0));
        ok(cuCtxPopCurrent_v2(&mut 0));
        assert_eq!(cuda.current_device(), Some(1));
    });
}

#[test]
fn handles_belong_to_one_device() {
    with_cuda(|cuda| unsafe {
        let (first, first_event, memory) = (stream(), event(), alloc(8));
        ok(cuEventRecord(first_event, first));
        make_current(1);
        let second = stream();
        breaks(cuda, Rule::WrongContext, || cuMemsetD8Async(memory, 0, 8, first));
        breaks(cuda, Rule::WrongDevice, || cuMemsetD8Async(memory, 0, 8, second));
        breaks(cuda, Rule::WrongDevice, || cuEventRecord(first_event, second));
        ok(cuStreamWaitEvent(second, first_event, 0));
        ok(cuStreamDestroy_v2(second));
        breaks(cuda, Rule::BadHandle, || cuStreamSynchronize(second));
    });
}

#[test]
fn a_callback_must_not_call_the_driver() {
    unsafe extern "C" fn callback(event: usize) {
        unsafe { cuEventQuery(event) };
    }
    with_cuda(|cuda| unsafe {
        let (stream, event) = (stream(), event());
        let violations = cuda.violations_during(|| {
            ok(cuLaunchHostFunc(stream, callback, event));
            ok(cuStreamSynchronize(stream));
        });
        assert_eq!(
            (violations[0].rule, violations[0].call),
            (Rule::CallInCallback, "cuEventQuery")
        );
    });
}

#[test]
fn work_runs_after_its_call_returns() {
    with_cuda(|cuda| unsafe {
        let (stream, start, end) = (stream(), event(), event());
        let pinned = get(|address| cuMemHostAlloc(address, 1, 3));
        *(pinned as *mut u8) = 0;
        let pause = cuda.pause();
        ok(cuEventRecord(start, stream));
        ok(cuMemsetD8Async(pinned, 7, 1, stream));
        ok(cuEventRecord(end, stream));
        assert_eq!([cuEventQuery(end), cuEventElapsedTime(&mut 0.0, start, end)], [600, 600]);
        assert_eq!(*(pinned as *const u8), 0);
        drop(pause);
        ok(cuEventSynchronize(end));
        assert_eq!(*(pinned as *const u8), 7);
        assert!(get(|elapsed| cuEventElapsedTime(elapsed, start, end)) >= 0.0);

        let untimed = get(|event| cuEventCreate(event, 2));
        ok(cuEventRecord(untimed, stream));
        breaks(cuda, Rule::BadHandle, || cuEventElapsedTime(&mut 0.0, start, untimed));
    });
}

#[test]
fn a_hip_event_is_recorded_again_only_once_it_has_passed() {
    puna_standin::isolated(|standin| unsafe {
        let stream = get(|stream| hipStreamCreateWithPriority(stream, 1, 0));
        let event = get(|event| hipEventCreateWithFlags(event, 0));
        ok(hipEventRecord(event, stream));
        breaks(standin.driver(Vendor::Hip), Rule::RecordUnderWork, || {
            hipEventRecord(event, stream)
        });
        ok(hipEventSynchronize(event));
        ok(hipEventRecord(event, stream));
    });
}
