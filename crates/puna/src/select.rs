//! Finding devices, and choosing one.

use std::cmp::Reverse;

use crate::{
    AllocatorSwitches, Api, Device, DeviceAllocatorExt, DeviceKind, Discovery, Error, ErrorKind,
    MemoryLocation, Result,
};

/// The devices of one API, or why it has none. Only that API's driver is started.
///
/// ```
/// for &api in puna::Api::ALL {
///     let found = puna::discover(api);
///     println!("{api}: {:?} {}", found.devices(), found.reason().unwrap_or_default());
/// }
/// ```
pub fn discover(api: Api) -> Discovery {
    let found = ask_back_end(api);
    let install = |device: &Device| device.allocator(MemoryLocation::Device).map(drop);
    match found.devices().iter().try_for_each(install) {
        Ok(()) => found,
        Err(error) => Discovery::new(api, Err(error.message().to_owned())),
    }
}

fn ask_back_end(api: Api) -> Discovery {
    match api {
        #[cfg(feature = "host")]
        Api::Host => puna_host::discover(),
        #[cfg(any(feature = "cuda", feature = "gpu"))]
        Api::Cuda => puna_cuda::discover(),
        #[cfg(any(feature = "hip", feature = "gpu"))]
        Api::Hip => puna_hip::discover(),
        #[cfg(feature = "opencl")]
        Api::OpenCl => puna_opencl::discover(),
        _ => Discovery::new(api, Err(format!("puna was built without its `{api}` feature"))),
    }
}

/// Every device of every API that this build has, the CPU first.
pub fn devices() -> Vec<Device> {
    Api::ALL.iter().flat_map(|&api| discover(api).devices().to_vec()).collect()
}

/// The device that `PUNA_DEVICE` names, or else the best GPU, or else the CPU.
///
/// A GPU under its vendor's own API is better than one under OpenCL, and after that the one with
/// more multiprocessors is.
///
/// # Errors
///
/// Those of [`find_device`] for the variable's value. `NoDevice` if there is no device at all.
#[track_caller]
pub fn default_device() -> Result<Device> {
    if let Some(name) = std::env::var_os("PUNA_DEVICE").filter(|name| !name.is_empty()) {
        return find_device(&name.to_string_lossy()).map_err(|error| error.context("PUNA_DEVICE"));
    }
    let rank = |device: &Device| {
        let is_gpu = device.kind() == DeviceKind::Gpu;
        Reverse((is_gpu, device.api() != Api::OpenCl, device.properties().multiprocessors))
    };
    match devices().into_iter().min_by_key(rank) {
        // An OpenCL CPU must not hide that the CPU back end refused its settings.
        Some(best) if best.kind() == DeviceKind::Gpu || !cfg!(feature = "host") => Ok(best),
        _ => find_device(Api::Host.name()),
    }
}

/// The device with this name: `host`, `cuda`, `hip` or `opencl`, with an optional `:index`.
///
/// ```
/// assert_eq!(puna::find_device("host")?, puna::find_device("host:0")?);
/// assert_eq!(puna::find_device("host:1").unwrap_err().kind(), puna::ErrorKind::NoDevice);
/// # puna::Result::<()>::Ok(())
/// ```
///
/// # Errors
///
/// `InvalidArgument` for a name of another form, or a bad value in `PUNA_ALLOCATOR`.
/// `NoDevice`, with the reason and the devices that
/// are present, if it is absent.
#[track_caller]
pub fn find_device(name: &str) -> Result<Device> {
    let (api, index) = name.split_once(':').unwrap_or((name, "0"));
    let site = std::panic::Location::caller();
    let api: Api = api.trim().parse().map_err(|error: Error| error.at(site))?;
    let Ok(index) = index.trim().parse::<usize>() else {
        let message = format!("`{index}` is not a device's index; write `{api}` or `{api}:0`");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    };
    let _ = AllocatorSwitches::from_env()?;
    let found = discover(api);
    if let Some(device) = found.devices().get(index) {
        return Ok(device.clone());
    }
    let reason = found.reason().map(|reason| format!(", because {reason}")).unwrap_or_default();
    let present: Vec<_> = devices().iter().map(Device::to_string).collect();
    let present = if present.is_empty() { "none".to_owned() } else { present.join(", ") };
    let message = format!("there is no {api}:{index}{reason}; the devices present are: {present}");
    Err(Error::new(ErrorKind::NoDevice, message))
}
