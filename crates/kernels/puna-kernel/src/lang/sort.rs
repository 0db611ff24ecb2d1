//! Sorting within a frame.

use super::elements::{Elements, SharedAtomic};
use super::frame::Frame;
use super::number::Number;
use super::total_order::ordinal;
use crate::func;
use crate::twin::Intrinsic;

#[func(crate = crate)]
impl<const D: usize, const Z: usize, const Y: usize, const X: usize> Frame<'_, D, Z, Y, X> {
    /// Fills the start of `order`, a part or shared storage, with the positions below `length`, sorted by their keys.
    ///
    /// Equal keys stay in order, and floats are ordered as by [`f64::total_cmp`]. `key` may be called many times for
    /// one position, so keep a costly key in shared storage. If `order` is shorter than `length`, the launch fails.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// #[puna::kernel]
    /// fn sort_tracks(mut frame: Frame1<128>, tracks: PartIn<[f32; 2]>, mut sorted: Part<[f32; 2]>) {
    ///     let mut order = frame.shared_array::<u32, 1024>();
    ///     frame.sort_order(&mut order, tracks.len(), |track| tracks[track][0]);
    ///     frame.for_range(tracks.len(), |p| sorted[p] = tracks[order[p] as usize]);
    /// }
    ///
    /// let queue = puna::default_device()?.queue()?;
    /// let events = Segments::upload(&queue, &[0, 3])?;
    /// let (tracks, mut sorted) = (queue.upload(&[[0.5, 9.0], [-2.0, 8.0], [0.5, 7.0]])?, queue.alloc(3)?);
    /// queue.launch(&events, sort_tracks((&tracks, &events), (&mut sorted, &events)))?;
    /// assert_eq!(queue.download(&sorted)?, [[-2.0, 8.0], [0.5, 9.0], [0.5, 7.0]]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    pub fn sort_order<K: Number, E: Elements<1, Element = u32>>(
        &mut self,
        order: &mut E,
        length: usize,
        key: impl Fn(usize) -> K + Sync,
    ) {
        let order = SharedAtomic::of(order);
        let room = order.len().min(u32::MAX as usize);
        assert!(length <= room, "{length} positions are sorted into room for {room}");
        if self.sort_on_cpu(order, length, &key) {
            return;
        }
        self.for_range(length, |p| order.at(p, p.index()).store(p.index() as u32));
        // A bitonic network, which merges runs of `run` elements by comparing at ever shorter distances. Every pair
        // puts the lesser first, so those that reach past the end can be left out. One loop serves for all merges,
        // since PoCL is very slow to compile phases in nested ones.
        let (pairs, mut run, mut distance) = (length.next_power_of_two() / 2, 1usize, 1usize);
        while run < length {
            let to_partner = if distance == run { 2 * run - 1 } else { distance };
            self.for_range(pairs, |p| {
                let low = 2 * p.index() - (p.index() & (distance - 1));
                if low ^ to_partner < length {
                    let (low, high) = (order.at(p, low), order.at(p, low ^ to_partner));
                    let (first, second) = (low.load(), high.load());
                    let keys = [ordinal(key(first as usize)), ordinal(key(second as usize))];
                    if keys[0] > keys[1] || keys[0] == keys[1] && first > second {
                        low.store(second);
                        high.store(first);
                    }
                }
            });
            if distance == 1 {
                run *= 2;
                distance = run;
            } else {
                distance /= 2;
            }
        }
    }

    /// One thread is several times quicker with `std`'s sort than with a network. This gives `false`, and has done
    /// nothing, on any other device or if there is no memory for it.
    #[intrinsic(Intrinsic::ShortcutOfCpu)]
    fn sort_on_cpu<K: Number>(
        &mut self,
        order: SharedAtomic<'_, u32>,
        length: usize,
        key: &(impl Fn(usize) -> K + Sync),
    ) -> bool {
        let key_of = |position: usize| ordinal(key(position));
        if size_of::<K>() <= 4 {
            let entry = |position| key_of(position) << 32 | position as u64;
            self.sort_entries(order, length, entry, |entry| entry as u32)
        } else {
            let entry = |position| u128::from(key_of(position)) << 32 | position as u128;
            self.sort_entries(order, length, entry, |entry| entry as u32)
        }
    }
}

impl<const D: usize, const Z: usize, const Y: usize, const X: usize> Frame<'_, D, Z, Y, X> {
    /// An entry is a key with its position behind it, so no two are equal.
    #[inline(always)]
    fn sort_entries<N: Ord + Copy + Sync>(
        &mut self,
        order: SharedAtomic<'_, u32>,
        length: usize,
        entry: impl Fn(usize) -> N,
        position: impl Fn(N) -> u32 + Sync,
    ) -> bool {
        let mut entries = Vec::new();
        if entries.try_reserve_exact(length).is_err() {
            return false;
        }
        entries.extend((0..length).map(entry));
        entries.sort_unstable();
        self.for_range(length, |p| order.at(p, p.index()).store(position(entries[p.index()])));
        true
    }
}
