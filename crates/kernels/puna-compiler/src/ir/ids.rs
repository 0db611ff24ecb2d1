//! Numbers that name the parts of a kernel, each of its own type, and the lists that they index.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Index, IndexMut};

/// A position in an [`IdList`].
pub trait TypedId: Copy {
    fn at(position: usize) -> Self;
    fn position(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub usize);

        impl TypedId for $name {
            #[inline]
            fn at(position: usize) -> Self {
                Self(position)
            }

            #[inline]
            fn position(self) -> usize {
                self.0
            }
        }

        /// Its name, in the text form and in C.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    )*};
}

ids! {
    Variable "v",
    /// The end of a labelled block, to which code inside it can jump.
    Target "end",
    PortId "p",
    GlobalId "g",
    ConstantId "k",
    StorageId "s",
    SiteId "site",
    /// A parameter of the C function.
    ArgumentId "a",
    /// One of the sizes that a launch passes together.
    NumberId "n",
}

/// A `Vec` that only ids of one type index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdList<I, T>(Vec<T>, PhantomData<fn(I)>);

impl<I: TypedId, T> IdList<I, T> {
    pub fn push(&mut self, item: T) -> I {
        self.0.push(item);
        I::at(self.0.len() - 1)
    }

    /// The id of an equal item, which is added if there is none.
    pub fn intern(&mut self, item: T) -> I
    where
        T: PartialEq,
    {
        self.find(|known| *known == item).unwrap_or_else(|| self.push(item))
    }

    pub fn find(&self, test: impl FnMut(&T) -> bool) -> Option<I> {
        self.0.iter().position(test).map(I::at)
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.position())
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + use<I, T> {
        (0..self.0.len()).map(I::at)
    }

    pub fn entries(&self) -> impl Iterator<Item = (I, &T)> {
        self.ids().zip(&self.0)
    }
}

impl<I, T> Default for IdList<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I, T> FromIterator<T> for IdList<I, T> {
    fn from_iter<S: IntoIterator<Item = T>>(items: S) -> Self {
        Self(items.into_iter().collect(), PhantomData)
    }
}

impl<'l, I, T> IntoIterator for &'l IdList<I, T> {
    type Item = &'l T;
    type IntoIter = std::slice::Iter<'l, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<I, T> Deref for IdList<I, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I: TypedId, T> Index<I> for IdList<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.position()]
    }
}

impl<I: TypedId, T> IndexMut<I> for IdList<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.position()]
    }
}
