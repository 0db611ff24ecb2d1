//! The parameters of kernels, from the launch's arguments to what an item sees on the CPU.
//!
//! An [`Argument`] becomes a parameter's `Bound` form, which still borrows the memory. Binding that
//! tells core what the launch touches and leaves the `Raw` form, which outlives the call. Each CPU
//! worker then keeps a `State`, and *opens* the parameter for each item or frame.

pub(crate) mod append;
pub(crate) mod append_rows;
pub(crate) mod array;
pub(crate) mod atomic;
pub(crate) mod bins;
pub(crate) mod custom_reduce;
pub(crate) mod list;
pub(crate) mod own;
pub(crate) mod part;
pub(crate) mod reduce;
pub(crate) mod reuse;
pub(crate) mod segments;
pub(crate) mod share;
pub(crate) mod shared_slice;
pub(crate) mod table;
pub(crate) mod total;
pub(crate) mod window;

pub use list::Hand;
pub use puna_compiler::input::Shape;
pub use share::Share;

use crate::bind::Binder;
use crate::ir::{Label, Port, PortId, PortKind};
use crate::lang::memory::{Memory, Region, Strided};
use crate::value::Value;

/// What a launch accepts for a kernel parameter of type `P`.
///
/// | Parameter | Argument |
/// |---|---|
/// | [`In`](crate::In), [`Table`](crate::Table) | `&buffer` or a view |
/// | [`Atomic`](crate::Atomic) | `&buffer`, `&mut buffer` or a mutable view |
/// | [`Out`](crate::Out), [`Sum`](crate::Sum), [`Bins`](crate::Bins) and other outputs | `&mut buffer` or a mutable view |
/// | [`Sum`](crate::Sum), [`Min`](crate::Min), [`Max`](crate::Max) | also [`Overwrite`](crate::Overwrite)`(&mut buffer)` |
/// | `Reduce` | `(result, identity, operator)`, where `result` is as for a `Sum` |
/// | [`Window`](crate::Window) | `(&buffer, border)` or `(&buffer, border, halo)` |
/// | [`Append`](crate::Append) | `&mut vec`, or `(&mut elements, &mut length)` |
/// | [`Part`](crate::Part), [`PartIn`](crate::PartIn) | `(buffer, Along(axes))` or `(buffer, &segments)` |
/// | [`SharedSlice`](crate::SharedSlice) | its length |
/// | an array of one of those, but for `Reduce` and `SharedSlice` | an array of its arguments, or a borrowed array of buffers |
/// | a [`Value`] | itself |
/// | what [`Soa`](macro@crate::Soa) declares for a row | `&rows` or `&mut rows`, a [`DeviceSoa`](crate::DeviceSoa) |
/// | a struct with [`Arguments`](macro@crate::Arguments) | its `Args` struct, or `&mut` that |
///
/// A [`Batch`](puna_core::Batch) or a [`BatchMut`](puna_core::BatchMut) serves as a buffer does. So does a
/// [`DeviceVec`](puna_core::DeviceVec), for an `In`, `Out`, `Table`, `Atomic` or `Scatter`, or a part over segments.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an argument for a kernel parameter of type `{P}`",
    note = "inputs take `&buffer` and outputs `&mut buffer`, with the parameter's element type and rank",
    note = "a `Window` takes `(&buffer, border)`, and an `Append` takes `(&mut elements, &mut length)`",
    note = "a `Part` takes `(&mut buffer, Along([axis]))` or `(&mut buffer, &segments)`"
)]
pub trait Argument<'a, P: Parameter> {
    #[doc(hidden)]
    fn bind(self) -> P::Bound<'a>;
}

