//! Finding the devices, and asking what each can do.

use opencl3::device::{
    CL_DEVICE_SVM_ATOMICS, CL_DEVICE_SVM_FINE_GRAIN_BUFFER, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU,
    CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM, Device,
};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError};
use opencl3::memory::{CL_MEM_READ_WRITE, CL_MEM_SVM_ATOMICS, CL_MEM_SVM_FINE_GRAIN_BUFFER};
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::cl_svm_mem_flags;
use puna_core::{DeviceKind, Properties};

use crate::status::{ClHandle, failure, take_turns};

const INSTALL_A_DRIVER: &str =
    "install your GPU's OpenCL driver, or PoCL for the CPU (Debian: `pocl-opencl-icd`)";

pub(crate) struct Probed {
    pub(crate) id: ClHandle,
    pub(crate) properties: Properties,
    pub(crate) features: Features,
}

/// What the back end has to know of a device.
#[derive(Clone, Debug)]
pub(crate) struct Features {
    pub(crate) platform: ClHandle,
    /// The platform, the device and their versions.
    pub(crate) identity: String,
    pub(crate) kind: DeviceKind,
    /// Whether the platform has `clCreateCommandQueueWithProperties`.
    pub(crate) has_queue_properties: bool,
    pub(crate) has_priorities: bool,
    pub(crate) rounds_correctly: bool,
    /// Whether it is Oclgrind, which reports accesses that race.
    pub(crate) finds_races: bool,
    /// How to allocate fine-grained shared virtual memory, if there is any.
    pub(crate) svm_flags: Option<cl_svm_mem_flags>,
    pub(crate) memory_bytes: usize,
    pub(crate) largest_allocation: usize,
    pub(crate) local_bytes: usize,
}

/// Every device that puna can use. One broken platform does not hide the others.
pub(crate) fn devices() -> Result<Vec<Probed>, String> {
    if let Err(error) = cl3::load_library() {
        return Err(format!(
            "the OpenCL library cannot be opened ({error}); install an OpenCL loader \
             (Debian: `ocl-icd-libopencl1`), and {INSTALL_A_DRIVER}"
        ));
    }
    let platforms = match get_platforms() {
        Ok(platforms) if !platforms.is_empty() => platforms,
        Ok(_) | Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => {
            return Err(format!("no OpenCL platform is installed; {INSTALL_A_DRIVER}"));
        }
        Err(ClError(code)) => return Err(failure("clGetPlatformIDs", code).message().to_owned()),
    };

    let (mut found, mut problems) = (Vec::new(), Vec::new());
    for platform in platforms {
        let name = platform.name().unwrap_or_else(|_| "a platform".to_owned());
        if name == "Oclgrind" {
            take_turns();
        }
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        if ids.is_empty() {
            problems.push(format!("{name} has no devices"));
        }
        for device in ids.into_iter().map(Device::new) {
            match probe(&platform, &device) {
                Ok(Ok(probed)) => found.push(probed),
                Ok(Err(lack)) => problems.push(format!("a device of {name} {lack}")),
                Err(error) => problems.push(format!("a device of {name} answers {error}")),
            }
        }
    }
    if found.is_empty() {
        return Err(format!("{}; {INSTALL_A_DRIVER}", problems.join(", ")));
    }
    Ok(found)
}

/// The device, or what it lacks.
fn probe(platform: &Platform, device: &Device) -> opencl3::Result<Result<Probed, &'static str>> {
    let (platform_version, device_version) = (platform.version()?, device.version()?);
    let version = parse_version(&platform_version).min(parse_version(&device_version));
    if version < (1, 2) {
        return Ok(Err("is older than OpenCL 1.2"));
    } else if !device.available()? {
        return Ok(Err("is not available"));
    } else if !device.compiler_available()? {
        return Ok(Err("has no compiler"));
    } else if device.endian_little()? != cfg!(target_endian = "little") {
        return Ok(Err("has another byte order than the host"));
    }

    let extensions = device.extensions()?;
    let has = |name: &str| extensions.split_whitespace().any(|extension| extension == name);
    let svm = if version >= (2, 0) { device.svm_mem_capability() } else { 0 };
    let svm_flags = (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0).then(|| {
        let atomics = if svm & CL_DEVICE_SVM_ATOMICS == 0 { 0 } else { CL_MEM_SVM_ATOMICS };
        CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | atomics
    });

    let mut properties = limits(device)?;
    if has("cl_nv_device_attribute_query") {
        properties.warp_size = device.wrap_size_nv().map_or(1, to_usize);
    } else if has("cl_amd_device_attribute_query") && properties.kind == DeviceKind::Gpu {
        properties.warp_size = device.wavefront_width_amd().map_or(1, to_usize);
    }
    properties.supports_f64 = device.double_fp_config().is_ok_and(|config| config != 0);
    properties.supports_atomic64 =
        has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics");
    properties.flushes_subnormals = device.single_fp_config()? & CL_FP_DENORM == 0;
    properties.supports_mapped = svm_flags.is_some();
    properties.supports_unified = svm_flags.is_some();

    let (name, driver) = (&properties.name, device.driver_version()?);
    let features = Features {
        platform: ClHandle(platform.id()),
        identity: format!("{platform_version}; {name}; {device_version}; driver {driver}"),
        kind: properties.kind,
        has_queue_properties: version >= (2, 0),
        has_priorities: has("cl_khr_priority_hints"),
        rounds_correctly: device.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        finds_races: platform.name().is_ok_and(|name| name == "Oclgrind"),
        svm_flags,
        memory_bytes: properties.memory_bytes,
        largest_allocation: to_usize(device.max_mem_alloc_size()?),
        local_bytes: properties.shared_bytes_per_block,
    };
    Ok(Ok(Probed { id: ClHandle(device.id()), properties, features }))
}

fn limits(device: &Device) -> opencl3::Result<Properties> {
    let kind = match device.dev_type()? {
        // Oclgrind claims every type, and must not be taken for the machine's best GPU.
        types if types & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        types if types & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Other,
    };
    let mut properties = Properties::new(device.name()?.trim().to_owned(), kind);
    properties.multiprocessors = to_usize(device.max_compute_units()?).max(1);
    properties.memory_bytes = to_usize(device.global_mem_size()?);
    properties.shared_bytes_per_block = to_usize(device.local_mem_size()?);
    properties.max_threads_per_block = device.max_work_group_size()?.max(1);
    properties.max_argument_bytes = device.max_parameter_size()?;
    properties.simd_bytes = (4 * to_usize(device.native_vector_width_float()?)).max(16);

    // OpenCL bounds only the work-items of an axis, by the device's `size_t`. Drivers count groups
    // in 32 bits, and those of GPUs have fewer for y and z.
    let most_items = to_usize(u64::MAX >> (64 - device.address_bits()?.clamp(32, 64)));
    for (axis, most) in device.max_work_item_sizes()?.into_iter().take(3).enumerate() {
        let most_groups = if axis > 0 && kind == DeviceKind::Gpu { 0xffff } else { 0x7fff_ffff };
        properties.max_block_extents[axis] = most.max(1);
        properties.max_grid_extents[axis] = (most_items / most.max(1)).min(most_groups);
    }
    Ok(properties)
}

pub(crate) fn to_usize(figure: impl TryInto<usize>) -> usize {
    figure.try_into().unwrap_or(usize::MAX)
}

/// The numbers of `OpenCL 1.2 anything`, or zeros.
fn parse_version(text: &str) -> (u32, u32) {
    let numbers = text.split_whitespace().nth(1).and_then(|numbers| numbers.split_once('.'));
    numbers.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok())).unwrap_or((0, 0))
}
