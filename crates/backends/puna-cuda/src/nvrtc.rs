//! Choosing an NVRTC and a target for a card.

use std::ffi::c_int;
use std::path::PathBuf;

use puna_core::{Error, ErrorKind, Result};
use puna_gpu::{Compiler, CompilerCalls, Entry, Library, output};

/// Each major version of CUDA and its library, newest first.
const LIBRARIES: [(c_int, &str); 3] =
    [(13, "libnvrtc.so.13"), (12, "libnvrtc.so.12"), (11, "libnvrtc.so.11.2")];

/// The newest NVRTC that suits both the card and the driver, which loads nothing from a later
/// major version. `capability` is the compute capability times ten.
pub(crate) fn compiler(capability: c_int, driver_major: c_int) -> Result<Compiler> {
    let mut reasons = Vec::new();
    for (_, name) in LIBRARIES.into_iter().filter(|&(major, _)| major <= driver_major) {
        match open(name, capability) {
            Ok(compiler) => return Ok(compiler),
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                reasons.push(error.message().to_owned())
            }
            Err(error) => return Err(error),
        }
    }
    // CUDA 13 dropped the cards before compute capability 7.5.
    let major = driver_major.min(if capability < 75 { 12 } else { 13 });
    let wheel = if major == 13 {
        "'nvidia-cuda-nvrtc==13.*'".to_owned()
    } else {
        format!("nvidia-cuda-nvrtc-cu{major}")
    };
    let advice = format!(
        "CUDA kernels need NVRTC: install the CUDA {major} toolkit, or `pip install {wheel}` and add its `lib` folder \
         to LD_LIBRARY_PATH ({})",
        reasons.join("; ")
    );
    Err(Error::new(ErrorKind::Unsupported, advice))
}

fn open(name: &str, capability: c_int) -> Result<Compiler> {
    let folders = Library::toolkit_folders(&["CUDA_PATH", "CUDA_HOME"], "/usr/local/cuda", "lib64");
    // SAFETY: the library is NVRTC, and each entry's arguments are those that `nvrtc.h` gives the function.
    unsafe {
        let (library, path) = Library::open(&[name], &folders)?;
        let nvrtc = Compiler::binder(library, "nvrtcGetErrorString")?;
        let version: Entry<(*mut c_int, *mut c_int)> = nvrtc.entry("nvrtcVersion")?;
        let count: Entry<(*mut c_int,)> = nvrtc.entry("nvrtcGetNumSupportedArchs")?;
        let list: Entry<(*mut c_int,)> = nvrtc.entry("nvrtcGetSupportedArchs")?;

        let (mut major, mut minor) = (0, 0);
        version.call(&mut major, &mut minor)?;
        if path.is_absolute() {
            // NVRTC opens its builtins by their bare name, which the loader cannot find in this folder
            // unless they are loaded already. If they are missing, the compiler's log says so.
            drop(Library::open(
                &[path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"))],
                &[],
            ));
        }
        let mut known = vec![0; output(|out| count.call(out))?.max(0) as usize];
        list.call(known.as_mut_ptr())?;
        let Some(closest) = known.into_iter().filter(|&known| known <= capability).max() else {
            let reason = format!("NVRTC {major}.{minor} no longer compiles for sm_{capability}");
            return Err(Error::new(ErrorKind::Unsupported, reason));
        };

        // A cubin loads at once, on any driver of the major version. PTX reaches newer cards.
        let (target, image_size, image) = match closest == capability {
            true => ("sm", "nvrtcGetCUBINSize", "nvrtcGetCUBIN"),
            false => ("compute", "nvrtcGetPTXSize", "nvrtcGetPTX"),
        };
        let calls = CompilerCalls {
            create: nvrtc.entry("nvrtcCreateProgram")?,
            destroy: nvrtc.entry("nvrtcDestroyProgram")?,
            compile: nvrtc.entry("nvrtcCompileProgram")?,
            log_size: nvrtc.entry("nvrtcGetProgramLogSize")?,
            log: nvrtc.entry("nvrtcGetProgramLog")?,
            image_size: nvrtc.entry(image_size)?,
            image: nvrtc.entry(image)?,
        };
        let target = format!("--gpu-architecture={target}_{closest}");
        // Division, square roots and subnormals follow IEEE 754 by default; only contraction does not.
        let options = [&target, "--std=c++17", "--fmad=false"];
        let compiler =
            Compiler::new(calls, format!("NVRTC {major}.{minor}"), "kernel.cu", &options)?;
        Ok(compiler.with_headers(headers(name, folders)))
    }
}

/// The `include` folder beside the library's own, whose headers are of the same version.
fn headers(name: &str, toolkits: Vec<PathBuf>) -> Option<PathBuf> {
    let loader_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = std::env::split_paths(&loader_path).chain(toolkits);
    let folders = folders.filter(|folder| folder.is_absolute() && folder.join(name).exists());
    folders
        .filter_map(|folder| Some(folder.parent()?.join("include")))
        .find(|folder| folder.is_dir())
}
