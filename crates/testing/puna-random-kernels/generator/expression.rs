//! Random expressions of a given type.

use crate::scope::{Author, Construct, Generator, NamedPlace};
use crate::types::{INTEGERS, NUMBERS, SCALARS, STRUCTS, TypeName, is_float};

// In a form, `$` stands for an operand of the result's type, `?` for any integer, `@` for a `u32`, `~` for a
// divisor and `T` for the type.

const INTEGER_FORMS: &str = "($ + $); ($ - $); ($ * $); ($ / ~); ($ % ~); ($ & $); ($ | $); ($ ^ $); ($ << ?); \
    ($ >> ?); (!$); ($ + 1); (3 * $); $.min($); $.max($); $.saturating_add($); $.saturating_sub($); \
    $.saturating_mul($); $.wrapping_neg(); $.rotate_left(@); $.rotate_right(@); $.swap_bytes(); $.reverse_bits(); \
    $.pow(@ % 9); $.div_euclid(~); $.rem_euclid(~); $.midpoint($); ($.abs_diff($) as T); $.clamp(1, 100); \
    ($.count_ones() as T); ($.leading_zeros() as T); ($.trailing_zeros() as T); $.overflowing_sub($).0; \
    $.wrapping_div(nonzero($)); $.wrapping_rem(nonzero($)); std::cmp::max($, $)";
const SIGNED_FORMS: &str = "(-$); $.abs(); $.signum(); ($.unsigned_abs() as T)";
const UNSIGNED_FORMS: &str = "$.div_ceil(~); $.next_power_of_two(); (($ | 1).ilog2() as T)";
/// Adding zero hides which of two zeros `min` and `max` choose, which Rust leaves open too.
const FLOAT_FORMS: &str = "($ + $); ($ - $); ($ * $); ($ / $); ($ % $); (-$); ($ * 0.1); $.abs(); $.sqrt(); \
    $.floor(); $.ceil(); $.round(); $.trunc(); $.fract(); $.recip(); $.signum(); $.mul_add($, $); \
    ($.min($) + 0.0); ($.max($) + 0.0); $.clamp(-2.5, 1e9); $.powi(@ as i32 % 5); $.rem_euclid($); \
    $.div_euclid($); $.midpoint($); $.next_up(); $.to_radians()";
/// Under `fuse`, `Fused` marks each product that is rounded with its sum. The others must stay out of sums.
const FUSED_FORMS: &str = "($ * Fused($) + $); (($ * Fused($)) - $); ($ + $ * Fused($)); ($ - ($ * Fused($))); \
    ($ * $ + $ * Fused($)); ($ * $ - $ * Fused(0.1)); ($ * $ * Fused($) + $); (-($ * $) + $); ($ * $ / 3.0 + $); \
    ($ - $); $.abs()";
const LIGHT_FORMS: &str = "($ + $); ($ - $); ($ * $); ($ + $); ($ - $)";
const BOOL_FORMS: &str = "($ && $); ($ || $); ($ ^ $); ($ & $); (!$); ($ == $); ($ < $)";
const TESTS: &str = "($ < $); ($ <= $); ($ > $); ($ >= $); ($ == $); ($ != $)";
const FLOAT_TESTS: &str =
    "$.is_nan(); $.is_finite(); $.is_infinite(); $.is_normal(); $.is_subnormal()";
const INTEGER_TESTS: &str =
    "$.overflowing_add($).1; $.overflowing_sub($).1; matches!($, 0 | 3..=99)";

/// The starts of the names of the constants that patterns use. Each ends in its type.
const CONSTANTS: [(&str, u8); 3] = [("ONE_", 1), ("kThirtyOne_", 31), ("五", 5)];

pub fn constant_declarations() -> String {
    let declare = |ty| CONSTANTS.map(|(name, value)| format!("const {name}{ty}: {ty} = {value}; "));
    INTEGERS.iter().flat_map(declare).collect::<String>() + "\n"
}

