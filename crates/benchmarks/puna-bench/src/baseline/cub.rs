//! CUB's algorithms, built by the machine's `nvcc` for its card.

use std::ffi::{c_int, c_void};
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use libloading::Library;
use puna::{Buffer, Error, ErrorKind, Queue};

use crate::measure::Bench;

/// The type of each function of `cub.cu`.
type Function =
    unsafe extern "C" fn(*mut u8, *mut usize, *const u32, *mut u32, c_int, *mut c_void) -> c_int;

/// A smoke run goes without, since it may be on a stand-in for the driver, where CUDA's runtime cannot start.
pub fn is_available(bench: &Bench) -> bool {
    let answers = || Command::new("nvcc").arg("--version").output();
    !bench.is_smoke && answers().is_ok_and(|output| output.status.success())
}

/// One algorithm over one input, with the memory that it needs.
pub struct Cub<'a> {
    function: Function,
    input: &'a Buffer<u32>,
    scratch: Buffer<u8>,
    pub out: Buffer<u32>,
}

impl<'a> Cub<'a> {
    /// `name` is `reduce`, `scan` or `sort`.
    pub fn new(queue: &Queue, name: &str, input: &'a Buffer<u32>) -> Result<Self> {
        static LIBRARY: LazyLock<Result<Library>> = LazyLock::new(build);
        let library = LIBRARY.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let (count, mut bytes) = (c_int::try_from(input.len())?, 0);
        // SAFETY: that is its type, and the library is never unloaded.
        let function = *unsafe { library.get::<Function>(name) }?;
        // SAFETY: with no scratch memory, it writes only `bytes`.
        check(unsafe { function(null_mut(), &mut bytes, null(), null_mut(), count, null_mut()) })?;
        Ok(Self { function, input, scratch: queue.alloc(bytes)?, out: queue.alloc_like(input)? })
    }

    pub fn run(&mut self, queue: &Queue) -> puna::Result<()> {
        let (function, operands) = (self.function, (&mut self.scratch, self.input, &mut self.out));
        // SAFETY: all its work goes to the stream, and the operands have the sizes that it was asked about.
        unsafe {
            queue.enqueue_native(operands, move |stream, (scratch, input, out)| {
                let (mut bytes, count) = (scratch.len(), input.len() as c_int);
                let (input, out) = (input.as_ptr(), out.as_ptr());
                check(function(scratch.as_ptr(), &mut bytes, input, out, count, stream.as_ptr()))
            })
        }
    }
}

fn check(status: c_int) -> puna::Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::new(ErrorKind::Driver, format!("CUB gave the runtime's error {status}"))),
    }
}

fn build() -> Result<Library> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("cub.cu"), include_str!("../../c/cub.cu"))?;
    let flags = "-O3 -std=c++17 -arch=native -shared -Xcompiler -fPIC cub.cu -o cub.so";
    let output = Command::new("nvcc").args(flags.split(' ')).current_dir(&folder).output()?;
    ensure!(output.status.success(), "nvcc: {}", String::from_utf8_lossy(&output.stderr));
    // SAFETY: it is the code above, whose only initialisers are those of CUDA's runtime.
    unsafe { Library::new(folder.path().join("cub.so")) }.context("cannot load CUB's algorithms")
}
