//! Inputs and outputs whose length may be on the device.

use puna_core::{Error, ErrorKind, Length, Queue, Result, View, ViewMut};
pub(crate) use puna_kernel::__kernel::range_of;
use puna_kernel::{Element, Item, QueueKernelExt, Table, kernel};

/// Makes `out` an output of `length` elements: a vector gets that length, and anything else must have it.
///
/// A plain view needs room for the most that a length on the device can be. A vector does not, and fails the first
/// kernel that takes the result if it is too small.
#[track_caller]
pub(crate) fn fit<'o, T: Element>(
    queue: &Queue,
    what: &str,
    out: ViewMut<'o, T>,
    length: &'o Length,
) -> Result<ViewMut<'o, T>> {
    let (room, most) = (out.len(), length.capacity());
    let Some(own) = out.device_length() else {
        return match length.on_host() {
            Some(_) if room == most => Ok(out),
            Some(_) => Err(invalid(format!("{what} has {room} elements, and needs {most}"))),
            None if room >= most => out.up_to(length),
            None => Err(invalid(format!("{what} has {room} elements, and may need {most}"))),
        };
    };
    match out.collection().filter(|owner| owner.shape().columns == 1 && !own.is(length)) {
        Some(_) if room < most && length.on_host().is_some() => {
            return Err(invalid(format!("{what} has a capacity of {room}, and needs {most}")));
        }
        Some(owner) => {
            if !owner.shape().has_scalars() {
                owner.discard(queue)?;
            }
            owner.set_length(queue, length)?;
        }
        None => agree(queue, what, own, length)?,
    }
    if room >= most { out.up_to(length) } else { Ok(out) }
}

/// Like [`fit`], for a length that the host knows.
#[track_caller]
pub(crate) fn fit_exactly<'o, T: Element>(
    queue: &Queue,
    what: &str,
    mut out: ViewMut<'o, T>,
    length: usize,
) -> Result<ViewMut<'o, T>> {
    fit(queue, what, out.view_mut(), &length.into())?;
    Ok(out.storage().split_at(0, length)?.0)
}

/// How many elements `view` has in all.
pub(crate) fn count_of<T: Element, const D: usize>(view: View<'_, T, D>) -> Length {
    view.device_length().map_or_else(|| view.len().into(), Length::clone)
}

/// Demands that `what`, whose length is `found`, has `needed` elements. The device checks what the host cannot.
#[track_caller]
pub(crate) fn agree(queue: &Queue, what: &str, found: &Length, needed: &Length) -> Result<()> {
    let (room, most) = (found.capacity(), needed.capacity());
    match (found.on_host(), needed.on_host()) {
        _ if found.is(needed) => Ok(()),
        (Some(_), Some(_)) => Err(invalid(format!("{what} has {room} elements, and needs {most}"))),
        (None, Some(_)) if room < most => {
            Err(invalid(format!("{what} has a capacity of {room}, and needs {most}")))
        }
        _ => {
            // Views of elements with no size carry the lengths, and need no memory.
            let nothing = queue.alloc::<[u8; 0], 1>(room.max(most))?;
            let [found, needed]: [View<'_, _>; 2] =
                [nothing.view().up_to(found)?, nothing.view().up_to(needed)?];
            queue.launch(1, compare_lengths(found, needed))
        }
    }
}

#[kernel(crate = puna_kernel)]
fn compare_lengths(_: Item, found: Table<[u8; 0]>, needed: Table<[u8; 0]>) {
    let (found, needed) = (found.len(), needed.len());
    assert!(found == needed, "an argument of an algorithm has length {found}, and needs {needed}");
}

#[track_caller]
pub(crate) fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
