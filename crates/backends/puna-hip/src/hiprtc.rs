//! Finding the hiprtc that belongs to the runtime.

use puna_core::Result;
use puna_gpu::{Compiler, CompilerCalls, Library};

use crate::tables;

pub(crate) fn compiler(architecture: &str) -> Result<Compiler> {
    let runtime = tables::binder()?;
    let version = tables::version(runtime)?;
    let major = version / 10_000_000;
    // SAFETY: the library is hiprtc, and each entry's arguments are those that `hiprtc.h` gives the function.
    unsafe {
        let library = match Library::open(
            &[format!("libhiprtc.so.{major}")],
            &tables::rocm_folders(),
        ) {
            Ok((library, _)) => library,
            // Early versions have it inside the runtime.
            Err(_) if runtime.library.has("hiprtcCreateProgram") => runtime.library,
            Err(error) => {
                let advice = format!(
                    "HIP kernels need hiprtc: install ROCm {major}'s `hip-runtime-amd` package, or set ROCM_PATH"
                );
                return Err(error.context(advice));
            }
        };
        let hiprtc = Compiler::binder(library, "hiprtcGetErrorString")?;
        let calls = CompilerCalls {
            create: hiprtc.entry("hiprtcCreateProgram")?,
            destroy: hiprtc.entry("hiprtcDestroyProgram")?,
            compile: hiprtc.entry("hiprtcCompileProgram")?,
            log_size: hiprtc.entry("hiprtcGetProgramLogSize")?,
            log: hiprtc.entry("hiprtcGetProgramLog")?,
            image_size: hiprtc.entry("hiprtcGetCodeSize")?,
            image: hiprtc.entry("hiprtcGetCode")?,
        };
        let target = format!("--gpu-architecture={architecture}");
        // Division, square roots and subnormals follow IEEE 754 by default; only contraction does not.
        let options = [&target, "-std=c++17", "-O3", "-ffp-contract=off"];
        // hiprtc's own version number never changes, so the runtime's version identifies the compiler.
        Compiler::new(calls, format!("hiprtc of HIP {version}"), "kernel.hip", &options)
    }
}
