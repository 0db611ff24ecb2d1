//! What is kept of a kernel between launches.

use std::any::TypeId;
use std::sync::OnceLock;

use puna_compiler::analysis::Summary;
use puna_compiler::layout::Layout;
use puna_compiler::lower::{MOST_DEPTH, lower};
use puna_core::hal::{AbortSite, AbortSource, Engine};
use puna_core::{Buffer, Device, Error, ErrorKind, PerDevice, Result};
use puna_global::Declaration;

use super::Kernel;
use super::cpu::{form, stack};
use super::native::Native;
use crate::bind::GlobalInstance;
use crate::ir;
use crate::lang::global::GlobalTable;
use crate::lang::item::Work;
use crate::param::{Parameter, Shape};
use crate::twin::Callee;

/// The most items in a frame, on any device.
const MOST_FRAME_ITEMS: usize = 4096;
/// The most bytes that all of a frame's per-item values may take. A CPU keeps them on its stack.
const MOST_PER_ITEM_BYTES: usize = 256 << 10;
/// The most bytes of one variable, of which a debug build keeps several copies on the stack.
const MOST_VALUE_BYTES: usize = 64 << 10;

/// The stack that lowering may need. A level takes about 24 KiB in an unoptimised build.
const LOWERING_STACK: usize =
    MOST_DEPTH * if cfg!(debug_assertions) || cfg!(unoptimised) { 48 << 10 } else { 12 << 10 };

/// The instantiations of one function, as a list that only grows.
#[derive(Debug, Default)]
pub struct Programs(OnceLock<Box<Instantiation>>);

#[derive(Debug)]
struct Instantiation {
    id: TypeId,
    program: Result<Program, String>,
    next: Programs,
}

impl Programs {
    /// None yet.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The error is that there was no memory to make the program. It is not remembered.
    #[inline]
    fn find(
        &'static self,
        id: TypeId,
        make: fn() -> Result<Program, String>,
    ) -> Result<&'static Result<Program, String>> {
        let mut list = self;
        loop {
            let head = match list.0.get() {
                Some(head) => head,
                None => list.append(id, make)?,
            };
            if head.id == id {
                return Ok(&head.program);
            }
            list = &head.next;
        }
    }

    #[cold]
    fn append(
        &'static self,
        id: TypeId,
        make: fn() -> Result<Program, String>,
    ) -> Result<&'static Instantiation> {
        let instantiate = || Box::new(Instantiation { id, program: make(), next: Self::new() });
        stack::once_with_room(LOWERING_STACK, || &**self.0.get_or_init(instantiate))
    }
}

#[derive(Debug)]
pub(crate) struct Program {
    pub kernel: ir::Kernel,
    pub summary: Summary,
    /// The kernel's sites, as core words their failures.
    pub sites: Vec<AbortSite>,
    /// The bytes of stack that its body may need on the CPU.
    pub stack_need: usize,
    /// Why the CPU runs its items one by one, unless it runs them in groups.
    pub why_ungrouped: Option<&'static str>,
    pub may_group_phases: bool,
    devices: PerDevice<Ready>,
}

/// A program on one device.
#[derive(Debug)]
pub(crate) struct Ready {
    pub program: &'static Program,
    pub globals: Vec<GlobalInstance>,
    /// Empty unless the device is the CPU.
    pub table: GlobalTable,
    pub native: Option<Native>,
}

