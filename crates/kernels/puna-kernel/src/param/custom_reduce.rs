//! Reductions of any value by the user's operator. `puna-algorithms`, which defines operators, names this `Reduce`.

use super::reduce::Lanes;
use super::reuse::{Reborrow, Reusable};
use super::total::{Destination, IntoDestination, Total};
use super::{Argument, Cursor, Needs, Parameter, Shape, Share};
use crate::bind::Binder;
use crate::func;
use crate::ir::{Port, PortKind, Reducer};
use crate::lang::item::{Item, LANES};
use crate::lang::storage::Lend;
use crate::twin::Intrinsic;
use crate::value::{Element, Value};

/// How a [`Reduction`] applies its operator.
#[func(crate = crate)]
pub trait Combine<T>: 'static {
    type Operator: Value;

    fn combine(operator: Self::Operator, first: T, second: T) -> T;
}

/// A kernel parameter that combines the values of all items. Name it as `Reduce`.
#[derive(Debug)]
pub struct Reduction<'a, T, C: Combine<T>> {
    lanes: &'a mut Lanes<T>,
    operator: C::Operator,
}

impl<T, C: Combine<T>> Lend for Reduction<'_, T, C> {}

#[func(crate = crate)]
impl<T: Element, C: Combine<T>> Reduction<'_, T, C> {
    /// Contributes `value`.
    pub fn add<const R: usize>(&mut self, item: Item<'_, R>, value: T) {
        self.add_with(item, value, |operator, first, second| C::combine(operator, first, second));
    }

    #[intrinsic(Intrinsic::AccumulateWith)]
    fn add_with<const R: usize>(
        &mut self,
        item: Item<'_, R>,
        value: T,
        combine: impl Fn(C::Operator, T, T) -> T,
    ) {
        let lane = &mut self.lanes.0[item.lane % LANES];
        *lane = combine(self.operator, *lane, value);
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Element, O, C: Combine<T, Operator = O>, V: IntoDestination<'a, T>>
    Argument<'a, Reduction<'static, T, C>> for (V, T, O)
{
    #[inline(always)]
    fn bind(self) -> (Destination<'a, T>, T, O) {
        (self.0.into_destination(), self.1, self.2)
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Element, O: Copy, C: Combine<T, Operator = O>, V> Reusable<'a, Reduction<'static, T, C>>
    for (V, T, O)
where
    V: Reborrow<'a, Short: IntoDestination<'a, T>>,
{
    #[inline(always)]
    fn bind_again(&'a mut self) -> (Destination<'a, T>, T, O) {
        (self.0.reborrow().into_destination(), self.1, self.2)
    }
}

// SAFETY: items touch their worker's lanes only, and one share writes the element.
unsafe impl<T: Element, C: Combine<T>> Parameter for Reduction<'static, T, C> {
    type Bound<'a> = (Destination<'a, T>, T, C::Operator);
    type Raw = (Total<T>, T, C::Operator);
    type State = Lanes<T>;
    type Open<'k> = Reduction<'k, T, C>;
    const NEEDS: Needs = Needs { lanes: true, ..Needs::NOTHING };

    fn shape() -> Shape {
        let kind = PortKind::Reduction(Reducer::Custom);
        let port = Port { name: String::new(), kind, element: T::describe(), rank: 1 };
        Shape::WithValue(port, <(T, C::Operator)>::describe())
    }

    #[inline(always)]
    fn bind<'a>(
        (destination, identity, operator): Self::Bound<'a>,
        binder: &mut Binder<'a, '_>,
    ) -> Self::Raw {
        let total = Total::bind(destination, binder);
        binder.next_port().value(&(identity, operator));
        (total, identity, operator)
    }

    #[inline(always)]
    fn start(&(_, identity, _): &Self::Raw, _: bool) -> Lanes<T> {
        Lanes([identity; LANES])
    }

    #[inline(always)]
    unsafe fn open<'k>(
        &(_, _, operator): &Self::Raw,
        lanes: &'k mut Lanes<T>,
        _: &mut Cursor<'_>,
    ) -> Self::Open<'k> {
        Reduction { lanes, operator }
    }

    #[inline]
    unsafe fn finish((total, _, operator): &Self::Raw, lanes: &mut Lanes<T>, share: Share<'_>) {
        let combine = |first, second| C::combine(*operator, first, second);
        let result = |whole, held: Option<T>| held.map_or(whole, |held| combine(whole, held));
        // SAFETY: the caller's promise.
        unsafe { total.merge(share, lanes.fold(combine), combine, result) };
    }
}