/// A kernel parameter, with its lifetime erased.
///
/// # Safety
///
/// `shape` lists the ports that `bind` binds, in order. An opened parameter touches only the memory
/// that was bound, in ways that cannot race with other items. `starts` visits the ports that `bind`
/// calls movable, in order.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a parameter of a kernel",
    note = "memory is passed as `In`, `Out`, `Table` and their kin",
    note = "a struct needs `#[derive(puna::Value)]` or `#[derive(puna::Arguments)]`",
    note = "memory cannot hold a `bool`, an enum or an `Option`: keep a number, and use the enum's `from_discriminant`"
)]
pub unsafe trait Parameter: 'static {
    type Bound<'a>;
    type Raw: Clone + Send + Sync + 'static;
    type State;
    type Open<'k>;
    const NEEDS: Needs = Needs::NOTHING;

    fn shape() -> Shape;

    fn bind<'a>(bound: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw;

    /// `alone` says that no other worker takes part in the launch.
    fn start(raw: &Self::Raw, alone: bool) -> Self::State;

    /// Visits the pointer to the first element of each movable port, so that a launch over a batch can move it to
    /// each member in turn.
    #[inline(always)]
    fn starts(_raw: &mut Self::Raw, _visit: &mut impl FnMut(&mut *mut u8)) {}

    /// Visits the first extent of each port that has extents of its own, so that a length on the device can lower it.
    #[inline(always)]
    fn lengths(_raw: &mut Self::Raw, _visit: &mut LengthVisitor<'_>) {}

    /// Tells `found` the address at index `at`, and the element size, of each `Out`.
    #[inline(always)]
    fn outputs(_raw: &Self::Raw, _at: &[usize], _found: &mut impl FnMut(*mut u8, usize)) {}

    /// Asks the cache for what the items a little way past these `count`, from index `at` on, will be the first to read.
    #[inline(always)]
    fn fetch_ahead(_raw: &Self::Raw, _at: &[usize], _count: usize) {}

    /// How many items at each end of an axis may read past an edge. It is at most the radius of `NEEDS`.
    #[inline(always)]
    fn rim(_raw: &Self::Raw, _axis: usize) -> usize {
        0
    }

    /// # Safety
    ///
    /// The launch is running, `state` is from `start` on `raw`, and the cursor is within the launch, at
    /// items that nothing else has open.
    unsafe fn open<'k>(
        raw: &'k Self::Raw,
        state: &'k mut Self::State,
        cursor: &mut Cursor<'_>,
    ) -> Self::Open<'k>;

    /// # Safety
    ///
    /// The item that was last opened, with this lane of its own and these hands, has ended.
    #[inline(always)]
    unsafe fn end_item(_state: &mut Self::State, _lane: usize, _hands: &mut &[*mut Hand]) {}

    /// # Safety
    ///
    /// The launch is running. Since the last call, an item has ended in each of the first `count` lanes, in order.
    #[inline(always)]
    unsafe fn end_lanes(_raw: &Self::Raw, _state: &mut Self::State, _count: usize) {}

    /// Publishes what the worker kept to itself.
    ///
    /// # Safety
    ///
    /// The launch is running, and `state` is from `start` on `raw`. No share ends twice.
    #[inline(always)]
    unsafe fn finish(_raw: &Self::Raw, _state: &mut Self::State, _share: Share<'_>) {}
}

/// What [`Parameter::lengths`] calls.
pub type LengthVisitor<'v> = dyn FnMut(PortId, &mut usize) + 'v;

/// What a kernel's parameters ask of its CPU loop.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// Whether items must be dealt to the lanes of a reduction.
    pub(crate) lanes: bool,
    /// Whether it gains from items that have a lane of their own.
    pub(crate) own_lanes: bool,
    /// The largest radius of a window.
    pub(crate) radius: usize,
    /// Whether one is passed by value, so that a change to it is lost when it is opened again.
    has_values: bool,
    /// Whether one is a table, which a variable can also lose by being assigned another.
    has_tables: bool,
    /// Whether one gives each item elements of its own without being shown the item, and whether it is just that.
    pub(crate) has_parts: bool,
    is_part: bool,
}

impl Needs {
    const NOTHING: Self = Self {
        lanes: false,
        own_lanes: false,
        radius: 0,
        has_values: false,
        has_tables: false,
        has_parts: false,
        is_part: false,
    };

    const fn and(self, other: Self) -> Self {
        let radius = if self.radius > other.radius { self.radius } else { other.radius };
        Self {
            lanes: self.lanes || other.lanes,
            own_lanes: self.own_lanes || other.own_lanes,
            radius,
            has_values: self.has_values || other.has_values,
            has_tables: self.has_tables || other.has_tables,
            has_parts: self.has_parts || other.has_parts,
            is_part: false,
        }
    }

