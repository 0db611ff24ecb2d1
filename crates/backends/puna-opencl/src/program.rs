//! Building programs from source or binaries.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::Arc;

use opencl3::error_codes::{CL_INVALID_BINARY, CL_INVALID_BUILD_OPTIONS, CL_INVALID_KERNEL_NAME};
use opencl3::program::{self as programs, CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG};
use puna_core::hal::{Function, Module, Source, guard_exit};
use puna_core::{Error, ErrorKind, Result};

use crate::context::ClContext;
use crate::kernel::ClKernel;
use crate::probe::Features;
use crate::status::{ClHandle, attempt, call, failure, release};

/// OpenCL C contracts by default, and has no option to stop it. Not every compiler honours `-w`.
pub(crate) const PREAMBLE: &str = "#pragma OPENCL FP_CONTRACT OFF
#pragma clang diagnostic ignored \"-Weverything\"
#line 1
";

/// Warnings are off because compilers built on Clang count them on the process's stderr.
pub(crate) fn options(features: &Features) -> &'static CStr {
    if features.rounds_correctly { c"-w -cl-fp32-correctly-rounded-divide-sqrt" } else { c"-w" }
}

pub(crate) struct ClProgram {
    pub(crate) handle: ClHandle,
    pub(crate) context: &'static ClContext,
}

impl ClProgram {
    /// # Safety
    ///
    /// A binary is well formed.
    pub(crate) unsafe fn build(context: &'static ClContext, source: Source<'_>) -> Result<Self> {
        let devices = [context.device.0];
        let handle = match source {
            Source::Text(text) | Source::Native(text, _) if text.contains('\0') => {
                return Err(Error::new(ErrorKind::Compile, "the source holds a NUL character"));
            }
            Source::Text(text) | Source::Native(text, _) => {
                call("clCreateProgramWithSource", || {
                    programs::create_program_with_source(
                        context.handle.0,
                        &[&[PREAMBLE, text].concat()],
                    )
                })
            }
            Source::Binary([]) => Err(failure("clCreateProgramWithBinary", CL_INVALID_BINARY)),
            // SAFETY: the device is the context's, and the caller vouches for the binary.
            Source::Binary(binary) => call("clCreateProgramWithBinary", || unsafe {
                programs::create_program_with_binary(context.handle.0, &devices, &[binary])
            }),
        };
        let program = Self { handle: ClHandle(handle?), context };
        let own = options(&context.features).to_string_lossy();
        let more = if let Source::Native(_, more) = source { more } else { &[] };
        let options = CString::new([&[&*own], more].concat().join(" "))
            .map_err(|_| failure("clBuildProgram", CL_INVALID_BUILD_OPTIONS))?;
        let built = attempt(|| {
            programs::build_program(program.handle.0, &devices, &options, None, null_mut())
        });
        // The compiler has just set up state that it tears down at exit.
        guard_exit();
        built.map_err(|code| program.rejection(code))?;
        Ok(program)
    }

    fn rejection(&self, code: i32) -> Error {
        let log = attempt(|| {
            programs::get_program_build_info(
                self.handle.0,
                self.context.device.0,
                CL_PROGRAM_BUILD_LOG,
            )
        });
        let log = log.map(String::from).unwrap_or_default();
        let error = failure("clBuildProgram", code);
        match error.driver_status() {
            Some(status) if !log.trim().is_empty() => {
                let description = format!("{}:\n{}", status.description, log.trim());
                Error::driver(error.kind(), &status.call, &status.name, code, &description)
            }
            _ => error,
        }
    }
}

// SAFETY: a kernel holds its program, and there are no symbols.
unsafe impl Module for ClProgram {
    fn function(self: Arc<Self>, name: &str) -> Result<Arc<dyn Function>> {
        let name =
            CString::new(name).map_err(|_| failure("clCreateKernel", CL_INVALID_KERNEL_NAME))?;
        Ok(Arc::new(ClKernel::new(self, &name)?))
    }

    fn binary(&self) -> Result<Vec<u8>> {
        let binaries = call("clGetProgramInfo", || {
            programs::get_program_info(self.handle.0, CL_PROGRAM_BINARIES)
        })?;
        // Some drivers generate their code only when asked for it.
        guard_exit();
        (binaries.to_vec_vec_uchar().pop().filter(|binary| !binary.is_empty())).ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, "the driver gives no binary for the program")
        })
    }
}

impl Drop for ClProgram {
    fn drop(&mut self) {
        // SAFETY: the reference is this value's.
        release(|| unsafe { programs::release_program(self.handle.0) });
    }
}
