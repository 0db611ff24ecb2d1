//! The words of the failures that the language itself causes, which are the same on every device.

/// The text around the values of a message.
pub type Pieces = &'static [&'static str];

pub const OUT_OF_BOUNDS: Pieces = &["index ", " is out of bounds for length ", ""];
pub const SLICE_PAST_END: Pieces = &["a slice that ends at ", " reaches past length ", ""];
pub const SLICE_BACKWARDS: Pieces = &["a slice starts at ", " but ends at ", ""];
pub const TILE_OUT_OF_BOUNDS: Pieces = &["a tile at ", " reaches past length ", ""];
pub const BEYOND_RADIUS: Pieces = &["offset ", " is beyond the window's radius of ", ""];
pub const APPEND_OVERFLOW: Pieces = &["appended more than the ", " elements that fit"];
pub const DIVISION_BY_ZERO: Pieces = &["division by zero"];
pub const ZERO_STEP: Pieces = &["the step of a loop is zero"];

/// Names the message of a `check` by a number other than zero, so that failed checks reduce with a vector `max`.
pub const fn check_number(text: &str, file: &str, line: u32) -> u32 {
    const fn mix(mut hash: u32, mut bytes: &[u8]) -> u32 {
        while let [byte, rest @ ..] = bytes {
            (hash, bytes) = ((hash ^ *byte as u32).wrapping_mul(0x0100_0193), rest);
        }
        hash
    }
    mix(mix(mix(0x811c_9dc5, text.as_bytes()), file.as_bytes()), &line.to_le_bytes()) | 1
}
