//! Views of separate allocations, as one array.

use std::fmt;
use std::marker::PhantomData;

use super::Shape;
use super::members::MemberList;
use crate::internal::{Binding, Record};
use crate::{Error, ErrorKind, IntoExtents, IntoRanges, OneAxisMore, Pod, Result, View, ViewMut};

/// Views with equal extents, its *members*, as one array of rank `D` whose first axis runs over them.
///
/// `&batch` goes wherever a [`View`] of that rank does, and `&mut` a [`BatchMut`] wherever a [`ViewMut`] does: to
/// kernels, which need no change, and to copies, fills and downloads. Only host tasks and native code refuse a
/// view of several members. Each member is tracked by itself, as if it had been passed alone.
///
/// On the CPU and OpenCL, a kernel whose items may reach members other than their own works on a copy of the batch.
///
/// ```
/// use puna::prelude::*;
/// use puna::{Batch, BatchMut};
///
/// #[puna::kernel]
/// fn add_patch_number(i: Item<2>, old: In<u32, 2>, mut new: Out<u32, 2>) {
///     let [patch, _] = i.index();
///     new[i] = old[i] + patch as u32;
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let old = [queue.upload(&[10, 20, 30])?, queue.upload(&[40, 50, 60])?];
/// let mut new = [queue.alloc(3)?, queue.alloc(3)?];
/// queue.launch([2, 3], add_patch_number(&Batch::new(3, &old)?, &mut BatchMut::new(3, &mut new)?))?;
/// assert_eq!(queue.download(&new[1])?, [41, 51, 61]);
/// # puna::Result::<()>::Ok(())
/// ```
pub struct Batch<'a, T, const D: usize> {
    record: Box<Record>,
    shape: Shape<D>,
    members: PhantomData<View<'a, T, D>>,
}

/// A [`Batch`] whose members queued work can write.
///
/// ```
/// let queue = puna::default_device()?.queue()?;
/// let mut patches = [queue.upload(&[1, 2, 3])?, queue.upload(&[4, 5, 6])?];
/// let mut batch = puna::BatchMut::new(3, &mut patches)?;
/// // Each patch but the first takes the last element of the one before.
/// queue.copy_within(&mut batch, (..1, 2), (1.., 0))?;
/// assert_eq!(queue.download(&batch)?, [1, 2, 3, 3, 5, 6]);
/// # puna::Result::<()>::Ok(())
/// ```
///
/// An `Atomic` needs one of these too, since the host may be reading the members of a [`Batch`]:
///
/// ```compile_fail,E0277
/// #[puna::kernel]
/// fn clear(i: puna::Item<2>, cells: puna::Atomic<u32, 2>) {
///     cells.store(i, i.index(), 0);
/// }
///
/// fn call(batch: &puna::Batch<'_, u32, 2>) {
///     let _ = clear(batch);
/// }
/// ```
pub struct BatchMut<'a, T, const D: usize>(Batch<'a, T, D>);

impl<'a, T: Pod, const D: usize> Batch<'a, T, D> {
    /// A batch of `members`, each of which has `extents`. There may be none.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if a member has other extents, has other strides than the first, or is itself a view of
    /// several members of a batch.
    #[track_caller]
    pub fn new<const E: usize>(
        extents: impl IntoExtents<E>,
        members: impl IntoIterator<Item: Into<View<'a, T, E>>>,
    ) -> Result<Self>
    where
        [usize; D]: OneAxisMore<E>,
    {
        Self::of(extents.into_extents(), &Vec::from_iter(members.into_iter().map(Into::into)))
    }

    #[track_caller]
    fn of<const E: usize>(extents: [usize; E], members: &[View<'a, T, E>]) -> Result<Self> {
        let shape = match members.first() {
            Some(first) => first.shape().stacked::<T, D>(members.len())?,
            None => Shape::dense::<T>(extents)?.stacked::<T, D>(0)?,
        };
        for (position, member) in members.iter().enumerate() {
            if let Some(problem) = misfit(member, extents, &members[0]) {
                return Err(Error::invalid(format!("member {position} of a batch {problem}")));
            }
        }
        // SAFETY: the batch has the members' lifetime, and its views borrow it.
        let list = unsafe { MemberList::new(members, shape.strides[0] * size_of::<T>()) };
        Ok(Self { record: Record::of_batch(list), shape, members: PhantomData })
    }

    /// The number of members, and then the extents of each.
    pub fn extents(&self) -> [usize; D] {
        self.shape.extents
    }

    /// Borrows the whole batch for reading.
    pub fn view(&self) -> View<'_, T, D> {
        View::whole(&self.record, self.shape).narrowed()
    }

