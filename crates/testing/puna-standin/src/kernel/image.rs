//! Module images: the stand-in's own, which run, and the vendors', which only load.

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use super::compiler::hash;
use super::object::{Kernel, Object};
use crate::Vendor;
use crate::machine::rules::{Failure, Outcome, status};

const MAGIC: &str = "//stand-in";

/// The compute capability of each CUDA device, times ten.
pub(crate) const CUDA_ARCHITECTURES: [u32; 2] = [90, 135];
pub(crate) const HIP_ARCHITECTURES: [&str; 2] = ["gfx90a:sramecc+:xnack-", "gfx1100"];

/// Wraps translated source with its target and a checksum, as a C string.
pub(crate) fn wrap(target: &str, translated: &str) -> Vec<u8> {
    format!("{MAGIC} {target} {}\n{translated}\0", hash(translated)).into_bytes()
}

fn runs_on(target: &str, vendor: Vendor, device: usize) -> bool {
    let capability = CUDA_ARCHITECTURES[device];
    let number =
        |prefix: &str| target.strip_prefix(prefix).and_then(|number| number.parse::<u32>().ok());
    match vendor {
        Vendor::Cuda => {
            number("compute_").is_some_and(|least| least <= capability)
                || number("sm_")
                    .is_some_and(|built| built / 10 == capability / 10 && built <= capability)
        }
        Vendor::Hip => HIP_ARCHITECTURES[device].split(':').next() == target.split(':').next(),
    }
}

pub(crate) enum Code {
    Runnable(Arc<Object>),
    Ptx(String),
    Binary,
}

/// # Safety
/// `image` starts with a binary format's magic number, or is a C string.
pub(crate) unsafe fn load(image: *const c_char, vendor: Vendor, device: usize) -> Outcome<Code> {
    // SAFETY: the caller vouches for a string, and each binary header holds a zero byte.
    let bytes = unsafe { CStr::from_ptr(image) }.to_bytes();
    let invalid = || Failure::Status(status::INVALID_IMAGE);
    if [&b"\x7fELF"[..], b"__CLANG_OFFLOAD_BUNDLE__", b"\x50\xed\x55\xba"]
        .iter()
        .any(|magic| bytes.starts_with(magic))
    {
        return Ok(Code::Binary);
    }
    let text = str::from_utf8(bytes).map_err(|_| invalid())?;
    let Some((head, translated)) = text.strip_prefix(MAGIC).and_then(|rest| rest.split_once('\n'))
    else {
        let is_ptx =
            vendor == Vendor::Cuda && text.contains(".version") && text.contains(".target");
        return is_ptx.then(|| Code::Ptx(text.to_owned())).ok_or_else(invalid);
    };
    let (target, checksum) = head.trim().split_once(' ').ok_or_else(invalid)?;
    if checksum != hash(translated).to_string() {
        return Err(invalid());
    }
    if !runs_on(target, vendor, device) {
        return Err(Failure::Status(status::NO_BINARY_FOR_GPU));
    }
    Object::load(translated).map(Code::Runnable).map_err(|_| invalid())
}

impl Code {
    /// `None` for a kernel that exists but cannot run.
    pub fn kernel(&self, name: &str) -> Outcome<Option<Kernel>> {
        let found = match self {
            Self::Runnable(object) => object.kernel(name).map(Some),
            Self::Ptx(text) => {
                let mut entries =
                    text.split(".entry").skip(1).filter_map(|rest| rest.split('(').next());
                entries.any(|entry| entry.trim() == name).then_some(None)
            }
            Self::Binary => Some(None),
        };
        found.ok_or(Failure::Status(status::NOT_FOUND))
    }

    pub fn variable(&self, name: &str) -> Outcome<(usize, usize)> {
        match self {
            Self::Runnable(object) => {
                object.variable(name).ok_or(Failure::Status(status::NOT_FOUND))
            }
            Self::Ptx(_) | Self::Binary => Err(Failure::Status(status::NOT_SUPPORTED)),
        }
    }
}
