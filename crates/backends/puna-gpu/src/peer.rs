//! Direct access between two cards.

use puna_core::Result;

use crate::device::Gpu;
use crate::output;
use crate::status::PEER_ACCESS_ALREADY_ENABLED;

impl Gpu {
    /// Whether the two devices are wired to reach each other's memory.
    pub(crate) fn can_be_peers(&self, [first, second]: [usize; 2]) -> Result<bool> {
        let (first, second) = (self.vendor.device_id(first)?, self.vendor.device_id(second)?);
        // SAFETY: the driver checks both numbers.
        let reaches =
            |from, to| output(|can| unsafe { self.calls().can_access_peer.call(can, from, to) });
        Ok(reaches(first, second)? != 0 && reaches(second, first)? != 0)
    }

    pub(crate) fn enable_peer_access(&self, peer: &Self) -> Result<bool> {
        let can = self.can_be_peers([self.index, peer.index])?;
        if can {
            self.open_to(peer)?;
            peer.open_to(self)?;
        }
        Ok(can)
    }

    /// Lets `peer` reach this device's memory.
    fn open_to(&self, peer: &Self) -> Result<()> {
        if let Err(error) =
            peer.enter().and_then(|_current| self.vendor.enable_peer_access(self.index))
            && error.driver_status().is_none_or(|status| status.code != PEER_ACCESS_ALREADY_ENABLED)
        {
            return Err(error);
        }
        if !(self.has_pools && peer.has_pools) {
            return Ok(());
        }
        // A pool has access rights of its own.
        let _current = self.enter()?;
        let (calls, pool) = self.pool()?;
        // SAFETY: the device's pool is never destroyed.
        unsafe { self.vendor.open_pool(calls, pool, self.vendor.device_id(peer.index)?) }
    }
}
