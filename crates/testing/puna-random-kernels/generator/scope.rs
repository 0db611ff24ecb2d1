//! The generator's state: what the code that is being written can name, read and change.

use fastrand::Rng;

use crate::methods::Methods;
use crate::types::{self, TYPES, TypeName};

/// The few names that most variables share, so that they shadow each other.
pub const SHARED_NAMES: [&str; 3] = ["a", "b", "int"];
/// The label that a template and its caller both have.
pub const SHARED_LABEL: &str = "x";

/// A part of the language that can be switched off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    /// `r#a` beside `a`.
    RawNames,
    /// Names that look like something else: constants without a capital in patterns, and a user's `cmp::max`.
    Lookalikes,
    /// Functions that a `macro_rules` macro writes.
    Templates,
    /// Structs' methods, traits and operators.
    Methods,
    /// Side effects in indices, receivers and the targets of assignments.
    Effects,
    /// Enums, `Option`, closures in variables, slices, iterators, and references that are chosen at run time.
    Library,
}

impl Construct {
    pub const ALL: [Self; 6] = [
        Self::RawNames,
        Self::Lookalikes,
        Self::Templates,
        Self::Methods,
        Self::Effects,
        Self::Library,
    ];
}

/// A variable or a parameter, or a part of one.
#[derive(Clone)]
pub struct NamedPlace {
    /// In a template, a name that starts with `$` is the caller's, and differs from the one without.
    pub variable: String,
    /// `%` stands for the variable, and each `#` for an index below the next of `lengths`.
    pub pattern: String,
    pub lengths: Vec<usize>,
    pub ty: TypeName,
    pub is_mutable: bool,
}

impl NamedPlace {
    pub fn is_indexed(&self) -> bool {
        !self.lengths.is_empty()
    }
}

/// Whose tokens are being written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// Those of ordinary code.
    Module,
    /// Those of a macro, which mixes its own names with its caller's.
    Template,
    /// Those of an expression that is passed to the macro.
    Caller,
}

pub struct Generator {
    pub random: Rng,
    constructs: Vec<Construct>,
    pub places: Vec<NamedPlace>,
    /// The labels of the loops that a jump can leave.
    pub loops: Vec<String>,
    /// The functions so far. Each takes a value and a `&mut` of its type, and returns another.
    pub helpers: Vec<(String, TypeName)>,
    pub methods: Methods,
    /// The variable that many operands of the current statement read or change, so that their order shows.
    pub watched: Option<NamedPlace>,
    /// Whether a divisor may be zero, an index out of bounds, and an assertion false.
    pub may_fail: bool,
    /// Whether to write only operations of an instruction or two.
    pub is_light: bool,
    /// Whether the function has the option `fuse`.
    pub fuses: bool,
    /// Whether to leave out what would keep a kernel from running in groups.
    pub is_grouped: bool,
    /// What leaves the function early, if anything may.
    pub exit: Option<String>,
    pub author: Author,
    /// The expressions that the current template takes from its caller.
    pub fragments: Vec<String>,
    names: usize,
}

impl Generator {
    pub fn new(seed: u64, constructs: &[Construct]) -> Self {
        Self {
            random: Rng::with_seed(seed),
            constructs: constructs.to_vec(),
            places: Vec::new(),
            loops: Vec::new(),
            helpers: Vec::new(),
            methods: Methods::default(),
            watched: None,
            may_fail: false,
            is_light: false,
            fuses: false,
            is_grouped: false,
            exit: None,
            author: Author::Module,
            fragments: Vec::new(),
            names: 0,
        }
    }