impl Program {
    #[track_caller]
    #[inline]
    pub fn of<K: Kernel<D>, const D: usize>() -> Result<&'static Self> {
        let make = || {
            let frame = <K::Work as Work<D>>::FRAME.map(Vec::from);
            Self::new(
                K::describe(),
                K::Parameters::shape().labelled(K::NAMES.iter().map(|&name| name.into())),
                D,
                frame,
                form::why_no_form::<K, D>,
            )
        };
        match K::programs().find(TypeId::of::<K>(), make)? {
            Ok(program) => Ok(program),
            Err(reason) => Err(Error::new(ErrorKind::Compile, reason)),
        }
    }

    fn new(
        callee: Callee,
        shape: Shape,
        rank: usize,
        frame: Option<Vec<usize>>,
        why_no_form: fn(&ir::Kernel) -> Option<&'static str>,
    ) -> Result<Self, String> {
        let kernel = lower(callee, shape, rank, frame)?;
        let sites = sites_of(&kernel);
        let summary = Summary::of(&kernel);
        let why_ungrouped =
            why_no_form(&kernel).or_else(|| form::why_not_grouped(&kernel, &summary));
        let may_group_phases = kernel.frame.is_some()
            && !form::can_items_meet(&kernel)
            && kernel.largest_value <= form::MOST_VALUE_BYTES;
        let copies = if why_ungrouped.is_none() { form::COPIES_OF_BODY } else { 1 };
        let stack_need = stack::need_of_body(&kernel).saturating_mul(copies);
        Ok(Self {
            summary,
            sites,
            stack_need,
            why_ungrouped,
            may_group_phases,
            kernel,
            devices: PerDevice::new(),
        })
    }

    /// The program that first takes `steps`, for a driver's device.
    pub fn with_lengths(&self, steps: &[ir::LengthStep]) -> Result<Self> {
        stack::once_with_room(LOWERING_STACK, || {
            let kernel = self.kernel.with_lengths(steps);
            let (summary, sites) = (Summary::of(&kernel), sites_of(&kernel));
            Self { kernel, summary, sites, devices: PerDevice::new(), ..*self }
        })
    }

    #[track_caller]
    #[inline]
    pub fn on(&'static self, device: &Device) -> Result<&'static Ready> {
        match self.devices.get_or_try_init(device, || self.make_ready(device)) {
            Ok(ready) => Ok(ready),
            Err(error) => Err(error.at(std::panic::Location::caller())),
        }
    }

    #[cold]
    fn make_ready(&'static self, device: &Device) -> Result<Ready> {
        self.check_needs(device)?;
        let (mut globals, mut addresses) = (Vec::new(), Vec::new());
        for (id, global) in self.kernel.globals.entries() {
            if self.kernel.prints.as_ref().is_some_and(|prints| prints.global == id) {
                // Each launch brings its own. This only keeps the others in their places.
                let nothing: &'static Buffer<u8> = Box::leak(Box::new(device.alloc(0)?));
                globals.push(GlobalInstance { view: nothing.view(), is_atomic: false });
                continue;
            }
            let declaration: &Declaration =
                global.declaration.downcast_ref().expect("`Global` made the entry");
            let view = declaration.instance(device)?.view();
            addresses.push((declaration, view.address().host));
            globals.push(GlobalInstance { view, is_atomic: global.is_atomic });
        }
        let (table, native) = match device.engine() {
            Engine::Cpu(_) => (GlobalTable::new(&addresses), None),
            Engine::Native(_) => {
                let native = Native::new(self, device)?;
                globals.extend(self.upload_constants(device, &native.layout)?);
                (GlobalTable::EMPTY, Some(native))
            }
        };
        Ok(Ready { program: self, globals, table, native })
    }

    /// The constants that are not in the source, which a launch passes as it does globals.
    fn upload_constants(&self, device: &Device, layout: &Layout) -> Result<Vec<GlobalInstance>> {
        let mut buffers = Vec::new();
        let constants = self.kernel.constants.iter().zip(&layout.constants);
        for ((_, bytes), _) in constants.filter(|(_, buffer)| buffer.is_some()) {
            let (queue, mut buffer) = (device.queue()?, device.alloc::<u8, 1>(bytes.len())?);
            queue.write(bytes, &mut buffer)?;
            queue.wait()?;
            buffers.push(buffer);
        }
        // A program lasts as long as the process.
        let instance =
            |buffer: &'static Buffer<u8>| GlobalInstance { view: buffer.view(), is_atomic: false };
        Ok(buffers.leak().iter().map(instance).collect())
    }

    fn check_needs(&self, device: &Device) -> Result<()> {
        let (Self { kernel, summary, .. }, properties) = (self, device.properties());
        for (is_lacking, feature) in [
            (summary.uses_f64 && !properties.supports_f64, "`f64`"),
            (summary.uses_wide_atomics && !properties.supports_atomic64, "64-bit atomics"),
        ] {
            if is_lacking {
                let message =
                    format!("kernel `{}` needs {feature}, which {device} lacks", kernel.name);
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
        let bytes = |is_shared: bool| {
            let storage = kernel.storage.iter().filter(|storage| storage.is_shared == is_shared);
            storage.map(ir::Storage::bytes).fold(0, usize::saturating_add)
        };
        let values = kernel.ports.iter().filter(|port| port.kind == ir::PortKind::Value);
        let argument_bytes = values.map(|port| port.element.size()).sum();
        self.check_limit(device, "items in a frame", kernel.frame_items(), MOST_FRAME_ITEMS)?;
        self.check_limit(
            device,
            "bytes of shared memory",
            bytes(true),
            properties.shared_bytes_per_block,
        )?;
        self.check_limit(device, "bytes in one value", kernel.largest_value, MOST_VALUE_BYTES)?;
        self.check_limit(device, "bytes of per-item storage", bytes(false), MOST_PER_ITEM_BYTES)?;
        self.check_limit(
            device,
            "bytes of arguments",
            argument_bytes,
            properties.max_argument_bytes,
        )
    }

    /// Refuses a frame's own shared memory together with what its launch adds, if that is too much.
    #[track_caller]
    pub fn check_shared_bytes(&self, device: &Device, own: usize, added: usize) -> Result<()> {
        let most = device.properties().shared_bytes_per_block;
        self.check_limit(device, "bytes of shared memory", own.saturating_add(added), most)
    }

    #[track_caller]
    pub fn check_limit(
        &self,
        device: &Device,
        what: &str,
        needed: usize,
        most: usize,
    ) -> Result<()> {
        if needed <= most {
            return Ok(());
        }
        let message = format!(
            "kernel `{}` needs {needed} {what}; the limit on {device} is {most}",
            self.kernel.name
        );
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }
}

fn sites_of(kernel: &ir::Kernel) -> Vec<AbortSite> {
    let sites = kernel.sites.iter().map(|site| {
        let (source, wording) =
            (source_of(kernel, site.file, site.line, site.subject), site.wording.clone());
        AbortSite { source, message: Box::new(move |values| wording.text(values)) }
    });
    sites.collect()
}

/// A place of failure in `kernel`, in core's terms.
pub(super) fn source_of(
    kernel: &ir::Kernel,
    file: &'static str,
    line: u32,
    subject: Option<ir::Subject>,
) -> AbortSource {
    let parameter = subject.map(|subject| kernel.ports[subject.port].name.clone());
    AbortSource { file, line, parameter, axis: subject.and_then(|subject| subject.axis) }
}
