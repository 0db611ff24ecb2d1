//! A made-up pixel detector: four cylinders around a beam, each tiled with modules of 256 × 256 pixels.
//!
//! Lengths are in centimetres, and `z` runs along the beam. An azimuth `phi` is a `u32` that counts 2³² to the turn, so
//! differences wrap by themselves.

pub const LAYERS: usize = 4;
pub const RADII: [f32; LAYERS] = [3.0, 7.0, 11.0, 16.0];
/// A layer's modules, around the beam and along it.
pub const LADDERS: usize = 64;
pub const RINGS: usize = 8;
pub const MODULES: usize = LAYERS * LADDERS * RINGS;
/// The rows of a module, which lie around the beam, and its columns.
pub const SIDE: usize = 256;

pub const RADIANS_IN_STEP: f32 = std::f32::consts::TAU / (1u64 << 32) as f32;
pub const STEPS_IN_ROW: u32 = ((1u64 << 32) / (LADDERS * SIDE) as u64) as u32;
pub const COLUMN_WIDTH: f32 = 0.025;
pub const HALF_LENGTH: f32 = (RINGS * SIDE) as f32 * COLUMN_WIDTH / 2.0;

/// Clusters with fewer electrons are noise.
pub const LEAST_CHARGE: u32 = 8000;
/// The sectors of a layer, by which hits are looked up.
pub const SECTORS: usize = 2048;
pub const STEPS_IN_SECTOR: u32 = ((1u64 << 32) / SECTORS as u64) as u32;

/// A pixel that fired. An event lists them by module, then by column, and then by row.
#[derive(Clone, Copy, Debug, puna::Value, puna::Soa)]
pub struct Pixel {
    pub module: u16,
    pub column: u8,
    pub row: u8,
    pub count: u16,
}

/// How a module's counts become electrons.
#[derive(Clone, Copy, puna::Element)]
#[repr(C)]
pub struct Calibration {
    pub pedestal: u16,
    pub gain: u16,
}

#[puna::func]
impl Calibration {
    pub fn charge(self, count: u16) -> u32 {
        count.saturating_sub(self.pedestal) as u32 * self.gain as u32
    }
}

/// What a database would give for each module.
pub fn calibrations() -> Vec<Calibration> {
    let of = |module: u16| Calibration { pedestal: 40 + module % 17, gain: 20 + module % 7 };
    (0..MODULES as u16).map(of).collect()
}

/// Where a particle crossed a layer.
#[derive(Clone, Copy, Debug, puna::Value, puna::Soa)]
pub struct Hit {
    /// Counted through all layers, from the innermost.
    pub sector: u16,
    pub phi: u32,
    pub z: f32,
}

#[puna::func]
impl Hit {
    /// The centre of a cluster, from the sums of its pixels' charges, and of those times their rows and columns. The
    /// sums are integers, so the order in which a device adds them does not matter.
    pub fn of_cluster(module: usize, charge: u32, rows: u32, columns: u32) -> Hit {
        let (layer, ladder, ring) =
            (module / (LADDERS * RINGS), module / RINGS % LADDERS, module % RINGS);
        let (row, column) = (rows as f32 / charge as f32, columns as f32 / charge as f32);
        let phi = (ladder * SIDE) as u32 * STEPS_IN_ROW + (row * STEPS_IN_ROW as f32) as u32;
        let z = ((ring * SIDE) as f32 + column) * COLUMN_WIDTH - HALF_LENGTH;
        Hit { sector: (layer * SECTORS + (phi / STEPS_IN_SECTOR) as usize) as u16, phi, z }
    }
}

/// By how many radians a layer typically deflects a particle. Slow ones, which the magnet bends most, suffer most.
#[puna::func]
pub fn scattering(curvature: f32) -> f32 {
    5e-5 + 0.05 * curvature.abs()
}

/// The angle from one azimuth to another.
#[puna::func]
pub fn radians(from: u32, to: u32) -> f32 {
    to.wrapping_sub(from) as i32 as f32 * RADIANS_IN_STEP
}

/// The azimuth at an angle from another.
#[puna::func]
pub fn turned(phi: u32, radians: f32) -> u32 {
    phi.wrapping_add((radians * (1.0 / RADIANS_IN_STEP)) as i32 as u32)
}
