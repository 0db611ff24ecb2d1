//! Vector clocks: which operations a stream, an event or the host is known to come after.

use std::collections::BTreeMap;

use super::Handle;

/// For each stream, a count of its operations.
#[derive(Clone, Default)]
pub(crate) struct Clock(BTreeMap<Handle, u64>);

impl Clock {
    pub fn get(&self, stream: Handle) -> u64 {
        self.0.get(&stream).copied().unwrap_or(0)
    }

    pub fn advance(&mut self, stream: Handle, count: u64) {
        let known = self.0.entry(stream).or_default();
        *known = count.max(*known);
    }

    pub fn join(&mut self, other: &Self) {
        for (&stream, &count) in &other.0 {
            self.advance(stream, count);
        }
    }

    /// The streams on which `self` is ahead of `known`.
    pub fn ahead_of<'a>(&'a self, known: &'a Self) -> impl Iterator<Item = (Handle, u64)> + 'a {
        let entries = self.0.iter().map(|(&stream, &count)| (stream, count));
        entries.filter(|&(stream, count)| count > known.get(stream))
    }

    pub fn forget(&mut self, known: &Self) {
        self.0 = self.ahead_of(known).collect();
    }
}
