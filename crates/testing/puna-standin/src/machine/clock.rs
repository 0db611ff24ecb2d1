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
    pub fn ahead_of(&self, known: &Observed) -> impl Iterator<Item = (Handle, u64)> {
        let entries = self.0.iter().map(|(&stream, &count)| (stream, count));
        entries.filter(|&(stream, count)| !known.covers(stream, count))
    }

    pub fn forget(&mut self, known: &Observed) {
        self.0.retain(|&stream, &mut count| !known.covers(stream, count));
    }

    /// Like `advance`, for a clock that outlives many streams.
    pub fn note_use(&mut self, stream: Handle, count: u64, known: &Observed) {
        self.forget(known);
        self.advance(stream, count);
    }
}

/// All that some host thread has seen finish. A destroyed stream is dropped once all its work has been seen.
#[derive(Default)]
pub(crate) struct Observed(BTreeMap<Handle, Sighting>);

#[derive(Default)]
struct Sighting {
    count: u64,
    /// The stream's last operation, once it is destroyed.
    end: Option<u64>,
}

impl Observed {
    pub fn open(&mut self, stream: Handle) {
        self.0.insert(stream, Sighting::default());
    }

    pub fn close(&mut self, stream: Handle, end: u64) {
        self.0.entry(stream).or_default().end = Some(end);
        self.see(stream, 0);
    }

    pub fn join(&mut self, finished: &Clock) {
        finished.0.iter().for_each(|(&stream, &count)| self.see(stream, count));
    }

    fn see(&mut self, stream: Handle, count: u64) {
        let Some(seen) = self.0.get_mut(&stream) else { return };
        seen.count = count.max(seen.count);
        if seen.end == Some(seen.count) {
            self.0.remove(&stream);
        }
    }

    fn covers(&self, stream: Handle, count: u64) -> bool {
        self.0.get(&stream).is_none_or(|seen| count <= seen.count)
    }
}

#[test]
fn a_destroyed_stream_is_remembered_until_all_its_work_has_been_seen() {
    let (mut observed, mut work) = (Observed::default(), Clock::default());
    observed.open(1);
    work.advance(1, 2);
    observed.join(&work);
    work.advance(1, 3);
    observed.close(1, 3);
    assert_eq!(Vec::from_iter(work.ahead_of(&observed)), [(1, 3)]);
    observed.join(&work);
    assert!(observed.0.is_empty() && work.ahead_of(&observed).next().is_none());
}