    pub fn writes(&self, construct: Construct) -> bool {
        self.constructs.contains(&construct)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// The same on hosts of 32 and 64 bits.
    pub fn below(&mut self, limit: usize) -> usize {
        self.random.u32(..limit as u32) as usize
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    /// A type for a variable. Structs come more often when they have methods.
    pub fn any_type(&mut self) -> TypeName {
        match self.writes(Construct::Methods) && self.one_in(4) {
            true => self.pick(types::STRUCTS),
            false => self.pick(&TYPES),
        }
    }

    /// A name that nothing else has.
    pub fn unique(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// A name for a new variable, which often shadows another.
    pub fn name(&mut self) -> String {
        let name = self.pick(&SHARED_NAMES);
        match (self.author, self.below(6)) {
            (Author::Module, 0..2) => self.unique("v"),
            (Author::Module, _) | (Author::Template, 0..3) => name.to_owned(),
            (Author::Template | Author::Caller, _) => format!("${name}"),
        }
    }

    /// A label for a new loop. Only in a template does it repeat the spelling of an outer one, since rustc
    /// warns of a label that shadows another, and no attribute silences that.
    pub fn label(&mut self) -> String {
        let is_callers = self.author == Author::Template && self.random.bool();
        let label = format!("{}{SHARED_LABEL}", if is_callers { '$' } else { '\'' });
        if self.loops.contains(&label) { self.unique("'l") } else { label }
    }

    /// One of the ways to write `name`.
    pub fn spell(&mut self, name: &str) -> String {
        let is_raw =
            self.writes(Construct::RawNames) && SHARED_NAMES.contains(&name) && self.one_in(3);
        format!("{}{name}", if is_raw { "r#" } else { "" })
    }

    /// Brings a variable into scope, and returns it as its declaration spells it.
    pub fn declare(&mut self, variable: &str, ty: TypeName, is_mutable: bool) -> String {
        self.hide(variable);
        self.declare_part(variable, "%", &[], ty, is_mutable);
        self.spell(variable)
    }

    /// The same for a variable that holds a reference to a `ty`.
    pub fn declare_reference(&mut self, variable: &str, ty: TypeName, is_mutable: bool) -> String {
        self.hide(variable);
        self.declare_part(variable, "(*%)", &[], ty, is_mutable);
        for &(field, lengths, ty) in types::fields(ty) {
            self.declare_part(variable, &format!("%{field}"), lengths, ty, is_mutable);
        }
        self.spell(variable)
    }

    /// Adds a place within `variable`, and the fields within that place.
    pub fn declare_part(
        &mut self,
        variable: &str,
        pattern: &str,
        lengths: &[usize],
        ty: TypeName,
        is_mutable: bool,
    ) {
        for &(field, inner, ty) in [("", &[][..], ty)].iter().chain(types::fields(ty)) {
            let (variable, pattern) = (variable.to_owned(), format!("{pattern}{field}"));
            let lengths = [lengths, inner].concat();
            self.places.push(NamedPlace { variable, pattern, lengths, ty, is_mutable });
        }
    }

    /// For a variable that is shadowed, or borrowed mutably.
    pub fn hide(&mut self, variable: &str) {
        self.places.retain(|place| place.variable != variable);
    }

    /// For a variable that is borrowed.
    pub fn freeze(&mut self, variable: &str) {
        let parts = self.places.iter_mut().filter(|place| place.variable == variable);
        parts.for_each(|place| place.is_mutable = false);
    }

    /// A place in scope that `fits`.
    pub fn find(&mut self, fits: impl Fn(&NamedPlace) -> bool) -> Option<NamedPlace> {
        let fitting: Vec<_> = self.places.iter().filter(|place| fits(place)).cloned().collect();
        (!fitting.is_empty()).then(|| self.pick(&fitting))
    }

    /// Undoes afterwards what `write` declares, hides or freezes.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.places.clone(), self.loops.clone(), self.exit.clone());
        let written = write(self);
        (self.places, self.loops, self.exit) = outer;
        written
    }

    /// For a guard or a closure, which neither changes outer variables nor jumps out.
    pub fn sealed<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|generator| {
            (generator.loops, generator.exit) = (Vec::new(), None);
            generator.places.iter_mut().for_each(|place| place.is_mutable = false);
            write(generator)
        })
    }
}
