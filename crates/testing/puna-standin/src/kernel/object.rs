//! A compiled module, loaded into this process.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::{io, mem, ptr, slice};

use libloading::Library;

use super::compiler;

/// `__puna::Kernel` in the prelude.
#[repr(C)]
struct Description {
    call: unsafe extern "C" fn(*const *const u8),
    layout: *const usize,
    parameters: usize,
    max_threads: usize,
    shared_start: usize,
    shared_end: usize,
}

pub(crate) struct Object {
    library: Library,
    /// Indices and shared memory are the library's variables, so it runs one launch at a time.
    pub(super) in_use: Mutex<()>,
}

pub(crate) struct Kernel {
    pub(super) object: Arc<Object>,
    pub(super) call: unsafe extern "C" fn(*const *const u8),
    /// The static shared memory of the whole module.
    pub(super) shared: Range<usize>,
    /// Where each parameter lies among the packed arguments.
    pub parameters: Vec<Range<usize>>,
    /// The positions of the parameters that point to pointers.
    pub tables: Vec<usize>,
    pub max_threads: u32,
}

impl Kernel {
    pub fn parameter_bytes(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.end)
    }

    pub fn shared_bytes(&self) -> usize {
        self.shared.len()
    }
}

impl Object {
    pub(super) fn load(translated: &str) -> io::Result<Arc<Self>> {
        // Each module has variables of its own, and the loader shares those of one file or name.
        let prefix = format!("module-{}-", crate::machine::new_handle(0));
        let copy = tempfile::Builder::new()
            .prefix(&prefix)
            .tempfile_in(compiler::cache()?)?
            .into_temp_path();
        std::fs::copy(compiler::build(translated)?, &copy)?;
        // SAFETY: device code has no initialisers that run.
        let library = unsafe { Library::new(copy.as_os_str()) }.map_err(io::Error::other)?;
        Ok(Arc::new(Self { library, in_use: Mutex::default() }))
    }

    pub(super) fn address(&self, name: &str) -> Option<*mut c_void> {
        // SAFETY: only the symbol's address is taken.
        unsafe { self.library.get::<*mut c_void>(name) }.ok().map(|symbol| *symbol)
    }

    pub(super) fn kernel(self: &Arc<Self>, name: &str) -> Option<Kernel> {
        // Without `extern "C"` the name is mangled, and a real driver does not find it either.
        self.address(name)?;
        let description = self.address(&format!("__puna_kernel_{name}"))?.cast::<Description>();
        // SAFETY: `describe` in the prelude made it, with three figures for each parameter.
        let (description, layout) = unsafe {
            let description = &*description;
            (description, slice::from_raw_parts(description.layout, 3 * description.parameters))
        };
        let (sizes, rest) = layout.split_at(description.parameters);
        let (alignments, are_tables) = rest.split_at(description.parameters);
        let mut end = 0_usize;
        let places = sizes.iter().zip(alignments).map(|(size, &alignment)| {
            let start = end.next_multiple_of(alignment);
            end = start + size;
            start..end
        });
        Some(Kernel {
            object: self.clone(),
            call: description.call,
            shared: description.shared_start..description.shared_end,
            parameters: places.collect(),
            tables: (0..are_tables.len()).filter(|&position| are_tables[position] == 1).collect(),
            max_threads: description.max_threads as u32,
        })
    }

    /// The address and size of a `__device__` variable.
    pub(super) fn variable(&self, name: &str) -> Option<(usize, usize)> {
        const RTLD_DL_SYMENT: c_int = 1;
        const STT_OBJECT: u8 = 1;
        let address = self.address(name)?;
        let mut symbol = ptr::null_mut();
        // SAFETY: `Dl_info` is plain data, and the call returns null or an entry of the loaded symbol table.
        let symbol = unsafe {
            libc::dladdr1(address, &mut mem::zeroed(), &mut symbol, RTLD_DL_SYMENT);
            symbol.cast::<libc::Elf64_Sym>().as_ref()
        }?;
        (symbol.st_info & 0xf == STT_OBJECT).then_some((address as usize, symbol.st_size as usize))
    }
}
