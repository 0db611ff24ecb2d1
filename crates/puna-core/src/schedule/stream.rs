//! Issuing to a driver's stream, and placing fences in it.
//!
//! A fence costs a driver call, so most operations get none. One is placed when somebody wants to hear of
//! an operation: at once if that is issued, and otherwise as a *wish*, which the issuing thread grants. An
//! operation that is [likely to be waited for](super::Marks::is_likely_awaited) gets one unasked.
//!
//! # The race: a wish that is never granted
//!
//! 1. A future wants operation 5, and sees that only 4 is issued.
//! 2. Another thread issues 5, finds no wish, and places no fence.
//! 3. The future records its wish. Nothing more is issued, so 5 is never seen to pass.
//!
//! So the issued count moves, and wishes are made and read, only under the ledger's lock. Steps 1 and 3
//! are then one step, which comes wholly before or after step 2.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::complete::{Note, ticket};
use super::{Command, Dependency, Epilogue, OperationLabel, Stamp, Timeline, Work, timing, trace};
use crate::hal::{Address, Fence, Stream, StreamOptions};
use crate::runtime::exit::{DriverCall, driver_call};
use crate::runtime::sync::{AtomicU64, Mutex, MutexGuard, Ordering};
use crate::runtime::threads;
use crate::{Error, QueueId, Result};

/// The most operations between two fences.
const FENCE_INTERVAL: u64 = 64;
/// How many of its latest waits a stream remembers, so as not to repeat them.
const REMEMBERED_WAITS: usize = 8;

/// A driver's stream, and what is known of its progress.
pub(super) struct DriverStream {
    handle: usize,
    options: StreamOptions,
    /// Gone once the queue is closed and drained. It has a lock of its own, so that a driver call
    /// that blocks does not keep earlier work from being settled.
    stream: Mutex<Option<Box<dyn Stream>>>,
    ledger: Mutex<Ledger>,
    /// The last operation that somebody wanted a fence for while the ledger was locked, or zero.
    wanted_meanwhile: AtomicU64,
    /// The last issued operation that may turn out to have failed: an import, or a kernel that can abort.
    last_fallible: AtomicU64,
    /// The last *import*: an operation that uses results from another stream which may yet fail.
    last_import: AtomicU64,
}

/// What has been issued to a stream, and is not settled yet.
#[derive(Default)]
pub(super) struct Ledger {
    /// The fences that have not been settled, oldest first.
    pub(super) fences: VecDeque<Checkpoint>,
    /// What has to be looked at when each operation has ended, oldest first.
    pub(super) notes: VecDeque<(u64, Note)>,
    /// The last operation that has a fence behind it, or has passed.
    pub(super) fenced: u64,
    /// The last operation that somebody wanted a fence for before it was issued.
    fence_wanted: u64,
    /// A thread is waiting for the fences in turn.
    pub(super) is_watched: bool,
    /// Whether any note has ever been an epilogue.
    pub(super) has_epilogues: bool,
    /// The last operation whose fence is traced.
    traced: u64,
    /// The stream's latest waits, oldest first.
    waits: VecDeque<StreamWait>,
}

/// A [`Dependency`] that does not keep its timeline alive, since two streams may wait for each other in turn.
struct StreamWait {
    queue: QueueId,
    after: u64,
    uses: u64,
}

impl Ledger {
    /// Whether an earlier wait gives all later work the order of `dependency`, and its failure.
    fn has_waited_for(&self, Dependency { after, uses }: &Dependency) -> bool {
        self.waits.iter().any(|wait| {
            wait.queue == after.timeline.id() && wait.after >= after.number && wait.uses >= *uses
        })
    }

    fn add_wait(&mut self, number: u64, dependency: &Dependency) {
        if self.waits.len() == REMEMBERED_WAITS {
            self.waits.pop_front();
        }
        let &Dependency { ref after, uses } = dependency;
        self.waits.push_back(StreamWait { queue: after.timeline.id(), after: after.number, uses });
        self.notes.push_back((number, Note::After(dependency.clone())));
    }

    #[cold]
    fn add_epilogue(&mut self, number: u64, epilogue: Arc<Epilogue>) {
        self.has_epilogues = true;
        self.notes.push_back((number, Note::Epilogue(epilogue)));
    }

