//! The operations that the language itself provides.

use super::General;
use crate::ir::{AtomicOp, BinaryOp, Coordinate, Math, Scalar, Type};

/// A callee that lowering knows how to turn into IR. A method's receiver is its first argument.
#[derive(Clone, Debug)]
pub enum Intrinsic {
    Binary(BinaryOp),
    Negate,
    Not,
    Equal,
    Math(Math),
    Convert(Scalar),
    Reinterpret(Scalar),
    Length,
    /// Makes the struct of this type from its one field, which may be private.
    Wrap(Type),
    Unwrap,
    General(General),

    /// An array with this coordinate of each axis.
    Coordinates(Coordinate),
    LocalSlot,
    Check,

    Extents,
    Read {
        checked: bool,
    },
    Write {
        checked: bool,
    },
    /// Unchecked accesses of so many neighbouring elements.
    ReadChunk(usize),
    WriteChunk(usize),
    Tile([usize; 2]),
    Neighbour,
    Accumulate,
    /// The same by a closure, which takes the port's operator and two values.
    AccumulateWith,
    Bin,
    Append,
    /// Gives the position that the element got, or `usize::MAX` if there was no room.
    TryAppend,
    Cell,
    Atomic(AtomicOp),
    Fence,

    GlobalValue,
    GlobalReference,

    ForEach,
    Once,
    Map(Type),
    PerItem,
    Shared(Type),
    SharedArray(Type, usize),
    Fill,
    FillWith,
    Reduce,
    Scan,
    ExclusiveScan,
    StoreForFrame,
    /// The number of elements of a part or of shared storage.
    Volume,
    ForRange,
    ReduceRange,
    ScanElements,
    InclusiveScanElements(Type),
    /// Work that only the CPU's form does, and which says so by giving `true`. In the IR it is `false`.
    ShortcutOfCpu,
    /// Another view of the receiver, which only the types tell apart.
    Receiver,
    /// Each with the width of its warps.
    WarpReduce(usize),
    WarpScan(usize),
    WarpShuffle(usize),
    WarpBallot(usize),
}
