//! How often each kernel, copy and fill ran, and for how long.

use std::collections::HashMap;
use std::fmt;
use std::io::Write;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::runtime::sync::Mutex;
use crate::{Device, Error, Result};

/// How many times something ran, and its time in all.
type Totals = HashMap<(Device, &'static str), (u64, Duration)>;

/// The count and time of each kernel, copy and fill of the queues that were [given it](crate::QueueOptions::profile).
///
/// A driver's device is timed by its own clock. Clones are handles to the same figures, and it displays as a table.
///
/// ```
/// let profile = puna::Profile::new();
/// let queue = puna::default_device()?.queue_with(puna::QueueOptions::new().profile(&profile))?;
/// queue.fill(&mut queue.alloc(1000)?, 1.0)?;
/// queue.wait()?;
/// assert_eq!((&*profile.rows()[0].name, profile.rows()[0].count), ("fill", 1));
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Profile(Arc<Mutex<Totals>>);

/// What a [`Profile`] knows of one kernel, or one kind of copy or fill, on one device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProfileRow {
    /// The device of its queues.
    pub device: Device,
    /// The kernel's name, or else `fill`, `memset`, `copy`, `copy to device` or `copy to host`.
    pub name: String,
    /// How many times it ran.
    pub count: u64,
    /// The sum of their times.
    pub time: Duration,
    /// Its fraction of the time of all the rows.
    pub share: f64,
}

/// The profile that `PUNA_PROFILE` asks for, or the complaint about its value.
static OF_PROCESS: LazyLock<Result<Option<Profile>, String>> = LazyLock::new(|| {
    match std::env::var_os("PUNA_PROFILE").unwrap_or_default() {
        value if value.is_empty() || value == "0" => Ok(None),
        value if value == "1" => {
            // SAFETY: the handler is a plain function that stays valid, and does not unwind.
            unsafe { libc::atexit(print_at_exit) };
            Ok(Some(Profile::new()))
        }
        value => Err(format!("PUNA_PROFILE is {value:?}, but must be 0 or 1")),
    }
});

extern "C" fn print_at_exit() {
    if let Some(profile) = Profile::of_process() {
        _ = std::io::stderr().write_all(profile.to_string().as_bytes());
    }
}

impl Profile {
    /// A profile with no rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// With `PUNA_PROFILE=1`, the profile of every queue, which is printed at exit.
    pub fn of_process() -> Option<Self> {
        OF_PROCESS.clone().ok().flatten()
    }

    /// The rows, longest first. They hold all the work that has been waited for.
    pub fn rows(&self) -> Vec<ProfileRow> {
        let totals = Vec::from_iter(self.0.lock().clone());
        let whole: Duration = totals.iter().map(|(_, (_, time))| time).sum();
        let mut rows = Vec::from_iter(totals.into_iter().map(|((device, name), (count, time))| {
            let share = if whole.is_zero() { 0.0 } else { time.div_duration_f64(whole) };
            ProfileRow { device, name: name.to_owned(), count, time, share }
        }));
        rows.sort_by(|one, other| {
            other.time.cmp(&one.time).then_with(|| one.name.cmp(&other.name))
        });
        rows
    }

    /// Forgets the figures so far, such as those of a warm-up.
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows();
        let width = rows.iter().map(|row| row.name.chars().count()).fold(9, usize::max);
        writeln!(f, "{:width$}      count     total ms      mean us   share  device", "operation")?;
        for ProfileRow { device, name, count, time, share } in rows {
            let (total, percent) = (time.as_secs_f64() * 1e3, share * 1e2);
            let mean = total * 1e3 / count as f64;
            writeln!(
                f,
                "{name:width$} {count:10} {total:12.3} {mean:12.2} {percent:6.1}%  {device}"
            )?;
        }
        Ok(())
    }
}

/// Where the times of one queue's operations go.
#[derive(Clone)]
pub(crate) struct Recorder {
    device: Device,
    profiles: [Option<Profile>; 2],
}

impl Recorder {
    /// For a queue with this profile of its own, unless nobody wants its times.
    #[track_caller]
    pub(crate) fn new(device: &Device, own: Option<&Profile>) -> Result<Option<Self>> {
        let of_process = match &*OF_PROCESS {
            Ok(profile) => profile.clone(),
            Err(complaint) => return Err(Error::invalid(complaint)),
        };
        let is_other = |own: &&Profile| !of_process.iter().any(|all| Arc::ptr_eq(&all.0, &own.0));
        let profiles = [own.filter(is_other).cloned(), of_process];
        Ok(profiles.iter().any(Option::is_some).then(|| Self { device: device.clone(), profiles }))
    }

    /// The profile that the queue was given.
    pub(crate) fn own(&self) -> Option<&Profile> {
        self.profiles[0].as_ref()
    }

    pub(crate) fn add(&self, name: &'static str, time: Duration) {
        for Profile(totals) in self.profiles.iter().flatten() {
            let mut totals = totals.lock();
            let total = totals.entry((self.device.clone(), name)).or_default();
            *total = (total.0 + 1, total.1.saturating_add(time));
        }
    }
}
