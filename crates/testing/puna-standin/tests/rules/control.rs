use puna_standin::{Fault, Live};

use super::*;

/// Runs a test whose child process must die, and returns the report of it.
fn death_of(test: impl FnOnce(&'static Driver) + std::panic::UnwindSafe) -> Option<String> {
    puna_standin::install()?;
    let report = std::panic::catch_unwind(|| with_cuda(test)).expect_err("the child survived");
    report.downcast_ref::<String>().cloned()
}

#[test]
fn a_violation_ends_the_process() {
    if let Some(report) = death_of(|_| _ = unsafe { cuMemFree_v2(8) }) {
        assert!(
            report.contains("SIGABRT") && report.contains("BadHandle in cuMemFree_v2"),
            "{report}"
        );
    }
}

#[test]
fn the_host_faults_on_a_device_pointer() {
    if let Some(report) = death_of(|_| _ = unsafe { (alloc(8) as *const u8).read_volatile() }) {
        assert!(report.contains("SIGSEGV") || report.contains("SIGBUS"), "{report}");
    }
}

#[test]
fn leaks_and_calls_are_counted() {
    with_cuda(|cuda| unsafe {
        let calls = cuda.calls_during(|| {
            ok(cuMemFree_v2(alloc(8)));
            let _leaked = (alloc(100), stream());
        });
        assert_eq!(
            Vec::from_iter(calls),
            [("cuMemAlloc_v2", 2), ("cuMemFree_v2", 1), ("cuStreamCreateWithPriority", 1)]
        );
        assert_eq!(
            cuda.live(),
            Live { device_allocations: 1, device_bytes: 100, streams: 1, ..Live::default() }
        );
    });
}

#[test]
fn each_call_can_be_failed_in_turn() {
    let cases = puna_standin::sweep(|standin, case| unsafe {
        let cuda = standin.driver(Vendor::Cuda);
        cuda.inject(case, Fault::Status(12_345));
        let statuses = [cuInit(0), cuInit(0), cuDeviceGetCount(&mut 0)];
        assert_eq!(statuses, [0, 1, 2].map(|call| if call == case { 12_345 } else { 0 }));
        !cuda.end_injection().is_empty()
    });
    assert!(cases.is_none_or(|cases| cases == 4));
}

#[test]
fn a_lost_device_drops_its_work_and_stays_lost() {
    with_cuda(|cuda| unsafe {
        let (stream, event) = (stream(), event());
        let pinned = get(|address| cuMemHostAlloc(address, 1, 3));
        *(pinned as *mut u8) = 0;
        let pause = cuda.pause();
        ok(cuMemsetD8Async(pinned, 7, 1, stream));
        ok(cuEventRecord(event, stream));
        cuda.inject_into("cuEventQuery", 1, Fault::LoseDevice(0));
        assert_eq!([cuEventQuery(event), cuEventQuery(event)], [600, 700]);
        drop(pause);
        assert_eq!([cuEventSynchronize(event), cuMemAlloc_v2(&mut 0, 8)], [700, 700]);
        assert_eq!(*(pinned as *const u8), 0);
        make_current(1);
        ok(cuMemFreeHost(pinned));
    });
}

#[test]
fn the_loader_finds_it_under_the_vendors_names() {
    puna_standin::isolated(|standin| unsafe {
        let elsewhere = standin.library_folder().unwrap().join("libcuda.so.1");
        for (library, calls_seen) in [("libcuda.so.1".as_ref(), 1), (elsewhere.as_os_str(), 0)] {
            let library = libloading::Library::new(library).unwrap();
            let init = library.get::<unsafe extern "C" fn(u32) -> i32>("cuInit").unwrap();
            assert_eq!(standin.driver(Vendor::Cuda).calls_during(|| ok(init(0))).len(), calls_seen);
            std::mem::forget(library);
        }
    });
}
