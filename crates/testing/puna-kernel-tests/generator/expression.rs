//! Random expressions of a given type.

use crate::scope::{Generator, INTEGERS, NUMBERS, Place, SCALARS, Scalar};

// In a form, `$` stands for an operand of the result's type, `?` for any integer, `@` for a `u32`, `~` for a
// divisor and `T` for the type.

const INTEGER_FORMS: &str = "($ + $); ($ - $); ($ * $); ($ / ~); ($ % ~); ($ & $); ($ | $); ($ ^ $); ($ << ?); \
    ($ >> ?); (!$); ($ + 1); (3 * $); $.min($); $.max($); $.saturating_add($); $.saturating_sub($); \
    $.saturating_mul($); $.wrapping_neg(); $.rotate_left(@); $.rotate_right(@); $.swap_bytes(); $.reverse_bits(); \
    $.pow(@ % 9); $.div_euclid(~); $.rem_euclid(~); $.midpoint($); ($.abs_diff($) as T); $.clamp(1, 100); \
    ($.count_ones() as T); ($.leading_zeros() as T); ($.trailing_zeros() as T); $.overflowing_sub($).0";
const SIGNED_FORMS: &str = "(-$); $.abs(); $.signum(); ($.unsigned_abs() as T)";
const UNSIGNED_FORMS: &str = "$.div_ceil(~); $.next_power_of_two(); (($ | 1).ilog2() as T)";
/// Adding zero hides which of two zeros `min` and `max` choose, which Rust leaves open too.
const FLOAT_FORMS: &str = "($ + $); ($ - $); ($ * $); ($ / $); ($ % $); (-$); ($ * 0.1); $.abs(); $.sqrt(); \
    $.floor(); $.ceil(); $.round(); $.trunc(); $.fract(); $.recip(); $.signum(); $.mul_add($, $); \
    ($.min($) + 0.0); ($.max($) + 0.0); $.clamp(-2.5, 1e9); $.powi(@ as i32 % 5); $.rem_euclid($); \
    $.div_euclid($); $.midpoint($); $.next_up(); $.to_radians()";
const BOOL_FORMS: &str = "($ && $); ($ || $); ($ ^ $); ($ & $); (!$); ($ == $); ($ < $)";
const TESTS: &str = "($ < $); ($ <= $); ($ > $); ($ >= $); ($ == $); ($ != $)";
const FLOAT_TESTS: &str =
    "$.is_nan(); $.is_finite(); $.is_infinite(); $.is_normal(); $.is_subnormal()";
const INTEGER_TESTS: &str =
    "$.overflowing_add($).1; $.overflowing_sub($).1; matches!($, 0 | 3..=99)";

impl Generator {
    pub fn literal(&mut self, ty: Scalar) -> String {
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

    pub fn place(&mut self, place: &Place, depth: usize) -> String {
        if place.length == 0 {
            return place.text.clone();
        }
        let length = place.length + usize::from(self.may_fail && self.below(30) == 0);
        let index = self.sealed(|generator| generator.expression("usize", depth));
        place.text.replace('#', &format!("{index} % {length}"))
    }

    pub fn divisor(&mut self, ty: Scalar, depth: usize) -> String {
        let value = self.expression(ty, depth);
        if self.may_fail && self.below(10) == 0 { value } else { format!("nonzero({value})") }
    }

    fn form(&mut self, lists: &[&str], ty: Scalar, depth: usize) -> String {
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

    /// It can stand before a `.` or beside any operator.
    pub fn expression(&mut self, ty: Scalar, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let is_float = |ty: Scalar| ty.starts_with('f');
        match self.below(16) {
            0 => match self.find(|place| place.ty == ty) {
                Some(place) => self.place(&place, depth),
                None => self.leaf(ty),
            },
            1 => {
                let [test, then, otherwise] = ["bool", ty, ty].map(|ty| self.expression(ty, depth));
                format!("(if {test} {{ {then} }} else {{ {otherwise} }})")
            }
            2 => self.choice(ty, depth),
            3 => self.effect(ty, depth),
            4..8 if ty == "bool" => self.form(&[BOOL_FORMS], ty, depth),
            _ if ty == "bool" => {
                let ty = self.pick(NUMBERS);
                self.form(
                    &[TESTS, if is_float(ty) { FLOAT_TESTS } else { INTEGER_TESTS }],
                    ty,
                    depth,
                )
            }
            4..7 => {
                let from = self.pick(if is_float(ty) { NUMBERS } else { &SCALARS });
                format!("({} as {ty})", self.expression(from, depth))
            }
            _ if is_float(ty) => self.form(&[FLOAT_FORMS], ty, depth),
            _ if ty.starts_with('i') => self.form(&[INTEGER_FORMS, SIGNED_FORMS], ty, depth),
            _ => self.form(&[INTEGER_FORMS, UNSIGNED_FORMS], ty, depth),
        }
    }

    fn leaf(&mut self, ty: Scalar) -> String {
        match self.find(|place| place.ty == ty && place.length == 0) {
            Some(place) if self.below(5) > 0 => place.text,
            _ => self.literal(ty),
        }
    }

    fn choice(&mut self, ty: Scalar, depth: usize) -> String {
        let (subject, name) = (self.pick(INTEGERS), self.name("m"));
        let [value, first, second] = [subject, ty, ty].map(|ty| self.expression(ty, depth));
        let rest = self.scoped(|generator| {
            generator.declare(&name, subject, false);
            let guard = generator.sealed(|generator| generator.expression("bool", depth));
            let [third, last] = [0, 0].map(|depth| generator.expression(ty, depth));
            format!("{name} @ ..64 if {guard} => {third}, {name} => {last}")
        });
        format!("(match {value} {{ 0 | {subject}::MAX => {first}, 2..=7 => {second}, {rest} }})")
    }

    /// An expression that changes a variable, so that the order of evaluation shows.
    fn effect(&mut self, ty: Scalar, depth: usize) -> String {
        let fits = |place: &Place| place.ty == ty && place.is_mutable && place.length == 0;
        let Some(Place { text, .. }) = self.find(fits) else { return self.leaf(ty) };
        let value = self.expression(ty, depth);
        match self.helpers.iter().find(|(_, of)| *of == ty) {
            Some((helper, _)) => format!("{helper}({value}, &mut {text})"),
            None if self.random.bool() => format!("({{ {text} = {value}; {} }})", self.leaf(ty)),
            None => format!("exchange({value}, &mut {text})"),
        }
    }
}
