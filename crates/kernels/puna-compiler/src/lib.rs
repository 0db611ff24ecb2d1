//! puna's kernel compiler: data in, data out. It knows no device, queue or driver.
//!
//! [`lower`] turns what the macros leave, the [`input`], into [`ir`] that says what one item does. [`compile`]
//! has the [`passes`] rewrite that into what one thread of a GPU does, and [`print`](mod@print) write the
//! result as CUDA, HIP or OpenCL C.
//! `docs/compiler.md` in the repository follows a kernel through all of it.
//!
//! `puna-kernel` is the only user, and nothing here is covered by the compatibility promise.

#![doc(hidden)]
#![deny(unsafe_code)]

pub mod analysis;
pub mod input;
pub mod ir;
pub mod layout;
pub mod lower;
pub mod messages;
pub mod passes;
pub mod print;
mod profile;
#[cfg(test)]
mod testing;

pub use profile::{DeviceProfile, Variant};

use analysis::{PrivateBytes, Summary};
use ir::Kernel;
use layout::Layout;
use passes::ThreadPlan;

/// A block that suits the GPUs of all vendors.
pub const USUAL_THREADS: usize = 256;

/// A kernel as C, and what it needs of a device.
#[derive(Debug)]
pub struct PrintedKernel {
    pub source: String,
    /// The name of the C function.
    pub name: String,
    /// The size of a block in a frame kernel, and otherwise the largest.
    pub threads: usize,
    pub shared_bytes: usize,
    /// The least that one thread's variables take.
    pub private_bytes: usize,
}

/// Writes `kernel` for the largest block whose variables fit the device. `summary` and `layout` are its own.
///
/// # Panics
///
/// With the feature `verify`, if the IR is broken before or after any pass.
pub fn compile(
    kernel: &Kernel,
    summary: &Summary,
    layout: &Layout,
    mut profile: DeviceProfile,
    variant: Variant,
) -> PrintedKernel {
    // The other half is for the copies that a driver's compiler makes.
    let room = profile.private_bytes_per_block / 2;
    loop {
        let (plan, mut lowered) = ThreadPlan::new(kernel, summary, layout, profile, variant);
        passes::run(&mut lowered, &plan, &mut |_, _| {});
        let private_bytes = PrivateBytes::of(&lowered);
        let fitting = (room / private_bytes.most.max(1)).max(1);
        if fitting < plan.threads && fitting < profile.most_threads {
            profile.most_threads = 1 << fitting.ilog2();
            continue;
        }
        let (name, source) = print::function(&lowered, &plan);
        let shared_bytes = lowered.shared_bytes();
        return PrintedKernel {
            source,
            name,
            threads: plan.threads,
            shared_bytes,
            private_bytes: private_bytes.least,
        };
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn holding(words: usize, frame: Option<usize>) -> Kernel {
        let item = |b: &Builder<'_>| {
            let array = b.variable(array(words), "array");
            b.define(array, Computation::Zero);
            b.store(own(OUT), b.load(b.element(array, unknown(b))));
        };
        match frame {
            Some(items) => frame_kernel(items, |b| phase(b, || item(b))),
            None => item_kernel(item),
        }
    }

    #[test]
    fn a_block_shrinks_until_its_variables_fit() {
        let threads = |kernel: &Kernel, profile| output(kernel, profile, Variant::Direct).threads;
        assert_eq!(threads(&holding(16, None), LOOPS), 512);
        assert_eq!(threads(&holding(4000, None), LOOPS), 32);
        assert_eq!(threads(&holding(4000, Some(100)), LOOPS), 25);
        assert_eq!(threads(&holding(200_000, None), LOOPS), 1);
        assert_eq!(threads(&holding(4000, None), WARPS), 512);
    }

    #[test]
    fn a_frame_gets_whole_warps_and_equal_turns() {
        let threads = |items| output(&holding(1, Some(items)), WARPS, Variant::Direct).threads;
        assert_eq!([4, 100, 512, 600, 4096].map(threads), [32, 128, 512, 224, 256]);
    }
}
