//! The methods that kernel code has without an import, and the bounds in their signatures.
//!
//! These traits are here to be read about. None can be implemented outside puna.
//!
//! | On | Methods |
//! |---|---|
//! | a `static` or `const` global | [`get`](ReadGlobal::get), [`get_ref`](ReadGlobal::get_ref) |
//! | an `atomic static` global | [`cell`](UpdateGlobal::cell), [`at`](UpdateGlobal::at) |
//! | any number | [`Number`](crate::Number), [`Ordered`] |
//! | an integer | [`Integer`](crate::Integer) |
//! | a float | [`Float`](crate::Float), [`Elementary`] |
//! | `bool` | `then`, `then_some` |
//! | an array | `map`, and those of a slice |
//! | a slice | `len`, `is_empty`, `as_slice`, `as_mut_slice`, `get`, `get_mut`, `first`, `last`, `contains`, `partition_point`, `fill`, `reverse`, `swap`, `copy_from_slice`, `split_at`, `split_at_mut`, `iter`, `iter_mut`, `into_iter`, `chunks`, `chunks_mut`, `chunks_exact`, `chunks_exact_mut`, `windows` |
//! | a range | `contains`, and those of an iterator |
//! | an iterator, for another | `chain`, `cloned`, `copied`, `enumerate`, `filter`, `filter_map`, `flat_map`, `map`, `rev`, `skip`, `step_by`, `take`, `take_while`, `zip` |
//! | an iterator, for a result | `all`, `any`, `count`, `find`, `find_map`, `fold`, `for_each`, `last`, `max`, `min`, `next`, `position`, `product`, `reduce`, `sum` |
//! | `Option` | `is_some`, `is_none`, `is_some_and`, `is_none_or`, `unwrap`, `expect`, `unwrap_or`, `unwrap_or_else`, `unwrap_or_default`, `map`, `map_or`, `map_or_else`, `and`, `and_then`, `filter`, `or`, `or_else`, `xor`, `zip`, `ok_or`, `as_ref`, `as_mut`, `take`, `replace`, `get_or_insert`, `copied`, `cloned`, `flatten` |
//! | `Result` | `is_ok`, `is_err`, `ok`, `err`, `unwrap`, `unwrap_or`, `map`, `map_err`, `and_then` |
//!
//! Those without a link mean what they do in `std`. A slice's `get` takes a position, and `expect` a literal.

pub use crate::lang::failure::Message;
pub use crate::lang::global::{ReadGlobal, Scope, UpdateGlobal};
pub use crate::lang::index::Position;
pub use crate::lang::math::Elementary;
pub use crate::lang::number::Ordered;
pub use crate::lang::storage::Slots;
