//! NVRTC and hiprtc, after `nvrtc.h` and `hiprtc.h`.

use std::ffi::{c_char, c_int};

use super::{entry_points, put, text};
use crate::Vendor;
use crate::kernel::image::HIP_ARCHITECTURES;
use crate::kernel::{compiler, image};
use crate::machine::rules::{Failure, Outcome, broken, require};
use crate::machine::{Driver, Handle, new_handle};

const INVALID_OPTION: c_int = 5;
const COMPILATION: c_int = 6;
const NVRTC_ARCHITECTURES: [c_int; 6] = [75, 80, 86, 89, 90, 120];

#[derive(Clone, Default)]
pub(crate) struct Program {
    source: String,
    name: String,
    log: String,
    target: String,
    image: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Output {
    Log,
    Image,
    /// Empty when the target is a virtual architecture.
    Cubin,
}

/// The target, and the macros and include folders, that the options ask for, or the option that is not understood.
fn read_options(driver: &Driver, options: &[&str]) -> Result<(String, Vec<String>), String> {
    let (mut target, harmless, macros): (&str, &[&str], &[&str]) = match driver.vendor {
        Vendor::Cuda => (
            "compute_75",
            &[
                "--std=",
                "--fmad=",
                "--ftz=",
                "--prec-div=",
                "--prec-sqrt=",
                "--device-as-default-execution-space",
            ],
            &["-D__CUDACC__", "-D__CUDACC_RTC__"],
        ),
        Vendor::Hip => (
            HIP_ARCHITECTURES[driver.current_device().unwrap_or(0)],
            &["-std=", "-O", "-ffp-contract=", "-fno-", "-fhip-fp32-correctly-rounded-divide-sqrt"],
            &["-D__HIP__", "-D__HIPCC_RTC__", "-D__HIP_DEVICE_COMPILE__"],
        ),
    };
    let mut defines: Vec<String> = macros.iter().map(ToString::to_string).collect();
    for &option in options {
        if let Some(architecture) = option.strip_prefix("--gpu-architecture=") {
            target = architecture;
        } else if option.starts_with("-D") || option.starts_with("-I") {
            defines.push(option.to_owned());
        } else if !harmless.iter().any(|known| option.starts_with(known)) {
            return Err(format!("unrecognised option {option}"));
        }
    }
    let number = target
        .strip_prefix("sm_")
        .or(target.strip_prefix("compute_"))
        .and_then(|number| number.parse().ok());
    defines.push(match (driver.vendor, number) {
        (Vendor::Cuda, Some(number)) if NVRTC_ARCHITECTURES.contains(&number) => {
            format!("-D__CUDA_ARCH__={number}0")
        }
        (Vendor::Hip, _) if target.starts_with("gfx9") => "-D__AMDGCN_WAVEFRONT_SIZE=64".to_owned(),
        (Vendor::Hip, _) if target.starts_with("gfx1") => "-D__AMDGCN_WAVEFRONT_SIZE=32".to_owned(),
        _ => return Err(format!("unknown architecture {target}")),
    });
    Ok((target.to_owned(), defines))
}

impl Driver {
    fn program(&self, handle: Handle) -> Outcome<Program> {
        let program = self.state().programs.get(&handle).cloned();
        program.ok_or_else(|| broken!(BadHandle, "{handle:#x} is not a live program"))
    }

    unsafe fn create_program(
        &self,
        source: *const c_char,
        name: *const c_char,
        headers: c_int,
    ) -> Outcome<Handle> {
        require!(headers == 0, BadArgument, "the stand-in takes no headers");
        // SAFETY: the caller of the entry point vouches for the strings.
        let (source, name) = unsafe {
            (text(source)?, if name.is_null() { "default_program" } else { text(name)? })
        };
        let handle = new_handle(0);
        let program =
            Program { source: source.to_owned(), name: name.to_owned(), ..Program::default() };
        self.state().programs.insert(handle, program);
        Ok(handle)
    }

    fn destroy_program(&self, handle: &mut Handle) -> Outcome {
        self.program(*handle)?;
        self.state().programs.remove(&std::mem::take(handle));
        Ok(())
    }

    unsafe fn compile(
        &self,
        handle: Handle,
        count: c_int,
        options: *const *const c_char,
    ) -> Outcome {
        let mut program = self.program(handle)?;
        // SAFETY: the caller of the entry point vouches for `count` strings.
        let options = (0..count as usize).map(|at| unsafe { text(*options.add(at)) });
        let compiled = read_options(self, &options.collect::<Outcome<Vec<&str>>>()?)
            .map_err(|log| (INVALID_OPTION, log))
            .and_then(|(target, defines)| {
                match compiler::translate(&program.source, &program.name, &defines) {
                    Ok(translated) => Ok((image::wrap(&target, &translated), target)),
                    Err(log) => Err((COMPILATION, log.to_string())),
                }
            });
        let mut outcome = Ok(());
        match compiled {
            Ok(compiled) => (program.image, program.target) = compiled,
            Err((code, log)) => (outcome, program.log) = (Err(Failure::Status(code)), log),
        }
        self.state().programs.insert(handle, program);
        outcome
    }

