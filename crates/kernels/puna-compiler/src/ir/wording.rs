//! What a kernel says when it fails or prints. A device sends only numbers, and the host words them.

use std::fmt;
use std::panic::catch_unwind;

use puna_syntax::Output;

use super::{GlobalId, PortId};

/// How many numbers a failure can bring: those of `puna_core::hal::AbortRecord`.
pub const MOST_REPORTED_NUMBERS: usize = 30;
/// How many prints of one launch are kept.
pub const MOST_PRINTS: usize = 4096;

/// The numbers of some values in the order of their types' parts, each as its bits, extended to 64.
pub type Words<'a> = std::slice::Iter<'a, u64>;

/// Rebuilds values from their numbers, and passes them to the `write!` that the user's macro stands for.
#[derive(Clone, Copy, Debug)]
pub struct Formatter(pub fn(&mut Words<'_>, &mut fmt::Formatter<'_>) -> fmt::Result);

impl PartialEq for Formatter {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wording {
    /// The text around some integers, and for each whether it has a sign.
    Pieces(Vec<String>, Vec<bool>),
    /// The user's format string, with the count of its values' numbers.
    Formatted(&'static str, Formatter, usize),
}

impl Wording {
    pub fn plain(text: &str) -> Self {
        Self::Pieces(vec![text.to_owned()], Vec::new())
    }

    /// How many numbers it takes.
    pub fn numbers(&self) -> usize {
        match self {
            Self::Pieces(_, is_signed) => is_signed.len(),
            Self::Formatted(_, _, numbers) => *numbers,
        }
    }

    pub fn template(&self) -> String {
        match self {
            Self::Pieces(pieces, _) => pieces.join("{}"),
            Self::Formatted(template, ..) => (*template).to_owned(),
        }
    }

    pub fn text(&self, numbers: &[u64]) -> String {
        match self {
            Self::Pieces(pieces, is_signed) => {
                let mut integers = numbers.iter().zip(is_signed).map(|(bits, &is_signed)| {
                    if is_signed { bits.cast_signed().to_string() } else { bits.to_string() }
                });
                let with_integer =
                    |piece: &String| piece.clone() + &integers.next().unwrap_or_default();
                pieces.iter().map(with_integer).collect()
            }
            &Self::Formatted(template, Formatter(write), _) => {
                // The user's `Display` may panic, and so does a width that is out of range.
                catch_unwind(|| fmt::from_fn(|f| write(&mut numbers.iter(), f)).to_string())
                    .unwrap_or_else(|_| format!("formatting {template:?} panicked"))
            }
        }
    }
}

/// The parameter that a failure is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject {
    pub port: PortId,
    pub axis: Option<usize>,
}

/// The prints of a kernel that has some.
///
/// They go to a hidden global, of which each launch has an instance of its own. Its first two `u32` count the prints,
/// low half first. [`MOST_PRINTS`] rows of `u64` follow, each with a position in `sites` and then that print's numbers.
#[derive(Clone, Debug)]
pub struct Prints {
    pub global: GlobalId,
    pub sites: Vec<(Wording, Output)>,
}

impl Prints {
    pub fn row_length(&self) -> usize {
        1 + self.sites.iter().map(|(wording, _)| wording.numbers()).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::{Formatter, Wording};

    #[test]
    fn a_panic_in_formatting_becomes_text() {
        let padded = Formatter(|words, f| write!(f, "{:1$}", 7, words.as_slice()[0] as usize));
        let wording = Wording::Formatted("{:1$}", padded, 1);
        assert_eq!(wording.text(&[3]), "  7");
        assert_eq!(wording.text(&[1 << 20]), "formatting \"{:1$}\" panicked");
    }
}
