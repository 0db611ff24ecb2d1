//! What generated code relies on. None of it is covered by the compatibility promise.

pub use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
pub use puna_compiler::input::{Absent, Callee, Fact, Source};

pub use crate::__puna_levels as levels;
pub use crate::bind::Binder;
pub use crate::ir::{Bytes, Label, Output, Type, Words};
pub use crate::lang::array::within;
pub use crate::lang::bends::{are_natural, divisor, is_steady, sides};
pub use crate::lang::closed_range::closed_range;
pub use crate::lang::culprit::Offset;
pub use crate::lang::equality::compared;
pub use crate::lang::failure::{abort, abort_with, message};
pub use crate::lang::format::{format, formatted, shown};
pub use crate::lang::fused::{product, product_first, product_last, product_update};
pub use crate::lang::global::Named;
pub use crate::lang::group::{
    Kept, Pauses, Shared, VECTOR_LANES, duplicate, ends, has_failed, in_vectors, keep_apart,
    vector_lanes,
};
pub use crate::lang::index::{At, reach};
pub use crate::lang::integer::Integer;
pub use crate::lang::item::Work;
pub use crate::lang::iterator::{add_term, empty_product, empty_sum, multiply_term};
pub use crate::lang::operand::Operands;
pub use crate::lang::operator::functions::*;
pub use crate::lang::operator::{Binary, Equality, Overloaded, Unary, Update, op, ordered};
pub use crate::lang::option::{Tried, option, tied};
pub use crate::lang::order::order;
pub use crate::lang::own_index::{Indexing, IndexingMut, OwnIndexing, at_twin};
pub use crate::lang::print::print;
pub use crate::lang::sizes::Asked;
pub use crate::lang::span::trusted;
pub use crate::lang::stage::Stage;
pub use crate::lang::standard;
pub use crate::lang::storage::Lend;
pub use crate::lang::table_index::{at_sorted, sort, span_sorted, untyped};
pub use crate::lang::truncate::truncated;
pub use crate::launch::cpu::levels::Levels;
pub use crate::launch::cpu::piece::{
    OutputRow, PieceLoop, WorkerState, run_row, run_rows, streaming_loop,
};
pub use crate::launch::cpu::{CpuLaunch, LentOutputs, Piece};
pub use crate::launch::{Call, Group, Kernel, Programs, range_of};
pub use crate::param::custom_reduce::Combine;
pub use crate::param::reuse::Reusable;
pub use crate::param::{
    Argument, Cons, Cursor, Hand, LengthVisitor, Needs, Nil, Parameter, Shape, Share,
};
pub use crate::soa::{AppendRows, DeviceSoa, Field, Form, Slices, SlicesMut, Soa};
pub(crate) use crate::twin::builtin;
pub use crate::twin::name::{
    HasThisMethodUnderPunaFunc, Hidden, Marked, Probe, Same, constant, function, identify,
    identify_passed, lent, marked, probe, unmarked,
};
pub use crate::twin::slot::{Describe, Slot, Vacant, Witness, conjure, split};
pub use crate::twin::verdict::{UnlessRefused, parameter, size_of_result, unless_refused};
pub use crate::twin::{
    Static, call, call_unless_hidden, data, declared, diverge, held, literal, never,
};
pub use crate::value::{Element, Value, largest};
pub use crate::{In, Item, Out, Table};

/// The traits whose methods kernel code has without importing anything.
pub mod methods {
    #[cfg(any(feature = "half", feature = "nalgebra", feature = "num-complex"))]
    pub use crate::ecosystem::methods::*;
    pub use crate::lang::angles::{Angles as _, NoAngles as _};
    pub use crate::lang::array::{Array as _, Map as _};
    pub use crate::lang::equality::{EqualParts as _, EqualReferents as _, NotComparable as _};
    pub use crate::lang::float::Float as _;
    pub use crate::lang::global::{ReadGlobal as _, UpdateGlobal as _};
    pub use crate::lang::group::{
        HoldsData as _, HoldsFloats as _, HoldsIntegers as _, HoldsNoData as _, HoldsNoFloats as _,
        HoldsNoIntegers as _, Ungrouped as _,
    };
    pub use crate::lang::integer::Integer as _;
    pub use crate::lang::iterator::{Interval as _, IntoIterate as _, Iterate as _};
    pub use crate::lang::loan::{LendData as _, LendParameter as _};
    pub use crate::lang::math::Elementary as _;
    pub use crate::lang::number::{Number as _, Ordered as _, Widen as _, WidenInto as _};
    pub use crate::lang::operand::{
        BothReferToNumbers as _, LeftRefersToNumber as _, OtherOperands as _,
        RightRefersToNumber as _,
    };
    pub use crate::lang::option::{
        Fallible as _, NoData as _, Optional as _, OptionalOption as _, OptionalReference as _,
        Truth as _,
    };
    pub use crate::lang::order::{OtherStandIn as _, PrimitiveStandIn as _};
    pub use crate::lang::own_index::{NotWritten as _, OwnSpan as _};
    pub use crate::lang::sizes::{AskOther as _, AskValue as _};
    pub use crate::lang::span::{ArraySpan as _, Unstaged as _};
    pub use crate::lang::storage::{Lend as _, LendValue as _};
    pub use crate::lang::table_index::TypedIndex as _;
    pub use crate::param::array::Parameters as _;
    pub use crate::twin::NotData as _;
    pub use crate::twin::name::{NoConstant as _, NotConstant as _, Typing as _};
}
