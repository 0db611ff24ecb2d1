//! NVRTC and hiprtc, whose interfaces are the same but for a prefix.

use std::ffi::{CString, c_char, c_int};
use std::path::PathBuf;
use std::ptr;

use puna_core::{Error, ErrorKind, Result};

use crate::{Entry, EntryLoader, Handle, Library, output, text};

/// The entry points of a run-time compiler.
#[derive(Debug)]
#[allow(
    missing_docs,
    clippy::type_complexity,
    reason = "each field is the vendors' function of that name"
)]
pub struct CompilerCalls {
    pub create: Entry<(
        *mut Handle,
        *const c_char,
        *const c_char,
        c_int,
        *const *const c_char,
        *const *const c_char,
    )>,
    pub destroy: Entry<(*mut Handle,)>,
    pub compile: Entry<(Handle, c_int, *const *const c_char)>,
    pub log_size: Entry<(Handle, *mut usize)>,
    pub log: Entry<(Handle, *mut u8)>,
    pub image_size: Entry<(Handle, *mut usize)>,
    pub image: Entry<(Handle, *mut u8)>,
}

/// A run-time compiler, set up for one target.
#[derive(Debug)]
pub struct Compiler {
    calls: CompilerCalls,
    /// The name and version.
    name: String,
    file_name: CString,
    options: Vec<String>,
    /// The toolkit's headers, for users' sources.
    include_folder: Option<PathBuf>,
}

/// `NVRTC_ERROR_COMPILATION` and `HIPRTC_ERROR_COMPILATION`.
const COMPILATION: c_int = 6;

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|error| {
        Error::new(
            ErrorKind::Compile,
            format!("the source has a zero byte at {}", error.nul_position()),
        )
    })
}

/// What an option sets, however it is spelled.
fn option_name(option: &str) -> &str {
    match option.trim_start_matches('-').split(['=', ' ']).next().unwrap_or_default() {
        "arch" | "offload-arch" => "gpu-architecture",
        name => name,
    }
}

impl Compiler {
    /// A binder whose errors are worded by the compiler's function `describe`.
    ///
    /// # Errors
    ///
    /// `Unsupported` if the library lacks that function.
    ///
    /// # Safety
    ///
    /// It takes a status and returns null or a C string.
    pub unsafe fn binder(library: Library, describe: &str) -> Result<EntryLoader> {
        // SAFETY: the caller vouches for the type.
        let describe: unsafe extern "C" fn(c_int) -> *const c_char =
            unsafe { library.function(describe) }?;
        let explain = move |call: &str, code: c_int| {
            // SAFETY: the caller vouches for the result.
            let name = unsafe { text(describe(code)) }.unwrap_or_default();
            match code {
                COMPILATION => {
                    Error::driver(ErrorKind::Compile, call, &name, code, "the source was rejected")
                }
                _ => Error::driver(
                    ErrorKind::Driver,
                    call,
                    &name,
                    code,
                    "the compiler could not run",
                ),
            }
        };
        Ok(EntryLoader { library, explain: Box::leak(Box::new(explain)) })
    }

    /// Its messages call the source `file_name`.
    ///
    /// # Errors
    ///
    /// If a text holds a zero byte.
    ///
    /// # Safety
    ///
    /// The table holds the functions that its fields name.
    pub unsafe fn new(
        calls: CompilerCalls,
        name: String,
        file_name: &str,
        options: &[&str],
    ) -> Result<Self> {
        let options = options.iter().map(ToString::to_string).collect();
        Ok(Self { calls, name, file_name: c_string(file_name)?, options, include_folder: None })
    }

    /// Lets users' sources include the headers in this folder.
    #[must_use]
    pub fn with_headers(self, include_folder: Option<PathBuf>) -> Self {
        Self { include_folder, ..self }
    }

    /// With its version.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn identity(&self) -> String {
        format!("{} {:?}", self.name, self.options)
    }

    /// Compiles `source` to an image that the driver can load.
    ///
    /// # Errors
    ///
    /// `Compile`, with the compiler's log, if it rejects the source.
    pub fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.compile_under(source, self.options.iter().map(String::as_str))
    }

    /// Like `compile`, for a user's source. NVRTC refuses some options twice, so each of `given` displaces ours.
    ///
    /// # Errors
    ///
    /// As for `compile`.
    pub fn compile_native(&self, source: &str, given: &[&str]) -> Result<Vec<u8>> {
        let is_given = |own| given.iter().any(|option| option_name(option) == option_name(own));
        let own = self.options.iter().map(String::as_str).filter(|own| !is_given(own));
        let headers = self.include_folder.as_ref().map(|folder| format!("-I{}", folder.display()));
        self.compile_under(source, own.chain(given.iter().copied()).chain(headers.as_deref()))
    }

    fn compile_under<'o>(
        &self,
        source: &str,
        options: impl Iterator<Item = &'o str>,
    ) -> Result<Vec<u8>> {
        let (source, options) =
            (c_string(source)?, options.map(c_string).collect::<Result<Vec<_>>>()?);
        let (calls, none) = (&self.calls, ptr::null());
        // SAFETY: the strings are terminated, there are no headers, and the program is destroyed once.
        unsafe {
            let mut program = output(|program| {
                calls.create.call(program, source.as_ptr(), self.file_name.as_ptr(), 0, none, none)
            })?;
            let image = self.run(program, &options);
            let destroyed = calls.destroy.call(&mut program);
            image.and_then(|image| destroyed.map(|()| image))
        }
    }

    /// # Safety
    ///
    /// The program is live.
    unsafe fn run(&self, program: Handle, options: &[CString]) -> Result<Vec<u8>> {
        let calls = &self.calls;
        let fetch = |size: &Entry<(Handle, *mut usize)>, get: &Entry<(Handle, *mut u8)>| {
            // SAFETY: the buffer has the size that the compiler asks for, and a byte for hiprtc's
            // terminator, which not every version counts.
            unsafe {
                let len = output(|len| size.call(program, len))?;
                let mut bytes = vec![0; len + 1];
                get.call(program, bytes.as_mut_ptr())?;
                bytes.truncate(len);
                Ok(bytes)
            }
        };
        let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the options are terminated strings, as many as the count says.
        let Err(error) =
            (unsafe { calls.compile.call(program, options.len() as c_int, options.as_ptr()) })
        else {
            return fetch(&calls.image_size, &calls.image);
        };
        let log: Vec<u8> = fetch(&calls.log_size, &calls.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        Err(crate::status::with_log(error, log.trim_end_matches('\0')))
    }
}
