//! Launches with lengths on a driver's device. Each list of steps has a compiled form of its own, so a kernel pays
//! only for the lengths that a launch has.

use puna_core::{Device, Result};

use super::native::Native;
use crate::bind::Binder;
use crate::bind::lengths::Lengths;

impl Native {
    /// The form of the kernel that starts with the steps of `lengths`. The binder's arguments become that form's.
    #[track_caller]
    pub fn following(
        &self,
        device: &Device,
        binder: &mut Binder<'_, '_>,
        lengths: &Lengths,
    ) -> Result<&'static Self> {
        let mut known = self.with_lengths.lock();
        let suits = |native: &&Self| {
            native.program.kernel.lengths.iter().map(|(step, _)| step).eq(&lengths.steps)
        };
        let native = match known.iter().copied().find(suits) {
            Some(native) => native,
            None => {
                // A program lasts as long as the process.
                let program = Box::leak(Box::new(self.program.with_lengths(&lengths.steps)?));
                let native = &*Box::leak(Box::new(Self::new(program, device)?));
                known.push(native);
                native
            }
        };
        let (_, arguments) =
            binder.native_parts().expect("a launch on a driver gathers its arguments");
        arguments.lengths(&native.layout, &lengths.words);
        Ok(native)
    }
}