impl Generator {
    /// The text can stand before a `.` or beside any operator.
    pub fn expression(&mut self, ty: TypeName, depth: usize) -> String {
        if self.author == Author::Template && self.one_in(8) {
            return self.fragment(ty, depth);
        }
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        if self.one_in(6)
            && let Some(call) = self.method_call(ty, depth)
        {
            return call;
        }
        if self.writes(Construct::Library) && !self.is_light && self.one_in(12) {
            return self.library_form(ty, depth);
        }
        match self.below(17) {
            0 | 1 => match self.find(|place| place.ty == ty) {
                Some(place) => self.place(&place, depth),
                None => self.leaf(ty),
            },
            2 => {
                let [test, then, otherwise] = ["bool", ty, ty].map(|ty| self.expression(ty, depth));
                format!("(if {test} {{ {then} }} else {{ {otherwise} }})")
            }
            3 if !self.is_light => self.choice(ty, depth),
            4 => self.effect(ty, depth),
            5 => self.binding(ty, depth),
            _ if STRUCTS.contains(&ty) => match self.operation(ty, depth) {
                Some(operation) => operation,
                None => self.construction(ty, depth),
            },
            6..9 if ty == "bool" => self.form(&[BOOL_FORMS], ty, depth),
            _ if ty == "bool" => self.test(depth),
            6..9 => {
                let from = self.pick(if is_float(ty) { NUMBERS } else { SCALARS });
                format!("({} as {ty})", self.expression(from, depth))
            }
            _ if self.is_light => self.form(&[LIGHT_FORMS], ty, depth),
            _ if is_float(ty) && self.fuses => self.form(&[FUSED_FORMS], ty, depth),
            _ if is_float(ty) => self.form(&[FLOAT_FORMS], ty, depth),
            9 if self.writes(Construct::Lookalikes) && self.one_in(3) => {
                self.form(&["cmp::max($, $)"], ty, depth)
            }
            _ if ty.starts_with('i') => self.form(&[INTEGER_FORMS, SIGNED_FORMS], ty, depth),
            _ => self.form(&[INTEGER_FORMS, UNSIGNED_FORMS], ty, depth),
        }
    }

    /// The text of `place`, with random indices.
    pub fn place(&mut self, place: &NamedPlace, depth: usize) -> String {
        let NamedPlace { variable, pattern, lengths, .. } = place;
        let (mut pieces, mut base) = (pattern.split('#'), self.spell(variable));
        let indices: Vec<_> = self.scoped(|generator| {
            if !generator.writes(Construct::Effects) {
                return generator.sealed(|generator| generator.indices(lengths, depth));
            }
            // `stepped` takes a whole variable: neither a parameter nor what a reference points to.
            let is_own = pattern.starts_with("%[#") && place.is_mutable;
            let counter =
                generator.watched_now().filter(|at| at.is_mutable && at.variable != *variable);
            if let Some(counter) = counter.filter(|_| is_own && generator.random.bool()) {
                base = format!("stepped(&mut {base}, &mut {})", generator.place(&counter, 0));
                generator.hide(variable);
            }
            generator.freeze(variable);
            generator.indices(lengths, depth)
        });
        let start = pieces.next().unwrap_or_default().replace('%', &base);
        indices.iter().zip(pieces).fold(start, |text, (index, piece)| text + index + piece)
    }

    /// The same for a place that will be borrowed mutably. Kernels index through `IndexMut`, so the indices
    /// cannot read the array itself.
    pub fn place_to_borrow(&mut self, place: &NamedPlace, depth: usize) -> String {
        self.scoped(|generator| {
            generator.hide(&place.variable);
            generator.place(place, depth)
        })
    }

    fn indices(&mut self, lengths: &[usize], depth: usize) -> Vec<String> {
        let index = |&length: &usize| {
            let length = length + usize::from(self.may_fail && self.one_in(20));
            let watched = self.watched_operand("usize").filter(|_| !self.one_in(3));
            format!("{} % {length}", watched.unwrap_or_else(|| self.expression("usize", depth)))
        };
        lengths.iter().map(index).collect()
    }

    pub fn divisor(&mut self, ty: TypeName, depth: usize) -> String {
        let value = self.expression(ty, depth);
        match self.may_fail && self.one_in(6) {
            true => format!("not_minus_one({value})"),
            false => format!("not_minus_one(nonzero({value}))"),
        }
    }

    fn form(&mut self, lists: &[&str], ty: TypeName, depth: usize) -> String {
        let forms = Vec::from_iter(lists.iter().flat_map(|list| list.split("; ")));
        let form = self.pick(&forms);
        let fill = |symbol| match symbol {
            '$' => self.expression(ty, depth),
            '@' => self.expression("u32", depth),
            '~' => self.divisor(ty, depth),
            '?' => {
                let ty = self.pick(INTEGERS);
                self.expression(ty, depth)
            }
            'T' => ty.to_owned(),
            other => other.to_string(),
        };
        form.chars().map(fill).collect()
    }

    fn test(&mut self, depth: usize) -> String {
        if let Some(comparison) = self.one_in(6).then(|| self.comparison(depth)).flatten() {
            return comparison;
        }
        let ty = self.pick(NUMBERS);
        self.form(&[TESTS, if is_float(ty) { FLOAT_TESTS } else { INTEGER_TESTS }], ty, depth)
    }

    /// The watched variable, unless it is hidden here, and with the mutability that it has here.
    fn watched_now(&mut self) -> Option<NamedPlace> {
        let NamedPlace { variable, pattern, ty, .. } = self.watched.clone()?;
        self.find(|place| (&place.variable, &place.pattern, place.ty) == (&variable, &pattern, ty))
    }

    /// A number that reads the watched variable, and may change it.
    fn watched_operand(&mut self, ty: TypeName) -> Option<String> {
        let counter = self.watched_now().filter(|_| NUMBERS.contains(&ty))?;
        let text = self.place(&counter, 0);
        Some(match counter.is_mutable && self.random.bool() {
            true => format!("(step(&mut {text}) as {ty})"),
            false => format!("({text} as {ty})"),
        })
    }

