//! What this crate uses of `hip_runtime_api.h`, for a build without `hip-runtime-sys`.
#![allow(
    non_camel_case_types,
    non_snake_case,
    non_upper_case_globals,
    clippy::enum_variant_names,
    reason = "the names are the header's"
)]

use std::ffi::{c_int, c_void};

puna_gpu::declare! {
    like hip_runtime_sys;

    const hipStreamNonBlocking = 1;
    const hipEventBlockingSync = 1;
    const hipEventDisableTiming = 2;
    const hipHostMallocPortable = 1;
    const hipHostMallocMapped = 2;
    const hipHostMallocCoherent = 0x4000_0000;
    const hipMemAttachGlobal = 1;

    enum hipDeviceAttribute_t {
        hipDeviceAttributeCanMapHostMemory = 3,
        hipDeviceAttributeConcurrentManagedAccess = 9,
        hipDeviceAttributeManagedMemory = 24,
        hipDeviceAttributeMaxBlockDimX = 26,
        hipDeviceAttributeMaxBlockDimY = 27,
        hipDeviceAttributeMaxBlockDimZ = 28,
        hipDeviceAttributeMaxGridDimX = 29,
        hipDeviceAttributeMaxGridDimY = 30,
        hipDeviceAttributeMaxGridDimZ = 31,
        hipDeviceAttributeMaxThreadsPerBlock = 56,
        hipDeviceAttributeMaxPitch = 58,
        hipDeviceAttributeMultiprocessorCount = 63,
        hipDeviceAttributeMaxSharedMemoryPerBlock = 74,
        hipDeviceAttributeWarpSize = 87,
        hipDeviceAttributeMemoryPoolsSupported = 88,
    }
    enum hipFunction_attribute { HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0 }
    enum hipStreamCaptureMode { hipStreamCaptureModeRelaxed = 2 }
    enum hipMemcpyKind {
        hipMemcpyHostToDevice = 1,
        hipMemcpyDeviceToHost = 2,
        hipMemcpyDeviceToDevice = 3,
        hipMemcpyDefault = 4,
    }
    enum hipMemPoolAttr { hipMemPoolAttrReleaseThreshold = 4 }
    enum hipMemAllocationType { hipMemAllocationTypePinned = 1 }
    enum hipMemAllocationHandleType { hipMemHandleTypeNone = 0 }
    enum hipMemLocationType { hipMemLocationTypeDevice = 1 }
    enum hipMemAccessFlags { hipMemAccessFlagsProtReadWrite = 3 }

    struct hipMemLocation { type_: hipMemLocationType, id: c_int }
    struct hipMemAccessDesc { location: hipMemLocation, flags: hipMemAccessFlags }
    struct hipMemPoolProps {
        allocType: hipMemAllocationType,
        handleTypes: hipMemAllocationHandleType,
        location: hipMemLocation,
        win32SecurityAttributes: *mut c_void,
        reserved: [u8; 64],
    }
}
