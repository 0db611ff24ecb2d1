//! Allocations, their addresses, and who may still be using them.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Weak};

use super::clock::Clock;
use super::control::Live;
use super::rules::{Failure, Outcome, broken, require, status};
use super::storage::{ALIGNMENT, Storage};
use super::{DEVICE_BYTES, DEVICES, Driver, Handle, State, device_of, find, new_handle};

/// Device addresses are not canonical, so the host faults on them. They are never reused.
const DEVICE_BASE: usize = 0x00de << 48;
const HOST_BYTES: usize = 2 << 30;
/// How many freed host allocations keep their addresses, so that a late use is recognised.
const QUARANTINE: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Device,
    Pooled(Handle),
    Pinned,
    Managed,
    /// A module's variable.
    Symbol,
}

impl Kind {
    fn is_on_host(self) -> bool {
        matches!(self, Self::Pinned | Self::Managed)
    }
}

#[derive(Clone)]
struct Allocation {
    kind: Kind,
    device: usize,
    len: usize,
    /// Where the bytes really are.
    host: usize,
    storage: Option<Arc<Storage>>,
    /// The operation that allocates stream-ordered memory.
    birth: Clock,
    uses: Clock,
    freed: bool,
}

/// A pointer that one queued operation may follow.
pub(super) struct Access {
    pub host: usize,
    /// The device, for memory that is on one.
    pub device: Option<usize>,
    /// Whether the driver knows the memory. If not, it is pageable host memory.
    pub known: bool,
    pub pooled: bool,
    /// How far into its allocation the pointer is.
    pub offset: usize,
    _storage: Option<Arc<Storage>>,
}

#[derive(Default)]
struct Pool {
    keeps_freed_memory: bool,
    spare: usize,
}

#[derive(Default)]
pub(super) struct Memory {
    allocations: BTreeMap<usize, Allocation>,
    /// Freed in a stream's order, and so gone for later calls. Earlier kernels may still find these through a table.
    being_freed: BTreeMap<usize, (Allocation, Weak<Storage>)>,
    quarantine: VecDeque<usize>,
    pools: HashMap<Handle, Pool>,
    /// By device, made when first asked for.
    default_pools: HashMap<usize, Handle>,
    addresses_used: usize,
    device_bytes: [usize; DEVICES],
    host_bytes: usize,
}

impl Memory {
    pub fn live(&self) -> Live {
        let mut live =
            Live { pools: self.pools.len() - self.default_pools.len(), ..Live::default() };
        for allocation in self.allocations.values().filter(|allocation| !allocation.freed) {
            match allocation.kind {
                Kind::Pinned | Kind::Managed => live.host_allocations += 1,
                Kind::Device | Kind::Pooled(_) => {
                    live.device_allocations += 1;
                    live.device_bytes += allocation.len;
                }
                Kind::Symbol => {}
            }
        }
        live
    }

    fn insert(
        &mut self,
        kind: Kind,
        device: usize,
        len: usize,
        host: usize,
        storage: Option<Storage>,
    ) -> usize {
        let mut address = host;
        if !kind.is_on_host() {
            // As aligned as the real bytes, with a gap after so that one past the end is its own.
            address = DEVICE_BASE + self.addresses_used + host % 4096;
            self.addresses_used += len.next_multiple_of(4096) + 8192;
        }
        let (birth, uses, storage) = (Clock::default(), Clock::default(), storage.map(Arc::new));
        self.allocations.insert(
            address,
            Allocation { kind, device, len, host, storage, birth, uses, freed: false },
        );
        address
    }

    fn allocate(&mut self, kind: Kind, device: usize, len: usize) -> Outcome<usize> {
        let (used, limit) = match kind.is_on_host() {
            true => (&mut self.host_bytes, HOST_BYTES),
            false => (&mut self.device_bytes[device], DEVICE_BYTES),
        };
        let spare = match kind {
            Kind::Pooled(pool) => &mut find(&mut self.pools, pool, "pool")?.spare,
            _ => &mut 0,
        };
        let reused = len.min(*spare);
        let storage = (len - reused <= limit - *used).then(|| Storage::new(len)).flatten();
        let storage = storage.ok_or(Failure::Status(status::OUT_OF_MEMORY))?;
        debug_assert!(storage.start.is_multiple_of(ALIGNMENT));
        *spare -= reused;
        *used += len - reused;
        Ok(self.insert(kind, device, len, storage.start, Some(storage)))
    }