    #[inline(always)]
    pub const fn __puna_has_values(self) -> bool {
        self.has_values
    }

    #[inline(always)]
    pub const fn __puna_has_tables(self) -> bool {
        self.has_tables
    }

    /// Whether code that does not name the item gets the same from it in every item.
    #[inline(always)]
    pub const fn __puna_is_uniform(self) -> bool {
        !self.has_parts
    }

    /// Whether its extents are the same throughout a group.
    #[inline(always)]
    pub const fn __puna_has_uniform_extents(self) -> bool {
        self.is_part || !self.has_parts
    }
}

/// Where parameters are being opened.
#[derive(Debug)]
pub struct Cursor<'a> {
    /// The index of the row's first item, or of the frame's.
    pub(crate) origin: &'a [usize],
    /// How far along the row the item is.
    pub(crate) step: usize,
    /// The position of the frame among the frames.
    pub(crate) frame: &'a [usize],
    /// The rows of the next few `Out`s, through pointers that the compiler knows to be unique.
    pub(crate) outputs: &'a [*mut u8],
    /// Whether no window reaches past an edge from here.
    pub(crate) is_interior: bool,
    /// The item's lane, if it is opened only once, and [`Parameter::end_item`] follows.
    pub(crate) own_lane: Option<usize>,
    /// The hands that such an item has for its next few lists.
    pub(crate) hands: &'a [*mut Hand],
    /// Whether the item is one of a group, which it is only if no part of the launch is scattered.
    pub(crate) is_in_group: bool,
}

/// The shape of a parameter that is one port.
fn port<T: Value>(kind: PortKind, rank: usize) -> Shape {
    Shape::Port(Port { name: String::new(), kind, element: T::describe(), rank })
}

#[diagnostic::do_not_recommend]
impl<T: Value> Argument<'_, T> for T {
    #[inline(always)]
    fn bind(self) -> T {
        self
    }
}

// SAFETY: a value reaches no memory.
#[diagnostic::do_not_recommend]
unsafe impl<T: Value> Parameter for T {
    type Bound<'a> = T;
    type Raw = T;
    type State = ();
    type Open<'k> = T;
    const NEEDS: Needs = Needs { has_values: true, ..Needs::NOTHING };

    fn shape() -> Shape {
        port::<T>(PortKind::Value, 0)
    }

    #[inline(always)]
    fn bind<'a>(value: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> T {
        binder.next_port().value(&value);
        value
    }

    #[inline(always)]
    fn start(_: &T, _: bool) {}

    #[inline(always)]
    unsafe fn open<'k>(raw: &'k T, (): &'k mut (), _: &mut Cursor<'_>) -> Self::Open<'k> {
        *raw
    }
}

/// The end of a list of parameters.
#[derive(Clone, Debug)]
pub struct Nil;

/// A parameter, and the list of those after it.
#[derive(Clone, Debug)]
pub struct Cons<H, T>(pub H, pub T);

// SAFETY: it has no ports.
unsafe impl Parameter for Nil {
    type Bound<'a> = Nil;
    type Raw = Nil;
    type State = Nil;
    type Open<'k> = Nil;

    fn shape() -> Shape {
        Shape::Group(Vec::new())
    }

    #[inline(always)]
    fn bind<'a>(Nil: Self::Bound<'a>, _: &mut Binder<'a, '_>) -> Nil {
        Nil
    }

    #[inline(always)]
    fn start(Nil: &Nil, _: bool) -> Nil {
        Nil
    }

    #[inline(always)]
    unsafe fn open<'k>(Nil: &'k Nil, Nil: &'k mut Nil, _: &mut Cursor<'_>) -> Self::Open<'k> {
        Nil
    }
}

// SAFETY: every method visits the head and then the tail.
unsafe impl<H: Parameter, T: Parameter> Parameter for Cons<H, T> {
    type Bound<'a> = Cons<H::Bound<'a>, T::Bound<'a>>;
    type Raw = Cons<H::Raw, T::Raw>;
    type State = Cons<H::State, T::State>;
    type Open<'k> = Cons<H::Open<'k>, T::Open<'k>>;
    const NEEDS: Needs = H::NEEDS.and(T::NEEDS);