    /// Borrows a box for reading. Its first range chooses among the members.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the box reaches outside.
    #[track_caller]
    pub fn slice(&self, ranges: impl IntoRanges<D>) -> Result<View<'_, T, D>> {
        self.view().slice(ranges)
    }
}

/// Why `member` cannot be in a batch with `first`, if it cannot.
fn misfit<T: Pod, const E: usize>(
    member: &View<'_, T, E>,
    extents: [usize; E],
    first: &View<'_, T, E>,
) -> Option<String> {
    let (strides, usual) = (member.strides(), first.strides());
    if member.extents() != extents {
        Some(format!("has extents {:?}, not {extents:?}", member.extents()))
    } else if member.device_length().is_some() {
        Some("has its length on the device".to_owned())
    } else if member.members().is_some() {
        Some("is a view of several members of another batch".to_owned())
    } else if !member.is_empty()
        && (0..E).any(|axis| extents[axis] > 1 && strides[axis] != usual[axis])
    {
        Some(format!(
            "has strides {strides:?}, and the first has {usual:?}; cut all from buffers of one layout"
        ))
    } else {
        None
    }
}

impl<'a, T: Pod, const D: usize> BatchMut<'a, T, D> {
    /// A batch of `members`, each of which has `extents`. There may be none.
    ///
    /// # Errors
    ///
    /// Those of [`Batch::new`]. `Aliased` if two members overlap, which only views of a global can.
    #[track_caller]
    pub fn new<const E: usize>(
        extents: impl IntoExtents<E>,
        members: impl IntoIterator<Item: Into<ViewMut<'a, T, E>>>,
    ) -> Result<Self>
    where
        [usize; D]: OneAxisMore<E>,
    {
        let members = Vec::from_iter(members.into_iter().map(|member| View::from(member.into())));
        let batch = Batch::of(extents.into_extents(), &members)?;
        let aliasable =
            members.iter().enumerate().filter(|(_, member)| member.record().is_aliasable());
        for (position, &member) in aliasable {
            let overlaps =
                |&other: &View<'_, T, E>| Binding::read(other).interleaves(&Binding::read(member));
            if let Some(earlier) = members[..position].iter().position(overlaps) {
                let message =
                    format!("members {earlier} and {position} of a mutable batch overlap");
                return Err(Error::new(ErrorKind::Aliased, message));
            }
        }
        Ok(Self(batch))
    }

    /// The number of members, and then the extents of each.
    pub fn extents(&self) -> [usize; D] {
        self.0.extents()
    }

    /// Borrows the whole batch for reading.
    pub fn view(&self) -> View<'_, T, D> {
        self.0.view()
    }

    /// Borrows the whole batch for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, D> {
        ViewMut::from_exclusive(self.0.view())
    }

    /// Borrows a box for reading.
    ///
    /// # Errors
    ///
    /// As for [`Batch::slice`].
    #[track_caller]
    pub fn slice(&self, ranges: impl IntoRanges<D>) -> Result<View<'_, T, D>> {
        self.0.slice(ranges)
    }

    /// Borrows a box for writing.
    ///
    /// # Errors
    ///
    /// As for [`Batch::slice`].
    #[track_caller]
    pub fn slice_mut(&mut self, ranges: impl IntoRanges<D>) -> Result<ViewMut<'_, T, D>> {
        self.view_mut().slice(ranges)
    }
}

macro_rules! views_of_batches {
    ($($batch:ty => $view:ident by $method:ident;)*) => {$(
        impl<'a, T: Pod, const D: usize> From<$batch> for $view<'a, T, D> {
            fn from(batch: $batch) -> Self {
                batch.$method()
            }
        }
    )*};
}
views_of_batches! {
    &'a Batch<'_, T, D> => View by view;
    &'a BatchMut<'_, T, D> => View by view;
    &'a mut BatchMut<'_, T, D> => View by view;
    &'a mut BatchMut<'_, T, D> => ViewMut by view_mut;
}

impl<T: Pod, const D: usize> fmt::Debug for Batch<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().describe("Batch", f)
    }
}

impl<T: Pod, const D: usize> fmt::Debug for BatchMut<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().describe("BatchMut", f)
    }
}
