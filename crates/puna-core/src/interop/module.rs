//! Code in a vendor's own language, and the variables that it declares.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use super::NativeCall;
use crate::hal::{self, Address, Source, driver_call};
use crate::internal::{Mutex, Record, SharedBuffer};
use crate::{
    Block, Buffer, Device, Error, IntoExtents, MemoryLocation, Pod, Result, View, ViewMut,
};

/// CUDA C, HIP or OpenCL C source, or a binary made from it, loaded on one device.
///
/// ```no_run
/// # use puna::interop::Module;
/// # fn on(queue: puna::Queue) -> puna::Result<()> {
/// let source = r#"extern "C" __global__ void add(float* x, float y) { x[threadIdx.x] += y; }"#;
/// let add = Module::compile(queue.device(), source)?.function("add")?;
/// let mut x = queue.upload(&[1.0f32; 64])?;
/// // SAFETY: the arguments match, and 64 threads stay within `x`.
/// unsafe { queue.launch_native(add.call([1, 1, 1], [64, 1, 1]).write(&mut x).value(2.0f32))? };
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Module(pub(super) Arc<Loaded>);

pub(super) struct Loaded {
    pub(super) device: Device,
    code: Arc<dyn hal::Module>,
    /// A placeholder that every launch is marked as reading. A variable that is looked up later takes on its
    /// marks, and so is ordered after the launches that may have used it.
    pub(super) unnamed: SharedBuffer<u8>,
    pub(super) symbols: Mutex<BTreeMap<String, Arc<SharedBuffer<u8>>>>,
}

impl Module {
    /// Compiles source text in the language of the device's API. CUDA C can include the headers that are installed
    /// beside NVRTC, such as `cuda_fp16.h`.
    ///
    /// # Errors
    ///
    /// `Compile`, with the compiler's log. `Unsupported` on the CPU, or with no compiler installed.
    #[track_caller]
    pub fn compile(device: &Device, source: &str) -> Result<Self> {
        Self::compile_with(device, source, &[])
    }

    /// Like [`compile`](Self::compile), with more options for NVRTC, hiprtc or the OpenCL driver. On CUDA and HIP, one
    /// such as `--std=c++20` replaces puna's own of that name.
    ///
    /// ```no_run
    /// # fn on(device: puna::Device, source: &str) -> puna::Result<()> {
    /// puna::interop::Module::compile_with(&device, source, &["-I/opt/project/include", "-DTILE=32"])?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// As for `compile`. An option that the compiler does not know is an error with its log.
    #[track_caller]
    pub fn compile_with(device: &Device, source: &str, options: &[&str]) -> Result<Self> {
        if let Some(option) = options.iter().find(|option| option.contains('\0')) {
            return Err(Error::invalid(format!("the option {option:?} has a zero byte")));
        }
        // SAFETY: it is not a binary.
        unsafe { Self::build(device, Source::Native(source, options)) }
    }

