//! What a CPU worker knows of the launch's other shares when its own ends.

use std::any::Any;
use std::collections::BTreeMap;

use puna_core::internal::Mutex;

use crate::ir::PortId;

type Subtotal = Box<dyn Any + Send>;

/// For each reduction, the subtotals of the shares that have ended, with their numbers.
#[derive(Debug, Default)]
pub(crate) struct PostedSubtotals(Mutex<BTreeMap<PortId, Vec<(usize, Subtotal)>>>);

/// One of the runs of items into which a launch is cut. The cuts depend only on the launch and the device.
#[derive(Clone, Copy, Debug)]
pub struct Share<'a> {
    number: usize,
    count: usize,
    posted: Option<&'a PostedSubtotals>,
}

impl<'a> Share<'a> {
    /// All of a launch.
    pub(crate) const WHOLE: Self = Self { number: 0, count: 1, posted: None };

    pub(crate) fn among(number: usize, count: usize, posted: &'a PostedSubtotals) -> Self {
        Self { number, count, posted: Some(posted) }
    }

    pub(crate) fn is_alone(self) -> bool {
        self.count == 1
    }

    /// Hands in the share's subtotal for a port. The last share to do so gets them all, combined in the order of the
    /// shares, so the result does not depend on which thread ran which, or when.
    #[inline]
    pub(super) fn merge<T: Send + 'static>(
        self,
        port: PortId,
        subtotal: T,
        combine: impl Fn(T, T) -> T,
    ) -> Option<T> {
        if self.is_alone() {
            return Some(subtotal);
        }
        let all = self.post(port, Box::new(subtotal))?.into_iter();
        all.map(|(_, each)| *each.downcast().expect("a port has one type")).reduce(combine)
    }

    fn post(self, port: PortId, subtotal: Subtotal) -> Option<Vec<(usize, Subtotal)>> {
        let mut posted = self.posted?.0.lock();
        let all = posted.entry(port).or_default();
        all.push((self.number, subtotal));
        (all.len() == self.count).then(|| {
            all.sort_unstable_by_key(|(number, _)| *number);
            std::mem::take(all)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subtotals_combine_in_one_order_however_shares_end() {
        for order in [[0, 1, 2], [2, 0, 1], [1, 2, 0]] {
            let posted = PostedSubtotals::default();
            let merged = order.map(|number| {
                let share = Share::among(number, 3, &posted);
                share.merge(PortId(0), number.to_string(), |first, second| first + &second)
            });
            assert_eq!(merged, [None, None, Some("012".to_owned())]);
        }
    }
}