    fn release(&mut self, address: usize) {
        let Some(mut allocation) = self.allocations.remove(&address) else {
            return;
        };
        match allocation.kind {
            Kind::Symbol => {}
            Kind::Pooled(pool)
                if let Some(pool) =
                    self.pools.get_mut(&pool).filter(|pool| pool.keeps_freed_memory) =>
            {
                pool.spare += allocation.len;
            }
            Kind::Device | Kind::Pooled(_) => {
                self.device_bytes[allocation.device] -= allocation.len
            }
            Kind::Pinned | Kind::Managed => {
                self.host_bytes -= allocation.len;
                allocation.storage.iter().for_each(|storage| storage.revoke());
                allocation.freed = true;
                self.allocations.insert(address, allocation);
                self.quarantine.push_back(address);
                if self.quarantine.len() > QUARANTINE
                    && let Some(oldest) = self.quarantine.pop_front()
                {
                    self.allocations.remove(&oldest);
                }
            }
        }
    }

    /// Lets running kernels find the allocation at `address` for as long as the result is kept.
    fn linger(&mut self, address: usize) -> Option<Arc<Storage>> {
        self.being_freed.retain(|_, (_, storage)| storage.strong_count() > 0);
        let mut allocation = self.allocations.get(&address)?.clone();
        let storage = allocation.storage.take()?;
        self.being_freed.insert(address, (allocation, Arc::downgrade(&storage)));
        Some(storage)
    }

    /// The allocation that holds `address`, if a running kernel of `device` can reach it, and how far into it that is.
    fn find(&self, address: usize, device: usize) -> Option<(&Allocation, usize)> {
        let live = self.allocations.range(..=address).next_back();
        let lingering = self.being_freed.range(..=address).next_back();
        let lingering = lingering.filter(|(_, (_, storage))| storage.strong_count() > 0);
        let candidates =
            live.into_iter().chain(lingering.map(|(start, (found, _))| (start, found)));
        candidates.map(|(start, found)| (found, address - start)).find(|(found, offset)| {
            (found.device == device || found.kind.is_on_host())
                && !found.freed
                && *offset < found.len
        })
    }

    /// The real places of the pointers in the table at `address`, which ends before the first word that leads to no
    /// memory. A null follows, so that a kernel which goes further faults.
    pub fn real_pointers(&self, address: usize, device: usize) -> Vec<usize> {
        let words = self.find(address, device).into_iter().flat_map(|(table, offset)| {
            let word = move |at| (table.host + offset + at * size_of::<usize>()) as *const usize;
            // SAFETY: the word lies in a live allocation.
            (0..(table.len - offset) / size_of::<usize>())
                .map(move |at| unsafe { word(at).read_unaligned() })
        });
        let found = words.map_while(|word| self.find(word, device));
        found.map(|(allocation, offset)| allocation.host + offset).chain([0]).collect()
    }

    pub fn has_pool(&self, pool: Handle) -> bool {
        self.pools.contains_key(&pool)
    }

    pub fn add_symbol(&mut self, device: usize, host: usize, len: usize) -> usize {
        self.insert(Kind::Symbol, device, len, host, None)
    }
}

impl Driver {
    pub(crate) fn allocate(&self, kind: Kind, len: usize) -> Outcome<usize> {
        let device = self.current_alive()?;
        require!(len > 0, BadArgument, "an allocation of no bytes");
        self.state().memory.allocate(kind, device, len)
    }

    /// Whether a kernel's pointer leads to pinned or managed memory.
    pub(crate) fn is_on_host(&self, address: usize) -> bool {
        self.state().memory.find(address, 0).is_some_and(|(found, _)| found.kind.is_on_host())
    }

    pub(crate) fn free_bytes(&self) -> Outcome<usize> {
        let device = self.current_alive()?;
        Ok(DEVICE_BYTES - self.state().memory.device_bytes[device])
    }

    /// Frees at once. `pinned` tells which of the two free calls was made.
    pub(crate) fn free(&self, address: usize, pinned: bool) -> Outcome {
        let current = self.current()?;
        self.release(&mut self.state(), address, None, |kind| {
            kind != Kind::Symbol && (kind == Kind::Pinned) == pinned
        })?;
        self.alive(current)
    }

    pub(super) fn release(
        &self,
        state: &mut State,
        address: usize,
        stream: Option<Handle>,
        accepts: impl Fn(Kind) -> bool,
    ) -> Outcome {
        let allocation =
            state.memory.allocations.get(&address).filter(|allocation| !allocation.freed);
        let allocation = allocation
            .ok_or_else(|| broken!(BadHandle, "no live allocation starts at {address:#x}"))?;
        require!(
            accepts(allocation.kind),
            BadHandle,
            "this call does not free {:?} memory",
            allocation.kind
        );
        require!(
            !self.is_unordered(state, &allocation.uses, stream),
            FreeUnderWork,
            "nothing has waited for the work on the {} bytes of {:?} memory at {address:#x}",
            allocation.len,
            allocation.kind
        );
        if let Some(stream) = stream {
            let storage = state.memory.linger(address);
            find(&mut state.streams, stream, "stream")?.run(move || {
                drop(storage);
                Ok(())
            });
        }
        state.memory.release(address);
        Ok(())
    }

