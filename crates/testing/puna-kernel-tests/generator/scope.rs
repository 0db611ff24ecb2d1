//! What the code that is being written can name.

use fastrand::Rng;

pub type Scalar = &'static str;

/// The integers, signed ones first, then the floats, then `bool`.
pub const SCALARS: [Scalar; 13] =
    ["i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f32", "f64", "bool"];
pub const INTEGERS: &[Scalar] = SCALARS.split_at(10).0;
pub const NUMBERS: &[Scalar] = SCALARS.split_at(12).0;

/// A variable, or a part of one.
#[derive(Clone)]
pub struct Place {
    /// `#` stands for an index below `length`.
    pub text: String,
    pub length: usize,
    pub ty: Scalar,
    pub is_mutable: bool,
}

pub struct Generator {
    pub random: Rng,
    pub places: Vec<Place>,
    /// The labels of the loops that a jump can leave.
    pub loops: Vec<String>,
    /// The functions so far. Each takes a value and a `&mut` of its type, and returns another.
    pub helpers: Vec<(String, Scalar)>,
    /// Whether a divisor may be zero, and an index out of bounds.
    pub may_fail: bool,
    /// What leaves the function early, if anything may.
    pub exit: Option<String>,
    /// How many loops and `if`s hold phases so far.
    pub branches: usize,
    names: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            places: Vec::new(),
            loops: Vec::new(),
            helpers: Vec::new(),
            may_fail: false,
            exit: None,
            branches: 0,
            names: 0,
        }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// The same on hosts of 32 and 64 bits.
    pub fn below(&mut self, limit: usize) -> usize {
        self.random.u32(..limit as u32) as usize
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn declare(&mut self, text: impl Into<String>, ty: Scalar, is_mutable: bool) {
        self.declare_array(text, 0, ty, is_mutable);
    }

    pub fn declare_array(
        &mut self,
        text: impl Into<String>,
        length: usize,
        ty: Scalar,
        is_mutable: bool,
    ) {
        self.places.push(Place { text: text.into(), length, ty, is_mutable });
    }

    /// A place in scope that `fits`.
    pub fn find(&mut self, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting: Vec<_> = self.places.iter().filter(|place| fits(place)).cloned().collect();
        (!fitting.is_empty()).then(|| self.pick(&fitting))
    }

    /// Forgets afterwards what `write` declares.
    pub fn scoped(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.places.clone();
        let text = write(self);
        self.places = outer;
        text
    }

    /// For a guard, a closure or an index, which neither changes outer variables nor jumps out.
    pub fn sealed(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let (loops, exit) = (std::mem::take(&mut self.loops), self.exit.take());
        let text = self.scoped(|generator| {
            generator.places.iter_mut().for_each(|place| place.is_mutable = false);
            write(generator)
        });
        (self.loops, self.exit) = (loops, exit);
        text
    }
}
