//! The intrinsics that stand for parts of `std`, and know nothing of parameters.

use puna_syntax::Receiver;

#[derive(Clone, Debug)]
pub enum General {
    /// `==`, field by field. With the name of the type if its `PartialEq` was seen to do something else.
    EqualParts(Option<&'static str>),
    /// `contains` of a range.
    Contains,
    /// `next` of an iterator.
    Next,
    /// `split_at_mut` of a slice, at a position that lies within it.
    SplitAt,
    /// With how it takes `self`.
    Adapt(Adaptor, Receiver),
}

impl General {
    pub(crate) fn receiver(&self) -> Receiver {
        match *self {
            Self::Adapt(_, receiver) => receiver,
            Self::EqualParts(_) | Self::Contains => Receiver::Shared,
            Self::Next | Self::SplitAt => Receiver::Exclusive,
        }
    }
}

/// Each is the method of an iterator or a slice that has this name.
#[derive(Clone, Copy, Debug)]
pub enum Adaptor {
    Chain,
    Chunks,
    ChunksExact,
    Copied,
    Enumerate,
    Filter,
    FilterMap,
    FlatMap,
    IntoIter,
    Map,
    Rev,
    Skip,
    StepBy,
    Take,
    TakeWhile,
    Windows,
    Zip,
}