    /// Checks `len` bytes at `address`, and notes that `stream`'s next operation uses them.
    pub(super) fn access(
        &self,
        state: &mut State,
        stream: Handle,
        address: usize,
        len: usize,
    ) -> Outcome<Access> {
        let found = state.memory.allocations.range(..=address).next_back();
        // On the host, the byte after an allocation can be someone else's.
        let found = found.filter(|(start, found)| {
            address - **start < found.len + usize::from(!found.kind.is_on_host())
        });
        let Some((&start, allocation)) = found else {
            let was_ours =
                (DEVICE_BASE..DEVICE_BASE + state.memory.addresses_used).contains(&address);
            require!(!was_ours, UseAfterFree, "{address:#x} is in no live allocation");
            return Ok(Access {
                host: address,
                device: None,
                known: false,
                pooled: false,
                offset: 0,
                _storage: None,
            });
        };
        let offset = address - start;
        require!(!allocation.freed, UseAfterFree, "{address:#x} is in freed host memory");
        require!(
            len <= allocation.len - offset,
            OutOfBounds,
            "{len} bytes at offset {offset} of {}",
            allocation.len
        );
        require!(
            !self.is_unordered(state, &allocation.birth, Some(stream)),
            UseBeforeAllocation,
            "{address:#x} was allocated on another stream"
        );
        let access = Access {
            host: allocation.host + offset,
            device: (!allocation.kind.is_on_host()).then_some(allocation.device),
            known: true,
            pooled: matches!(allocation.kind, Kind::Pooled(_)),
            offset,
            _storage: allocation.storage.clone(),
        };
        let next = find(&mut state.streams, stream, "stream")?.next();
        if let Some(allocation) = state.memory.allocations.get_mut(&start) {
            allocation.uses.note_use(stream, next, &state.observed);
        }
        Ok(access)
    }

    pub(crate) fn create_pool(&self, device: usize) -> Outcome<Handle> {
        self.alive(device)?;
        let pool = new_handle(device);
        self.state().memory.pools.insert(pool, Pool::default());
        Ok(pool)
    }

    pub(crate) fn default_pool(&self, device: usize) -> Outcome<Handle> {
        self.alive(device)?;
        let memory = &mut self.state().memory;
        let pool = *memory.default_pools.entry(device).or_insert_with(|| new_handle(device));
        memory.pools.entry(pool).or_default();
        Ok(pool)
    }

    pub(crate) fn set_release_threshold(&self, pool: Handle, bytes: u64) -> Outcome {
        find(&mut self.state().memory.pools, pool, "pool")?.keeps_freed_memory = bytes > 0;
        self.alive(device_of(pool))
    }

    pub(crate) fn trim_pool(&self, pool: Handle, keep: usize) -> Outcome {
        let memory = &mut self.state().memory;
        let spare = &mut find(&mut memory.pools, pool, "pool")?.spare;
        let released = spare.saturating_sub(keep);
        *spare -= released;
        memory.device_bytes[device_of(pool)] -= released;
        self.alive(device_of(pool))
    }

    pub(crate) fn destroy_pool(&self, pool: Handle) -> Outcome {
        let trimmed = self.trim_pool(pool, 0);
        self.state().memory.pools.remove(&pool);
        trimmed
    }

    pub(crate) fn allocate_on_stream(
        &self,
        pool: Handle,
        len: usize,
        stream: Handle,
    ) -> Outcome<usize> {
        let (mut state, device) = self.begin(stream)?;
        require!(len > 0, BadArgument, "an allocation of no bytes");
        require!(device_of(pool) == device, WrongDevice, "the pool is not on the stream's device");
        let address = state.memory.allocate(Kind::Pooled(pool), device, len)?;
        let stream_state = find(&mut state.streams, stream, "stream")?;
        let birth = stream_state.next();
        stream_state.run(|| Ok(()));
        if let Some(allocation) = state.memory.allocations.get_mut(&address) {
            allocation.birth.advance(stream, birth);
            allocation.uses.advance(stream, birth);
        }
        Ok(address)
    }

    pub(crate) fn free_on_stream(&self, address: usize, stream: Handle) -> Outcome {
        let mut state = self.state();
        find(&mut state.streams, stream, "stream")?;
        let device = self.owner(stream)?;
        self.release(&mut state, address, Some(stream), |kind| matches!(kind, Kind::Pooled(_)))?;
        self.alive(device)
    }
}
