//! What a launch does about lengths that only the device knows, before any item runs.
//!
//! The binder writes the steps. The CPU follows them when the launch starts, and for other devices the pass `lengths`
//! puts them at the top of the kernel. Nothing changes a length while a launch reads it, so all threads agree.

use super::{FailureSite, Kernel, PortId, SiteId, Subject, Wording};

/// `Read` and `Set` each take the next of the launch's words. The others use the length that was read last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LengthStep {
    /// Reads a port's length, or the range's, and fails if it is past its capacity.
    Read {
        of: Option<PortId>,
        /// Whether it is then divided and multiplied.
        is_scaled: bool,
    },
    /// It is the extent of the launch.
    Range,
    /// It is the extent of a port.
    Extent(PortId),
    /// Fails unless it is the extent of the launch.
    Equal(PortId),
    /// Fails unless the port's segments end within it.
    Covers(PortId),
    /// Makes the launch's extent the length of a port, and fails if that is past its capacity.
    Set(PortId),
}

impl LengthStep {
    pub fn takes_word(self) -> bool {
        matches!(self, Self::Read { .. } | Self::Set(_))
    }

    /// Whether a launch of no items has to take it too.
    pub fn needs_no_items(self) -> bool {
        matches!(self, Self::Range | Self::Equal(_) | Self::Set(_))
    }

    /// How it fails, if it can. The message takes what it found, and what it compared that with.
    pub fn failure(self, kernel: &Kernel) -> Option<FailureSite> {
        let (port, pieces) = match self {
            Self::Range | Self::Extent(_) => return None,
            Self::Read { of, .. } => (of, ["has length ", ", which is past its capacity of "]),
            Self::Equal(port) => (Some(port), ["has length ", ", but the launch is over "]),
            Self::Covers(port) => (Some(port), ["has length ", ", but its segments need "]),
            Self::Set(port) => {
                (Some(port), ["would get length ", ", which is past its capacity of "])
            }
        };
        let name =
            port.map_or("its range".to_owned(), |port| format!("`{}`", kernel.ports[port].name));
        let pieces = vec![format!("{name} {}", pieces[0]), pieces[1].to_owned(), String::new()];
        let subject = port.map(|port| Subject { port, axis: None });
        Some(FailureSite {
            wording: Wording::Pieces(pieces, vec![false; 2]),
            subject,
            file: "",
            line: 0,
        })
    }
}

impl Kernel {
    /// The form of this kernel that first takes `steps`.
    #[must_use]
    pub fn with_lengths(&self, steps: &[LengthStep]) -> Self {
        let mut kernel = self.clone();
        for &step in steps {
            let site: Option<SiteId> = step.failure(self).map(|site| kernel.sites.intern(site));
            kernel.lengths.push((step, site));
        }
        kernel
    }

    /// Whether only the device knows the extent of the launch.
    #[inline]
    pub fn has_range_on_device(&self) -> bool {
        self.lengths.iter().any(|(step, _)| *step == LengthStep::Range)
    }
}