    fn shape() -> Shape {
        let mut members = vec![(Label::default(), H::shape())];
        match T::shape() {
            Shape::Group(tail) => members.extend(tail),
            tail => members.push((Label::default(), tail)),
        }
        Shape::Group(members)
    }

    #[inline(always)]
    fn bind<'a>(Cons(head, tail): Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw {
        Cons(H::bind(head, binder), T::bind(tail, binder))
    }

    #[inline(always)]
    fn fetch_ahead(raw: &Self::Raw, at: &[usize], count: usize) {
        H::fetch_ahead(&raw.0, at, count);
        T::fetch_ahead(&raw.1, at, count);
    }

    #[inline(always)]
    fn start(raw: &Self::Raw, alone: bool) -> Self::State {
        Cons(H::start(&raw.0, alone), T::start(&raw.1, alone))
    }

    #[inline(always)]
    fn starts(raw: &mut Self::Raw, visit: &mut impl FnMut(&mut *mut u8)) {
        H::starts(&mut raw.0, visit);
        T::starts(&mut raw.1, visit);
    }

    #[inline(always)]
    fn lengths(raw: &mut Self::Raw, visit: &mut LengthVisitor<'_>) {
        H::lengths(&mut raw.0, visit);
        T::lengths(&mut raw.1, visit);
    }

    #[inline(always)]
    fn outputs(raw: &Self::Raw, at: &[usize], found: &mut impl FnMut(*mut u8, usize)) {
        H::outputs(&raw.0, at, found);
        T::outputs(&raw.1, at, found);
    }

    #[inline(always)]
    unsafe fn open<'k>(
        raw: &'k Self::Raw,
        state: &'k mut Self::State,
        cursor: &mut Cursor<'_>,
    ) -> Self::Open<'k> {
        // SAFETY: the caller's promise covers both.
        unsafe {
            Cons(H::open(&raw.0, &mut state.0, cursor), T::open(&raw.1, &mut state.1, cursor))
        }
    }

    #[inline(always)]
    fn rim(raw: &Self::Raw, axis: usize) -> usize {
        H::rim(&raw.0, axis).max(T::rim(&raw.1, axis))
    }

    #[inline(always)]
    unsafe fn end_item(state: &mut Self::State, lane: usize, hands: &mut &[*mut Hand]) {
        // SAFETY: the caller's promise covers both.
        unsafe {
            H::end_item(&mut state.0, lane, hands);
            T::end_item(&mut state.1, lane, hands);
        }
    }

    #[inline(always)]
    unsafe fn end_lanes(raw: &Self::Raw, state: &mut Self::State, count: usize) {
        // SAFETY: the caller's promise covers both.
        unsafe {
            H::end_lanes(&raw.0, &mut state.0, count);
            T::end_lanes(&raw.1, &mut state.1, count);
        }
    }

    #[inline(always)]
    unsafe fn finish(raw: &Self::Raw, state: &mut Self::State, share: Share<'_>) {
        // SAFETY: the caller's promise covers both.
        unsafe {
            H::finish(&raw.0, &mut state.0, share);
            T::finish(&raw.1, &mut state.1, share);
        }
    }
}

/// Lets a parameter take anything that converts to its kind of view.
macro_rules! takes_view {
    ($view:ident for $name:ident<T: $bound:ident $(, const $rank:ident)?>) => {
        #[diagnostic::do_not_recommend]
        impl<'a, T: $bound, V: Into<puna_core::$view<'a, T $(, $rank)?>> $(, const $rank: usize)?>
            $crate::param::Argument<'a, $name<'static, T $(, $rank)?>> for V
        {
            #[inline(always)]
            fn bind(self) -> puna_core::$view<'a, T $(, $rank)?> {
                self.into()
            }
        }

        impl<T $(, const $rank: usize)?> $crate::lang::storage::Lend for $name<'_, T $(, $rank)?> {}
    };
}
use takes_view;

impl<T> Memory<T> {
    /// Lets `visit` move the pointer.
    #[inline(always)]
    fn visit(&mut self, visit: &mut impl FnMut(&mut *mut u8)) {
        let mut start = self.0.cast();
        visit(&mut start);
        self.0 = start.cast();
    }
}
