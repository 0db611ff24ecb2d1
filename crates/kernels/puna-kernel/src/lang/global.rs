//! Globals, by name.

use std::sync::Arc;

use puna_global::global_mode::Readable;
use puna_global::{Declaration, Global, global_mode};

use super::atomic::{AtomicCell, AtomicNumber};
use super::frame::Frame;
use super::index::Position;
use super::item::{Context, Item};
use super::memory::Memory;
use crate::func;
use crate::ir::{GlobalUse, Type};
use crate::sealed::Sealed;
use crate::twin::{Constant, Intrinsic, Meaning};
use crate::value::{Element, Value};

#[derive(Clone, Copy, Debug)]
struct GlobalEntry {
    declaration: usize,
    instance: Memory<u8>,
}

const VACANT: GlobalEntry = GlobalEntry { declaration: 0, instance: Memory(std::ptr::null_mut()) };

/// Where the CPU finds a kernel's globals: a hash table with no collisions, so that a look-up is a few
/// instructions which the compiler lifts out of the loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GlobalTable {
    /// As many as `shift` leaves values of a hash.
    entries: &'static [GlobalEntry],
    multiplier: usize,
    shift: u32,
}

impl GlobalTable {
    pub const EMPTY: Self = Self { entries: &[VACANT; 2], multiplier: 0, shift: usize::BITS - 1 };

    /// The table lasts for the rest of the program, as its kernel and its globals do.
    pub fn new(instances: &[(&'static Declaration, *mut u8)]) -> Self {
        const ATTEMPTS_PER_SIZE: usize = 16;
        const GOLDEN_RATIO: usize = (0x9e37_79b9_7f4a_7c15_u64 >> (64 - usize::BITS)) as usize;
        let mut table = Self { multiplier: 1, ..Self::EMPTY };
        if instances.is_empty() {
            return table;
        }
        for attempt in 0.. {
            let size = (2 * instances.len()).next_power_of_two() << (attempt / ATTEMPTS_PER_SIZE);
            table.multiplier = table.multiplier.wrapping_mul(GOLDEN_RATIO);
            table.shift = usize::BITS - size.ilog2();
            let mut entries = vec![VACANT; size];
            let is_perfect = instances.iter().all(|&(declaration, instance)| {
                let entry =
                    GlobalEntry { declaration: key(declaration), instance: Memory(instance) };
                std::mem::replace(&mut entries[table.position(declaration)], entry).declaration == 0
            });
            if is_perfect {
                table.entries = entries.leak();
                break;
            }
        }
        table
    }

    #[inline(always)]
    fn position(&self, declaration: &Declaration) -> usize {
        key(declaration).wrapping_mul(self.multiplier) >> self.shift
    }

    #[inline(always)]
    fn find(&self, declaration: &Declaration) -> *mut u8 {
        // SAFETY: the shift keeps a position below the number of entries.
        let entry = unsafe { self.entries.get_unchecked(self.position(declaration)) };
        assert!(
            entry.declaration == key(declaration),
            "a kernel reached a global that its launch does not track"
        );
        entry.instance.0
    }
}

#[inline(always)]
fn key(declaration: &Declaration) -> usize {
    std::ptr::from_ref(declaration).addr()
}

/// What tells a global which launch is reading it: an item, or between phases `&frame`.
#[diagnostic::on_unimplemented(
    message = "a global is read with the `Item`, or between phases with `&frame`"
)]
pub trait Scope<'a>: Copy {
    #[doc(hidden)]
    fn context(self) -> &'a Context;
}

impl<'a, const D: usize> Scope<'a> for Item<'a, D> {
    #[inline(always)]
    fn context(self) -> &'a Context {
        self.context
    }
}

impl<'a, const D: usize, const Z: usize, const Y: usize, const X: usize> Scope<'a>
    for &Frame<'a, D, Z, Y, X>
{
    #[inline(always)]
    fn context(self) -> &'a Context {
        Frame::context(self)
    }
}

/// How kernel code reads a `static` or `const` global.
///
/// ```
/// use puna::prelude::*;
///
/// puna::global! { static GAINS: [f32; 4] = [1.0; 4]; }
///
/// #[puna::kernel]
/// fn amplify(i: Item, mut signal: Out<f32>) {
///     signal[i] *= GAINS.get(i)[i.index() % 4];
/// }
/// ```
#[func(crate = crate)]
pub trait ReadGlobal<T: Element>: Copy + Sealed {
    /// The value. `NAME.get(i)[k]` and `NAME.get(i).field` read only that part.
    #[intrinsic(Intrinsic::GlobalValue)]
    fn get<'a>(self, scope: impl Scope<'a>) -> T {
        *self.get_ref(scope)
    }

    /// The value in place, to pass to a helper without a copy.
    #[intrinsic(Intrinsic::GlobalReference)]
    fn get_ref<'a>(self, scope: impl Scope<'a>) -> &'a T;
}

