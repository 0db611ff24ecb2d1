//! Follows a launch's length steps, when its turn has come.

use puna_core::hal::Address;
use puna_core::{Error, Result};
use smallvec::SmallVec;

use crate::bind::lengths::Lengths;
use crate::ir::{Kernel, LengthStep, PortId};
use crate::launch::program::source_of;

/// The ports whose extent is a length, and that length.
pub(super) type Extents = SmallVec<[(PortId, usize); 8]>;

/// Gives each port that has one of `extents` that.
pub(super) fn setter(extents: &Extents) -> impl FnMut(PortId, &mut usize) {
    |port, extent| {
        *extent =
            extents.iter().find(|(own, _)| *own == port).map_or(*extent, |&(_, length)| length);
    }
}

impl Lengths {
    /// Lowers `extent`, the launch's first, if that is a length.
    ///
    /// # Safety
    ///
    /// The launch of `kernel` that bound the lengths is running on the CPU, and none of its items is.
    pub(super) unsafe fn follow(&self, kernel: &Kernel, extent: &mut usize) -> Result<Extents> {
        let (mut words, mut ends) = (self.words.iter(), self.ends_of_segments.iter());
        let (mut length, mut extents) = (0, Extents::new());
        // SAFETY: the launch holds each of its words and offsets, at least for reading.
        let read = |address: Address| unsafe { address.host.cast::<u32>().read() } as usize;
        for &step in &self.steps {
            let require = |holds: bool, found: usize, other: usize| {
                if holds {
                    Ok(())
                } else {
                    Err(error_of(step, kernel, [found as u64, other as u64]))
                }
            };
            let mut next_word = || words.next().expect("the binder gave a word for the step");
            match step {
                LengthStep::Read { .. } => {
                    let word = next_word();
                    let found = read(word.address);
                    require(found <= word.capacity, found, word.capacity)?;
                    length = word.scale.of(found);
                }
                LengthStep::Range => *extent = length,
                LengthStep::Extent(port) => extents.push((port, length)),
                LengthStep::Equal(_) => require(length == *extent, length, *extent)?,
                LengthStep::Covers(_) => {
                    let end = read(*ends.next().expect("the binder gave an end for the step"));
                    require(end <= length, length, end)?;
                }
                LengthStep::Set(_) => {
                    let word = next_word();
                    require(*extent <= word.capacity, *extent, word.capacity)?;
                    // SAFETY: the launch holds this word for writing.
                    unsafe { word.address.host.cast::<u32>().write(*extent as u32) };
                }
            }
        }
        Ok(extents)
    }
}

#[cold]
fn error_of(step: LengthStep, kernel: &Kernel, numbers: [u64; 2]) -> Error {
    let site = step.failure(kernel).expect("the step can fail");
    let source = source_of(kernel, site.file, site.line, site.subject);
    source.error(kernel.name, &site.wording.text(&numbers), None, &[])
}