    pub(super) fn has_traced_fences(&self) -> bool {
        self.fences.front().is_some_and(|oldest| oldest.number <= self.traced)
    }
}

/// A fence behind operation `number`.
#[derive(Clone)]
pub(super) struct Checkpoint {
    pub(super) number: u64,
    /// If the driver would not record one, the stream was drained instead, and this is the fence
    /// before, if any, which still tells of aborts.
    pub(super) fence: Option<Arc<dyn Fence>>,
    /// The operation, if the wait for the fence is to be its span.
    pub(super) traced: Option<OperationLabel>,
}

impl DriverStream {
    pub(super) fn new(stream: Box<dyn Stream>, options: StreamOptions) -> Self {
        Self {
            handle: stream.native_handle(),
            options,
            stream: Mutex::new(Some(stream)),
            ledger: Mutex::default(),
            wanted_meanwhile: AtomicU64::new(0),
            last_fallible: AtomicU64::new(0),
            last_import: AtomicU64::new(0),
        }
    }
}

/// The ledger's lock, and the right to call the driver.
pub(super) struct LedgerGuard<'t> {
    ledger: MutexGuard<'t, Ledger>,
    _call: DriverCall,
}

impl Deref for LedgerGuard<'_> {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.ledger
    }
}

impl DerefMut for LedgerGuard<'_> {
    fn deref_mut(&mut self) -> &mut Ledger {
        &mut self.ledger
    }
}