impl<T: Element, E: Element, const D: usize, M: Readable> ReadGlobal<T> for Global<T, E, D, M> {
    const MARKED_WITH_PUNA_FUNC: () = ();

    #[inline(always)]
    fn get_ref<'a>(self, scope: impl Scope<'a>) -> &'a T {
        let instance = scope.context().globals.find(self.declaration());
        // SAFETY: the instance has `T`'s size and alignment, and the launch holds it for reading.
        unsafe { &*instance.cast() }
    }
}

/// A global of which one part is about to be read, so that `get` need not copy the whole.
#[derive(Clone, Copy, Debug)]
pub struct GlobalPlace<G>(G);

#[func(crate = crate)]
impl<T: Element, E: Element, const D: usize, M: Readable> GlobalPlace<Global<T, E, D, M>> {
    #[intrinsic(Intrinsic::GlobalReference)]
    pub fn get<'a>(self, scope: impl Scope<'a>) -> &'a T {
        self.0.get_ref(scope)
    }
}

/// What the macros put around `NAME` in `NAME.get(..)[k]`, not knowing whether it is a global.
pub trait Named {
    type InPlace;

    fn in_place(self) -> Self::InPlace;
}

impl<T: Value> Named for T {
    type InPlace = T;

    #[inline(always)]
    fn in_place(self) -> T {
        self
    }
}

impl<T, E, const D: usize, M> Named for Global<T, E, D, M> {
    type InPlace = GlobalPlace<Self>;

    #[inline(always)]
    fn in_place(self) -> GlobalPlace<Self> {
        GlobalPlace(self)
    }
}

/// How kernel code updates an `atomic static` global.
///
/// ```
/// use puna::prelude::*;
///
/// puna::global! { atomic static NANS: u32; }
///
/// #[puna::kernel]
/// fn inspect(i: Item, signal: In<f32>) {
///     if signal[i].is_nan() {
///         NANS.cell(i).fetch_add(1);
///     }
/// }
/// ```
#[func(crate = crate)]
pub trait UpdateGlobal<E: AtomicNumber, const D: usize>: Copy + Sealed {
    /// One element, for an atomic operation. A position out of bounds fails the launch.
    #[intrinsic(Intrinsic::Cell)]
    #[track_caller]
    fn at<'a, const R: usize>(
        self,
        item: Item<'a, R>,
        position: impl Position<usize, D>,
    ) -> AtomicCell<'a, E>;

    /// The first element, which is the whole of a global that is not an array.
    fn cell<'a, const R: usize>(self, item: Item<'a, R>) -> AtomicCell<'a, E> {
        self.at(item, [0usize; D])
    }
}

impl<T: Element, E: AtomicNumber, const D: usize> UpdateGlobal<E, D>
    for Global<T, E, D, global_mode::Atomic>
{
    const MARKED_WITH_PUNA_FUNC: () = ();

    #[inline(always)]
    fn at<'a, const R: usize>(
        self,
        item: Item<'a, R>,
        position: impl Position<usize, D>,
    ) -> AtomicCell<'a, E> {
        let (caller, mut offset) = (std::panic::Location::caller(), 0);
        for (index, extent) in position.coordinates().into_iter().zip(self.extents()) {
            offset = offset * extent + super::index::checked(index, extent, caller);
        }
        // SAFETY: the element lies in the instance, which the launch holds for atomic use.
        unsafe {
            AtomicCell::new(item.context.globals.find(self.declaration()).cast::<E>().add(offset))
        }
    }
}

impl<T: Element, E: Element, const D: usize, M: Mode> Constant for Global<T, E, D, M> {
    fn meaning(&self) -> Meaning {
        let nest = |element, &extent| Type::Array(Arc::new(element), extent);
        let ty = if M::IS_ATOMIC {
            self.extents().iter().rev().fold(E::describe(), nest)
        } else {
            T::describe()
        };
        Meaning::Global(GlobalUse { declaration: self.declaration(), ty, is_atomic: M::IS_ATOMIC })
    }
}

pub trait Mode {
    const IS_ATOMIC: bool = false;
}

impl Mode for global_mode::Plain {}
impl Mode for global_mode::Constant {}
impl Mode for global_mode::Atomic {
    const IS_ATOMIC: bool = true;
}