    fn leaf(&mut self, ty: TypeName) -> String {
        if let Some(operand) = self.watched_operand(ty).filter(|_| self.one_in(3)) {
            return operand;
        }
        match self.find(|place| place.ty == ty && !place.is_indexed()) {
            Some(place) if !self.one_in(6) => self.place(&place, 0),
            _ if STRUCTS.contains(&ty) => self.construction(ty, 0),
            // A literal would make much of the code around it constant.
            None if NUMBERS.contains(&ty) && !self.one_in(4) => {
                match self.find(|place| NUMBERS.contains(&place.ty) && !place.is_indexed()) {
                    Some(other) => format!("({} as {ty})", self.place(&other, 0)),
                    None => self.literal(ty),
                }
            }
            _ => self.literal(ty),
        }
    }

    fn literal(&mut self, ty: TypeName) -> String {
        let choices = match ty {
            "bool" => "true false",
            "f32" | "f64" => {
                "0.0T (-0.0T) 1T 0.1T (-2.5T) 255.5T 1e-40T 2147483648.0T (-1e19T) T::MAX T::MIN_POSITIVE \
                 T::INFINITY T::NAN"
            }
            _ if ty.starts_with('i') => "0T 1T (-1T) 2T (-7T) 31T 64T (-128T) T::MIN T::MAX",
            _ => "0T 1T 2T 7T 32T 63T 128T 0xffT T::MAX",
        };
        let choice = self.pick(&Vec::from_iter(choices.split_whitespace()));
        match choice.strip_prefix("T::") {
            Some(constant) => format!("{ty}::{constant}"),
            None => choice.replace('T', ty),
        }
    }

    /// A struct's literal. Fields are evaluated as they are written, not as they are declared.
    fn construction(&mut self, ty: TypeName, depth: usize) -> String {
        if ty == "Pair" {
            let [first, second] = ["u32", "i64"].map(|ty| self.expression(ty, depth));
            return format!("Pair({first}, {second})");
        }
        let [truth, single, short, real, byte] =
            ["bool", "f32", "i16", "f64", "u8"].map(|ty| self.expression(ty, 0));
        format!(
            "(Mixed {{ pair: ({truth}, {single}), shorts: [{short}; 3], real: {real}, byte: {byte} }})"
        )
    }

    fn choice(&mut self, ty: TypeName, depth: usize) -> String {
        let (subject, name) = (self.pick(INTEGERS), self.name());
        let usable = if self.writes(Construct::Lookalikes) { CONSTANTS.len() } else { 1 };
        let (constant, _) = self.pick(&CONSTANTS[..usable]);
        let value = self.expression(subject, depth);
        let [first, second, third] = [depth, 0, depth].map(|depth| self.expression(ty, depth));
        let rest = self.scoped(|generator| {
            let [bounded, other] = [(); 2].map(|()| generator.declare(&name, subject, false));
            let guard = generator.sealed(|generator| generator.expression("bool", depth));
            let [fourth, last] = [(); 2].map(|()| generator.expression(ty, 0));
            format!("{bounded} @ ..64 if {guard} => {fourth}, {other} => {last}")
        });
        format!(
            "(match {value} {{ 0 | {subject}::MAX => {first}, {constant}{subject} => {second}, \
             2..=7 => {third}, {rest} }})"
        )
    }

    /// A block or a closure with a variable of its own.
    fn binding(&mut self, ty: TypeName, depth: usize) -> String {
        let (own, name) = (self.pick(SCALARS), self.name());
        let value = self.expression(own, depth);
        let write = |generator: &mut Self| {
            (generator.declare(&name, own, false), generator.expression(ty, depth))
        };
        if self.random.bool() {
            let (name, result) = self.scoped(write);
            format!("({{ let {name} = {value}; {result} }})")
        } else {
            let (name, result) = self.sealed(write);
            format!("apply({value}, |{name}: {own}| {result})")
        }
    }

    /// An expression that changes a variable, so that the order of evaluation shows.
    fn effect(&mut self, ty: TypeName, depth: usize) -> String {
        let may_index = self.writes(Construct::Effects);
        let fits =
            |at: &NamedPlace| at.ty == ty && at.is_mutable && (may_index || !at.is_indexed());
        let Some(place) = self.find(fits) else { return self.leaf(ty) };
        let (target, value) = (self.place_to_borrow(&place, 0), self.expression(ty, depth));
        match self.helpers.iter().find(|(_, of)| *of == ty) {
            Some((helper, _)) => format!("{helper}({value}, &mut {target})"),
            None if self.random.bool() => format!("({{ {target} = {value}; {} }})", self.leaf(ty)),
            None => format!("exchange({value}, &mut {target})"),
        }
    }
}
