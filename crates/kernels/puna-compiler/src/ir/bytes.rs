//! Values as a device's compiler lays them out.

use smallvec::SmallVec;

/// The bytes of one value. A small one needs no allocation, since launches encode their arguments this way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes(SmallVec<[u8; 64]>);

impl Bytes {
    #[inline]
    pub fn align(&mut self, alignment: usize) {
        self.0.resize(self.0.len().next_multiple_of(alignment), 0);
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    pub fn as_slice(&self) -> &[u8] {
        &self.0
    }
}