    /// Loads PTX, a cubin, a fat binary, an AMD code object or an OpenCL program binary.
    ///
    /// # Errors
    ///
    /// `Compile` if the driver rejects it. `Unsupported` on the CPU.
    ///
    /// # Safety
    ///
    /// The binary is well formed: drivers trust the sizes and offsets inside it.
    #[track_caller]
    pub unsafe fn load(device: &Device, binary: &[u8]) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::build(device, Source::Binary(binary)) }
    }

    /// The kernel with this unmangled name.
    ///
    /// # Errors
    ///
    /// The driver's, if there is none.
    #[track_caller]
    pub fn function(&self, name: &str) -> Result<Function> {
        let (site, _call) = (Location::caller(), driver_call());
        let found = self.0.code.clone().function(name);
        let (more, code) = (found.and_then(|code| Ok((code.allow_more_shared_memory()?, code))))
            .map_err(|error| error.context(format!("kernel `{name}`")).at(site))?;
        let max_shared_bytes = more.unwrap_or(self.0.device.properties().shared_bytes_per_block);
        Ok(Function { module: self.clone(), code, max_shared_bytes })
    }

    /// The `__device__` or `__constant__` variable with this name, as `extents` elements. Its uses
    /// are ordered with the launches of this module's kernels.
    ///
    /// # Errors
    ///
    /// The driver's, if there is none. `InvalidArgument` if its size is not that of the elements.
    /// `Unsupported` on OpenCL.
    #[track_caller]
    pub fn symbol<T: Pod, const D: usize>(
        &self,
        name: &str,
        extents: impl IntoExtents<D>,
    ) -> Result<Symbol<T, D>> {
        let (site, _call) = (Location::caller(), driver_call());
        let (address, size) = (self.0.code.symbol(name))
            .map_err(|error| error.context(format!("variable `{name}`")).at(site))?;
        // SAFETY: the variable lives as long as the code, and only the first record made for it is
        // kept and used.
        let mut block = unsafe { variable(&self.0.device, &self.0.code, address, size) };
        block.inherit(&self.0.unnamed.view().record().lock_marks());
        let fresh = Arc::new(SharedBuffer::new(Buffer::from_block(block, size)?));
        let bytes = self.0.symbols.lock().entry(name.to_owned()).or_insert(fresh).clone();
        let extents = extents.into_extents();
        bytes.view().cast::<T>()?.reshape(extents)?;
        Ok(Symbol { bytes, extents, element: PhantomData })
    }

    /// # Safety
    ///
    /// A binary is well formed.
    #[track_caller]
    unsafe fn build(device: &Device, source: Source<'_>) -> Result<Self> {
        let (site, _call) = (Location::caller(), driver_call());
        // SAFETY: the caller's promise.
        let code = unsafe { device.driver()?.build(source) }.map_err(|error| error.at(site))?;
        // SAFETY: this record is only ever bound, so its byte is never touched.
        let block = unsafe { variable(device, &code, Address::NULL, 1) };
        let unnamed = SharedBuffer::new(Buffer::from_block(block, 1)?);
        Ok(Self(Arc::new(Loaded {
            device: device.clone(),
            code,
            unnamed,
            symbols: Mutex::default(),
        })))
    }
}

/// # Safety
///
/// As for [`Record::new`], for as long as `code` lives.
unsafe fn variable(
    device: &Device,
    code: &Arc<dyn hal::Module>,
    address: Address,
    bytes: usize,
) -> Block {
    // SAFETY: the caller's promise.
    let record =
        unsafe { Record::new(Some(device.clone()), MemoryLocation::Device, address, bytes) };
    Block::with_owner(record, Box::new(code.clone()))
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module(on {})", self.0.device)
    }
}

/// A kernel of a [`Module`].
#[derive(Clone)]
pub struct Function {
    pub(super) module: Module,
    pub(super) code: Arc<dyn hal::Function>,
    max_shared_bytes: usize,
}

impl Function {
    /// Starts a launch of `grid` blocks of `block` threads, each given as x, y and z.
    pub fn call(&self, grid: [usize; 3], block: [usize; 3]) -> NativeCall<'_> {
        NativeCall::new(self, grid, block)
    }

    /// The most threads that one block of this kernel can have.
    pub fn max_threads_per_block(&self) -> usize {
        self.code.max_threads_per_block()
    }

    /// The most that a launch can ask for with [`NativeCall::shared_bytes`]. On CUDA cards from Volta on, that is more
    /// than the device's `shared_bytes_per_block`.
    pub fn max_shared_bytes(&self) -> usize {
        self.max_shared_bytes
    }

    /// The block size that keeps the device fullest.
    pub fn preferred_threads_per_block(&self) -> usize {
        self.code.preferred_threads_per_block()
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Function(on {})", self.module.0.device)
    }
}

/// A variable of a [`Module`], which queues read and write through its views.
#[derive(Clone)]
pub struct Symbol<T, const D: usize = 1> {
    bytes: Arc<SharedBuffer<u8>>,
    extents: [usize; D],
    element: PhantomData<fn() -> T>,
}

impl<T: Pod, const D: usize> Symbol<T, D> {
    /// The variable, for reading.
    pub fn view(&self) -> View<'_, T, D> {
        self.view_mut().into()
    }

    /// The variable, for writing.
    pub fn view_mut(&self) -> ViewMut<'_, T, D> {
        (self.bytes.view_mut().cast().and_then(|elements| elements.reshape(self.extents)))
            .expect("`Module::symbol` checked the type and extents")
    }
}

impl<T: Pod, const D: usize> fmt::Debug for Symbol<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().describe("Symbol", f)
    }
}
