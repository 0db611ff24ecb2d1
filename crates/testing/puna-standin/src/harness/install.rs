//! Makes the dynamic loader find the stand-in under the vendors' library names.

use std::ffi::{CStr, c_char};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use libloading::Library;

use crate::kernel::compiler;
use crate::{Driver, Vendor, entry};

/// The newest name of each library, which is the one that puna tries first.
const LIBRARIES: [&str; 4] =
    ["libcuda.so.1", "libnvrtc.so.13", "libamdhip64.so.7", "libhiprtc.so.7"];

/// Proof that the stand-in is installed.
#[derive(Clone, Copy, Debug)]
pub struct Standin(());

/// Installs the stand-in in this process, for good. Call it before puna looks for devices.
///
/// With no C++ compiler (`CXX`, or `g++`) it prints that the test is skipped and returns `None`.
///
/// # Panics
/// Instead of skipping, if `PUNA_REQUIRE_STANDIN` is set.
pub fn install() -> Option<Standin> {
    static INSTALLED: OnceLock<io::Result<()>> = OnceLock::new();
    let Err(error) = INSTALLED.get_or_init(|| LIBRARIES.into_iter().try_for_each(load_shim)) else {
        return Some(Standin(()));
    };
    let no_compiler = error.kind() == io::ErrorKind::NotFound;
    let required = std::env::var_os("PUNA_REQUIRE_STANDIN").is_some();
    assert!(
        no_compiler && !required,
        "cannot build the stand-in driver with the C++ compiler: {error}"
    );
    let thread = std::thread::current();
    // Written past the test harness's capture, which hides the output of a test that returns.
    let _ = writeln!(
        io::stderr(),
        "SKIPPED {}: the stand-in driver needs g++",
        thread.name().unwrap_or("a test")
    );
    None
}

extern "C" fn resolve(name: *const c_char) -> usize {
    // SAFETY: the shim passes a string literal.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    entry::all().find(|(entry, _)| entry.as_bytes() == name).map_or(0, |(_, address)| address)
}

/// The loader matches a name against what is already loaded before it searches. So a library with
/// the vendor's name, whose symbols resolve to this program's own entry points, takes its place.
fn load_shim(library: &str) -> io::Result<()> {
    let mut source = "void* (*standin_resolve)(const char*);\n".to_owned();
    for (name, _) in entry::all() {
        source +=
            &format!("static void* find_{name}(void) {{ return standin_resolve(\"{name}\"); }}\n");
        source += &format!("void {name}(void) __attribute__((ifunc(\"find_{name}\")));\n");
    }
    let shim = compiler::shared_library(&source, &format!("-x c -w -Wl,-soname,{library}"))?;
    // SAFETY: the shim has no initialisers, and its one variable has this type.
    unsafe {
        let shim = Library::new(shim).map_err(io::Error::other)?;
        let hook = shim.get::<*mut extern "C" fn(*const c_char) -> usize>("standin_resolve");
        hook.map_err(io::Error::other)?.write(resolve);
        std::mem::forget(shim);
    }
    Ok(())
}

impl Standin {
    /// One vendor's driver.
    pub fn driver(self, vendor: Vendor) -> &'static Driver {
        vendor.driver()
    }

    /// A folder for `LD_LIBRARY_PATH`, which gives another program a stand-in of its own.
    ///
    /// # Errors
    /// If the caller is not a Cargo test, beside which the shared library lies.
    pub fn library_folder(self) -> io::Result<PathBuf> {
        let library =
            std::env::current_exe()?.with_file_name("libpuna_standin.so").canonicalize()?;
        let folder = compiler::cache()?;
        for name in LIBRARIES {
            match std::os::unix::fs::symlink(&library, folder.join(name)) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        Ok(folder)
    }
}
