//! Whether the two devices can reach each other's memory, and who has asked for that.

use std::collections::HashSet;

use super::rules::{Failure, Outcome, require, status};
use super::{DEVICES, Driver, Handle, Vendor, device_of};

#[derive(Default)]
pub(super) struct Peers {
    /// `None` leaves it to the vendor.
    are_linked: Option<bool>,
    /// Whether each device has been given access to the other.
    has_access: [bool; DEVICES],
    /// The pools that the other device may use.
    pub open_pools: HashSet<Handle>,
}

impl Peers {
    pub fn are_linked(&self, vendor: Vendor) -> bool {
        self.are_linked.unwrap_or(vendor == Vendor::Cuda)
    }
}

impl Driver {
    /// Says whether the devices can be peers. At first CUDA's can, and HIP's cannot.
    pub fn link_devices(&self, are_linked: bool) {
        self.state().peers.are_linked = Some(are_linked);
    }

    /// Whether each device has been given access to the other, and how many pools have been opened to a peer.
    pub fn peer_access(&self) -> ([bool; 2], usize) {
        let peers = &self.state().peers;
        (peers.has_access, peers.open_pools.len())
    }

    pub(crate) fn can_access_peer(&self, device: usize, peer: usize) -> bool {
        device != peer && self.state().peers.are_linked(self.vendor)
    }

    pub(crate) fn enable_peer_access(&self, peer: usize, flags: u32) -> Outcome {
        let device = self.current_alive()?;
        require!(flags == 0 && device != peer, BadArgument, "flags {flags:#x}, for device {peer}");
        if !self.can_access_peer(device, peer) {
            return Err(Failure::Status(status::PEER_ACCESS_UNSUPPORTED));
        }
        match std::mem::replace(&mut self.state().peers.has_access[device], true) {
            true => Err(Failure::Status(status::PEER_ACCESS_ALREADY_ENABLED)),
            false => Ok(()),
        }
    }

    pub(crate) fn open_pool(&self, pool: Handle, peer: usize) -> Outcome {
        require!(self.state().memory.has_pool(pool), BadHandle, "{pool:#x} is not a live pool");
        require!(self.can_access_peer(peer, device_of(pool)), WrongDevice, "{peer} is no peer");
        self.state().peers.open_pools.insert(pool);
        self.alive(device_of(pool))
    }
}
