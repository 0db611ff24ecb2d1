//! Transfers of views whose length is on a device.

use crate::memory::length::ONLY_ON_DEVICE;
use crate::{Error, Pod, Queue, Result, View, ViewMut};

/// Up to here, downloading all of a vector's room is quicker than waiting for its length first.
const MOST_BYTES_IN_ONE_TRIP: usize = 32 << 10;

impl Queue {
    /// Copies a vector or a column to a vector, with its length.
    #[track_caller]
    #[cold]
    pub(super) fn copy_vector<T: Pod, const D: usize>(
        &self,
        from: View<'_, T, D>,
        to: ViewMut<'_, T, D>,
    ) -> Result<()> {
        let (Some(source), Some(target), true) =
            (from.collection(), to.view().vector(), from.len() <= to.len())
        else {
            return Err(Error::invalid(format!(
                "cannot copy {from:?} to {to:?}: a vector is copied only to one with as much room, since {ONLY_ON_DEVICE}"
            )));
        };
        let is_alike = from.len() == to.len() && source.shape().layout == target.shape().layout;
        if is_alike && from.vector().is_some() {
            return self.copy(source.bytes(), target.bytes());
        }
        let start = std::array::from_fn::<_, D, _>(|_| 0..from.len());
        let room = ViewMut::from_exclusive(to.view().storage().slice(start)?);
        target.discard(self)?;
        self.copy(from.storage(), room)?;
        self.copy(source.word(), target.word())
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
        let count = vector.shape().checked(data.len())?;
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
