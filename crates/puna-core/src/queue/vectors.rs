//! Transfers of views whose length is on a device.

use crate::memory::length::ONLY_ON_DEVICE;
use crate::{Error, Pod, Queue, Result, View, ViewMut};

/// Up to here, downloading all of a vector's room is quicker than waiting for its length first.
const MOST_BYTES_IN_ONE_TRIP: usize = 32 << 10;

impl Queue {
    /// Copies one vector to another, with its length.
    #[track_caller]
    #[cold]
    pub(super) fn copy_vector<T: Pod, const D: usize>(
        &self,
        from: View<'_, T, D>,
        to: ViewMut<'_, T, D>,
    ) -> Result<()> {
        match (from.vector(), to.view().vector()) {
            (Some(source), Some(target)) if from.len() == to.len() => {
                self.copy(source.bytes(), target.bytes())
            }
            _ => Err(Error::invalid(format!(
                "cannot copy {from:?} to {to:?}: a vector is copied only to one of the same capacity, since {ONLY_ON_DEVICE}"
            ))),
        }
    }

    /// Replaces the elements of a vector.
    #[track_caller]
    #[cold]
    pub(super) fn write_vector<T: Pod, const D: usize>(
        &self,
        data: &[T],
        to: ViewMut<'_, T, D>,
    ) -> Result<()> {
        let Some(vector) = to.view().vector() else {
            return Err(Error::invalid(format!(
                "cannot write {} elements to {to:?}: the columns of a collection have one length, so write them together",
                data.len()
            )));
        };
        let count = vector.checked(data.len())?;
        let room = ViewMut::from_exclusive(to.view().storage());
        vector.discard(self)?;
        self.write(data, room.reshape(to.len())?.slice(..count)?)?;
        vector.set_length(self, &count.into())
    }

    /// The part of `view` that a download which may wait should copy.
    #[track_caller]
    #[inline]
    pub(super) fn worth_downloading<'a, T: Pod, const D: usize>(
        &self,
        view: View<'a, T, D>,
    ) -> Result<View<'a, T, D>> {
        match view.device_length() {
            Some(length) if view.len() * size_of::<T>() > MOST_BYTES_IN_ONE_TRIP => {
                let count = length.download(self)?;
                view.storage().slice(std::array::from_fn::<_, D, _>(|_| 0..count))
            }
            _ => Ok(view),
        }
    }
}