impl Timeline {
    #[inline]
    pub(super) fn lock_ledger(&self) -> Option<LedgerGuard<'_>> {
        let native = self.native.as_ref()?;
        let _call = driver_call();
        Some(LedgerGuard { ledger: native.ledger.lock(), _call })
    }

    /// Issues a command whose dependencies are dealt with. The caller then notifies `issued`.
    pub(super) fn issue(
        self: &Arc<Self>,
        number: u64,
        label: OperationLabel,
        wants_fence: bool,
        command: &mut dyn Command,
    ) {
        let span = self.issuing(number, label);
        let (mut note, mut epilogues, mut traced) = (None, [None, None], None);
        if !self.has_failed(number) || command.survives_failure() {
            // A call that blocks keeps the stream locked. Fencing the earlier work first lets its waiters
            // finish without the stream.
            if let Some(mut ledger) = command.may_block().then(|| self.lock_ledger()).flatten() {
                self.place_fence(&mut ledger);
            }
            // SAFETY: the operation was admitted with its bindings, and is next in order. A stream with a recorder
            // was made for timing.
            let outcome = self.with_stream(|stream| unsafe {
                match &self.recorder {
                    None => command.issue(stream, ticket(number)),
                    Some(recorder) => {
                        timing::issue_timed(command, stream, ticket(number), (recorder, label))
                            .map(|timed| epilogues[0] = timed)
                    }
                }
            });
            self.fail_if(number, label, outcome);
            traced = trace::followed(&span, label);
            epilogues[1] = command.epilogue();
            note = command.as_launch().map(|launch| {
                let (_function, sites) = (launch.function.clone(), launch.abort_sites);
                if let Some(native) = self.native.as_ref().filter(|_| !sites.is_empty()) {
                    native.last_fallible.store(number, Ordering::Release);
                }
                (number, Note::Launch { label, sites, range: launch.range.clone(), _function })
            });
        }
        if let Some(mut ledger) = self.lock_ledger() {
            ledger.notes.extend(note);
            for epilogue in epilogues.into_iter().flatten() {
                ledger.add_epilogue(number, epilogue);
            }
            self.count_issued(&mut ledger, number, wants_fence, traced);
        }
    }

    /// Like `issue`, for a held operation.
    pub(super) fn issue_work(
        self: &Arc<Self>,
        number: u64,
        label: OperationLabel,
        wants_fence: bool,
        work: &mut Work,
    ) {
        // Dropping the work may release a kernel or a fence, so that counts as a driver call too.
        let _call = driver_call();
        let mut traced = None;
        match std::mem::replace(work, Work::Nothing) {
            Work::Command(mut command) => {
                return self.issue(number, label, wants_fence, &mut *command);
            }
            Work::Foreign(foreign) => {
                let span = self.issuing(number, label);
                self.issue_foreign(number, label, foreign);
                traced = trace::followed(&span, label);
            }
            Work::Stamp(stamp) => {
                let fence = self.with_stream(|stream| stream.record(true));
                self.fail_if(
                    number,
                    label,
                    fence.map(|fence| drop(stamp.set(Stamp::Native(fence)))),
                );
            }
            Work::Nothing | Work::Job(_) | Work::Task(_) => {}
        }
        if let Some(mut ledger) = self.lock_ledger() {
            self.count_issued(&mut ledger, number, wants_fence, traced);
        }
    }

    fn issue_foreign(
        self: &Arc<Self>,
        number: u64,
        label: OperationLabel,
        foreign: impl FnOnce(usize) -> Result<()>,
    ) {
        // The user's code may take long, or block on a thread that waits for earlier work. So grant the
        // wishes for fences first.
        self.fence_if_wanted();
        let handle = self.native_handle();
        self.run_user_code(number, label, || {
            let mut foreign = Some(foreign);
            let mut outcome = Ok(());
            self.device().driver()?.with_context(&mut || {
                if let Some(foreign) = foreign.take() {
                    let kind = crate::ErrorKind::TaskFailed;
                    outcome = crate::runtime::contain(kind, label.name, || foreign(handle));
                }
            })?;
            outcome
        });
    }

    fn count_issued(
        self: &Arc<Self>,
        ledger: &mut Ledger,
        number: u64,
        wants_fence: bool,
        traced: Option<OperationLabel>,
    ) {
        self.issued.publish(number);
        if traced.is_some() {
            self.place_fence(ledger);
            ledger.traced = number;
            if let Some(own) = ledger.fences.back_mut() {
                own.traced = traced;
            }
        } else if wants_fence
            || ledger.fence_wanted == number
            || number - ledger.fenced >= FENCE_INTERVAL
        {
            self.place_fence(ledger);
        }
    }

    /// Puts a fence behind all that is issued, unless one is there.
    fn place_fence(self: &Arc<Self>, ledger: &mut Ledger) {
        let number = self.issued.get();
        if number <= ledger.fenced {
            return;
        }
        let fence = match self.with_stream(|stream| stream.record(false)) {
            Ok(fence) => Some(fence),
            Err(error) => {
                self.give_up_on_stream(ledger.fenced + 1, error);
                ledger.fences.back().and_then(|previous| previous.fence.clone())
            }
        };
        ledger.fenced = number;
        ledger.fences.push_back(Checkpoint { number, fence, traced: None });
        if !std::mem::replace(&mut ledger.is_watched, true) {
            let timeline = self.clone();
            threads::spawn(move || timeline.watch_fences());
        }
    }

    /// With no fence to tell how the operations from `first` on ended, fails them, and drains the
    /// stream so that their memory is safe to reuse. If that fails too the device is lost, and
    /// runs nothing any more.
    pub(super) fn give_up_on_stream(&self, first: u64, error: Error) {
        self.fail(first, error);
        drop(self.with_stream(|stream| stream.synchronize()));
    }

    /// Only the last wish for a fence is remembered, so the earlier ones rely on this being called
    /// whenever issuing pauses.
    pub(super) fn fence_if_wanted(self: &Arc<Self>) {
        if let Some(mut ledger) = self.lock_ledger()
            && ledger.fence_wanted > ledger.fenced
        {
            self.place_fence(&mut ledger);
        }
    }

    /// The first fence behind operation `number`, placing one if need be. There is none if the
    /// operation has passed, or is not issued yet, in which case it will get one.
    pub(super) fn checkpoint(
        self: &Arc<Self>,
        ledger: &mut Ledger,
        number: u64,
    ) -> Option<Checkpoint> {
        if self.has_passed(number) {
            return None;
        }
        if self.issued.get() < number {
            ledger.fence_wanted = ledger.fence_wanted.max(number);
            return None;
        }
        if ledger.fenced < number {
            self.place_fence(ledger);
        }
        let first = ledger.fences.partition_point(|checkpoint| checkpoint.number < number);
        ledger.fences.get(first).cloned()
    }

    /// Makes sure that operation `number` is seen to pass without anybody waiting. Never blocks.
    pub(crate) fn watch(self: &Arc<Self>, number: u64) {
        let Some(native) = self.native.as_ref().filter(|_| !self.has_passed(number)) else {
            return;
        };
        let _call = driver_call();
        if let Some(mut ledger) = native.ledger.try_lock() {
            self.checkpoint(&mut ledger, number);
        } else if native.wanted_meanwhile.fetch_max(number, Ordering::AcqRel) == 0 {
            // The lock's holder may be inside a driver call that blocks. One of puna's threads waits for
            // the lock instead, on behalf of all who ask meanwhile.
            let timeline = self.clone();
            threads::spawn(move || timeline.grant_wishes());
        }
    }

    fn grant_wishes(self: &Arc<Self>) {
        if let Some((native, mut ledger)) = self.native.as_ref().zip(self.lock_ledger()) {
            let last = native.wanted_meanwhile.swap(0, Ordering::AcqRel);
            ledger.fence_wanted = ledger.fence_wanted.max(last);
            self.place_fence(&mut ledger);
        }
    }

    /// Has the stream wait for a dependency that a peer has issued, and says whether that worked.
    pub(super) fn wait_on_stream(
        &self,
        number: u64,
        label: OperationLabel,
        dependency: &Dependency,
    ) -> bool {
        if self.lock_ledger().is_some_and(|ledger| ledger.has_waited_for(dependency)) {
            return true;
        }
        let other = &dependency.after.timeline;
        let _call = driver_call();
        let checkpoint = (other.lock_ledger())
            .and_then(|mut ledger| other.checkpoint(&mut ledger, dependency.after.number));
        let Some(fence) = checkpoint.and_then(|checkpoint| checkpoint.fence) else {
            return false;
        };
        if let Err(error) = self.with_stream(|stream| stream.wait_for(&*fence)) {
            self.fail(number, error.at(label.site));
            return false;
        }
        if let Some(mut ledger) = self.lock_ledger() {
            ledger.add_wait(number, dependency);
        }
        true
    }

    /// Whether operation `number`, which is issued, has failed or may turn out to have.
    pub(super) fn may_fail(&self, number: u64) -> bool {
        // A failure is recorded before the completed count moves, so it is looked for afterwards.
        let completed = self.last_completed();
        let is_open =
            |native: &DriverStream| native.last_fallible.load(Ordering::Acquire) > completed;
        number > completed && self.native.as_ref().is_some_and(is_open) || self.has_failed(number)
    }

    /// Records that operation `number` uses results from another stream which may yet fail.
    pub(super) fn note_import(&self, number: u64) {
        if let Some(native) = &self.native {
            native.last_import.store(number, Ordering::Release);
            native.last_fallible.store(number, Ordering::Release);
        }
    }

    /// The last such operation, unless it has passed. A kernel cannot see the failures of other
    /// streams, so a guarded one is held until then.
    #[inline]
    pub(super) fn unsettled_import(&self) -> Option<u64> {
        let last = self.native.as_ref()?.last_import.load(Ordering::Acquire);
        (!self.has_passed(last)).then_some(last)
    }

    #[inline]
    fn with_stream<R>(&self, call: impl FnOnce(&mut dyn Stream) -> Result<R>) -> Result<R> {
        let Some(native) = &self.native else {
            return Err(Error::unsupported(format!("{} has no streams", self.device())));
        };
        let _call = driver_call();
        match &mut *native.stream.lock() {
            Some(stream) => call(&mut **stream),
            None => Err(Error::invalid("the queue is closed")),
        }
    }

    /// The API's handle of the stream, or zero on the CPU.
    pub(crate) fn native_handle(&self) -> usize {
        self.native.as_ref().map_or(0, |native| native.handle)
    }

    /// Memory from the driver's pool, for operations submitted from now on.
    pub(crate) fn allocate_on_stream(&self, bytes: usize) -> Result<Address> {
        self.with_stream(|stream| stream.allocate(bytes))
    }

    pub(super) fn take_stream(&self) -> Option<(Box<dyn Stream>, StreamOptions)> {
        let native = self.native.as_ref()?;
        Some((native.stream.lock().take()?, native.options))
    }

    /// Waits for what the driver has been given, when the process exits.
    pub(crate) fn quiesce(&self) {
        if self.native.is_some() && !self.has_passed(self.issued.get()) {
            drop(self.with_stream(|stream| stream.synchronize()));
        }
    }
}