    fn output(&self, handle: Handle, output: Output) -> Outcome<Vec<u8>> {
        let program = self.program(handle)?;
        Ok(match output {
            Output::Log => format!("{}\0", program.log).into_bytes(),
            Output::Cubin if !program.target.starts_with("sm_") => Vec::new(),
            Output::Cubin | Output::Image => program.image,
        })
    }

    unsafe fn put_output(&self, handle: Handle, output: Output, place: *mut u8) -> Outcome {
        let bytes = self.output(handle, output)?;
        // SAFETY: the caller of the entry point vouches for as many bytes as the size call gave.
        unsafe { place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn nvrtcGetErrorString(code: c_int) -> *const c_char {
    match code {
        INVALID_OPTION => c"NVRTC_ERROR_INVALID_OPTION".as_ptr(),
        COMPILATION => c"NVRTC_ERROR_COMPILATION".as_ptr(),
        _ => c"NVRTC_ERROR unknown".as_ptr(),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hiprtcGetErrorString(code: c_int) -> *const c_char {
    match code {
        INVALID_OPTION => c"HIPRTC_ERROR_INVALID_OPTION".as_ptr(),
        COMPILATION => c"HIPRTC_ERROR_COMPILATION".as_ptr(),
        _ => c"Invalid HIPRTC error code".as_ptr(),
    }
}

/// The entry points that cannot fail.
pub(super) fn plain_entries() -> Vec<(&'static str, usize)> {
    vec![
        ("nvrtcGetErrorString", nvrtcGetErrorString as *const () as usize),
        ("hiprtcGetErrorString", hiprtcGetErrorString as *const () as usize),
    ]
}

entry_points! {
    Cuda as nvrtc, nvrtc_entries;

    fn nvrtcVersion(major: *mut c_int, minor: *mut c_int) { put(major, 13).and(put(minor, 0)) }
    fn nvrtcGetNumSupportedArchs(count: *mut c_int) { put(count, NVRTC_ARCHITECTURES.len() as c_int) }
    fn nvrtcGetSupportedArchs(architectures: *mut c_int) { put(architectures.cast(), NVRTC_ARCHITECTURES) }
    fn nvrtcCreateProgram(
        program: *mut Handle, source: *const c_char, name: *const c_char, headers: c_int, _texts: usize, _names: usize,
    ) {
        put(program, nvrtc.create_program(source, name, headers)?)
    }
    fn nvrtcDestroyProgram(program: *mut Handle) { nvrtc.destroy_program(&mut *program) }
    fn nvrtcCompileProgram(program: Handle, count: c_int, options: *const *const c_char) { nvrtc.compile(program, count, options) }
    fn nvrtcGetProgramLogSize(program: Handle, len: *mut usize) { put(len, nvrtc.output(program, Output::Log)?.len()) }
    fn nvrtcGetProgramLog(program: Handle, log: *mut u8) { nvrtc.put_output(program, Output::Log, log) }
    fn nvrtcGetPTXSize(program: Handle, len: *mut usize) { put(len, nvrtc.output(program, Output::Image)?.len()) }
    fn nvrtcGetPTX(program: Handle, ptx: *mut u8) { nvrtc.put_output(program, Output::Image, ptx) }
    fn nvrtcGetCUBINSize(program: Handle, len: *mut usize) { put(len, nvrtc.output(program, Output::Cubin)?.len()) }
    fn nvrtcGetCUBIN(program: Handle, cubin: *mut u8) { nvrtc.put_output(program, Output::Cubin, cubin) }
}

entry_points! {
    Hip as hiprtc, hiprtc_entries;

    fn hiprtcVersion(major: *mut c_int, minor: *mut c_int) { put(major, 9).and(put(minor, 0)) }
    fn hiprtcCreateProgram(
        program: *mut Handle, source: *const c_char, name: *const c_char, headers: c_int, _texts: usize, _names: usize,
    ) {
        put(program, hiprtc.create_program(source, name, headers)?)
    }
    fn hiprtcDestroyProgram(program: *mut Handle) { hiprtc.destroy_program(&mut *program) }
    fn hiprtcCompileProgram(program: Handle, count: c_int, options: *const *const c_char) { hiprtc.compile(program, count, options) }
    fn hiprtcGetProgramLogSize(program: Handle, len: *mut usize) { put(len, hiprtc.output(program, Output::Log)?.len()) }
    fn hiprtcGetProgramLog(program: Handle, log: *mut u8) { hiprtc.put_output(program, Output::Log, log) }
    fn hiprtcGetCodeSize(program: Handle, len: *mut usize) { put(len, hiprtc.output(program, Output::Image)?.len()) }
    fn hiprtcGetCode(program: Handle, code: *mut u8) { hiprtc.put_output(program, Output::Image, code) }
}
